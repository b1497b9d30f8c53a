//! What hosts and repositories add to a session.

pub mod hooks;
pub mod library;
pub mod mcp;
