//! Deployments. One is no gang: each of its pods is queued by itself, under the Deployment's labels.

use muster_api::kinds::Path;
use muster_api::kueue::keys;
use serde_json::Value;

use super::{Edit, Reader, Source, hold_back};
use crate::jobs::{QueuedJob, Stage};

pub(super) struct Deployment;

impl Reader for Deployment {
    fn has_gangs(&self, _: Source) -> bool {
        false
    }

    fn jobs(&self, _: Source, _: QueuedJob) -> Vec<QueuedJob> {
        Vec::new()
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        hold_back(object, edits, stage, "deployment");
        let labels = [keys::QUEUE_NAME, keys::PRIORITY_CLASS, keys::MAX_EXEC_TIME_SECONDS].map(|key| ("labels", key));
        for (section, key) in labels.into_iter().chain([("annotations", keys::ADMISSION_GATED_BY)]) {
            let value = object["metadata"][section][key].clone();
            // A template may have a label of its own, but a gate must go with the Deployment's.
            if !value.is_null()
                || key == keys::ADMISSION_GATED_BY
                || (key == keys::QUEUE_NAME && stage == Stage::Released)
            {
                Path::of(["spec", "template", "metadata", section, key]).set(object, value);
            }
        }
    }
}
