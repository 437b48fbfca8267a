//! The `PodsReady` condition.

use super::{Conditions, PODS_READY, Status};

const NOT_READY: &str = "Not all pods are ready or have succeeded";

/// What the pods of a Workload are yet to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unready {
    /// Be ready for the first time since its admission.
    Start,
    /// Be ready again.
    Recovery,
}

impl Unready {
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Start => "WaitForStart",
            Self::Recovery => "WaitForRecovery",
        }
    }
}

impl Conditions<'_> {
    pub(super) fn forget_readiness(&mut self) {
        if self.list.iter().any(|it| it.type_ == PODS_READY && it.reason != Unready::Start.reason()) {
            self.set(PODS_READY, false, Unready::Start.reason(), NOT_READY);
        }
    }
}

impl Status<'_> {
    /// Whether its pods are ready.
    pub fn report_readiness(&mut self, is_ready: bool) {
        let mut conditions = self.conditions();
        let old = conditions.list.iter().find(|condition| condition.type_ == PODS_READY);
        let was_ready = old.map(|old| old.status == "True");
        let is_recovering = old.is_some_and(|old| old.reason == Unready::Recovery.reason());
        match (was_ready, is_ready) {
            (Some(true), true) | (Some(false), false) => {}
            (_, true) => conditions.set(
                PODS_READY,
                true,
                if is_recovering { "Recovered" } else { "Started" },
                "All pods are ready",
            ),
            (Some(true), false) => {
                conditions.set(PODS_READY, false, Unready::Recovery.reason(), "A pod is no longer ready")
            }
            (None, false) => conditions.set(PODS_READY, false, Unready::Start.reason(), NOT_READY),
        }
    }
}
