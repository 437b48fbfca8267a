//! Delimited text with a header, as people and spreadsheets save it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord, Trim};
use muster_api::document::Origin;
use muster_api::text::listed;

use super::columns::{TELLING, Titles, normalised};
use super::values::Notation;
use super::{PREAMBLE_LINES, Reject};
use crate::{Error, Remarks};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Slurm's, which quotes nothing unless something else has saved the file.
const BAR: u8 = b'|';
const TOTALS: [&str; 3] = ["total", "totals", "grand total"];
const LONGEST_HEADER: usize = 1 << 14;
/// How much of a value a message quotes.
const QUOTED: usize = 40;

pub struct Table<'a> {
    /// That of the header.
    origin: Origin,
    delimiter: u8,
    header: StringRecord,
    titles: Vec<String>,
    /// The columns that have been asked for.
    used: RefCell<BTreeSet<usize>>,
    pub body: &'a str,
    pub notation: Notation<'a>,
}

#[derive(Clone, Copy)]
pub struct Column(usize);

/// One row.
pub struct Cells<'t> {
    table: &'t Table<'t>,
    record: StringRecord,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let (mut builder, has_quotes) = (ReaderBuilder::new(), delimiter != BAR || text.starts_with('"'));
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(delimiter).quoting(has_quotes);
    builder.from_reader(text.as_bytes())
}

impl<'a> Table<'a> {
    /// The header is the early line that names the most known columns, and at least two.
    pub fn find(source: &Arc<str>, text: &'a str) -> Option<Self> {
        let (mut best, mut most, mut end) = (None, 1, 0);
        let telling = TELLING.concat();
        let is_known = |title: &&str| telling.contains(&&*normalised(title.trim().trim_matches('"')));
        for (line, number) in text.split_inclusive('\n').take(PREAMBLE_LINES).zip(1..) {
            end += line.len();
            for delimiter in DELIMITERS.into_iter().filter(|_| line.len() < LONGEST_HEADER) {
                let known = line.split(char::from(delimiter)).filter(is_known).count();
                if known > most {
                    (best, most) = (Some((line, number, end, delimiter)), known);
                }
            }
        }
        let (header, line, end, delimiter) = best?;
        let (header, body) = (reader(header, delimiter).into_records().next()?.ok()?, &text[end..]);
        let (origin, titles) = (Origin { source: source.clone(), line }, header.iter().map(normalised).collect());
        Some(Self {
            origin,
            delimiter,
            header,
            titles,
            used: RefCell::default(),
            body,
            notation: Notation::new(body, delimiter),
        })
    }

    pub fn has(&self, titles: &[&str]) -> bool {
        self.titles.iter().any(|title| titles.contains(&&**title))
    }

    /// The column with the earliest of some titles.
    pub fn column(&self, titles: &[&str]) -> Result<Option<Column>, Error> {
        let at = |wanted: &&str| self.titles.iter().position(|title| title == wanted);
        let Some(index) = titles.iter().find_map(at) else { return Ok(None) };
        if self.titles[index + 1..].contains(&self.titles[index]) {
            return Err(self.fault(format!("two columns are named {}", &self.header[index])));
        }
        self.used.borrow_mut().insert(index);
        Ok(Some(Column(index)))
    }

    pub fn required(&self, titles: Titles) -> Result<Column, Error> {
        self.column(titles)?.ok_or_else(|| self.lacks(titles[0]))
    }

    /// The column that `--queue-by` names, or else the usual one.
    pub fn queue_column(&self, queue_by: Option<&str>, usual: Titles) -> Result<Option<Column>, Error> {
        let Some(title) = queue_by else { return self.column(usual) };
        self.column(&[&normalised(title)])?.ok_or_else(|| self.lacks(title)).map(Some)
    }

    pub fn lacks(&self, what: &str) -> Error {
        self.fault(format!("there is no column for {what} among {}", listed(self.header.iter().map(String::from), 20)))
    }

