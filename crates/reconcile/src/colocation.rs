//! The scheduler's side of colocation: an agent's offer counts only while it is renewed, and offline pods say what
//! their gang would lose with them, so that an agent can choose without knowing any gang.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::colocation::{GangRole, Offer};
use muster_engine::{Name, NodeSpec, Time};
use muster_translate::{meta, pod};

use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::pods::PodRecord;
use crate::{Action, Key, Kind, Patch, Reconciler};

#[derive(Default)]
pub struct Offers {
    by_node: BTreeMap<Name, Standing>,
    /// Of those that have not lapsed.
    ends: BTreeSet<(Time, Name)>,
}

struct Standing {
    offer: Offer,
    node_uid: Option<String>,
    until: Time,
}

impl Offers {
    pub fn next_end(&self) -> Option<Time> {
        self.ends.first().map(|(time, _)| *time)
    }
}

fn without(offer: &Offer, node: NodeSpec) -> NodeSpec {
    let left = |(name, amount): (&Name, _)| {
        (name.clone(), if offer.resources.iter().any(|it| **it == **name) { 0 } else { amount })
    };
    NodeSpec { allocatable: node.allocatable.iter().map(left).collect(), ..node }
}

impl Reconciler {
    /// Follows the offer on a node, and returns the node without it if it has lapsed.
    pub(crate) fn vet_offer(&mut self, name: &Name, node: Option<(&ObjectMeta, NodeSpec)>) -> Option<NodeSpec> {
        let old = self.offers.by_node.remove(name);
        old.iter().for_each(|old| _ = self.offers.ends.remove(&(old.until, name.clone())));
        let (metadata, node) = node?;
        // A mangled record is no renewal, and the agent is about to mend it.
        let offer = Offer::of(metadata).unwrap_or_else(|_| old.as_ref().map(|old| old.offer.clone()));
        let Some(offer) = offer else { return Some(node) };
        // The node's clock is believed only for a renewal that was not seen to happen.
        let until = match old {
            Some(old) if old.offer == offer => old.until,
            None if !self.synced => meta::time(offer.renewed_at.0).min(self.now) + Offer::LIFETIME,
            _ => self.now + Offer::LIFETIME,
        };
        let node = if until > self.now { node } else { without(&offer, node) };
        self.offers.ends.extend((until > self.now).then(|| (until, name.clone())));
        self.offers.by_node.insert(name.clone(), Standing { offer, node_uid: metadata.uid.clone(), until });
        Some(node)
    }

    pub(crate) fn end_lapsed_offers(&mut self) {
        while self.offers.next_end().is_some_and(|end| end <= self.now)
            && let Some((_, name)) = self.offers.ends.pop_first()
        {
            let (Standing { offer, node_uid, .. }, Some(node)) =
                (&self.offers.by_node[&name], self.store.nodes().get(&name))
            else {
                continue;
            };
            let left = without(offer, node.clone());
            if left != *node {
                let message = format!(
                    "Its agent has been silent for {} s, so nothing more is placed on its {}",
                    Offer::LIFETIME.as_secs(),
                    offer.resources.join(" and "),
                );
                let about = ObjectMeta { name: Some(name.to_string()), uid: node_uid.clone(), ..ObjectMeta::default() };
                self.journal.record(Note::new(Kind::Node, &about, Tone::Warning, "OfferLapsed", message), self.now);
                self.store_node(&name, Some(left));
            }
        }
    }

    /// The role of an offline pod, if another is recorded on it.
    pub(crate) fn unrecorded_role(&self, key: &Key, pod: &PodRecord) -> Option<GangRole> {
        let recorded = pod.facts.offline?;
        let role = match self.job_of(&pod.facts) {
            Some(job) if self.seats(job)?.1.seating.size() > 1 => GangRole::Core,
            Some(_) => GangRole::Alone,
            None => self.role_in_group(key)?,
        };
        (role != recorded).then_some(role)
    }

    pub(crate) fn role_errand(&self, key: &Key, pod: &PodRecord) -> Option<Errand> {
        let patch = pod::role_patch(&pod.uid, self.unrecorded_role(key, pod)?);
        Some(Errand::new(Urgency::Leisurely, Action::Patch(Patch::Merge(patch))))
    }
}
