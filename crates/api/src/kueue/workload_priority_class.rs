//! WorkloadPriorityClass.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kueue_resource;
use crate::crd::{self, Presentation};
use crate::validation::{FieldError, Validate};

/// A named priority that orders workloads in their queues and leaves the priority of their pods alone.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct WorkloadPriorityClass {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The priority. Higher goes first.
    pub value: i32,
    /// Advice on when to use this class.
    #[schemars(length(max = 2048))]
    pub description: Option<String>,
}

kueue_resource!(
    WorkloadPriorityClass,
    plural: "workloadpriorityclasses",
    scope: ClusterResourceScope,
    fields: [value],
    optional: [description],
);

impl WorkloadPriorityClass {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["wpc"],
            columns: vec![crd::column("Value", "integer", ".value")],
            ..Default::default()
        })
    }
}

/// The schema says all there is to say.
impl Validate for WorkloadPriorityClass {
    fn faults(&self) -> Vec<FieldError> {
        Vec::new()
    }
}
