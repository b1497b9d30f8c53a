//! A client for one `helmline server`. Every reply is checked against the server's own OpenAPI document, and every
//! frame against the committed schema.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read},
    process::{Child, Command},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use reqwest::{Method, Url};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Case, PATIENCE, check_frame, eventually};

pub const TOKEN: &str = "server-token-0123456789abcdef";

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

pub struct Server {
    child: Child,
    pub url: String,
    pub token: String,
    pub document: Value,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

/// A stream of events. Dropping it hangs up.
pub struct Events {
    response: reqwest::Response,
    unread: Vec<u8>,
    pub frames: Vec<Value>,
    reply: Option<Value>,
}

impl Server {
    /// On a free port, with `TOKEN`.
    pub fn start(case: &Case, flags: &[&str]) -> Self {
        Self::spawn(Self::command(case, flags).env("HELMLINE_SERVER_TOKEN", TOKEN))
    }

    pub fn command(case: &Case, flags: &[&str]) -> Command {
        case.command(&[&["server", "--port", "0"], flags].concat())
    }

    /// The token is the one in the file that the server names, else `TOKEN`.
    pub fn spawn(command: &mut Command) -> Self {
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let Ok(said) = serde_json::from_str::<Value>(&line) else { panic!("no start: {:?}", child.wait_with_output()) };
        let token = said["token_file"].as_str().map_or(TOKEN.into(), |file| std::fs::read_to_string(file).unwrap());
        helmline::support::tls::install();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).read_timeout(PATIENCE).build().unwrap();
        let (url, token) = (said["url"].as_str().unwrap().into(), token.trim_start_matches('\u{feff}').trim().into());
        let mut server = Self { child, url, token, document: Value::Null, client };
        server.document = server.get("/openapi.json", &[]).body;
        server
    }

    /// With no token yet.
    pub fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> reqwest::RequestBuilder {
        self.client.request(method, Url::parse_with_params(&format!("{}{path}", self.url), query).unwrap())
    }

    pub fn send(&self, request: reqwest::RequestBuilder) -> Answer {
        let response = RUNTIME.block_on(async { request.send().await }).unwrap();
        let (status, path) = (response.status().as_u16(), response.url().path().to_owned());
        let body = serde_json::from_slice(&RUNTIME.block_on(response.bytes()).unwrap()).unwrap();
        self.check(&path, status, &body);
        Answer { status, body }
    }

    pub fn get(&self, path: &str, query: &[(&str, &str)]) -> Answer {
        self.send(self.request(Method::GET, path, query).bearer_auth(&self.token))
    }

    /// The body is JSON, or any text.
    pub fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send(self.request(Method::POST, path, &[]).bearer_auth(&self.token).body(body.to_string()))
    }

    pub fn call(&self, name: &str, message: &str) -> Answer {
        self.post("/call", json!({"name": name, "message": message}))
    }

    /// Returns once the agent has taken the message.
    #[track_caller]
    pub fn stream(&self, name: &str, message: &str) -> Events {
        let body = json!({"name": name, "message": message, "stream": true});
        self.events(self.request(Method::POST, "/call", &[]).body(body.to_string()))
    }

    #[track_caller]
    pub fn follow(&self, name: &str) -> Events {
        self.events(self.request(Method::GET, "/events", &[("name", name)]))
    }

    pub fn interrupt(&self, name: &str) -> Answer {
        self.post("/interrupt", json!({"name": name}))
    }

    pub fn status(&self, name: &str) -> Answer {
        self.get("/status", &[("name", name)])
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Sends SIGTERM, and returns the exit code and stderr.
    pub fn stop(&mut self) -> (i32, String) {
        self.signal(Signal::TERM);
        eventually("the server's exit", || self.child.try_wait().unwrap().is_some());
        let mut stderr = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        (self.child.wait().unwrap().code().unwrap(), stderr)
    }

    #[track_caller]
    fn events(&self, request: reqwest::RequestBuilder) -> Events {
        let response = RUNTIME.block_on(async { request.bearer_auth(&self.token).send().await }).unwrap();
        assert_eq!(response.status(), 200, "{:?}", RUNTIME.block_on(response.text()));
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Events { response, unread: Vec::new(), frames: Vec::new(), reply: None }
    }

    fn check(&self, path: &str, status: u16, body: &Value) {
        static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<jsonschema::Validator>>>> = LazyLock::new(Mutex::default);
        let Some(operation) = self.document["paths"][path].as_object().and_then(|item| item.values().next()) else {
            return;
        };
        assert_eq!(body["success"] == false, status != 200, "{status} with {body}");
        let response = &operation["responses"][if status == 200 { "200" } else { "default" }];
        let schema = &response["content"]["application/json"]["schema"];
        let compile = || {
            let whole = json!({"allOf": [schema], "components": self.document["components"]});
            Arc::new(jsonschema::validator_for(&whole).unwrap())
        };
        let validator = VALIDATORS.lock().entry(schema.to_string()).or_insert_with(compile).clone();
        assert!(validator.is_valid(body), "{path} does not fit its schema: {body}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Answer {
    /// The last text of a call that succeeded.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body["response"]["content"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap()
    }

    #[track_caller]
    pub fn failed_with(&self, status: u16, code: &str) {
        assert_eq!((self.status, &self.body["error_code"]), (status, &json!(code)), "{}", self.body);
    }
}

impl Events {
    /// `None` once the stream has ended or broken.
    pub fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = memchr::memmem::find(&self.unread, b"\n\n") else {
                let chunk = RUNTIME.block_on(self.response.chunk());
                assert!(
                    !chunk.as_ref().is_err_and(reqwest::Error::is_timeout),
                    "it hangs after {:?}",
                    self.frames.last()
                );
                self.unread.extend(chunk.ok()??);
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            if let Some(reply) = event.strip_prefix("event: reply\ndata: ") {
                self.reply = Some(serde_json::from_str(reply).unwrap());
            } else if let Some(frame) = event.strip_prefix("data: ") {
                self.frames.push(check_frame(frame.trim_end()));
                return self.frames.last().cloned();
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::from_fn(|| self.next()).find(wanted).expect("the stream has ended")
    }

    /// The next frame with this `type`.
    #[track_caller]
    pub fn expect(&mut self, wanted: &str) -> Value {
        self.until(|frame| frame["type"] == wanted)
    }

    #[track_caller]
    pub fn first_delta(&mut self) {
        self.until(|frame| frame["event"]["type"] == "content_block_delta");
    }

    /// Reads a call's stream to its end.
    #[track_caller]
    pub fn reply(&mut self) -> Value {
        while self.next().is_some() {}
        self.reply.take().expect("the stream ended with no reply")
    }
}
