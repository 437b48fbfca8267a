//! The meter and the enforcer on folders that are laid out as cgroups are.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use muster_api::colocation::Each;
use muster_api::colocation::keys::{self, BATCH};
use tempfile::TempDir;

use super::Version::{V1, V2};
use super::*;
use crate::enforcer::Enforcer;
use crate::meter::{Accounting, Meter};
use crate::policy::{CpuManager, Sample};
use crate::steward::{Change, News};
use crate::testing::*;

const FILES_V1: &str = "cpu.shares=2 cpu.cfs_quota_us=-1 cpu.cfs_period_us=100000 cpu.cfs_burst_us=0 cpu.idle=0 \
                        cpuacct.usage=0 memory.usage_in_bytes=0 memory.limit_in_bytes=9223372036854771712";
const FILES_V2: &str = "cpu.weight=1 cpu.max=max,100000 cpu.max.burst=0 cpu.idle=0 cpu.stat=usage_usec,0 cgroup.kill= \
                        memory.current=0 memory.max=max memory.high=max memory.low=0 memory.min=0";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Driver {
    Cgroupfs,
    Systemd,
}

struct Machine {
    root: TempDir,
    version: Version,
    driver: Driver,
    bench: Bench,
    enforcer: Enforcer,
}

fn on_every_machine(test: impl Fn(Machine)) {
    for (version, driver) in [V1, V2].into_iter().flat_map(|it| [(it, Driver::Cgroupfs), (it, Driver::Systemd)]) {
        test(Machine::new(version, driver));
    }
}

impl Machine {
    fn new(version: Version, driver: Driver) -> Self {
        let machine =
            Self { root: TempDir::new().unwrap(), version, driver, bench: Bench::new(), enforcer: Enforcer::default() };
        ["", "besteffort"].iter().for_each(|group| machine.make(group));
        match version {
            V1 => symlink("cpu,cpuacct", machine.root.path().join("cpu")).unwrap(),
            V2 => fs::write(machine.root.path().join("cgroup.controllers"), "cpu memory").unwrap(),
        }
        machine
    }

    /// A group is `""`, `besteffort`, a pod's name, or that and a container's id as in `job/job0`.
    fn path(&self, group: &str, file: &str) -> PathBuf {
        let (pod, container) = group.split_once('/').unwrap_or((group, ""));
        let parts = match self.driver {
            Driver::Cgroupfs => {
                ["kubelet/kubepods", "besteffort", &format!("pod{pod}-uid"), container].map(String::from)
            }
            Driver::Systemd => [
                "kubepods.slice".to_owned(),
                "kubepods-besteffort.slice".to_owned(),
                format!("kubepods-besteffort-pod{pod}_uid.slice"),
                format!("cri-containerd-{container}.scope"),
            ],
        };
        let depth = ["", "besteffort", pod].iter().position(|it| *it == group).unwrap_or(3);
        let controller = if file.starts_with("cpu") { "cpu,cpuacct" } else { "memory" };
        self.root.path().join(self.of(controller, "")).join(parts[..=depth].join("/")).join(file)
    }

    fn of<T>(&self, v1: T, v2: T) -> T {
        if self.version == V1 { v1 } else { v2 }
    }

    fn make(&self, group: &str) {
        for (file, text) in self.of(FILES_V1, FILES_V2).split_whitespace().filter_map(|it| it.split_once('=')) {
            fs::create_dir_all(self.path(group, file).parent().unwrap()).unwrap();
            self.write(group, file, &text.replace(',', " "));
        }
    }

    fn write(&self, group: &str, file: &str, text: &str) {
        fs::write(self.path(group, file), format!("{text}\n")).unwrap();
    }

    fn read(&self, group: &str, files: &str) -> String {
        let texts = files.split(' ').map(|file| fs::read_to_string(self.path(group, file)).unwrap().trim().to_owned());
        Vec::from_iter(texts)
            .join("|")
            .replace(" 100000", "")
            .replace("9223372036854771712", "max")
            .replace("-1", "max")
    }

