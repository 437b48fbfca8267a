//! The brake, which stops all evictions. It is on while its ConfigMap exists.
//!
//! When many nodes vanish at once, the likelier cause is the network or the control plane, and evicting would turn an
//! outage into lost work. Muster then makes the ConfigMap itself, and deletes it once the danger has passed.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use muster_engine::{Evictions, Input, Name, NodeSpec, Time};
use muster_translate::pod::PodState;
use muster_translate::{meta, node};
use serde_json::json;

use crate::outbox::{Errand, Urgency};
use crate::pods::PodRecord;
use crate::{Action, Key, Kind, Reconciler};

const REASON: &str = "reason";
const TRIPPED_AT: &str = "trippedAt";
const NODES_BEFORE: &str = "nodesBefore";

#[derive(Default)]
pub struct Brake {
    /// The ConfigMap. With none, a trip lasts only as long as this process.
    place: Option<Key>,
    switch: Option<Switch>,
    /// What the engine has been told.
    evictions: Evictions,
    ready_nodes: u32,
    /// When each node that is still missing was lost.
    losses: BTreeMap<Name, Time>,
}

struct Switch {
    reason: String,
    /// `None` if somebody else has put it on.
    trip: Option<Trip>,
    /// That of the ConfigMap, once it exists.
    version: Option<String>,
}

#[derive(Clone, Copy)]
struct Trip {
    at: Time,
    nodes_before: u32,
}

impl Reconciler {
    /// One whose brake is this ConfigMap.
    pub fn with_brake(mut self, place: Key) -> Self {
        self.brake.place = Some(place);
        self
    }

    /// Why the brake is on, if it is.
    pub fn brake_reason(&self) -> Option<&str> {
        self.brake.switch.as_ref().map(|switch| &*switch.reason)
    }

    pub(crate) fn is_braked(&self) -> bool {
        self.brake.switch.is_some()
    }

    pub(crate) fn set_switch(&mut self, key: &Key, map: Option<ConfigMap>) {
        if self.brake.place.as_ref() != Some(key) {
            return;
        }
        // Whoever lifts the brake knows of these.
        self.brake.losses.clear();
        self.brake.switch = map.map(|map| {
            let mut data = map.data.unwrap_or_default();
            let at = data.get(TRIPPED_AT).and_then(|text| meta::parse_time(text));
            let nodes_before = data.get(NODES_BEFORE).and_then(|text| text.parse().ok());
            Switch {
                reason: data.remove(REASON).unwrap_or_else(|| "no reason was given".to_owned()),
                trip: at.zip(nodes_before).map(|(at, nodes_before)| Trip { at, nodes_before }),
                version: map.metadata.resource_version,
            }
        });
    }

    /// Follows a change of a node that is not stored yet. `failed_at` is when it stopped being ready, by its own account.
    pub(crate) fn note_health(&mut self, name: &Name, new: Option<&NodeSpec>, failed_at: Option<Time>) {
        let (old, new, brake) = (self.store.taints(name), new.map(|new| &new.taints[..]), &mut self.brake);
        let loss = match (old.map(node::is_ready), new.is_some_and(node::is_ready)) {
            (None | Some(false), true) => {
                brake.ready_nodes += 1;
                brake.losses.remove(name);
                None
            }
            (Some(true), false) => {
                brake.ready_nodes -= 1;
                Some(self.now)
            }
            // It failed while nobody was looking.
            (None, false) => failed_at,
            (Some(_), _) => None,
        };
        if let Some(time) = loss.filter(|_| !old.or(new).is_some_and(node::is_retiring)) {
            brake.losses.retain(|_, time| self.now.since(*time) <= self.config.brake.window);
            brake.losses.insert(name.clone(), time);
        }
    }

