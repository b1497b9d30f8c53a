//! The line editor for prompts, with its history and completion. It blocks.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rustyline::{
    Cmd, ColorMode, CompletionType, ConditionalEventHandler, Context, Event, EventContext, EventHandler, Helper,
    KeyCode, KeyEvent, Modifiers, RepeatCount, completion::Completer, error::ReadlineError, highlight::Highlighter,
    hint::Hinter, history::FileHistory, validate::Validator,
};

use super::{Break, screen::PROMPT};
use crate::{
    config::{Config, Environment},
    frontend::terminal::{BOLD, Line, visible},
    process::files,
};

const MAX_ENTRIES: usize = 1000;
const MAX_ENTRY_BYTES: usize = 16 << 10;

pub(super) struct Editor {
    lines: rustyline::Editor<Commands, FileHistory>,
    continued: Continued,
    suspended: Suspended,
    file: Option<PathBuf>,
    env: Environment,
}

/// The names of the slash commands.
struct Commands(Vec<String>);

impl Editor {
    pub fn new(config: &Config, color: bool, mut warn: impl FnMut(String)) -> rustyline::Result<Self> {
        let settings = rustyline::Config::builder()
            .max_history_size(MAX_ENTRIES)?
            .history_ignore_space(true)
            .completion_type(CompletionType::List)
            .color_mode(if color { ColorMode::Enabled } else { ColorMode::Disabled });
        let mut lines = rustyline::Editor::with_config(settings.build())?;
        lines.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let continued = Continued::default();
        lines.bind_sequence(
            KeyEvent(KeyCode::Enter, Modifiers::NONE),
            EventHandler::Conditional(Box::new(continued.clone())),
        );
        let suspended = Suspended::default();
        lines.bind_sequence(KeyEvent::ctrl('Z'), EventHandler::Conditional(Box::new(suspended.clone())));
        let mut file = config.start.persist.then(|| config.home.join("repl-history"));
        if let Some(path) = file.clone().filter(|path| path.exists())
            && let Err(error) = lines.load_history(&path)
        {
            warn(unusable(&path, &error));
            file = None;
        }
        Ok(Self { lines, continued, suspended, file, env: config.env.clone() })
    }

    pub fn read(&mut self, draft: &str, commands: Vec<String>) -> Result<String, Break> {
        self.lines.set_helper(Some(Commands(commands.iter().map(|name| format!("/{}", visible(name))).collect())));
        match self.lines.readline_with_initial(&(PROMPT, Line::new(BOLD, PROMPT).paint(true)), (draft, "")) {
            Ok(line) => Ok(self.continued.without_marks(&line)),
            Err(ReadlineError::Eof) => Err(Break::Leave),
            Err(ReadlineError::Interrupted) => Err(Break::Interrupt),
            // Bytes that are not UTF-8 cost that line, and not the session.
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Err(Break::Interrupt),
            Err(error) => Err(io::Error::other(error).into()),
        }
    }

    /// What had been typed, if the last read was ended by Ctrl-Z.
    pub fn take_suspended(&self) -> Option<String> {
        self.suspended.0.lock().take()
    }

    /// After a failure, prompts are remembered only until the end.
    pub fn remember(&mut self, line: &str) -> Result<(), String> {
        let mut line = visible(line).into_owned();
        self.env.hide_secrets(&mut line);
        let is_new = line.len() <= MAX_ENTRY_BYTES && self.lines.add_history_entry(line).unwrap_or(false);
        let Some(path) = self.file.take_if(|_| is_new) else { return Ok(()) };
        // Made here, because the library would change the whole process's umask to make it.
        let made = path.parent().map_or(Ok(()), files::create_private_folder);
        let made = made.and_then(|()| files::private_file().create(true).append(true).open(&path));
        made.map_err(Into::into)
            .and_then(|_| self.lines.append_history(&path))
            .map_err(|error| unusable(&path, &error))?;
        self.file = Some(path);
        Ok(())
    }
}

fn unusable(path: &Path, error: &ReadlineError) -> String {
    format!("prompts are not stored, since {} cannot be used: {error}", path.display())
}

impl Completer for Commands {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok((0, self.0.iter().filter(|name| end > 0 && name.starts_with(&line[..end])).cloned().collect()))
    }
}

/// Enter after a backslash starts a new line. This holds the lines that ended so, since pasted backslashes must stay.
#[derive(Clone, Default)]
struct Continued(Arc<Mutex<Vec<String>>>);

impl Continued {
    fn without_marks(&self, text: &str) -> String {
        let marked = std::mem::take(&mut *self.0.lock());
        let unmarked =
            |line| if marked.iter().any(|other| other == line) { str::strip_suffix(line, '\\') } else { None };
        text.split('\n').map(|line| unmarked(line).unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }
}

impl ConditionalEventHandler for Continued {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let line = context.line()[..context.pos()].rsplit('\n').next().filter(|line| line.ends_with('\\'))?;
        self.0.lock().push(line.into());
        Some(Cmd::Newline)
    }
}

/// Ctrl-Z ends the read. The library would suspend from its own thread, which runs on for a moment, and so sets the
/// terminal's mode before the pause and not after it.
#[derive(Clone, Default)]
struct Suspended(Arc<Mutex<Option<String>>>);

impl ConditionalEventHandler for Suspended {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        *self.0.lock() = Some(context.line().into());
        Some(Cmd::Interrupt)
    }
}

impl Validator for Commands {}

impl Hinter for Commands {
    type Hint = String;
}

impl Highlighter for Commands {}

impl Helper for Commands {}
