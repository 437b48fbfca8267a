//! Each kind of job: its pod sets, its review, and starting and restoring it.

use k8s_openapi::api::core::v1::Pod;
use muster_api::config::{self, Config};
use muster_api::document;
use muster_api::kinds::JobKind;
use muster_api::kueue::{Admission, ResourceFlavor};
use serde_json::{Value, json};

use super::jobs::patched;
use super::yaml;
use crate::jobs::kinds::pods::{self, QueuedPod};
use crate::jobs::{Placing, Progress, QueuedJob, kinds};
use crate::obstacle::Obstacle;
use crate::request;
use crate::review::{review, review_by_default};

const POD: &str =
    "{spec: {tolerations: [{key: own}], containers: [{name: node, image: i, resources: {requests: {cpu: 2}}}]}}";

/// `POD` in the spec stands for a template of 2 CPUs.
pub(super) fn object(kind: &str, spec: &str) -> Value {
    let version = JobKind::built_in()
        .find(|each| each.kind == kind)
        .map_or("example.com/v1", |kind| &kind.description().api_version);
    let metadata = "{name: demo, namespace: team, uid: u, generation: 1, labels: {kueue.x-k8s.io/queue-name: q}}";
    yaml(&format!(
        "{{apiVersion: {version}, kind: {kind}, metadata: {metadata}, spec: {{{}}}}}",
        spec.replace("POD", POD)
    ))
}

fn runtime(_: Option<&str>, name: &str) -> Option<Value> {
    let job = |name: &str, step: &str, more: &str| {
        let labels = format!("{{trainer.kubeflow.org/trainjob-ancestor-step: {step}}}");
        format!("{{name: {name}, {more} template: {{metadata: {{labels: {labels}}}, spec: {{template: {POD}}}}}}}")
    };
    let (policy, jobs) = match name {
        "torch" => (
            "torch: {}",
            [
                job("fetch", "dataset-initializer", ""),
                job("node", "trainer", "dependsOn: [{name: fetch, status: Complete}],"),
            ],
        ),
        "mpi" => ("mpi: {runLauncherAsNode: true}", [job("launcher", "trainer", ""), job("node", "none", "")]),
        _ => return None,
    };
    Some(yaml(&format!(
        "{{mlPolicy: {{numNodes: 1, {policy}}}, template: {{spec: {{replicatedJobs: [{}]}}}}}}",
        jobs.join(", ")
    )))
}

fn read_with(object: &Value, config: &Config) -> Vec<QueuedJob> {
    let kind = config.job_kinds().find(|kind| object["kind"] == kind.kind).unwrap();
    kinds::read(kind, &serde_json::from_value(object["metadata"].clone()).unwrap(), object, &runtime)
}

pub(super) fn read(object: &Value) -> QueuedJob {
    read_with(object, &Config::default()).remove(0)
}

pub(super) fn created(object: &Value) -> Value {
    let verdict = review(object["kind"].as_str().unwrap(), object, None, &Config::default());
    assert_eq!(verdict.faults, []);
    patched(object, verdict.patch.into())
}

/// Each set's name, count and millicores.
fn outline(job: &QueuedJob) -> String {
    let cpu = |set: &crate::jobs::Set| request::of_template(set.template.spec.as_ref().unwrap(), &[], None)["cpu"];
    job.sets.iter().map(|set| format!("{} {}x{}", set.name, set.count, cpu(set))).collect::<Vec<_>>().join(", ")
}

const RAY: &str =
    "headGroupSpec: {template: POD}, workerGroupSpecs: [{groupName: Big, replicas: 2, numOfHosts: 4, template: POD}]";

fn autoscaling() -> Value {
    let mut cluster = object("RayCluster", &format!("enableInTreeAutoscaling: true, {RAY}"));
    cluster["metadata"]["annotations"] = json!({"kueue.x-k8s.io/elastic-job": "true"});
    cluster
}

