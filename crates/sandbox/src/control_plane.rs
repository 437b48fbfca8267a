//! A real etcd, kube-apiserver and kube-controller-manager on loopback.

mod credentials;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use kube::Client;

use self::credentials::{Credentials, FRONT_PROXY};
use crate::binaries::Binaries;
use crate::error::Error;
use crate::ports::on_free_ports;
use crate::process::{Guard, Process};

/// A feature of DRA that Kubernetes 1.34 has off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Taints on devices, and DeviceTaintRules.
    DeviceTaints,
    /// Counters that the partitions of a device share.
    PartitionableDevices,
    /// Devices that several claims share.
    ConsumableCapacity,
    /// Extended resources that a DeviceClass provides.
    ExtendedResource,
    /// Devices that must be attached before their pod is bound.
    DeviceBindingConditions,
}

impl Gate {
    /// All.
    pub const ALL: [Self; 5] = [
        Self::DeviceTaints,
        Self::PartitionableDevices,
        Self::ConsumableCapacity,
        Self::ExtendedResource,
        Self::DeviceBindingConditions,
    ];

    /// Its name in Kubernetes.
    pub fn name(self) -> String {
        format!("DRA{self:?}")
    }

    /// The flag that turns it on.
    pub fn flag(self) -> String {
        format!("--feature-gates={}=true", self.name())
    }
}

/// A running control plane with no nodes and no scheduler.
///
/// Its processes and files go when it is dropped, or when this process ends in any way. It belongs to no async
/// runtime, so tests that each have their own can share one in a `static`.
#[derive(Debug)]
pub struct ControlPlane {
    controller_manager: Process,
    api_server: Process,
    api_server_command: Mutex<Command>,
    etcd: Process,
    kubeconfig: PathBuf,
    client_config: kube::Config,
    guard: Arc<Guard>,
}

impl ControlPlane {
    /// Starts the servers on free ports, in a private temporary directory, and waits until the API is ready.
    pub async fn start(binaries: &Binaries) -> Result<Self, Error> {
        Self::start_with(binaries, &[]).await
    }

    /// The same with some feature gates on.
    pub async fn start_with(binaries: &Binaries, gates: &[Gate]) -> Result<Self, Error> {
        on_free_ports(|addresses| Self::start_on(binaries, gates, addresses)).await
    }

    async fn start_on(binaries: &Binaries, gates: &[Gate], [api, store, peer]: [SocketAddr; 3]) -> Result<Self, Error> {
        let guard = Guard::new(&std::env::temp_dir())?;
        let credentials = Credentials::generate(&guard)?;
        let kubeconfig = guard.write("kubeconfig", &credentials.kubeconfig(api))?;
        let client_config = credentials.client_config(api)?;

        let data = guard.directory().join("etcd");
        let etcd = guard.spawn("etcd", &mut etcd(&binaries.etcd, &credentials, &data, store, peer))?;
        // An API server that finds no etcd backs off for a second or more.
        etcd.ready(&[], || async { tokio::net::TcpStream::connect(store).await.is_ok() }).await?;

        let mut command = api_server(&binaries.api_server, &credentials, api, store);
        command.args(gates.iter().map(|gate| gate.flag()));
        command.args(gates.contains(&Gate::DeviceTaints).then_some("--runtime-config=resource.k8s.io/v1alpha3=true"));
        let (api_server, api_server_command) = (guard.spawn("kube-apiserver", &mut command)?, Mutex::new(command));
        let client = Client::try_from(client_config.clone())?;
        api_server.ready(&[&etcd], || is_ready(&client)).await?;

        let mut command = controller_manager(&binaries.controller_manager, &kubeconfig);
        command.args(gates.iter().map(|gate| gate.flag()));
        let controller_manager = guard.spawn("kube-controller-manager", &mut command)?;
        Ok(Self { controller_manager, api_server, api_server_command, etcd, kubeconfig, client_config, guard })
    }

    /// A new administrator's client. It lives on the current tokio runtime, so each runtime needs its own.
    pub fn client(&self) -> Result<Client, Error> {
        Ok(Client::try_from(self.client_config())?)
    }

    /// The configuration of [`Self::client`], for a client with other settings.
    pub fn client_config(&self) -> kube::Config {
        self.client_config.clone()
    }

    /// The administrator's kubeconfig file. The servers' logs are beside it.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Fails, with the end of its log, if a server has exited.
    pub fn check(&self) -> Result<(), Error> {
        [&self.etcd, &self.api_server, &self.controller_manager].into_iter().try_for_each(Process::check)
    }

    /// Kills the API server, starts another on the same port and storage, and waits until that is ready.
    pub async fn restart_api_server(&self) -> Result<(), Error> {
        self.api_server.replace(&mut self.api_server_command.lock().unwrap_or_else(PoisonError::into_inner))?;
        let client = self.client()?;
        self.api_server.ready(&[&self.etcd], || is_ready(&client)).await
    }

