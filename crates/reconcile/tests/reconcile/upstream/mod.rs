//! Kubernetes' own gang API, on a server that carries out every write at once.

mod chaos;
mod editions;
mod groups;
mod links;
mod phases;
mod quota;
mod trees;
mod victims;

use muster_api::kinds::JobKind;
use muster_api::upstream::{Edition, GangKind, LINKED, PLACED};

use crate::site::*;

const WORKLOAD: Kind = Kind::Upstream(Edition::Muster, GangKind::Workload);
const POD_GROUP: Kind = Kind::Upstream(Edition::Muster, GangKind::PodGroup);
const COMPOSITE: Kind = Kind::Upstream(Edition::Muster, GangKind::CompositePodGroup);
const SCHEDULED: &str = "PodGroupInitiallyScheduled";
const NAMES_ITS_GROUP: &str = "muster.dev/pod-group";

/// Nodes of 8 GPUs. The first letter of each name is its block, and the first two are its rack.
fn racks(nodes: &str) -> Site {
    let mut site = Site::new("");
    nodes.split(' ').for_each(|name| site.node(name, json!({"block": name[..1], "rack": name[..2]}), json!({})));
    site
}

fn gang(min: usize) -> Value {
    json!({"schedulingPolicy": {"gang": {"minCount": min}}})
}

fn basic() -> Value {
    json!({"schedulingPolicy": {"basic": {}}})
}

fn of_groups(min: usize) -> Value {
    json!({"schedulingPolicy": {"gang": {"minGroupCount": min}}})
}

fn within(key: &str, spec: Value) -> Value {
    with(spec, json!({"schedulingConstraints": {"topology": [{"key": key}]}}))
}

fn whole(spec: Value) -> Value {
    with(spec, json!({"disruptionMode": {"all": {}}}))
}

fn urgent(spec: Value) -> Value {
    with(spec, json!({"priorityClassName": "high"}))
}

/// With `""` it is a root.
fn below(parent: &str, spec: Value) -> Value {
    let origin = json!({"workloadName": "w", "templateName": "t"});
    with(spec, json!({"parentCompositePodGroupName": (!parent.is_empty()).then_some(parent), "workloadRef": origin}))
}

fn plain(each: u32) -> Value {
    with(pod("", gpus(each)), json!({"spec": {"schedulerName": "muster"}}))
}

fn member(group: &str, each: u32) -> Value {
    annotated(plain(each), NAMES_ITS_GROUP, group)
}

fn kind_named(name: &str) -> Kind {
    JobKind::built_in().find(|kind| kind.kind == name).unwrap().into()
}

fn naming(group: &str, template: Value) -> Value {
    with(template, json!({"spec": {"schedulingGroup": {"podGroupName": group}}}))
}

fn job(pods: usize, template: Value) -> Value {
    json!({"spec": {"parallelism": pods, "completions": pods, "template": template}})
}

impl Site {
    fn owned(&self, (kind, name): (Kind, &str), object: Value) -> Value {
        let (names, uid) = (kind.names(), self.get(kind, name)["metadata"]["uid"].take());
        let owner =
            json!({"apiVersion": names.api_version, "kind": names.kind, "name": name, "uid": uid, "controller": true});
        with(object, json!({"metadata": {"ownerReferences": [owner]}}))
    }

    /// A Job and its pods, which have none of its fields that a server drops.
    fn run(&mut self, name: &str, job: Value) {
        self.put(Kind::Job, name, job.clone());
        for index in 0..job["spec"]["parallelism"].as_u64().unwrap() {
            let pod = self.owned((Kind::Job, name), job["spec"]["template"].clone());
            self.put(Kind::Pod, &format!("{name}-{index}"), with(pod, json!({"spec": {"schedulingGroup": null}})));
        }
    }

    fn declare(&mut self, kind: Kind, name: &str, spec: Value) {
        self.put(kind, name, json!({"spec": spec}));
    }

    /// Pods `group-0` and so on, each with so many GPUs.
    fn man(&mut self, group: &str, indexes: std::ops::Range<usize>, each: u32) {
        indexes.for_each(|index| self.put(Kind::Pod, &format!("{group}-{index}"), member(group, each)));
    }

    fn start(&mut self, name: &str, spec: Value, pods: usize, each: u32) {
        self.declare(POD_GROUP, name, spec);
        self.man(name, 0..pods, each);
    }

    /// A condition's status, reason and message.
    fn condition(&mut self, kind: Kind, name: &str, wanted: &str) -> String {
        self.settle();
        let object = self.get(kind, name);
        let found = object["status"]["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == wanted);
        let fields =
            found.map(|it| ["status", "reason", "message"].map(|field| it[field].as_str().unwrap_or_default()));
        fields.unwrap_or_default().join(" ")
    }

    /// A condition begins with a status and a reason, and its message has a part.
    #[track_caller]
    fn shows(&mut self, (kind, name): (Kind, &str), condition: &str, state: &str, part: &str) {
        let found = self.condition(kind, name, condition);
        assert!(found.starts_with(state) && found.contains(part), "{condition} of {name}: {found}");
    }
}
