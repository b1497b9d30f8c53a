//! One-shot mode: one prompt, its answer on stdout, and all else on stderr.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    display, exit,
    frames::FrameWriter,
    output::Output,
    stop::{Order, Stop},
    terminal::{self, DIM, PLAIN, RED, YELLOW},
};
use crate::{
    event::{Command, Event, Prompt, PromptLabel, Sink},
    protocol::{
        Block, Content, Decider, ErrorCode, PermissionMode, PipelineEvent, ResultFrame, SystemEvent, TerminalReason,
    },
    session::{self, Parts},
    support::text,
    tool::is_edit,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    StreamJson,
}

/// How much goes to stderr.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Errors,
    Warnings,
    Progress,
}

/// How a person wants the output.
#[derive(Debug, Clone, Copy)]
pub struct Look {
    pub verbosity: Verbosity,
    /// For a stream that is a terminal.
    pub color: bool,
}

pub async fn run(parts: Parts, prompt: String, format: Format, look: Look) -> io::Result<u8> {
    let (stdout, stderr) = (Output::start(io::stdout())?, Output::start(io::stderr())?);
    let mut stop = Stop::watch(&stdout)?;
    let frames = FrameWriter::new(&stdout);
    let never_asks = parts.policy.mode() == PermissionMode::DontAsk;
    let workspace = parts.config.cwd.clone();
    let printer =
        Arc::new(Printer { never_asks, workspace, format, look, frames, stdout, stderr, seen: Mutex::default() });
    let (handle, session) = session::open(parts, printer.clone());
    // The session has not run yet, so it cannot have ended and refuse these.
    let _ = handle.send(Command::Prompt(Prompt::new(Content::Text(prompt), PromptLabel::default()))).await;
    let _ = handle.send(Command::Drain).await;
    tokio::pin!(session);
    loop {
        tokio::select! {
            // A failure to open is also the prompt's result.
            _ = &mut session => break,
            order = stop.next() => match order {
                Order::Settle(reason) => handle.end(reason).await,
                Order::Leave => break,
            },
        }
    }
    let code = printer.seen.lock().exit_code.unwrap_or(exit::FAILURE);
    Ok(stop.finish(&printer.stdout, Some(&printer.stderr), code).await)
}

struct Printer {
    never_asks: bool,
    workspace: PathBuf,
    format: Format,
    look: Look,
    frames: FrameWriter,
    stdout: Output,
    stderr: Output,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    last_call: Option<String>,
    /// Calls that were denied because nobody could be asked: id, tool and message.
    unasked: Vec<(String, String, String)>,
    exit_code: Option<u8>,
}

#[async_trait]
impl Sink for Printer {
    fn send(&self, event: Event) {
        match &event {
            Event::System(frame) => self.on_system(&frame.event),
            Event::Assistant(frame) => frame.message.content.iter().for_each(|block| self.on_block(block)),
            Event::Pipeline(event, _) => self.on_pipeline(event),
            Event::Result(result) => self.on_result(result),
            _ => {}
        }
        if self.format == Format::StreamJson || self.format == Format::Json && matches!(event, Event::Result(_)) {
            self.frames.write_event(event);
        }
    }

    async fn ready(&self) {
        self.frames.ready().await;
    }
}

impl Printer {
    fn on_system(&self, event: &SystemEvent) {
        match event {
            SystemEvent::Informational { content, .. } => self.say(Verbosity::Warnings, content),
            SystemEvent::ApiRetry { attempt, max_retries, message, .. } => {
                self.say(Verbosity::Warnings, &format!("{message}; retry {attempt} of {max_retries}"));
            }
            SystemEvent::PermissionDenied { tool_name, tool_use_id, message, decision_reason_type } => {
                self.say(Verbosity::Progress, message);
                let by = *decision_reason_type;
                if matches!(by, Decider::NoApprover | Decider::Error) || by == Decider::Mode && self.never_asks {
                    self.seen.lock().unasked.push((tool_use_id.clone(), tool_name.clone(), message.clone()));
                }
            }
            _ => {}
        }
    }

    fn on_pipeline(&self, event: &PipelineEvent) {
        let (step, news) = match event {
            PipelineEvent::StepStarted { step, .. } => (step, "started".into()),
            PipelineEvent::StepEnded(report) => (&report.step, format!("{:?}", report.status).to_lowercase()),
            _ => return,
        };
        self.say(Verbosity::Progress, &format!("step {step} {news}"));
    }

    fn on_block(&self, block: &Block) {
        if let Block::ToolUse(call) = block {
            self.seen.lock().last_call = Some(call.id.clone());
            self.say(Verbosity::Progress, &format!("{} {:?}", call.name, display::subject_in(call, &self.workspace)));
        }
    }

    fn on_result(&self, result: &ResultFrame) {
        if let Some(answer) = result.result.as_ref().filter(|answer| self.format == Format::Text && !answer.is_empty())
        {
            let line_end = if answer.ends_with('\n') { "" } else { "\n" };
            // A program that reads the answer gets it unchanged.
            let answer = if io::stdout().is_terminal() { terminal::visible(answer) } else { answer.into() };
            self.stdout.write(format!("{answer}{line_end}").into_bytes(), &Arc::default());
        }
        let cost = result.turn_cost_usd.map_or("cost unknown".into(), |cost| format!("${cost:.4}"));
        let (replies, session) =
            (text::counted(result.num_turns as usize, "reply", "replies"), result.stamp.session_id);
        self.say(Verbosity::Progress, &format!("{replies}, {cost}, session {session}"));
        result.errors.iter().for_each(|error| self.say(Verbosity::Errors, error));
        let mut seen = self.seen.lock();
        // The work was not done if an edit was denied, or if the model gave up after a denial.
        let blocked = seen.unasked.iter().rfind(|(id, tool, _)| is_edit(tool) || seen.last_call.as_ref() == Some(id));
        blocked.iter().for_each(|(_, _, message)| self.say(Verbosity::Errors, message));
        let waits = result.pipeline.as_ref().is_some_and(|run| run.stop.waiting_for.is_some());
        if waits {
            self.say(
                Verbosity::Errors,
                &format!("the pipeline waits; to answer, give the same flags and: --resume {session} -p ANSWER"),
            );
        }
        let never_ran = result.terminal_reason == Some(TerminalReason::HookStopped) && result.num_turns == 0;
        if never_ran {
            self.say(Verbosity::Errors, "the model was not asked, because of a hook");
        }
        let denied = (waits || never_ran || blocked.is_some()).then_some(exit::PERMISSION_DENIED);
        let failure = result.error_code.filter(|code| *code != ErrorCode::StepFailed || denied.is_none());
        seen.exit_code = Some(failure.map(exit::code_for).or(denied).unwrap_or(exit::SUCCESS));
    }

    fn say(&self, level: Verbosity, message: &str) {
        // In stream-json the frames say all but the errors already.
        let ceiling = match self.format {
            Format::Text => self.look.verbosity,
            Format::Json => self.look.verbosity.min(Verbosity::Warnings),
            Format::StreamJson => Verbosity::Errors,
        };
        if level <= ceiling {
            let style = match level {
                _ if !self.look.color || !io::stderr().is_terminal() => PLAIN,
                Verbosity::Errors => RED,
                Verbosity::Warnings => YELLOW,
                Verbosity::Progress => DIM,
            };
            let line = format!("{style}helmline: {}{style:#}\n", terminal::visible(message));
            self.stderr.write(line.into_bytes(), &Arc::default());
        }
    }
}
