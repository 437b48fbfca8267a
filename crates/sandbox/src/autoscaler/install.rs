//! What an autoscaler's installation puts in a cluster.

use std::time::{Duration, Instant};

use k8s_openapi::Resource;
use kube::Client;
use muster_api::autoscaling::ProvisioningRequest;
use serde_json::{Value, json};

use crate::control_plane::serves;
use crate::error::Error;
use crate::process::POLL;

const DEFINITION_TIMEOUT: Duration = Duration::from_secs(120);

/// Gives a cluster the ProvisioningRequest kind unless it has it, and waits until that is served.
pub async fn install_provisioning_requests(client: &Client) -> Result<(), Error> {
    create(client, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition()).await?;
    let group = format!("/apis/{}", ProvisioningRequest::API_VERSION);
    let paths = [format!("{group}/{}", ProvisioningRequest::URL_PATH_SEGMENT), group];
    let started = Instant::now();
    while !serves(client, &paths).await {
        if started.elapsed() > DEFINITION_TIMEOUT {
            return Err(Error::NotServed(ProvisioningRequest::KIND.into()));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// Writes the ConfigMap by which cluster-autoscaler shows that it runs. It bears on the whole cluster.
pub async fn announce_autoscaler(client: &Client) -> Result<(), Error> {
    let data = json!({"status": "autoscalerStatus: Running\nmessage: simulated by muster sandbox\n"});
    let status = json!({"metadata": {"name": "cluster-autoscaler-status"}, "data": data});
    create(client, "/api/v1/namespaces/kube-system/configmaps", &status).await
}

/// An object that is already there is left as it is.
async fn create(client: &Client, path: &str, object: &Value) -> Result<(), Error> {
    let request = http::Request::post(path).header(http::header::CONTENT_TYPE, "application/json");
    let request = request.body(object.to_string().into_bytes()).map_err(kube::Error::HttpError)?;
    match client.request_text(request).await {
        Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
        reply => Ok(reply.map(drop)?),
    }
}

fn definition() -> Value {
    let object =
        |required: &[&str], fields: Value| json!({"type": "object", "required": required, "properties": fields});
    let (text, name) = (json!({"type": "string"}), json!({"type": "string", "minLength": 1, "maxLength": 253}));
    let texts = json!({"type": "object", "additionalProperties": text});
    let count = json!({"type": "integer", "format": "int32", "minimum": 1});
    let pod_set = json!({"count": count, "podTemplateRef": object(&["name"], json!({"name": name}))});
    let pod_set = object(&["count", "podTemplateRef"], pod_set);
    let pod_sets = json!({"type": "array", "minItems": 1, "maxItems": 32, "items": pod_set});
    let spec = json!({"podSets": pod_sets, "provisioningClassName": name, "parameters": texts});
    let condition = json!({
        "type": text, "status": text, "reason": text, "message": text,
        "lastTransitionTime": {"type": "string", "format": "date-time"}, "observedGeneration": {"type": "integer"},
    });
    let conditions = json!({
        "type": "array", "items": object(&["type", "status", "reason", "message", "lastTransitionTime"], condition),
        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"],
    });
    let mut spec = object(&["podSets", "provisioningClassName"], spec);
    spec["x-kubernetes-validations"] = json!([{"rule": "self == oldSelf", "message": "is immutable"}]);
    let status = object(&[], json!({"conditions": conditions, "provisioningClassDetails": texts}));
    let version = json!({
        "name": ProvisioningRequest::VERSION, "served": true, "storage": true, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": object(&["spec"], json!({"spec": spec, "status": status}))},
    });
    let (group, plural) = (ProvisioningRequest::GROUP, ProvisioningRequest::URL_PATH_SEGMENT);
    let names = json!({"kind": ProvisioningRequest::KIND, "plural": plural, "shortNames": ["provreq", "provreqs"]});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    })
}
