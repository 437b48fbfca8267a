//! What a request asks for.

use axum::extract::Request;
use http::header::{ACCEPT, CONTENT_TYPE, HeaderName, USER_AGENT};
use http::{HeaderMap, Method, StatusCode};
use muster_api::document;
use muster_api::text::clipped;
use muster_api::upstream::{Edition, GangKind};
use muster_api::validation::{is_dns_label, is_object_name};
use serde_json::Value;

use super::patch::Patch;
use crate::aggregated::refusal::Refusal;
use crate::api::{APPLY, JSON, MERGE};

/// The API server's own limit.
pub const LARGEST_BODY: usize = 3 << 20;
const LONGEST_MANAGER: usize = 128;
const YAML: &str = "application/yaml";
pub const JSON_PATCH: &str = "application/json-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";

/// What a path names.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub edition: Edition,
    pub kind: GangKind,
    scope: Scope,
}

/// The names are valid, so they are safe in a path.
#[derive(Debug, PartialEq, Eq)]
enum Scope {
    Cluster,
    Namespace(String),
    Object { namespace: String, name: String },
    Status { namespace: String, name: String },
}

pub fn has_status(kind: GangKind) -> bool {
    kind != GangKind::Workload
}

impl Target {
    pub fn parse(path: &str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').collect();
        let ["", "apis", _, version, rest @ ..] = &segments[..] else { return None };
        let namespace = |text: &str| is_dns_label(text).then(|| text.to_owned());
        let name = |text: &str| is_object_name(text).then(|| text.to_owned());
        let (plural, scope) = match *rest {
            [plural] => (plural, Scope::Cluster),
            ["namespaces", within, plural] => (plural, Scope::Namespace(namespace(within)?)),
            ["namespaces", within, plural, called] => {
                (plural, Scope::Object { namespace: namespace(within)?, name: name(called)? })
            }
            ["namespaces", within, plural, called, "status"] => {
                (plural, Scope::Status { namespace: namespace(within)?, name: name(called)? })
            }
            _ => return None,
        };
        let edition = super::edition(version).ok()?;
        let kind = *edition.kinds().iter().find(|kind| kind.plural() == plural)?;
        (has_status(kind) || !matches!(scope, Scope::Status { .. })).then_some(Self { edition, kind, scope })
    }

    /// The path of the same in Muster's group.
    pub fn storage(&self) -> String {
        let (root, plural) = (Edition::Muster.api_version(), self.kind.plural());
        match &self.scope {
            Scope::Cluster => format!("/apis/{root}/{plural}"),
            Scope::Namespace(namespace) => format!("/apis/{root}/namespaces/{namespace}/{plural}"),
            Scope::Object { namespace, name } => format!("/apis/{root}/namespaces/{namespace}/{plural}/{name}"),
            Scope::Status { namespace, name } => format!("/apis/{root}/namespaces/{namespace}/{plural}/{name}/status"),
        }
    }
}

/// What is done about a field that the version lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validation {
    Ignore,
    Warn,
    Strict,
}

pub enum Action {
    Read,
    Watch,
    Create(Value),
    Replace(Value),
    Patch(Patch),
    Apply(Value),
    /// With its options.
    Delete(Option<Value>),
}

pub struct Call {
    pub target: Target,
    /// The caller's, unedited. RBAC may have gone by its selectors, so the storage must read the same ones.
    pub query: String,
    /// The forms of JSON that the caller takes, such as a table.
    pub accept: String,
    pub manager: String,
    pub validation: Validation,
}

fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn essence(media_type: &str) -> &str {
    media_type.split(';').next().unwrap_or_default().trim()
}

