//! The claims of pods, for devices and for volumes.
//!
//! The engine orders what a pod's claims are to be given once the pod has a slot, and binds it when their objects show
//! that. Every write here follows from the standing orders, so a claim whose order lapses is given back.

mod catalog;
mod devices;
mod volumes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use muster_engine::{Lease, Name, PodClaim, PodId, Readiness, Time, WantId};
use muster_translate::devices::sharing::Sharing;
use muster_translate::devices::{claim, qualified};
use muster_translate::pod::{self, Pending, PodFacts, Unscheduled};
use muster_translate::volumes::Source;
use muster_translate::wording;

use self::devices::Sent;
use crate::outbox::{Errand, Urgency};
use crate::pods::PodRecord;
use crate::store::within;
use crate::{Action, Key, Kind, Patch, Reconciler, Target};

/// Most claims are ready sooner, and their pods are spared a write.
const SILENT_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Claims {
    /// Each claim of either kind, with each pod that names it.
    users: BTreeSet<(Target, Key)>,
    /// The pool of each ResourceSlice.
    pool_of: BTreeMap<Name, Name>,
    stale_pools: BTreeSet<Name>,
    stale_sources: BTreeSet<Source>,
    /// The ResourceClaims that the engine may have to be told of again.
    stale: BTreeSet<Key>,
    /// Whether any pod may want something else now.
    has_new_terms: bool,
    sent: BTreeMap<Key, Sent>,
    /// For each ResourceClaim that is being given back, a pod that is leaving with it. So its devices are waited for.
    keepers: BTreeMap<Key, PodId>,
    /// Members of gangs that have ended, and keep their slots until this time or until their devices are free.
    lingering: BTreeMap<PodId, (Time, Vec<Name>)>,
    /// By ResourceClaim, the UIDs of its pods that were Muster's and have ended, and when to stop waiting for their removal.
    departed: BTreeMap<Key, BTreeMap<Name, Time>>,
    /// The PodGroups that have been declared.
    groups: BTreeSet<Key>,
    /// The group of each claim that Muster makes for one.
    of_groups: BTreeMap<Key, Name>,
    /// What the webhook has not been told of those groups.
    news: BTreeMap<Key, Option<Sharing>>,
    /// The claim for which each free volume was last chosen.
    chosen: BTreeMap<Name, Key>,
    /// The claims whose volumes were waited for in vain.
    abandoned: BTreeSet<Key>,
}

/// What is ordered for one claim of one pod.
struct Order<'a> {
    pod: &'a Key,
    record: &'a PodRecord,
    want: &'a WantId,
    node: &'a Name,
    lease: &'a Arc<Lease>,
}

/// One of a job's ResourceClaims, for those who ask.
#[derive(Clone, Debug)]
pub struct ClaimView {
    /// Its name.
    pub name: Name,
    /// Each of its devices, with what the driver says of that.
    pub devices: Vec<(String, Vec<String>)>,
}

fn targets<'a>(pod: &'a Key, facts: &'a PodFacts) -> impl Iterator<Item = (WantId, Target)> + 'a {
    facts.claim_names().map(|(want, name)| {
        let kind = if let WantId::Devices(_) = want { Kind::ResourceClaim } else { Kind::PersistentVolumeClaim };
        (want, kind.at(&pod.sibling(name)))
    })
}

/// A standby has told the engine nothing that it would have to take back, so what has gone is not worth its memory.
fn mark<T: Ord>(stale: &mut BTreeSet<T>, what: T, is_worth_telling: bool) {
    _ = if is_worth_telling { stale.insert(what) } else { stale.remove(&what) };
}

impl Claims {
    fn users(&self, claim: &Target) -> impl Iterator<Item = &Key> + use<'_> {
        let (first, claim) = ((claim.clone(), Key::new("", "")), claim.clone());
        self.users.range(first..).take_while(move |(of, _)| *of == claim).map(|(_, pod)| pod)
    }

    pub fn is_named(&self, claim: &Target) -> bool {
        self.users(claim).next().is_some()
    }

    pub fn is_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn is_certain(&self) -> bool {
        self.sent.is_empty()
    }
}

