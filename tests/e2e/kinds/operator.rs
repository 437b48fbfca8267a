//! Stand-ins for the operators. Each makes the pods that the real one would, with its labels and in its order, but
//! without the objects in between. They act only when asked, so a test decides how far things have come.

use std::collections::BTreeSet;

use sha1::{Digest, Sha1};

use crate::fixture::*;

const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";
const GROUP_KEY: &str = "leaderworkerset.sigs.k8s.io/group-key";

/// The stand-in for one object.
pub struct Operator<'a> {
    pub w: &'a World,
    pub kind: &'a str,
    pub name: &'a str,
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(1)
}

fn pod(template: &Value, name: &str) -> Manifest {
    Manifest(template.clone()).set("kind", "Pod").set("metadata.name", name)
}

fn copies(template: &Value, stem: &str, count: u64, index_label: &str) -> Vec<Manifest> {
    (0..count).map(|index| pod(template, &format!("{stem}-{index}")).label(index_label, &index.to_string())).collect()
}

fn merged(mut template: Value, patch: &Value) -> Value {
    json_patch::merge(&mut template, patch);
    template
}

impl Operator<'_> {
    /// As the operator's Volcano integration does, before or after its first pod.
    pub fn create_group(&self, (kind, name): (&str, &str), spec: Value) {
        let owner = self.w.get(kind, name);
        let owner =
            json!([{"apiVersion": owner["apiVersion"], "kind": kind, "name": name, "uid": owner["metadata"]["uid"]}]);
        self.w.create(object("PodGroup", self.name).set("spec", spec).set("metadata.ownerReferences", owner));
    }

    /// Makes the pods that are due, and deletes those of a suspended job. Returns the nodes of all that run or wait.
    pub fn tend(&self) -> Vec<Option<String>> {
        let (job, pods) = (self.w.get(self.kind, self.name), self.pods());
        let spec = &job["spec"];
        if [spec, &spec["runPolicy"], &spec["rayClusterConfig"]].iter().any(|each| each["suspend"] == true) {
            pods.iter().for_each(|pod| _ = self.w.try_delete("Pod", name(pod), ""));
        } else {
            let owner = json!([{"apiVersion": job["apiVersion"], "kind": self.kind, "name": self.name, "uid": job["metadata"]["uid"], "controller": true}]);
            let known: BTreeSet<&str> = pods.iter().map(name).collect();
            for pod in self.due(&job, &pods).into_iter().filter(|pod| !known.contains(name(&pod.0))) {
                self.w.create(pod.set("metadata.ownerReferences", owner.clone()));
            }
        }
        let live = self
            .pods()
            .into_iter()
            .filter(|pod| matches!(pod["status"]["phase"].as_str(), Some("Pending" | "Running")));
        live.map(|pod| self.w.node_of(&pod).filter(|_| pod["status"]["phase"] == "Running")).collect()
    }

    /// Goes on until exactly this many pods exist, all running. Returns their nodes, in the order of their names.
    #[track_caller]
    pub fn runs(&self, count: usize) -> Vec<String> {
        until(|| self.tend(), |nodes| nodes.len() == count && !nodes.contains(&None)).into_iter().flatten().collect()
    }

    pub fn pods(&self) -> Vec<Value> {
        self.w
            .list("Pod")
            .into_iter()
            .filter(|pod| pod["metadata"]["ownerReferences"][0]["name"] == self.name)
            .collect()
    }

    fn due(&self, job: &Value, pods: &[Value]) -> Vec<Manifest> {
        let spec = &job["spec"];
        let runs = |stem: &str| {
            pods.iter().filter(|pod| name(pod).starts_with(stem) && pod["status"]["phase"] == "Running").count()
        };
        match self.kind {
            "JobSet" => self.jobset(job, pods),
            "TrainJob" => self.jobset(&self.rendered(spec), pods),
            "LeaderWorkerSet" => {
                (0..number(&spec["replicas"])).flat_map(|group| self.group(job, group, pods)).collect()
            }
            "RayCluster" => ray(spec),
            "RayService" => ray(&spec["rayClusterConfig"]),
            "RayJob" => {
                let mut cluster = ray(&spec["rayClusterSpec"]);
                cluster
                    .extend((runs("ray-") == cluster.len()).then(|| pod(&spec["submitterPodTemplate"], "submitter")));
                cluster
            }
            "SparkApplication" => {
                let executors = if runs("driver") > 0 { number(&spec["executor"]["instances"]) } else { 0 };
                [
                    copies(&spark(&spec["driver"]), "driver", 1, "id"),
                    copies(&spark(&spec["executor"]), "executor", executors, "id"),
                ]
                .concat()
            }
            "AppWrapper" => {
                let (wrapped, info) =
                    (&spec["components"][0]["template"]["spec"], &spec["components"][0]["podSetInfos"][0]);
                let additions = json!({"metadata": {"labels": info["labels"], "annotations": info["annotations"]}, "spec": {"nodeSelector": info["nodeSelector"]}});
                copies(
                    &merged(wrapped["template"].clone(), &additions),
                    "wrapped",
                    number(&wrapped["parallelism"]),
                    "id",
                )
            }
            "Sweep" => copies(&spec["template"], "trial", number(&spec["trials"]), "id"),
            _ => {
                let roles =
                    spec.as_object().unwrap().iter().find(|(field, _)| field.ends_with("ReplicaSpecs")).unwrap().1;
                let is_due =
                    |role: &str| role != "Launcher" || runs("worker") as u64 == number(&roles["Worker"]["replicas"]);
                let of_role = |(role, each): (&String, &Value)| {
                    copies(
                        &each["template"],
                        &role.to_lowercase(),
                        number(&each["replicas"]),
                        "training.kubeflow.org/replica-index",
                    )
                };
                roles.as_object().unwrap().iter().filter(|(role, _)| is_due(role)).flat_map(of_role).collect()
            }
        }
    }

    /// The real JobSet gets its scheduler from Muster's webhook.
    fn rendered(&self, spec: &Value) -> Value {
        let mut jobset =
            self.w.get("ClusterTrainingRuntime", spec["runtimeRef"]["name"].as_str().unwrap())["spec"]["template"]
                .take();
        let (job, patch) =
            (&mut jobset["spec"]["replicatedJobs"][0], &spec["runtimePatches"][0]["trainingRuntimeSpec"]["template"]);
        json_patch::merge(job, &patch["spec"]["replicatedJobs"][0]);
        let own =
            json!({"parallelism": spec["trainer"]["numNodes"], "template": {"spec": {"schedulerName": "muster"}}});
        json_patch::merge(&mut job["template"]["spec"], &own);
        jobset
    }

    fn jobset(&self, jobset: &Value, pods: &[Value]) -> Vec<Manifest> {
        let (spec, mut due) = (&jobset["spec"], Vec::new());
        let level = jobset["metadata"]["annotations"]["alpha.jobset.sigs.k8s.io/exclusive-topology"].as_str();
        let has_reached = |job: &Value, phases: &[&str]| {
            let its = pods
                .iter()
                .filter(|pod| pod["metadata"]["labels"]["jobset.sigs.k8s.io/replicatedjob-name"] == job["name"]);
            let size = number(&job["replicas"]) * number(&job["template"]["spec"]["parallelism"]);
            its.filter(|pod| phases.contains(&pod["status"]["phase"].as_str().unwrap())).count() as u64 == size
        };
        for (position, job) in each(&spec["replicatedJobs"]).enumerate() {
            let is_met = |on: &Value| {
                let phases: &[&str] = if on["status"] == "Ready" { &["Running", "Succeeded"] } else { &["Succeeded"] };
                has_reached(each(&spec["replicatedJobs"]).find(|other| other["name"] == on["name"]).unwrap(), phases)
            };
            let in_order = (spec["startupPolicy"]["startupPolicyOrder"] == "InOrder" && position > 0)
                .then(|| json!({"name": spec["replicatedJobs"][position - 1]["name"], "status": "Ready"}));
            let (role, inner) = (job["name"].as_str().unwrap(), &job["template"]["spec"]);
            for index in (0..number(&job["replicas"])).filter(|_| each(&job["dependsOn"]).chain(&in_order).all(is_met))
            {
                let stem = format!("{}-{role}-{index}", self.name);
                let labels = json!({"metadata": {"labels": {
                    "jobset.sigs.k8s.io/replicatedjob-name": role, "jobset.sigs.k8s.io/job-index": index.to_string(),
                    "jobset.sigs.k8s.io/priority": "0", JOB_KEY: self.key(&stem),
                }}});
                let template = merged(inner["template"].clone(), &labels);
                let all =
                    copies(&template, &stem, number(&inner["parallelism"]), "batch.kubernetes.io/job-completion-index");
                due.extend(self.follow_the_leader(all, level.map(|level| (level, JOB_KEY)), pods));
            }
        }
        due
    }

    fn group(&self, set: &Value, index: u64, pods: &[Value]) -> Vec<Manifest> {
        let (templates, stem) = (&set["spec"]["leaderWorkerTemplate"], format!("{}-{index}", self.name));
        let member = |rank: u64| {
            let template = &templates[if rank == 0 { "leaderTemplate" } else { "workerTemplate" }];
            let labels = [
                ("name", self.name.to_owned()),
                ("group-index", index.to_string()),
                ("worker-index", rank.to_string()),
            ];
            let pod = pod(template, &format!("{stem}-{rank}")).label("statefulset.kubernetes.io/pod-name", &stem);
            let pod = labels
                .iter()
                .fold(pod, |pod, (key, value)| pod.label(&format!("leaderworkerset.sigs.k8s.io/{key}"), value));
            pod.label(GROUP_KEY, &self.key(&stem))
        };
        let is_ready = pods.iter().any(|pod| name(pod) == format!("{stem}-0") && pod["status"]["phase"] == "Running");
        let size =
            if set["spec"]["startupPolicy"] == "LeaderReady" && !is_ready { 1 } else { number(&templates["size"]) };
        let level = set["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/exclusive-topology"].as_str();
        self.follow_the_leader((0..size).map(member).collect(), level.map(|level| (level, GROUP_KEY)), pods)
    }

    fn key(&self, name: &str) -> String {
        Sha1::digest(format!("{}/{name}", self.w.name)).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Under exclusive placement the first pod picks a domain, and the others come once it is bound there.
    fn follow_the_leader(
        &self,
        mut all: Vec<Manifest>,
        exclusive: Option<(&str, &str)>,
        pods: &[Value],
    ) -> Vec<Manifest> {
        let Some((level, key)) = exclusive else { return all };
        let leader = all.remove(0);
        let own = &leader.0["metadata"]["labels"][key];
        let term = |tests: Value| json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": level, "labelSelector": {"matchExpressions": tests}}]});
        let affinity = json!({
            "podAffinity": term(json!([{"key": key, "operator": "In", "values": [own]}])),
            "podAntiAffinity": term(json!([{"key": key, "operator": "Exists"}, {"key": key, "operator": "NotIn", "values": [own]}])),
        });
        let node =
            pods.iter().find(|pod| name(pod) == name(&leader.0)).and_then(|pod| pod["spec"]["nodeName"].as_str());
        let domain = node.map(|node| self.w.get("Node", node)["metadata"]["labels"][level].take());
        let followers = all.into_iter().filter_map(|pod| {
            Some(Manifest(merged(pod.0, &json!({"spec": {"nodeSelector": {level: domain.as_ref()?}}}))))
        });
        followers.chain([leader.pod("affinity", affinity)]).collect()
    }
}

fn ray(cluster: &Value) -> Vec<Manifest> {
    let workers = each(&cluster["workerGroupSpecs"])
        .flat_map(|group| copies(&group["template"], "ray-worker", number(&group["replicas"]), "id"));
    workers.chain([pod(&cluster["headGroupSpec"]["template"], "ray-head")]).collect()
}

fn spark(role: &Value) -> Value {
    let limits = json!({"cpu": "1", "memory": "1408Mi", GPU: role["gpu"]["quantity"].to_string()});
    let mut spec = pod_spec(0);
    spec["containers"][0]["resources"]["limits"] = limits;
    let spec = merged(spec, &json!({"schedulerName": role["schedulerName"], "nodeSelector": role["nodeSelector"]}));
    json!({"metadata": {"labels": role["labels"], "annotations": role["annotations"]}, "spec": spec})
}
