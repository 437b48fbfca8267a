//! The scheduler on a virtual clock, with no cluster.
//!
//! Files become a [`Study`] of one scenario or two. Each is played through the same reconciler that the controller
//! drives, and what happened is summed up as [`Results`].

mod cluster;
mod error;
mod history;
mod input;
mod play;
mod remarks;
mod results;
mod scenario;
mod snapshot;
mod trace;

use std::path::PathBuf;
use std::time::Duration;

pub use self::error::Error;
use self::input::Inputs;
pub use self::play::Progress;
pub use self::remarks::Remarks;
pub use self::results::Results;
pub use self::scenario::{Hardware, Policy};
use self::scenario::{Scenario, Variant};
pub use self::snapshot::Snapshot;
use self::trace::Trace;

/// What to simulate.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Manifests, configuration files, traces and node lists, told apart by their content.
    pub paths: Vec<PathBuf>,
    /// Files that must be traces.
    pub traces: Vec<PathBuf>,
    /// Configuration files.
    pub configs: Vec<PathBuf>,
    /// Nodes, beside those in the manifests.
    pub nodes: Vec<Hardware>,
    /// What overrides the queues' own order and holds.
    pub policy: Option<Policy>,
    /// What a second run changes, if there is to be one.
    pub alternative: Option<Alternative>,
    /// The queue of trace jobs that name none, or one that does not exist.
    pub queue: Option<String>,
    /// The column of a trace that names the queue, if not the usual one.
    pub queue_by: Option<String>,
    /// How long a job from a manifest runs if nothing says.
    pub default_runtime: Duration,
    /// Whether the promises are checked.
    pub checking: Checking,
}

/// How a second run differs from the first.
#[derive(Clone, Debug, Default)]
pub struct Alternative {
    /// Manifests that replace those of the same name, and configuration files that come last.
    pub paths: Vec<PathBuf>,
    /// Nodes in place of [`Options::nodes`], if there are any.
    pub nodes: Vec<Hardware>,
    /// A policy in place of [`Options::policy`].
    pub policy: Option<Policy>,
}

/// Whether a run's decisions are checked against the promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checking {
    /// They are not.
    #[default]
    Off,
    /// The first that breaks one ends the run.
    On,
}

/// Inputs that have been read, and are ready to be played.
pub struct Study {
    trace: Trace,
    scenarios: Vec<Scenario>,
    checking: Checking,
}

impl Study {
    /// Reads all files. Rows and objects that cannot be used are left out, and noted in `remarks`.
    pub fn read(options: &Options, remarks: &mut Remarks) -> Result<Self, Error> {
        let mut inputs = Inputs::read(options, remarks)?;
        let trace = std::mem::take(&mut inputs.trace).finish(remarks)?;
        let baseline = Variant::baseline(options, inputs, remarks)?;
        let alternative = options.alternative.as_ref().map(|changes| baseline.with(changes, remarks)).transpose()?;
        let variants = [baseline].into_iter().chain(alternative);
        let scenarios = variants.map(|variant| Scenario::new(variant, &trace, options, remarks));
        Ok(Self { scenarios: scenarios.collect::<Result<_, _>>()?, trace, checking: options.checking })
    }

    /// Plays each scenario to its end. `progress` is called often.
    pub fn play(self, remarks: &mut Remarks, progress: &mut dyn FnMut(Progress)) -> Result<Results, Error> {
        let play = |scenario| play::play(scenario, &self.trace, self.checking, remarks, progress);
        let histories = self.scenarios.into_iter().map(play).collect::<Result<_, _>>()?;
        Ok(Results::new(histories, remarks))
    }
}
