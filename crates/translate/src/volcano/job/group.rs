//! The PodGroup of a Job.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use muster_api::keys::{EXPECTED_RUNTIME, LAST_CHECKPOINT, RANK_ORDER};
use muster_api::kueue::PriorityClassKind;
use muster_api::volcano::{PodGroup, PodGroupSpec, ResourceList, SubGroupPolicy, Task, controlled_by, keys};
use muster_engine::Total;
use serde_json::{Value, json};

use super::{Blueprint, group_name};
use crate::pod::request_on_creation;
use crate::status::merge_patch;
use crate::{Surroundings, amounts, meta};

/// The annotations that follow the Job. The group has the others as they were when it was created.
const FOLLOWED: [&str; 6] =
    [keys::JOB_VERSION, RANK_ORDER, EXPECTED_RUNTIME, LAST_CHECKPOINT, keys::PREEMPTABLE, keys::COOLDOWN_TIME];

fn wire(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

fn partitions(task: &Task) -> Option<SubGroupPolicy> {
    let policy = task.partition_policy.as_ref()?;
    let match_labels = Some(meta::owned([(keys::TASK_SPEC, &*task.name)]));
    Some(SubGroupPolicy {
        name: task.name.clone(),
        label_selector: Some(LabelSelector { match_labels, match_expressions: None }),
        match_label_keys: vec![keys::PARTITION_ID.to_owned()],
        sub_group_size: Some(policy.partition_size),
        min_sub_groups: Some(policy.min_partitions),
        network_topology: policy.network_topology.clone(),
    })
}

impl Blueprint<'_> {
    /// As it should be for a version of the Job.
    pub fn group(&self, version: u32, around: &dyn Surroundings) -> PodGroup {
        let (job, spec) = (self.job, &self.job.spec);
        let mut annotations = job.metadata.annotations.clone().unwrap_or_default();
        annotations
            .retain(|key, _| !key.starts_with("muster.dev/") || [EXPECTED_RUNTIME, LAST_CHECKPOINT].contains(&&**key));
        annotations.insert(keys::JOB_VERSION.to_owned(), version.to_string());
        annotations.extend(self.rank_order().map(|order| (RANK_ORDER.to_owned(), order)));
        let has_its_own = |task: &Task| self.draft(task).0["metadata"]["annotations"].get(EXPECTED_RUNTIME).is_some();
        if let Some(estimate) = spec.running_estimate.as_ref().filter(|_| !spec.tasks.iter().any(has_its_own)) {
            annotations.entry(EXPECTED_RUNTIME.to_owned()).or_insert_with(|| estimate.clone());
        }
        let metadata = ObjectMeta {
            labels: job.metadata.labels.clone(),
            annotations: Some(annotations),
            ..controlled_by(job, group_name(job))
        };
        let spec = PodGroupSpec {
            min_member: wire(spec.minimum()),
            min_task_member: spec.tasks.iter().map(|task| (task.name.clone(), wire(task.minimum()))).collect(),
            min_resources: self.min_resources(around),
            queue: spec.queue().to_owned(),
            priority_class_name: spec.priority_class().map(str::to_owned),
            network_topology: spec.network_topology.clone(),
            sub_group_policy: spec.tasks.iter().filter_map(partitions).collect(),
        };
        PodGroup { metadata, spec, status: None }
    }

    fn rank_order(&self) -> Option<String> {
        let spec = &self.job.spec;
        let mut tasks: Vec<&Task> = spec.tasks.iter().collect();
        tasks.sort_by_key(|task| Some(&*task.name) != self.plugins.leader());
        let entries = tasks.into_iter().map(|task| format!("{}={}", task.name, task.size()));
        (spec.tasks.len() > 1 && spec.minimum() == spec.size()).then(|| entries.collect::<Vec<_>>().join(","))
    }

    /// The requests of its minimum of pods: the tasks' own minimums first, and higher priorities before lower.
    fn min_resources(&self, around: &dyn Surroundings) -> ResourceList {
        let (spec, namespace) = (&self.job.spec, self.job.metadata.namespace.as_deref().unwrap_or_default());
        let mut tasks: Vec<_> =
            spec.tasks.iter().filter_map(|task| Some((task, self.template(task).ok()?.spec?))).collect();
        tasks.sort_by_key(|(_, pod)| {
            Reverse(
                pod.priority_class_name
                    .as_ref()
                    .and_then(|name| around.priority(PriorityClassKind::PriorityClass, name))
                    .unwrap_or(0),
            )
        });
        let own = |task: &Task| if spec.has_task_minimums() { task.minimum() } else { 0 };
        let mut left = spec.minimum().saturating_sub(spec.tasks.iter().map(own).fold(0, u32::saturating_add));
        let mut sums = BTreeMap::<String, Total>::new();
        for (task, pod) in tasks {
            let more = left.min(task.size().saturating_sub(own(task)));
            left -= more;
            for (resource, each) in request_on_creation(&pod, namespace, around).iter() {
                *sums.entry(resource.to_string()).or_default() += Total::from(each) * Total::from(own(task) + more);
            }
        }
        sums.into_iter()
            .filter(|(_, sum)| *sum > 0)
            .map(|(name, sum)| (name.clone(), amounts::quantity(&name, sum)))
            .collect()
    }
}

/// Whether a group is from before its Job was last stopped. One that Volcano made does not say.
pub fn is_outdated(group: &PodGroup, version: u32) -> bool {
    meta::annotation(&group.metadata, keys::JOB_VERSION).is_some_and(|own| own != version.to_string())
}

/// The merge patch that brings a group in line with its Job, unless it is.
pub fn group_patch(stored: &PodGroup, wanted: &PodGroup) -> Option<Value> {
    let gist = |group: &PodGroup| {
        let PodGroupSpec { min_member, min_task_member, min_resources, priority_class_name, .. } = &group.spec;
        let followed = FOLLOWED.into_iter().filter_map(|key| Some((key, meta::annotation(&group.metadata, key)?)));
        let spec = json!({"minMember": min_member, "minTaskMember": min_task_member, "minResources": min_resources, "priorityClassName": priority_class_name});
        json!({"metadata": {"annotations": followed.collect::<Value>()}, "spec": spec})
    };
    let (old, new) = (gist(stored), gist(wanted));
    (old != new).then(|| {
        let mut patch = merge_patch(old, new);
        patch["metadata"]["uid"] = json!(stored.metadata.uid);
        patch
    })
}
