//! A scripted editor.

use std::collections::HashMap;

use crate::support::*;

/// It answers questions from `answers`, and serves files from `buffers` or else the disk.
pub struct Editor {
    pub agent: Agent,
    pub session: Value,
    /// The result that opened the session.
    pub opened: Value,
    /// An option's id for each permission request, or a whole result.
    pub answers: Vec<Value>,
    pub buffers: HashMap<String, String>,
    pub saves: bool,
}

fn message(line: &str) -> Value {
    assert!(!line.contains(['\u{2028}', '\u{2029}', '\r']), "a message holds a raw line separator");
    let message: Value = serde_json::from_str(line).unwrap();
    assert_eq!(message["jsonrpc"], "2.0");
    message
}

pub fn files(writes: bool) -> Value {
    json!({"fs": {"readTextFile": true, "writeTextFile": writes}})
}

impl Editor {
    /// The process starts outside the workspace, as editors start it.
    pub fn connect(case: &Case, flags: &[&str], capabilities: Value) -> Self {
        Self::spawn(case.command(&["acp"]).args(flags).current_dir(&case.root), capabilities)
    }

    pub fn spawn(command: &mut std::process::Command, capabilities: Value) -> Self {
        let mut agent = Agent::spawn(command);
        agent.check = message;
        let (session, opened) = (Value::Null, Value::Null);
        let mut editor = Self { agent, session, opened, answers: Vec::new(), buffers: HashMap::new(), saves: true };
        editor.ok("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        editor
    }

    pub fn start(case: &Case, flags: &[&str], capabilities: Value) -> Self {
        let mut editor = Self::connect(case, flags, capabilities);
        editor.open(json!({"cwd": case.work, "mcpServers": []}));
        editor
    }

    pub fn open(&mut self, setup: Value) {
        self.opened = self.ok("session/new", setup);
        self.session = self.opened["sessionId"].clone();
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> String {
        let id = new_id();
        params.as_object_mut().unwrap().entry("sessionId").or_insert(self.session.clone());
        self.agent.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub fn cancel(&mut self) {
        self.agent.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.session}}));
    }

    /// Serves the agent's requests until the response to this one has come.
    pub fn response(&mut self, id: &str) -> Value {
        loop {
            if let Some(response) = self.agent.frames.iter().rfind(|frame| frame["id"] == id) {
                return response.clone();
            }
            let request = self.agent.until(|frame| !frame["id"].is_null());
            let path = request["params"]["path"].as_str().unwrap_or_default().to_owned();
            let result = match request["method"].as_str() {
                Some("fs/read_text_file") => {
                    let text = self.buffers.get(&path).cloned().or_else(|| std::fs::read_to_string(path).ok());
                    text.map(|text| json!({"content": text}))
                }
                Some("fs/write_text_file") => {
                    let text = request["params"]["content"].as_str().unwrap();
                    self.saves.then(|| std::fs::write(&path, text).unwrap());
                    self.buffers.insert(path, text.into());
                    Some(json!({}))
                }
                Some(_) => match self.answers.remove(0) {
                    Value::String(option) => Some(json!({"outcome": {"outcome": "selected", "optionId": option}})),
                    result => Some(result).filter(|result| !result.is_null()),
                },
                None => continue,
            };
            let (key, value) = result.map_or(("error", json!({"code": -32002, "message": "no"})), |it| ("result", it));
            self.agent.send(json!({"jsonrpc": "2.0", "id": request["id"], key: value}));
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(&id)
    }

    #[track_caller]
    pub fn ok(&mut self, method: &str, params: Value) -> Value {
        let response = self.call(method, params);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    #[track_caller]
    pub fn refused(&mut self, method: &str, params: Value, code: i32, words: &str) {
        let error = self.call(method, params)["error"].take();
        assert_eq!(error["code"], code, "{error}");
        assert_has(&error.to_string(), words);
    }

    pub fn prompt(&mut self, text: &str) -> String {
        self.send("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }

    /// One whole turn: these replies, and then "done".
    #[track_caller]
    pub fn turn(&mut self, case: &Case, steps: impl IntoIterator<Item = Step>) {
        case.model.script(steps.into_iter().chain([text("done")]));
        let id = self.prompt("go");
        assert_fields(&self.response(&id), json!({"result": {"stopReason": "end_turn"}}));
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.agent.frames.iter().map(|frame| &frame["params"]["update"]);
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn said(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    /// Each call as the editor shows it by now.
    pub fn cards(&self) -> Vec<Value> {
        let updated = |call: &Value| {
            let mut card = call.as_object().unwrap().clone();
            let own = self.updates("tool_call_update").into_iter().filter(|it| it["toolCallId"] == call["toolCallId"]);
            own.for_each(|update| card.extend(update.as_object().unwrap().clone()));
            card.into()
        };
        self.updates("tool_call").into_iter().map(updated).collect()
    }

    pub fn asked(&self, method: &str) -> Vec<&Value> {
        self.agent.frames.iter().filter(|frame| frame["method"] == method).map(|frame| &frame["params"]).collect()
    }

    pub fn type_into(&mut self, case: &Case, name: &str, text: &str) {
        self.buffers.insert(case.work.join(name).display().to_string(), text.into());
    }
}

pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

pub fn last_request(case: &Case) -> String {
    case.model.last().raw
}
