//! `muster simulate`: its flags, and where its results go.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;
use clap::Args;
use clap::error::ErrorKind;
use muster_api::text::printable;
use muster_api::{document, duration};
use muster_simulator::{Alternative, Checking, Hardware, Options, Policy, Progress, Remarks, Results, Study};

use crate::output::{Format, STANDARD, write};

/// How often progress is shown on a terminal, and in a log.
const REDRAW: Duration = Duration::from_millis(500);
const NEW_LINE: Duration = Duration::from_secs(2);

pub const EXAMPLES: &str = "Examples:
  muster simulate --trace jobs.csv --nodes 24x8
  muster simulate queues.yaml --trace sacct.txt --nodes 6x4x8 --report report.html
  muster simulate queues.yaml --trace jobs.csv --nodes 24x8 --compare new-quota.yaml
  muster simulate --trace jobs.swf --nodes 240x1 --policy strict,backfill";

#[derive(Args)]
pub struct Simulate {
    /// Manifests, dumps, configuration files, traces and node lists: files, folders, or - for standard input.
    #[arg(value_name = "PATH", required_unless_present = "trace")]
    paths: Vec<PathBuf>,
    /// A trace, plain or gzipped: Muster's CSV, ITP, openb, SWF, or the output of sacct -P.
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// Nodes: 24x8 for 24 of 8 GPUs, 6x4x8 for 6 racks of 4, 24x8@FLAVOR for one flavor's, or a node list. Repeatable.
    #[arg(long, value_name = "NODES")]
    nodes: Vec<Hardware>,
    /// strict, best-effort or backfill, in place of the queues' own settings. Two, with a comma, are compared.
    #[arg(long, value_name = "POLICY", value_delimiter = ',')]
    policy: Vec<Policy>,
    /// A configuration file, as for `muster run`.
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Run again with these manifests replacing those of the same name, or with this configuration, and compare.
    #[arg(long, value_name = "PATH")]
    compare: Vec<PathBuf>,
    /// Run again with these nodes in place of --nodes, and compare.
    #[arg(long, value_name = "NODES")]
    compare_nodes: Vec<Hardware>,
    /// The queue for trace jobs that name none, or one that does not exist.
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// The column of the trace that names each job's queue.
    #[arg(long, value_name = "COLUMN")]
    queue_by: Option<String>,
    /// How long a job from a manifest runs if neither it nor its queue says.
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration::parse)]
    default_runtime: Duration,
    /// The format of the summary.
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Write CSV with a row for each job. With -, it takes the place of the summary.
    #[arg(long, value_name = "FILE.csv")]
    per_job: Option<PathBuf>,
    /// Write a self-contained page with charts. With -, it takes the place of the summary.
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Check every decision against Muster's promises, and fail at the first that breaks one.
    #[arg(long)]
    check: bool,
}

type Render = fn(&Results, &mut dyn Write) -> io::Result<()>;

impl Simulate {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.policy.len() > 2 {
            clap::Error::raw(ErrorKind::TooManyValues, "--policy takes one policy, or two to compare\n").exit();
        }
        self.check_outputs()?;
        let (mut remarks, mut meter) = (Remarks::default(), Meter::new());
        let study = Study::read(&self.options(), &mut remarks);
        let results = study.and_then(|study| study.play(&mut remarks, &mut |progress| meter.show(progress)));
        drop(meter);
        remarks.lines().iter().for_each(|line| _ = writeln!(io::stderr(), "{}", printable(line)));
        let results = results?;
        let summary: Render = match self.output {
            Format::Text => Results::write_text,
            Format::Json => Results::write_json,
            Format::Yaml => Results::write_yaml,
        };
        let summary = self.outputs().all(|(path, _)| path != STANDARD).then_some((Path::new(STANDARD), summary));
        self.outputs().chain(summary).try_for_each(|(path, render)| write(path, |out| render(&results, out)))?;
        Ok(if remarks.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn options(&self) -> Options {
        let (paths, nodes, policy) = (self.compare.clone(), self.compare_nodes.clone(), self.policy.get(1).copied());
        let is_compared = policy.is_some() || !paths.is_empty() || !nodes.is_empty();
        Options {
            paths: self.paths.clone(),
            traces: self.trace.clone(),
            configs: self.config.clone(),
            nodes: self.nodes.clone(),
            policy: self.policy.first().copied(),
            alternative: is_compared.then_some(Alternative { paths, nodes, policy }),
            queue: self.queue.clone(),
            queue_by: self.queue_by.clone(),
            default_runtime: self.default_runtime,
            checking: if self.check { Checking::On } else { Checking::Off },
        }
    }

    fn outputs(&self) -> impl Iterator<Item = (&Path, Render)> {
        let all = [(&self.per_job, Results::write_per_job as Render), (&self.report, Results::write_report)];
        all.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render)))
    }

    /// Refuses, before a long run, to write where nothing can be written or over what is read.
    fn check_outputs(&self) -> anyhow::Result<()> {
        let lists = self
            .nodes
            .iter()
            .chain(&self.compare_nodes)
            .filter_map(|each| if let Hardware::File(path) = each { Some(path) } else { None });
        let inputs = [&self.paths, &self.trace, &self.config, &self.compare].into_iter().flatten().chain(lists);
        let inputs: Vec<PathBuf> = inputs
            .flat_map(|path| document::expand(path).unwrap_or_default())
            .flat_map(|file| file.canonicalize())
            .collect();
        let [per_job, report] = [&self.per_job, &self.report].map(|path| std::path::absolute(path.as_ref()?).ok());
        if per_job.is_some() && per_job == report {
            bail!("--per-job and --report name the same file");
        }
        for (path, _) in self.outputs().filter(|(path, _)| *path != STANDARD) {
            if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
                bail!("{}: it is an input, and will not be overwritten", path.display());
            } else if path.is_dir() || path.parent().is_some_and(|folder| folder != "" && !folder.is_dir()) {
                bail!("{}: it must be a file in a folder that exists", path.display());
            }
        }
        Ok(())
    }
}

/// Shows progress on standard error once a run has taken a while.
struct Meter {
    is_terminal: bool,
    last: Instant,
    has_drawn: bool,
}

impl Meter {
    fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), last: Instant::now(), has_drawn: false }
    }

    fn show(&mut self, Progress { run, done, jobs }: Progress) {
        if self.last.elapsed() >= if self.is_terminal { REDRAW } else { NEW_LINE } {
            let line = format!("simulating {}: {done} of {jobs} jobs ({}%)", printable(run), done * 100 / jobs.max(1));
            _ = if self.is_terminal {
                write!(io::stderr(), "\r{line}\x1b[K")
            } else {
                writeln!(io::stderr(), "{line}")
            };
            (self.last, self.has_drawn) = (Instant::now(), true);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.is_terminal && self.has_drawn {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
