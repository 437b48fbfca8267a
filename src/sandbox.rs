//! `muster sandbox`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use muster_sandbox::{Gpus, Options, WorkerPath};

#[derive(Args)]
pub struct Sandbox {
    /// Manifests to create: files, folders, or - for standard input. With none, a built-in example runs.
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Manifests for the worker of each MultiKueueCluster, or of the one with this name. By default a worker gets the
    /// manager's queues.
    #[arg(long, value_name = "[NAME=]PATH")]
    worker: Vec<WorkerPath>,
    /// Leave it running for kubectl, until Ctrl-C.
    #[arg(long)]
    keep: bool,
    /// Have the nodes publish their GPUs as DRA devices, and turn on every feature gate of DRA.
    #[arg(long)]
    dra: bool,
    /// A configuration file for the scheduler, as for `muster run`.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

impl Sandbox {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let Self { paths, worker: workers, keep, dra, config: configs } = self;
        let gpus = if dra { Gpus::Devices } else { Gpus::Counted };
        let program = std::env::current_exe().context("cannot find this program's own path")?;
        Ok(muster_sandbox::run(Options { program, paths, workers, configs, keep, gpus }).await?.into())
    }
}
