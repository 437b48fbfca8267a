//! Kubernetes' own gang API on a server that has neither its kinds nor its fields.

mod jobsets;

use crate::fixture::*;

const NAMES_ITS_GROUP: &str = "muster.dev/pod-group";
const SCHEDULED: &str = "PodGroupInitiallyScheduled";
const LINKED: &str = "muster.dev/PodsLinked";

fn group(name: &str, min: u32) -> Manifest {
    object(GANG, name).set("spec.schedulingPolicy.gang.minCount", min)
}

/// It names no queue and no scheduler.
fn plain(w: &World, name: &str, pods: u32) -> Manifest {
    job(name, pods, 8).unqueued().pod("nodeSelector", json!({POOL: w.name}))
}

fn apply_leniently(w: &World, api_version: &str, manifest: Manifest) -> Result<String, String> {
    let file = w.cluster.write(&manifest.set("apiVersion", api_version).0.to_string());
    w.cluster.try_kubectl(&["apply", "--validate=false", "-n", &w.name, "-f", &file])
}

#[test]
fn a_user_starts_a_gang_by_annotation_and_lowers_its_minimum() {
    let w = World::empty().with_nodes(2, 2);
    let user = w.user_with("kueue-batch-user-role");
    user.create(group("g", 3).set("spec.schedulingConstraints.topology", json!([{"key": RACK_LABEL}])));
    let job = user.create(plain(&w, "train", 3).pod_annotation(NAMES_ITS_GROUP, "g"));
    assert_eq!(job["spec"]["template"]["spec"]["schedulerName"], "muster");
    until(|| message(&w.get(GANG, "g"), SCHEDULED), |message| message.contains(RACK_LABEL));
    w.reaches("Job", "train", LINKED, "True Annotation");
    assert!(w.pods("train").iter().all(|pod| w.node_of(pod).is_none()));

    let frozen = user.try_patch(GANG, "g", json!({"spec": {"priority": 5}}));
    assert_says(frozen.refusal(), "is immutable");
    assert_says(user.try_patch(GANG, "g", json!({"spec": {"disruptionMode": {"all": {}}}})).refusal(), "is immutable");
    user.patch(
        GANG,
        "g",
        json!({"spec": {"disruptionMode": {"single": {}}, "preemptionPolicy": "PreemptLowerPriority"}}),
    );
    user.patch(GANG, "g", json!({"spec": {"schedulingPolicy": {"gang": {"minCount": 2}}}}));
    w.reaches(GANG, "g", SCHEDULED, "True Scheduled");
    let racks = Vec::from_iter(w.pods("train").iter().filter_map(|pod| w.node_of(pod)).map(|node| w.rack(&node)));
    assert!(racks.len() == 2 && racks[0] == racks[1], "{racks:?}");
}

#[test]
fn fields_that_the_server_drops_are_found_in_what_kubectl_applied() {
    let w = World::empty().with_nodes(1, 5);
    w.create(group("g", 3));
    apply_leniently(&w, "batch/v1", plain(&w, "named", 2).pod("schedulingGroup.podGroupName", "g")).unwrap();
    w.reaches("Job", "named", LINKED, "True LastApplied");
    until(|| message(&w.get(GANG, "g"), SCHEDULED), |message| message.contains("2 of the 3 pods"));
    let bare = w.lone_pod("bare", 8).pod("schedulerName", Value::Null).pod("schedulingGroup.podGroupName", "g");
    apply_leniently(&w, "v1", bare).unwrap();
    w.runs("named", 2);
    w.bound("bare");

    let own = |name: &str, gang: Value| plain(&w, name, 3).set("spec.scheduling.schedulingPolicy.gang", gang);
    let refusal = apply_leniently(&w, "batch/v1", own("wrong", json!({"minCount": 4}))).unwrap_err();
    assert_says(&refusal, "spec.scheduling.schedulingPolicy.gang.minCount");
    apply_leniently(&w, "batch/v1", own("own", json!({}))).unwrap();
    w.reaches("Job", "own", LINKED, "True JobScheduling");
    let made = || w.list(GANG).into_iter().find(|it| name(it).starts_with("own-")).unwrap_or_default();
    until(made, |group| message(group, SCHEDULED).contains("3 pods of 8"));
    w.end_pod(&w.get("Pod", "bare"));
    w.runs("own", 3);
    w.finish("own");
    w.reaches("Job", "own", "Complete", "True CompletionsReached");
    w.delete("Job", "own");
    eventually(made, Value::Null);
}

