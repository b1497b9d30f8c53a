//! Markdown as lines for a terminal.

use std::mem::take;

use anstyle::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{CYAN, DIM, Line, PLAIN, table::Table};

const EXTENSIONS: Options = Options::ENABLE_TABLES;
/// Deeper lists and quotes are not indented further.
const MAX_INDENTS: usize = 8;

/// Without `color`, headings and code keep their marks.
pub fn render(source: &str, width: usize, color: bool) -> Vec<Line> {
    let mut page = Page { width, color, ..Page::default() };
    let parser = Parser::new_ext(source, EXTENSIONS);
    // The links that use these may have been shown already.
    let mut definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(name, link)| format!("[{name}]: {}", link.dest)).collect();
    definitions.sort();
    parser.for_each(|event| page.take(event));
    for definition in definitions {
        page.start_block();
        page.add_row(&Line::new(DIM, &definition));
    }
    page.lines
}

/// The length of the blocks at the start of `source` that no further text can change.
pub fn settled_length(source: &str) -> usize {
    let line_start = |at: usize| source[..at].rfind('\n').map_or(0, |end| end + 1);
    // What half a line is cannot be told yet.
    let events = Parser::new_ext(&source[..line_start(source.len())], EXTENSIONS).into_offset_iter();
    let (mut last_start, mut last_end) = (0, 0);
    for (_, range) in events {
        if range.start >= last_end {
            (last_start, last_end) = (range.start, range.end);
        }
    }
    line_start(last_start)
}

#[derive(Default)]
struct Page {
    width: usize,
    color: bool,
    lines: Vec<Line>,
    current: Line,
    styles: Vec<Style>,
    /// What stands before the next row, and before those after it.
    indents: Vec<(Line, Line)>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and its text so far.
    links: Vec<(String, String)>,
    table: Option<Table>,
    in_code: bool,
    wants_gap: bool,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(code) if self.color => self.current.push(CYAN.effects(self.style().get_effects()), &code),
            Event::Code(code) => self.current.push(PLAIN, &format!("`{code}`")),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.start_block();
                self.add_row(&Line::new(DIM, &"─".repeat(self.room())));
                self.wants_gap = true;
            }
            // These need extensions that are off.
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        use Tag::*;
        self.wants_gap &= !matches!(tag, List(_)) || self.lists.is_empty();
        if matches!(tag, Paragraph | Heading { .. } | BlockQuote(_) | CodeBlock(_) | HtmlBlock | List(_) | Table(_)) {
            self.start_block();
        }
        let style = self.style();
        match tag {
            Heading { level, .. } if !self.color => self.text(&format!("{} ", "#".repeat(level as usize))),
            BlockQuote(_) => self.indents.push((Line::new(DIM, "│ "), Line::new(DIM, "│ "))),
            CodeBlock(_) => self.in_code = true,
            List(first) => self.lists.push(first),
            Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace(next.as_ref()? + 1));
                let mark = Line::new(PLAIN, &number.map_or("• ".into(), |number| format!("{number}. ")));
                self.indents.push((mark.clone(), Line::default().padded(mark.width())));
                self.wants_gap = false;
            }
            Table(ref columns) => self.table = Some(super::table::Table { columns: columns.clone(), rows: Vec::new() }),
            TableHead | TableRow => self.table.iter_mut().for_each(|table| table.rows.push(Vec::new())),
            Link { ref dest_url, .. } | Image { ref dest_url, .. } => {
                self.links.push((dest_url.to_string(), String::new()))
            }
            _ => {}
        }
        self.styles.push(match tag {
            Heading { level, .. } if level as usize == 1 => style.bold().underline(),
            Heading { .. } | Strong | TableHead => style.bold(),
            Emphasis => style.italic(),
            Link { .. } | Image { .. } => style.underline(),
            CodeBlock(_) => CYAN,
            _ => style,
        });
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                self.end_text();
                (self.in_code, self.wants_gap) = (false, true);
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                let is_mark_unshown = self.indents.last().is_some_and(|(next, later)| next != later);
                if is_mark_unshown {
                    self.end_line()
                } else {
                    self.end_text()
                }
                self.indents.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::TableCell => {
                let cell = take(&mut self.current);
                self.table.iter_mut().filter_map(|table| table.rows.last_mut()).for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => {
                let rows = self.table.take().map(|table| table.render(self.room()));
                rows.iter().flatten().for_each(|row| self.add_row(row));
                self.wants_gap = true;
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some((address, _)) = self.links.pop().filter(|(address, text)| address != text) {
                    self.current.push(DIM, &format!(" ({address})"));
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        self.links.last_mut().into_iter().for_each(|(_, shown)| *shown += text);
        for piece in text.split_inclusive('\n') {
            let whole_line = piece.strip_suffix('\n').map(|line| line.trim_end_matches('\r'));
            self.current.push(self.style(), whole_line.unwrap_or(piece));
            if whole_line.is_some() {
                self.end_line();
            }
        }
    }

    fn start_block(&mut self) {
        self.end_text();
        if take(&mut self.wants_gap) {
            self.add_row(&Line::default());
        }
    }

    fn end_text(&mut self) {
        if !self.current.is_empty() {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let line = take(&mut self.current);
        // The terminal wraps code itself, so that a long line is still one when it is copied.
        let rows = if self.in_code { vec![Line::new(PLAIN, "  ").then(&line)] } else { line.wrap(self.room()) };
        rows.iter().for_each(|row| self.add_row(row));
    }

    fn add_row(&mut self, row: &Line) {
        let marks = self.indents.iter_mut().map(|(next, later)| std::mem::replace(next, later.clone()));
        let marks: Vec<Line> = marks.collect();
        self.lines.push(marks.iter().take(MAX_INDENTS).fold(Line::default(), Line::then).then(row));
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.indents.iter().take(MAX_INDENTS).map(|(_, later)| later.width()).sum())
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }
}
