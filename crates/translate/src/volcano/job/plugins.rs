//! What the plugins add to a pod.

use std::borrow::Cow;

use muster_api::untyped::each;
use muster_api::volcano::{Mpi, Opaque, Pytorch, ROOTS_SSH_FOLDER, Ray, Roles, Ssh, Svc, Task, Tensorflow};
use serde::Serialize;
use serde_json::{Value, json};

use super::Blueprint;
use super::pod::{Draft, Reach, open, push};

const HOSTS_FOLDER: &str = "/etc/volcano";
const HCCL_RANK: &str = "hccl/rankIndex";
const WAITER: &str = "wait-for-master";
pub(super) const SSH_FILES: [&str; 4] = ["id_rsa", "id_rsa.pub", "authorized_keys", "config"];

/// A text as one word of a shell command.
fn quoted(text: &str) -> Cow<'_, str> {
    let is_plain = !text.is_empty() && text.bytes().all(|each| each.is_ascii_alphanumeric() || b"-.:_".contains(&each));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")).into() }
}

/// The keys under which `svc` has a task's hosts, one a line and with commas, and their number.
pub(super) fn host_keys(task: &Task) -> [String; 3] {
    let name = task.name.replace('-', "_");
    [format!("{name}.host"), format!("VC_{}_HOSTS", name.to_uppercase()), format!("VC_{}_NUM", name.to_uppercase())]
}

pub(super) fn ray_ports(ray: &Ray) -> [(&'static str, u16); 3] {
    [("gcs", ray.port), ("dashboard", ray.dashboard_port), ("client-server", ray.client_port)]
}

/// The names of a task's pods on the network.
pub(super) struct Hosts<'a> {
    job: &'a str,
    task: &'a Task,
    hostname: Option<String>,
    subdomain: String,
}

impl Hosts<'_> {
    pub fn short(&self, index: u32) -> String {
        self.hostname.clone().unwrap_or_else(|| self.task.pod_name(self.job, index))
    }

    pub fn full(&self, index: u32) -> String {
        format!("{}.{}", self.short(index), self.subdomain)
    }

    /// An index for each name. Pods whose template has a hostname share it.
    pub fn distinct(&self) -> std::ops::Range<u32> {
        0..self.task.size().min(if self.hostname.is_some() { 1 } else { u32::MAX })
    }

    pub fn joined(&self, separator: &str) -> String {
        self.distinct().map(|index| self.full(index)).collect::<Vec<_>>().join(separator)
    }
}

/// Some scripts take it apart by position, so its fields are in Volcano's order.
#[derive(Serialize)]
struct TfConfig<'a> {
    cluster: TfCluster,
    task: TfTask<'a>,
}

#[derive(Serialize)]
struct TfCluster {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ps: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    worker: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    chief: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evaluator: Vec<String>,
}

#[derive(Serialize)]
struct TfTask<'a> {
    r#type: &'a str,
    index: u32,
}

