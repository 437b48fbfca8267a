//! HyperNodes: those that are stored, those that are discovered, and the topology that they make together.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::volcano::File;
use muster_api::volcano::{HyperNode, HyperNodeSpec};
use muster_engine::{Input, Name, NodeSpec};
use muster_translate::status::merge_patch;
use muster_translate::volcano::discovery::{self, HyperNodes, Port, Source};
use muster_translate::volcano::fabric::Fabric;
use muster_translate::volcano::status;
use serde_json::json;

use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::store::replace;
use crate::upkeep::report;
use crate::{Action, Key, Kind, Patch, Reconciler};

#[derive(Default)]
pub struct Network {
    stored: HyperNodes,
    /// What each source has found. One that is off, or has not answered yet, leaves its HyperNodes as they are.
    found: BTreeMap<Source, HyperNodes>,
    pub is_stale: bool,
}

impl Network {
    /// What a HyperNode is or is about to be, so that no gang is placed by half of a discovery.
    fn wanted(&self, name: &str) -> Option<&HyperNode> {
        let is_kept = |stored: &&HyperNode| Source::of(stored).is_none_or(|source| !self.found.contains_key(&source));
        self.stored.get(name).filter(is_kept).or_else(|| self.found.values().find_map(|all| all.get(name)))
    }

    fn names(&self) -> BTreeSet<&Name> {
        self.found.values().chain([&self.stored]).flat_map(BTreeMap::keys).collect()
    }
}

/// An older CRD of Volcano's drops the tier's name.
fn is_stored_as(stored: &HyperNodeSpec, wanted: &HyperNodeSpec) -> bool {
    (stored.tier, &stored.members) == (wanted.tier, &wanted.members)
        && (stored.tier_name.is_none() || stored.tier_name == wanted.tier_name)
}

impl Reconciler {
    pub(crate) fn hyper_node_object(&self, name: &str) -> Option<&HyperNode> {
        self.volcano.network.stored.get(name)
    }

    pub(crate) fn knows_hyper_node(&self, name: &str) -> bool {
        self.volcano.network.wanted(name).or(self.hyper_node_object(name)).is_some()
    }

    pub(super) fn set_hyper_node(&mut self, name: &Name, hyper_node: Option<HyperNode>) {
        let network = &mut self.volcano.network;
        let before = network.wanted(name).map(|each| each.spec.clone());
        replace(&mut network.stored, name, hyper_node);
        network.is_stale |= before.as_ref() != network.wanted(name).map(|each| &each.spec);
        self.outbox.touch(Kind::HyperNode.at(&Key::global(name)));
    }

    /// Follows a change of a node that is not stored yet.
    pub(crate) fn note_node_for_volcano(&mut self, name: &Name, new: Option<&NodeSpec>) {
        let old = self.store.nodes().get(name).map(|node| &node.labels);
        self.volcano.network.is_stale |= old != new.map(|node| &node.labels);
        self.volcano.queues.is_untold = true;
    }

    pub(crate) fn set_ports(&mut self, ports: Result<Vec<Port>, String>) {
        let found = ports
            .and_then(|ports| discovery::from_ports(&ports).ok_or_else(|| "it lists no computer's port".to_owned()));
        match found {
            Ok(found) => {
                self.volcano.network.found.insert(Source::Ufm, found);
                self.volcano.network.is_stale = true;
            }
            Err(cause) => {
                let (namespace, name) =
                    (self.config.volcano.namespace.clone(), self.config.volcano.config_map(File::Controller));
                let place = ObjectMeta { namespace: Some(namespace), name: Some(name), ..ObjectMeta::default() };
                let message = format!("Nothing was learnt from UFM, and the HyperNodes stay as they are: {cause}");
                self.journal
                    .record(Note::new(Kind::ConfigMap, &place, Tone::Warning, "DiscoveryFailed", message), self.now);
            }
        }
    }

    pub(super) fn observe_network(&mut self) {
        let (network, sources) = (&mut self.volcano.network, &self.volcano.settings.discovery);
        if !std::mem::take(&mut network.is_stale) || self.store.scoring.is_none() {
            return;
        }
        let by_label =
            sources.labels.as_ref().map(|types| discovery::from_labels(types, self.store.nodes(), &network.stored));
        replace(&mut network.found, &Source::Label, by_label);
        network.found.retain(|source, _| *source != Source::Ufm || sources.ufm.is_some());
        let names = network.names();
        names.iter().for_each(|name| self.outbox.touch(Kind::HyperNode.at(&Key::global(name))));
        let specs = names.into_iter().filter_map(|name| Some((name.clone(), &network.wanted(name)?.spec))).collect();
        let fabric = Fabric::new(&specs, self.store.nodes());
        let (old, new) = (std::mem::replace(&mut self.store.fabric, fabric), &self.store.fabric);
        let moved =
            old.labels.keys().chain(new.labels.keys()).filter(|node| old.labels.get(*node) != new.labels.get(*node));
        let moved: BTreeSet<Name> = moved.cloned().collect();
        if !moved.is_empty() || !old.has_the_tiers_of(new) {
            moved.into_iter().for_each(|node| self.tell(Input::Node(node.clone(), self.store.node(&node))));
            self.volcano.queues.is_untold = true;
            self.revisit_bounded_groups();
        }
    }

    pub(crate) fn hyper_node_errand(&self, name: &str) -> Option<Errand> {
        let network = Some(&self.volcano.network).filter(|_| self.volcano.served.contains(&Kind::HyperNode))?;
        let action = match (network.stored.get(name), network.wanted(name)) {
            (None, wanted) => Action::Create(json!(wanted?)),
            (Some(stored), None) => Action::Delete(stored.metadata.resource_version.clone()),
            (Some(stored), Some(wanted)) if !is_stored_as(&stored.spec, &wanted.spec) => {
                let metadata =
                    json!({"resourceVersion": stored.metadata.resource_version, "labels": wanted.metadata.labels});
                Action::Patch(Patch::Merge(
                    json!({"metadata": metadata, "spec": merge_patch(json!(stored.spec), json!(wanted.spec))}),
                ))
            }
            (Some(stored), Some(_)) => {
                let news = self.store.fabric.reports.get(name)?;
                let note = status::faults(&news.faults).map(|faults| {
                    Note::new(Kind::HyperNode, &stored.metadata, Tone::Warning, "InvalidMembers", faults)
                });
                let status = status::hyper_node(stored.status.as_ref(), news, self.now);
                return report(&stored.metadata, &stored.status, status).map(|errand| errand.noting(note));
            }
        };
        Some(Errand::new(Urgency::Leisurely, action))
    }
}
