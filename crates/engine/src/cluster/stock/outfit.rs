//! Gives pods their kits on a node, and follows the changes that spoil one.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fitting::Fitting;
use super::{Gear, Home, Kit, PoolId, Stock};
use crate::cluster::{ClaimId, Cluster, Node, NodeId};
use crate::{
    Access, Allocation, Effect, Exclusion, Item, Lease, Listing, Name, Pick, PodClaim, PodShape, PoolSpec, Shortage,
    Want,
};

/// More pods than this are not counted on one node.
const MOST_COUNTED: u32 = 1024;
/// A shared claim leaves items for no more than so many pods on one node.
const MOST_FORESEEN: u32 = 16;

/// The nodes by label and value, for the labels that one search has asked about.
#[derive(Default)]
pub struct Directory(FxHashMap<Name, FxHashMap<Name, Vec<NodeId>>>);

impl Stock {
    /// What a want's claim has already, if the want must or may make do with that.
    fn settled(&self, want: &Want, claim: Option<&Name>, node: &Node) -> Result<Option<Arc<Lease>>, Shortage> {
        let Some(account) = claim.and_then(|claim| self.accounts.get(claim)) else { return Ok(None) };
        let (lease, is_sound) = match (account.standing_record(), account.leases.first()) {
            (Some(record), _) => (record, record.picks.iter().all(|pick| self.is_usable(want, pick))),
            (None, Some((planned, _))) if want.shared.is_some() && !want.parts.is_empty() => {
                (planned, planned.picks.iter().all(|pick| self.can_be_given(want, pick)))
            }
            _ => return Ok(None),
        };
        match (node.is_within(&lease.access), is_sound) {
            (true, true) => Ok(Some(lease.clone())),
            // The caller takes back what a claim that is only this pod's has.
            _ if want.shared.is_none() => Ok(None),
            (false, _) => Err(Shortage::OutOfReach),
            (true, false) => Err(Shortage::Spoilt),
        }
    }

    /// Whether a new pod could run with what is on record: no other record has it, and no taint would evict the pod.
    fn is_usable(&self, want: &Want, pick: &Pick) -> bool {
        let Some(pool) = self.pool(&pick.pool) else { return true };
        let taints = pool.position(&pick.item).into_iter().flat_map(|at| &pool.spec.items[at].taints);
        let tolerations = || want.asks().filter(|ask| ask.name == pick.ask).flat_map(|ask| &ask.tolerations);
        let mut evicting = taints.filter(|taint| taint.effect == Effect::NoExecute);
        !pool.recorded.is_overdrawn(&pool.spec, pick) && evicting.all(|it| tolerations().any(|one| one.tolerates(it)))
    }

    /// Whether what is held for a plan could still be chosen.
    fn can_be_given(&self, want: &Want, pick: &Pick) -> bool {
        let found = self.pool(&pick.pool).and_then(|pool| Some((pool, pool.position(&pick.item)?)));
        let Some(((pool, at), ask)) = found.zip(want.asks().find(|ask| ask.name == pick.ask)) else { return false };
        let (item, mut passing) = (&pool.spec.items[at], SmallVec::from_slice(&[at]));
        pool.sift(&ask.criteria, &mut passing);
        pool.spec.listing == Listing::Complete
            && !passing.is_empty()
            && ask.portion(item).as_ref() == Some(&pick.portion)
            && ask.tolerates(item)
            && !pool.given.is_overdrawn(&pool.spec, pick)
    }
}

fn anything(_: usize, _: (usize, &Name), _: &Item) -> bool {
    true
}

