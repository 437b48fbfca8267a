//! TrainJobs. Their pods are those of the JobSet that Trainer renders from a runtime, so they are changed through a
//! patch of that runtime.

use muster_api::keys::{DEFAULT_SCHEDULER, QUEUED_WITH, SCHEDULER_NAME};
use muster_api::kinds::Path;
use muster_api::kueue::keys;
use muster_api::untyped::each;
use serde_json::{Value, json};

use super::{Edit, Reader, Source, count_at, invalid, items, jobset};
use crate::jobs::{Drift, QueuedJob, Set, Stage};
use crate::obstacle::Obstacle;

/// Whose entry of `spec.runtimePatches` is Muster's. With Kueue's name, each can undo the other's.
const MANAGER: &str = "kueue.x-k8s.io/manager";
const NODE: &str = "node";

pub(super) struct TrainJob;

impl Reader for TrainJob {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let jobset = render(source)?;
        let mut sets = jobset::JobSet.sets(Source { object: &jobset, ..source })?;
        // The webhook gives the JobSet's pods to Muster when it sees the mark.
        let is_marked = own_patch(source.object).is_some_and(|own| own.get(source.object)["metadata"].is_object());
        let scheduler = |set: &Set| set.template.spec.as_ref()?.scheduler_name.clone();
        if is_marked
            && sets.iter().filter_map(scheduler).all(|name| name == DEFAULT_SCHEDULER || name == SCHEDULER_NAME)
        {
            let name = || Some(SCHEDULER_NAME.to_owned());
            sets.iter_mut().for_each(|set| set.amend(|pod| pod.spec.get_or_insert_default().scheduler_name = name()));
        }
        Ok(sets)
    }

    /// Trainer leaves a running JobSet alone, whatever becomes of the runtime.
    fn jobs(&self, source: Source, job: QueuedJob) -> Vec<QueuedJob> {
        let injected =
            own_patch(source.object).is_some_and(|own| own.get(source.object)["spec"]["replicatedJobs"].is_array());
        vec![QueuedJob { injected, drift: Drift::Never, ..job }]
    }

    /// `kubectl apply` replaces the whole list of patches.
    fn carry_over(&self, old: &Value, new: &mut Value) {
        own_patch(old).into_iter().for_each(|own| add_unless_there(new, own.first(3).get(old).clone()));
    }

    fn export(&self, object: &mut Value) {
        let patches = object["spec"].get_mut("runtimePatches").and_then(Value::as_array_mut);
        patches.into_iter().for_each(|all| all.retain(|entry| entry["manager"] != MANAGER));
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        add_unless_there(object, json!({"manager": MANAGER}));
        let Some(own) = own_patch(object) else { return };
        let jobs = own.then("spec").then("replicatedJobs");
        match stage {
            Stage::Prepared => {
                let queue = object["metadata"]["labels"][keys::QUEUE_NAME].clone();
                let labels = own.then("metadata").then("labels");
                labels.then(QUEUED_WITH).set(object, "trainjob".into());
                labels.then(keys::QUEUE_NAME).set(object, queue);
                // Kueue counts on there being a spec.
                if own.get(object)["spec"].is_null() {
                    own.then("spec").set(object, json!({}));
                }
            }
            Stage::Started => jobs.set(object, edits.iter().map(job_patch).collect()),
            Stage::Restored => jobs.set(object, Value::Null),
            Stage::Released => own.then("metadata").set(object, Value::Null),
        }
    }
}

/// A patch replaces a list of tolerations, so it holds the whole of each setting that changes.
fn job_patch(edit: &Edit) -> Value {
    let mut template = json!({});
    edit.changes().for_each(|(section, field, value)| Path::of([section, field]).set(&mut template, value));
    json!({"name": edit.set.name, "template": {"spec": {"template": template}}})
}

fn add_unless_there(job: &mut Value, own: Value) {
    if own_patch(job).is_none() {
        let list = Path::of(["spec", "runtimePatches"]);
        let patches = each(list.get(job)).cloned().chain([own]).collect();
        list.set(job, patches);
    }
}

fn patches(job: &Value) -> impl Iterator<Item = (bool, Path)> {
    let entries = items(job, &Path::of(["spec", "runtimePatches"])).into_iter();
    entries.map(|entry| (entry.get(job)["manager"] == MANAGER, entry.then("trainingRuntimeSpec").then("template")))
}

