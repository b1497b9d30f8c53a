//! One turn: its events, its questions, and the keys that are typed meanwhile.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{MissedTickBehavior, interval};

use super::{Break, Repl, approval, console::Console, cost, questions, view::View};
use crate::{
    config::Config,
    event::{Command, Event, Prompt, PromptLabel, Question},
    frontend::{display::QUESTION_TOOL, terminal::DIM},
    protocol::{AgentRequest, Content, PipelineReport, SessionState, SystemEvent},
};

const FRAME: Duration = Duration::from_millis(80);

impl Repl<'_> {
    /// A pipeline takes a turn for each of its questions.
    pub(super) async fn run_prompt(&mut self, text: &str) -> Result<(), Break> {
        let mut report = self.run_turn(text).await?;
        while let Some(waiting) = report
            && let Some(answer) = self.answer_pipeline(waiting).await?
        {
            report = self.run_turn(&answer).await?;
        }
        Ok(())
    }

    /// Returns when the session is idle, so that a subagent in the background can still ask the user.
    async fn run_turn(&mut self, text: &str) -> Result<Option<PipelineReport>, Break> {
        let prompt = Prompt::new(Content::Text(text.into()), PromptLabel::default());
        self.session.send(Command::Prompt(Prompt { is_literal: !text.starts_with('/'), ..prompt })).await?;
        self.session.is_used = true;
        self.console.screen.gap();
        let mut view = View::new(&self.session.config);
        let outcome = self.follow(&mut view).await;
        view.settle(&mut self.console.screen);
        outcome.map(|()| view.pipeline)
    }

    async fn follow(&mut self, view: &mut View) -> Result<(), Break> {
        let (mut has_result, mut is_idle, mut frames) = (false, true, interval(FRAME));
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !(has_result && is_idle) {
            let ready = self.console.screen.ready();
            let next = async {
                ready.await;
                tokio::select! {
                    biased;
                    _ = frames.tick() => None,
                    event = self.session.next_event() => Some(event),
                }
            };
            let event = tokio::select! {
                biased;
                typed = self.console.type_ahead() => typed.map(|()| None),
                event = next => Ok(event.transpose()?),
            };
            let is_frame = matches!(event, Ok(None));
            let outcome = match event {
                Ok(Some(Event::Question(question))) => self.answer(question, view).await,
                Ok(Some(event)) => {
                    self.note(&event, &mut has_result, &mut is_idle);
                    view.show(event, &mut self.console.screen);
                    Ok(())
                }
                other => other.map(drop),
            };
            match outcome {
                Err(Break::Interrupt) => view.is_stopping = self.interrupt().await.is_ok(),
                outcome => outcome?,
            }
            if is_frame || !self.console.screen.has_live_rows() {
                view.draw(&self.console.draft, &mut self.console.screen);
            }
        }
        Ok(())
    }

    fn note(&mut self, event: &Event, has_result: &mut bool, is_idle: &mut bool) {
        match event {
            Event::Result(result) => (*has_result, self.session.bill) = (true, Some(cost::bill_of(result))),
            Event::System(frame) => match frame.event {
                SystemEvent::SessionStateChanged { state, .. } => *is_idle = state == SessionState::Idle,
                SystemEvent::Status { permission_mode: Some(mode), .. } => self.session.mode = mode,
                _ => {}
            },
            _ => {}
        }
    }

    async fn interrupt(&mut self) -> Result<(), Break> {
        self.session.handle.interrupt().await.await?;
        self.session.open_question = None;
        Ok(())
    }

    /// Other events wait meanwhile, so that what is approved stays in sight.
    async fn answer(&mut self, Question { request, reply, .. }: Question, view: &mut View) -> Result<(), Break> {
        if reply.is_closed() || view.is_stopping {
            return Ok(());
        }
        view.make_way(&request, &mut self.console.screen);
        let reply = self.session.open_question.insert(reply);
        let answer = tokio::select! {
            biased;
            () = reply.closed() => None,
            answer = ask_user(request, &self.session.config, self.console) => Some(answer?),
        };
        match answer.zip(self.session.open_question.take()) {
            Some((answer, reply)) => drop(reply.send(answer)),
            None => self.console.screen.say(DIM, "The question was withdrawn."),
        }
        self.console.screen.gap();
        Ok(())
    }
}

async fn ask_user(
    request: AgentRequest,
    config: &Config,
    console: &mut Console,
) -> Result<Result<Value, String>, Break> {
    Ok(Ok(match request {
        AgentRequest::CanUseTool(call) if call.tool_name == QUESTION_TOOL => {
            questions::of_model(call.input, console).await?
        }
        AgentRequest::CanUseTool(call) => approval::ask(&call, config, console).await?,
        AgentRequest::Elicitation { mcp_server_name, message, requested_schema, .. } => {
            questions::of_server(&format!("{mcp_server_name} asks: {message}"), &requested_schema, console).await?
        }
        AgentRequest::HookCallback { .. } | AgentRequest::McpMessage { .. } => {
            return Ok(Err("the REPL has no hooks or servers of this kind".into()));
        }
    }))
}
