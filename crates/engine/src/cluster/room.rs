//! What nodes have free, and how many pods of a shape that is room for.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Appetite, Cluster, Eligible, Holder, Kit, Node, NodeId, ResourceId, Scarcity, Spot, Tree};
use crate::store::Id;
use crate::{Amount, Exclusion, Headroom, Lock, MAX_GANG_PODS, Measure, Name, PodShape, Points, Total};

/// A pod shape with its request in the cluster's own terms.
#[derive(Debug, Default)]
pub struct Shape {
    pub pod: Arc<PodShape>,
    /// Amounts above zero, accelerators first.
    pub request: SmallVec<[(ResourceId, Amount); 4]>,
    pub accelerators: Total,
    /// These two are its taste.
    pub scores: Vec<(Points, Measure<ResourceId>)>,
    pub headroom: Vec<Headroom<ResourceId>>,
}

impl Shape {
    pub fn appetite(&self) -> Appetite {
        if self.accelerators > 0 || !self.scores.is_empty() { Appetite::Accelerated } else { Appetite::Plain }
    }
}

/// Orders nodes: the least sought first, then the fullest, by free accelerators and then by free processor time.
pub type Fullness = (Scarcity, Total, Total, Name);

/// The resource that orders nodes whose accelerators are equally full.
pub(super) const PROCESSOR: &str = "cpu";

impl Cluster {
    pub fn resource(&mut self, name: &Name) -> ResourceId {
        self.resources.find(name).unwrap_or_else(|| {
            let id = self.resources.intern(name);
            if self.policy.is_accelerator(name) {
                self.accelerators.push(id);
            }
            id
        })
    }

    pub fn is_accelerator(&self, resource: ResourceId) -> bool {
        self.accelerators.contains(&resource)
    }

    pub fn resource_name(&self, id: ResourceId) -> &Name {
        self.resources.name(id)
    }

    pub fn shape(&mut self, pod: Arc<PodShape>) -> Arc<Shape> {
        let asked = pod.request.iter().filter(|(_, amount)| *amount > 0);
        let mut request: SmallVec<_> = asked.map(|(name, amount)| (self.resource(name), amount)).collect();
        request.sort_by_key(|(id, _)| !self.accelerators.contains(id));
        let accelerators = request.iter().filter(|(id, _)| self.accelerators.contains(id));
        let accelerators = accelerators.map(|(_, amount)| Total::from(*amount)).sum();
        let (mut scores, mut headroom) = (Vec::new(), Vec::new());
        if let Some(taste) = &pod.taste {
            scores.extend(taste.scores.iter().map(|(points, each)| (*points, each.map(|name| self.resource(name)))));
            headroom.extend(taste.headroom.iter().map(|Headroom { resource, amount, per_idle }| Headroom {
                resource: self.resource(resource),
                amount: *amount,
                per_idle: self.resource(per_idle),
            }));
        }
        Arc::new(Shape { pod, request, accelerators, scores, headroom })
    }

    /// What all nodes have in all.
    pub fn capacity(&self, resource: ResourceId) -> Total {
        self.capacity.value(resource)
    }

    /// Negative where the node is overdrawn.
    pub fn free(&self, node: NodeId, resource: ResourceId) -> Total {
        self.free.get(resource).map_or(0, |column| column.value(node))
    }

    /// What is free, less what pods of a shape leave for others.
    pub fn usable(&self, node: NodeId, resource: ResourceId, shape: &Shape) -> Total {
        let rules = shape.headroom.iter().filter(|rule| rule.resource == resource);
        let left = rules.map(|rule| self.free(node, rule.per_idle).max(0).saturating_mul(rule.amount.max(0).into()));
        left.max().map_or(self.free(node, resource), |left| self.free(node, resource).saturating_sub(left))
    }

    /// The sum of what the nodes in a spot have free.
    pub fn free_in(&self, tree: &Tree, spot: Spot, resource: ResourceId) -> Total {
        match spot {
            Spot::Node(node) => self.free(node, resource).max(0),
            Spot::Domain(domain) => tree.free(domain, resource),
        }
    }

    pub fn free_accelerators(&self, tree: &Tree, spot: Spot) -> Total {
        self.accelerators.iter().map(|resource| self.free_in(tree, spot, *resource)).sum()
    }

