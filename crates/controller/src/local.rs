//! `--local`: installs the CRDs, and points the webhooks at a loopback port of this process.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum_server::tls_rustls::RustlsConfig;
use http::Method;
use k8s_openapi::ByteString;
use muster_api::config::Config;
use muster_api::kueue::{self, keys};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::api::{Api, FIELD_MANAGER, JSON};
use crate::{Error, webhook};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const REGISTRATION: &str = "admissionregistration.k8s.io/v1";
const PROBE_LABEL: &str = "muster.dev/webhook-probe";
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);

/// Spares a Job's updates the webhook unless they touch what it checks, so that finalizers never wait for Muster.
const JOB_EDITED: &str = "object.spec != oldObject.spec \
    || object.metadata.?labels != oldObject.metadata.?labels \
    || object.metadata.?annotations != oldObject.metadata.?annotations";
const QUEUE_OBJECT_EDITED: &str = "request.operation == 'CREATE' \
    || object.?spec != oldObject.?spec \
    || object.metadata.?annotations != oldObject.metadata.?annotations";

/// Refuses a cluster elsewhere: it could not reach the webhooks, and queued jobs could then not be created.
pub fn check(cluster: &kube::Config) -> Result<(), Error> {
    let host = cluster.cluster_url.host().unwrap_or_default();
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if is_loopback { Ok(()) } else { Err(Error::NotLocal(cluster.cluster_url.to_string())) }
}

/// Returns once the API server serves the CRDs and calls the webhooks.
pub async fn install(api: &Api, config: Arc<Config>, tasks: &mut JoinSet<()>) -> Result<(), Error> {
    let crds = kueue::crds();
    for crd in &crds {
        apply(api, CRDS, &json!(crd)).await?;
    }
    let (server, probes) = serve(config.clone(), tasks).await?;
    let hooks = Hooks { server, config: &config, own_writes: own_writes(api).await? };
    let plurals: Vec<&str> = crds.iter().map(|crd| crd.spec.names.plural.as_str()).collect();
    for (kind, hooks) in [("Mutating", hooks.mutating()), ("Validating", hooks.validating(&plurals))] {
        let path = format!("/apis/{REGISTRATION}/{}webhookconfigurations", kind.to_lowercase());
        let kind = format!("{kind}WebhookConfiguration");
        apply(
            api,
            &path,
            &json!({"apiVersion": REGISTRATION, "kind": kind, "metadata": {"name": "muster"}, "webhooks": hooks}),
        )
        .await?;
    }
    for name in crds.iter().filter_map(|crd| crd.metadata.name.as_ref()) {
        until(&format!("the CRD {name}"), async || is_established(api, name).await).await?;
    }
    until("the API server to call the webhooks", async || are_called(api, &probes).await).await
}

async fn apply(api: &Api, collection: &str, object: &Value) -> Result<(), Error> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let path = format!("{collection}/{name}?fieldManager={FIELD_MANAGER}&force=true");
    let reply = api.send(Method::PATCH, &path, Some(("application/apply-patch+yaml", object))).await;
    reply.map(drop).map_err(Error::doing(format!("install the {} {name}", object["kind"].as_str().unwrap_or_default())))
}

