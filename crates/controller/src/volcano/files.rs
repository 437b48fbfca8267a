//! Follows the files that stand in for Volcano's ConfigMaps. They are polled, as a mounted one is swapped by a link.

use std::path::PathBuf;
use std::time::Duration;

use muster_api::config::volcano::{self, Files, Volcano};
use muster_api::config::{self, Warning};
use muster_api::document;
use muster_api::text::printable;
use muster_reconcile::Event;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Error;

const POLL: Duration = Duration::from_secs(1);

/// The last good files, and the fault of the present ones.
#[derive(Clone, PartialEq)]
pub struct Reading {
    pub files: Files,
    fault: Option<String>,
}

impl Reading {
    pub fn event(&self) -> Event {
        Event::Settings(self.fault.clone().map_or_else(|| Ok(Box::new(self.files.clone())), Err))
    }
}

fn read(paths: &[PathBuf], known: &Files) -> Result<(Files, Vec<Warning>), String> {
    let mut documents = document::read_paths(paths).map_err(|cause| cause.to_string())?;
    documents.retain(|each| volcano::is_in(&each.value));
    let config::Loaded { config, warnings } = config::resolve(documents).map_err(|cause| cause.to_string())?;
    let files = config.volcano.given;
    // So looks a file that is being written, or that has lost its first key to a typo.
    if (known.policy.is_some() && files.policy.is_none()) || (known.discovery.is_some() && files.discovery.is_none()) {
        return Err(format!(
            "{}: Volcano's settings are no longer there",
            paths.iter().map(|path| document::name(path)).collect::<Vec<_>>().join(", ")
        ));
    }
    Ok((files, warnings))
}

pub fn follow(volcano: &Volcano, tasks: &mut JoinSet<Error>) -> watch::Receiver<Reading> {
    let (sender, reading) = watch::channel(Reading { files: volcano.given.clone(), fault: None });
    // A pipe can be read only once.
    let paths = Some(volcano.paths.clone()).filter(|paths| paths.iter().all(|path| path.is_file())).unwrap_or_default();
    if paths.is_empty() {
        return reading;
    }
    tasks.spawn(async move {
        let mut last = read(&paths, &sender.borrow().files);
        loop {
            tokio::time::sleep(POLL).await;
            let known = sender.borrow().files.clone();
            let outcome = read(&paths, &known);
            let is_missed = outcome.as_ref().is_ok_and(|(files, _)| *files != known);
            if std::mem::replace(&mut last, outcome.clone()) == outcome && !is_missed {
                continue;
            }
            sender.send_replace(match outcome {
                Ok((files, warnings)) => {
                    tracing::info!("read Volcano's settings again");
                    warnings.iter().for_each(|warning| tracing::warn!("{}", printable(&warning.to_string())));
                    Reading { files, fault: None }
                }
                Err(fault) => {
                    tracing::warn!("{}. The last good settings stay in force", printable(&fault));
                    Reading { files: known, fault: Some(fault) }
                }
            });
        }
    });
    reading
}
