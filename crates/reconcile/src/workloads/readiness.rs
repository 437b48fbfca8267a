//! Whether the pods of a job are ready, what follows from a Workload's timers, and where it has failed to start.

use muster_api::config::ReadinessScope;
use muster_api::kueue::Workload;
use muster_engine::{Admissions, Input, Name, Time, Vetting};
use muster_translate::jobs::Progress;
use muster_translate::lifecycle::{self, Due, Witness};
use muster_translate::pod::PodState;
use muster_translate::status::{self, AWAITING_NODES, Eviction, PODS_READY, Status, Unready};
use muster_translate::{checks, dispatch, setback};

use super::situation::Owner;
use super::{Entry, Life};
use crate::jobs::JobRecord;
use crate::outbox::{Errand, Urgency};
use crate::{Action, Key, Kind, Reconciler, Target};

impl Owner<'_> {
    /// The pods of a job that a worker has are not here to be seen.
    fn witness(self, workload: &Workload) -> Witness {
        if matches!(self, Self::Job(_)) && dispatch::worker_of(workload).is_none() {
            Witness::Muster
        } else {
            Witness::Other
        }
    }
}

impl Reconciler {
    fn readiness_deadline(&self, workload: &Workload, owner: Owner) -> Option<(Time, Unready)> {
        lifecycle::readiness_deadline(workload, owner.witness(workload), &self.config.wait_for_pods_ready)
    }

    /// Only a Job tells of its pods that have succeeded. Any other has the benefit of the doubt once it has been ready,
    /// or at its deadline, if none that exists is unready.
    fn is_ready(&self, job: &JobRecord, workload: &Workload) -> bool {
        let (facts, count) = (&job.facts, self.pods.headcount(&job.tie));
        let wanted =
            workload.spec.pod_sets.iter().map(|set| facts.first_pods(workload, set)).fold(0, u32::saturating_add);
        let is_overdue =
            || self.readiness_deadline(workload, Owner::Job(job)).is_some_and(|(time, _)| time <= self.now);
        // Pods that Kueue started may not show their job, and a default must not evict those.
        let has_shown_itself = count.live > 0 || self.config.wait_for_pods_ready.scope != ReadinessScope::All;
        let is_taken_on_trust = facts.ready.is_none()
            && count.ready == count.live
            && (workload.is_true(PODS_READY) || (is_overdue() && has_shown_itself));
        let assignments = workload.status.iter().flat_map(|it| &it.admission).flat_map(|it| &it.pod_set_assignments);
        let says_so = facts.ready.is_some() && facts.ready >= assignments.map(|it| it.count).max().flatten();
        facts.progress != Progress::Ongoing
            || (!facts.suspended && (says_so || count.ready >= wanted || is_taken_on_trust))
    }

    /// What the checks and timers of a Workload call for.
    pub(super) fn due(&self, workload: &Workload, owner: Owner) -> Option<Due> {
        let is_late = |_: &_| {
            owner.witness(workload) == Witness::Other
                || !matches!(owner, Owner::Job(job) if self.is_ready(job, workload))
        };
        let late = self.readiness_deadline(workload, owner).filter(is_late);
        lifecycle::due(workload, late, &self.config.wait_for_pods_ready, self.now).filter(|_| !self.is_braked())
    }

    pub(super) fn report_readiness(&self, workload: &Workload, owner: Owner, status: &mut Status) {
        let is_ready = match owner {
            Owner::Job(job) if owner.witness(workload) == Witness::Muster => {
                workload.is_true(status::ADMITTED) && self.is_ready(job, workload)
            }
            _ => workload.is_true(PODS_READY),
        };
        if owner.witness(workload) == Witness::Muster
            && self.config.wait_for_pods_ready.scope != ReadinessScope::Nothing
        {
            status.report_readiness(is_ready);
        }
        if is_ready {
            status.note_setback(&setback::Record::default());
        }
    }