fn started(object: &Value) -> Value {
    let (job, flavor) = (read(object), yaml::<ResourceFlavor>("spec: {nodeLabels: {pool: a}}"));
    let (workload, admission) = (job.workload(&Config::default()), yaml("{clusterQueue: cq, podSetAssignments: []}"));
    let placing =
        Placing { hands_over: false, workload: &workload, admission: &admission, flavors: &|_| vec![&flavor] };
    patched(object, job.start_patch(placing).unwrap())
}

fn updated(new: &Value, old: &Value) -> Value {
    patched(new, review(new["kind"].as_str().unwrap(), new, Some(old), &Config::default()).patch.into())
}

fn suspendable() -> Vec<(Value, &'static str)> {
    let jobset = "replicatedJobs: [{name: a, replicas: 3, template: {spec: {parallelism: 4, completions: 2, template: POD}}}, \
        {name: b, template: {spec: {template: POD}}}]";
    let wrapped = "components: [{template: {apiVersion: v1, kind: ConfigMap}}, \
        {template: {apiVersion: batch/v1, kind: Job, spec: {parallelism: 3, template: POD}}}, \
        {podSets: [{path: 'template.spec.pods[0]', replicas: 5}], template: {spec: {pods: [POD]}}}]";
    vec![
        (object("JobSet", jobset), "a 6x2000, b 1x2000"),
        (
            object(
                "TFJob",
                "tfReplicaSpecs: {Worker: {replicas: 4, template: POD}, ps: {template: POD}, Chief: {template: POD}}",
            ),
            "chief 1x2000, ps 1x2000, worker 4x2000",
        ),
        (
            object("MPIJob", "mpiReplicaSpecs: {Worker: {replicas: 2, template: POD}, Launcher: {template: POD}}"),
            "launcher 1x2000, worker 2x2000",
        ),
        (autoscaling(), "head 1x2500, big 8x2000"),
        (object("RayService", &format!("rayClusterConfig: {{{RAY}}}")), "head 1x2000, big 8x2000"),
        (
            object("RayJob", &format!("shutdownAfterJobFinishes: true, rayClusterSpec: {{{RAY}}}")),
            "head 1x2000, big 8x2000, submitter 1x500",
        ),
        (
            object(
                "RayJob",
                &format!("shutdownAfterJobFinishes: true, submissionMode: SidecarMode, rayClusterSpec: {{{RAY}}}"),
            ),
            "head 1x2500, big 8x2000",
        ),
        (
            object(
                "TrainJob",
                "runtimeRef: {name: torch}, trainer: {numNodes: 4, resourcesPerNode: {limits: {cpu: 8}}}",
            ),
            "fetch 1x2000, node 4x8000",
        ),
        (
            object("TrainJob", "runtimeRef: {name: mpi}, trainer: {numNodes: 4, resourcesPerNode: {limits: {cpu: 8}}}"),
            "launcher 1x8000, node 3x8000",
        ),
        (object("AppWrapper", wrapped), "demo-0 3x2000, demo-1 5x2000"),
        (
            object(
                "SparkApplication",
                "nodeSelector: {disk: ssd}, driver: {coreRequest: 500m}, executor: {instances: 3, cores: 4}",
            ),
            "driver 1x500, executor 3x4000",
        ),
    ]
}

#[test]
fn each_kind_is_suspended_given_to_muster_started_and_put_back() {
    let flavor: ResourceFlavor = yaml("spec: {nodeLabels: {pool: a}, tolerations: [{key: gpu, operator: Exists}]}");
    let admission: Admission = yaml("{clusterQueue: cq, podSetAssignments: []}");
    for (object, sets) in suspendable() {
        let (kind, object) = (&object["kind"], created(&object));
        let job = read(&object);
        assert_eq!((outline(&job), &job.obstacle), (sets.to_owned(), &None), "{kind}");
        assert!(job.is_at_rest() && job.templates().all(crate::jobs::names_muster), "{kind}");

        let workload = job.workload(&Config::default());
        let placing =
            Placing { hands_over: false, workload: &workload, admission: &admission, flavors: &|_| vec![&flavor] };
        let started = patched(&object, job.start_patch(placing).unwrap());
        let running = read(&started);
        assert!(!running.suspended && running.injected && running.matches(&workload), "{kind}");
        for addition in [r#""pool":"a""#, r#""key":"gpu""#, "kueue.x-k8s.io/podset", "kueue.x-k8s.io/workload"] {
            assert_eq!(started.to_string().matches(addition).count(), job.sets.len(), "{addition} in {started}");
        }

        let stopped = patched(&started, running.suspend_patch());
        assert_eq!(patched(&stopped, read(&stopped).restore_patch(Some(&workload))), object);
    }
}

