//! The waiting gangs of every queue, in order, with those of one shape parked and woken together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::quota::AccountId;
use crate::store::{Dense, Slab, id};
use crate::usage::{LaneId, Usage};
use crate::wake::{News, Wake};
use crate::{
    GangId, GangSpec, Group, Holds, Identity, Latitude, Member, Mode, Name, Pacing, PodShape, Reason, Runtime,
    Strategy, Temper, Terms, Time,
};

id!(ClassId);

/// When a class's verdict changes in kind, this many of its gangs are told at once.
const FRONT: usize = 16;
/// The others are told if it stays so for this long. A line that moves has passing verdicts, such as a want of room
/// while the last job's pods stop, and each telling is a write for the caller.
const PASSING: Duration = Duration::from_secs(60);

/// Orders gangs: lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pub priority: Reverse<i32>,
    pub queued_at: Time,
    pub gang: GangId,
}

/// Where a gang waits. Between the lanes of a queue, usage counts before the turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub queue: AccountId,
    pub lane: LaneId,
    pub turn: Turn,
    pub holds: Holds,
}

impl Place {
    /// A bound above every place of its lane.
    fn end_of_lane(self) -> Self {
        let turn = Turn { priority: Reverse(i32::MIN), queued_at: Time(u64::MAX), gang: GangId(u64::MAX) };
        Self { turn, holds: Holds::Off, ..self }
    }
}

/// The first place of each lane.
fn fronts(places: &BTreeSet<Place>) -> impl Iterator<Item = Place> {
    std::iter::successors(places.first().copied(), |place| {
        places.range((Excluded(place.end_of_lane()), Unbounded)).next().copied()
    })
}

fn first(places: &BTreeSet<Place>, usage: &Usage) -> Option<Place> {
    fronts(places).min_by_key(|place| (usage.score(place.lane), place.turn))
}

/// Where the first of some gangs with equal keys fails, the others would too: they can evict nobody that it cannot.
/// The exception is one that is short enough to pass a hold, which a [`Verdict`] allows for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ClassKey {
    /// The name is that of their lane, if it has a cap.
    Shared((Mode, Temper, Holds, Latitude, Pacing), Option<Name>, Arc<Group>),
    /// For a gang whose verdict depends on something of its own, such as its labels.
    Own(GangId),
}

impl ClassKey {
    /// Every job labels its pods differently, so labels are left out: a verdict that they affect is never shared.
    pub fn shared(spec: &GangSpec, capped_lane: Option<Name>) -> Self {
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
        let mut root = spec.root.clone();
        anonymise(&mut root);
        let Terms { temper, holds, approach, .. } = &spec.terms;
        Self::Shared((spec.mode, *temper, *holds, approach.latitude, approach.pacing), capped_lane, Arc::new(root))
    }
}

/// Why a gang that was examined stays in line.
pub struct Verdict {
    pub reason: Reason,
    pub wake: Wake,
    /// A search that was very costly is not repeated before this time.
    pub rest_until: Time,
    /// Those of its class that run no longer than this would answer to fewer holds, and must be examined too.
    pub unless_within: Option<Duration>,
}

struct Class {
    queue: AccountId,
    key: ClassKey,
    members: BTreeMap<Place, Runtime>,
    /// The one to examine next.
    awake: Option<Place>,
    /// The last verdict, which stands while the class is parked.
    reason: Option<Reason>,
    /// What was found since, for somebody who asked. No decision depends on it.
    second_opinion: Option<Reason>,
    /// When those behind the front are due to be told of it.
    retell_at: Option<Time>,
}

struct Parked {
    /// That of the first member, and of each shorter one that was examined after it.
    wakes: SmallVec<[Wake; 1]>,
    rest_until: Time,
    unless_within: Option<Duration>,
    stirred: bool,
}

#[derive(Default)]
struct QueueLine {
    all: BTreeSet<Place>,
    /// Those that may hold.
    would_hold: BTreeSet<Place>,
    /// The first member of each class, and the one of each that is to be examined, if any.
    leaders: BTreeSet<Place>,
    awake: BTreeSet<Place>,
}

#[derive(Default)]
pub struct Line {
    classes: Slab<ClassId, Class>,
    class_ids: FxHashMap<(AccountId, LaneId, ClassKey), ClassId>,
    class_of: FxHashMap<GangId, ClassId>,
    parked: BTreeMap<ClassId, Parked>,
    queues: Dense<AccountId, QueueLine>,
    /// Queues that may have a gang to try.
    stirred: BTreeSet<AccountId>,
    /// Gangs whose reason may have changed.
    untold: BTreeSet<GangId>,
    retellings: BTreeSet<(Time, ClassId)>,
    /// In place of [`PASSING`].
    pub patience: Option<Duration>,
}

