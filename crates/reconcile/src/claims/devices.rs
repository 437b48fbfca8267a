//! ResourceClaims: what each has on record, and the writes that bring that in line with the orders.
//!
//! The reply to such a write is not kept. The watch shows it after every allocation that another scheduler made before,
//! so a device that both have chosen is found out before any pod is bound to it.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::resource::v1::{ResourceClaim, ResourceClaimConsumerReference as Consumer};
use muster_engine::{Allocation, Input, Lease, Name, PodClaim, PodPhase, PodSpec, Readiness, WantId};
use muster_translate::devices::{ExtendedClaim, MOST_CONSUMERS, claim, extended_id, grant, qualified};
use muster_translate::meta;
use muster_translate::pod::PodState;
use serde_json::Value;

use super::Order;
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::pods::PodRecord;
use crate::store::replace;
use crate::{Action, Key, Kind, Outcome, Patch, Reconciler, Target};

/// kube-controller-manager frees the devices of a pod that has ended within moments.
const LONGEST_LINGER: Duration = Duration::from_secs(5);

/// Where it has not by then, Muster does. That of Kubernetes 1.34 overlooks the claims for extended resources.
const CONTROLLERS_TURN: Duration = Duration::from_secs(2);

/// A write of a claim's status that may have taken effect. It is repeated until the claim shows a new version.
pub struct Sent {
    patch: Value,
    /// What it allocates, which counts as taken meanwhile.
    lease: Option<Arc<Lease>>,
    /// Whether it ends any reservation.
    pub takes_away: bool,
}

enum Step {
    Protect(Value),
    Record(Sent),
}

impl Reconciler {
    fn device_claim(&self, key: &Key) -> Option<&ResourceClaim> {
        self.store.depot.claims.get(&qualified(&key.namespace, &key.name))
    }

    pub(super) fn set_device_claim(&mut self, key: &Key, claim: Option<ResourceClaim>) {
        let (target, old) = (Kind::ResourceClaim.at(key), self.device_claim(key));
        if old.map(|it| &it.metadata.resource_version) == claim.as_ref().map(|it| &it.metadata.resource_version) {
            return;
        }
        let outline = |it: &ResourceClaim| {
            (!claim::is_a_pods_own(it)).then(|| {
                (it.metadata.uid.clone(), it.metadata.deletion_timestamp.is_some(), claim::lease(it).is_some())
            })
        };
        let bears_on_jobs = old.and_then(outline) != claim.as_ref().and_then(outline);
        if claim.as_ref().is_some_and(claim::has_failed) && !old.is_some_and(claim::has_failed) {
            self.fail_orders(&target);
        }
        super::mark(&mut self.claims.stale, key.clone(), claim.is_some() || self.synced);
        replace(&mut self.store.depot.claims, &qualified(&key.namespace, &key.name), claim);
        self.claims.sent.remove(key);
        self.forget_removed_consumers(key);
        self.revisit_users(&target);
        if bears_on_jobs {
            self.revisit_claimants(Some(&key.namespace));
        }
    }

    fn forget_removed_consumers(&mut self, key: &Key) {
        let Some(mut departed) = self.claims.departed.remove(key) else { return };
        let consumers = self.device_claim(key).map(claim::consumers).unwrap_or_default();
        departed.retain(|uid, _| consumers.iter().any(|it| *it.uid == **uid));
        self.claims.departed.extend((!departed.is_empty()).then(|| (key.clone(), departed)));
    }

    fn note_departed_consumer(&mut self, key: &Key, uid: Name) {
        let due =
            *self.claims.departed.entry(key.clone()).or_default().entry(uid).or_insert(self.now + CONTROLLERS_TURN);
        self.forget_removed_consumers(key);
        if due > self.now && self.synced && self.claims.departed.contains_key(key) {
            self.outbox.remind(due, Kind::ResourceClaim.at(key));
        }
    }

    /// The orders that a claim is to follow.
    fn orders_for<'a>(&'a self, target: &'a Target, claim: Option<&ResourceClaim>) -> Vec<Order<'a>> {
        let is_for_it = |order: &Order| {
            // A pod that has moved may need other requests in its claim for extended resources, and so another claim.
            let made = self.extended_claim(order).filter(|_| *order.want == extended_id());
            made.is_none_or(|made| made.pod_patch.is_none())
        };
        self.orders(target).filter(|order| !claim.is_some_and(claim::has_failed) && is_for_it(order)).collect()
    }

    fn extended_claim(&self, order: &Order) -> Option<ExtendedClaim> {
        order.record.facts.extended_claim(&order.pod.name, self.engine.provision(order.record.id)?.0, &self.store.depot)
    }

