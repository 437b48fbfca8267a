//! The fields that Muster accepts but does not act on, so that none is ignored in silence.

use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::kueue::{
    self, ClusterQueue, Cohort, FairSharing, LocalQueue, MultiKueueCluster, MultiKueueConfig, QuotaManagement,
    Workload, keys,
};
use muster_api::well_known::LWS_SUBGROUP_EXCLUSIVE;
use muster_engine::Weight;

use crate::jobs::QueuedJob;
use crate::{meta, queues};

const IDLE_WEIGHT: &str = "spec.fairSharing without fairSharing in the configuration";

fn used<const N: usize>(fields: [(&str, bool); N]) -> Vec<String> {
    fields.into_iter().filter(|(_, used)| *used).map(|(field, _)| field.to_owned()).collect()
}

fn has(metadata: &ObjectMeta, annotation: &str) -> bool {
    meta::annotation(metadata, annotation).is_some()
}

/// Those of a ClusterQueue.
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

/// Those of a MultiKueueConfig.
pub fn multi_kueue_config(config: &MultiKueueConfig) -> Vec<String> {
    used([("spec.quotaManagement: Automated", config.spec.quota_management == Some(QuotaManagement::Automated))])
}

/// Those of a MultiKueueCluster.
pub fn multi_kueue_cluster(cluster: &MultiKueueCluster) -> Vec<String> {
    used([("spec.clusterSource.clusterProfileRef", cluster.spec.cluster_source.cluster_profile_ref.is_some())])
}

/// Those of a Workload.
pub fn workload(workload: &Workload) -> Vec<String> {
    used([(keys::SLICE_REPLACEMENT_FOR, has(&workload.metadata, keys::SLICE_REPLACEMENT_FOR))])
}

/// Those of a job's own metadata and templates.
pub fn job(job: &QueuedJob) -> Vec<String> {
    let is_rigid = kueue::is_elastic(&job.metadata) && !job.is_elastic();
    let why = match () {
        () if !job.is_of_an_elastic_kind() => format!("on a {}", job.kind.kind),
        () if job.is_remote => "in another cluster".to_owned(),
        () if job.is_confined() => "with a required or preferred topology".to_owned(),
        () => "with another scheduler".to_owned(),
    };
    used([
        (&format!("{} {why}", keys::ELASTIC_JOB), is_rigid),
        (&format!("planning ahead for {LWS_SUBGROUP_EXCLUSIVE}"), has(&job.metadata, LWS_SUBGROUP_EXCLUSIVE)),
    ])
}

/// Kueue's keys on an object of the gang API, which need a Workload of Kueue's.
pub fn group(metadata: &ObjectMeta) -> Vec<String> {
    used([
        (keys::MAX_EXEC_TIME_SECONDS, meta::label(metadata, keys::MAX_EXEC_TIME_SECONDS).is_some()),
        (keys::ELASTIC_JOB, kueue::is_elastic(metadata)),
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
