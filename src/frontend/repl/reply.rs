//! Text that is still arriving. Its finished blocks are printed, and the last one is live.

use super::screen::Screen;
use crate::frontend::terminal::{DIM, Line, markdown};

/// A longer block is not drawn until it ends, since each frame would render all of it.
const MAX_LIVE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Reply {
    source: String,
    is_thought: bool,
}

impl Reply {
    pub fn add(&mut self, text: &str, is_thought: bool, screen: &mut Screen) {
        if is_thought != self.is_thought {
            self.finish(screen);
        }
        self.is_thought = is_thought;
        self.source += text;
    }

    /// Prints what can no longer change, and returns the rest.
    pub fn advance(&mut self, screen: &mut Screen) -> Vec<Line> {
        self.print(markdown::settled_length(&self.source), screen);
        if self.source.len() > MAX_LIVE_BYTES { Vec::new() } else { self.render(&self.source, screen) }
    }

    pub fn finish(&mut self, screen: &mut Screen) {
        self.print(self.source.len(), screen);
    }

    fn print(&mut self, length: usize, screen: &mut Screen) {
        let lines = self.render(&self.source[..length], screen);
        self.source.drain(..length);
        if !lines.is_empty() {
            screen.gap();
            screen.print(lines);
            screen.gap();
        }
    }

    fn render(&self, source: &str, screen: &Screen) -> Vec<Line> {
        match self.is_thought {
            true => Line::paragraph(DIM.italic(), source.trim(), screen.width()),
            false => markdown::render(source, screen.width(), screen.look.color),
        }
    }
}
