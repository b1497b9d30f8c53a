//! A skill or slash command: instructions that reach the model only when it is used.

use std::{
    io,
    path::{Path, PathBuf},
};

use regex_lite::{Captures, Regex};

use super::document::{Document, Source};
use crate::{permission::escape_path, protocol::SlashCommand, support::text};

const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Debug, Clone)]
pub struct Skill {
    pub command: SlashCommand,
    /// It has a folder of its own, unlike a plain command.
    pub is_skill: bool,
    pub is_for_model: bool,
    pub is_for_user: bool,
    pub rules: SkillRules,
    pub is_trusted: bool,
    /// For the user, when it is used.
    pub notices: Vec<String>,
    pub(super) plugin_root: Option<PathBuf>,
    text: Text,
}

/// They hold for the rest of a turn that uses the skill.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SkillRules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

impl SkillRules {
    pub fn add(&mut self, more: Self) {
        self.allow.extend(more.allow);
        self.deny.extend(more.deny);
    }
}

#[derive(Debug, Clone)]
enum Text {
    BuiltIn(&'static str),
    File(Source),
}

impl Skill {
    pub(super) fn built_in() -> [Self; 2] {
        [
            ("commit", "Commit the current work", "[what to say or include]", include_str!("built_in/commit.md")),
            (
                "review",
                "Review a change for faults",
                "[branch, path or pull request]",
                include_str!("built_in/review.md"),
            ),
        ]
        .map(|(name, description, hint, text)| Self {
            command: SlashCommand { name: name.into(), description: description.into(), argument_hint: hint.into() },
            is_skill: false,
            is_for_model: false,
            is_for_user: true,
            rules: SkillRules::default(),
            is_trusted: true,
            notices: Vec::new(),
            plugin_root: None,
            text: Text::BuiltIn(text),
        })
    }

    pub(super) fn new(name: String, is_skill: bool, document: &Document, source: Source) -> Self {
        let about = [Some(document.description()), document.text("whentouse")].into_iter().flatten();
        let description = text::clip(&about.collect::<Vec<_>>().join(" "), MAX_DESCRIPTION_BYTES).into();
        Self {
            command: SlashCommand {
                name,
                description,
                argument_hint: text::clip(&document.text("argumenthint").unwrap_or_default(), MAX_DESCRIPTION_BYTES)
                    .into(),
            },
            is_skill,
            is_for_model: document.flag("disablemodelinvocation") != Some(true),
            is_for_user: document.flag("userinvocable") != Some(false),
            rules: SkillRules {
                allow: document.list("allowedtools").unwrap_or_default(),
                deny: document.list("disallowedtools").unwrap_or_default(),
            },
            is_trusted: true,
            notices: Vec::new(),
            plugin_root: None,
            text: Text::File(source),
        }
    }

    /// Where the files that it refers to are.
    pub fn folder(&self) -> Option<PathBuf> {
        if let (Text::File(source), true) = (&self.text, self.is_skill) { Some(source.folder().into()) } else { None }
    }

    pub(super) fn is_the_users(&self) -> bool {
        self.is_trusted && matches!(self.text, Text::File(_))
    }

    pub(super) fn put_folders_in_rules(&mut self) {
        let filled = |rules: &[String]| {
            let spelling = |rule: &str| if rule.starts_with("Bash(") { as_written } else { escape_path };
            rules.iter().map(|rule| self.with_folders(rule.clone(), spelling(rule))).collect()
        };
        self.rules = SkillRules { allow: filled(&self.rules.allow), deny: filled(&self.rules.deny) };
    }

    fn with_folders(&self, text: String, spell: fn(&Path) -> String) -> String {
        let Text::File(source) = &self.text else { return text };
        let (own, plugin) = (source.folder(), self.plugin_root.as_deref().unwrap_or(source.folder()));
        text.replace("${CLAUDE_SKILL_DIR}", &spell(own)).replace("${CLAUDE_PLUGIN_ROOT}", &spell(plugin))
    }

    /// Reads its text now, and puts in its folders.
    pub fn load(&self) -> io::Result<String> {
        let (text, folder) = match &self.text {
            Text::BuiltIn(text) => return Ok((*text).into()),
            Text::File(source) => (source.read()?.body, source.folder()),
        };
        if text.len() > MAX_TEXT_BYTES {
            return Err(io::Error::other("it is over the limit of 256 KiB"));
        }
        let text = self.with_folders(text, as_written);
        Ok(if self.is_skill { format!("The skill's files are in {}.\n\n{text}", folder.display()) } else { text })
    }
}

fn as_written(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// A piece of a skill's text, with the arguments put in.
#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// Written ``!`command` ``, or as a code block whose language is `!`. Its output takes its place.
    Command(String),
}

/// Commands are found first, so that arguments cannot add one. Inside a command, an argument stays one word.
pub fn fill(text: &str, arguments: &str) -> Result<Vec<Piece>, regex_lite::Error> {
    let (command, placeholder) = (
        Regex::new(r"(?:^|\s)(!`([^`\n]+)`|```! *\n((?s:.*?))\n```)")?,
        Regex::new(r"\$ARGUMENTS(?:\[(\d+)\])?|\$(\d+)\b")?,
    );
    let (words, mut is_used) = (words_of(arguments), false);
    let mut substitute = |text: &str, is_command: bool| {
        let value = |found: &Captures| {
            let position = found.get(1).or(found.get(2)).and_then(|digits| digits.as_str().parse::<usize>().ok());
            let chosen = match position {
                None if !is_command => vec![arguments.to_owned()],
                None => words.clone(),
                // Such as `$5` in a price, or in an awk script.
                Some(position) if position >= words.len() => return found[0].to_owned(),
                Some(position) => vec![words[position].clone()],
            };
            is_used = true;
            if is_command {
                shlex::try_join(chosen.iter().map(String::as_str)).unwrap_or_default()
            } else {
                chosen.concat()
            }
        };
        placeholder.replace_all(text, value).into_owned()
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (whole, line) in command.captures_iter(text).filter_map(|found| found.get(1).zip(found.get(2).or(found.get(3))))
    {
        pieces.push(Piece::Text(substitute(&text[done..whole.start()], false)));
        pieces.push(Piece::Command(substitute(line.as_str(), true)));
        done = whole.end();
    }
    pieces.push(Piece::Text(substitute(&text[done..], false)));
    pieces.extend((!is_used && !arguments.is_empty()).then(|| Piece::Text(format!("\n\nArguments: {arguments}"))));
    Ok(pieces)
}

/// As a shell would split them, unless a quote is open as in "don't" or a word starts with `#`.
pub fn words_of(arguments: &str) -> Vec<String> {
    let quoted = shlex::split(arguments).filter(|_| !arguments.contains('#'));
    quoted.unwrap_or_else(|| arguments.split_whitespace().map(Into::into).collect())
}
