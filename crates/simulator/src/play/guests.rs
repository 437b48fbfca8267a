//! The jobs of a trace, which come and go as the reconciler's guests.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use muster_api::kueue::PriorityClassKind;
use muster_engine::{Admission, Amount, GangId, GangSpec, Member, PodSet, Resources, Runtime, Sourcing, Time};
use muster_reconcile::GuestNews;
use muster_translate::wording::Explanation;
use rustc_hash::FxHashMap;

use super::{Exit, Stage, Tenant};
use crate::history::JobId;
use crate::scenario::Route;
use crate::trace::{JobKind, Trace, TraceJob};

/// What the jobs of one kind share.
struct Template {
    queue: usize,
    /// Accelerators and pods.
    size: (u64, u32),
    /// By pod set, what each pod takes.
    pods: Vec<(Arc<Resources>, Amount)>,
    gang: Result<GangSpec, Arc<str>>,
}

struct Guest<'t> {
    id: JobId,
    job: &'t TraceJob,
    /// Its pods and its end, while it runs.
    run: Option<(Vec<Tenant>, Time)>,
}

pub struct Guests<'t> {
    to_come: &'t [TraceJob],
    origin: Time,
    templates: Vec<Template>,
    present: FxHashMap<GangId, Guest<'t>>,
    ends: BTreeSet<(Time, GangId)>,
}

pub fn pod_sets(gang: &GangSpec) -> impl Iterator<Item = &PodSet> {
    gang.root.members.iter().filter_map(|member| if let Member::Pods(set) = member { Some(set) } else { None })
}

impl Template {
    fn new(kind: &JobKind, route: &Route, stage: &mut Stage) -> Self {
        let gang = Self::gang(kind, route, stage).map_err(Arc::from);
        let sets = || gang.iter().flat_map(pod_sets);
        let pods =
            sets().map(|set| (Arc::new(set.shape.request.clone()), stage.accelerators(&set.shape.request))).collect();
        let size = (kind.gpus.into(), sets().map(|set| set.count).sum());
        Self { queue: stage.history.queue(&route.queue), size, pods, gang }
    }

    fn gang(kind: &JobKind, route: &Route, stage: &Stage) -> Result<GangSpec, String> {
        let mut gang = stage.reconciler.appraise(route.workload.as_ref()?).map_err(|why| why.message)?;
        if let Some(class) = &kind.priority_class {
            let value = |kind| stage.reconciler.surroundings().priority(kind, class);
            let value =
                value(PriorityClassKind::WorkloadPriorityClass).or_else(|| value(PriorityClassKind::PriorityClass));
            gang.priority = value.ok_or_else(|| format!("There is no priority class named {class}"))?;
        }
        (gang.root.locality, gang.root.sourcing) = (route.locality.clone(), Sourcing::Shared);
        // A trace tells what jobs used, whether or not the queues under test have a quota for it.
        for member in &mut gang.root.members {
            let Member::Pods(set) = member else { continue };
            set.charge_if_covered = set.charge_if_covered.max(&set.charge);
            let needed = set.charge.iter().filter(|(name, _)| !["cpu", "memory"].contains(&&***name));
            set.charge = needed.map(|(name, amount)| (name.clone(), amount)).collect();
        }
        Ok(gang)
    }
}

impl<'t> Guests<'t> {
    pub fn new(trace: &'t Trace, routes: &[Route], origin: Time, stage: &mut Stage) -> Self {
        let templates = trace.kinds.iter().zip(routes).map(|(kind, route)| Template::new(kind, route, stage)).collect();
        Self { to_come: &trace.jobs, origin, templates, present: FxHashMap::default(), ends: BTreeSet::new() }
    }

    fn next_arrival(&self) -> Option<Time> {
        self.to_come.first().map(|job| self.origin + Duration::from_millis(job.submitted))
    }

    pub fn next_event(&self) -> Option<Time> {
        self.ends.first().map(|(end, _)| *end).into_iter().chain(self.next_arrival()).min()
    }

