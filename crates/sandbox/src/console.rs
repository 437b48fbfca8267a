//! Output for a person at a terminal. Manifests choose much of the text, so none of it may steer the terminal.
//!
//! Write errors are dropped: a reader that has gone away, as `head` does, is no reason to fail.

use std::io::{self, Write};
use std::time::Instant;

/// Writes one line of results to standard output.
pub(crate) fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(line));
}

/// Writes one line of progress to standard error.
pub(crate) fn progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Writes results with the time since it was started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeline(Instant);

impl Timeline {
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    pub(crate) fn say(self, line: &str) {
        say(&format!("{:6.1}s  {line}", self.0.elapsed().as_secs_f64()));
    }
}

/// `text` on one line, with every character that could move the cursor or reorder the line escaped.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(' '),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(character.escape_default()),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// As [`printable`], keeping line breaks.
pub(crate) fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// "1 pod", "2 pods".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `limit` items, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(limit).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_the_terminal() {
        assert_eq!(printable("é\x1b[2J\r\u{9b}\u{202e}\nnext"), r"é\u{1b}[2J\r\u{9b}\u{202e} next");
        assert_eq!(printable_lines("one\x07\ntwo"), "one\\u{7}\ntwo");
    }

    #[test]
    fn long_lists_are_cut_short() {
        let items = || ["a", "b", "c"].map(String::from);
        assert_eq!(listed(items(), 3), "a, b, c");
        assert_eq!(listed(items(), 1), "a and 2 more");
    }
}
