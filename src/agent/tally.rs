//! What a turn has done so far. The session shares it, so that the result is true even after a panic.

use std::time::Duration;

use crate::{event::Bill, protocol::PermissionDenial};

#[derive(Debug, Default)]
pub struct Tally {
    pub bill: Bill,
    pub usage_incomplete: bool,
    pub replies: u32,
    pub api_time: Duration,
    pub denials: Vec<PermissionDenial>,
    /// The last text that the model wrote.
    pub text: String,
    pub stop_reason: Option<String>,
    pub running_tools: bool,
}
