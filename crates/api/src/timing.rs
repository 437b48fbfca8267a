//! What Muster's annotations say about the time of jobs, on jobs and on their queues.

use std::fmt::Display;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;

use crate::duration;
use crate::keys::{DEFAULT_RUNTIME, EXPECTED_RUNTIME, HOLDS, LAST_CHECKPOINT, MIN_RUNTIME};
use crate::validation::FieldError;

/// Reads annotations, and notes those that are malformed.
struct Reader<'a> {
    metadata: &'a ObjectMeta,
    faults: Vec<FieldError>,
}

impl Reader<'_> {
    fn read<T, E: Display>(&mut self, key: &str, parse: impl Fn(&str) -> Result<T, E>) -> Option<T> {
        let outcome = parse(self.metadata.annotations.as_ref()?.get(key)?);
        outcome
            .map_err(|cause| self.faults.push(FieldError::new(format_args!("metadata.annotations[{key}]"), cause)))
            .ok()
    }
}

/// That of a job, a Workload or a pod. What is malformed is unset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobTiming {
    /// How long it is expected to run.
    pub expected_runtime: Option<Duration>,
    /// When it last saved its work.
    pub last_checkpoint: Option<Timestamp>,
    /// What is malformed.
    pub faults: Vec<FieldError>,
}

impl JobTiming {
    /// Reads an object's annotations.
    pub fn of(metadata: &ObjectMeta) -> Self {
        let mut reader = Reader { metadata, faults: Vec::new() };
        let time = |text: &str| text.parse().map_err(|_| "must be an RFC 3339 time such as 2030-01-31T09:30:00Z");
        Self {
            expected_runtime: reader.read(EXPECTED_RUNTIME, duration::parse),
            last_checkpoint: reader.read(LAST_CHECKPOINT, time),
            faults: reader.faults,
        }
    }
}

/// That of a ClusterQueue or a LocalQueue. What is malformed is unset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueTiming {
    /// How long its jobs run before they may be evicted.
    pub min_runtime: Option<Duration>,
    /// The expected run time of its jobs that state none.
    pub default_runtime: Option<Duration>,
    /// Whether its jobs get holds.
    pub holds: Option<bool>,
    /// What is malformed.
    pub faults: Vec<FieldError>,
}

impl QueueTiming {
    /// Reads a queue's annotations.
    pub fn of(metadata: &ObjectMeta) -> Self {
        let mut reader = Reader { metadata, faults: Vec::new() };
        let switch = |text: &str| match text {
            "on" | "true" => Ok(true),
            "off" | "false" => Ok(false),
            _ => Err(r#"must be "on" or "off""#),
        };
        Self {
            min_runtime: reader.read(MIN_RUNTIME, duration::parse),
            default_runtime: reader.read(DEFAULT_RUNTIME, duration::parse),
            holds: reader.read(HOLDS, switch),
            faults: reader.faults,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn annotated(annotations: &[(&str, &str)]) -> ObjectMeta {
        let annotations = annotations.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned()));
        ObjectMeta { annotations: Some(annotations.collect()), ..ObjectMeta::default() }
    }

    #[test]
    fn a_checkpoint_may_be_in_any_time_zone_and_must_have_one() {
        let timing = JobTiming::of(&annotated(&[(LAST_CHECKPOINT, "1970-01-01T02:00:01.5+02:00")]));
        assert_eq!(timing.last_checkpoint.map(Timestamp::as_millisecond), Some(1500));
        for text in ["", "yesterday", "2030-01-31", "2030-01-31T09:30:00", "1893456000"] {
            let timing = JobTiming::of(&annotated(&[(LAST_CHECKPOINT, text), (EXPECTED_RUNTIME, "1h")]));
            assert_eq!((timing.last_checkpoint, timing.expected_runtime), (None, Some(Duration::from_secs(3600))));
            assert_eq!(timing.faults[0].field, "metadata.annotations[muster.dev/last-checkpoint]");
        }
    }

    #[test]
    fn each_malformed_setting_of_a_queue_is_named() {
        let timing = QueueTiming::of(&annotated(&[(MIN_RUNTIME, "10"), (DEFAULT_RUNTIME, "-1h"), (HOLDS, "never")]));
        let causes: Vec<String> = timing.faults.iter().map(ToString::to_string).collect();
        assert!(causes[0].starts_with("metadata.annotations[muster.dev/min-runtime]: must be a duration"));
        assert_eq!(causes[1], "metadata.annotations[muster.dev/default-runtime]: must not be negative");
        assert_eq!(causes[2], r#"metadata.annotations[muster.dev/holds]: must be "on" or "off""#);
    }
}
