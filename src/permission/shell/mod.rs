//! What a `bash -c` script may run, read and write, worked out from its text alone.
//!
//! The analysis touches no file and knows no rule. It errs on one side only: what it cannot follow is a doubt.

mod argument;
mod brace;
mod builtin;
mod catalog;
mod doubts;
mod effect;
mod extended_test;
mod filter;
mod find;
mod flags;
mod grammar;
mod guess;
mod lexer;
mod quoting;
mod redirection;
mod simple;
mod state;
mod variable;
mod walker;
mod wrapper;

const MAX_SCRIPT_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// Every simple command that may run, in source order, a substitution before the command that holds it.
    /// A wrapper gives an entry for itself, then entries for what it runs.
    pub commands: Vec<Command>,
    /// Files that the shell itself touches: redirections, and the globs in the list of a `for` loop.
    pub redirections: Vec<FileUse>,
    /// Why the lists may be incomplete or misleading, fit to show a user. Any doubt means "ask".
    pub doubts: Vec<String>,
    pub may_hide: MayHide,
    /// The script expands a variable that it did not set to a literal, so it could print secrets.
    pub expands_environment: bool,
}

/// What the doubts may be keeping from the lists. Running a script or a program in an odd environment hides no more
/// than running any program does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MayHide {
    pub commands: bool,
    pub reads: bool,
    pub writes: bool,
}

impl MayHide {
    pub const ANYTHING: Self = Self { commands: true, reads: true, writes: true };
    pub const PATHS: Self = Self { commands: false, ..Self::ANYTHING };
    const NOTHING: Self = Self { commands: false, reads: false, writes: false };

    pub fn add(&mut self, more: Self) {
        *self = Self {
            commands: self.commands | more.commands,
            reads: self.reads | more.reads,
            writes: self.writes | more.writes,
        };
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program, then its arguments. Never empty.
    pub words: Vec<Word>,
    pub effect: Effect,
    pub files: Vec<FileUse>,
}

impl Command {
    /// The program's name, without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.text().rsplit('/').next()).unwrap_or_default()
    }

    /// It is known to work on files, but which ones shows only when it runs.
    pub fn hides_its_files(&self) -> bool {
        self.effect == Effect::Other
            && guess::takes_files(self.program())
            && self.words.iter().any(|word| matches!(word, Word::Dynamic(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// Text with its quotes removed and its braces expanded.
    Literal(String),
    /// A pattern, in which a backslash escapes what was quoted.
    Glob(String),
    /// The source of a word that is known only when the script runs. It may become any number of words.
    Dynamic(String),
}

impl Word {
    pub fn text(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Glob(text) | Self::Dynamic(text) => text,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A harmless wrapper: only what it runs needs judging.
    Transparent,
    /// Neither writes nor runs anything, and `files` is complete, provided that no glob yields a flag.
    ReadOnly,
    /// Only makes, copies or moves files, and `files` is complete, provided that no glob yields a flag.
    EditsFiles,
    /// Anything else. `files` is a guess, good for deny rules only.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileUse {
    /// Never dynamic. Absolute, or relative to the script's starting folder. `..` is left for the kernel to resolve.
    pub path: Word,
    /// The path is relative to the home folder instead.
    pub from_home: bool,
    pub kind: FileUseKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUseKind {
    /// The contents of that file.
    Read,
    /// The contents of that file, or of all below that folder.
    ReadTree,
    /// Names or metadata only.
    List,
    Write,
    /// That file, or anything below that folder.
    WriteTree,
    /// An argument that might be a path.
    Mention,
}

pub fn analyze(script: &str) -> Analysis {
    if script.len() > MAX_SCRIPT_BYTES {
        return Analysis {
            doubts: vec![doubts::TOO_LONG.to_owned()],
            may_hide: MayHide::ANYTHING,
            ..Analysis::default()
        };
    }
    let mut walker = walker::Walker::default();
    walker.script(script, &state::State::start());
    walker.finish()
}
