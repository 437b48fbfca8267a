//! As much of an API server as the reconciler needs. Nothing is concurrent, so no write is ever outdated.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::untyped::each;
use muster_api::upstream::link::POD_GROUP;
use muster_api::volcano::keys::GROUP_NAME;
use muster_engine::Time;
use muster_reconcile::{Action, Event, Key, Kind, Outcome, Owner, Patch, Scheduler, Target};
use muster_translate::meta;
use serde_json::{Value, json};

use crate::play::Stage;
use crate::scenario::volcano_job_of;

/// A server stores an empty one of these as none at all.
const STRING_MAPS: [&str; 3] = ["annotations", "labels", "nodeSelector"];

#[derive(Default)]
pub struct Server {
    objects: BTreeMap<Target, Value>,
    /// What each of Volcano's Jobs controls.
    parts: BTreeMap<Target, BTreeSet<Target>>,
    version: u64,
}

pub fn timestamp(time: Time) -> Value {
    json!(meta::wire_time(time))
}

impl Server {
    pub fn get(&self, target: &Target) -> Option<&Value> {
        self.objects.get(target)
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// An object from a dump keeps its identity.
    pub fn create(&mut self, target: &Target, mut object: Value, stage: &mut Stage) -> Outcome {
        let uid = format!("00000000-0000-4000-8000-{:012x}", self.version);
        let mut metadata = json!({"uid": uid, "generation": 1, "creationTimestamp": timestamp(stage.now)});
        let given = object["metadata"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        given.for_each(|(field, value)| metadata[field] = value.clone());
        object["metadata"] = metadata;
        self.store(target, object, stage)
    }

    pub fn remove(&mut self, target: &Target, stage: &mut Stage) -> Outcome {
        let Some(object) = self.objects.remove(target) else { return Outcome::Gone };
        let job = volcano_job_of(&target.key, &object);
        job.iter().for_each(|job| _ = self.parts.get_mut(job).map(|parts| parts.remove(target)));
        self.parts.remove(target);
        let also = match target.kind {
            Kind::Pod if job.is_some() => Some(Kind::TaskPod),
            Kind::TaskPod => Some(Kind::EndedPod(Scheduler::Volcano)),
            _ => None,
        };
        for kind in also.into_iter().chain([target.kind]) {
            stage.tell(Event::Deleted(
                kind.at(&target.key),
                object["metadata"]["uid"].as_str().unwrap_or_default().into(),
            ));
        }
        Outcome::Done(None)
    }

    pub fn parts_of(&self, job: &Target) -> BTreeSet<Target> {
        self.parts.get(job).cloned().unwrap_or_default()
    }

    /// A pod that has ended still counts for its group. Only one of Volcano's Jobs keeps it, as a [`Kind::TaskPod`].
    pub fn end_pod(&mut self, key: &Key, pod: Value, stage: &mut Stage) {
        let (live, is_kept) = (Kind::Pod.at(key), volcano_job_of(key, &pod).is_some());
        let uid = pod["metadata"]["uid"].as_str().unwrap_or_default().into();
        if [GROUP_NAME, POD_GROUP].iter().any(|key| pod["metadata"]["annotations"][key].is_string()) {
            Kind::EndedPod(Scheduler::Volcano).read(&pod).into_iter().for_each(|pod| stage.tell(Event::Applied(pod)));
        }
        if is_kept {
            self.store(&Kind::TaskPod.at(key), pod, stage);
        }
        if self.objects.remove(&live).is_some() {
            stage.tell(Event::Deleted(live, uid));
        }
    }

    pub fn show_success(&mut self, key: &Key, stage: &mut Stage) {
        if let Some(pod) = self.get(&Kind::Pod.at(key)) {
            self.end_pod(key, json!({"metadata": pod["metadata"], "status": {"phase": "Succeeded"}}), stage);
        }
    }

    /// Applies a merge patch.
    pub fn merge(&mut self, target: &Target, patch: Value, stage: &mut Stage) -> Outcome {
        self.perform(target, Action::Patch(Patch::Merge(patch)), stage)
    }

    /// Carries out a write, and shows the reconciler the result as a watch would.
    pub fn perform(&mut self, target: &Target, action: Action, stage: &mut Stage) -> Outcome {
        let old = match target.kind {
            Kind::PodOwner(Owner::Job) => self.objects.get(&Kind::Job.at(&target.key)),
            _ => self.objects.get(target),
        };
        let mut object = old.cloned().unwrap_or_default();
        match action {
            Action::Create(_) | Action::CreateWithKeyPair(_) if old.is_some() => return Outcome::Outdated,
            Action::Create(object) | Action::CreateWithKeyPair(object) => return self.create(target, object, stage),
            _ if old.is_none() => return Outcome::Gone,
            Action::Read => return Outcome::Done(target.kind.read(&object).ok()),
            Action::Evict(_) => return self.remove(target, stage),
            Action::Delete(_) | Action::Dismantle(_) => {
                json_patch::merge(&mut object, &json!({"metadata": {"deletionTimestamp": timestamp(stage.now)}}))
            }
            Action::Bind { node, annotations, .. } => {
                let scheduled =
                    json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": timestamp(stage.now)});
                let status = json!({"phase": "Running", "nominatedNodeName": null, "conditions": [scheduled]});
                json_patch::merge(
                    &mut object,
                    &json!({"metadata": {"annotations": annotations}, "spec": {"nodeName": &*node}, "status": status}),
                );
            }
            Action::Patch(patch) | Action::PatchStatus(patch) => {
                if let Err(cause) = apply(&mut object, patch) {
                    return Outcome::Refused(cause);
                }
            }
        }
        drop_empty_maps(&mut object);
        let metadata = &object["metadata"];
        if !metadata["deletionTimestamp"].is_null() && metadata["finalizers"].as_array().is_none_or(Vec::is_empty) {
            return self.remove(target, stage);
        }
        if old == Some(&object) {
            return Outcome::Done(target.kind.read(&object).ok());
        }
        if old.is_some_and(|old| old["spec"] != object["spec"]) {
            object["metadata"]["generation"] = metadata["generation"].as_i64().unwrap_or(0).saturating_add(1).into();
        }
        self.store(target, object, stage)
    }

    fn store(&mut self, target: &Target, mut object: Value, stage: &mut Stage) -> Outcome {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        drop_empty_maps(&mut object);
        match target.kind.read(&object) {
            Ok(typed) => stage.tell(Event::Applied(typed)),
            Err(cause) => return Outcome::Refused(cause.to_string()),
        }
        if let Some(job) = volcano_job_of(&target.key, &object) {
            self.parts.entry(job).or_default().insert(target.clone());
            let outline = (target.kind == Kind::Pod).then(|| Kind::TaskPod.read(&object).ok()).flatten();
            outline.into_iter().for_each(|outline| stage.tell(Event::Applied(outline)));
        }
        self.objects.insert(target.clone(), object);
        Outcome::Done(None)
    }
}

fn apply(object: &mut Value, patch: Patch) -> Result<(), String> {
    match patch {
        Patch::Merge(patch) => json_patch::merge(object, &patch),
        Patch::Json(operations) => {
            let operations: json_patch::Patch =
                serde_json::from_value(operations).map_err(|cause| cause.to_string())?;
            json_patch::patch(object, &operations).map_err(|cause| cause.to_string())?;
        }
        // Nobody else writes a status here, but for what an apply leaves out on purpose.
        Patch::Apply(mut applied) => {
            let kept = object["status"].get_mut("reclaimablePods").map(Value::take);
            object["status"] = applied["status"].take();
            kept.into_iter().for_each(|kept| object["status"]["reclaimablePods"] = kept);
        }
        // Conditions are the only list that such a patch touches.
        Patch::Strategic(mut patch) => {
            if let Some(new) = patch.pointer_mut("/status/conditions").and_then(Value::as_array_mut) {
                let old = each(&object["status"]["conditions"]);
                let kept: Vec<Value> =
                    old.filter(|old| new.iter().all(|new| new["type"] != old["type"])).cloned().collect();
                new.extend(kept);
            }
            json_patch::merge(object, &patch);
        }
    }
    Ok(())
}

fn drop_empty_maps(value: &mut Value) {
    let Some(fields) = value.as_object_mut() else { return };
    fields
        .retain(|name, field| !(STRING_MAPS.contains(&&**name) && field.as_object().is_some_and(|map| map.is_empty())));
    fields.values_mut().for_each(drop_empty_maps);
}
