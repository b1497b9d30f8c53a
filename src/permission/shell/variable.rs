//! Which variables are safe to set.

use super::lexer::{Piece, RawWord};

/// A `*` at either end matches anything.
const CHANGE_WHAT_RUNS: &[&str] = &[
    // The shell's own. It evaluates what is assigned to those that hold integers.
    "PATH",
    "IFS",
    "ENV",
    "BASH*",
    "SHELL*",
    "PS0",
    "PS1",
    "PS2",
    "PS3",
    "PS4",
    "PROMPT_COMMAND",
    "CDPATH",
    "GLOB*",
    "EXECIGNORE",
    "POSIXLY_CORRECT",
    "HOME",
    "PWD",
    "OLDPWD",
    "DIRSTACK",
    "TEXTDOMAIN*",
    "RANDOM",
    "SRANDOM",
    "OPTIND",
    "HIST*",
    "SECONDS",
    "LINENO",
    "MAILCHECK",
    "UID",
    "EUID",
    "PPID",
    "auto_resume",
    "histchars",
    // Loaders, and programs that others start.
    "LD_*",
    "DYLD_*",
    "GCONV_PATH",
    "LOCPATH",
    "GIT_*",
    "XDG_*",
    "SSH_*",
    "SUDO_*",
    "LESS*",
    "*PAGER",
    "*EDITOR",
    "VISUAL",
    "BROWSER",
    "*_CONFIG_PATH",
    "*_proxy",
    "*_PROXY",
    // Toolchains.
    "NODE_OPTIONS",
    "NODE_PATH",
    "npm_config_*",
    "NPM_CONFIG_*",
    "PYTHONSTARTUP",
    "PYTHONHOME",
    "PYTHONPATH",
    "PERL5*",
    "RUBYOPT",
    "RUBYLIB",
    "*JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS",
    "RUSTC*",
    "RUSTFLAGS",
    "RUSTUP_*",
    "CARGO_HOME",
    "CARGO_BUILD_RUSTC*",
    "*_RUNNER",
    "*_LINKER",
    "GOFLAGS",
    "MAKEFLAGS",
    "CC",
    "CXX",
];
const HARMLESS: &[&str] = &["LANG", "LC_*", "TZ", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "COLUMNS", "LINES", "CI"];
/// Other locales can have encodings in which a quote or backslash is the second half of a character.
const PLAIN_LOCALES: &[&str] = &["C", "POSIX", "*.UTF-8", "*.utf8"];

#[derive(PartialEq)]
pub enum Risk {
    None,
    /// Some program might read it, so our knowledge of programs no longer holds.
    Unknown,
    ChangesWhatRuns,
}

pub fn risk(name: &str, value: Option<&str>) -> Risk {
    let is_locale = matches_any(name, &["LANG", "LC_*"]);
    if matches!((name, value), ("PAGER" | "GIT_PAGER", Some("cat" | ""))) {
        Risk::None
    } else if !is_name(name)
        || matches_any(name, CHANGE_WHAT_RUNS)
        || (is_locale && !value.is_some_and(|value| matches_any(value, PLAIN_LOCALES)))
    {
        Risk::ChangesWhatRuns
    } else if name.contains(|c: char| c.is_ascii_lowercase()) || matches_any(name, HARMLESS) {
        // POSIX leaves lower-case names to scripts.
        Risk::None
    } else {
        Risk::Unknown
    }
}

fn matches_any(text: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| crate::support::text::matches_wildcards(pattern, text))
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub struct Assignment<'a> {
    pub name: &'a str,
    /// Known only for a literal that replaces the old value.
    pub value: Option<String>,
}

pub fn assignment(word: &RawWord) -> Option<Assignment<'_>> {
    let Some(Piece::Bare(start)) = word.pieces.first() else { return None };
    let (target, _) = start.split_once('=')?;
    let name = target.strip_suffix('+').unwrap_or(target);
    let value = || word.unquoted().filter(|_| name == target).map(|text| text[name.len() + 1..].to_owned());
    is_name(name).then(|| Assignment { name, value: value() })
}
