//! The gang that a Workload is to the engine.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::JobKind;
use muster_api::kueue::{ClusterQueue, LocalQueue, Workload};
use muster_api::placement::Placement;
use muster_engine::{Approach, GangSpec, Group, Latitude, Mode, Name, NodeSupply, Pacing, Terms, Time, Vetting};
use muster_translate::status::PLEDGED;
use muster_translate::{checks, gang, lifecycle, meta, setback, terms};

use crate::Reconciler;
use crate::jobs::JobRecord;

impl Reconciler {
    /// `queued_at` is its place in line if it has one already.
    pub(super) fn spec(
        &self,
        workload: &Workload,
        job: Option<&JobRecord>,
        (root, mode): (Group, Mode),
        (local, cluster): (Option<&LocalQueue>, Option<&ClusterQueue>),
        queued_at: Option<Time>,
    ) -> GangSpec {
        let record = workload.admission();
        let queue = record.map(|record| &record.cluster_queue).or(local.map(|local| &local.spec.cluster_queue));
        let checkpoint = job.and_then(|job| self.pods.checkpoint_of(&job.tie));
        let terms = terms::of_workload(workload, job.map(|job| &job.facts), checkpoint, (local, cluster));
        let requeued_at = lifecycle::place_in_line(workload, &self.config.wait_for_pods_ready);
        let is_placed_by_another =
            self.store.panel.is_remote(workload, cluster) || job.is_some_and(|job| self.goes_elsewhere(job, workload));
        let mut spec = GangSpec {
            queue: Some(queue.map(Name::from).unwrap_or_default()),
            priority: workload.spec.priority.unwrap_or(0),
            queued_at: requeued_at.or(queued_at).unwrap_or_else(|| self.place_in_line(&workload.metadata)),
            mode: if is_placed_by_another { Mode::Quota } else { mode },
            root,
            terms: Terms { approach: self.approach(workload, job, cluster), ..terms },
        };
        record.filter(|_| workload.is_true(PLEDGED)).inspect(|record| gang::pin(&mut spec, record));
        spec
    }

    /// Whether the default scheduler gets the pods of a job that names Muster.
    fn goes_elsewhere(&self, job: &JobRecord, workload: &Workload) -> bool {
        let (job, record) = (&job.facts, workload.admission());
        let Some(record) = record.filter(|_| !job.kind.is_gated() && !workload.is_true(PLEDGED)) else {
            return job.kind.is_gated() && job.kind != JobKind::pod() && self.config.placement == Placement::Quota;
        };
        let mut flavors = record.pod_set_assignments.iter().flat_map(|it| it.flavors.values());
        let is_foreign = |name: &String| {
            self.store
                .flavors
                .get(name.as_str())
                .is_some_and(|it| self.sources.market().supply(it) == NodeSupply::Foreign)
        };
        job.is_handed_over() || (!job.injected && job.is_portable() && flavors.any(is_foreign))
    }

    fn approach(&self, workload: &Workload, job: Option<&JobRecord>, cluster: Option<&ClusterQueue>) -> Approach {
        let record = workload.admission();
        let vetters = || {
            let all = checks::applying(workload, record, cluster).into_iter();
            all.filter(|check| self.store.panel.vets(check)).collect()
        };
        Approach {
            latitude: if job.is_some_and(|job| job.facts.is_portable()) {
                Latitude::Portable
            } else {
                Latitude::Defers
            },
            pacing: if self.blocks_admissions() { Pacing::Single } else { Pacing::Free },
            vetting: record.map_or(Vetting::Unbegun, |_| checks::vetting(workload, &vetters())),
            pins: Vec::new(),
            setback: setback::Record::of(workload).at(self.now),
        }
    }

    /// A Workload that is yet to be created gets the time that it is about to have.
    fn place_in_line(&self, metadata: &ObjectMeta) -> Time {
        meta::created(metadata).unwrap_or(Time(self.now.0 / 1000 * 1000))
    }
}
