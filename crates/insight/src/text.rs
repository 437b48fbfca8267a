//! The answers as text for a terminal.

use std::collections::BTreeMap;
use std::fmt;

use muster_api::text::{counted, listed, printable};
use muster_engine::Time;
use muster_translate::{meta, wording};

use crate::model::*;

/// So many nodes are named in one line.
const MOST_NODES: usize = 12;
/// A wider cell sticks out of its column. A namespace and a name fit, and formatting panics on a width past 65,535.
const WIDEST_COLUMN: usize = 340;

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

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

impl Summary {
    fn headline(&self) -> String {
        let predicate = match (self.state, &self.cause) {
            (State::Unplaceable, _) => "has quota, and fits nowhere",
            (State::Ready, _) => "could start now",
            (State::Waiting, None) => "waits, and no reason is recorded",
            (State::Waiting, _) => "waits",
            (State::Running, None) => "runs",
            (State::Running, _) => "runs, and a part of it waits",
            (State::Stopping, _) => "is being stopped",
            (State::Ended, _) => "has ended",
        };
        let cause = self.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        format!("{} {predicate}{cause}", self.subject)
    }

    fn age(&self, now: Time) -> Option<String> {
        self.since.map(|since| wording::span(now.since(since.0)))
    }
}

impl Account {
    /// As text, at a time.
    pub fn text(&self, now: Time) -> String {
        let mut page = Page::default();
        page.line(self.summary.headline());
        page.gap();
        page.table("", None, self.facts(now).into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])));
        page.section("Other flavors", self.other_flavors.iter().cloned());
        self.write_quota(&mut page);
        self.funnel.iter().for_each(|funnel| funnel.write(&mut page));
        let remedies = self.remedies.as_ref().map(|all| Vec::from_iter(all.iter().map(Suggestion::sentence)));
        page.section("What would make it start now", or_else(remedies, "No single change to the job would"));
        page.section("Preemption", or_else(self.perils.clone(), "No job may preempt it as things stand"));
        let eviction =
            self.eviction.iter().flat_map(|it| it.by.iter().map(|by| format!("By {by}")).chain([it.message.clone()]));
        page.section("It was evicted", eviction);
        format!("{}\n", page.0.trim_end())
    }

    fn facts(&self, now: Time) -> [(&'static str, Option<String>); 7] {
        let Summary { local_queue, queue, state, pods, accelerators, position, estimated_start, .. } = &self.summary;
        let queues =
            local_queue.iter().map(|name| format!("LocalQueue {name}")).chain(queue.iter().map(Subject::to_string));
        let queues = Some(queues.collect::<Vec<_>>().join(", in ")).filter(|text| !text.is_empty());
        let with = if *accelerators > 0 {
            format!(", with {}", counted(*accelerators as usize, "accelerator"))
        } else {
            String::new()
        };
        let start = estimated_start.map_or("Unknown".to_owned(), |Moment(start)| {
            format!("About {}, in {}", meta::wire_time(start.max(now)).0, wording::span(start.since(now)))
        });
        let hold = if self.has_hold { ". What comes free first is held for it" } else { "" };
        let mut nodes = BTreeMap::<&String, usize>::new();
        self.nodes.iter().for_each(|node| *nodes.entry(node).or_default() += 1);
        let nodes =
            nodes.into_iter().map(|(node, pods)| if pods > 1 { format!("{node} ({pods} pods)") } else { node.clone() });
        [
            ("Queue", queues),
            ("Size", (*pods > 0).then(|| format!("{}{with}", counted(*pods as usize, "pod")))),
            ("Priority", self.priority.map(|it| it.to_string())),
            (
                if matches!(state, State::Waiting | State::Ready) { "Has waited" } else { "Has run" },
                self.summary.age(now).filter(|_| *state != State::Ended),
            ),
            ("Position", position.zip(self.queue_length).map(|(place, length)| format!("{place} of {length}"))),
            ("Start", position.map(|_| format!("{start}{hold}"))),
            ("Nodes", Some(listed(nodes, MOST_NODES)).filter(|text| !text.is_empty())),
        ]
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
        for need in &self.quota {
            let flavor = need.flavor.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
            let holder = |it: &Holder| format!("{} has {}, in {}", it.subject, it.amount, or_dash(it.queue.as_ref()));
            let more = (need.more_holders > 0).then(|| format!("and {} more", need.more_holders));
            page.section(
                &format!("Who has the {}{flavor}", need.resource),
                need.holders.iter().map(holder).chain(more),
            );
        }
    }
}

