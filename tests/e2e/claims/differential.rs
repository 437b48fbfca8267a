//! Gives the same random single-pod cases to Muster and to the real kube-scheduler. `MUSTER_CASES` is their number, or a
//! range of seeds.

use std::path::Path;

use fastrand::Rng;
use muster_sandbox::{Gate, Scheduler};

use super::*;

const ZONE: &str = "topology.kubernetes.io/zone";

/// One copy of a case, on nodes of its own.
struct Case {
    w: World,
    random: Rng,
    nodes: Vec<String>,
    pod: Manifest,
    layout: Layout,
    has_counters: bool,
}

/// kube-scheduler 1.34 checks the nth device of a request against the nth of its slice, and dies if there is none. So
/// `All` never spans pools, and only devices that are alike are asked for capacity.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Each node has one pool.
    Local,
    /// Some also reach one over the network.
    Networked,
    /// The devices can be shared. A pod asks for one, since 1.34 would give the same to a request twice.
    Shared,
}

fn among(key: &str, operator: &str, value: &str) -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}]})
}

/// A field that is `null` is left out.
fn lean(value: Value) -> Value {
    let mut lean = json!({});
    json_patch::merge(&mut lean, &value);
    lean
}

impl Case {
    fn new(w: World, seed: u64, scheduler: &str) -> Self {
        let pod = w.lone_pod("p", 0).pod("schedulerName", scheduler).label("app", "a");
        let layout = [Layout::Local, Layout::Networked, Layout::Local, Layout::Shared][seed as usize / 4 % 4];
        let mut case = Self { w, random: Rng::with_seed(seed), nodes: Vec::new(), pod, layout, has_counters: false };
        (0..case.random.usize(1..=3)).for_each(|index| case.add_node(index));
        match seed % 4 {
            0 => (0..3).for_each(|_| case.add_filter()),
            1 => case.add_volumes(),
            _ => case.add_devices(),
        }
        if case.sometimes(4) {
            case.add_filter();
        }
        case.w.create(case.pod.clone());
        case
    }

