//! Devices and volumes, with the controllers of their claims.

mod chaos;
mod devices;
mod sharing;
mod volumes;

use muster_reconcile::{Action, RuleVersion};
use muster_translate::devices::qualified;

use super::*;

const CLASS: &str = "gpu.example.com";
const COUNTED: &str = "deviceclass.resource.kubernetes.io/gpu.example.com";
const RULE: Kind = Kind::DeviceTaintRule(RuleVersion::Stable);

fn cel(expression: &str) -> Value {
    json!([{"cel": {"expression": expression.replace("A.", "device.attributes['gpu.example.com'].")}}])
}

/// Half of each four are on one NUMA node.
fn gpu(index: usize) -> Value {
    let attributes = json!({"index": {"int": index}, "numa": {"int": index / 2 % 2}});
    json!({"name": format!("g{index}"), "attributes": attributes, "capacity": {"memory": {"value": "80Gi"}}})
}

fn exactly(count: usize) -> Value {
    json!({"deviceClassName": CLASS, "count": count})
}

fn asking(request: Value) -> Value {
    json!({"requests": [{"name": "r", "exactly": request}]})
}

fn with_pod_spec(object: Value, spec: Value) -> Value {
    let is_a_job = object["spec"]["template"].is_object();
    with(object, if is_a_job { json!({"spec": {"template": {"spec": spec}}}) } else { json!({"spec": spec}) })
}

