//! Admission checks: which are active, which apply to a Workload, and what they have said of it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::kueue::{
    Admission, AdmissionCheck, AdmissionCheckState, AdmissionCheckStatus, AdmissionCheckStrategyRule, CheckController,
    CheckState, ClusterQueue, PodSetUpdate, ProvisioningRequestConfig, ResourceFlavor, Workload,
};
use muster_api::text::clipped;
use muster_api::validation::Validate;
use muster_engine::{Name, Time, Vetting};

use crate::obstacle::Closure;
use crate::status::{self, ADMITTED, Conditions, PLEDGED};
use crate::wording::Explanation;
use crate::{dispatch, meta};

/// The checks of a cluster, and what those that Muster judges rest on.
#[derive(Default)]
pub struct Panel {
    /// By name.
    pub checks: BTreeMap<Name, AdmissionCheck>,
    /// By name.
    pub configs: BTreeMap<Name, ProvisioningRequestConfig>,
    /// Whether the server lacks ProvisioningRequests.
    pub lacks_requests: bool,
}

/// Why a check judges nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inactivity {
    /// Its controller has not said that it is active.
    Unclaimed(String),
    /// Its parameters do not name a ProvisioningRequestConfig.
    NoParameters,
    /// This ProvisioningRequestConfig does not exist.
    ConfigMissing(String),
    /// This one has this fault.
    ConfigInvalid(String, String),
    /// The server lacks ProvisioningRequests.
    NoAutoscaler,
    /// It is for MultiKueue, and has no worker to send jobs to. Its status says this, if anything.
    NoWorkers(Option<String>),
}

/// How a ClusterQueue misuses a MultiKueue check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misdispatch {
    /// It has these two.
    Several([String; 2]),
    /// It has this one for only some of its flavors.
    PerFlavor(String),
    /// It has this one, and that provisioning check.
    Provisioned([String; 2]),
}

pub(crate) fn rules(queue: &ClusterQueue) -> impl Iterator<Item = &AdmissionCheckStrategyRule> {
    queue.spec.admission_checks_strategy.iter().flat_map(|strategy| &strategy.admission_checks)
}

/// Whether a ClusterQueue has a check, or with `None` any.
pub fn is_required_by(queue: &ClusterQueue, check: Option<&str>) -> bool {
    rules(queue).any(|rule| check.is_none_or(|name| rule.name == name))
}

fn flavors(queue: &ClusterQueue) -> impl Iterator<Item = &String> {
    queue.spec.resource_groups.iter().flat_map(|group| &group.flavors).map(|flavor| &flavor.name)
}

fn covers(rule: &AdmissionCheckStrategyRule, flavor: &String) -> bool {
    rule.on_flavors.is_empty() || rule.on_flavors.contains(flavor)
}

impl Panel {
    fn is_judged_by(&self, check: &str, controller: CheckController) -> bool {
        self.checks.get(check).is_some_and(|it| it.controller() == controller)
    }