impl Line {
    /// Adds a gang. Its class is examined again, so that the gang's reason has today's numbers.
    pub fn join(&mut self, place: Place, key: ClassKey, runtime: Runtime) {
        let Place { queue, lane, turn, holds } = place;
        let id = *self.class_ids.entry((queue, lane, key.clone())).or_insert_with(|| {
            self.classes.insert(Class {
                queue,
                key,
                members: BTreeMap::new(),
                awake: None,
                reason: None,
                second_opinion: None,
                retell_at: None,
            })
        });
        self.class_of.insert(turn.gang, id);
        self.queues.entry(queue).all.insert(place);
        self.queues.entry(queue).would_hold.extend((holds == Holds::On).then_some(place));
        self.edit(id, |members| members.insert(place, runtime));
        self.untold.insert(turn.gang);
        self.stir(id, Time::default());
    }

    pub fn leave(&mut self, place: Place) {
        let Some(id) = self.class_of.remove(&place.turn.gang) else { return };
        self.queues.entry(place.queue).all.remove(&place);
        self.queues.entry(place.queue).would_hold.remove(&place);
        self.edit(id, |members| members.remove(&place));
        if self.classes[id].members.is_empty() {
            self.parked.remove(&id);
            self.retell(id, None);
            self.class_ids.remove(&(place.queue, place.lane, self.classes.remove(id).key));
        }
    }

    /// Gives a gang a class of its own, unless it has one.
    pub fn single_out(&mut self, place: Place) {
        let own = ClassKey::Own(place.turn.gang);
        let class = self.class_of.get(&place.turn.gang).map(|id| &self.classes[*id]).filter(|class| class.key != own);
        if let Some(&runtime) = class.and_then(|class| class.members.get(&place)) {
            self.leave(place);
            self.join(place, own, runtime);
        }
    }

    fn edit(&mut self, id: ClassId, change: impl FnOnce(&mut BTreeMap<Place, Runtime>) -> Option<Runtime>) {
        let class = &mut self.classes[id];
        let (queue, line) = (class.queue, self.queues.entry(class.queue));
        class.members.keys().next().into_iter().for_each(|first| _ = line.leaders.remove(first));
        change(&mut class.members);
        line.leaders.extend(class.members.keys().next());
        self.pick(id);
        self.reorder(queue);
    }

    /// Finds the member of a class that is to be examined.
    fn pick(&mut self, id: ClassId) {
        let class = &mut self.classes[id];
        let next = match self.parked.get(&id) {
            None => class.members.keys().next(),
            Some(parked) => parked.unless_within.and_then(|limit| {
                let is_short = |runtime: &Runtime| matches!(runtime, Runtime::Expected(span) if *span <= limit);
                class.members.iter().find(|(_, runtime)| is_short(runtime)).map(|(place, _)| place)
            }),
        };
        let awake = &mut self.queues.entry(class.queue).awake;
        std::mem::replace(&mut class.awake, next.copied()).into_iter().for_each(|old| _ = awake.remove(&old));
        awake.extend(next);
    }

    /// Notes that a queue may have another head. In a strict queue the head's reason differs from the others'.
    pub fn reorder(&mut self, queue: AccountId) {
        let all = &self.queues.entry(queue).all;
        self.untold.extend(fronts(all).flat_map(|front| all.range(front..).take(2)).map(|place| place.turn.gang));
        self.stirred.insert(queue);
    }

    /// The same of each queue in which a lane has gangs.
    pub fn reorder_around(&mut self, lane: LaneId) {
        let has_it = |line: &QueueLine| fronts(&line.all).any(|front| front.lane == lane);
        let queues: Vec<_> = self.queues.iter().filter(|(_, line)| has_it(line)).map(|(queue, _)| queue).collect();
        queues.into_iter().for_each(|queue| self.reorder(queue));
    }

    /// The queues in which a gang waits.
    pub fn queues(&self) -> Vec<AccountId> {
        self.queues.iter().filter(|(_, line)| !line.all.is_empty()).map(|(queue, _)| queue).collect()
    }

    /// Has a gang examined again.
    pub fn wake(&mut self, gang: GangId, now: Time) {
        if let Some(id) = self.class_of.get(&gang) {
            self.stir(*id, now);
        }
    }

