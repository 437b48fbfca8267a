//! A server in memory, and builders of what is put on it.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::config::Config;
use muster_api::config::volcano::File;
use muster_reconcile::{Action, Event, Key, Outcome, Patch, Reconciler, Scheduler, Target, Time, Write};
pub use muster_reconcile::{Kind, Owner};
use muster_translate::meta;
pub use serde_json::{Value, json};

pub use crate::bench::{GPU, target};

pub const GROUP: &str = "scheduling.k8s.io/group-name";
/// The label of a pod that is not ready when it starts.
pub const SLOW: &str = "slow";
/// The label of one whose `Ready` condition says so too.
pub const PROBED: &str = "probed";
pub const GRACE: Duration = Duration::from_secs(120);
pub const SCHEDULER: Kind = Kind::VolcanoFile(File::Scheduler);
pub const ENDED: Kind = Kind::EndedPod(Scheduler::Volcano);

pub struct Site {
    pub reconciler: Reconciler,
    pub config: Config,
    pub objects: BTreeMap<Target, Value>,
    pub version: u64,
    pub now: Time,
    /// Every write but those of events.
    pub writes: Vec<Write>,
    /// Each as its reason and message.
    pub events: Vec<String>,
    /// The pods that Muster has deleted, in order.
    pub evicted: Vec<String>,
    /// How many live pods a ResourceQuota allows.
    pub most_pods: usize,
    /// Whether a deleted pod stays until the test removes it.
    pub lingers: bool,
}

/// A pod in a group, or with `""` in none.
pub fn pod(group: &str, requests: Value) -> Value {
    let container = json!({"name": "main", "resources": {"requests": requests}});
    let annotations = (!group.is_empty()).then(|| json!({GROUP: group}));
    let spec = json!({"schedulerName": "volcano", "restartPolicy": "Never", "containers": [container]});
    json!({"metadata": {"annotations": annotations}, "spec": spec, "status": {"phase": "Pending"}})
}

pub fn gpus(count: u32) -> Value {
    json!({GPU: count.to_string()})
}

pub fn cpus(count: u32) -> Value {
    json!({"cpu": count.to_string()})
}

pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

pub fn annotated(object: Value, key: &str, value: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {key: value}}}))
}

/// The watches that show an object.
fn kinds_of(kind: Kind, object: &Value) -> impl Iterator<Item = Kind> + use<> {
    let is_a_jobs =
        [Kind::Pod, ENDED].contains(&kind) && object["metadata"]["labels"]["volcano.sh/job-name"].is_string();
    [kind].into_iter().chain(is_a_jobs.then_some(Kind::TaskPod))
}

impl Site {
    /// Nodes of 8 GPUs and 64 processors, by their names.
    pub fn new(nodes: &str) -> Self {
        let (objects, writes, events, evicted) = Default::default();
        let reconciler = Reconciler::new(Config::default());
        let mut site = Self {
            reconciler,
            config: Config::default(),
            objects,
            version: 0,
            now: Time(1_000_000_000),
            writes,
            events,
            evicted,
            most_pods: usize::MAX,
            lingers: false,
        };
        site.put(Kind::Namespace, "team", json!({}));
        site.put(Kind::PriorityClass, "high", json!({"value": 100}));
        nodes.split_whitespace().for_each(|name| site.node(name, json!({}), json!({})));
        site.restart();
        site
    }

    pub fn restart(&mut self) {
        self.reconciler = Reconciler::new(self.config.clone());
        self.objects.clone().iter().for_each(|(target, object)| self.show(target.kind, object));
        let kinds =
            Kind::OF_VOLCANO.iter().chain(Kind::OPERATED).chain(Kind::OF_CHECKS).copied().chain(Kind::of_upstream());
        kinds.chain(Kind::for_jobs(&self.config)).for_each(|kind| self.tell(Event::Served(kind, true)));
        self.tell(Event::Synced);
    }

    pub fn tell(&mut self, event: Event) {
        self.reconciler.handle(event, self.now);
    }

    fn show(&mut self, kind: Kind, object: &Value) {
        kinds_of(kind, object).for_each(|kind| self.tell(Event::Applied(kind.parse(&object.to_string()).unwrap())));
    }

    pub fn put(&mut self, kind: Kind, name: &str, object: Value) {
        self.version += 1;
        let (at, version) = (target(kind, name), self.version.to_string());
        let fresh =
            json!({"metadata": {"uid": format!("uid-{version}"), "creationTimestamp": meta::wire_time(self.now)}});
        let identity = json!({"metadata": {"namespace": &*at.key.namespace, "name": name, "resourceVersion": version}});
        let mut object = with(with(fresh, object), identity);
        let old = self.get(kind, name);
        object["metadata"]["generation"] = json!(
            old["metadata"]["generation"].as_i64().unwrap_or(0)
                + i64::from(old.is_null() || old["spec"] != object["spec"])
        );
        self.show(kind, &object);
        self.objects.insert(at, object);
    }

