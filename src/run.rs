//! `muster run` and `muster retire`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, ValueEnum};
use muster_api::config;
use muster_controller::{AggregatedApi, Certificate, Installation, Options};

use crate::flags::{Connection, address};
use crate::service::{LogFormat, start_log, stop_signal, with_log};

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

pub async fn retire(Connection { kubeconfig, context }: Connection) -> anyhow::Result<ExitCode> {
    start_log(LogFormat::Text);
    let mut changes = 0;
    let report = |change: &str| {
        changes += 1;
        // The work goes on if nobody reads.
        _ = writeln!(std::io::stdout(), "{change}");
    };
    muster_controller::retire(kubeconfig.as_deref(), context, report).await?;
    if changes == 0 {
        _ = writeln!(std::io::stderr(), "Nothing of Muster's was left.");
    }
    Ok(ExitCode::SUCCESS)
}