    /// Has every queue's gangs ranked and examined again.
    pub fn wake_all(&mut self, now: Time) {
        self.parked.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.stir(id, now));
        self.stirred.extend(self.queues());
    }

    /// Wakes a parked class now, or at the end of its rest.
    fn stir(&mut self, id: ClassId, now: Time) {
        let Some(parked) = self.parked.get_mut(&id) else { return };
        parked.stirred = true;
        if parked.rest_until <= now {
            self.parked.remove(&id);
            self.pick(id);
            self.stirred.insert(self.classes[id].queue);
        }
    }

    /// Wakes the classes that the news could help.
    pub fn hear(&mut self, news: &News) {
        let helped = self
            .parked
            .iter()
            .filter(|(_, parked)| parked.stirred || parked.wakes.iter().any(|wake| wake.is_met(news)));
        for id in helped.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.stir(id, news.now);
        }
        if news.tidings.reconfigured {
            self.stirred.extend(self.queues());
            self.untold.extend(self.class_of.keys());
        }
    }

    /// Parks a gang's class with a verdict.
    pub fn park(&mut self, gang: GangId, Verdict { reason, wake, rest_until, unless_within }: Verdict, now: Time) {
        let id = self.class_of[&gang];
        if let Some(parked) = self.parked.get_mut(&id) {
            parked.wakes.push(wake);
            (parked.rest_until, parked.unless_within) = (parked.rest_until.max(rest_until), unless_within);
        } else {
            self.parked.insert(id, Parked { wakes: [wake].into(), rest_until, unless_within, stirred: false });
            self.explain(id, reason, now);
        }
        self.pick(id);
    }

    fn explain(&mut self, id: ClassId, reason: Reason, now: Time) {
        let class = &mut self.classes[id];
        class.second_opinion = None;
        let changed = class.reason.as_ref().is_none_or(|old| !old.same_kind(&reason));
        let at_once = if class.reason.replace(reason).is_some() { FRONT } else { usize::MAX };
        if changed {
            self.untold.extend(class.members.keys().take(at_once).map(|place| place.turn.gang));
            let later = (class.members.len() > at_once).then(|| now + self.patience.unwrap_or(PASSING));
            self.retell(id, later);
        }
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

    pub fn head(&self, queue: AccountId, usage: &Usage) -> Option<Place> {
        first(&self.queues.get(queue)?.all, usage)
    }

    /// The head, not counting those that may not hold.
    pub fn first_to_hold(&self, queue: AccountId, usage: &Usage) -> Option<Place> {
        first(&self.queues.get(queue)?.would_hold, usage)
    }

    pub fn is_parked(&self, gang: GangId) -> bool {
        self.class_of.get(&gang).is_some_and(|id| self.parked.contains_key(id))
    }

    /// The first gang of each class in a queue, in order.
    pub fn leaders(&self, queue: AccountId, usage: &Usage) -> Vec<GangId> {
        in_order(self.queues.get(queue).into_iter().flat_map(|line| line.leaders.iter().copied()), usage)
    }

    /// The first gangs of a queue, in order.
    pub fn front(&self, queue: AccountId, usage: &Usage, gangs: usize) -> Vec<GangId> {
        let Some(QueueLine { all, .. }) = self.queues.get(queue) else { return Vec::new() };
        let of_each_lane = fronts(all).flat_map(|front| all.range(front..=front.end_of_lane()).take(gangs).copied());
        in_order(of_each_lane, usage).into_iter().take(gangs).collect()
    }

    /// The next gang of a queue to try.
    pub fn next(&self, queue: AccountId, strategy: Strategy, usage: &Usage) -> Option<Place> {
        let next = first(&self.queues.get(queue)?.awake, usage)?;
        (strategy == Strategy::BestEffort || self.head(queue, usage) == Some(next)).then_some(next)
    }

    /// Why a gang in an open queue waits, once it has been examined.
    pub fn reason(&self, place: Place, strategy: Strategy, usage: &Usage) -> Option<Reason> {
        if strategy == Strategy::Strict && self.head(place.queue, usage) != Some(place) {
            return Some(Reason::Behind { waiting: self.queues.get(place.queue)?.all.len() as u32 });
        }
        self.classes[*self.class_of.get(&place.turn.gang)?].reason.clone()
    }

    /// Of some gangs, the first of each class.
    pub fn one_of_each(&self, gangs: impl Iterator<Item = GangId>) -> impl Iterator<Item = GangId> {
        let mut seen = BTreeSet::new();
        gangs.filter(move |gang| self.class_of.get(gang).is_some_and(|class| seen.insert(*class)))
    }

    pub fn second_opinion(&self, gang: GangId) -> Option<&Reason> {
        self.classes[*self.class_of.get(&gang)?].second_opinion.as_ref()
    }

    pub fn set_second_opinion(&mut self, gang: GangId, reason: Option<Reason>) {
        if let Some(class) = self.class_of.get(&gang) {
            self.classes[*class].second_opinion = reason;
        }
    }

    pub fn take_stirred(&mut self) -> BTreeSet<AccountId> {
        std::mem::take(&mut self.stirred)
    }

    pub fn take_untold(&mut self, now: Time) -> BTreeSet<GangId> {
        while let Some(&(_, id)) = self.retellings.first().filter(|(time, _)| *time <= now) {
            self.retell(id, None);
            self.untold.extend(self.classes[id].members.keys().map(|place| place.turn.gang));
        }
        std::mem::take(&mut self.untold)
    }
}

fn in_order(places: impl Iterator<Item = Place>, usage: &Usage) -> Vec<GangId> {
    let mut places: Vec<Place> = places.collect();
    places.sort_by_key(|place| (usage.score(place.lane), place.turn));
    places.into_iter().map(|place| place.turn.gang).collect()
}
