//! The cluster and the ledger as they will be, and the limits that this puts on the present.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Booking, End, Tenants};
use crate::cluster::{ClaimId, Cluster, NodeId, ResourceId, Shape};
use crate::demand::Demand;
use crate::quota::{AccountId, Credit, Currency, Ledger, Shift};
use crate::store::Id;
use crate::{Awaited, GangId, PodShape, Total};

/// How a later time differs from now. The default is now. It holds good until the ledger or a claim changes.
#[derive(Clone, Default)]
pub struct Moment {
    gone: Vec<ClaimId>,
    pub booked: Vec<Arc<Booking>>,
    pub shift: Shift,
}

impl Moment {
    /// Once all that is leaving has gone and the preemptors have started, but for one of them and its victims.
    pub fn soon(tenants: Tenants, except: Option<GangId>) -> Self {
        let mut books = tenants.ledger.books();
        let goes = |gang: Option<GangId>| except.is_none() || tenants.evictor(gang) != except;
        for run in tenants.roster.stopping.keys().filter(|id| goes(Some(*id))).filter_map(|id| tenants.run(id)) {
            books.refund(run.account, &run.bill());
        }
        let preemptors = tenants.reservations.preemptors.values().map(|reservation| &reservation.booking);
        let booked: Vec<_> = preemptors.filter(|booking| Some(booking.gang) != except).cloned().collect();
        booked.iter().for_each(|booking| books.charge(booking.account, &booking.bill));
        let gone = tenants.pods.leaving_claims().filter(|(gang, _)| goes(*gang)).map(|(_, claim)| claim);
        Self { gone: gone.collect(), booked, shift: books.into_shift() }
    }

    /// The same moment with nothing said about nodes.
    pub fn of_quota(shift: Shift) -> Self {
        Self { shift, ..Self::default() }
    }

    pub fn book(&mut self, ledger: &Ledger, booking: Arc<Booking>) {
        self.charge(ledger, &booking);
        self.booked.push(booking);
    }

    pub fn charge(&mut self, ledger: &Ledger, booking: &Booking) {
        let mut books = ledger.shifted(&self.shift);
        books.charge(booking.account, &booking.bill);
        self.shift = books.into_shift();
    }

    pub fn refund(&mut self, ledger: &Ledger, booking: &Booking) {
        let mut books = ledger.shifted(&self.shift);
        books.refund(booking.account, &booking.bill);
        self.shift = books.into_shift();
    }

    /// Once some gangs have ended as well.
    pub fn after(&self, tenants: Tenants, awaited: &Awaited) -> Self {
        let mut books = tenants.ledger.shifted(&self.shift);
        let (mut gone, mut booked) = (self.gone.clone(), self.booked.clone());
        for (id, run) in tenants.awaited(awaited) {
            books.refund(run.account, &run.bill());
            gone.extend(tenants.claims(id));
        }
        for booking in booked.extract_if(.., |booking| awaited.includes(booking.gang, booking.end)) {
            books.refund(booking.account, &booking.bill);
        }
        Self { gone, booked, shift: books.into_shift() }
    }

    /// The steps that it takes to enter.
    pub fn steps(&self) -> u64 {
        10 * (self.gone.len() + self.booked.iter().map(|booking| booking.pods.len()).sum::<usize>()) as u64
    }
}

/// Keeps some bookings sound at their moment.
#[derive(Clone)]
pub struct Guard {
    pub bookings: Vec<Arc<Booking>>,
    /// `None` for the preemptors' guard.
    pub awaited: Option<Awaited>,
    pub shift: Shift,
    /// The roots and currencies of the bookings, in order.
    currencies: Vec<(AccountId, Currency)>,
    nodes: FixedBitSet,
    /// How much more is free at that moment than now, of what the bookings take on each of their nodes.
    gains: Vec<(NodeId, ResourceId, Total)>,
}

