//! Leaving a new job to MultiKueue, so that its operator does not run it here. That cannot be done later.

use std::collections::BTreeMap;

use muster_api::config::Config;
use muster_api::kueue::keys::{MULTI_KUEUE, QUEUE_NAME};
use muster_engine::Name;
use serde_json::Value;

use super::Review;
use crate::jobs::difference;

/// In a cluster that has a MultiKueue check: by namespace and name, whether each LocalQueue leads to one. One whose
/// ClusterQueue or checks are unknown is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routes(pub BTreeMap<(Name, Name), bool>);

/// What becomes of a new job if its LocalQueue leads to another cluster.
#[derive(Debug)]
pub struct Diversion {
    /// The LocalQueue's name.
    pub queue: Name,
    /// The operations that follow those of its review.
    pub patch: Vec<Value>,
}

impl Review {
    /// `None` unless it is of a new queued job that names no other controller than its usual one.
    pub fn diversion(&self, object: &Value, config: &Config) -> Option<Diversion> {
        let (version, name) = (object["apiVersion"].as_str()?, object["kind"].as_str()?);
        let kind = config.job_kinds().find(|kind| kind.is(version, name)).filter(|_| self.is_queued)?;
        let field = kind.managed_by.as_ref()?;
        if field.get(object).as_str().is_some_and(|given| Some(given) != kind.operator.as_deref()) {
            return None;
        }
        let mut reviewed = object.clone();
        let operations: json_patch::Patch = serde_json::from_value(self.patch.clone().into()).ok()?;
        json_patch::patch(&mut reviewed, &operations).ok()?;
        let mut diverted = reviewed.clone();
        field.set(&mut diverted, MULTI_KUEUE.into());
        let queue = reviewed["metadata"]["labels"][QUEUE_NAME].as_str()?.into();
        Some(Diversion { queue, patch: difference(&reviewed, &diverted) })
    }
}
