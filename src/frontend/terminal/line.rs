//! One line of styled text, and fitting it to a width.

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

use super::{DIM, PLAIN, is_hidden, spelt};

const TAB: &str = "    ";
/// However narrow the terminal or deep the indent, a row has this much room.
const MIN_WIDTH: usize = 4;

type Cell = (char, Style);

#[derive(Clone, Default, PartialEq)]
pub struct Line(Vec<Cell>);

impl Line {
    pub fn new(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    /// Each line of `text`, in rows of at most `width`.
    pub fn paragraph(style: Style, text: &str, width: usize) -> Vec<Self> {
        text.lines().flat_map(|line| Self::new(style, line).wrap(width)).collect()
    }

    pub fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    /// The one way in for text.
    pub fn push(&mut self, style: Style, text: &str) {
        for c in text.chars() {
            match c {
                '\t' => self.push(style, TAB),
                _ if is_hidden(c) => self.push(style.invert(), &spelt(c)),
                _ => self.0.push((c, style)),
            }
        }
    }

    pub fn then(mut self, more: &Self) -> Self {
        self.0.extend(&more.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(width_of).sum()
    }

    pub fn padded(self, width: usize) -> Self {
        let spaces = " ".repeat(width.saturating_sub(self.width()));
        self.and(PLAIN, &spaces)
    }

    /// One row, with an ellipsis if it had to be cut.
    pub fn clipped(mut self, width: usize) -> Self {
        if self.width() > width {
            self.0.truncate(fitting(&self.0, width.saturating_sub(1)));
            self.push(DIM, "…");
        }
        self
    }

    /// Rows that end between words where they can. There is at least one.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        self.rows(width, true)
    }

    /// Full rows, with every space kept.
    pub fn split(&self, width: usize) -> Vec<Self> {
        self.rows(width, false)
    }

    /// `body` wrapped to the right of this.
    pub fn hang(&self, body: &Self, width: usize) -> Vec<Self> {
        let indent = Self::default().padded(self.width());
        let rows = body.wrap(width.saturating_sub(self.width())).into_iter().enumerate();
        rows.map(|(number, row)| if number == 0 { self } else { &indent }.clone().then(&row)).collect()
    }

    pub fn paint(&self, color: bool) -> String {
        let run = |cells: &[Cell]| {
            let (style, text) = (if color { cells[0].1 } else { PLAIN }, String::from_iter(cells.iter().map(|c| c.0)));
            format!("{style}{text}{style:#}")
        };
        self.0.chunk_by(|left, right| left.1 == right.1).map(run).collect()
    }

    fn rows(&self, width: usize, at_spaces: bool) -> Vec<Self> {
        let (mut rows, mut rest) = (Vec::new(), &self.0[..]);
        loop {
            let end = fitting(rest, width.max(MIN_WIDTH));
            if end == rest.len() {
                rows.push(Self(rest.into()));
                return rows;
            }
            let space = rest[..=end].iter().rposition(|(c, _)| *c == ' ').filter(|at| at_spaces && *at > 0);
            rows.push(Self(rest[..space.unwrap_or(end)].into()));
            rest = &rest[space.map_or(end, |at| at + 1)..];
        }
    }
}

fn width_of((c, _): &Cell) -> usize {
    c.width().unwrap_or(0)
}

/// How many of the cells fit.
fn fitting(cells: &[Cell], width: usize) -> usize {
    cells.iter().scan(width, |room, cell| room.checked_sub(width_of(cell)).map(|left| *room = left)).count()
}