#[test]
fn only_muster_resumes_a_job_and_applying_it_again_changes_nothing() {
    let manifest = suspendable().remove(0).0;
    let (object, config) = (created(&manifest), Config::default());
    assert_eq!(updated(&manifest, &object), object);
    let started = started(&object);
    assert_eq!(updated(&manifest, &started)["spec"]["replicatedJobs"], started["spec"]["replicatedJobs"]);

    let mut unlabelled = started.clone();
    unlabelled["metadata"]["labels"] = json!({});
    assert_eq!(
        review("JobSet", &unlabelled, Some(&started), &config).faults[0].field,
        "metadata.labels[kueue.x-k8s.io/queue-name]"
    );
}

#[test]
fn what_cannot_be_read_is_refused_by_its_own_path() {
    let group = |fields: &str| format!("headGroupSpec: {{template: POD}}, workerGroupSpecs: [{{{fields}}}]");
    let sliced = "{metadata: {annotations: {kueue.x-k8s.io/podset-slice-size: '2'}}, spec: {containers: [{name: a}]}}";
    let cases = [
        (
            "RayCluster",
            group("groupName: head, template: POD"),
            "spec.workerGroupSpecs[0].template: head is listed twice",
        ),
        (
            "RayCluster",
            group("groupName: 'a b', template: POD"),
            "spec.workerGroupSpecs[0].template: the name of its pod set",
        ),
        (
            "RayCluster",
            group("groupName: a, replicas: -1, template: POD"),
            "spec.workerGroupSpecs[0].replicas: must be 0 or more",
        ),
        (
            "RayCluster",
            group("groupName: a, replicas: many, template: POD"),
            "spec.workerGroupSpecs[0].replicas: invalid type",
        ),
        (
            "RayCluster",
            group("groupName: a, template: {spec: {containers: 7}}"),
            "spec.workerGroupSpecs[0].template.spec.containers: ",
        ),
        (
            "RayCluster",
            group(&format!("groupName: a, template: {sliced}")),
            "spec.workerGroupSpecs[0].template.metadata.annotations[",
        ),
        ("RayJob", format!("rayClusterSpec: {{{RAY}}}"), "spec.shutdownAfterJobFinishes: must be true"),
        (
            "RayCluster",
            format!("enableInTreeAutoscaling: true, {RAY}"),
            "spec.enableInTreeAutoscaling: needs the annotation",
        ),
        ("PyTorchJob", "pytorchReplicaSpecs: 7".to_owned(), "spec.pytorchReplicaSpecs: must be a list or a map"),
        ("JobSet", String::new(), "spec: must have 1 to 18 pod sets, not 0"),
        (
            "SparkApplication",
            "dynamicAllocation: {enabled: true}".to_owned(),
            "spec.dynamicAllocation.enabled: must be false",
        ),
        ("SparkApplication", "driver: {memory: lots}".to_owned(), "spec.driver.memory: must be a size"),
        (
            "AppWrapper",
            "components: [{podSets: [{path: 'a..b'}]}]".to_owned(),
            "spec.components[0].podSets[0].path: must be a path",
        ),
        ("LeaderWorkerSet", "replicas: 1000000".to_owned(), "spec.replicas: must be at most 2000"),
    ];
    for (kind, spec, expected) in cases {
        let faults = review(kind, &object(kind, &spec), None, &Config::default()).faults;
        assert!(faults.len() == 1 && faults[0].to_string().starts_with(expected), "{faults:?} for {spec}");
    }
}

