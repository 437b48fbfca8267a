//! The waiting gangs of every queue, in order, with those of one shape parked and woken together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::quota::AccountId;
use crate::store::{Dense, Slab, id};
use crate::wake::{News, Wake};
use crate::{GangId, Group, Identity, Member, Mode, PodShape, Reason, Strategy, Time};

id!(ClassId);

/// When a class's verdict changes in kind, this many of its gangs are told at once.
const FRONT: usize = 16;
/// The others are told if it stays so for this long. A line that moves has passing verdicts, such as a want of room
/// while the last job's pods stop, and each telling is a write for the caller.
const PASSING: Duration = Duration::from_secs(60);

/// A gang's place in line: lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pub priority: Reverse<i32>,
    pub queued_at: Time,
    pub gang: GangId,
}

/// Gangs with equal keys fit or fail alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ClassKey {
    Shared(Mode, Arc<Group>),
    /// For a gang whose verdict depends on something of its own, such as its labels.
    Own(GangId),
}

impl ClassKey {
    /// Every job labels its pods differently, so labels are left out: a verdict that they affect is never shared.
    pub fn shared(mode: Mode, root: &Group) -> Self {
        fn anonymise(group: &mut Group) {
            for member in &mut group.members {
                match member {
                    Member::Group(inner) => anonymise(inner),
                    Member::Pods(set) => {
                        set.shape = Arc::new(PodShape { identity: Identity::default(), ..PodShape::clone(&set.shape) });
                    }
                }
            }
        }
        let mut root = root.clone();
        anonymise(&mut root);
        Self::Shared(mode, Arc::new(root))
    }
}

struct Class {
    queue: AccountId,
    key: ClassKey,
    members: BTreeSet<Turn>,
    /// The last verdict, which stands while the class is parked.
    reason: Option<Reason>,
    /// When those behind the front are due to be told of it.
    retell_at: Option<Time>,
}

struct Parked {
    wake: Wake,
    /// A search that was very costly is not repeated before this time.
    rest_until: Time,
    stirred: bool,
}

#[derive(Default)]
struct QueueLine {
    all: BTreeMap<Turn, ClassId>,
    /// The first member of each class that is not parked.
    awake: BTreeSet<Turn>,
}

#[derive(Default)]
pub struct Line {
    classes: Slab<ClassId, Class>,
    class_ids: FxHashMap<(AccountId, ClassKey), ClassId>,
    parked: BTreeMap<ClassId, Parked>,
    queues: Dense<AccountId, QueueLine>,
    /// Queues that may have a gang to try.
    stirred: BTreeSet<AccountId>,
    /// Gangs whose reason may have changed.
    untold: BTreeSet<GangId>,
    retellings: BTreeSet<(Time, ClassId)>,
}

impl Line {
    /// Adds a gang. Its class is examined again, so that the gang's reason has today's numbers.
    pub fn join(&mut self, queue: AccountId, turn: Turn, key: ClassKey) {
        let id = *self.class_ids.entry((queue, key.clone())).or_insert_with(|| {
            self.classes.insert(Class { queue, key, members: BTreeSet::new(), reason: None, retell_at: None })
        });
        self.queues.entry(queue).all.insert(turn, id);
        self.edit(id, |members| members.insert(turn));
        self.untold.insert(turn.gang);
        self.stir(id, Time::default());
    }

    pub fn leave(&mut self, queue: AccountId, turn: Turn) {
        let Some(id) = self.queues.entry(queue).all.remove(&turn) else { return };
        self.edit(id, |members| members.remove(&turn));
        if self.classes[id].members.is_empty() {
            self.parked.remove(&id);
            self.retell(id, None);
            self.class_ids.remove(&(queue, self.classes.remove(id).key));
        }
    }

