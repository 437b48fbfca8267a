//! Durations as Go writes them, which is how Kubernetes users do: `90s`, `1h30m`, `1.5h`.

use std::time::Duration;

const UNITS: [(&str, u128); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

/// Later digits are worth less than a nanosecond in every unit.
const FRACTION_DIGITS: usize = 18;

/// Why a text is not a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is not a sequence of numbers with units.
    #[error("must be a duration such as 90s, 1h30m or 1.5h (the units are ns, us, ms, s, m and h)")]
    Syntax,
    /// It starts with a minus sign.
    #[error("must not be negative")]
    Negative,
    /// It exceeds 2^63 - 1 nanoseconds, which is Go's limit.
    #[error("must not exceed 292 years")]
    TooLong,
}

/// Parses a duration that is not negative, dropping any fraction of a nanosecond.
pub fn parse(text: &str) -> Result<Duration, Error> {
    match text.strip_prefix('-') {
        Some(magnitude) => parse_unsigned(magnitude).and(Err(Error::Negative)),
        None => parse_unsigned(text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Whole seconds as Go prints them.
pub fn spell(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

fn parse_unsigned(mut text: &str) -> Result<Duration, Error> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanos = 0_u128;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c)).ok_or(Error::Syntax)?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        nanos = nanos.saturating_add(term_nanos(number, unit)?);
        if rest.is_empty() {
            let nanos = i64::try_from(nanos).map_err(|_| Error::TooLong)?;
            return Ok(Duration::from_nanos(nanos.unsigned_abs()));
        }
        text = rest;
    }
}

fn term_nanos(number: &str, unit: &str) -> Result<u128, Error> {
    let (_, scale) = UNITS.into_iter().find(|(name, _)| *name == unit).ok_or(Error::Syntax)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return Err(Error::Syntax);
    }
    let append = |value: u128, digit: u8| value.saturating_mul(10).saturating_add(u128::from(digit - b'0'));
    let (numerator, denominator) =
        fraction.bytes().take(FRACTION_DIGITS).fold((0, 1), |(value, power), digit| (append(value, digit), power * 10));
    Ok(whole.bytes().fold(0, append).saturating_mul(scale).saturating_add(numerator * scale / denominator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_up_terms_and_fractions() {
        let cases = [("0", 0), ("90s", 90_000), ("+1h30m", 5_400_000), ("1.5h", 5_400_000), (".5s250ms", 750)];
        for (text, millis) in cases {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(parse("1µs1.9ns"), Ok(Duration::from_nanos(1_001)));
        assert_eq!(parse(&format!("1.{}s", "0".repeat(100))), Ok(Duration::from_secs(1)));
    }

    #[test]
    fn says_why_it_refuses() {
        for text in ["", "5", "s", ".s", "1d", "1h30", "1 h", "1.2.3s", "--1s", "1é"] {
            assert_eq!(parse(text), Err(Error::Syntax), "{text}");
        }
        assert_eq!(parse("-5m"), Err(Error::Negative));
        assert_eq!(parse("2562048h"), Err(Error::TooLong));
        assert_eq!(parse(&format!("{}h1h", "9".repeat(100))), Err(Error::TooLong));
    }
}
