//! Keeps the webhooks callable. The leader issues the certificate and registers the hooks, and every replica shows
//! the certificate once the API server trusts it. So a renewal fails no review.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use muster_api::config::Config;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::certificate::{self, Identity, SECRET};
use super::defaults::{Namespaces, Wanted};
use super::hooks::{self, Hooks, NAME, PROBE_LABEL, Phase, Route, SERVICE, host};
use super::{Definitions, Server};
use crate::aggregated::{Backend, LOOPBACK_NAMESPACE, LOOPBACK_SERVICE, Relay, reference_to};
use crate::api::{self, APPLY, Api, FIELD_MANAGER, JSON, MERGE};
use crate::election::{Role, Term};
use crate::fault::Fault;
use crate::probes::Health;
use crate::{Certificate, Error, local};

const SLOWEST_POLL: Duration = Duration::from_secs(5);
/// While the webhooks are not yet served.
const FASTEST_POLL: Duration = Duration::from_millis(250);
/// The same trouble is logged again after this long.
const REMINDER: Duration = Duration::from_secs(60);

pub struct Keeper {
    pub cluster: kube::Config,
    pub api: Api,
    pub config: Arc<Config>,
    pub server: Arc<Server>,
    pub roles: watch::Receiver<Role>,
    pub health: Health,
    pub defaults: Wanted,
    /// What the leader last registered, which its APIServices follow.
    pub backend: watch::Sender<Option<Backend>>,
    pub relay: Arc<Relay>,
}

