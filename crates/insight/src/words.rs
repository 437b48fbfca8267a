//! The sentences of the answers, which a terminal and a page both show.

use std::collections::BTreeMap;
use std::fmt;

use muster_api::text::{counted, listed};
use muster_engine::Time;
use muster_translate::{meta, wording};

use crate::model::*;

/// So many nodes are named in one line.
const MOST_NODES: usize = 12;
/// Which of the jobs that may be preempted are.
const CHOICE: &str =
    "Of the jobs that could make room, those of the lowest priority go first, then those that lose the least work";

/// A title and its lines, of which there may be none.
pub type Section = (String, Vec<String>);

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

impl Moment {
    /// How long before a time it was.
    pub fn before(self, now: Time) -> String {
        wording::span(now.since(self.0))
    }
}

impl Summary {
    /// How it stands and why, in one sentence.
    pub fn headline(&self) -> String {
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
        let place = self.worker.as_ref().map(|worker| format!(" on the worker {worker}")).unwrap_or_default();
        format!("{} {predicate}{place}{cause}", self.subject)
    }

    fn answers(&self) -> impl Iterator<Item = String> {
        self.workers.iter().map(|WorkerAnswer { name, answer }| format!("{name}: {answer}"))
    }

    /// Why it waits or where it runs, for a cell of a table.
    pub fn remark(&self) -> String {
        let place = self.worker.as_ref().map(|worker| format!("On the worker {worker}"));
        Vec::from_iter(place.into_iter().chain(self.cause.clone()).chain(self.answers())).join(". ")
    }

    /// That of its ClusterQueue or Queue, or else of its LocalQueue.
    pub fn queue_name(&self) -> Option<&String> {
        self.queue.as_ref().map(|queue| &queue.name).or(self.local_queue.as_ref())
    }

    /// How long it has waited or run.
    pub fn age(&self, now: Time) -> Option<String> {
        self.since.map(|since| since.before(now))
    }
}

impl Account {
    /// What is known of it that fits on a line, each with its title.
    pub fn facts(&self, now: Time) -> Vec<(&'static str, String)> {
        let Summary { local_queue, queue, state, pods, accelerators, position, estimated_start, .. } = &self.summary;
        let queues =
            local_queue.iter().map(|name| format!("LocalQueue {name}")).chain(queue.iter().map(Subject::to_string));
        let queues = Some(queues.collect::<Vec<_>>().join(", in ")).filter(|text| !text.is_empty());
        let with =
            if *accelerators > 0 { format!(", with {}", counted(*accelerators, "accelerator")) } else { String::new() };
        let start = estimated_start.map_or("Unknown".to_owned(), |Moment(start)| {
            format!("About {}, in {}", meta::wire_time(start.max(now)).0, wording::span(start.since(now)))
        });
        let hold = if self.has_hold { ". What comes free first is held for it" } else { "" };
        let mut nodes = BTreeMap::<&String, usize>::new();
        self.nodes.iter().for_each(|node| *nodes.entry(node).or_default() += 1);
        let nodes =
            nodes.into_iter().map(|(node, pods)| if pods > 1 { format!("{node} ({pods} pods)") } else { node.clone() });
        let all = [
            ("Queue", queues),
            ("Size", (*pods > 0).then(|| format!("{}{with}", counted(*pods, "pod")))),
            ("Priority", self.priority.map(|it| it.to_string())),
            (
                if matches!(state, State::Waiting | State::Ready) { "Has waited" } else { "Has run" },
                self.summary.age(now).filter(|_| *state != State::Ended),
            ),
            ("Position", position.zip(self.queue_length).map(|(place, length)| format!("{place} of {length}"))),
            ("Start", position.map(|_| format!("{start}{hold}"))),
            ("Worker", self.summary.worker.clone()),
            ("Nodes", Some(listed(nodes, MOST_NODES)).filter(|text| !text.is_empty())),
        ];
        all.into_iter().filter_map(|(title, text)| Some((title, text?))).collect()
    }

