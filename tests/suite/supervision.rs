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
    event::{Command, Control, Event, Responder},
    permission::Access,
    protocol::{ControlReply, ErrorCode, Failure, StoreRequest},
    provider::{BodyCache, CallError, Provider, ReplyBuilder, Request, ToolSpec},
    session::Parts,
    store::{ContentHash, Journal, MemoryJournal, Query, Store, Stored},
    tool::{Tool, ToolContext, ToolError, ToolOutput},
};
use tokio::sync::{Barrier, Notify};
use uuid::Uuid;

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

/// A journal in memory whose appends may never end, and whose syncs never do. It counts reads and tells of syncs.
struct Watched {
    rows: MemoryJournal,
    hangs: bool,
    reads: AtomicUsize,
    synced: Notify,
}

struct OnlyNew(Arc<Watched>);

fn watch(parts: &mut Parts, hangs: bool) -> Arc<Watched> {
    let journal = Arc::new(Watched { rows: MemoryJournal::new(None), hangs, reads: 0.into(), synced: Notify::new() });
    parts.store = Arc::new(OnlyNew(journal.clone()));
    journal
}

#[async_trait]
impl Store for OnlyNew {
    async fn create(&self, _: &Path, _: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure> {
        Ok(self.0.clone())
    }

    async fn open(&self, _: &Stored) -> Result<Arc<dyn Journal>, Failure> {
        unreachable!()
    }

    async fn search(&self, _: Query) -> Result<Vec<Stored>, Failure> {
        std::future::pending().await
    }

    async fn read(&self, _: &Stored) -> Result<Vec<u8>, Failure> {
        unreachable!()
    }

    async fn rename(&self, _: &Stored, _: &str) -> Result<(), Failure> {
        unreachable!()
    }

    async fn delete(&self, _: &Stored) -> Result<(), Failure> {
        unreachable!()
    }
}

#[async_trait]
impl Journal for Watched {
    fn session_id(&self) -> Uuid {
        self.rows.session_id()
    }

    async fn sidechain(&self, agent_id: &str, metadata: Value) -> Result<Arc<dyn Journal>, Failure> {
        self.rows.sidechain(agent_id, metadata).await
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        self.rows.read().await
    }

    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure> {
        if self.hangs { std::future::pending().await } else { self.rows.append(rows).await }
    }

    async fn sync(&self) -> Result<(), Failure> {
        self.synced.notify_one();
        std::future::pending().await
    }

    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure> {
        self.rows.save_contents(hash, contents).await
    }

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure> {
        self.rows.load_contents(hash).await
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
    watch(&mut parts, true);
    let mut session = Embedded::open(parts);
    let started = tokio::time::Instant::now();
    session.prompt("go").await;
    session.events.recv().await;
    let listing = StoreRequest::ListSessions { cwd: None, all_workspaces: false, limit: None, cursor: None };
    assert!(session.handle.send(Command::Control(Control::Store(listing), Responder::none())).await.is_ok());
    session.control(Control::Interrupt { cancel_queued: false, only_for: None }).await.unwrap();
    assert_eq!(started.elapsed(), Duration::ZERO);
    assert_eq!(session.result().await.error_code, Some(ErrorCode::StoreFailed));
}

#[tokio::test(start_paused = true)]
async fn the_store_has_room_for_256_requests_and_a_minute_for_each() {
    let case = Case::new();
    let mut parts = case.parts(json!({}));
    watch(&mut parts, false);
    let (session, started) = (Embedded::open(parts), tokio::time::Instant::now());
    let (sender, mut failures) = tokio::sync::mpsc::unbounded_channel();
    for sender in vec![sender; 257] {
        let listing = StoreRequest::ListSessions { cwd: None, all_workspaces: false, limit: None, cursor: None };
        let reply = Responder::new(move |outcome| _ = sender.send(outcome.err().map(|failure| failure.code)));
        assert!(session.handle.send(Command::Control(Control::Store(listing), reply)).await.is_ok());
    }
    for (code, seconds) in [(ErrorCode::QueueFull, 0), (ErrorCode::StoreFailed, 60)] {
        assert_eq!((failures.recv().await.flatten(), started.elapsed().as_secs()), (Some(code), seconds));
    }
}

#[tokio::test]
async fn the_journal_is_synced_after_a_turn_and_no_result_waits_for_that() {
    let case = Case::new();
    let mut parts = case.parts(json!({}));
    let store = watch(&mut parts, false);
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

#[tokio::test(start_paused = true)]
async fn an_idle_session_drops_its_history_and_reads_it_again_on_use() {
    let case = Case::new();
    let mut parts = case.parts(json!({"replay": case.write("replay.jsonl", r#"{"text": "an answer"}"#.repeat(3))}));
    let journal = watch(&mut parts, false);
    let (mut session, mut sizes) = (Embedded::open(parts), Vec::new());
    for (idle_minutes, reads) in [(0, 1), (19, 1), (21, 2)] {
        tokio::time::sleep(Duration::from_secs(idle_minutes * 60)).await;
        session.prompt("go").await;
        assert_eq!((session.result().await.is_error, journal.reads.load(Ordering::Relaxed)), (false, reads));
        let Ok(ControlReply::Context(usage)) = session.control(Control::Store(StoreRequest::GetContextUsage)).await
        else {
            panic!()
        };
        sizes.push(usage.total_tokens);
    }
    assert!(sizes[0] < sizes[1] && sizes[1] < sizes[2], "{sizes:?}");
}
