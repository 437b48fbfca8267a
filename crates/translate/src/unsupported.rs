//! The fields that Muster accepts but does not act on, so that none is ignored in silence.

use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::keys::PLACEMENT;
use muster_api::kueue::{ClusterQueue, Cohort, FairSharing, LocalQueue, ResourceFlavor, Workload, keys};
use muster_engine::Weight;

use crate::{meta, queues};

const SUBGROUP_EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
const IDLE_WEIGHT: &str = "spec.fairSharing without fairSharing in the configuration";

fn used<const N: usize>(fields: [(&str, bool); N]) -> Vec<String> {
    fields.into_iter().filter(|(_, used)| *used).map(|(field, _)| field.to_owned()).collect()
}

fn has(metadata: &ObjectMeta, annotation: &str) -> bool {
    meta::annotation(metadata, annotation).is_some()
}

/// Those of a ClusterQueue. Admission checks are not among them: a queue that has any admits nothing.
pub fn cluster_queue(queue: &ClusterQueue, config: &Config) -> Vec<String> {
    let by_usage = queues::goes_by_usage(queue) && config.admission_fair_sharing.is_none();
    used([
        (IDLE_WEIGHT, is_weighted(&queue.spec.fair_sharing) && config.fair_sharing.is_empty()),
        ("spec.admissionScope without admissionFairSharing in the configuration", by_usage),
        ("spec.concurrentAdmissionPolicy", queue.spec.concurrent_admission_policy.is_some()),
    ])
}

fn is_weighted(sharing: &Option<FairSharing>) -> bool {
    queues::weight(sharing.as_ref()) != Weight::ONE
}

/// Those of a LocalQueue.
pub fn local_queue(queue: &LocalQueue, config: &Config) -> Vec<String> {
    let is_idle = is_weighted(&queue.spec.fair_sharing) && config.admission_fair_sharing.is_none();
    used([("spec.fairSharing without admissionFairSharing in the configuration", is_idle)])
}

/// Those of a Cohort.
pub fn cohort(cohort: &Cohort, config: &Config) -> Vec<String> {
    used([(IDLE_WEIGHT, is_weighted(&cohort.spec.fair_sharing) && config.fair_sharing.is_empty())])
}

/// Those of a ResourceFlavor.
pub fn flavor(flavor: &ResourceFlavor) -> Vec<String> {
    let mode = meta::annotation(&flavor.metadata, PLACEMENT).or_else(|| meta::label(&flavor.metadata, PLACEMENT));
    used([(PLACEMENT, !matches!(mode, None | Some("nodes" | "auto")))])
}

/// Those of a Workload.
pub fn workload(workload: &Workload) -> Vec<String> {
    used([
        ("stopping at spec.maximumExecutionTimeSeconds", workload.spec.maximum_execution_time_seconds.is_some()),
        ("spec.preemptionGates", !workload.spec.preemption_gates.is_empty()),
        (keys::ELASTIC_JOB, has(&workload.metadata, keys::ELASTIC_JOB)),
    ])
}

/// Those of a job's own metadata.
pub fn job(metadata: &ObjectMeta) -> Vec<String> {
    used([
        (
            &format!("stopping at {}", keys::MAX_EXEC_TIME_SECONDS),
            meta::label(metadata, keys::MAX_EXEC_TIME_SECONDS).is_some(),
        ),
        (keys::ELASTIC_JOB, meta::annotation(metadata, keys::ELASTIC_JOB) == Some("true")),
        (&format!("planning ahead for {SUBGROUP_EXCLUSIVE}"), has(metadata, SUBGROUP_EXCLUSIVE)),
    ])
}

/// Those of a pod that Muster places.
pub fn pod(spec: &PodSpec) -> Vec<String> {
    let affinity = spec.affinity.as_ref();
    let towards = affinity
        .and_then(|all| all.pod_affinity.as_ref()?.preferred_during_scheduling_ignored_during_execution.as_ref());
    let away = affinity
        .and_then(|all| all.pod_anti_affinity.as_ref()?.preferred_during_scheduling_ignored_during_execution.as_ref());
    let soft_spread =
        spec.topology_spread_constraints.iter().flatten().any(|each| each.when_unsatisfiable == "ScheduleAnyway");
    used([
        ("preferred pod affinity", towards.is_some_and(|terms| !terms.is_empty())),
        ("preferred pod anti-affinity", away.is_some_and(|terms| !terms.is_empty())),
        ("topology spread with ScheduleAnyway", soft_spread),
    ])
}
