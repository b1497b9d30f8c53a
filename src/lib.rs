//! A coding agent that other programs embed. Each module imports only from those below it in this list;
//! `docs/architecture.md` explains the parts.

pub mod cli;

pub mod frontend;

pub mod session;

pub mod agent;

pub mod telemetry;

pub mod extension;

pub mod tool;

pub mod permission;

pub mod provider;

pub mod store;

pub mod process;

pub mod event;

pub mod history;

pub mod config;

pub mod support;

pub use helmline_protocol as protocol;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
