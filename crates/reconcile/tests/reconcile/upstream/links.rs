//! Which group a pod is in.

use muster_api::upstream::link::{JOB_SCHEDULING, LAST_APPLIED};

use super::*;

fn indexed(pods: usize) -> Value {
    with(job(pods, plain(8)), json!({"spec": {"completionMode": "Indexed"}}))
}

/// What a server that drops fields stores of a manifest that kubectl applies.
fn applied(kind: &str, stored: Value, manifest: Value) -> Value {
    annotated(stored, LAST_APPLIED, &with(manifest, json!({"kind": kind})).to_string())
}

impl Site {
    /// The JobSet `js`, with a Job of two pods for each template.
    fn jobset(&mut self, templates: &[(&str, Value)]) {
        let jobs = templates.iter().map(|(name, template)| json!({"name": name, "template": job(2, template.clone())}));
        self.declare(kind_named("JobSet"), "js", json!({"replicatedJobs": Value::from_iter(jobs)}));
        for (name, template) in templates {
            let labels = json!({"metadata": {"labels": {"jobset.sigs.k8s.io/replicatedjob-name": name}}});
            let job = self.owned((kind_named("JobSet"), "js"), job(2, with(template.clone(), labels)));
            self.run(&format!("js-{name}"), job);
        }
    }

    fn describe(&mut self, kind: Kind, (owner, name): (&str, &str), templates: &[&str]) {
        let group = if owner == "Job" { "batch" } else { "jobset.x-k8s.io" };
        let templates = Value::from_iter(templates.iter().map(|name| with(gang(2), json!({"name": name}))));
        let controller = json!({"apiGroup": group, "kind": owner, "name": name});
        self.declare(kind, "w", json!({"controllerRef": controller, "podGroupTemplates": templates}));
    }

    /// The group and the rule that a pod's bind has recorded.
    fn link_of(&mut self, pod: &str) -> String {
        self.settle();
        let annotations = self.get(Kind::Pod, pod)["metadata"]["annotations"].take();
        [NAMES_ITS_GROUP, "muster.dev/pod-group-rule"].map(|key| annotations[key].as_str().unwrap_or("-")).join(" ")
    }
}

#[test]
fn each_rule_outranks_those_after_it() {
    let rules = ["PodField", "Annotation", "OwnerTemplate", "LastApplied", "ControllerRef"];
    for (first, rule) in rules.iter().enumerate() {
        let mut site = Site::new("n0");
        rules.iter().for_each(|rule| site.declare(POD_GROUP, &rule.to_lowercase(), basic()));
        site.declare(POD_GROUP, "controllerref", below("", basic()));
        site.describe(WORKLOAD, ("JobSet", "js"), &["t"]);
        let from = |index: usize, edit: &dyn Fn(Value) -> Value, it: Value| if first <= index { edit(it) } else { it };
        let set = |template| json!({"spec": {"replicatedJobs": [{"name": "a", "template": job(1, template)}]}});
        let stored = set(from(2, &|it| naming("ownertemplate", it), plain(1)));
        let stored = from(3, &|it| applied("JobSet", it, set(naming("lastapplied", plain(1)))), stored);
        site.put(kind_named("JobSet"), "js", stored);
        site.put(Kind::Job, "j", site.owned((kind_named("JobSet"), "js"), job(1, plain(1))));
        let pod = from(1, &|it| annotated(it, NAMES_ITS_GROUP, "annotation"), site.owned((Kind::Job, "j"), plain(1)));
        site.put(Kind::Pod, "p", from(0, &|it| naming("podfield", it), pod));
        assert_eq!(site.link_of("p"), format!("{} {rule}", rule.to_lowercase()));
        site.shows((kind_named("JobSet"), "js"), LINKED, &format!("True {rule}"), "");
        site.is_at_rest();
    }
}

#[test]
fn what_kubectl_applied_tells_for_a_job_and_for_a_bare_pod() {
    let mut site = Site::new("n0");
    site.declare(POD_GROUP, "g", gang(3));
    site.run("j", applied("Job", job(2, plain(1)), job(2, naming("g", plain(1)))));
    site.shows((Kind::Job, "j"), LINKED, "True LastApplied", "");
    assert_eq!(site.bound("j"), 0);
    site.put(Kind::Pod, "bare", applied("Pod", plain(1), naming("g", plain(1))));
    assert_eq!((site.link_of("bare"), site.bound("j")), ("g LastApplied".into(), 2));
}

