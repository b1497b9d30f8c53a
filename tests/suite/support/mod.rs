//! The test bench: a scratch home and workspace, a model server, and agents that use them.

mod agent;
mod dialect;
pub mod embedded;
pub mod http;
mod model;
pub mod postgres;
pub mod pty;
pub mod validity;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

pub use agent::{Agent, PROCESS_MODE, check_frame};
pub use model::{Model, Seen, Step, call, calls, status, text};
pub use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789abcdef";
pub const MODEL: &str = "claude-sonnet-4-6";
pub const CHAT: [&str; 4] = ["--provider", "openai", "--api", "chat"];
/// Flags for each API.
pub const APIS: [&[&str]; 3] = [&[], &CHAT, &["--provider", "openai"]];
pub const KEY_VARIABLES: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "MINIMAX_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
];
pub const EDITS: [&str; 2] = ["--permission-mode", "acceptEdits"];
pub const SHELL: [&str; 2] = ["--allowed-tools", "Bash"];
pub const ASK: [&str; 2] = ["--permission-prompt-tool", "stdio"];
pub const PARTIAL: &str = "--include-partial-messages";
/// Only a hang reaches this.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Case {
    pub model: Model,
    pub root: PathBuf,
    pub home: PathBuf,
    pub work: PathBuf,
    _scratch: tempfile::TempDir,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// What a tool told the model.
#[derive(Debug)]
pub struct Told {
    pub text: String,
    pub is_error: bool,
    pub frame: Value,
}

impl Case {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let (home, work) = (root.join("home"), root.join("work"));
        [&home, &work].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        Self { model: Model::start(), root, home, work, _scratch: scratch }
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.work).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", &self.home).env("LANG", "C.UTF-8").env("HELMLINE_MODEL", MODEL);
        command.env("ANTHROPIC_BASE_URL", &self.model.url).env("ANTHROPIC_API_KEY", KEY);
        for key_variable in &KEY_VARIABLES[1..] {
            command.env(key_variable, "sk-openai-0123456789ab");
        }
        for key_variable in KEY_VARIABLES[1..].iter().chain(&["LOCAL_API_KEY", "OLLAMA_API_KEY"]) {
            command.env(key_variable.replace("API_KEY", "BASE_URL"), format!("{}/v1", self.model.url));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_helmline"));
        command.args(flags);
        command
    }

    /// An agent in process mode.
    pub fn start(&self, flags: &[&str]) -> Agent {
        Agent::spawn(self.command(&PROCESS_MODE).args(flags))
    }

    pub fn run(&self, flags: &[&str]) -> Run {
        run(&mut self.command(flags), b"")
    }

    /// One whole turn, whose result is returned.
    pub fn turn(&self, agent: &mut Agent, steps: impl IntoIterator<Item = Step>) -> Value {
        self.model.script(steps);
        agent.prompt("go");
        agent.result()
    }

    /// Has the model make these calls, one a reply.
    pub fn tools<const N: usize>(&self, agent: &mut Agent, steps: [Step; N]) -> [Told; N] {
        let before = agent.frames.len();
        let result = self.turn(agent, steps.into_iter().chain([text("done")]));
        assert_eq!(result["result"], "done", "{result}");
        let told: Vec<Told> = agent.frames[before..].iter().filter_map(Told::in_frame).collect();
        told.try_into().unwrap()
    }

    /// One more turn succeeds. Returns its request as text.
    pub fn still_works(&self, agent: &mut Agent) -> String {
        let result = self.turn(agent, [text("alive")]);
        assert_eq!(result["result"], "alive", "{result}");
        self.model.last().body.to_string()
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    pub fn exists(&self, name: &str) -> bool {
        self.work.join(name).exists()
    }

    /// The process id that a command writes to this file.
    pub fn pid(&self, name: &str) -> u32 {
        let written = || fs::read_to_string(self.work.join(name)).ok()?.strip_suffix('\n')?.parse().ok();
        eventually(name, || written().is_some());
        written().unwrap()
    }

    pub fn journal(&self, session: &str) -> PathBuf {
        let key = self.work.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.home.join(format!(".helmline/projects/{key}/{session}.jsonl"))
    }
}

impl Told {
    pub fn in_frame(frame: &Value) -> Option<Self> {
        let block = &frame["message"]["content"][0];
        (block["type"] == "tool_result").then(|| Self {
            text: block["content"].as_str().map_or_else(|| block["content"].to_string(), Into::into),
            is_error: block["is_error"] == true,
            frame: frame.clone(),
        })
    }

    #[track_caller]
    pub fn ok(&self) -> &str {
        assert!(!self.is_error, "{}", self.text);
        &self.text
    }

    #[track_caller]
    pub fn failed_with(&self, words: &str) {
        assert!(self.is_error, "no error: {}", self.text);
        assert_has(&self.text, words);
    }
}

pub fn run(command: &mut Command, stdin: &[u8]) -> Run {
    let mut child = command.spawn().unwrap();
    // The program may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap(), stdout, stderr }
}

pub fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

pub fn read(path: &str) -> Step {
    call("Read", json!({"file_path": path}))
}

pub fn write(path: &str, content: &str) -> Step {
    call("Write", json!({"file_path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Step {
    call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// For what shows only in the file system or the process table, and sends no event.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_alive(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in: {}", &text[..text.floor_char_boundary(3000)]);
}

#[track_caller]
pub fn assert_lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in: {}", &text[..text.floor_char_boundary(3000)]);
}

/// Asserts the fields that `expected` names, at any depth.
#[track_caller]
pub fn assert_fields(actual: &Value, expected: Value) {
    fn matches(actual: &Value, expected: &Value) -> bool {
        match expected {
            Value::Object(fields) => fields.iter().all(|(name, field)| matches(&actual[name], field)),
            _ => actual == expected,
        }
    }
    assert!(matches(actual, &expected), "expected {expected}\n  actual {actual}");
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
