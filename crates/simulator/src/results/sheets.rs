//! The tables that the terminal and the report both show.

use std::cmp::Reverse;
use std::fmt;

use muster_api::text::printable;

use super::Results;
use super::comparison::Change;
use super::summary::{Named, Summary, Waits, seconds};
use super::words::{amount, count, name, percent, span};

/// A table lists at most this many queues, the busiest, and this many of anything else.
const QUEUES: usize = 40;
const FEW: usize = 10;
const NONE: &str = "-";

pub struct Sheet {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// The columns that hold words. The others hold numbers.
    pub prose: &'static [usize],
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    pub mood: Mood,
}

#[derive(Clone, Copy, Default)]
pub enum Mood {
    #[default]
    Plain,
    Better,
    Worse,
}

/// Which way a figure should go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wish {
    Higher,
    Lower,
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, mood: Mood::Plain }
    }
}

impl Sheet {
    fn new(title: impl Into<String>, header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let header = header.iter().map(|title| name(title)).collect();
        Self { title: title.into(), header, rows: rows.into_iter().collect(), prose: &[0] }
    }

    pub fn is_prose(&self, column: usize) -> bool {
        self.prose.contains(&column)
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = self.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text)).collect());
        let header = self
            .header
            .iter()
            .any(|title| !title.is_empty())
            .then(|| self.header.iter().map(|title| printable(title)).collect());
        let lines: Vec<Vec<String>> = header.into_iter().chain(body).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        writeln!(f, "{}", printable(&self.title))?;
        for line in &lines {
            let cell = |(column, (text, width)): (usize, (&String, &usize))| {
                let padding = " ".repeat(width - text.chars().count());
                if self.is_prose(column) { format!("  {text}{padding}") } else { format!("  {padding}{text}") }
            };
            writeln!(f, "{}", line.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

fn cells<const N: usize>(texts: [String; N]) -> Vec<Cell> {
    texts.into_iter().map(Cell::from).collect()
}

fn change(before: f64, after: f64, wish: Wish, word: fn(f64) -> String) -> Cell {
    if before == after {
        return NONE.to_owned().into();
    }
    let mood = if (after > before) == (wish == Wish::Higher) { Mood::Better } else { Mood::Worse };
    Cell { text: format!("{}{}", if after > before { '+' } else { '-' }, word((after - before).abs())), mood }
}

pub fn headline(results: &Results) -> String {
    let Summary { all, nodes, gpus, span: seconds, .. } = &results.summaries[0];
    let some = |number: u64, noun: &str| format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" });
    let (jobs, nodes, gpus) = (some(all.jobs as u64, "job"), some(*nodes as u64, "node"), some(*gpus, "GPU"));
    format!("{jobs} on {nodes} with {gpus}, over {}", span(*seconds))
}

pub fn overview(results: &Results) -> Sheet {
    type Line = (&'static str, fn(&Summary) -> Option<f64>, fn(f64) -> String, Wish);
    let lines: [Line; 11] = [
        ("Utilisation", |run| Some(run.utilisation), percent, Wish::Higher),
        ("Mean wait", |run| Some(run.all.wait?.mean), span, Wish::Lower),
        ("Median wait", |run| Some(run.all.wait?.p50), span, Wish::Lower),
        ("90th percentile wait", |run| Some(run.all.wait?.p90), span, Wish::Lower),
        ("99th percentile wait", |run| Some(run.all.wait?.p99), span, Wish::Lower),
        ("Longest wait", |run| Some(run.all.wait?.max), span, Wish::Lower),
        ("Preemptions", |run| Some(run.all.preemptions as f64), amount, Wish::Lower),
        ("GPU-hours lost to them", |run| Some(run.all.lost_gpu_hours), amount, Wish::Lower),
        ("Jobs that finished", |run| Some(run.all.finished as f64), amount, Wish::Higher),
        ("Jobs that never ran", |run| Some(run.all.never_ran as f64), amount, Wish::Lower),
        ("Time to the last end", |run| Some(run.span), span, Wish::Lower),
    ];
    let row = |(title, figure, word, wish): Line| {
        let figures: Vec<Option<f64>> = results.summaries.iter().map(figure).collect();
        let mut row = cells([title.to_owned()]);
        row.extend(figures.iter().map(|figure| figure.map_or(NONE.to_owned(), word).into()));
        if let [before, after] = figures[..] {
            let mut cell =
                before.zip(after).map(|(before, after)| change(before, after, wish, word)).unwrap_or_default();
            cell.text = cell.text.replace('%', " points");
            row.push(cell);
        }
        row
    };
    match &results.summaries[..] {
        [first, second] => Sheet::new("Overview", &["", &first.label, &second.label, "change"], lines.map(row)),
        runs => Sheet::new(format!("Overview ({})", runs[0].label), &["", ""], lines.map(row)),
    }
}

/// The busiest, in their order, and a title that says if there are more.
fn busiest<'a, T>(
    title: String,
    all: impl IntoIterator<Item = &'a T>,
    jobs: impl Fn(&T) -> usize,
) -> (String, Vec<&'a T>) {
    let mut all: Vec<(usize, &T)> = all.into_iter().enumerate().collect();
    let title =
        if all.len() > QUEUES { format!("{title}: the {QUEUES} busiest of {}", count(all.len())) } else { title };
    all.sort_by_key(|(_, each)| Reverse(jobs(each)));
    all.truncate(QUEUES);
    all.sort_by_key(|(index, _)| *index);
    (title, all.into_iter().map(|(_, each)| each).collect())
}

pub fn changes(results: &Results) -> Vec<Sheet> {
    let (Some(comparison), [first, second]) = (&results.comparison, &results.summaries[..]) else { return Vec::new() };
    let row = |Change { name: title, jobs, gain, lose, mean_wait }: &Change| {
        let [before, after] = mean_wait.map_or([NONE; 2].map(String::from), |waits| waits.map(span));
        let mut row = cells([name(title), count(*jobs), count(*gain), count(*lose), before, after]);
        row.push(mean_wait.map(|[before, after]| change(before, after, Wish::Lower, span)).unwrap_or_default());
        row
    };
    let sheet = |(by, column, all): (&str, &str, &Vec<Change>)| {
        let (title, all) = busiest(format!("Who gains and who loses, with mean waits, by {by}"), all, |each| each.jobs);
        Sheet::new(
            title,
            &[column, "jobs", "gain", "lose", &first.label, &second.label, "change"],
            all.into_iter().map(row),
        )
    };
    [("queue", "queue", &comparison.queues), ("size", "GPUs", &comparison.sizes)].map(sheet).into()
}

fn of_run(results: &Results, title: &str, run: &Summary) -> String {
    if results.summaries.len() > 1 { format!("{title} ({})", run.label) } else { title.to_owned() }
}

pub fn waits(results: &Results) -> Vec<Sheet> {
    let row = |Named { name: title, figures }: &Named| {
        let waits = figures.wait.map(|Waits { mean, p50, p90, p99, max }| [mean, p50, p90, p99, max].map(span));
        let mut row = cells([name(title), count(figures.jobs)]);
        row.extend(cells(waits.unwrap_or([NONE; 5].map(String::from))));
        row.extend(cells([count(figures.preemptions), amount(figures.lost_gpu_hours), count(figures.never_ran)]));
        row
    };
    let sheet = |run, (by, column), all: Vec<&Named>| {
        let (title, all) = busiest(of_run(results, &format!("Waits by {by}"), run), all, |each| each.figures.jobs);
        let header =
            [column, "jobs", "mean", "median", "90%", "99%", "longest", "preempted", "lost GPU-h", "never ran"];
        Sheet::new(title, &header, all.into_iter().map(row))
    };
    let by_queue = results
        .summaries
        .iter()
        .map(|run| sheet(run, ("queue", "queue"), run.queues.iter().map(|each| &each.named).collect()));
    by_queue
        .chain(results.summaries.iter().map(|run| sheet(run, ("size", "GPUs"), run.sizes.iter().collect())))
        .collect()
}

/// The jobs that waited longest in each run.
pub fn longest(results: &Results) -> Vec<Sheet> {
    let sheet = |(history, run): (&crate::history::History, &Summary)| {
        let mut jobs: Vec<_> = history.jobs.iter().filter(|job| job.started.is_some()).collect();
        jobs.sort_by_key(|job| Reverse(job.waited));
        let rows = jobs.into_iter().take(FEW).map(|job| {
            let queue = history.queues.get_index(job.queue).map_or("", |(name, _)| name);
            cells([name(&job.name), name(queue), count(job.size), span(seconds(job.waited)), count(job.preemptions)])
        });
        Sheet {
            prose: &[0, 1],
            ..Sheet::new(
                of_run(results, "The longest waits", run),
                &["job", "queue", "GPUs", "wait", "preempted"],
                rows,
            )
        }
    };
    results.histories.iter().zip(&results.summaries).map(sheet).collect()
}

/// The jobs that did not finish, and the input that was left out.
pub fn leftovers(results: &Results) -> Vec<Sheet> {
    let reasons = results.summaries.iter().map(|run| {
        let rows = run
            .reasons
            .iter()
            .take(FEW)
            .map(|each| cells([count(each.jobs), name(&each.examples[0]), each.why.clone()]));
        let rest = run.all.jobs - run.all.finished - run.reasons.iter().take(FEW).map(|each| each.jobs).sum::<usize>();
        let rest =
            (rest > 0).then(|| cells([count(rest), String::new(), "Other reasons, which --per-job lists".to_owned()]));
        let title = of_run(results, "Jobs that never ran or did not finish", run);
        Sheet { prose: &[1, 2], ..Sheet::new(title, &["jobs", "such as", "why"], rows.chain(rest)) }
    });
    let skipped = results.skipped.iter().map(|each| cells([count(each.count), each.cause.clone()]));
    reasons
        .chain([Sheet { prose: &[1], ..Sheet::new("Skipped rows and objects", &["count", "why"], skipped) }])
        .collect()
}
