//! The checks of a Job, but for those of its Queue.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, PodTemplateSpec};
use serde_json::{Value, json};

use super::{Job, JobSpec, NUMA_POLICIES, Plugins, Task, policy, template};
use crate::duration;
use crate::validation::{Faults, FieldError, Validate, syntax};
use crate::volcano::{NetworkTopology, keys};

const MAX_TASKS: usize = 256;
const MAX_PODS: u32 = 100_000;
/// Of a host name, and of a label's value.
const LONGEST_NAME: usize = 63;
/// What the API server adds to a `generateName`.
const GENERATED: &str = "xxxxx";

impl Task {
    /// Its template, as far as Muster knows the fields. The path of a fault is relative to the template.
    pub fn pod_template(&self) -> Result<PodTemplateSpec, FieldError> {
        self.template.as_ref().ok_or_else(|| FieldError::new("", "is required"))?.typed()
    }

    fn faults(&self, spec: &JobSpec) -> Vec<FieldError> {
        let mut faults = Faults::default();
        at_least(&mut faults, 0, [("replicas", self.replicas), ("minAvailable", self.min_available)]);
        at_least(&mut faults, -1, [("maxRetry", self.max_retry)]);
        if let Some(min) = self.min_available.filter(|_| self.minimum() > self.size()) {
            faults.add("minAvailable", format_args!("{min} is greater than the task's {} replicas", self.size()));
        }
        faults.nest("policies", policy::faults(&self.policies));
        let pod = self.pod_template().unwrap_or_default();
        faults.nest("template", template::faults(&pod));
        match self.topology_policy.as_deref() {
            None | Some("" | "none") => {}
            Some(known) if NUMA_POLICIES.contains(&known) => faults.nest("topologyPolicy", template::numa_faults(&pod)),
            Some(_) => faults.add("topologyPolicy", format_args!("must be one of {}", NUMA_POLICIES.join(", "))),
        }
        for (i, name) in self.prerequisites().iter().enumerate().filter(|(_, name)| spec.task(name).is_none()) {
            faults.add(format_args!("dependsOn.name[{i}]"), format_args!("there is no task {name:?}"));
        }
        self.check_partitions(&mut faults);
        faults.into_vec()
    }

    fn check_partitions(&self, faults: &mut Faults) {
        let Some(policy) = &self.partition_policy else { return };
        let (total, size) = (policy.total_partitions, policy.partition_size);
        at_least(
            faults,
            1,
            [("partitionPolicy.totalPartitions", Some(total)), ("partitionPolicy.partitionSize", Some(size))],
        );
        if i64::from(total) * i64::from(size) != i64::from(self.size()) {
            let cause = format_args!("must equal partitionPolicy's totalPartitions × partitionSize, {total} × {size}");
            faults.add("replicas", cause);
        }
        if !(0..=total).contains(&policy.min_partitions) {
            faults.add("partitionPolicy.minPartitions", "must be from 0 to totalPartitions");
        } else if self.in_least_partitions().is_some_and(|pods| pods != self.minimum()) {
            faults.add("minAvailable", "must equal partitionPolicy's minPartitions × partitionSize");
        }
        check_topology(faults, "partitionPolicy.networkTopology", &policy.network_topology);
    }
}

fn at_least<const N: usize>(faults: &mut Faults, least: i32, fields: [(&str, Option<i32>); N]) {
    for (field, _) in fields.into_iter().filter(|(_, value)| value.is_some_and(|value| value < least)) {
        faults.add(field, format_args!("must be at least {least}"));
    }
}

fn check_topology(faults: &mut Faults, field: &str, bound: &Option<NetworkTopology>) {
    if bound
        .as_ref()
        .is_some_and(|it| it.highest_tier_allowed.is_some() && super::given(&it.highest_tier_name).is_some())
    {
        faults.add(field, "must not have both highestTierAllowed and highestTierName");
    }
}

impl JobSpec {
    /// The faults with which no pod could be made from it. Paths are relative to it.
    pub fn defects(&self) -> Vec<FieldError> {
        let (mut faults, mut names) = (Faults::default(), BTreeSet::new());
        if !(1..=MAX_TASKS).contains(&self.tasks.len()) {
            return vec![FieldError::new(
                "tasks",
                format_args!("must list 1 to {MAX_TASKS} tasks, not {}", self.tasks.len()),
            )];
        } else if self.size() > MAX_PODS {
            faults.add("tasks", format_args!("must have at most {MAX_PODS} replicas in all"));
        }
        for (i, task) in self.tasks.iter().enumerate() {
            faults.check(format_args!("tasks[{i}].name"), syntax::dns_label(&task.name));
            if !names.insert(&task.name) {
                faults.add(
                    format_args!("tasks[{i}].name"),
                    format_args!("{:?} is a duplicate of an earlier task's", task.name),
                );
            }
            faults.nest(format_args!("tasks[{i}].template"), task.pod_template().err().into_iter().collect());
        }
        for (i, volume) in self.volumes.iter().enumerate() {
            volume.claim_name().inspect(|name| {
                _ = faults.check(format_args!("volumes[{i}].volumeClaimName"), syntax::object_name(name))
            });
        }
        faults.into_vec()
    }

