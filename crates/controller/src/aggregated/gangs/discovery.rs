//! What the API says of itself.
//!
//! From OpenAPI kubectl and Helm learn that fields are validated here.

use axum::Json;
use axum::extract::{Path, State};
use muster_api::upstream::{self, Edition, GROUP, GangKind};
use serde_json::{Map, Value, json};

use super::call::{JSON_PATCH, has_status};
use super::view::{HIDDEN_IN_TEMPLATES, TEMPLATES, hidden_in_spec, hides_fields};
use super::{EDITIONS, edition, offer};
use crate::aggregated::refusal::Refusal;
use crate::api::{APPLY, Api, JSON, MERGE};

const VERBS: [&str; 8] = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const STATUS_VERBS: [&str; 3] = ["get", "patch", "update"];

pub async fn resources(Path(version): Path<String>) -> Result<Json<Value>, Refusal> {
    let (edition, mut resources) = (edition(&version)?, Vec::new());
    for &kind in edition.kinds() {
        let resource = |name: &str, singular: &str, verbs: &[&str]| json!({"name": name, "singularName": singular, "namespaced": true, "kind": kind.name(), "verbs": verbs});
        resources.push(resource(kind.plural(), &kind.name().to_lowercase(), &VERBS));
        resources.extend(has_status(kind).then(|| resource(&format!("{}/status", kind.plural()), "", &STATUS_VERBS)));
    }
    let version = edition.api_version();
    Ok(Json(json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": resources})))
}

/// Only the versions that Muster has registered, as the API server would show these documents in place of its own.
pub async fn index(State(api): State<Api>) -> Result<Json<Value>, Refusal> {
    let mut paths = Map::new();
    for edition in EDITIONS {
        if offer(edition).is_registered(&api).await? {
            let path = format!("apis/{}", edition.api_version());
            paths.insert(path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}));
        }
    }
    Ok(Json(json!({"paths": paths})))
}

pub async fn open_api(Path(version): Path<String>) -> Result<Json<Value>, Refusal> {
    let (edition, mut paths, mut schemas) = (edition(&version)?, Map::new(), Map::new());
    for crd in upstream::crds() {
        let Some(&kind) = edition.kinds().iter().find(|kind| kind.name() == crd.spec.names.kind) else { continue };
        let name = format!("dev.muster.scheduling.{version}.{}", kind.name());
        let identity = json!({"group": GROUP, "version": version, "kind": kind.name()});
        let mut schema = json!(crd.spec.versions)[0]["schema"]["openAPIV3Schema"].take();
        schema["x-kubernetes-group-version-kind"] = json!([identity]);
        if hides_fields(edition) {
            describe_v1alpha2(&mut schema["properties"]["spec"], kind);
        }
        paths.insert(object_path(edition, kind), operations(&identity, &name));
        schemas.insert(name, schema);
    }
    let info = json!({"title": "Muster", "version": env!("CARGO_PKG_VERSION")});
    Ok(Json(json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas}})))
}

fn object_path(edition: Edition, kind: GangKind) -> String {
    format!("/apis/{}/namespaces/{{namespace}}/{}/{{name}}", edition.api_version(), kind.plural())
}

/// Those that clients look for.
fn operations(identity: &Value, schema: &str) -> Value {
    let parameter =
        |name, place| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
    let content = json!({JSON: {"schema": {"$ref": format!("#/components/schemas/{schema}")}}});
    let responses = json!({"200": {"description": "OK", "content": content}});
    json!({
        "parameters": [parameter("namespace", "path"), parameter("name", "path")],
        "get": {"x-kubernetes-action": "get", "x-kubernetes-group-version-kind": identity, "responses": responses},
        "patch": {
            "x-kubernetes-action": "patch", "x-kubernetes-group-version-kind": identity, "responses": responses,
            "parameters": (["dryRun", "fieldManager", "fieldValidation"].map(|name| parameter(name, "query"))),
            "requestBody": {"content": {APPLY: {}, JSON_PATCH: {}, MERGE: {}}},
        },
    })
}

/// Rewrites the stored schema of a spec.
fn describe_v1alpha2(spec: &mut Value, kind: GangKind) {
    if kind == GangKind::Workload {
        describe_settings(&mut spec["properties"][TEMPLATES]["items"], &[HIDDEN_IN_TEMPLATES]);
    }
    describe_settings(spec, hidden_in_spec(kind));
    if let Some(mut origin) = remove(&mut spec["properties"], "workloadRef") {
        origin["properties"]["podGroupTemplateName"] = remove(&mut origin["properties"], "templateName").into();
        origin["required"] = json!(["podGroupTemplateName", "workloadName"]);
        spec["properties"]["podGroupTemplateRef"] =
            json!({"type": "object", "description": origin["description"], "properties": {"workload": origin}});
    }
}

fn describe_settings(schema: &mut Value, hidden: &[&str]) {
    // They are written in the stored names.
    remove(schema, "x-kubernetes-validations");
    hidden.iter().for_each(|name| drop(remove(&mut schema["properties"], name)));
    if let Some(mode) = schema["properties"].get_mut("disruptionMode") {
        *mode = json!({"type": "string", "enum": ["Pod", "PodGroup"], "description": mode["description"]});
    }
}

fn remove(object: &mut Value, name: &str) -> Option<Value> {
    object.as_object_mut()?.remove(name)
}