    pub fn edit(&mut self, kind: Kind, name: &str, patch: Value) {
        self.put(kind, name, with(self.get(kind, name), patch));
    }

    pub fn get(&self, kind: Kind, name: &str) -> Value {
        self.objects.get(&target(kind, name)).cloned().unwrap_or_default()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&str, &Value)> {
        self.objects.iter().filter(move |(at, _)| at.kind == kind).map(|(at, object)| (&*at.key.name, object))
    }

    pub fn delete(&mut self, kind: Kind, name: &str) {
        let object = self.objects.remove(&target(kind, name)).unwrap();
        let uid = object["metadata"]["uid"].as_str().unwrap();
        kinds_of(kind, &object).for_each(|kind| self.tell(Event::Deleted(target(kind, name), uid.into())));
    }

    pub fn node(&mut self, name: &str, labels: Value, allocatable: Value) {
        let allocatable = with(json!({GPU: "8", "cpu": "64", "memory": "256G", "pods": "10000"}), allocatable);
        self.put(Kind::Node, name, json!({"metadata": {"labels": labels}, "status": {"allocatable": allocatable}}));
    }

    /// `plugins` are those of one tier, in YAML.
    pub fn configure(&mut self, actions: &str, plugins: &str) {
        let text = format!("actions: {actions}\ntiers: [{{plugins: [{plugins}]}}]");
        self.put(SCHEDULER, "volcano-scheduler-configmap", json!({"data": {"volcano-scheduler.conf": text}}));
    }

    pub fn queue(&mut self, name: &str, spec: Value) {
        self.put(Kind::Queue, name, json!({"spec": spec}));
    }

    pub fn group(&mut self, name: &str, spec: Value) {
        self.put(Kind::PodGroup, name, json!({"spec": spec}));
    }

    /// A group, and its pods `name-0` and so on.
    pub fn gang(&mut self, name: &str, spec: Value, count: u32, each: Value) {
        self.group(name, spec);
        (0..count).for_each(|index| self.put(Kind::Pod, &format!("{name}-{index}"), pod(name, each.clone())));
    }

    /// It is shown as ended before it is taken away as live, and a decision may come between.
    pub fn end(&mut self, name: &str, phase: &str) {
        self.exit(name, json!({"phase": phase}), Self::drain);
    }

    pub fn exit(&mut self, name: &str, status: Value, meanwhile: impl FnOnce(&mut Self)) {
        let pod = self.objects.remove(&target(Kind::Pod, name)).unwrap();
        let departure = Event::Deleted(target(Kind::Pod, name), pod["metadata"]["uid"].as_str().unwrap().into());
        let kind = if pod["spec"]["schedulerName"] == "muster" { Kind::EndedPod(Scheduler::Muster) } else { ENDED };
        self.put(kind, name, with(pod, json!({"status": status})));
        meanwhile(self);
        self.tell(departure);
    }