#[test]
fn no_field_of_the_wrong_type_causes_a_panic() {
    fn pointers(value: &Value, at: String) -> Vec<String> {
        let fields = value.as_object().into_iter().flatten().map(|(key, child)| (key.replace('/', "~1"), child));
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, child)| (index.to_string(), child));
        fields
            .chain(items)
            .flat_map(|(step, child)| pointers(child, format!("{at}/{step}")))
            .chain([at.clone()])
            .collect()
    }
    let mut refused = 0;
    for (object, _) in suspendable() {
        for pointer in pointers(&object["spec"], "/spec".to_owned()) {
            for wrong in [json!(null), json!("text"), json!(i32::MAX), json!([[]]), json!({"0": true})] {
                let mut broken = object.clone();
                *broken.pointer_mut(&pointer).unwrap() = wrong;
                refused += review(object["kind"].as_str().unwrap(), &broken, None, &Config::default()).faults.len();
                read(&broken).suspend_patch();
            }
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn a_train_job_without_its_runtime_is_accepted_and_waits() {
    let job = read(&created(&object("TrainJob", "runtimeRef: {name: absent}")));
    assert_eq!(
        (job.suspended, job.obstacle),
        (true, Some(Obstacle::RuntimeMissing("ClusterTrainingRuntime absent".into())))
    );
}

#[test]
fn spark_pods_get_their_memory_overhead() {
    let memory = |spec: &str| {
        let job = read(&object("SparkApplication", spec));
        request::of_template(job.sets[0].template.spec.as_ref().unwrap(), &[], None)["memory"] >> 20
    };
    assert_eq!(memory("driver: {memory: 512m}"), 512 + 384);
    assert_eq!(memory("driver: {memory: 10g}"), 10_240 + 1_024);
    assert_eq!(memory("type: Python, driver: {memory: 10g}"), 10_240 + 4_096);
    assert_eq!(memory("driver: {memoryOverhead: '100'}"), 1_024 + 100);
}

#[test]
fn a_described_kind_is_read_by_its_paths() {
    let text =
        "jobKinds: [{apiVersion: example.com/v1, kind: Sweep, plural: sweeps, suspend: spec.run.paused, podSets: [
        {name: chief, template: spec.chief}, {each: spec.trials, nameFrom: id, template: pod, count: [hosts, copies]}],
        succeeded: [{field: status.phase, in: [Done]}], message: status.text}]";
    let config = config::resolve(document::parse("config", text.as_bytes()).unwrap()).unwrap().config;
    let mut sweep = object("Sweep", "chief: POD, trials: [{id: x, hosts: 2, copies: 3, pod: POD}, {id: z, pod: POD}]");
    sweep = patched(&sweep, review("Sweep", &sweep, None, &config).patch.into());
    assert_eq!(sweep["spec"]["run"]["paused"], true);
    assert_eq!(outline(&read_with(&sweep, &config)[0]), "chief 1x2000, x 6x2000, z 1x2000");
    sweep["status"] = json!({"phase": "Done", "text": "all good"});
    assert_eq!(
        read_with(&sweep, &config)[0].progress,
        Progress::Ended(crate::status::Ending::Succeeded("all good".into()))
    );
}

#[test]
fn a_leader_worker_set_is_a_gang_for_each_group_and_each_of_a_surge() {
    let mut set =
        created(&object("LeaderWorkerSet", "replicas: 2, leaderWorkerTemplate: {size: 4, workerTemplate: POD}"));
    set["status"] = json!({"replicas": 3});
    let jobs = read_with(&set, &Config::default());
    assert_eq!(jobs.iter().map(outline).collect::<Vec<_>>(), ["main 4x2000"; 3]);
    assert!(jobs[2].workload_name().starts_with("leaderworkerset-demo-2-"));
}

#[test]
fn a_serving_gang_is_resized_only_through_zero() {
    let sized = |replicas: u32| created(&object("StatefulSet", &format!("replicas: {replicas}, template: POD")));
    let is_refused =
        |old, new| !review("StatefulSet", &sized(new), Some(&sized(old)), &Config::default()).faults.is_empty();
    assert_eq!([is_refused(3, 4), is_refused(3, 0), is_refused(0, 4), is_refused(3, 3)], [true, false, false, false]);
}

