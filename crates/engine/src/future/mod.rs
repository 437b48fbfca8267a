//! Quota and nodes that are kept for waiting gangs.
//!
//! A reservation takes nothing today. It is a plan that is sound at a later [`Moment`], once some of what runs has
//! gone. Whoever would still be running then must fit that moment too, which its [`Guard`] sees to. So only what the
//! plan really needs is kept, and nothing is counted twice.

mod tenants;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cluster::Kit;

pub use self::tenants::{Feuds, Roster, Suspects, Tenants};
pub use self::view::{Guard, Horizon, Moment, Scene, View};
use crate::admit::Plan;
use crate::cluster::{Cluster, NodeId, Shape};
use crate::demand::Demand;
use crate::quota::{AccountId, Bill};
use crate::{Awaited, GangId, Runtime, Time};

/// When a gang is expected to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    At(Time),
    Unknown,
    Never,
}

impl End {
    pub fn of(runtime: Runtime, start: Option<Time>) -> Self {
        match (runtime, start) {
            (Runtime::Expected(span), Some(start)) => Self::At(start + span),
            (Runtime::Endless, _) => Self::Never,
            _ => Self::Unknown,
        }
    }
}

impl Awaited {
    pub(crate) fn includes(&self, gang: GangId, end: End) -> bool {
        match self {
            Self::EndingBy(due) => end <= End::At(*due),
            Self::Gangs(gangs) => gangs.contains(&gang),
        }
    }
}

/// What a gang that looks ahead may count on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// For an estimate: gangs whose end is known, and any quota that it could borrow.
    Forecast,
    /// For a hold: any gang that ends, and only its queue's entitlement.
    Hold,
}

/// What a plan will take.
#[derive(Clone)]
pub struct Booking {
    pub gang: GangId,
    pub account: AccountId,
    pub bill: Bill,
    pub pods: Vec<(NodeId, Arc<Shape>, Kit)>,
    pub end: End,
}

impl Booking {
    pub fn new(gang: GangId, account: AccountId, demand: &Demand, plan: &Plan, end: End) -> Arc<Self> {
        let pods = plan
            .placement
            .iter()
            .map(|(at, node, kit)| (*node, demand.sets[at.set].shape.clone(), kit.clone()))
            .collect();
        Arc::new(Self { gang, account, bill: plan.bill(), pods, end })
    }
}

#[derive(Clone)]
pub struct Reservation {
    pub plan: Plan,
    pub booking: Arc<Booking>,
}

/// Why a gang has a hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Warrant {
    /// It has waited long at the head of its queue.
    Seniority,
    /// It is being vetted, and the gangs that it awaits are those that it would evict.
    Pledge,
}

#[derive(Clone)]
pub struct Hold {
    pub warrant: Warrant,
    pub awaited: Awaited,
    pub reservation: Reservation,
}

impl Hold {
    pub fn gang(&self) -> GangId {
        self.reservation.booking.gang
    }
}

#[derive(Default)]
pub struct Reservations {
    pub preemptors: BTreeMap<GangId, Reservation>,
    /// Each is planned around all preemptors and the holds before it.
    pub holds: Vec<Hold>,
}

impl Reservations {
    pub fn is_empty(&self) -> bool {
        self.preemptors.is_empty() && self.holds.is_empty()
    }

    pub fn hold_of(&self, gang: GangId) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.gang() == gang)
    }

    pub fn pledge_of(&self, gang: GangId) -> Option<&Hold> {
        self.hold_of(gang).filter(|hold| hold.warrant == Warrant::Pledge)
    }

    /// After nodes have changed, forgets those that are gone, and any placement whose domains may have changed.
    pub fn doubt(&mut self, cluster: &Cluster, is_confined: impl Fn(GangId) -> bool) {
        let holds = self.holds.iter_mut().map(|hold| &mut hold.reservation);
        for Reservation { plan, booking } in self.preemptors.values_mut().chain(holds) {
            let has_lost_nodes = booking.pods.iter().any(|(node, ..)| !cluster.has_node(*node));
            if has_lost_nodes {
                Arc::make_mut(booking).pods.retain(|(node, ..)| cluster.has_node(*node));
            }
            if has_lost_nodes || is_confined(booking.gang) {
                plan.placement.clear();
            }
        }
    }
}
