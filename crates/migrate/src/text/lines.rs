//! The lines of a text.

use std::ops::Range;

/// Spaces and tabs.
pub const BLANK: [char; 2] = [' ', '\t'];

/// Where each line starts. A minified file is one long line, so nothing may search for a line's ends.
pub struct Lines<'a> {
    pub text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let breaks = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        Self { text, starts: std::iter::once(0).chain(breaks.map(|(at, _)| at + 1)).collect() }
    }

    /// That of the line that holds an offset, counted from 1.
    pub fn number(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset)
    }

    /// The line that holds an offset, with its line break.
    pub fn whole(&self, offset: usize) -> Range<usize> {
        let number = self.number(offset);
        self.starts[number - 1]..self.starts.get(number).copied().unwrap_or(self.text.len())
    }

    /// The same without its line break.
    pub fn content(&self, offset: usize) -> Range<usize> {
        let line = self.whole(offset);
        line.start..line.start + self.text[line].trim_end_matches(['\n', '\r']).len()
    }

    /// The starts of the lines that begin within a range, after its start.
    pub fn starts_within(&self, range: Range<usize>) -> impl Iterator<Item = usize> + use<'_> {
        self.starts[self.number(range.start)..].iter().copied().take_while(move |start| *start < range.end)
    }

    /// In bytes, which suits indentation.
    pub fn column(&self, offset: usize) -> usize {
        offset - self.whole(offset).start
    }

    /// The blanks at the start of the line that holds an offset.
    pub fn indentation(&self, offset: usize) -> &'a str {
        let start = self.whole(offset).start;
        &self.text[start..self.after_blanks(start)]
    }

    pub fn after_blanks(&self, offset: usize) -> usize {
        self.text.len() - self.text[offset..].trim_start_matches(BLANK).len()
    }

    pub fn before_blanks(&self, offset: usize) -> usize {
        self.text[..offset].trim_end_matches(BLANK).len()
    }

    pub fn begins_line(&self, offset: usize) -> bool {
        self.before_blanks(offset) == self.whole(offset).start
    }

    pub fn ends_line(&self, offset: usize) -> bool {
        self.after_blanks(offset) >= self.content(offset).end
    }

    /// The line break that new lines get, which is that of the first line.
    pub fn line_break(&self) -> &'a str {
        Some(&self.text[self.content(0).end..self.whole(0).end]).filter(|it| !it.is_empty()).unwrap_or("\n")
    }
}
