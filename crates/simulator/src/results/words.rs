//! Numbers for people.

/// A name is cut after this many characters.
const LONGEST_NAME: usize = 48;

/// `12,345`.
pub fn count(number: impl TryInto<u64>) -> String {
    let digits = number.try_into().unwrap_or(u64::MAX).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// With one decimal while that matters.
pub fn amount(number: f64) -> String {
    if number < 99.95 && number.fract() != 0.0 { format!("{number:.1}") } else { count(number.round() as u64) }
}

/// In the largest unit of which it has a few.
pub fn span(seconds: f64) -> String {
    let (unit, name) = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")]
        .into_iter()
        .find(|(unit, _)| seconds >= 2.0 * unit)
        .unwrap_or((1.0, "s"));
    format!("{} {name}", amount(seconds / unit))
}

pub fn percent(part: f64) -> String {
    format!("{:.1}%", part * 100.0)
}

pub fn name(text: &str) -> String {
    match text.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        assert_eq!([0.0, 59.0, 150.0, 9000.0, 1e8].map(span), ["0 s", "59 s", "2.5 min", "2.5 h", "1,157 d"]);
        assert_eq!([999, 1000, 1_234_567].map(count), ["999", "1,000", "1,234,567"]);
    }
}
