//! The answers as text for a terminal.

use std::fmt;

use muster_api::text::printable;
use muster_engine::Time;

use crate::model::*;

/// A wider cell sticks out of its column. A namespace and a name fit, and formatting panics on a width past 65,535.
const WIDEST_COLUMN: usize = 340;

/// Paragraphs, in which users' text stays text.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, text: impl fmt::Display) {
        self.0 += printable(&text.to_string()).trim_end();
        self.0.push('\n');
    }

    fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Nothing is written without rows.
    fn table<const N: usize>(
        &mut self,
        indent: &str,
        head: Option<[&str; N]>,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut rows = Vec::from_iter(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
        rows.splice(
            ..0,
            head.filter(|_| !rows.is_empty()).map(|head| head.map(str::to_owned)).into_iter().collect::<Vec<_>>(),
        );
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).filter(|it| *it <= WIDEST_COLUMN).max().unwrap_or(0)
        };
        // A long last cell must not pad every row.
        let widths: [usize; N] = std::array::from_fn(|column| if column + 1 < N { width(column) } else { 0 });
        for row in &rows {
            let cells = Vec::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")));
            self.line(format_args!("{indent}{}", cells.join("   ")));
        }
    }

    fn section(&mut self, title: &str, lines: impl IntoIterator<Item = String>) {
        for (index, line) in lines.into_iter().enumerate() {
            if index == 0 {
                self.gap();
                self.line(title);
            }
            self.line(format_args!("  {line}"));
        }
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |it| it.to_string())
}

impl Account {
    /// As text, at a time.
    pub fn text(&self, now: Time) -> String {
        let mut page = Page::default();
        page.line(self.summary.headline());
        page.gap();
        page.table("", None, self.facts(now).into_iter().map(|(title, text)| [title.to_owned(), text]));
        page.section("Other flavors", self.other_flavors.iter().cloned());
        self.write_quota(&mut page);
        self.funnel.iter().for_each(|funnel| funnel.write(&mut page));
        self.outlook(now).into_iter().for_each(|(title, lines)| page.section(&title, lines));
        format!("{}\n", page.0.trim_end())
    }

    fn write_quota(&self, page: &mut Page) {
        let row = |it: &Need| {
            [
                or_dash(it.flavor.as_ref()),
                it.resource.clone(),
                it.wanted.clone(),
                it.free.clone(),
                it.borrowable.clone(),
            ]
        };
        page.gap();
        page.table("", Some(["FLAVOR", "RESOURCE", "WANTED", "FREE", "BORROWABLE"]), self.quota.iter().map(row));
        self.quota.iter().map(Need::holders).for_each(|(title, lines)| page.section(&title, lines));
    }
}

impl Funnel {
    fn write(&self, page: &mut Page) {
        page.gap();
        page.line(self.title());
        page.table(
            "  ",
            None,
            self.filters.iter().map(|it| [it.removed.to_string(), it.cause.clone(), format!("{} left", it.left)]),
        );
        page.line(format_args!("  {}", self.verdict()));
    }
}

impl Overview {
    /// As text, at a time.
    pub fn text(&self, now: Time) -> String {
        let mut page = Page::default();
        page.table("", Some(["QUEUE", "RUNNING", "WAITING", "FLAVOR", "RESOURCE", "USED", "QUOTA"]), self.queue_rows());
        page.gap();
        let row = |it: &Summary| {
            let queue = it.queue_name();
            let [pods, gpus] = [it.pods.into(), it.accelerators].map(|count| or_dash((count > 0).then_some(count)));
            let (state, why) = (it.state.name().to_owned(), it.remark());
            [it.subject.to_string(), or_dash(queue), state, pods, gpus, or_dash(it.age(now)), or_dash(it.position), why]
        };
        page.table(
            "",
            Some(["JOB", "QUEUE", "STATE", "PODS", "GPUS", "FOR", "PLACE", "WHY"]),
            self.jobs.iter().map(row),
        );
        if self.jobs.is_empty() {
            page.line("No job runs or waits.");
        }
        self.accelerators.write(&mut page);
        format!("{}\n", page.0.trim_end())
    }

    /// A cohort has a row of its own above its first queue.
    fn queue_rows(&self) -> Vec<[String; 7]> {
        let (mut rows, mut path) = (Vec::new(), Vec::<&String>::new());
        let titled = |name: &str, depth: usize| {
            std::array::from_fn(|at| if at == 0 { "  ".repeat(depth) + name } else { String::new() })
        };
        for queue in &self.queues {
            let shared = path.iter().zip(&queue.parents).take_while(|(a, b)| **a == *b).count();
            rows.extend(queue.parents.iter().enumerate().skip(shared).map(|(depth, name)| titled(name, depth)));
            path = queue.parents.iter().chain([&queue.subject.name]).collect();
            let mut row: [String; 7] = titled(&queue.subject.name, queue.parents.len());
            [row[1], row[2]] = [queue.running, queue.waiting].map(|count| count.to_string());
            for it in &queue.quota {
                [row[3], row[4], row[5], row[6]] =
                    [or_dash(it.flavor.as_ref()), it.resource.clone(), it.used.clone(), or_dash(it.quota.as_ref())];
                rows.push(std::mem::take(&mut row));
            }
            rows.extend(queue.quota.is_empty().then_some(row));
        }
        rows
    }
}

impl Accelerators {
    fn write(&self, page: &mut Page) {
        if self.total > 0 {
            page.gap();
            let stranded = self.stranded_count();
            page.line(format_args!("GPUs: {} in all, {} free, {stranded} of those stranded", self.total, self.free));
        }
        self.strandings().iter().for_each(|line| page.line(format_args!("  {line}")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_cell_pads_no_other_row() {
        let (mut page, huge) = (Page::default(), "a".repeat(70_000));
        page.table("", Some(["QUEUE", "PODS"]), [[huge.clone(), "1".to_owned()], ["b".to_owned(), "2".to_owned()]]);
        assert_eq!(page.0, format!("QUEUE   PODS\n{huge}   1\nb       2\n"));
    }
}
