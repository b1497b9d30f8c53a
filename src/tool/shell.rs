//! A session's shell: running commands, the folder that carries over, and the processes that commands leave behind.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{ToolContext, capture::Capture};
use crate::{
    config::Config,
    process::{Child, Keepers, Launch, Pipes, SIDE_CHANNEL_FD, Sandbox, Stream, files},
    support::task::blocking,
};

/// Commands of one session whose children may still run.
const MAX_LINGERING: usize = 64;
/// Output that nobody will see is read at this pace, so that an endless printer cannot take a core.
pub(super) const DISCARD_PAUSE: Duration = Duration::from_millis(10);

/// Nobody can type, so git must not wait for an editor or a password.
const UNATTENDED: [(&str, &str); 2] = [("GIT_EDITOR", "true"), ("GIT_TERMINAL_PROMPT", "0")];

/// With these a command would do something other than what was judged.
const SHELL_TWEAKS: [&str; 6] =
    ["RIPGREP_CONFIG_PATH", "CDPATH", "SHELLOPTS", "BASHOPTS", "GLOBIGNORE", "POSIXLY_CORRECT"];

pub(super) struct Shell {
    pub keepers: Arc<Keepers>,
    cwd: Mutex<PathBuf>,
    sandboxed: bool,
    scratch: PathBuf,
    scratch_made: AtomicBool,
    /// One for each tree that outlasts its call.
    pub watchers: TaskTracker,
    pub closed: CancellationToken,
}

pub(super) struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub ending: Ending,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Exited(i32),
    /// It left processes running, and the session had too many of those already.
    Crowded,
    TimedOut,
    Interrupted,
}

impl Shell {
    pub fn new(config: &Config, keepers: Arc<Keepers>) -> Self {
        Self {
            keepers,
            cwd: Mutex::new(config.cwd.clone()),
            sandboxed: config.permissions.sandbox,
            scratch: config.scratch.clone(),
            scratch_made: AtomicBool::new(false),
            watchers: TaskTracker::new(),
            closed: CancellationToken::new(),
        }
    }

    /// It starts in `cwd`, has a folder inside this one's, and ends with this one at the latest.
    pub fn for_subagent(&self, id: &str, cwd: &Path) -> Self {
        self.scratch_made.store(true, Ordering::Relaxed);
        Self {
            keepers: self.keepers.clone(),
            cwd: Mutex::new(cwd.into()),
            sandboxed: self.sandboxed,
            scratch: self.scratch.join(id),
            scratch_made: AtomicBool::new(false),
            watchers: TaskTracker::new(),
            closed: self.closed.child_token(),
        }
    }

    /// The session's private temporary folder.
    pub fn scratch(&self) -> io::Result<&Path> {
        files::create_private_folder(&self.scratch)?;
        self.scratch_made.store(true, Ordering::Relaxed);
        Ok(&self.scratch)
    }

    pub fn cwd(&self) -> PathBuf {
        self.cwd.lock().clone()
    }

    pub fn set_cwd(&self, cwd: &Path) {
        cwd.clone_into(&mut self.cwd.lock());
    }

    pub async fn close(&self) {
        self.closed.cancel();
        self.watchers.close();
        self.watchers.wait().await;
        if self.scratch_made.load(Ordering::Relaxed) {
            let scratch = self.scratch.clone();
            if let Err(error) = blocking(move || std::fs::remove_dir_all(scratch)).await {
                tracing::warn!(%error, "cannot remove the temporary folder");
            }
        }
    }

    pub async fn run(&self, command: &str, limit: Duration, context: &ToolContext) -> io::Result<Finished> {
        let (mut child, mut pipes) = self.spawn(&reporting_its_folder(command), context).await?;
        let (mut stdout, mut stderr, mut side) = (Capture::default(), Capture::default(), Capture::default());
        let mut keep = |stream: Stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.push(bytes),
            Stream::Stderr => stderr.push(bytes),
            Stream::Side => side.push(bytes),
        };
        let (ending, left_descendants) = tokio::select! {
            exit = child.exit() => exit.map(|exit| (Ending::Exited(exit.code), exit.left_descendants))?,
            never = async { loop { pipes.read(&mut keep).await } } => never,
            () = tokio::time::sleep(limit) => (Ending::TimedOut, false),
            () = context.cancel.cancelled() => (Ending::Interrupted, false),
        };
        let ending = if left_descendants && self.watchers.len() < MAX_LINGERING {
            pipes.read_ready(&mut keep);
            self.watchers.spawn(linger(child, pipes, self.keepers.clone(), self.closed.clone()));
            ending
        } else {
            self.keepers.release(child).await;
            pipes.read_ready(&mut keep);
            if left_descendants { Ending::Crowded } else { ending }
        };
        if let Some(cwd) = side.into_text().strip_suffix('\n').map(Path::new).filter(|cwd| cwd.is_absolute()) {
            self.set_cwd(cwd);
        }
        Ok(Finished { stdout: stdout.into_text(), stderr: stderr.into_text(), ending })
    }

    /// For a program that has ended: its descendants may run on, if there is room.
    pub async fn let_linger(&self, child: Child, pipes: Pipes) {
        if child.is_empty() || self.watchers.len() >= MAX_LINGERING {
            return self.keepers.release(child).await;
        }
        self.watchers.spawn(linger(child, pipes, self.keepers.clone(), self.closed.clone()));
    }

    pub async fn spawn(&self, script: &str, context: &ToolContext) -> io::Result<(Child, Pipes)> {
        let cwd = self.cwd().into_os_string();
        let inherited = context.env.for_children().filter(|(name, _)| !SHELL_TWEAKS.iter().any(|tweak| name == tweak));
        let mut env: Vec<_> = inherited.map(|(name, value)| (name.into(), value.into())).collect();
        env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        env.push(("PWD".into(), cwd.clone()));
        if self.sandboxed {
            env.push(("TMPDIR".into(), self.scratch()?.into()));
        }
        let sandbox = self.sandboxed.then(|| Sandbox::new(context.policy.folders(), &context.env));
        let args = vec!["-c".into(), "--".into(), script.into()];
        self.keepers.spawn(&Launch { program: "bash".into(), args, cwd, env, sandbox, reads_stdin: false }).await
    }
}

/// With a trap, bash must fork for its last command, so one is set only where the folder may change.
fn reporting_its_folder(command: &str) -> String {
    let mut words = command.split(|c: char| c.is_whitespace() || ";&|(){}\"'\\".contains(c));
    if words.any(|word| matches!(word, "cd" | "pushd" | "popd" | "source" | "." | "eval")) {
        format!("trap '{{ builtin pwd -P >&{SIDE_CHANNEL_FD}; }} 2>/dev/null' EXIT; {command}")
    } else {
        command.into()
    }
}

/// Keeps a command's children until they or the session end. Closing their pipes would kill those that print.
async fn linger(mut child: Child, mut pipes: Pipes, keepers: Arc<Keepers>, closed: CancellationToken) {
    let discard = async {
        loop {
            pipes.read(&mut |_, _| {}).await;
            tokio::time::sleep(DISCARD_PAUSE).await;
        }
    };
    tokio::select! {
        () = child.emptied() => {}
        () = closed.cancelled() => {}
        never = discard => never,
    }
    keepers.release(child).await;
}
