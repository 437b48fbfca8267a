//! What one of a pod's volume claims adds to its shape.
//!
//! A claim that waits for its first pod is a want. Once its volume has been ordered it is only waited for, and once it
//! is bound it is a filter on the nodes.

use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;
use muster_engine::{Alternatives, Blocker, Lock, Name, NodeTerm, PodShape, Selector, Test, Want, WantId};

use super::{Claim, Class, Terms, Unbound, Volume};
use crate::Surroundings;
use crate::devices::qualified;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mount {
    /// The claim, or the volume if that is ephemeral.
    name: Name,
    /// The claim, unless it is the ephemeral one of a pod that does not exist, or has no template.
    pub claim: Option<Name>,
    /// What an ephemeral one is made from.
    template: Option<Box<Terms>>,
}

impl Mount {
    /// `None` for a volume that has no claim. `pod` is the name of a real one.
    pub fn of(volume: &core::Volume, pod: Option<&str>) -> Option<Self> {
        if let Some(source) = &volume.persistent_volume_claim {
            return Some(Self {
                name: (&source.claim_name).into(),
                claim: Some((&source.claim_name).into()),
                template: None,
            });
        }
        let template =
            volume.ephemeral.as_ref()?.volume_claim_template.as_ref().map(|it| Box::new(Terms::of_claim(&it.spec)));
        let claim = pod.filter(|_| template.is_some()).map(|pod| format!("{pod}-{}", volume.name).into());
        Some(Self { name: (&volume.name).into(), claim, template })
    }

    pub fn id(&self) -> WantId {
        WantId::Volume(self.name.clone())
    }

    /// `uid` is that of a real pod.
    pub fn apply(&self, shape: &mut PodShape, uid: Option<&str>, around: &dyn Surroundings) -> Result<(), Blocker> {
        let namespace = shape.identity.namespace.clone();
        let found = self.claim.as_ref().and_then(|name| Some((name, around.claim(&namespace, name)?)));
        let Some((name, claim)) = found else {
            let blocker = if self.claim.is_some() { Blocker::MissingVolume } else { Blocker::UnboundVolume };
            let template = self.template.as_deref().ok_or_else(|| blocker(self.name.clone()))?;
            let class = template.class.clone().or_else(|| around.storage().default_class().map(Name::to_string));
            return self.await_volume(shape, &Terms { class, ..template.clone() }, None, around);
        };
        if self.template.is_some() && claim.owner.as_deref() != uid {
            return Err(Blocker::ForeignVolume(name.clone()));
        } else if claim.for_one_pod {
            shape.peers.sole_volumes.push(qualified(&namespace, name));
        }
        match (volume_of(claim, (&namespace, name), around), claim.unbound.as_deref()) {
            (Some(volume), _) => {
                Arc::make_mut(&mut shape.nodes).volumes.extend(volume.constraints.iter().cloned());
                shape.locks.extend(volume.attachment.clone());
                shape.wants.extend(claim.volume.is_none().then(|| self.want(&namespace, None)));
            }
            (None, Some(Unbound { terms, selected_node, .. })) if claim.volume.is_none() => {
                self.await_volume(shape, terms, selected_node.as_ref(), around)?
            }
            (None, _) => return Err(Blocker::UnboundVolume(name.clone())),
        }
        if claim.deleting { Err(Blocker::MissingVolume(name.clone())) } else { Ok(()) }
    }

    fn want(&self, namespace: &str, part: Option<Alternatives>) -> Arc<Want> {
        let shared = self.template.is_none().then(|| format!("volume {namespace}/{}", self.name).into());
        Arc::new(Want { id: self.id(), shared, parts: Vec::from_iter(part), accords: Vec::new() })
    }

    fn await_volume(
        &self,
        shape: &mut PodShape,
        terms: &Terms,
        ordered_for: Option<&Name>,
        around: &dyn Surroundings,
    ) -> Result<(), Blocker> {
        let (namespace, class) = (shape.identity.namespace.clone(), around.storage().classes.get(terms.class()));
        let waiting = class.filter(|class| class.waits);
        // An ephemeral claim comes with its pod, so even one that is bound at once must be waited for.
        if waiting.is_none() && self.template.is_none() {
            return Err(Blocker::UnboundVolume(self.name.clone()));
        }
        shape.locks.extend(class.and_then(|class| class.driver.clone()).map(|driver| match self.template {
            Some(_) => Lock::OwnAttachment { driver },
            None => Lock::Attachment { driver, volume: qualified(&namespace, &self.name) },
        }));
        if let Some((class, node)) = waiting.zip(ordered_for) {
            Arc::make_mut(&mut shape.nodes).volumes.extend(self.near(node, class, around).map(|term| vec![term]));
        }
        let ask = waiting.filter(|_| ordered_for.is_none()).map(|class| around.storage().ask(terms, class));
        shape.wants.push(self.want(&namespace, ask.map(|ask| Alternatives { asks: vec![ask], resource: None })));
        Ok(())
    }

    /// The nodes that are known to be all that can use a volume that is being made for one.
    fn near(&self, node: &Name, class: &Class, around: &dyn Surroundings) -> Option<NodeTerm> {
        let labels = around.labels_of_node(node)?;
        let Some(keys) = around.storage().reach(class) else {
            let only = NodeTerm { labels: Selector::default(), name: vec![Test::In(vec![node.clone()])] };
            return self.template.is_some().then_some(only);
        };
        let tests = keys.into_iter().filter_map(|key| Some((key.clone(), Test::In(vec![labels.get(&key)?.clone()]))));
        Some(NodeTerm { labels: tests.collect(), name: Vec::new() })
    }
}

/// The volume that a claim has, or that it is about to be bound to because either names the other.
pub fn volume_of<'a>(
    claim: &Claim,
    (namespace, name): (&str, &str),
    around: &'a dyn Surroundings,
) -> Option<&'a Volume> {
    let key = qualified(namespace, name);
    let reserved = around.storage().reserved.range((key.clone(), Name::default())..).take_while(|(of, _)| *of == key);
    let reserved = reserved.filter(|_| claim.volume.is_none() && claim.unbound.is_some()).map(|(_, volume)| &**volume);
    claim.volume.as_deref().into_iter().chain(reserved).filter_map(|name| around.volume(name)).find(|volume| {
        let is_its_own = volume.claim().is_none_or(|of| of == (namespace, name));
        let is_for_a_namesake = claim.volume.is_none() && volume.claim_uid.is_some() && volume.claim_uid != claim.uid;
        let suits = claim
            .unbound
            .as_ref()
            .zip(volume.terms.as_ref())
            .is_none_or(|(asked, offered)| offered.satisfy(&asked.terms));
        is_its_own && !is_for_a_namesake && suits
    })
}