    pub fn fault(&self, cause: String) -> Error {
        Error::Header { origin: self.origin.clone(), cause }
    }

    /// Warns of the columns that nobody has asked for.
    pub fn note_the_unread(&self, remarks: &mut Remarks) {
        let unread = |(index, title): &(usize, &str)| !title.is_empty() && !self.used.borrow().contains(index);
        let titles = listed(self.header.iter().enumerate().filter(unread).map(|(_, title)| title.to_owned()), 20);
        if !titles.is_empty() {
            remarks.warn(format!("{}: these columns are not read: {titles}", self.origin));
        }
    }

    /// Each row that is not blank, a comment or the header again, as `read` makes it out.
    pub fn rows<T>(
        &self,
        read: impl Fn(&Cells) -> Result<T, Reject>,
    ) -> impl Iterator<Item = (Origin, Result<T, Reject>)> {
        let (mut counted, mut line) = (0, self.origin.line + 1);
        reader(self.body, self.delimiter).into_records().flatten().filter_map(move |record| {
            // A record's position is before the line ends that precede it.
            let rest = self.body.get(usize::try_from(record.position()?.byte()).ok()?..)?;
            let start = self.body.len() - rest.trim_start_matches(['\r', '\n']).len();
            line += self.body[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
            let filled = record.iter().filter(|cell| !cell.is_empty()).count();
            if filled == 0 || record == self.header || (filled == 1 && record[0].starts_with(['#', '`'])) {
                return None;
            }
            let origin = Origin { source: self.origin.source.clone(), line };
            if record[0].starts_with('#') {
                return Some((origin, Err(Reject::Skip("it is a comment"))));
            } else if TOTALS.iter().any(|word| record[0].trim_end_matches(':').eq_ignore_ascii_case(word)) {
                return Some((origin, Err(Reject::Skip("it is a row of totals"))));
            }
            let cells = Cells { table: self, record };
            Some((origin, cells.check_width().and_then(|()| read(&cells))))
        })
    }
}

impl Cells<'_> {
    /// A spreadsheet may leave out empty cells at the end, and sacct never does.
    fn check_width(&self) -> Result<(), Reject> {
        let (cells, columns) = (self.record.len(), self.table.header.len());
        let holds_rows = |cell: &&str| {
            cell.split_once('\n')
                .is_some_and(|(_, rest)| rest.matches(char::from(self.table.delimiter)).count() + 1 >= columns)
        };
        if let Some(cell) = self.record.iter().find(holds_rows) {
            return Err(Reject::Broken(format!(
                "a quote is not closed, so {} lines are read as one field",
                cell.lines().count()
            )));
        }
        let is_short = self.table.delimiter == BAR && cells < columns;
        if is_short || self.record.iter().skip(columns).any(|cell| !cell.is_empty()) {
            return Err(Reject::Broken(format!("the row has {cells} fields, and the header has {columns}")));
        }
        Ok(())
    }

    /// `None` if the column is missing or the cell is empty.
    pub fn text(&self, column: Option<Column>) -> Option<&str> {
        self.record.get(column?.0).filter(|text| !text.is_empty())
    }

    pub fn read<T>(
        &self,
        column: Option<Column>,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Reject> {
        let Some((text, Column(index))) = self.text(column).zip(column) else { return Ok(None) };
        parse(text).map(Some).map_err(|cause| broken(&self.table.header[index], text, &cause))
    }

    pub fn needed<T>(&self, column: Column, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Reject> {
        self.read(Some(column), parse)?
            .ok_or_else(|| Reject::Broken(format!("{} is empty", &self.table.header[column.0])))
    }
}

pub fn broken(column: &str, text: &str, cause: &str) -> Reject {
    let quoted = &text[..text.floor_char_boundary(QUOTED)];
    Reject::Broken(format!("{column} {quoted:?}{} {cause}", if quoted.len() < text.len() { "..." } else { "" }))
}
