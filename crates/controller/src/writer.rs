//! Carries out one write, and says how it ended.

use std::time::{Duration, Instant};

use http::Method;
use muster_api::kueue::keys::ADMISSION_MANAGER;
use muster_reconcile::{Action, Fixture, Kind, Outcome, Patch, Target, Write};
use muster_translate::volcano::job::accessories::add_key_pair;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::api::{self, APPLY, Api, FIELD_MANAGER, JSON, MERGE};
use crate::fault::Fault;
use crate::raw::Raw;
use crate::volcano::key_pair;

const LONGEST_WRITE: Duration = Duration::from_secs(30);
const DEFAULT_RESPITE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    Create,
    Patch,
    PatchStatus,
    Delete,
    Bind,
}

impl Verb {
    fn of(action: &Action) -> Self {
        match action {
            Action::Read => Self::Get,
            Action::Create(_) | Action::CreateWithKeyPair(_) => Self::Create,
            Action::Patch(_) => Self::Patch,
            Action::PatchStatus(_) => Self::PatchStatus,
            Action::Delete(_) | Action::Dismantle(_) | Action::Evict(_) => Self::Delete,
            Action::Bind { .. } => Self::Bind,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::Create => "create",
            Self::Patch => "patch",
            Self::PatchStatus => "patch_status",
            Self::Delete => "delete",
            Self::Bind => "bind",
        }
    }
}

pub struct Landing {
    pub target: Target,
    pub verb: Verb,
    pub outcome: Outcome,
    pub took: Duration,
}

/// The server is asked to give up after `limit`, so that the write does not land in a successor's term.
pub async fn perform(api: Api, Write { target, mut action }: Write, limit: Duration) -> Landing {
    let (verb, started) = (Verb::of(&action), Instant::now());
    if let Action::CreateWithKeyPair(secret) = &mut action {
        let Ok(Some((private, public))) = spawn_blocking(key_pair::generate).await else {
            return Landing {
                target,
                verb,
                outcome: Outcome::Failed("no key pair could be made".to_owned()),
                took: started.elapsed(),
            };
        };
        add_key_pair(secret, &private, &public);
    }
    // Only these replies are objects that the reconciler keeps.
    let keeps_reply =
        !matches!(target.kind, Kind::ResourceClaim | Kind::PersistentVolumeClaim | Kind::PersistentVolume)
            && !matches!(
                target.kind,
                Kind::Pod | Kind::TaskPod | Kind::Event | Kind::ConfigMap | Kind::Fixture(Fixture::Secret)
            )
            && verb != Verb::Delete;
    let (method, path, media_type, body) = request(&target, action);
    // A body may hold a pod's environment, so it is never logged.
    tracing::debug!(%method, path, "writing");
    let manager =
        if media_type == APPLY { format!("{ADMISSION_MANAGER}&force=true") } else { FIELD_MANAGER.to_owned() };
    let limit = limit.saturating_sub(started.elapsed()).clamp(Duration::from_millis(1), LONGEST_WRITE);
    // Nobody reads the warnings about a pod's unknown fields, which the server would search for.
    let checks = if target.kind == Kind::TaskPod && verb == Verb::Create { "&fieldValidation=Ignore" } else { "" };
    let path = format!("{path}?fieldManager={manager}{checks}&timeout={}ms", limit.as_millis());
    let outcome = match api::within(
        limit + DEFAULT_RESPITE,
        api.send(method, &path, (verb != Verb::Get).then_some((media_type, &body))),
    )
    .await
    {
        Ok(text) => Outcome::Done(keeps_reply.then(|| target.kind.parse(&Raw::new(&text).ok()?.json).ok()).flatten()),
        Err(fault) => judge(fault, verb),
    };
    if let Outcome::Refused(cause) | Outcome::Failed(cause) = &outcome
        && target.kind != Kind::Event
    {
        tracing::warn!(cause, "cannot write {target}");
    }
    Landing { target, verb, outcome, took: started.elapsed() }
}

fn judge(Fault { code, message, object, retry_after }: Fault, verb: Verb) -> Outcome {
    match code {
        // A webhook may deny with any code.
        _ if message.starts_with("admission webhook") => Outcome::Refused(message),
        Some(404) if verb == Verb::Create => Outcome::Refused(message),
        Some(404) if object.is_some() => Outcome::Gone,
        Some(409) => Outcome::Outdated,
        Some(429) => Outcome::Throttled(retry_after.unwrap_or(DEFAULT_RESPITE)),
        // Any other such error may have come after the bind was stored.
        Some(500) if verb == Verb::Bind && message.contains("failed calling webhook") => Outcome::Refused(message),
        None | Some(401 | 404 | 408 | 500..) => Outcome::Failed(message),
        Some(_) => Outcome::Refused(message),
    }
}

fn request(Target { kind, key }: &Target, action: Action) -> (Method, String, &'static str, Value) {
    let collection = api::collection(*kind, &key.namespace);
    let object = format!("{collection}/{}", key.name);
    let patch = |path, patch| match patch {
        Patch::Merge(body) => (Method::PATCH, path, MERGE, body),
        Patch::Json(body) => (Method::PATCH, path, "application/json-patch+json", body),
        Patch::Strategic(body) => (Method::PATCH, path, "application/strategic-merge-patch+json", body),
        Patch::Apply(body) => (Method::PATCH, path, APPLY, body),
    };
    let deletion =
        |version, policy| json!({"preconditions": {"resourceVersion": version}, "propagationPolicy": policy});
    match action {
        Action::Read => (Method::GET, object, JSON, Value::Null),
        Action::Create(body) | Action::CreateWithKeyPair(body) => (Method::POST, collection, JSON, body),
        Action::Patch(body) => patch(object, body),
        Action::PatchStatus(body) => patch(format!("{object}/status"), body),
        Action::Delete(version) => (Method::DELETE, object, JSON, deletion(version, "Background")),
        Action::Dismantle(version) => (Method::DELETE, object, JSON, deletion(version, "Foreground")),
        Action::Evict(uid) => (Method::DELETE, object, JSON, json!({"preconditions": {"uid": &*uid}})),
        Action::Bind { uid, node, annotations } => {
            let metadata = json!({"name": &*key.name, "uid": &*uid, "annotations": annotations});
            let binding =
                json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": &*node}});
            (Method::POST, format!("{object}/binding"), JSON, binding)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_verdict_of_the_server_says_that_a_write_had_no_effect() {
        let cases = [
            (404, r#"{"message": "gone", "details": {"name": "a"}}"#, "Gone"),
            (404, "404 page not found", r#"Failed("HTTP status 404")"#),
            (429, r#"{"message": "later", "details": {"retryAfterSeconds": 3}}"#, "Throttled(3s)"),
            (500, r#"{"message": "etcd timed out"}"#, r#"Failed("etcd timed out")"#),
            (500, r#"{"message": "failed calling webhook x"}"#, r#"Refused("failed calling webhook x")"#),
            (504, r#"{"message": "Timeout"}"#, r#"Failed("Timeout")"#),
            (429, r#"{"message": "admission webhook x denied"}"#, r#"Refused("admission webhook x denied")"#),
        ];
        for (code, body, expected) in cases {
            assert_eq!(format!("{:?}", judge(Fault::answered(code, None, body), Verb::Bind)), expected);
        }
    }
}
