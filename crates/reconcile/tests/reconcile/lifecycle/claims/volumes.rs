//! Volumes that wait for their first pod.

use super::*;

const SELECTED: &str = "volume.kubernetes.io/selected-node";
const DRIVER: &str = "disk.example.com";
const PVC: Kind = Kind::PersistentVolumeClaim;

fn size(amount: &str) -> Value {
    json!({"storageClassName": "late", "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": amount}}})
}

fn on(key: &str, value: &str) -> Value {
    json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}})
}

fn mounting(object: Value, claim: &str) -> Value {
    with_pod_spec(object, json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}))
}

fn with_scratch(object: Value, amount: &str) -> Value {
    with_pod_spec(
        object,
        json!({"volumes": [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": size(amount)}}}]}),
    )
}

impl World {
    /// Nodes whose driver makes volumes for the nodes that agree in a label, and attaches two to each.
    fn with_storage(nodes: &str, key: &str, class: Value) -> Self {
        let mut world = Self::with_devices(nodes, |_| {});
        world.put(
            Kind::StorageClass,
            "late",
            with(json!({"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}), class),
        );
        for node in nodes.split_whitespace() {
            let driver = json!({"name": DRIVER, "nodeID": node, "topologyKeys": [key], "allocatable": {"count": 2}});
            world.put(Kind::CSINode, node, json!({"spec": {"drivers": [driver]}}));
        }
        world
    }

    fn volume(&mut self, name: &str, amount: &str, affinity: Value) {
        let csi = json!({"driver": DRIVER, "volumeHandle": name});
        let spec = with(
            size(amount),
            json!({"resources": null, "capacity": {"storage": amount}, "nodeAffinity": affinity, "csi": csi}),
        );
        self.put(Kind::PersistentVolume, name, json!({"spec": spec, "status": {"phase": "Available"}}));
    }

    fn selected(&self) -> Vec<(String, String)> {
        let unbound = self.all(PVC).filter(|(_, claim)| claim["spec"]["volumeName"].is_null());
        unbound
            .filter_map(|(name, claim)| {
                Some((name.to_owned(), claim["metadata"]["annotations"][SELECTED].as_str()?.to_owned()))
            })
            .collect()
    }

    /// Makes the ephemeral claims, and completes the bonds that volumes offer.
    fn tend_volumes(&mut self) {
        self.run_for(2);
        for name in self.names(Kind::Pod) {
            let (pod, claim) = (self.get(Kind::Pod, &name), format!("{name}-tmp"));
            let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": pod["metadata"]["uid"], "controller": true});
            if let Some(template) = pod["spec"]["volumes"][0]["ephemeral"]
                .get("volumeClaimTemplate")
                .filter(|_| self.get(PVC, &claim).is_null())
            {
                self.put(PVC, &claim, with(template.clone(), json!({"metadata": {"ownerReferences": [owner]}})));
            }
        }
        self.run_for(2);
        for name in self.names(Kind::PersistentVolume) {
            if let Some(claim) = self.get(Kind::PersistentVolume, &name)["spec"]["claimRef"]["name"].as_str() {
                self.edit(PVC, claim, json!({"spec": {"volumeName": name}, "status": {"phase": "Bound"}}));
            }
        }
    }

    /// Makes the volume of a claim, for the nodes that have its node's value of a label.
    fn provision(&mut self, (claim, node): &(String, String), key: &str) {
        let value = self.get(Kind::Node, node)["metadata"]["labels"][key].take();
        self.volume(claim, "1Ti", on(key, text(&value)));
        self.edit(Kind::PersistentVolume, claim, json!({"spec": {"claimRef": {"namespace": "team", "name": claim}}}));
        self.tend_volumes();
    }
}

#[test]
fn a_claim_that_a_gang_shares_keeps_all_of_it_where_the_volume_will_be() {
    let allowed = json!({"allowedTopologies": [{"matchLabelExpressions": [{"key": "zone", "values": ["a", "c"]}]}]});
    let mut w = World::with_storage("a0 b0 b1 c0 c1", "zone", allowed);
    w.put(PVC, "data", json!({"spec": size("1Gi")}));
    w.put(Kind::Job, "three", mounting(job(3, 8), "data"));
    w.waits_saying("three", "there is room for 2");
    assert_eq!(w.selected(), []);

    w.put(Kind::Job, "two", mounting(job(2, 8), "data"));
    assert_eq!(w.holdings("two"), "- -");
    w.restart();
    w.provision(&w.selected()[0].clone(), "zone");
    assert_eq!(w.holdings("two"), "c0 c1");
}

#[test]
fn each_claim_gets_the_smallest_free_volume_that_suits_it() {
    let mut w = World::with_storage("a0 b0", "zone", json!({"provisioner": "kubernetes.io/no-provisioner"}));
    [("small", "1Gi", "a"), ("large", "9Gi", "b"), ("medium", "5Gi", "b")]
        .iter()
        .for_each(|(name, size, zone)| w.volume(name, size, on("zone", zone)));
    for name in ["p0", "p1", "p2"] {
        w.put(PVC, name, json!({"spec": size("2Gi")}));
        w.put(Kind::Pod, name, mounting(lone(name), name));
    }
    w.tend_volumes();
    assert_eq!(
        ["p0", "p1"].map(|name| (w.holdings(name), w.get(PVC, name)["spec"]["volumeName"].take())),
        [("b0".into(), json!("medium")), ("b0".into(), json!("large"))]
    );
    w.waits_saying("p2", "where its volume p2 can neither be found nor made");
}

#[test]
fn ephemeral_volumes_are_planned_within_capacities_and_attach_limits() {
    const HOST: &str = "kubernetes.io/hostname";
    for api in [Api::Job, Api::Upstream] {
        let mut w = World::with_storage("a0 a1", HOST, json!({}));
        w.put(Kind::CSIDriver, DRIVER, json!({"spec": {"storageCapacity": true}}));
        for (node, room) in [("a0", "15Gi"), ("a1", "1Ti")] {
            w.put(
                Kind::CSIStorageCapacity,
                node,
                json!({"storageClassName": "late", "nodeTopology": {"matchLabels": {HOST: node}}, "capacity": room}),
            );
        }
        w.put(Kind::Job, "four", with_scratch(job(4, 0), "10Gi"));
        w.waits_saying("four", "there is room for 3");
        if api == Api::Job {
            w.put(Kind::Job, "g", with_scratch(job(3, 0), "10Gi"));
        } else {
            w.put(UPSTREAM, "g", json!({"spec": {"schedulingPolicy": {"gang": {"minCount": 3}}}}));
            (0..3).for_each(|index| w.put(Kind::Pod, &format!("g-{index}"), with_scratch(member(api, "g", 0), "10Gi")));
        }
        w.tend_volumes();
        let selected = w.selected();
        selected[..2].iter().for_each(|each| w.provision(each, HOST));
        assert_eq!(w.holdings("g"), "- - -", "{api:?}");
        w.provision(&selected[2], HOST);
        assert_eq!(w.holdings("g"), "a0 a1 a1", "{api:?}");
    }
}

#[test]
fn a_gang_is_planned_again_where_its_volume_cannot_be_made() {
    let mut w = World::with_storage("a0 a1 b0 b1", "zone", json!({}));
    w.put(PVC, "data", json!({"spec": size("1Gi")}));
    w.put(Kind::Job, "train", mounting(job(2, 8), "data"));
    for _ in 0..200 {
        w.run_for(2);

        match w.selected().first().cloned() {
            Some((claim, node)) if node.starts_with('a') => {
                w.edit(PVC, &claim, json!({"metadata": {"annotations": {SELECTED: null}}}))
            }
            Some(order) => {
                w.provision(&order, "zone");
                break;
            }
            None => {}
        }
    }
    assert_eq!(w.holdings("train"), "b0 b1");
}

#[test]
fn a_gang_whose_volume_never_comes_is_released() {
    let mut w = World::with_storage("a0", "zone", json!({}));
    w.put(PVC, "data", json!({"spec": size("1Gi")}));
    w.put(Kind::Job, "train", mounting(job(1, 8), "data"));
    w.run_for(5);
    w.put(Kind::Job, "next", job(1, 8));
    w.run_for(1000);
    assert_eq!((w.holdings("next"), w.selected()), ("a0".into(), vec![]));
    assert!(w.events.iter().any(|it| it.contains("The volume data of a pod was not ready in time")), "{:?}", w.events);
}

#[test]
fn after_a_time_out_all_the_volumes_of_a_gang_are_ordered_elsewhere() {
    let mut w = World::with_storage("a0 a1 b0 b1", "zone", json!({}));
    w.put(UPSTREAM, "g", json!({"spec": {"schedulingPolicy": {"gang": {"minCount": 2}}}}));
    for name in ["g-0", "g-1"] {
        w.put(PVC, name, json!({"spec": size("1Gi")}));
        w.put(Kind::Pod, name, mounting(member(Api::Upstream, "g", 4), name));
    }
    w.run_for(5);
    let first = w.selected();
    w.run_for(1000);
    let second = w.selected();
    assert_eq!((first.len(), second.len()), (2, 2));
    assert!(second.iter().all(|(_, node)| first.iter().all(|(_, tried)| tried != node)), "{first:?}, {second:?}");
}
