//! What a word becomes when the shell expands it, as far as its text tells.

use super::Word;
use super::brace::{self, Letter};
use super::lexer::{Piece, RawWord};

#[derive(Clone)]
pub struct Argument {
    pub word: Word,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    /// Starts with a `~` that means the home folder.
    Home,
    /// A process substitution: the name of a pipe.
    Pipe,
    /// One number, such as `$?`.
    Number,
    /// Dynamic, and may become several words or match file names.
    Many,
}

impl Argument {
    pub fn literal(text: &str) -> Self {
        Self { word: Word::Literal(text.to_owned()), shape: Shape::Plain }
    }

    pub fn home() -> Self {
        Self { word: Word::Literal("~".to_owned()), shape: Shape::Home }
    }

    pub fn dynamic(source: &str, shape: Shape) -> Self {
        Self { word: Word::Dynamic(source.to_owned()), shape }
    }

    /// The text that the program receives, if that is certain.
    pub fn exact(&self) -> Option<&str> {
        match &self.word {
            Word::Literal(text) if self.shape == Shape::Plain => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        self.word.text()
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self.word, Word::Dynamic(_))
    }

    pub fn is_glob(&self) -> bool {
        matches!(self.word, Word::Glob(_))
    }

    pub fn is_one_word(&self) -> bool {
        !self.is_glob() && self.shape != Shape::Many
    }
}

pub fn expand(word: &RawWord) -> Vec<Argument> {
    let is_special = |piece: &Piece| matches!(piece, Piece::Bare(text) if text.contains(['{', '*', '?', '[', '~']));
    let has_special = word.pieces.iter().any(is_special);
    let Some(text) = word.unquoted() else {
        let shape = match word.pieces.as_slice() {
            [Piece::Pipe(_)] => Shape::Pipe,
            [Piece::Number] => Shape::Number,
            _ if word.splits || has_special => Shape::Many,
            _ => Shape::Plain,
        };
        return vec![Argument::dynamic(&word.source, shape)];
    };
    if !has_special {
        return vec![Argument { word: Word::Literal(text), shape: Shape::Plain }];
    }
    let unknown = || Argument::dynamic(&word.source, Shape::Many);
    let words = brace::expand(letters(word));
    words
        .and_then(|words| words.iter().map(|letters| from_letters(letters)).collect())
        .unwrap_or_else(|| vec![unknown()])
}

fn letters(word: &RawWord) -> Vec<Letter> {
    let mut letters = Vec::with_capacity(word.source.len());
    for piece in &word.pieces {
        match piece {
            Piece::Bare(text) => letters.extend(text.chars().map(Letter::Bare)),
            Piece::Quoted(text) if text.is_empty() => letters.push(Letter::Quoted(None)),
            Piece::Quoted(text) => letters.extend(text.chars().map(|c| Letter::Quoted(Some(c)))),
            _ => {}
        }
    }
    letters
}

fn from_letters(letters: &[Letter]) -> Option<Argument> {
    use Letter::{Bare, Quoted};
    let shape = match letters {
        [Bare('~')] | [Bare('~'), Bare('/'), ..] => Shape::Home,
        [Bare('~'), ..] => return None,
        _ => Shape::Plain,
    };
    // Bash also expands a tilde in any argument that looks like an assignment.
    let has_inner_tilde = letters.windows(2).any(|pair| matches!(pair, [Bare('=' | ':'), Bare('~')]));
    if has_inner_tilde && letters.first() != Some(&Bare('-')) && letters.contains(&Bare('=')) {
        return None;
    }
    let has_class = letters.iter().skip_while(|letter| **letter != Bare('[')).any(|letter| *letter == Bare(']'));
    let is_glob = has_class || letters.iter().any(|letter| matches!(letter, Bare('*' | '?')));
    let mut text = String::with_capacity(letters.len());
    for letter in letters {
        match *letter {
            Quoted(Some(c @ ('!' | '^' | '-'))) if has_class => text.extend(['\\', c]),
            Bare(c @ ('{' | '}')) | Quoted(Some(c)) if is_glob => push_escaped(&mut text, c),
            Bare(c) | Quoted(Some(c)) => text.push(c),
            Quoted(None) => {}
        }
    }
    Some(Argument { word: if is_glob { Word::Glob(text) } else { Word::Literal(text) }, shape })
}

/// Braces are escaped too, since glob libraries give them a meaning.
pub fn push_escaped(pattern: &mut String, c: char) {
    if matches!(c, '*' | '?' | '[' | ']' | '{' | '}' | '\\') {
        pattern.push('\\');
    }
    pattern.push(c);
}