    /// How many more pods of a shape a node has room for, going by resources, locks and items.
    pub fn room(&self, node: NodeId, shape: &Shape) -> u32 {
        let pods = self.room_but_for_items(node, shape);
        if shape.pod.wants.is_empty() || pods == 0 { pods } else { self.item_room(node, &shape.pod, pods) }
    }

    pub fn room_but_for_items(&self, node: NodeId, shape: &Shape) -> u32 {
        let mut pods = MAX_GANG_PODS as Amount;
        for &(resource, amount) in &shape.request {
            let free = Amount::try_from(self.usable(node, resource, shape).max(0)).unwrap_or(Amount::MAX);
            if free < amount {
                return 0;
            }
            pods = pods.min(free / amount);
        }
        let (locks, pods) = (&shape.pod.locks, pods as u32);
        if locks.is_empty() { pods } else { pods.min(self.lock_room(node, locks)) }
    }

    fn lock_room(&self, node: NodeId, locks: &[Lock]) -> u32 {
        if self.locked_out(node, locks).is_some() {
            return 0;
        } else if locks.iter().any(|lock| lock.clashes(lock)) {
            return 1;
        }
        let node = &self.nodes[node];
        let room = |(driver, limit): &(Name, u32)| {
            let each = Some(own_attachments(locks, driver)).filter(|each| *each > 0)?;
            let shared = attached(node.locks.iter().chain(locks), driver).len();
            Some((*limit as usize).saturating_sub(shared + own_attachments(&node.locks, driver)) / each)
        };
        node.spec
            .iter()
            .flat_map(|spec| &spec.attach_limits)
            .filter_map(room)
            .min()
            .map_or(u32::MAX, |pods| pods as u32)
    }

    /// Why [`Self::room`] is zero, if it is.
    pub fn lacks(&self, node: NodeId, shape: &Shape) -> Option<Exclusion> {
        let short =
            shape.request.iter().find(|(resource, amount)| self.usable(node, *resource, shape) < Total::from(*amount));
        let short = short.map(|(resource, _)| Exclusion::Insufficient(self.resource_name(*resource).clone()));
        short
            .or_else(|| self.locked_out(node, &shape.pod.locks))
            .or_else(|| self.outfit(node, &shape.pod, &[], &Kit::Empty).err())
    }

    fn locked_out(&self, node: NodeId, wanted: &[Lock]) -> Option<Exclusion> {
        let node = &self.nodes[node];
        if let Some(lock) = wanted.iter().find(|lock| node.locks.iter().any(|held| held.clashes(lock))) {
            return Some(match lock {
                Lock::Port { port, .. } => Exclusion::HostPort(*port),
                _ => Exclusion::VolumeInUse,
            });
        }
        let overdrawn = |(driver, limit): &(Name, u32)| {
            let (held, own) = (attached(&node.locks, driver), attached(wanted, driver));
            let new = own.iter().filter(|volume| !held.contains(volume)).count() + own_attachments(wanted, driver);
            // Where a pod that is yet to come waits for an attachment, even a volume that is shared is in its way.
            let awaited =
                || attached(&node.imagined_locks, driver).len() + own_attachments(&node.imagined_locks, driver);
            // Slots with one volume must not vouch for each other.
            let is_in_use = |volume: &&Name| self.attached_for_pods(node, driver).contains(volume);
            let rides_along = || new == 0 && (own.is_empty() || (awaited() == 0 && own.iter().all(is_in_use)));
            held.len() + own_attachments(&node.locks, driver) + new > *limit as usize && !rides_along()
        };
        node.spec.as_ref()?.attach_limits.iter().any(overdrawn).then_some(Exclusion::AttachLimit)
    }