    /// The weight, the quota and the limit of memory.
    fn limits(&self, group: &str) -> String {
        self.read(group, self.of("cpu.shares cpu.cfs_quota_us memory.limit_in_bytes", "cpu.weight cpu.max memory.max"))
    }

    fn start(&mut self, pod: Value) {
        let name = pod["metadata"]["name"].as_str().unwrap();
        self.make(name);
        (0..3).for_each(|index| self.make(&format!("{name}/{name}{index}")));
        self.bench.put(pod);
    }

    fn tree(&self) -> Tree {
        Tree::open(self.root.path()).unwrap()
    }

    fn try_enforce(&mut self) -> Vec<String> {
        let refusals = self.enforcer.enforce(self.bench.now, &self.tree(), &self.bench.steward);
        refusals.news.into_iter().map(|(_, message)| message).collect()
    }

    fn enforce(&mut self) {
        assert_eq!(self.try_enforce(), [""; 0]);
    }

    fn enable(&mut self, section: &str, is_on: bool) {
        self.bench.configure(json!({section: {"enable": is_on}}));
        self.enforce();
    }

    fn account(&self, group: &str, cpu_seconds: u64, memory: u64) {
        let (file, text) = self.of(
            ("cpuacct.usage", (cpu_seconds * GB).to_string()),
            ("cpu.stat", format!("usage_usec {cpu_seconds}000000\nuser_usec 1")),
        );
        self.write(group, file, &text);
        self.write(group, self.of("memory.usage_in_bytes", "memory.current"), &(memory + 700).to_string());
        self.write(
            group,
            "memory.stat",
            self.of("inactive_file 1\ntotal_inactive_file 700", "active_file 1\ninactive_file 700"),
        );
    }

    fn sample(&self, meter: &mut Meter, second: u64) -> Result<Option<Sample>, String> {
        let tree = self.tree();
        meter
            .sample(Duration::from_secs(second), (&tree, &tree.layout()), self.bench.steward.tenants())
            .map_err(|it| it.to_string())
    }
}

