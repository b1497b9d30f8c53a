//! Turns tokens into a syntax tree with brush-parser, within limits that keep its recursion and backtracking small.

use std::sync::Arc;

use brush_parser::{ParserOptions, SourcePosition, SourceSpan, ast};

use super::doubts::{TOO_DEEP, UNPARSED};
use super::lexer::{RawWord, Token};
use super::variable::is_name;

/// These bound totals, not depths: a total needs no parse, and no depth can exceed it.
const MAX_OPENERS: usize = 32;
/// The parser reads the last branch of a `case` twice, so each nested one doubles its time.
const MAX_CASES: usize = 4;
const MAX_TEST_OPERATORS: usize = 64;

pub fn parse(tokens: &[Token]) -> Result<ast::Program, &'static str> {
    check_limits(tokens)?;
    let end = Arc::new(SourcePosition { index: usize::MAX, line: 0, column: 0 });
    let mut outline = Vec::with_capacity(tokens.len());
    for (index, token) in tokens.iter().enumerate() {
        let span = SourceSpan { start: Arc::new(SourcePosition { index, line: 0, column: 0 }), end: end.clone() };
        // The lexer has taken all real arithmetic, but the parser would also take `( (` for it.
        if let [.., Token::Operator("("), Token::Operator("(")] = tokens[..=index] {
            outline.push(brush_parser::Token::Operator("\n".to_owned(), span.clone()));
        }
        outline.push(match token {
            Token::Operator("|&") => brush_parser::Token::Operator("|".to_owned(), span),
            Token::Operator(operator) => brush_parser::Token::Operator((*operator).to_owned(), span),
            Token::Word(word) => brush_parser::Token::Word(stand_in(word).to_owned(), span),
        });
    }
    brush_parser::parse_tokens(&outline, &ParserOptions::default()).map_err(|_| UNPARSED)
}

/// The lexer's word that a word of the tree stands for.
pub fn original<'a>(word: &ast::Word, tokens: &'a [Token]) -> Option<&'a RawWord> {
    match tokens.get(word.loc.as_ref()?.start.index)? {
        Token::Word(word) => Some(word),
        Token::Operator(_) => None,
    }
}

/// The parser sees only words that could be syntax, so that it never parses the inside of one.
fn stand_in(word: &RawWord) -> &str {
    match word.bare() {
        Some(text @ ("=" | "==" | "!=" | "=~")) => text,
        Some(text) if is_name(text) || (text.len() <= 3 && !text.contains('=')) => text,
        _ => "?",
    }
}

fn spelling(token: &Token) -> &str {
    match token {
        Token::Operator(operator) => operator,
        Token::Word(word) => word.bare().unwrap_or_default(),
    }
}

fn check_limits(tokens: &[Token]) -> Result<(), &'static str> {
    let (mut openers, mut cases, mut test_operators) = (0, 0, 0);
    let mut has_test = false;
    for (index, token) in tokens.iter().enumerate() {
        match spelling(token) {
            "(" | "{" | "if" | "for" | "while" | "until" | "coproc" => openers += 1,
            "case" => cases += 1,
            "[[" => has_test = true,
            "!" if has_test => openers += 1,
            "&&" | "||" if has_test => test_operators += 1,
            // Bash lexes a regular expression by other rules, which differ from ours once it holds an operator.
            "=~" if has_test => match &tokens[index + 1..] {
                [Token::Word(_), Token::Word(_) | Token::Operator("&&"), ..] => {}
                _ => return Err(UNPARSED),
            },
            _ => {}
        }
    }
    if openers > MAX_OPENERS || cases > MAX_CASES || test_operators > MAX_TEST_OPERATORS {
        return Err(TOO_DEEP);
    }
    Ok(())
}
