//! How a Workload stands, for those who ask.

use muster_api::kueue::Workload;
use muster_engine::{GangSpec, Mode, Resources};
use muster_translate::checks;
use muster_translate::dispatch::{self, Report};
use muster_translate::pod::PodState;
use muster_translate::status::{ADMITTED, FINISHED, Shortfall};
use muster_translate::wording::{self, Explanation};

use super::situation::Owner;
use super::{Entry, Halt, Life};
use crate::milestones::queued_since;
use crate::{Case, Key, Kind, Name, Phase, Reconciler, Target};

fn size(spec: &GangSpec, count: impl Fn(&Name, u32) -> u32) -> (u32, Resources) {
    let sets =
        Vec::from_iter(spec.root.pod_sets().into_iter().map(|set| (count(&set.name, set.count), &set.shape.request)));
    let times = |(pods, each): &(u32, &Resources)| {
        Resources::from_iter(each.iter().map(|(name, amount)| (name.clone(), amount.saturating_mul((*pods).into()))))
    };
    let pods = sets.iter().map(|(pods, _)| *pods).fold(0, u32::saturating_add);
    (pods, muster_translate::group::sum(&Vec::from_iter(sets.iter().map(times))))
}

impl Reconciler {
    fn wait_for_checks(&self, entry: &Entry, workload: &Workload) -> Option<Explanation> {
        let Life::Admitted(grant) = &entry.life else { return None };
        let all = self.checks_of(entry, workload, Some(&grant.record));
        let pending = checks::pending(workload, &all);
        let Some(Report { headline, .. }) = Report::of(workload) else {
            return (!pending.is_empty()).then(|| Explanation::of_checks_in_full(&pending, workload));
        };
        (!pending.is_empty()).then(|| Explanation { message: headline, ..Explanation::of_checks(&pending) })
    }

    /// Its job, if it has one.
    pub(crate) fn subject_of_workload(&self, key: &Key) -> Target {
        match self.owner(key) {
            Owner::Job(job) if job.kind() == Kind::QueuedPod && self.gated.keys_of(&job.tie).nth(1).is_some() => {
                Kind::Workload.at(key)
            }
            Owner::Job(job) => job.kind().at(&Key::of(&job.facts.metadata)),
            _ => Kind::Workload.at(key),
        }
    }

    pub(crate) fn case_of_workload(&self, key: &Key) -> Option<Case> {
        let (entry, stored) = (self.entries.get(key)?, self.workloads.get(key));
        let (workload, admission) = (entry.draft.as_deref().or(stored), self.engine.admission(entry.gang));
        let of_checks = stored.filter(|it| !it.is_true(ADMITTED)).and_then(|it| self.wait_for_checks(entry, it));
        let phase = match &entry.life {
            Life::Outside(None) => Phase::Ended,
            _ if stored.is_some_and(|it| it.is_true(FINISHED)) => Phase::Ended,
            Life::Outside(Some(_)) | Life::Waiting(_) | Life::Pledged(_) => Phase::Waiting,
            Life::Admitted(grant) if of_checks.is_some() || matches!(grant.shortfall, Some(Shortfall::Nodes(_))) => {
                Phase::Waiting
            }
            Life::Admitted(grant) if !grant.recorded => Phase::Ready,
            Life::Admitted(_) | Life::Stopping(Halt::Condemned | Halt::Reprieved) => Phase::Running,
            Life::Stopping(_) => Phase::Stopping,
        };
        let (reason, queue) = (self.engine.latest_reason(entry.gang), entry.cluster_queue.as_deref());
        let cause = match &entry.life {
            Life::Outside(Some(obstacle)) => Some(Explanation::of_obstacle(obstacle)),
            Life::Admitted(_) if of_checks.is_some() => of_checks,
            _ => reason.as_ref().map(|reason| self.explanation(key, entry, &wording::gist(reason))),
        };
        let pods = entry.job.iter().flat_map(|(_, tie)| self.pods.keys_of(tie)).filter_map(|pod| self.pods.get(pod));
        let nodes =
            Vec::from_iter(pods.filter_map(|pod| {
                if let PodState::Bound(node) = &pod.facts.state { Some(node.clone()) } else { None }
            }));
        let granted = |set: &Name, count: u32| {
            admission.as_ref().and_then(|it| it.grant(set)).map_or(count, |it| it.count.min(count))
        };
        let subject = self.subject_of_workload(key);
        // The pods of other kinds may have nothing that shows their job.
        let are_pods_known = subject.kind == Kind::Job || !nodes.is_empty();
        Some(Case {
            cause,
            local_queue: workload.and_then(|it| it.spec.queue_name.as_deref()).map(Name::from),
            queue: queue.filter(|name| !name.is_empty()).map(|name| Kind::ClusterQueue.at(&Key::global(name))),
            since: admission
                .as_ref()
                .filter(|_| phase > Phase::Ready)
                .map(|it| it.since)
                .or(stored.and_then(queued_since))
                .or(Some(entry.queued_at)),
            waiting: (reason.is_some() || entry.life.is_in_line()).then_some(entry.gang),
            admitted: Vec::from_iter(admission.as_ref().map(|_| entry.gang)),
            size: entry.submitted.as_ref().map(|spec| size(spec, granted)).unwrap_or_default(),
            is_placed_by_another: phase == Phase::Running
                && are_pods_known
                && !entry.is_remote
                && entry.submitted.as_ref().is_some_and(|it| it.mode == Mode::Quota),
            nodes,
            worker: stored.and_then(dispatch::worker_of).map(Name::from),
            answers: stored.and_then(Report::of).map(|report| report.answers).unwrap_or_default(),
            eviction: stored.and_then(|workload| self.ousting_of(&subject, workload)),
            ..Case::new(subject, phase)
        })
    }
}
