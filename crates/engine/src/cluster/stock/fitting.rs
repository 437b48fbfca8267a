//! The search for the items of some wants, among those that one node can reach.
//!
//! It takes the first items and alternatives that will do, and goes back where a later ask or an accord fails. What it
//! takes is kept on the side, so the stock is never changed.

use std::sync::Arc;

use smallvec::SmallVec;

use super::pool::{Pool, Use};
use super::{PoolId, Shelf, Stock};
use crate::cluster::NodeId;
use crate::{
    Access, Ask, Extent, Item, Lease, Listing, MOST_PICKS, Name, NodeSpec, NodeTerm, Pick, Portion, Relation, Settling,
    Shortage, Test, Total, Want,
};

/// The looks at an item that the search for one pod may take. No natural claim comes near it.
const MOST_STEPS: u32 = 20_000;
/// The search recurses once for each item and each list of alternatives.
const MOST_DEPTH: usize = 256;

/// Whether the want at a position may have an item, given the position of its pool among the node's.
pub type Scope<'a> = &'a dyn Fn(usize, (usize, &Name), &Item) -> bool;

struct Candidate<'a> {
    pool_id: PoolId,
    pool: &'a Pool,
    item: &'a Item,
    given: Use,
}

/// An ask, with the candidates that suit it and what it would take of each.
struct Way<'a> {
    ask: &'a Ask,
    suitable: Vec<(usize, Portion)>,
}

struct Goal<'a> {
    want: usize,
    ways: SmallVec<[Way<'a>; 1]>,
}

#[derive(Clone, Copy)]
struct Step {
    goal: usize,
    way: usize,
    /// The position among the way's suitable candidates.
    choice: usize,
}

pub struct Fitting<'a> {
    stock: &'a Stock,
    node: (&'a Name, &'a NodeSpec),
    wants: &'a [&'a Want],
    candidates: Vec<Candidate<'a>>,
    goals: Vec<Goal<'a>>,
    /// What has been drawn of counters, beyond what their pools know.
    drawn: Vec<((PoolId, usize), Total)>,
    /// What the pod at hand has taken.
    taken: Vec<Step>,
    steps: u32,
    /// Whether the node reaches a pool that is not to be trusted.
    has_gaps: bool,
    /// The furthest goal that has failed.
    furthest: usize,
    /// The first failure of a criterion, with its want.
    fault: Option<(usize, Name)>,
}

