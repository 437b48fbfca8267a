//! The leader's upkeep of the APIServices that lead the API server to Muster.
//!
//! An APIService goes on hiding a version that the server gains in an upgrade, even from discovery. But Muster publishes
//! only OpenAPI v3, so what the server's v2 document says of a version is the server's own word.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::BodyExt;
use k8s_openapi::ByteString;
use muster_api::keys::AGGREGATED;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::front_proxy::FrontProxy;
use super::{Extension, Menu, gangs, offers, visibility};
use crate::Error;
use crate::api::{self, APPLY, Api, FIELD_MANAGER, JSON, REQUEST_TIMEOUT};
use crate::election::{Role, Term};
use crate::fault::{Backoff, Fault};

/// The ExternalName Service by which the API server reaches a Muster on its own machine.
pub const LOOPBACK_SERVICE: &str = "muster-local";
pub const LOOPBACK_NAMESPACE: &str = "kube-system";

pub const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const POLL: Duration = Duration::from_secs(5);
/// The server builds its OpenAPI document anew if any CRD has changed, so it is asked less often.
const SURVEY: Duration = Duration::from_secs(60);
/// The lowest that there is, so that the server's own group and versions stay the preferred ones.
const PRIORITY: i64 = 1;

/// A version of an API that Muster can serve. It is displayed as the name of its APIService.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    pub group: &'static str,
    pub version: &'static str,
    pub origin: Origin,
}

/// Whose API it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The server may have it, or gain it.
    Kubernetes {
        /// The older versions that have the same kinds.
        older: &'static [&'static str],
        /// What becomes of the objects when Muster ceases to serve it.
        legacy: &'static str,
    },
    /// Kueue's or Muster's, and it has no objects.
    Visibility,
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.version, self.group)
    }
}

/// How the API server reaches Muster, and knows it.
#[derive(Clone, PartialEq, Eq)]
pub struct Backend {
    pub namespace: String,
    pub service: &'static str,
    pub port: u16,
    pub bundle: String,
    /// A reference to an object that goes when Muster is uninstalled. An APIService that outlived Muster would hold up
    /// the deletion of every namespace.
    pub owner: Value,
}

pub fn is_ours(object: &Value) -> bool {
    offers().any(|offer| object["metadata"]["labels"][AGGREGATED] == offer.label())
}

pub fn reference_to(owner: &Value) -> Value {
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": api::name(owner), "uid": owner["metadata"]["uid"]})
}

/// Null if there is none.
async fn read(api: &Api, name: impl fmt::Display) -> Result<Value, Fault> {
    api::or_absent(api.ask(Method::GET, &format!("{API_SERVICES}/{name}"), None).await)
}

