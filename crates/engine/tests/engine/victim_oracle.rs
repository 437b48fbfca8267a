//! Compares the engine's victims with the best that brute force finds, on small cases where room is short.
//!
//! The brute force has its own model: plain numbers for nodes, jobs and one cohort, and no code of the engine's.

use muster_engine::*;

use crate::harness::*;
use crate::random::{Dice, for_each_seed};

const RESTART_COST: u64 = 5;
/// The claimant's queue is the first.
const QUEUES: [&str; 3] = ["main", "left", "right"];
const CLAIMANT_PRIORITY: i32 = 3;

/// GPUs and processors.
type Size = [Amount; 2];

struct Job {
    queue: usize,
    priority: i32,
    minutes: u64,
    size: Size,
    nodes: Vec<usize>,
}

struct Case {
    /// Each with its rack.
    nodes: Vec<(usize, Size)>,
    nominal: [Amount; 3],
    jobs: Vec<Job>,
    /// The claimant's pod sets, each a count and a size.
    sets: Vec<(u32, Size)>,
    in_one_rack: bool,
}

/// The highest tier that a set of victims reaches into, and the work that it loses.
type Merit = ((bool, i32), f64);

impl Job {
    fn gpus(&self) -> Amount {
        self.size[0] * self.nodes.len() as Amount
    }
}

impl Case {
    fn free(&self, gone: u32) -> Vec<Size> {
        let mut free: Vec<Size> = self.nodes.iter().map(|(_, size)| *size).collect();
        for (_, job) in self.jobs.iter().enumerate().filter(|(index, _)| gone & 1 << index == 0) {
            job.nodes.iter().for_each(|node| free[*node] = minus(free[*node], job.size));
        }
        free
    }

    fn used(&self, queue: usize, gone: u32) -> Amount {
        let jobs = self.jobs.iter().enumerate().filter(|(index, job)| gone & 1 << index == 0 && job.queue == queue);
        jobs.map(|(_, job)| job.gpus()).sum()
    }

    fn wanted(&self) -> Amount {
        self.sets.iter().map(|(count, size)| Amount::from(*count) * size[0]).sum()
    }

    fn has_room(&self, gone: u32) -> bool {
        let pods: Vec<Size> = self.sets.iter().flat_map(|(count, size)| vec![*size; *count as usize]).collect();
        let free = self.free(gone);
        let within = |rack: Option<usize>| {
            let nodes = free.iter().zip(&self.nodes).filter(|(_, (own, _))| rack.is_none_or(|rack| rack == *own));
            pack(&pods, &mut nodes.map(|(free, _)| *free).collect::<Vec<_>>(), 0)
        };
        if self.in_one_rack { (0..3).any(|rack| within(Some(rack))) } else { within(None) }
    }

    /// One's own must have a lower priority. Another queue must be borrowing as each of its jobs goes, in some order,
    /// and the claimant must then borrow nothing.
    fn is_lawful(&self, gone: u32) -> bool {
        let victims = || self.jobs.iter().enumerate().filter(|(index, _)| gone & 1 << index != 0).map(|(_, job)| job);
        let borrows_until_the_last = |queue: usize| {
            let largest = victims().filter(|job| job.queue == queue).map(Job::gpus).max();
            largest.is_none_or(|last| self.used(queue, gone) + last > self.nominal[queue])
        };
        let total: Amount = (0..3).map(|queue| self.nominal[queue] - self.used(queue, gone)).sum();
        let lacked_quota = self.wanted() > (0..3).map(|queue| self.nominal[queue] - self.used(queue, 0)).sum();
        victims().all(|job| if job.queue == 0 { job.priority < CLAIMANT_PRIORITY } else { job.gpus() > 0 })
            && (1..3).all(borrows_until_the_last)
            && (victims().all(|job| job.queue == 0) || self.used(0, gone) + self.wanted() <= self.nominal[0])
            && self.wanted() <= total
            && !(lacked_quota && self.wanted() > self.nominal[0])
    }

    fn merit(&self, gone: u32) -> Merit {
        let victims = || self.jobs.iter().enumerate().filter(|(index, _)| gone & 1 << index != 0).map(|(_, job)| job);
        let share = |job: &Job, resource: usize| {
            let capacity: Amount = self.nodes.iter().map(|(_, size)| size[resource]).sum();
            (job.size[resource] * job.nodes.len() as Amount) as f64 / capacity as f64
        };
        let work = victims().map(|job| share(job, 0).max(share(job, 1)) * (job.minutes + RESTART_COST) as f64).sum();
        (victims().map(|job| (job.queue == 0, job.priority)).max().unwrap_or_default(), work)
    }

    fn best(&self) -> Option<Merit> {
        let mut best: Option<Merit> = None;
        for gone in (1..1 << self.jobs.len()).filter(|gone| self.is_lawful(*gone)) {
            let merit = self.merit(gone);
            if best.is_none_or(|best| merit < best) && self.has_room(gone) {
                best = Some(merit);
            }
        }
        best
    }
}

fn minus(free: Size, size: Size) -> Size {
    [free[0] - size[0], free[1] - size[1]]
}

/// Equal pods take nodes in order, which spares trying each order of them.
fn pack(pods: &[Size], free: &mut [Size], from: usize) -> bool {
    let Some((pod, rest)) = pods.split_first() else { return true };
    (from..free.len()).any(|node| {
        let before = free[node];
        free[node] = minus(before, *pod);
        let fits = free[node].iter().all(|left| *left >= 0)
            && pack(rest, free, if rest.first() == Some(pod) { node } else { 0 });
        free[node] = before;
        fits
    })
}

