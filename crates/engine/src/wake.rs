//! Which changes could help a gang that does not fit.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Time;
use crate::cluster::{Changes, Eligible};
use crate::place::{Interest, Refusal};
use crate::quota::{AccountId, Currency};

/// What has happened since the engine last looked.
pub struct News {
    pub cluster: Changes,
    /// The roots and currencies in which quota was given back.
    pub quota: BTreeSet<(AccountId, Currency)>,
    /// The roots in which quota was taken.
    pub drawn: BTreeSet<AccountId>,
    pub tidings: Tidings,
    pub now: Time,
}

/// The changes that neither the cluster nor the ledger sees.
#[derive(Default, PartialEq, Eq)]
pub struct Tidings {
    /// A queue, cohort, flavor or topology was edited.
    pub reconfigured: bool,
    /// Something has begun to leave, or is no longer counted on to.
    pub departures: bool,
    /// A running gang's priority, terms or time have changed what may be done to it.
    pub standing: bool,
    /// A reservation was made, moved or dropped.
    pub rebooked: bool,
    /// A gang began to wait, or a time that something was waiting for has come.
    pub stirring: bool,
}

impl News {
    pub fn is_empty(&self) -> bool {
        let Changes { freed, reshaped, crowded, restocked, came, went } = &self.cluster;
        !(*reshaped || *crowded || *restocked)
            && self.tidings == Tidings::default()
            && came.is_empty()
            && went.is_empty()
            && freed.is_empty()
            && self.quota.is_empty()
            && self.drawn.is_empty()
    }
}

/// What could give a gang victims that it did not have.
#[derive(Clone, Copy)]
pub struct Hunt {
    pub root: Option<AccountId>,
    /// Whether it may take from queues that begin to borrow.
    pub reclaims: bool,
    /// Whether it had some, or pods were leaving, and that was not enough.
    pub had_hope: bool,
    /// When one more will have run for long enough.
    pub more_at: Option<Time>,
}

impl Hunt {
    fn is_met(&self, news: &News) -> bool {
        let eased = || news.tidings.rebooked || news.quota.iter().any(|(root, _)| Some(*root) == self.root);
        news.tidings.standing
            || news.tidings.departures
            || self.more_at.is_some_and(|time| time <= news.now)
            || (self.reclaims && self.root.is_some_and(|root| news.drawn.contains(&root)))
            || (self.had_hope && eased())
    }
}

/// What a gang is waiting for.
#[derive(Default)]
pub struct Wake {
    quota: BTreeSet<(AccountId, Currency)>,
    nodes: Vec<Arc<Eligible>>,
    peers: Vec<Interest>,
    leaves_headroom: bool,
    has_wants: bool,
    pub hunt: Option<Hunt>,
    /// Whether reservations had a say.
    pub guarded: bool,
}

impl Wake {
    /// Whether rules between pods had a say, so that the verdict does not hold for pods with other labels.
    pub fn depends_on_labels(&self) -> bool {
        !self.peers.is_empty()
    }

    pub fn on_quota(&mut self, root: Option<AccountId>, currency: Currency) {
        self.quota.extend(root.map(|root| (root, currency)));
    }

    pub fn on_room(&mut self, refusal: &Refusal) {
        self.leaves_headroom |= refusal.leaves_headroom;
        self.has_wants |= refusal.has_wants;
        for interest in &refusal.peers {
            if !self.peers.contains(interest) {
                self.peers.push(interest.clone());
            }
        }
        for nodes in &refusal.nodes {
            if !self.nodes.iter().any(|known| Arc::ptr_eq(known, nodes)) {
                self.nodes.push(nodes.clone());
            }
        }
    }

    pub fn is_met(&self, news: &News) -> bool {
        let freed = |nodes: &Arc<Eligible>| news.cluster.freed.iter().any(|node| nodes.contains(*node));
        let rebooked = news.tidings.rebooked || news.tidings.departures || news.tidings.standing;
        news.tidings.reconfigured
            || (self.guarded && rebooked)
            || self.hunt.is_some_and(|hunt| hunt.is_met(news))
            || self.peers.iter().any(|interest| interest.is_met(&news.cluster.came, &news.cluster.went))
            || (news.cluster.reshaped && !self.nodes.is_empty())
            || (self.has_wants && news.cluster.restocked)
            || (self.leaves_headroom && !news.cluster.came.is_empty())
            || !self.quota.is_disjoint(&news.quota)
            || self.nodes.iter().any(freed)
    }
}