impl Reconciler {
    /// Follows a change in a pod, before that is stored.
    pub(crate) fn note_claims_of(&mut self, pod: &Key, new: Option<&PodFacts>) {
        let old = self.pods.get(pod).map(|old| &old.facts);
        for (facts, is_user) in old.map(|it| (it, false)).into_iter().chain(new.map(|it| (it, true))) {
            for (_, claim) in targets(pod, facts) {
                let is_stored = self.store.depot.claims.contains_key(&qualified(&pod.namespace, &claim.key.name));
                self.claims.stale.extend((claim.kind == Kind::ResourceClaim && is_stored).then(|| claim.key.clone()));
                let (users, pair) = (&mut self.claims.users, (claim, pod.clone()));
                _ = if is_user { users.insert(pair) } else { users.remove(&pair) };
            }
        }
    }

    fn revisit_users(&mut self, claim: &Target) {
        self.stale_pods.extend(self.claims.users(claim).cloned());
    }

    /// Has the jobs looked at again whose templates may name a claim or a template of one.
    fn revisit_claimants(&mut self, namespace: Option<&str>) {
        let entries = within(&self.entries, namespace).filter(|(_, entry)| entry.mounts_claims);
        self.stale_workloads.extend(entries.map(|(key, _)| key.clone()));
    }

    fn revisit_pods_with_claims(&mut self, namespace: Option<&str>) {
        let pods = self.pods.within(namespace).filter(|(_, pod)| pod.facts.may_have_claims());
        self.stale_pods.extend(pods.map(|(key, _)| key.clone()));
    }

    /// Tells the engine of the devices and volumes that have changed.
    pub(crate) fn observe_claims(&mut self) {
        self.observe_pools();
        self.observe_volume_sources();
        if std::mem::take(&mut self.claims.has_new_terms) {
            self.revisit_pods_with_claims(None);
            self.stale_workloads.extend(self.entries.keys().cloned());
        }
        std::mem::take(&mut self.claims.stale).iter().for_each(|key| self.observe_device_claim(key));
        self.dismiss_lingerers();
    }

    /// What the engine is to know of a pod's claims.
    pub(crate) fn claims_of_pod(&self, pod: &Key, facts: &PodFacts) -> Vec<PodClaim> {
        let mut all = facts.device_claims(&self.store.depot);
        for (want, claim) in targets(pod, facts) {
            match all.iter_mut().find(|known| known.want == want) {
                Some(known) if self.claims.sent.contains_key(&claim.key) => known.readiness = Readiness::Pending,
                // A volume that is ready is no longer wanted.
                None if claim.kind == Kind::PersistentVolumeClaim
                    && matches!(facts.state, pod::PodState::Pending(_)) =>
                {
                    all.push(PodClaim { want, name: claim.to_string().into(), readiness: Readiness::Pending });
                }
                _ => {}
            }
        }
        all
    }

    /// Whether all the ResourceClaims that a pod's spec names still are as they were when its bind was decided.
    pub(crate) fn has_its_devices(&self, pod: &Key, facts: &PodFacts) -> bool {
        let is_withdrawn = |claim: &Target| self.claims.sent.get(&claim.key).is_some_and(|sent| sent.takes_away);
        let named = Vec::from_iter(targets(pod, facts).filter(|(_, claim)| claim.kind == Kind::ResourceClaim));
        let ready = facts.device_claims(&self.store.depot).into_iter().filter(|it| it.readiness == Readiness::Ready);
        ready.count() == named.len() && !named.iter().any(|(_, claim)| is_withdrawn(claim))
    }

