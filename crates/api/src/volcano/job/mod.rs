//! Job. Its defaults are applied as it is read, so that it needs no mutating webhook.

mod flags;
mod plugins;
mod policy;
mod status;
mod template;
mod validate;

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::plugins::*;
pub use self::policy::*;
pub use self::status::*;
pub use self::template::Opaque;
use super::{NetworkTopology, keys};
use crate::crd::{self, Presentation, column, wide_column};

const DEFAULT_RETRIES: u32 = 3;

/// Pods of several tasks that start together, and what happens when one fails.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Job {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its tasks, policies and plugins.
    #[serde(default)]
    pub spec: JobSpec,
    /// What was last observed.
    pub status: Option<JobStatus>,
}

crd::resource!(
    Job, group: "batch.volcano.sh", version: "v1alpha1", plural: "jobs", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a Job. Only minAvailable, priorityClassName and the sizes of its tasks can change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The scheduler of the pods that name none. By default volcano.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub scheduler_name: Option<String>,
    /// How many pods start together, and must succeed. By default the sum of its tasks' minimums.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub min_available: Option<i32>,
    /// It is complete as soon as so many pods have succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_success: Option<i32>,
    /// Its sorts of pod.
    #[serde(default, deserialize_with = "named", skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
    /// The claims that every container mounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volumes: Vec<JobVolume>,
    /// What is done about an event for which the task has no policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<LifecyclePolicy>,
    /// The flags of env, svc, ssh, pytorch, tensorflow, mpi, ray and hcclrank.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<String, Vec<String>>,
    /// How long it is expected to run, such as 1h30m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_estimate: Option<String>,
    /// Its Queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = keys::DEFAULT_QUEUE))]
    pub queue: Option<String>,
    /// It fails at this restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0), extend("default" = DEFAULT_RETRIES))]
    pub max_retry: Option<i32>,
    /// It is deleted this long after it has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
    /// The PriorityClass that orders it, and that of the pods that name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// How close together its pods are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_topology: Option<NetworkTopology>,
}

/// Pods that are alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Its name. By default `default` and its position.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// How many pods it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub replicas: Option<i32>,
    /// How many of them it needs. By default all, or those of minPartitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub min_available: Option<i32>,
    /// The template of its pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Opaque>,
    /// What is done about an event of its pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<LifecyclePolicy>,
    /// A NUMA policy, which is only passed on to its pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = NUMA_POLICIES))]
    pub topology_policy: Option<String>,
    /// So many restarts of its containers are the event TaskFailed. By default 3, and with -1 never.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = -1))]
    pub max_retry: Option<i32>,
    /// The tasks that must be ready before its pods are created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<DependsOn>,
    /// How its pods are split into smaller gangs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_policy: Option<PartitionPolicy>,
}

const NUMA_POLICIES: [&str; 4] = ["none", "best-effort", "restricted", "single-numa-node"];

/// Tasks that each need their minimum of pods ready or succeeded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DependsOn {
    /// Their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub name: Vec<String>,
    /// How many of them count. By default all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iteration: Option<Iteration>,
}

/// How many of some tasks must be ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Iteration {
    /// One.
    Any,
    /// Each.
    All,
}

/// Splits a task into runs of indexes, each of which starts whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PartitionPolicy {
    /// How many there are.
    #[schemars(range(min = 1))]
    pub total_partitions: i32,
    /// How many pods each has.
    #[schemars(range(min = 1))]
    pub partition_size: i32,
    /// How many the task needs.
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub min_partitions: i32,
    /// How close together the pods of each are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_topology: Option<NetworkTopology>,
}

/// A PersistentVolumeClaim, and where it is mounted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobVolume {
    /// The path in each container.
    pub mount_path: String,
    /// A claim that exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim_name: Option<String>,
    /// The spec of one to create instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim: Option<Opaque>,
}

fn named<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Task>, D::Error> {
    let mut tasks = Vec::<Task>::deserialize(source)?;
    for (index, task) in tasks.iter_mut().enumerate().filter(|(_, task)| task.name.is_empty()) {
        task.name = format!("default{index}");
    }
    Ok(tasks)
}

