//! The controllers of claims, and drivers and provisioners that take no time and never fail.

use muster_api::untyped::each;
use muster_api::upstream::link::POD_GROUP;
use muster_api::well_known::{NO_PROVISIONER, SELECTED_NODE};
use muster_reconcile::{Key, Kind, Target};
use muster_translate::devices::qualified;
use serde_json::{Value, json};

use super::Cluster;
use crate::play::Stage;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What the webhook does to a new pod of a group that shares claims.
pub fn share(key: &Key, pod: &mut Value, stage: &Stage) -> Option<()> {
    let group = qualified(&key.namespace, pod["metadata"]["annotations"][POD_GROUP].as_str()?);
    let sharing =
        stage.reconciler.surroundings().depot().groups.get(&group).filter(|_| pod["spec"]["nodeName"].is_null())?;
    let patch: json_patch::Patch = serde_json::from_value(sharing.rewrite(pod).into()).ok()?;
    json_patch::patch(pod, &patch).ok()
}

/// The claims of either kind that a pod has, with what each is made from if it is made for the pod.
fn claims<'a>(key: &Key, pod: &'a Value) -> Vec<(Target, Option<&'a Value>)> {
    let of_devices = each(&pod["spec"]["resourceClaims"]).map(|entry| {
        let made = each(&pod["status"]["resourceClaimStatuses"]).find(|it| it["name"] == entry["name"]);
        let known = made.unwrap_or(entry)["resourceClaimName"].as_str().map(String::from);
        let (source, own) = (known.is_none().then_some(entry), || format!("{}-{}", key.name, text(&entry["name"])));
        (Kind::ResourceClaim.at(&key.sibling(&known.unwrap_or_else(own))), source)
    });
    let extended = pod["status"]["extendedResourceClaimStatus"]["resourceClaimName"].as_str();
    let volumes = each(&pod["spec"]["volumes"]).filter(|volume| volume["ephemeral"].is_object()).map(|volume| {
        let name = key.sibling(&format!("{}-{}", key.name, text(&volume["name"])));
        (Kind::PersistentVolumeClaim.at(&name), Some(&volume["ephemeral"]["volumeClaimTemplate"]))
    });
    of_devices.chain(extended.map(|name| (Kind::ResourceClaim.at(&key.sibling(name)), None))).chain(volumes).collect()
}

impl Cluster {
    /// Creates the claims that a new pod has templates of.
    pub(super) fn make_claims(&mut self, key: &Key, stage: &mut Stage) -> Option<()> {
        let pod = self.server.get(&Kind::Pod.at(key)).filter(|pod| !claims(key, pod).is_empty())?.clone();
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": &*key.name, "uid": pod["metadata"]["uid"], "controller": true});
        let mut statuses = Vec::from_iter(each(&pod["status"]["resourceClaimStatuses"]).cloned());
        for (target, source) in claims(key, &pod) {
            let Some(source) = source.filter(|_| self.server.get(&target).is_none()) else { continue };
            let spec = if target.kind == Kind::ResourceClaim {
                let template = Kind::ResourceClaimTemplate.at(&key.sibling(text(&source["resourceClaimTemplateName"])));
                let Some(template) = self.server.get(&template) else { continue };
                statuses.push(json!({"name": source["name"], "resourceClaimName": &*target.key.name}));
                template["spec"]["spec"].clone()
            } else {
                source["spec"].clone()
            };
            let metadata = json!({"namespace": &*key.namespace, "name": &*target.key.name, "ownerReferences": [owner]});
            self.server.create(&target, json!({"metadata": metadata, "spec": spec}), stage);
            self.welcome_claim(&target, stage);
        }
        self.server.merge(&Kind::Pod.at(key), json!({"status": {"resourceClaimStatuses": statuses}}), stage);
        Some(())
    }

    /// Gives a new PersistentVolumeClaim the default class, and a volume if it need not wait for a pod.
    pub(super) fn welcome_claim(&mut self, target: &Target, stage: &mut Stage) -> Option<()> {
        let claim = self.server.get(target).filter(|_| target.kind == Kind::PersistentVolumeClaim)?;
        if claim["spec"]["storageClassName"].is_null() {
            let default = stage.reconciler.surroundings().storage().default_class()?.to_string();
            self.server.merge(target, json!({"spec": {"storageClassName": default}}), stage);
        }
        self.follow_claim(target, stage)
    }

    /// The claims of a pod, with its UID.
    pub(super) fn claims_of(&self, key: &Key) -> Option<(Value, Vec<Target>)> {
        let pod = self.server.get(&Kind::Pod.at(key))?;
        Some((pod["metadata"]["uid"].clone(), claims(key, pod).into_iter().map(|(target, _)| target).collect()))
    }

