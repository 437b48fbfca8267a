//! The geometry of the report's charts. Only numbers go into paths, and all text is escaped by the template.

use std::fmt::Write;

use super::summary::seconds;
use super::words::{amount, name};
use crate::history::{History, Series};
use crate::trace::Millis;

/// The room around a plot, for its labels.
const LEFT: f64 = 52.0;
const TOP: f64 = 16.0;
const RIGHT: f64 = 22.0;
const BOTTOM: f64 = 24.0;
/// The room for the names of nodes.
const NAMES: f64 = 150.0;
pub const WIDE: f64 = 1000.0;
pub const HALF: f64 = 490.0;
/// The shades of the timeline, beside that for idle.
const SHADES: f64 = 5.0;
/// The longest wait of each bar but the last, in seconds.
const WAITS: [(f64, &str); 9] = [
    (0.0, "none"),
    (60.0, "to 1 min"),
    (600.0, "to 10 min"),
    (3600.0, "to 1 h"),
    (14_400.0, "to 4 h"),
    (43_200.0, "to 12 h"),
    (86_400.0, "to 1 d"),
    (259_200.0, "to 3 d"),
    (604_800.0, "to 7 d"),
];

pub struct Chart {
    pub title: String,
    pub width: f64,
    pub height: f64,
    pub shapes: Vec<Shape>,
    pub labels: Vec<Label>,
    left: f64,
}

pub struct Shape {
    pub class: String,
    pub path: String,
}

pub struct Label {
    pub x: f64,
    pub y: f64,
    pub anchor: &'static str,
    pub text: String,
}

/// One run's part in a chart over time, and the limit to draw it against.
pub struct Plot<'a> {
    pub series: &'a Series,
    pub limit: Option<u64>,
}

/// A round step that divides `most` into at most `parts`.
fn step(most: f64, parts: f64) -> f64 {
    let power = 10_f64.powi((most / parts).log10().floor() as i32);
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|step| most / step <= parts).unwrap_or(10.0 * power)
}

impl Chart {
    fn new(title: impl Into<String>, width: f64, height: f64, left: f64) -> Self {
        Self { title: title.into(), width, height, shapes: Vec::new(), labels: Vec::new(), left }
    }

    /// Where a part of the plot's width or height is.
    fn x(&self, part: f64) -> f64 {
        ((self.left + part * (self.width - self.left - RIGHT)) * 10.0).round() / 10.0
    }

    fn y(&self, part: f64) -> f64 {
        ((self.height - BOTTOM - part * (self.height - TOP - BOTTOM)) * 10.0).round() / 10.0
    }

    fn draw(&mut self, class: impl Into<String>, path: String) {
        self.shapes.push(Shape { class: class.into(), path });
    }

    fn label_left(&mut self, part: f64, text: String) {
        self.labels.push(Label { x: self.left - 6.0, y: self.y(part) + 4.0, anchor: "end", text });
    }

    fn label_below(&mut self, part: f64, text: String) {
        self.labels.push(Label { x: self.x(part), y: self.height - 6.0, anchor: "middle", text });
    }

    fn level(&self, part: f64) -> String {
        format!("M{} {}H{}", self.x(0.0), self.y(part), self.x(1.0))
    }

    fn rectangle(&self, [left, right]: [f64; 2], [low, high]: [f64; 2]) -> String {
        format!("M{0} {1}H{2}V{3}H{0}Z", self.x(left), self.y(low), self.x(right), self.y(high))
    }

    /// Draws the upright axis, and returns the amount at its top.
    fn scale(&mut self, most: f64, unit: &str) -> f64 {
        let step = step(most.max(1.0), 4.0).max(1.0);
        let lines = (most / step).ceil().max(1.0);
        for part in (0..=lines as u32).map(|line| f64::from(line) / lines) {
            self.draw("grid", self.level(part));
            self.label_left(part, format!("{}{unit}", amount((part * lines * step).round())));
        }
        lines * step
    }

    fn time_axis(&mut self, span: Millis) {
        let total = seconds(span);
        let (unit, suffix) = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")]
            .into_iter()
            .find(|(unit, _)| total >= 3.0 * unit)
            .unwrap_or((1.0, "s"));
        let step = step((total / unit).max(1.0), (self.width / 100.0).floor()).max(1.0);
        for tick in (0..).map(|index| f64::from(index) * step).take_while(|tick| tick * unit <= total) {
            self.label_below(tick * unit / total, format!("{} {suffix}", amount(tick)));
        }
    }

