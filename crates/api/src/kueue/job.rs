//! The checks of a job that goes through a queue: those of any kind's metadata, and those of a `batch/v1` Job.

use std::fmt;

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::topology_request::Source;
use super::{MAX_PARAMETER_LENGTH, PodSetTopologyRequest, admission_gates, keys, provisioning_parameters};
use crate::timing::JobTiming;
use crate::validation::{Faults, FieldError, Validate, syntax};

const QUEUE: Key = Key::Label(keys::QUEUE_NAME);
const PRIORITY_CLASS: Key = Key::Label(keys::PRIORITY_CLASS);
const TIME_LIMIT: Key = Key::Label(keys::MAX_EXEC_TIME_SECONDS);
const PREBUILT_LABEL: Key = Key::Label(keys::PREBUILT_WORKLOAD_NAME);
const PREBUILT_ANNOTATION: Key = Key::Annotation(keys::PREBUILT_WORKLOAD_NAME);
const MIN_PARALLELISM: Key = Key::Annotation(keys::JOB_MIN_PARALLELISM);
const EQUAL_COMPLETIONS: Key = Key::Annotation(keys::JOB_COMPLETIONS_EQUAL_PARALLELISM);
const ELASTIC: Key = Key::Annotation(keys::ELASTIC_JOB);
const GROUP_LABEL: Key = Key::Label(keys::GROUP_NAME);
const GROUP_ANNOTATION: Key = Key::Annotation(keys::GROUP_NAME);
const TOTAL_COUNT: Key = Key::Annotation(keys::GROUP_TOTAL_COUNT);
const FROZEN: &str = "is immutable while the job is not suspended";

/// Why a queued Job should be refused, on creation or as an update of `old`.
///
/// As with [`Validate::validate`], faults that `old` already had are left out, unless this update is what gives the
/// Job a queue.
pub fn validate_job(job: &Job, old: Option<&Job>) -> Vec<FieldError> {
    let no_spec = JobSpec::default();
    let new = QueuedJob::new(job, &no_spec);
    let old = old.map(|old| QueuedJob::new(old, &no_spec));
    let mut faults = match &old {
        Some(old) if old.get(QUEUE).is_none() && new.get(QUEUE).is_some() => {
            [new.faults(), new.forbidden_changes(old)].concat()
        }
        _ => new.validate(old.as_ref()),
    };
    // A partial admission may lower the parallelism to the minimum, so the two need only differ at first.
    let is_new_minimum = old.is_none_or(|old| old.get(MIN_PARALLELISM) != new.get(MIN_PARALLELISM));
    if is_new_minimum && new.min_parallelism() == Some(new.pod_count()) {
        faults.push(new.minimum_too_high());
    }
    faults
}

/// The faults of a queued Job as it stands, which it may have if it was stored while nothing checked it.
pub fn job_faults(job: &Job) -> Vec<FieldError> {
    QueuedJob::new(job, &JobSpec::default()).faults()
}

/// The labels and annotations of a queued job of any kind.
#[derive(Clone, Copy)]
pub struct JobMetadata<'a> {
    /// Where they are.
    pub metadata: &'a ObjectMeta,
    /// Whether the job has been let go, which freezes some of them.
    pub runs: bool,
}

