//! The `muster sandbox` command.

mod creator;
mod devices;
mod hardware;
mod jobsets;
mod narration;
mod pools;
mod session;
mod story;
mod submitter;
mod workers;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use muster_api::config::resolve;
use muster_api::config::volcano::File;
use muster_api::document::{Document, read_paths};
use muster_api::manifest::Batch;
use tokio::signal::unix::{SignalKind, signal};

use self::devices::Drivers;
use self::session::{Sandbox, Session};
pub(crate) use self::workers::MOST_WORKERS;
pub use self::workers::WorkerPath;
use crate::console::progress;
use crate::error::{Context, Error};

/// What to run.
#[derive(Clone, Debug)]
pub struct Options {
    /// The `muster` binary.
    pub program: PathBuf,
    /// Files and folders of manifests. With none, the built-in story runs.
    pub paths: Vec<PathBuf>,
    /// Manifests for the workers of a MultiKueue manager.
    pub workers: Vec<WorkerPath>,
    /// Muster's `--config` files.
    pub configs: Vec<PathBuf>,
    /// Whether to stay up until interrupted.
    pub keep: bool,
    /// How the nodes offer their GPUs.
    pub gpus: Gpus,
}

/// How nodes offer their GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpus {
    /// As a device plugin does. They publish devices too if the manifests claim any.
    Counted,
    /// As DRA devices alone, with every gate of DRA on.
    Devices,
}

/// How a run that met no error ended. The reasons have been printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// Every object was accepted and every job finished.
    Complete,
    /// An object was refused, or a job failed or is left waiting.
    Incomplete,
    /// Ctrl-C or SIGTERM came before the summary.
    Interrupted,
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Complete => Self::SUCCESS,
            Outcome::Incomplete | Outcome::Interrupted => Self::FAILURE,
        }
    }
}

/// Objects that are created together, after those of the chapter before have had their verdicts.
#[derive(Debug)]
struct Chapter {
    caption: Option<&'static str>,
    batch: Batch,
}

/// Starts a sandbox, creates the objects, and tells what happens on standard output until nothing more can.
pub async fn run(mut options: Options) -> Result<Outcome, Error> {
    let (mut chapters, mut settings) =
        if options.paths.is_empty() { (story::chapters()?, Vec::new()) } else { read(&mut options)? };
    let templates = pools::templates(chapters.iter().map(|chapter| &chapter.batch))?;
    let files = read_paths(&options.configs).map_err(Error::Read)?;
    // Muster would say the same, but later, and only in its log.
    let loaded = resolve([settings.clone(), files].concat()).map_err(Error::Config)?;
    loaded.warnings.iter().for_each(|warning| progress(&format!("warning: {warning}")));
    let first = chapters.first().map(|chapter| &chapter.batch).ok_or(Error::NoObjects)?;
    let drivers = Drivers::of(first, options.gpus);
    let workers = workers::plan(first, &options.workers)?;
    if let Some((note, price)) = drivers.price(first).filter(|_| loaded.config.device_class_mappings.is_empty()) {
        progress(&format!("note: {note}"));
        settings.push(price);
    }

    let listen = |kind| signal(kind).context(|| "listen for signals".into());
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut outcome = Outcome::Interrupted;
    let perform = async {
        let sandbox = Sandbox::start(&options, &settings, &drivers.gates, !templates.is_empty()).await?;
        let mut others = Vec::new();
        for worker in workers {
            progress(&format!("Starting the worker {}", worker.name));
            let templates = pools::templates([&worker.batch].into_iter())?;
            let other = Sandbox::start(&options, &settings, &drivers.gates, !templates.is_empty()).await?;
            let secret = worker.secret(&loaded.config.namespace, &other.kubeconfig()?);
            chapters.iter_mut().take(1).for_each(|first| first.batch.manifests.extend(secret.clone()));
            others.push((other, Some((worker, templates))));
        }
        let mut session = Session::open(&sandbox).await?;
        for (other, setup) in &mut others {
            let Some((worker, templates)) = setup.take() else { continue };
            session.add_worker(other, worker, (templates, &drivers), &chapters).await?;
        }
        outcome = session.perform(chapters, (templates, &drivers), options.keep).await?;
        if options.keep {
            session.linger().await?;
        }
        Ok::<_, Error>(())
    };
    // Whichever comes first, dropping the sandbox stops its processes.
    tokio::select! {
        result = perform => result?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    progress("The sandbox has stopped");
    Ok(outcome)
}

/// Returns the objects, and the Configuration documents that were among them. Volcano's own files join the options.
fn read(options: &mut Options) -> Result<(Vec<Chapter>, Vec<Document>), Error> {
    let mut documents = read_paths(&options.paths).map_err(Error::Read)?;
    let files = documents
        .extract_if(.., |each| File::of_bare(&each.value).is_some() && Path::new(&*each.origin.source).is_file());
    options.configs.extend(files.map(|each| PathBuf::from(&*each.origin.source)));
    let settings = documents.extract_if(.., |each| each.is_our_configuration()).collect();
    if documents.is_empty() {
        return Err(Error::NoObjects);
    }
    Ok((vec![Chapter { caption: None, batch: Batch::of_documents(documents)? }], settings))
}
