//! `muster agent`, with the rights that it is shipped with, on folders that stand for a node's cgroups.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use muster_sandbox::Process;
use tempfile::TempDir;

use crate::fixture::*;

const CPU: &str = "example.com/batch-cpu";
const MEMORY: &str = "kubernetes.io/batch-memory";
const LABEL: &str = "volcano.sh/oversubscription";
const TAINT: &str = "volcano.sh/offline-job-evicting";
const GIB: u64 = 1 << 30;

/// A labelled node of 10 cores and 10 GiB, with cgroup v2.
struct Host {
    w: World,
    node: String,
    root: TempDir,
    kubeconfig: String,
    address: SocketAddr,
}

impl Host {
    fn new(w: World) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            let manifest = fs::read_to_string(shipped("deploy/agent.yaml")).unwrap();
            w.cluster.kubectl(&["apply", "--dry-run=server", "-f", &w.cluster.write(&manifest)]);
            // The DaemonSet's pods would be in every other test's way.
            let rights = Vec::from_iter(manifest.split("\n---").filter(|part| !part.contains("kind: DaemonSet")));
            w.cluster.kubectl(&["apply", "-f", &w.cluster.write(&rights.join("\n---"))]);
        });
        let (node, size) = (w.node("1-1"), json!({"cpu": "10", "memory": "10Gi"}));
        w.patch("Node", &format!("{node}/status"), json!({"status": {"capacity": size, "allocatable": size}}));
        w.patch("Node", &node, json!({"metadata": {"labels": {LABEL: "true"}}}));
        let binding = ["-n=kube-system", "muster-agent", "--bound-object-kind=Node", "--bound-object-name", &node];
        let kubeconfig = w.cluster.kubeconfig_with_token(&binding, None);
        let address = TcpListener::bind("127.0.13.1:0").unwrap().local_addr().unwrap();
        let host = Self { w, node, root: TempDir::new().unwrap(), kubeconfig, address };
        fs::write(host.root.path().join("cgroup.controllers"), "cpu memory").unwrap();
        host.make("");
        host
    }

    fn file(&self, group: &str, name: &str) -> PathBuf {
        self.root.path().join("kubepods").join(group).join(name)
    }

    fn make(&self, group: &str) {
        fs::create_dir_all(self.file(group, "")).unwrap();
        let unset = ["cpu.max", "memory.max", "memory.high"].map(|name| (name, "max"));
        let zero = ["cpu.idle", "memory.current", "cgroup.kill"].map(|name| (name, "0"));
        for (name, text) in unset.into_iter().chain(zero).chain([("cpu.stat", "usage_usec 0")]) {
            fs::write(self.file(group, name), text).unwrap();
        }
    }

    /// Does a kubelet's part for a pod of one container, and returns its cgroup.
    fn admit(&self, pod: &Value) -> String {
        let group = format!("besteffort/pod{}", pod["metadata"]["uid"].as_str().unwrap());
        [group.clone(), format!("{group}/abc")].iter().for_each(|group| self.make(group));
        until(|| self.w.get("Pod", name(pod)), |pod| pod["status"]["phase"] == "Running");
        let status = json!({"name": pod["spec"]["containers"][0]["name"], "containerID": "containerd://abc", "image": "", "imageID": "", "ready": true, "restartCount": 0});
        self.w.patch("Pod", &format!("{}/status", name(pod)), json!({"status": {"containerStatuses": [status]}}));
        group
    }

    fn says(&self, group: &str, name: &str, text: &str) {
        eventually(|| fs::read_to_string(self.file(group, name)).unwrap(), text);
    }

    fn use_memory(&self, bytes: u64) {
        let draft = self.file("", "draft");
        fs::write(&draft, bytes.to_string()).unwrap();
        fs::rename(draft, self.file("", "memory.current")).unwrap();
    }

    fn start(&self) -> Process {
        let mut command = Command::new(MUSTER);
        command.env("KUBECONFIG", &self.kubeconfig).args(["agent", "--kube-node-name", &self.node]);
        command.arg("--kube-cgroup-root").arg(self.root.path()).arg("--kubelet-root-dir").arg(self.root.path());
        command.args(["--extend-resource-cpu-name", CPU, "--kube-pod-namespace", &self.w.name]);
        command.args([
            format!("--healthz-address={}", self.address.ip()),
            format!("--healthz-port={}", self.address.port()),
        ]);
        self.w.cluster.plane.spawn("agent", &mut command).unwrap()
    }

    fn offers(&self, cpu: Option<&str>, memory: Option<&str>) {
        let shown = |list: &str| [CPU, MEMORY].map(|name| self.w.get("Node", &self.node)["status"][list][name].take());
        ["capacity", "allocatable"]
            .into_iter()
            .for_each(|list| eventually(|| shown(list), [json!(cpu), json!(memory)]));
    }

    fn is_tainted(&self) -> bool {
        self.w.get("Node", &self.node)["spec"]["taints"].to_string().contains(TAINT)
    }

    fn shows(&self, path: &str, part: &str) {
        until(|| http_get(self.address, path), |reply| matches!(reply, Some((200, text)) if text.contains(part)));
    }

    fn configure(&self, text: &str) {
        self.w.try_delete("ConfigMap", "volcano-agent-configuration", "");
        self.w
            .create(object("ConfigMap", "volcano-agent-configuration").set("data", json!({"colocation-config": text})));
    }
}

