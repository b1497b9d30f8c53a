//! Reads arguments against a list of known flags.
//!
//! The list is separated by spaces. `-abc` is three short flags, `--name` a long one, and `-#` a number such as `-20`.
//! A last character says more about each flag of its entry:
//!
//! - `=` takes a value, attached or as the next argument;
//! - `?` may have a value, but only attached;
//! - `!` takes a value that stands in for the program's first operand, as `grep -e` does;
//! - `:` takes the next argument, and must end its cluster, since the program would read on in it;
//! - `*` makes the program read whole trees;
//! - `+` is both `?` and `*`.

use super::argument::{Argument, Shape};

#[derive(Default)]
pub struct Parsed<'a> {
    pub operands: Vec<&'a Argument>,
    /// The values of `!` flags.
    pub patterns: Vec<&'a str>,
    pub is_recursive: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Switch,
    Value,
    OptionalValue,
    SeparateValue,
    Pattern,
    Recursive,
    RecursiveWithOptionalValue,
}

/// Flags may come anywhere before `--`. `None` if one is unknown, or if a dynamic word might be one.
pub fn parse<'a>(known: &str, mut arguments: &'a [Argument]) -> Option<Parsed<'a>> {
    let mut parsed = Parsed::default();
    while let Some((first, rest)) = arguments.split_first() {
        if first.exact() == Some("--") {
            parsed.operands.extend(rest);
            break;
        }
        if is_flag(first) {
            arguments = read_flag(known, first, rest, &mut parsed)?;
        } else {
            parsed.operands.push(first);
            arguments = rest;
        }
    }
    parsed.operands.iter().all(|operand| !operand.is_dynamic() || operand.shape == Shape::Pipe).then_some(parsed)
}

/// Flags end at the first operand. Returns the values of `!` flags, and the arguments from that operand on.
pub fn leading<'a>(known: &str, mut arguments: &'a [Argument]) -> Option<(Vec<&'a str>, &'a [Argument])> {
    let mut parsed = Parsed::default();
    while let Some((first, rest)) = arguments.split_first().filter(|(first, _)| is_flag(first)) {
        if first.exact() == Some("--") {
            return Some((parsed.patterns, rest));
        }
        arguments = read_flag(known, first, rest, &mut parsed)?;
    }
    Some((parsed.patterns, arguments))
}

pub fn is_flag(argument: &Argument) -> bool {
    argument.text().len() > 1 && argument.text().starts_with('-')
}

/// Returns the arguments after the flag and its value.
fn read_flag<'a>(
    known: &str,
    flag: &'a Argument,
    rest: &'a [Argument],
    parsed: &mut Parsed<'a>,
) -> Option<&'a [Argument]> {
    let text = flag.text();
    let (kind, attached) = if text.starts_with("--") {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        (kind_of(known, |entry| entry == name)?, value)
    } else if text[1..].bytes().all(|byte| byte.is_ascii_digit()) && known.contains("-#") {
        (Kind::Switch, None)
    } else {
        short_flags(known, &text[1..], parsed)?
    };
    // Whatever `--include=*.rs` matches is still that flag.
    let is_glob_value = flag.is_glob() && text.starts_with("--") && kind == Kind::Value;
    if flag.exact().is_none() && !is_glob_value {
        return None;
    }
    let (value, rest) = match (kind, attached) {
        (Kind::Switch | Kind::Recursive | Kind::SeparateValue, Some(_)) => return None,
        (Kind::Value | Kind::SeparateValue | Kind::Pattern, None) => {
            let (value, rest) = rest.split_first()?;
            (Some(value.exact()?), rest)
        }
        _ => (attached, rest),
    };
    parsed.is_recursive |= matches!(kind, Kind::Recursive | Kind::RecursiveWithOptionalValue);
    parsed.patterns.extend(value.filter(|_| kind == Kind::Pattern));
    Some(rest)
}

/// Reads a cluster such as `-rnA3` as far as its last flag, and returns that with its attached value.
fn short_flags<'a>(known: &str, cluster: &'a str, parsed: &mut Parsed) -> Option<(Kind, Option<&'a str>)> {
    let mut letters = cluster.chars();
    while let Some(letter) = letters.next() {
        let kind = kind_of(known, |entry| letter != '-' && !entry.starts_with("--") && entry.contains(letter))?;
        parsed.is_recursive |= kind == Kind::Recursive;
        if !matches!(kind, Kind::Switch | Kind::Recursive) {
            return Some((kind, Some(letters.as_str()).filter(|value| !value.is_empty())));
        }
    }
    Some((Kind::Switch, None))
}

fn kind_of(known: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Kind> {
    known.split_ascii_whitespace().find_map(|entry| {
        let (name, kind) = match entry.split_at_checked(entry.len() - 1)? {
            (name, "=") => (name, Kind::Value),
            (name, "?") => (name, Kind::OptionalValue),
            (name, "!") => (name, Kind::Pattern),
            (name, ":") => (name, Kind::SeparateValue),
            (name, "*") => (name, Kind::Recursive),
            (name, "+") => (name, Kind::RecursiveWithOptionalValue),
            _ => (entry, Kind::Switch),
        };
        is_wanted(name).then_some(kind)
    })
}
