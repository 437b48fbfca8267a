//! The whole cluster at one moment, from which each user's view is cut without the scheduler.

use std::collections::{BTreeMap, BTreeSet};

use muster_reconcile::{Key, Kind, Reconciler};
use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::sight::{Shelf, Sight};
use crate::{map, status};

/// For so many shapes of waiting jobs, those nearest the heads of their queues, the numbers are brought up to date.
const MOST_RECONSIDERED: usize = 64;
/// The longest text of a selection, in bytes.
const LONGEST_TEXT: usize = 1024;
/// Each word of a search takes a pass over the jobs.
const MOST_WORDS: usize = 16;
/// So many preemptions are in a view.
const MOST_PREEMPTIONS: usize = 20;

/// Which jobs are wanted, and what besides. It is the query of a URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Only those of this namespace.
    pub namespace: Option<String>,
    /// Only those that have each of these words in their name, namespace, kind, queue, worker or state, or as a node.
    pub search: String,
    /// Only those in this state.
    pub state: Option<State>,
    /// Only those of the queue of this name, or below it.
    pub queue: Option<String>,
    /// Only those with a pod in the rack, or on the node, of this name.
    pub place: Option<String>,
    /// How many to pass over.
    pub offset: usize,
    /// How many to give at most.
    pub limit: Option<usize>,
    /// Whether the map is wanted.
    pub map: bool,
}

impl Selection {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.search.split(|it: char| it == '/' || it.is_whitespace()).filter(|word| !word.is_empty())
    }

    /// Why it is refused, if it is.
    pub fn fault(&self) -> Option<String> {
        let mut texts = self.namespace.iter().chain(&self.queue).chain(&self.place).chain([&self.search]);
        (texts.any(|text| text.len() > LONGEST_TEXT) || self.words().count() > MOST_WORDS)
            .then(|| format!("a search may have at most {MOST_WORDS} words, and {LONGEST_TEXT} bytes"))
    }
}

/// All that [`View`]s are made of.
#[derive(Debug, Default)]
pub struct Panorama {
    overview: Overview,
    preemptions: Vec<Preemption>,
    map: Option<Map>,
    /// The jobs on each node.
    residents: BTreeMap<String, Vec<Subject>>,
    /// Those of its jobs.
    kinds: BTreeSet<Kind>,
}

impl Panorama {
    /// It takes time in proportion to the jobs, pods and nodes.
    pub fn of(reconciler: &mut Reconciler) -> Self {
        let mut waiting =
            Vec::from_iter(reconciler.engine().lines().into_iter().flat_map(|line| (0_usize..).zip(line)));
        waiting.sort_unstable();
        reconciler.reconsider(waiting.into_iter().map(|(_, gang)| gang), MOST_RECONSIDERED);
        let cases = reconciler.cases();
        let oustings = reconciler.recent_preemptions(&cases);
        let named = oustings.iter().flat_map(|it| it.by.iter().chain([&it.victim]));
        let kinds = cases.iter().map(|case| &case.subject).chain(named).map(|it| it.kind).collect();
        let preemptions = oustings.iter().map(|it| Preemption { victim: (&it.victim).into(), eviction: it.into() });
        let (mut overview, (map, residents)) = (status::overview(reconciler, &cases), map::draw(reconciler, &cases));
        fn order(it: &Summary) -> impl Ord {
            (it.state, &it.queue, it.position.is_none(), it.position, &it.subject)
        }
        overview.jobs.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
        Self { overview, preemptions: preemptions.collect(), map: Some(map), residents, kinds }
    }

    /// Of some jobs alone.
    pub fn of_jobs(jobs: Vec<Summary>) -> Self {
        Self { overview: Overview { jobs, ..Overview::default() }, ..Self::default() }
    }

    /// What a user of a namespace may have to be able to list, in order to see all.
    pub fn shelves(&self, namespace: &str) -> BTreeSet<Shelf> {
        let jobs = self.kinds.iter().chain(&[Kind::Pod]).map(|kind| kind.at(&Key::new(namespace, "")));
        let others = [Kind::Node, Kind::ClusterQueue, Kind::Queue].map(|kind| kind.at(&Key::new("", "")));
        jobs.chain(others).flat_map(|target| Shelf::showing(&target)).collect()
    }