    /// Whether a consumer is a pod of Muster's that has ended, or waits and is not about to be bound with what the claim has.
    fn has_lapsed(&self, key: &Key, consumer: &Consumer, served: &[Consumer]) -> bool {
        let pod = self.pods.get(&key.sibling(&consumer.name)).filter(|pod| *pod.uid == *consumer.uid);
        let waits = pod.is_some_and(|pod| matches!(pod.facts.state, PodState::Pending(_)) && !pod.is_being_bound());
        let due = self.claims.departed.get(key).and_then(|all| all.get(&*consumer.uid));
        (waits && !served.contains(consumer)) || due.is_some_and(|due| *due <= self.now)
    }

    /// A pod that waits for another scheduler is not known, and so passes for one that has left.
    fn has_left(&self, key: &Key, consumer: &Consumer) -> bool {
        claim::is_a_pod(consumer)
            && self.pods.get(&key.sibling(&consumer.name)).is_none_or(|pod| *pod.uid != *consumer.uid)
    }

    /// Those whose orders a lease meets.
    fn served(claim: &ResourceClaim, orders: &[Order], lease: &Lease) -> Vec<Consumer> {
        let met = orders.iter().filter(|order| order.lease.picks == lease.picks);
        let mut all = Vec::from_iter(met.map(|order| claim::consumer_for(claim, &order.pod.name, &order.record.uid)));
        all.dedup();
        all
    }

    pub(super) fn observe_device_claim(&mut self, key: &Key) {
        let (target, name) = (Kind::ResourceClaim.at(key), qualified(&key.namespace, &key.name));
        let made = self.device_claim(key).filter(|it| meta::annotation(&it.metadata, claim::MADE_FOR_POD).is_some());
        if let Some(consumer) = made.and_then(|it| claim::consumers(it).first()).filter(|it| self.has_left(key, it)) {
            self.note_departed_consumer(key, Name::from(&consumer.uid));
        }
        let (claim, mut users, mut is_going) = (self.device_claim(key), 0, false);
        let recorded = claim.and_then(claim::lease).map(Arc::new);
        if let Some((claim, lease)) = claim.zip(recorded.as_ref()) {
            let served = Self::served(claim, &self.orders_for(&target, Some(claim)), lease);

            let consumers = claim::consumers(claim);
            users = consumers.iter().filter(|it| !self.has_left(key, it) && !self.has_lapsed(key, it, &served)).count()
                as u32;
            is_going = users == 0 && served.is_empty() && !consumers.is_empty() && grant::is_revocable(claim);
            if !consumers.iter().all(claim::is_a_pod) || !(grant::is_revocable(claim) || claim::is_a_pods_own(claim)) {
                users = u32::MAX;
            }
        }
        let lease = recorded.or_else(|| self.claims.sent.get(key)?.lease.clone());
        self.tell(Input::Allocation(name.clone(), lease.map(|lease| Allocation { lease, users })));
        match (self.claims.keepers.get(key).copied(), is_going) {
            (None, true) => {
                let (id, want) = (self.pods.new_id(), WantId::Devices(name.clone()));
                let claims = vec![PodClaim { want, name, readiness: Readiness::Ready }];
                let keeper =
                    PodSpec { shape: Arc::default(), phase: PodPhase::Leaving("".into()), member: None, claims };
                self.claims.keepers.insert(key.clone(), id);
                self.tell(Input::Pod(id, Some(keeper)));
            }
            (Some(id), false) => {
                self.claims.keepers.remove(key);
                self.tell(Input::Pod(id, None));
            }
            _ => {}
        }
        self.outbox.touch(target);
    }

    /// Takes a pod that has gone out of the engine. One that leaves a slot stays until its devices are free for the next.
    pub(crate) fn dismiss(&mut self, key: &Key, PodRecord { id, uid, facts, .. }: &PodRecord, is_of_a_job: bool) {
        let named =
            super::targets(key, facts).filter(|(_, claim)| claim.kind == Kind::ResourceClaim && facts.solo.is_some());
        named.for_each(|(_, claim)| self.note_departed_consumer(&claim.key, uid.clone()));
        let id = *id;
        let is_its_own = |name: &Name| {
            let claim = self.store.depot.claims.get(name).filter(|claim| grant::is_revocable(claim));
            claim.is_some_and(claim::is_a_pods_own)
        };
        let own =
            Vec::from_iter(facts.device_claims(&self.store.depot).into_iter().map(|it| it.name).filter(is_its_own));
        if own.is_empty() || !is_of_a_job || !self.synced || !matches!(facts.state, PodState::Bound(_)) {
            return self.tell(Input::Pod(id, None));
        }
        self.claims.lingering.insert(id, (self.now + LONGEST_LINGER, own));
        self.outbox.remind(self.now + LONGEST_LINGER, Kind::Pod.at(key));
    }

    pub(super) fn dismiss_lingerers(&mut self) {
        let is_allocated = |name| self.store.depot.claims.get(name).is_some_and(grant::is_revocable);
        let done = self
            .claims
            .lingering
            .iter()
            .filter(|(_, (until, own))| *until <= self.now || !own.iter().any(is_allocated));
        for id in Vec::from_iter(done.map(|(id, _)| *id)) {
            self.claims.lingering.remove(&id);
            self.tell(Input::Pod(id, None));
        }
    }

