//! How a pod names its group.

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

/// Annotation on a pod: its PodGroup. It stands in for `spec.schedulingGroup.podGroupName`.
pub const POD_GROUP: &str = "muster.dev/pod-group";

/// A pod's `spec.workloadRef` in v1alpha1, which has no PodGroups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateRef {
    /// The Workload.
    pub name: String,
    /// Its template.
    pub pod_group: String,
    /// Which of several groups from that template.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pod_group_replica_key: String,
}

impl TemplateRef {
    /// The name of the PodGroup that stands for it. The hash tells `a-b` and `c` from `a` and `b-c`.
    pub fn group_name(&self) -> String {
        let parts = [&*self.name, &self.pod_group, &self.pod_group_replica_key];
        derived_name(parts.join("-").trim_end_matches('-'), &parts.join("/"))
    }
}

/// A name that begins with a stem, and is unique to an identity.
pub fn derived_name(stem: &str, identity: &str) -> String {
    let digest = Sha1::digest(identity);
    let stem = format!("{stem:.246}");
    format!("{}-{:02x}{:02x}{:02x}", stem.trim_end_matches(['-', '.']), digest[0], digest[1], digest[2])
}
