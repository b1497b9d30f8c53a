//! A table as rows of text.

use pulldown_cmark::Alignment;

use super::{DIM, Line, PLAIN};

const GAP: &str = "  ";
const MIN_COLUMN: usize = 4;

pub(super) struct Table {
    pub columns: Vec<Alignment>,
    /// The head is the first.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    pub fn render(&self, width: usize) -> Vec<Line> {
        let widths = self.widths(width);
        let rule = widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join(GAP);
        let mut rows = self.rows.iter().map(|cells| self.row(cells, &widths));
        let head = rows.next().unwrap_or_default();
        head.into_iter().chain([Line::new(DIM, &rule)]).chain(rows.flatten()).collect()
    }

    /// The widest columns give way first, and their cells wrap.
    fn widths(&self, width: usize) -> Vec<usize> {
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0);
        let wanted: Vec<usize> = (0..self.columns.len()).map(widest).collect();
        let within = |limit: usize| wanted.iter().map(move |wanted| limit.min(*wanted));
        let fits = |limit: &usize| within(*limit).map(|width| width + GAP.len()).sum::<usize>() <= width + GAP.len();
        within((MIN_COLUMN..=width).rfind(fits).unwrap_or(MIN_COLUMN)).collect()
    }

    fn row(&self, cells: &[Line], widths: &[usize]) -> Vec<Line> {
        let cells: Vec<Vec<Line>> = cells.iter().zip(widths).map(|(cell, width)| cell.wrap(*width)).collect();
        let line = |number: usize| {
            let (mut line, mut start) = (Line::default(), 0);
            for ((cell, width), alignment) in cells.iter().zip(widths).zip(&self.columns) {
                if let Some(piece) = cell.get(number) {
                    let spare = width.saturating_sub(piece.width());
                    let shift = match alignment {
                        Alignment::Right => spare,
                        Alignment::Center => spare / 2,
                        Alignment::Left | Alignment::None => 0,
                    };
                    line = line.padded(start).and(PLAIN, &" ".repeat(shift)).then(piece);
                }
                start += width + GAP.len();
            }
            line
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
    }
}
