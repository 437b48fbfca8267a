//! What the runs come to, and the forms that it is written in.

mod charts;
mod comparison;
mod per_job;
mod report;
mod sheets;
mod summary;
mod words;

use std::io;

use serde::Serialize;

use self::comparison::Comparison;
use self::summary::Summary;
use crate::Remarks;
use crate::history::History;

/// The outcome of one run, or of two and their difference.
pub struct Results {
    histories: Vec<History>,
    summaries: Vec<Summary>,
    comparison: Option<Comparison>,
    skipped: Vec<Skipped>,
}

/// Rows or objects that were left out.
#[derive(Serialize)]
struct Skipped {
    cause: String,
    count: u64,
}

/// The first run's fields are at the top, so that a program reads them alike whether or not there is a second.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    baseline: &'a Summary,
    skipped: &'a [Skipped],
    #[serde(skip_serializing_if = "Option::is_none")]
    alternative: Option<&'a Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<&'a Comparison>,
}

impl Results {
    pub(crate) fn new(histories: Vec<History>, remarks: &Remarks) -> Self {
        let comparison =
            if let [baseline, other] = &histories[..] { Some(Comparison::new(baseline, other)) } else { None };
        let skipped = remarks.skipped().map(|(cause, count)| Skipped { cause: cause.to_owned(), count }).collect();
        Self { summaries: histories.iter().map(Summary::new).collect(), comparison, skipped, histories }
    }

    fn document(&self) -> Document<'_> {
        let (baseline, alternative) = (&self.summaries[0], self.summaries.get(1));
        Document { baseline, skipped: &self.skipped, alternative, comparison: self.comparison.as_ref() }
    }

    /// Writes the summary for a terminal.
    pub fn write_text(&self, out: &mut dyn io::Write) -> io::Result<()> {
        writeln!(out, "{}", muster_api::text::printable(&sheets::headline(self)))?;
        let all = [sheets::overview(self)]
            .into_iter()
            .chain(sheets::changes(self))
            .chain(sheets::waits(self))
            .chain(sheets::leftovers(self));
        all.filter(|sheet| !sheet.rows.is_empty()).try_for_each(|sheet| write!(out, "\n{sheet}"))
    }

    /// Writes the summary as JSON.
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> {
        out.write_all(muster_api::text::json(&self.document())?.as_bytes())
    }

    /// Writes the summary as YAML.
    pub fn write_yaml(&self, out: &mut dyn io::Write) -> io::Result<()> {
        out.write_all(muster_api::text::yaml(&self.document())?.as_bytes())
    }

    /// Writes CSV with a row for each job.
    pub fn write_per_job(&self, out: &mut dyn io::Write) -> io::Result<()> {
        per_job::write(&self.histories, out)
    }

    /// Writes a page that needs no other file.
    pub fn write_report(&self, out: &mut dyn io::Write) -> io::Result<()> {
        report::write(self, out)
    }
}
