//! The labels and annotations of Kubernetes and of operators that Muster reads or imitates in several places.

/// Label on every namespace: its name.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// Label on a node: its zone.
pub const ZONE: &str = "topology.kubernetes.io/zone";

/// Label and annotation on the pod of an Indexed Job: its index.
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
/// Label on the pod of a Job: the Job's UID.
pub const JOB_CONTROLLER_UID: &str = "batch.kubernetes.io/controller-uid";

/// Annotation on a PersistentVolumeClaim: the node that its volume is to be made for.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// Annotation on a PersistentVolumeClaim that has its volume.
pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// The provisioner of a StorageClass whose volumes are made by hand.
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// Label on a JobSet's Jobs and pods: the JobSet's name.
pub const JOBSET_NAME: &str = "jobset.sigs.k8s.io/jobset-name";
/// Label on the same: the name of their replicated Job.
pub const JOBSET_REPLICATED_JOB: &str = "jobset.sigs.k8s.io/replicatedjob-name";
/// Label on the same: which replica of that they are.
pub const JOBSET_JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";
/// Annotation on a JobSet or a replicated Job: the level at which each Job has a domain to itself.
pub const JOBSET_EXCLUSIVE: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";

/// Label on a LeaderWorkerSet's pod: the index of its group.
pub const LWS_GROUP_INDEX: &str = "leaderworkerset.sigs.k8s.io/group-index";
/// Label on the same: its index in that group, where the leader has 0.
pub const LWS_WORKER_INDEX: &str = "leaderworkerset.sigs.k8s.io/worker-index";
/// Annotation on a LeaderWorkerSet: the level at which each group has a domain to itself.
pub const LWS_EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
/// The same for each sub-group.
pub const LWS_SUBGROUP_EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

/// Label on a Ray pod: the name of its worker group.
pub const RAY_GROUP: &str = "ray.io/group";
