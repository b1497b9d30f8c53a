//! Patterns on commands: `npm test`, `git log *`, the older `git log:*`, and `*` anywhere else.

use crate::{
    permission::shell::{Command, Word},
    support::text::matches_wildcards,
};

/// Joins words, so that a space inside one does not pass for the end of it.
const BREAK: &str = "\0";
/// Stands for a word that is not known yet. Only a `*` can match it.
const UNKNOWN: &str = "\u{1}";

#[derive(Debug, Clone)]
pub struct CommandPattern {
    written: String,
    /// The words, and those words without a final `*`, which also matches nothing.
    forms: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It depends on something that is known only when the command runs.
    Maybe,
    Yes,
}

impl CommandPattern {
    pub fn parse(content: &str) -> Self {
        let written = content.strip_suffix(":*").map_or_else(|| content.to_owned(), |prefix| format!("{prefix} *"));
        // Hosts save rules that end inside a quote, such as `git commit -m ':*`.
        let loosely = || written.split_whitespace().map(|word| word.replace(['\'', '"'], "")).collect();
        let words: Vec<String> = shlex::split(&written).unwrap_or_else(loosely);
        let full = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(BREAK);
        let bare = full.strip_suffix('*').and_then(|rest| rest.strip_suffix(BREAK)).map(str::to_owned);
        // `npm run deploy:*` also means `deploy:prod`.
        let scoped = bare
            .as_ref()
            .filter(|bare| content.ends_with(":*") && bare.contains(BREAK))
            .map(|bare| format!("{bare}:*"));
        Self { written, forms: [Some(full), bare, scoped].into_iter().flatten().collect() }
    }

    /// The whole script is this pattern, letter for letter.
    pub fn is_exactly(&self, script: &str) -> bool {
        !self.written.contains('*') && self.written == script.trim()
    }

    /// For an allow rule.
    pub fn surely_matches(&self, command: &Command) -> bool {
        let words: Vec<&str> = command.words.iter().map(known_text).collect();
        self.matches(&words.join(BREAK))
    }

    /// For a deny or ask rule on a whole script, such as `curl * | sh`.
    pub fn matches_script(&self, script: &str) -> bool {
        matches_wildcards(&self.written, script.trim())
    }

    /// For a deny or ask rule. `/bin/rm` is `rm`, and `git -C dir push` is `git push`.
    pub fn fit(&self, command: &Command) -> Fit {
        let Some((program, arguments)) = command.words.split_first() else { return Fit::No };
        let is_flag = |at: usize| arguments[at].text().starts_with('-');
        let options = (0..arguments.len().min(32)).take_while(|at| is_flag(*at) || *at > 0 && is_flag(at - 1)).count();
        let readings =
            (0..=options).flat_map(|skipped| [program.text(), command.program()].map(|name| (name, skipped)));
        readings.map(|(name, skipped)| self.fit_words(name, &arguments[skipped..])).max().unwrap_or(Fit::No)
    }

    fn fit_words(&self, program: &str, arguments: &[Word]) -> Fit {
        let joined =
            |words: &[Word]| [program].into_iter().chain(words.iter().map(Word::text)).collect::<Vec<_>>().join(BREAK);
        if self.matches(&joined(arguments)) {
            return Fit::Yes;
        }
        let Some(unknown) = arguments.iter().position(|word| !matches!(word, Word::Literal(_))) else { return Fit::No };
        let known = joined(&arguments[..unknown]) + BREAK;
        let could_follow = |form: &String| match form.split_once('*') {
            Some((start, _)) => start.starts_with(&known) || known.starts_with(start),
            None => format!("{form}{BREAK}").starts_with(&known),
        };
        if self.forms.iter().any(could_follow) { Fit::Maybe } else { Fit::No }
    }

    fn matches(&self, words: &str) -> bool {
        self.forms.iter().any(|form| matches_wildcards(form, words))
    }
}

fn known_text(word: &Word) -> &str {
    if let Word::Dynamic(_) = word { UNKNOWN } else { word.text() }
}
