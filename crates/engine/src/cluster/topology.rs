//! A tree of domains over nodes, each domain with the sum of its nodes' free resources.

use std::cmp::Ordering;

use super::{NodeId, ResourceId};
use crate::store::{Dense, Slab, id};
use crate::{Form, Labels, Name, TopologySpec, Total};

id!(DomainId);

/// The height of a domain: nodes are at 0, and a parent is higher than its children.
pub type Tier = usize;

/// A place in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Spot {
    Node(NodeId),
    Domain(DomainId),
}

struct Domain {
    name: Name,
    tier: Tier,
    parent: Option<DomainId>,
    /// In order of name, which is the order of ranks and the last word in every tie.
    children: Vec<(Name, Spot)>,
    free: Dense<ResourceId, Total>,
}

impl Domain {
    fn new(name: Name, tier: Tier, parent: Option<DomainId>) -> Self {
        Self { name, tier, parent, children: Vec::new(), free: Dense::default() }
    }

    fn position(&self, child: &Name) -> Result<usize, usize> {
        self.children.binary_search_by(|(name, _)| name.cmp(child))
    }
}

pub struct Tree {
    /// `None` for a topology that does not exist, whose tree has no nodes.
    spec: Option<TopologySpec>,
    domains: Slab<DomainId, Domain>,
    root: DomainId,
    homes: Dense<NodeId, Option<DomainId>>,
}

impl Tree {
    pub fn new(spec: Option<TopologySpec>) -> Self {
        let mut domains = Slab::default();
        let tier = spec.as_ref().map_or(0, |spec| spec.levels.len()) + 1;
        let root = domains.insert(Domain::new(Name::default(), tier, None));
        Self { spec, domains, root, homes: Dense::default() }
    }

    pub fn spec(&self) -> Option<&TopologySpec> {
        self.spec.as_ref()
    }

    pub fn root(&self) -> Spot {
        Spot::Domain(self.root)
    }

    pub fn tier_of(&self, level: &Name) -> Option<Tier> {
        let spec = self.spec.as_ref()?;
        let above_nodes = spec.levels.iter().rev().position(|name| name == level).map(|index| index + 1);
        above_nodes.or((spec.node_level.as_ref() == Some(level)).then_some(0))
    }

    /// The inverse of [`Self::tier_of`].
    pub fn level(&self, tier: Tier) -> Option<&Name> {
        let spec = self.spec.as_ref()?;
        tier.checked_sub(1).map_or(spec.node_level.as_ref(), |index| spec.levels.iter().rev().nth(index))
    }

    /// Whether a node with these labels belongs in the tree.
    fn takes(&self, labels: &Labels) -> bool {
        let has_all = |spec: &TopologySpec| spec.levels.iter().all(|level| labels.get(level).is_some());
        self.is_uneven() || self.spec.as_ref().is_some_and(has_all)
    }

