//! Runs a plain JobSet without its operator: one that is in no queue, and whose Jobs all start at once.

use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::untyped::each;
use muster_api::well_known::{JOBSET_JOB_INDEX, JOBSET_NAME, JOBSET_REPLICATED_JOB};
use serde_json::{Value, json};

use super::devices::document;

const GROUP: &str = "jobset.x-k8s.io";
const MOST_JOBS: u64 = 1000;
pub(super) const NOTE: &str = "the sandbox creates its Jobs once, and follows none of its policies";

pub(super) fn is_plain(manifest: &Manifest) -> bool {
    let spec = &manifest.value["spec"];
    (manifest.group(), &*manifest.kind) == (GROUP, "JobSet")
        && manifest.value["metadata"]["labels"][QUEUE_NAME].is_null()
        && spec["startupPolicy"]["startupPolicyOrder"] != "InOrder"
        && each(&spec["replicatedJobs"])
            .all(|job| job["dependsOn"].is_null() && job["replicas"].as_u64() <= Some(MOST_JOBS))
}

/// A definition of the kind, if the manifests have only plain JobSets and no definition of their own.
pub(super) fn definition(batch: &Batch) -> Option<Manifest> {
    let name = format!("jobsets.{GROUP}");
    let sets = Vec::from_iter(batch.manifests.iter().filter(|it| it.group() == GROUP));
    if sets.is_empty()
        || !sets.into_iter().all(is_plain)
        || batch.with_role(Role::Definition).any(|it| it.name() == Some(&name))
    {
        return None;
    }
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1alpha2", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let spec = json!({"group": GROUP, "scope": "Namespaced", "names": {"kind": "JobSet", "plural": "jobsets"}, "versions": [version]});
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name}, "spec": spec});
    Manifest::new(document(&definition)?).ok()
}

/// The Jobs of a JobSet, given that as the server has stored it.
pub(super) fn jobs(manifest: &Manifest, stored: &Value) -> Vec<Manifest> {
    let (set, uid) = (stored["metadata"]["name"].as_str().unwrap_or_default(), &stored["metadata"]["uid"]);
    let owner =
        json!({"apiVersion": stored["apiVersion"], "kind": "JobSet", "name": set, "uid": uid, "controller": true});
    let job = |replicated: &Value, index: u64| {
        let name = replicated["name"].as_str().unwrap_or_default();
        let labels = json!({
            JOBSET_NAME: set, JOBSET_REPLICATED_JOB: name, JOBSET_JOB_INDEX: index.to_string(),
        });
        let mut value = json!({"spec": {"completionMode": "Indexed", "completions": 1, "template": {"spec": {"restartPolicy": "OnFailure"}}}});
        value["spec"]["completions"] = replicated["template"]["spec"]["parallelism"].as_u64().unwrap_or(1).into();
        let metadata = json!({"name": format!("{set}-{name}-{index}"), "labels": labels, "ownerReferences": [owner]});
        let own = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"metadata": {"labels": labels}}}});
        [&replicated["template"], &own].into_iter().for_each(|patch| json_patch::merge(&mut value, patch));
        Manifest { api_version: "batch/v1".to_owned(), kind: "Job".to_owned(), value, ..manifest.clone() }
    };
    let all = each(&stored["spec"]["replicatedJobs"]).filter(|_| stored["spec"]["suspend"] != true);
    all.flat_map(|replicated| {
        (0..replicated["replicas"].as_u64().unwrap_or(1)).map(move |index| job(replicated, index))
    })
    .collect()
}
