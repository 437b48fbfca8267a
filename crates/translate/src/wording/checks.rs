//! Words for admission checks.

use muster_api::kueue::Workload;

use super::{Explanation, list};
use crate::checks::{self, Inactivity};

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
        Inactivity::Unsupported => "MultiKueue is not supported".to_owned(),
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

    /// As [`Self::of_checks`], with what the checks have to say.
    pub fn of_checks_in_full(pending: &[&String], workload: &Workload) -> Self {
        let mut why = Self::of_checks(pending);
        for check in checks::states(workload).filter(|it| pending.contains(&&it.name) && !it.message.is_empty()) {
            why.message += &format!(". {}: {}", check.name, &check.message[..check.message.floor_char_boundary(1024)]);
        }
        why
    }
}
