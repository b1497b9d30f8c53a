//! What the terminal shows: lines that stay, and below them a few live rows that are drawn again as they change.

use std::sync::Arc;

use anstyle::Style;

use crate::{
    frontend::{
        output::{Backlog, Output},
        print::{Look, Verbosity},
        terminal::{BOLD, DIM, Line, PLAIN, RED, YELLOW, markdown},
    },
    process::tty,
};

pub(super) const PROMPT: &str = "> ";
const MAX_BACKLOG_BYTES: usize = 256 << 10;
const ERASE_BELOW: &str = "\x1b[J";
/// With wrapping off, a live row is one row even where the terminal counts widths otherwise.
const WRAPPING: [&str; 2] = ["\x1b[?7l", "\x1b[?7h"];
const PASTE_MARKS: [&str; 2] = ["\x1b[?2004l", "\x1b[?2004h"];

pub(super) struct Screen {
    pub look: Look,
    pub is_dumb: bool,
    /// The line editor has the terminal.
    pub is_editing: bool,
    output: Output,
    backlog: Arc<Backlog>,
    live: Vec<Line>,
    /// What a dumb terminal shows of the line that is being typed.
    echoed: String,
    ends_in_gap: bool,
}

impl Screen {
    pub fn new(output: Output, look: Look, is_dumb: bool) -> Self {
        let (backlog, live, echoed) = Default::default();
        Self { look, is_dumb, is_editing: false, output, backlog, live, echoed, ends_in_gap: true }
    }

    /// The last column stays free, since terminals differ in what filling it does.
    pub fn width(&self) -> usize {
        tty::size().0 - 1
    }

    pub fn height(&self) -> usize {
        tty::size().1
    }

    pub fn shows(&self, level: Verbosity) -> bool {
        level <= self.look.verbosity
    }

    pub fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        let mut text = String::new();
        for line in lines {
            text.extend([&line.paint(self.look.color), "\n"]);
            self.ends_in_gap = line.is_empty();
        }
        if !text.is_empty() {
            let erase = self.erase();
            self.write(erase + &text);
        }
    }

    /// A blank line, unless there is one.
    pub fn gap(&mut self) {
        self.print((!self.ends_in_gap).then(Line::default));
    }

    pub fn say(&mut self, style: Style, text: &str) {
        self.print(Line::paragraph(style, text, self.width()));
    }

    pub fn markdown(&mut self, source: &str) {
        self.print(markdown::render(source, self.width(), self.look.color));
    }

    pub fn note(&mut self, text: &str) {
        if self.shows(Verbosity::Warnings) {
            self.say(DIM, text);
        }
    }

    pub fn warn(&mut self, text: &str) {
        if self.shows(Verbosity::Warnings) {
            self.say(YELLOW, &format!("warning: {text}"));
        }
    }

    pub fn error(&mut self, text: &str) {
        self.say(RED, &format!("error: {text}"));
    }

    /// A prompt that was not typed just now.
    pub fn show_prompt(&mut self, text: &str) {
        let (mark, width) = (Line::new(BOLD, PROMPT), self.width());
        self.print(text.lines().flat_map(|line| mark.hang(&Line::new(PLAIN, line), width)));
    }

    /// Replaces the live rows. Only the last ones show, since what has scrolled away cannot be erased.
    pub fn show_live(&mut self, lines: &[Line]) {
        let (width, room) = (self.width(), self.height().saturating_sub(2).max(1));
        let mut rows: Vec<Line> = lines.iter().rev().take(room).rev().flat_map(|line| line.split(width)).collect();
        rows.drain(..rows.len().saturating_sub(room));
        if !self.is_dumb && rows != self.live {
            let painted: Vec<String> = rows.iter().map(|row| row.paint(self.look.color)).collect();
            let text = [&self.erase(), WRAPPING[0], &painted.join("\n"), WRAPPING[1]].concat();
            self.write(text);
            self.live = rows;
        }
    }

    pub fn has_live_rows(&self) -> bool {
        !self.live.is_empty()
    }

    /// A line that is being typed.
    pub fn echo(&mut self, line: Line) {
        if !self.is_dumb {
            return self.show_live(&[line]);
        }
        let text = line.paint(false);
        self.write(text.strip_prefix(&self.echoed).map_or_else(|| format!("\n{text}"), Into::into));
        self.echoed = text;
    }

    /// Makes the typed line stay.
    pub fn end_echo(&mut self, line: Line) {
        if self.is_dumb {
            self.echo(line);
            self.clear_live();
        } else {
            self.print([line]);
        }
        self.ends_in_gap = false;
    }

    pub fn clear_live(&mut self) {
        let erase = self.erase();
        self.write(erase);
    }

    /// Has the terminal mark where a paste starts and ends, or stop doing so.
    pub fn mark_pastes(&self, on: bool) {
        if !self.is_dumb {
            self.write(PASTE_MARKS[usize::from(on)].into());
        }
    }

    /// After the line editor has returned.
    pub fn edited(&mut self) {
        (self.is_editing, self.ends_in_gap) = (false, false);
        self.mark_pastes(true);
    }

    /// Leaves the line of an editor that will never return.
    pub fn stop_editing(&mut self) {
        if self.is_editing {
            self.write("\n".into());
            self.edited();
        }
    }

    /// Waits while the terminal is behind.
    pub fn ready(&self) -> impl Future<Output = ()> + use<> {
        let backlog = self.backlog.clone();
        async move { backlog.below(MAX_BACKLOG_BYTES).await }
    }

    /// Before something else writes to the terminal.
    pub async fn hand_over(&mut self) {
        self.clear_live();
        self.mark_pastes(false);
        self.output.flush().await;
    }

    fn erase(&mut self) -> String {
        match std::mem::take(&mut self.live).len() {
            0 if std::mem::take(&mut self.echoed).is_empty() => String::new(),
            0 => "\n".into(),
            1 => format!("\r{ERASE_BELOW}"),
            rows => format!("\r\x1b[{}A{ERASE_BELOW}", rows - 1),
        }
    }

    fn write(&self, text: String) {
        if !text.is_empty() {
            self.output.write(text.into_bytes(), &self.backlog);
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.clear_live();
        self.mark_pastes(false);
    }
}
