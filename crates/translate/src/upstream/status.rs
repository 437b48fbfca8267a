//! What is written on the groups of the gang API, and on their pods' jobs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::upstream::link::Rule;
use muster_api::upstream::{Edition, GangKind, GangObject, LINKED, PLACED, PodGroup};
use muster_engine::{Prospect, Time};
use serde_json::{Value, json};

use crate::group::record::Record;
use crate::status::Conditions;
use crate::wording::GroupWait;

const DISRUPTED: &str = "DisruptionTarget";
const SCHEDULED: &str = "Scheduled";
const WHOLE: &str = "Its minimum is on nodes";

/// How one group stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// How far it has come. `None` while that is changing, or is not known yet.
    pub stage: Option<Stage>,
    /// How its pods were found.
    pub rule: Option<Rule>,
    /// Why it was preempted, until it is placed again.
    pub disruption: Option<String>,
}

/// How far a group has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// Its minimum is on nodes.
    Placed,
    /// It is not.
    Waiting(GroupWait),
    /// It is part of no valid tree, for this cause.
    Invalid(String),
    /// Its pods have succeeded, or have all gone since it was placed.
    Over,
}

/// How a pod's group was found, or why it was not.
pub type Finding = Result<Rule, String>;

fn words(rule: Rule) -> &'static str {
    match rule {
        Rule::PodField => "The pods name their group in their spec",
        Rule::Annotation => "The pods name their group in the annotation muster.dev/pod-group",
        Rule::OwnerTemplate => "The pods' group is named in their owner's template",
        Rule::LastApplied => "The pods' group is named in the manifest that kubectl last applied",
        Rule::JobScheduling => "The pods' Job describes their group",
        Rule::ControllerRef => "The pods are in the only group of the Workload whose controllerRef is their owner",
        Rule::Inferred => {
            "The pods name no group, and are taken for a gang as their owner runs them all at once. The annotation muster.dev/infer-gang: \"false\" on it prevents that"
        }
    }
}

/// Some conditions with one more, which tells of a finding. `None` if they do already.
pub fn with_finding(old: &[Condition], finding: &Finding, now: Time) -> Option<Vec<Condition>> {
    let mut list = old.to_vec();
    let mut conditions = Conditions { list: &mut list, generation: None, now };
    match finding {
        Ok(rule) => conditions.set(LINKED, true, &rule.name(), words(*rule)),
        Err(cause) => conditions.set(LINKED, false, "GroupUnknown", cause),
    }
    (list != old).then_some(list)
}

/// The conditions of a group, among which those of others stay. `None` if they are as they should be.
pub fn conditions(
    (edition, kind, object): (Edition, GangKind, &GangObject),
    standing: &Standing,
    prospect: Option<Prospect>,
    now: Time,
) -> Option<Vec<Condition>> {
    let old = object.status().map_or(&[][..], |status| &status.conditions);
    let stored = |name: &str| old.iter().find(|each| each.type_ == name);
    let holds = |name: &str| stored(name).is_some_and(|each| each.status == "True");
    let mut list = standing.rule.and_then(|rule| with_finding(old, &Ok(rule), now)).unwrap_or_else(|| old.to_vec());
    let mut conditions = Conditions { list: &mut list, generation: object.metadata().generation, now };
    let scheduled = kind.scheduled_condition(edition);
    let mut waits = |upstreams: &str, own: &str, message: &str| {
        // Upstream's condition never goes back.
        if !holds(scheduled) {
            conditions.set(scheduled, false, upstreams, message);
        }
        conditions.set(PLACED, false, own, message);
    };
    match &standing.stage {
        Some(Stage::Waiting(wait)) => {
            let written = stored(PLACED).map(|old| &*old.message);
            let reason = if wait.is_for_pods() { "WaitingForPods" } else { wait.explanation.reason };
            waits("Unschedulable", reason, &wait.settled(wait.explanation.message.clone(), written, prospect, now));
        }
        Some(Stage::Invalid(cause)) => {
            waits(if kind == GangKind::CompositePodGroup { "Invalid" } else { "Unschedulable" }, "Invalid", cause)
        }
        Some(Stage::Placed) => {
            [scheduled, PLACED].iter().for_each(|name| conditions.set(name, true, SCHEDULED, WHOLE));
            if holds(DISRUPTED) {
                conditions.set(DISRUPTED, false, SCHEDULED, WHOLE);
            }
        }
        Some(Stage::Over) => {
            conditions.set(scheduled, true, SCHEDULED, WHOLE);
            conditions.set(PLACED, false, "NoPodsLeft", "Its pods have ended or gone");
        }
        None => {}
    }
    standing.disruption.iter().for_each(|message| conditions.set(DISRUPTED, true, "PreemptionByScheduler", message));
    (list != old).then_some(list)
}

/// Whether a group says that it has once been scheduled.
pub fn was_scheduled(edition: Edition, kind: GangKind, object: &GangObject) -> bool {
    let mut conditions = object.status().into_iter().flat_map(|status| &status.conditions);
    conditions.any(|each| each.type_ == kind.scheduled_condition(edition) && each.status == "True")
}

/// A group that Muster makes, as it is to be created.
pub fn created(group: &PodGroup, record: &Record) -> Value {
    let mut object = json!(group);
    json_patch::merge(
        &mut object,
        &json!({"metadata": {"annotations": record.annotations(), "creationTimestamp": null}}),
    );
    object
}
