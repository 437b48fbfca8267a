//! Creates objects of any kind, and keeps the server's warnings, which kube's own calls drop.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use http::header::{CONTENT_TYPE, WARNING};
use http::{Method, Request, StatusCode};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::Client;
use muster_api::kinds::JobKind;
use muster_api::manifest::{Manifest, Role};
use muster_api::untyped::each;
use muster_api::upstream::link::Carrier;
use muster_api::upstream::{self, Edition, GangKind};
use serde_json::{Value, json};

use crate::process::POLL;

/// How long a new CustomResourceDefinition may take to be served.
const DEFINITION_TIMEOUT: Duration = Duration::from_secs(60);

/// An object that the server took.
#[derive(Debug)]
pub(super) struct Accepted {
    pub(super) uid: String,
    pub(super) object: Value,
    pub(super) warnings: Vec<String>,
}

/// Why an object was not created.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the sandbox serves no such kind in {0}")]
    UnknownKind(String),
    #[error(
        "the kind {kind} is not installed in {api_version}. Pass its CustomResourceDefinition too, and run its operator \
         against muster sandbox --keep"
    )]
    NotInstalled { api_version: String, kind: String },
    #[error("{message}")]
    Denied { code: StatusCode, message: String },
    #[error("{0}")]
    Request(Box<kube::Error>),
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        Self::Request(Box::new(error))
    }
}

/// Remembers what the server has, to ask once.
pub(super) struct Creator {
    client: Client,
    /// By API version.
    resources: HashMap<String, Vec<APIResource>>,
    /// The API version and kind of each custom resource that the manifests defined.
    defined: HashSet<(String, String)>,
    namespaces: HashSet<String>,
}

impl Creator {
    pub(super) fn new(client: Client) -> Self {
        Self { client, resources: HashMap::new(), defined: HashSet::new(), namespaces: HashSet::new() }
    }

    /// Creates the object and its namespace. One that the control plane has by itself is updated.
    pub(super) async fn create(&mut self, manifest: &Manifest) -> Result<Accepted, Refusal> {
        let manifest = &as_it_is_served(manifest);
        let resource = self.resource(manifest).await?;
        let mut path =
            format!("/{}/{}", if manifest.group().is_empty() { "api" } else { "apis" }, manifest.api_version);
        if resource.namespaced {
            self.ensure_namespace(&manifest.namespace).await?;
            path = format!("{path}/namespaces/{}", manifest.namespace);
        }
        path = format!("{path}/{}", resource.name);

        let accepted = match (self.send(Method::POST, &path, &manifest.value).await, manifest.name()) {
            (Err(Refusal::Denied { code: StatusCode::CONFLICT, .. }), Some(name)) => {
                self.send(Method::PATCH, &format!("{path}/{name}"), &manifest.value).await
            }
            (answer, _) => answer,
        }?;
        if manifest.role() == Role::Definition {
            self.defined.extend(defined_kinds(&manifest.value["spec"]));
        }
        Ok(accepted)
    }

    /// Whether the server would take a Node, its name being free.
    pub(super) async fn rehearse_node(&self, node: &Value) -> Result<(), Refusal> {
        match self.send(Method::POST, "/api/v1/nodes?dryRun=All", node).await {
            Ok(_) | Err(Refusal::Denied { code: StatusCode::CONFLICT, .. }) => Ok(()),
            Err(refusal) => Err(refusal),
        }
    }

    /// Whether an object that is in no namespace has been given a status.
    pub(super) async fn has_status(&mut self, manifest: &Manifest) -> bool {
        let Some((resource, name)) = self.resource(manifest).await.ok().zip(manifest.name()) else { return true };
        let Ok(request) =
            Request::get(format!("/apis/{}/{}/{name}", manifest.api_version, resource.name)).body(Vec::new())
        else {
            return true;
        };
        self.client.request::<Value>(request).await.is_ok_and(|object| object["status"].is_object())
    }