    /// What would start it, who may preempt it, and who has.
    pub fn outlook(&self, now: Time) -> [Section; 5] {
        let device = |Device { claim, name, status }: &Device| {
            let status = if status.is_empty() { String::new() } else { format!(" ({})", status.join("; ")) };
            format!("{claim}: {name}{status}")
        };
        let remedies = self.remedies.as_ref().map(|all| Vec::from_iter(all.iter().map(Suggestion::sentence)));
        [
            ("Workers", self.summary.answers().collect()),
            ("What would make it start now", or_else(remedies, "No single change to the job would")),
            ("Devices", self.devices.iter().map(device).collect()),
            ("Preemption", or_else(self.perils.clone(), "No job may preempt it as things stand")),
            ("It was evicted", self.eviction.iter().flat_map(|it| it.lines(now)).collect()),
        ]
        .map(|(title, lines)| (title.to_owned(), lines))
    }
}

/// Some lines, or one that says that there are none.
fn or_else(lines: Option<Vec<String>>, none: &str) -> Vec<String> {
    lines.map(|lines| if lines.is_empty() { vec![none.to_owned()] } else { lines }).unwrap_or_default()
}

impl Need {
    /// Who has it.
    pub fn holders(&self) -> Section {
        let flavor = self.flavor.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        let holder = |Holder { subject, queue, amount }: &Holder| {
            let job = subject.as_ref().map_or("A job that you may not list".to_owned(), Subject::to_string);
            format!("{job} has {amount}, in {}", queue.as_deref().unwrap_or("-"))
        };
        let more = (self.more_holders > 0).then(|| format!("and {} more", self.more_holders));
        (format!("Who has the {}{flavor}", self.resource), self.holders.iter().map(holder).chain(more).collect())
    }
}

impl Eviction {
    fn lines(&self, now: Time) -> impl Iterator<Item = String> {
        let ago = self.at.map(|at| format!("{} ago", at.before(now)));
        let by = self.by.as_ref().map(|by| format!("By {by}"));
        let by = by.or_else(|| self.why.as_ref().map(|_| "By a job that is gone, or that you may not list".to_owned()));
        let why = self.why.iter().flat_map(|why| [why.clone(), CHOICE.to_owned()]);
        by.into_iter().chain(ago).chain(why).chain([self.message.clone()])
    }
}

impl Funnel {
    /// What it begins with.
    pub fn title(&self) -> String {
        format!("Of {}", counted(self.nodes, "node"))
    }

    /// How far short the nodes that are left fall.
    pub fn verdict(&self) -> String {
        let place = match (&self.level, &self.best_domain) {
            (Some(level), Some(domain)) => format!("The best {level}, {domain}, has"),
            (Some(level), None) => format!("Each {level} has"),
            (None, _) => "They have".to_owned(),
        };
        let (pods, short) = (counted(self.wanted, "pod"), self.wanted.saturating_sub(self.found));
        format!("{place} room for {} of {pods}, which is {short} short", self.found)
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

impl Accelerators {
    /// How many are stranded.
    pub fn stranded_count(&self) -> i64 {
        sum(&self.stranded)
    }

    /// For each cause, how many it strands and where.
    pub fn strandings(&self) -> Vec<String> {
        let mut causes = BTreeMap::<Stranding, Vec<&Stranded>>::new();
        self.stranded.iter().for_each(|it| causes.entry(it.cause).or_default().push(it));
        let line = |(cause, nodes): (Stranding, Vec<&Stranded>)| {
            let words = match cause {
                Stranding::OutOfService => "on nodes that are cordoned or not ready",
                Stranding::Exhausted => "on nodes with no processors, memory or pods left",
                Stranding::Fragment => "in pieces too small for any pod that waits for room",
            };
            let names = listed(nodes.iter().map(|it| it.node.clone()), MOST_NODES);
            format!("{} {words}: {names}", sum(nodes))
        };
        causes.into_iter().map(line).collect()
    }
}

fn sum<'a>(nodes: impl IntoIterator<Item = &'a Stranded>) -> i64 {
    nodes.into_iter().map(|it| it.accelerators).fold(0, i64::saturating_add)
}
