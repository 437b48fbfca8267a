//! Text for people. Users' files choose much of it, so none of it may steer a terminal.

use std::fmt::Display;
use std::io;

use serde::Serialize;

/// Whether a character could move the cursor, or reorder a line.
fn steers(character: char) -> bool {
    character != '\n'
        && (character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
}

/// The same value, with an escape for each character that could steer a terminal. Those can only be in its strings.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match steers(character) {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}

/// A document as indented JSON.
pub fn json(document: &impl Serialize) -> io::Result<String> {
    Ok(printable_json(&serde_json::to_string_pretty(document)?) + "\n")
}

/// A document as YAML. The writer leaves some characters that steer a terminal as they are, so one that has any is
/// written as JSON, which is YAML too.
pub fn yaml(document: &impl Serialize) -> io::Result<String> {
    let text = serde_saphyr::to_string(document).map_err(io::Error::other)?;
    if text.contains(steers) { json(document) } else { Ok(text) }
}

/// `text` on one line, with every character that could move the cursor or reorder the line escaped.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(' '),
            _ if steers(character) => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// As [`printable`], keeping line breaks.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// "1 pod", "2 pods".
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// As much of the start of `text` as fits in `bytes`.
pub fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The first `limit` items, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = String>, limit: usize) -> String {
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
    fn data_cannot_steer_the_terminal_and_reads_back_the_same() {
        for text in ["\x1b[2J", "a\u{9b}b", "\u{202e}é", "\x7f", "a\tb\nc"] {
            let document = serde_json::json!({"cause": text, text: 1});
            for printed in [json(&document).unwrap(), yaml(&document).unwrap()] {
                assert!(!printed.contains(steers), "{printed:?}");
                assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&printed).unwrap(), document);
            }
        }
    }

    #[test]
    fn long_lists_are_cut_short() {
        let items = || ["a", "b", "c"].map(String::from);
        assert_eq!(listed(items(), 3), "a, b, c");
        assert_eq!(listed(items(), 1), "a and 2 more");
    }
}
