//! A host for one agent process. Every frame that it reads is checked against the committed schema.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, Command},
    sync::{LazyLock, mpsc},
    thread::JoinHandle,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{PATIENCE, eventually, new_id};

pub const PROCESS_MODE: [&str; 4] = ["--input-format", "stream-json", "--output-format", "stream-json"];

pub struct Agent {
    child: Child,
    stdin: Option<ChildStdin>,
    /// It holds no line ahead, so a test that stops reading fills the pipe.
    lines: mpsc::Receiver<Vec<u8>>,
    stderr: Option<JoinHandle<String>>,
    pub frames: Vec<Value>,
    /// Reads each line. A test of another protocol replaces it.
    pub check: fn(&str) -> Value,
}

pub fn check_frame(line: &str) -> Value {
    static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
        let whole: Value = serde_json::from_str(include_str!("../../../protocol/schema.json")).unwrap();
        jsonschema::validator_for(&json!({"$defs": whole["$defs"], "$ref": whole["properties"]["output"]["$ref"]}))
            .unwrap()
    });
    assert!(!line.contains(['\u{2028}', '\u{2029}', '\r']), "a frame holds a raw line separator");
    let frame = serde_json::from_str(line).unwrap_or_else(|error| panic!("not a frame ({error}): {line}"));
    assert!(SCHEMA.is_valid(&frame), "a frame does not fit the schema: {line}");
    frame
}

impl Agent {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (mut stdout, mut stderr) = (BufReader::new(child.stdout.take().unwrap()), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while stdout.read_until(b'\n', &mut line).unwrap() > 0 && sender.send(std::mem::take(&mut line)).is_ok() {}
        });
        let stderr = std::thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self { stdin: child.stdin.take(), child, lines, stderr: Some(stderr), frames: Vec::new(), check: check_frame }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, frame: Value) {
        self.send_bytes(format!("{frame}\n").as_bytes());
    }

    pub fn prompt(&mut self, content: impl Into<Value>) {
        self.prompt_with(content, json!({}));
    }

    pub fn prompt_with(&mut self, content: impl Into<Value>, mut fields: Value) {
        fields["type"] = "user".into();
        fields["message"] = json!({"role": "user", "content": content.into()});
        self.send(fields);
    }

    /// Sends a control request and returns its id. A `channel` among the fields goes on the frame.
    pub fn request(&mut self, subtype: &str, mut fields: Value) -> String {
        let (id, channel) = (new_id(), fields.as_object_mut().unwrap().remove("channel"));
        fields["subtype"] = subtype.into();
        self.send(json!({"type": "control_request", "request_id": id, "request": fields, "channel": channel}));
        id
    }

    pub fn control(&mut self, subtype: &str, fields: Value) -> Value {
        let id = self.request(subtype, fields);
        self.until(|frame| frame["response"]["request_id"] == id)["response"].take()
    }

    pub fn interrupt(&mut self) -> Value {
        self.control("interrupt", json!({}))
    }

    pub fn answer(&mut self, question: &Value, answer: Value) {
        let response = json!({"subtype": "success", "request_id": question["request_id"], "response": answer});
        self.send(json!({"type": "control_response", "response": response}));
    }

    /// `None` once stdout has ended.
    #[track_caller]
    pub fn next(&mut self) -> Option<Value> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => {
                let line = String::from_utf8(line).unwrap();
                self.frames.push((self.check)(line.strip_suffix('\n').expect("the last frame was cut short")));
                self.frames.last().cloned()
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => None,
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("the agent hangs after {:?}", self.frames.last()),
        }
    }

    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        while let Some(frame) = self.next() {
            if wanted(&frame) {
                return frame;
            }
        }
        panic!("stdout ended after {:?}; stderr: {}", self.frames.last().cloned(), self.stderr());
    }

    /// The next frame with this `type`, or this `system` subtype.
    #[track_caller]
    pub fn expect(&mut self, wanted: &str) -> Value {
        self.until(|frame| kind(frame) == wanted)
    }

    #[track_caller]
    pub fn result(&mut self) -> Value {
        self.expect("result")
    }

    pub fn first_delta(&mut self) {
        self.until(|frame| frame["event"]["type"] == "content_block_delta");
    }

    /// The kinds of all frames so far.
    pub fn kinds(&self) -> Vec<&str> {
        self.frames.iter().map(kind).collect()
    }

    pub fn all(&self, wanted: &str) -> Vec<&Value> {
        self.frames.iter().filter(|frame| kind(frame) == wanted).collect()
    }

    /// Answers the agent's requests until a result comes. `Err` is an error response, and `None` no answer.
    pub fn serve(&mut self, mut answer: impl FnMut(&Value) -> Option<Result<Value, &'static str>>) -> Value {
        loop {
            let frame = self.until(|frame| frame["type"] == "result" || frame["type"] == "control_request");
            let response = match frame.get("request").map(&mut answer) {
                None => return frame,
                Some(None) => continue,
                Some(Some(Ok(answer))) => {
                    json!({"subtype": "success", "request_id": frame["request_id"], "response": answer})
                }
                Some(Some(Err(error))) => {
                    json!({"subtype": "error", "request_id": frame["request_id"], "error": error})
                }
            };
            self.send(json!({"type": "control_response", "response": response}));
        }
    }

    /// What tools have told the model so far.
    pub fn told(&self) -> Vec<super::Told> {
        self.frames.iter().filter_map(super::Told::in_frame).collect()
    }

    /// The states that `command_lifecycle` frames gave a prompt.
    pub fn receipts(&self, uuid: &str) -> Vec<&str> {
        let own = self.all("command_lifecycle").into_iter().filter(|frame| frame["command_uuid"] == uuid);
        own.map(|frame| frame["state"].as_str().unwrap()).collect()
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Reads to the end, and returns the exit code.
    pub fn wait(&mut self) -> i32 {
        while self.next().is_some() {}
        self.wait_unread()
    }

    pub fn wait_unread(&mut self) -> i32 {
        eventually("the agent's exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code().unwrap()
    }

    /// Ends the input, and expects a clean exit.
    #[track_caller]
    pub fn finish(&mut self) {
        self.close_stdin();
        assert_eq!((self.wait(), self.stderr().as_str()), (0, ""));
    }

    /// Call it once, after the exit.
    pub fn stderr(&mut self) -> String {
        self.stderr.take().unwrap().join().unwrap()
    }

    /// A figure from `/proc`, such as VmHWM.
    pub fn memory_mb(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }
}

fn kind(frame: &Value) -> &str {
    frame[if frame["type"] == "system" { "subtype" } else { "type" }].as_str().unwrap()
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.kill();
    }
}
