//! The `muster` command line.

mod agent;
mod ask;
mod flags;
mod lint;
mod migrate;
mod output;
mod run;
mod sandbox;
mod service;
mod simulate;
mod snapshot;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use muster_api::text::printable_lines;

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
    Run(run::Run),
    /// Say why a job waits and what would make it start, or where it runs.
    #[command(after_help = ask::EXPLAIN_EXAMPLES)]
    Explain(ask::Explain),
    /// Show the queues, the jobs that run and wait, and the GPUs that are free but stranded.
    #[command(after_help = ask::STATUS_EXAMPLES)]
    Status(ask::Status),
    /// Serve a live, read-only page of the queues, jobs, nodes and preemptions, on this machine.
    #[command(after_help = ask::DASHBOARD_EXAMPLES)]
    Dashboard(ask::Dashboard),
    /// Try Muster on a real local control plane with simulated GPU nodes.
    #[command(after_help = "Examples:\n  muster sandbox\n  muster sandbox queues.yaml jobs/ --keep")]
    Sandbox(sandbox::Sandbox),
    /// Replay jobs through the scheduler on a virtual clock, to try a quota or policy before changing it.
    #[command(after_help = simulate::EXAMPLES)]
    Simulate(Box<simulate::Simulate>),
    /// Find mistakes in manifests or in the cluster, each with a suggested fix.
    #[command(after_help = lint::EXAMPLES)]
    Lint(lint::Lint),
    /// Write the cluster as input for simulate, without environment values, commands or Secrets.
    #[command(after_help = snapshot::EXAMPLES)]
    Snapshot(snapshot::Snapshot),
    /// Rewrite manifests from old API versions to current ones, keeping their comments and layout.
    #[command(after_help = migrate::EXAMPLES)]
    Migrate(migrate::Migrate),
    /// On a node: offer what its services leave idle to offline jobs, and take it back under pressure.
    #[command(after_help = agent::EXAMPLES)]
    Agent(Box<agent::Agent>),
    /// After uninstalling: remove Muster's webhooks, finalizers and Lease. Jobs, Workloads and queues stay.
    #[command(after_help = "Example:\n  helm uninstall muster --namespace muster-system --wait && muster retire")]
    Retire(flags::Connection),
    /// Print a shell's completions.
    #[command(after_help = "Example:\n  source <(muster completion bash)")]
    Completion {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(arguments) => block_on(arguments.run()),
        Command::Agent(arguments) => {
            // One thread, however many cores the node has.
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start");
            runtime.and_then(|runtime| runtime.block_on(arguments.run()))
        }
        Command::Retire(arguments) => block_on(run::retire(arguments)),
        Command::Explain(arguments) => block_on(arguments.run()),
        Command::Status(arguments) => block_on(arguments.run()),
        Command::Dashboard(arguments) => block_on(arguments.run()),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "muster", &mut script);
            std::io::stdout().write_all(&script).map(|()| ExitCode::SUCCESS).context("cannot write the output")
        }
        Command::Sandbox(arguments) => block_on(arguments.run()),
        Command::Simulate(arguments) => arguments.run(),
        Command::Lint(arguments) => arguments.run(),
        Command::Snapshot(arguments) => block_on(arguments.run()),
        Command::Migrate(arguments) => arguments.run(),
    };
    outcome.unwrap_or_else(|error| {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "error: {}", printable_lines(&describe(&error)));
        ExitCode::FAILURE
    })
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Runtime::new().context("cannot start")?.block_on(work)
}

/// Exits as for the mistakes that clap finds itself.
fn misused(subcommand: &str, message: &str) -> ! {
    let mut muster = Cli::command();
    muster.build();
    let mut command = muster.find_subcommand(subcommand).unwrap_or(&muster).clone();
    command.error(ErrorKind::ArgumentConflict, message).exit()
}

/// An error with its causes. Some libraries quote a cause in their own message, and it is not said twice.
fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}
