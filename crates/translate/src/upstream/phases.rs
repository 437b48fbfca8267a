//! The pods that an operator creates only once others run. A gang that waited for them would wait for ever.

use muster_api::kinds::Path;
use muster_api::upstream::link::Link;
use muster_api::well_known::{JOBSET_EXCLUSIVE, LWS_EXCLUSIVE, LWS_SUBGROUP_EXCLUSIVE};
use serde_json::{Value, json};

use super::owner::{number, pods_at_once};
use crate::Surroundings;
use crate::pod::PodFacts;

/// With one of these, an operator creates the other pods only once the first is bound.
const EXCLUSIVE: [&str; 3] = [JOBSET_EXCLUSIVE, LWS_EXCLUSIVE, LWS_SUBGROUP_EXCLUSIVE];

pub(super) fn is_exclusive(object: &Value) -> bool {
    EXCLUSIVE.iter().any(|key| object["metadata"]["annotations"][key].is_string())
}

/// A template of which some pods are withheld.
#[derive(Clone, Debug, PartialEq)]
pub struct Withheld {
    /// Its name, as [`Clues::template_of`](super::owner::Clues::template_of) gives it.
    pub name: String,
    /// The group that it names.
    pub link: Option<Link>,
    /// How many pods it has.
    pods: u32,
    /// How many of them are not withheld.
    leaders: u32,
    template: Value,
}

/// Of a template, how many pods it has and how many of those come first.
fn sizes(kind: &str, object: &Value, name: &str) -> Option<(i32, i32)> {
    let (spec, count) = (&object["spec"], |value: &Value| number(value).unwrap_or(1));
    match (kind, name) {
        ("JobSet", _) => {
            let mut jobs = spec["replicatedJobs"].as_array()?.iter().enumerate();
            let (position, job) =
                jobs.find(|(_, job)| job["name"].as_str().is_some_and(|it| it.to_lowercase() == name))?;
            let pods = pods_at_once(&job["template"]["spec"]).saturating_mul(count(&job["replicas"]));
            let is_in_order = spec["startupPolicy"]["startupPolicyOrder"] == "InOrder";
            if job["dependsOn"][0].is_object() || (is_in_order && position > 0) {
                return Some((pods, 0));
            }
            (is_exclusive(object) || is_exclusive(&job["template"])).then_some((pods, count(&job["replicas"])))
        }
        ("LeaderWorkerSet", "workertemplate") if spec["startupPolicy"] == "LeaderReady" || is_exclusive(object) => {
            let workers = count(&spec["leaderWorkerTemplate"]["size"]).saturating_sub(1);
            Some((workers.saturating_mul(count(&spec["replicas"])), 0))
        }
        ("StatefulSet", _) if spec["podManagementPolicy"] != "Parallel" => Some((count(&spec["replicas"]), 1)),
        ("MPIJob", "launcher") if spec["launcherCreationPolicy"] == "WaitForWorkersReady" => Some((1, 0)),
        _ => None,
    }
}

impl Withheld {
    /// `None` unless an object withholds some pods of the template at a path.
    pub(super) fn of(kind: &str, object: &Value, path: &Path) -> Option<Self> {
        let (name, template) = (path.item_name(object).unwrap_or_default(), path.get(object));
        let [pods, leaders] = <[i32; 2]>::from(sizes(kind, object, &name)?).map(crate::gang::count);
        Some(Self { name, link: Link::of_template(template), pods, leaders, template: template.clone() })
    }

    /// How many are yet to come, beside the `present` ones and the leaders.
    pub fn missing(&self, present: u32) -> u32 {
        self.pods.saturating_sub(present.max(self.leaders))
    }

    /// One of them as it is expected to be.
    pub fn stand_in(
        &self,
        (namespace, name): (&str, &str),
        link: &Link,
        around: &dyn Surroundings,
    ) -> Option<PodFacts> {
        let mut pod = self.template.clone();
        let metadata =
            json!({"namespace": namespace, "name": name, "annotations": Value::from_iter(link.annotations())});
        json_patch::merge(&mut pod, &json!({"metadata": metadata}));
        PodFacts::expected(serde_json::from_value(pod).ok()?, around)
    }
}
