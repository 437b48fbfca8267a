//! Nodes that are yet to come, admission checks and timers, with a Job controller and kubelets that act at once.

mod allowances;
mod chaos;
mod checks;
mod claims;
mod colocation;
mod elastic;
mod gathering;
mod provisioning;
mod timers;

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use muster_api::config::Config;
use muster_api::upstream::{Edition, GangKind};
use muster_reconcile::{Autoscaler, Time};
use muster_translate::meta;

use crate::site::*;

const UPSTREAM: Kind = Kind::Upstream(Edition::Muster, GangKind::PodGroup);
const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
const ELASTIC: &str = "kueue.x-k8s.io/elastic-job";
/// The label that ties a pod to its Job or group.
const OF: &str = "of";

struct World {
    site: Site,
    /// The nodes on which no pod of a Job is ready.
    broken: BTreeSet<String>,
    made: u32,
}

impl Deref for World {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}

pub fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|it| it["type"] == name).unwrap_or(&Value::Null)
}

pub fn holds(object: &Value, name: &str) -> bool {
    condition(object, name)["status"] == "True"
}

fn host(pod: &Value) -> Option<&str> {
    pod["spec"]["nodeName"].as_str()
}

/// Whether an autoscaler would buy a node for it.
fn asks_for_a_node(pod: &Value) -> bool {
    host(pod).is_none() && condition(pod, "PodScheduled")["reason"] == "Unschedulable"
}

fn assignment(workload: &Value) -> &Value {
    &workload["status"]["admission"]["podSetAssignments"][0]
}

/// A Job as the webhook leaves it.
fn job(pods: usize, each: u32) -> Value {
    let spec = with(pod("", gpus(each))["spec"].take(), json!({"schedulerName": "muster"}));
    let template = json!({"metadata": {"labels": {SLOW: "true", PROBED: "true"}}, "spec": spec});
    let spec = json!({"suspend": true, "parallelism": pods, "completions": 100, "template": template});
    json!({"metadata": {"labels": {QUEUE_NAME: "main"}}, "spec": spec})
}

fn labelled(object: Value, key: &str, value: &str) -> Value {
    with(object, json!({"metadata": {"labels": {key: value}}}))
}

