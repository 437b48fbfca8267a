//! The `muster` command line.

mod simulate;

use std::io::{IsTerminal, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Parser, Subcommand};
use muster_api::config;
use muster_api::text::printable_lines;
use muster_controller::Installation;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// Most of the scheduler's time goes into decoding objects, and a third of that into the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A batch scheduler for shared GPU clusters on Kubernetes.
///
/// It picks a job's quota and nodes in one decision, so a job that is admitted has a node for every pod.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the scheduler on a cluster.
    #[command(after_help = "Example:\n  muster run --local --listen 127.0.0.1:8081")]
    Run(Run),
    /// Try Muster on a real local control plane with simulated GPU nodes.
    #[command(after_help = "Examples:\n  muster sandbox\n  muster sandbox queues.yaml jobs/ --keep")]
    Sandbox(Sandbox),
    /// Replay jobs through the scheduler on a virtual clock, to try a quota or policy before changing it.
    #[command(after_help = simulate::EXAMPLES)]
    Simulate(Box<simulate::Simulate>),
}

#[derive(Args)]
struct Run {
    /// Muster's own configuration file, or Kueue's Configuration. Later files override earlier ones.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Serve /healthz and /readyz on this address, such as 127.0.0.1:8081 or :8081.
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// For a control plane on this machine: install the CRDs, and point the webhooks at a free loopback port.
    #[arg(long)]
    local: bool,
    /// The kubeconfig file. By default it is found as kubectl finds it.
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use.
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Args)]
struct Sandbox {
    /// Manifests to create: files, folders, or - for standard input. With none, a built-in example runs.
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave it running for kubectl, until Ctrl-C.
    #[arg(long)]
    keep: bool,
    /// A configuration file for the scheduler, as for `muster run`.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let runtime = || tokio::runtime::Runtime::new().context("cannot start");
    let outcome = match Cli::parse().command {
        Command::Run(arguments) => runtime().and_then(|runtime| runtime.block_on(run(arguments))),
        Command::Sandbox(arguments) => runtime().and_then(|runtime| runtime.block_on(sandbox(arguments))),
        Command::Simulate(arguments) => arguments.run(),
    };
    outcome.unwrap_or_else(|error| {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "error: {}", printable_lines(&describe(&error)));
        ExitCode::FAILURE
    })
}

async fn run(Run { config, listen, local, kubeconfig, context }: Run) -> anyhow::Result<ExitCode> {
    // The client logs every failed request, and Muster says what matters of those itself.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,kube_client=off"));
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(colour)
        .with_target(false)
        .init();

    let config::Loaded { config, warnings } = config::load(&config)?;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let installation = if local { Installation::Local } else { Installation::Existing };
    let options = muster_controller::Options { config, kubeconfig, context, listen, installation };
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        Err(error) = muster_controller::run(options) => return Err(error.into()),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(ExitCode::SUCCESS)
}

async fn sandbox(Sandbox { paths, keep, config }: Sandbox) -> anyhow::Result<ExitCode> {
    let program = std::env::current_exe().context("cannot find this program's own path")?;
    Ok(muster_sandbox::run(muster_sandbox::Options { program, paths, configs: config, keep }).await?.into())
}

/// An error with its causes. Some libraries quote a cause in their own message, and it is not said twice.
fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}

/// As in Kubernetes' own flags, a bare `:PORT` means every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.to_owned() };
    let mut addresses = text.to_socket_addrs().map_err(|error| format!("{error}: expected HOST:PORT"))?;
    addresses.next().ok_or_else(|| "the host has no address".to_owned())
}
