//! What the node should show: the offer in its status, the records in its annotations, and the taint.

use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use muster_api::colocation::keys::{EVICTING, LAST_GOOD_CONFIG, OFFER};
use muster_api::colocation::{Each, Offer, Resource};
use muster_api::meta::annotation;
use serde_json::{Map, Value, json};

use super::Steward;
use crate::config::Feature;
use crate::policy::victims::Cause;
use crate::policy::{self, Amounts, Uptime};
use crate::tenant;

/// What `capacity` and `allocatable` say of a resource.
fn shown(node: &Node, name: &str) -> [Option<u64>; 2] {
    let lists =
        node.status.as_ref().map_or([None; 2], |status| [status.capacity.as_ref(), status.allocatable.as_ref()]);
    lists.map(|list| Some(tenant::amount(name, &list?.get(name)?.0)))
}

/// What is to change. A null removes.
#[derive(Default)]
struct Changes {
    annotations: Map<String, Value>,
    resources: Map<String, Value>,
}

impl Steward {
    /// What the node shows.
    pub fn offered(&self) -> Amounts {
        Each::new(|it| self.node.as_ref().and_then(|node| shown(node, &self.charter.names[it])[1]).unwrap_or(0))
    }

    pub fn is_tainted(&self) -> bool {
        self.taints().into_iter().flatten().any(|taint| taint.key == EVICTING)
    }

    fn taints(&self) -> Option<&Vec<Taint>> {
        self.node.as_ref()?.spec.as_ref()?.taints.as_ref()
    }

    /// A JSON patch that fails if another has changed the taints meanwhile.
    pub(super) fn taint_patch(&self) -> Option<Value> {
        let is_wanted = if self.is_stopping { false } else { self.wants_taint? };
        self.node.as_ref().filter(|_| is_wanted != self.is_tainted())?;
        let own =
            is_wanted.then(|| Taint { key: EVICTING.to_owned(), effect: "NoSchedule".to_owned(), ..Taint::default() });
        let new = Vec::from_iter(self.taints().into_iter().flatten().filter(|taint| taint.key != EVICTING).chain(&own));
        let path = "/spec/taints";
        Some(json!([{"op": "test", "path": path, "value": self.taints()}, {"op": "add", "path": path, "value": new}]))
    }

    /// A merge patch of the node's status, and whether it renews the offer.
    pub(super) fn status_patch(&self, now: Uptime, date: Timestamp) -> Option<(Value, bool)> {
        let (node, settings, _) = (self.node.as_ref()?, self.settings.as_ref()?, self.tenants.as_ref()?);
        let sells = settings.features.has(Feature::OverSubscription) && !self.is_stopping && !self.is_blind(now);
        let offer = self.spare.offer().map(|offer| Each::new(|it| if settings.types[it] { offer[it] } else { 0 }));
        let mut changes = match offer {
            _ if !sells => self.withdrawal(node, date),
            Some(offer) if self.is_due(now, node, offer) => self.renewal(node, offer, date),
            _ => Changes::default(),
        };
        let renews = sells && !changes.resources.is_empty();
        let choices = self.configuration.choices(&node.metadata).filter(|choices| !choices.is_empty());
        let record = choices.map(|choices| json!(choices).to_string());
        if record.as_deref() != annotation(&node.metadata, LAST_GOOD_CONFIG) {
            changes.annotations.insert(LAST_GOOD_CONFIG.to_owned(), record.into());
        }
        let Changes { annotations, resources } = changes;
        let status = json!({"capacity": resources, "allocatable": resources});
        let patch = json!({"metadata": {"annotations": annotations}, "status": status});
        (annotations.len() + resources.len() > 0).then_some((patch, renews))
    }

    fn own_names(&self) -> Vec<String> {
        Resource::ALL.map(|it| self.charter.names[it].clone()).into()
    }

    fn recorded_names(node: &Node) -> Vec<String> {
        let names = Offer::of(&node.metadata).ok().flatten().map(|offer| offer.resources).unwrap_or_default();
        names.into_iter().filter(|name| name.contains('/')).collect()
    }

    fn record(resources: Vec<String>, date: Timestamp) -> Value {
        json!(Offer { resources, renewed_at: Time(date) }).to_string().into()
    }

    fn is_due(&self, now: Uptime, node: &Node, offer: Amounts) -> bool {
        let is_off = |it: Resource| {
            shown(node, &self.charter.names[it]).iter().any(|old| old.is_none_or(|old| policy::differs(old, offer[it])))
        };
        self.pacing.renewed_at.is_none_or(|time| now >= time + Offer::RENEWAL)
            || Self::recorded_names(node) != self.own_names()
            || Resource::ALL.into_iter().any(is_off)
    }

    /// It also removes what was offered under other names.
    fn renewal(&self, node: &Node, offer: Amounts, date: Timestamp) -> Changes {
        let old = Self::recorded_names(node).into_iter().map(|name| (name, Value::Null));
        let new = Resource::ALL.map(|it| (self.charter.names[it].clone(), offer[it].to_string().into()));
        Changes {
            annotations: Map::from_iter([(OFFER.to_owned(), Self::record(self.own_names(), date))]),
            resources: old.chain(new).collect(),
        }
    }

    /// An offer of nothing stays on record while offline pods use the resources, so that a restart still evicts those.
    fn withdrawal(&self, node: &Node, date: Timestamp) -> Changes {
        let own = self.own_names().into_iter().filter(|_| self.supports(Feature::OverSubscription));
        let names = Self::recorded_names(node).into_iter().chain(own).filter(|name| shown(node, name) != [None; 2]);
        let resources: Map<String, Value> = names.map(|name| (name, Value::Null)).collect();
        let record = match (annotation(&node.metadata, OFFER), self.has_users_to_evict()) {
            (Some(_), false) => Some(Value::Null),
            (_, true) if !resources.is_empty() || !Self::recorded_names(node).is_empty() => {
                Some(Self::record(Vec::new(), date))
            }
            _ => None,
        };
        Changes { annotations: record.map(|record| (OFFER.to_owned(), record)).into_iter().collect(), resources }
    }

    fn has_users_to_evict(&self) -> bool {
        self.supports(Feature::Eviction) && self.tenants().any(|tenant| Cause::Withdrawal.concerns(tenant))
    }

    /// Whether the node was switched off and shows that, so that an evicted pod's successor will go elsewhere.
    pub(super) fn owes_evictions(&self) -> bool {
        let is_withdrawn =
            |node: &Node| annotation(&node.metadata, OFFER).is_some() && Self::recorded_names(node).is_empty();
        !self.features().has(Feature::OverSubscription)
            && !self.is_stopping
            && self.node.as_deref().is_some_and(is_withdrawn)
            && self.has_users_to_evict()
    }
}
