//! `--cluster`, on a server in memory.

use std::cell::RefCell;

use muster_migrate::cluster::{self, Action, Reply, Server};
use serde_json::json;

use crate::*;

const API: &str = "/apis/scheduling.k8s.io/v1alpha2";
const LIVE: &str = "
metadata:
  name: a
  namespace: ml
  uid: u-a
  resourceVersion: '7'
  creationTimestamp: '2026-01-01T00:00:00Z'
  labels: {team: x}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}
  finalizers: [scheduling.k8s.io/podgroup-protection]
  ownerReferences:
  - {apiVersion: scheduling.k8s.io/v1alpha2, kind: Workload, name: w, uid: u-w}
  - {apiVersion: batch/v1, kind: Job, name: j, uid: u-j}
spec: {disruptionMode: PodGroup}
status: {conditions: [{type: PodGroupScheduled}]}
---
metadata: {name: b, namespace: web, uid: u-b, resourceVersion: '8'}
spec: {priority: 1}
";

/// It serves PodGroups of v1alpha2, one to a page.
struct Mock {
    folder: Folder,
    groups: Vec<Value>,
    /// What Muster stores, if it is installed.
    stored: Option<Vec<Value>>,
    /// The path and preconditions of each deletion.
    deleted: RefCell<Vec<(String, Value)>>,
}

impl Server for Mock {
    fn get(&self, path: &str) -> Reply {
        let Some(rest) = path.strip_prefix(API) else {
            let stored = self.stored.as_ref().filter(|_| path.starts_with("/apis/scheduling.muster.dev/"));
            return Ok(stored.map(|items| json!({"resources": [{"name": "podgroups"}], "items": items})));
        };
        let Some((scope, query)) = rest.split_once("/podgroups?") else {
            return Ok(rest.is_empty().then(|| json!({"resources": [{"name": "podgroups"}]})));
        };
        let in_scope = |group: &&Value| scope.is_empty() || group["metadata"]["namespace"] == scope[12..];
        let groups: Vec<_> = self.groups.iter().filter(in_scope).collect();
        let at = query.split_once("&continue=%2B").map_or(0, |(_, at)| at.parse().unwrap());
        let token = (at + 1 < groups.len()).then(|| format!("+{}", at + 1));
        Ok(Some(json!({"items": groups.get(at..=at), "metadata": {"continue": token}})))
    }

    fn delete(&self, path: &str, options: &Value) -> Reply {
        assert_eq!(objects(&self.folder.read("export.yaml")).len(), self.groups.len());
        self.deleted.borrow_mut().push((path.to_owned(), options["preconditions"].clone()));
        Ok(self.groups.iter().find(|group| group["metadata"]["uid"] == options["preconditions"]["uid"]).cloned())
    }
}

impl Mock {
    fn new(groups: &str) -> Self {
        Self { folder: Folder::with(&[]), groups: objects(groups), stored: None, deleted: RefCell::default() }
    }

    fn run(&self, namespace: Option<&str>, action: Action) -> Run {
        self.folder.run(|_, console| cluster::migrate(self, namespace, Target::default(), &action, console))
    }

    fn delete_after_saving(&self, name: &str) -> Run {
        self.run(None, Action::SaveAndDelete(self.folder.path(name)))
    }
}

#[test]
fn a_check_lists_every_page() {
    let mock = Mock::new(LIVE);
    let table = "NAMESPACE   KIND       NAME   VERSION
ml          PodGroup   a      scheduling.k8s.io/v1alpha2
web         PodGroup   b      scheduling.k8s.io/v1alpha2
";
    let run = mock.run(None, Action::Check);
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Failure, table));
    assert_eq!(mock.run(Some("other"), Action::Check).outcome, Outcome::Success);
}

#[test]
fn an_export_is_ready_to_apply() {
    let mock = Mock::new(LIVE);
    let expected = "
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata: {name: a, namespace: ml, labels: {team: x}, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u-j}]}
spec: {disruptionMode: {all: {}}}";

    let run = mock.run(Some("ml"), Action::Print);
    assert_eq!((run.outcome, objects(&run.output)), (Outcome::Success, objects(expected)));
    assert_eq!(mock.run(None, Action::Save(mock.folder.path("export.yaml"))).outcome, Outcome::Success);
    assert_eq!(mock.deleted.take(), []);
}

#[test]
fn objects_are_deleted_as_they_were_exported_and_finalizers_are_reported() {
    let mock = Mock::new(LIVE);
    let run = mock.delete_after_saving("export.yaml");

    let deletion = |namespace, name, version| {
        let preconditions = json!({"uid": format!("u-{name}"), "resourceVersion": version});
        (format!("{API}/namespaces/{namespace}/podgroups/{name}"), preconditions)
    };
    assert_eq!(mock.deleted.take(), [deletion("web", "b", "8"), deletion("ml", "a", "7")]);
    assert_eq!(run.outcome, Outcome::Failure);
    assert!(run.errors.contains("ml/a is being deleted, but scheduling.k8s.io/podgroup-protection holds it"));
}

#[test]
fn nothing_is_deleted_without_a_whole_new_export() {
    let (mock, odd) = (Mock::new(LIVE), Mock::new(&LIVE.replace("Mode: PodGroup", "Mode: Gang")));
    mock.folder.write("export.yaml", "earlier");
    for (mock, name) in [(&mock, "export.yaml"), (&mock, "missing/export.yaml"), (&odd, "export.yaml")] {
        let run = mock.delete_after_saving(name);
        assert_eq!((run.outcome, mock.deleted.take()), (Outcome::Failure, vec![]));
    }
    assert_eq!(mock.folder.read("export.yaml"), "earlier");
}

#[test]
fn what_muster_serves_is_exported_with_the_fields_that_the_old_version_hides() {
    let mut mock = Mock::new(LIVE);
    let stored = "
metadata: {name: a, namespace: ml, uid: u-a, annotations: {muster.dev/pod-group-rule: Inferred}}
---
metadata: {name: b, namespace: web, uid: u-b}
spec: {preemptionPolicy: Never}";
    mock.stored = Some(objects(stored));
    let run = mock.run(None, Action::Print);
    let exported = Vec::from_iter(objects(&run.output).iter().map(|it| json!([it["apiVersion"], it["spec"]])));
    assert_eq!(exported, [json!(["scheduling.k8s.io/v1beta1", {"preemptionPolicy": "Never"}])]);
    assert!(run.errors.contains("survive an upgrade"));
}