impl Call {
    pub async fn read(request: Request) -> Result<(Self, Action), Refusal> {
        let (head, body) = request.into_parts();
        let target = Target::parse(head.uri.path()).ok_or_else(Refusal::no_such_path)?;
        let query = head.uri.query().unwrap_or_default();
        let parameter = |name: &str| {
            form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let body = axum::body::to_bytes(body, LARGEST_BODY).await.map_err(|_| {
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("the limit of a body is {LARGEST_BODY} bytes"))
        })?;
        let media_type = essence(header(&head.headers, CONTENT_TYPE));
        let is_watch = parameter("watch").is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
        let action = match (&head.method, &target.scope) {
            (&Method::GET, Scope::Cluster | Scope::Namespace(_)) if is_watch => Action::Watch,
            (&Method::GET, _) => Action::Read,
            (&Method::POST, Scope::Namespace(_)) => Action::Create(object(media_type, &body)?),
            (&Method::PUT, Scope::Object { .. } | Scope::Status { .. }) => Action::Replace(object(media_type, &body)?),
            (&Method::PATCH, Scope::Object { .. } | Scope::Status { .. }) => patch(media_type, &body)?,
            (&Method::DELETE, Scope::Namespace(_) | Scope::Object { .. }) => {
                Action::Delete(options(media_type, &body)?)
            }
            _ => return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "the resource does not allow this method")),
        };
        if matches!(action, Action::Patch(_)) && parameter("force").is_some() {
            return Err(Refusal::bad_request("force may be specified only for an apply patch"));
        }
        // The storage would name the manager after Muster.
        let agent = header(&head.headers, USER_AGENT).split('/').next().unwrap_or_default();
        let agent = clipped(agent, LONGEST_MANAGER);
        let (manager, mut query) = (parameter("fieldManager"), query.to_owned());
        if manager.is_none() && matches!(action, Action::Create(_) | Action::Replace(_) | Action::Patch(_)) {
            query = form_urlencoded::Serializer::new(query).append_pair("fieldManager", agent).finish();
        }
        let validation = match parameter("fieldValidation").as_deref() {
            Some("Strict") => Validation::Strict,
            Some("Ignore") => Validation::Ignore,
            _ => Validation::Warn,
        };
        let (accept, manager) = (accept(header(&head.headers, ACCEPT))?, manager.unwrap_or_default());
        Ok((Self { target, query, accept, manager, validation }, action))
    }
}

fn accept(wanted: &str) -> Result<String, Refusal> {
    let forms = wanted.split(',').filter_map(|form| match essence(form) {
        JSON => Some(form.trim()),
        "" | "*/*" | "application/*" => Some(JSON),
        _ => None,
    });
    let forms = Some(forms.collect::<Vec<_>>().join(",")).filter(|forms| !forms.is_empty());
    forms.ok_or_else(|| Refusal::new(StatusCode::NOT_ACCEPTABLE, format_args!("only {JSON} is served")))
}

fn unsupported(media_type: &str, known: &[&str]) -> Refusal {
    let message = format!("the body is {media_type:?}, and the accepted media types are: {}", known.join(", "));
    Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
}

fn json<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| Refusal::bad_request(format_args!("cannot read the body: {error}")))
}

/// It is always a mapping.
fn object(media_type: &str, body: &[u8]) -> Result<Value, Refusal> {
    match media_type {
        JSON | "" => json(body).map(Value::Object),
        YAML => match &mut document::parse("body", body).map_err(Refusal::bad_request)?[..] {
            [only] => Ok(only.value.take()),
            _ => Err(Refusal::bad_request("the body must hold one object")),
        },
        _ => Err(unsupported(media_type, &[JSON, YAML])),
    }
}

fn patch(media_type: &str, body: &[u8]) -> Result<Action, Refusal> {
    Ok(match media_type {
        APPLY => Action::Apply(object(YAML, body)?),
        MERGE => Action::Patch(Patch::Merge(object(JSON, body)?)),
        STRATEGIC => Action::Patch(Patch::Strategic(object(JSON, body)?)),
        JSON_PATCH => Action::Patch(Patch::Json(json(body)?)),
        _ => return Err(unsupported(media_type, &[JSON_PATCH, MERGE, STRATEGIC, APPLY])),
    })
}

/// A typed client gives them the version of what it deletes.
fn options(media_type: &str, body: &[u8]) -> Result<Option<Value>, Refusal> {
    if body.is_empty() {
        return Ok(None);
    }
    let mut options = object(media_type, body)?;
    options["apiVersion"] = "v1".into();
    Ok(Some(options))
}
