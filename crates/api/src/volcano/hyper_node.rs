//! HyperNode.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::crd::{self, Presentation, Rule, column};

/// Nodes, or smaller HyperNodes, that are close together on the network.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct HyperNode {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its tier and its members.
    #[serde(default)]
    pub spec: HyperNodeSpec,
    /// What was last observed.
    pub status: Option<HyperNodeStatus>,
}

crd::resource!(
    HyperNode, group: "topology.volcano.sh", version: "v1alpha1", plural: "hypernodes", scope: ClusterResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a HyperNode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HyperNodeSpec {
    /// The lower it is, the closer its members are. It is above that of each member.
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub tier: i32,
    /// A name by which groups can ask for this tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier_name: Option<String>,
    /// What it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberSpec>,
}

/// Some members of a HyperNode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberSpec {
    /// Their kind.
    #[serde(rename = "type")]
    pub type_: MemberType,
    /// Which of them.
    #[serde(default)]
    #[schemars(transform = crd::rule(ONE_SELECTOR))]
    pub selector: MemberSelector,
}

const ONE_SELECTOR: Rule = Rule(
    "(has(self.exactMatch) ? 1 : 0) + (has(self.regexMatch) ? 1 : 0) + (has(self.labelMatch) ? 1 : 0) <= 1",
    "give only one of exactMatch, regexMatch and labelMatch",
);

/// The kind of a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MemberType {
    /// A node.
    #[default]
    Node,
    /// A HyperNode of a lower tier.
    HyperNode,
}

/// Picks members in exactly one way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberSelector {
    /// By name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_match: Option<ExactMatch>,
    /// By a pattern of names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regex_match: Option<RegexMatch>,
    /// By labels. Only for nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_match: Option<LabelSelector>,
}

/// One member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExactMatch {
    /// Its name.
    #[serde(default)]
    pub name: String,
}

/// The members whose names match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegexMatch {
    /// A regular expression, which may match any part of a name.
    #[serde(default)]
    pub pattern: String,
}

/// The state of a HyperNode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HyperNodeStatus {
    /// Valid says whether all its members could be taken in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// How many nodes are in it or below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_count: Option<i64>,
}

impl HyperNode {
    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("Tier", "string", ".spec.tier"),
            column("TierName", "string", ".spec.tierName"),
            column("NodeCount", "integer", ".status.nodeCount"),
            column("Age", "date", ".metadata.creationTimestamp"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["hn"], columns, ..Default::default() })
    }
}
