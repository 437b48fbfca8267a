//! The ProvisioningRequests and PodTemplates that Workloads have for their checks.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::autoscaling::ProvisioningRequest;
use muster_api::kueue::Workload;
use muster_translate::provisioning::{self, Order};
use muster_translate::status::{ADMITTED, EVICTED, Status};
use muster_translate::{checks, meta};

use super::Entry;
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::store::replace;
use crate::{Action, Key, Kind, Object, Reconciler, Target};

#[derive(Default)]
pub struct Provisions {
    requests: BTreeMap<Key, ProvisioningRequest>,
    templates: BTreeMap<Key, ObjectMeta>,
    /// Each that is stored, after the Workload that controls it.
    owned: BTreeSet<(Key, Target)>,
    /// The Workload that wants each.
    wanted: BTreeMap<Target, Key>,
}

fn owner_of(metadata: &ObjectMeta) -> Option<Key> {
    meta::controller(metadata)
        .filter(|owner| owner.kind == "Workload")
        .map(|owner| Key::of(metadata).sibling(&owner.name))
}

fn targets<'a>(workload: &'a Key, orders: &'a [Order]) -> impl Iterator<Item = Target> + 'a {
    orders.iter().filter(|order| !order.lots.is_empty()).flat_map(|order| {
        let templates = order.lots.iter().map(|lot| Kind::PodTemplate.at(&workload.sibling(&lot.name)));
        templates.chain([Kind::ProvisioningRequest.at(&workload.sibling(&order.name))])
    })
}

impl Provisions {
    pub fn metadata(&self, Target { kind, key }: &Target) -> Option<&ObjectMeta> {
        match kind {
            Kind::PodTemplate => self.templates.get(key),
            _ => self.requests.get(key).map(|request| &request.metadata),
        }
    }

    pub fn wanted_by(&self, target: &Target) -> Option<&Key> {
        self.wanted.get(target)
    }
}

impl Reconciler {
    pub(crate) fn set_provision(&mut self, target: &Target, object: Option<Object>) {
        let all = &mut self.provisions;
        all.metadata(target).and_then(owner_of).map(|old| all.owned.remove(&(old, target.clone())));
        all.owned.extend(object.as_ref().and_then(|new| owner_of(new.metadata())).map(|owner| (owner, target.clone())));
        match (target.kind, object) {
            (_, Some(Object::ProvisioningRequest(request))) => _ = all.requests.insert(target.key.clone(), *request),
            (Kind::PodTemplate, new) => {
                _ = replace(&mut all.templates, &target.key, new.map(|it| it.metadata().clone()))
            }
            _ => _ = all.requests.remove(&target.key),
        }
        self.stale_workloads.extend(all.wanted.get(target).cloned());
        self.outbox.touch(target.clone());
    }

    /// What a Workload that holds quota asks of the autoscaler.
    pub(super) fn orders_of(&self, workload: &Workload) -> Vec<Order> {
        let open = checks::states(workload).filter(|_| !workload.is_true(EVICTED) && workload.spec.active);
        let flavor = |name: &str| self.store.flavors.get(name);
        open.filter_map(|check| Order::new(workload, check, self.store.panel.config_of(&check.name)?, flavor)).collect()
    }

    pub(super) fn place_orders(&mut self, key: &Key, old: &[Order], new: &[Order]) {
        let Provisions { wanted, owned, requests, .. } = &mut self.provisions;
        targets(key, old).for_each(|target| _ = wanted.remove(&target));
        wanted.extend(targets(key, new).map(|target| (target, key.clone())));
        let first = (key.clone(), Kind::Pod.at(&Key::new("", "")));
        let stored = owned.range(first..).take_while(|(owner, _)| owner == key).map(|(_, target)| target.clone());
        stored.chain(targets(key, new)).for_each(|target| self.outbox.touch(target));
        let stockouts =
            new.iter().filter_map(|order| provisioning::stockout_since(requests.get(&key.sibling(&order.name))?));
        for deadline in stockouts.map(|since| since + self.config.provisioning_timeout).filter(|time| *time > self.now)
        {
            self.outbox.remind(deadline, Kind::Workload.at(key));
        }
    }

    pub(crate) fn provision_errand(&self, target: &Target) -> Option<Errand> {
        let stored = self.provisions.metadata(target);
        let deletion = |old: &ObjectMeta| {
            old.deletion_timestamp
                .is_none()
                .then(|| Errand::new(Urgency::Urgent, Action::Delete(old.resource_version.clone())))
        };
        let Some(key) = self.provisions.wanted.get(target) else {
            let (old, key) = stored.and_then(|old| Some((old, owner_of(old)?)))?;
            let (entry, workload) = self.entries.get(&key).zip(self.workloads.get(&key))?;
            // The nodes of a job that runs may go with its request, whatever has become of its check.
            let runs = workload.is_true(ADMITTED) && !workload.is_true(EVICTED) && entry.fate.is_none();
            return deletion(old).filter(|_| !runs && !self.stale_workloads.contains(&key));
        };
        let (entry, workload) = self.entries.get(key).zip(self.workloads.get(key))?;
        let order =
            entry.orders.iter().find(|order| targets(key, std::slice::from_ref(order)).any(|it| it == *target))?;
        let is_made =
            |name: &str| self.provisions.templates.get(&key.sibling(name)).is_some_and(|it| order.accepts(it));
        let create = |object| Errand::new(Urgency::Urgent, Action::Create(object));
        match (stored, order.lots.iter().find(|lot| target.kind == Kind::PodTemplate && *lot.name == *target.key.name))
        {
            (Some(old), _) => deletion(old).filter(|_| !order.accepts(old)),
            (None, _) if order.is_filled => None,
            (None, Some(lot)) => Some(create(order.pod_template(lot, workload))),
            (None, None) => order.lots.iter().all(|lot| is_made(&lot.name)).then(|| {
                let message = format!("Created ProvisioningRequest {}", order.name);
                let note =
                    Note::new(Kind::Workload, &workload.metadata, Tone::Normal, "ProvisioningRequestCreated", message);
                create(order.request(workload)).noting([note])
            }),
        }
    }

    /// Has the provisioning checks of a Workload say what their requests do.
    pub(super) fn judge_orders(&self, entry: &Entry, workload: &Workload, status: &mut Status) {
        let (key, lapse) = (Key::of(&workload.metadata), self.ago(self.config.provisioning_timeout));
        for order in &entry.orders {
            let request = self.provisions.requests.get(&key.sibling(&order.name));
            order.verdict(request, workload, lapse).into_iter().for_each(|verdict| status.judge(&order.check, verdict));
        }
    }
}