/// A pod or a Job, with a claim of each pod's own.
fn claiming(object: Value, template: &str) -> Value {
    with_pod_spec(object, json!({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": template}]}))
}

fn naming(object: Value, claim: &str) -> Value {
    with_pod_spec(object, json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": claim}]}))
}

fn lone(name: &str) -> Value {
    labelled(with(pod("", gpus(0)), json!({"spec": {"schedulerName": "muster"}})), OF, name)
}

fn results(claim: &Value) -> &[Value] {
    items(&claim["status"]["allocation"]["devices"]["results"])
}

fn claims_of(pod: &Value) -> impl Iterator<Item = &str> {
    let entries = items(&pod["spec"]["resourceClaims"]).iter().chain(items(&pod["status"]["resourceClaimStatuses"]));
    entries.chain([&pod["status"]["extendedResourceClaimStatus"]]).filter_map(|it| it["resourceClaimName"].as_str())
}

impl World {
    /// Nodes of four devices, in the zone of their first letter, and the templates `1` to `4` of so many.
    fn with_devices(nodes: &str, configure: impl FnOnce(&mut Config)) -> Self {
        let mut world = Self::new(&[], configure);
        world.put(Kind::ResourceFlavor, "any", json!({"spec": {}}));
        world.limit(&[(COUNTED, json!(100))]);
        world.put(Kind::DeviceClass, CLASS, json!({"spec": {"selectors": cel("device.driver == 'gpu.example.com'")}}));
        for name in nodes.split_whitespace() {
            world.node(name, json!({"zone": name[..1], "kubernetes.io/hostname": name}), json!({}));
            world.publish(name, json!({"nodeName": name, "devices": Vec::from_iter((0..4).map(gpu))}));
        }
        (1..=4).for_each(|count| world.template(&count.to_string(), asking(exactly(count))));
        world
    }

    fn limit(&mut self, quotas: &[(&str, Value)]) {
        let quotas = [quotas, &[(GPU, json!(100))]].concat();
        let resources =
            Value::from_iter(quotas.iter().map(|(name, quota)| json!({"name": name, "nominalQuota": quota})));
        let group = json!({"coveredResources": Value::from_iter(quotas.iter().map(|it| it.0)), "flavors": [{"name": "any", "resources": resources}]});
        self.edit(Kind::ClusterQueue, "all", json!({"spec": {"resourceGroups": [group]}}));
    }

    fn publish(&mut self, pool: &str, spec: Value) {
        let usual = json!({"driver": CLASS, "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}});
        self.put(Kind::ResourceSlice, pool, json!({"spec": with(usual, spec)}));
    }

    fn template(&mut self, name: &str, devices: Value) {
        self.put(Kind::ResourceClaimTemplate, name, json!({"spec": {"spec": {"devices": devices}}}));
    }

    /// A lone pod with a claim of its own.
    fn ask(&mut self, name: &str, devices: Value) {
        self.template(name, devices);
        self.put(Kind::Pod, name, claiming(lone(name), name));
    }

    /// As another scheduler would.
    fn seize(&mut self, name: &str, pool: &str, device: &str) {
        let result = json!({"request": "r", "driver": CLASS, "pool": pool, "device": device});
        let user = json!({"apiGroup": "example.com", "resource": "things", "name": name, "uid": name});
        let status = json!({"allocation": {"devices": {"results": [result]}}, "reservedFor": [user]});
        self.put(Kind::ResourceClaim, name, json!({"spec": {"devices": asking(exactly(1))}, "status": status}));
    }

    /// A group's pod, as the webhook leaves it.
    fn join(&mut self, group: &str, index: usize, template: &str) {
        let mut pod = claiming(member(Api::Upstream, group, 0), template);
        let patch =
            self.reconciler.surroundings().depot().groups.get(&qualified("team", group)).map(|it| it.rewrite(&pod));
        json_patch::patch(
            &mut pod,
            &serde_json::from_value::<json_patch::Patch>(patch.unwrap_or_default().into()).unwrap(),
        )
        .unwrap();
        self.put(Kind::Pod, &format!("{group}-{index}"), pod);
    }

    fn make_claims(&mut self, name: &str) -> Option<()> {
        let pod = &self.objects[&target(Kind::Pod, name)];
        let template = pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"]
            .as_str()
            .filter(|_| pod["status"]["resourceClaimStatuses"].is_null())?;
        let spec = self.objects.get(&target(Kind::ResourceClaimTemplate, template))?["spec"]["spec"].clone();
        let owner =
            json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": pod["metadata"]["uid"], "controller": true});
        let claim = format!("{name}-{}", self.version);
        self.put(Kind::ResourceClaim, &claim, json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}));
        self.edit(
            Kind::Pod,
            name,
            json!({"status": {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": claim}]}}),
        );
        Some(())
    }

    /// What kube-controller-manager does. Returns whether there was anything.
    fn tend_claims(&mut self) -> bool {
        let before = self.version;
        self.names(Kind::Pod).iter().for_each(|name| _ = self.make_claims(name));
        let live = BTreeSet::from_iter(self.all(Kind::Pod).map(|(_, pod)| pod["metadata"]["uid"].to_string()));
        for name in self.names(Kind::ResourceClaim) {
            let claim = self.get(Kind::ResourceClaim, &name);
            let (owner, old) = (&claim["metadata"]["ownerReferences"][0], items(&claim["status"]["reservedFor"]));
            let left = Vec::from_iter(
                old.iter().filter(|it| it["resource"] != "pods" || live.contains(&it["uid"].to_string())),
            );
            if left.len() < old.len() {
                let status = if left.is_empty() { Value::Null } else { json!({"reservedFor": left}) };
                self.edit(Kind::ResourceClaim, &name, json!({"status": status}));
            } else if owner["kind"] == "Pod" && !live.contains(&owner["uid"].to_string()) {
                self.delete(Kind::ResourceClaim, &name);
            }
        }
        self.version != before
    }

    /// No device is given twice, and each bound pod has all its claims, on its node.
    #[track_caller]
    fn check_claims(&self) {
        let given = self.all(Kind::ResourceClaim).flat_map(|(_, claim)| results(claim));
        let (whole, mut seen) =
            (given.filter(|it| it["adminAccess"] != true && it["shareID"].is_null()), BTreeSet::new());
        whole.for_each(|it| assert!(seen.insert((text(&it["pool"]), text(&it["device"]))), "{it} is given twice"));
        for (name, pod) in self.all(Kind::Pod).filter(|(_, pod)| host(pod).is_some()) {
            assert!(claims_of(pod).count() >= items(&pod["spec"]["resourceClaims"]).len(), "{name} lacks a claim");
            for claim in claims_of(pod).map(|claim| &self.objects[&target(Kind::ResourceClaim, claim)]) {
                let is_for_it = |it: &Value| it["uid"] == pod["metadata"]["uid"] || it["resource"] == "podgroups";
                assert!(
                    items(&claim["status"]["reservedFor"]).iter().any(is_for_it),
                    "{name} is bound without {claim}"
                );
                assert!(
                    results(claim).iter().all(|it| host(pod).unwrap().starts_with(text(&it["pool"]))),
                    "{name} is far from {claim}"
                );
            }
        }
    }

    fn run_for(&mut self, seconds: u64) {
        self.pass_with(secs(seconds), |world| {
            let has_written = world.write(1) > 0;
            world.check_claims();
            has_written || (world.tend() | world.tend_claims())
        });
    }

    /// For each pod of an owner, its node and devices, as in `a0:g0,g1`, or `-`.
    fn holdings(&mut self, owner: &str) -> String {
        self.run_for(5);
        let of = |(_, pod): (&str, &Value)| {
            let claims = claims_of(pod).filter_map(|name| self.objects.get(&target(Kind::ResourceClaim, name)));
            let devices = Vec::from_iter(claims.flat_map(results).map(|it| text(&it["device"]))).join(",");
            format!("{}{}{devices}", host(pod).unwrap_or("-"), if devices.is_empty() { "" } else { ":" })
        };
        let mut all = Vec::from_iter(self.pods(owner).map(of));
        all.sort();
        all.join(" ")
    }

    fn claim_of(&self, pod: &str) -> (String, Value) {
        let name = claims_of(&self.get(Kind::Pod, pod)).next().unwrap().to_owned();
        let claim = self.get(Kind::ResourceClaim, &name);
        (name, claim)
    }

    /// A pod, or the Workload of a Job, waits and says this.
    #[track_caller]
    fn waits_saying(&mut self, name: &str, part: &str) {
        self.run_for(10);
        let (pod, workload) = (self.get(Kind::Pod, name), self.workload(name));
        let said = if pod.is_null() { condition(workload, "QuotaReserved") } else { condition(&pod, "PodScheduled") };
        assert!(said["status"] == "False" && text(&said["message"]).contains(part), "{name}: {said}");
    }
}
