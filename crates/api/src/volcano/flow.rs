//! JobFlow and JobTemplate.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, JobPhase, JobSpec, Opaque, TaskState, controlled_by, dependency_order, is_zero, keys};
use crate::crd::{self, Presentation, column};
use crate::validation::{Faults, FieldError, Validate, syntax};

const MAX_STEPS: usize = 1000;
/// The labels and annotations that a Job has from its template and its flow begin so.
const INHERITED: [&str; 2] = ["kueue.x-k8s.io/", "muster.dev/"];

/// The spec of the Jobs that JobFlows make under its name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct JobTemplate {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The spec.
    #[serde(default)]
    pub spec: JobSpec,
    /// What was last observed.
    pub status: Option<JobTemplateStatus>,
}

crd::resource!(
    JobTemplate, group: "flow.volcano.sh", version: "v1alpha1", plural: "jobtemplates", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

/// The state of a JobTemplate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobTemplateStatus {
    /// The Jobs that were made from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub job_depends_on_list: Vec<String>,
}

/// Jobs that each start once others have completed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct JobFlow {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its steps.
    #[serde(default)]
    pub spec: JobFlowSpec,
    /// What was last observed.
    pub status: Option<JobFlowStatus>,
}

crd::resource!(
    JobFlow, group: "flow.volcano.sh", version: "v1alpha1", plural: "jobflows", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a JobFlow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobFlowSpec {
    /// Its steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Step>,
    /// What becomes of its Jobs once all have completed. By default they are retained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_retain_policy: Option<RetainPolicy>,
}

/// What becomes of the Jobs of a JobFlow that has succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RetainPolicy {
    /// They stay.
    Retain,
    /// They are deleted.
    Delete,
}

/// One Job of a JobFlow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Its JobTemplate.
    pub name: String,
    /// What it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<StepDependencies>,
    /// Not supported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Opaque>,
}

/// What a step waits for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepDependencies {
    /// The steps that must all have completed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// Not supported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Opaque>,
}

/// The state of a JobFlow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobFlowStatus {
    /// How far it has come.
    #[serde(default)]
    pub state: FlowState,
    /// Its Jobs that are Pending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_jobs: Vec<String>,
    /// Those that are Running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub running_jobs: Vec<String>,
    /// Those that have Failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_jobs: Vec<String>,
    /// Those that have Completed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub completed_jobs: Vec<String>,
    /// Those that were Terminated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terminated_jobs: Vec<String>,
    /// Those that are restarting or aborted, or have no phase yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub un_know_jobs: Vec<String>,
    /// The history of each Job.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub job_status_list: Vec<StepStatus>,
    /// The state of each Job, which stays once that has finished.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<String, StepCondition>,
}

/// How far a JobFlow has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FlowState {
    /// Its phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<FlowPhase>,
}

/// The phase of a JobFlow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FlowPhase {
    /// None of its Jobs has run.
    Pending,
    /// Some have.
    Running,
    /// All have completed.
    Succeed,
    /// One has failed or was terminated.
    Failed,
    /// It is being deleted.
    Terminating,
}

/// The history of one Job of a JobFlow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepStatus {
    /// Its name.
    #[serde(default)]
    pub name: String,
    /// Its phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<JobPhase>,
    /// When it was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timestamp: Option<Time>,
    /// When it finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_timestamp: Option<Time>,
    /// How often it has been restarted.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restart_count: u32,
    /// Its latest phases, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub running_histories: Vec<Spell>,
}

/// The time that a Job spent in a phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spell {
    /// The phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<JobPhase>,
    /// When it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timestamp: Option<Time>,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_timestamp: Option<Time>,
}

/// The state of one Job of a JobFlow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepCondition {
    /// Its phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<JobPhase>,
    /// When it was created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_time: Option<Time>,
    /// The time from then to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_duration: Option<String>,
    /// The pods of each task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub task_status_count: BTreeMap<String, TaskState>,
}

impl Step {
    /// The steps that it waits for.
    pub fn targets(&self) -> &[String] {
        self.depends_on.as_ref().map_or(&[], |on| &on.targets)
    }
}

