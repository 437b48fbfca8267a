//! The names that Muster adds to the Kubernetes API.

/// The `schedulerName` of the pods that Muster binds.
pub const SCHEDULER_NAME: &str = "muster";

/// Annotation on a job: how long it is expected to run, as a [duration](crate::duration).
pub const EXPECTED_RUNTIME: &str = "muster.dev/expected-runtime";

/// On a ResourceFlavor: who places the pods that are admitted to it.
pub const PLACEMENT: &str = "muster.dev/placement";

/// Annotation on a job or its pod: when it last saved its work, in RFC 3339.
pub const LAST_CHECKPOINT: &str = "muster.dev/last-checkpoint";

/// Annotation on a queue: how long its jobs run before they may be evicted.
pub const MIN_RUNTIME: &str = "muster.dev/min-runtime";

/// Annotation on a queue: the expected run time of its jobs that state none.
pub const DEFAULT_RUNTIME: &str = "muster.dev/default-runtime";

/// Annotation on a queue: `off` if its jobs get no holds.
pub const HOLDS: &str = "muster.dev/holds";

/// Annotation that Muster puts on a lone pod that it lets onto held room: when it was expected to end, in RFC 3339.
pub const BACKFILLED_UNTIL: &str = "muster.dev/backfilled-until";

/// Annotation that Muster puts on a Workload while it waits for its victims: what it will be given.
pub const PREEMPTION_PLAN: &str = "muster.dev/preemption-plan";

/// The ConfigMap that stops all evictions for as long as it exists.
pub const BRAKE: &str = "muster-brake";

/// Label that Muster puts on the pod templates of a job: its kind. What carries it is charged to that job, and is not
/// queued again.
pub const QUEUED_WITH: &str = "muster.dev/queued-with";
