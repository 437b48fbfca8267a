//! All that is known of one job.

use std::collections::BTreeMap;

use muster_api::duration;
use muster_api::keys::EXPECTED_RUNTIME;
use muster_api::text::counted;
use muster_engine::{
    Advice, Balance, Choices, Exclusion, GangId, GangSpec, Misfit, Name, Policy, Reason, Rejection, Remedy, Shortfall,
    Total,
};
use muster_reconcile::{Case, ClaimView, Kind, Phase, Reconciler, Target};
use muster_translate::amounts::accelerators_in;
use muster_translate::wording::{self, Explanation};
use muster_translate::{node, volcano};
use rustc_hash::FxHashMap;

use crate::model::*;

/// How many of those who have a resource are named.
const MOST_HOLDERS: usize = 5;
const MOST_DEVICES: usize = 64;
/// So many parts of one object are explained, those that wait first.
const MOST_PARTS: usize = 20;
/// For so many of those, changes are tried. The scheduler decides nothing meanwhile.
const MOST_ADVISED: usize = 3;

/// What the answers about many jobs share.
pub(crate) struct Inquiry<'a> {
    pub reconciler: &'a mut Reconciler,
    pub policy: Policy,
    /// The place of each gang in its line, and the length of that.
    places: FxHashMap<GangId, (usize, usize)>,
    /// The other jobs that the accounts have named.
    named: Vec<Target>,
    /// For how many gangs changes have been tried.
    advised: usize,
}

/// The accounts of an object, and the other jobs that they name.
pub fn explain(reconciler: &mut Reconciler, target: &Target) -> (Explained, Vec<Target>) {
    let waiting = Vec::from_iter(reconciler.cases_of(target).iter().filter_map(|case| case.waiting));
    reconciler.reconsider(waiting.into_iter(), MOST_PARTS);
    let mut cases = reconciler.cases_of(target);
    cases.sort_by_key(|case| case.phase);
    let mut inquiry = Inquiry::new(reconciler);
    let items = cases.iter().take(MOST_PARTS).map(|case| inquiry.account(case)).collect();
    (Explained { items, more: cases.len().saturating_sub(MOST_PARTS) }, inquiry.named)
}

/// The flavors that will not do, the closest first.
pub(crate) fn rejections(reason: &Reason) -> &[Rejection] {
    match reason {
        Reason::Unfit(all) => all,
        Reason::Repairing { cause, .. } | Reason::Stranded { cause, .. } => std::slice::from_ref(cause),
        _ => &[],
    }
}

pub(crate) fn shortfall(rejection: &Rejection) -> Option<&Shortfall> {
    if let Misfit::Room(shortfall) = &rejection.misfit { Some(shortfall) } else { None }
}

/// Volcano's Queues have one, which their users do not know of.
pub(crate) fn flavor(name: &Name) -> Option<String> {
    (&**name != volcano::FLAVOR).then(|| name.to_string())
}

fn funnel(shortfall: &Shortfall) -> Funnel {
    let mut left = shortfall.nodes;
    let filters = shortfall.excluded.iter().map(|(exclusion, removed)| {
        left = left.saturating_sub(*removed);
        Filter { cause: wording::filter(exclusion), removed: *removed, left }
    });
    Funnel {
        filters: filters.collect(),
        nodes: shortfall.nodes,
        wanted: shortfall.wanted,
        found: shortfall.found,
        level: shortfall.level.as_ref().map(ToString::to_string),
        best_domain: shortfall.domain.as_ref().map(ToString::to_string),
    }
}

/// The taints that keep a gang out, and that somebody has put there in order to choose whom a node is for.
fn taints(rejections: &[Rejection]) -> Vec<Name> {
    let of_nodes = rejections.iter().filter_map(shortfall).flat_map(|it| &it.excluded);
    let of_nodes = of_nodes.filter_map(|(cause, _)| if let Exclusion::Taint(key) = cause { Some(key) } else { None });
    let of_flavors =
        rejections.iter().filter_map(|it| if let Misfit::Taint(key) = &it.misfit { Some(key) } else { None });
    let keys = std::collections::BTreeSet::from_iter(of_flavors.chain(of_nodes).filter(|key| !node::is_outage(key)));
    keys.into_iter().cloned().collect()
}

impl<'a> Inquiry<'a> {
    pub fn new(reconciler: &'a mut Reconciler) -> Self {
        let lines = reconciler.engine().lines();
        let places = lines.iter().flat_map(|line| (1..).zip(line).map(|(place, gang)| (*gang, (place, line.len()))));
        Self { places: places.collect(), named: Vec::new(), advised: 0, policy: reconciler.policy(), reconciler }
    }

