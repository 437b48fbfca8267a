//! Standing in for Volcano: its settings, Queues, HyperNodes and Jobs.

mod jobs;
mod network;
mod queues;
mod settings;

use std::collections::BTreeSet;

use muster_api::config::Config;

use self::jobs::Operator;
pub(crate) use self::jobs::Supply;
use self::network::Network;
pub use self::queues::QueueView;
use self::queues::Queues;
pub(crate) use self::queues::Share;
use self::settings::Settings;
use crate::{Kind, Object, Reconciler, Target};

pub struct Volcano {
    /// Those of its kinds that the server has.
    served: BTreeSet<Kind>,
    pub settings: Settings,
    pub queues: Queues,
    network: Network,
    operator: Operator,
}

impl Volcano {
    pub fn new(config: &Config) -> Self {
        let (served, queues, network, operator) = Default::default();
        Self { served, settings: Settings::new(config.volcano.given.clone()), queues, network, operator }
    }

    pub fn has_groups(&self) -> bool {
        self.served.contains(&Kind::PodGroup)
    }
}

impl Reconciler {
    /// One for a cluster in which Volcano runs. It leaves that one's pods alone, and is told of none of its objects.
    pub fn beside_volcano(mut self) -> Self {
        self.store.scoring = None;
        self
    }

    pub(crate) fn set_volcano_object(&mut self, Target { kind, key }: &Target, object: Option<Object>) {
        match (kind, object) {
            (_, Some(Object::PodGroup(group))) => self.set_pod_group(key, Some(*group)),
            (_, Some(Object::Queue(queue))) => self.set_queue(&key.name, Some(*queue)),
            (_, Some(Object::HyperNode(hyper_node))) => self.set_hyper_node(&key.name, Some(*hyper_node)),
            (Kind::PodGroup, _) => self.set_pod_group(key, None),
            (Kind::Queue, _) => self.set_queue(&key.name, None),
            _ => self.set_hyper_node(&key.name, None),
        }
    }

    pub(crate) fn note_volcano_service(&mut self, kind: Kind, is_served: bool) {
        let served = &mut self.volcano.served;
        if if is_served { served.insert(kind) } else { served.remove(&kind) } {
            let members = self.pods.within(None).filter(|(_, pod)| pod.facts.member.is_some());
            self.stale_pods.extend(members.map(|(key, _)| key.clone()));
            self.touch_queues();
            self.volcano.network.is_stale = true;
        }
    }

    /// Works out what groups and pods depend on.
    pub(crate) fn observe_volcano(&mut self) {
        self.observe_settings();
        self.observe_queues();
        self.observe_network();
    }
}
