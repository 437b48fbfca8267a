//! CSV with a row for each job.

use std::io;

use muster_engine::Time;

use super::comparison::pairs;
use super::summary::{rounded, seconds};
use crate::history::{History, Job};

const FIRST: [&str; 5] = ["name", "size", "submitted", "started", "finished"];
const REST: [&str; 8] = ["waited", "first_started", "preemptions", "lost_gpu_seconds", "queue", "pods", "nodes", "why"];

pub fn write(histories: &[History], out: &mut dyn io::Write) -> io::Result<()> {
    write_rows(histories, out).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })
}

fn write_rows(histories: &[History], out: &mut dyn io::Write) -> csv::Result<()> {
    let (baseline, mut writer) = (&histories[0], csv::Writer::from_writer(out));
    let header = FIRST.iter().chain(&REST).map(|title| (*title).to_owned());
    let Some(other) = histories.get(1) else {
        writer.write_record(header)?;
        baseline.jobs.iter().try_for_each(|job| writer.write_record(row(baseline, job)))?;
        return Ok(writer.flush()?);
    };
    // The second run has the same first three.
    let again = header.clone().skip(3).map(|title| format!("alternative_{title}"));
    writer.write_record(header.chain(again))?;
    for (job, twin) in pairs(baseline, other) {
        let again = twin.map(|twin| row(other, twin)).unwrap_or_default();
        writer.write_record(row(baseline, job).into_iter().chain(again.into_iter().skip(3)))?;
    }
    Ok(writer.flush()?)
}

fn row(history: &History, job: &Job) -> [String; FIRST.len() + REST.len()] {
    let time = |time: Option<Time>| {
        time.map(|time| seconds(time.0.saturating_sub(history.origin.0)).to_string()).unwrap_or_default()
    };
    let nodes: Vec<&str> = job.nodes.iter().map(|node| history.node_name(*node)).collect();
    [
        text(&job.name),
        job.size.to_string(),
        time(Some(job.submitted)),
        time(job.started),
        time(job.finished),
        job.started.map(|_| seconds(job.waited).to_string()).unwrap_or_default(),
        time(job.first_started),
        job.preemptions.to_string(),
        rounded(job.lost / 1e3).to_string(),
        text(history.queues.get_index(job.queue).map_or("", |(name, _)| name)),
        job.pods.to_string(),
        text(&nodes.join(" ")),
        text(job.why.as_deref().unwrap_or_default()),
    ]
}

/// A spreadsheet would run a cell that starts like a formula.
fn text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.to_owned() }
}