    pub fn is_uneven(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.form == Form::Uneven)
    }

    /// Adds a node that has nothing free, if it belongs.
    pub fn attach(&mut self, node: NodeId, name: &Name, labels: &Labels) {
        let Some(spec) = self.spec.as_ref().filter(|_| self.takes(labels)) else { return };
        let mut parent = self.root;
        // No label's value has brackets.
        let own = || Name::from(format!("({name})"));
        for value in &spec.levels.iter().map(|level| labels.get(level).cloned().unwrap_or_else(own)).collect::<Vec<_>>()
        {
            let index = self.domains[parent].position(value).unwrap_or_else(|index| {
                let child = Domain::new(value.clone(), self.domains[parent].tier - 1, Some(parent));
                let child = Spot::Domain(self.domains.insert(child));
                self.domains[parent].children.insert(index, (value.clone(), child));
                index
            });
            if let Spot::Domain(child) = self.domains[parent].children[index].1 {
                parent = child;
            }
        }
        let (Ok(index) | Err(index)) = self.domains[parent].position(name);
        self.domains[parent].children.insert(index, (name.clone(), Spot::Node(node)));
        *self.homes.entry(node) = Some(parent);
    }

    /// Removes a node that has nothing free, and the domains that this empties.
    pub fn detach(&mut self, node: NodeId, name: &Name) {
        let mut gone = name.clone();
        let mut next = self.homes.entry(node).take();
        while let Some(id) = next {
            let domain = &mut self.domains[id];
            if let Ok(index) = domain.position(&gone) {
                domain.children.remove(index);
            }
            next = domain.parent.filter(|_| domain.children.is_empty());
            if next.is_some() {
                gone = self.domains.remove(id).name;
            }
        }
    }

    /// Follows a change in what a node has free.
    pub fn adjust(&mut self, node: NodeId, resource: ResourceId, change: Total) {
        let mut next = self.homes.value(node);
        while let Some(id) = next {
            *self.domains[id].free.entry(resource) += change;
            next = self.domains[id].parent;
        }
    }

    pub fn free(&self, domain: DomainId, resource: ResourceId) -> Total {
        self.domains[domain].free.value(resource)
    }

    pub fn name(&self, domain: DomainId) -> &Name {
        &self.domains[domain].name
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.homes.value(node).is_some()
    }

    pub fn tier(&self, spot: Spot) -> Tier {
        match spot {
            Spot::Node(_) => 0,
            Spot::Domain(id) => self.domains[id].tier,
        }
    }

    pub fn children(&self, domain: DomainId) -> impl Iterator<Item = Spot> {
        self.domains[domain].children.iter().map(|(_, spot)| *spot)
    }

    /// A spot and all that is above it, narrowest first.
    pub fn lineage(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        std::iter::successors(Some(spot), |spot| match *spot {
            Spot::Node(node) => self.homes.value(node).map(Spot::Domain),
            Spot::Domain(id) => self.domains[id].parent.map(Spot::Domain),
        })
    }

    pub fn contains(&self, outer: Spot, inner: Spot) -> bool {
        self.lineage(inner).any(|spot| spot == outer)
    }

    /// The widest spot around a node that is no higher than `tier`.
    pub fn around(&self, node: NodeId, tier: Tier) -> Spot {
        self.lineage(Spot::Node(node)).take_while(|spot| self.tier(*spot) <= tier).last().unwrap_or(Spot::Node(node))
    }

    /// Visits the widest spots inside `within` that are no higher than `tier`, skipping domains that `enter` refuses.
    pub fn walk(&self, within: Spot, tier: Tier, enter: &impl Fn(DomainId) -> bool, visit: &mut impl FnMut(Spot)) {
        match within {
            Spot::Domain(id) if !enter(id) => {}
            Spot::Domain(id) if self.domains[id].tier > tier => {
                self.children(id).for_each(|child| self.walk(child, tier, enter, visit));
            }
            spot => visit(spot),
        }
    }

    /// The nodes inside a spot, in tree order.
    pub fn nodes(&self, within: Spot) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        self.walk(within, 0, &|_| true, &mut |spot| {
            if let Spot::Node(node) = spot {
                nodes.push(node);
            }
        });
        nodes
    }

    /// The order of two nodes in the tree, if they are in different domains.
    pub fn compare(&self, a: NodeId, b: NodeId) -> Ordering {
        let (mut ours, mut theirs, mut order) = (self.homes.value(a), self.homes.value(b), Ordering::Equal);
        while let Some((a, b)) = ours.zip(theirs).filter(|(a, b)| a != b) {
            let (a, b) = (&self.domains[a], &self.domains[b]);
            (ours, theirs) = (a.parent, b.parent);
            if ours == theirs {
                order = a.name.cmp(&b.name);
            }
        }
        order
    }

    /// The names of the domains around a node, widest first.
    pub fn path(&self, node: NodeId) -> Vec<&Name> {
        let domains = self.lineage(Spot::Node(node)).filter_map(|spot| match spot {
            Spot::Node(_) => None,
            Spot::Domain(id) => Some(self.name(id)),
        });
        let mut path: Vec<&Name> = domains.collect();
        path.reverse();
        path
    }
}
