//! Asking the editor's user whether a call may run.

use std::{path::Path, sync::Arc};

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, ToolCall,
    ToolCallContent, ToolCallStatus, ToolKind,
};
use serde_json::{Value, json};

use super::{calls, cards, editor::Thread};
use crate::{
    config::Environment,
    frontend::display::{self, Answers},
    protocol::CanUseTool,
    support::task::blocking,
    tool::{self, Buffers},
};

pub(super) struct Approver {
    pub thread: Arc<Thread>,
    pub buffers: Option<Arc<dyn Buffers>>,
    pub env: Environment,
}

/// An option, and the `Approval` that it stands for.
type Offer = (PermissionOption, Value);

impl Approver {
    /// `shown_as` is the call's id in the editor, if it has been shown there.
    pub async fn ask(&self, mut question: CanUseTool, shown_as: Option<String>) -> Result<Value, String> {
        let is_shown = shown_as.is_some();
        question.tool_use_id = shown_as.unwrap_or(question.tool_use_id);
        let (thread, offers) = (&self.thread, offers(&question));
        let options = offers.iter().map(|(option, _)| option.clone()).collect();
        let request = RequestPermissionRequest::new(thread.session_id(), self.card(&question).await.into(), options);
        let response = thread.editor.connection.send_request(request).block_task().await;
        let outcome =
            response.map_err(|error| format!("the editor failed to ask the user ({})", error.message))?.outcome;
        let RequestPermissionOutcome::Selected(selected) = outcome else {
            return Ok(json!({"behavior": "deny", "interrupt": true}));
        };
        let chosen = offers.into_iter().find(|(option, _)| option.option_id == selected.option_id);
        let (option, answer) = chosen.ok_or("the editor chose an option that was not offered")?;
        // A call that was not shown gets no result that would end it.
        let status = match option.kind {
            PermissionOptionKind::RejectOnce => ToolCallStatus::Failed,
            _ if is_shown => ToolCallStatus::InProgress,
            _ => ToolCallStatus::Completed,
        };
        calls::set_status(&question.tool_use_id, status, thread);
        Ok(answer)
    }

    /// Made from the question, since a hook may have changed the input that the editor was shown.
    async fn card(&self, question: &CanUseTool) -> ToolCall {
        let call = display::call_of(question);
        let mut card = cards::of_call(&call, &self.thread);
        match card.content.first_mut() {
            Some(ToolCallContent::Diff(diff)) if diff.old_text.is_none() => {
                diff.old_text = self.text_of(&diff.path).await
            }
            None if card.kind != ToolKind::Read => card.content.push(cards::code(&format!("{:#}", call.input))),
            _ => {}
        }
        if card.kind != ToolKind::SwitchMode {
            card.content.push(cards::code(&question.decision_reason));
        }
        card
    }

    /// What a Write would replace.
    async fn text_of(&self, path: &Path) -> Option<String> {
        let in_editor = async { self.buffers.as_ref()?.read(path).await.ok()? }.await;
        let path = path.to_owned();
        let mut text = match in_editor {
            Some(text) => text,
            None => blocking(move || tool::saved_text(&path)).await?,
        };
        self.env.hide_secrets(&mut text);
        Some(text)
    }
}

fn offers(question: &CanUseTool) -> Vec<Offer> {
    let Answers { once, always, never } = display::answers(question);
    let offer = |id: &'static str, name: &str, kind, answer| (PermissionOption::new(id, name, kind), answer);
    let mut offers = vec![offer("allow_once", once, PermissionOptionKind::AllowOnce, json!({"behavior": "allow"}))];
    if let Some((name, answer)) = always {
        offers.push(offer("allow_always", &name, PermissionOptionKind::AllowAlways, answer));
    }
    offers.push(offer("reject_once", never, PermissionOptionKind::RejectOnce, json!({"behavior": "deny"})));
    offers
}