fn offline(name: &str) -> Manifest {
    let both = json!({CPU: "2000", MEMORY: "1Gi"});
    job(name, 1, 0).limits(both).pod_annotation("volcano.sh/qos-level", "BE")
}

#[test]
fn an_offline_job_runs_within_limits_on_what_is_idle_until_memory_runs_short() {
    let host = Host::new(World::empty().with_nodes(1, 1).with_queue(json!({CPU: "4000", MEMORY: "4Gi"})));
    let (w, agent) = (&host.w, host.start());
    w.create(w.lone_pod("service", 0));
    w.create(offline("crunch"));
    host.offers(Some("6k"), Some("6442450944"));
    host.shows("/readyz", "ok");
    w.runs("crunch", 1);
    w.uses(MEMORY, "1Gi");
    let pod = w.pods("crunch").remove(0);
    let group = host.admit(&pod);
    for group in [&group, &format!("{group}/abc")] {
        host.says(group, "cpu.max", "200000 100000");
        host.says(group, "memory.max", &GIB.to_string());
    }

    w.bound("service");
    host.use_memory(GIB * 98 / 10);
    host.says(&group, "cgroup.kill", "1");
    assert!(host.is_tainted());
    assert_says(&w.records("Pod", "Evicted"), "about to run out of memory");
    host.shows("/metrics", "muster_agent_evictions_total{cause=\"memory_surge\"} 1");
    assert_eq!(w.get("Pod", "service")["metadata"]["deletionTimestamp"], Value::Null);
    assert_says(&w.records("Workload", "EvictedDueToNodeFailures"), "No node was found for 1 pod");

    agent.signal(Signal::TERM);
    block_on(agent.succeeded()).unwrap();
    host.offers(None, None);
    assert!(!host.is_tainted());
}

