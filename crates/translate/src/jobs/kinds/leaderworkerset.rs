//! LeaderWorkerSets: a gang for each group, held back through its pods.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::DEFAULT_POD_SET_NAME;
use muster_api::well_known::{LWS_EXCLUSIVE, LWS_GROUP_INDEX, LWS_WORKER_INDEX};
use serde_json::Value;

use super::{Edit, MAX_PARTS, Reader, Source, check_parts, count_at, described, hashed, hold_back, served};
use crate::jobs::{Bond, Extent, Fence, QueuedJob, Set, Stage};
use crate::meta;
use crate::obstacle::Obstacle;

pub(super) const FRAMEWORK: &str = "leaderworkerset.x-k8s.io/leaderworkerset";
const GROUP_KEY: &str = "leaderworkerset.sigs.k8s.io/group-key";

pub(super) struct LeaderWorkerSet;

impl Reader for LeaderWorkerSet {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let replicas = Path::of(["spec", "replicas"]);
        check_parts(count_at(source.object, &replicas)?.unwrap_or(1), &replicas)?;
        let mut sets = described::sets(source)?;
        match &mut sets[..] {
            [_, workers] => (workers.count, workers.ranks.offset) = ((workers.count - 1).max(0), 1),
            sets => sets.iter_mut().for_each(|all| all.name = DEFAULT_POD_SET_NAME.to_owned()),
        }
        Ok(sets)
    }

    /// The status counts the groups of a rolling update's surge too.
    fn jobs(&self, source: Source, job: QueuedJob) -> Vec<QueuedJob> {
        let replicas = |section: &str| source.object[section]["replicas"].as_u64();
        let wanted = replicas("spec").filter(|_| !job.sets.is_empty()).unwrap_or(1);
        let groups = wanted.max(replicas("status").unwrap_or(0)).min(2 * MAX_PARTS as u64) as u32;
        let level = meta::annotation(source.metadata, LWS_EXCLUSIVE);
        let mut jobs = served(job, (0..groups).map(Extent::Replica));
        for (index, job) in jobs.iter_mut().enumerate() {
            let key = hashed(source.namespace(), &format!("{}-{index}", source.name()));
            for Set { staging, .. } in &mut job.sets {
                staging
                    .labels
                    .extend([(LWS_GROUP_INDEX.to_owned(), index.to_string()), (GROUP_KEY.to_owned(), key.clone())]);
                staging.fence = level.map(|level| Fence::Exclusive {
                    level: level.into(),
                    label: GROUP_KEY,
                    values: vec![key.clone()],
                });
            }
        }
        jobs
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        hold_back(object, edits, stage, FRAMEWORK);
    }
}

/// The group that a pod is in.
pub(super) fn bond(pod: &ObjectMeta) -> Option<Bond> {
    let kind = JobKind::built_in().find(|kind| kind.kind == "LeaderWorkerSet")?;
    let name = meta::label(pod, kind.job_name_label.as_ref()?)?;
    Some(Bond::Replica(kind, name.into(), meta::label(pod, LWS_GROUP_INDEX)?.parse().ok()?))
}

pub(super) fn is_leader(pod: &ObjectMeta) -> bool {
    meta::label(pod, LWS_WORKER_INDEX) == Some("0")
}
