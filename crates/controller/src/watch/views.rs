//! The kinds that one list and watch serve. Several stand for some of the pods, and are told apart here: with a selector
//! for each, the server would read every pod that many times, and their news would come in any order.

use std::collections::BTreeMap;

use muster_api::kueue::keys::MANAGED;
use muster_api::volcano::keys::JOB_NAME;
use muster_reconcile::{Event, Kind};
use serde::Deserialize;

use super::roll::Roll;
use crate::raw::Raw;

pub struct Views(Vec<Roll>);

/// The kind whose watch serves this one.
pub fn watched_as(kind: Kind) -> Kind {
    if matches!(kind, Kind::EndedPod(_) | Kind::QueuedPod | Kind::TaskPod) { Kind::Pod } else { kind }
}

/// What decides the kinds that a pod is of.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Traits {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scheduler_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Phase,
}

#[derive(Clone, Copy, Default, Deserialize)]
enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    /// Such a pod may have ended, and may still take room.
    #[serde(other)]
    Unknown,
}

impl Traits {
    fn are_of(&self, kind: Kind) -> bool {
        let (labels, phase) = (&self.metadata.labels, self.status.phase);
        match kind {
            Kind::Pod => !matches!(phase, Phase::Succeeded | Phase::Failed),
            Kind::EndedPod(scheduler) => {
                self.spec.scheduler_name == scheduler.name() && !matches!(phase, Phase::Pending | Phase::Running)
            }
            Kind::QueuedPod => labels.get(MANAGED).is_some_and(|value| value == "true"),
            Kind::TaskPod => labels.contains_key(JOB_NAME),
            _ => true,
        }
    }
}

impl Views {
    pub fn new(kinds: &[Kind]) -> Self {
        Self(kinds.iter().copied().map(Roll::new).collect())
    }

    pub fn begin_list(&mut self) {
        self.0.iter_mut().for_each(Roll::begin_list);
    }

    pub fn end_list(&mut self) -> Vec<Event> {
        self.0.iter_mut().flat_map(Roll::end_list).collect()
    }

    /// A pod joins its new kinds before it leaves the old, so it is never missed in between.
    pub fn show(&mut self, object: &Raw) -> Vec<Event> {
        let has_pods = self.0.iter().any(|roll| watched_as(roll.kind) == Kind::Pod);
        // One that cannot be read is taken to be live, and so is reported.
        let traits: Traits = has_pods.then(|| serde_json::from_str(&object.json).ok()).flatten().unwrap_or_default();
        let (its, others): (Vec<_>, Vec<_>) = self.0.iter_mut().partition(|roll| traits.are_of(roll.kind));
        let shown = its.into_iter().filter_map(|roll| roll.show(object));
        shown.chain(others.into_iter().filter_map(|roll| roll.remove(object))).collect()
    }

    pub fn remove(&mut self, object: &Raw) -> Vec<Event> {
        self.0.iter_mut().filter_map(|roll| roll.remove(object)).collect()
    }
}

#[cfg(test)]
mod tests {
    use muster_reconcile::{Object, Scheduler};
    use serde_json::{Value, json};

    use super::*;

    const ENDED: Kind = Kind::EndedPod(Scheduler::Muster);

    fn views() -> Views {
        Views::new(&[Kind::Pod, Kind::QueuedPod, Kind::TaskPod, ENDED, Kind::EndedPod(Scheduler::Volcano)])
    }

    fn pod(version: u32, scheduler: &str, phase: &str, labels: Value) -> Raw {
        let metadata = json!({"name": "p", "uid": "p", "resourceVersion": version.to_string(), "labels": labels});
        let spec = json!({"schedulerName": scheduler, "containers": []});
        Raw::new(&json!({"metadata": metadata, "spec": spec, "status": {"phase": phase}}).to_string()).unwrap()
    }

    fn told(events: Vec<Event>) -> Vec<(&'static str, Kind)> {
        let tell = |event| match event {
            Event::Applied(Object::Pod(_)) => ("applied", Kind::Pod),
            Event::Applied(Object::QueuedPod(_)) => ("applied", Kind::QueuedPod),
            Event::Applied(Object::TaskPod(_)) => ("applied", Kind::TaskPod),
            Event::Applied(Object::Untyped(kind, ..)) => ("applied", kind),
            Event::Deleted(target, _) => ("deleted", target.kind),
            Event::Unreadable(kind, ..) => ("unreadable", kind),
            other => panic!("{other:?}"),
        };
        events.into_iter().map(tell).collect()
    }

    #[test]
    fn a_pod_that_ends_is_shown_as_ended_before_it_is_taken_away_as_live() {
        let mut views = views();
        assert_eq!(told(views.show(&pod(1, "muster", "Running", json!({})))), [("applied", Kind::Pod)]);
        let ended = pod(2, "muster", "Succeeded", json!({}));
        assert_eq!(told(views.show(&ended)), [("applied", ENDED), ("deleted", Kind::Pod)]);
        assert_eq!(told(views.remove(&ended)), [("deleted", ENDED)]);
    }

    #[test]
    fn an_ended_pod_of_another_scheduler_is_followed_only_for_its_labels() {
        let mut views = views();
        let mut show = |version, labels| told(views.show(&pod(version, "other", "Failed", labels)));
        assert_eq!(show(1, json!({MANAGED: "false"})), []);
        assert_eq!(show(2, json!({MANAGED: "true"})), [("applied", Kind::QueuedPod)]);
        assert_eq!(show(3, json!({JOB_NAME: ""})), [("applied", Kind::TaskPod), ("deleted", Kind::QueuedPod)]);
    }

    #[test]
    fn a_pod_in_an_unknown_phase_is_both_live_and_ended() {
        let events = views().show(&pod(1, "muster", "Unknown", json!({})));
        assert_eq!(told(events), [("applied", Kind::Pod), ("applied", ENDED)]);
    }

    #[test]
    fn a_new_list_finds_that_a_pod_has_changed_kinds() {
        let mut views = views();
        views.show(&pod(1, "muster", "Running", json!({})));
        views.begin_list();
        let mut events = views.show(&pod(2, "muster", "Failed", json!({})));
        events.extend(views.end_list());
        assert_eq!(told(events), [("applied", ENDED), ("deleted", Kind::Pod)]);
    }

    #[test]
    fn a_pod_that_cannot_be_read_is_reported_once() {
        let broken = Raw::new(&json!({"metadata": {"name": "p"}, "spec": 7}).to_string()).unwrap();
        assert_eq!(told(views().show(&broken)), [("unreadable", Kind::Pod)]);
    }
}