    /// With the engine's reason, if it has one.
    pub fn summary(&mut self, case: &Case) -> (Summary, Option<Reason>) {
        let homeless = self.reconciler.homelessness(case);
        let cause = homeless.as_ref().map(|it| Explanation::of_reason(&wording::gist(it), "")).or(case.cause.clone());
        let (engine, (pods, request)) = (self.reconciler.engine(), &case.size);
        let summary = Summary {
            subject: (&case.subject).into(),
            state: if homeless.is_some() { State::Unplaceable } else { case.phase.into() },
            reason: cause.as_ref().map(|it| it.reason.to_owned()),
            cause: cause.map(|it| it.message),
            local_queue: case.local_queue.as_ref().map(ToString::to_string),
            queue: case.queue.as_ref().map(Subject::from),
            since: case.since.map(Moment),
            pods: *pods,
            accelerators: accelerators_in(&self.policy, request),
            position: case.waiting.and_then(|gang| self.places.get(&gang)).map(|(place, _)| *place),
            estimated_start: case.waiting.and_then(|gang| engine.prospect(gang).start).map(Moment),
            worker: case.worker.as_ref().map(ToString::to_string),
            workers: case.answers.iter().cloned().map(WorkerAnswer::from).collect(),
        };
        (summary, homeless.or_else(|| engine.latest_reason(case.waiting?)))
    }

    fn account(&mut self, case: &Case) -> Account {
        let (summary, reason) = self.summary(case);
        let rejections = reason.as_ref().map_or(&[][..], rejections);
        let in_line = case.waiting.and_then(|gang| Some((gang, self.places.get(&gang)?.1)));
        let advised = in_line.filter(|_| self.advised < MOST_ADVISED);
        let remedies = advised.map(|(gang, _)| self.remedies(case, gang, taints(rejections)));
        self.advised += usize::from(remedies.is_some());
        let mut ousting = case.eviction.clone();
        self.reconciler.name_preemptors(ousting.as_mut_slice());
        let mut named = Vec::from_iter(ousting.iter().filter_map(|it| it.by.clone()));
        let engine = self.reconciler.engine();
        let spec = case.waiting.iter().chain(&case.admitted).find_map(|gang| engine.gang(*gang));
        let word =
            |it: &Rejection| Explanation::of_reason(&wording::gist(&Reason::Unfit(vec![it.clone()])), "").message;
        let perils = case.admitted.first().filter(|_| case.phase == Phase::Running).map(|gang| engine.perils(*gang));
        let peril = if case.queue.is_some() { wording::peril } else { wording::peril_in_no_queue };
        let account = Account {
            summary,
            priority: spec.map(|spec| spec.priority),
            queue_length: in_line.map(|(_, length)| length),
            has_hold: case.waiting.is_some_and(|gang| engine.prospect(gang).holds),
            other_flavors: rejections.iter().skip(1).map(word).collect(),
            quota: spec.filter(|_| in_line.is_some()).map(|spec| self.needs(spec, &mut named)).unwrap_or_default(),
            funnel: rejections.first().and_then(shortfall).map(funnel),
            remedies,
            nodes: case.nodes.iter().map(ToString::to_string).collect(),
            devices: self.devices(case),
            perils: perils.map(|all| all.into_iter().map(peril).collect()),
            eviction: ousting.as_ref().map(Eviction::from),
        };
        self.named.extend(named);
        account
    }

    /// Those of which a driver has something to say come first.
    fn devices(&self, case: &Case) -> Vec<Device> {
        let of = |claim: ClaimView| {
            claim.devices.into_iter().map(move |(name, status)| Device { claim: claim.name.to_string(), name, status })
        };
        let mut all = Vec::from_iter(self.reconciler.claims_of(case).into_iter().flat_map(of));
        all.sort_by_key(|device| device.status.is_empty());
        all.truncate(MOST_DEVICES);
        all
    }

