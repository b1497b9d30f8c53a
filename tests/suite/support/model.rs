//! A scripted model server. It refuses a request that a real API would, and can stall, cut and drip its replies.

use std::{
    collections::VecDeque,
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Uri},
    response::Response,
    serve::ListenerExt,
};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{dialect, eventually, validity};

/// One reply.
#[derive(Clone, Default)]
pub struct Step {
    pub thinking: Option<String>,
    /// Sent in these pieces.
    pub text: Vec<String>,
    /// Id (if not a fresh one), name and the input's JSON.
    pub calls: Vec<(Option<String>, String, String)>,
    pub stop: Option<&'static str>,
    /// Input, output, cache read and cache write. By default 100, 10, 0, 0.
    pub usage: Option<[u64; 4]>,
    pub error: Option<(u16, Value)>,
    pub headers: Vec<(&'static str, String)>,
    /// The body, in place of generated events.
    pub raw: Option<String>,
    pub fault: Fault,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Not even headers are sent.
    Silent,
    CutAfter(usize),
    StallAfter(usize),
    Drip,
    ByteByByte,
}

pub fn text(text: &str) -> Step {
    Step { text: text.split_inclusive(' ').map(Into::into).collect(), ..Step::default() }
}

pub fn call(name: &str, input: Value) -> Step {
    Step { calls: vec![(None, name.into(), input.to_string())], ..Step::default() }
}

/// The calls of several steps, in one reply.
pub fn calls(steps: impl IntoIterator<Item = Step>) -> Step {
    Step { calls: steps.into_iter().flat_map(|step| step.calls).collect(), ..Step::default() }
}

/// An HTTP error. It asks for no wait before a retry.
pub fn status(code: u16, message: &str) -> Step {
    let body = json!({"type": "error", "error": {"type": "error", "message": message}});
    Step { error: Some((code, body)), headers: vec![("retry-after-ms", "0".into())], ..Step::default() }
}

impl Step {
    pub fn silent() -> Self {
        Self { fault: Fault::Silent, ..Self::default() }
    }

    pub fn raw(body: impl Into<String>) -> Self {
        Self { raw: Some(body.into()), ..Self::default() }
    }

    /// Sends its first piece of text, then nothing.
    pub fn stalled(self) -> Self {
        Self { fault: Fault::StallAfter(3), ..self }
    }

    /// Sends its first piece of text, then drops the connection.
    pub fn cut(self) -> Self {
        self.cut_after(3)
    }

    pub fn cut_after(self, events: usize) -> Self {
        Self { fault: Fault::CutAfter(events), ..self }
    }

    pub fn dripping(self) -> Self {
        Self { fault: Fault::Drip, ..self }
    }

    pub fn byte_by_byte(self) -> Self {
        Self { fault: Fault::ByteByByte, ..self }
    }

    pub fn stopping(self, stop: &'static str) -> Self {
        Self { stop: Some(stop), ..self }
    }
}

#[derive(Clone)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub raw: String,
    pub body: Value,
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    seen: Vec<Seen>,
    violations: Vec<String>,
    open: usize,
    /// Answers when no step is left. Otherwise that is a violation.
    fallback: Option<fn(&Value) -> Step>,
}

pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
    server: tokio::task::JoinHandle<()>,
}

impl Model {
    pub fn start() -> Self {
        static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::<Mutex<Script>>::default();
        let router = Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(script.clone());
        let server = RUNTIME.spawn(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), router).await.unwrap();
        });
        Self { url, script, server }
    }

    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().steps.extend(steps);
    }

    pub fn otherwise(&self, answer: fn(&Value) -> Step) {
        self.script.lock().fallback = Some(answer);
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.script.lock().seen.clone()
    }

    /// Drops the requests seen so far, which a long run has no room for.
    pub fn forget(&self) {
        self.script.lock().seen.clear();
    }

    pub fn count(&self) -> usize {
        self.script.lock().seen.len()
    }

    pub fn last(&self) -> Seen {
        self.script.lock().seen.last().unwrap().clone()
    }

    pub fn wait_for_request(&self, number: usize) {
        eventually("a request", || self.count() >= number);
    }

    pub fn wait_until_requests_are_dropped(&self) {
        eventually("the agent to drop its request", || self.script.lock().open == 0);
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
        let violations = &self.script.lock().violations;
        assert!(violations.is_empty() || std::thread::panicking(), "the model refused requests: {violations:?}");
    }
}

/// Counts a request as open until it is answered or its client leaves.
struct Open(Arc<Mutex<Script>>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.lock().open -= 1;
    }
}

impl Script {
    fn next(&mut self, seen: Seen) -> Step {
        let scripted = || self.steps.pop_front().or_else(|| Some(self.fallback?(&seen.body)));
        let step = validity::check(&seen.path, &seen.body)
            .map(|()| scripted)
            .and_then(|mut scripted| scripted().ok_or_else(|| "no reply is scripted for this request".into()));
        self.seen.push(seen);
        self.open += 1;
        step.unwrap_or_else(|violation| {
            self.violations.push(violation.clone());
            status(400, &violation)
        })
    }
}

async fn serve(State(script): State<Arc<Mutex<Script>>>, uri: Uri, headers: HeaderMap, raw: String) -> Response {
    let (path, body) = (uri.path().to_owned(), serde_json::from_str::<Value>(&raw).unwrap_or_default());
    let step = script.lock().next(Seen { path: path.clone(), headers, raw, body: body.clone() });
    let open = Open(script);
    let response =
        step.headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, value));
    if let Some((code, body)) = &step.error {
        return response.status(*code).body(body.to_string().into()).unwrap();
    }
    let mut chunks: Vec<Bytes> = match &step.raw {
        Some(raw) => vec![raw.clone().into()],
        None => dialect::events(&path, &step, &body).into_iter().map(Into::into).collect(),
    };
    match step.fault {
        Fault::Silent => std::future::pending().await,
        Fault::CutAfter(count) | Fault::StallAfter(count) => chunks.truncate(count),
        Fault::ByteByByte => chunks = chunks.concat().into_iter().map(|byte| vec![byte].into()).collect(),
        Fault::None | Fault::Drip => {}
    }
    let fault = step.fault;
    let chunks = stream::iter(chunks).then(move |chunk| async move {
        match fault {
            Fault::Drip => tokio::time::sleep(Duration::from_millis(10)).await,
            // The server sends what it has whenever the body makes it wait.
            Fault::ByteByByte => tokio::task::yield_now().await,
            _ => {}
        }
        Ok(chunk)
    });
    let end = stream::once(async move {
        let _open = open;
        match fault {
            Fault::StallAfter(_) => std::future::pending().await,
            Fault::CutAfter(_) => {
                tokio::task::yield_now().await;
                Err(std::io::Error::other("cut"))
            }
            _ => Ok(Bytes::new()),
        }
    });
    response.header("content-type", "text/event-stream").body(Body::from_stream(chunks.chain(end))).unwrap()
}
