//! The audit log: one line for each decision, in `HOME/audit/<UTC date>.jsonl`.

use std::{
    io::{self, Write},
    path::Path,
};

use serde::Serialize;
use uuid::Uuid;

use super::{Access, Decision};
use crate::{
    config::Environment,
    process::files,
    protocol::{Behavior, Decider, ToolUse},
    support::{json, text},
};

/// Above the longest command.
const MAX_SUBJECT_BYTES: usize = 128 << 10;

#[derive(Serialize)]
pub struct Record {
    time: jiff::Timestamp,
    session_id: Uuid,
    tool: String,
    tool_use_id: String,
    /// The real path, the command, or the input. Never a file's contents.
    subject: String,
    /// Where a command starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    decision: Behavior,
    by: Decider,
    reason: String,
}

impl Record {
    pub fn new(session_id: Uuid, call: &ToolUse, access: &Access, decision: &Decision, env: &Environment) -> Self {
        let (subject, cwd) = match access {
            Access::Own | Access::Named { .. } => (call.input.to_string(), None),
            Access::External(input) => (input.to_string(), None),
            Access::Read(target) | Access::Search(target) | Access::Write(target) => {
                (target.real.display().to_string(), None)
            }
            Access::Shell { command, cwd, .. } => (command.clone(), Some(cwd.display().to_string())),
        };
        let [subject, reason] = [subject, decision.reason.clone()].map(|mut text| {
            env.hide_secrets(&mut text);
            text::clip(&text, MAX_SUBJECT_BYTES).into_owned()
        });
        let (time, tool, tool_use_id) = (jiff::Timestamp::now(), call.name.clone(), call.id.clone());
        Self { time, session_id, tool, tool_use_id, subject, cwd, decision: decision.behavior, by: decision.by, reason }
    }

    /// One write to a file opened for appending, so that lines of many processes do not mix.
    pub fn append(&self, home: &Path) -> io::Result<()> {
        let folder = home.join("audit");
        let path = folder.join(format!("{}.jsonl", self.time.strftime("%F")));
        let open = || files::private_file().create(true).append(true).open(&path);
        let line = json::line(self);
        open().or_else(|_| files::create_private_folder(&folder).and_then(|()| open()))?.write_all(&line)
    }
}
