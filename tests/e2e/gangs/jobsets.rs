//! JobSets in the words of Kubernetes 1.36, beside a real kube-scheduler. It is one test, as it needs a control plane of
//! its own.
//!
//! If `MUSTER_MANIFESTS` is set, the files are JobSet's own examples, unedited. Otherwise they are made here.

use std::collections::BTreeSet;
use std::path::PathBuf;

use http::Method;
use muster_sandbox::Tier;

use super::*;

const RACK: &str = "topology.example.com/rack";
const JOBSET: &str = "jobset.sigs.k8s.io/jobset-name";
const KINDS: &str = "jobsets,jobs,pods,mwl,mpg";

/// The files of each story.
struct Examples {
    /// Six pods of 4 processors, in the JobSet `js`.
    gang: Vec<String>,
    /// Four small ones of the same name, in one rack.
    rack: Vec<String>,
    /// Four of 3 processors each, in `lp-js` and in `hp-js`, which has the higher priority.
    low: Vec<String>,
    high: Vec<String>,
}

fn made(w: &World, name: &str, (jobs, cpu): (u32, &str), priority: Option<i32>, settings: Value) -> Vec<String> {
    let (class, policy) = (priority.map(|_| name), json!({"gang": {"minCount": 2 * jobs}}));
    let owner = json!({"apiGroup": "jobset.x-k8s.io", "kind": "JobSet", "name": name});
    let workload = json!({"controllerRef": owner, "podGroupTemplates": [{"name": "all", "schedulingPolicy": policy}]});
    let origin = json!({"workload": {"workloadName": name, "podGroupTemplateName": "all"}});
    let mut group = json!({"podGroupTemplateRef": origin, "schedulingPolicy": policy, "priorityClassName": class});
    json_patch::merge(&mut group, &settings);
    let job = job(name, 2, 0).limits(json!({"cpu": cpu})).pod("priorityClassName", class);
    let job = job.pod("schedulingGroup.podGroupName", name).0["spec"].take();
    let set = json!({"replicatedJobs": [{"name": "all", "replicas": jobs, "template": {"spec": job}}]});
    let objects = [
        priority
            .map(|value| object("PriorityClass", name).set("apiVersion", "scheduling.k8s.io/v1").set("value", value)),
        Some(object("Workload", name).set("apiVersion", "scheduling.k8s.io/v1alpha2").set("spec", workload)),
        Some(object("PodGroup", name).set("apiVersion", "scheduling.k8s.io/v1alpha2").set("spec", group)),
        Some(object("JobSet", name).set("apiVersion", "jobset.x-k8s.io/v1alpha2").set("spec", set)),
    ];
    objects.into_iter().flatten().map(|it| w.cluster.write(&it.0.to_string())).collect()
}

impl Examples {
    fn new(w: &World) -> Self {
        let Some(root) = std::env::var_os("MUSTER_MANIFESTS").map(PathBuf::from) else {
            let whole = json!({"disruptionMode": "PodGroup"});
            return Self {
                gang: made(w, "js", (3, "4"), None, json!({})),
                rack: made(w, "js", (2, "500m"), None, json!({"schedulingConstraints": {"topology": [{"key": RACK}]}})),
                low: made(w, "lp-js", (2, "3"), Some(1), whole.clone()),
                high: made(w, "hp-js", (2, "3"), Some(9), whole),
            };
        };
        let path = |name: &str| format!("{}/jobset/workload-aware-scheduling/{name}.yaml", root.display());
        let paths = |names: &str| names.split(' ').map(path).collect();
        Self {
            gang: paths("workload podgroup jobset"),
            rack: paths("tas/workload tas/podgroup tas/jobset"),
            low: paths("preemption/low-priority preemption/low-priority-jobset"),
            high: paths("preemption/high-priority preemption/high-priority-jobset"),
        }
    }

    fn migrated(&self, w: &World) -> Self {
        let migrate = |files: &Vec<String>| {
            let arguments = Vec::from_iter(["migrate"].into_iter().chain(files.iter().map(String::as_str)));
            let text = w.cluster.try_run(MUSTER, &arguments).unwrap();
            assert!(text.contains("scheduling.k8s.io/v1beta1") && !text.contains("k8s.io/v1alpha2\nkind: PodGroup"));
            vec![w.cluster.write(&text)]
        };
        let [gang, rack, low, high] = [&self.gang, &self.rack, &self.low, &self.high].map(migrate);
        Self { gang, rack, low, high }
    }
}

