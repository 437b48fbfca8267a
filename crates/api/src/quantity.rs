//! Exact resource amounts in Kubernetes' notation.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_UNIT: i128 = 1_000_000_000;
const MAX_NANOS: i128 = 10_i128.pow(38);
const MAX_BINARY_NANOS: i128 = i64::MAX as i128 * NANOS_PER_UNIT;

/// Powers of 1000, from 10^-9 up.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Powers of 1024, from 1 up.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

const PATTERN: &str = r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$";

/// Why a text is not a quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It does not start with a number.
    #[error("must be a quantity such as 2, 500m or 16Gi")]
    Number,
    /// The number is followed by something other than a known suffix or an exponent.
    #[error("must be a quantity whose suffix, if any, is n, u, m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei")]
    Suffix,
}

/// An amount such as `500m` or `16Gi`, exact to 10^-9.
///
/// As in Kubernetes, finer amounts are rounded away from zero, and those with a binary suffix stop at 2^63 - 1.
/// Others stop at 10^29. Quantities compare by value, so `1Gi` equals `1024Mi`.
#[derive(Clone, Copy, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

/// How a quantity was written, which is how it is written back.
#[derive(Clone, Copy, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    /// Parses a signed decimal number followed by an optional suffix or exponent.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(Error::Number);
        }
        let (notation, power) = parse_suffix(suffix).ok_or(Error::Suffix)?;
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        let to_nanos = 9 - fraction.len() as i64;
        let magnitude = if notation == Notation::Binary {
            multiply(&mut digits, 1 << power);
            shift_rounding_up(&digits, to_nanos).min(MAX_BINARY_NANOS)
        } else {
            shift_rounding_up(&digits, to_nanos.saturating_add(power)).min(MAX_NANOS)
        };
        Ok(Self { nanos: if text.starts_with('-') { -magnitude } else { magnitude }, notation })
    }

    /// So many thousandths, written with decimal suffixes.
    pub const fn from_millis(millis: i64) -> Self {
        Self { nanos: millis as i128 * NANOS_PER_MILLI, notation: Notation::Decimal }
    }

    /// So many whole units, written with decimal suffixes.
    pub const fn from_units(units: i64) -> Self {
        Self { nanos: units as i128 * NANOS_PER_UNIT, notation: Notation::Decimal }
    }

    /// So many whole units, written with binary suffixes.
    pub const fn from_bytes(bytes: i64) -> Self {
        Self { nanos: bytes as i128 * NANOS_PER_UNIT, notation: Notation::Binary }
    }

    /// The amount in thousandths, rounded away from zero and saturating.
    pub fn millis(&self) -> i64 {
        self.in_steps_of(NANOS_PER_MILLI)
    }

    /// The amount in whole units, rounded away from zero and saturating.
    pub fn units(&self) -> i64 {
        self.in_steps_of(NANOS_PER_UNIT)
    }

    /// The exact amount, in units of 10^-9.
    pub fn nanos(&self) -> i128 {
        self.nanos
    }

    /// In units, for figures that only inform.
    pub fn approximate(&self) -> f64 {
        self.nanos() as f64 / 1e9
    }

    /// Whether the amount is below zero.
    pub fn is_negative(&self) -> bool {
        self.nanos < 0
    }

    /// Whether this is 10^-9, which every smaller positive amount is rounded to.
    pub(crate) fn is_smallest_positive(&self) -> bool {
        self.nanos == 1
    }

    fn in_steps_of(&self, nanos: i128) -> i64 {
        let steps = self.nanos / nanos + (self.nanos % nanos).signum();
        i64::try_from(steps).unwrap_or(if steps < 0 { i64::MIN } else { i64::MAX })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The notation that a suffix belongs to and its power: of 2 if binary, else of 10.
fn parse_suffix(suffix: &str) -> Option<(Notation, i64)> {
    let step_among = |suffixes: &[&str]| suffixes.iter().zip(0..).find(|(known, _)| **known == suffix).map(|(_, i)| i);
    if let Some(step) = step_among(&DECIMAL_SUFFIXES) {
        return Some((Notation::Decimal, 3 * step - 9));
    }
    if let Some(step) = step_among(&BINARY_SUFFIXES) {
        return Some((Notation::Binary, 10 * step));
    }
    let exponent = suffix.strip_prefix(['e', 'E'])?;
    let (digits, rest) = split_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
    if digits.is_empty() || !rest.is_empty() {
        return None;
    }
    let power = digits.parse().unwrap_or(i64::MAX);
    Some((Notation::Exponent, if exponent.starts_with('-') { -power } else { power }))
}

/// Long multiplication, so that no digit is lost before the one rounding.
fn multiply(digits: &mut Vec<u8>, factor: u128) {
    let mut carry = 0;
    digits.reverse();
    for digit in digits.iter_mut() {
        let product = u128::from(*digit) * factor + carry;
        *digit = (product % 10) as u8;
        carry = product / 10;
    }
    while carry > 0 {
        digits.push((carry % 10) as u8);
        carry /= 10;
    }
    digits.reverse();
}

/// `digits` × 10^`power`, rounded up and saturating.
fn shift_rounding_up(digits: &[u8], power: i64) -> i128 {
    let dropped = usize::try_from(power.min(0).unsigned_abs()).unwrap_or(usize::MAX);
    let (kept, dropped) = digits.split_at(digits.len().saturating_sub(dropped));
    let value = kept.iter().fold(0_i128, |value, digit| value.saturating_mul(10).saturating_add(i128::from(*digit)));
    let scale = 10_i128.saturating_pow(u32::try_from(power.max(0)).unwrap_or(u32::MAX));
    value.saturating_mul(scale).saturating_add(i128::from(dropped.iter().any(|digit| *digit != 0)))
}

/// Divides by `base` while that is exact, at most `limit` times. Returns what is left and how often.
fn factor_out(mut value: i128, base: i128, limit: usize) -> (i128, usize) {
    let mut steps = 0;
    while steps < limit && value % base == 0 {
        value /= base;
        steps += 1;
    }
    (value, steps)
}

/// The canonical form: a whole number with the largest suffix that loses nothing.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = self.nanos / NANOS_PER_UNIT;
        match self.notation {
            _ if self.nanos == 0 => f.write_str("0"),
            Notation::Binary if self.nanos % NANOS_PER_UNIT == 0 && units.abs() >= 1024 => {
                let (number, step) = factor_out(units, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{number}{}", BINARY_SUFFIXES[step])
            }
            Notation::Binary | Notation::Decimal => {
                let (number, step) = factor_out(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{number}{}", DECIMAL_SUFFIXES[step])
            }
            Notation::Exponent => match factor_out(self.nanos, 1000, usize::MAX) {
                (number, 3) => write!(f, "{number}"),
                (number, step) => write!(f, "{number}e{}", 3 * step as i64 - 9),
            },
        }
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantity({self})")
    }
}

impl FromStr for Quantity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl de::Visitor<'_> for Visitor {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity such as 2, 500m or 16Gi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        Quantity::parse(text.trim()).map_err(|error| E::custom(format_args!("{text:?} {error}")))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity::from_units(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        Ok(Quantity { nanos: i128::from(number) * NANOS_PER_UNIT, notation: Notation::Decimal })
    }

    // The shortest text that reads back as this float is what the user wrote.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "x-kubernetes-int-or-string": true, "pattern": PATTERN })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        Quantity::parse(text).unwrap()
    }

    #[test]
    fn is_written_in_canonical_form() {
        let cases = [
            ("0Gi", "0"),
            ("-0.0", "0"),
            ("+007", "7"),
            ("1.", "1"),
            (".5", "500m"),
            ("1000", "1k"),
            ("1500m", "1500m"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("-1.5Ki", "-1536"),
            ("0.5Ki", "512"),
            ("0.9765625Ki", "1k"),
            ("1.1Ki", "1126400m"),
            ("1E", "1E"),
            ("1E3", "1e3"),
            ("12e4", "120e3"),
            ("1e-2", "10e-3"),
            ("5e+0", "5"),
            ("1000E", "1000E"),
            ("0.1n", "1n"),
            ("-1.0000000001", "-1000000001n"),
            ("8Ei", "9223372036854775807"),
        ];
        for (text, canonical) in cases {
            assert_eq!(quantity(text).to_string(), canonical, "{text}");
            assert_eq!(quantity(canonical), quantity(text), "{text}");
        }
        assert_eq!(Quantity::from_millis(2500).to_string(), "2500m");
        assert_eq!(Quantity::from_units(2048).to_string(), "2048");
        assert_eq!(Quantity::from_bytes(2048).to_string(), "2Ki");
    }

    #[test]
    fn rounds_away_from_zero_and_saturates() {
        let cases = [
            ("1n", 1, 1),
            ("-1n", -1, -1),
            ("1.0001", 1001, 2),
            ("9007199254740993", 9_007_199_254_740_993_000, 9_007_199_254_740_993),
            ("1Ei", i64::MAX, 1 << 60),
            ("-10E", i64::MIN, i64::MIN),
        ];
        for (text, millis, units) in cases {
            assert_eq!((quantity(text).millis(), quantity(text).units()), (millis, units), "{text}");
        }
    }

    #[test]
    fn takes_extreme_input_in_its_stride() {
        let (nines, zeros) = ("9".repeat(100_000), "0".repeat(100_000));
        assert_eq!(quantity(&format!("1e{nines}")).units(), i64::MAX);
        assert_eq!(quantity(&format!("0e{nines}")).units(), 0);
        assert_eq!(quantity(&format!("1.{nines}e-{nines}")), quantity("1n"));
        assert_eq!(quantity(&format!("{nines}Ei")).units(), i64::MAX);
        assert_eq!(quantity(&format!("1.{zeros}1Ki")).units(), 1025);
        assert_eq!(quantity(&format!("1{zeros}e-100000")), quantity("1"));
    }

    #[test]
    fn refuses_what_the_grammar_lacks() {
        for text in ["", ".", "-", "Gi", " 1", "--1", "٣"] {
            assert_eq!(Quantity::parse(text), Err(Error::Number), "{text}");
        }
        for text in ["1 ", "1K", "1ki", "1GB", "1.1.M", "1e", "1e-", "1e1.5", "1e3m", "1_000", "0x10"] {
            assert_eq!(Quantity::parse(text), Err(Error::Suffix), "{text}");
        }
    }

    #[test]
    fn reads_strings_and_numbers_and_writes_strings() {
        let read: Vec<Quantity> = serde_json::from_value(json!(["1Gi", 2, -3, 0.1, u64::MAX])).unwrap();
        assert_eq!(json!(read), json!(["1Gi", "2", "-3", "100m", "18446744073709551615"]));
        let error = serde_json::from_value::<Quantity>(json!("lots")).unwrap_err();
        assert_eq!(error.to_string(), "\"lots\" must be a quantity such as 2, 500m or 16Gi");
    }
}