#[test]
fn it_follows_its_configuration_and_its_label() {
    let host = Host::new(World::empty().with_nodes(1, 1));
    let (w, _agent) = (&host.w, host.start());
    w.create(offline("crunch").unqueued().pod("schedulerName", "muster").pod("nodeSelector", json!({POOL: w.name})));
    let pod = until(|| w.pods("crunch"), |pods| pods.len() == 1).remove(0);
    let group = host.admit(&pod);

    let (on, selector) = (json!({"enable": true}), json!({"matchLabels": {POOL: w.name}}));
    let own = json!({"selector": selector, "cpuQosConfig": on, "memoryQosV2Config": on, "networkQosConfig": on});
    host.configure(&json!({"nodesConfig": [own]}).to_string());
    host.says(&group, "cpu.idle", "1");
    let spec = json!({"selector": {}, "memoryQos": {"highRatio": 50}});
    w.create(object("ColocationConfiguration", "half").set("spec", spec));
    host.says(&format!("{group}/abc"), "memory.high", &(GIB / 2).to_string());

    w.patch("ConfigMap", "volcano-agent-configuration", json!({"data": {"colocation-config": "{oops"}}));
    host.shows("/metrics", "muster_agent_configuration_invalid 1");
    host.shows("/metrics", "muster_agent_feature_enabled{feature=\"CPUQoS\"} 1");
    let events = || w.cluster.kubectl(&["events", "-n=default", &format!("--for=node/{}", host.node)]);
    until(events, |text| {
        text.contains("NetworkQoS is unsupported") && text.contains("is invalid: the text: is not JSON")
    });

    w.patch("Node", &host.node, json!({"metadata": {"labels": {LABEL: null}}}));
    host.offers(None, None);
    assert_says(&w.records("Pod", "Evicted"), "no longer offers batch resources");
}

#[test]
fn an_agent_can_change_only_its_own_part_of_its_own_node() {
    let host = Host::new(World::empty().with_nodes(1, 2));
    let patch = |node: &str, patch: Value| {
        let own = [
            "--kubeconfig",
            &host.kubeconfig,
            "patch",
            "node",
            node,
            "--dry-run=server",
            "--type=merge",
            "-p",
            &patch.to_string(),
        ];
        host.w.cluster.try_kubectl(&own).err().unwrap_or_default()
    };
    let taint = |key: &str, effect: &str| json!({"spec": {"taints": [{"key": key, "effect": effect}]}});
    until(|| patch(&host.w.node("1-2"), taint(TAINT, "NoSchedule")), |said| said.contains("the node that it runs on"));
    assert_eq!(patch(&host.node, taint(TAINT, "NoSchedule")), "");
    let metadata = |field: &str| json!({"metadata": {field: {"example.com/trusted": "true"}}});
    for change in [taint("other", "NoSchedule"), taint(TAINT, "NoExecute"), metadata("labels"), metadata("annotations")]
    {
        assert_says(&patch(&host.node, change), "its own taint and annotations");
    }
    let status = json!({"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}]});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": host.node}, "status": status});
    let file = host.w.cluster.write(&node.to_string());
    let apply = [
        "--kubeconfig",
        &host.kubeconfig,
        "apply",
        "--server-side",
        "--force-conflicts",
        "--validate=false",
        "--subresource=status",
        "-f",
        &file,
    ];
    assert_says(&host.w.cluster.try_kubectl(&apply).unwrap_err(), "its own taint and annotations");
}

#[test]
fn a_mistake_in_starting_it_is_named() {
    let host = Host::new(World::empty().with_nodes(1, 1));
    let (root, sound) =
        (host.root.path().display(), "--kube-node-name=absent --healthz-address=127.0.0.1 --healthz-port=0");
    for (arguments, status, part) in [
        (String::new(), 2, "--kube-node-name"),
        (format!("{sound} --supported-features=Eviction,Evict"), 2, "\"Evict\" is not a feature"),
        (format!("{sound} --oversubscription-ratio=0"), 2, "1..=100"),
        (format!("{sound} --extend-resource-cpu-name=cpu"), 2, "must have a domain"),
        (format!("{sound} --extend-resource-cpu-name={MEMORY}"), 2, "must differ"),
        (format!("{sound} --kube-cgroup-root={root}/kubepods"), 1, "neither cgroup v2's cgroup.controllers"),
        (format!("{sound} --kube-cgroup-root={root}"), 1, "there is no node named \"absent\""),
    ] {
        let mut command = Command::new(MUSTER);
        command.env_clear().env("KUBECONFIG", &host.kubeconfig).arg("agent").args(arguments.split_whitespace());
        let output = command.output().unwrap();
        assert_says(&String::from_utf8_lossy(&output.stderr), part);
        assert_eq!(output.status.code(), Some(status));
    }
}
