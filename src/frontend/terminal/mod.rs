//! Text for a terminal. What a model, a tool or a file wrote becomes a `Line`, which cannot hold a control character.

mod line;
pub(super) mod markdown;
mod table;

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
pub(super) use line::Line;

use crate::config::Environment;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Whether a terminal gets colours and other styles, unless a flag forbids them.
pub fn wants_color(env: &Environment) -> bool {
    env.get("NO_COLOR").is_none_or(str::is_empty) && !is_dumb(env)
}

/// Such a terminal cannot move its cursor.
pub(super) fn is_dumb(env: &Environment) -> bool {
    env.get("TERM").is_some_and(|name| ["dumb", "cons25", "emacs"].iter().any(|dumb| name.eq_ignore_ascii_case(dumb)))
}

/// `text` with its line ends and tabs, and with all else that a terminal would act on spelt out.
pub fn visible(text: &str) -> Cow<'_, str> {
    let must_be_spelt = |c: char| is_hidden(c) && c != '\n' && c != '\t';
    if !text.contains(must_be_spelt) {
        return text.into();
    }
    text.replace("\r\n", "\n").chars().map(|c| if must_be_spelt(c) { spelt(c) } else { c.into() }).collect()
}

/// Controls, the marks that reorder text, and characters that only hide. Joiners stay, as scripts and emoji need them.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn spelt(c: char) -> String {
    c.escape_default().collect()
}