impl Blueprint<'_> {
    pub(super) fn hosts<'a>(&'a self, task: &'a Task) -> Hosts<'a> {
        let (job, template) = (self.job.name(), task.template.as_ref().map(Opaque::value).unwrap_or_default());
        let given = |field| template["spec"][field].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Hosts {
            job,
            task,
            hostname: given("hostname"),
            subdomain: given("subdomain").unwrap_or_else(|| job.to_owned()),
        }
    }

    fn hosts_of(&self, task: &str) -> Option<Hosts<'_>> {
        self.job.spec.task(task).map(|task| self.hosts(task))
    }

    fn size_of(&self, task: &str) -> u32 {
        self.job.spec.task(task).map_or(0, Task::size)
    }

    pub(super) fn hosts_name(&self) -> String {
        format!("{}-svc", self.job.name())
    }

    pub(super) fn keys_name(&self) -> String {
        format!("{}-ssh", self.job.name())
    }

    /// The order is fixed, since `hcclrank` reads what `pytorch` sets.
    pub(super) fn apply_plugins(&self, pod: &mut Draft, task: &Task, index: u32) {
        let all = &self.plugins;
        if all.env {
            ["VK_TASK_INDEX", "VC_TASK_INDEX"].into_iter().for_each(|name| pod.set_env(Reach::InitToo, name, index));
        }
        all.svc.iter().for_each(|flags| self.svc(flags, pod, task, index));
        all.ssh.iter().for_each(|flags| self.ssh(flags, pod));
        all.pytorch.iter().for_each(|flags| self.pytorch(flags, pod, task, index));
        all.tensorflow.iter().for_each(|flags| self.tensorflow(flags, pod, task, index));
        all.mpi.iter().for_each(|flags| self.mpi(flags, pod, task));
        all.ray.iter().for_each(|flags| self.ray(flags, pod, task));
        all.hcclrank.iter().for_each(|flags| self.hcclrank(flags, pod, task, index));
    }

    fn svc(&self, flags: &Svc, pod: &mut Draft, task: &Task, index: u32) {
        let name = self.hosts_name();
        pod.fill("hostname", &task.pod_name(self.job.name(), index));
        pod.fill("subdomain", self.job.name());
        for [_, variables @ ..] in self.job.spec.tasks.iter().map(host_keys).filter(|_| flags.injects_hosts) {
            for key in variables {
                pod.add_env(
                    Reach::InitToo,
                    &json!({"name": key, "valueFrom": {"configMapKeyRef": {"name": name, "key": key}}}),
                );
            }
        }
        pod.add_volume(json!({"name": name, "configMap": {"name": name}}));
        pod.mount(Reach::InitToo, &json!({"name": name, "mountPath": HOSTS_FOLDER}));
    }

    fn ssh(&self, flags: &Ssh, pod: &mut Draft) {
        let (name, mode) = (self.keys_name(), if flags.folder == ROOTS_SSH_FOLDER { 0o600 } else { 0o644 });
        let files = SSH_FILES.map(|file| json!({"key": file, "path": format!(".ssh/{file}")}));
        pod.add_volume(json!({"name": name, "secret": {"secretName": name, "items": files, "defaultMode": mode}}));
        pod.mount(Reach::InitToo, &json!({"name": name, "mountPath": flags.folder, "subPath": ".ssh"}));
    }

    fn pytorch(&self, flags: &Pytorch, pod: &mut Draft, task: &Task, index: u32) {
        let Some(master) = self.hosts_of(&flags.master).map(|hosts| hosts.full(0)) else { return };
        let ranked = self.job.spec.tasks.iter().filter(|task| [&flags.master, &flags.worker].contains(&&task.name));
        pod.containers(Reach::Main).for_each(|container| open(container, "pytorchjob-port", flags.port));
        pod.set_env(Reach::Main, "MASTER_ADDR", &master);
        pod.set_env(Reach::Main, "MASTER_PORT", flags.port);
        pod.set_env(Reach::Main, "WORLD_SIZE", ranked.map(Task::size).sum::<u32>());
        if task.name == flags.worker {
            pod.set_env(Reach::Main, "RANK", index + 1);
            if flags.waits && !each(&pod.0["spec"]["initContainers"]).any(|it| it["name"] == WAITER) {
                let waiter = json!({"name": WAITER, "image": flags.wait_image, "command": ["sh", "-c", waiting(&master, flags)]});
                push(&mut pod.0["spec"]["initContainers"], waiter);
            }
        } else if task.name == flags.master {
            pod.set_env(Reach::Main, "RANK", 0);
        }
    }

    fn tensorflow(&self, flags: &Tensorflow, pod: &mut Draft, task: &Task, index: u32) {
        if matches!(&self.job.spec.tasks[..], [only] if only.size() == 1) {
            return;
        }
        let addresses = |task: &String| {
            let of =
                |hosts: Hosts| (0..hosts.task.size()).map(|at| format!("{}:{}", hosts.full(at), flags.port)).collect();
            self.hosts_of(task).map(of).unwrap_or_default()
        };
        let [ps, worker, chief, evaluator] = [&flags.ps, &flags.worker, &flags.chief, &flags.evaluator].map(addresses);
        let roles =
            [("chief", &flags.chief), ("worker", &flags.worker), ("ps", &flags.ps), ("evaluator", &flags.evaluator)];
        let role = roles.into_iter().find(|(_, name)| **name == task.name).map_or(&*task.name, |(role, _)| role);
        let config =
            TfConfig { cluster: TfCluster { ps, worker, chief, evaluator }, task: TfTask { r#type: role, index } };
        pod.set_env(Reach::Main, "TF_CONFIG", serde_json::to_string(&config).unwrap_or_default());
    }

    fn mpi(&self, flags: &Mpi, pod: &mut Draft, task: &Task) {
        pod.containers(Reach::InitToo).for_each(|container| open(container, "mpijob-port", flags.port));
        if let Some(workers) = (task.name == flags.master).then(|| self.hosts_of(&flags.worker)).flatten() {
            pod.set_env(Reach::InitToo, "MPI_HOST", workers.joined(","));
        }
    }

    fn ray(&self, flags: &Ray, pod: &mut Draft, task: &Task) {
        let Some(head) = self.hosts_of(&flags.head).map(|hosts| format!("{}:{}", hosts.full(0), flags.port)) else {
            return;
        };
        let Ray { port, dashboard_port, client_port, .. } = flags;
        for container in pod.containers(Reach::Main) {
            let command = if task.name == flags.head && container["name"] == flags.head_container {
                ray_ports(flags).into_iter().for_each(|(name, port)| open(container, name, port));
                format!(
                    "ray start --head --block --dashboard-host=0.0.0.0 --port={port} --dashboard-port={dashboard_port} \
                     --ray-client-server-port={client_port}"
                )
            } else if task.name == flags.worker && container["name"] == flags.worker_container {
                format!("ray start --block --address={}", quoted(&head))
            } else {
                continue;
            };
            container["command"] = json!(["sh", "-c", command]);
        }
    }

    fn hcclrank(&self, roles: &Roles, pod: &mut Draft, task: &Task, index: u32) {
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let variables = each(&pod.0["spec"]["containers"]).flat_map(|container| each(&container["env"]));
        let given = variables.filter(|each| each["name"] == "RANK").map(|each| text(&each["value"])).next().flatten();
        let first = [(&roles.master, 0), (&roles.worker, self.size_of(&roles.master))]
            .into_iter()
            .find(|(name, _)| **name == task.name);
        let rank = text(&pod.0["metadata"]["annotations"][HCCL_RANK])
            .or(given)
            .or(first.map(|(_, first)| (first + index).to_string()));
        rank.into_iter().for_each(|rank| pod.annotate(HCCL_RANK, rank));
    }
}

/// A script that ends once the master listens. Not every `nc` has `-z`, and images with none may have a shell that opens `/dev/tcp`.
fn waiting(master: &str, Pytorch { port, wait_seconds, .. }: &Pytorch) -> String {
    format!(
        r#"host={host} port={port} deadline=$((`date +%s` + {wait_seconds}))
while ! (nc -z "$host" "$port" || nc -w 2 "$host" "$port" </dev/null || : >"/dev/tcp/$host/$port") 2>/dev/null; do
  if [ "`date +%s`" -ge "$deadline" ]; then
    echo "$host:$port has not answered in {wait_seconds} s" >&2
    exit 1
  fi
  sleep 2
done"#,
        host = quoted(master),
    )
}
