//! The checks of a `batch/v1` Job that goes through a queue.

use std::fmt;

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::topology_request::Source;
use super::{PodSetTopologyRequest, admission_gates, keys};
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

pub(super) fn is_elastic(metadata: &ObjectMeta) -> bool {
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
        for key in [QUEUE, PREBUILT_LABEL, PREBUILT_ANNOTATION] {
            self.parse(&mut faults, key, syntax::object_name);
        }
        self.parse(&mut faults, TIME_LIMIT, syntax::positive_integer);

        admission_gates::check(&mut faults, self.metadata);
        self.check_partial_admission(&mut faults);
        faults.nest("spec.template.metadata.annotations", self.topology_faults());
        faults.nest(
            "spec.template",
            self.spec.template.metadata.iter().flat_map(|template| JobTiming::of(template).faults).collect::<Vec<_>>(),
        );
        [faults.into_vec(), JobTiming::of(self.metadata).faults].concat()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        admission_gates::check_change(&mut faults, self.metadata, old.metadata);
        if is_elastic(self.metadata) != is_elastic(old.metadata) {
            faults.add(ELASTIC, "is immutable");
        }
        match (old.get(PRIORITY_CLASS), self.get(PRIORITY_CLASS)) {
            (Some(_), None) => faults.add(PRIORITY_CLASS, "cannot be removed"),
            (None, Some(_)) if self.runs() => faults.add(PRIORITY_CLASS, "can only be added to a suspended job"),
            _ => {}
        }
        let frozen = [
            (QUEUE, self.runs()),
            (PREBUILT_LABEL, self.runs()),
            (PREBUILT_ANNOTATION, self.runs()),
            (TIME_LIMIT, self.runs() || old.runs()),
            (EQUAL_COMPLETIONS, self.runs() && old.runs()),
        ];
        for (key, is_frozen) in frozen {
            if is_frozen && self.get(key) != old.get(key) {
                faults.add(key, "is immutable while the job is not suspended");
            }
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

    /// The value of a key, if it is there and well-formed.
    fn parse<T, E: fmt::Display>(&self, faults: &mut Faults, key: Key, parse: fn(&str) -> Result<T, E>) -> Option<T> {
        faults.check(key, parse(self.get(key)?))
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
        if let Some(minimum) = self.parse(faults, MIN_PARALLELISM, syntax::positive_integer) {
            if minimum > self.pod_count() {
                faults.push(self.minimum_too_high());
            }
            if is_elastic(self.metadata) {
                faults.add(MIN_PARALLELISM, format_args!("must not be set with {}", keys::ELASTIC_JOB));
            }
        }
        if self.parse(faults, EQUAL_COMPLETIONS, syntax::boolean) == Some(true) {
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

    /// Paths are relative to the annotations of the pod template.
    fn topology_faults(&self) -> Vec<FieldError> {
        let annotations = self.spec.template.metadata.as_ref().and_then(|metadata| metadata.annotations.as_ref());
        let request = match annotations.map(PodSetTopologyRequest::from_annotations) {
            Some(Ok(Some(request))) => request,
            Some(Err(faults)) => return faults,
            Some(Ok(None)) | None => return Vec::new(),
        };
        let sizes = [("the pod count", Some(self.pod_count())), ("the minimum parallelism", self.min_parallelism())];
        let leftovers = sizes.map(|(what, pods)| request.leftover_fault(Source::Annotations, what, pods?));
        let mut faults: Vec<_> = leftovers.into_iter().flatten().collect();
        if is_elastic(self.metadata) && (request.required.is_some() || request.preferred.is_some()) {
            faults.push(FieldError::new("", "an elastic job cannot have a required or preferred topology"));
        }
        faults
    }
}
