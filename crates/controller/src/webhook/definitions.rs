//! The CRDs that name a conversion webhook: leading them to Muster, and away again.

use std::sync::LazyLock;

use http::Method;
use muster_api::kueue;
use muster_api::kueue::v1beta1::{CONVERSION_PATH, Version};
use serde_json::{Value, json};

use super::hooks::SERVICE;
use crate::Error;
use crate::api::{self, Api, FIELD_MANAGER, MERGE};
use crate::fault::Fault;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// With it, cert-manager would keep putting Kueue's CA back.
const INJECT_CA: &str = "cert-manager.io/inject-ca-from";
/// Kueue has no conversion webhook for these, so its manifests would not replace Muster's.
const UNCONVERTED_BY_KUEUE: [&str; 2] = ["AdmissionCheck", "MultiKueueConfig"];

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    kueue::crds().into_iter().filter(|crd| crd.spec.conversion.is_some()).filter_map(|crd| crd.metadata.name).collect()
});

/// Those that the server has, with both versions.
pub struct Definitions(Vec<Value>);

/// The `spec.conversion` of a CRD, for the `clientConfig` of a webhook.
pub fn conversion(client: &Value) -> Value {
    json!({"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}})
}

fn is_old(version: &Value) -> bool {
    version == Version::V1Beta1.name()
}

fn may_hold_old(crd: &Value) -> bool {
    api::each(&crd["status"]["storedVersions"]).any(is_old)
}

/// A merge patch that leaves nothing of another way to the webhook.
fn replacing(mut conversion: Value) -> Value {
    if let Some(Value::Object(client)) = conversion.pointer_mut("/webhook/clientConfig") {
        ["url", "service", "caBundle"].into_iter().for_each(|key| _ = client.entry(key).or_insert(Value::Null));
    }
    conversion
}

impl Definitions {
    pub async fn read(api: &Api) -> Result<Self, Error> {
        let mut crds = Vec::new();
        for name in &*NAMES {
            let crd = api::or_absent(api.insist(Method::GET, &format!("{CRDS}/{name}"), None).await);
            crds.push(crd.map_err(Error::doing(format!("read the CustomResourceDefinition {name}")))?);
        }
        crds.retain(|crd| api::each(&crd["spec"]["versions"]).any(|version| is_old(&version["name"])));
        Ok(Self(crds))
    }

    /// Whether any object may be stored as `v1beta1`, and so cannot be listed until a replica converts it.
    pub fn may_hold_old(&self) -> bool {
        self.0.iter().any(may_hold_old)
    }

    /// Whether all have this `spec.conversion`.
    pub fn have(&self, conversion: &Value) -> bool {
        self.0.iter().all(|crd| crd["spec"]["conversion"] == *conversion)
    }

    /// Gives it to those that lack it. The server then ends their watches, so no other is written.
    pub async fn set(&self, api: &Api, conversion: &Value) -> Result<(), Error> {
        let spec = json!({"conversion": replacing(conversion.clone())});
        let patch = json!({"metadata": {"annotations": {INJECT_CA: null}}, "spec": spec});
        let set = async |name: &str| {
            let path = format!("{CRDS}/{name}?fieldManager={FIELD_MANAGER}");
            let reply = api.insist(Method::PATCH, &path, Some((MERGE, &patch))).await;
            reply.map_err(Error::doing(format!("set the conversion webhook of the CustomResourceDefinition {name}")))
        };
        // The server takes long over each, and a new certificate is not shown until all are done.
        let lacking = self.0.iter().filter(|crd| crd["spec"]["conversion"] != *conversion);
        let patches: Vec<_> = lacking.map(|crd| set(api::name(crd))).collect();
        futures::future::try_join_all(patches).await.map(drop)
    }

    /// The plurals of the kinds whose objects may be stored as `v1beta1`.
    pub fn old_plurals(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|crd| may_hold_old(crd)).filter_map(|crd| crd["spec"]["names"]["plural"].as_str())
    }

    /// Takes Muster's webhook off them, telling `report` of each.
    ///
    /// Without a webhook the server would drop the fields that differ. So `v1beta1` is no longer served, and a kind that
    /// may be stored in it is left to Kueue's.
    pub async fn withdraw(&self, api: &Api, report: &mut impl FnMut(&str)) -> Result<(), Error> {
        for crd in self.0.iter().filter(|crd| leads_to_muster(crd)) {
            let (name, mut versions) = (api::name(crd), crd["spec"]["versions"].clone());
            let is_kueues = !UNCONVERTED_BY_KUEUE.iter().any(|kind| crd["spec"]["names"]["kind"] == *kind);
            let (spec, change) = if is_kueues && may_hold_old(crd) {
                let service = json!({"namespace": "kueue-system", "name": "kueue-webhook-service", "port": 443, "path": CONVERSION_PATH});
                let change = format!("left the conversion of {name} to Kueue, as some may be stored as v1beta1");
                (json!({"conversion": replacing(conversion(&json!({"service": service})))}), change)
            } else {
                let old = versions.as_array_mut().into_iter().flatten().filter(|version| is_old(&version["name"]));
                old.for_each(|version| version["served"] = false.into());
                let spec = json!({"versions": versions, "conversion": {"strategy": "None", "webhook": null}});
                (spec, format!("stopped serving v1beta1 of {name}"))
            };
            let outcome = change_for_nobody(api, name, spec).await;
            outcome.map_err(Error::doing(format!(
                "take the conversion webhook off the CustomResourceDefinition {name}"
            )))?;
            report(&change);
        }
        Ok(())
    }
}

fn leads_to_muster(crd: &Value) -> bool {
    let client = &crd["spec"]["conversion"]["webhook"]["clientConfig"];
    let is_local = |url: &str| url.starts_with("https://127.0.0.1:") && url.ends_with(CONVERSION_PATH);
    client["service"]["name"] == SERVICE || client["url"].as_str().is_some_and(is_local)
}

/// Changes a spec and then disowns the change, so that applying Kueue's manifest or Muster's meets no conflict.
async fn change_for_nobody(api: &Api, name: &str, spec: Value) -> Result<(), Fault> {
    let path = format!("{CRDS}/{name}?fieldManager={FIELD_MANAGER}");
    let crd = api.insist(Method::PATCH, &path, Some((MERGE, &json!({"spec": spec})))).await?;
    let is_ours = |entry: &&Value| entry["manager"] == FIELD_MANAGER && entry["operation"] == "Update";
    let others: Vec<&Value> = api::each(&crd["metadata"]["managedFields"]).filter(|entry| !is_ours(entry)).collect();
    api.insist(Method::PATCH, &path, Some((MERGE, &json!({"metadata": {"managedFields": others}})))).await.map(drop)
}
