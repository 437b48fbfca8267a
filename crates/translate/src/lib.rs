//! Objects to engine inputs, and decisions to patches. Everything here is a function of its arguments.

pub mod admission;
pub mod amounts;
mod charge;
pub mod checks;
pub mod devices;
pub mod dispatch;
pub mod elastic;
mod fence;
pub mod gang;
pub mod group;
pub mod jobs;
pub mod lifecycle;
pub mod meta;
pub mod node;
pub mod obstacle;
mod phases;
pub mod pod;
pub mod preemption;
pub mod provisioning;
pub mod queue_status;
pub mod queues;
mod request;
pub mod review;
pub mod seating;
mod selectors;
pub mod setback;
mod shape;
pub mod status;
pub mod supply;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod unsupported;
pub mod upstream;
pub mod usage;
pub mod volcano;
pub mod volumes;
pub mod wording;

use k8s_openapi::api::core::v1::LimitRangeItem;
use k8s_openapi::api::node::v1::RuntimeClass;
use muster_api::config::volcano::Scoring;
use muster_api::config::{Config, PreemptionStrategy};
use muster_api::kueue::PriorityClassKind;
use muster_engine::{FairRule, Labels, Policy};

use self::devices::Depot;
pub use self::selectors::label_selector;
use self::volumes::{Claim, Storage, Volume};

/// The other objects that give a pod, or a template of one, its meaning.
pub trait Surroundings {
    /// The labels of a namespace.
    fn namespace_labels(&self, namespace: &str) -> Option<&Labels>;
    /// The items of every LimitRange in a namespace.
    fn limit_ranges(&self, namespace: &str) -> Vec<&LimitRangeItem>;
    /// A RuntimeClass.
    fn runtime_class(&self, name: &str) -> Option<&RuntimeClass>;
    /// The value of a priority class of either kind.
    fn priority(&self, kind: PriorityClassKind, name: &str) -> Option<i32>;
    /// The name of the PriorityClass of pods that name none.
    fn default_priority_class(&self) -> Option<&str>;
    /// Whether a PriorityClass forbids preemption.
    fn never_preempts(&self, _class: &str) -> bool {
        false
    }
    /// A PersistentVolumeClaim.
    fn claim(&self, namespace: &str, name: &str) -> Option<&Claim>;
    /// A PersistentVolume.
    fn volume(&self, name: &str) -> Option<&Volume>;
    /// Where volumes can be made.
    fn storage(&self) -> &Storage;
    /// The devices and their claims.
    fn depot(&self) -> &Depot;
    /// The labels of a node.
    fn labels_of_node(&self, _name: &str) -> Option<&Labels> {
        None
    }
    /// How the pods that name Volcano rank nodes, if they are Muster's to place.
    fn in_place_of_volcano(&self) -> Option<&Scoring> {
        None
    }
}

/// The part of the configuration that the engine needs.
pub fn policy(config: &Config) -> Policy {
    let accelerators = config.accelerators.patterns().iter().map(Into::into).collect();
    let rule = |strategy: &PreemptionStrategy| match strategy {
        PreemptionStrategy::LessThanOrEqualToFinalShare => FairRule::AtMostFinalShare,
        PreemptionStrategy::LessThanInitialShare => FairRule::BelowInitialShare,
    };
    Policy {
        repair_grace: config.repair_grace,
        provisioning_timeout: config.provisioning_timeout,
        reserve_after: config.reserve_after,
        restart_cost: config.restart_cost,
        victim_deadline: config.victim_deadline,
        // Holds that follow one another can add up to more than all.
        max_held_share: if config.max_held_share < 1.0 { config.max_held_share } else { f64::INFINITY },
        accelerators,
        fair_sharing: config.fair_sharing.iter().map(rule).collect(),
        usage: config.admission_fair_sharing.as_ref().map(usage::policy),
    }
}