#[test]
fn each_template_of_an_owner_has_its_own_group() {
    let mut site = Site::new("n0 n1 n2");
    ["ga", "gb"].iter().for_each(|name| site.declare(POD_GROUP, name, gang(2)));
    site.jobset(&[("a", naming("ga", plain(8))), ("b", naming("gb", plain(8)))]);
    assert_eq!((site.bound("js-a"), site.bound("js-b")), (2, 0));
    assert_eq!(site.link_of("js-a-0"), "ga OwnerTemplate");
}

#[test]
fn a_pod_that_is_seen_before_its_owners_waits_for_them() {
    let mut whole = Site::new("n0");
    whole.declare(POD_GROUP, "g", gang(2));
    whole.jobset(&[("a", naming("g", plain(8)))]);
    let mut site = Site::new("n0");
    for kind in [POD_GROUP, Kind::Pod, Kind::Job, kind_named("JobSet")] {
        whole.all(kind).for_each(|(name, object)| site.put(kind, name, object.clone()));
        assert_eq!(site.bound("js"), 0, "after {kind:?}");
    }
    site.shows((POD_GROUP, "g"), LINKED, "True OwnerTemplate", "");
}

#[test]
fn an_ambiguous_case_waits_and_explains() {
    let mut site = Site::new("n0");
    site.describe(WORKLOAD, ("Job", "j"), &["t"]);
    site.run("j", job(2, plain(1)));
    site.shows((Kind::Job, "j"), LINKED, "False GroupUnknown", "has no PodGroup yet");
    ["ga", "gb"].iter().for_each(|name| site.declare(POD_GROUP, name, below("", gang(2))));
    site.shows((Kind::Job, "j"), LINKED, "False GroupUnknown", "Workload w has the PodGroups ga, gb");
    site.shows((Kind::Pod, "j-0"), "PodScheduled", "False", "is ambiguous");
    site.is_at_rest();
    site.delete(POD_GROUP, "ga");
    assert_eq!(site.link_of("j-0"), "gb ControllerRef");
    site.shows((Kind::Job, "j"), LINKED, "True ControllerRef", "");

    site.declare(POD_GROUP, "ga", below("", gang(2)));
    site.is_at_rest();
    site.shows((POD_GROUP, "gb"), PLACED, "True", "");
}

#[test]
fn a_job_may_describe_its_own_group() {
    let mut site = racks("aa0 ab0 ab1");
    let scheduling = within("rack", json!({"schedulingPolicy": {"gang": {}}}));
    let described = |pods| with(job(pods, plain(8)), json!({"spec": {"scheduling": scheduling}}));
    site.run("j", annotated(job(2, plain(8)), JOB_SCHEDULING, &scheduling.to_string()));
    site.run("large", applied("Job", job(3, plain(8)), described(3)));
    assert_eq!((site.hosts("j"), site.bound("large")), ("ab0 ab1".into(), 0));
    site.shows((Kind::Job, "large"), LINKED, "True JobScheduling", "");
    let made: Vec<&Value> = site.all(POD_GROUP).map(|(_, it)| &it["spec"]).collect();
    assert_eq!(made, [&within("rack", gang(2)), &within("rack", gang(3))]);
    site.is_at_rest();

    site.run("bad", annotated(job(1, plain(0)), JOB_SCHEDULING, "schedulingPolicy: {gang: {minCount: 2}}"));
    site.shows((Kind::Job, "bad"), LINKED, "False", "spec.scheduling.schedulingPolicy.gang.minCount");
    assert_eq!(site.bound("bad"), 0);
}