impl Guard {
    fn new(
        cluster: &Cluster,
        ledger: &Ledger,
        moment: Moment,
        bookings: Vec<Arc<Booking>>,
        awaited: Option<Awaited>,
    ) -> Self {
        let pods = || bookings.iter().flat_map(|booking| &booking.pods);
        let nodes: FixedBitSet = pods().map(|(node, ..)| node.index()).collect();
        let asked =
            pods().flat_map(|(node, shape, _)| shape.request.iter().map(|(resource, _)| ((*node, *resource), 0)));
        let mut gains: FxHashMap<(NodeId, ResourceId), Total> = asked.collect();
        let gone = moment.gone.iter().map(|claim| cluster.claim(*claim)).map(|claim| (claim.node, &claim.shape, 1));
        let come = moment.booked.iter().flat_map(|booking| &booking.pods).map(|(node, shape, _)| (*node, shape, -1));
        for (node, shape, sign) in gone.chain(come).filter(|(node, ..)| nodes.contains(node.index())) {
            for (resource, amount) in &shape.request {
                gains.entry((node, *resource)).and_modify(|gain| *gain += sign * Total::from(*amount));
            }
        }
        let currencies = bookings.iter().filter_map(|booking| Some((ledger.root(booking.account)?, &booking.bill)));
        let mut currencies: Vec<_> =
            currencies.flat_map(|(root, bill)| bill.iter().map(move |item| (root, item.0))).collect();
        currencies.sort_unstable();
        let gains = gains.into_iter().map(|((node, resource), gain)| (node, resource, gain)).collect();
        Self { bookings, awaited, shift: moment.shift, currencies, nodes, gains }
    }

    /// Whether a gang that ends at this time is gone at the guard's moment.
    pub fn awaits(&self, gang: GangId, end: End) -> bool {
        self.awaited.as_ref().is_some_and(|awaited| awaited.includes(gang, end))
    }

    pub fn has_node(&self, node: NodeId) -> bool {
        self.nodes.contains(node.index())
    }

    /// Whether a queue's use of a currency could take what the bookings need.
    pub fn keeps(&self, ledger: &Ledger, queue: AccountId, currency: Currency) -> bool {
        ledger.root(queue).is_some_and(|root| self.currencies.binary_search(&(root, currency)).is_ok())
    }

    /// The same guard for a booking that is free to move to other nodes.
    pub fn of_quota_alone(&self) -> Self {
        let (bookings, nodes, gains) = Default::default();
        Self {
            bookings,
            nodes,
            gains,
            awaited: self.awaited.clone(),
            shift: self.shift.clone(),
            currencies: self.currencies.clone(),
        }
    }

    /// Whether there would be too little for the bookings if a newcomer stayed until their moment.
    pub fn is_crossed_by(&self, cluster: &Cluster, ledger: &Ledger, newcomer: &Booking) -> bool {
        let mut taken: FxHashMap<(NodeId, ResourceId), Total> = FxHashMap::default();
        for (node, shape, _) in newcomer.pods.iter().filter(|(node, ..)| self.has_node(*node)) {
            shape
                .request
                .iter()
                .for_each(|(resource, amount)| *taken.entry((*node, *resource)).or_default() += Total::from(*amount));
        }
        let overdraws = |&(node, resource, gain): &(NodeId, ResourceId, Total)| {
            taken.get(&(node, resource)).is_some_and(|taken| *taken > cluster.free(node, resource) + gain)
        };
        let mut contended =
            newcomer.bill.iter().filter(|(currency, _)| self.keeps(ledger, newcomer.account, *currency));
        contended.any(|item| ledger.shifted(&self.shift).lacking(newcomer.account, &[*item]).is_some())
            || self.gains.iter().any(overdraws)
            || self.shares_items_with(newcomer)
    }

    fn shares_items_with(&self, newcomer: &Booking) -> bool {
        let picks = newcomer.pods.iter().flat_map(|(.., kit)| kit.picks());
        let items: FxHashSet<_> =
            picks.filter(|pick| pick.portion.is_missed()).map(|pick| (&pick.pool, &pick.item)).collect();
        let mut kept = self.bookings.iter().flat_map(|booking| &booking.pods).flat_map(|(.., kit)| kit.picks());
        !items.is_empty() && kept.any(|pick| pick.portion.is_missed() && items.contains(&(&pick.pool, &pick.item)))
    }
}

/// The guards of all reservations.
pub struct Horizon {
    pub soon: Arc<Moment>,
    pub preemptors: Option<Arc<Guard>>,
    pub holds: Vec<Arc<Guard>>,
}

impl Horizon {
    pub fn new(cluster: &Cluster, tenants: Tenants, except: Option<GangId>) -> Self {
        let (ledger, soon) = (tenants.ledger, Moment::soon(tenants, except));
        let guard = |moment, bookings, awaited| Arc::new(Guard::new(cluster, ledger, moment, bookings, awaited));
        let preemptors = (!soon.booked.is_empty()).then(|| guard(soon.clone(), soon.booked.clone(), None));
        let mut base = soon.clone();
        let holds = tenants.reservations.holds.iter().map(|hold| {
            let (booking, mut due) = (&hold.reservation.booking, base.after(tenants, &hold.awaited));
            due.book(ledger, booking.clone());
            base.book(ledger, booking.clone());
            guard(due, vec![booking.clone()], Some(hold.awaited.clone()))
        });
        Self { holds: holds.collect(), preemptors, soon: Arc::new(soon) }
    }
}

