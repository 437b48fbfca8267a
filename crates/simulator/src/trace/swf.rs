//! The Standard Workload Format. A processor counts as a GPU.

use std::sync::Arc;

use muster_api::document::Origin;

use super::table::broken;
use super::values::{Notation, span};
use super::{JobKind, Limit, PREAMBLE_LINES, Reject, Row, size};
use crate::Error;

/// The fields that are read, by name and by their number in the standard.
type Field = (&'static str, usize);
const SUBMITTED: Field = ("submit time", 2);
const RUN_TIME: Field = ("run time", 4);
const GIVEN: Field = ("allocated processors", 5);
const ASKED: Field = ("requested processors", 8);
const LIMIT: Field = ("requested time", 9);
const QUEUES: [Field; 4] = [("user", 12), ("group", 13), ("queue", 15), ("partition", 16)];

fn is_a_row(line: &str) -> bool {
    let numbers = line.split_whitespace().take(LIMIT.1).take_while(|field| field.parse::<f64>().is_ok());
    numbers.count() == LIMIT.1
}

/// Rows of numbers could also be those of a table with tabs, which has a title for its submit times.
pub fn is_swf(text: &str) -> bool {
    let mut lines = text.lines().take(PREAMBLE_LINES).filter(|line| !line.starts_with(';'));
    lines
        .find(|line| is_a_row(line) || line.matches('\t').count() >= LIMIT.1 - 1 && line.contains(char::is_alphabetic))
        .is_some_and(is_a_row)
}

pub fn rows<'a>(
    source: &'a Arc<str>,
    text: &'a str,
    queue_by: Option<&str>,
) -> Result<impl Iterator<Item = (Origin, Result<Row, Reject>)> + use<'a>, Error> {
    let field = |wanted: &str| {
        let cause = format!("SWF has no field for {wanted}, only user, group, queue and partition");
        let field = QUEUES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        field.ok_or(Error::Header { origin: Origin { source: source.clone(), line: 1 }, cause })
    };
    let queue = queue_by.map(field).transpose()?;
    let is_title = |line: &str| line.split_whitespace().filter(|field| field.parse::<f64>().is_ok()).count() < GIVEN.1;
    let lines = text.lines().zip(1..).skip_while(move |(line, _)| is_title(line));
    let lines = lines.map(|(line, number)| (line.split(';').next().unwrap_or_default().trim(), number));
    let rows = lines.filter(|(line, _)| !line.is_empty());
    Ok(rows.map(move |(text, line)| (Origin { source: source.clone(), line }, row(text, queue))))
}

fn row(line: &str, queue: Option<Field>) -> Result<Row, Reject> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let notation = Notation::new("", b' ');
    // What is unknown is written as -1.
    let read = |(name, number): Field, parse: &dyn Fn(f64, &str) -> Result<u64, String>| {
        let text = fields.get(number - 1).ok_or_else(|| Reject::Broken(format!("the row ends before its {name}")))?;
        let value = notation.number(text).and_then(|number| (number >= 0.0).then(|| parse(number, text)).transpose());
        value.map_err(|cause| broken(name, text, &cause))
    };
    let processors =
        |field| read(field, &|number, _| size(number).map(u64::from)).map(|count| count.filter(|count| *count > 0));
    let gpus = processors(ASKED)?.or(processors(GIVEN)?).unwrap_or(0) as u32;
    let queue = queue
        .and_then(|(name, number)| fields.get(number - 1).filter(|id| **id != "-1").map(|id| format!("{name}-{id}")));
    Ok(Row {
        name: fields[0].to_owned(),
        submitted: read(SUBMITTED, &|_, text| notation.time(text))?.ok_or(Reject::Skip("it has no submit time"))?,
        duration: read(RUN_TIME, &|seconds, _| span(seconds))?.unwrap_or(0),
        limit: read(LIMIT, &|seconds, _| span(seconds))?.map_or(Limit::Unstated, Limit::Of),
        priority: 0,
        kind: JobKind { queue, gpus, ..JobKind::default() },
        has_gpu_fraction: false,
    })
}
