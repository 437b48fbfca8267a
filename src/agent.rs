//! `muster agent`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Args, ValueEnum, value_parser};
use muster_agent::{Accounting, Charter, Features, Options};
use muster_api::colocation::keys::BATCH;
use muster_api::colocation::{self, Each};
use muster_api::validation;

use crate::flags::Connection;
use crate::service::{LogFormat, stop_signal, with_log};

pub const EXAMPLES: &str = "Example:\n  kubectl label node gpu-7 volcano.sh/oversubscription=true\n  \
                            muster agent --kube-node-name gpu-7 --kube-cgroup-root /sys/fs/cgroup";

/// The flags have the names that Volcano's agent gives them.
#[derive(Args)]
pub struct Agent {
    /// The node that this runs on.
    #[arg(long, value_name = "NAME", env = "KUBE_NODE_NAME", value_parser = object_name)]
    kube_node_name: String,
    /// The folder that holds kubepods on cgroup v2, or the controllers' folders on v1. Nothing else is written to.
    #[arg(long, value_name = "DIR", default_value = "/sys/fs/cgroup")]
    kube_cgroup_root: PathBuf,
    /// What the ConfigMap may switch on, with commas: * for all, NAME for one, and -NAME for all but one. The names are
    /// OverSubscription, Eviction, Resources, CPUQoS, CPUBurst, CPUThrottle, MemoryQoS, MemoryQoSV2 and NetworkQoS.
    #[arg(long, value_name = "LIST", default_value = "*", allow_hyphen_values = true)]
    supported_features: Vec<String>,
    /// The percentage of what is idle that is offered.
    #[arg(long, value_name = "PERCENT", default_value_t = 60, value_parser = value_parser!(u8).range(1..=100))]
    oversubscription_ratio: u8,
    /// How it is offered.
    #[arg(long, value_name = "POLICY", default_value = "extend")]
    oversubscription_policy: Policy,
    /// Count what the whole machine uses, and not only its pods.
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value_t = false, default_missing_value = "true")]
    include_system_usage: bool,
    /// The resource that spare processor time is offered as, in thousandths of a core.
    #[arg(long, value_name = "NAME", default_value = BATCH.cpu, value_parser = |name: &str| resource(name, BATCH.cpu))]
    extend_resource_cpu_name: String,
    /// The resource that spare memory is offered as, in bytes.
    #[arg(long, value_name = "NAME", default_value = BATCH.memory, value_parser = |name: &str| resource(name, BATCH.memory))]
    extend_resource_memory_name: String,
    /// Where the ConfigMap volcano-agent-configuration is.
    #[arg(long, value_name = "NAME", env = "KUBE_POD_NAMESPACE", default_value = "muster-system", value_parser = namespace)]
    kube_pod_namespace: String,
    /// Where it is looked for next.
    #[arg(long, value_name = "NAME", default_value = "volcano-system", value_parser = namespace)]
    volcano_namespace: String,
    /// The agent's own pod, which its Events name.
    #[arg(long, value_name = "NAME", env = "KUBE_POD_NAME")]
    kube_pod_name: Option<String>,
    /// The kubelet's folder, whose cpu_manager_state says whether Guaranteed pods have cores of their own.
    #[arg(long, value_name = "DIR", env = "KUBELET_ROOT_DIR", default_value = "/var/lib/kubelet")]
    kubelet_root_dir: PathBuf,
    /// Serve /healthz, /readyz and /metrics on this address.
    #[arg(long, value_name = "IP", default_value = "0.0.0.0", value_parser = address)]
    healthz_address: IpAddr,
    /// And on this port.
    #[arg(long, value_name = "PORT", default_value_t = 3300)]
    healthz_port: u16,
    /// The format of the log, which goes to standard error. RUST_LOG sets its level.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// As extended resources of the node.
    Extend,
}

fn object_name(text: &str) -> Result<String, &'static str> {
    validation::is_object_name(text).then(|| text.to_owned()).ok_or("no node can have that name")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    validation::is_dns_label(text).then(|| text.to_owned()).ok_or("no namespace can have that name")
}

/// As for Volcano, an empty value here and below stands for the default.
fn resource(text: &str, usual: &str) -> Result<String, String> {
    let name = if text.is_empty() { usual } else { text };
    colocation::check_resource_name(name).map(|()| name.to_owned())
}

fn address(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text.is_empty() { Ok(Ipv4Addr::UNSPECIFIED.into()) } else { text.parse() }
}

impl Agent {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let Policy::Extend = self.oversubscription_policy;
        let supported = self.supported_features.join(",").parse::<Features>();
        let supported =
            supported.unwrap_or_else(|cause| crate::misused("agent", &format!("--supported-features: {cause}")));
        if self.extend_resource_cpu_name == self.extend_resource_memory_name {
            crate::misused("agent", "--extend-resource-cpu-name and --extend-resource-memory-name must differ");
        }
        let mut namespaces = vec![self.kube_pod_namespace, self.volcano_namespace];
        namespaces.dedup();
        let options = Options {
            charter: Charter {
                node: self.kube_node_name,
                pod: self.kube_pod_name,
                namespaces,
                supported,
                ratio: self.oversubscription_ratio,
                names: Each { cpu: self.extend_resource_cpu_name, memory: self.extend_resource_memory_name },
            },
            cgroup_root: self.kube_cgroup_root,
            kubelet_root: self.kubelet_root_dir,
            accounting: if self.include_system_usage { Accounting::Machine } else { Accounting::Pods },
            listen: SocketAddr::new(self.healthz_address, self.healthz_port),
        };
        let work = async {
            let agent = muster_agent::Agent::new(options)?;
            let cluster = self.connection.find().await?;
            Ok(agent.run_until(cluster, Box::pin(stop_signal()?)).await?)
        };
        with_log(self.log_format, work).await
    }
}
