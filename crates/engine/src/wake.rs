//! Which changes could help a gang that does not fit.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::cluster::{Changes, Eligible};
use crate::place::{Interest, Refusal};
use crate::quota::{AccountId, Currency};

/// What has happened since the engine last looked.
pub struct News {
    pub cluster: Changes,
    /// The roots and currencies in which quota was given back.
    pub quota: BTreeSet<(AccountId, Currency)>,
    /// A queue, cohort, flavor or topology was edited.
    pub reconfigured: bool,
}

impl News {
    pub fn is_empty(&self) -> bool {
        let Changes { freed, reshaped, came, went } = &self.cluster;
        !(self.reconfigured || *reshaped)
            && came.is_empty()
            && went.is_empty()
            && freed.is_empty()
            && self.quota.is_empty()
    }
}

/// What a gang is waiting for.
#[derive(Default)]
pub struct Wake {
    quota: BTreeSet<(AccountId, Currency)>,
    nodes: Vec<Arc<Eligible>>,
    peers: Vec<Interest>,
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
        news.reconfigured
            || self.peers.iter().any(|interest| interest.is_met(&news.cluster.came, &news.cluster.went))
            || (news.cluster.reshaped && !self.nodes.is_empty())
            || !self.quota.is_disjoint(&news.quota)
            || self.nodes.iter().any(freed)
    }
}