    /// Counts the nodes that were deleted while nobody was looking. Kubernetes soon removes the pods that show them.
    pub(crate) fn note_vanished_nodes(&mut self) {
        for (_, PodRecord { facts, .. }) in self.pods.within(None) {
            if let PodState::Bound(node) | PodState::Leaving(node, _) = &facts.state
                && (!facts.ties.is_empty() || facts.solo.is_some())
                && self.store.taints(node).is_none()
            {
                self.brake.losses.entry(node.clone()).or_insert(self.now);
            }
        }
    }

    /// Trips or lifts the brake if that is due.
    pub(crate) fn judge_the_brake(&mut self) {
        if self.brake.switch.is_none() {
            self.brake.switch = self.trip();
        }
        let is_spent = self.brake.switch.as_ref().and_then(|switch| switch.trip).map(|trip| self.is_spent(trip));
        match (is_spent, &self.brake.place) {
            (Some(true), place) if place.as_ref().is_none_or(|place| self.is_unrecorded(place)) => {
                self.brake.switch = None
            }
            (Some(_), Some(place)) => self.outbox.touch(Kind::ConfigMap.at(place)),
            _ => {}
        }
    }

    /// Tells the engine and every job how the brake stands. Returns whether that was news.
    pub(crate) fn announce_the_brake(&mut self) -> bool {
        let evictions = if self.is_braked() { Evictions::Stopped } else { Evictions::Allowed };
        if std::mem::replace(&mut self.brake.evictions, evictions) == evictions {
            return false;
        }
        self.tell(Input::Evictions(evictions));
        if evictions == Evictions::Stopped {
            self.sentences.clear();
            self.reprieve_workloads();
            self.reprieve_pods();
            self.reprieve_groups();
        }
        self.stale_workloads.extend(self.entries.keys().cloned());
        self.revisit_jobs(None);
        self.revisit_groups(None);
        true
    }

    /// Should the ConfigMap turn up after all, the brake is on again until that is deleted.
    fn is_unrecorded(&self, place: &Key) -> bool {
        self.brake.switch.as_ref().is_some_and(|switch| switch.version.is_none())
            && !self.outbox.is_writing(&Kind::ConfigMap.at(place))
    }

    fn trip(&mut self) -> Option<Switch> {
        self.brake.losses.retain(|_, time| self.now.since(*time) <= self.config.brake.window);
        let lost = self.brake.losses.len() as u32;
        let trip = Trip { at: self.now, nodes_before: self.brake.ready_nodes + lost };
        self.are_too_few(trip.nodes_before).then(|| self.brake.losses.clear())?;
        let reason = format!("{lost} of {} nodes were lost at once", trip.nodes_before);
        (!self.is_spent(trip)).then_some(Switch { reason, trip: Some(trip), version: None })
    }

    fn are_too_few(&self, before: u32) -> bool {
        let (lost, limits) = (before.saturating_sub(self.brake.ready_nodes), &self.config.brake);
        lost >= limits.lost_nodes && f64::from(lost) >= limits.lost_share * f64::from(before)
    }

    /// Whether the nodes are back, or gone for good, or nothing is left that ran when they went.
    fn is_spent(&self, trip: Trip) -> bool {
        !self.are_too_few(trip.nodes_before)
            || trip.at + self.config.brake.duration <= self.now
            || !self.engine.runs_any_from(trip.at)
    }

    pub(crate) fn brake_expiry(&self) -> Option<Time> {
        Some(self.brake.switch.as_ref()?.trip?.at + self.config.brake.duration).filter(|time| *time > self.now)
    }

    pub(crate) fn brake_errand(&self) -> Option<Errand> {
        let (place, switch) = (self.brake.place.as_ref()?, self.brake.switch.as_ref()?);
        let trip = switch.trip?;
        let action = match &switch.version {
            None => Action::Create(json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"namespace": &*place.namespace, "name": &*place.name},
                "data": {REASON: switch.reason, TRIPPED_AT: meta::time_text(trip.at), NODES_BEFORE: trip.nodes_before.to_string()},
            })),
            Some(version) => self.is_spent(trip).then(|| Action::Delete(Some(version.clone())))?,
        };
        Some(Errand::new(Urgency::Urgent, action))
    }
}
