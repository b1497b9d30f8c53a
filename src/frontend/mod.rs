//! Front ends. Each turns its medium into commands, and events back; none holds agent logic.

pub mod exit;
mod frames;
pub mod http;
pub mod named;
mod output;
pub mod print;
pub mod stdio;
mod stop;
