//! What the scheduler and the agent have in common as processes: the log, and the signals that stop them.

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::ValueEnum;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Runs a command that logs.
pub async fn with_log(format: LogFormat, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<ExitCode> {
    start_log(format);
    match work.await {
        // Whatever reads a JSON log must be able to read its last line too.
        Err(error) if format == LogFormat::Json => {
            tracing::error!("{}", crate::describe(&error));
            Ok(ExitCode::FAILURE)
        }
        outcome => outcome.map(|()| ExitCode::SUCCESS),
    }
}

/// Is ready at SIGTERM or SIGINT.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    })
}

pub fn start_log(format: LogFormat) {
    let level = EnvFilter::builder().with_default_directive(Level::INFO.into()).from_env_lossy();
    // Libraries log requests, replies and files whole, so whatever the level only Muster's own lines are written.
    let own = filter_fn(|line| line.target().starts_with("muster"));
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => {
            lines.with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed()
        }
    };
    tracing_subscriber::registry().with(lines).with(level).with(own).init();
}