async fn until(what: &str, holds: impl AsyncFn() -> Result<bool, kube::Error>) -> Result<(), Error> {
    let wait = async {
        while !holds().await.map_err(Error::doing(format!("wait for {what}")))? {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    };
    tokio::time::timeout(PATIENCE, wait).await.map_err(|_| Error::Timeout(what.to_owned()))?
}

async fn is_established(api: &Api, name: &str) -> Result<bool, kube::Error> {
    let crd = api.ask(Method::GET, &format!("{CRDS}/{name}"), None).await?;
    let mut conditions = crd["status"]["conditions"].as_array().into_iter().flatten();
    Ok(conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True"))
}

/// A registration takes effect a moment after it is stored. A dry run that reaches both probes shows that it has.
async fn are_called(api: &Api, probes: &watch::Receiver<u64>) -> Result<bool, kube::Error> {
    let before = *probes.borrow();
    let namespace = json!({"metadata": {"generateName": "muster-probe-", "labels": {PROBE_LABEL: ""}}});
    api.send(Method::POST, "/api/v1/namespaces?dryRun=All", Some((JSON, &namespace))).await?;
    Ok(*probes.borrow() >= before + 2)
}

/// A CEL test for Muster's own writes, which would cost a round trip each and need no review.
async fn own_writes(api: &Api) -> Result<String, Error> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let reply = api.ask(Method::POST, "/apis/authentication.k8s.io/v1/selfsubjectreviews", Some((JSON, &review))).await;
    let user =
        reply.map_err(Error::doing("learn the client's user name"))?["status"]["userInfo"]["username"].to_string();
    Ok(format!(
        "request.userInfo.username == {user} && request.options.?fieldManager == optional.of('{FIELD_MANAGER}')"
    ))
}

/// Where the webhooks are served, and the certificate that they show.
struct Server {
    address: SocketAddr,
    certificate: String,
}

async fn serve(config: Arc<Config>, tasks: &mut JoinSet<()>) -> Result<(Server, watch::Receiver<u64>), Error> {
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let failed = |source| Error::Listen { address: any_port, source };
    let listener = TcpListener::bind(any_port).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    // The key never leaves this process, and the next one makes its own.
    let identity = rcgen::generate_simple_self_signed([address.ip().to_string()])?;
    let (certificate, key) = (identity.cert.pem(), identity.signing_key.serialize_pem());
    let tls = RustlsConfig::from_pem(certificate.clone().into_bytes(), key.into_bytes()).await.map_err(failed)?;
    let (routes, probes) = webhook::routes(config);
    let server = axum_server::from_tcp_rustls(listener, tls).map_err(failed)?;
    let server = server.map(|tls| tls.acceptor(axum_server::accept::NoDelayAcceptor::new()));
    tasks.spawn(async move {
        if let Err(error) = server.serve(routes.into_make_service()).await {
            tracing::error!(%error, "the webhook server has stopped");
        }
    });
    Ok((Server { address, certificate }, probes))
}

/// The webhooks' registrations. They match only what opts in, and fail closed: with Muster down, other work goes on
/// and no queued job starts unadmitted.
struct Hooks<'a> {
    server: Server,
    config: &'a Config,
    own_writes: String,
}

impl Hooks<'_> {
    fn mutating(&self) -> Vec<Value> {
        self.jobs("create-job", "CREATE").into_iter().chain([self.probe()]).collect()
    }

    fn validating(&self, plurals: &[&str]) -> Vec<Value> {
        let rule = json!({"apiGroups": ["kueue.x-k8s.io"], "apiVersions": ["v1beta2"], "resources": plurals, "operations": ["CREATE", "UPDATE"]});
        let queues = self.only_if(QUEUE_OBJECT_EDITED, self.hook("kueue", webhook::REVIEW_PATH, rule));
        let jobs = self.jobs("update-job", "UPDATE").map(|hook| self.only_if(JOB_EDITED, hook));
        jobs.into_iter().chain([queues, self.probe()]).collect()
    }

    fn jobs(&self, name: &str, operation: &str) -> Option<Value> {
        let rule =
            json!({"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"], "operations": [operation]});
        let mut hook = self.hook(name, webhook::REVIEW_PATH, rule);
        hook["namespaceSelector"] = json!(self.config.managed_jobs_namespace_selector);
        hook["objectSelector"] =
            if self.config.manage_jobs_without_queue_name { json!({}) } else { labelled(keys::QUEUE_NAME) };
        self.config.manage_batch_jobs.then_some(hook)
    }

    fn probe(&self) -> Value {
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["namespaces"], "operations": ["CREATE"]});
        let mut hook = self.hook("probe", webhook::PROBE_PATH, rule);
        (hook["objectSelector"], hook["failurePolicy"]) = (labelled(PROBE_LABEL), json!("Ignore"));
        hook
    }

    fn only_if(&self, edited: &str, mut hook: Value) -> Value {
        let expression = format!("!({}) && ({edited})", self.own_writes);
        hook["matchConditions"] = json!([{"name": "edited-by-others", "expression": expression}]);
        hook
    }

    fn hook(&self, name: &str, path: &str, rule: Value) -> Value {
        let Server { address, certificate } = &self.server;
        json!({
            "name": format!("{name}.muster.dev"),
            "clientConfig": {"url": format!("https://{address}{path}"), "caBundle": ByteString(certificate.clone().into_bytes())},
            "rules": [rule],
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    }
}

fn labelled(key: &str) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": "Exists"}]})
}
