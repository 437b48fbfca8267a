//! The claims that the pods of a PodGroup share.
//!
//! Kubernetes' own way needs a feature gate on every kubelet. Instead, Muster makes one claim for the group, and its
//! webhook has each new pod name that.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use muster_api::untyped::each;
use muster_api::upstream::PodGroup;
use muster_engine::Name;
use serde_json::{Value, json};

use super::grant::derived_name;
use super::{Depot, MOST_CONSUMERS, qualified};
use crate::gang::count;

/// The annotation of such a claim, with the name of its group.
pub(super) const MADE_FOR_GROUP: &str = "muster.dev/made-for-pod-group";

/// What the pods of one group share.
#[derive(Clone, Debug, PartialEq)]
pub struct Sharing {
    owner: OwnerReference,
    /// Whether it needs more pods than a claim can be reserved for.
    pub(super) is_crowded: bool,
    pub(super) entries: Vec<Shared>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shared {
    /// What the pods call it.
    pub name: Name,
    pub template: Option<Name>,
    /// The claim that the group names, or that is made from the template.
    pub claim: Name,
}

impl Sharing {
    /// Of a group that is stored in an API version.
    pub fn of(group: &PodGroup, api_version: &str) -> Self {
        let [name, uid] = [&group.metadata.name, &group.metadata.uid].map(|it| it.clone().unwrap_or_default());
        let entries = group.spec.resource_claims.iter().map(|entry| {
            let derived = || derived_name(&format!("{name}-{}", entry.name), [&*uid, &entry.name]);
            let claim = entry.resource_claim_name.clone().unwrap_or_else(derived).into();
            Shared {
                name: (&entry.name).into(),
                template: entry.resource_claim_template_name.as_ref().map(Name::from),
                claim,
            }
        });
        let (entries, api_version, kind) = (entries.collect(), api_version.to_owned(), "PodGroup".to_owned());
        Self {
            owner: OwnerReference { api_version, kind, name, uid, controller: Some(true), block_owner_deletion: None },
            is_crowded: group
                .spec
                .scheduling_policy
                .gang
                .as_ref()
                .is_some_and(|gang| count(gang.min_count) > MOST_CONSUMERS),
            entries,
        }
    }

    /// Whether its pods share anything.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The claims that Muster makes for it.
    pub fn made(&self) -> impl Iterator<Item = &Name> {
        self.entries.iter().filter(|entry| entry.template.is_some() && !self.is_crowded).map(|entry| &entry.claim)
    }

    /// The operations of a JSON patch that have a new pod name those. A crowd is left to the server, which may have the gate.
    pub fn rewrite(&self, pod: &Value) -> Vec<Value> {
        let own = each(&pod["spec"]["resourceClaims"]).enumerate();
        let rewritten = own.filter(|_| !self.is_crowded).filter_map(|(index, own)| {
            let template = Some(own["resourceClaimTemplateName"].as_str()?);
            let entry = self.entries.iter().find(|it| own["name"] == *it.name && it.template.as_deref() == template)?;
            let value = json!({"name": &*entry.name, "resourceClaimName": &*entry.claim});
            Some(json!({"op": "replace", "path": format!("/spec/resourceClaims/{index}"), "value": value}))
        });
        rewritten.collect()
    }
}

impl Depot {
    /// One of the claims that Muster makes for a group, if its template exists.
    pub fn claim_of_group(&self, namespace: &str, group: &str, name: &str) -> Option<Value> {
        let sharing = self.groups.get(&qualified(namespace, group))?;
        let entry = sharing.entries.iter().find(|entry| *entry.claim == *name)?;
        let template = self.templates.get(&qualified(namespace, entry.template.as_ref()?))?;
        let (labels, mut annotations) =
            template.metadata.clone().map(|it| (it.labels, it.annotations.unwrap_or_default())).unwrap_or_default();
        annotations.insert(MADE_FOR_GROUP.to_owned(), group.to_owned());
        let metadata = json!({
            "namespace": namespace, "name": name, "labels": labels, "annotations": annotations, "ownerReferences": [sharing.owner],
        });
        Some(
            json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": metadata, "spec": template.spec}),
        )
    }
}
