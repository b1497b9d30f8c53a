//! Splits a script into operators and words, in one pass that never backtracks.
//!
//! brush-parser's tokenizer and word parser are not used: they recurse without limit, take exponential time on
//! unclosed brackets, and misread heredocs in and beside substitutions, which hides commands.

use super::doubts::{Doubts, TOO_DEEP, UNPARSED};

const MAX_NESTING: usize = 16;
const ODD_HEREDOC: &str = "a heredoc has an unusual form";
/// An operator comes before those that it starts with.
const OPERATORS: [&str; 24] = [
    "\n", "&&", "&>>", "&>", "&", "||", "|&", "|", ";;&", ";;", ";&", ";", "(", ")", "<<<", "<<-", "<<", "<&", "<>",
    "<", ">>", ">&", ">|", ">",
];

pub enum Token {
    Operator(&'static str),
    Word(RawWord),
}

#[derive(Default)]
pub struct RawWord {
    pub source: String,
    pub pieces: Vec<Piece>,
    /// It holds an unquoted expansion, whose result is split into words and matched against file names.
    pub splits: bool,
}

pub enum Piece {
    Bare(String),
    Quoted(String),
    Variable(String),
    /// `$?`, `$((1 + 2))` and the like.
    Number,
    /// Text that we do not work out, such as `$'\x41'`.
    Opaque,
    /// `$(...)` or backquotes.
    Output(Vec<Token>),
    /// `<(...)` or `>(...)`.
    Pipe(Vec<Token>),
}

impl RawWord {
    /// The text of a word with no quoting or expansion. Only such a word can be a keyword.
    pub fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Bare(text)] => Some(text),
            _ => None,
        }
    }

    /// The text without its quotes, unless the word holds an expansion.
    pub fn unquoted(&self) -> Option<String> {
        self.pieces
            .iter()
            .map(|piece| match piece {
                Piece::Bare(text) | Piece::Quoted(text) => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }
}

struct Heredoc {
    body_token: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

pub struct Lexer<'a> {
    pub rest: &'a str,
    pub doubts: &'a mut Doubts,
    depth: usize,
    /// Heredocs whose bodies start after the current line.
    heredocs: Vec<Heredoc>,
}

/// Never fails: trouble is a doubt, and the tokens before it are kept. A heredoc comes out as `<<<` and its body.
pub fn tokenize(script: &str, doubts: &mut Doubts) -> Vec<Token> {
    // Bash marks quoting with these bytes internally.
    if script.contains(['\0', '\u{1}', '\u{7f}']) {
        doubts.add("the command holds control characters");
    }
    Lexer { rest: script, doubts, depth: 0, heredocs: Vec::new() }.tokens(false)
}

impl Lexer<'_> {
    /// Skips line continuations, which bash removes even from the middle of an operator.
    pub fn peek(&mut self) -> Option<char> {
        while let Some(rest) = self.rest.strip_prefix("\\\n") {
            self.rest = rest;
        }
        self.rest.chars().next()
    }

    pub fn take(&mut self) -> Option<char> {
        self.peek();
        self.take_verbatim()
    }

    pub fn take_verbatim(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        let mut text = String::new();
        while self.peek().is_some_and(&wanted) {
            text.extend(self.take_verbatim());
        }
        text
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let start = self.rest;
        let found = expected.chars().all(|c| self.take() == Some(c));
        if !found {
            self.rest = start;
        }
        found
    }

    fn sees(&mut self, expected: &str) -> bool {
        let start = self.rest;
        let found = self.eat(expected);
        self.rest = start;
        found
    }

    pub fn give_up(&mut self, reason: &str) {
        self.doubts.add(reason);
        self.rest = "";
    }

    /// Every recursion goes through here, which bounds the stack.
    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_NESTING {
            self.give_up(TOO_DEEP);
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads text that bash cuts out before it interprets it: a heredoc's body, or what backquotes enclose.
    pub fn within<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Lexer) -> T) -> T {
        self.nested(|outer| {
            read(&mut Lexer { rest: text, doubts: outer.doubts, depth: outer.depth, heredocs: Vec::new() })
        })
    }

    /// Reads through the `)` that closes a substitution.
    pub fn substitution(&mut self) -> Vec<Token> {
        let start = self.rest;
        let waiting = std::mem::take(&mut self.heredocs);
        let tokens = self.nested(|lexer| lexer.tokens(true));
        // Versions of bash disagree on where such a body starts.
        if !waiting.is_empty() && start[..start.len() - self.rest.len()].contains('\n') {
            self.doubts.add(ODD_HEREDOC);
        }
        self.heredocs = waiting;
        tokens
    }

    pub fn tokens(&mut self, in_substitution: bool) -> Vec<Token> {
        let mut tokens = Vec::new();
        let mut open_parentheses = 0_usize;
        loop {
            self.skip_blanks_and_comment();
            if self.rest.is_empty() || !self.doubts.can_afford(0) {
                if in_substitution {
                    self.give_up(UNPARSED);
                }
                break;
            }
            if self.eat("((") {
                let mut word = RawWord { source: "((...))".to_owned(), ..RawWord::default() };
                self.nested(|lexer| lexer.arithmetic(&mut word));
                tokens.push(Token::Word(word));
                continue;
            }
            let Some(operator) = self.operator() else {
                let word = self.word();
                if !self.is_descriptor(&word, tokens.last()) {
                    tokens.push(Token::Word(word));
                }
                continue;
            };
            match operator {
                ")" if in_substitution && open_parentheses == 0 => break,
                ")" => open_parentheses = open_parentheses.saturating_sub(1),
                "(" => open_parentheses += 1,
                "\n" => self.heredoc_bodies(&mut tokens, in_substitution),
                "<<" | "<<-" => {
                    self.heredoc_start(operator == "<<-", &mut tokens);
                    continue;
                }
                _ => {}
            }
            tokens.push(Token::Operator(operator));
        }
        if !self.heredocs.is_empty() {
            self.doubts.add(ODD_HEREDOC);
        }
        tokens
    }

    fn skip_blanks_and_comment(&mut self) {
        while matches!(self.peek(), Some(' ' | '\t')) {
            self.take_verbatim();
        }
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }

    fn operator(&mut self) -> Option<&'static str> {
        let first = self.peek().filter(|c| "\n&|;()<>".contains(*c))?;
        if self.sees("<(") || self.sees(">(") {
            return None;
        }
        OPERATORS.into_iter().find(|operator| operator.starts_with(first) && self.eat(operator))
    }

    /// Whether `word` is the `2` of `2>`. Which descriptor is redirected matters only here.
    fn is_descriptor(&mut self, word: &RawWord, previous: Option<&Token>) -> bool {
        let Some(direction @ ('<' | '>')) = self.peek() else { return false };
        if matches!(word.pieces.first(), Some(Piece::Bare(text)) if text.starts_with('{')) {
            self.doubts.add("a redirection sets a variable");
        }
        let Some(number) = word.bare().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit())) else {
            return false;
        };
        if matches!(previous, Some(Token::Operator(">&" | "<&"))) {
            return false;
        }
        // After `1<file`, a harmless-looking `>/dev/stdout` reopens that file for writing.
        if number.len() > 2 || (direction == '<' && number != "0") {
            self.doubts.add("a redirection uses an unusual descriptor");
        }
        true
    }

    fn heredoc_start(&mut self, strips_tabs: bool, tokens: &mut Vec<Token>) {
        self.skip_blanks_and_comment();
        let word = self.word();
        let is_plain = |text: &String| !text.is_empty() && !text.contains(['\t', '\n', '\\', ')']);
        let Some(delimiter) = word.unquoted().filter(is_plain).filter(|_| !word.source.contains('$')) else {
            return self.give_up(ODD_HEREDOC);
        };
        tokens.push(Token::Operator("<<<"));
        self.heredocs.push(Heredoc {
            body_token: tokens.len(),
            delimiter,
            expands: word.bare().is_some(),
            strips_tabs,
        });
        tokens.push(Token::Word(RawWord::default()));
    }

    fn heredoc_bodies(&mut self, tokens: &mut [Token], in_substitution: bool) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let text = self.heredoc_text(&heredoc, in_substitution);
            let body = if heredoc.expands {
                self.within(&text, |lexer| lexer.heredoc_body())
            } else {
                RawWord { pieces: vec![Piece::Quoted(text)], ..RawWord::default() }
            };
            tokens[heredoc.body_token] = Token::Word(body);
        }
    }

    fn heredoc_text(&mut self, heredoc: &Heredoc, in_substitution: bool) -> String {
        let mut text = String::new();
        while !self.rest.is_empty() {
            if heredoc.strips_tabs {
                self.rest = self.rest.trim_start_matches('\t');
            }
            let line_start = self.rest;
            let line = self.heredoc_line(heredoc.expands);
            let line = if heredoc.strips_tabs { line.trim_start_matches('\t') } else { &line };
            match line.strip_prefix(&heredoc.delimiter) {
                Some("") => return text,
                // In a substitution, bash also ends the body at `EOF)`, and at `EOF anything)`.
                Some(after) if in_substitution && after.contains(')') => {
                    match line_start.strip_prefix(&heredoc.delimiter) {
                        Some(rest) if rest.starts_with(')') => self.rest = rest,
                        _ => self.doubts.add(ODD_HEREDOC),
                    }
                    return text;
                }
                _ => text.extend([line, "\n"]),
            }
        }
        self.doubts.add(ODD_HEREDOC);
        text
    }

    fn heredoc_line(&mut self, joins_lines: bool) -> String {
        let mut line = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            line.push_str(part);
            let backslashes = part.len() - part.trim_end_matches('\\').len();
            if !joins_lines || backslashes.is_multiple_of(2) {
                return line;
            }
            line.pop();
        }
    }
}
