//! One cluster to play jobs on: the user's objects, checked, with what they leave out filled in.

mod hardware;
mod objects;
mod routes;
mod snapshot;

use std::str::FromStr;
use std::time::Duration;

use muster_api::config::{self, Config};
use muster_api::document::{self, Document};
use muster_api::keys::HOLDS;
use muster_engine::Time;
use muster_reconcile::Kind;
use serde_json::json;

pub use self::hardware::{Hardware, MAX_NODES};
pub use self::objects::{Objects, Stored, is_work};
pub use self::routes::Route;
pub use self::snapshot::{has_ended, job_of, time_at, volcano_job_of};
use crate::input::{Given, Inputs};
use crate::trace::{NodeRow, Trace};
use crate::{Alternative, Error, Options, Remarks};

const NEVER: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// An order and a use of holds for every queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Nothing passes the head of a queue.
    Strict,
    /// Whatever fits starts.
    BestEffort,
    /// Whatever fits starts, unless it would delay the head.
    Backfill,
}

impl Policy {
    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::BestEffort => "best-effort",
            Self::Backfill => "backfill",
        }
    }

    fn apply(self, config: &mut Config, objects: &mut Objects) {
        let holds = (self != Self::Backfill).then_some("off");
        // Lone pods have no queue to switch their holds off.
        (config.reserve_after, config.max_held_share) = (holds.map_or(Duration::ZERO, |_| NEVER), 1.0);
        let annotations = json!({"metadata": {"annotations": {HOLDS: holds}}});
        let strategy = if self == Self::Strict { "StrictFIFO" } else { "BestEffortFIFO" };
        objects.patch_all(Kind::LocalQueue, &annotations);
        objects.patch_all(Kind::ClusterQueue, &annotations);
        objects.patch_all(Kind::ClusterQueue, &json!({"spec": {"queueingStrategy": strategy}}));
    }
}

impl FromStr for Policy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Strict, Self::BestEffort, Self::Backfill].into_iter();
        all.find(|policy| policy.name() == text).ok_or("the policies are strict, best-effort and backfill")
    }
}

/// The inputs of one run, as they were read.
#[derive(Clone)]
pub struct Variant {
    label: String,
    documents: Vec<Document>,
    configs: Vec<Document>,
    /// The nodes that `--nodes` gave, which an alternative may replace.
    hardware: hardware::Given,
    listed_nodes: Vec<NodeRow>,
    policy: Option<Policy>,
}

impl Variant {
    pub fn baseline(options: &Options, inputs: Inputs, remarks: &mut Remarks) -> Result<Self, Error> {
        let Inputs { documents, configs, nodes: listed_nodes, .. } = inputs;
        let label = options.policy.map_or("as configured", Policy::name).to_owned();
        let hardware = hardware::Given::read(&options.nodes, remarks)?;
        Ok(Self { label, documents, configs, hardware, listed_nodes, policy: options.policy })
    }

    pub fn with(&self, changes: &Alternative, remarks: &mut Remarks) -> Result<Self, Error> {
        let (mut other, mut inputs) = (self.clone(), Inputs::default());
        inputs.add(&changes.paths, Given::Setting, remarks)?;
        if let Some(path) =
            changes.paths.first().filter(|_| inputs.documents.len() + inputs.configs.len() + inputs.nodes.len() == 0)
        {
            return Err(Error::WrongContent { file: document::name(path), expected: "something to compare with" });
        }
        other.documents.extend(inputs.documents);
        other.configs.extend(inputs.configs);
        other.listed_nodes.extend(inputs.nodes);
        other.policy = changes.policy.or(self.policy);
        if !changes.nodes.is_empty() {
            other.hardware = hardware::Given::read(&changes.nodes, remarks)?;
        }
        let files = changes
            .paths
            .iter()
            .map(|path| path.file_name().map_or_else(|| document::name(path), |name| name.display().to_string()));
        let policy = changes.policy.map(|policy| policy.name().to_owned());
        other.label = policy
            .into_iter()
            .chain(changes.nodes.iter().map(Hardware::to_string))
            .chain(files)
            .collect::<Vec<_>>()
            .join(" + ");
        Ok(other)
    }
}

pub struct Scenario {
    pub label: String,
    pub config: Config,
    pub objects: Objects,
    /// When the clock starts: the time of a dump, or else of the first job.
    pub start: Time,
    /// By kind of trace job.
    pub routes: Vec<Route>,
    pub default_runtime: Duration,
}

impl Scenario {
    pub fn new(variant: Variant, trace: &Trace, options: &Options, all_remarks: &mut Remarks) -> Result<Self, Error> {
        let Variant { label, mut documents, configs, hardware, listed_nodes, policy } = variant;
        let mut remarks = Remarks::default();
        let outcome = (|| {
            let config::Loaded { mut config, warnings } = config::resolve(configs)?;
            warnings.iter().for_each(|warning| remarks.warn(warning.to_string()));
            let taken_at = crate::snapshot::take_headers(&mut documents, &mut remarks)?;
            let mut objects = Objects::check(documents.into_iter().chain(hardware.documents), &config, &mut remarks);
            let start = snapshot::settle(&mut objects, &config, &mut remarks).max(taken_at.unwrap_or_default());
            if trace.jobs.is_empty() && !objects.has_work() {
                return Err(Error::NoJobs);
            }
            let rows = listed_nodes.into_iter().chain(hardware.rows).collect();
            let gpu = hardware::add_nodes(&mut objects, &config, (&hardware.pools, rows), trace, &mut remarks)?;
            let routes = routes::plan(&mut objects, trace, &gpu, options.queue.as_deref(), &mut remarks)?;
            objects.add_namespaces();
            policy.into_iter().for_each(|policy| policy.apply(&mut config, &mut objects));
            Ok(Self { label, config, objects, start, routes, default_runtime: options.default_runtime })
        })();
        all_remarks.absorb(remarks);
        outcome
    }
}