    /// Whether a pod that names a claim has been told why it waits, which may be what the claim has.
    fn is_awaited_in_vain(&self, claim: &Target) -> bool {
        let mut users = self.claims.users(claim).filter_map(|pod| self.pods.get(pod));
        users.any(|pod| matches!(&pod.facts.state, PodState::Pending(it) if it.explanation.is_some()))
    }

    fn claim_step(&self, target: &Target, claim: &ResourceClaim) -> Option<Step> {
        let mut orders = self.orders_for(target, Some(claim));
        orders.retain(|_| claim.metadata.deletion_timestamp.is_none());
        let (old, most) = (claim::consumers(claim), MOST_CONSUMERS as usize);
        let Some(recorded) = claim::lease(claim) else {
            let lease = orders.first()?.lease;
            let served = Self::served(claim, &orders[..orders.len().min(most)], lease);
            let patch = self.store.depot.allocation(claim, lease, &served, self.now);
            let record = Step::Record(Sent { patch, lease: Some(lease.clone()), takes_away: false });
            return Some(grant::protection(claim).map_or(record, Step::Protect));
        };
        let served = Self::served(claim, &orders, &recorded);
        let mut new = Vec::from_iter(old.iter().filter(|it| !self.has_lapsed(&target.key, it, &served)).cloned());
        let takes_away = new.len() < old.len();
        new.extend(served.into_iter().filter(|it| old.iter().all(|known| known.uid != it.uid)));
        new.truncate(most);
        let is_in_the_way = !orders.is_empty() && claim::is_a_pods_own(claim);
        let is_spent = grant::is_revocable(claim)
            && (takes_away || claim::has_failed(claim) || (orders.is_empty() && self.is_awaited_in_vain(target)));
        let patch = match () {
            () if new.is_empty() && (is_in_the_way || is_spent) => grant::withdrawal(claim),
            () if new != old => grant::reservation(claim, &new),
            () => return None,
        };
        Some(Step::Record(Sent { patch, lease: None, takes_away: takes_away || new.is_empty() }))
    }

    pub(crate) fn device_claim_errand(&self, target: &Target) -> Option<Errand> {
        let key = &target.key;
        let action = match (self.device_claim(key), self.claims.sent.get(key)) {
            (Some(_), Some(sent)) => Action::PatchStatus(Patch::Merge(sent.patch.clone())),
            (Some(claim), None) => match self.claim_step(target, claim)? {
                Step::Protect(patch) => Action::Patch(Patch::Merge(patch)),
                Step::Record(sent) => Action::PatchStatus(Patch::Merge(sent.patch)),
            },
            (None, _) => Action::Create(match self.claims.of_groups.get(key) {
                Some(group) => self.store.depot.claim_of_group(&key.namespace, group, &key.name)?,
                None => {
                    let mut made = self.orders_for(target, None).into_iter().filter_map(|it| self.extended_claim(&it));
                    made.find(|it| it.object["metadata"]["name"] == *key.name)?.object
                }
            }),
        };
        Some(Errand::new(Urgency::Urgent, action))
    }

    /// Notes that the write that a claim needs is being sent.
    pub(crate) fn begin_claim_write(&mut self, target: &Target) {
        let claim = self.device_claim(&target.key).filter(|_| !self.claims.sent.contains_key(&target.key));
        if let Some(Step::Record(sent)) = claim.and_then(|claim| self.claim_step(target, claim)) {
            self.claims.sent.insert(target.key.clone(), sent);
            self.claims.stale.insert(target.key.clone());
            self.revisit_users(target);
        }
    }

    /// Only a refusal shows that a write has not taken effect.
    pub(crate) fn land_on_claim(&mut self, target: &Target, outcome: &Outcome) {
        let Outcome::Refused(cause) = outcome else { return };
        let claim = match self.claims.chosen.get(&target.key.name).filter(|_| target.kind == Kind::PersistentVolume) {
            Some(claim) => Kind::PersistentVolumeClaim.at(claim),
            None => target.clone(),
        };
        if let Some((pod, record)) = self.claims.users(&claim).find_map(|pod| Some((pod, self.pods.get(pod)?))) {
            let (namespace, name) = (Some(pod.namespace.to_string()), Some(pod.name.to_string()));
            let about =
                crate::object::ObjectMeta { namespace, name, uid: Some(record.uid.to_string()), ..Default::default() };
            let message = format!("A write to {target} was refused: {cause}");
            self.journal.record(Note::new(Kind::Pod, &about, Tone::Warning, "RequestRefused", message), self.now);
        }
        self.fail_orders(&claim);
        if target.kind == Kind::ResourceClaim && self.claims.sent.remove(&target.key).is_some() {
            self.claims.stale.insert(target.key.clone());
            self.revisit_users(target);
        }
    }
}
