//! Text in the user's role that helmline wrote.

const START: &str = "<system-note>";
const END: &str = "</system-note>";
const INTERRUPTED: &str = "[Request interrupted by";
const STOPPED: &str = "[Request stopped: ";

pub fn wrap(text: &str) -> String {
    format!("{START}{text}{END}")
}

/// What the note at the start of `text` says.
pub fn unwrap(text: &str) -> Option<&str> {
    text.strip_prefix(START).map(|told| told.strip_suffix(END).unwrap_or(told))
}

/// Hosts match these two texts.
pub fn interrupted(during_tools: bool) -> String {
    format!("{INTERRUPTED} user{}]", if during_tools { " for tool use" } else { "" })
}

pub fn stopped(reason: &str) -> String {
    format!("{STOPPED}{reason}]")
}

pub fn is_own(text: &str) -> bool {
    [START, INTERRUPTED, STOPPED].iter().any(|start| text.starts_with(start))
}
