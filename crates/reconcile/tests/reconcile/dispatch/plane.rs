//! One cluster in memory: a server with versions and finalizers, Muster, a Job controller and a garbage collector.

use std::collections::BTreeMap;

use muster_api::config::Config;
use muster_api::kinds::JobKind;
use muster_reconcile::{Action, Event, Outcome, Patch, Reconciler, Target, Time, Write};
use muster_translate::meta;
use muster_translate::review::review;

use super::*;

const FOREGROUND: &str = "foregroundDeletion";

/// A new version of an object, and whether that is its last.
pub type Change = (Target, Value, bool);

pub struct Plane {
    pub objects: BTreeMap<Target, Value>,
    pub log: Vec<Change>,
    pub now: Time,
    /// Whether its Muster runs.
    pub is_scheduled: bool,
    /// Whether they get ready.
    pub starts_pods: bool,
    scheduler: Reconciler,
    /// How much of the log that has seen.
    seen: usize,
}

pub fn event((target, object, is_gone): &Change, kind: Kind) -> Event {
    match is_gone {
        true => Event::Deleted(kind.at(&target.key), text(&object["metadata"]["uid"]).into()),
        false => Event::Applied(kind.parse(&object.to_string()).unwrap()),
    }
}

fn patched(mut object: Value, operations: Value) -> Option<Value> {
    json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(operations).unwrap())
        .ok()
        .map(|()| object)
}