    fn edit(&mut self, id: ClassId, change: impl FnOnce(&mut BTreeSet<Turn>) -> bool) {
        let class = &mut self.classes[id];
        let line = self.queues.entry(class.queue);
        if let Some(first) = class.members.first() {
            line.awake.remove(first);
        }
        change(&mut class.members);
        line.awake.extend(class.members.first().filter(|_| !self.parked.contains_key(&id)));
        // In a strict queue the head's reason differs from the others', and one of these two may have changed roles.
        self.untold.extend(line.all.keys().take(2).map(|turn| turn.gang));
        self.stirred.insert(class.queue);
    }

    /// Wakes a parked class now, or at the end of its rest.
    fn stir(&mut self, id: ClassId, now: Time) {
        let Some(parked) = self.parked.get_mut(&id) else { return };
        parked.stirred = true;
        if parked.rest_until <= now {
            self.parked.remove(&id);
            let class = &self.classes[id];
            self.queues.entry(class.queue).awake.extend(class.members.first());
            self.stirred.insert(class.queue);
        }
    }

    /// Wakes the classes that the news could help.
    pub fn hear(&mut self, news: &News, now: Time) {
        let helped = self.parked.iter().filter(|(_, parked)| parked.stirred || parked.wake.is_met(news));
        for id in helped.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.stir(id, now);
        }
        if news.reconfigured {
            for (queue, line) in self.queues.iter().filter(|(_, line)| !line.all.is_empty()) {
                self.stirred.insert(queue);
                self.untold.extend(line.all.keys().map(|turn| turn.gang));
            }
        }
    }

    /// Parks a gang's class with a verdict.
    pub fn park(&mut self, queue: AccountId, turn: Turn, reason: Reason, wake: Wake, rest_until: Time, now: Time) {
        let line = self.queues.entry(queue);
        let id = line.all[&turn];
        let class = &mut self.classes[id];
        if let Some(first) = class.members.first() {
            line.awake.remove(first);
        }
        let changed = class.reason.as_ref().is_none_or(|old| !old.same_kind(&reason));
        let at_once = if class.reason.replace(reason).is_some() { FRONT } else { usize::MAX };
        if changed {
            self.untold.extend(class.members.iter().take(at_once).map(|turn| turn.gang));
            let later = (class.members.len() > at_once).then(|| now + PASSING);
            self.retell(id, later);
        }
        self.parked.insert(id, Parked { wake, rest_until, stirred: false });
    }

    fn retell(&mut self, id: ClassId, at: Option<Time>) {
        if let Some(old) = std::mem::replace(&mut self.classes[id].retell_at, at) {
            self.retellings.remove(&(old, id));
        }
        self.retellings.extend(at.map(|time| (time, id)));
    }

    pub fn next_retelling(&self) -> Option<Time> {
        self.retellings.first().map(|(time, _)| *time)
    }

    /// The next gang of a queue to try.
    pub fn next(&self, queue: AccountId, strategy: Strategy) -> Option<Turn> {
        let line = self.queues.get(queue)?;
        let first = *line.awake.first()?;
        (strategy == Strategy::BestEffort || line.all.keys().next() == Some(&first)).then_some(first)
    }

    /// Why a gang in an open queue waits, once it has been examined.
    pub fn reason(&self, queue: AccountId, turn: Turn, strategy: Strategy) -> Option<Reason> {
        let line = self.queues.get(queue)?;
        if strategy == Strategy::Strict && line.all.keys().next() != Some(&turn) {
            return Some(Reason::Behind { waiting: line.all.len() as u32 });
        }
        self.classes[*line.all.get(&turn)?].reason.clone()
    }

    pub fn take_stirred(&mut self) -> BTreeSet<AccountId> {
        std::mem::take(&mut self.stirred)
    }

    pub fn take_untold(&mut self, now: Time) -> BTreeSet<GangId> {
        while let Some(&(_, id)) = self.retellings.first().filter(|(time, _)| *time <= now) {
            self.retell(id, None);
            self.untold.extend(self.classes[id].members.iter().map(|turn| turn.gang));
        }
        std::mem::take(&mut self.untold)
    }
}
