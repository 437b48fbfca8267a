//! StatefulSets: one gang of all replicas, held back through its pods.

use serde_json::Value;

use super::{Edit, Reader, Source, hold_back, served};
use crate::jobs::{Extent, QueuedJob, Stage};
use crate::obstacle::Obstacle;

pub(super) const FRAMEWORK: &str = "statefulset";

pub(super) struct StatefulSet;

impl Reader for StatefulSet {
    fn jobs(&self, source: Source, mut job: QueuedJob) -> Vec<QueuedJob> {
        let first = source.object["spec"]["ordinals"]["start"].as_u64().and_then(|start| start.try_into().ok());
        job.sets.iter_mut().for_each(|set| set.ranks.offset = first.unwrap_or(0));
        if job.sets.iter().any(|set| set.count == 0) {
            job.obstacle = job.obstacle.or(Some(Obstacle::ScaledToZero));
        }
        served(job, [Extent::Whole].into_iter())
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        hold_back(object, edits, stage, FRAMEWORK);
    }
}