impl Validate for JobMetadata<'_> {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        for key in [QUEUE, PREBUILT_LABEL, PREBUILT_ANNOTATION] {
            key.parse(self.metadata, &mut faults, syntax::object_name);
        }
        TIME_LIMIT.parse(self.metadata, &mut faults, syntax::positive_integer);
        admission_gates::check(&mut faults, self.metadata);
        for (name, _) in provisioning_parameters(self.metadata).filter(|(_, it)| it.len() > MAX_PARAMETER_LENGTH) {
            let at = format_args!("metadata.annotations[{}{name}]", keys::PROVISIONING_PARAMETER);
            faults.add(at, format_args!("must not be longer than {MAX_PARAMETER_LENGTH} characters"));
        }
        [faults.into_vec(), JobTiming::of(self.metadata).faults].concat()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        admission_gates::check_change(&mut faults, self.metadata, old.metadata);
        if is_elastic(self.metadata) != is_elastic(old.metadata) {
            faults.add(ELASTIC, "is immutable");
        }
        match (PRIORITY_CLASS.get(old.metadata), PRIORITY_CLASS.get(self.metadata)) {
            (Some(_), None) => faults.add(PRIORITY_CLASS, "cannot be removed"),
            (None, Some(_)) if self.runs => faults.add(PRIORITY_CLASS, "can only be added to a suspended job"),
            _ => {}
        }
        let frozen = [
            (QUEUE, self.runs),
            (PREBUILT_LABEL, self.runs),
            (PREBUILT_ANNOTATION, self.runs),
            (TIME_LIMIT, self.runs || old.runs),
        ];
        for (key, is_frozen) in frozen {
            if is_frozen && key.get(self.metadata) != key.get(old.metadata) {
                faults.add(key, FROZEN);
            }
        }
        faults.into_vec()
    }
}

/// The faults of the topology and timing annotations of a template of so many pods. Paths are relative to it.
pub fn template_faults(template: &PodTemplateSpec, sizes: &[(&str, i32)]) -> Vec<FieldError> {
    let Some(metadata) = &template.metadata else { return Vec::new() };
    let mut faults = Faults::default();
    let found = match metadata.annotations.as_ref().map(PodSetTopologyRequest::from_annotations) {
        Some(Ok(Some(request))) => {
            sizes.iter().filter_map(|(what, pods)| request.leftover_fault(Source::Annotations, what, *pods)).collect()
        }
        Some(Err(faults)) => faults,
        Some(Ok(None)) | None => Vec::new(),
    };
    faults.nest("metadata.annotations", found);
    [faults.into_vec(), JobTiming::of(metadata).faults].concat()
}

/// Why a name will not do for a pod set.
pub fn pod_set_name_fault(name: &str) -> Option<String> {
    syntax::dns_label(name).err().map(|cause| format!("the name of its pod set {cause}"))
}

/// The faults of the keys that put a pod in a group.
pub fn pod_group_faults(metadata: &ObjectMeta) -> Vec<FieldError> {
    let mut faults = Faults::default();
    for key in [GROUP_LABEL, GROUP_ANNOTATION] {
        key.parse(metadata, &mut faults, syntax::object_name);
    }
    TOTAL_COUNT.parse(metadata, &mut faults, syntax::positive_integer);
    Key::Annotation(keys::ROLE_HASH).parse(metadata, &mut faults, syntax::dns_label);
    match (GROUP_ANNOTATION.get(metadata).or(GROUP_LABEL.get(metadata)), TOTAL_COUNT.get(metadata)) {
        (Some(_), None) => faults.add(TOTAL_COUNT, format_args!("must be set together with {}", keys::GROUP_NAME)),
        (None, Some(_)) => {
            faults.add(GROUP_LABEL, format_args!("must be set together with {}", keys::GROUP_TOTAL_COUNT))
        }
        _ => {}
    }
    faults.into_vec()
}

/// Whether a job or Workload may be resized while it runs.
pub fn is_elastic(metadata: &ObjectMeta) -> bool {
    ELASTIC.get(metadata) == Some("true")
}

/// A label or an annotation, displayed as its path.
#[derive(Clone, Copy)]
enum Key {
    Label(&'static str),
    Annotation(&'static str),
}

impl Key {
    fn get(self, metadata: &ObjectMeta) -> Option<&str> {
        let (map, key) = match self {
            Self::Label(key) => (&metadata.labels, key),
            Self::Annotation(key) => (&metadata.annotations, key),
        };
        map.as_ref()?.get(key).map(String::as_str)
    }

    /// Its value, if it is there and well-formed.
    fn parse<T, E: fmt::Display>(
        self,
        metadata: &ObjectMeta,
        faults: &mut Faults,
        parse: fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        faults.check(self, parse(self.get(metadata)?))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(key) => write!(f, "metadata.labels[{key}]"),
            Self::Annotation(key) => write!(f, "metadata.annotations[{key}]"),
        }
    }
}

struct QueuedJob<'a> {
    metadata: &'a ObjectMeta,
    spec: &'a JobSpec,
}