    /// All its faults, or only its defects if it has any. Paths are relative to it.
    pub fn faults(&self) -> Vec<FieldError> {
        let (defects, mut faults) = (self.defects(), Faults::default());
        if !defects.is_empty() {
            return defects;
        }
        let counts = [
            ("minAvailable", self.min_available),
            ("maxRetry", self.max_retry),
            ("ttlSecondsAfterFinished", self.ttl_seconds_after_finished),
        ];
        at_least(&mut faults, 0, counts);
        at_least(&mut faults, 1, [("minSuccess", self.min_success)]);
        if let Some(min) = self.min_available.filter(|min| super::count(*min) > self.size()) {
            faults.add("minAvailable", format_args!("{min} is greater than the {} replicas of all tasks", self.size()));
        }
        self.tasks.iter().enumerate().for_each(|(i, task)| faults.nest(format_args!("tasks[{i}]"), task.faults(self)));
        let ordered = self.start_order();
        if let Some(i) = (0..self.tasks.len()).find(|i| !ordered.contains(i)) {
            faults.add(format_args!("tasks[{i}].dependsOn"), "leads into a cycle, so the task could never start");
        }
        faults.nest("policies", policy::faults(&self.policies));
        Plugins::of(self).1.into_iter().for_each(|fault| faults.push(fault));
        faults.check("queue", syntax::object_name(self.queue()).and_then(|()| syntax::label_value(self.queue())));
        faults.check("schedulerName", syntax::object_name(self.scheduler()));
        self.priority_class().inspect(|name| _ = faults.check("priorityClassName", syntax::object_name(name)));
        self.running_estimate.iter().for_each(|text| _ = faults.check("runningEstimate", duration::parse(text)));
        check_topology(&mut faults, "networkTopology", &self.network_topology);
        self.check_volumes(&mut faults);
        faults.into_vec()
    }

    fn check_volumes(&self, faults: &mut Faults) {
        let mut paths = BTreeSet::new();
        for (i, volume) in self.volumes.iter().enumerate() {
            if volume.mount_path.is_empty() || volume.mount_path.contains(':') {
                faults.add(format_args!("volumes[{i}].mountPath"), "is required, and must not hold ':'");
            } else if !paths.insert(&volume.mount_path) {
                faults.add(format_args!("volumes[{i}].mountPath"), "is a duplicate of an earlier volume's");
            }
            if volume.claim_name().is_some() == volume.volume_claim.is_some() {
                faults.add(format_args!("volumes[{i}]"), "must have either volumeClaimName or volumeClaim");
            }
            let fault = volume.volume_claim.as_ref().and_then(|claim| claim.typed::<PersistentVolumeClaimSpec>().err());
            faults.nest(format_args!("volumes[{i}].volumeClaim"), fault.into_iter().collect());
        }
    }

    /// Why a Job with this spec could not have this name.
    pub fn name_fault(&self, name: &str) -> Option<String> {
        let longest =
            self.tasks.iter().map(|task| task.pod_name(name, task.size().saturating_sub(1))).max_by_key(String::len)?;
        if longest.len() > LONGEST_NAME {
            return Some(format!("the name of the pod {longest} would have more than {LONGEST_NAME} characters"));
        }
        let plugins = Plugins::of(self).0;
        let is_a_host = plugins.svc.is_some() || plugins.ssh.is_some();
        (is_a_host && name.contains('.')).then(|| "must not hold '.', as the plugins make host names of it".to_owned())
    }