    fn rules_of<'a>(
        &'a self,
        queue: &'a ClusterQueue,
        controller: CheckController,
    ) -> impl Iterator<Item = &'a AdmissionCheckStrategyRule> {
        rules(queue).filter(move |rule| self.is_judged_by(&rule.name, controller))
    }

    /// Whether a check comes before evictions. A worker must not start a job while its victims have its quota.
    pub fn vets(&self, check: &str) -> bool {
        !self.is_judged_by(check, CheckController::MultiKueue)
    }

    /// The flavors of a queue that have such a check.
    pub(crate) fn vetted(&self, queue: &ClusterQueue) -> Vec<Name> {
        let is_vetted = |flavor: &&String| rules(queue).any(|rule| covers(rule, flavor) && self.vets(&rule.name));
        flavors(queue).filter(is_vetted).map(Name::from).collect()
    }

    /// Whether any check sends jobs to other clusters.
    pub fn has_a_dispatch(&self) -> bool {
        self.checks.values().any(|check| check.controller() == CheckController::MultiKueue)
    }

    /// Whether a queue's jobs run in other clusters. `None` while some of its checks are unknown.
    pub fn dispatches(&self, queue: &ClusterQueue) -> Option<bool> {
        let does = self.rules_of(queue, CheckController::MultiKueue).next().is_some();
        (does || rules(queue).all(|rule| self.checks.contains_key(&*rule.name))).then_some(does)
    }

    /// Whether a Workload is to run in another cluster. One that was admitted before its queue had the check is not.
    pub fn is_remote(&self, workload: &Workload, queue: Option<&ClusterQueue>) -> bool {
        let mut rules = queue.into_iter().flat_map(|queue| self.rules_of(queue, CheckController::MultiKueue));
        dispatch::worker_of(workload).is_some()
            || rules.any(|rule| !workload.is_true(ADMITTED) || states(workload).any(|it| it.name == rule.name))
    }

    fn misdispatch(&self, queue: &ClusterQueue) -> Option<Misdispatch> {
        let mut own = self.rules_of(queue, CheckController::MultiKueue);
        let first = own.next()?;
        let with = |other: &AdmissionCheckStrategyRule| [first, other].map(|rule| rule.name.clone());
        let is_partial = !flavors(queue).all(|flavor| covers(first, flavor));
        (own.next().map(with).map(Misdispatch::Several))
            .or_else(|| is_partial.then(|| Misdispatch::PerFlavor(first.name.clone())))
            .or_else(|| {
                self.rules_of(queue, CheckController::Provisioning).next().map(with).map(Misdispatch::Provisioned)
            })
    }

    /// The settings of a provisioning check that is active.
    pub fn config_of(&self, check: &str) -> Option<&ProvisioningRequestConfig> {
        let check = self.checks.get(check).filter(|check| check.controller() == CheckController::Provisioning)?;
        self.configs
            .get(check.parameters_of::<ProvisioningRequestConfig>()?)
            .filter(|_| self.inactivity(check).is_none())
    }

    /// Why a check judges nothing, if it does not.
    pub fn inactivity(&self, check: &AdmissionCheck) -> Option<Inactivity> {
        match check.controller() {
            CheckController::Other => {
                (!check.is_active()).then(|| Inactivity::Unclaimed(check.spec.controller_name.clone()))
            }
            CheckController::MultiKueue => (!check.is_active()).then(|| {
                let mut conditions = check.status.iter().flat_map(|status| &status.conditions);
                Inactivity::NoWorkers(conditions.find(|it| it.type_ == "Active").map(|it| it.message.clone()))
            }),
            CheckController::Provisioning => {
                let Some(name) = check.parameters_of::<ProvisioningRequestConfig>() else {
                    return Some(Inactivity::NoParameters);
                };
                let Some(config) = self.configs.get(name) else { return Some(Inactivity::ConfigMissing(name.into())) };
                let fault = config.faults().first().map(|it| Inactivity::ConfigInvalid(name.into(), it.to_string()));
                fault.or(self.lacks_requests.then_some(Inactivity::NoAutoscaler))
            }
        }
    }

    /// Why its checks keep a ClusterQueue from admitting.
    pub(crate) fn closure(&self, queue: &ClusterQueue) -> Option<Closure> {
        let missing = rules(queue).filter(|rule| !self.checks.contains_key(&*rule.name)).map(|rule| rule.name.clone());
        let missing = Some(Vec::from_iter(missing)).filter(|names| !names.is_empty()).map(Closure::AdmissionChecks);
        missing.or_else(|| self.misdispatch(queue).map(Closure::Misdispatch)).or_else(|| {
            rules(queue).find_map(|rule| {
                Some(Closure::InactiveCheck(rule.name.clone(), self.inactivity(self.checks.get(&*rule.name)?)?))
            })
        })
    }

    /// The flavors of a queue that have a check of one controller.
    pub fn flavors_under<'a>(
        &'a self,
        queue: &'a ClusterQueue,
        controller: CheckController,
    ) -> impl Iterator<Item = &'a String> {
        flavors(queue).filter(move |flavor| self.rules_of(queue, controller).any(|rule| covers(rule, flavor)))
    }

    /// The status that a check should have, unless that is for another controller to say.
    pub fn status(&self, check: &AdmissionCheck, now: Time) -> Option<AdmissionCheckStatus> {
        let mut status = check.status.clone().unwrap_or_default();
        let mut conditions = Conditions { list: &mut status.conditions, generation: check.metadata.generation, now };
        match self.inactivity(check) {
            _ if check.controller() != CheckController::Provisioning => return None,
            None => conditions.set("Active", true, "Active", "The admission check is active"),
            Some(cause) => {
                let reason = match cause {
                    Inactivity::NoAutoscaler => "Unsupported",
                    _ => "BadParametersRef",
                };
                let message = format!("It is inactive: {}", crate::wording::inactivity(&cause));
                conditions.set("Active", false, reason, &message);
            }
        }
        Some(status)
    }
}

/// What the checks of a Workload have said.
pub fn states(workload: &Workload) -> impl Iterator<Item = &AdmissionCheckState> {
    workload.status.iter().flat_map(|status| &status.admission_checks)
}