/// Go's clients cannot tell an empty text from none.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn count(wire: i32) -> u32 {
    wire.max(0).unsigned_abs()
}

impl JobSpec {
    /// The scheduler of the pods that name none.
    pub fn scheduler(&self) -> &str {
        given(&self.scheduler_name).unwrap_or(keys::SCHEDULER_NAME)
    }

    /// Its Queue.
    pub fn queue(&self) -> &str {
        given(&self.queue).unwrap_or(keys::DEFAULT_QUEUE)
    }

    /// Its PriorityClass.
    pub fn priority_class(&self) -> Option<&str> {
        given(&self.priority_class_name)
    }

    /// The pods of all its tasks.
    pub fn size(&self) -> u32 {
        self.tasks.iter().map(Task::size).fold(0, u32::saturating_add)
    }

    /// How many pods start together.
    pub fn minimum(&self) -> u32 {
        self.min_available.map(count).filter(|min| *min > 0).unwrap_or_else(|| self.sum_of_minimums())
    }

    fn sum_of_minimums(&self) -> u32 {
        self.tasks.iter().map(Task::minimum).fold(0, u32::saturating_add)
    }

    /// Whether its tasks' own minimums count, which they do only if its own leaves room for them all.
    pub fn has_task_minimums(&self) -> bool {
        self.minimum() >= self.sum_of_minimums()
    }

    /// The restart at which it fails.
    pub fn last_retry(&self) -> u32 {
        self.max_retry.map(count).filter(|most| *most > 0).unwrap_or(DEFAULT_RETRIES)
    }

    /// The position of a task.
    pub fn position(&self, task: &str) -> Option<usize> {
        self.tasks.iter().position(|each| each.name == task)
    }

    /// The task with a name.
    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|each| each.name == name)
    }

    /// The positions of its tasks, each after those that it depends on. Those on or behind a cycle are left out.
    pub fn start_order(&self) -> Vec<usize> {
        let needs = self.tasks.iter().map(|task| (&*task.name, task.prerequisites()));
        super::dependency_order(&needs.collect::<Vec<_>>())
    }
}

impl Task {
    /// How many pods it has.
    pub fn size(&self) -> u32 {
        self.replicas.map_or(0, count)
    }

    /// How many of them it needs.
    pub fn minimum(&self) -> u32 {
        self.min_available.map(count).or(self.in_least_partitions()).unwrap_or(self.size())
    }

    /// The pods in its minimum of partitions, if it has one.
    pub fn in_least_partitions(&self) -> Option<u32> {
        let policy = self.partition_policy.as_ref().filter(|policy| policy.min_partitions > 0)?;
        Some(count(policy.min_partitions).saturating_mul(count(policy.partition_size)))
    }

    /// The size of its partitions, if it has any.
    pub fn partition_size(&self) -> Option<u32> {
        self.partition_policy.as_ref().map(|policy| count(policy.partition_size).max(1))
    }

    /// The restarts of its containers at which it has failed.
    pub fn failure_threshold(&self) -> Option<u32> {
        u32::try_from(self.max_retry.unwrap_or(0)).ok().map(|most| if most == 0 { DEFAULT_RETRIES } else { most })
    }

    /// The tasks that it depends on.
    pub fn prerequisites(&self) -> &[String] {
        self.depends_on.as_ref().map_or(&[], |on| &on.name)
    }

    /// The name of one of its pods.
    pub fn pod_name(&self, job: &str, index: u32) -> String {
        format!("{job}-{}-{index}", self.name)
    }
}

impl JobVolume {
    /// The claim that it names.
    pub fn claim_name(&self) -> Option<&str> {
        given(&self.volume_claim_name)
    }
}

impl Job {
    /// Its name.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The phase in its status, if it has one.
    pub fn phase(&self) -> Option<JobPhase> {
        self.status.as_ref()?.state.phase
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("STATUS", "string", ".status.state.phase"),
            column("minAvailable", "integer", ".status.minAvailable"),
            column("RUNNINGS", "integer", ".status.running"),
            column("AGE", "date", ".metadata.creationTimestamp"),
            wide_column("QUEUE", "string", ".spec.queue"),
            wide_column("REASON", "string", ".status.state.reason"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["vcjob", "vj"], columns, ..Default::default() })
    }
}