/// When a gang would start, and the later moments that it must fit as well. The default is now, with no regard for any.
#[derive(Clone, Default)]
pub struct View {
    pub moment: Arc<Moment>,
    pub guards: Vec<Arc<Guard>>,
}

impl View {
    pub fn at(moment: Moment) -> Self {
        Self { moment: Arc::new(moment), guards: Vec::new() }
    }

    /// The most that a queue can have of a currency, at the start and at every later moment.
    pub fn available(&self, ledger: &Ledger, queue: AccountId, currency: Currency) -> Total {
        self.available_on(ledger, queue, currency, |credit| credit)
    }

    /// The same on other terms.
    pub fn available_on(
        &self,
        ledger: &Ledger,
        queue: AccountId,
        currency: Currency,
        terms: fn(Credit) -> Credit,
    ) -> Total {
        let later = self.guards.iter().filter(|guard| guard.keeps(ledger, queue, currency)).map(|guard| &guard.shift);
        let available = |shift| terms(ledger.shifted(shift).credit(queue, currency)).available().max(0);
        later.map(available).fold(available(&self.moment.shift), Total::min)
    }

    /// Makes the cluster look as it does to a gang in this view, until the scene is left.
    pub fn enter(&self, cluster: &mut Cluster, demand: Option<&Demand>) -> Scene {
        let gains = self.guards.iter().flat_map(|guard| &guard.gains);
        let limits: Vec<_> =
            gains.map(|&(node, resource, gain)| (node, resource, cluster.free(node, resource) + gain)).collect();
        let mut scene = Scene { moment: self.moment.clone(), ..Scene::default() };
        self.moment.gone.iter().for_each(|claim| cluster.lift(*claim));
        self.moment.booked.iter().for_each(|booking| scene.book(cluster, booking));
        for (node, resource, limit) in limits {
            let excess = cluster.free(node, resource) - limit;
            if excess > 0 {
                cluster.adjust(node, resource, -excess);
                scene.cuts.push((node, resource, excess));
            }
        }
        // The limits cover amounts. Ports, items and the like take a pod that asks for nothing else.
        let is_picky = demand.is_some_and(|demand| demand.sets.iter().any(|set| excludes_others(&set.shape.pod)));
        let pods = self.guards.iter().flat_map(|guard| &guard.bookings).flat_map(|booking| &booking.pods);
        for (node, shape, kit) in pods.filter(|(_, shape, _)| is_picky || excludes_others(&shape.pod)) {
            let weightless = Shape { pod: shape.pod.clone(), ..Shape::default() };
            scene.ghosts.push(cluster.imagine(*node, Arc::new(weightless), kit.clone()));
        }
        scene
    }
}

fn excludes_others(pod: &PodShape) -> bool {
    !(pod.locks.is_empty()
        && pod.wants.is_empty()
        && pod.peers.anti_affinity.is_empty()
        && pod.peers.sole_volumes.is_empty())
}

/// What must be undone to leave a view.
#[derive(Default)]
#[must_use]
pub struct Scene {
    moment: Arc<Moment>,
    booked: BTreeMap<GangId, Vec<ClaimId>>,
    ghosts: Vec<ClaimId>,
    cuts: Vec<(NodeId, ResourceId, Total)>,
}

impl Scene {
    pub fn book(&mut self, cluster: &mut Cluster, booking: &Booking) {
        let claims = booking.pods.iter().map(|(node, shape, kit)| cluster.imagine(*node, shape.clone(), kit.clone()));
        self.booked.entry(booking.gang).or_default().extend(claims);
    }

    pub fn unbook(&mut self, cluster: &mut Cluster, gang: GangId) {
        self.booked.remove(&gang).into_iter().flatten().for_each(|claim| cluster.dismiss(claim));
    }

    pub fn claims_of(&self, gang: GangId) -> &[ClaimId] {
        self.booked.get(&gang).map_or(&[], Vec::as_slice)
    }

    pub fn leave(self, cluster: &mut Cluster) {
        self.booked.into_values().flatten().chain(self.ghosts).for_each(|claim| cluster.dismiss(claim));
        self.cuts.into_iter().for_each(|(node, resource, amount)| cluster.adjust(node, resource, amount));
        self.moment.gone.iter().for_each(|claim| cluster.lower(*claim));
    }
}
