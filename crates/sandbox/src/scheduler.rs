//! Muster, as a child process on a sandbox's control plane.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use muster_api::upstream::Edition;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::control_plane::{ControlPlane, local_command, serves};
use crate::error::Error;
use crate::ports::on_free_ports;
use crate::process::{Guard, Process};

const VISIBILITY: [&str; 3] = [
    "/apis/visibility.muster.dev/v1",
    "/apis/visibility.kueue.x-k8s.io/v1beta1",
    "/apis/visibility.kueue.x-k8s.io/v1beta2",
];

/// A running `muster run --local`. It ends as a [`ControlPlane`] does, and likewise belongs to no async runtime.
#[derive(Debug)]
pub struct Scheduler {
    process: Process,
    address: SocketAddr,
    launch: Launch,
}

impl Scheduler {
    /// Starts `program`, the `muster` binary, with these `--config` files, and waits until it schedules.
    pub async fn start(program: &Path, control_plane: &ControlPlane, configs: &[PathBuf]) -> Result<Self, Error> {
        Self::start_with(&[], program, control_plane, configs).await
    }

    /// As [`Self::start`] with the aggregated API on, and waits until the API server passes on its versions too.
    pub async fn start_with_aggregated_api(
        program: &Path,
        control_plane: &ControlPlane,
        configs: &[PathBuf],
    ) -> Result<Self, Error> {
        let scheduler = Self::start_with(&["--aggregated-api"], program, control_plane, configs).await?;
        // kube would sit out each 503 with ever longer waits.
        let mut config = control_plane.client_config();
        config.default_retry = false;
        let client = config.try_into()?;
        let editions = [Edition::V1Alpha2, Edition::V1Alpha3, Edition::V1Beta1];
        let paths = editions.map(|edition| format!("/apis/{}/workloads", edition.api_version()));
        let paths = [&paths[..], &VISIBILITY.map(str::to_owned)].concat();
        scheduler.process.ready(&[], || serves(&client, &paths)).await?;
        Ok(scheduler)
    }

    async fn start_with(
        flags: &'static [&'static str],
        program: &Path,
        control_plane: &ControlPlane,
        configs: &[PathBuf],
    ) -> Result<Self, Error> {
        let launch = Launch {
            program: program.to_owned(),
            flags,
            configs: configs.to_vec(),
            kubeconfig: control_plane.kubeconfig().to_owned(),
            guard: Arc::clone(control_plane.guard()),
        };
        let (process, address) = launch.start().await?;
        Ok(Self { process, address, launch })
    }

    /// Sends SIGKILL and waits until the process is gone.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Kills the process if it still runs, starts another on a new address, and waits until that schedules.
    pub async fn restart(&mut self) -> Result<(), Error> {
        self.kill();
        (self.process, self.address) = self.launch.start().await?;
        Ok(())
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn check(&self) -> Result<(), Error> {
        self.process.check()
    }

    /// The process of its latest run.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Where `/healthz`, `/readyz` and `/metrics` are served.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The file that holds the output of every run so far.
    pub fn log(&self) -> &Path {
        self.process.log()
    }
}

#[derive(Debug)]
struct Launch {
    program: PathBuf,
    flags: &'static [&'static str],
    configs: Vec<PathBuf>,
    kubeconfig: PathBuf,
    guard: Arc<Guard>,
}

impl Launch {
    async fn start(&self) -> Result<(Process, SocketAddr), Error> {
        on_free_ports(|[address]| self.start_on(address)).await
    }

    async fn start_on(&self, address: SocketAddr) -> Result<(Process, SocketAddr), Error> {
        let mut command = local_command(&self.program);
        command.env("KUBECONFIG", &self.kubeconfig).env("NO_COLOR", "1");
        command.args(["run", "--local", "--listen", &address.to_string()]).args(self.flags);
        for config in &self.configs {
            command.arg("--config").arg(config);
        }
        let process = self.guard.spawn("muster", &mut command)?;
        process.ready(&[], || async move { is_ready(address).await.unwrap_or(false) }).await?;
        Ok((process, address))
    }
}

async fn is_ready(address: SocketAddr) -> io::Result<bool> {
    let mut stream = TcpStream::connect(address).await?;
    let request = format!("GET /readyz HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut status_line = String::new();
    BufReader::new(stream).read_line(&mut status_line).await?;
    Ok(status_line.split(' ').nth(1) == Some("200"))
}
