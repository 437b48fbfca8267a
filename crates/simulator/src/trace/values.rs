//! Numbers, dates and durations, as people write them. A spelling with two meanings is read as the rest of its file
//! spells such things, and refused if that does not settle it. Each error completes a sentence about the value.

use std::cell::OnceCell;

use k8s_openapi::jiff::tz::Offset;
use k8s_openapi::jiff::{Timestamp, civil};
use muster_api::duration;
use muster_api::quantity::Quantity;
use muster_engine::Amount;

use super::Millis;

/// In the year 9999.
const LATEST: f64 = 2.5e11;
/// A century.
const LONGEST: f64 = 3.2e9;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// A spelling that may be read in either of two ways.
type Readings<T> = [Option<T>; 2];

pub struct Notation<'a> {
    text: &'a str,
    delimiter: char,
    /// The reading that the file's plain cases all have, if they agree.
    decimal_mark: OnceCell<Option<usize>>,
    date_order: OnceCell<Option<usize>>,
}

impl<'a> Notation<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        // Nobody whose decimal mark is a comma separates fields by one.
        let decimal_mark = if matches!(delimiter, b';' | b'\t') { OnceCell::new() } else { Some(0).into() };
        Self { text, delimiter: delimiter.into(), decimal_mark, date_order: OnceCell::new() }
    }

    /// `Err(true)` if the file leaves it ambiguous, and `Err(false)` if there is no reading.
    fn choose<T: PartialEq>(
        &self,
        text: &str,
        read: fn(&str) -> Readings<T>,
        habit: &OnceCell<Option<usize>>,
    ) -> Result<T, bool> {
        match read(text) {
            [Some(first), Some(second)] if first != second => {
                let habit = habit.get_or_init(|| {
                    let cells = self.text.split([self.delimiter, '\n']).map(|cell| read(cell.trim().trim_matches('"')));
                    let mut plain =
                        cells.filter(|[a, b]| a.is_some() != b.is_some()).map(|[a, _]| usize::from(a.is_none()));
                    plain.next().filter(|first| plain.all(|other| other == *first))
                });
                Ok(if habit.ok_or(true)? == 0 { first } else { second })
            }
            [first, second] => first.or(second).ok_or(false),
        }
    }

    pub fn number(&self, text: &str) -> Result<f64, String> {
        if let Ok(whole) = text.parse::<i64>() {
            return Ok(whole as f64);
        }
        self.choose(text, |text| [number(text, '.', ','), number(text, ',', '.')], &self.decimal_mark).map_err(|is_ambiguous| {
            let ambiguous = "could have a decimal mark or a thousands separator; write it without the separator, or with more decimals";
            if is_ambiguous { ambiguous } else { "is not a number" }.to_owned()
        })
    }

    /// Seconds, or a date. One with no zone is in UTC.
    pub fn time(&self, text: &str) -> Result<Millis, String> {
        let seconds = match self.choose(text, dates, &self.date_order) {
            Ok(date) => date.as_millisecond() as f64 / 1e3,
            Err(true) => return Err("could have the day or the month first; write it as YYYY-MM-DD".to_owned()),
            Err(false) if text.contains([':', '/']) || text.matches('-').count() > 1 => {
                return Err("is not a date such as 2030-01-31 09:30:00".to_owned());
            }
            Err(false) => self.number(text).map_err(|cause| cause.replace("a number", "seconds or a date"))?,
        };
        match seconds {
            ..0.0 => Err("is negative, or before 1970".to_owned()),
            ..LATEST => Ok(millis(seconds)),
            _ => Err("is too late to be in seconds".to_owned()),
        }
    }

    /// Seconds, `1h30m` or `[days-]hours:minutes:seconds`. What is not positive is zero.
    pub fn duration(&self, text: &str) -> Result<Millis, String> {
        let seconds = match text.matches(':').count() {
            0 if text.ends_with(['h', 'm', 's']) => {
                duration::parse(&text.replace(' ', "")).map_err(|cause| cause.to_string())?.as_secs_f64()
            }
            0 => self
                .number(text)
                .map_err(|cause| cause.replace("a number", "a duration such as 5400, 1h30m or 01:30:00"))?,
            1 => return Err("could be hours and minutes or minutes and seconds; write it as HH:MM:SS".to_owned()),
            _ => clock(text).ok_or("is not a duration such as 01:30:00 or 2-01:30:00")?,
        };
        span(seconds)
    }

    /// A number, or a quantity as Kubernetes writes it, in units of which `per_unit` make one.
    pub fn amount(&self, text: &str, per_unit: f64) -> Result<Amount, String> {
        let units = if text.ends_with(char::is_alphabetic) {
            let quantity = Quantity::parse(&text.replace(' ', ""));
            quantity.map_err(|_| "is not an amount such as 4, 500m or 64Gi")?.nanos() as f64 / 1e9
        } else {
            self.number(text)?
        };
        if units < 0.0 { Err("is negative".to_owned()) } else { Ok((units * per_unit - 1e-6).ceil() as Amount) }
    }
}

fn millis(seconds: f64) -> Millis {
    (seconds * 1e3).round() as Millis
}

pub fn span(seconds: f64) -> Result<Millis, String> {
    if seconds < LONGEST { Ok(millis(seconds)) } else { Err("is longer than the limit of 100 years".to_owned()) }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, point: char, separator: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
    let (sign, whole) = whole.split_at(usize::from(whole.starts_with(['-', '+'])));
    let groups: Vec<&str> = whole.split(|each| each == separator || SPACERS.contains(&each)).collect();
    let is_grouped = |first: &str| is_digits(first) && first.len() <= 3 && !first.starts_with('0');
    if groups.len() > 1
        && !(is_grouped(groups[0]) && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group)))
    {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok().filter(|number: &f64| number.is_finite())
}