#[test]
fn a_parent_may_have_the_groups_of_its_jobs_made_from_templates() {
    let mut site = Site::new("n0 n1 n2");
    let root = with(of_groups(2), json!({"name": "t", "podGroupTemplates": [with(gang(2), json!({"name": "leaf"}))]}));
    let controller = json!({"apiGroup": "jobset.x-k8s.io", "kind": "JobSet", "name": "js"});
    site.declare(WORKLOAD, "w", json!({"controllerRef": controller, "compositePodGroupTemplates": [root]}));
    site.declare(COMPOSITE, "top", below("", of_groups(2)));
    site.declare(kind_named("JobSet"), "js", json!({"replicatedJobs": [{"name": "a", "template": job(2, plain(8))}]}));
    let job = annotated(job(2, plain(8)), "scheduling.k8s.io/group-template-name", "leaf");
    let job = annotated(job, "scheduling.k8s.io/parent-compositepodgroup", "top");
    for name in ["js-0", "js-1"] {
        site.run(name, site.owned((kind_named("JobSet"), "js"), job.clone()));
        assert_eq!(site.bound("js"), 0);
    }
    site.node("n3", json!({}), json!({}));
    assert_eq!(site.bound("js"), 4);
    site.is_at_rest();
}

#[test]
fn an_indexed_job_and_a_jobset_are_taken_for_gangs_unless_they_decline() {
    let mut site = Site::new("n0 n1 n2");
    site.run("gang", indexed(4));
    site.jobset(&[("a", plain(8)), ("b", plain(8))]);
    assert_eq!((site.bound("gang"), site.bound("js")), (0, 0));
    site.shows((Kind::Job, "gang"), LINKED, "True Inferred", "");
    site.is_at_rest();
    site.run("loose", annotated(indexed(2), "muster.dev/infer-gang", "false"));
    site.run("plain", job(2, plain(8)));
    assert_eq!((site.bound("loose"), site.bound("plain")), (2, 1));
}

#[test]
fn the_last_pods_of_an_inferred_gang_are_replaced_after_the_others_have_gone() {
    let mut site = Site::new("n0 n1");
    site.run("j", indexed(2));
    assert_eq!(site.bound("j"), 2);
    ["j-0", "j-1"].iter().for_each(|pod| site.delete(Kind::Pod, pod));
    site.edit(Kind::Job, "j", json!({"status": {"succeeded": 1}}));
    site.restart();
    site.put(Kind::Pod, "j-2", site.owned((Kind::Job, "j"), plain(8)));
    assert_eq!(site.bound("j"), 1);
}

#[test]
fn each_replica_of_a_leader_worker_set_is_a_gang() {
    let (mut site, kind) = (Site::new("n0 n1 n2"), kind_named("LeaderWorkerSet"));
    site.declare(kind, "lws", json!({"replicas": 2, "leaderWorkerTemplate": {"size": 2, "workerTemplate": plain(8)}}));
    for (worker, replica) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let labels =
            [("name", "lws".into()), ("group-index", replica.to_string()), ("worker-index", worker.to_string())];
        let labels = Value::from_iter(labels.map(|(key, value)| (format!("leaderworkerset.sigs.k8s.io/{key}"), value)));
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "s", "uid": "s", "controller": true});
        let metadata = json!({"metadata": {"labels": labels, "ownerReferences": [owner]}});
        site.put(Kind::Pod, &format!("lws-{replica}-{worker}"), with(plain(8), metadata));
        site.settle();
    }
    assert_eq!((site.bound("lws-0"), site.bound("lws-1")), (2, 0));
}

#[test]
fn each_replica_key_of_the_first_version_is_a_group() {
    let mut site = Site::new("n0 n1 n2");
    for (key, index) in [("a", 0), ("b", 0), ("a", 1), ("b", 1)] {
        let reference = json!({"name": "w", "podGroup": "t", "podGroupReplicaKey": key});
        site.put(Kind::Pod, &format!("{key}-{index}"), with(plain(8), json!({"spec": {"workloadRef": reference}})));
    }
    site.shows((Kind::Pod, "a-0"), "PodScheduled", "False", "Workload w does not exist");
    let groups = json!({"podGroups": [{"name": "t", "policy": {"gang": {"minCount": 2}}}]});
    site.declare(Kind::Upstream(Edition::V1Alpha1, GangKind::Workload), "w", groups);
    let mut counts = [site.bound("a"), site.bound("b")];
    counts.sort_unstable();
    assert_eq!(counts, [0, 2]);
    site.is_at_rest();
}
