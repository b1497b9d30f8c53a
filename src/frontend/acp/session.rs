//! One open session. Each method sends its command at once, and returns a future for the answer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, Cost, PromptResponse,
    SessionConfigOption, SessionUpdate, StopReason, UnstructuredCommandInput, UsageUpdate,
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{options::Setup, prompt, view::View};
use crate::{
    event::{Command, Control, Prompt, PromptLabel},
    protocol::{ControlReply, ErrorCode, Failure, ResultFrame, SlashCommand, StoreRequest},
    session::{SessionHandle, has_ended},
};

pub(super) struct Session {
    pub handle: SessionHandle,
    pub view: Arc<View>,
    pub setup: Setup,
    /// Fires when nothing of the session is left.
    pub ended: CancellationToken,
    closing: AtomicBool,
    offered: Mutex<Vec<AvailableCommand>>,
}

impl Session {
    pub fn new(handle: SessionHandle, view: Arc<View>, setup: Setup, ended: CancellationToken) -> Self {
        Self { handle, view, setup, ended, closing: false.into(), offered: Mutex::default() }
    }

    /// Unless `always`, only if they have changed, as they do once an MCP server has connected.
    pub async fn offer_commands(&self, always: bool) {
        let Ok(description) = self.handle.describe().await.await else { return };
        let usable = description.commands.into_iter().filter(|command| command.name != prompt::CLEAR);
        let commands: Vec<_> = usable.map(available).collect();
        if std::mem::replace(&mut *self.offered.lock(), commands.clone()) != commands || always {
            self.view.thread.update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));
        }
    }

    pub async fn prompt(
        self: Arc<Self>,
        blocks: Vec<ContentBlock>,
    ) -> Result<impl Future<Output = Result<PromptResponse, Failure>>, Failure> {
        let (content, id) = (prompt::content(blocks)?, Uuid::new_v4().to_string());
        let result = self.view.expect_result(id.clone());
        let label = PromptLabel { request_id: Some(id), ..PromptLabel::default() };
        self.handle.send(Command::Prompt(Prompt::new(content, label))).await.map_err(|_| has_ended())?;
        Ok(async move {
            let result = result.await.map_err(|_| has_ended())?;
            self.report_usage(result.total_cost_usd).await;
            self.offer_commands(false).await;
            self.stop_reason(&result).map(PromptResponse::new)
        })
    }

    /// Sets the mode or the model.
    pub async fn choose(
        self: Arc<Self>,
        option: &str,
        value: &str,
    ) -> Result<impl Future<Output = Result<Vec<SessionConfigOption>, Failure>> + use<>, Failure> {
        let reply = self.handle.control(self.view.command_for(option, value)?).await;
        Ok(async move {
            if let ControlReply::Model { model } = reply.await? {
                self.view.model_chosen(model);
            }
            Ok(self.view.choices().1)
        })
    }

    pub async fn close(&self) -> impl Future<Output = ()> + use<> {
        self.closing.store(true, Ordering::Relaxed);
        self.handle.end(Failure::new(ErrorCode::SessionEnded, "the editor closed the session")).await;
        self.ended.clone().cancelled_owned()
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Ordering::Relaxed)
    }

    async fn report_usage(&self, cost_usd: Option<f64>) {
        if let Ok(ControlReply::Context(usage)) =
            self.handle.control(Control::Store(StoreRequest::GetContextUsage)).await.await
            && let Some(window) = usage.max_tokens
        {
            let update = UsageUpdate::new(usage.total_tokens, window).cost(cost_usd.map(|cost| Cost::new(cost, "USD")));
            self.view.thread.update(SessionUpdate::UsageUpdate(update));
        }
    }

    fn stop_reason(&self, result: &ResultFrame) -> Result<StopReason, Failure> {
        let message = result.errors.join("; ");
        let limit = match result.error_code {
            None => return Ok(StopReason::EndTurn),
            Some(ErrorCode::Interrupted | ErrorCode::SessionEnded) => return Ok(StopReason::Cancelled),
            Some(ErrorCode::MaxTurns) => StopReason::MaxTurnRequests,
            Some(ErrorCode::OutputLimit) => StopReason::MaxTokens,
            Some(ErrorCode::Refusal) => StopReason::Refusal,
            Some(code) => return Err(Failure::new(code, message)),
        };
        self.view.thread.warn(&message);
        Ok(limit)
    }
}

fn available(command: SlashCommand) -> AvailableCommand {
    let hint = Some(command.argument_hint).filter(|hint| !hint.is_empty());
    AvailableCommand::new(command.name, command.description)
        .input(hint.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint))))
}
