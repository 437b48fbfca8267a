//! Takes in the devices that there are, their classes and taints, and the templates and groups that claims come from.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::resource::v1::ResourceSliceSpec;
use muster_api::upstream::GangObject;
use muster_engine::{Input, Name};
use muster_translate::devices::sharing::Sharing;
use muster_translate::devices::{TaintRule, pool_name, qualified};
use muster_translate::upstream::owner;
use serde::Deserialize;

use crate::store::{put, replace};
use crate::{Key, Kind, Object, Reconciler, Target};

impl Reconciler {
    pub(crate) fn set_device_object(&mut self, target @ Target { kind, key }: &Target, object: Option<Object>) {
        let depot = &mut self.store.depot;
        match kind {
            Kind::ResourceClaim => self.set_device_claim(key, as_kind!(object, ResourceClaim)),
            Kind::ResourceSlice => self.set_slice(&key.name, as_kind!(object, ResourceSlice).map(|slice| slice.spec)),
            Kind::DeviceClass => {
                if depot.set_class(&key.name, as_kind!(object, DeviceClass)) {
                    self.claims.stale_pools.extend(depot.pools().cloned());
                    self.claims.has_new_terms = true;
                }
            }
            Kind::ResourceClaimTemplate => {
                let template = as_kind!(object, ResourceClaimTemplate).map(|template| template.spec);
                if put(&mut depot.templates, &qualified(&key.namespace, &key.name), template) {
                    self.revisit_pods_with_claims(Some(&key.namespace));
                    self.revisit_claimants(Some(&key.namespace));
                }
            }
            _ => {
                let spec = if let Some(Object::Untyped(_, _, all)) = &object { Some(&all["spec"]) } else { None };
                let rule = spec.and_then(|spec| TaintRule::deserialize(spec).ok());
                let old = replace(&mut depot.rules, &format!("{target} {kind:?}").into(), rule.clone());
                let is_reached = |pool: &&Name| old != rule && old.iter().chain(&rule).any(|it| it.may_reach(pool));
                self.claims.stale_pools.extend(depot.pools().filter(is_reached).cloned());
            }
        }
    }

    fn set_slice(&mut self, name: &Name, slice: Option<ResourceSliceSpec>) {
        let pool = slice.as_ref().map(|slice| pool_name(&slice.driver, &slice.pool.name));
        let old = replace(&mut self.claims.pool_of, name, pool.clone());
        for (pool, slice) in old.map(|old| (old, None)).into_iter().chain(pool.map(|pool| (pool, slice))) {
            let is_left = self.store.depot.set_slice(&pool, name, slice);
            super::mark(&mut self.claims.stale_pools, pool, is_left || self.synced);
        }
    }

    pub(super) fn observe_pools(&mut self) {
        let mut nodes = BTreeSet::new();
        for name in std::mem::take(&mut self.claims.stale_pools) {
            let listed = self.store.depot.list(&name);
            self.claims.has_new_terms |= listed.bears_on_pods;
            nodes.extend(listed.nodes);
            self.tell(Input::Pool(name, listed.spec));
        }
        let are_all = self.claims.has_new_terms || nodes.contains(&None);
        let nodes = Vec::from_iter(match are_all {
            true => self.store.nodes().keys().cloned().collect(),
            false => BTreeSet::from_iter(nodes.into_iter().flatten()),
        });
        for name in nodes {
            self.store_node(&name, self.store.nodes().get(&name).cloned());
        }
    }

    /// Follows a change in a PodGroup of the gang API. Returns whether its pods share something else now.
    pub(crate) fn note_sharing(&mut self, key: &Key, stored: Option<(Kind, GangObject)>) -> bool {
        let sharing = stored.and_then(|(kind, object)| match object {
            GangObject::Group(group) if !owner::is_made(&group.metadata) => {
                Some(Sharing::of(&group, kind.names().api_version))
            }
            _ => None,
        });
        let (claims, own) = (&mut self.claims, sharing.clone().filter(|it| !it.is_empty()));
        let old = replace(&mut self.store.depot.groups, &qualified(&key.namespace, &key.name), own.clone());
        let has_come_or_gone =
            if sharing.is_some() { claims.groups.insert(key.clone()) } else { claims.groups.remove(key) };
        if has_come_or_gone || old != own {
            claims.news.insert(key.clone(), sharing);
        }
        old.iter().flat_map(Sharing::made).for_each(|claim| _ = claims.of_groups.remove(&key.sibling(claim)));
        claims.of_groups.extend(own.iter().flat_map(Sharing::made).map(|claim| (key.sibling(claim), key.name.clone())));
        old != own
    }

    /// What the pods of each PodGroup share, where that has changed since this was last asked. `None` for one that is gone.
    pub fn take_sharing(&mut self) -> BTreeMap<Key, Option<Sharing>> {
        std::mem::take(&mut self.claims.news)
    }
}
