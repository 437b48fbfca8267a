//! The labels, annotations and fixed names of colocation.

use super::Each;

/// The default names of the spare resources. The first counts thousandths of a core.
pub const BATCH: Each<&str> = Each { cpu: "kubernetes.io/batch-cpu", memory: "kubernetes.io/batch-memory" };
/// The agents' ConfigMap.
pub const CONFIG_MAP: &str = "volcano-agent-configuration";
/// The key in it.
pub const CONFIG_KEY: &str = "colocation-config";

/// Label on a node: `true` if its services are to be protected from offline pods.
pub const COLOCATION: &str = "volcano.sh/colocation";
/// Label on a node: `true` if besides that its spare room is to be offered, and taken back.
pub const OVERSUBSCRIPTION: &str = "volcano.sh/oversubscription";
/// Annotation on a node: which of `cpu` and `memory` it offers.
pub const OVERSUBSCRIPTION_TYPES: &str = "volcano.sh/oversubscription-types";
/// Annotations on a node: what its kubelet takes beyond its allocatable, in thousandths of a core and in bytes.
pub const OVERSOLD: Each<&str> =
    Each { cpu: "volcano.sh/oversubscription-cpu", memory: "volcano.sh/oversubscription-memory" };
/// Annotation on a node, for NetworkQoS.
pub const BANDWIDTH: &str = "volcano.sh/network-bandwidth-rate";
/// The taint of a node under pressure.
pub const EVICTING: &str = "volcano.sh/offline-job-evicting";

/// Annotation on a pod: its [level](super::QosLevel).
pub const QOS_LEVEL: &str = "volcano.sh/qos-level";
/// Annotation on a pod: `true` if it may [burst](super::Burst).
pub const QUOTA_BURST: &str = "volcano.sh/enable-quota-burst";
/// Annotation on a pod: by how many microseconds.
pub const QUOTA_BURST_TIME: &str = "volcano.sh/quota-burst-time";
/// Annotation on a pod: its [memory ratios](super::memory_ratios).
pub const MEMORY_RATIOS: &str = "volcano.sh/colocation-config";

/// Annotation that the agent puts on its node: its [offer](super::Offer), in JSON.
pub const OFFER: &str = "muster.dev/offer";
/// Annotation that the agent puts on its node: what the last good configuration said for it, in JSON.
pub const LAST_GOOD_CONFIG: &str = "muster.dev/colocation-config";
/// Annotation that the scheduler keeps on an offline pod: its [role](super::GangRole).
pub const GANG_ROLE: &str = "muster.dev/gang-role";