fn roll(dice: &mut Dice) -> Case {
    let nodes = (0..dice.roll(2..=12)).map(|_| (dice.roll(0..=2) as usize, [dice.pick(&[4, 8, 8]), 16])).collect();
    let set = |dice: &mut Dice, most| (dice.roll(1..=most), [dice.pick(&[2, 4, 4, 8]), dice.amount(1..=8)]);
    let sets = (0..dice.pick(&[1, 1, 2])).map(|index| set(dice, if index == 0 { 4 } else { 2 })).collect();
    let mut case = Case { nodes, nominal: [0; 3], jobs: Vec::new(), sets, in_one_rack: dice.chance(40) };
    let (priorities, queues) = (dice.pick(&[0, 1, 3]), dice.pick(&[0, 2]));
    for _ in 0..dice.roll(3..=14) {
        let (size, mut free) = ([dice.pick(&[0, 1, 2, 3, 4, 4, 6]), dice.amount(1..=9)], case.free(0));
        let mut nodes = Vec::new();
        for _ in 0..dice.pick(&[1, 1, 2, 3, 4]) {
            let roomy = (0..free.len()).filter(|node| minus(free[*node], size).iter().all(|left| *left >= 0));
            nodes.extend(dice.one_of(roomy).inspect(|node| free[*node] = minus(free[*node], size)));
        }
        let (queue, priority) = (dice.roll(0..=queues) as usize, dice.roll(0..=priorities) as i32);
        case.jobs.extend((!nodes.is_empty()).then(|| Job {
            queue,
            priority,
            minutes: dice.roll(0..=300).into(),
            size,
            nodes,
        }));
    }
    case.nominal = [dice.pick(&[16, 32, 200]), dice.amount(0..=10), dice.amount(0..=10)];
    case
}

fn sized(count: u32, [gpus, cpus]: Size) -> Pods {
    pods(count).gpus(gpus).with(CPU, cpus)
}

/// The jobs that the engine evicts, if it finds a plan.
fn engines_choice(case: &Case) -> Option<u32> {
    let name = |node: usize| format!("{}{node}", ["a", "b", "c"][case.nodes[node].0]);
    let mut world = World::new("", gpus(0));
    (world.now, world.judged) = (Time(0) + minutes(300), false);
    world.at_once(|world| {
        case.nodes
            .iter()
            .enumerate()
            .for_each(|(node, (_, size))| world.nodes(&name(node), gpus(size[0]).with(CPU, size[1])));
        QUEUES
            .iter()
            .zip(case.nominal)
            .for_each(|(queue, gpus)| world.queue(queue, quota(gpus).under("all").preempting().reclaiming()));
        for (index, job) in case.jobs.iter().enumerate() {
            let count = job.nodes.len() as u32;
            world.submit(&index.to_string(), sized(count, job.size).queue(QUEUES[job.queue]).priority(job.priority));
            let charge = |(resource, per_pod): (&str, Amount)| Charge {
                resource: resource.into(),
                flavor: "default".into(),
                per_pod,
            };
            let nodes = job.nodes.iter().map(|node| name(*node).into()).collect();
            let grant = Grant {
                name: "main".into(),
                count,
                charges: [GPU, CPU].into_iter().zip(job.size).map(charge).collect(),
                nodes,
            };
            let (queue, since) = (Some(QUEUES[job.queue].into()), Time(0) + minutes(300 - job.minutes));
            world.feed(Input::Restore(
                GangId(index as u64),
                Admission { queue, pod_sets: vec![grant], since, tenure: Tenure::Ordinary },
            ));
        }
    });
    let gang = group(
        case.sets.iter().enumerate().map(|(index, (count, size))| sized(*count, *size).named(&index.to_string())),
    );
    let gang = if case.in_one_rack { gang.require(RACK) } else { gang };
    world.feed(Input::Gang(GangId(99), Some(gang.priority(CLAIMANT_PRIORITY).0)));
    world.cycle().decisions.into_iter().find_map(|decision| match decision {
        Decision::Preempt(_, plan) => Some(plan.victims.iter().map(|victim| 1 << victim.gang.0).sum()),
        _ => None,
    })
}

#[test]
fn the_victims_are_those_of_an_exhaustive_search() {
    let outcomes = for_each_seed(3000, |dice| {
        let case = std::iter::repeat_with(|| roll(dice)).find(|case| !case.has_room(0) && case.has_room(u32::MAX))?;
        let (best, choice) = (case.best(), engines_choice(&case));
        assert_eq!(choice.is_some(), best.is_some(), "{choice:?} against {best:?}");
        let ((tier, least), gone) = best.zip(choice)?;
        assert!(case.is_lawful(gone) && case.has_room(gone), "{gone:b} will not do");
        assert_eq!(case.merit(gone).0, tier);
        Some(case.merit(gone).1 / least)
    });
    let ratios: Vec<f64> = outcomes.iter().flatten().copied().collect();
    let optimal = ratios.iter().filter(|ratio| **ratio < 1.0 + 1e-6).count();
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    println!(
        "{} cases, {} with a plan, {optimal} optimal, mean lost work {mean:.4} of the least",
        outcomes.len(),
        ratios.len()
    );
    assert!(outcomes.len() < 100 || (ratios.len() * 3 >= outcomes.len() * 2 && ratios.len() < outcomes.len()));
    assert!(optimal * 100 >= ratios.len() * 95 && (ratios.is_empty() || mean <= 1.02));
}
