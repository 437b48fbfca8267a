//! Carries out one write.

use std::error::Error;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use muster_api::text::printable;
use serde_json::{Value, json};

use crate::steward::{About, Note, Outcome, Write};
use crate::{Charter, watch};

const COMPONENT: &str = "muster-agent";
/// Short, as the next write may be an urgent eviction.
const TIMEOUT: Duration = Duration::from_secs(5);
const JSON: &str = "application/json";

/// The server's word, or else the innermost cause.
pub fn cause(error: &kube::Error) -> String {
    let innermost = std::iter::successors(Some(error as &dyn Error), |error| (*error).source()).last();
    match error {
        kube::Error::Api(status) => printable(&status.message),
        _ => printable(&innermost.map(ToString::to_string).unwrap_or_default()),
    }
}

pub async fn perform(client: &Client, charter: &Charter, write: &Write) -> Outcome {
    let node = format!("/api/v1/nodes/{}", charter.node);
    let (method, path, media_type, body) = match write {
        Write::Taints(patch) => (Method::PATCH, node, "application/json-patch+json", patch.clone()),
        Write::Status { patch, .. } => {
            (Method::PATCH, format!("{node}/status"), "application/merge-patch+json", patch.clone())
        }
        Write::Evict(tenant, _) => {
            let [namespace, name] =
                [&tenant.metadata.namespace, &tenant.metadata.name].map(|it| it.as_deref().unwrap_or_default());
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": tenant.metadata.uid}});
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options});
            (Method::POST, format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction"), JSON, eviction)
        }
        Write::Event(note) => {
            let (namespace, event) = event(charter, note);
            (Method::POST, format!("/api/v1/namespaces/{namespace}/events"), JSON, event)
        }
    };
    let request = Request::builder().method(method).uri(format!("{path}?fieldManager={COMPONENT}"));
    let request = request.header(CONTENT_TYPE, media_type).body(body.to_string().into_bytes());
    let reply = async { client.request_text(request.map_err(kube::Error::HttpError)?).await };
    match (tokio::time::timeout(TIMEOUT, reply).await, write) {
        (Ok(Ok(text)), Write::Taints(_) | Write::Status { .. }) => {
            Outcome::Done(serde_json::from_str::<Node>(&text).ok().map(|node| Box::new(watch::cut_down(node))))
        }
        (Ok(Ok(_)), _) => Outcome::Done(None),
        (Ok(Err(kube::Error::Api(status))), _) if status.code == 404 => Outcome::Gone,
        // Two budgets on one pod make a 500 too, but so does a time-out of etcd, after which the pod may be gone.
        (Ok(Err(kube::Error::Api(status))), _)
            if status.code < 500 || status.message.contains("PodDisruptionBudget") =>
        {
            Outcome::Refused(printable(&status.message))
        }
        (Ok(Err(error)), _) => Outcome::Failed(cause(&error)),
        (Err(_), _) => Outcome::Failed("no answer came in time".to_owned()),
    }
}

/// With its namespace.
fn event<'a>(charter: &Charter, note: &'a Note) -> (&'a str, Value) {
    let (namespace, object) = match &note.about {
        // As the kubelet's do, which is what `kubectl describe` looks for.
        About::Node => {
            ("default", json!({"apiVersion": "v1", "kind": "Node", "name": charter.node, "uid": charter.node}))
        }
        About::Pod { namespace, name, uid } => {
            (&**namespace, json!({"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid}))
        }
    };
    let now = Time(Timestamp::now());
    let event = json!({
        "metadata": {"generateName": format!("{COMPONENT}-")},
        "involvedObject": object,
        "type": "Warning",
        "reason": format!("{:?}", note.topic),
        "message": note.message,
        "source": {"component": COMPONENT, "host": charter.node},
        "reportingInstance": charter.pod,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    (namespace, event)
}
