//! Words for admission checks.

use muster_api::kueue::Workload;
use muster_api::text::clipped;

use super::{Explanation, PREEMPTION_GATED, list};
use crate::checks::{self, Inactivity, Misdispatch};

/// Why a check judges nothing.
pub fn inactivity(cause: &Inactivity) -> String {
    match cause {
        Inactivity::Unclaimed(controller) => format!("its controller {controller} has not set its condition Active"),
        Inactivity::NoParameters => {
            "spec.parameters must name a ProvisioningRequestConfig of kueue.x-k8s.io".to_owned()
        }
        Inactivity::ConfigMissing(name) => format!("ProvisioningRequestConfig {name} does not exist"),
        Inactivity::ConfigInvalid(name, fault) => format!("ProvisioningRequestConfig {name} is invalid: {fault}"),
        Inactivity::NoAutoscaler => "ProvisioningRequests of autoscaling.x-k8s.io/v1 cannot be listed".to_owned(),
        Inactivity::NoWorkers(Some(message)) => message.clone(),
        Inactivity::NoWorkers(None) => "no worker has been reached yet".to_owned(),
    }
}

pub(super) fn misdispatch(fault: &Misdispatch) -> String {
    match fault {
        Misdispatch::Several([one, other]) => format!("it may have one MultiKueue check, and has {one} and {other}"),
        Misdispatch::PerFlavor(check) => format!("its MultiKueue check {check} must apply to all its flavors"),
        Misdispatch::Provisioned([check, other]) => {
            format!(
                "its MultiKueue check {check} cannot go with the provisioning check {other}, which belongs on the workers"
            )
        }
    }
}

impl Explanation {
    /// For a Workload that has quota, and these checks to pass.
    pub fn of_checks(pending: &[&String]) -> Self {
        Self {
            reason: "UnsatisfiedChecks",
            message: format!("It has its quota, and waits for AdmissionCheck {}", list(pending)),
        }
    }

    /// For one whose request has been granted, and whose topology cannot be assigned until the nodes exist.
    pub fn of_delayed_topology() -> Self {
        Self {
            reason: "PendingDelayedTopologyRequests",
            message: "Its checks have passed, and its topology is assigned once its nodes exist".to_owned(),
        }
    }

    /// For one that would evict others but for these preemption gates.
    pub fn of_closed_gates(gates: &[&String]) -> Self {
        Self {
            reason: PREEMPTION_GATED,
            message: format!("It would start by evicting others, and waits for the preemption gate {}", list(gates)),
        }
    }

    /// As [`Self::of_checks`], with what the checks have to say.
    pub fn of_checks_in_full(pending: &[&String], workload: &Workload) -> Self {
        let mut why = Self::of_checks(pending);
        for check in checks::states(workload).filter(|it| pending.contains(&&it.name) && !it.message.is_empty()) {
            why.message += &format!(". {}: {}", check.name, clipped(&check.message, 1024));
        }
        why
    }
}