#[test]
fn use_is_the_pace_of_the_counters_and_the_working_set() {
    on_every_machine(|mut machine| {
        let mut meter = Meter::new(Accounting::Pods, machine.root.path());
        ["job", "gone"].iter().for_each(|name| machine.start(pod(name, "BE", &[batch("100", "1M")])));
        assert_eq!(machine.sample(&mut meter, 0), Ok(None));
        [("", 25, 9000), ("besteffort", 10, 0), ("job", 5, 4000)]
            .iter()
            .for_each(|it| machine.account(it.0, it.1, it.2));
        fs::remove_dir_all(machine.path("gone", "memory.stat").parent().unwrap()).unwrap();
        fs::write(machine.root.path().join("cpu_manager_state"), r#"{"policyName":"static"}"#).unwrap();

        let sample = machine.sample(&mut meter, 10).unwrap().unwrap();
        assert_eq!((sample.total, sample.best_effort), (Each { cpu: 2500, memory: 9000 }, 1000));
        assert_eq!(sample.pods[&PodId("job-uid".to_owned())], Each { cpu: 500, memory: 4000 });
        assert_eq!(sample.cpu_manager, CpuManager::Static);

        machine.account("", 1, 0);
        assert_eq!(machine.sample(&mut meter, 20), Ok(None));
        machine.write("", machine.of("cpuacct.usage", "cpu.stat"), "many");
        assert!(machine.sample(&mut meter, 30).unwrap_err().ends_with(": it does not hold the expected number"));
    });
}

#[test]
fn the_whole_machine_counts_if_that_is_asked() {
    let machine = Machine::new(V1, Driver::Cgroupfs);
    let mut meter = Meter::new(Accounting::Machine, machine.root.path());
    let samples = [(0, "0"), (2, "3000000000")].map(|(second, used)| {
        ["cpu/cpuacct.usage", "memory/memory.usage_in_bytes"]
            .iter()
            .for_each(|file| fs::write(machine.root.path().join(file), used).unwrap());
        machine.sample(&mut meter, second).unwrap().map(|sample| sample.total)
    });
    assert_eq!(samples, [None, Some(Each { cpu: 1500, memory: 3 * GB })]);
}

#[test]
fn a_folder_that_is_no_cgroup_root_is_refused() {
    let root = TempDir::new().unwrap();
    let refusal = |path: &Path| Tree::open(path).err().unwrap().to_string();
    assert!(refusal(&root.path().join("absent")).contains("absent: No such file"));
    assert!(refusal(root.path()).contains("neither cgroup v2's cgroup.controllers, nor v1's"));
    fs::write(root.path().join("cgroup.controllers"), "").unwrap();
    assert!(refusal(root.path()).contains("there is no kubepods"));
}

#[test]
fn batch_resources_become_limits_of_containers_and_their_sum_those_of_the_pod() {
    on_every_machine(|mut machine| {
        let modest = with(batch("1500", "1Gi"), json!({"requests": {BATCH.cpu: "500"}}));
        machine.start(pod("job", "BE", &[modest, batch("1", "1Mi")]));
        machine.start(pod("part", "LS", &[batch("2k", "1Mi"), json!({"requests": {"cpu": "1"}})]));
        machine.start(pod("huge", "", &[batch("9E", "9E")]));
        machine.start(pod("critical", "LC", &[batch("1000", "1Mi")]));
        machine.enforce();
        let weights = machine
            .of(["512", "2", "514", "2048", "3072", "262144", "2"], ["50", "1", "51", "200", "300", "10000", "1"]);
        let rest = [
            ("job/job0", "150000|1073741824"),
            ("job/job1", "1000|1048576"),
            ("job", "151000|1074790400"),
            ("part/part0", "200000|1048576"),
            ("part", "max|max"),
            ("huge", "18446744073709551615|9000000000000000000"),
            ("critical", "max|max"),
        ];
        for ((group, rest), weight) in rest.into_iter().zip(weights) {
            assert_eq!(machine.limits(group), format!("{weight}|{rest}"), "{group}");
        }
    });
}

#[test]
fn a_pod_is_limited_as_soon_as_it_has_a_cgroup_and_again_if_that_is_undone() {
    let mut machine = Machine::new(V2, Driver::Systemd);
    let job = pod("job", "BE", &[batch("1000", "1Mi")]);
    machine.bench.put(with(job.clone(), json!({"status": {"containerStatuses": null}})));
    machine.enforce();
    machine.make("job");
    machine.enforce();
    assert_eq!(machine.limits("job"), "100|100000|1048576");
    machine.bench.put(job);
    machine.enforce();
    machine.make("job/job0");
    machine.enforce();
    machine.make("job");
    assert_eq!([machine.limits("job"), machine.limits("job/job0")], ["1|max|max", "100|100000|1048576"]);
    machine.bench.now += Duration::from_secs(30);
    machine.enforce();
    assert_eq!(machine.limits("job"), "100|100000|1048576");
}

#[test]
fn an_init_container_counts_until_it_has_succeeded() {
    let mut machine = Machine::new(V2, Driver::Cgroupfs);
    let sidecar = json!({"name": "side", "restartPolicy": "Always", "resources": batch("100", "1Mi")});
    let job = with(
        pod("job", "BE", &[batch("1000", "1Mi")]),
        json!({"spec": {"initContainers": [sidecar, {"name": "init", "resources": batch("3000", "4Mi")}]}}),
    );
    machine.start(job.clone());
    machine.enforce();
    assert_eq!(machine.limits("job"), "310|310000|5242880");
    machine.bench.put(with(
        job,
        json!({"status": {"initContainerStatuses": [{"name": "init", "ready": true, "state": {"terminated": {}}}]}}),
    ));
    machine.enforce();
    assert_eq!(machine.limits("job"), "110|110000|2097152");
}

#[test]
fn offline_pods_are_idle_for_as_long_as_that_is_enabled() {
    on_every_machine(|mut machine| {
        machine.start(pod("job", "BE", &[batch("1000", "1Mi")]));
        machine.start(pod("native", "BE", &[json!({"requests": {"cpu": "2"}})]));
        machine.start(pod("service", "LS", &[json!({})]));
        machine.write("service", "cpu.qos_level", "0");
        let files = machine.of("cpu.idle cpu.shares", "cpu.idle cpu.weight");
        let state = |machine: &Machine| ["job", "native", "service"].map(|group| machine.read(group, files));
        machine.enable("cpuQosConfig", true);
        assert_eq!(state(&machine), machine.of(["1|1024", "1|2", "0|2"], ["1|100", "1|1", "0|1"]));
        assert_eq!(machine.read("service", "cpu.qos_level"), "1");
        machine.enable("cpuQosConfig", false);
        assert_eq!(state(&machine), machine.of(["0|1024", "0|2048", "0|2"], ["0|100", "0|79", "0|1"]));
        assert_eq!(machine.read("service", "cpu.qos_level"), "0");
    });
}

#[test]
fn a_burst_is_capped_at_the_quota_and_summed_for_the_pod() {
    on_every_machine(|mut machine| {
        let bursting = |pod| annotated(pod, keys::QUOTA_BURST, "true");
        machine.start(annotated(
            bursting(pod("web", "", &[json!({}), json!({}), json!({})])),
            keys::QUOTA_BURST_TIME,
            "30000",
        ));
        machine.start(bursting(pod("job", "BE", &[batch("700", "1Mi")])));
        for (group, quota) in [("web", "100000"), ("web/web0", "20000"), ("web/web1", "80000")] {
            machine.write(
                group,
                machine.of("cpu.cfs_quota_us", "cpu.max"),
                &machine.of(quota.to_owned(), format!("{quota} 100000")),
            );
        }
        let file = machine.of("cpu.cfs_burst_us", "cpu.max.burst");
        let bursts = |machine: &Machine| {
            ["web", "web/web0", "web/web1", "web/web2", "job"].map(|group| machine.read(group, file))
        };
        machine.enable("cpuBurstConfig", true);
        assert_eq!(bursts(&machine), ["50000", "20000", "30000", "0", "70000"]);
        let resized = [json!({"limits": {"cpu": "100m"}}), json!({}), json!({})];
        machine.bench.put(bursting(pod("web", "", &resized)));
        machine.enforce();
        assert_eq!(bursts(&machine), ["90000", "10000", "80000", "0", "70000"]);
        machine.enable("cpuBurstConfig", false);
        assert_eq!(bursts(&machine), ["0"; 5]);
    });
}

#[test]
fn the_best_effort_pods_get_what_the_others_leave_below_the_threshold() {
    on_every_machine(|mut machine| {
        machine.start(pod("job", "BE", &[batch("4000", "1Mi")]));
        let file = machine.of("cpu.cfs_quota_us", "cpu.max");
        let quotas = |machine: &Machine| ["besteffort", "job", "job/job0"].map(|group| machine.read(group, file));
        machine.enable("cpuThrottlingConfig", true);
        machine.bench.take(&Sample { total: Each { cpu: 9000, memory: 0 }, best_effort: 3000, ..Sample::default() });
        machine.enforce();
        assert_eq!(quotas(&machine), machine.of(["200000"; 3], ["200000", "400000", "400000"]));
        machine.bench.steward.stop();
        machine.enforce();
        assert_eq!(quotas(&machine), ["max", "400000", "400000"]);
    });
}

#[test]
fn only_a_cap_that_an_agent_has_set_is_lifted() {
    let mut machine = Machine::new(V2, Driver::Cgroupfs);
    machine.write("besteffort", "cpu.max", "50000 100000");
    machine.enforce();
    assert_eq!(machine.read("besteffort", "cpu.max"), "50000");

    machine.bench.configure(json!({"cpuThrottlingConfig": {"enable": true}}));
    machine.bench.flush();
    machine.bench.node["metadata"]["labels"] = json!({});
    machine.bench.restart();
    machine.enforce();
    assert_eq!(machine.read("besteffort", "cpu.max"), "max");
}

#[test]
fn memory_is_throttled_and_protected_by_the_newest_ratios() {
    let mut machine = Machine::new(V2, Driver::Cgroupfs);
    let native = json!({"requests": {"memory": "100M"}, "limits": {"memory": "200M"}});
    machine.start(pod("job", "BE", &[batch("100", "100M")]));
    machine.start(annotated(
        pod("web", "LS", &[native]),
        keys::MEMORY_RATIOS,
        r#"{"memoryQos":{"lowRatio":50,"minRatio":10}}"#,
    ));
    let state = |machine: &Machine| {
        ["job/job0", "web/web0"].map(|group| machine.read(group, "memory.high memory.low memory.min"))
    };
    machine.enable("memoryQosV2Config", true);
    assert_eq!(state(&machine), ["100000000|0|0", "200000000|50000000|10000000"]);
    assert_eq!(machine.read("web", "memory.high memory.low memory.min"), "max|50000000|10000000");

    let configurations = [("team", 2021, 80), ("team", 2020, 70), ("other", 2022, 60), ("team", 2023, 101)].map(|(namespace, year, high)| {
        let metadata = json!({"namespace": namespace, "name": year.to_string(), "creationTimestamp": format!("{year}-01-01T00:00:00Z")});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"selector": {}, "memoryQos": {"highRatio": high}}})).unwrap()
    });
    machine.bench.steward.hear(News::Ratios(Change::All(configurations.into())));
    machine.enforce();
    assert_eq!(state(&machine), ["80000000|0|0", "160000000|0|0"]);
    machine.bench.flush();
    machine.bench.warned_once("InvalidConfiguration", "team/2023 is left out of account: spec.memoryQos.highRatio");
    machine.enable("memoryQosV2Config", false);
    assert_eq!(state(&machine), ["max|0|0"; 2]);
}