/// `[days-][hours:]minutes:seconds`, in seconds.
pub fn clock(text: &str) -> Option<f64> {
    let (days, time) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<f64> =
        time.rsplit(':').map(|part| part.parse().ok().filter(|n: &f64| *n >= 0.0)).collect::<Option<_>>()?;
    let is_sound =
        is_digits(days) && (2..=3).contains(&parts.len()) && parts[..parts.len() - 1].iter().all(|part| *part < 60.0);
    let seconds: f64 = parts.iter().zip([1.0, 60.0, 3600.0]).map(|(part, unit)| part * unit).sum();
    Some(seconds + days.parse::<f64>().ok()? * 86_400.0).filter(|_| is_sound)
}

/// Such as `31-Jan-2030 9:30` and `January 31, 2030`.
fn date_in_words(text: &str) -> Option<Timestamp> {
    let (first, rest) = text.split_once([' ', '-'])?;
    let (second, rest) = rest.split_once([' ', '-'])?;
    let (year, time) = rest.split_once(' ').unwrap_or((rest, "0:00"));
    let [first, second, year] = [first, second, year].map(|part| part.trim_end_matches([',', '.']));
    let (day, word) = if is_digits(first) { (first, second) } else { (second, first) };
    let month = MONTHS.iter().position(|month| word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(month)))?;
    timestamp([year, &(month + 1).to_string(), day], time)
}

/// With the month first, and with the day first.
fn dates(text: &str) -> Readings<Timestamp> {
    if let Some(date) = date_in_words(text) {
        return [Some(date); 2];
    }
    let (date, time) = text.split_once([' ', 'T', 't']).unwrap_or((text, "0:00"));
    let mut parts = date.trim_end_matches(',').split(['-', '/', '.']);
    let (Some(a), Some(b), Some(c), None) = (parts.next(), parts.next(), parts.next(), parts.next()) else {
        return [None; 2];
    };
    let year = if c.len() == 2 && !date.contains('-') { format!("20{c}") } else { c.to_owned() };
    match (a.len(), year.len()) {
        (4, _) => [timestamp([a, b, c], time); 2],
        (_, 4) if date.contains('.') => [timestamp([&year, b, a], time); 2],
        (_, 4) => [timestamp([&year, a, b], time), timestamp([&year, b, a], time)],
        _ => [None; 2],
    }
}

fn timestamp([year, month, day]: [&str; 3], time: &str) -> Option<Timestamp> {
    let time = time.replace(SPACERS, "").to_uppercase();
    let (hour, rest) = time.strip_suffix("UTC").unwrap_or(&time).split_once(':')?;
    let hour: u8 = hour.parse().ok()?;
    let (hour, rest) = match (rest.strip_suffix("AM"), rest.strip_suffix("PM")) {
        (None, None) => (hour, rest),
        _ if !(1..=12).contains(&hour) => return None,
        (am, pm) => (hour % 12 + if pm.is_some() { 12 } else { 0 }, am.or(pm)?),
    };
    let text = format!("{year}-{month:0>2}-{day:0>2}T{hour:02}:{rest}");
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_their_file_spells_them() {
        let read = |file, delimiter, text| Notation::new(file, delimiter).number(text).ok();
        for (text, number) in [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("0,5", 0.5), ("1 234", 1234.0), ("1e3", 1e3)]
        {
            assert_eq!([read("", b',', text), read("", b';', text)], [Some(number); 2], "{text}");
        }
        assert_eq!([read("", b',', "1,234"), read("", b',', "1.234")], [Some(1234.0), Some(1.234)]);
        assert_eq!(
            ["1;2", "a;0,5", "a;0.5", "0.5;0,5"].map(|file| read(file, b';', "1.234")),
            [None, Some(1234.0), Some(1.234), None]
        );
        assert_eq!(["1 2", "NaN", "inf", "1,23,4", "-", "1e999"].map(|text| read("", b',', text)), [None; 6]);
    }

    #[test]
    fn dates_are_read_in_any_order_that_is_clear() {
        let read = |file, text| Notation::new(file, b',').time(text).map(|time| time / 1000);
        let spellings = [
            "1970-02-01T13:30:00Z",
            "1970-02-01 14:30:00+01:00",
            "1970/2/1 1:30 pm",
            "01.02.1970 13:30",
            "1970-02-01 13:30:00 UTC",
            "1-Feb-1970 13:30",
            "February 1, 1970, 1:30 PM",
        ];
        assert_eq!(spellings.map(|text| read("", text)), [const { Ok(2_727_000) }; 7]);
        assert_eq!(
            [read("x,31/01/1970", "01/02/1970"), read("x,01/31/1970", "01/02/1970")],
            [Ok(2_678_400), Ok(86_400)]
        );
        assert_eq!(read("", "1/15/30 9:00"), read("", "2030-01-15 09:00"));
        assert!(read("", "01/02/1970").unwrap_err().contains("day or the month"));
        assert!(["2030-02-30", "13:30", "1700000000000", "-1", "soon"].iter().all(|text| read("", text).is_err()));
    }

    #[test]
    fn durations_need_a_unit_or_all_their_fields() {
        let read = |text| Notation::new("", b',').duration(text).ok();
        assert_eq!(["5400", "1h 30m", "01:30:00", "0-1:30:00"].map(read), [Some(5_400_000); 4]);
        assert_eq!(["1:30", "1:61:00", "1d", "4e9"].map(read), [None; 4]);
    }
}