    /// Follows the end of the pod that had some claims.
    pub(super) fn release_claims(&mut self, (uid, claims): (Value, Vec<Target>), stage: &mut Stage) {
        for target in claims {
            let Some(claim) = self.server.get(&target) else { continue };
            let others = Vec::from_iter(each(&claim["status"]["reservedFor"]).filter(|it| it["uid"] != uid).cloned());
            if claim["metadata"]["ownerReferences"][0]["uid"] == uid {
                let volume = Kind::PersistentVolume.at(&Key::global(text(&claim["spec"]["volumeName"])));
                self.server.remove(&target, stage);
                self.server.remove(&volume, stage);
            } else if others.is_empty() {
                self.server.merge(&target, json!({"status": null}), stage);
            } else {
                self.server.merge(&target, json!({"status": {"reservedFor": others}}), stage);
            }
        }
    }

    /// Follows a write to a claim or a volume.
    pub(super) fn follow_claim(&mut self, target: &Target, stage: &mut Stage) -> Option<()> {
        let object = self.server.get(target)?;
        let (claim, volume) = match target.kind {
            Kind::PersistentVolume => {
                let of = object["spec"].get("claimRef")?;
                (Key::new(text(&of["namespace"]), text(&of["name"])), target.key.name.to_string())
            }
            Kind::PersistentVolumeClaim if object["spec"]["volumeName"].is_null() => {
                let (name, volume) =
                    (format!("pvc-{}", text(&object["metadata"]["uid"])), self.volume_for(&target.key, object, stage)?);
                let key = Key::global(&name);
                self.server.create(
                    &Kind::PersistentVolume.at(&key),
                    json!({"metadata": {"name": name}, "spec": volume}),
                    stage,
                );
                (target.key.clone(), name)
            }
            Kind::ResourceClaim => return self.attach(target, stage),
            _ => return None,
        };
        let bound = json!({"spec": {"volumeName": volume}, "status": {"phase": "Bound"}});
        self.server.merge(&Kind::PersistentVolumeClaim.at(&claim), bound, stage);
        Some(())
    }

    /// The spec of a new volume, unless its claim waits for a node or nothing can make one.
    fn volume_for(&self, key: &Key, claim: &Value, stage: &Stage) -> Option<Value> {
        let (class, storage) = (text(&claim["spec"]["storageClassName"]), stage.reconciler.surroundings().storage());
        let stored = self.server.get(&Kind::StorageClass.at(&Key::global(class)))?;
        let node = claim["metadata"]["annotations"][SELECTED_NODE].as_str();
        let waits = node.is_none() && stored["volumeBindingMode"] == "WaitForFirstConsumer";
        if waits || stored["provisioner"] == NO_PROVISIONER {
            return None;
        }
        let labels =
            node.and_then(|name| Some(&self.server.get(&Kind::Node.at(&Key::global(name)))?["metadata"]["labels"]));
        let keys = storage.classes.get(class).and_then(|class| storage.reach(class)).unwrap_or_default();
        let keys = keys.iter().map(|key| &**key);
        let tests = Vec::from_iter(
            keys.filter_map(|key| Some(json!({"key": key, "operator": "In", "values": [labels?.get(key)?]}))),
        );
        Some(json!({
            "claimRef": {"namespace": &*key.namespace, "name": &*key.name},
            "csi": {"driver": stored["provisioner"], "volumeHandle": claim["metadata"]["uid"]},
            "nodeAffinity": (!tests.is_empty()).then(|| json!({"required": {"nodeSelectorTerms": [{"matchExpressions": tests}]}})),
        }))
    }

    /// Meets the binding conditions of a claim's devices.
    fn attach(&mut self, target: &Target, stage: &mut Stage) -> Option<()> {
        let results = each(&self.server.get(target)?["status"]["allocation"]["devices"]["results"]);
        let report = |result: &Value| {
            let time = super::server::timestamp(stage.now);
            let met = |name| json!({"type": name, "status": "True", "reason": "Simulated", "message": "", "lastTransitionTime": time});
            let conditions = Vec::from_iter(result["bindingConditions"].as_array()?.iter().map(met));
            Some(
                json!({"driver": result["driver"], "pool": result["pool"], "device": result["device"], "shareID": result["shareID"], "conditions": conditions}),
            )
        };
        let reports = Some(Vec::from_iter(results.filter_map(report))).filter(|all| !all.is_empty())?;
        self.server.merge(target, json!({"status": {"devices": reports}}), stage);
        Some(())
    }
}
