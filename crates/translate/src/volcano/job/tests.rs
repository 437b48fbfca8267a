//! All that a Job and each of its plugins put into pods and other objects.

use k8s_openapi::ByteString;
use muster_api::validation::Validate;
use serde_json::{Value, json};

use super::record::Life;
use super::*;
use crate::status::merge_patch;

/// The Job `j`, with these tasks of two pods each. Their containers are named after them.
fn job(tasks: &str, plugins: Value) -> Job {
    let task = |name| {
        let spec =
            json!({"containers": [{"name": name, "image": "i"}], "initContainers": [{"name": "init", "image": "i"}]});
        json!({"name": name, "replicas": 2, "template": {"spec": spec}})
    };
    let spec = json!({"plugins": plugins, "tasks": tasks.split(' ').map(task).collect::<Value>()});
    let job: Job =
        serde_json::from_value(json!({"metadata": {"name": "j", "namespace": "team", "uid": "u"}, "spec": spec}))
            .unwrap();
    assert_eq!(job.faults(), []);
    job
}

fn edited(job: &Job, pointer: &str, patch: Value) -> Job {
    let mut value = json!(job);
    json_patch::merge(value.pointer_mut(pointer).unwrap(), &patch);
    serde_json::from_value(value).unwrap()
}

fn pod(job: &Job, task: &str, index: u32) -> Value {
    Blueprint::new(job).pod(job.spec.task(task).unwrap(), index, &Life::of(None))
}

/// What one plugin adds to a pod, beyond those that it implies. `main` and `init` stand for the containers.
fn injected(job: &Job, plugin: &str, task: &str, index: u32) -> Value {
    let implied = match plugin {
        "mpi" => json!({"mpi": null, "ssh": []}),

        _ => json!({plugin: null}),
    };
    let [old, new] = [&edited(job, "/spec/plugins", implied), job].map(|job| {
        let mut pod = pod(job, task, index);
        (pod["main"], pod["init"]) = (pod["spec"]["containers"][0].take(), pod["spec"]["initContainers"][0].take());
        pod
    });
    merge_patch(old, new)
}

/// Each by its sort and name, without its metadata, which is checked here.
fn accessories(job: &Job) -> Value {
    let blueprint = Blueprint::new(job);
    let entry = |(accessory, name): (_, String)| {
        let mut object = blueprint.accessory(accessory, &name);
        let metadata = object.as_object_mut().unwrap().remove("metadata");
        assert_eq!(metadata, Some(json!({"name": name, "namespace": "team", "ownerReferences": owner()})));
        (format!("{accessory:?} {name}"), object)
    };
    blueprint.accessories().into_iter().map(entry).collect()
}

