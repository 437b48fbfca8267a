//! Asks NVIDIA's Unified Fabric Manager for its ports.

use std::time::Duration;

use http::Method;
use k8s_openapi::api::core::v1::Secret;
use muster_api::config::volcano::Ufm;
use muster_api::text::printable;
use muster_translate::volcano::discovery::Port;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::api::Api;
use crate::fence::Fence;

const PORTS: &str = "/ufmRest/resources/ports";
/// About 100,000 ports.
const LARGEST_REPLY: usize = 256 << 20;
const FIRST_RETRY: Duration = Duration::from_secs(2);

pub type Answer = Result<Vec<Port>, String>;

/// Has one question under way, or waiting for its time, for as long as there is a manager to ask.
#[derive(Default)]
pub struct Poller {
    source: Option<Ufm>,
    question: JoinSet<Answer>,
    failures: u32,
}

impl Poller {
    /// `namespace` is that of the Secret if the source names none.
    pub fn keep_asking(&mut self, source: Option<&Ufm>, api: &Api, namespace: &str) {
        let is_new = self.source.as_ref() != source;
        if is_new {
            *self = Self { source: source.cloned(), ..Self::default() };
        }
        let Some(source) = source.filter(|_| self.question.is_empty()).cloned() else { return };
        let wait = match self.failures {
            _ if is_new => Duration::ZERO,
            0 => source.interval,
            failures => source.interval.min(FIRST_RETRY * (1 << (failures - 1).min(16))),
        };
        let (api, namespace) = (api.clone(), namespace.to_owned());
        self.question.spawn(async move {
            sleep(wait).await;
            ask(&source, &api, &namespace).await
        });
    }

    /// `None` if nothing has been asked. It may be cancelled.
    pub async fn answer(&mut self) -> Option<Answer> {
        let answer = self.question.join_next().await?.ok()?;
        self.failures =
            if answer.as_ref().is_ok_and(|ports| !ports.is_empty()) { 0 } else { self.failures.saturating_add(1) };
        if let Err(cause) = &answer {
            tracing::warn!(cause = printable(cause), "cannot ask UFM, so the HyperNodes stay as they are");
        }
        Some(answer)
    }
}

async fn ask(source: &Ufm, api: &Api, namespace: &str) -> Answer {
    let (namespace, name) = (source.secret.0.as_deref().unwrap_or(namespace), &source.secret.1);
    let secret = api.ask(Method::GET, &format!("/api/v1/namespaces/{namespace}/secrets/{name}"), None).await;
    let secret = secret.map_err(|fault| format!("cannot read the Secret {namespace}/{name}: {fault}"))?;
    let mut data = serde_json::from_value::<Secret>(secret).ok().and_then(|secret| secret.data).unwrap_or_default();
    let mut field = |key: &str| {
        let text = data.remove(key).and_then(|bytes| String::from_utf8(bytes.0).ok());
        text.ok_or_else(|| format!("the Secret {namespace}/{name} has no {key}"))
    };
    // It is built as for a cluster of its own, so it has none of Muster's credentials.
    let mut server = kube::Config::new(source.endpoint.parse().map_err(|cause| format!("config.endpoint: {cause}"))?);
    (server.auth_info.username, server.auth_info.password) =
        (Some(field("username")?), Some(field("password")?.into()));
    server.accept_invalid_certs = source.is_insecure;
    // A system need not have any authorities where none is asked.
    server.root_cert = (source.is_insecure || source.endpoint.starts_with("http://")).then(Vec::new);
    let manager =
        Api::new(&server, Fence::endless()).map_err(|_| "cannot load this system's certificate authorities")?;
    let reply = manager.download(PORTS, LARGEST_REPLY).await.map_err(|fault| fault.to_string())?;
    // The parser's own words would quote the reply.
    let ports = tokio::task::spawn_blocking(move || serde_json::from_slice(&reply).map_err(|cause| cause.line()));
    ports
        .await
        .map_err(|cause| cause.to_string())?
        .map_err(|line| format!("the reply is no list of ports, at line {line}"))
}