/// The checks of a Workload under an admission, or before it has one those that it will have in any flavor. One that
/// is admitted gets no new ones, and one that a worker has keeps them all.
pub fn applying(workload: &Workload, record: Option<&Admission>, queue: Option<&ClusterQueue>) -> BTreeSet<String> {
    let listed = || states(workload).map(|state| state.name.clone());
    let Some(queue) = queue.filter(|_| dispatch::worker_of(workload).is_none()) else { return listed().collect() };
    let applies = |rule: &&AdmissionCheckStrategyRule| {
        let mut used = record.iter().flat_map(|it| &it.pod_set_assignments).flat_map(|it| it.flavors.values());
        // One that is listed keeps its count of retries while the Workload waits.
        let is_kept = record.is_none() && listed().any(|name| name == rule.name);
        flavors(queue).all(|flavor| covers(rule, flavor)) || used.any(|flavor| covers(rule, flavor)) || is_kept
    };
    let names = rules(queue).filter(applies).map(|rule| rule.name.clone());
    names.filter(|name| !workload.is_true(ADMITTED) || listed().any(|it| it == *name)).collect()
}

/// Those of some checks that have not passed.
pub fn pending<'a>(workload: &Workload, checks: &'a BTreeSet<String>) -> Vec<&'a String> {
    checks
        .iter()
        .filter(|name| !states(workload).any(|it| it.name == **name && it.state == CheckState::Ready))
        .collect()
}

/// How far the checks of a Workload that has quota are.
pub fn vetting(workload: &Workload, checks: &BTreeSet<String>) -> Vetting {
    let Some(answered) = states(workload).map(|state| meta::time(state.last_transition_time.0)).max() else {
        return if checks.is_empty() || workload.is_true(ADMITTED) { Vetting::Unbegun } else { Vetting::Pending };
    };
    // A controller may leave an old time in its answer, so the wait for nodes counts from the admission if one can follow.
    let is_withheld = workload.is_true(PLEDGED)
        || status::condition(workload, ADMITTED)
            .is_some_and(|it| it.reason == Explanation::of_delayed_topology().reason);
    match status::since(workload, ADMITTED) {
        Some(admitted) => Vetting::Passed(admitted),
        None if is_withheld && pending(workload, checks).is_empty() => Vetting::Passed(answered),
        None => Vetting::Pending,
    }
}

/// What the checks in one state say, if there are any.
pub fn objection(workload: &Workload, state: CheckState) -> Option<String> {
    let each = states(workload).filter(|it| it.state == state).map(|it| {
        let message = clipped(&it.message, 1024);
        format!("AdmissionCheck {} says {state:?}{}{message}", it.name, if message.is_empty() { "" } else { ": " })
    });
    Some(Vec::from_iter(each).join("; ")).filter(|text| !text.is_empty())
}

/// What the checks that have passed add to one pod set.
pub(crate) fn updates<'a>(
    workload: &'a Workload,
    pod_set: &'a str,
) -> impl Iterator<Item = (&'a str, &'a PodSetUpdate)> {
    let all = states(workload).filter(|it| it.state == CheckState::Ready);
    all.flat_map(|check| check.pod_set_updates.iter().map(|it| (&*check.name, it)))
        .filter(move |(_, it)| it.name == pod_set)
}

/// An update that would overwrite what a template, a flavor or another check has set.
pub fn conflict<'a>(workload: &Workload, flavor: impl Fn(&str) -> Option<&'a ResourceFlavor>) -> Option<String> {
    let record = workload.admission()?;
    workload.spec.pod_sets.iter().find_map(|set| {
        updates(workload, &set.name).next()?;
        let PodTemplateSpec { metadata, spec } = set.template.clone();
        let (metadata, spec) = (metadata.unwrap_or_default(), spec.unwrap_or_default());
        let mut known = [metadata.labels, metadata.annotations, spec.node_selector].map(Option::unwrap_or_default);
        let own = record.pod_set_assignments.iter().filter(|it| it.name == set.name).flat_map(|it| it.flavors.values());
        known[2].extend(own.filter_map(|name| flavor(name)).flat_map(|flavor| flavor.spec.node_labels.clone()));
        updates(workload, &set.name).find_map(|(check, update)| {
            let parts = [
                ("label", &update.labels),
                ("annotation", &update.annotations),
                ("node selector", &update.node_selector),
            ];
            known.iter_mut().zip(parts).find_map(|(known, (part, new))| {
                let mut clashes = new.iter().filter_map(|(key, value)| {
                    Some((key, value, known.insert(key.clone(), value.clone()).filter(|old| old != value)?))
                });
                let (key, value, old) = clashes.next()?;
                Some(format!(
                    "AdmissionCheck {check} sets the {part} {key} of pod set {} to {value:?}, and it is {old:?}",
                    set.name
                ))
            })
        })
    })
}
