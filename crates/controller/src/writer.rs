//! Carries out one write, and says how it ended.

use http::Method;
use muster_reconcile::{Action, Kind, Outcome, Patch, Target, Write};
use serde_json::{Value, json};

use crate::api::{self, Api, FIELD_MANAGER, JSON};
use crate::raw::Raw;

pub async fn perform(api: Api, Write { target, action }: Write) -> (Target, Outcome) {
    // Only these replies are objects that the reconciler keeps.
    let keeps_reply = !matches!(target.kind, Kind::Pod | Kind::Event) && !matches!(action, Action::Delete(_));
    let (creates, binds) = (matches!(action, Action::Create(_)), matches!(action, Action::Bind { .. }));
    let (method, path, media_type, body) = request(&target, action);
    tracing::debug!(%method, path, %body, "writing");
    let reply = api.send(method, &format!("{path}?fieldManager={FIELD_MANAGER}"), Some((media_type, &body))).await;
    let outcome = match reply {
        Ok(text) => Outcome::Done(keeps_reply.then(|| target.kind.parse(&Raw::new(&text).ok()?.json).ok()).flatten()),
        Err(kube::Error::Api(status)) => match status.code {
            // A webhook may deny with any code.
            _ if status.message.starts_with("admission webhook") => Outcome::Refused(status.message),
            404 if creates => Outcome::Refused(status.message),
            404 => Outcome::Gone,
            409 => Outcome::Outdated,
            // That is how a webhook that cannot be reached turns a bind down.
            500 if binds => Outcome::Refused(status.message),
            401 | 408 | 429 | 500.. => Outcome::Failed(status.message),
            _ => Outcome::Refused(status.message),
        },
        Err(error) => Outcome::Failed(error.to_string()),
    };
    if let Outcome::Refused(cause) | Outcome::Failed(cause) = &outcome
        && target.kind != Kind::Event
    {
        tracing::warn!(cause, "cannot write {target}");
    }
    (target, outcome)
}

fn request(Target { kind, key }: &Target, action: Action) -> (Method, String, &'static str, Value) {
    let names = kind.names();
    let scope = if key.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", key.namespace) };
    let collection = format!("{}{scope}/{}", api::root(names.api_version), names.plural);
    let object = format!("{collection}/{}", key.name);
    let patch = |path, patch| match patch {
        Patch::Merge(body) => (Method::PATCH, path, "application/merge-patch+json", body),
        Patch::Json(body) => (Method::PATCH, path, "application/json-patch+json", body),
        Patch::Strategic(body) => (Method::PATCH, path, "application/strategic-merge-patch+json", body),
    };
    match action {
        Action::Create(body) => (Method::POST, collection, JSON, body),
        Action::Patch(body) => patch(object, body),
        Action::PatchStatus(body) => patch(format!("{object}/status"), body),
        Action::Delete(version) => {
            (Method::DELETE, object, JSON, json!({"preconditions": {"resourceVersion": version}}))
        }
        Action::Evict(uid) => (Method::DELETE, object, JSON, json!({"preconditions": {"uid": &*uid}})),
        Action::Bind { uid, node, annotations } => {
            let metadata = json!({"name": &*key.name, "uid": &*uid, "annotations": annotations});
            let binding =
                json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": &*node}});
            (Method::POST, format!("{object}/binding"), JSON, binding)
        }
    }
}