    /// The first plot is filled and the second is a line. `tone` is the class that colours the first.
    pub fn over_time(title: &str, tone: &str, plots: &[Option<Plot>], (width, span): (f64, Millis)) -> Self {
        let mut chart = Self::new(title, width, if width == WIDE { 210.0 } else { 150.0 }, LEFT);
        let amounts = plots
            .iter()
            .flatten()
            .flat_map(|plot| plot.series.steps().map(|(.., mean)| mean).chain(plot.limit.map(|limit| limit as f64)));
        let top = chart.scale(amounts.fold(0.0, f64::max), "");
        chart.time_axis(span);
        for (plot, (class, limit_class)) in plots.iter().zip([(tone, "limit"), ("second", "limit second")]) {
            let Some(Plot { series, limit }) = plot else { continue };
            let (mut path, mut last) = (format!("M{} {}", chart.x(0.0), chart.y(0.0)), None);
            for (from, to, mean) in series.steps() {
                if last.replace((chart.y(mean / top), to)).is_none_or(|(y, _)| y != chart.y(mean / top)) {
                    _ = write!(path, "H{}V{}", chart.x(from as f64 / span as f64), chart.y(mean / top));
                }
            }
            _ = write!(path, "H{}V{}", chart.x(last.map_or(0.0, |(_, to)| to as f64 / span as f64)), chart.y(0.0));
            chart.draw(class, path);
            if let Some(limit) =
                limit.filter(|_| class == tone || plots[0].as_ref().is_none_or(|first| first.limit != *limit))
            {
                chart.draw(limit_class, chart.level(limit as f64 / top));
            }
        }
        chart
    }

    pub fn of_waits(histories: &[History]) -> Self {
        let shares = |history: &History| {
            let mut jobs = [0.0; WAITS.len() + 1];
            let waits = history.jobs.iter().filter(|job| job.started.is_some()).map(|job| seconds(job.waited));
            waits.for_each(|wait| jobs[WAITS.partition_point(|(longest, _)| *longest < wait)] += 1.0);
            let all: f64 = jobs.iter().sum();
            jobs.map(|jobs| 100.0 * jobs / all.max(1.0))
        };
        let runs: Vec<_> = histories.iter().map(shares).collect();
        // Most jobs often start at once, and a bar for them would dwarf the rest.
        let at_once: Vec<String> = runs.iter().map(|shares| format!("{}%", amount(shares[0]))).collect();
        let title = format!("Share of jobs, by their wait. {} did not wait at all", at_once.join(" and "));
        let mut chart = Self::new(title, WIDE, 220.0, LEFT);
        let top = chart
            .scale((runs.iter().flat_map(|shares| &shares[1..]).copied().fold(0.0, f64::max) * 1.1).min(100.0), "%");
        let (slot, bars) = (1.0 / WAITS.len() as f64, runs.len() as f64);
        for (index, title) in WAITS.iter().map(|(_, title)| *title).chain(["longer"]).enumerate().skip(1) {
            chart.label_below((index as f64 - 0.5) * slot, title.to_owned());
            for ((shares, class), bar) in
                runs.iter().zip(["bar", "bar second"]).zip([0.0, 1.0]).filter(|((shares, _), _)| shares[index] > 0.0)
            {
                let [left, right] = [bar, bar + 1.0].map(|edge| (index as f64 - 0.9 + 0.8 * edge / bars) * slot);
                chart.draw(class, chart.rectangle([left, right], [0.0, shares[index] / top]));
                let text =
                    if shares[index] < 0.05 { "<0.1%".to_owned() } else { format!("{}%", amount(shares[index])) };
                chart.labels.push(Label {
                    x: chart.x(left.midpoint(right)),
                    y: chart.y(shares[index] / top) - 4.0,
                    anchor: "middle",
                    text,
                });
            }
        }
        chart
    }

    /// A row for each band of nodes, shaded by how much of it is used.
    pub fn of_nodes(title: String, history: &History, span: Millis) -> Self {
        let rows = history.bands.len() as f64;
        let mut chart = Self::new(title, WIDE, TOP + BOTTOM + (rows * 18.0).clamp(36.0, 320.0), NAMES);
        chart.draw("shade0", chart.rectangle([0.0, 1.0], [0.0, 1.0]));
        chart.time_axis(span);
        let mut paths = vec![String::new(); SHADES as usize + 1];
        for (row, band) in history.bands.iter().enumerate() {
            let [low, high] = [0.94, 0.06].map(|edge| 1.0 - (row as f64 + edge) / rows);
            let shade = |mean: f64| (mean / band.capacity.max(1) as f64 * SHADES - 1e-9).ceil().min(SHADES) as usize;
            let steps: Vec<_> = band.used.steps().map(|(from, to, mean)| (from, to, shade(mean))).collect();
            for same in steps.chunk_by(|a, b| a.2 == b.2) {
                let times = [same[0].0, same[same.len() - 1].1].map(|time| time as f64 / span as f64);
                paths[same[0].2] += &chart.rectangle(times, [low, high]);
            }
            if row % history.bands.len().div_ceil(20) == 0 {
                let first = name(history.node_name(band.first));
                chart.label_left(
                    low.midpoint(high),
                    if band.nodes > 1 { format!("{first} +{}", band.nodes - 1) } else { first },
                );
            }
        }
        paths.into_iter().enumerate().skip(1).for_each(|(shade, path)| chart.draw(format!("shade{shade}"), path));
        chart
    }
}
