//! Jobs that grow and shrink while they run.

use muster_api::kinds::JobKind;

use super::*;

fn running(mode: &str, nodes: &str) -> World {
    let mut world = World::new(&[("a", mode, 32)], |config| config.provisioning_timeout = secs(600));
    world.nodes(nodes);
    world.put(Kind::Job, "train", annotated(job(2, 8), ELASTIC, "true"));
    assert_eq!(world.places("train"), "a0 a1");
    world
}

impl World {
    fn scale(&mut self, pods: usize) -> String {
        self.edit(Kind::Job, "train", json!({"spec": {"parallelism": pods}}));
        self.places("train")
    }

    /// The GPUs that the ClusterQueue has given out.
    fn usage(&self) -> String {
        text(&self.get(Kind::ClusterQueue, "all")["status"]["flavorsUsage"][0]["resources"][0]["total"]).to_owned()
    }

    #[track_caller]
    fn was_never_evicted(&self, job: &str) {
        assert!(self.workload(job)["status"]["schedulingStats"].is_null(), "{}", self.workload(job)["status"]);
    }
}

#[test]
fn a_job_grows_and_shrinks_in_place() {
    let mut world = running("nodes", "a0 a1 a2 a3");
    let first = world.names(Kind::Pod).remove(0);
    assert_eq!([world.scale(4), world.usage()], ["a0 a1 a2 a3", "32"]);
    world.is_at_rest();
    world.submit(Api::Job, "later", 3);
    assert_eq!([world.scale(1), world.places("later"), world.usage()], ["a0", "a1 a2 a3", "32"]);
    assert_eq!(world.pods("train").next().unwrap().0, first);
    world.was_never_evicted("train");
    world.is_at_rest();
}

#[test]
fn growth_waits_for_quota_and_buys_no_node() {
    let mut world = running("deferred", "a0 a1 a2 a3");
    world.submit(Api::Job, "other", 1);
    world.wait(5);
    assert_eq!([world.scale(4), world.usage()], ["- - a0 a1", "24"]);
    world.wait(4000);
    world.is_at_rest();
    world.complete("other");
    assert_eq!([world.places("train"), world.usage()], ["a0 a1 a2 a3", "32"]);
    world.was_never_evicted("train");
}

#[test]
fn growth_gathers_nodes_while_the_rest_runs() {
    let mut world = running("deferred", "a0 a1");
    assert_eq!(world.scale(4), "? ? a0 a1");
    world.nodes("a2");
    world.restart();
    assert_eq!(world.places("train"), "? ? a0 a1");
    world.wait(700);
    world.nodes("a3");
    assert_eq!(world.places("train"), "a0 a1 a2 a3");
    world.was_never_evicted("train");
}

#[test]
fn a_ray_cluster_grows_and_shrinks_in_place() {
    let kind: Kind = JobKind::built_in().find(|kind| kind.kind == "RayCluster").unwrap().into();
    let mut world = World::new(&[("a", "nodes", 24)], |_| {});
    world.nodes("a0 a1 a2 a3");
    let template =
        with(job(1, 8)["spec"]["template"].take(), json!({"metadata": {"labels": {SLOW: null, PROBED: null}}}));
    let workers = json!({"groupName": "workers", "replicas": 1, "template": template});
    let spec = json!({"suspend": true, "headGroupSpec": {"template": template}, "workerGroupSpecs": [workers]});
    let cluster = json!({"apiVersion": "ray.io/v1", "kind": "RayCluster", "spec": spec});
    world.put(kind, "ray", annotated(labelled(cluster, QUEUE_NAME, "main"), ELASTIC, "true"));
    world.wait(5);
    let mut spec = world.get(kind, "ray")["spec"].take();
    assert_eq!(spec["suspend"], false);
    world.add_pod((kind, "ray"), spec["headGroupSpec"]["template"].clone());
    let steps = [(1, 2, "16"), (2, 3, "24"), (3, 3, "24"), (0, 1, "8"), (1, 2, "16")];
    for (replicas, bound, usage) in steps {
        spec["workerGroupSpecs"][0]["replicas"] = json!(replicas);
        world.edit(kind, "ray", json!({"spec": spec}));
        let pods = world.names(Kind::Pod);
        pods.iter().skip(1 + replicas).for_each(|pod| world.delete(Kind::Pod, pod));
        (pods.len()..=replicas)
            .for_each(|_| world.add_pod((kind, "ray"), spec["workerGroupSpecs"][0]["template"].clone()));
        let places = world.places("ray");
        assert_eq!((places.matches('a').count(), &*world.usage()), (bound, usage), "{replicas} are on {places}");
        assert!(!places.contains('?') && world.evicted.is_empty(), "{replicas} are on {places}");
        world.restart();
    }
    world.was_never_evicted("ray");
}
