//! Volcano's Queues: the engine's tree, what their groups come to, and what is written on them.

use std::collections::BTreeMap;

use muster_api::keys::{FAULT, LAST_GOOD_POLICY};
use muster_api::volcano::keys::{CLOSED_BY_PARENT, DEFAULT_QUEUE, ROOT_QUEUE};
use muster_api::volcano::{Phase, Queue};
use muster_engine::{Input, Name, Resources, Total};
use muster_translate::review::Intake;
use muster_translate::volcano::queues::{Accounts, Standing, Tree, is_closed};
use muster_translate::volcano::status::{self, Tally};
use muster_translate::wording::{Cap, caveats};
use muster_translate::{meta, volcano};
use serde_json::{Map, Value, json};

use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::store::replace;
use crate::upkeep::report;
use crate::{Action, Key, Kind, Patch, Reconciler};

#[derive(Default)]
pub struct Queues {
    stored: BTreeMap<Name, Queue>,
    tree: Tree,
    tallies: BTreeMap<Name, Tally>,
    /// What the engine has been told.
    accounts: Accounts,
    /// Whether the tree must be made again.
    pub is_stale: bool,
    /// Whether the tree or the nodes have changed since the engine was told.
    pub is_untold: bool,
    /// Whether the use of a Queue with a capability has changed since the waits for quota were worded.
    pub has_moved: bool,
    /// What Commands have asked, until the Queues show it.
    orders: BTreeMap<Name, Gate>,
    /// Whether [`Reconciler::take_intake`] has told of them as they are.
    is_intake_told: bool,
}

/// Whether a Queue is closed for its own sake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Open,
    Closed,
}

/// What one group adds to the status of some Queues.
#[derive(PartialEq, Eq)]
pub struct Share {
    /// Its Queue, and those above that.
    pub lineage: Vec<Name>,
    pub phase: Phase,
    pub allocated: Resources,
    pub charged: Resources,
}

/// One of Volcano's Queues.
pub struct QueueView<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its limits.
    pub standing: &'a Standing,
    /// Its groups.
    pub tally: Tally,
}

fn add<K: Ord + Clone, N: Default + PartialEq + std::ops::AddAssign>(sums: &mut BTreeMap<K, N>, key: &K, change: N) {
    let sum = sums.entry(key.clone()).or_default();
    *sum += change;
    if *sum == N::default() {
        sums.remove(key);
    }
}

impl Queues {
    pub fn get(&self, name: &str) -> Option<&Queue> {
        self.stored.get(name)
    }

    pub fn standing(&self, name: &str) -> Option<&Standing> {
        self.tree.0.get(name)
    }

    /// The capability that leaves no room for a bill, if there is one.
    pub fn cap(&self, queue: &str, bill: &Resources) -> Option<Cap> {
        self.standing(queue)?.lineage.iter().find_map(|queue| {
            let charged = self.tallies.get(queue).map(|tally| &tally.charged);
            self.tree.0[queue].capability.iter().find_map(|(resource, limit)| {
                let (used, wanted) =
                    (charged.and_then(|all| all.get(resource)).copied().unwrap_or(0), bill.get(resource));
                let is_over = wanted > 0 && used + Total::from(wanted) > limit.into();
                is_over.then(|| Cap { queue: queue.clone(), resource: resource.clone(), limit, used, wanted })
            })
        })
    }
}

