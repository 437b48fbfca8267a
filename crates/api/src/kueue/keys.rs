//! Kueue's labels, annotations and finalizers.

/// Label on a job: its LocalQueue.
pub const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";

/// Label on a job: its WorkloadPriorityClass.
pub const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";

/// Label or annotation on a job: an existing Workload for it to adopt.
pub const PREBUILT_WORKLOAD_NAME: &str = "kueue.x-k8s.io/prebuilt-workload-name";

/// Label on a job: how long it may be admitted in all.
pub const MAX_EXEC_TIME_SECONDS: &str = "kueue.x-k8s.io/max-exec-time-seconds";

/// Annotation on a Job: the fewest pods that it accepts in a partial admission.
pub const JOB_MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";

/// Annotation on an indexed Job: a partial admission lowers its completions too.
pub const JOB_COMPLETIONS_EQUAL_PARALLELISM: &str = "kueue.x-k8s.io/job-completions-equal-parallelism";

/// Annotation on a job or Workload: `true` if it may be resized while it runs.
pub const ELASTIC_JOB: &str = "kueue.x-k8s.io/elastic-job";

/// Annotation on a job or Workload: the controllers, separated by commas, that still hold back its admission.
pub const ADMISSION_GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";

/// Annotation on a Job: `true` from its suspension until its pod template is restored.
pub const STOPPING: &str = "kueue.x-k8s.io/stopping";

/// Label on a Workload: the UID of its job.
pub const JOB_UID: &str = "kueue.x-k8s.io/job-uid";

/// Label on a pod: its pod set.
pub const PODSET: &str = "kueue.x-k8s.io/podset";

/// Annotation on a pod: its Workload.
pub const WORKLOAD: &str = "kueue.x-k8s.io/workload";

/// Label on a pod: the LocalQueue that it came through.
pub const LOCAL_QUEUE_NAME: &str = "kueue.x-k8s.io/local-queue-name";

/// Label on a pod: the ClusterQueue that admitted it.
pub const CLUSTER_QUEUE_NAME: &str = "kueue.x-k8s.io/cluster-queue-name";

/// Annotation on a pod: the index of the pod set's first rank.
pub const POD_INDEX_OFFSET: &str = "kueue.x-k8s.io/pod-index-offset";

/// Finalizer on an object that is still needed.
pub const RESOURCE_IN_USE: &str = "kueue.x-k8s.io/resource-in-use";

/// Annotation on a pod template: the level at which all its pods must share a domain.
pub const PODSET_REQUIRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-required-topology";

/// Annotation on a pod template: the level at which all its pods should share a domain.
pub const PODSET_PREFERRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-preferred-topology";

/// Annotation on a pod template: `true` if its pods may go anywhere in the topology.
pub const PODSET_UNCONSTRAINED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-unconstrained-topology";

/// Annotation on a pod template: the level at which the pods of each slice must share a domain.
pub const PODSET_SLICE_REQUIRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-slice-required-topology";

/// Annotation on a pod template: the number of pods in a slice.
pub const PODSET_SLICE_SIZE: &str = "kueue.x-k8s.io/podset-slice-size";

/// Annotation on a pod template: nested slices, as a JSON list of `{topology, size}`, widest first.
pub const PODSET_SLICE_REQUIRED_TOPOLOGY_CONSTRAINTS: &str =
    "kueue.x-k8s.io/podset-slice-required-topology-constraints";

/// Annotation on a pod template: pod sets with the same value share a flavor and a domain.
pub const PODSET_GROUP_NAME: &str = "kueue.x-k8s.io/podset-group-name";

/// Scheduling gate that Kueue puts on the pods of a job that it admitted with a topology.
pub const TOPOLOGY_GATE: &str = "kueue.x-k8s.io/topology";

/// The field manager as which Kueue applies a Workload's status.
pub const ADMISSION_MANAGER: &str = "kueue-admission";

/// The LocalQueue of the jobs in its namespace that name none.
pub const DEFAULT_QUEUE: &str = "default";

/// Label on a pod: `true` if it goes through a queue by itself, in a group, or for a kind that cannot be suspended.
pub const MANAGED: &str = "kueue.x-k8s.io/managed";

/// Finalizer that Kueue puts on such a pod.
pub const POD_FINALIZER: &str = MANAGED;

/// Scheduling gate that holds such a pod back until it is admitted.
pub const ADMISSION_GATE: &str = "kueue.x-k8s.io/admission";

/// Annotation on a pod template: the framework name of the owner for which its pods are held back.
pub const SUSPENDING_PARENT: &str = "kueue.x-k8s.io/pod-suspending-parent";

/// Label or annotation on a pod: its group.
pub const GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";

/// Annotation on a pod: how many pods its group has.
pub const GROUP_TOTAL_COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";

/// Annotation on a pod: `true` if all of its group are like it, so that the group need not wait for them.
pub const GROUP_FAST_ADMISSION: &str = "kueue.x-k8s.io/pod-group-fast-admission";

/// Annotation on a pod: `true` if its group never ends.
pub const GROUP_SERVING: &str = "kueue.x-k8s.io/pod-group-serving";

/// Annotation on a pod: `false` if its group's failed pods will not be replaced.
pub const RETRIABLE_IN_GROUP: &str = "kueue.x-k8s.io/retriable-in-group";

/// Label on a pod: its rank in its group.
pub const GROUP_POD_INDEX: &str = "kueue.x-k8s.io/pod-group-pod-index";

/// Annotation on a pod: another label that holds its rank in its group.
pub const GROUP_POD_INDEX_LABEL: &str = "kueue.x-k8s.io/pod-group-pod-index-label";

/// Annotation on a pod: its pod set in its group.
pub const ROLE_HASH: &str = "kueue.x-k8s.io/role-hash";

/// Annotation on a Workload: `true` if its pods are held back one by one, and it has no controller.
pub const IS_GROUP_WORKLOAD: &str = "kueue.x-k8s.io/is-group-workload";

/// Annotation on a Workload: the one that it is to replace, at another size.
pub const SLICE_REPLACEMENT_FOR: &str = "kueue.x-k8s.io/workload-slice-replacement-for";
/// Begins the annotations on a job that are parameters of its ProvisioningRequests.
pub const PROVISIONING_PARAMETER: &str = "provreq.kueue.x-k8s.io/";

/// The controller of MultiKueue's checks, the `managedBy` of a job that it runs elsewhere, and its preemption gate.
pub const MULTI_KUEUE: &str = "kueue.x-k8s.io/multikueue";

/// Label on a Workload or job in a worker cluster: the manager whose copy it is.
pub const ORIGIN: &str = "kueue.x-k8s.io/multikueue-origin";

/// Annotation on such a job that is held back through its pods: the UID after which its Workloads are named.
pub const ORIGIN_UID: &str = "kueue.x-k8s.io/multikueue-origin-uid";