/// What one round passes to the next.
#[derive(Default)]
struct Memory {
    /// What this replica registered last, and the versions that this gave the two configurations.
    registered: Option<(String, Namespaces, Vec<Value>)>,
    /// What was trusted in the last round. Each API server has had time to hear of that.
    trusted: Option<Identity>,
    shown: Option<Identity>,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("{}", .0.with_cause())]
    Failed(#[from] Error),
    #[error("the Secret {SECRET} has no {0}")]
    Incomplete(&'static str),
    #[error("the Secret {SECRET} holds no certificate with its key")]
    Unusable,
    #[error("the leader has not registered the certificate yet")]
    Untrusted,
}

fn versions(configurations: &[Value]) -> Vec<Value> {
    configurations.iter().map(|each| each["metadata"]["resourceVersion"].clone()).collect()
}

fn bundles(configurations: &[Value]) -> impl Iterator<Item = String> {
    let hooks = configurations.iter().flat_map(|configuration| api::each(&configuration["webhooks"]));
    hooks.map(|hook| certificate::decode(&hook["clientConfig"]["caBundle"]).unwrap_or_default())
}

/// `owner` is a webhook configuration, which goes with Muster in whatever way that is uninstalled.
fn backend(hooks: &Hooks, owner: &Value) -> Backend {
    let (namespace, service, port) = match hooks.route {
        Route::Loopback(address) => (LOOPBACK_NAMESPACE, LOOPBACK_SERVICE, address.port()),
        Route::Service { namespace, port } => (namespace, SERVICE, port),
    };
    Backend {
        namespace: namespace.to_owned(),
        service,
        port,
        bundle: hooks.bundle.to_owned(),
        owner: reference_to(owner),
    }
}

impl Keeper {
    /// For `--local`: each new leader points the webhooks at its own port.
    pub async fn keep_on_loopback(mut self) -> Error {
        loop {
            let (role, defaults) =
                (self.roles.borrow_and_update().clone(), self.defaults.namespaces.borrow_and_update().clone());
            if let Some(term) = &role {
                let mut roles = self.roles.clone();
                tokio::select! {
                    outcome = self.point_here(term, defaults.as_ref()) => if let Err(error) = outcome && term.fence.is_open() {
                        return error;
                    },
                    Ok(()) = roles.changed() => continue,
                }
            }
            if role.is_none() || defaults.is_some() {
                self.health.signs().has_webhooks.raise();
            }
            tokio::select! {
                Ok(()) = self.defaults.namespaces.changed() => {}
                outcome = self.roles.changed() => if outcome.is_err() {
                    return Error::TaskStopped;
                },
            }
        }
    }

    async fn point_here(&self, term: &Term, defaults: Option<&Namespaces>) -> Result<(), Error> {
        let (route, bundle) = (Route::Loopback(self.server.address), &self.server.first.authority);
        let api = Api::new(&self.cluster, term.fence.clone())?;
        // The lists that give the defaults may need conversion.
        Definitions::read(&self.api).await?.set(&api, &route.conversion(bundle)).await?;
        let Some(defaults) = defaults else { return Ok(()) };
        self.register(&api, route, bundle, defaults).await?;
        local::until("the API server to call the webhooks", || self.are_called()).await
    }

    /// A registration takes effect a moment after it is stored. A dry run that reaches both probes shows that it has.
    async fn are_called(&self) -> Result<bool, Fault> {
        let before = *self.server.probes.borrow();
        let namespace = json!({"metadata": {"generateName": "muster-probe-", "labels": {PROBE_LABEL: ""}}});
        self.api.insist(Method::POST, "/api/v1/namespaces?dryRun=All", Some((JSON, &namespace))).await?;
        Ok(*self.server.probes.borrow() >= before + 2)
    }

    /// Returns the configurations as they then are.
    async fn register(
        &self,
        api: &Api,
        route: Route<'_>,
        bundle: &str,
        defaults: &Namespaces,
    ) -> Result<Vec<Value>, Error> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let reply =
            self.api.insist(Method::POST, "/apis/authentication.k8s.io/v1/selfsubjectreviews", Some((JSON, &review)));
        let reply = reply.await.map_err(Error::doing("learn the client's user name"))?;
        let user = reply["status"]["userInfo"]["username"].as_str().unwrap_or_default();
        let (hooks, mut configurations) = (Hooks { route, bundle, config: &self.config, user, defaults }, Vec::new());
        for phase in Phase::BOTH {
            let (path, body) =
                (format!("{}?fieldManager={FIELD_MANAGER}&force=true", phase.ours()), hooks.configuration(phase));
            let reply = api.insist(Method::PATCH, &path, Some((APPLY, &body))).await;
            configurations.push(reply.map_err(Error::doing(format!("install the {} {NAME}", phase.kind())))?);
        }
        self.defaults.registered.send_replace(defaults.clone());
        self.backend.send_replace(configurations.last().map(|last| backend(&hooks, last)));
        Ok(configurations)
    }

    /// Behind the chart's Service. Trouble is logged and outlasted, since the last certificate goes on working.
    pub async fn keep_in_cluster(mut self, certificate: Certificate) -> Error {
        let (mut memory, mut logged) = (Memory::default(), None::<(String, Instant)>);
        loop {
            let role = self.roles.borrow_and_update().clone();
            let mut roles = self.roles.clone();
            self.defaults.namespaces.mark_unchanged();
            let outcome = tokio::select! {
                outcome = self.round(role.as_deref(), certificate, &mut memory) => outcome,
                Ok(()) = roles.changed() => continue,
            };
            let trouble = outcome.err().map(|trouble| trouble.to_string());
            let is_old = |new: &String| logged.as_ref().is_some_and(|(old, at)| old == new && at.elapsed() < REMINDER);
            if let Some(cause) = trouble.filter(|trouble| !is_old(trouble)) {
                match memory.shown {
                    Some(_) => tracing::warn!(cause, "cannot keep the webhooks up to date"),
                    None => tracing::info!(cause, "the webhooks are not served yet"),
                }
                logged = Some((cause, Instant::now()));
            }
            let poll = (self.config.certificate_lifetime / 30).min(SLOWEST_POLL);
            tokio::select! {
                () = sleep(if memory.shown.is_some() { poll } else { FASTEST_POLL }) => {}
                Ok(()) = self.defaults.namespaces.changed() => {}
                Ok(()) = roles.changed() => {}
            }
        }
    }

    async fn round(&self, term: Option<&Term>, certificate: Certificate, memory: &mut Memory) -> Result<(), Trouble> {
        let namespace = &*self.config.namespace;
        let path = format!("/api/v1/namespaces/{namespace}/secrets/{SECRET}");
        let secret =
            self.api.ask(Method::GET, &path, None).await.map_err(Error::doing(format!("read the Secret {SECRET}")))?;
        let mut configurations = Vec::new();
        for phase in Phase::BOTH {
            let reply = self.api.ask(Method::GET, &phase.ours(), None).await;
            configurations.push(reply.map_err(Error::doing(format!("read the {} {NAME}", phase.kind())))?);
        }
        let mut identity = usable(&secret).await;
        let Some(term) = term else {
            memory.registered = None;
            self.backend.send_replace(None);
            self.show(identity?, &configurations, memory).await?;
            if !self.health.signs().has_model.is_raised() {
                self.definitions().await?;
            }
            return Ok(());
        };
        let fenced = || Api::new(&self.cluster, term.fence.clone());
        if certificate == Certificate::Issued && !identity.as_ref().is_ok_and(|identity| identity.is_current(&secret)) {
            let lifetime = self.config.certificate_lifetime;
            let new = Identity::issue(&[host(namespace)], Some(lifetime)).map_err(Error::from)?;
            let (path, patch) = (format!("{path}?fieldManager={FIELD_MANAGER}"), new.patch(&secret, lifetime));
            let reply = fenced()?.send(Method::PATCH, &path, Some((MERGE, &patch))).await;
            reply.map_err(Error::doing(format!("write the Secret {SECRET}")))?;
            tracing::info!("issued a certificate for the webhooks");
            identity = Ok(new);
        }
        let identity = identity?;
        let bundle = identity.added_to(&bundles(&configurations).next().unwrap_or_default());
        let route = Route::Service { namespace, port: self.server.address.port() };
        // The CRDs go first, so what the hooks trust they trust too. Trouble with them must not keep jobs from review.
        let converted = self.convert_here(term, &route.conversion(&bundle)).await;
        let known = self.defaults.namespaces.borrow().clone();
        let is_awaited = self.health.signs().converts_storage.is_raised();
        let Some(defaults) = known.or_else(|| is_awaited.then(|| hooks::defaults_in(&configurations))) else {
            return converted.and(memory.shown.as_ref().map(drop).ok_or(Trouble::Untrusted));
        };
        if memory.registered != Some((bundle.clone(), defaults.clone(), versions(&configurations))) {
            configurations = self.register(&fenced()?, route, &bundle, &defaults).await?;
            memory.registered = Some((bundle, defaults, versions(&configurations)));
        }
        converted.and(self.show(identity, &configurations, memory).await)
    }

    async fn definitions(&self) -> Result<Definitions, Error> {
        let definitions = Definitions::read(&self.api).await?;
        if definitions.may_hold_old() && !self.health.signs().converts_storage.is_raised() {
            tracing::warn!(
                "objects may be stored as v1beta1, which only Muster can read: run muster migrate --cluster --storage"
            );
            self.health.signs().converts_storage.raise();
        }
        Ok(definitions)
    }

    async fn convert_here(&self, term: &Term, conversion: &Value) -> Result<(), Trouble> {
        let definitions = self.definitions().await?;
        if !definitions.have(conversion) {
            definitions.set(&Api::new(&self.cluster, term.fence.clone())?, conversion).await?;
            tracing::info!("registered the conversion webhook");
        }
        Ok(())
    }

    async fn show(&self, identity: Identity, configurations: &[Value], memory: &mut Memory) -> Result<(), Trouble> {
        self.relay.learn(&identity, memory.shown.as_ref());
        // The validating configuration is registered last, and always has a hook.
        let is_registered = configurations.last().is_some_and(|last| api::each(&last["webhooks"]).next().is_some());
        if !is_registered || !bundles(configurations).all(|bundle| identity.is_trusted_by(&bundle)) {
            return memory.shown.as_ref().map(drop).ok_or(Trouble::Untrusted);
        }
        let has_settled = memory.trusted.replace(identity.clone()).as_ref() == Some(&identity);
        if has_settled && memory.shown.as_ref() != Some(&identity) {
            self.server.show(&identity).await.map_err(|_| Trouble::Unusable)?;
            tracing::info!("serving the webhooks with the Secret's certificate");
            self.relay.learn(&identity, Some(&identity));
            memory.shown = Some(identity);
            self.health.signs().has_webhooks.raise();
        }
        Ok(())
    }
}

/// The parser's own error is dropped, as it may quote the key.
async fn usable(secret: &Value) -> Result<Identity, Trouble> {
    let identity = Identity::of(secret).map_err(Trouble::Incomplete)?;
    identity.load().await.map(|_| identity).map_err(|_| Trouble::Unusable)
}