    /// Starts another program that is to end with the control plane. Its output goes to `NAME.log`.
    pub fn spawn(&self, name: &'static str, command: &mut Command) -> Result<Process, Error> {
        self.guard.spawn(name, without_proxy(command))
    }

    pub(crate) fn guard(&self) -> &Arc<Guard> {
        &self.guard
    }
}

/// A command that talks only to loopback, and so must not be sent through the user's proxy.
pub(crate) fn local_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    without_proxy(&mut command);
    command
}

fn without_proxy(command: &mut Command) -> &mut Command {
    ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].into_iter().fold(command, Command::env_remove)
}

async fn is_ready(client: &Client) -> bool {
    // The default namespace is made by a controller that readiness does not wait for.
    serves(client, ["/readyz", "/api/v1/namespaces/default"]).await
}

/// Whether the API server answers a request for each of these.
pub(crate) async fn serves(client: &Client, paths: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    for path in paths {
        let Ok(request) = http::Request::get(path.as_ref()).body(Vec::new()) else { return false };
        if client.request_text(request).await.is_err() {
            return false;
        }
    }
    true
}

fn etcd(program: &Path, credentials: &Credentials, data: &Path, store: SocketAddr, peer: SocketAddr) -> Command {
    let (store, peer) = (format!("https://{store}"), format!("https://{peer}"));
    let mut command = local_command(program);
    // etcd refuses to start if an `ETCD_` variable sets what a flag sets.
    command.env_clear();
    command.arg("--data-dir").arg(data).arg("--unsafe-no-fsync");
    command.args(["--listen-client-urls", &store, "--advertise-client-urls", &store]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    command.arg(format!("--initial-cluster=default={peer}"));
    // A lone member has nobody to wait for before it elects itself.
    command.args(["--heartbeat-interval=20", "--election-timeout=200"]);
    for prefix in ["--", "--peer-"] {
        command.arg(format!("{prefix}client-cert-auth"));
        command.arg(format!("{prefix}trusted-ca-file")).arg(&credentials.authority.path);
        command.arg(format!("{prefix}cert-file")).arg(&credentials.certificate.path);
        command.arg(format!("{prefix}key-file")).arg(&credentials.key.path);
    }
    command
}

fn api_server(program: &Path, credentials: &Credentials, api: SocketAddr, store: SocketAddr) -> Command {
    let mut command = local_command(program);
    command.args([
        format!("--etcd-servers=https://{store}"),
        format!("--bind-address={}", api.ip()),
        format!("--advertise-address={}", api.ip()),
        format!("--secure-port={}", api.port()),
        format!("--service-account-issuer=https://{api}"),
        format!("--requestheader-allowed-names={FRONT_PROXY}"),
    ]);
    command.args([
        "--authorization-mode=RBAC",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--service-cluster-ip-range=127.96.0.0/16",
        // Endpoints may not be loopback addresses.
        "--endpoint-reconciler-type=none",
        // The controllers that make service accounts and lift a new node's taint do not run.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        // conda-forge's etcd 3.4 cannot report a watch's progress, without which streaming lists stall.
        "--feature-gates=WatchList=false",
        // Kubernetes 1.33 would otherwise drop a pod's device claims.
        "--feature-gates=DynamicResourceAllocation=true",
    ]);
    let Credentials { authority, certificate, key, front_proxy, .. } = credentials;
    for (flag, file) in [
        ("--client-ca-file", authority),
        ("--tls-cert-file", certificate),
        ("--tls-private-key-file", key),
        ("--etcd-cafile", authority),
        ("--etcd-certfile", certificate),
        ("--etcd-keyfile", key),
        ("--service-account-key-file", certificate),
        ("--service-account-signing-key-file", key),
        ("--requestheader-client-ca-file", &front_proxy.authority),
        ("--proxy-client-cert-file", &front_proxy.certificate),
        ("--proxy-client-key-file", &front_proxy.key),
    ] {
        command.arg(flag).arg(&file.path);
    }
    command
}

fn controller_manager(program: &Path, kubeconfig: &Path) -> Command {
    let mut command = local_command(program);
    command.arg("--kubeconfig").arg(kubeconfig).args([
        // Not the node lifecycle controller: it would evict from nodes that send no heartbeats.
        "--controllers=job,deployment,replicaset,statefulset,garbagecollector,namespace,podgc,resourcequota,clusterrole-aggregation",
"--controllers=resourceclaim-controller,device-taint-eviction-controller,ephemeral-volume-controller",
"--controllers=persistentvolume-binder-controller,persistentvolumeclaim-protection-controller,persistentvolume-protection-controller",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=5000",
        "--kube-api-burst=5000",
        "--concurrent-job-syncs=20",
    ]);
    command
}