impl Reconciler {
    /// Volcano's Queues, as of the last [`Self::decide`].
    pub fn volcano_queues(&self) -> impl Iterator<Item = QueueView<'_>> {
        let Queues { stored, tree, tallies, .. } = &self.volcano.queues;
        let existing = tree.0.iter().filter(|(name, _)| stored.contains_key(*name));
        existing.map(|(name, standing)| QueueView {
            name,
            standing,
            tally: tallies.get(name).cloned().unwrap_or_default(),
        })
    }

    pub(crate) fn queue_object(&self, name: &str) -> Option<&Queue> {
        self.volcano.queues.get(name)
    }

    pub(super) fn set_queue(&mut self, name: &Name, queue: Option<Queue>) {
        let queues = &mut self.volcano.queues;
        let meaning = |queue: &Queue| (queue.spec.clone(), queue.metadata.annotations.clone(), is_closed(queue));
        queues.is_stale |= queues.get(name).map(meaning) != queue.as_ref().map(meaning);
        // Its status is written at most once a second, which paces this.
        queues.has_moved |= queue.as_ref().is_some_and(|queue| !queue.spec.capability.is_empty());
        let bearing =
            |queue: &Queue| (queue.spec.parent.clone(), queue.status.as_ref().and_then(|it| it.state.clone()));
        queues.is_intake_told &= queues.get(name).map(bearing) == queue.as_ref().map(bearing);
        replace(&mut queues.stored, name, queue);
        match queues.orders.remove(name) {
            Some(gate) => self.order_queue(name, gate),
            None => self.outbox.touch(Kind::Queue.at(&Key::global(name))),
        }
    }

    pub(super) fn order_queue(&mut self, name: &Name, gate: Gate) {
        let queues = &mut self.volcano.queues;
        let is_due = queues.get(name).is_some_and(|queue| is_closed(queue) != (gate == Gate::Closed));
        replace(&mut queues.orders, name, is_due.then_some(gate));
        self.outbox.touch(Kind::Queue.at(&Key::global(name)));
    }

    /// Which Queues take Jobs, if that may have changed since the last call.
    pub fn take_intake(&mut self) -> Option<Intake> {
        let queues = &mut self.volcano.queues;
        (!std::mem::replace(&mut queues.is_intake_told, true)).then(|| Intake::new(queues.stored.values()))
    }

    pub(super) fn touch_queues(&mut self) {
        self.volcano.queues.tree.0.keys().for_each(|name| self.outbox.touch(Kind::Queue.at(&Key::global(name))));
    }

    pub(super) fn observe_queues(&mut self) {
        let queues = &mut self.volcano.queues;
        if !std::mem::take(&mut queues.is_stale) {
            return;
        }
        let old = std::mem::replace(&mut queues.tree, Tree::new(&queues.stored, &self.volcano.settings.policy));
        for (name, queue) in &queues.stored {
            let unsupported = &queues.tree.0[name].unsupported;
            if !unsupported.is_empty() && old.0.get(name).is_none_or(|old| old.unsupported != *unsupported) {
                let message = format!("It is in force{}", caveats(unsupported));
                self.journal
                    .record(Note::new(Kind::Queue, &queue.metadata, Tone::Warning, "Unsupported", message), self.now);
            }
        }
        queues.is_untold = true;
        if old != queues.tree {
            self.revisit_groups(None);
        }
        self.touch_queues();
    }

    pub(crate) fn tell_queues(&mut self) {
        let queues = &mut self.volcano.queues;
        if !std::mem::take(&mut queues.is_untold) {
            return;
        }
        let new = queues.tree.accounts(&self.store.allocatable, &self.volcano.settings.policy);
        let old = std::mem::take(&mut queues.accounts);
        self.tell(Input::Topology(volcano::FLAVOR.into(), Some(self.store.fabric.topology())));
        self.tell(Input::Flavor(volcano::FLAVOR.into(), Some(volcano::flavor(self.sources.general()))));
        for name in old.cohorts.keys().chain(new.cohorts.keys()) {
            self.tell(Input::Cohort(name.clone(), new.cohorts.get(name).cloned()));
        }
        for name in old.queues.keys().chain(new.queues.keys()) {
            self.tell(Input::Queue(name.clone(), new.queues.get(name).cloned()));
        }
        self.volcano.queues.accounts = new;
    }

    /// Replaces one group's share in the tallies with another.
    pub(crate) fn recount_group(&mut self, old: Option<&Share>, new: Option<&Share>) {
        for (share, sign) in [(old, -1), (new, 1)].into_iter().filter_map(|(share, sign)| Some((share?, sign))) {
            for (height, queue) in share.lineage.iter().enumerate() {
                let tally = self.volcano.queues.tallies.entry(queue.clone()).or_default();
                add(&mut tally.groups, &share.phase, if height == 0 { sign } else { 0 });
                for (sums, amounts) in [(&mut tally.allocated, &share.allocated), (&mut tally.charged, &share.charged)]
                {
                    amounts.iter().for_each(|(resource, amount)| add(sums, resource, Total::from(amount * sign)));
                }
                if *tally == Tally::default() {
                    self.volcano.queues.tallies.remove(queue);
                }
                self.outbox.touch(Kind::Queue.at(&Key::global(queue)));
            }
        }
    }

    pub(crate) fn volcano_queue_errand(&self, name: &str) -> Option<Errand> {
        let queues = &self.volcano.queues;
        let standing = queues.standing(name).filter(|_| self.volcano.served.contains(&Kind::Queue))?;
        let Some(queue) = queues.get(name) else {
            let spec = json!({"weight": 1, "reclaimable": name == DEFAULT_QUEUE, "parent": (name == DEFAULT_QUEUE).then_some(ROOT_QUEUE)});
            let names = Kind::Queue.names();
            let queue =
                json!({"apiVersion": names.api_version, "kind": names.kind, "metadata": {"name": name}, "spec": spec});
            return [DEFAULT_QUEUE, ROOT_QUEUE]
                .contains(&name)
                .then(|| Errand::new(Urgency::Leisurely, Action::Create(queue)));
        };
        if let Some(gate) = queues.orders.get(name) {
            return Some(ordered_errand(queue, *gate));
        }
        let status = status::queue(queue, standing, queues.tallies.get(name).unwrap_or(&Tally::default()));
        self.annotating_errand(name, queue, standing).or_else(|| report(&queue.metadata, &queue.status, status))
    }

    fn annotating_errand(&self, name: &str, queue: &Queue, standing: &Standing) -> Option<Errand> {
        let (stored, fault) = (|key| meta::annotation(&queue.metadata, key), status::faults(&standing.faults));
        let shows_closed = queue
            .status
            .as_ref()
            .and_then(|status| status.state.as_ref())
            .is_some_and(|state| state.starts_with("Clos"));
        // The mark comes before the state and goes after it, or the Queue would seem closed for its own sake.
        let mark = match stored(CLOSED_BY_PARENT) {
            _ if (standing.is_under_a_closed_one || shows_closed) && !is_closed(queue) => Some("true"),
            other => other.filter(|mark| *mark != "true"),
        };
        let copy = self.volcano.settings.copy(stored(LAST_GOOD_POLICY)).filter(|_| name == ROOT_QUEUE);
        let wanted = [(FAULT, fault.as_deref()), (CLOSED_BY_PARENT, mark), (LAST_GOOD_POLICY, copy)];
        let changes = wanted.into_iter().filter(|(key, value)| stored(key) != *value);
        let changes: Map<String, Value> = changes.map(|(key, value)| (key.to_owned(), value.into())).collect();
        let news = fault.filter(|_| changes.contains_key(FAULT));
        let patch = json!({"metadata": {"resourceVersion": queue.metadata.resource_version, "annotations": changes}});
        let note = news.map(|fault| Note::new(Kind::Queue, &queue.metadata, Tone::Warning, "InvalidQueue", fault));
        (!changes.is_empty()).then(|| Errand::new(Urgency::Leisurely, Action::Patch(Patch::Merge(patch))).noting(note))
    }
}

/// One that is closed only because its parent is has its mark taken off, so that it stays closed without that.
fn ordered_errand(queue: &Queue, gate: Gate) -> Errand {
    let mut patch = json!({"metadata": {"resourceVersion": queue.metadata.resource_version}});
    let action = if gate == Gate::Closed && meta::annotation(&queue.metadata, CLOSED_BY_PARENT) == Some("true") {
        patch["metadata"]["annotations"] = json!({CLOSED_BY_PARENT: "false"});
        Action::Patch(Patch::Merge(patch))
    } else {
        patch["status"] = json!({"state": if gate == Gate::Closed { "Closed" } else { "Open" }});
        Action::PatchStatus(Patch::Merge(patch))
    };
    Errand::new(Urgency::Urgent, action)
}