impl Cluster {
    /// For how many of `most` pods a node has the items.
    pub(in crate::cluster) fn item_room(&self, id: NodeId, pod: &PodShape, most: u32) -> u32 {
        let node = &self.nodes[id];
        let Some(spec) = &node.spec else { return 0 };
        let mut open = SmallVec::<[&Want; 4]>::new();
        for want in &pod.wants {
            match self.stock.settled(want, want.shared.as_ref(), node) {
                Ok(settled) => open.extend(settled.is_none().then_some(&**want)),
                Err(_) => return 0,
            }
        }
        Fitting::new(&self.stock, id, (&node.name, spec), &open, &anything).count(most.min(MOST_COUNTED))
    }

    /// The kit of a pod with these `claims`. It keeps to the items of an `earlier` one if those will still do.
    pub fn outfit(&self, id: NodeId, pod: &PodShape, claims: &[PodClaim], earlier: &Kit) -> Result<Kit, Exclusion> {
        let node = &self.nodes[id];
        let Some(spec) = node.spec.as_ref().filter(|_| !pod.wants.is_empty()) else { return Ok(Kit::Empty) };
        let claim_of = |want: &Want| {
            want.shared.clone().or_else(|| claims.iter().find(|it| it.want == want.id).map(|it| it.name.clone()))
        };
        let (mut kit, mut open) = (Vec::new(), SmallVec::<[&Want; 4]>::new());
        for want in &pod.wants {
            let claim = claim_of(want);
            let settled = self.stock.settled(want, claim.as_ref(), node);
            let settled = settled.map_err(|shortage| Exclusion::Unmet(want.id.clone(), shortage))?;
            open.extend(settled.is_none().then_some(&**want));
            kit.push(settled.map(|lease| Gear { claim, lease, fallback: 0 }));
        }
        let was_taken = |_, (_, pool): (usize, &Name), item: &Item| {
            earlier.picks().any(|it| it.pool == *pool && it.item == item.name)
        };
        let search = |scope| {
            let mut fitting = Fitting::new(&self.stock, id, (&node.name, spec), &open, scope);
            let is_found = fitting.fit();
            (fitting, is_found)
        };
        let again = earlier.picks().next().map(|_| search(&was_taken)).filter(|(_, is_found)| *is_found);
        let (fitting, is_found) = again.unwrap_or_else(|| search(&anything));
        if !is_found {
            let (want, shortage) = fitting.shortage();
            return Err(Exclusion::Unmet(open[want].id.clone(), shortage));
        }
        for (index, gear) in kit.iter_mut().filter(|gear| gear.is_none()).enumerate() {
            // What is only waited for settles nothing for the other pods that name its claim.
            let claim = claim_of(open[index]).filter(|_| !open[index].parts.is_empty());
            *gear = fitting.lease(index).map(|(lease, fallback)| Gear { claim, lease, fallback });
        }
        Ok(Kit::Planned(kit.into()))
    }

    /// Those of a node's pools that a want looks in, each with its position among them all.
    pub fn pools_near(&self, id: NodeId, want: &Want) -> Vec<(usize, PoolId)> {
        let node = &self.nodes[id];
        let shelves = node.spec.as_ref().map(|spec| self.stock.shelves(id, &node.name, &spec.labels));
        let all = shelves.iter().flat_map(|all| all.iter().map(|shelf| shelf.pool).enumerate());
        all.filter(|(_, pool)| want.asks().any(|ask| ask.family == self.stock.pools[*pool].spec.family)).collect()
    }

    /// What a shared want would get on a node, from the pool at the position `first` on. It leaves what the pod's other
    /// wants need, for as many as it can of `most` pods.
    pub fn lease_on(&self, id: NodeId, (pod, most): (&PodShape, u32), want: &Want, first: usize) -> Option<Arc<Lease>> {
        let node = &self.nodes[id];
        let is_open = |it: &&Want| {
            it.shared != want.shared && matches!(self.stock.settled(it, it.shared.as_ref(), node), Ok(None))
        };
        let (own, shared): (Vec<_>, Vec<_>) =
            pod.wants.iter().map(|it| &**it).filter(is_open).partition(|it| it.shared.is_none());
        let scope = |want: usize, (position, _): (usize, &Name), _: &Item| want > 0 || position >= first;
        let lease = |pods: u32| {
            let wants = [&[want][..], &shared, &own.repeat(pods as usize)].concat();
            let mut fitting = Fitting::new(&self.stock, id, (&node.name, node.spec.as_ref()?), &wants, &scope);
            fitting.fit().then(|| fitting.lease(0))?.map(|(lease, _)| lease)
        };
        (1..=if own.is_empty() { 1 } else { most.min(MOST_FORESEEN) }).map_while(lease).last()
    }

