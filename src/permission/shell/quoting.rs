//! Reads the inside of one word: quotes, escapes and expansions.

use super::doubts::{ARITHMETIC, UNPARSED};
use super::lexer::{Lexer, Piece, RawWord};
use super::variable::is_name_char;

const ODD_EXPANSION: &str = "a `${...}` expansion could run commands or set variables";

impl RawWord {
    fn push_bare(&mut self, c: char) {
        match self.pieces.last_mut() {
            Some(Piece::Bare(text)) => text.push(c),
            _ => self.pieces.push(Piece::Bare(c.into())),
        }
    }

    fn push_quoted(&mut self, c: char) {
        match self.pieces.last_mut() {
            Some(Piece::Quoted(text)) => text.push(c),
            _ => self.pieces.push(Piece::Quoted(c.into())),
        }
    }
}

impl Lexer<'_> {
    pub fn word(&mut self) -> RawWord {
        let start = self.rest;
        let mut word = RawWord::default();
        while let Some(c) = self.peek() {
            if matches!(c, '<' | '>') && (self.eat("<(") || self.eat(">(")) {
                word.pieces.push(Piece::Pipe(self.substitution()));
            } else if matches!(c, ' ' | '\t' | '\n' | '&' | '|' | ';' | '(' | ')' | '<' | '>') {
                break;
            } else {
                self.take_verbatim();
                self.unquoted(c, &mut word);
            }
        }
        start[..start.len() - self.rest.len()].clone_into(&mut word.source);
        word
    }

    pub fn heredoc_body(&mut self) -> RawWord {
        let mut word = RawWord::default();
        while let Some(c) = self.take() {
            self.quoted(c, "$`\\", &mut word);
        }
        word
    }

    fn unquoted(&mut self, c: char, word: &mut RawWord) {
        match c {
            '\\' => word.push_quoted(self.take_verbatim().unwrap_or('\\')),
            '\'' => self.single_quotes(word),
            '"' => self.double_quotes(word),
            '`' => self.backquotes(false, word),
            '$' if self.eat("'") => self.ansi_quotes(word),
            '$' if self.eat("\"") => self.double_quotes(word),
            '$' => self.dollar(false, word),
            _ => word.push_bare(c),
        }
    }

    fn quoted(&mut self, c: char, escapable: &str, word: &mut RawWord) {
        match c {
            '\\' if self.rest.starts_with(|next| escapable.contains(next)) => {
                word.push_quoted(self.take_verbatim().unwrap_or(c));
            }
            '`' => self.backquotes(true, word),
            '$' => self.dollar(true, word),
            _ => word.push_quoted(c),
        }
    }

    fn single_quotes(&mut self, word: &mut RawWord) {
        let Some((text, rest)) = self.rest.split_once('\'') else { return self.give_up(UNPARSED) };
        word.pieces.push(Piece::Quoted(text.to_owned()));
        self.rest = rest;
    }

    fn double_quotes(&mut self, word: &mut RawWord) {
        word.pieces.push(Piece::Quoted(String::new()));
        while let Some(c) = self.take() {
            if c == '"' {
                return;
            }
            self.quoted(c, "$`\\\"", word);
        }
        self.give_up(UNPARSED);
    }

    fn ansi_quotes(&mut self, word: &mut RawWord) {
        word.pieces.push(Piece::Quoted(String::new()));
        while let Some(c) = self.take_verbatim() {
            match c {
                '\'' => return,
                '\\' => match self.take_verbatim() {
                    Some('n') => word.push_quoted('\n'),
                    Some('r') => word.push_quoted('\r'),
                    Some('t') => word.push_quoted('\t'),
                    Some(escaped @ ('\\' | '\'' | '"')) => word.push_quoted(escaped),
                    _ => word.pieces.push(Piece::Opaque),
                },
                _ => word.push_quoted(c),
            }
        }
        self.give_up(UNPARSED);
    }

    fn backquotes(&mut self, is_quoted: bool, word: &mut RawWord) {
        let mut script = String::new();
        loop {
            match self.take() {
                None => return self.give_up(UNPARSED),
                Some('`') => break,
                Some('\\') if self.rest.starts_with(['$', '`', '\\']) => script.extend(self.take_verbatim()),
                // Whether this backslash survives depends on the kind of quoting around it.
                Some('\\') if is_quoted && self.rest.starts_with('"') => {
                    self.doubts.add("quotes inside backquotes are ambiguous");
                }
                Some(c) => script.push(c),
            }
        }
        word.splits |= !is_quoted;
        word.pieces.push(Piece::Output(self.within(&script, |lexer| lexer.tokens(false))));
    }

    fn dollar(&mut self, is_quoted: bool, word: &mut RawWord) {
        if self.eat("((") {
            return self.nested(|lexer| lexer.arithmetic(word));
        }
        if self.eat("(") {
            word.pieces.push(Piece::Output(self.substitution()));
        } else if self.eat("{") {
            self.nested(|lexer| lexer.braced_parameter(is_quoted, word));
        } else if self.eat("[") {
            self.doubts.add(ARITHMETIC);
            word.pieces.push(Piece::Opaque);
        } else if !self.parameter(word) {
            return word.push_quoted('$');
        }
        word.splits |= !is_quoted && !matches!(word.pieces.last(), Some(Piece::Number));
    }

    fn parameter(&mut self, word: &mut RawWord) -> bool {
        match self.peek() {
            Some('?' | '#' | '$') => {
                self.take_verbatim();
                // Bash's parser and its expander disagree about `$$(` and `$${`.
                if matches!(self.peek(), Some('(' | '{')) {
                    self.doubts.add(UNPARSED);
                }
                word.pieces.push(Piece::Number);
            }
            Some(c @ ('0'..='9' | '@' | '*' | '-' | '!')) => {
                self.take_verbatim();
                word.splits |= c == '@';
                word.pieces.push(if c == '!' { Piece::Opaque } else { Piece::Variable(c.into()) });
            }
            Some(c) if is_name_char(c) => word.pieces.push(Piece::Variable(self.take_while(is_name_char))),
            _ => return false,
        }
        true
    }

    /// Reads the rest of `${...}`. Only operators that neither evaluate nor assign pass without a doubt.
    fn braced_parameter(&mut self, is_quoted: bool, word: &mut RawWord) {
        self.eat("#");
        let is_named = self.peek() != Some('!') && self.parameter(word);
        if self.eat("[") {
            let subscript = self.take_while(|c| c.is_ascii_digit() || c == '@' || c == '*');
            word.splits |= subscript == "@";
            if !self.eat("]") {
                self.doubts.add(ARITHMETIC);
            }
        }
        let has_plain_operator = [":-", ":+", ":?"].into_iter().any(|operator| self.eat(operator))
            || self.peek().is_some_and(|c| "}-+?#%/^,".contains(c));
        let is_harmless = has_plain_operator || self.eat_constant_range();
        if !is_named || !is_harmless {
            self.doubts.add(ODD_EXPANSION);
        }
        self.parameter_operand(is_quoted, word);
        word.pieces.push(Piece::Opaque);
    }

    fn eat_constant_range(&mut self) -> bool {
        let range = self.take_while(|c| c.is_ascii_digit() || ": -".contains(c));
        range.starts_with(':') && self.peek() == Some('}')
    }

    fn parameter_operand(&mut self, is_quoted: bool, word: &mut RawWord) {
        while let Some(c) = self.take() {
            match c {
                '}' => return,
                '<' | '>' if !is_quoted && self.eat("(") => {
                    self.doubts.add(ODD_EXPANSION);
                    word.pieces.push(Piece::Pipe(self.substitution()));
                }
                // What these mean here varies with the operator and with the version of bash.
                '\'' | '"' | '(' if is_quoted => self.doubts.add(ODD_EXPANSION),
                '$' if self.peek() == Some('\'') => self.doubts.add(ODD_EXPANSION),
                _ if is_quoted => self.quoted(c, "$`\\\"}", word),
                _ => self.unquoted(c, word),
            }
        }
        self.give_up(UNPARSED);
    }

    /// Reads through the `))` that closes an arithmetic expression.
    pub fn arithmetic(&mut self, word: &mut RawWord) {
        let mut open_parentheses = 0_usize;
        loop {
            match self.take() {
                None => break self.give_up(UNPARSED),
                Some(')') if open_parentheses == 0 => {
                    if !self.eat(")") {
                        self.doubts.add(UNPARSED);
                    }
                    break;
                }
                Some(')') => open_parentheses -= 1,
                Some('(') => open_parentheses += 1,
                Some(c) if c.is_ascii_digit() || " +-*/%<>=!&|^~?:,".contains(c) => {}
                Some(c) => {
                    self.doubts.add(ARITHMETIC);
                    self.quoted(c, "$`\\\"", word);
                }
            }
        }
        word.pieces.push(Piece::Number);
    }
}