impl<'a> Fitting<'a> {
    pub fn new(
        stock: &'a Stock,
        id: NodeId,
        node: (&'a Name, &'a NodeSpec),
        wants: &'a [&'a Want],
        scope: Scope,
    ) -> Self {
        let (candidates, goals, drawn, taken, steps, has_gaps, furthest, fault) = Default::default();
        let mut fitting =
            Self { stock, node, wants, candidates, goals, drawn, taken, steps, has_gaps, furthest, fault };
        for (want, of) in wants.iter().enumerate() {
            for part in of.parts.iter().filter(|it| it.resource.as_ref().is_none_or(|it| node.1.backed.contains(it))) {
                let ways = part.asks.iter().take(stock.depth).map(|ask| Way { ask, suitable: Vec::new() });
                fitting.goals.push(Goal { want, ways: ways.collect() });
            }
        }
        let shelves = (!fitting.goals.is_empty()).then(|| stock.shelves(id, node.0, &node.1.labels));
        for (position, shelf) in shelves.iter().flat_map(|all| all.iter().enumerate()) {
            let pool = &stock.pools[shelf.pool];
            if fitting.goals.iter().flat_map(|goal| &goal.ways).any(|way| way.ask.family == pool.spec.family) {
                fitting.add(shelf, &|want, at| scope(want, (position, &pool.name), &pool.spec.items[at]));
            }
        }
        fitting
    }

    fn add(&mut self, Shelf { pool: pool_id, items }: &Shelf, may_have: &dyn Fn(usize, usize) -> bool) {
        let (pool_id, pool) = (*pool_id, &self.stock.pools[*pool_id]);
        if pool.spec.listing == Listing::Unsound {
            return self.has_gaps = true;
        }
        let first = self.candidates.len();
        let candidate =
            |at: &usize| Candidate { pool_id, pool, item: &pool.spec.items[*at], given: pool.given.of(*at).clone() };
        self.candidates.extend(items.iter().map(candidate));
        for Goal { want, ways } in &mut self.goals {
            for Way { ask, suitable } in ways.iter_mut().filter(|way| way.ask.family == pool.spec.family) {
                let mut passing = items.iter().copied().filter(|at| may_have(*want, *at)).collect();
                let fault = pool.sift(&ask.criteria, &mut passing);
                self.fault = self.fault.take().or(fault.map(|cause| (*want, cause)));
                let offer =
                    |at: &usize| Some((first + items.binary_search(at).ok()?, ask.portion(&pool.spec.items[*at])?));
                suitable.extend(passing.iter().filter_map(offer));
            }
        }
        self.stock.steps.set(self.stock.steps.get() + 1 + items.len() as u64 / 4);
    }

    /// Finds the items of one more pod.
    pub fn fit(&mut self) -> bool {
        self.taken.clear();
        (self.steps, self.furthest) = (0, 0);
        let is_possible =
            |goal: &Goal| goal.ways.iter().any(|way| self.wanted(way).is_some_and(|n| self.usable(way) >= n));
        let is_found = match self.goals.iter().position(|goal| !is_possible(goal)) {
            Some(hopeless) => {
                self.furthest = hopeless;
                false
            }
            None => self.meet(0),
        };
        self.stock.steps.set(self.stock.steps.get() + u64::from(self.steps) / 4);
        is_found
    }

    /// How many pods in a row find theirs, up to `most`. The first settles the wants that they share.
    pub fn count(&mut self, most: u32) -> u32 {
        for pods in 0..most {
            if !self.fit() {
                return pods;
            }
            let is_spent = |step: &Step| {
                let (candidate, portion) = self.offer(*step);
                self.wants[self.goals[step.goal].want].shared.is_none()
                    && *portion != Portion::Nothing
                    && (self.candidates[*candidate].item.is_scarce())
            };
            if !self.taken.iter().any(is_spent) {
                break;
            }
            self.goals.retain(|goal| self.wants[goal.want].shared.is_none());
        }
        most
    }

    /// The position of the want that the last [`Self::fit`] failed at, and why.
    pub fn shortage(&self) -> (usize, Shortage) {
        let want = self.goals.get(self.furthest).map_or(0, |goal| goal.want);
        match &self.fault {
            Some((of, cause)) if *of == want => (want, Shortage::Criterion(cause.clone())),
            _ if self.steps > MOST_STEPS => (want, Shortage::SearchLimit),
            _ => (want, Shortage::Items),
        }
    }

    /// What the last [`Self::fit`] found for a want, and how far down its alternatives. `None` if it does not count here.
    pub fn lease(&self, want: usize) -> Option<(Arc<Lease>, usize)> {
        if !self.wants[want].parts.is_empty() && self.goals.iter().all(|goal| goal.want != want) {
            return None;
        }
        let (mut lease, mut fallback) = (Lease::default(), 0);
        for step in self.taken.iter().filter(|step| self.goals[step.goal].want == want) {
            let (candidate, portion) = self.offer(*step);
            let (Candidate { pool, item, .. }, ask) = (&self.candidates[*candidate], self.way(*step).ask);
            let (ask, pool, portion) = (ask.name.clone(), pool.name.clone(), portion.clone());
            lease.picks.push(Pick { ask, pool, item: item.name.clone(), portion });
            self.narrow(&mut lease.access, item);
            fallback = fallback.max(step.way);
        }
        Some((Arc::new(lease), fallback))
    }

    fn narrow(&self, access: &mut Access, item: &Item) {
        let (name, NodeSpec { labels, .. }) = self.node;
        let like_the_node =
            |key: &Name| (key.clone(), labels.get(key).map_or(Test::Absent, |it| Test::In(vec![it.clone()])));
        let near = match &item.settling {
            Settling::Near(keys) => {
                Some(vec![NodeTerm { labels: keys.iter().map(like_the_node).collect(), name: Vec::new() }])
            }
            Settling::Free | Settling::OnTheNode => None,
        };
        if item.access.node.is_some() || item.settling == Settling::OnTheNode {
            access.node = Some(name.clone());
        }
        for terms in item.access.terms.iter().chain(&near) {
            if !access.terms.contains(terms) {
                access.terms.push(terms.clone());
            }
        }
    }

    fn way(&self, step: Step) -> &Way<'a> {
        &self.goals[step.goal].ways[step.way]
    }

    fn offer(&self, step: Step) -> &(usize, Portion) {
        &self.way(step).suitable[step.choice]
    }

    /// How many items a way needs. `None` if that cannot be told, or is too many.
    fn wanted(&self, way: &Way) -> Option<usize> {
        let count = match way.ask.extent {
            Extent::Exactly(count) => count as usize,
            Extent::All if self.has_gaps => return None,
            Extent::All => way.suitable.len().max(1),
        };
        (count <= MOST_PICKS).then_some(count)
    }

    fn usable(&self, way: &Way) -> usize {
        way.suitable.iter().filter(|(candidate, portion)| self.is_free(way.ask, *candidate, portion)).count()
    }

    fn is_free(&self, ask: &Ask, candidate: usize, portion: &Portion) -> bool {
        let Candidate { pool_id, pool, item, given } = &self.candidates[candidate];
        let is_left = |(counter, amount): &(usize, Total)| {
            let here = self.drawn.iter().find(|(of, _)| *of == (*pool_id, *counter)).map_or(0, |(_, sum)| *sum);
            pool.given.drawn[*counter] + here + amount <= pool.spec.counters[*counter]
        };
        given.admits(item, portion)
            && ask.tolerates(item)
            && (*portion == Portion::Nothing || !given.is_idle() || item.draws.iter().all(is_left))
    }

    /// Whether a step goes with what its want has taken so far.
    fn agrees(&self, step: Step) -> bool {
        let (want, (candidate, portion)) = (self.goals[step.goal].want, self.offer(step));
        let earlier = || self.taken.iter().rev().take_while(move |it| self.goals[it.goal].want == want);
        // Oversight takes nothing, so nothing else keeps one claim from having an item twice.
        let is_twice =
            |it: &Step| self.offer(*it).0 == *candidate && [portion, &self.offer(*it).1].contains(&&Portion::Nothing);
        let mut accords = self.wants[want].accords.iter().filter(|accord| accord.covers(self.way(step).ask));
        earlier().count() < MOST_PICKS
            && !earlier().any(is_twice)
            && accords.all(|accord| {
                let value = |step: Step| self.candidates[self.offer(step).0].item.attribute(&accord.attribute);
                let mut others = earlier().filter(|it| accord.covers(self.way(**it).ask));
                let own = value(step);
                own.is_some() && others.all(|other| (value(*other) == own) == (accord.relation == Relation::Same))
            })
    }

    /// Takes a step's portion, or with a `sign` of -1 puts it back.
    fn change(&mut self, step: Step, sign: i32) {
        let (candidate, portion) = &self.goals[step.goal].ways[step.way].suitable[step.choice];
        let Candidate { pool_id, item, given, .. } = &mut self.candidates[*candidate];
        let turn = given.change(portion, sign);
        for (counter, amount) in item.draws.iter().filter(|_| turn != 0) {
            match self.drawn.iter_mut().find(|(of, _)| *of == (*pool_id, *counter)) {
                Some((_, sum)) => *sum += turn * amount,
                None => self.drawn.push(((*pool_id, *counter), turn * amount)),
            }
        }
    }

    /// Meets this goal and all later ones.
    fn meet(&mut self, goal: usize) -> bool {
        let Some(ways) = self.goals.get(goal).map(|it| it.ways.len()) else { return true };
        self.furthest = self.furthest.max(goal);
        if goal + self.taken.len() > MOST_DEPTH {
            self.steps = MOST_STEPS + 1;
        }
        (0..ways).any(|way| {
            let wanted = self.wanted(&self.goals[goal].ways[way]);
            wanted.is_some_and(|left| self.pick(Step { goal, way, choice: 0 }, left))
        })
    }

    /// Takes so many more items for a way, from a step's choice on, and then meets the later goals.
    fn pick(&mut self, from: Step, left: usize) -> bool {
        if left == 0 {
            return self.meet(from.goal + 1);
        }
        let mut failed = None;
        for choice in from.choice..(self.way(from).suitable.len() + 1).saturating_sub(left) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return false;
            }
            let step = Step { choice, ..from };
            let (candidate, portion) = self.offer(step);
            let candidate = *candidate;
            if !self.is_free(self.way(step).ask, candidate, portion)
                || !self.agrees(step)
                || failed.is_some_and(|other| self.are_twins(other, candidate))
            {
                continue;
            }
            self.change(step, 1);
            self.taken.push(step);
            let next = Step { choice: choice + 1, ..from };
            if self.may_agree(next, left - 1) && self.pick(next, left - 1) {
                return true;
            }
            self.taken.pop();
            self.change(step, -1);
            failed = Some(candidate);
        }
        false
    }

    /// Whether enough is left that goes with what a want has taken, for the way at hand and for its later goals.
    fn may_agree(&mut self, from: Step, left: usize) -> bool {
        let want = self.goals[from.goal].want;
        if self.wants[want].accords.is_empty() {
            return true;
        }
        let has = |from: Step, count: usize| {
            let choices = self.way(from).suitable.iter().enumerate().skip(from.choice);
            let open = choices.filter(|(choice, (candidate, portion))| {
                self.agrees(Step { choice: *choice, ..from }) && self.is_free(self.way(from).ask, *candidate, portion)
            });
            open.take(count).count() == count
        };
        let can_be_met = |(goal, of): (usize, &Goal)| {
            let mut ways = of.ways.iter().enumerate();
            ways.any(|(way, it)| self.wanted(it).is_some_and(|count| has(Step { goal, way, choice: 0 }, count)))
        };
        let mut later = self.goals.iter().enumerate().skip(from.goal + 1).take_while(|(_, goal)| goal.want == want);
        let may = has(from, left) && later.all(can_be_met);
        self.steps += self.candidates.len() as u32 / 16;
        may
    }

    /// Whether nothing in this search tells two candidates apart, so that one fails where the other has.
    fn are_twins(&self, a: usize, b: usize) -> bool {
        let [x, y] = [a, b].map(|at| &self.candidates[at]);
        let mut accords = self.wants.iter().flat_map(|want| &want.accords);
        let portion =
            |way: &'_ Way, at: usize| way.suitable.binary_search_by_key(&at, |(candidate, _)| *candidate).ok();
        let suit_alike =
            |way: &Way| portion(way, a).map(|at| &way.suitable[at].1) == portion(way, b).map(|at| &way.suitable[at].1);
        [x, y].iter().all(|it| it.given.is_idle() && it.item.draws.is_empty())
            && (&x.item.taints, &x.item.capacities) == (&y.item.taints, &y.item.capacities)
            && accords.all(|it| x.item.attribute(&it.attribute) == y.item.attribute(&it.attribute))
            && self.goals.iter().flat_map(|goal| &goal.ways).all(suit_alike)
            && self.taken.iter().all(|step| ![a, b].contains(&self.offer(*step).0))
    }
}