    /// Its fields that have no effect, by their paths relative to it.
    pub fn idle_fields(&self) -> Vec<String> {
        let any_partitions = self.tasks.iter().any(|task| task.partition_policy.is_some());
        let mut all: Vec<String> =
            policy::idle(&self.policies, any_partitions).map(|it| format!("policies{it}")).collect();
        for (i, task) in self.tasks.iter().enumerate() {
            let policies =
                policy::idle(&task.policies, task.partition_policy.is_some()).map(|it| format!("policies{it}"));
            let numa = task.topology_policy.iter().filter(|it| !["", "none"].contains(&&***it));
            let is_awaited = || self.tasks.iter().any(|other| other.prerequisites().contains(&task.name));
            let least = task.min_available.filter(|_| !self.has_task_minimums() && !is_awaited());
            let least = least.map(|_| "minAvailable under a Job minimum below the tasks' sum".to_owned());
            let own = policies.chain(least).chain(numa.map(|_| "topologyPolicy".to_owned()));
            all.extend(own.map(|field| format!("tasks[{i}].{field}")));
        }
        if let Some(pytorch) = Plugins::of(self).0.pytorch.filter(|it| self.task(&it.master).is_none()) {
            all.push(format!("plugins[pytorch] without a task {:?}", pytorch.master));
        }
        all
    }

    /// The fields of its templates that a pod does not have, as far as Muster knows.
    pub fn unknown_fields(&self) -> Vec<String> {
        let templates = self.tasks.iter().enumerate().filter_map(|(i, task)| Some((i, task.template.as_ref()?)));
        let of = |(i, template): (usize, &template::Opaque)| {
            template.unknown_to::<PodTemplateSpec>().into_iter().map(move |path| format!("tasks[{i}].template.{path}"))
        };
        templates.flat_map(of).collect()
    }

    /// What an update must leave as it is. A Job that Volcano stored has its defaults spelled out.
    fn fixed_part(&self) -> Value {
        let mut spec = self.clone();
        (spec.min_available, spec.priority_class_name, spec.plugins) = Default::default();
        (spec.scheduler_name, spec.queue) = (Some(self.scheduler().into()), Some(self.queue().into()));
        spec.max_retry = self.last_retry().try_into().ok();
        spec.volumes.iter_mut().filter(|it| it.volume_claim.is_some()).for_each(|it| it.volume_claim_name = None);
        for task in &mut spec.tasks {
            (task.replicas, task.min_available) = (None, None);
            task.max_retry = task.failure_threshold().and_then(|most| most.try_into().ok());
        }
        let mut value = json!(spec);
        for (i, task) in self.tasks.iter().enumerate() {
            let mut template = task.template.as_ref().map(template::Opaque::value).unwrap_or_default();
            if let Some(pod) =
                template.get_mut("spec").filter(|pod| pod["hostNetwork"] == true && pod["dnsPolicy"].is_null())
            {
                pod["dnsPolicy"] = keys::HOST_NETWORK_DNS.into();
            }
            value["tasks"][i]["template"] = without_empty(template);
        }
        value
    }
}

/// Go's clients write an empty mapping for each that is absent.
fn without_empty(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().map(|(name, field)| (name, without_empty(field)));
            let kept: serde_json::Map<_, _> = kept.filter(|(_, field)| !field.is_null()).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        other => other,
    }
}

/// The path to the first difference.
fn first_change(old: &Value, new: &Value) -> Option<String> {
    let same_amount = || {
        let amount =
            |value| <crate::quantity::Quantity as serde::Deserialize>::deserialize(value).ok().map(|it| it.nanos());
        old.is_number() != new.is_number() && amount(old).is_some() && amount(old) == amount(new)
    };
    match (old, new) {
        (Value::Object(ours), Value::Object(theirs)) => ours
            .keys()
            .chain(theirs.keys())
            .find_map(|key| Some(format!(".{key}{}", first_change(&old[key], &new[key])?))),
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            (0..ours.len()).find_map(|i| Some(format!("[{i}]{}", first_change(&old[i], &new[i])?)))
        }
        _ => (old != new && !same_amount()).then(String::new),
    }
}

impl Validate for Job {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        faults.nest("spec", self.spec.faults());
        let generated = || self.metadata.generate_name.as_ref().map(|stem| format!("{stem}{GENERATED}"));
        let name = self.metadata.name.clone().or_else(generated).unwrap_or_default();
        self.spec.name_fault(&name).into_iter().for_each(|cause| faults.add("metadata.name", cause));
        faults.into_vec()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let plugins = (Plugins::of(&self.spec).0 != Plugins::of(&old.spec).0).then(|| ".plugins".to_owned());
        let cause =
            "is immutable: only minAvailable, priorityClassName and a task's replicas and minAvailable can change";
        let change = first_change(&old.spec.fixed_part(), &self.spec.fixed_part()).or(plugins);
        change.map(|path| FieldError::new(format_args!("spec{path}"), cause)).into_iter().collect()
    }
}