    fn sometimes(&mut self, one_in: u32) -> bool {
        self.random.u32(..one_in) == 0
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())].clone()
    }

    /// A value that no other copy has.
    fn zone(&mut self) -> String {
        let zone = self.pick(&["a", "b"]);
        self.w.node(zone)
    }

    fn any_node(&mut self) -> String {
        self.pick(&self.nodes.clone())
    }

    fn set(&mut self, path: &str, value: Value) {
        self.pod = self.pod.clone().pod(path, value);
    }

    fn add_node(&mut self, index: usize) {
        let (name, zone) = (self.w.node(&index.to_string()), self.zone());
        let node =
            Manifest(json!(self.w.pool().resource("cpu", self.pick(&[2, 4])).nodes()[0])).set("metadata.name", &*name);
        let taints = Vec::from_iter(
            self.sometimes(8).then(|| json!({"key": "t", "effect": self.pick(&["NoSchedule", "PreferNoSchedule"])})),
        );
        let node = node.label(HOSTNAME, &name).label(ZONE, &zone).label("size", &index.to_string());
        let is_cordoned = self.sometimes(12);
        self.w.create(node.set("spec", json!({"taints": taints, "unschedulable": is_cordoned})));
        self.nodes.push(name);
    }

    fn add_tenant(&mut self, edit: impl FnOnce(Manifest) -> Manifest) {
        let (name, node) = (format!("tenant-{}", self.random.u32(..)), self.any_node());
        self.w.create(edit(object("Pod", &name).set("spec", pod_spec(0)).label("app", "a").pod("nodeName", node)));
    }

    fn add_filter(&mut self) {
        let (key, zone) = (self.pick(&[ZONE, HOSTNAME]), self.zone());
        let peers = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": "a"}}}]});
        match self.random.u32(..8) {
            0 => {
                self.add_tenant(|pod| pod.limits(json!({"cpu": "1500m"})));
                let init =
                    json!({"name": "init", "image": "i", "resources": {"requests": {"cpu": self.pick(&[1, 3])}}});
                let sidecar = json!({"name": "side", "image": "i", "restartPolicy": "Always", "resources": {"requests": {"cpu": "500m"}}});
                self.set("initContainers", json!([sidecar, init]));
            }
            1 => {
                let containers = |address| json!([{"name": "main", "image": "i", "ports": [{"containerPort": 80, "hostPort": 80, "hostIP": address}]}]);
                let [theirs, ours] = [(); 2].map(|()| containers(self.pick(&["0.0.0.0", "127.0.0.2", "127.0.0.3"])));
                self.add_tenant(|pod| pod.pod("containers", theirs));
                self.pod.0["spec"]["containers"][0]["ports"] = ours[0]["ports"].clone();
            }
            2 => {
                let terms =
                    self.pick(&[among(ZONE, "In", &zone), among(ZONE, "NotIn", &zone), among("size", "Gt", "0")]);
                self.set("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution", terms);
            }
            3 => self.set("tolerations", json!([{"key": "t", "operator": "Exists"}])),
            4 => self.add_tenant(|pod| pod.pod("affinity.podAntiAffinity", peers)),
            rule @ (5 | 6) => {
                self.add_tenant(|pod| pod);
                self.set(if rule == 5 { "affinity.podAffinity" } else { "affinity.podAntiAffinity" }, peers);
            }
            _ => {
                self.add_tenant(|pod| pod);
                let spread = json!({"maxSkew": 1, "minDomains": self.pick(&[1, 3]), "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "a"}}});
                self.set("topologySpreadConstraints", json!([spread]));
            }
        }
    }

    fn device(&mut self, index: usize, style: u32) -> Value {
        let attributes = json!({"model": {"string": self.pick(&["x", "y"])}, "numa": {"int": self.pick(&[0, 1])}, "driver": {"version": self.pick(&["1.9.0", "1.10.0"])}});
        let memory = json!({"value": if style == 1 { "40Gi" } else { self.pick(&["20Gi", "40Gi"]) }});
        let policy = (style == 1).then(|| json!({"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi"}}));
        lean(json!({
            "name": format!("d{index}"),
            "attributes": attributes,
            "capacity": {"memory": {"value": memory["value"], "requestPolicy": policy}},
            "allowMultipleAllocations": (style == 1).then_some(true),
            "consumesCounters": (style == 2).then(|| json!([{"counterSet": "card", "counters": {"memory": memory}}])),
            "taints": self.sometimes(8).then(|| json!([{"key": "ill", "effect": self.pick(&["NoSchedule", "NoExecute"])}])),
        }))
    }

    fn add_pool(&mut self, name: &str, (field, place): (&str, Value)) {
        let (style, count) = match self.layout {
            Layout::Local => (self.random.u32(2..6), self.random.usize(1..=4)),
            Layout::Networked => (self.random.u32(2..6), 3),
            Layout::Shared => (1, 3),
        };
        let devices = Value::from_iter((0..count).map(|index| self.device(index, style)));
        let mut pool = slice(&self.w, name, devices).set(field, place);
        if style == 2 {
            self.has_counters = true;
            pool =
                pool.set("spec.sharedCounters", json!([{"name": "card", "counters": {"memory": {"value": "60Gi"}}}]));
        }
        if self.sometimes(5) {
            let old = json!([self.device(8, 0), self.device(9, 0)]);
            self.w.create(
                pool.clone()
                    .set("metadata.name", format!("{name}-old"))
                    .set("spec.pool.generation", 0)
                    .set("spec.devices", old),
            );
        }
        self.w.create(pool);
        if self.sometimes(3) {
            let (driver, claim) = (driver(&self.w), format!("taken-{name}"));
            self.w.create(
                object("ResourceClaim", &claim)
                    .set("spec.devices.requests", json!([{"name": "r", "exactly": {"deviceClassName": driver}}])),
            );
            let share = json!({"device": "d1", "shareID": "0f5ad6c4-6a1b-4c5e-8d3f-2b7e9a1c4d60", "consumedCapacity": {"memory": "30Gi"}});
            let mut results = json!([{"request": "r", "driver": driver, "pool": name, "device": "d0"}]);
            json_patch::merge(&mut results[0], &if style == 1 { share } else { json!({}) });
            self.w.report("ResourceClaim", &claim, json!({"allocation": {"devices": {"results": results}}}));
        }
    }

    fn count(&mut self, all: &[u32]) -> u32 {
        if self.layout == Layout::Shared { 1 } else { self.pick(all) }
    }

    fn request(&mut self) -> Value {
        let expression = self.pick(&[
            "true",
            "true",
            "A.model == 'x'",
            "A.numa != 0 || A.model.startsWith('y')",
            "A.driver.isGreaterThan(semver('1.9.5'))",
            "C.memory.compareTo(quantity('30Gi')) >= 0",
            "!has(device.attributes['other.example.com'].model)",
        ]);
        let expression = expression
            .replace("A.", "device.attributes[device.driver].")
            .replace("C.", "device.capacity[device.driver].");
        let is_all = self.layout == Layout::Local && self.sometimes(4);
        lean(json!({
            "deviceClassName": driver(&self.w),
            "selectors": [{"cel": {"expression": expression}}],
            "allocationMode": if is_all { "All" } else { "ExactCount" },
            "count": (!is_all).then(|| self.count(&[1, 1, 2, 3])),
            "tolerations": self.sometimes(3).then(|| json!(["NoSchedule", "NoExecute"].map(|effect| json!({"key": "ill", "operator": "Exists", "effect": effect})))),
            "capacity": (self.layout == Layout::Shared && self.sometimes(2)).then(|| json!({"requests": {"memory": self.pick(&["5Gi", "25Gi"])}})),
        }))
    }

    fn add_devices(&mut self) {
        let (resource, zone) = (format!("example.com/{}", self.w.name), self.zone());
        self.w.create(class(&self.w).set("spec.extendedResourceName", &*resource));
        self.nodes.clone().iter().for_each(|node| self.add_pool(node, ("spec.nodeName", json!(node))));
        if self.layout == Layout::Networked {
            self.add_pool(&self.w.node("network"), ("spec.nodeSelector", among(ZONE, "In", &zone)));
        }
        if self.sometimes(8) {
            self.pod = self.pod.clone().limits(json!({resource: self.count(&[1, 2, 3])}));
            return;
        }
        self.w.patch(
            "Namespace",
            &self.w.name,
            json!({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}),
        );
        let requests = Value::from_iter((0..self.count(&[1, 1, 2])).map(|index| {
            let (name, first, second) = (format!("r{index}"), Manifest(self.request()), Manifest(self.request()));
            match self.random.u32(..8) {
                0 | 1 => json!({"name": name, "firstAvailable": [first.set("name", "a").0, second.set("name", "b").0]}),
                // kube-scheduler has those who only watch draw on counters.
                2 if !self.has_counters => json!({"name": name, "exactly": first.set("adminAccess", true).0}),
                _ => json!({"name": name, "exactly": first.0}),
            }
        }));
        let relation = self.pick(&["matchAttribute", "matchAttribute", "distinctAttribute"]);
        // It gives up on all nodes if `All` breaks a constraint on one.
        let is_constrained = self.sometimes(3) && !requests.to_string().contains("All");
        let constraints =
            Vec::from_iter(is_constrained.then(|| json!({relation: format!("{}/numa", driver(&self.w))})));
        self.w.create(
            object("ResourceClaim", "c").set("spec.devices", json!({"requests": requests, "constraints": constraints})),
        );
        self.set("resourceClaims", json!([{"name": "c", "resourceClaimName": "c"}]));
    }

    fn volume(&mut self, name: &str) -> Manifest {
        let spec = json!({
            "storageClassName": self.w.name,
            "accessModes": [self.pick(&["ReadWriteOnce", "ReadWriteOnce", "ReadOnlyMany"])],
            "capacity": {"storage": self.pick(&["1Gi", "9Gi"])},
            "csi": {"driver": driver(&self.w), "volumeHandle": name},
            "nodeAffinity": {"required": among(ZONE, "In", &self.zone())},
        });
        object("PersistentVolume", &self.w.node(name)).set("spec", spec).label("tier", self.pick(&["fast", "slow"]))
    }

    fn add_storage(&mut self) {
        let (driver, zone) = (driver(&self.w), self.zone());
        let allowed = Vec::from_iter(
            self.sometimes(3).then(|| json!({"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]})),
        );
        let class = object("StorageClass", &self.w.name)
            .set("volumeBindingMode", "WaitForFirstConsumer")
            .set("allowedTopologies", allowed);
        let provisioner = self.pick(&[&*driver, "kubernetes.io/no-provisioner"]);
        self.w.create(class.set("provisioner", provisioner));
        if self.sometimes(2) {
            self.w.create(object("CSIDriver", &driver).set("spec.storageCapacity", true));
            let room = object("CSIStorageCapacity", "room")
                .set("storageClassName", &*self.w.name)
                .set("capacity", self.pick(&["1Gi", "99Gi"]));
            let zone = self.zone();
            self.w.create(room.set("nodeTopology", json!({"matchLabels": {ZONE: zone}})));
        }
        for node in self.nodes.clone() {
            let entry = json!({"name": driver, "nodeID": node, "topologyKeys": [ZONE], "allocatable": {"count": self.pick(&[1, 8])}});
            self.w.create(object("CSINode", &node).set("spec.drivers", json!([entry])));
        }
        for index in 0..self.random.u32(..4) {
            let volume = self.volume(&format!("free-{index}"));
            self.w.create(volume);
        }
    }

    fn add_volumes(&mut self) {
        self.add_storage();
        let volumes = Value::from_iter((0..self.pick(&[1, 1, 2])).map(|index| {
            let spec = lean(json!({
                "storageClassName": self.w.name,
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": self.pick(&["1Gi", "5Gi"])}},
                "selector": self.sometimes(5).then(|| json!({"matchLabels": {"tier": "fast"}})),
            }));
            let name = format!("v{index}");
            let claim = object("PersistentVolumeClaim", &name).set("spec", spec.clone());
            match self.random.u32(..10) {
                0..3 => {
                    let volume = self
                        .volume(&name)
                        .set("spec.accessModes", json!(["ReadWriteOnce"]))
                        .set("spec.capacity.storage", "9Gi");
                    self.w.create(volume.set("spec.claimRef", json!({"namespace": self.w.name, "name": name})));
                    self.w.create(claim.set("spec.volumeName", self.w.node(&name)));
                }
                3 => _ = self.w.create(claim.set("spec.storageClassName", "missing")),
                4 | 5 => return json!({"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}),
                _ => _ = self.w.create(claim),
            }
            json!({"name": name, "persistentVolumeClaim": {"claimName": name}})
        }));
        self.set("volumes", volumes);
    }

    /// Waits until kube-controller-manager has bound the claims that name their volumes.
    fn await_volumes(&self) {
        let is_settled = |claim: &Value| claim["spec"]["volumeName"].is_null() || claim["status"]["phase"] == "Bound";
        until(|| self.w.list("PersistentVolumeClaim"), |all| all.iter().all(is_settled));
    }

    /// Whether its pod has been given a node, with the cause if not. Nothing here makes volumes, so an order for one counts.
    fn verdict(&self) -> Option<Result<(), String>> {
        let is_ordered =
            |claim: &Value| claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string();
        let pod = self.w.get("Pod", "p");
        // kube-scheduler's pods are evicted for device taints that they tolerate, which only happens once they are placed.
        let is_evicted = pod.is_null() && self.pod.0["spec"]["schedulerName"] != "muster";
        if is_evicted
            || pod["spec"]["nodeName"].is_string()
            || self.w.list("PersistentVolumeClaim").iter().any(is_ordered)
        {
            return Some(Ok(()));
        }
        (state(&pod, "PodScheduled") == "False Unschedulable").then(|| Err(message(&pod, "PodScheduled")))
    }
}

#[test]
fn muster_and_kube_scheduler_agree_on_whether_a_pod_can_be_placed() {
    let given = std::env::var("MUSTER_CASES").unwrap_or_else(|_| "16".to_owned());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    let (cluster, seeds) = (Cluster::with_gates(&Gate::ALL), first.parse().unwrap()..end.parse().unwrap());
    let copies = |seed| (seed, ["muster", "default-scheduler"].map(|name| Case::new(World::on(&cluster), seed, name)));
    let mut open = Vec::from_iter(seeds.map(copies));
    open.iter().flat_map(|(_, both)| both).for_each(Case::await_volumes);
    let phases = || cluster.kubectl(&["get", "persistentvolumes", "-o", "jsonpath={.items[*].status.phase}"]);
    until(phases, |all| !all.contains("Pending"));

    // Both start last, so neither judges a case that it has seen only in part.
    let kubeconfig = format!("--kubeconfig={}", cluster.plane.kubeconfig().display());
    let gates = Gate::ALL.map(Gate::flag);
    let flags = ["--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000", &kubeconfig];
    let theirs = cluster.kube_scheduler(&Vec::from_iter(flags.into_iter().chain(gates.iter().map(String::as_str))));
    let _ours = block_on(Scheduler::start(Path::new(MUSTER), &cluster.plane, &[])).unwrap();
    let (mut agreed, mut done) = ([0, 0], Vec::new());
    let disagreements = || {
        theirs.check().unwrap();
        let mut left = Vec::new();
        for (seed, both) in std::mem::take(&mut open) {
            match both.each_ref().map(Case::verdict) {
                [Some(ours), Some(theirs)] if ours.is_ok() == theirs.is_ok() => {
                    agreed[usize::from(ours.is_ok())] += 1;
                    done.push(both);
                }
                verdicts => {
                    left.push((seed, both[0].w.name.clone(), verdicts));
                    open.push((seed, both));
                }
            }
        }
        left
    };
    until(disagreements, Vec::is_empty);
    println!("both place {}, and neither places {}", agreed[1], agreed[0]);
    assert!(agreed.iter().all(|count| count * 5 >= done.len()), "the cases are lopsided: {agreed:?}");
}
