//! `muster explain`, `muster status` and `muster dashboard`.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use muster_api::config::{self, Config};
use muster_api::text::{self, counted, printable};
use muster_controller::Api;
use muster_controller::inquirer::{Explanation, Inquirer, Provenance, Settings, Source, now};
use muster_insight::{Query, Selection};
use serde_json::{Value, json};

use crate::flags::{Connection, address, namespace};
use crate::output::{Format, print};

pub const EXPLAIN_EXAMPLES: &str = "Examples:
  muster explain job/train
  muster explain -n research jobset/pretrain
  muster explain podgroup.scheduling.volcano.sh/train -o json";
pub const STATUS_EXAMPLES: &str = "Examples:
  muster status
  muster status -n research --watch";
pub const DASHBOARD_EXAMPLES: &str = "Examples:
  muster dashboard
  muster dashboard -n research --listen 127.0.0.1:9000";

/// How often `--watch` looks.
const REFRESH: Duration = Duration::from_secs(2);
const CLEAR_THE_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Args)]
pub struct Explain {
    /// A job of any kind, a Workload, a group or a pod.
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The format.
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Status {
    /// Show it again whenever it changes, until Ctrl-C.
    #[arg(long, short)]
    watch: bool,
    /// Show the jobs of all namespaces, which is the default.
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The format.
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Dashboard {
    /// A loopback address to serve it on. By default 127.0.0.1:8484, or a free port if that is taken.
    #[arg(long, value_name = "ADDR", value_parser = loopback)]
    listen: Option<SocketAddr>,
    /// Show the jobs of all namespaces, which is the default.
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// The namespace.
    #[arg(long, short, value_name = "NAME", value_parser = namespace)]
    namespace: Option<String>,
    /// Answer for these configuration files, as for `muster run`, instead of asking the scheduler.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

/// The page has no login, and shows what the user's credentials may read.
fn loopback(text: &str) -> Result<SocketAddr, String> {
    let found = address(&if text.starts_with(':') { format!("127.0.0.1{text}") } else { text.to_owned() })?;
    let refusal =
        || "the dashboard uses your credentials, so it listens only on loopback, such as 127.0.0.1".to_owned();
    Some(found).filter(|it| it.ip().is_loopback()).ok_or_else(refusal)
}

impl Common {
    /// With the namespace that was named, or else the context's.
    async fn open(self, config: Config) -> anyhow::Result<(Inquirer, String)> {
        let cluster = self.connection.find().await?;
        let settings = if self.config.is_empty() { Settings::OfTheLeader } else { Settings::Given };
        let inquirer = Inquirer::new(Api::connect(&cluster).await?, config, settings);
        Ok((inquirer, self.namespace.unwrap_or(cluster.default_namespace)))
    }
}

fn render(format: Format, provenance: &Provenance, text: String, mut document: Value) -> anyhow::Result<String> {
    document["scheduler"] = json!(format!("{:?}", provenance.activity));
    document["source"] = json!(if matches!(provenance.source, Source::Records(_)) { "Records" } else { "Engine" });
    document["fromLeader"] = json!(provenance.source == Source::Leader);
    Ok(match format {
        Format::Text => provenance.notice().map_or(text.clone(), |notice| format!("{text}\n{notice}\n")),
        Format::Json => text::json(&document)?,
        Format::Yaml => text::yaml(&document)?,
    })
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let config = config::load(&self.common.config)?.config;
        let Query { name, .. } =
            Query::parse(&self.object, &config).unwrap_or_else(|fault| crate::misused("explain", &fault.to_string()));
        let (kind, (inquirer, namespace)) = (self.object.split('/').next(), self.common.open(config).await?);
        let (Explanation { explained, recorded }, provenance) =
            inquirer.explain(&namespace, kind.unwrap_or_default(), &name).await?;
        let (mut parts, more) = (Vec::from_iter(explained.items.iter().map(|it| it.text(now()))), explained.more);
        parts.extend((more > 0).then(|| format!("It has {more} more parts, which muster status lists.\n")));
        parts.extend(recorded.iter().map(|cause| format!("Its objects record\n  {}\n", printable(cause))));
        let document = json!({"items": explained.items, "more": more, "recorded": recorded});
        print(&render(self.output, &provenance, parts.join("\n"), document)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Status {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let selection = Selection { namespace: self.common.namespace.clone(), ..Selection::default() };
        let config = config::load(&self.common.config)?.config;
        let (inquirer, namespace) = self.common.open(config).await?;
        let redraws = self.watch && self.output == Format::Text && io::stdout().is_terminal();
        let ((mut view, mut provenance), mut shown) = (inquirer.view(&namespace, selection.clone()).await?, None);
        loop {
            let mut document = json!(view.overview);
            document["hiddenJobs"] = json!(view.hidden);
            let state = self.watch.then(|| (document.clone(), provenance.clone()));
            if redraws || shown.is_none() || state != shown {
                let mut text = view.overview.text(now());
                if view.hidden > 0 {
                    text += &format!(
                        "\nLeft out: {}, which you may list neither everywhere nor in {namespace}.\n",
                        counted(view.hidden, "job")
                    );
                    text +=
                        if selection.namespace.is_none() { "For another namespace of yours, pass -n.\n" } else { "" };
                }
                let opening = match self.output {
                    _ if redraws => CLEAR_THE_SCREEN,
                    Format::Text if shown.is_some() => "\n",
                    Format::Yaml if shown.is_some() => "---\n",
                    _ => "",
                };
                if !print(&format!("{opening}{}", render(self.output, &provenance, text, document)?))? || !self.watch {
                    return Ok(ExitCode::SUCCESS);
                }
                shown = state;
            }
            tokio::time::sleep(REFRESH).await;
            match inquirer.view(&namespace, selection.clone()).await {
                Ok(latest) => (view, provenance) = latest,
                Err(error) if error.is_passing() => provenance.is_current = false,
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Dashboard {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (config, only) = (config::load(&self.common.config)?.config, self.common.namespace.clone());
        let (inquirer, namespace) = self.common.open(config).await?;
        let listener = muster_dashboard::listen(self.listen).await?;
        print(&format!("http://{}/\n", listener.local_addr()?))?;
        _ = writeln!(io::stderr(), "Open that address in a browser. Ctrl-C stops the dashboard.");
        tokio::select! {
            outcome = muster_dashboard::serve(listener, muster_dashboard::Site { inquirer, namespace, only }) => outcome?,
            outcome = tokio::signal::ctrl_c() => outcome?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
