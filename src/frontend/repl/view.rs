//! A turn's events, as lines and live rows.

use std::{collections::HashSet, time::Instant};

use super::{
    calls::Calls,
    cost, pipeline,
    reply::Reply,
    screen::{PROMPT, Screen},
};
use crate::{
    config::Config,
    event::Event,
    frontend::{
        display::{Piece, Words},
        print::Verbosity,
        terminal::{CYAN, DIM, Line, YELLOW},
    },
    protocol::{Activity, AgentRequest, Block, ErrorCode, PipelineReport, ResultFrame, StreamEventFrame, SystemEvent},
};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const WORKING: &str = "Working";

pub(super) struct View {
    pub is_stopping: bool,
    /// As of the last result.
    pub pipeline: Option<PipelineReport>,
    is_dry_run: bool,
    reply: Reply,
    calls: Calls,
    /// Their ends show as those of their calls.
    awaited_tasks: HashSet<String>,
    activity: &'static str,
    has_shown_text: bool,
    started: Instant,
}

impl View {
    pub fn new(config: &Config) -> Self {
        let (reply, calls, started) = (Reply::default(), Calls::new(config.cwd.clone()), Instant::now());
        Self {
            is_stopping: false,
            pipeline: None,
            is_dry_run: config.pipeline.as_ref().is_some_and(|pipeline| pipeline.is_dry_run),
            reply,
            calls,
            awaited_tasks: HashSet::new(),
            activity: WORKING,
            has_shown_text: false,
            started,
        }
    }

    /// Of a subagent, only the calls are shown.
    pub fn show(&mut self, event: Event, screen: &mut Screen) {
        match event {
            Event::Stream(frames) => {
                let own = frames.iter().filter(|frame| frame.parent_tool_use_id.is_none());
                own.for_each(|frame| self.on_piece(frame, screen));
            }
            Event::Assistant(frame) => {
                if frame.parent_tool_use_id.is_none() {
                    self.reply.finish(screen);
                    self.activity = WORKING;
                }
                for block in frame.message.content {
                    if let Block::ToolUse(call) = block {
                        self.calls.begin(call, frame.parent_tool_use_id.clone(), screen);
                    }
                }
            }
            Event::User(frame) => {
                let details = frame.tool_use_result.unwrap_or_default();
                for block in frame.message.content.into_blocks() {
                    if let Block::ToolResult(result) = block {
                        self.calls.finish(result, &frame.parent_tool_use_id, &details, screen);
                    }
                }
            }
            Event::System(frame) => self.on_system(frame.event, screen),
            Event::Pipeline(event, _) => pipeline::show(event, self.is_dry_run, screen),
            Event::Reset(_) => screen.note("This is a new conversation."),
            Event::Result(result) => self.on_result(&result, screen),
            _ => {}
        }
    }

    pub fn draw(&mut self, draft: &str, screen: &mut Screen) {
        let mut rows = self.reply.advance(screen);
        if !rows.is_empty() {
            screen.gap();
        }
        if screen.shows(Verbosity::Warnings) {
            let elapsed = self.started.elapsed();
            let activity = self.calls.running().filter(|_| !self.is_stopping);
            let activity = activity.unwrap_or(if self.is_stopping { "Stopping" } else { self.activity }.into());
            let frame = SPINNER[elapsed.as_millis() as usize / 80 % SPINNER.len()];
            let status = Line::new(CYAN, frame).and(DIM, &format!(" {} s · {activity}", elapsed.as_secs()));
            rows.push(status.clipped(screen.width()));
        }
        rows.extend(draft.lines().next_back().map(|line| Line::new(DIM, PROMPT).and(DIM, line)));
        screen.show_live(&rows);
    }

    /// Before a question.
    pub fn make_way(&mut self, request: &AgentRequest, screen: &mut Screen) {
        if let AgentRequest::CanUseTool(question) = request {
            self.calls.asked_about(&question.tool_use_id);
        }
        screen.clear_live();
        screen.gap();
    }

    pub fn settle(&mut self, screen: &mut Screen) {
        self.reply.finish(screen);
        screen.clear_live();
    }

    fn on_piece(&mut self, frame: &StreamEventFrame, screen: &mut Screen) {
        let Piece { content_block, delta } = Piece::of(frame);
        if content_block.is_some() {
            self.reply.finish(screen);
        }
        match content_block.or(delta) {
            Some(Words { text: Some(text), .. }) => {
                (self.activity, self.has_shown_text) = (WORKING, true);
                self.reply.add(&text, false, screen);
            }
            Some(Words { thinking: Some(thought), .. }) => {
                self.activity = "Thinking";
                if screen.shows(Verbosity::Progress) {
                    self.reply.add(&thought, true, screen);
                }
            }
            _ => {}
        }
    }

    fn on_system(&mut self, event: SystemEvent, screen: &mut Screen) {
        match event {
            SystemEvent::Informational { content, .. } => screen.warn(&content),
            SystemEvent::ApiRetry { attempt, max_retries, message, .. } => {
                (self.reply, self.activity) = (Reply::default(), "Retrying");
                screen.warn(&format!("{message}; the reply starts again (retry {attempt} of {max_retries})"));
            }
            SystemEvent::Status { permission_mode: Some(mode), .. } => screen.note(&format!("The mode is now {mode}.")),
            SystemEvent::Status { status, .. } => {
                self.activity = if matches!(status, Some(Activity::Compacting)) { "Compacting" } else { WORKING };
            }
            SystemEvent::CompactBoundary { compact_metadata: sizes } => {
                let [before, after] = [sizes.pre_tokens, sizes.post_tokens].map(cost::count);
                screen.note(&format!("Compacted the conversation from {before} tokens to about {after}."));
            }
            SystemEvent::TaskStarted { task_id, is_backgrounded: false, .. } => self.awaited_tasks.extend([task_id]),
            SystemEvent::TaskNotification { task_id, status, summary, .. }
                if !self.awaited_tasks.contains(&task_id) =>
            {
                let summary = summary.lines().next().unwrap_or_default();
                screen.note(&format!("Background task {}: {summary}", format!("{status:?}").to_lowercase()));
            }
            _ => {}
        }
    }

    fn on_result(&mut self, result: &ResultFrame, screen: &mut Screen) {
        let unstreamed = result.result.as_deref().filter(|_| !self.has_shown_text && !result.is_error);
        let structured = result
            .structured_output
            .as_ref()
            .filter(|_| result.pipeline.is_none())
            .map(|output| format!("```\n{output:#}\n```"));
        // Its last paragraph is the question, which is asked next.
        let waits = result.pipeline.as_ref().is_some_and(|run| run.stop.waiting_for.is_some());
        let unstreamed =
            unstreamed.map(|text| text.rsplit_once("\n\n").filter(|_| waits).map_or(text, |parts| parts.0));
        self.reply.finish(screen);
        self.reply.add(structured.as_deref().or(unstreamed).unwrap_or_default(), false, screen);
        self.reply.finish(screen);
        match result.error_code {
            Some(ErrorCode::Interrupted) => screen.say(YELLOW, "Interrupted."),
            _ => result.errors.iter().for_each(|error| screen.error(error)),
        }
        if result.num_turns > 0 || result.usage != Default::default() {
            screen.note(&cost::footer(result));
        }
        (self.activity, self.pipeline) = ("Waiting for subagents", result.pipeline.clone());
    }
}
