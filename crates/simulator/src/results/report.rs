//! The page. It has no script, and its size does not depend on the number of jobs.

use std::io;

use askama::Template;

use super::Results;
use super::charts::{Chart, HALF, Plot, WIDE};
use super::sheets::{self, Mood, Sheet};
use super::words::{amount, count, name, percent, span};
use crate::history::{History, Load};
use crate::trace::Millis;

/// The queues that get charts: those with the most jobs.
const QUEUES: usize = 12;

#[derive(Template)]
#[template(path = "report.html")]
struct Report {
    headline: String,
    /// The names of the runs.
    runs: Vec<String>,
    cards: Vec<Card>,
    verdict: Option<String>,
    changes: Vec<Sheet>,
    cluster: [Chart; 2],
    queues: Vec<(String, [Chart; 2])>,
    queues_left_out: usize,
    distribution: Chart,
    waits: Vec<Sheet>,
    nodes: Vec<Chart>,
    leftovers: Vec<Sheet>,
}

/// A figure of each run.
struct Card {
    title: &'static str,
    figures: Vec<String>,
}

impl Mood {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Better => "better",
            Self::Worse => "worse",
        }
    }
}

/// `loads` are by run, each with the limit on its use.
fn charts(loads: &[Option<(&Load, Option<u64>)>], limit: &str, frame: (f64, Millis)) -> [Chart; 2] {
    let used: Vec<_> = loads.iter().map(|each| each.map(|(load, limit)| Plot { series: &load.used, limit })).collect();
    let backlog: Vec<_> =
        loads.iter().map(|each| each.map(|(load, _)| Plot { series: &load.backlog, limit: None })).collect();
    let against = if used.iter().flatten().any(|plot| plot.limit.is_some()) {
        format!(", against {limit} (dashed)")
    } else {
        String::new()
    };
    [
        Chart::over_time(&format!("GPUs in use{against}"), "used", &used, frame),
        Chart::over_time("Backlog: GPUs that waiting jobs want", "backlog", &backlog, frame),
    ]
}

fn cards(results: &Results) -> Vec<Card> {
    let card = |title, figure: &dyn Fn(&super::Summary) -> Option<String>| Card {
        title,
        figures: results.summaries.iter().map(|run| figure(run).unwrap_or_else(|| "-".to_owned())).collect(),
    };
    vec![
        card("Utilisation", &|run| Some(percent(run.utilisation))),
        card("Mean wait", &|run| Some(span(run.all.wait?.mean))),
        card("90% start within", &|run| Some(span(run.all.wait?.p90))),
        card("GPU-hours lost", &|run| Some(amount(run.all.lost_gpu_hours))),
        card("Never ran", &|run| Some(count(run.all.never_ran))),
    ]
}

pub fn write(results: &Results, out: &mut dyn io::Write) -> io::Result<()> {
    let (histories, first) = (&results.histories, &results.summaries[0]);
    let span = histories.iter().map(History::span).max().unwrap_or(0).max(1);
    let mut queues: Vec<_> = first.queues.iter().map(|queue| &queue.named).collect();
    queues.sort_by_key(|queue| std::cmp::Reverse(queue.figures.jobs));
    // One queue with no quota would repeat the cluster's charts.
    queues.retain(|_| first.queues.len() > 1 || first.queues[0].quota.is_some());
    let of_queue = |title: &str| {
        let loads: Vec<_> =
            histories.iter().map(|history| history.queues.get(title).map(|queue| (&queue.load, queue.quota))).collect();
        (name(title), charts(&loads, "nominal quota", (HALF, span)))
    };
    let loads: Vec<_> = histories.iter().map(|history| Some((&history.load, Some(history.capacity())))).collect();
    let timeline = |history: &History| {
        let run = if histories.len() > 1 { format!(" ({})", name(&history.label)) } else { String::new() };
        Chart::of_nodes(format!("The darker, the more of their GPUs are in use{run}"), history, span)
    };
    let shown = |sheets: Vec<Sheet>| sheets.into_iter().filter(|sheet| !sheet.rows.is_empty()).collect();
    let verdict = results.comparison.as_ref().zip(histories.last()).map(|(comparison, second)| {
        let (all, label) = (&comparison.all, name(&second.label));
        format!(
            "With {label}, {} of {} jobs are better off and {} are worse off.",
            count(all.gain),
            count(all.jobs),
            count(all.lose)
        )
    });
    let report = Report {
        headline: sheets::headline(results),
        runs: histories.iter().map(|history| name(&history.label)).collect(),
        cards: cards(results),
        changes: verdict.iter().map(|_| sheets::overview(results)).chain(sheets::changes(results)).collect(),
        verdict,
        cluster: charts(&loads, "capacity", (WIDE, span)),
        queues: queues.iter().take(QUEUES).map(|queue| of_queue(&queue.name)).collect(),
        queues_left_out: queues.len().saturating_sub(QUEUES),
        distribution: Chart::of_waits(histories),
        waits: shown(sheets::waits(results).into_iter().chain(sheets::longest(results)).collect()),
        nodes: histories.iter().map(timeline).collect(),
        leftovers: shown(sheets::leftovers(results)),
    };
    report.write_into(out)
}
