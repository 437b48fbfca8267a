//! A reconciler whose events, replies and clock are all in the test's hands.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::config::Config;
use muster_reconcile::{Action, Event, Key, Kind, Object, Outcome, Patch, Reconciler, Target, Time, Write};
use serde_json::{Value, json};

pub const GPU: &str = "nvidia.com/gpu";

pub struct Bench {
    pub reconciler: Reconciler,
    /// The objects as a server would have them.
    objects: BTreeMap<Target, Value>,
    version: u64,
    pub now: Time,
}

pub fn target(kind: Kind, name: &str) -> Target {
    Target { kind, key: Key { namespace: if kind.is_namespaced() { "team" } else { "" }.into(), name: name.into() } }
}

pub fn brake() -> Target {
    target(Kind::ConfigMap, "muster-brake")
}

fn parse(kind: Kind, object: &Value) -> Object {
    kind.parse(&object.to_string()).unwrap()
}

/// A server stores an empty map of strings as none at all.
fn drop_empty_maps(value: &mut Value) {
    let Some(fields) = value.as_object_mut() else { return };
    fields.retain(|name, field| !(["annotations", "labels", "nodeSelector"].contains(&&**name) && *field == json!({})));
    fields.values_mut().for_each(drop_empty_maps);
}

impl Bench {
    /// One node and one queue, each of one GPU and one CPU.
    pub fn new() -> Self {
        let mut bench = Self::standing_by();
        bench.tell(Event::Synced);
        bench.settle();
        bench
    }

    /// The same, for a replica that does not lead yet.
    pub fn standing_by() -> Self {
        let reconciler = Reconciler::new(Config::default()).with_brake(brake().key);
        let mut bench = Self { reconciler, objects: BTreeMap::new(), version: 0, now: Time(1_000_000) };
        let status = json!({
            "allocatable": {GPU: "1", "cpu": "1", "pods": "9"}, "conditions": [{"type": "Ready", "status": "True"}],
        });
        let quotas = [GPU, "cpu"].map(|name| json!({"name": name, "nominalQuota": 1}));
        let group = json!({"coveredResources": [GPU, "cpu"], "flavors": [{"name": "any", "resources": quotas}]});
        bench.create(Kind::Namespace, "team", json!({}));
        bench.create(Kind::Node, "node", json!({"status": status}));
        bench.create(Kind::ResourceFlavor, "any", json!({"spec": {}}));
        bench.create(Kind::ClusterQueue, "all", json!({"spec": {"namespaceSelector": {}, "resourceGroups": [group]}}));
        bench.create(Kind::LocalQueue, "main", json!({"spec": {"clusterQueue": "all"}}));
        bench
    }

    pub fn restart(&mut self) {
        self.reconciler = Reconciler::new(Config::default()).with_brake(brake().key);
        self.objects.clone().iter().for_each(|(target, object)| self.show(target.kind, object));
        self.tell(Event::Synced);
    }

    pub fn tell(&mut self, event: Event) {
        self.reconciler.handle(event, self.now);
    }

    fn store(&mut self, target: &Target, mut object: Value) -> Value {
        self.version += 1;
        let (names, Key { namespace, name }) = (target.kind.names(), &target.key);
        let identity = json!({"apiVersion": names.api_version, "kind": names.kind, "metadata": {
            "namespace": &**namespace, "name": &**name, "uid": format!("uid-{name}"), "generation": 1,
            "creationTimestamp": "1970-01-01T00:16:40Z", "resourceVersion": self.version.to_string(),
        }});
        json_patch::merge(&mut object, &identity);
        drop_empty_maps(&mut object);
        self.objects.insert(target.clone(), object.clone());
        object
    }

    /// Has the watch show a version of an object.
    pub fn show(&mut self, kind: Kind, object: &Value) {
        self.tell(Event::Applied(parse(kind, object)));
    }

    pub fn create(&mut self, kind: Kind, name: &str, object: Value) {
        let object = self.store(&target(kind, name), object);
        self.show(kind, &object);
    }

