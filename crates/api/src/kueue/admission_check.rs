//! AdmissionCheck.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use crate::crd::{self, Presentation, Rule};
use crate::validation::{Faults, FieldError, Validate};

/// A condition that a workload must meet after it has reserved quota, and the controller that judges it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct AdmissionCheck {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Who judges it.
    #[serde(default)]
    pub spec: AdmissionCheckSpec,
    /// What its controller says of it.
    pub status: Option<AdmissionCheckStatus>,
}

kueue_resource!(
    AdmissionCheck, plural: "admissionchecks", scope: ClusterResourceScope, fields: [spec], optional: [status],
);

const IMMUTABLE: Rule = Rule("self == oldSelf", "is immutable");

/// The settings of an admission check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckSpec {
    /// The controller that judges it. That cannot change.
    #[schemars(length(min = 1, max = 253), transform = crd::rule(IMMUTABLE))]
    pub controller_name: String,
    /// An object with settings for that controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<AdmissionCheckParametersReference>,
}

/// An object that is in no namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckParametersReference {
    /// Its API group.
    #[schemars(transform = crd::object_name)]
    pub api_group: String,
    /// Its kind.
    #[schemars(length(max = 63), pattern("^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$"))]
    pub kind: String,
    /// Its name.
    #[schemars(transform = crd::dns_label)]
    pub name: String,
}

/// The state of an admission check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckStatus {
    /// Active says whether its controller is ready to judge workloads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
}

/// Who judges an admission check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckController {
    /// Muster, by asking an autoscaler for nodes.
    Provisioning,
    /// The one that sends workloads to other clusters.
    MultiKueue,
    /// Somebody else.
    Other,
}

impl AdmissionCheck {
    /// Who judges it.
    pub fn controller(&self) -> CheckController {
        match &*self.spec.controller_name {
            "kueue.x-k8s.io/provisioning-request" => CheckController::Provisioning,
            super::keys::MULTI_KUEUE => CheckController::MultiKueue,
            _ => CheckController::Other,
        }
    }

    /// The name of its parameters, if they are of this kind of Kueue's.
    pub fn parameters_of<K: k8s_openapi::Resource>(&self) -> Option<&str> {
        self.spec.parameters.as_ref().filter(|it| it.api_group == K::GROUP && it.kind == K::KIND).map(|it| &*it.name)
    }

    /// Whether its controller has said that it is active.
    pub fn is_active(&self) -> bool {
        self.status.iter().flat_map(|status| &status.conditions).any(|it| it.type_ == "Active" && it.status == "True")
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["ac"],
            columns: vec![
                crd::column("Controller", "string", ".spec.controllerName"),
                crd::column("Active", "string", ".status.conditions[?(@.type=='Active')].status"),
            ],
            ..Default::default()
        })
    }
}

impl Validate for AdmissionCheck {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        if self.spec.controller_name.is_empty() {
            faults.add("spec.controllerName", "must name a controller");
        }
        faults.into_vec()
    }
}
