//! The names that Muster adds to the Kubernetes API.

/// The `schedulerName` of the pods that Muster binds.
pub const SCHEDULER_NAME: &str = "muster";

/// That of kube-scheduler.
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// Whether Muster binds the pods with a `schedulerName`, where Volcano does not run.
pub fn is_musters(scheduler: Option<&str>) -> bool {
    matches!(scheduler, Some(SCHEDULER_NAME | crate::volcano::keys::SCHEDULER_NAME))
}

/// Annotation on a job: how long it is expected to run, as a [duration](crate::duration).
pub const EXPECTED_RUNTIME: &str = "muster.dev/expected-runtime";

/// Annotation or label on a ResourceFlavor: its [placement mode](crate::placement::Placement).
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

/// Annotation that Muster puts on a Workload or PodGroup while it waits for its victims: what it will be given.
pub const PREEMPTION_PLAN: &str = "muster.dev/preemption-plan";

/// Label that Muster puts on the APIServices that lead to it, with the value `true`.
pub const AGGREGATED: &str = "muster.dev/aggregated";

/// The ConfigMap that stops all evictions for as long as it exists.
pub const BRAKE: &str = "muster-brake";

/// Label that Muster puts on the pod templates of a job: its kind. What carries it is charged to that job, and is not
/// queued again.
pub const QUEUED_WITH: &str = "muster.dev/queued-with";
/// Annotation that Muster puts on a PodGroup: when it was let into its Queue without its pods, in RFC 3339.
pub const ENQUEUED_AT: &str = "muster.dev/enqueued-at";
/// Annotation that Muster puts on a PodGroup: since when it has been at the head of its Queue, in RFC 3339.
pub const AT_THE_HEAD_SINCE: &str = "muster.dev/at-the-head-since";
/// Annotation that Muster puts on a Volcano Queue: what is wrong with it.
pub const FAULT: &str = "muster.dev/fault";
/// Annotation that Muster puts on the root Queue: the last scheduler file in Volcano's ConfigMap that it could read.
pub const LAST_GOOD_POLICY: &str = "muster.dev/last-good-policy";
/// Annotation that Muster puts on a PodGroup that has started: the `minMember` that it last had whole.
pub const WHOLE_AT: &str = "muster.dev/whole-at";
/// Annotation that Muster puts on a PodGroup that has started: what it still holds of `minResources` for pods to come.
pub const RESERVE: &str = "muster.dev/reserve";
/// Annotation that Muster puts on a PodGroup that has started: for how many pods of its minimum it has room.
pub const ROOM_FOR: &str = "muster.dev/room-for";
/// Annotation that Muster puts on a pod of a PodGroup as it binds it, which shows that the group was admitted.
pub const ADMITTED_WITH_GROUP: &str = "muster.dev/admitted-with-group";
/// Annotation that Muster puts on the PodGroup of a Volcano Job that needs all its pods: its tasks in the order of their
/// ranks, each with its size, as in `master=1,worker=7`.
pub const RANK_ORDER: &str = "muster.dev/rank-order";
/// Annotation that Muster puts on a pod as it binds it, if its group is in a Kueue queue: its flavors, joined by commas.
pub const FLAVORS: &str = "muster.dev/flavors";
/// Annotation that Muster puts on a pod as it binds it, if its group is in a Kueue queue: the LocalQueue.
pub const CHARGED_TO: &str = "muster.dev/charged-to";
/// Key in a Volcano Job's `status.controlledResources`: its restarts and timeouts that are under way, in JSON.
pub const LIFECYCLE: &str = "muster.dev/lifecycle";

/// Annotation on a ClusterQueue or Cohort: its [share](crate::kueue::CapacityShares) of what the nodes have.
pub const CAPACITY_SHARE: &str = "muster.dev/capacity-share";
/// Annotation on a LocalQueue: the most that its jobs may be charged together, as in `nvidia.com/gpu=5,cpu=40`.
pub const CAP: &str = "muster.dev/cap";
/// Label that Muster puts on the templates of a job whose pods are to go to the default scheduler: `true`.
pub const HANDED_OVER: &str = "muster.dev/handed-over";
/// Annotation that Muster puts on the templates of a job: the labels and annotations that admission checks have added.
pub const ADDED_BY_CHECKS: &str = "muster.dev/added-by-checks";
/// Annotation that Muster puts on a ProvisioningRequest and its PodTemplates: a digest of what they were made for.
pub const REQUESTED_FOR: &str = "muster.dev/requested-for";
/// Annotation that Muster puts on a PodGroup: since when it has waited for new nodes, in RFC 3339.
pub const AWAITS_NODES_SINCE: &str = "muster.dev/awaits-nodes-since";
/// Annotation that Muster puts on a PodGroup: the flavors in which its nodes did not come, in JSON.
pub const SETBACK: &str = "muster.dev/setback";

/// Annotation on a copy in a worker cluster: the UID and generation of its original, with a slash between them.
pub const ORIGINAL: &str = "muster.dev/original";

/// Annotation on such a copy: the MultiKueueCluster that it was sent to.
pub const WORKER: &str = "muster.dev/worker";
