//! Kueue's objects that are still stored as `v1beta1`, which can only be read while a conversion webhook answers.

use muster_api::kueue;
use muster_api::kueue::v1beta1::Version;
use muster_api::text::counted;
use muster_api::untyped::{each, name};
use serde_json::{Value, json};

use crate::cluster::{Reply, Server, escape, list_as};
use crate::report::Console;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const CURRENT: Version = Version::V1Beta2;
/// How many objects are written at a time.
const BATCH: usize = 16;
/// Progress is reported after this many batches.
const STRIDE: usize = 320;

/// An API server that can be written to.
pub trait Store: Server {
    /// Sends one merge patch to several paths at once. Returns a reply for each.
    fn patch(&self, paths: &[String], patch: &Value) -> Vec<Reply>;
}

/// The CRDs whose objects may be stored in another version than the current one.
fn behind(server: &dyn Server, console: &mut Console) -> Vec<Value> {
    let mut found = Vec::new();
    for name in kueue::crds().into_iter().filter_map(|crd| crd.metadata.name) {
        match server.get(&format!("{CRDS}/{name}")) {
            Ok(crd) => found.extend(crd),
            Err(error) => console.error(format_args!("cannot read the CustomResourceDefinition {name}: {error}")),
        }
    }
    found.retain(|crd| each(&crd["status"]["storedVersions"]).any(|version| version != CURRENT.name()));
    if found.is_empty() && console.outcome() == crate::Outcome::Success {
        console.say(format_args!("All of Kueue's objects are stored as {}.", CURRENT.name()));
    }
    found
}

/// Prints the CRDs that need it, and fails if there are any.
pub fn check(server: &dyn Server, console: &mut Console) {
    for crd in behind(server, console) {
        let versions: Vec<_> = each(&crd["status"]["storedVersions"]).filter_map(Value::as_str).collect();
        console.result(format_args!("{}: may be stored as {}", name(&crd), versions.join(" or ")));
        console.fail();
    }
}

/// Has every object of those stored anew, and then records in each CRD that no older version is left.
pub fn migrate(store: &dyn Store, console: &mut Console) {
    for crd in behind(store, console) {
        match rewrite(store, &crd, console) {
            Ok(count) => {
                console.say(format_args!("{}: {} stored as {}", name(&crd), counted(count, "object"), CURRENT.name()));
            }
            Err(error) => console.error(format_args!("{}: {error}", name(&crd))),
        }
    }
}

/// Returns how many objects there were. It stops at the first that is refused, and is safe to repeat.
fn rewrite(store: &dyn Store, crd: &Value, console: &mut Console) -> Result<usize, String> {
    if !each(&crd["spec"]["versions"]).any(|version| version["name"] == CURRENT.name() && version["storage"] == true) {
        return Err(format!("spec.versions: it does not store {}, so install Muster's CRDs first", CURRENT.name()));
    }
    let kind = crd["spec"]["names"]["kind"].as_str().unwrap_or_default();
    // The server would only relabel the objects, and drop the fields that differ.
    if kueue::v1beta1::needs_webhook(kind) && crd["spec"]["conversion"]["strategy"] != "Webhook" {
        return Err("spec.conversion: it names no webhook, so start Muster first".to_owned());
    }
    let (root, plural) = (CURRENT.api_version(), crd["spec"]["names"]["plural"].as_str().unwrap_or_default());
    let path_of = |object: &Value| {
        let scope = object["metadata"]["namespace"].as_str().map(|it| format!("/namespaces/{}", escape(it)));
        format!("/apis/{root}{}/{plural}/{}", scope.unwrap_or_default(), escape(name(object)))
    };
    // All are listed first, as the token for the next page does not last as long as the writes do.
    let paths = list_as(store, &format!("/apis/{root}/{plural}"), path_of);
    let paths = paths.map_err(|error| format!("cannot list them: {error}"))?;
    for (index, batch) in paths.chunks(BATCH).enumerate() {
        // An empty patch changes no field. The server writes the object only if its stored version differs.
        for (path, reply) in batch.iter().zip(store.patch(batch, &json!({}))) {
            reply.map_err(|error| format!("cannot write {path}: {error}"))?;
        }
        if (index + 1) % STRIDE == 0 {
            console.say(format_args!("{}: {} of {}", name(crd), (index + 1) * BATCH, paths.len()));
        }
    }
    trim(store, crd).map_err(|error| format!("cannot write status.storedVersions: {error}"))?;
    Ok(paths.len())
}

/// Only if the spec is as it was, and so has stored nothing else meanwhile.
fn trim(store: &dyn Store, before: &Value) -> Result<(), Box<dyn std::error::Error>> {
    let path = format!("{CRDS}/{}", name(before));
    let now = store.get(&path)?.filter(|now| now["metadata"]["generation"] == before["metadata"]["generation"]);
    let now = now.ok_or("the CRD has changed, so run this again")?;
    let metadata = json!({"resourceVersion": now["metadata"]["resourceVersion"]});
    let patch = json!({"metadata": metadata, "status": {"storedVersions": [CURRENT.name()]}});
    store.patch(&[format!("{path}/status")], &patch).into_iter().try_for_each(|reply| reply.map(drop))
}