/// Applies files, and then creates the Jobs of a JobSet as its controller does.
fn submit(w: &World, files: &[String], name: &str) {
    files.iter().for_each(|file| _ = w.cluster.kubectl(&["apply", "-f", file]));
    let set = w.get("JobSet", name);
    let (replicated, uid) = (&set["spec"]["replicatedJobs"][0], &set["metadata"]["uid"]);
    let owner =
        json!({"apiVersion": set["apiVersion"], "kind": "JobSet", "name": name, "uid": uid, "controller": true});
    for index in 0..replicated["replicas"].as_u64().unwrap() {
        let job = object("Job", &format!("{name}-{index}")).set("spec", replicated["template"]["spec"].clone());
        let job = job.indexed().pod("restartPolicy", "OnFailure").set("metadata.ownerReferences", json!([owner]));
        w.create_leniently(job.set("spec.template.metadata.labels", json!({JOBSET: name})));
    }
}

/// Waits until a JobSet has so many pods, each of them bound or told why not. Returns the nodes of those that are bound.
fn verdict(w: &World, name: &str, count: usize, accept: impl Fn(usize) -> bool) -> Vec<String> {
    let look = || {
        let is_its = |pod: &Value| pod["metadata"]["labels"][JOBSET] == name && pod["status"]["phase"] != "Failed";
        let pods = Vec::from_iter(w.list("Pod").into_iter().filter(is_its));
        assert!(pods.iter().all(|pod| pod["spec"]["schedulerName"] == "muster"), "{pods:?}");
        let waiting = pods.iter().filter(|pod| state(pod, "PodScheduled") == "False Unschedulable").count();
        (Vec::from_iter(pods.iter().filter_map(|pod| w.node_of(pod))), waiting)
    };
    until(look, |(nodes, waiting)| nodes.len() + waiting == count && accept(nodes.len())).0
}

/// Two racks, of nodes with so many processors.
fn furnish(w: &World, per_rack: usize, cpu: &str) {
    let pool = w.pool().racks_per_block(2).nodes_per_rack(per_rack).level(RACK, Tier::Rack).resource("cpu", cpu);
    pool.nodes().iter().for_each(|node| _ = w.create(Manifest(json!(node))));
}

fn clear(w: &World) {
    w.cluster.kubectl(&["delete", KINDS, "--all", "--force"]);
    w.cluster.kubectl(&["delete", "nodes", "--all"]);
    eventually(|| w.list("Pod").len(), 0);
}

fn all_six_pods_start_together_or_none_does(w: &World, examples: &Examples) {
    furnish(w, 1, "9");
    submit(w, &examples.gang, "js");
    verdict(w, "js", 6, |bound| bound == 0);
    w.reaches("JobSet", "js", LINKED, "True OwnerTemplate");
    w.pool().resource("cpu", 9).nodes().into_iter().for_each(|node| {
        w.create(Manifest(json!(node)).set("metadata.name", w.node("late")).label(HOSTNAME, "late"));
    });
    verdict(w, "js", 6, |bound| bound == 6);
    let groups = || w.cluster.kubectl(&["get", "podgroups.v1alpha2.scheduling.k8s.io", "-o=jsonpath={.items[0]}"]);
    eventually(|| state(&serde_json::from_str(&groups()).unwrap(), "PodGroupScheduled"), "True Scheduled");
    clear(w);
}

fn the_gang_lands_in_one_rack(w: &World, examples: &Examples) {
    furnish(w, 2, "1");
    w.create(w.lone_pod("tenant", 0).limits(json!({"cpu": "500m"})).pod("schedulerName", "default-scheduler"));
    let taken = w.rack(&w.bound("tenant"));
    w.catch_up_on_pods();
    submit(w, &examples.rack, "js");
    let racks = Vec::from_iter(verdict(w, "js", 4, |bound| bound == 4).iter().map(|node| w.rack(node)));
    assert!(!racks.contains(&taken), "{racks:?}");
    clear(w);
}

