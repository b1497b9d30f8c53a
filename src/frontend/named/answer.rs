//! Gathering a turn's events into the reply to its call.

use std::collections::VecDeque;

use super::{Answer, Detail};
use crate::{
    event::Event,
    protocol::{Block, ErrorCode, Failure, ResultFrame, SystemEvent},
    support::json,
};

const MAX_CONTENT_BYTES: usize = 8 << 20;
const MAX_WARNINGS: usize = 100;

#[derive(Default)]
pub(super) struct Gatherer {
    detail: Detail,
    /// Each with its size.
    blocks: VecDeque<(Block, usize)>,
    bytes: usize,
    truncated: bool,
    warnings: Vec<String>,
}

impl Gatherer {
    pub fn new(detail: Detail) -> Self {
        Self { detail, ..Self::default() }
    }

    pub fn start_over(&mut self) {
        *self = Self::new(self.detail);
    }

    pub fn take(&mut self, event: &Event) {
        match event {
            Event::Assistant(frame) if frame.error.is_none() && frame.parent_tool_use_id.is_none() => {
                frame.message.content.iter().for_each(|block| self.keep(block));
            }
            Event::User(frame) if self.detail == Detail::Verbose && frame.parent_tool_use_id.is_none() => {
                let blocks = frame.message.content.clone().into_blocks();
                blocks.iter().filter(|block| matches!(block, Block::ToolResult(_))).for_each(|block| self.keep(block));
            }
            Event::System(frame) if self.warnings.len() < MAX_WARNINGS => {
                if let SystemEvent::Informational { content: warning, .. }
                | SystemEvent::PermissionDenied { message: warning, .. } = &frame.event
                {
                    self.warnings.push(warning.clone());
                }
            }
            _ => {}
        }
    }

    pub fn finish(self, result: &ResultFrame) -> Answer {
        let content = match self.detail {
            Detail::Quiet => result.result.iter().filter(|text| !text.is_empty()).map(Block::text).collect(),
            _ => self.blocks.into_iter().map(|(block, _)| block).collect(),
        };
        Answer {
            content,
            stop_reason: result.stop_reason.clone(),
            truncated: self.truncated,
            structured_output: result.structured_output.clone(),
            pipeline: result.pipeline.clone(),
            usage: result.usage,
            cost_usd: result.turn_cost_usd,
            permission_denials: result.permission_denials.clone(),
            warnings: self.warnings,
        }
    }

    fn keep(&mut self, block: &Block) {
        let needed =
            if matches!(block, Block::Text { .. } | Block::ToolUse(_)) { Detail::Normal } else { Detail::Verbose };
        if self.detail < needed {
            return;
        }
        let mut encoded = Vec::new();
        json::write(&mut encoded, block);
        self.bytes += encoded.len();
        // The answer comes last, so the start is what gives way.
        while let Some((_, bytes)) = self.blocks.pop_front_if(|_| self.bytes > MAX_CONTENT_BYTES) {
            (self.bytes, self.truncated) = (self.bytes - bytes, true);
        }
        self.blocks.push_back((block.clone(), encoded.len()));
    }
}

pub(super) fn failure_of(result: &ResultFrame) -> Option<Failure> {
    let code = result.error_code.or(result.is_error.then_some(ErrorCode::InternalError))?;
    Some(Failure::new(code, result.errors.join("; ")))
}
