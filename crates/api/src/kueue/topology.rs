//! Topology.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use crate::crd::{self, Presentation, QUALIFIED_NAME_PATTERN, Rule};
use crate::validation::{Faults, FieldError, Validate, syntax};

/// The node label whose domains are single nodes.
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

/// A hierarchy of node labels, such as block, rack and host, that says which nodes are close to each other.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Topology {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The hierarchy.
    #[serde(default)]
    pub spec: TopologySpec,
}

kueue_resource!(Topology, plural: "topologies", scope: ClusterResourceScope, fields: [spec]);

const LEVELS_DIFFER: Rule = Rule("self.all(a, self.exists_one(b, a == b))", "a level must not be listed twice");
const HOSTNAME_IS_LAST: Rule = Rule(
    "self.all(level, level.nodeLabel != 'kubernetes.io/hostname' || level == self[size(self) - 1])",
    "kubernetes.io/hostname must be the last level",
);
const LEVELS_ARE_FIXED: Rule = Rule(
    "self == oldSelf || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' \
     && oldSelf[size(oldSelf) - 1].nodeLabel == 'kubernetes.io/hostname'",
    "levels are immutable unless the last one is and stays kubernetes.io/hostname",
);

const LEVEL_RULES: [Rule; 3] = [LEVELS_DIFFER, HOSTNAME_IS_LAST, LEVELS_ARE_FIXED];

/// The levels of a topology.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologySpec {
    /// The levels, widest first.
    #[schemars(length(min = 1, max = 16), transform = crd::rules(LEVEL_RULES))]
    pub levels: Vec<TopologyLevel>,
}

/// One level of a topology.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologyLevel {
    /// The label whose value names a node's domain at this level.
    #[schemars(length(min = 1, max = 316), pattern(QUALIFIED_NAME_PATTERN))]
    pub node_label: String,
}

impl Topology {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation { short_names: &["topo"], ..Default::default() })
    }
}

impl Validate for Topology {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        let levels = &self.spec.levels;
        if levels.is_empty() {
            faults.add("spec.levels", "must list at least one level");
        }
        for (i, level) in levels.iter().enumerate() {
            let at = format_args!("spec.levels[{i}].nodeLabel");
            faults.check(at, syntax::qualified_name(&level.node_label));
            if levels[..i].contains(level) {
                faults.add(at, format_args!("{} is listed twice", level.node_label));
            } else if level.node_label == HOSTNAME_LABEL && i + 1 < levels.len() {
                faults.add(at, format_args!("{HOSTNAME_LABEL} must be the last level"));
            }
        }
        faults.into_vec()
    }
}
