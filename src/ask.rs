//! `muster explain` and `muster status`.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use muster_api::config::{self, Config};
use muster_api::text::{listed, printable};
use muster_controller::Api;
use muster_controller::observer::{Activity, Observer, Vantage, now};
use muster_insight::records::{self, Record};
use muster_insight::{Overview, Query};
use muster_reconcile::{Key, Kind, Target};
use serde_json::{Value, json};

use crate::Format;
use crate::migrate::namespace;
use crate::run::Connection;

pub const EXPLAIN_EXAMPLES: &str = "Examples:
  muster explain job/train
  muster explain -n research jobset/pretrain
  muster explain podgroup.scheduling.volcano.sh/train -o json";
pub const STATUS_EXAMPLES: &str = "Examples:
  muster status
  muster status -n research --watch";

/// How often `--watch` looks.
const REFRESH: Duration = Duration::from_secs(2);
const CLEAR_THE_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Args)]
pub struct Explain {
    /// A job of any kind, a Workload, a group or a pod.
    #[arg(value_name = "KIND/NAME")]
    object: String,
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
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// The namespace.
    #[arg(long, short, value_name = "NAME", value_parser = namespace)]
    namespace: Option<String>,
    /// The format.
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// The scheduler's configuration files, as for `muster run`.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

/// A cluster that is being asked.
struct Session {
    vantage: Vantage,
    /// The one that was named, or else the context's.
    namespace: String,
    format: Format,
    /// What keeps the user from running the scheduler's code.
    hidden: Vec<Kind>,
}

impl Common {
    async fn open(self, config: Config) -> anyhow::Result<Session> {
        let cluster = self.connection.find().await?;
        let vantage = Vantage::new(Api::connect(&cluster).await?, config).await?;
        if let Some(cause) = vantage.mismatch() {
            bail!("cannot read the queues: {}", printable(&cause));
        }
        let (namespace, hidden) = (self.namespace.unwrap_or(cluster.default_namespace), vantage.hidden_kinds().await?);
        Ok(Session { vantage, namespace, format: self.output, hidden })
    }
}

impl Session {
    /// How far the answer can be trusted, if that needs saying.
    fn notice(&self, activity: Activity) -> Option<String> {
        let hidden = listed(self.hidden.iter().map(|kind| kind.names().plural.to_owned()), 3);
        let down = if activity == Activity::Stopped { "Muster is not running. " } else { "" };
        match (activity, self.hidden.is_empty()) {
            (_, false) => {
                Some(format!("{down}This is what the objects record, as you may not list {hidden} in all namespaces."))
            }
            (Activity::Stopped, true) => Some(format!("{down}This is what it would decide.")),
            (Activity::Running | Activity::Unknown, true) => None,
        }
    }

    async fn records(&self) -> anyhow::Result<Vec<Record>> {
        let (mut all, mut may_list) = (Vec::new(), false);
        for kind in records::KINDS {
            let objects = self.vantage.list(kind, &self.namespace).await?;
            may_list |= objects.is_some();
            all.extend(objects.into_iter().flatten().map(|object| (kind, object)));
        }
        anyhow::ensure!(
            may_list,
            "you may not list Workloads, groups, Jobs or pods in the namespace {}",
            self.namespace
        );
        Ok(all)
    }

    /// The first of the kinds that has the object. One that may not be read hides none of the others.
    async fn find(&self, Query { kinds, name }: &Query) -> anyhow::Result<(Target, Value)> {
        let (key, mut refusal) = (Key::new(&self.namespace, name), None);
        for target in kinds.iter().map(|kind| kind.at(&key)) {
            match self.vantage.get(&target).await {
                Ok(Some(object)) => return Ok((target, object)),
                Err(error) if target.kind == kinds[0] => refusal = Some(error),
                Ok(None) | Err(_) => {}
            }
        }
        refusal.map_or(Ok(()), Err)?;
        bail!("there is no {} named {name} in the namespace {}", kinds[0].names().kind, self.namespace)
    }

    fn render(&self, activity: Activity, text: String, mut document: Value) -> anyhow::Result<String> {
        document["scheduler"] = json!(format!("{activity:?}"));
        document["source"] = json!(if self.hidden.is_empty() { "Engine" } else { "Records" });
        Ok(match self.format {
            Format::Text => self.notice(activity).map_or(text.clone(), |notice| format!("{text}\n{notice}\n")),
            Format::Json => format!("{document:#}\n"),
            Format::Yaml => serde_saphyr::to_string(&document)?,
        })
    }
}

/// Returns whether anybody still reads.
fn print(text: &str) -> anyhow::Result<bool> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write the output"),
    }
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let config = config::load(&self.common.config)?.config;
        let query =
            Query::parse(&self.object, &config).unwrap_or_else(|fault| crate::misused("explain", &fault.to_string()));
        let session = self.common.open(config).await?;
        let ((target, object), activity) = (session.find(&query).await?, session.vantage.activity().await);
        let record = (target.kind, object);
        let (mut accounts, more) = match session.hidden.is_empty() {
            true => muster_insight::explain(&mut session.vantage.observe().await?.model(now()), &target),
            false => (Vec::new(), 0),
        };
        if accounts.is_empty() {
            accounts = records::explain(&record, &session.records().await?);
        }
        if accounts.is_empty() {
            bail!("{target} is in no queue and has no pods, so there is nothing to schedule");
        }
        let recorded = match activity {
            Activity::Stopped if session.hidden.is_empty() => records::explain(&record, &session.records().await?),
            _ => Vec::new(),
        };
        let mut parts = Vec::from_iter(accounts.iter().map(|account| account.text(now())));
        parts.extend((more > 0).then(|| format!("It has {more} more parts, which muster status lists.\n")));
        let causes = Vec::from_iter(recorded.into_iter().filter_map(|it| it.summary.cause).take(1));
        parts.extend(causes.iter().map(|cause| format!("Its objects record\n  {}\n", printable(cause))));
        print(&session.render(activity, parts.join("\n"), json!({"items": accounts, "recorded": causes.first()}))?)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Status {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (config, only) = (config::load(&self.common.config)?.config, self.common.namespace.clone());
        let (session, mut shown) = (self.common.open(config).await?, None);
        let mut observer = if session.hidden.is_empty() { Some(session.vantage.observe().await?) } else { None };
        let redraws = self.watch && session.format == Format::Text && io::stdout().is_terminal();
        loop {
            let overview = match &observer {
                Some(observer) => muster_insight::status(&mut observer.model(now()), only.as_deref()),
                None => Overview { jobs: records::status(&session.records().await?), ..Overview::default() },
            };
            let (activity, is_current) =
                (session.vantage.activity().await, observer.as_ref().is_none_or(Observer::is_current));
            let state = Some((json!(overview), activity, is_current));
            if redraws || state != shown {
                let lost =
                    if is_current { "" } else { "\nThe API server does not answer, so this may be out of date.\n" };
                let text = session.render(activity, overview.text(now()) + lost, json!(overview))?;
                let opening = match session.format {
                    _ if redraws => CLEAR_THE_SCREEN,
                    Format::Text if shown.is_some() => "\n",
                    Format::Yaml if shown.is_some() => "---\n",
                    _ => "",
                };
                if !print(&format!("{opening}{text}"))? || !self.watch {
                    return Ok(ExitCode::SUCCESS);
                }
                shown = state;
            }
            match &mut observer {
                Some(observer) => observer.follow(REFRESH).await?,
                None => tokio::time::sleep(REFRESH).await,
            }
        }
    }
}