impl JobTemplate {
    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![column("AGE", "date", ".metadata.creationTimestamp")];
        crd::definition::<Self>(Presentation { short_names: &["jt"], columns, ..Default::default() })
    }
}

impl Validate for JobTemplate {
    fn faults(&self) -> Vec<FieldError> {
        self.spec.faults().into_iter().map(|fault| fault.under("spec")).collect()
    }
}

impl JobFlow {
    /// The name of the Job of a step.
    pub fn job_name(&self, step: &str) -> String {
        format!("{}-{step}", self.metadata.name.as_deref().unwrap_or_default())
    }

    /// How a Job's label names an object of its namespace.
    fn mark(&self, name: &str) -> String {
        format!("{}.{name}", self.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// The Job that it makes from a template.
    pub fn job_from(&self, template: &JobTemplate) -> Job {
        let [own, step] = [&self.metadata, &template.metadata].map(|each| each.name.as_deref().unwrap_or_default());
        let marks = [
            (keys::CREATED_BY_FLOW.to_owned(), self.mark(own)),
            (keys::CREATED_BY_TEMPLATE.to_owned(), self.mark(step)),
        ];
        let marked = |given: [&Option<BTreeMap<String, String>>; 2]| {
            let inherited =
                given.into_iter().flatten().flatten().filter(|(key, _)| INHERITED.iter().any(|it| key.starts_with(it)));
            Some(inherited.map(|(key, value)| (key.clone(), value.clone())).chain(marks.clone()).collect())
        };
        let metadata = ObjectMeta {
            labels: marked([&self.metadata.labels, &template.metadata.labels]),
            annotations: marked([&self.metadata.annotations, &template.metadata.annotations]),
            ..controlled_by(self, self.job_name(step))
        };
        Job { metadata, spec: template.spec.clone(), status: None }
    }

    /// The paths of its fields that have no effect.
    pub fn idle_fields(&self) -> Vec<String> {
        let of = |(i, step): (usize, &Step)| {
            let fields = [
                ("patch", step.patch.is_some()),
                ("dependsOn.probe", step.depends_on.iter().any(|on| on.probe.is_some())),
            ];
            fields.into_iter().filter(|(_, is_set)| *is_set).map(move |(field, _)| format!("spec.flows[{i}].{field}"))
        };
        self.spec.flows.iter().enumerate().flat_map(of).collect()
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("STATUS", "string", ".status.state.phase"),
            column("AGE", "date", ".metadata.creationTimestamp"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["jf"], columns, ..Default::default() })
    }
}

impl Validate for JobFlow {
    fn faults(&self) -> Vec<FieldError> {
        let (steps, mut faults, mut names) = (&self.spec.flows, Faults::default(), BTreeSet::new());
        if steps.len() > MAX_STEPS {
            return vec![FieldError::new("spec.flows", format_args!("must list at most {MAX_STEPS} steps"))];
        }
        let as_a_label = |name: &str| {
            syntax::label_value(&self.mark(name))
                .map_err(|cause| format!("with its namespace it is a label, so it {cause}"))
        };
        self.metadata.name.iter().for_each(|name| _ = faults.check("metadata.name", as_a_label(name)));
        for (i, Step { name, .. }) in steps.iter().enumerate() {
            let outcome = syntax::object_name(name).map_err(|cause| cause.to_string()).and_then(|()| as_a_label(name));
            faults.check(format_args!("spec.flows[{i}].name"), outcome);
            if !names.insert(name) {
                faults.add(
                    format_args!("spec.flows[{i}].name"),
                    format_args!("{name:?} is a duplicate of an earlier step's"),
                );
            }
        }
        for (i, step) in steps.iter().enumerate() {
            for (j, name) in step.targets().iter().enumerate().filter(|(_, name)| !names.contains(name)) {
                faults.add(
                    format_args!("spec.flows[{i}].dependsOn.targets[{j}]"),
                    format_args!("there is no step {name:?}"),
                );
            }
        }
        let ordered = dependency_order(&steps.iter().map(|step| (&*step.name, step.targets())).collect::<Vec<_>>());
        if let Some(i) = (0..steps.len()).find(|i| !ordered.contains(i)) {
            faults.add(format_args!("spec.flows[{i}].dependsOn"), "leads into a cycle, so the step could never start");
        }
        faults.into_vec()
    }
}