#[test]
fn what_a_job_makes_is_left_to_that_job() {
    let owned = |owner: &str, labels: &str| {
        let mut job =
            object("Job", &format!("template: {{metadata: {{labels: {{{labels}}}}}, spec: {{containers: []}}}}"));
        let version = if owner == "JobSet" { "jobset.x-k8s.io/v1alpha2" } else { "batch/v1" };
        job["metadata"]["ownerReferences"] =
            json!([{"apiVersion": version, "kind": owner, "name": "p", "uid": "p", "controller": true}]);
        job
    };
    let is_queued = |job: &Value| !review("Job", job, None, &Config::default()).patch.is_empty();
    let marked = "muster.dev/queued-with: jobset";
    assert_eq!(
        [owned("JobSet", marked), owned("JobSet", ""), owned("CronJob", marked)].map(|job| is_queued(&job)),
        [false, true, true]
    );
    let gets_the_default = |mut job: Value| {
        job["metadata"].as_object_mut().unwrap().remove("labels");
        patched(&job, review_by_default("Job", &job, &Config::default()).patch.into())["metadata"]["labels"].take()
    };
    assert_eq!(gets_the_default(owned("JobSet", "")), Value::Null);
    assert_eq!(gets_the_default(owned("CronJob", "")), json!({"kueue.x-k8s.io/queue-name": "default"}));
}

/// A pod of a group of three that asks for these CPUs.
fn member(name: &str, cpu: u32, phase: &str, annotations: &str) -> QueuedPod {
    let mut pod: Value = yaml(&format!(
        "{{apiVersion: v1, kind: Pod, spec: {{containers: [{{name: a, resources: {{requests: {{cpu: {cpu}}}}}}}]}}, metadata: {{name: {name}, uid: {name},
          labels: {{kueue.x-k8s.io/queue-name: q, kueue.x-k8s.io/pod-group-name: g}},
          annotations: {{kueue.x-k8s.io/pod-group-total-count: '3', {annotations}}}}}}}"
    ));
    pod = created(&pod);
    pod["status"] = json!({"phase": phase});
    QueuedPod::new(serde_json::from_value(pod).unwrap())
}