    /// Has the writes looked for that a pod's order asks for, or that the end of one does.
    pub(crate) fn follow_order(&mut self, pod: &Key) {
        let Some(record) = self.pods.get(pod).filter(|it| it.facts.may_have_claims()) else { return };
        let order = self.engine.provision(record.id);
        for (want, claim) in targets(pod, &record.facts) {
            let leases = order.iter().flat_map(|(order, _)| &order.leases).filter(|(of, _)| *of == want);
            for volume in leases.flat_map(|(_, lease)| &lease.picks).filter_map(Source::volume_of) {
                self.claims.chosen.insert(volume.into(), claim.key.clone());
                self.outbox.touch(Kind::PersistentVolume.at(&Key::global(volume)));
            }
            self.outbox.touch(claim);
        }
        if let Some((_, Some(since))) = order.filter(|(_, since)| since.is_some_and(|it| it + SILENT_WAIT > self.now)) {
            self.outbox.remind(since + SILENT_WAIT, Kind::Pod.at(pod));
        }
    }

    pub(crate) fn provide(&mut self, id: PodId) {
        let Some((pod, record)) = self.pods.key_of(id).and_then(|key| Some((key.clone(), self.pods.get(key)?))) else {
            return;
        };
        let of_devices = targets(&pod, &record.facts).filter(|(_, claim)| claim.kind == Kind::ResourceClaim);
        self.claims.stale.extend(of_devices.map(|(_, claim)| claim.key));
        self.follow_order(&pod);
        self.outbox.touch(Kind::Pod.at(&pod));
    }

    fn orders<'a>(&'a self, claim: &'a Target) -> impl Iterator<Item = Order<'a>> {
        self.claims.users(claim).filter_map(move |pod| {
            let record = self.pods.get(pod)?;
            let (order, _) = self.engine.provision(record.id)?;
            let is_for_it =
                |want: &WantId| targets(pod, &record.facts).any(|(of, named)| of == *want && named == *claim);
            let (want, lease) = order.leases.iter().find(|(want, _)| is_for_it(want))?;
            Some(Order { pod, record, want, node: &order.node, lease })
        })
    }

    /// Tells the engine that what is ordered for a claim cannot be had.
    fn fail_orders(&mut self, claim: &Target) {
        let failed = Vec::from_iter(self.orders(claim).map(|order| (order.record.id, order.want.clone())));
        failed.into_iter().for_each(|(pod, want)| self.tell(muster_engine::Input::ProvisionFailed(pod, want)));
    }

    /// What a pod needs written while its claims are being provided. `None` unless they are.
    pub(crate) fn providing_errand(&self, key: &Key, pod: &PodRecord, pending: &Pending) -> Option<Option<Errand>> {
        let (order, since) = self.engine.provision(pod.id)?;
        if let Some(patch) = pod.facts.extended_claim(&key.name, order, &self.store.depot).and_then(|it| it.pod_patch) {
            return Some(Some(Errand::new(Urgency::Urgent, Action::PatchStatus(Patch::Merge(patch)))));
        }
        let message = wording::awaited(order);
        // What it said before may have an autoscaler buy a node.
        let is_due = pending.explanation.is_some() || since.is_some_and(|since| since + SILENT_WAIT <= self.now);
        let patch =
            || Patch::Strategic(pod::unscheduled_patch(&pod.uid, Unscheduled::ForClaims, &message, None, self.now));
        let is_news = is_due && pending.explanation.as_ref() != Some(&message);
        Some(is_news.then(|| Errand::new(Urgency::Leisurely, Action::PatchStatus(patch()))))
    }

    /// The ResourceClaims of some pods that have devices.
    pub(crate) fn views_of_claims<'a>(&self, pods: impl Iterator<Item = &'a PodRecord>) -> Vec<ClaimView> {
        let names =
            BTreeSet::from_iter(pods.flat_map(|pod| pod.facts.device_claims(&self.store.depot)).map(|it| it.name));
        let claims = names.iter().filter_map(|name| self.store.depot.claims.get(name));
        let views = claims.map(|it| ClaimView { name: Key::of(&it.metadata).name, devices: claim::report(it) });
        views.filter(|view| !view.devices.is_empty()).collect()
    }
}
