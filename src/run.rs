//! `muster run` and `muster retire`.

use std::io::{IsTerminal, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, ValueEnum};
use muster_api::config;
use muster_controller::{AggregatedApi, Api, Certificate, Installation, Options};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

#[derive(Args)]
#[command(group(ArgGroup::new("served").args(["local", "webhooks"])))]
pub struct Run {
    /// Muster's own configuration file, Kueue's Configuration, or one of Volcano's files. Later files override earlier ones.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Serve /healthz, /readyz and /metrics on this address, such as 127.0.0.1:8081 or :8081.
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// For a control plane on this machine: install the CRDs, and point the webhooks at a free loopback port.
    #[arg(long)]
    local: bool,
    /// As the chart runs it: serve the webhooks on this address, behind the Service muster-webhook.
    #[arg(long, value_name = "ADDR", value_parser = address, conflicts_with = "local")]
    webhooks: Option<SocketAddr>,
    /// Who fills the Secret muster-webhook-tls.
    #[arg(long, value_name = "SOURCE", default_value = "issue", requires = "webhooks")]
    certificate: Source,
    /// Serve the versions of Kubernetes' gang API, scheduling.k8s.io, that the API server lacks.
    #[arg(long, requires = "served")]
    aggregated_api: bool,
    /// Whether to serve Kueue's visibility API, and live answers for explain, status and dashboard.
    #[arg(long, value_name = "SWITCH", default_value = "on", requires = "served")]
    visibility_api: Switch,
    /// The format of the log, which goes to standard error. RUST_LOG sets its level.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Connection {
    /// The kubeconfig file. By default it is found as kubectl finds it.
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use.
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Source {
    /// Muster issues a certificate, and renews it.
    Issue,
    /// Another does, such as cert-manager.
    External,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl Run {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_log(self.log_format, self.schedule()).await
    }

    async fn schedule(self) -> anyhow::Result<()> {
        let Self {
            config, listen, local, webhooks, certificate, connection: Connection { kubeconfig, context }, ..
        } = self;
        let config::Loaded { config, warnings } = config::load(&config)?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let certificate = match certificate {
            Source::Issue => Certificate::Issued,
            Source::External => Certificate::External,
        };
        let installation = match webhooks {
            Some(webhooks) => Installation::InCluster { webhooks, certificate },
            None if local => Installation::Local,
            None => Installation::Existing,
        };
        let [aggregated_api, visibility_api] = [self.aggregated_api, self.visibility_api == Switch::On]
            .map(|is_on| if is_on { AggregatedApi::On } else { AggregatedApi::Off });
        let options = Options { config, kubeconfig, context, listen, installation, aggregated_api, visibility_api };
        Ok(muster_controller::run_until(options, stop_signal()?).await?)
    }
}

impl Connection {
    pub async fn find(self) -> Result<muster_controller::Cluster, muster_controller::Error> {
        muster_controller::find_cluster(self.kubeconfig.as_deref(), self.context).await
    }

    pub async fn connect(self) -> Result<Api, muster_controller::Error> {
        Api::connect(&self.find().await?).await
    }

    pub async fn retire(self) -> anyhow::Result<ExitCode> {
        start_log(LogFormat::Text);
        let mut changes = 0;
        let report = |change: &str| {
            changes += 1;
            // The work goes on if nobody reads.
            _ = writeln!(std::io::stdout(), "{change}");
        };
        muster_controller::retire(self.kubeconfig.as_deref(), self.context, report).await?;
        if changes == 0 {
            _ = writeln!(std::io::stderr(), "Nothing of Muster's was left.");
        }
        Ok(ExitCode::SUCCESS)
    }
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

fn start_log(format: LogFormat) {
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

/// As in Kubernetes' own flags, a bare `:PORT` means every interface.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.to_owned() };
    let mut addresses = text.to_socket_addrs().map_err(|error| format!("{error}: expected HOST:PORT"))?;
    addresses.next().ok_or_else(|| "the host has no address".to_owned())
}