    /// A user sees the queues that they may list, and those of the jobs that they see.
    pub fn view(&self, selection: &Selection, sight: &Sight) -> View {
        let is_near = |subject: &Subject| selection.namespace.as_ref().is_none_or(|name| subject.namespace == *name);
        let near = self.overview.jobs.iter().filter(|job| is_near(&job.subject));
        let (seen, hidden): (Vec<&Summary>, Vec<_>) = near.partition(|job| sight.sees(&job.subject));
        let (mut tally, mut own_queues) = (BTreeMap::new(), BTreeSet::new());
        for job in &seen {
            *tally.entry(job.state).or_default() += 1;
            own_queues.extend(&job.queue);
        }
        let sees_queue = |queue: &Subject| sight.sees(queue) || own_queues.contains(queue);
        let sees_team = |team: &Subject| match team.kind == Kind::Namespace.names().kind {
            true => sight.has(Kind::Pod, &team.name),
            false => sees_queue(team),
        };
        let (selected, sees_nodes) = (self.select(seen, selection), sight.has(Kind::Node, ""));
        let page = selected.iter().skip(selection.offset).take(selection.limit.unwrap_or(usize::MAX));
        let overview = Overview {
            queues: self.overview.queues.iter().filter(|row| sees_queue(&row.subject)).cloned().collect(),
            jobs: page.copied().cloned().collect(),
            accelerators: if sees_nodes { self.overview.accelerators.clone() } else { Accelerators::default() },
        };
        let preemptions = self.preemptions.iter().filter(|it| is_near(&it.victim) && sight.sees(&it.victim));
        let mut preemptions = Vec::from_iter(preemptions.take(MOST_PREEMPTIONS).cloned());
        preemptions.iter_mut().for_each(|it| _ = it.eviction.by.take_if(|by| !sight.sees(by)));
        let mut map = self.map.as_ref().filter(|_| selection.map && sees_nodes).cloned();
        map.iter_mut().flat_map(|map| &mut map.teams).for_each(|team| _ = team.take_if(|it| !sees_team(it)));
        View { overview, matches: selected.len(), tally, hidden: hidden.len(), preemptions, map }
    }

    fn select<'a>(&self, mut jobs: Vec<&'a Summary>, selection: &Selection) -> Vec<&'a Summary> {
        jobs.retain(|job| selection.state.is_none_or(|state| job.state == state));
        if let Some(name) = &selection.queue {
            let below = self.overview.queues.iter().filter(|row| row.parents.contains(name)).map(|row| &row.subject);
            let below = BTreeSet::from_iter(below);
            jobs.retain(|job| job.queue.as_ref().is_some_and(|queue| queue.name == *name || below.contains(queue)));
        }
        if let Some(there) = selection.place.as_deref().map(|place| self.jobs_in(place)) {
            jobs.retain(|job| there.contains(&job.subject));
        }
        for word in selection.words() {
            let (there, word) = (self.jobs_in(word), word.to_lowercase());
            jobs.retain(|Summary { subject, state, local_queue, queue, worker, .. }| {
                let queues = local_queue.iter().chain(queue.iter().map(|queue| &queue.name));
                [&subject.name, &subject.namespace]
                    .into_iter()
                    .chain(queues)
                    .chain(worker)
                    .any(|text| text.contains(&word))
                    || [&subject.kind, state.name()].iter().any(|text| text.eq_ignore_ascii_case(&word))
                    || there.contains(subject)
            });
        }
        jobs
    }

    fn jobs_in(&self, place: &str) -> BTreeSet<&Subject> {
        let racks = self.map.iter().flat_map(|map| &map.racks).filter(|rack| rack.name == place);
        let nodes = racks.flat_map(|rack| &rack.nodes).map(|node| &*node.name).chain([place]);
        nodes.filter_map(|node| self.residents.get(node)).flatten().collect()
    }
}
