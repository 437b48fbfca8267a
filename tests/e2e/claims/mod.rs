//! Devices and volumes, with the real controllers of their claims.

mod differential;

use std::collections::BTreeSet;

use crate::fixture::*;

/// A world's driver, and its class of all that driver's devices.
fn driver(w: &World) -> String {
    format!("{}.example.com", w.name)
}

fn class(w: &World) -> Manifest {
    let selector = json!({"cel": {"expression": format!("device.driver == '{}'", driver(w))}});
    object("DeviceClass", &driver(w)).set("spec.selectors", json!([selector]))
}

fn slice(w: &World, pool: &str, devices: Value) -> Manifest {
    let spec = json!({"driver": driver(w), "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}, "devices": devices});
    object("ResourceSlice", pool).set("spec", spec)
}

/// Two nodes of two devices, and a template of one.
fn with_devices() -> World {
    let w = World::empty().with_nodes(1, 2);
    let counted = format!("deviceclass.resource.kubernetes.io/{}", driver(&w));
    let w = w.with_queue(json!({GPU: 16, counted: 100}));
    let config = json!([{"opaque": {"driver": driver(&w), "parameters": {"from": "class"}}}]);
    w.create(class(&w).set("spec.config", config));
    for node in ["1-1", "1-2"].map(|name| w.node(name)) {
        w.create(slice(&w, &node, json!([{"name": "a"}, {"name": "b"}])).set("spec.nodeName", node));
    }
    let requests = json!([{"name": "gpu", "exactly": {"deviceClassName": driver(&w)}}]);
    w.create(object("ResourceClaimTemplate", "one").set("spec.spec.devices.requests", requests));
    w
}

fn own_claim() -> Value {
    json!([{"name": "gpu", "resourceClaimTemplateName": "one"}])
}

#[test]
fn a_job_gets_its_devices_and_the_next_gets_them_after_it() {
    let w = with_devices();
    w.create(job("first", 3, 0).pod("resourceClaims", own_claim()));
    w.runs("first", 3);
    w.create(job("second", 2, 0).pod("resourceClaims", own_claim()));
    w.waits_saying("second", "there is room for 1");

    let claims = w.list("ResourceClaim");
    let given = claims.iter().map(|claim| &claim["status"]["allocation"]["devices"]);
    assert_eq!(BTreeSet::from_iter(given.clone().map(|it| it["results"].to_string())).len(), 3);
    assert!(given.into_iter().all(|it| it["config"][0]["source"] == "FromClass"));

    let result = &claims[0]["status"]["allocation"]["devices"]["results"][0];
    let ready = json!({"type": "Ready", "status": "False", "reason": "Hot", "message": "95 C", "lastTransitionTime": "2030-01-01T00:00:00Z"});
    let report =
        json!({"driver": result["driver"], "pool": result["pool"], "device": result["device"], "conditions": [ready]});
    w.report("ResourceClaim", name(&claims[0]), json!({"devices": [report]}));
    until(|| w.ask("explain job/first").unwrap(), |text| text.contains("(Ready=False: Hot: 95 C)"));

    w.finish("first");
    w.runs("second", 2);
}

#[test]
fn the_pods_of_a_group_share_a_claim_that_goes_with_the_group() {
    let w = with_devices();
    w.create(
        object(GANG, "g")
            .set("spec", json!({"schedulingPolicy": {"gang": {"minCount": 3}}, "resourceClaims": own_claim()})),
    );
    let member = |name| w.lone_pod(name, 0).annotation("muster.dev/pod-group", "g").pod("resourceClaims", own_claim());
    let pods = ["g-0", "g-1", "g-2"];
    pods.iter().for_each(|name| _ = w.create(member(name)));
    assert_eq!(BTreeSet::from(pods.map(|name| w.bound(name))).len(), 1);
    let users =
        Vec::from_iter(w.list("ResourceClaim").iter().map(|it| it["status"]["reservedFor"].as_array().unwrap().len()));
    assert_eq!(users, [3]);

    pods.iter().for_each(|name| w.kill_pod(name));
    w.delete(GANG, "g");
    eventually(|| w.list("ResourceClaim").len(), 0);
}

#[test]
fn a_gang_is_bound_once_its_volumes_are() {
    let w = World::new(2, 16);
    let late =
        object("StorageClass", &w.name).set("provisioner", driver(&w)).set("volumeBindingMode", "WaitForFirstConsumer");
    w.create(late);
    let volume = |name: &str, node: &str| {
        let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]});
        let spec = json!({
            "storageClassName": w.name, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
            "local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        });
        object("PersistentVolume", &w.node(name)).set("spec", spec)
    };
    w.create(volume("free", &w.node("1-2")));
    until(|| w.get("PersistentVolume", &w.node("free")), |it| it["status"]["phase"] == "Available");
    let spec = json!({"storageClassName": w.name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    w.create(
        job("train", 2, 8)
            .pod("volumes", json!([{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}])),
    );

    let selected = |claim: &Value| claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].clone();
    let is_ordered = |all: &Vec<Value>| {
        all.iter().any(|it| selected(it).is_string()) && all.iter().any(|it| it["status"]["phase"] == "Bound")
    };
    let claim =
        until(|| w.list("PersistentVolumeClaim"), is_ordered).into_iter().find(|it| selected(it).is_string()).unwrap();
    assert_eq!(selected(&claim), w.node("1-1"));
    assert!(w.pods("train").iter().all(|pod| w.node_of(pod).is_none()));

    let reference = json!({"namespace": w.name, "name": name(&claim), "uid": claim["metadata"]["uid"]});
    w.create(volume("made", &w.node("1-1")).set("spec.claimRef", reference));
    let mut nodes = w.runs("train", 2);
    nodes.sort();
    assert_eq!(nodes, ["1-1", "1-2"]);
}