#[test]
fn a_pod_group_is_a_set_for_each_role_once_it_has_all_its_pods() {
    let group = |members: &[(u32, &str)], annotations: &str| {
        let pods = members
            .iter()
            .enumerate()
            .map(|(index, (cpu, phase))| member(&format!("p{index}"), *cpu, phase, annotations));
        let job = pods::job(&pods.collect::<Vec<_>>().iter().collect::<Vec<_>>(), &Default::default()).unwrap();
        let mut counts: Vec<i32> = job.sets.iter().map(|set| set.count).collect();
        counts.sort_unstable();
        format!("{counts:?} {:?} {:?}", job.obstacle, job.progress)
    };
    let (pending, done, failed) = ((1, "Pending"), (1, "Succeeded"), (1, "Failed"));
    assert_eq!(group(&[pending, (2, "Pending"), pending, pending], ""), "[1, 2] None Ongoing");
    assert_eq!(group(&[pending, failed, pending], ""), "[2] Some(GroupIncomplete { present: 2, total: 3 }) Ongoing");
    assert_eq!(group(&[pending], "kueue.x-k8s.io/pod-group-fast-admission: 'true'"), "[3] None Ongoing");
    assert_eq!(group(&[done; 3], ""), r#"[3] None Ended(Succeeded("3 of its 3 pods succeeded"))"#);
    assert!(group(&[done; 3], "kueue.x-k8s.io/pod-group-serving: 'true'").ends_with("Ongoing"));
    assert!(group(&[done, done, failed], "kueue.x-k8s.io/retriable-in-group: 'false'").contains("Ended(Failed"));
}

#[test]
fn a_pod_cannot_claim_a_smaller_role() {
    let [small, large] = [1, 64].map(|cpu| member("p", cpu, "Pending", "kueue.x-k8s.io/role-hash: worker"));
    let workload = pods::job(&[&small, &small, &small], &Default::default()).unwrap().workload(&Config::default());
    assert_eq!([small, large].map(|pod| pod.pod_set(&workload).is_some()), [true, false]);
}

/// The hashes are those that Kueue 0.19.2 gives the same pods.
#[test]
fn a_role_has_the_name_that_kueue_gives_it() {
    let hash = |spec: &str| pods::role_hash(&yaml::<Pod>(&format!("spec: {{{spec}}}")).spec.unwrap());
    let rich = "priority: 0, nodeSelector: {value: a, key: b}, tolerations: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], \
        containers: [{name: a, ports: [{name: http, containerPort: 80, protocol: TCP}], resources: {requests: {memory: 1Gi, cpu: '3'}}}], \
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}}]";
    assert_eq!([hash("containers: [{name: a}]"), hash(rich)], ["7aa6c7b8", "e308a09a"]);
}

#[test]
fn applying_a_train_job_again_keeps_musters_patch() {
    let manifest = object("TrainJob", "runtimeRef: {name: torch}, runtimePatches: [{manager: user}]");
    let running = started(&created(&manifest));
    assert_eq!(updated(&manifest, &running)["spec"]["runtimePatches"], running["spec"]["runtimePatches"]);
}

#[test]
fn a_job_that_leaves_its_queue_loses_its_marks() {
    for (manifest, _) in suspendable() {
        let (old, mut new) = (created(&manifest), created(&manifest));
        new["metadata"]["labels"] = json!({});
        let text = updated(&new, &old).to_string();
        assert!(!text.contains("queued-with") && !text.contains("queue-name"), "{text}");
    }
}

#[test]
fn an_autoscaler_does_not_stop_its_cluster() {
    let waiting = created(&autoscaling());
    let mut running = started(&waiting);
    running["spec"]["workerGroupSpecs"][0]["replicas"] = json!(1);
    assert!(read(&running).matches(&read(&waiting).workload(&Config::default())));
}

#[test]
fn what_is_held_back_already_still_gets_the_default_queue() {
    let mut jobset = created(&suspendable().remove(0).0);
    jobset["metadata"]["labels"] = json!({});
    let verdict = review_by_default("JobSet", &jobset, &Config::default());
    assert_eq!(
        patched(&jobset, verdict.patch.into())["metadata"]["labels"],
        json!({"kueue.x-k8s.io/queue-name": "default"})
    );
}

#[test]
fn a_serving_gang_changes_its_queue_only_while_none_of_it_is_ready() {
    let is_refused = |ready: u32| {
        let mut old = created(&object("StatefulSet", "replicas: 2, template: POD"));
        old["status"] = json!({"readyReplicas": ready});
        let mut new = old.clone();
        new["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "other"});
        !review("StatefulSet", &new, Some(&old), &Config::default()).faults.is_empty()
    };
    assert_eq!([is_refused(0), is_refused(1)], [false, true]);
}

#[test]
fn a_leader_worker_set_that_cannot_be_read_keeps_its_groups() {
    let mut set = created(&object("LeaderWorkerSet", "replicas: 3, leaderWorkerTemplate: {workerTemplate: POD}"));
    (set["spec"]["replicas"], set["status"]) = (json!(1_000_000), json!({"replicas": 3}));
    assert_eq!(read_with(&set, &Config::default()).iter().filter(|job| job.obstacle.is_some()).count(), 3);
}

#[test]
fn pods_with_claims_of_their_own_are_planned_each_with_its_own() {
    let mounting = |claim: &str, total: &str| {
        let spec =
            format!("containers: [{{name: a}}], volumes: [{{name: v, persistentVolumeClaim: {{claimName: {claim}}}}}]");
        let mut pod = object("Pod", &spec);
        pod["metadata"]["annotations"] =
            json!({"kueue.x-k8s.io/pod-group-name": "g", "kueue.x-k8s.io/pod-group-total-count": total});
        QueuedPod::new(serde_json::from_value(created(&pod)).unwrap())
    };
    let claims = |total: &str| {
        let job = pods::job(&[&mounting("a", total), &mounting("b", total)], &Default::default()).unwrap();
        job.templates().map(|each| each.spec.as_ref().unwrap().volumes.iter().flatten().count()).collect::<Vec<_>>()
    };
    assert_eq!([claims("2"), claims("100")], [vec![1, 1], vec![0]]);
}
