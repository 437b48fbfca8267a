//! A steward with an API server in memory, on a virtual clock.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use muster_api::colocation::Each;
use muster_api::colocation::keys::{self, BATCH};

use crate::config::Feature;
pub use serde_json::{Value, json};

use crate::Charter;
use crate::policy::{SAMPLE_PERIOD, Sample, Uptime};
use crate::steward::{Change, News, Outcome, Steward, Write};
use crate::tenant::Tenant;

pub const GB: u64 = 1_000_000_000;

pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

/// The UID is `<name>-uid`, and the ids of its containers are `<name>0` and so on.
pub fn pod(name: &str, level: &str, resources: &[Value]) -> Value {
    let containers =
        resources.iter().enumerate().map(|(index, each)| json!({"name": index.to_string(), "resources": each}));
    let statuses = (0..resources.len())
        .map(|index| json!({"name": index.to_string(), "containerID": format!("containerd://{name}{index}"), "state": {"running": {}}}));
    json!({
        "metadata": {"namespace": "team", "name": name, "uid": format!("{name}-uid"), "annotations": {keys::QOS_LEVEL: level}},
        "spec": {"containers": Value::from_iter(containers)},
        "status": {"qosClass": "BestEffort", "containerStatuses": Value::from_iter(statuses)},
    })
}

pub fn batch(cpu: &str, memory: &str) -> Value {
    let both = json!({BATCH.cpu: cpu, BATCH.memory: memory});
    json!({"requests": both, "limits": both})
}

pub fn annotated(object: Value, key: &str, value: impl Into<Value>) -> Value {
    with(object, json!({"metadata": {"annotations": {key: value.into()}}}))
}

pub struct Bench {
    pub steward: Steward,
    pub charter: Charter,
    pub obstacles: BTreeMap<Feature, &'static str>,
    pub now: Uptime,
    pub node: Value,
    pub pods: BTreeMap<String, Value>,
    pub config: Option<String>,
    /// The pods whose eviction is refused.
    pub protected: Vec<&'static str>,
    pub is_down: bool,
    /// Each as `taints`, `status` or the evicted pod's name.
    writes: Vec<String>,
    /// Each as its reason and message.
    pub events: Vec<String>,
}

impl Bench {
    /// A labelled node of 10 cores and 10 GB.
    pub fn new() -> Self {
        let charter = Charter {
            node: "n".to_owned(),
            pod: None,
            namespaces: vec!["own".to_owned(), "volcano".to_owned()],
            supported: "*".parse().unwrap(),
            ratio: 60,
            names: Each::new(|it| BATCH[it].to_owned()),
        };
        let size = json!({"cpu": "10", "memory": "10G"});
        let node = json!({
            "metadata": {"name": "n", "labels": {keys::OVERSUBSCRIPTION: "true"}},
            "spec": {},
            "status": {"capacity": size, "allocatable": size},
        });
        let (obstacles, now, pods, config, protected, is_down, writes, events) = Default::default();
        let steward = Steward::new(charter.clone(), BTreeMap::new());
        let mut bench =
            Self { steward, charter, obstacles, now, node, pods, config, protected, is_down, writes, events };
        bench.restart();
        bench
    }

    pub fn restart(&mut self) {
        (self.steward, self.now) = (Steward::new(self.charter.clone(), self.obstacles.clone()), Uptime::ZERO);
        self.edit_node(json!({}));
        self.steward.hear(News::Pods(Change::All(self.pods.values().map(|pod| self.tenant(pod)).collect())));
        self.show_config();
        self.steward.hear(News::ConfigMap(0, Change::All(Vec::new())));
    }

    fn tenant(&self, pod: &Value) -> Box<Tenant> {
        Box::new(Tenant::new(serde_json::from_value(pod.clone()).unwrap(), &self.charter.names))
    }

    pub fn edit_node(&mut self, patch: Value) {
        json_patch::merge(&mut self.node, &patch);
        self.steward.hear(News::Node(Change::Applied(serde_json::from_value(self.node.clone()).unwrap())));
    }

    pub fn put(&mut self, pod: Value) {
        self.steward.hear(News::Pods(Change::Applied(self.tenant(&pod))));
        self.pods.insert(pod["metadata"]["name"].as_str().unwrap().to_owned(), pod);
    }

    pub fn configure(&mut self, global: Value) {
        self.config = Some(json!({"globalConfig": global}).to_string());
        self.show_config();
    }

    pub fn show_config(&mut self) {
        let map =
            self.config.iter().map(|text| serde_json::from_value(json!({"data": {keys::CONFIG_KEY: text}})).unwrap());
        self.steward.hear(News::ConfigMap(1, Change::All(map.collect())));
    }

    /// Lets so many samples pass, in which so many percent of the CPU and memory are used. Returns the writes.
    pub fn run(&mut self, samples: usize, (cpu, memory): (u64, u64)) -> String {
        let sample = Sample { total: Each { cpu: cpu * 100, memory: memory * GB / 10 }, ..Sample::default() };
        (0..samples).for_each(|_| self.take(&sample));
        self.flush()
    }

    pub fn take(&mut self, sample: &Sample) {
        self.now += SAMPLE_PERIOD;
        self.steward.sample(self.now, sample);
        self.write();
    }

    /// Makes the writes that are due, and returns all since the last time.
    pub fn flush(&mut self) -> String {
        self.write();
        std::mem::take(&mut self.writes).join(" ")
    }

    fn write(&mut self) {
        while let Some(write) = self.steward.next_write(self.now, Timestamp::UNIX_EPOCH + self.now) {
            let outcome = if self.is_down { Outcome::Failed("down".to_owned()) } else { self.perform(&write) };
            self.steward.written([self.now; 2], &write, outcome);
        }
    }

    /// No watch shows an evicted pod's end, which the steward must not need.
    fn perform(&mut self, write: &Write) -> Outcome {
        match write {
            Write::Taints(patch) => {
                assert_eq!(patch[0]["value"], self.node["spec"]["taints"]);
                self.node["spec"]["taints"] = patch[1]["value"].clone();
                self.writes.push("taints".to_owned());
            }
            Write::Status { patch, .. } => {
                json_patch::merge(&mut self.node, patch);
                self.writes.push("status".to_owned());
            }
            Write::Evict(tenant, _) => {
                let name = tenant.metadata.name.clone().unwrap();
                if self.protected.contains(&&*name) {
                    return Outcome::Refused("it would violate a budget".to_owned());
                }
                self.pods.remove(&name).unwrap();
                self.writes.push(name);
                return Outcome::Done(None);
            }
            Write::Event(note) => {
                self.events.push(format!("{:?} {}", note.topic, note.message));
                return Outcome::Done(None);
            }
        }
        Outcome::Done(Some(serde_json::from_value(self.node.clone()).unwrap()))
    }

    /// The CPU and the memory, with `-` for none.
    pub fn offer(&self) -> String {
        let status = &self.node["status"];
        assert_eq!(status["capacity"], status["allocatable"]);
        [&self.charter.names.cpu, &self.charter.names.memory]
            .map(|it| status["capacity"][it].as_str().unwrap_or("-"))
            .join(" ")
    }

    #[track_caller]
    pub fn warned_once(&self, topic: &str, part: &str) {
        let count = self.events.iter().filter(|event| event.starts_with(topic) && event.contains(part)).count();
        assert_eq!(count, 1, "{:#?}", self.events);
    }
}
