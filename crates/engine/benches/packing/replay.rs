//! The two experiments. The order of jobs is the same for every policy, so only their placement differs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::placers::Policy;
use crate::traces::{Job, Node, Trace};

/// The GPUs of a replay, as a share of the most that its jobs would use at once if none waited.
const SUPPLY: f64 = 0.75;
const WHOLE_NODE: i64 = 8;

fn gpus(nodes: &[Node]) -> i64 {
    nodes.iter().map(|node| node.size[0]).sum()
}

/// The jobs that these nodes could run if they were empty.
fn feasible<'a>(jobs: impl Iterator<Item = &'a Job>, nodes: &[Node]) -> Vec<&'a Job> {
    let empty = Policy::FirstFit.on(nodes);
    jobs.filter(|job| empty.fits(job)).collect()
}

/// Jobs are drawn at random, and none ends.
pub fn share_at_first_refusal(trace: &Trace, policy: Policy, random: &mut ChaCha8Rng) -> f64 {
    let mut nodes = trace.nodes.clone();
    nodes.shuffle(random);
    let (jobs, mut site, mut used) = (feasible(trace.jobs.iter(), &nodes), policy.on(&nodes), 0);
    for (id, job) in std::iter::from_fn(|| jobs.choose(random)).enumerate() {
        if !site.fits(job) {
            break;
        }
        site.start(id, job);
        used += job.gpus();
    }
    100.0 * used as f64 / gpus(&nodes) as f64
}

/// Random nodes of a trace's, enough for its load.
fn cluster(trace: &Trace, random: &mut ChaCha8Rng) -> Vec<Node> {
    let changes =
        trace.jobs.iter().flat_map(|job| [(job.submitted, job.gpus()), (job.submitted + job.duration, -job.gpus())]);
    let mut changes = Vec::from_iter(changes);
    changes.sort_unstable();
    let (_, peak) = changes.iter().fold((0, 0), |(used, peak), (_, change)| (used + change, peak.max(used + change)));
    let (wanted, mut nodes) = (SUPPLY * peak as f64, Vec::new());
    while (gpus(&nodes) as f64) < wanted {
        nodes.extend(trace.nodes.choose(random).cloned());
    }
    nodes
}

/// The mean waits of smaller, whole-node and multi-node jobs. A tenth of the jobs is left out at random, and each of the rest
/// starts as soon as it fits, the oldest first.
pub fn waits(trace: &Trace, policy: Policy, random: &mut ChaCha8Rng) -> [Option<f64>; 3] {
    let nodes = cluster(trace, random);
    let jobs = feasible(trace.jobs.iter().filter(|_| random.random_ratio(9, 10)), &nodes);
    let (mut site, mut arrivals) = (policy.on(&nodes), (0..jobs.len()).peekable());
    let (mut ends, mut lines) = (BTreeSet::<(u64, usize)>::new(), BTreeMap::<_, VecDeque<usize>>::new());
    let mut waits = [Vec::new(), Vec::new(), Vec::new()];
    while let Some(now) =
        arrivals.peek().map(|id| jobs[*id].submitted).into_iter().chain(ends.first().map(|it| it.0)).min()
    {
        ends.extract_if(..=(now, usize::MAX), |_| true).for_each(|(_, id)| site.end(id, jobs[id]));
        while let Some(id) = arrivals.next_if(|id| jobs[*id].submitted == now) {
            lines.entry((jobs[id].pods, jobs[id].size, &jobs[id].models)).or_default().push_back(id);
        }
        while let Some(id) = (lines.values_mut().filter(|line| line.front().is_some_and(|id| site.fits(jobs[*id]))))
            .min_by_key(|line| line[0])
            .and_then(VecDeque::pop_front)
        {
            let job = jobs[id];
            site.start(id, job);
            ends.insert((now + job.duration, id));
            waits[if job.pods > 1 { 2 } else { usize::from(job.gpus() >= WHOLE_NODE) }]
                .push((now - job.submitted) as f64);
        }
        lines.retain(|_, line| !line.is_empty());
    }
    waits.map(|all| (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64))
}
