//! `muster retire`: removes what would block others once Muster is gone. Jobs, Workloads and queues stay.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use muster_api::config::Config;
use muster_api::keys::BRAKE;
use muster_api::kueue::keys::RESOURCE_IN_USE;
use muster_api::untyped::condition;
use muster_reconcile::{Key, Kind};
use muster_translate::status::ADMITTED;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::api::{self, APPLY, Api, FIELD_MANAGER};
use crate::election::{self, LEASE};
use crate::fault::Fault;
use crate::kueue::Traces;
use crate::webhook::{Definitions, NAME, Phase};
use crate::{Error, aggregated};

/// Longer than the Lease of a Muster that was just killed lasts by default.
const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(250);

/// Tells `report` of each change as it is made.
pub async fn retire(api: &Api, mut report: impl FnMut(&str)) -> Result<(), Error> {
    let leases = await_the_end(api).await?;
    aggregated::withdraw(api, &mut report).await?;
    for phase in Phase::BOTH {
        delete(api, &phase.ours(), &format!("{} {NAME}", phase.kind()), &mut report).await?;
    }
    let definitions = Definitions::read(api).await?;
    definitions.withdraw(api, &mut report).await?;
    // The finalizers are Kueue's too.
    if Traces::find(api, &Config::default()).await?.sign_of_life().await?.is_none() {
        for kind in [Kind::Workload, Kind::ClusterQueue, Kind::ResourceFlavor, Kind::Topology, Kind::AdmissionCheck] {
            let plural = kind.names().plural;
            if definitions.old_plurals().any(|old| old == plural) && needs_conversion(api, kind).await {
                report(&format!("left the finalizers on {plural}, as those stored as v1beta1 cannot be read"));
            } else {
                release(api, kind, &mut report).await?;
            }
        }
    }
    for namespace in leases {
        let brake = format!("{}/{BRAKE}", api::collection(Kind::ConfigMap, &namespace));
        delete(api, &brake, &format!("ConfigMap {namespace}/{BRAKE}"), &mut report).await?;
        delete(
            api,
            &format!("{}/{LEASE}", api::leases(&namespace)),
            &format!("Lease {namespace}/{LEASE}"),
            &mut report,
        )
        .await?;
    }
    Ok(())
}

/// Whether a list fails for want of a conversion webhook, which [`list`] would wait for.
async fn needs_conversion(api: &Api, kind: Kind) -> bool {
    let mut token = String::new();
    loop {
        match api.ask(Method::GET, &api::page(&format!("{}?", api::collection(kind, "")), &token), None).await {
            Ok(page) => token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned(),
            Err(fault) => return fault.message.contains("conversion webhook"),
        }
        if token.is_empty() {
            return false;
        }
    }
}

/// `path` ends where a parameter may follow.
async fn list(api: &Api, path: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Result<Vec<Value>, Error> {
    let (mut objects, mut token) = (Vec::new(), String::new());
    loop {
        let page = api::or_absent(api.insist(Method::GET, &api::page(path, &token), None).await);
        let page = page.map_err(Error::doing(format!("list {what}")))?;
        objects.extend(api::each(&page["items"]).filter(|object| wanted(object)).cloned());
        token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        if token.is_empty() {
            return Ok(objects);
        }
    }
}

fn namespace(object: &Value) -> String {
    object["metadata"]["namespace"].as_str().unwrap_or_default().to_owned()
}

/// Waits until nobody leads, nor has for as long as a standby needs to take over. Returns where the Leases are.
async fn await_the_end(api: &Api) -> Result<BTreeSet<String>, Error> {
    let (started, mut vacant_since) = (Instant::now(), None);
    loop {
        let path = election::leases_everywhere() + "&";
        let leases = list(api, &path, "leases", election::is_musters).await?;
        match leases.iter().find_map(|lease| Some((election::live_holder(lease.clone())?, namespace(lease)))) {
            Some((holder, namespace)) if started.elapsed() > PATIENCE => {
                return Err(Error::MusterRuns(format!("{holder:?} holds the Lease {namespace}/{LEASE}")));
            }
            Some(_) => vacant_since = None,
            None if vacant_since.get_or_insert_with(Instant::now).elapsed() < 6 * POLL => {}
            None => return Ok(leases.iter().map(namespace).collect()),
        }
        sleep(POLL).await;
    }
}

async fn delete(api: &Api, path: &str, what: &str, report: &mut impl FnMut(&str)) -> Result<(), Error> {
    let reply = api::or_absent(api.insist(Method::DELETE, path, None).await)
        .map_err(Error::doing(format!("delete the {what}")))?;
    if !reply.is_null() {
        report(&format!("deleted {what}"));
    }
    Ok(())
}

async fn release(api: &Api, kind: Kind, report: &mut impl FnMut(&str)) -> Result<(), Error> {
    let place = |object: &Value| api::each(&object["metadata"]["finalizers"]).position(|each| each == RESOURCE_IN_USE);
    let all = format!("{}?", api::collection(kind, ""));
    for object in list(api, &all, kind.names().plural, |object| place(object).is_some()).await? {
        let key = Key::new(&namespace(&object), api::name(&object));
        if condition(&object, ADMITTED, "True").is_some() {
            vouch_for_pods(api, &key)
                .await
                .map_err(Error::doing(format!("write the status of the {}", kind.at(&key))))?;
        }
        let field = format!("/metadata/finalizers/{}", place(&object).unwrap_or_default());
        let patch = json!([{"op": "test", "path": field, "value": RESOURCE_IN_USE}, {"op": "remove", "path": field}]);
        let path = format!("{}/{}?fieldManager={FIELD_MANAGER}", api::collection(kind, &key.namespace), key.name);
        let reply = api.insist(Method::PATCH, &path, Some(("application/json-patch+json", &patch))).await;
        api::or_absent(reply).map_err(Error::doing(format!("take the finalizer off the {}", kind.at(&key))))?;
        report(&format!("took the finalizer off {}", kind.at(&key)));
    }
    Ok(())
}

/// Kueue evicts a Workload that has been admitted for half an hour without this condition, unless it happens to look at
/// the job first. It then corrects the condition if that is wrong.
async fn vouch_for_pods(api: &Api, key: &Key) -> Result<(), Fault> {
    let (names, now) = (Kind::Workload.names(), Time(Timestamp::now()));
    let condition = json!({"type": "PodsReady", "status": "True", "reason": "Started", "message": "Started by Muster", "lastTransitionTime": now});
    let status = json!({"apiVersion": names.api_version, "kind": names.kind, "status": {"conditions": [condition]}});
    let path = format!(
        "{}/{}/status?fieldManager={FIELD_MANAGER}&force=true",
        api::collection(Kind::Workload, &key.namespace),
        key.name
    );
    api::or_absent(api.insist(Method::PATCH, &path, Some((APPLY, &status))).await).map(drop)
}