fn is_going(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

impl Plane {
    pub fn new(now: Time) -> Self {
        let mut plane = Self {
            objects: BTreeMap::new(),
            log: Vec::new(),
            now,
            is_scheduled: true,
            starts_pods: true,
            scheduler: Reconciler::new(Config::default()),
            seen: 0,
        };
        plane.scheduler.handle(Event::Synced, now);
        plane.put(Kind::Namespace, "team", json!({}));
        plane.put(Kind::WorkloadPriorityClass, "high", json!({"value": 100}));
        plane.put(Kind::ResourceFlavor, "gpu", json!({}));
        plane.put(Kind::LocalQueue, "main", json!({"spec": {"clusterQueue": "all"}}));
        plane
    }

    pub fn get(&self, kind: Kind, name: &str) -> &Value {
        self.objects.get(&target(kind, name)).unwrap_or(&Value::Null)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&str, &Value)> {
        self.objects.iter().filter(move |(at, _)| at.kind == kind).map(|(at, object)| (&*at.key.name, object))
    }

    /// Returns the object as it is stored. One that is being deleted goes with its last finalizer.
    pub fn put(&mut self, kind: Kind, name: &str, object: Value) -> Value {
        let (at, old, version) = (target(kind, name), self.get(kind, name).clone(), self.log.len() + 1);
        if object == old {
            return old;
        }
        let generation = old["metadata"]["generation"].as_i64().unwrap_or(0)
            + i64::from(old.is_null() || old["spec"] != object["spec"]);
        let fresh =
            json!({"metadata": {"uid": format!("{name}-{version}"), "creationTimestamp": meta::wire_time(self.now)}});
        let own = json!({"namespace": &*at.key.namespace, "name": name, "resourceVersion": version.to_string(), "generation": generation});
        let object = with(with(fresh, object), json!({"metadata": own}));
        let is_gone = is_going(&object) && items(&object["metadata"]["finalizers"]).is_empty();
        if is_gone {
            self.objects.remove(&at)
        } else {
            self.objects.insert(at.clone(), object.clone())
        };
        self.log.push((at, object.clone(), is_gone));
        object
    }

    pub fn edit(&mut self, kind: Kind, name: &str, patch: Value) {
        if self.get(kind, name).is_object() {
            self.put(kind, name, with(self.get(kind, name).clone(), patch));
        }
    }

    pub fn delete(&mut self, kind: Kind, name: &str) {
        if !is_going(self.get(kind, name)) {
            self.edit(kind, name, json!({"metadata": {"deletionTimestamp": meta::wire_time(self.now)}}));
        }
    }

    /// Creates a Job through the webhook.
    pub fn submit(&mut self, name: &str, job: Value) -> Value {
        let verdict = review("Job", &job, None, &Config::default());
        assert_eq!(verdict.faults, []);
        self.put(Kind::Job, name, patched(job, verdict.patch.into()).unwrap())
    }

    pub fn perform(&mut self, Write { target: Target { kind: asked, key }, action }: Write) -> Outcome {
        let (kind, name) = (if asked == Kind::Whole(JobKind::job()) { Kind::Job } else { asked }, &*key.name);
        let old = self.get(kind, name).clone();
        let is_outdated = |version: &Value| version.is_string() && *version != old["metadata"]["resourceVersion"];
        let new = match action {
            _ if kind == Kind::Event => return Outcome::Done(None),
            Action::Create(_) if old.is_object() => return Outcome::Outdated,
            Action::Create(job) if kind == Kind::Job => self.submit(name, job),
            Action::Create(object) => self.put(kind, name, object),
            _ if old.is_null() => return Outcome::Gone,
            Action::Patch(Patch::Json(operations)) => match patched(old, operations) {
                Some(new) => self.put(kind, name, new),
                None => return Outcome::Outdated,
            },
            Action::Patch(Patch::Merge(patch)) | Action::PatchStatus(Patch::Merge(patch) | Patch::Apply(patch))
                if is_outdated(&patch["metadata"]["resourceVersion"]) =>
            {
                return Outcome::Outdated;
            }
            Action::Patch(Patch::Merge(patch)) | Action::PatchStatus(Patch::Merge(patch) | Patch::Strategic(patch)) => {
                self.put(kind, name, with(old, patch))
            }
            Action::PatchStatus(Patch::Apply(all)) => {
                self.put(kind, name, with(with(old, json!({"status": null})), json!({"status": all["status"]})))
            }
            Action::Bind { node, .. } => {
                let ready = json!([{"type": "Ready", "status": if self.starts_pods { "True" } else { "False" }}]);
                self.edit(
                    kind,
                    name,
                    json!({"spec": {"nodeName": &*node}, "status": {"phase": "Running", "conditions": ready}}),
                );
                return Outcome::Done(None);
            }
            Action::Delete(version) | Action::Dismantle(version) if is_outdated(&json!(version)) => {
                return Outcome::Outdated;
            }
            Action::Evict(uid) if old["metadata"]["uid"] != *uid => return Outcome::Outdated,
            action @ (Action::Delete(_) | Action::Dismantle(_) | Action::Evict(_)) => {
                if let Action::Dismantle(_) = action {
                    self.edit(kind, name, json!({"metadata": {"finalizers": [FOREGROUND]}}));
                }
                self.delete(kind, name);
                return Outcome::Done(None);
            }
            other => panic!("unexpected write to {name}: {other:?}"),
        };
        Outcome::Done((kind != Kind::Pod).then(|| asked.parse(&new.to_string()).unwrap()))
    }

    /// Has Muster make at most so many writes.
    pub fn schedule(&mut self, most: usize) {
        for _ in 0..most * usize::from(self.is_scheduled) {
            let changes = &self.log[std::mem::replace(&mut self.seen, self.log.len())..];
            changes.iter().for_each(|change| self.scheduler.handle(event(change, change.0.kind), self.now));
            self.scheduler.decide(self.now);
            let Some(write) = self.scheduler.next_write() else { return };
            let (target, outcome) = (write.target.clone(), self.perform(write));
            self.scheduler.handle(Event::Written(target, outcome), self.now);
        }
    }

    fn owned_by(&self, job: &Value) -> Vec<Target> {
        let is_its = |object: &Value| object["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"];
        self.objects.iter().filter(|(_, object)| is_its(object)).map(|(at, _)| at.clone()).collect()
    }

    /// A Job has one pod, which takes until [`Self::bury`] to go.
    pub fn control(&mut self) {
        for (name, job) in Vec::from_iter(self.all(Kind::Job).map(|(name, job)| (name.to_owned(), job.clone()))) {
            let (parts, is_suspended) = (self.owned_by(&job), job["spec"]["suspend"] == true);
            let doomed = parts.iter().filter(|it| is_going(&job) || (is_suspended && it.kind == Kind::Pod));
            doomed.for_each(|part| self.delete(part.kind, &part.key.name));
            let pod = parts.iter().find(|it| it.kind == Kind::Pod).map(|it| self.get(Kind::Pod, &it.key.name).clone());
            if is_going(&job) {
                self.edit(
                    Kind::Job,
                    &name,
                    json!({"metadata": {"finalizers": (!parts.is_empty()).then_some([FOREGROUND])}}),
                );
            } else if job["spec"]["managedBy"].is_null() && !holds(&job, "Complete") {
                let active = u32::from(pod.as_ref().is_some_and(|pod| !is_going(pod)));
                self.edit(
                    Kind::Job,
                    &name,
                    json!({"status": {"active": active, "ready": active * u32::from(self.starts_pods)}}),
                );
                if pod.is_none() && !is_suspended {
                    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"], "controller": true});
                    let own = json!({"metadata": {"ownerReferences": [owner], "finalizers": ["kubelet"]}, "status": {"phase": "Pending"}});
                    self.put(
                        Kind::Pod,
                        &format!("{name}-{}", self.log.len()),
                        with(job["spec"]["template"].clone(), own),
                    );
                }
            }
        }
        let is_orphan = |object: &Value| {
            let owner = &object["metadata"]["ownerReferences"][0];
            owner.is_object() && self.get(Kind::Job, text(&owner["name"]))["metadata"]["uid"] != owner["uid"]
        };
        let orphans =
            Vec::from_iter(self.objects.iter().filter(|(_, object)| is_orphan(object)).map(|(at, _)| at.clone()));
        orphans.iter().for_each(|at| self.delete(at.kind, &at.key.name));
    }

    pub fn bury(&mut self) {
        let going =
            Vec::from_iter(self.all(Kind::Pod).filter(|(_, pod)| is_going(pod)).map(|(name, _)| name.to_owned()));
        going.iter().for_each(|name| self.edit(Kind::Pod, name, json!({"metadata": {"finalizers": null}})));
    }

    /// The Jobs that have a pod on a node, which may be stopping.
    pub fn running(&self) -> Vec<String> {
        let bound = self.all(Kind::Pod).filter(|(_, pod)| pod["spec"]["nodeName"].is_string());
        bound.map(|(_, pod)| text(&pod["metadata"]["ownerReferences"][0]["name"]).to_owned()).collect()
    }

    /// Returns whether the Job had a pod that could succeed.
    pub fn finish(&mut self, name: &str) -> bool {
        let job = self.get(Kind::Job, name).clone();
        let runs = |at: &Target| {
            at.kind == Kind::Pod && !is_going(&self.objects[at]) && self.objects[at]["spec"]["nodeName"].is_string()
        };
        let Some(pod) = self.owned_by(&job).into_iter().find(runs).filter(|_| job.is_object() && !is_going(&job))
        else {
            return false;
        };
        self.edit(Kind::Pod, &pod.key.name, json!({"metadata": {"finalizers": null}}));
        self.delete(Kind::Pod, &pod.key.name);
        let conditions = json!([{"type": "Complete", "status": "True"}]);
        self.edit(
            Kind::Job,
            name,
            json!({"status": {"active": 0, "ready": 0, "succeeded": 1, "conditions": conditions}}),
        );
        true
    }
}