impl Offer {
    /// The value by which its APIService is known as Muster's.
    fn label(self) -> &'static str {
        if self.origin == Origin::Visibility { "visibility" } else { "true" }
    }

    /// Whether its APIService is Muster's.
    pub async fn is_registered(self, api: &Api) -> Result<bool, Fault> {
        Ok(is_ours(&read(api, self).await?))
    }

    /// Deletes its APIService if that is Muster's, and returns whether it was.
    pub async fn withdraw(self, api: &Api) -> Result<bool, Fault> {
        let stored = read(api, self).await?;
        if is_ours(&stored) {
            let options = json!({"preconditions": {"uid": stored["metadata"]["uid"]}});
            api::or_absent(api.ask(Method::DELETE, &format!("{API_SERVICES}/{self}"), Some((JSON, &options))).await)?;
        }
        Ok(is_ours(&stored))
    }

    /// What is on by default belongs to its own role, which also goes in a rollback to a release that lacks the API.
    async fn owner(self, api: &Api, backend: &Backend) -> Result<Value, Fault> {
        if self.origin != Origin::Visibility || backend.service == LOOPBACK_SERVICE {
            return Ok(backend.owner.clone());
        }
        let path = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{}", visibility::CHART_ROLE);
        Ok(reference_to(&api.ask(Method::GET, &path, None).await?))
    }

    /// `stored` is Muster's APIService, or null. Returns whether anything had to be written.
    async fn register(self, api: &Api, backend: &Backend, stored: &Value) -> Result<bool, Fault> {
        let Backend { namespace, service, port, bundle, .. } = backend;
        let owner = &self.owner(api, backend).await?;
        let spec = json!({
            "group": self.group, "version": self.version, "groupPriorityMinimum": PRIORITY, "versionPriority": PRIORITY,
            "service": {"namespace": namespace, "name": service, "port": port},
            "caBundle": ByteString(bundle.clone().into_bytes()),
        });
        if stored["spec"] == spec && api::each(&stored["metadata"]["ownerReferences"]).any(|each| each == owner) {
            return Ok(false);
        }
        if *service == LOOPBACK_SERVICE {
            name_loopback(api, owner).await?;
            if self.origin == Origin::Visibility {
                visibility::open_to_all(api, owner).await?;
            }
        }
        let metadata = json!({
            "name": self.to_string(), "labels": {AGGREGATED: self.label()}, "ownerReferences": [owner],
            "resourceVersion": stored["metadata"]["resourceVersion"],
        });
        let body = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec});
        // Without force, one that somebody else has just made is a conflict.
        let path = format!("{API_SERVICES}/{self}?fieldManager={FIELD_MANAGER}&force={}", !stored.is_null());
        api.send(Method::PATCH, &path, Some((APPLY, &body))).await.map(|_| true)
    }

    /// The server serves a version of its own even while that has no APIService.
    async fn is_answered(self, api: &Api) -> Result<bool, Fault> {
        let path = format!("/apis/{}/{}", self.group, self.version);
        Ok(!api::or_absent(api.ask(Method::GET, &path, None).await)?.is_null())
    }

    /// Whether it would be preferred to an older version of the server's own. The garbage collector and the deletion of
    /// namespaces see a kind only in its preferred version, and would miss the server's objects.
    async fn would_outrank(self, api: &Api) -> Result<bool, Fault> {
        let Origin::Kubernetes { older, .. } = self.origin else { return Ok(false) };
        for version in older {
            let spec = read(api, format!("{version}.{}", self.group)).await?["spec"].take();
            if spec["service"].is_null() && spec["versionPriority"] == PRIORITY {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The path that OpenAPI has for each of the server's own versions, and for none of a CRD's.
    fn mark(self) -> String {
        format!("\"/apis/{}/{}/\"", self.group, self.version)
    }
}

async fn name_loopback(api: &Api, owner: &Value) -> Result<(), Fault> {
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": LOOPBACK_SERVICE, "ownerReferences": [owner]},
        "spec": {"type": "ExternalName", "externalName": "localhost"},
    });
    let path = format!("/api/v1/namespaces/{LOOPBACK_NAMESPACE}/services/{LOOPBACK_SERVICE}");
    let path = format!("{path}?fieldManager={FIELD_MANAGER}&force=true");
    api.send(Method::PATCH, &path, Some((APPLY, &service))).await.map(drop)
}

/// What the API server has built in, by its OpenAPI document.
#[derive(Default)]
struct Survey {
    /// None is ever taken out, as old and new servers answer in turn during an upgrade.
    built_in: BTreeSet<Offer>,
    tag: Option<HeaderValue>,
    made: Option<Instant>,
}

impl Survey {
    /// The document can have tens of megabytes, so it is searched as it arrives.
    async fn refresh(&mut self, api: &Api) -> Result<(), Fault> {
        if self.made.is_some_and(|made| made.elapsed() < SURVEY) {
            return Ok(());
        }
        self.made = Some(Instant::now());
        let request = Request::get("/openapi/v2").header(ACCEPT, JSON);
        let request = self.tag.iter().fold(request, |request, tag| request.header(IF_NONE_MATCH, tag));
        let (head, body) = api.exchange(request, Vec::new()).await?.into_parts();
        match head.status {
            StatusCode::OK => {}
            StatusCode::NOT_MODIFIED => return Ok(()),
            status => return Err(Fault::answered(status.as_u16(), None, "")),
        }
        let marks: Vec<_> = gangs::offers().map(|offer| (offer, offer.mark())).collect();
        let overlap = marks.iter().map(|(_, mark)| mark.len()).max().unwrap_or_default();
        let (mut chunks, mut window) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.try_next().await.map_err(Fault::broken)? {
            window.extend(chunk);
            let text = String::from_utf8_lossy(&window);
            self.built_in.extend(marks.iter().filter(|(_, mark)| text.contains(mark)).map(|(offer, _)| offer));
            window.drain(..window.len().saturating_sub(overlap));
        }
        self.tag = head.headers.get(ETAG).cloned();
        Ok(())
    }
}

/// What one round of a term passes to the next.
#[derive(Default)]
struct Memory {
    survey: Survey,
    /// The offers that are kept back, and have been logged.
    outranking: BTreeSet<Offer>,
    /// Those that are switched off, and known to have no APIService of Muster's.
    withdrawn: BTreeSet<Offer>,
}

pub struct Upkeep {
    cluster: kube::Config,
    backend: watch::Receiver<Option<Backend>>,
    menu: Menu,
    /// `None` if every API is off.
    front_proxy: Option<watch::Receiver<Option<Arc<FrontProxy>>>>,
}

impl Upkeep {
    pub fn new(cluster: kube::Config, backend: watch::Receiver<Option<Backend>>, served: Option<&Extension>) -> Self {
        let menu = served.map_or(Menu::NONE, |served| served.menu);
        Self { cluster, backend, menu, front_proxy: served.map(|served| served.front_proxy.clone()) }
    }

