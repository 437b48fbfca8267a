//! The pods of a Job. They are made from the template's own text, so that fields newer than Muster reach them.

use muster_api::keys::EXPECTED_RUNTIME;
use muster_api::untyped::each;
use muster_api::validation::is_dns_label;
use muster_api::volcano::{Opaque, Task, controlled_by, keys};
use serde_json::{Value, json};

use super::record::Life;
use super::{Blueprint, group_name};
use crate::meta;

const COPIED_LABELS: [&str; 2] = [keys::PREEMPTABLE, keys::COOLDOWN_TIME];
const COPIED_ANNOTATIONS: [&str; 3] = [keys::PREEMPTABLE, keys::COOLDOWN_TIME, "volcano.sh/revocable-zone"];
/// Only the first of these that the Job has is copied.
const BUDGETS: [&str; 2] = ["volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable"];

/// A pod in the making. Its fields have the types of a pod's, or are null.
pub(super) struct Draft(pub Value);

/// Which containers something is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Main,
    InitToo,
}

pub(super) fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}

/// Declares a port, unless its number is declared already.
pub(super) fn open(container: &mut Value, name: &str, port: u16) {
    if !each(&container["ports"]).any(|it| it["containerPort"] == port) {
        push(&mut container["ports"], json!({"name": name, "containerPort": port}));
    }
}

impl Draft {
    pub fn containers(&mut self, reach: Reach) -> impl Iterator<Item = &mut Value> {
        let is_reached =
            move |list: &str| list == "containers" || (list == "initContainers" && reach == Reach::InitToo);
        let lists = self.0["spec"].as_object_mut().into_iter().flatten().filter(move |(name, _)| is_reached(name));
        lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
    }

    pub fn add_env(&mut self, reach: Reach, variable: &Value) {
        self.containers(reach).for_each(|container| push(&mut container["env"], variable.clone()));
    }

    pub fn set_env(&mut self, reach: Reach, name: &str, value: impl ToString) {
        self.add_env(reach, &json!({"name": name, "value": value.to_string()}));
    }

    pub fn add_volume(&mut self, volume: Value) {
        push(&mut self.0["spec"]["volumes"], volume);
    }

    pub fn mount(&mut self, reach: Reach, mount: &Value) {
        self.containers(reach).for_each(|container| push(&mut container["volumeMounts"], mount.clone()));
    }

    /// Sets a field of its spec that the template leaves empty.
    pub fn fill(&mut self, field: &str, value: &str) {
        if self.0["spec"][field].as_str().is_none_or(str::is_empty) {
            self.0["spec"][field] = value.into();
        }
    }

    fn label(&mut self, key: &str, value: impl ToString) {
        self.0["metadata"]["labels"][key] = value.to_string().into();
    }

    pub fn annotate(&mut self, key: &str, value: impl ToString) {
        self.0["metadata"]["annotations"][key] = value.to_string().into();
    }
}

impl Blueprint<'_> {
    /// What all pods of a task have in common, the plugins aside.
    pub(super) fn draft(&self, task: &Task) -> Draft {
        let (spec, mut template) = (&self.job.spec, task.template.as_ref().map(Opaque::value).unwrap_or_default());
        let mut draft = Draft(json!({"spec": template["spec"].take()}));
        for field in ["labels", "annotations"] {
            let given = template.get_mut("metadata").and_then(|all| all.get_mut(field)).map(Value::take);
            given.into_iter().for_each(|given| draft.0["metadata"][field] = given);
        }
        // A template that was copied from a pod may have the mark with which each pod would be deleted at once.
        draft
            .0
            .pointer_mut("/metadata/annotations")
            .and_then(Value::as_object_mut)
            .map(|all| all.remove(keys::OUT_OF_SYNC));
        draft.fill("schedulerName", spec.scheduler());
        spec.priority_class().inspect(|class| draft.fill("priorityClassName", class));
        if draft.0["spec"]["hostNetwork"] == true {
            draft.fill("dnsPolicy", keys::HOST_NETWORK_DNS);
        }
        let claims = self.claims();
        for (position, (volume, claim)) in spec.volumes.iter().zip(&claims).enumerate() {
            let first = claims.iter().position(|each| each == claim).unwrap_or(position);
            let usual = format!("{}-{}", self.job.name(), self.suffix(first));
            let name = if is_dns_label(&usual) { usual } else { format!("volume-{}", self.suffix(first)) };
            draft.mount(Reach::Main, &json!({"name": name, "mountPath": volume.mount_path}));
            if first == position {
                draft.add_volume(json!({"name": name, "persistentVolumeClaim": {"claimName": claim}}));
            }
        }
        draft
    }

    /// One pod, as it is to be created at this point of the Job's life.
    pub fn pod(&self, task: &Task, index: u32, life: &Life) -> Value {
        let (job, mut draft) = (self.job, self.draft(task));
        let index_text = index.to_string();
        let shared = [
            (keys::JOB_NAME, job.name()),
            (keys::JOB_QUEUE, job.spec.queue()),
            (keys::TASK_SPEC, &task.name),
            (keys::TASK_INDEX, &index_text),
        ];
        for (key, value) in shared {
            draft.label(key, value);
            draft.annotate(key, value);
        }
        draft.label(keys::JOB_NAMESPACE, job.metadata.namespace.as_deref().unwrap_or_default());
        task.partition_size().inspect(|size| draft.label(keys::PARTITION_ID, index / size));
        draft.annotate(keys::GROUP_NAME, group_name(job));
        draft.annotate(keys::JOB_VERSION, life.version);
        draft.annotate(keys::RETRY_COUNT, life.retries);
        draft.annotate(keys::TEMPLATE_UID, format_args!("{}-{}", job.name(), task.name));
        task.topology_policy.iter().filter(|it| !it.is_empty()).for_each(|it| draft.annotate(keys::NUMA_POLICY, it));
        self.copy_down(&mut draft);
        self.apply_plugins(&mut draft, task, index);
        let identity = json!({"apiVersion": "v1", "kind": "Pod", "metadata": controlled_by(job, task.pod_name(job.name(), index))});
        json_patch::merge(&mut draft.0, &identity);
        draft.0
    }

    fn copy_down(&self, draft: &mut Draft) {
        let metadata = &self.job.metadata;
        for key in COPIED_LABELS {
            meta::label(metadata, key).inspect(|value| draft.label(key, value));
        }
        let budget = BUDGETS.into_iter().find(|key| meta::annotation(metadata, key).is_some());
        let runtime = Some(EXPECTED_RUNTIME).filter(|key| draft.0["metadata"]["annotations"].get(key).is_none());
        for key in COPIED_ANNOTATIONS.into_iter().chain(budget).chain(runtime) {
            meta::annotation(metadata, key).inspect(|value| draft.annotate(key, value));
        }
    }
}