fn urgent(job: Value) -> Value {
    with(job, json!({"spec": {"template": {"spec": {"priorityClassName": "high"}}}}))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Api {
    Job,
    Volcano,
    Upstream,
}

fn member(api: Api, group: &str, each: u32) -> Value {
    let own = with(pod("", gpus(each)), json!({"spec": {"schedulerName": "muster"}}));
    let pod = if api == Api::Volcano { pod(group, gpus(each)) } else { annotated(own, "muster.dev/pod-group", group) };
    labelled(pod, OF, group)
}

impl World {
    /// The LocalQueue `main` of the ClusterQueue `all`, with flavors by name, placement mode and quota.
    fn new(flavors: &[(&str, &str, u32)], configure: impl FnOnce(&mut Config)) -> Self {
        let mut world = Self { site: Site::new(""), broken: BTreeSet::new(), made: 0 };
        configure(&mut world.config);
        world.restart();
        for (name, mode, _) in flavors {
            let flavor = json!({"spec": {"nodeLabels": {"pool": name}}});
            world.put(Kind::ResourceFlavor, name, annotated(flavor, "muster.dev/placement", mode));
        }
        world.cluster_queue("all", &Vec::from_iter(flavors.iter().map(|(name, _, quota)| (*name, *quota))));
        world.put(Kind::LocalQueue, "main", json!({"spec": {"clusterQueue": "all"}}));
        world
    }

    fn cluster_queue(&mut self, name: &str, quotas: &[(&str, u32)]) {
        let flavors = quotas
            .iter()
            .map(|(name, quota)| json!({"name": name, "resources": [{"name": GPU, "nominalQuota": quota}]}));
        let group = json!({"coveredResources": [GPU], "flavors": Value::from_iter(flavors)});
        let preemption = json!({"withinClusterQueue": "LowerPriority"});
        let spec = json!({"namespaceSelector": {}, "resourceGroups": [group], "preemption": preemption});
        self.put(Kind::ClusterQueue, name, json!({"spec": spec}));
    }

    /// The first letter of a node's name is its pool.
    fn nodes(&mut self, names: &str) {
        names.split_whitespace().for_each(|name| self.node(name, json!({"pool": name[..1]}), json!({})));
    }

    fn install_autoscaler(&mut self) {
        self.put(Kind::Sign(Autoscaler::Cluster), "cluster-autoscaler-status", json!({}));
    }

    /// The check `gate` is the test's to judge, and `stock` makes ProvisioningRequests.
    fn require(&mut self, rules: Value) {
        let status = json!({"conditions": [self.stamped("Active", true, "Active")]});
        self.put(
            Kind::AdmissionCheck,
            "gate",
            json!({"spec": {"controllerName": "example.com/gate"}, "status": status}),
        );
        let retries = json!({"backoffLimitCount": 2, "backoffBaseSeconds": 60, "backoffMaxSeconds": 100});
        let spec = json!({"provisioningClassName": "atomic", "retryStrategy": retries});
        self.put(Kind::ProvisioningRequestConfig, "stock", json!({"spec": spec}));
        let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "stock"});
        let spec = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters});
        self.put(Kind::AdmissionCheck, "stock", json!({"spec": spec}));
        self.edit(Kind::ClusterQueue, "all", json!({"spec": {"admissionChecksStrategy": {"admissionChecks": rules}}}));
    }

    fn stamped(&self, name: &str, holds: bool, reason: &str) -> Value {
        let (status, time) = (if holds { "True" } else { "False" }, meta::wire_time(self.now));
        json!({"type": name, "status": status, "reason": reason, "message": reason, "lastTransitionTime": time})
    }

    fn names(&self, kind: Kind) -> Vec<String> {
        self.all(kind).map(|(name, _)| name.to_owned()).collect()
    }

    fn pods<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.all(Kind::Pod).filter(move |(_, pod)| pod["metadata"]["labels"][OF] == owner)
    }

    fn delete_pods(&mut self, is_doomed: impl Fn(&Value) -> bool) {
        let doomed = self.all(Kind::Pod).filter(|(_, pod)| is_doomed(pod)).map(|(name, _)| name.to_owned());
        Vec::from_iter(doomed).iter().for_each(|name| self.delete(Kind::Pod, name));
    }

    fn workload(&self, job: &str) -> &Value {
        let mut all = self.all(Kind::Workload).map(|(_, workload)| workload);
        all.find(|it| it["metadata"]["ownerReferences"][0]["name"] == job).unwrap_or(&Value::Null)
    }

    fn edit_workload(&mut self, job: &str, patch: Value) {
        let name = text(&self.workload(job)["metadata"]["name"]).to_owned();
        self.edit(Kind::Workload, &name, patch);
    }

    /// Has the check `gate` say something of a job.
    fn judge(&mut self, job: &str, verdict: Value) {
        let verdict = with(verdict, json!({"lastTransitionTime": meta::wire_time(self.now)}));
        let judged = |it: &Value| if it["name"] == "gate" { with(it.clone(), verdict.clone()) } else { it.clone() };
        let checks = Value::from_iter(items(&self.workload(job)["status"]["admissionChecks"]).iter().map(judged));
        self.edit_workload(job, json!({"status": {"admissionChecks": checks}}));
    }

    /// Has the autoscaler set a condition of a ProvisioningRequest.
    fn answer(&mut self, request: &str, name: &str, holds: bool, reason: &str) {
        let mut all = items(&self.get(Kind::ProvisioningRequest, request)["status"]["conditions"]).to_vec();
        all.retain(|it| it["type"] != name);
        all.push(self.stamped(name, holds, reason));
        self.edit(Kind::ProvisioningRequest, request, json!({"status": {"conditions": all}}));
    }

    fn complete(&mut self, job: &str) {
        let status = json!({"conditions": [self.stamped("Complete", true, "Done")]});
        self.edit(Kind::Job, job, json!({"status": status}));
    }

    /// What the Job controller and the kubelets do for one Job. Pods that are not bound are the first to go.
    fn tend_job(&mut self, name: &str) {
        let job = &self.objects[&target(Kind::Job, name)];
        let runs = job["spec"]["suspend"] == false && !holds(job, "Complete");
        let wanted = if runs { job["spec"]["parallelism"].as_u64().unwrap() as usize } else { 0 };
        let mut pods = Vec::from_iter(self.pods(name).map(|(name, pod)| {
            let is_ready = host(pod).map(|node| !self.broken.contains(node));
            (is_ready, name.to_owned(), pod["status"]["containerStatuses"][0]["ready"].as_bool())
        }));
        pods.sort_by_key(|(is_ready, ..)| is_ready.is_none());
        let ready = pods.iter().take(wanted).filter(|(is_ready, ..)| *is_ready == Some(true)).count();
        let is_reported = job["status"]["active"] == wanted && job["status"]["ready"] == ready;
        for _ in pods.len()..wanted {
            self.add_pod((Kind::Job, name), self.get(Kind::Job, name)["spec"]["template"].take());
        }
        for (index, (is_ready, pod, was_ready)) in pods.into_iter().enumerate() {
            if index >= wanted {
                self.delete(Kind::Pod, &pod);
            } else if is_ready != was_ready {
                self.set_ready(&pod, is_ready == Some(true));
            }
        }
        if !is_reported {
            self.edit(Kind::Job, name, json!({"status": {"active": wanted, "ready": ready}}));
        }
    }

    fn set_ready(&mut self, pod: &str, is_ready: bool) {
        let conditions = [self.stamped("PodScheduled", true, ""), self.stamped("Ready", is_ready, "")];
        let status = json!({"conditions": conditions, "containerStatuses": [{"name": "main", "ready": is_ready}]});
        self.edit(Kind::Pod, pod, json!({"status": status}));
    }

    fn add_pod(&mut self, (kind, name): (Kind, &str), template: Value) {
        self.made += 1;
        let (names, uid) = (kind.names(), &self.objects[&target(kind, name)]["metadata"]["uid"]);
        let owner =
            json!({"apiVersion": names.api_version, "kind": names.kind, "name": name, "uid": uid, "controller": true});
        let own =
            json!({"metadata": {"ownerReferences": [owner], "labels": {OF: name}}, "status": {"phase": "Pending"}});
        self.site.put(Kind::Pod, &format!("{name}-{:03}", self.made), with(template, own));
    }

    /// Returns whether any controller had something to do.
    fn tend(&mut self) -> bool {
        let before = self.version;
        self.names(Kind::Job).iter().for_each(|name| self.tend_job(name));
        self.version != before
    }

    /// Lets time pass, from one of Muster's alarms to the next. `step` returns whether it did anything.
    fn pass_with(&mut self, span: Duration, mut step: impl FnMut(&mut Self) -> bool) {
        let end = self.now + span;
        for _ in 0..3000 {
            if step(self) {
                continue;
            }
            if self.now >= end {
                return;
            }
            self.now = self.reconciler.next_wake().map_or(end, |wake| wake.clamp(Time(self.now.0 + 1), end));
        }
        panic!("it never comes to rest: {:?}", self.writes.last());
    }

    fn wait(&mut self, seconds: u64) {
        self.pass_with(secs(seconds), |world| (world.write(100) > 0) | world.tend());
    }

    /// The nodes of the pods of a Job or group, and a `?` for each pod that asks for one, after five seconds.
    fn places(&mut self, owner: &str) -> String {
        self.wait(5);
        let places = self.pods(owner).map(|(_, pod)| host(pod).unwrap_or(if asks_for_a_node(pod) { "?" } else { "-" }));
        let mut places = Vec::from_iter(places);
        places.sort_unstable();
        places.join(" ")
    }

    /// A condition of a job's Workload has this status and reason.
    #[track_caller]
    fn shows(&self, job: &str, name: &str, wanted: &str) {
        let found = condition(self.workload(job), name);
        let state = format!("{} {}", text(&found["status"]), text(&found["reason"]));
        assert!(state.starts_with(wanted), "{name} of {job} is {state:?}: {:#}", self.workload(job)["status"]);
    }

    fn flavor(&self, job: &str) -> &str {
        text(&assignment(self.workload(job))["flavors"][GPU])
    }

    /// A gang of whole nodes. Only a Volcano group is outside the LocalQueue `main`.
    fn submit(&mut self, api: Api, name: &str, pods: usize) {
        match api {
            Api::Job => return self.put(Kind::Job, name, job(pods, 8)),
            Api::Volcano => self.group(name, json!({"minMember": pods})),
            Api::Upstream => {
                let group = json!({"spec": {"schedulingPolicy": {"gang": {"minCount": pods}}}});
                self.put(UPSTREAM, name, labelled(group, QUEUE_NAME, "main"));
            }
        }
        (0..pods).for_each(|index| self.put(Kind::Pod, &format!("{name}-{index}"), member(api, name, 8)));
    }
}
