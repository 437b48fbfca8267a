//! Has the claims of waiting pods given what their slots hold. Until that is done, the slots can still move.

use super::upkeep::Progress;
use super::{Room, Upkeep};
use crate::cluster::{Gear, Kit, NodeId};
use crate::{Failure, PodId, Provision, Readiness, WantId};

impl Upkeep<'_> {
    /// Orders what each seated pod lacks, and returns the pods that cannot be bound yet.
    pub(super) fn provide(&mut self, standing: &[bool], progress: &mut Progress) -> Result<Vec<PodId>, Failure> {
        let mut unready = Vec::new();
        for id in self.pods.restless(self.id) {
            let Some(at) = self.pods[id].seat.filter(|_| !self.pods[id].shape.pod.wants.is_empty()) else { continue };
            match self.run.slot(at).room {
                Room::Held(claim) if standing[at.set] && !self.must_rest(id, progress) => {
                    let (node, kit) = (self.cluster.claim(claim).node, self.cluster.claim(claim).kit.clone());
                    unready.extend((!self.order(id, node, &kit, progress)?).then_some(id));
                }
                _ => {
                    self.pods.set_order(id, None);
                    unready.extend(standing[at.set].then_some(id));
                }
            }
        }
        Ok(unready)
    }

    /// Orders a kit for a pod, and returns whether its claims have that.
    pub(super) fn order(
        &mut self,
        id: PodId,
        node: NodeId,
        kit: &Kit,
        progress: &mut Progress,
    ) -> Result<bool, Failure> {
        let (pod, planned) = (&self.pods[id], if let Kit::Planned(all) = kit { &all[..] } else { &[] });
        let gear =
            || pod.shape.pod.wants.iter().zip(planned).filter_map(|(want, gear)| Some((&want.id, gear.as_ref()?)));
        let is_had = |(want, Gear { lease, .. }): &(&WantId, &Gear)| {
            let claim = pod.spec.claims.iter().find(|it| it.want == **want && it.readiness == Readiness::Ready);
            claim.and_then(|it| self.cluster.stock.record(&it.name)).is_some_and(|record| record.picks == lease.picks)
        };
        let lacking = gear().find(|each| !is_had(each)).map(|(want, _)| want.clone());
        let leases = gear().map(|(want, gear)| (want.clone(), gear.lease.clone())).collect();
        self.pods.set_order(id, Some(Provision { node: self.cluster.node(node).name.clone(), leases }));
        let Some(want) = lacking else { return Ok(true) };
        let since = *self.pods[id].awaits_since.get_or_insert(self.now);
        let deadline = since + self.cluster.policy().provisioning_timeout;
        if deadline > self.now {
            progress.wake_by(deadline);
        } else if self.evictions == crate::Evictions::Allowed {
            self.lessons.avoid.extend((!self.lessons.avoid.contains(&node)).then_some(node));
            return Err(Failure::Unprovided { pod: id, want, attempts: 0 });
        }
        Ok(false)
    }

    /// Nothing is given to the claims of a gang that is not whole.
    pub(super) fn cancel_orders(&mut self) {
        for id in self.pods.restless(self.id) {
            self.pods.set_order(id, None);
            self.pods[id].awaits_since = None;
        }
    }
}
