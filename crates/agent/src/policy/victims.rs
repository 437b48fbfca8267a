//! Who leaves first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use muster_api::colocation::Resource;

use super::Amounts;
use crate::tenant::{PodId, Tenant};

/// Why offline pods must go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Pressure(Resource),
    /// This many bytes are needed at once.
    Surge(u64),
    /// The node no longer offers what they use.
    Withdrawal,
}

impl Cause {
    /// Whether a pod's going would help. One that is leaving anyway loses its grace period only to a surge.
    pub fn concerns(self, tenant: &Tenant) -> bool {
        tenant.may_be_evicted()
            && match self {
                Self::Pressure(_) => !tenant.is_leaving(),
                Self::Surge(_) => true,
                Self::Withdrawal => !tenant.is_leaving() && tenant.uses_batch(),
            }
    }

    /// Whether it is the same but for the amount.
    pub fn is_like(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Surge(_), Self::Surge(_)))
    }

    /// Whether a pod that went for this cause counts for another too.
    pub fn helps(self, other: Self) -> bool {
        self.is_like(other)
            || matches!((self, other), (_, Self::Surge(_)) | (Self::Surge(_), Self::Pressure(Resource::Memory)))
    }

    /// Its value in the metrics.
    pub fn label(self) -> &'static str {
        match self {
            Self::Pressure(resource) => resource.name(),
            Self::Surge(_) => "memory_surge",
            Self::Withdrawal => "switched_off",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pressure(resource) => write!(formatter, "its node's {} is above the high watermark", resource.name()),
            Self::Surge(_) => formatter.write_str("its node is about to run out of memory"),
            Self::Withdrawal => formatter.write_str("its node no longer offers batch resources"),
        }
    }
}

/// Pods to be tried in turn, until enough have gone.
pub struct Round {
    pub cause: Cause,
    /// Each with what its going is worth.
    candidates: VecDeque<(PodId, u64)>,
    need: u64,
}

impl Round {
    /// Whoever costs their gang least goes first, and among those whoever has most. One that has not started frees nothing.
    pub fn new<'a>(cause: Cause, tenants: impl Iterator<Item = &'a Tenant>, usage: &BTreeMap<PodId, Amounts>) -> Self {
        let resource = if let Cause::Pressure(resource) = cause { resource } else { Resource::Memory };
        let used = |tenant: &Tenant| usage.get(&tenant.id).map(|amounts| amounts[resource]);
        let mut tenants: Vec<&Tenant> = tenants.filter(|tenant| cause.concerns(tenant)).collect();
        let holds_some = |tenant: &&Tenant| used(tenant).is_some_and(|bytes| bytes > 0);
        if matches!(cause, Cause::Surge(_)) && tenants.iter().any(holds_some) {
            tenants.retain(holds_some);
        }
        tenants.sort_by_cached_key(|tenant| {
            let relief = used(tenant).filter(|_| matches!(cause, Cause::Surge(_)));
            let requests =
                [tenant.peak(|it| it.native[resource].request), tenant.peak(|it| it.batch[resource].request)];
            let born = tenant.metadata.creation_timestamp.as_ref().map(|time| time.0);

            (
                (!tenant.is_running, !tenant.is_leaving(), tenant.role),
                Reverse((relief, requests, used(tenant), born)),
                tenant.to_string(),
            )
        });
        let (need, worth): (u64, &dyn Fn(&Tenant) -> u64) = match cause {
            Cause::Pressure(_) => (1, &|_| 1),
            // Where nobody is seen to hold any, one is tried.
            Cause::Surge(bytes) => (bytes, &|tenant| used(tenant).filter(|bytes| *bytes > 0).unwrap_or(u64::MAX)),
            Cause::Withdrawal => (1, &|_| 0),
        };
        Self { cause, need, candidates: tenants.into_iter().map(|it| (it.id.clone(), worth(it))).collect() }
    }

    /// The next pod to try, passing over those that are no longer there.
    pub fn next(&mut self, is_there: impl Fn(&PodId) -> bool) -> Option<&PodId> {
        self.candidates.retain(|(pod, _)| is_there(pod));
        self.candidates.front().filter(|_| self.need > 0).map(|(pod, _)| pod)
    }

    pub fn note_eviction(&mut self, pod: &PodId) {
        let worth = self.candidates.iter().find(|(each, _)| each == pod).map(|(_, worth)| *worth);
        self.need = self.need.saturating_sub(worth.unwrap_or(0));
    }

    pub fn pass_over(&mut self, pod: &PodId) {
        self.candidates.retain(|(each, _)| each != pod);
    }
}
