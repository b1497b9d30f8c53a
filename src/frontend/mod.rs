//! Front ends. Each turns its medium into commands, and events back; none holds agent logic.

pub mod exit;
mod frames;
mod output;
pub mod print;
pub mod stdio;
mod stop;
