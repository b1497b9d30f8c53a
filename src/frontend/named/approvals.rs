//! The tool calls of one agent that wait for a caller's yes or no.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{ApprovalRequest, PendingApproval, feed::Feed};
use crate::{
    event::Question,
    protocol::{AgentRequest, CanUseTool, OutputFrame},
};

pub(super) struct Approvals {
    feed: Arc<Feed>,
    time_limit: Duration,
    waiting: Mutex<Vec<Waiting>>,
}

struct Waiting {
    shown: PendingApproval,
    reply: oneshot::Sender<Result<Value, String>>,
    _timer: AbortOnDropHandle<()>,
}

impl Approvals {
    pub fn new(feed: Arc<Feed>, time_limit: Duration) -> Arc<Self> {
        Arc::new(Self { feed, time_limit, waiting: Mutex::default() })
    }

    /// Callers answer nothing but approvals. Another question is dropped, which says so.
    pub fn ask(self: &Arc<Self>, Question { id, request, reply }: Question) {
        let AgentRequest::CanUseTool(request) = request else { return };
        // Callers cannot change the rules, so there is nothing to suggest.
        let request = CanUseTool { permission_suggestions: Vec::new(), ..request };
        let approvals = self.clone();
        let timer = tokio::spawn(async move {
            tokio::time::sleep(approvals.time_limit).await;
            approvals.settle(id, Err(format!("nobody answered within {:?}", approvals.time_limit)));
        });
        let shown = PendingApproval { request_id: id, request: request.clone() };
        self.waiting.lock().push(Waiting { shown, reply, _timer: AbortOnDropHandle::new(timer) });
        let request = AgentRequest::CanUseTool(request);
        self.feed.send(&[OutputFrame::ControlRequest { request_id: id.to_string(), request }]);
    }

    /// False if no such call waits.
    pub fn answer(&self, answer: &ApprovalRequest) -> bool {
        self.settle(answer.request_id, Ok(json!({"behavior": answer.behavior, "message": answer.message})))
    }

    pub fn withdraw(&self, id: Uuid) {
        self.settle(id, Err("the question was withdrawn".into()));
    }

    pub fn pending(&self) -> Vec<PendingApproval> {
        self.waiting.lock().iter().map(|waiting| waiting.shown.clone()).collect()
    }

    fn settle(&self, id: Uuid, answer: Result<Value, String>) -> bool {
        let found = self.waiting.lock().extract_if(.., |waiting| waiting.shown.request_id == id).next();
        let Some(waiting) = found else { return false };
        // Other readers may be showing the question too.
        self.feed.send(&[OutputFrame::ControlCancelRequest { request_id: id.to_string() }]);
        waiting.reply.send(answer).is_ok()
    }
}
