//! Front ends. Each turns its medium into commands, and events back; none holds agent logic.

pub mod acp;
mod display;
pub mod exit;
mod frames;
pub mod http;
mod lines;
pub mod named;
mod output;
pub mod print;
pub mod repl;
pub mod stdio;
mod stop;
pub mod terminal;
