//! Cohort.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::quota::{self, FairSharing, FairSharingStatus, Holder, ResourceGroup};
use super::{CapacityShares, kueue_resource};
use crate::crd::{self, Presentation};
use crate::validation::{Faults, FieldError, Validate};

/// A group of ClusterQueues and other Cohorts that lend each other their unused quota.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Cohort {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its place in the tree and its own quota.
    #[serde(default)]
    pub spec: CohortSpec,
    /// What was last observed.
    pub status: Option<CohortStatus>,
}

kueue_resource!(Cohort, plural: "cohorts", scope: ClusterResourceScope, fields: [spec], optional: [status]);

/// The settings of a cohort.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CohortSpec {
    /// The cohort that this one belongs to. It need not exist as an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub parent_name: Option<String>,
    /// Quota that its members share on top of their own, and limits on what passes to and from the parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub resource_groups: Vec<ResourceGroup>,
    /// Its weight among its siblings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharing>,
}

/// The state of a cohort.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CohortStatus {
    /// Its standing under fair sharing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharingStatus>,
}

impl Cohort {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation { short_names: &["co"], ..Default::default() })
    }
}

impl Validate for Cohort {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        let has_parent = self.spec.parent_name.is_some();
        if has_parent && self.spec.parent_name == self.metadata.name {
            faults.add("spec.parentName", "a cohort cannot be its own parent");
        }
        quota::check_resource_groups(&mut faults, &self.spec.resource_groups, Holder::Cohort { has_parent });
        quota::check_fair_sharing(&mut faults, self.spec.fair_sharing.as_ref());
        CapacityShares::of(&self.metadata, &self.spec.resource_groups).err().into_iter().for_each(|it| faults.push(it));
        faults.into_vec()
    }
}