fn owner() -> Value {
    json!([{"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "j", "uid": "u", "controller": true, "blockOwnerDeletion": true}])
}

fn env(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn port(name: &str, number: u16) -> Value {
    json!({"name": name, "containerPort": number})
}

/// A plugin that implies `svc`, with that adding no variables of its own.
fn quiet(plugin: &str, flags: &[&str]) -> Value {
    json!({plugin: flags, "svc": ["--inject-hosts-env=false"]})
}

#[test]
fn a_pod_without_plugins() {
    let marks = json!({"volcano.sh/preemptable": "true", "volcano.sh/jdb-min-available": "1", "other": "x"});
    let job = edited(
        &job("a", json!({})),
        "",
        json!({"metadata": {"annotations": marks}, "spec": {"priorityClassName": "high", "queue": "q"}}),
    );
    let job = edited(
        &job,
        "/spec/tasks/0",
        json!({"partitionPolicy": {"totalPartitions": 2, "partitionSize": 1}, "template": {"spec": {"hostNetwork": true, "future": 1}}}),
    );
    let labels = json!({
        "volcano.sh/job-name": "j", "volcano.sh/job-namespace": "team", "volcano.sh/queue-name": "q",
        "volcano.sh/task-spec": "a", "volcano.sh/task-index": "1", "volcano.sh/partition-id": "1",
    });
    let annotations = json!({
        "scheduling.k8s.io/group-name": "j-u", "volcano.sh/job-name": "j", "volcano.sh/queue-name": "q",
        "volcano.sh/task-spec": "a", "volcano.sh/task-index": "1", "volcano.sh/job-version": "0",
        "volcano.sh/job-retry-count": "0", "volcano.sh/template-uid": "j-a",
        "volcano.sh/preemptable": "true", "volcano.sh/jdb-min-available": "1",
    });
    let spec = json!({
        "containers": [{"name": "a", "image": "i"}], "initContainers": [{"name": "init", "image": "i"}], "future": 1,
        "schedulerName": "volcano", "priorityClassName": "high", "hostNetwork": true, "dnsPolicy": "ClusterFirstWithHostNet",
    });
    let metadata = json!({"name": "j-a-1", "namespace": "team", "labels": labels, "annotations": annotations, "ownerReferences": owner()});
    assert_eq!(pod(&job, "a", 1), json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
    assert_eq!(accessories(&job), json!({}));
}

#[test]
fn the_env_plugin() {
    let container = json!({"env": env(&[("VK_TASK_INDEX", "1"), ("VC_TASK_INDEX", "1")])});
    assert_eq!(injected(&job("a", json!({"env": []})), "env", "a", 1), json!({"main": container, "init": container}));
}

#[test]
fn the_svc_plugin() {
    let job = job("my-ps", json!({"svc": []}));
    let variable = |key| json!({"name": key, "valueFrom": {"configMapKeyRef": {"name": "j-svc", "key": key}}});
    let container = json!({"env": [variable("VC_MY_PS_HOSTS"), variable("VC_MY_PS_NUM")], "volumeMounts": [{"name": "j-svc", "mountPath": "/etc/volcano"}]});
    let spec = json!({"hostname": "j-my-ps-1", "subdomain": "j", "volumes": [{"name": "j-svc", "configMap": {"name": "j-svc"}}]});
    assert_eq!(injected(&job, "svc", "my-ps", 1), json!({"spec": spec, "main": container, "init": container}));

    let own = json!({"volcano.sh/job-name": "j", "volcano.sh/job-namespace": "team"});
    let expected = json!({
        "Hosts j-svc": {"data": {"my_ps.host": "j-my-ps-0.j\nj-my-ps-1.j", "VC_MY_PS_HOSTS": "j-my-ps-0.j,j-my-ps-1.j", "VC_MY_PS_NUM": "2"}},
        "Service j": {"spec": {"clusterIP": "None", "selector": own, "publishNotReadyAddresses": false}},
        "Fence j": {"spec": {"podSelector": {"matchLabels": own}, "policyTypes": ["Ingress"], "ingress": [{"from": [{"podSelector": {"matchLabels": own}}]}]}},
    });
    assert_eq!(accessories(&job), expected);
}

#[test]
fn the_flags_of_svc_and_a_templates_own_names() {
    let flags = ["--publish-not-ready-addresses", "-disable-network-policy=true", "--inject-hosts-env=false"];
    let job = edited(&job("a", json!({"svc": flags})), "/spec/tasks/0/template/spec", json!({"subdomain": "net"}));
    let (all, added) = (accessories(&job), injected(&job, "svc", "a", 0));
    assert_eq!((&all["Service j"]["spec"]["publishNotReadyAddresses"], &all["Fence j"]), (&json!(true), &Value::Null));
    assert_eq!(all["Hosts j-svc"]["data"]["VC_A_HOSTS"], "j-a-0.net,j-a-1.net");
    assert_eq!([&added["main"]["env"], &added["spec"]["subdomain"]], [&Value::Null; 2]);
}

#[test]
fn the_ssh_plugin() {
    let own = [
        "--ssh-key-file-path=/home/me/.ssh",
        "--ssh-port",
        "2222",
        "--ssh-private-key=secret",
        "--ssh-public-key=open",
    ];
    for (flags, folder, mode, port) in [(&[][..], "/root/.ssh", 0o600, 22), (&own, "/home/me/.ssh", 0o644, 2222)] {
        let job = job("a", json!({"ssh": flags}));
        let items = ["id_rsa", "id_rsa.pub", "authorized_keys", "config"]
            .map(|key| json!({"key": key, "path": format!(".ssh/{key}")}));
        let volume = json!({"name": "j-ssh", "secret": {"secretName": "j-ssh", "items": items, "defaultMode": mode}});
        let container = json!({"volumeMounts": [{"name": "j-ssh", "mountPath": folder, "subPath": ".ssh"}]});
        assert_eq!(
            injected(&job, "ssh", "a", 0),
            json!({"spec": {"volumes": [volume]}, "main": container, "init": container})
        );

        let hosts = [0, 1].map(|index| format!("Host j-a-{index}\n  HostName j-a-{index}.j\n  Port {port}\n")).concat();
        let config = format!("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n{hosts}");
        let keys = [("id_rsa", "secret"), ("id_rsa.pub", "open"), ("authorized_keys", "open")]
            .into_iter()
            .filter(|_| !flags.is_empty());
        let data: Value =
            keys.chain([("config", &*config)]).map(|(key, text)| (key, json!(ByteString(text.into())))).collect();
        assert_eq!(
            (accessories(&job), Blueprint::new(&job).needs_a_key_pair()),
            (json!({"Keys j-ssh": {"data": data}}), flags.is_empty())
        );
    }
}

#[test]
fn the_pytorch_plugin() {
    for (flags, [master, worker], number) in
        [(&[][..], ["master", "worker"], 23456), (&["--master=m", "--worker=w", "--port=99"], ["m", "w"], 99)]
    {
        let job = job(&format!("{worker} {master} other"), quiet("pytorch", flags));
        let (address, text) = (format!("j-{master}-0.j"), number.to_string());
        for (task, rank) in [(master, Some("0")), (worker, Some("2")), ("other", None)] {
            let mut all = vec![("MASTER_ADDR", &*address), ("MASTER_PORT", &text), ("WORLD_SIZE", "4")];
            all.extend(rank.map(|rank| ("RANK", rank)));
            assert_eq!(
                injected(&job, "pytorch", task, 1),
                json!({"main": {"env": env(&all), "ports": [port("pytorchjob-port", number)]}})
            );
        }
    }
    assert_eq!(injected(&job("worker", quiet("pytorch", &[])), "pytorch", "worker", 0), json!({}));
}

#[test]
fn workers_may_wait_for_their_master_and_a_port_is_declared_once() {
    let flags = ["--wait-master-enabled", "--wait-master-timeout=7", "--wait-master-image=tiny"];
    let job = edited(
        &job("master worker", quiet("pytorch", &flags)),
        "/spec/tasks/1/template/spec/containers/0",
        json!({"ports": [port("mine", 23456)]}),
    );
    let (master, worker) = (pod(&job, "master", 0)["spec"].take(), pod(&job, "worker", 0)["spec"].take());
    let waiter = &worker["initContainers"][1];
    assert_eq!(
        (&waiter["name"], &waiter["image"], &master["initContainers"][1]),
        (&json!("wait-for-master"), &json!("tiny"), &Value::Null)
    );
    assert!(
        waiter["command"][2]
            .as_str()
            .unwrap()
            .starts_with("host=j-master-0.j port=23456 deadline=$((`date +%s` + 7))\n")
    );
    assert_eq!(worker["containers"][0]["ports"], json!([port("mine", 23456)]));
}

#[test]
fn the_tensorflow_plugin() {
    let config = r#"{"cluster":{"ps":["j-ps-0.j:2222","j-ps-1.j:2222"],"worker":["j-worker-0.j:2222","j-worker-1.j:2222"]},"task":{"type":"ps","index":1}}"#;
    let usual = job("worker ps", quiet("tensorflow", &[]));
    assert_eq!(injected(&usual, "tensorflow", "ps", 1), json!({"main": {"env": env(&[("TF_CONFIG", config)])}}));

    let config = r#"{"cluster":{"chief":["j-c-0.j:9","j-c-1.j:9"],"evaluator":["j-e-0.j:9","j-e-1.j:9"]},"task":{"type":"chief","index":0}}"#;
    let renamed = job("e c", quiet("tensorflow", &["--chief=c", "--evaluator=e", "--port=9"]));
    assert_eq!(injected(&renamed, "tensorflow", "c", 0), json!({"main": {"env": env(&[("TF_CONFIG", config)])}}));

    let alone = edited(&job("worker", quiet("tensorflow", &[])), "/spec/tasks/0", json!({"replicas": 1}));
    assert_eq!(injected(&alone, "tensorflow", "worker", 0), json!({}));
}

#[test]
fn the_mpi_plugin() {
    let job = job("boss w", quiet("mpi", &["--master=boss", "--worker=w", "--port=2222"]));
    let [worker, master] = [("w", json!({})), ("boss", json!({"env": env(&[("MPI_HOST", "j-w-0.j,j-w-1.j")])}))].map(
        |(task, mut container)| {
            container["ports"] = json!([port("mpijob-port", 2222)]);
            (injected(&job, "mpi", task, 0), json!({"main": container, "init": container}))
        },
    );
    assert_eq!([worker.0, master.0], [worker.1, master.1]);
    assert_eq!(
        Vec::from_iter(Blueprint::new(&job).controlled_resources().into_keys()),
        ["plugin-mpi", "plugin-ssh", "plugin-svc"]
    );
}

#[test]
fn the_ray_plugin() {
    let job = job("head worker other", quiet("ray", &[]));
    let head = "ray start --head --block --dashboard-host=0.0.0.0 --port=6379 --dashboard-port=8265 --ray-client-server-port=10001";
    let ports = [("gcs", 6379), ("dashboard", 8265), ("client-server", 10001)];
    assert_eq!(
        injected(&job, "ray", "head", 0),
        json!({"main": {"command": ["sh", "-c", head], "ports": ports.map(|(name, number)| port(name, number))}})
    );
    assert_eq!(
        injected(&job, "ray", "worker", 1),
        json!({"main": {"command": ["sh", "-c", "ray start --block --address=j-head-0.j:6379"]}})
    );
    assert_eq!(injected(&job, "ray", "other", 0), json!({}));
    let selector =
        json!({"volcano.sh/job-name": "j", "volcano.sh/job-namespace": "team", "volcano.sh/task-spec": "head"});
    let ports = ports.map(|(name, port)| json!({"name": name, "port": port, "targetPort": port, "protocol": "TCP"}));
    assert_eq!(accessories(&job)["HeadService j-head-svc"], json!({"spec": {"selector": selector, "ports": ports}}));
}

#[test]
fn a_name_in_a_command_is_one_word() {
    let job = job("head worker", json!({"ray": [], "pytorch": ["--master=head", "--wait-master-enabled"]}));
    let worker = pod(&edited(&job, "/spec/tasks/0/template/spec", json!({"hostname": "a'; reboot $(x)"})), "worker", 0)
        ["spec"]
        .take();
    assert_eq!(worker["containers"][0]["command"][2], r"ray start --block --address='a'\''; reboot $(x).j:6379'");
    assert!(
        worker["initContainers"][1]["command"][2].as_str().unwrap().starts_with(r"host='a'\''; reboot $(x).j' port=")
    );
}

#[test]
fn the_hcclrank_plugin() {
    let ranks = |job: &Job| {
        [("master", 1), ("worker", 1), ("other", 1)].map(|(task, index)| injected(job, "hcclrank", task, index))
    };
    let ranked = |rank: &str| json!({"metadata": {"annotations": {"hccl/rankIndex": rank}}});
    let plain = job("worker master other", json!({"hcclrank": []}));
    assert_eq!(ranks(&plain), [ranked("1"), ranked("3"), json!({})]);
    assert_eq!(Blueprint::new(&plain).controlled_resources().len(), 0);
    assert_eq!(
        ranks(&job("worker master other", json!({"hcclrank": [], "pytorch": []}))),
        [ranked("0"), ranked("2"), json!({})]
    );
    let given = edited(&plain, "/spec/tasks/0/template", ranked("9"));
    assert_eq!(pod(&given, "worker", 0)["metadata"]["annotations"]["hccl/rankIndex"], "9");
}