impl Validate for QueuedJob<'_> {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        self.check_partial_admission(&mut faults);
        let minimum = self.min_parallelism().map(|pods| ("the minimum parallelism", pods));
        let sizes: Vec<_> = [("the pod count", self.pod_count())].into_iter().chain(minimum).collect();
        faults.nest("spec.template", template_faults(&self.spec.template, &sizes));
        if is_elastic(self.metadata) && self.is_confined() {
            let cause = "an elastic job cannot have a required or preferred topology";
            faults.add("spec.template.metadata.annotations", cause);
        }
        [self.keys().faults(), faults.into_vec()].concat()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        self.keys().forbidden_changes(&old.keys()).into_iter().for_each(|fault| faults.push(fault));
        if self.runs() && old.runs() && self.get(EQUAL_COMPLETIONS) != old.get(EQUAL_COMPLETIONS) {
            faults.add(EQUAL_COMPLETIONS, FROZEN);
        }
        if self.runs() && old.runs() && old.get(MIN_PARALLELISM).is_some() && self.parallelism() != old.parallelism() {
            faults.add("spec.parallelism", "is immutable while a job that allows partial admission is not suspended");
        }
        faults.into_vec()
    }
}

impl<'a> QueuedJob<'a> {
    fn new(job: &'a Job, no_spec: &'a JobSpec) -> Self {
        Self { metadata: &job.metadata, spec: job.spec.as_ref().unwrap_or(no_spec) }
    }

    fn get(&self, key: Key) -> Option<&str> {
        key.get(self.metadata)
    }

    fn keys(&self) -> JobMetadata<'a> {
        JobMetadata { metadata: self.metadata, runs: self.runs() }
    }

    fn runs(&self) -> bool {
        self.spec.suspend != Some(true)
    }

    fn parallelism(&self) -> i32 {
        self.spec.parallelism.unwrap_or(1)
    }

    fn pod_count(&self) -> i32 {
        self.parallelism().min(self.spec.completions.unwrap_or(i32::MAX))
    }

    fn min_parallelism(&self) -> Option<i32> {
        syntax::positive_integer(self.get(MIN_PARALLELISM)?).ok()
    }

    fn minimum_too_high(&self) -> FieldError {
        FieldError::new(MIN_PARALLELISM, format_args!("must be less than the pod count {}", self.pod_count()))
    }

    fn check_partial_admission(&self, faults: &mut Faults) {
        if let Some(minimum) = MIN_PARALLELISM.parse(self.metadata, faults, syntax::positive_integer) {
            if minimum > self.pod_count() {
                faults.push(self.minimum_too_high());
            }
            if is_elastic(self.metadata) {
                faults.add(MIN_PARALLELISM, format_args!("must not be set with {}", keys::ELASTIC_JOB));
            }
        }
        if EQUAL_COMPLETIONS.parse(self.metadata, faults, syntax::boolean) == Some(true) {
            if self.spec.completion_mode.as_deref() != Some("Indexed") {
                faults.add(EQUAL_COMPLETIONS, "needs the completionMode Indexed");
            }
            if self.spec.completions.unwrap_or(1) != self.parallelism() {
                let cause =
                    format_args!("must equal the parallelism, as {} is true", keys::JOB_COMPLETIONS_EQUAL_PARALLELISM);
                faults.add("spec.completions", cause);
            }
        }
    }

    fn is_confined(&self) -> bool {
        let annotations = self.spec.template.metadata.as_ref().and_then(|metadata| metadata.annotations.as_ref());
        let request = annotations.and_then(|annotations| PodSetTopologyRequest::from_annotations(annotations).ok()?);
        request.is_some_and(|request| request.required.is_some() || request.preferred.is_some())
    }
}
