//! The frames that helmline reads and writes. Types only: nothing here does I/O.

mod agents;
mod content;
mod control;
mod failure;
mod hooks;
mod input;
mod mcp;
mod options;
mod output;
mod permission;
mod pipeline;
mod result;
mod sessions;
mod system;

pub use agents::*;
pub use content::*;
pub use control::*;
pub use failure::*;
pub use hooks::*;
pub use input::*;
pub use mcp::*;
pub use options::*;
pub use output::*;
pub use permission::*;
pub use pipeline::*;
pub use result::*;
pub use sessions::*;
pub use system::*;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Raised only by a change that breaks hosts. Additions are announced as capabilities.
pub const PROTOCOL_VERSION: u32 = 1;

/// The release of the base protocol that the frames follow.
pub const BASE_PROTOCOL_RELEASE: &str = "2.1.358";

/// A frame, with the session that it belongs to.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Routed{F}")]
pub struct Routed<F> {
    #[serde(flatten)]
    pub frame: F,
    /// Absent for the default session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
}

impl Routed<OutputFrame> {
    /// Not generic, so that it is compiled with this crate, for speed.
    #[inline(never)]
    pub fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(out, self)
    }
}

/// helmline's stream-json protocol: one JSON object a line, each way.
#[derive(JsonSchema)]
#[schemars(rename = "HelmlineProtocol")]
pub struct Protocol {
    /// A line on stdin.
    pub input: Routed<InputFrame>,
    /// A line on stdout.
    pub output: Routed<OutputFrame>,
    /// The `response` that answers `can_use_tool`.
    pub approval: Approval,
    /// The `response` that answers `hook_callback`.
    pub hook_output: HookOutput,
    /// The `event` of a pipeline's `stream_event`.
    pub own_stream_event: OwnStreamEvent,
}

/// The JSON Schema of the whole protocol, as committed in `schema.json`.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Protocol).as_value())
}