/// There is room for seven pods, so the second group needs only one pod's room of the first.
fn the_low_priority_group_leaves_whole(w: &World, examples: &Examples) {
    furnish(w, 1, "12");
    w.create(w.lone_pod("tenant", 0).limits(json!({"cpu": "3"})).pod("schedulerName", "default-scheduler"));
    w.bound("tenant");
    submit(w, &examples.low, "lp-js");
    verdict(w, "lp-js", 4, |bound| bound == 4);
    submit(w, &examples.high, "hp-js");
    verdict(w, "hp-js", 4, |bound| bound == 4);
    verdict(w, "lp-js", 4, |bound| bound == 0);
    let low = || w.list(GANG).into_iter().find(|group| name(group).starts_with("lp-")).unwrap();
    eventually(|| state(&low(), "DisruptionTarget"), "True PreemptionByScheduler");
    clear(w);
}

fn play(w: &World, examples: &Examples) {
    all_six_pods_start_together_or_none_does(w, examples);
    the_gang_lands_in_one_rack(w, examples);
    the_low_priority_group_leaves_whole(w, examples);
}

/// Without its label, an APIService is to Muster the server's own.
fn the_servers_own_objects_are_followed_and_exported(w: &World, examples: &Examples, first: Replica) {
    w.cluster.kubectl(&["label", "apiservice/v1alpha2.scheduling.k8s.io", "muster.dev/aggregated-"]);
    let proxy = Proxy::start(&w.cluster);
    let _second = Launch::new(&w.cluster, "second").argument("--aggregated-api").through(&proxy).start();
    // Not sooner: a version that the server once finds unanswered stays unavailable until its next check.
    first.signal(Signal::TERM);
    first.exit().unwrap();
    let is_native = |call: &Call| call.path.starts_with("/apis/scheduling.k8s.io/v1alpha2/");
    until(|| proxy.count(|call| is_native(call) && call.is_watch()), |watches| *watches >= 2);
    all_six_pods_start_together_or_none_does(w, examples);
    let statuses =
        proxy.take_calls().into_iter().filter(|it| it.method == Method::PATCH && it.path.contains("podgroups/"));
    assert_eq!(BTreeSet::from_iter(statuses.map(|call| is_native(&call))), [true].into());

    examples.low.iter().for_each(|file| _ = w.cluster.kubectl(&["apply", "-f", file]));
    let (migrate, export) = (
        |flags: &[&str]| w.cluster.try_run(MUSTER, &[&["migrate", "--cluster"], flags].concat()),
        w.cluster.write("") + ".yaml",
    );
    migrate(&["--check"]).unwrap_err();
    assert_says(&migrate(&[]).unwrap(), "all: {}");
    assert_eq!(w.list(GANG).len(), 1);
    migrate(&["--output", &export, "--delete"]).unwrap();
    migrate(&["--check"]).unwrap();
    assert_eq!(w.list(GANG).len(), 0);
    w.cluster.kubectl(&["apply", "-f", &export]);
    assert_eq!(w.list(GANG)[0]["spec"]["disruptionMode"], json!({"all": {}}));
}

#[test]
fn they_run_as_they_are_and_migrated() {
    let (cluster, muster) = with_aggregated_api("");
    // Or else kube-scheduler would put its pods on the nodes.
    cluster.kubectl(&["scale", "-n", HOME, "deployment/muster", "--replicas=0"]);
    eventually(|| cluster.kubectl(&["get", "-n", HOME, "pods", "-o=name"]), "");
    let kubeconfig = format!("--kubeconfig={}", cluster.plane.kubeconfig().display());
    let _kube_scheduler = cluster.kube_scheduler(&["--leader-elect=false", &kubeconfig]);
    let w = World::in_default(&cluster);
    w.define("JobSet");
    let examples = Examples::new(&w);
    play(&w, &examples);
    play(&w, &examples.migrated(&w));
    let is_theirs = |event: &Value| event["reportingComponent"] == "default-scheduler";
    let seen = w.list("Event").into_iter().filter(is_theirs).map(|event| event["involvedObject"]["name"].to_string());
    assert_eq!(BTreeSet::from_iter(seen), [r#""tenant""#.to_owned()].into());
    the_servers_own_objects_are_followed_and_exported(&w, &examples, muster);
}
