//! ColocationConfiguration.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::colocation::selects;
use crate::crd::{self, Presentation};
use crate::validation::{Faults, FieldError, Validate, syntax};

/// How the memory of some pods in its namespace is throttled and protected. Of several, the newest counts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ColocationConfiguration {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What it asks.
    #[serde(default)]
    pub spec: ColocationConfigurationSpec,
}

crd::resource!(
    ColocationConfiguration, group: "config.volcano.sh", version: "v1alpha1", plural: "colocationconfigurations",
    scope: NamespaceResourceScope, fields: [spec]
);

/// What a ColocationConfiguration asks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ColocationConfigurationSpec {
    /// The pods. Without it there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// What each of their containers gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_qos: Option<MemoryRatios>,
}

/// Percentages of a container's memory, which is its batch memory if it asks for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MemoryRatios {
    /// Of its limit, where it is throttled: memory.high.
    #[schemars(range(min = 0, max = 100))]
    pub high_ratio: i32,
    /// Of its request, what is reclaimed last: memory.low.
    #[schemars(range(min = 0, max = 100))]
    pub low_ratio: i32,
    /// Of its request, what is never reclaimed: memory.min.
    #[schemars(range(min = 0, max = 100))]
    pub min_ratio: i32,
}

impl Default for MemoryRatios {
    fn default() -> Self {
        Self { high_ratio: 100, low_ratio: 0, min_ratio: 0 }
    }
}

impl MemoryRatios {
    pub(crate) fn faults(self) -> Vec<FieldError> {
        let fields = [("highRatio", self.high_ratio), ("lowRatio", self.low_ratio), ("minRatio", self.min_ratio)];
        let wrong = fields.into_iter().filter(|(_, ratio)| !(0..=100).contains(ratio));
        wrong.map(|(field, _)| FieldError::new(field, "must be from 0 to 100")).collect()
    }
}

impl ColocationConfiguration {
    /// Whether it is for a pod.
    pub fn selects(&self, pod: &ObjectMeta) -> bool {
        self.metadata.namespace == pod.namespace && selects(self.spec.selector.as_ref(), pod.labels.as_ref())
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation::default())
    }
}

impl Validate for ColocationConfiguration {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        faults.nest("spec.selector", self.spec.selector.as_ref().map(syntax::selector).unwrap_or_default());
        faults.nest("spec.memoryQos", self.spec.memory_qos.map(MemoryRatios::faults).unwrap_or_default());
        faults.into_vec()
    }
}