    async fn resource(&mut self, Manifest { api_version, kind, .. }: &Manifest) -> Result<APIResource, Refusal> {
        let find = |resources: &Vec<APIResource>| {
            resources.iter().find(|resource| resource.kind == *kind && !resource.name.contains('/')).cloned()
        };
        if let Some(resource) = self.resources.get(api_version).and_then(find) {
            return Ok(resource);
        }
        let expected = self.defined.remove(&(api_version.clone(), kind.clone()));
        let started = Instant::now();
        loop {
            let resources = self.discover(api_version).await?;
            let found = find(&resources);
            self.resources.insert(api_version.clone(), resources);
            match found {
                Some(resource) => return Ok(resource),
                None if expected && started.elapsed() < DEFINITION_TIMEOUT => tokio::time::sleep(POLL).await,
                None if JobKind::built_in().any(|known| known.group().contains('.') && known.is(api_version, kind)) => {
                    return Err(Refusal::NotInstalled { api_version: api_version.clone(), kind: kind.clone() });
                }
                None => return Err(Refusal::UnknownKind(api_version.clone())),
            }
        }
    }

    async fn discover(&self, api_version: &str) -> kube::Result<Vec<APIResource>> {
        // It becomes part of a URL.
        let is_name = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '.' | '-'))
        };
        let list = match api_version.split_once('/') {
            None if is_name(api_version) => self.client.list_core_api_resources(api_version).await,
            Some((group, version)) if is_name(group) && is_name(version) => {
                self.client.list_api_group_resources(api_version).await
            }
            _ => return Ok(Vec::new()),
        };
        match list {
            Err(kube::Error::Api(status)) if status.code == StatusCode::NOT_FOUND => Ok(Vec::new()),
            list => Ok(list?.resources),
        }
    }

    /// Once this succeeds, the name is known to be valid, and so safe in a URL.
    async fn ensure_namespace(&mut self, name: &str) -> Result<(), Refusal> {
        if !self.namespaces.contains(name) {
            match self.send(Method::POST, "/api/v1/namespaces", &json!({"metadata": {"name": name}})).await {
                Ok(_) | Err(Refusal::Denied { code: StatusCode::CONFLICT, .. }) => self.namespaces.insert(name.into()),
                Err(refusal) => return Err(refusal),
            };
        }
        Ok(())
    }

    async fn send(&self, method: Method, path: &str, object: &Value) -> Result<Accepted, Refusal> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let joint = if path.contains('?') { '&' } else { '?' };
        let request = Request::builder()
            .method(method)
            .uri(format!("{path}{joint}fieldValidation=Strict&fieldManager=muster-sandbox"))
            .header(CONTENT_TYPE, content_type)
            .body(object.to_string().into_bytes().into())
            .map_err(kube::Error::HttpError)?;
        let (head, body) = self.client.send(request).await?.into_parts();
        let body: Value = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
        if !head.status.is_success() {
            let message = body["message"].as_str().map_or_else(|| head.status.to_string(), String::from);
            return Err(Refusal::Denied { code: head.status, message });
        }
        let warnings = head.headers.get_all(WARNING).iter();
        Ok(Accepted {
            uid: body["metadata"]["uid"].as_str().unwrap_or_default().into(),
            warnings: warnings.map(|header| warning_text(&String::from_utf8_lossy(header.as_bytes()))).collect(),
            object: body,
        })
    }
}

/// The control plane may lack the fields that name a group, and nothing serves the first version of the gang API.
fn as_it_is_served(manifest: &Manifest) -> Manifest {
    let mut served = manifest.clone();
    if let Some(carrier) = Carrier::of_object(&served.value) {
        carrier.recover(&mut served.value, None);
        carrier.strip(&mut served.value);
    } else if upstream::identify(&served.value) == Some((Edition::V1Alpha1, GangKind::Workload)) {
        // What cannot be converted stays, and the server names it.
        upstream::convert(&mut served.value, Edition::V1Beta1);
        served.api_version = Edition::V1Beta1.api_version().to_owned();
    }
    served
}

/// The API versions and kind that a CustomResourceDefinition's `spec` serves.
fn defined_kinds(spec: &Value) -> impl Iterator<Item = (String, String)> {
    let served = each(&spec["versions"]).filter(|version| version["served"] == true);
    served.filter_map(|version| {
        let api_version = format!("{}/{}", spec["group"].as_str()?, version["name"].as_str()?);
        Some((api_version, spec["names"]["kind"].as_str()?.into()))
    })
}

/// The text of a header such as `299 - "text"`, whose quoting is a subset of JSON's.
fn warning_text(header: &str) -> String {
    header.find('"').and_then(|start| serde_json::from_str(&header[start..]).ok()).unwrap_or_else(|| header.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_unquoted() {
        assert_eq!(warning_text(r#"299 - "field \"a\" has no effect""#), r#"field "a" has no effect"#);
        assert_eq!(warning_text("out of form"), "out of form");
    }
}