#[test]
fn a_tree_is_charged_to_its_queue_and_starts_whole() {
    let w = World::new(4, 32);
    let origin = json!({"workloadName": "w", "templateName": "t"});
    w.create(job("earlier", 1, 8));
    w.runs("earlier", 1);
    let root = object(TREE, "top").set("spec.schedulingPolicy.gang.minGroupCount", 2).queue("main");
    w.create(root.set("spec.workloadRef", origin.clone()));
    for name in ["a", "b"] {
        w.create(group(name, 2).set("spec.parentCompositePodGroupName", "top").set("spec.workloadRef", origin.clone()));
        w.create(plain(&w, name, 2).pod_annotation(NAMES_ITS_GROUP, name));
    }
    w.reaches(TREE, "top", "muster.dev/Placed", "False WaitingForQuota");
    w.counts(1, 1);
    let waiting = || shared_muster().metric("scheduler_queued_entities", &["podgroup", r#""unschedulable""#]);
    until(waiting, |groups| *groups >= Some(1.0));
    w.finish("earlier");
    w.reaches(TREE, "top", "CompositePodGroupInitiallyScheduled", "True Scheduled");
    w.uses(GPU, "32");
}

#[test]
fn an_ambiguous_group_is_told_on_the_job() {
    let w = World::empty().with_nodes(1, 1);
    let templates = ["a", "b"].map(|name| json!({"name": name, "schedulingPolicy": {"basic": {}}}));
    let spec =
        json!({"controllerRef": {"apiGroup": "batch", "kind": "Job", "name": "j"}, "podGroupTemplates": templates});
    apply_leniently(&w, "scheduling.muster.dev/v1beta1", object("Workload", "w").set("spec", spec)).unwrap();
    w.create(plain(&w, "j", 1).pod("schedulerName", "muster").pod("nodeSelector", json!({POOL: "nowhere"})));
    assert_says(&w.reaches("Job", "j", LINKED, "False GroupUnknown"), "has the templates a, b");
}

#[test]
fn what_names_no_group_is_left_to_its_scheduler() {
    let w = World::empty();
    let job = w.create(plain(&w, "j", 0).indexed());
    assert_eq!(job["spec"]["template"]["spec"]["schedulerName"], "default-scheduler");
    let theirs = w.try_create(plain(&w, "k", 0).pod_annotation(NAMES_ITS_GROUP, "g").pod("schedulerName", "other"));
    assert_eq!(theirs.body["spec"]["template"]["spec"]["schedulerName"], "other");
    assert_says(&theirs.warnings.concat(), "Muster does not schedule its group");
}

#[test]
fn the_default_queue_goes_to_the_group_so_that_its_topology_holds() {
    let w = World::empty().with_nodes(2, 2).with_queue(json!({GPU: 32}));
    w.create(w.local_queue("default"));
    until(|| w.rehearse(plain(&w, "probe", 1)).body["metadata"]["labels"][QUEUE_NAME].take(), Value::is_string);
    w.create(group("g", 2).set("spec.schedulingConstraints.topology", json!([{"key": RACK_LABEL}])));
    let job = w.create(plain(&w, "j", 3).pod_annotation(NAMES_ITS_GROUP, "g"));
    assert_eq!(job["metadata"]["labels"][QUEUE_NAME], Value::Null);
    until(|| w.pods("j"), |pods| pods.iter().any(|pod| state(pod, "PodScheduled") == "False Unschedulable"));
    w.uses(GPU, "16");
}

#[test]
fn the_webhook_guards_a_jobs_own_group_and_tells_of_slips() {
    const OWN: &str = "muster.dev/scheduling";
    let w = World::empty();
    let described = |name: &str, text: &str| plain(&w, name, 2).set("spec.suspend", true).annotation(OWN, text);
    w.create(described("j", "schedulingPolicy: {gang: {}}"));
    let edit = |text: &str| w.try_patch("Job", "j", json!({"metadata": {"annotations": {OWN: text}}}));
    assert_says(edit("garbage: 1").refusal(), "spec.scheduling.garbage");
    assert_says(edit("schedulingPolicy: {basic: {}}").refusal(), "is immutable");
    assert_eq!(edit("schedulingPolicy: {gang: {minCount: 1}}").code, 200);

    let queued = w.rehearse(described("k", "schedulingConstraints: {topology: [{key: rack}]}").queue("main"));
    assert_eq!(queued.body["spec"]["template"]["metadata"]["annotations"][REQUIRED_TOPOLOGY], "rack");
    let warnings = |job: Manifest| w.rehearse(job).warnings.concat();
    assert_says(&warnings(described("k", "{}").pod("schedulerName", "volcano")), "does not schedule its group");
    assert_says(&warnings(plain(&w, "k", 1).annotation(NAMES_ITS_GROUP, "g")), "belongs on the pod template");
}