/// Some lines, or one that says that there are none.
fn or_else(lines: Option<Vec<String>>, none: &str) -> Vec<String> {
    lines.map(|lines| if lines.is_empty() { vec![none.to_owned()] } else { lines }).unwrap_or_default()
}

impl Funnel {
    fn write(&self, page: &mut Page) {
        let Self { nodes, wanted, found, level, best_domain, .. } = self;
        page.gap();
        page.line(format_args!("Of {}", counted(*nodes as usize, "node")));
        page.table(
            "  ",
            None,
            self.filters.iter().map(|it| [it.removed.to_string(), it.cause.clone(), format!("{} left", it.left)]),
        );
        let place = match (level, best_domain) {
            (Some(level), Some(domain)) => format!("The best {level}, {domain}, has"),
            (Some(level), None) => format!("Each {level} has"),
            (None, _) => "They have".to_owned(),
        };
        let (pods, short) = (counted(*wanted as usize, "pod"), wanted.saturating_sub(*found));
        page.line(format_args!("  {place} room for {found} of {pods}, which is {short} short"));
    }
}

impl Suggestion {
    fn sentence(&self) -> String {
        let flavors = (!self.flavors.is_empty()).then(|| format!("run in {}", self.flavors.join(" and ")));
        let victims = (self.victims > 0).then(|| format!("preempt {}", counted(self.victims, "job")));
        let outcome = Vec::from_iter(flavors.into_iter().chain(victims)).join(", and ");
        if outcome.is_empty() { self.text.clone() } else { format!("{}. It would {outcome}", self.text) }
    }
}

impl Overview {
    /// As text, at a time.
    pub fn text(&self, now: Time) -> String {
        let mut page = Page::default();
        page.table("", Some(["QUEUE", "RUNNING", "WAITING", "FLAVOR", "RESOURCE", "USED", "QUOTA"]), self.queue_rows());
        page.gap();
        let row = |it: &Summary| {
            let queue = it.queue.as_ref().map(|queue| &queue.name).or(it.local_queue.as_ref());
            let [pods, gpus] = [it.pods.into(), it.accelerators].map(|count| or_dash((count > 0).then_some(count)));
            let (state, why) = (format!("{:?}", it.state), it.cause.clone().unwrap_or_default());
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
        let mut causes = BTreeMap::<Stranding, Vec<&Stranded>>::new();
        self.stranded.iter().for_each(|it| causes.entry(it.cause).or_default().push(it));
        let sum = |nodes: &[&Stranded]| nodes.iter().map(|it| it.accelerators).fold(0, i64::saturating_add);
        if self.total > 0 {
            page.gap();
            let stranded = sum(&Vec::from_iter(&self.stranded));
            page.line(format_args!("GPUs: {} in all, {} free, {stranded} of those stranded", self.total, self.free));
        }
        for (cause, nodes) in causes {
            let words = match cause {
                Stranding::OutOfService => "on nodes that are cordoned or not ready",
                Stranding::Exhausted => "on nodes with no processors, memory or pods left",
                Stranding::Fragment => "in pieces too small for any pod that waits for room",
            };
            page.line(format_args!(
                "  {} {words}: {}",
                sum(&nodes),
                listed(nodes.iter().map(|it| it.node.clone()), MOST_NODES)
            ));
        }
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