    pub fn perform(&mut self, write: Write) {
        let Write { target: Target { kind, key: Key { name, .. } }, action } = write.clone();
        let kind = match kind {
            Kind::TaskPod if self.get(ENDED, &name).is_null() => Kind::Pod,
            Kind::TaskPod => ENDED,
            other => other,
        };
        let old = self.get(kind, &name);
        let mut outcome = Outcome::Done(None);
        match action {
            Action::Create(event) if kind == Kind::Event => self.events.push(format!(
                "{} {}",
                event["reason"].as_str().unwrap(),
                event["message"].as_str().unwrap()
            )),
            Action::Create(_) | Action::CreateWithKeyPair(_) if !old.is_null() => outcome = Outcome::Outdated,
            Action::Create(_) if kind == Kind::Pod && self.all(kind).count() >= self.most_pods => {
                outcome = Outcome::Refused("exceeded quota: pods".into());
            }
            Action::Create(object) | Action::CreateWithKeyPair(object) => self.put(kind, &name, object),
            _ if old.is_null() => outcome = Outcome::Gone,
            Action::Patch(Patch::Merge(patch)) | Action::PatchStatus(Patch::Merge(patch))
                if kind == Kind::ResourceClaim
                    && patch["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] =>
            {
                outcome = Outcome::Outdated
            }
            Action::Read => outcome = Outcome::Done(kind.read(&old).ok()),
            Action::Patch(Patch::Merge(patch)) | Action::PatchStatus(Patch::Merge(patch) | Patch::Strategic(patch)) => {
                self.edit(kind, &name, patch)
            }
            Action::Patch(Patch::Json(operations)) => {
                let mut new = old;
                json_patch::patch(&mut new, &serde_json::from_value::<json_patch::Patch>(operations).unwrap()).unwrap();
                self.put(kind, &name, new);
            }
            Action::PatchStatus(Patch::Apply(applied)) => {
                self.put(kind, &name, with(with(old, json!({"status": null})), json!({"status": applied["status"]})))
            }
            Action::Evict(_) if kind == Kind::Pod && self.lingers => {
                self.edit(kind, &name, json!({"metadata": {"deletionTimestamp": meta::wire_time(self.now)}}));
            }
            Action::Bind { node, annotations, .. } => {
                assert!(old["spec"]["nodeName"].is_null(), "{name} is bound twice");
                let bound =
                    json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": meta::wire_time(self.now)});
                let containers = old["metadata"]["labels"].get(SLOW).map(|_| json!([{"name": "main", "ready": false}]));
                let unready =
                    old["metadata"]["labels"].get(PROBED).map(|_| json!({"type": "Ready", "status": "False"}));
                let conditions = Value::from_iter([bound].into_iter().chain(unready));
                let status = json!({"phase": "Running", "conditions": conditions, "containerStatuses": containers});
                self.edit(
                    kind,
                    &name,
                    json!({"metadata": {"annotations": annotations}, "spec": {"nodeName": &*node}, "status": status}),
                );
            }
            Action::Evict(_) | Action::Delete(_) => {
                self.evicted.extend((kind == Kind::Pod).then(|| name.to_string()));
                self.delete(kind, &name);
            }
            other => panic!("unexpected write to {name}: {other:?}"),
        }
        self.tell(Event::Written(write.target.clone(), outcome));
        self.writes.extend((kind != Kind::Event).then_some(write));
    }

    /// Carries out at most so many of the writes that are due.
    pub fn write(&mut self, most: usize) -> usize {
        for count in 0..most {
            self.reconciler.decide(self.now);
            let Some(write) = self.reconciler.next_write() else { return count };
            self.perform(write);
        }
        most
    }

    pub fn drain(&mut self) {
        assert!(self.write(100_000) < 100_000, "the writes never end: {:?}", self.writes.last());
    }

    pub fn pass(&mut self, span: Duration) {
        let end = self.now + span;
        self.drain();
        let mut hurried = 0;
        while let Some(wake) = self.reconciler.next_wake().filter(|wake| *wake <= end) {
            hurried = if wake.since(self.now) <= Duration::from_millis(100) { hurried + 1 } else { 0 };
            assert!(hurried < 40, "it never comes to rest");
            self.now = wake.max(self.now + Duration::from_millis(1));
            self.drain();
        }
        self.now = self.now.max(end);
    }

    /// Long enough for every status to be written, and far shorter than any grace.
    pub fn settle(&mut self) {
        self.pass(Duration::from_secs(5));
    }

    /// The nodes of the bound pods whose names begin so, sorted.
    pub fn hosts(&mut self, prefix: &str) -> String {
        self.settle();
        let pods = self.all(Kind::Pod).filter(|(name, _)| name.starts_with(prefix));
        let mut nodes: Vec<&str> = pods.filter_map(|(_, pod)| pod["spec"]["nodeName"].as_str()).collect();
        nodes.sort_unstable();
        nodes.join(" ")
    }

    pub fn bound(&mut self, prefix: &str) -> usize {
        self.hosts(prefix).split_whitespace().count()
    }

    pub fn phase(&mut self, group: &str) -> String {
        self.settle();
        self.get(Kind::PodGroup, group)["status"]["phase"].as_str().unwrap_or_default().to_owned()
    }

    /// The reason and message of an object's first condition.
    #[track_caller]
    pub fn says(&mut self, kind: Kind, name: &str, reason: &str, part: &str) {
        self.settle();
        let condition = &self.get(kind, name)["status"]["conditions"][0];
        let message = condition["message"].as_str().unwrap_or_default();
        assert!(condition["reason"] == reason && message.contains(part), "{name}: {condition}");
    }

    #[track_caller]
    pub fn warns(&mut self, reason: &str, part: &str) {
        self.settle();
        assert!(self.events.iter().any(|event| event.starts_with(reason) && event.contains(part)), "{:?}", self.events);
    }

    /// Nothing is written in a quarter of an hour, nor after a restart.
    #[track_caller]
    pub fn is_at_rest(&mut self) {
        self.pass(2 * GRACE);
        self.writes.clear();
        self.pass(Duration::from_secs(900));
        self.restart();
        self.pass(2 * GRACE);
        assert_eq!(self.writes, []);
    }
}

pub fn for_seeds<T>(play: fn(u64) -> T) -> Vec<T> {
    let given = std::env::var("MUSTER_SEEDS").unwrap_or_else(|_| "40".to_owned());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    let (seeds, mut failed) = (first.parse().unwrap()..end.parse().unwrap(), Vec::<u64>::new());
    let outcomes = seeds
        .filter_map(|seed| std::panic::catch_unwind(|| play(seed)).inspect_err(|_| failed.push(seed)).ok())
        .collect();
    assert_eq!(failed, [0; 0]);
    outcomes
}