    /// The nodes from which something can be used, and how many were looked at.
    pub fn nodes_within(&self, access: &Access, directory: &mut Directory) -> (Vec<NodeId>, usize) {
        let (mut all, mut indexed) = (Vec::new(), 0);
        for home in Home::of(access) {
            match home {
                Home::Node(name) => all.extend(self.find_node(&name)),
                Home::Anywhere => all.extend(self.nodes.iter().map(|(id, _)| id)),
                Home::Label(key, value) => {
                    let by_value = directory.0.entry(key.clone()).or_insert_with(|| {
                        indexed += self.node_count();
                        self.nodes_by(&key)
                    });
                    all.extend(by_value.get(&value).into_iter().flatten());
                }
            }
        }
        let looks = indexed + all.len();
        all.retain(|id| self.nodes[*id].is_within(access));
        all.sort_unstable();
        all.dedup();
        (all, looks)
    }

    fn nodes_by(&self, key: &Name) -> FxHashMap<Name, Vec<NodeId>> {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        let values = self.nodes.iter().filter_map(|(id, node)| Some((id, node.spec.as_ref()?.labels.get(key)?)));
        values.for_each(|(id, value)| all.entry(value.clone()).or_default().push(id));
        all
    }

    /// Gives a claim another kit.
    pub fn equip(&mut self, id: ClaimId, kit: Kit) {
        if self.claims[id].kit == kit {
            return;
        }
        self.stock.take(&kit);
        let old = std::mem::replace(&mut self.claims[id].kit, kit);
        self.stock.release(&old);
        let is_kept = |gear: &Gear| {
            let on_record = gear.claim.as_ref().and_then(|claim| self.stock.record(claim));
            self.claims[id].kit.gear().map(|new| &new.lease).chain(on_record).any(|it| it.picks == gear.lease.picks)
        };
        self.changes.restocked |= !old.gear().all(is_kept);
        _ = if matches!(self.claims[id].kit, Kit::Planned(_)) {
            self.equipped.insert(id)
        } else {
            self.equipped.remove(&id)
        };
    }

    pub fn set_pool(&mut self, name: &Name, spec: Option<Arc<PoolSpec>>) {
        if self.stock.set_pool(name, spec, &self.node_ids) {
            self.doubt_kits(|gear| gear.lease.picks.iter().any(|pick| pick.pool == *name));
            self.changes.restocked = true;
        }
    }

    pub fn set_allocation(&mut self, claim: &Name, allocation: Option<Allocation>) {
        let (old, new) = (self.stock.record(claim).cloned(), allocation.as_ref().map(|it| it.lease.clone()));
        if !self.stock.set_record(claim, allocation) {
            return;
        }
        let is_near = |pick: &Pick| new.iter().flat_map(|it| &it.picks).any(|other| other.pool == pick.pool);
        self.doubt_kits(|gear| gear.claim.as_ref() == Some(claim) || gear.lease.picks.iter().any(is_near));
        // With fewer users, fewer victims free it.
        self.changes.restocked |= old.is_some();
        self.changes.crowded = true;
    }

    fn doubt_kits(&mut self, is_affected: impl Fn(&Gear) -> bool) {
        let claims = self.equipped.iter().map(|id| &self.claims[*id]);
        self.suspects.extend(claims.filter(|claim| claim.kit.gear().any(&is_affected)).map(|claim| claim.node));
    }
}