    fn attached_for_pods<'a>(&'a self, node: &Node, driver: &Name) -> Vec<&'a Name> {
        let claims = node.claims.iter().map(|claim| &self.claims[*claim]);
        let pods = claims.filter(|claim| !claim.lifted && matches!(claim.holder, Holder::Pod(_) | Holder::Leaver));
        attached(pods.flat_map(|claim| &claim.shape.pod.locks), driver)
    }

    /// Whether a node has more volumes than it may. It then has room only for pods that need no other.
    pub(super) fn is_past_an_attach_limit(&self, node: NodeId) -> bool {
        let Node { spec, locks, .. } = &self.nodes[node];
        let is_past = |(driver, limit): &(Name, u32)| {
            attached(locks, driver).len() + own_attachments(locks, driver) > *limit as usize
        };
        spec.iter().flat_map(|spec| &spec.attach_limits).any(is_past)
    }

    /// Takes one pod's room on a node, whether or not it is there.
    pub fn take(&mut self, node: NodeId, shape: &Shape) {
        for &(resource, amount) in &shape.request {
            self.adjust(node, resource, -Total::from(amount));
        }
        self.nodes[node].locks.extend(shape.pod.locks.iter().cloned());
    }

    /// Undoes [`Self::take`].
    pub fn give_back(&mut self, node: NodeId, shape: &Shape) {
        for &(resource, amount) in &shape.request {
            self.adjust(node, resource, Total::from(amount));
        }
        remove_each(&mut self.nodes[node].locks, &shape.pod.locks);
    }

    /// Changes what a node has free.
    pub fn adjust(&mut self, node: NodeId, resource: ResourceId, change: Total) {
        let free = self.free.entry(resource).entry(node);
        // An overdrawn node must not hide its neighbours' room, so sums count it as zero.
        let counted = (*free + change).max(0) - (*free).max(0);
        *free += change;
        self.ladders.touch(node);
        if counted != 0 {
            self.trees.iter_mut().for_each(|tree| tree.adjust(node, resource, counted));
        }
    }

    /// Files a node under its present fullness. Trials do not, so within one the order is that of its start.
    pub(super) fn refile(&mut self, id: NodeId) {
        if let Some(old) = self.nodes[id].fullness.take() {
            self.by_fullness.remove(&old);
        }
        if self.nodes[id].spec.is_some() {
            let accelerators = self.free_accelerators(self.tree(Self::flat()), Spot::Node(id));
            let (processor, name) = (self.free(id, ResourceId::new(0)), self.nodes[id].name.clone());
            let fullness = (self.niches.scarcity(id), accelerators, processor, name);
            self.by_fullness.insert(fullness.clone(), id);
            self.nodes[id].fullness = Some(fullness);
        }
        self.rerank(id);
    }

    /// The nodes of a spot in order of [`Fullness`], less some that are not eligible or have no room. At the root this is
    /// lazy, so a small gang looks at few nodes.
    pub fn fullest_first<'a>(
        &'a self,
        tree: &Tree,
        spot: Spot,
        (shape, eligible): (&Shape, &'a Eligible),
    ) -> Box<dyn Iterator<Item = NodeId> + 'a> {
        if spot != tree.root() {
            let mut nodes = tree.nodes(spot);
            nodes.sort_by_key(|id| &self.nodes[*id].fullness);
            return Box::new(nodes.into_iter());
        }
        let processor = shape.request.iter().find(|(resource, _)| *resource == ResourceId::new(0));
        let processor = processor.map_or(Total::MIN, |(_, amount)| Total::from(*amount));
        // Lifting a claim frees room that the index does not know of.
        let least = if self.lifted == 0 { (shape.accelerators, processor) } else { (0, Total::MIN) };
        Box::new(self.niches.among(eligible).flat_map(move |scarcity| self.with_at_least(scarcity, least)))
    }

    fn with_at_least(
        &self,
        scarcity: Scarcity,
        (accelerators, processor): (Total, Total),
    ) -> impl Iterator<Item = NodeId> {
        let from = move |accelerators| self.by_fullness.range((scarcity, accelerators, processor, Name::default())..);
        let mut rest = from(accelerators);
        std::iter::from_fn(move || {
            loop {
                match rest.next().filter(|((other, ..), _)| *other == scarcity)? {
                    ((_, accelerators, free, _), _) if *free < processor => rest = from(*accelerators),
                    (_, id) => return Some(*id),
                }
            }
        })
    }
}

/// The distinct volumes of one driver among some locks.
fn attached<'a>(locks: impl IntoIterator<Item = &'a Lock>, of: &Name) -> Vec<&'a Name> {
    let volumes = locks.into_iter().filter_map(|lock| match lock {
        Lock::Attachment { driver, volume } if driver == of => Some(volume),
        _ => None,
    });
    let mut volumes: Vec<&Name> = volumes.collect();
    volumes.sort();
    volumes.dedup();
    volumes
}

fn own_attachments(locks: &[Lock], of: &Name) -> usize {
    locks.iter().filter(|lock| matches!(lock, Lock::OwnAttachment { driver } if driver == of)).count()
}

pub(super) fn remove_each(held: &mut Vec<Lock>, locks: &[Lock]) {
    for lock in locks {
        if let Some(index) = held.iter().rposition(|other| other == lock) {
            held.remove(index);
        }
    }
}
