//! ResourceFlavor.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Taint, Toleration};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use crate::crd::{self, Presentation, Rule};
use crate::placement::Placement;
use crate::validation::{Faults, FieldError, Validate, syntax};

/// A class of nodes, such as those with one GPU model, for which queues hold quota.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ResourceFlavor {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which nodes belong to the flavor.
    #[serde(default)]
    pub spec: ResourceFlavorSpec,
}

kueue_resource!(ResourceFlavor, plural: "resourceflavors", scope: ClusterResourceScope, fields: [spec]);

const TOPOLOGY_NEEDS_LABELS: Rule = Rule(
    "!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels) > 0",
    "nodeLabels must not be empty when topologyName is set",
);
const TOPOLOGY_IS_FIXED: Rule = Rule(
    "!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName == oldSelf.topologyName",
    "topologyName is immutable once set",
);
const KNOWN_EFFECTS: Rule = Rule(
    "self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])",
    "an effect must be NoSchedule, PreferNoSchedule or NoExecute",
);
const OPERATORS_FIT: Rule = Rule(
    "self.all(t, t.?operator.orValue('Equal') == 'Exists' ? !has(t.value) \
     : has(t.key) && t.?operator.orValue('Equal') == 'Equal')",
    "the operator must be Equal (the default) with a key, or Exists with no value",
);
const SECONDS_NEED_NO_EXECUTE: Rule = Rule(
    "self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect == 'NoExecute')",
    "tolerationSeconds needs the effect NoExecute",
);

const TOPOLOGY_RULES: [Rule; 2] = [TOPOLOGY_NEEDS_LABELS, TOPOLOGY_IS_FIXED];
const TOLERATION_RULES: [Rule; 3] = [KNOWN_EFFECTS, OPERATORS_FIT, SECONDS_NEED_NO_EXECUTE];

/// The nodes of a flavor, and what pods need to run on them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = crd::rules(TOPOLOGY_RULES))]
pub struct ResourceFlavorSpec {
    /// The labels that its nodes have. They are added to the node selector of admitted pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 8), transform = crd::atomic)]
    pub node_labels: BTreeMap<String, String>,
    /// Taints that a pod set must tolerate to be given this flavor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::rule(KNOWN_EFFECTS))]
    pub node_taints: Vec<Taint>,
    /// Tolerations that are added to admitted pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::rules(TOLERATION_RULES))]
    pub tolerations: Vec<Toleration>,
    /// The Topology in which its nodes are arranged. It cannot change once set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub topology_name: Option<String>,
}

impl ResourceFlavor {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation { short_names: &["flavor", "flavors", "rf"], ..Default::default() })
    }
}

impl Validate for ResourceFlavor {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        faults.nest("spec.nodeLabels", syntax::labels(&self.spec.node_labels));
        faults.nest("spec.nodeTaints", syntax::taints(&self.spec.node_taints));
        faults.nest("spec.tolerations", syntax::tolerations(&self.spec.tolerations));
        Placement::of(&self.metadata).err().into_iter().for_each(|fault| faults.push(fault));
        faults.into_vec()
    }
}
