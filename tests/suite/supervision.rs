//! Parts that panic or hang, put in through the library.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use helmline::{
    config::Start,
    event::{Command, Control, Event, Responder},
    permission::Access,
    protocol::{ErrorCode, Failure},
    provider::{BodyCache, CallError, Provider, ReplyBuilder, Request, ToolSpec},
    store::{Journal, Store},
    tool::{Tool, ToolContext, ToolError, ToolOutput},
};
use tokio::sync::{Barrier, Notify};

use crate::support::{embedded::Embedded, *};

/// A read-only tool that panics if its input says so, and otherwise waits for another call to run beside it.
struct Odd(ToolSpec, Barrier);

fn odd_tool() -> Arc<dyn Tool> {
    let spec = ToolSpec { name: "Odd".into(), description: String::new(), input_schema: json!({"type": "object"}) };
    Arc::new(Odd(spec, Barrier::new(2)))
}

#[async_trait]
impl Tool for Odd {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        assert!(input["panic"] != "early", "boom");
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        assert!(input["panic"] != "late", "boom");
        self.1.wait().await;
        Ok(ToolOutput::text("met".into(), Value::Null))
    }
}

/// Panics in its second call.
struct Fragile(Arc<dyn Provider>, AtomicUsize);

#[async_trait]
impl Provider for Fragile {
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError> {
        assert!(self.1.fetch_add(1, Ordering::Relaxed) != 1, "boom");
        self.0.call(request, cache, reply).await
    }
}

/// A store whose appends never end, or one that tells of its syncs.
#[derive(Clone, Default)]
struct Watched {
    hangs: bool,
    synced: Arc<Notify>,
}

#[async_trait]
impl Store for Watched {
    async fn open(&self, _: &Path, _: &Start) -> Result<Arc<dyn Journal>, Failure> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Journal for Watched {
    fn session_id(&self) -> uuid::Uuid {
        uuid::Uuid::max()
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        Ok(Vec::new())
    }

    async fn append(&self, _: Vec<u8>) -> Result<(), Failure> {
        if self.hangs { std::future::pending().await } else { Ok(()) }
    }

    async fn sync(&self) -> Result<(), Failure> {
        self.synced.notify_one();
        std::future::pending().await
    }
}

async fn panic_the_actor(session: &Embedded) {
    let command = Command::Control(Control::Describe, Responder::new(|_| panic!("boom")));
    assert!(session.handle.send(command).await.is_ok());
}

#[tokio::test]
async fn a_panic_in_a_tool_is_an_error_result_for_that_call() {
    let case = Case::new();
    let mut parts = case.parts(json!({}));
    parts.tools.push(odd_tool());
    let mut session = Embedded::open(parts);
    case.model.script([calls(["early", "late"].map(|when| call("Odd", json!({"panic": when})))), text("went on")]);
    session.prompt("go").await;
    assert_eq!(session.result().await.result.as_deref(), Some("went on"));
    assert_eq!(case.model.last().raw.matches("The tool crashed (boom)").count(), 2);
}

#[tokio::test]
async fn adjacent_read_only_calls_run_side_by_side() {
    let case = Case::new();
    let mut parts = case.parts(json!({"timeout": 60}));
    parts.tools.push(odd_tool());
    let mut session = Embedded::open(parts);
    case.model.script([calls([call("Odd", json!({})), call("Odd", json!({}))]), text("done")]);
    session.prompt("go").await;
    assert_eq!(session.result().await.error_code, None);
    assert_eq!(case.model.last().raw.matches("\"met\"").count(), 2);
}

#[tokio::test]
async fn a_panic_in_a_turn_is_an_error_result_with_its_usage() {
    let case = Case::new();
    let mut parts = case.parts(json!({}));
    parts.provider = Arc::new(Fragile(parts.provider, AtomicUsize::new(0)));
    let mut session = Embedded::open(parts);
    case.model.script([read("remembered"), text("went on")]);
    session.prompt("first").await;
    session.prompt("second").await;
    let crashed = session.result().await;
    assert_eq!((crashed.error_code, crashed.usage.input_tokens), (Some(ErrorCode::InternalError), 100));
    assert_eq!(session.result().await.result.as_deref(), Some("went on"));
    assert_has(&case.model.last().raw, "remembered");
}

#[tokio::test]
async fn a_panic_in_the_actor_settles_its_prompts_and_it_is_rebuilt_from_the_journal() {
    let case = Case::new();
    let (mut session, mut bystander) = (Embedded::open(case.parts(json!({}))), Embedded::open(case.parts(json!({}))));
    case.model.script([text("remembered"), Step::silent(), text("went on"), text("unharmed")]);
    session.control(Control::SetModel(Some("opus".into()))).await.unwrap();
    session.prompt("first").await;
    session.result().await;
    session.prompt("running").await;
    session.prompt("queued").await;
    while case.model.count() < 2 {
        tokio::task::yield_now().await;
    }
    panic_the_actor(&session).await;
    for id in ["running", "queued"] {
        let result = session.result().await;
        assert_eq!((result.request_id.as_deref(), result.error_code), (Some(id), Some(ErrorCode::InternalError)));
    }
    session.prompt("after").await;
    assert_eq!(session.result().await.result.as_deref(), Some("went on"));
    ["remembered", "claude-opus"].iter().for_each(|words| assert_has(&case.model.last().raw, words));

    panic_the_actor(&session).await;
    panic_the_actor(&session).await;
    assert_eq!(session.task.await.unwrap().unwrap_err().code, ErrorCode::InternalError);
    bystander.prompt("go").await;
    assert_eq!(bystander.result().await.result.as_deref(), Some("unharmed"));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_hangs_delays_no_control_and_fails_the_turn_in_time() {
    let case = Case::new();
    let mut parts = case.parts(json!({}));
    parts.store = Arc::new(Watched { hangs: true, ..Watched::default() });
    let mut session = Embedded::open(parts);
    let started = tokio::time::Instant::now();
    session.prompt("go").await;
    session.events.recv().await;
    session.control(Control::Interrupt { cancel_queued: false }).await.unwrap();
    assert_eq!(started.elapsed(), Duration::ZERO);
    assert_eq!(session.result().await.error_code, Some(ErrorCode::StoreFailed));
}

#[tokio::test]
async fn the_journal_is_synced_after_a_turn_and_no_result_waits_for_that() {
    let case = Case::new();
    let (mut parts, store) = (case.parts(json!({})), Watched::default());
    parts.store = Arc::new(store.clone());
    let mut session = Embedded::open(parts);
    case.model.script([text("one"), text("two")]);
    session.prompt("first").await;
    store.synced.notified().await;
    session.prompt("second").await;
    assert_eq!([session.result().await.is_error, session.result().await.is_error], [false, false]);
}

#[tokio::test(start_paused = true)]
async fn keep_alive_is_sent_after_each_30_seconds_of_silence_in_a_turn() {
    let case = Case::new();
    let replay = case.write("replay.jsonl", r#"{"tools": [{"name": "Odd"}]}"#);
    let mut parts = case.parts(json!({"replay": replay, "timeout": 100}));
    parts.tools.push(odd_tool());
    let mut session = Embedded::open(parts);
    tokio::time::sleep(Duration::from_secs(1000)).await;
    let (started, mut sent_at) = (tokio::time::Instant::now(), Vec::new());
    session.prompt("go").await;
    while let Some(event) = session.events.recv().await.filter(|event| !matches!(event, Event::Result(_))) {
        sent_at.extend(matches!(event, Event::KeepAlive).then(|| started.elapsed().as_secs()));
    }
    assert_eq!(sent_at, [30, 60, 90]);
}
