//! `muster migrate`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use http::Method;
use muster_controller::{Api, Fault};
use muster_migrate::cluster::{self, Action, Reply, Server};
use muster_migrate::storage::{self, Store};
use muster_migrate::{Console, Destination, Target};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::flags::{Connection, namespace};
use crate::misused;

pub const EXAMPLES: &str = "Examples:
  muster migrate jobs/ | kubectl apply -f -
  muster migrate --in-place jobs/ kind.yaml
  muster migrate --check .
  muster migrate --cluster --output groups.yaml --delete
  muster migrate --cluster --storage";

const FILES: [&str; 2] = ["paths", "in_place"];

#[derive(Args)]
#[command(mut_group("Connection", |group| group.requires("cluster").conflicts_with_all(FILES)))]
pub struct Migrate {
    /// Files, folders, or - for standard input, which is the default.
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// v1alpha2, v1alpha3, v1beta1 (the default), or scheduling.muster.dev/v1beta1.
    #[arg(long, value_name = "VERSION")]
    to: Option<Target>,
    /// Rewrite the files instead of printing them.
    #[arg(long, short)]
    in_place: bool,
    /// Change nothing, print what needs migrating in text files of any kind, and exit 1 if anything does.
    #[arg(long, conflicts_with_all = ["in_place", "output", "delete"])]
    check: bool,
    /// List the live objects that block an upgrade to Kubernetes 1.37, and export them converted.
    #[arg(long, conflicts_with_all = FILES)]
    cluster: bool,
    /// Instead, have Kueue's objects that are stored as v1beta1 stored as v1beta2.
    #[arg(long, requires = "cluster", conflicts_with_all = ["to", "output", "delete", "namespace", "paths", "in_place"])]
    storage: bool,
    /// Export to this file, which must not exist, instead of standard output.
    #[arg(long, value_name = "FILE", value_parser = file, requires = "cluster", conflicts_with_all = FILES)]
    output: Option<PathBuf>,
    /// Delete the objects once their export is on the disk.
    #[arg(long, requires = "output", conflicts_with_all = FILES)]
    delete: bool,
    /// Look in this namespace alone.
    #[arg(long, short, value_name = "NAME", value_parser = namespace, requires = "cluster", conflicts_with_all = FILES)]
    namespace: Option<String>,
    /// Look in all namespaces, which is the default.
    #[arg(long, short = 'A', requires = "cluster", conflicts_with = "namespace", conflicts_with_all = FILES)]
    all_namespaces: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Migrate {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (mut results, mut progress) = (io::stdout().lock(), io::stderr().lock());
        let (mut console, target) = (Console::new(&mut results, &mut progress), self.to.unwrap_or_default());
        if self.cluster {
            let action = match self.output {
                Some(file) if self.delete => Action::SaveAndDelete(file),
                Some(file) => Action::Save(file),
                None if self.check => Action::Check,
                None => Action::Print,
            };
            let runtime = Runtime::new().context("cannot start")?;
            let server = Cluster { api: runtime.block_on(self.connection.connect())?, runtime };
            match (self.storage, self.check) {
                (true, true) => storage::check(&server, &mut console),
                (true, false) => storage::migrate(&server, &mut console),
                (false, _) => cluster::migrate(&server, self.namespace.as_deref(), target, &action, &mut console),
            }
        } else if self.check {
            muster_migrate::check(&self.inputs(), target, &mut console);
        } else {
            let destination = if self.in_place { Destination::InPlace } else { Destination::Output };
            muster_migrate::migrate(&self.inputs(), target, destination, &mut console);
        }
        Ok(console.outcome().into())
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let paths = if self.paths.is_empty() { vec!["-".into()] } else { self.paths.clone() };
        if self.in_place && paths.iter().any(|path| path == "-") {
            misused("migrate", "--in-place needs files or folders, and cannot rewrite standard input");
        }
        if self.paths.is_empty() && io::stdin().is_terminal() {
            misused("migrate", "name files or folders, pipe manifests in, or pass --cluster");
        }
        paths
    }
}

fn file(text: &str) -> Result<PathBuf, &'static str> {
    if ["", "-"].contains(&text) { Err("expected a file's name") } else { Ok(text.into()) }
}

/// The scheduler's connection, for a caller that waits for each reply.
struct Cluster {
    api: Api,
    runtime: Runtime,
}

impl Cluster {
    fn ask(&self, method: Method, path: &str, body: Option<&Value>) -> Reply {
        found(self.runtime.block_on(self.api.ask(method, path, body.map(|body| ("application/json", body)))))
    }
}

fn found(reply: Result<Value, Fault>) -> Reply {
    match reply {
        Err(fault) if fault.is(404) => Ok(None),
        reply => Ok(Some(reply?)),
    }
}

impl Store for Cluster {
    fn patch(&self, paths: &[String], patch: &Value) -> Vec<Reply> {
        let send = |path: &String| {
            let (api, path, patch) = (self.api.clone(), path.clone(), patch.clone());
            let request =
                async move { api.insist(Method::PATCH, &path, Some(("application/merge-patch+json", &patch))).await };
            self.runtime.spawn(request)
        };
        let requests: Vec<_> = paths.iter().map(send).collect();
        requests.into_iter().map(|request| found(self.runtime.block_on(request)?)).collect()
    }
}

impl Server for Cluster {
    fn get(&self, path: &str) -> Reply {
        self.ask(Method::GET, path, None)
    }

    fn delete(&self, path: &str, options: &Value) -> Reply {
        self.ask(Method::DELETE, path, Some(options))
    }
}
