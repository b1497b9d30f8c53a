//! Events as lines of stream-json.

use std::sync::Arc;

use super::output::{Backlog, Output};
use crate::{
    event::Event,
    protocol::{OutputFrame, OwnStreamEvent, Routed, StreamEventFrame},
    support::json,
};

/// A session's turn waits while the host has this much of its output still to read.
const SESSION_BACKLOG_BYTES: usize = 1 << 20;
const USUAL_DELTA_BYTES: usize = 320;

/// Writes the frames of one source: a session, or the replies to control requests.
#[derive(Clone)]
pub(super) struct FrameWriter {
    output: Output,
    backlog: Arc<Backlog>,
    channel: Option<String>,
}

impl FrameWriter {
    pub fn new(output: &Output) -> Self {
        Self { output: output.clone(), backlog: Arc::default(), channel: None }
    }

    /// A writer whose frames carry `channel`, and count towards the same backlog.
    pub fn on(&self, channel: Option<&str>) -> Self {
        Self { channel: channel.map(Into::into), ..self.clone() }
    }

    pub fn channel(&self) -> Option<&str> {
        self.channel.as_deref()
    }

    pub fn write(&self, frames: impl IntoIterator<Item = OutputFrame>) {
        let frames = frames.into_iter();
        let mut lines = Vec::with_capacity(1024.max(frames.size_hint().0 * USUAL_DELTA_BYTES));
        for frame in frames {
            json::write_line_with(&mut lines, |out| Routed { frame, channel: self.channel.clone() }.write_json(out));
        }
        self.output.write(lines, &self.backlog);
    }

    pub fn write_event(&self, event: Event) {
        self.write(of_event(event));
    }

    pub async fn below(&self, bytes: usize) {
        self.backlog.below(bytes).await;
    }

    pub async fn ready(&self) {
        self.below(SESSION_BACKLOG_BYTES).await;
    }
}

/// A front end that answers questions takes them out first; here they are dropped, which denies.
pub(super) fn of_event(event: Event) -> Vec<OutputFrame> {
    let frame = match event {
        Event::System(frame) => OutputFrame::System(frame),
        Event::Assistant(frame) => OutputFrame::Assistant(frame),
        Event::User(frame) => OutputFrame::User(frame),
        Event::Result(frame) => OutputFrame::Result(frame),
        Event::Receipt(frame) => OutputFrame::CommandLifecycle(frame),
        Event::Reset(frame) => OutputFrame::ConversationReset(frame),
        Event::Mirror(frame) => OutputFrame::TranscriptMirror(frame),
        Event::Pipeline(event, stamp) => {
            let event = json::raw(&OwnStreamEvent::PipelineEvent(event));
            OutputFrame::StreamEvent(StreamEventFrame { event, parent_tool_use_id: None, stamp })
        }
        Event::KeepAlive => OutputFrame::KeepAlive,
        Event::Stream(frames) => return frames.into_iter().map(OutputFrame::StreamEvent).collect(),
        Event::Question(_) | Event::Withdrawn(_) => return Vec::new(),
    };
    vec![frame]
}