    /// Trouble is logged and outlasted, since scheduling goes on without these APIs.
    pub async fn run(mut self, mut roles: watch::Receiver<Role>) -> Error {
        loop {
            let role = roles.borrow_and_update().clone();
            tokio::select! {
                Some(Err(error)) = async { Some(self.lead(role.as_deref()?).await) } => return error,
                outcome = roles.changed() => if outcome.is_err() {
                    return Error::TaskStopped;
                },
            }
        }
    }

    /// Returns once there is nothing to keep up.
    async fn lead(&mut self, term: &Term) -> Result<(), Error> {
        let api = Api::new(&self.cluster, term.fence.clone())?;
        let (mut memory, mut backoff) = (Memory::default(), Backoff::default());
        loop {
            let backend = self.backend.borrow_and_update().clone();
            let is_served = self.front_proxy.as_ref().is_some_and(|known| known.borrow().is_some());
            let menu = if is_served { self.menu } else { Menu::NONE };
            let mut outcome = clear(&api, menu, &mut memory).await;
            if let Some(backend) = backend {
                outcome = round(&api, menu, &backend, &mut memory).await.and(outcome);
            }
            let pause = match outcome {
                Ok(()) if self.front_proxy.is_none() => return Ok(()),
                Ok(()) => {
                    backoff = Backoff::default();
                    POLL
                }
                Err(fault) => {
                    if backoff.is_newsworthy() && term.fence.is_open() {
                        tracing::warn!(cause = %fault, "cannot keep the APIServices up to date");
                    }
                    backoff.after(&fault)
                }
            };
            tokio::select! {
                () = sleep(pause) => {}
                Ok(()) = self.backend.changed() => {}
            }
        }
    }
}

async fn clear(api: &Api, menu: Menu, memory: &mut Memory) -> Result<(), Fault> {
    memory.withdrawn.retain(|offer| !menu.has(offer));
    for offer in offers().filter(|offer| !menu.has(offer)) {
        if !memory.withdrawn.contains(&offer) {
            // A role that may not touch it has not made it either.
            let outcome = step_aside(api, offer, "the aggregated API is off").await;
            outcome.or_else(
                |fault| if fault.is(403) && offer.origin == Origin::Visibility { Ok(()) } else { Err(fault) },
            )?;
            memory.withdrawn.insert(offer);
        }
    }
    Ok(())
}

async fn step_aside(api: &Api, offer: Offer, why: &str) -> Result<(), Fault> {
    match (offer.withdraw(api).await?, offer.origin) {
        (true, Origin::Kubernetes { legacy, .. }) => {
            tracing::warn!("deleted the APIService {offer}, as {why}. {legacy}")
        }
        (true, Origin::Visibility) => tracing::warn!("deleted the APIService {offer}, as {why}"),
        (false, _) => {}
    }
    Ok(())
}

/// Trouble with one offer stops no other. The survey comes last, so that a slow one does not hold up a new certificate.
async fn round(api: &Api, menu: Menu, backend: &Backend, memory: &mut Memory) -> Result<(), Fault> {
    let (mut may_hide_a_version, mut outcome) = (false, Ok(()));
    for offer in offers().filter(|offer| menu.has(offer)) {
        match keep(api, offer, backend, memory).await {
            Ok(was_there) => may_hide_a_version |= was_there && offer.origin != Origin::Visibility,
            Err(fault) => outcome = outcome.and(Err(fault)),
        }
    }
    if may_hide_a_version {
        api::within(REQUEST_TIMEOUT, memory.survey.refresh(api)).await?;
    }
    for offer in &memory.survey.built_in {
        step_aside(api, *offer, "the API server now has that version built in").await?;
    }
    outcome
}

/// Returns whether Muster has been serving it since before this round.
async fn keep(api: &Api, offer: Offer, backend: &Backend, memory: &mut Memory) -> Result<bool, Fault> {
    if memory.survey.built_in.contains(&offer) {
        return Ok(false);
    }
    let stored = read(api, offer).await?;
    if !(is_ours(&stored) || stored.is_null() && !offer.is_answered(api).await?) {
        return Ok(false);
    }
    if offer.would_outrank(api).await? {
        const WHY: &str = "it would hide an older version of the server's own from the garbage collector";
        step_aside(api, offer, WHY).await?;
        if memory.outranking.insert(offer) {
            tracing::warn!("{offer} is not served, as {WHY}");
        }
        return Ok(false);
    }
    let is_new = offer.register(api, backend, &stored).await? && stored.is_null();
    if is_new {
        tracing::info!("serving {offer}");
    }
    if is_new && offer.origin != Origin::Visibility {
        // The server has just said that it lacks this one.
        memory.survey.made.get_or_insert_with(Instant::now);
    }
    Ok(!is_new)
}
