//! `muster lint`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use http::Method;
use muster_api::config::volcano::File;
use muster_api::{config, document, text};
use muster_controller::Survey;
use muster_lint::Input;

use crate::flags::{Connection, namespace};
use crate::output::{Format, STANDARD, write};

pub const EXAMPLES: &str = "Examples:
  muster lint queues.yaml jobs/
  helm template ./platform | muster lint -
  muster lint -n team-a
  muster lint --context prod --config muster.yaml -o json";

#[derive(Args)]
#[command(mut_group("Connection", |group| group.conflicts_with("paths")))]
pub struct Lint {
    /// Files, folders, or - for standard input. With none, the cluster is checked.
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A configuration file, as for `muster run`.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// In a cluster, leave out the other namespaces. With files, the namespace of objects that name none.
    #[arg(long, short, value_name = "NAME", value_parser = namespace)]
    namespace: Option<String>,
    /// Look in all namespaces, which is the default.
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The format of the findings.
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

impl Lint {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let configs = document::read_paths(&self.config)?;
        let mut input = Input::new(configs.clone(), self.namespace.clone());
        if self.paths.is_empty() {
            let config = config::resolve(configs)?.config;
            let survey = survey(self.connection, &config, self.namespace.as_deref());
            let Survey { objects, unread } = crate::block_on(survey)?;
            input.add_cluster(objects, unread);
        } else {
            input.read(&self.paths);
        }
        let report = input.lint();
        let text = match self.output {
            Format::Text => report.findings.iter().map(|finding| format!("{finding}\n")).collect(),
            Format::Json => text::json(&report)?,
            Format::Yaml => text::yaml(&report)?,
        };
        write(Path::new(STANDARD), |out| out.write_all(text.as_bytes()))?;
        // With standard error closed there is nobody left to tell.
        _ = writeln!(io::stderr(), "{}", report.summary());
        Ok(if report.errors > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

async fn survey(connection: Connection, config: &config::Config, namespace: Option<&str>) -> anyhow::Result<Survey> {
    let api = connection.connect().await?;
    let mut survey = Survey::take(&api, &muster_lint::kinds(config, namespace)).await?;
    // Without Volcano's scheduler file, the checks that depend on it are left out.
    let (home, name) = (&config.volcano.namespace, config.volcano.config_map(File::Scheduler));
    survey
        .objects
        .extend(api.ask(Method::GET, &format!("/api/v1/namespaces/{home}/configmaps/{name}"), None).await.ok());
    Ok(survey)
}
