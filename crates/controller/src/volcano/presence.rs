//! Whether Volcano still runs, and what it leaves behind that would block writes.

use std::time::Duration;

use http::Method;
use muster_api::config::volcano::Volcano;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::api::{self, Api, JSON};
use crate::fault::Fault;
use crate::webhook::Phase;
use crate::{Error, election};

const LEASE: &str = "volcano";
/// Its webhook configurations have this prefix whatever its release is called.
const HOOKS: &str = "volcano-admission-service-";
const VIGIL: Duration = Duration::from_secs(3);

/// How much of Volcano runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Its scheduler does, so all that names it is its own.
    Running,
    /// Only its controllers do, so Muster schedules the pods that they make.
    Operating,
    Stopped,
}

struct Sentry {
    api: Api,
    place: Volcano,
    /// Whether its webhooks have been looked for since it stopped.
    is_cleared: bool,
}

/// Returns once it is known, and keeps that current.
pub async fn follow(
    api: &Api,
    place: &Volcano,
    tasks: &mut JoinSet<Error>,
) -> Result<watch::Receiver<Presence>, Error> {
    let mut sentry = Sentry { api: api.clone(), place: place.clone(), is_cleared: false };
    let (sender, presence) = watch::channel(Presence::Stopped);
    sentry.report(&sender).await.map_err(Error::doing("look for Volcano"))?;
    tasks.spawn(async move {
        loop {
            tokio::time::sleep(VIGIL).await;
            // The watches report a server that does not answer.
            _ = sentry.report(&sender).await;
        }
    });
    Ok(presence)
}

fn has_or_wants_pods(deployment: &Value) -> bool {
    ["spec", "status"].iter().any(|part| deployment[part]["replicas"].as_u64() > Some(0))
}

impl Sentry {
    /// Null for what does not exist, or may not be read by a Muster with fewer rights than the chart gives.
    async fn look(&self, path: &str) -> Result<Value, Fault> {
        api::or_absent(self.api.insist(Method::GET, path, None).await)
            .or_else(|fault| if fault.is(403) { Ok(Value::Null) } else { Err(fault) })
    }

    async fn report(&mut self, sender: &watch::Sender<Presence>) -> Result<(), Fault> {
        let Volcano { namespace, release, .. } = &self.place;
        let own = self.look(&format!("/apis/apps/v1/namespaces/{namespace}/deployments")).await?;
        let labelled =
            self.look("/apis/apps/v1/deployments?labelSelector=app+in+(volcano-scheduler,volcano-controller,volcano-admission)").await?;
        let live = |component: &str| {
            let (label, name) =
                (format!("volcano-{}", component.trim_end_matches('s')), format!("{release}-{component}"));
            let is_it = |each: &&Value| each["metadata"]["labels"]["app"] == label || api::name(each) == name;
            let found = api::each(&own["items"])
                .chain(api::each(&labelled["items"]))
                .filter(is_it)
                .find(|each| has_or_wants_pods(each));
            found.map(|each| format!("its Deployment {} is not scaled to zero", api::name(each)))
        };
        let lease = self.look(&format!("{}/{LEASE}", api::leases(namespace))).await?;
        let sign = live("scheduler").or_else(|| Some(format!("{:?} holds its Lease", election::live_holder(lease)?)));
        let (presence, sign) = match (sign, live("controllers")) {
            (None, None) => (Presence::Stopped, String::new()),
            (None, Some(sign)) => (Presence::Operating, sign),
            (Some(sign), _) => (Presence::Running, sign),
        };
        if sender.send_if_modified(|known| std::mem::replace(known, presence) != presence) {
            match presence {
                Presence::Running => {
                    tracing::warn!("Volcano is running, so its pods and objects are left to it: {sign}")
                }
                Presence::Operating => {
                    tracing::warn!("Volcano has stopped scheduling, and Muster leaves it only its Jobs: {sign}")
                }
                Presence::Stopped => tracing::info!("Volcano has stopped, and Muster takes over its pods and objects"),
            }
        }
        if presence == Presence::Running || live("admission").is_some() {
            self.is_cleared = false;
        } else if !self.is_cleared {
            self.clear().await?;
            self.is_cleared = true;
        }
        Ok(())
    }

    /// Deletes the webhooks, which would fail every write to a Queue or a PodGroup. Its chart brings them back.
    async fn clear(&self) -> Result<(), Fault> {
        // One that is reached by a URL may be served from anywhere.
        let is_dead = |each: &&Value| {
            api::name(each).starts_with(HOOKS)
                && api::each(&each["webhooks"]).all(|hook| hook["clientConfig"]["url"].is_null())
        };
        for phase in Phase::BOTH {
            for leftover in api::each(&self.look(&phase.collection()).await?["items"]).filter(is_dead) {
                let (kind, name) = (phase.kind(), api::name(leftover));
                let (path, options) = (
                    format!("{}/{name}", phase.collection()),
                    json!({"preconditions": {"uid": leftover["metadata"]["uid"]}}),
                );
                match api::or_absent(self.api.insist(Method::DELETE, &path, Some((JSON, &options))).await) {
                    Ok(_) => tracing::info!("deleted Volcano's {kind} {name}"),
                    Err(fault) if fault.is_passing() => return Err(fault),
                    Err(fault) => tracing::warn!(cause = %fault, "cannot delete Volcano's leftover {kind} {name}"),
                }
            }
        }
        Ok(())
    }
}