    /// Ends the jobs whose time is up, and then submits those whose time has come.
    pub fn advance(&mut self, stage: &mut Stage) {
        while let Some(&(_, gang)) = self.ends.first().filter(|(end, _)| *end <= stage.now) {
            self.stop(gang, Exit::Done, stage);
            self.present.remove(&gang).into_iter().for_each(|guest| stage.history.finish(guest.id, stage.now));
            stage.reconciler.remove_guest(gang, stage.now);
            stage.audit.iter_mut().for_each(|audit| audit.forget(gang));
        }
        while self.next_arrival().is_some_and(|time| time <= stage.now)
            && let Some(job) = self.to_come.split_off_first()
        {
            self.submit(job, stage);
        }
    }

    fn submit(&mut self, job: &'t TraceJob, stage: &mut Stage) {
        let (template, now) = (&self.templates[job.kind], stage.now);
        let id = stage.history.submit(&job.name, template.queue, template.size, now, now);
        let mut spec = match &template.gang {
            Ok(gang) => {
                GangSpec { queued_at: now, priority: gang.priority.saturating_add(job.priority), ..gang.clone() }
            }
            Err(why) => return stage.history.give_up(id, why.clone(), now),
        };
        spec.terms.runtime =
            job.limit.map_or(spec.terms.runtime, |limit| Runtime::Expected(Duration::from_millis(limit)));
        let copy = stage.audit.is_some().then(|| spec.clone());
        let gang = stage.reconciler.add_guest(spec, now);
        stage.audit.iter_mut().zip(copy).for_each(|(audit, spec)| audit.submit(gang, spec));
        self.present.insert(gang, Guest { id, job, run: None });
    }

    /// Follows what the reconciler has decided.
    pub fn hear(&mut self, stage: &mut Stage) {
        for (gang, news) in stage.reconciler.take_guest_news() {
            match news {
                GuestNews::Placed(admission) => self.place(gang, &admission, stage),
                GuestNews::Evicted => {
                    self.stop(gang, Exit::Evicted, stage);
                    self.present.get(&gang).into_iter().for_each(|guest| stage.history.evict(guest.id, stage.now));
                }
            }
        }
    }

    fn place(&mut self, gang: GangId, admission: &Admission, stage: &mut Stage) {
        self.stop(gang, Exit::Done, stage);
        let Some(guest) = self.present.get_mut(&gang) else { return };
        let (job, since) = (Some(guest.id), admission.since);
        stage.history.start(guest.id, since, stage.now);
        stage.audit.iter_mut().for_each(|audit| audit.admit(gang, admission));
        let mut pods = Vec::new();
        for (grant, (request, accelerators)) in admission.pod_sets.iter().zip(&self.templates[guest.job.kind].pods) {
            let nodes = grant.nodes.iter().map(|name| stage.history.node(name));
            pods.extend(nodes.map(|node| Tenant {
                job,
                node,
                request: request.clone(),
                accelerators: *accelerators,
                since,
            }));
        }
        pods.iter().for_each(|pod| stage.seat(pod));
        let end = since + Duration::from_millis(guest.job.duration);
        self.ends.insert((end, gang));
        guest.run = Some((pods, end));
    }

    fn stop(&mut self, gang: GangId, exit: Exit, stage: &mut Stage) {
        if let Some((pods, end)) = self.present.get_mut(&gang).and_then(|guest| guest.run.take()) {
            self.ends.remove(&(end, gang));
            pods.iter().for_each(|pod| stage.unseat(pod, exit));
            stage.audit.iter_mut().for_each(|audit| audit.release(gang));
        }
    }

    /// Says why each job that is left has not run.
    pub fn explain(self, stage: &mut Stage) {
        let mut known: BTreeSet<Arc<str>> = BTreeSet::new();
        for (gang, guest) in self.present {
            let queue = self.templates[guest.job.kind].gang.as_ref().ok().and_then(|gang| gang.queue.as_deref());
            let reason = stage.reconciler.engine().reason(gang);
            let why = Arc::from(
                reason
                    .map(|reason| Explanation::of_reason(&reason, queue.unwrap_or_default()).message)
                    .unwrap_or_default(),
            );
            known.insert(Arc::clone(&why));
            stage.history.job(guest.id).why = known.get(&why).cloned();
        }
    }
}
