//! CronJob.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, JobSpec, Opaque, Schedule, UnixSeconds, controlled_by, keys};
use crate::crd::{self, Presentation, column};
use crate::validation::{Faults, FieldError, Validate, syntax};

/// Leaves room for the time in the names of its Jobs.
const LONGEST_NAME: usize = 52;
const CONCURRENCY_POLICIES: [&str; 6] =
    ["Allow", "Forbid", "Replace", "AllowConcurrent", "ForbidConcurrent", "ReplaceConcurrent"];

/// Creates Jobs on a schedule.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct CronJob {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its schedule and its Job.
    pub spec: CronJobSpec,
    /// What was last observed.
    pub status: Option<CronJobStatus>,
}

crd::resource!(
    CronJob, group: "batch.volcano.sh", version: "v1alpha1", plural: "cronjobs", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a CronJob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronJobSpec {
    /// Five cron fields, or a descriptor such as @daily or @every 1h.
    pub schedule: String,
    /// The IANA name of the schedule's zone. By default UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// A run that could not start within this long is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub starting_deadline_seconds: Option<i64>,
    /// What a run does about those that are still active.
    #[serde(default)]
    #[schemars(extend("enum" = CONCURRENCY_POLICIES))]
    pub concurrency_policy: ConcurrencyPolicy,
    /// Whether it starts no runs.
    #[serde(default)]
    pub suspend: bool,
    /// What each run is.
    pub job_template: JobBlueprint,
    /// How many Completed Jobs are kept.
    #[serde(default = "kept::<3>")]
    pub successful_jobs_history_limit: u32,
    /// How many Failed Jobs are kept.
    #[serde(default = "kept::<1>")]
    pub failed_jobs_history_limit: u32,
}

fn kept<const JOBS: u32>() -> u32 {
    JOBS
}

/// What a run does about those that are still active.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConcurrencyPolicy {
    /// It starts beside them.
    #[default]
    #[serde(alias = "AllowConcurrent")]
    Allow,
    /// It waits for them.
    #[serde(alias = "ForbidConcurrent")]
    Forbid,
    /// It deletes them.
    #[serde(alias = "ReplaceConcurrent")]
    Replace,
}

/// A Job without a name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobBlueprint {
    /// Its labels and annotations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Opaque>,
    /// Its spec.
    #[serde(default)]
    pub spec: JobSpec,
}

/// The state of a CronJob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CronJobStatus {
    /// Its Jobs that have not finished.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub active: Vec<ObjectReference>,
    /// The time for which it last created a Job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_schedule_time: Option<Time>,
    /// When one of its Jobs last completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_successful_time: Option<Time>,
}

impl CronJob {
    /// Its schedule, or why that cannot be read.
    pub fn schedule(&self) -> Result<Schedule, FieldError> {
        Schedule::parse(&self.spec.schedule, self.spec.time_zone.as_deref()).map_err(|fault| fault.under("spec"))
    }

    /// The name of the Job for a time.
    pub fn job_name(&self, time: UnixSeconds) -> String {
        format!("{}-{}", self.metadata.name.as_deref().unwrap_or_default(), time / 60)
    }

    /// That Job.
    pub fn job_at(&self, schedule: &Schedule, time: UnixSeconds) -> Job {
        let JobBlueprint { metadata, spec } = &self.spec.job_template;
        let given: ObjectMeta = metadata.as_ref().and_then(|it| it.typed().ok()).unwrap_or_default();
        let mut annotations: BTreeMap<String, String> = given.annotations.unwrap_or_default();
        annotations.insert(keys::SCHEDULED_TIMESTAMP.to_owned(), schedule.spell(time));
        let metadata = ObjectMeta {
            labels: given.labels,
            annotations: Some(annotations),
            ..controlled_by(self, self.job_name(time))
        };
        Job { metadata, spec: spec.clone(), status: None }
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("SCHEDULE", "string", ".spec.schedule"),
            column("TIMEZONE", "string", ".spec.timeZone"),
            column("SUSPEND", "boolean", ".spec.suspend"),
            column("LAST SCHEDULE", "date", ".status.lastScheduleTime"),
            column("AGE", "date", ".metadata.creationTimestamp"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["cronvcjob", "cronvj"], columns, ..Default::default() })
    }
}

impl Validate for CronJob {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        if self.metadata.name.as_ref().is_some_and(|name| name.len() > LONGEST_NAME) {
            faults.add("metadata.name", format_args!("must have at most {LONGEST_NAME} characters"));
        }
        self.schedule().err().into_iter().for_each(|fault| faults.push(fault));
        if self.spec.starting_deadline_seconds.is_some_and(|seconds| seconds < 0) {
            faults.add("spec.startingDeadlineSeconds", "must be at least 0");
        }
        match self.spec.job_template.metadata.as_ref().map(Opaque::typed::<ObjectMeta>) {
            Some(Ok(ObjectMeta { labels, annotations, .. })) => {
                faults.nest("spec.jobTemplate.metadata.labels", labels.iter().flat_map(syntax::labels).collect());
                faults.nest(
                    "spec.jobTemplate.metadata.annotations",
                    annotations.iter().flat_map(syntax::annotations).collect(),
                );
            }
            Some(Err(fault)) => faults.push(fault.under("spec.jobTemplate.metadata")),
            None => {}
        }
        faults.nest("spec.jobTemplate.spec", self.spec.job_template.spec.faults());
        faults.into_vec()
    }
}