    pub fn edit(&mut self, kind: Kind, name: &str, patch: Value) {
        let mut object = self.get(&target(kind, name));
        json_patch::merge(&mut object, &patch);
        self.create(kind, name, object);
    }

    pub fn delete(&mut self, target: &Target) {
        self.objects.remove(target);
        self.tell(Event::Deleted(target.clone(), format!("uid-{}", target.key.name).into()));
    }

    pub fn get(&self, target: &Target) -> Value {
        self.objects.get(target).cloned().unwrap_or_default()
    }

    /// A Job of one pod that needs one of a resource, as the webhook leaves it.
    pub fn submit(&mut self, name: &str, resource: &str) {
        let container = json!({"name": "main", "resources": {"limits": {resource: "1"}}});
        let pod = json!({"schedulerName": "muster", "containers": [container]});
        let spec = json!({"suspend": true, "template": {"metadata": {"labels": {"job-name": name}}, "spec": pod}});
        let metadata = json!({"labels": {"kueue.x-k8s.io/queue-name": "main"}});
        self.create(Kind::Job, name, json!({"metadata": metadata, "spec": spec}));
    }

    pub fn is_started(&self, job: &str) -> bool {
        self.get(&target(Kind::Job, job))["spec"]["suspend"] == false
    }

    pub fn decide(&mut self) {
        self.reconciler.decide(self.now);
    }

    /// The next write about a job, a Workload or a pod. Those of queues, events and the brake succeed at once.
    pub fn next_write(&mut self) -> Option<Write> {
        loop {
            self.decide();
            let write = self.reconciler.next_write()?;
            match write.target.kind {
                Kind::Job | Kind::Workload | Kind::Pod => return Some(write),
                Kind::Event => self.reply(&write, Outcome::Done(None)),
                Kind::ConfigMap => {
                    match &write.action {
                        Action::Create(map) => self.create(Kind::ConfigMap, &write.target.key.name, map.clone()),
                        _ => self.delete(&write.target),
                    }
                    self.reply(&write, Outcome::Done(None));
                }
                _ => self.complete(&write),
            }
        }
    }

    /// Lets a write take effect, and returns the reply without delivering it.
    pub fn perform(&mut self, write: &Write) -> Outcome {
        let mut object = self.get(&write.target);
        match &write.action {
            Action::Create(new) => object = new.clone(),
            Action::Patch(Patch::Merge(patch)) | Action::PatchStatus(Patch::Merge(patch)) => {
                json_patch::merge(&mut object, patch)
            }
            Action::Patch(Patch::Json(operations)) => {
                let operations: json_patch::Patch = serde_json::from_value(operations.clone()).unwrap();
                json_patch::patch(&mut object, &operations).unwrap();
            }
            Action::PatchStatus(Patch::Apply(applied)) => object["status"] = applied["status"].clone(),
            Action::Bind { .. } => return Outcome::Done(None),
            other => panic!("unexpected write to {}: {other:?}", write.target),
        }
        Outcome::Done(Some(parse(write.target.kind, &self.store(&write.target, object))))
    }

    pub fn reply(&mut self, write: &Write, outcome: Outcome) {
        self.tell(Event::Written(write.target.clone(), outcome));
    }

    pub fn complete(&mut self, write: &Write) {
        let outcome = self.perform(write);
        self.reply(write, outcome);
    }

    /// Completes every write that is due, and returns their targets in order.
    pub fn settle(&mut self) -> Vec<Target> {
        std::iter::from_fn(|| self.next_write().inspect(|write| self.complete(write)))
            .map(|write| write.target)
            .collect()
    }

    /// Moves the clock on until a write is due, and says how long that took.
    pub fn await_write(&mut self) -> (Write, Duration) {
        let start = self.now;
        loop {
            match self.next_write() {
                Some(write) => return (write, Duration::from_millis(self.now.0 - start.0)),
                None => self.now = self.reconciler.next_wake().expect("no write is to come"),
            }
        }
    }
}
