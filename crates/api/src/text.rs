//! Text for people. Users' files choose much of it, so none of it may steer a terminal.

/// `text` on one line, with every character that could move the cursor or reorder the line escaped.
pub fn printable(text: &str) -> String {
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
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// "1 pod", "2 pods".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
    fn long_lists_are_cut_short() {
        let items = || ["a", "b", "c"].map(String::from);
        assert_eq!(listed(items(), 3), "a, b, c");
        assert_eq!(listed(items(), 1), "a and 2 more");
    }
}