    /// Records, with an eviction, what the next try should do otherwise.
    pub(super) fn learn_from(&self, eviction: Eviction, entry: &Entry, workload: &Workload, status: &mut Status) {
        let mut record = setback::Record::of(workload);
        let assignments = workload.status.iter().flat_map(|it| &it.admission).flat_map(|it| &it.pod_set_assignments);
        let flavors = assignments.flat_map(|assignment| assignment.flavors.values());
        match eviction {
            Eviction::ProvisioningTimeout => {
                let since = status::since(workload, AWAITING_NODES).unwrap_or(self.now);
                record.no_nodes(&entry.dearth, since, self.now + self.config.provisioning_timeout);
            }
            Eviction::PodsReadyTimeout(_) => {
                status.back_off(&self.config.wait_for_pods_ready);
                let pods =
                    entry.job.iter().flat_map(|(_, tie)| self.pods.keys_of(tie)).filter_map(|key| self.pods.get(key));
                let unready =
                    Vec::from_iter(pods.map(|pod| &pod.facts).filter(|pod| !pod.is_ready).map(|pod| &pod.state));
                let nodes: Vec<&Name> = unready
                    .iter()
                    .filter_map(|it| if let PodState::Bound(node) = it { Some(node) } else { None })
                    .collect();
                record.avoid(nodes.into_iter());
                record.demote(
                    flavors.filter(|_| workload.is_true(AWAITING_NODES) || unready.contains(&&PodState::Elsewhere)),
                );
            }
            Eviction::AdmissionCheck => {
                let is_retried = |check: &str| {
                    checks::states(workload)
                        .any(|it| it.name == check && it.state == muster_api::kueue::CheckState::Retry)
                };
                record.demote(flavors.filter(|_| entry.orders.iter().any(|order| is_retried(&order.check))));
            }
            _ => return,
        }
        status.note_setback(&record);
    }

    /// Has a Workload looked at when its next timer ends, and notes whether it blocks admissions.
    pub(super) fn keep_time(&mut self, key: &Key) {
        let (stored, entry) = (self.workloads.get(key), self.entries.get(key).map(Box::as_ref));
        let alarm =
            stored.and_then(|it| lifecycle::next_alarm(it, self.owner(key).witness(it), &self.config, self.now));
        let is_starting = |entry: &Entry| {
            matches!(entry.life, Life::Admitted(_))
                && entry.spec().is_some_and(|it| it.terms.approach.vetting != Vetting::Pending)
        };
        if self.blocks_admissions()
            && entry.is_some_and(is_starting)
            && !stored.is_some_and(|it| it.is_true(PODS_READY))
        {
            self.unready.insert(key.clone());
        } else {
            self.unready.remove(key);
        }
        self.outbox.set_timer(Kind::Workload.at(key), alarm);
    }

    pub(super) fn blocks_admissions(&self) -> bool {
        let wait = &self.config.wait_for_pods_ready;
        wait.block_admission && wait.scope != ReadinessScope::Nothing
    }

    pub(crate) fn announce_readiness(&mut self) {
        self.tell(Input::Admissions(if self.unready.is_empty() { Admissions::Open } else { Admissions::Blocked }));
    }

    /// Whether a Workload that was deactivated has been kept for long enough.
    pub(super) fn has_expired(&self, workload: &Workload) -> bool {
        lifecycle::deactivated_expiry(workload, &self.config).is_some_and(|time| time <= self.now)
    }

    /// Its job goes first, or that would get a new one.
    pub(crate) fn expiry_errand(&self, target: &Target) -> Option<Errand> {
        let job = self.live_job(&crate::jobs::JobId::of(target)).filter(|job| !job.facts.kind.is_gated())?;
        let workload = self.workloads.get(&job.workload).filter(|_| self.has_its_workload(job))?;
        let deletion = || Errand::new(Urgency::Leisurely, Action::Delete(job.facts.metadata.resource_version.clone()));
        self.has_expired(workload).then(deletion)
    }
}
