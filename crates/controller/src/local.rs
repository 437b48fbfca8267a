//! `--local`: checks that the control plane is on this machine, and installs the CRDs.

use std::net::IpAddr;
use std::time::Duration;

use http::Method;
use muster_api::{kueue, upstream, volcano};
use serde_json::{Value, json};

use crate::Error;
use crate::api::{self, APPLY, Api, FIELD_MANAGER};
use crate::fault::Fault;
use crate::webhook::CRDS;

const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(50);

/// Refuses a cluster elsewhere: it could not reach the webhooks, and queued jobs could then not be created.
pub fn check(cluster: &kube::Config) -> Result<(), Error> {
    let host = cluster.cluster_url.host().unwrap_or_default();
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if is_loopback { Ok(()) } else { Err(Error::NotLocal(cluster.cluster_url.to_string())) }
}

/// Returns once the API server serves them. `conversion` leads to this replica.
pub async fn install_crds(api: &Api, conversion: &Value) -> Result<(), Error> {
    let mut crds: Vec<Value> = [kueue::crds(), upstream::crds()].concat().iter().map(|crd| json!(crd)).collect();
    // One that is there may lead to the leader, and is replaced by whoever leads next.
    for crd in crds.iter_mut().filter(|crd| crd["spec"]["conversion"].is_object()) {
        let stored = api::or_absent(api.insist(Method::GET, &format!("{CRDS}/{}", api::name(crd)), None).await);
        let stored = stored.map_err(Error::doing("look for Kueue's CustomResourceDefinitions"))?;
        let present = Some(&stored["spec"]["conversion"]).filter(|present| present["strategy"] == "Webhook");
        crd["spec"]["conversion"] = present.unwrap_or(conversion).clone();
    }
    // Volcano's own stay, so that it can be started again.
    for crd in volcano::crds().iter().map(|crd| json!(crd)) {
        let stored = api::or_absent(api.insist(Method::GET, &format!("{CRDS}/{}", api::name(&crd)), None).await);
        let stored = stored.map_err(Error::doing("look for Volcano's CustomResourceDefinitions"))?;
        let is_ours = api::each(&stored["metadata"]["managedFields"]).any(|each| each["manager"] == FIELD_MANAGER);
        crds.extend((stored.is_null() || is_ours).then_some(crd));
    }
    for crd in &crds {
        install(api, crd)
            .await
            .map_err(Error::doing(format!("install the CustomResourceDefinition {}", api::name(crd))))?;
    }
    for name in crds.iter().map(api::name) {
        until(&format!("the CRD {name}"), || is_established(api, name)).await?;
    }
    Ok(())
}

async fn install(api: &Api, crd: &Value) -> Result<(), Fault> {
    let (name, path) = (api::name(crd), format!("{CRDS}/{}?fieldManager={FIELD_MANAGER}", api::name(crd)));
    match api.insist(Method::PATCH, &format!("{path}&force=true"), Some((APPLY, crd))).await {
        Err(fault) if fault.message.contains("storedVersions") => {
            tracing::warn!("the CRD {name} stays as Kueue left it, as it may hold objects of an older version");
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}

pub async fn until<F: Future<Output = Result<bool, Fault>>>(what: &str, holds: impl Fn() -> F) -> Result<(), Error> {
    let wait = async {
        while !holds().await.map_err(Error::doing(format!("wait for {what}")))? {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    };
    tokio::time::timeout(PATIENCE, wait).await.map_err(|_| Error::Timeout(what.to_owned()))?
}

async fn is_established(api: &Api, name: &str) -> Result<bool, Fault> {
    let crd = api.insist(Method::GET, &format!("{CRDS}/{name}"), None).await?;
    Ok(api::each(&crd["status"]["conditions"]).any(|each| each["type"] == "Established" && each["status"] == "True"))
}
