//! Volcano's labels, annotations and fixed names.

/// The `schedulerName` of Volcano's pods.
pub const SCHEDULER_NAME: &str = "volcano";
/// The Queue of a group that names none.
pub const DEFAULT_QUEUE: &str = "default";
/// The Queue above all others.
pub const ROOT_QUEUE: &str = "root";

/// Annotation on a pod: its PodGroup.
pub const GROUP_NAME: &str = "scheduling.k8s.io/group-name";
/// On a pod: its role in its group.
pub const TASK_SPEC: &str = "volcano.sh/task-spec";
/// Annotation on a pod, its owner or its namespace: the Queue of a group that names none.
pub const QUEUE_NAME: &str = "scheduling.volcano.sh/queue-name";
/// Annotation on the owner of pods that name no group: how many of them start together.
pub const GROUP_MIN_MEMBER: &str = "scheduling.volcano.sh/group-min-member";
/// Scheduling gate that hides a pod from autoscalers while its Queue is full.
pub const ALLOCATION_GATE: &str = "scheduling.volcano.sh/queue-allocation-gate";
/// On a pod or a PodGroup: `false` if it must not be evicted.
pub const PREEMPTABLE: &str = "volcano.sh/preemptable";
/// On a pod or a PodGroup: how long it runs before it may be evicted.
pub const COOLDOWN_TIME: &str = "volcano.sh/cooldown-time";
/// Annotation on a pod that names no group: `hard` or `soft`.
pub const TOPOLOGY_MODE: &str = "volcano.sh/network-topology-mode";
/// Annotation on a pod that names no group: the highest tier that its group may span.
pub const TOPOLOGY_TIER: &str = "volcano.sh/network-topology-highest-tier";
/// Annotation on a pod: its own strategy for all resources.
pub const SCORING_TYPE: &str = "volcano.sh/resource-strategy-scoring-type";
/// Annotation on a pod: the weight of each resource under that strategy, in JSON.
pub const SCORING_WEIGHTS: &str = "volcano.sh/resource-strategy-weight";

/// On a Job's pod: the Job.
pub const JOB_NAME: &str = "volcano.sh/job-name";
/// Label on a Job's pod: its namespace.
pub const JOB_NAMESPACE: &str = "volcano.sh/job-namespace";
/// On a Job's pod: the Job's Queue.
pub const JOB_QUEUE: &str = "volcano.sh/queue-name";
/// On a Job's pod: its index in its task.
pub const TASK_INDEX: &str = "volcano.sh/task-index";
/// Label on a Job's pod: its partition in its task.
pub const PARTITION_ID: &str = "volcano.sh/partition-id";
/// Annotation on a Job's pod or PodGroup: the Job's `status.version` when it was created.
pub const JOB_VERSION: &str = "volcano.sh/job-version";
/// Annotation on a Job's pod: the same for `status.retryCount`.
pub const RETRY_COUNT: &str = "volcano.sh/job-retry-count";
/// Annotation on a Job's pod: the Job and the task.
pub const TEMPLATE_UID: &str = "volcano.sh/template-uid";
/// Annotation on a Job's pod: its task's `topologyPolicy`.
pub const NUMA_POLICY: &str = "volcano.sh/numa-topology-policy";
/// Annotation on a Job's pod that Volcano's controller was about to delete.
pub const OUT_OF_SYNC: &str = "volcano.sh/controller-out-of-sync";
/// The `dnsPolicy` of a task on the host's network that names none.
pub const HOST_NETWORK_DNS: &str = "ClusterFirstWithHostNet";
/// Annotation on a CronJob's Job: the time that it is for, in RFC 3339.
pub const SCHEDULED_TIMESTAMP: &str = "volcano.sh/cronjob-scheduled-timestamp";
/// On a JobFlow's Job: the flow's namespace and name.
pub const CREATED_BY_FLOW: &str = "volcano.sh/createdByJobFlow";
/// On a JobFlow's Job: the same of its JobTemplate.
pub const CREATED_BY_TEMPLATE: &str = "volcano.sh/createdByJobTemplate";

/// Label on a node: its node group.
pub const NODE_GROUP: &str = "volcano.sh/nodegroup-name";
/// Annotation on a Queue that is closed only because its parent is.
pub const CLOSED_BY_PARENT: &str = "volcano.sh/closed-by-parent";
/// Label on a HyperNode: the discovery that keeps it.
pub const TOPOLOGY_SOURCE: &str = "volcano.sh/network-topology-source";

/// Keys on pods and PodGroups that Muster does not act on.
pub const UNSUPPORTED_ON_WORK: [&str; 7] = [
    "volcano.sh/sla-waiting-time",
    "sla-waiting-time",
    "volcano.sh/task-priority",
    "volcano.sh/revocable-zone",
    "volcano.sh/jdb-min-available",
    "volcano.sh/jdb-max-unavailable",
    NUMA_POLICY,
];
/// The same on Queues.
pub const UNSUPPORTED_ON_QUEUES: [&str; 3] =
    ["volcano.sh/hierarchy", "volcano.sh/hierarchy-weights", "volcano.sh/nodegroup-resource-limits"];
