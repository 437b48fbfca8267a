//! The names that Muster adds to the Kubernetes API.

/// The `schedulerName` of the pods that Muster binds.
pub const SCHEDULER_NAME: &str = "muster";

/// Annotation on a job: how long it is expected to run, as a [duration](crate::duration).
pub const EXPECTED_RUNTIME: &str = "muster.dev/expected-runtime";

/// On a ResourceFlavor: who places the pods that are admitted to it.
pub const PLACEMENT: &str = "muster.dev/placement";
