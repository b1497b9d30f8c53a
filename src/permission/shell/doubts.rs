//! Reasons to distrust an analysis, and the allowance that bounds its work.

use super::MayHide;

pub const TOO_LONG: &str = "the command is too long to check";
pub const TOO_DEEP: &str = "the command is nested too deeply to check";
pub const UNPARSED: &str = "the command could not be parsed";
/// Bash evaluates a variable's value as an expression, and a subscript in that value can hold a substitution.
pub const ARITHMETIC: &str = "arithmetic on a variable can run commands";

const MAX_REASONS: usize = 8;
const MAX_NAME_CHARS: usize = 40;
const MAX_WORDS: usize = 16 * 1024;
const BYTES_PER_WORD: usize = 64;

#[derive(Default)]
pub struct Doubts {
    pub reasons: Vec<String>,
    pub may_hide: MayHide,
    words_spent: usize,
}

impl Doubts {
    pub fn add(&mut self, reason: &str) {
        self.may_hide = MayHide::ANYTHING;
        if self.reasons.len() < MAX_REASONS && !self.reasons.iter().any(|known| known == reason) {
            self.reasons.push(reason.to_owned());
        }
    }

    /// `name` comes from the script, so it is cut short and stripped of control characters.
    pub fn add_about(&mut self, name: &str, reason: &str) {
        let name: String = name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect();
        self.add(&format!("`{name}` {reason}"));
    }

    /// A doubt that can hide only so much.
    pub fn add_limited(&mut self, name: &str, reason: &str, may_hide: MayHide) {
        let before = self.may_hide;
        self.add_about(name, reason);
        self.may_hide = before;
        self.may_hide.add(may_hide);
    }

    /// Charges for one word. The whole analysis shares the allowance, since braces and `eval` multiply text.
    pub fn can_afford(&mut self, bytes: usize) -> bool {
        self.words_spent += 1 + bytes / BYTES_PER_WORD;
        if self.is_spent() {
            self.add(TOO_LONG);
        }
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.words_spent > MAX_WORDS
    }
}