fn own_patch(job: &Value) -> Option<Path> {
    patches(job).find_map(|(is_own, template)| is_own.then_some(template))
}

/// The JobSet, as far as it bears on scheduling, and without Muster's own patch.
fn render(source: Source) -> Result<Value, Obstacle> {
    let (job, reference) = (source.object, &source.object["spec"]["runtimeRef"]);
    let name = reference["name"].as_str().ok_or_else(|| invalid("spec.runtimeRef.name", "must be set"))?;
    let kind = reference["kind"].as_str().unwrap_or("ClusterTrainingRuntime");
    let namespace = match kind {
        "ClusterTrainingRuntime" => None,
        "TrainingRuntime" => Some(source.namespace()),
        _ => return Err(invalid("spec.runtimeRef.kind", "must be ClusterTrainingRuntime or TrainingRuntime")),
    };
    let runtime =
        (source.runtimes)(namespace, name).ok_or_else(|| Obstacle::RuntimeMissing(format!("{kind} {name}")))?;
    let mut jobset = runtime["template"].clone();
    for (_, patch) in patches(job).filter(|(is_own, _)| !is_own) {
        apply(&mut jobset, patch.get(job));
    }
    let nodes = count_at(job, &Path::of(["spec", "trainer", "numNodes"]))?;
    for path in items(&jobset, &Path::of(["spec", "replicatedJobs"])) {
        let mut replicated = path.get(&jobset).clone();
        size(&mut replicated, &runtime["mlPolicy"], &job["spec"]["trainer"], nodes);
        path.set(&mut jobset, replicated);
    }
    Path::of(["status", "replicatedJobsStatus"]).set(&mut jobset, job["status"]["jobsStatus"].clone());
    Ok(jobset)
}

/// A strategic merge, in which the lists whose items have names are merged by them.
fn apply(base: &mut Value, patch: &Value) {
    match (base, patch) {
        (Value::Object(fields), Value::Object(changes)) => {
            changes.iter().for_each(|(key, change)| apply(fields.entry(key).or_insert(Value::Null), change));
        }
        (Value::Array(list), Value::Array(changes)) if changes.iter().all(|each| each["name"].is_string()) => {
            for change in changes {
                match list.iter_mut().find(|item| item["name"] == change["name"]) {
                    Some(item) => apply(item, change),
                    None if change["template"].is_null() => list.push(change.clone()),
                    None => {}
                }
            }
        }
        (_, Value::Null) => {}
        (base, patch) => base.clone_from(patch),
    }
}

/// Gives one replicated Job the TrainJob's number of nodes, and their resources.
fn size(job: &mut Value, policy: &Value, trainer: &Value, nodes: Option<i32>) {
    let spec = Path::of(["template", "spec"]);
    let is_trainer = job["template"]["metadata"]["labels"]["trainer.kubeflow.org/trainjob-ancestor-step"] == "trainer";
    let (is_mpi, launcher_is_a_node) = (!policy["mpi"].is_null(), policy["mpi"]["runLauncherAsNode"] == true);
    let of_runtime = if is_trainer && !policy.is_null() { &policy["numNodes"] } else { &spec.get(job)["parallelism"] };
    let count = match nodes {
        Some(nodes) if is_mpi && job["name"] == NODE => {
            if launcher_is_a_node { (nodes - 1).max(1) } else { nodes }.into()
        }
        Some(nodes) if is_trainer && !is_mpi => nodes.into(),
        _ => of_runtime.as_i64().unwrap_or(1),
    };
    ["parallelism", "completions"].iter().for_each(|field| spec.then(field).set(job, count.into()));
    if is_trainer {
        Path::of(["replicas"]).set(job, 1.into());
    }
    let takes_resources = is_trainer || (launcher_is_a_node && job["name"] == NODE);
    for container in items(job, &spec.then("template").then("spec").then("containers")) {
        let overrides =
            [("resources", &trainer["resourcesPerNode"], takes_resources), ("image", &trainer["image"], is_trainer)];
        for (field, value, applies) in overrides {
            if applies && !value.is_null() && container.get(job)["name"] == NODE {
                container.then(field).set(job, value.clone());
            }
        }
    }
}