    fn needs(&self, spec: &GangSpec, named: &mut Vec<Target>) -> Vec<Need> {
        let (Some(queue), sets) = (&spec.queue, spec.root.pod_sets()) else { return Vec::new() };
        let need = |Balance { flavor: its_flavor, resource, free, borrowable, .. }: Balance| {
            let each = sets
                .iter()
                .map(|set| (set.charge.get(&resource).saturating_add(set.charge_if_covered.get(&resource)), set.count));
            let wanted: Total = each.map(|(amount, pods)| Total::from(amount) * Total::from(pods)).sum();
            let holders =
                if wanted > free + borrowable { self.holders(queue, &its_flavor, &resource) } else { Vec::new() };
            // A queue that sets no limit has more than anybody counts.
            let is_limited = free + borrowable < Total::from(i64::MAX / 2);
            let [wanted_text, free, borrowable] = [wanted, free, borrowable].map(|total| quantity(&resource, total));
            named.extend(holders.iter().take(MOST_HOLDERS).map(|(target, _)| target.clone()));
            (wanted > 0 && is_limited).then(|| Need {
                flavor: flavor(&its_flavor),
                resource: resource.to_string(),
                wanted: wanted_text,
                free,
                borrowable,
                more_holders: holders.len().saturating_sub(MOST_HOLDERS),
                holders: holders.into_iter().take(MOST_HOLDERS).map(|(_, holder)| holder).collect(),
            })
        };
        self.reconciler.engine().balances(queue).into_iter().filter_map(need).collect()
    }

    /// A group is several gangs, and counts once.
    fn holders(&self, queue: &str, flavor: &str, resource: &str) -> Vec<(Target, Holder)> {
        let (engine, mut amounts) = (self.reconciler.engine(), BTreeMap::<Target, (GangId, Total)>::new());
        for (gang, amount) in engine.holders(queue, flavor, resource) {
            let Some(subject) = self.reconciler.subject_of(gang) else { continue };
            amounts.entry(subject).or_insert((gang, 0)).1 += amount;
        }
        let mut amounts = Vec::from_iter(amounts);
        let is_its_own = |gang: GangId| engine.gang(gang).is_some_and(|spec| spec.queue.as_deref() == Some(queue));
        amounts.sort_by_key(|(_, (gang, amount))| (-amount, !is_its_own(*gang)));
        let holder = |(subject, (gang, amount)): (Target, (GangId, Total))| {
            let queue = engine.gang(gang).and_then(|spec| spec.queue.as_deref()?.rsplit('/').next());
            let (queue, amount) = (queue.map(str::to_owned), quantity(resource, amount));
            (subject.clone(), Holder { subject: Some((&subject).into()), queue, amount })
        };
        amounts.into_iter().map(holder).collect()
    }

    fn remedies(&mut self, case: &Case, gang: GangId, taints: Vec<Name>) -> Vec<Suggestion> {
        let (classes, queues) = (self.reconciler.priority_classes(case), self.reconciler.other_queues(case));
        let choices =
            Choices { priorities: classes.keys().copied().collect(), queues: queues.keys().cloned().collect(), taints };
        let advice = self.reconciler.advise(gang, &choices);
        let sets = self.reconciler.engine().gang(gang).map(|spec| spec.root.pod_sets()).unwrap_or_default();
        let suggestion = |Advice { remedy, flavors, victims }: Advice| {
            let (change, text) = match remedy {
                Remedy::Fewer(name, count) => {
                    let before = sets.iter().find(|set| set.name == name)?.count;
                    let set = if sets.len() > 1 { format!(" in {}", name.split('#').next()?) } else { String::new() };
                    (Change::Pods(count), format!("Ask for {}{set} instead of {before}", counted(count, "pod")))
                }
                Remedy::Priority(value) => {
                    let (kind, name) = classes.get(&value)?;
                    let change = if *kind == Kind::PriorityClass {
                        Change::PriorityClass
                    } else {
                        Change::WorkloadPriorityClass
                    };
                    (change(name.to_string()), format!("Give it the {} {name}", kind.names().kind))
                }
                Remedy::Spread => (Change::DropTopology {}, "Let its pods span several topology domains".to_owned()),
                Remedy::AnyNode => (Change::DropNodeSelection {}, "Remove its node selector and affinity".to_owned()),
                Remedy::Tolerate(key) => (Change::Toleration(key.to_string()), format!("Tolerate the taint {key}")),
                Remedy::Queue(cluster) => {
                    let local = queues.get(&cluster)?;
                    (Change::LocalQueue(local.to_string()), format!("Send it to the LocalQueue {local}"))
                }
                Remedy::EndWithin(span) => {
                    let span = duration::spell(span.as_secs());
                    (
                        Change::ExpectedRuntime(span.clone()),
                        format!("If it ends within {span}, say so in {EXPECTED_RUNTIME}"),
                    )
                }
            };
            let victims =
                std::collections::BTreeSet::from_iter(victims.iter().map(|gang| self.reconciler.subject_of(*gang)));
            Some(Suggestion {
                change,
                text,
                flavors: flavors.iter().filter_map(flavor).collect(),
                victims: victims.len(),
            })
        };
        advice.into_iter().filter_map(suggestion).collect()
    }
}