#[test]
fn a_halted_pod_is_killed_or_can_take_no_more() {
    on_every_machine(|mut machine| {
        machine.start(pod("job", "BE", &[json!({})]));
        machine.account("job", 0, 300);
        let tree = machine.tree();
        tree.group(&tree.layout().pods[&PodId("job-uid".to_owned())]).halt().unwrap();
        assert_eq!(machine.read("job", machine.of("memory.limit_in_bytes", "cgroup.kill")), machine.of("1000", "1"));
    });
}

#[test]
fn nothing_is_created_or_written_outside_the_root_and_one_bad_pod_stops_no_other() {
    let (mut machine, outside) = (Machine::new(V1, Driver::Cgroupfs), TempDir::new().unwrap());
    let bait = outside.path().join("memory.limit_in_bytes");
    fs::write(&bait, "untouched").unwrap();
    ["file", "folder", "lacking", "sound"]
        .iter()
        .for_each(|name| machine.start(pod(name, "BE", &[batch("100", "1M")])));
    let [file, folder, lacking] = ["file", "folder", "lacking"].map(|pod| machine.path(pod, "memory.limit_in_bytes"));
    [&file, &lacking].iter().for_each(|path| fs::remove_file(path).unwrap());
    fs::remove_dir_all(folder.parent().unwrap()).unwrap();
    symlink(&bait, &file).unwrap();
    symlink(outside.path(), folder.parent().unwrap()).unwrap();
    let escape =
        json!({"containerStatuses": [{"name": "0", "containerID": format!("x://{}", outside.path().display())}]});
    machine.start(with(pod("sly", "BE", &[batch("100", "1M")]), json!({"status": escape})));
    machine.bench.put(pod("vanished", "BE", &[batch("100", "1M")]));

    assert_eq!(machine.try_enforce().len(), 2);
    machine.bench.now += Duration::from_secs(30);
    machine.enforce();
    assert_eq!((&*fs::read_to_string(bait).unwrap(), lacking.exists()), ("untouched", false));
    assert_eq!(machine.limits("sound"), "102|10000|1000000");
    for is_on in [true, false] {
        machine.enable("cpuQosConfig", is_on);
        assert_eq!(machine.read("file", "cpu.idle"), u8::from(is_on).to_string());
    }
}
