//! Volcano's two configuration files, and the ConfigMaps that hold them.

mod discovery;
mod scheduler;
mod scoring;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde_json::Value;

pub use self::discovery::{Discovery, Ufm};
pub use self::scheduler::{Action, NodeGroupPolicy, Policy, Quota};
pub use self::scoring::{Proportion, Scoring, Strategy, StrategyFit};
use super::settings::Settings;
use crate::document;
use crate::validation::FieldError;

/// Where Volcano is installed, and what files stand in for its ConfigMaps.
#[derive(Clone, Debug, PartialEq)]
pub struct Volcano {
    /// Its namespace.
    pub namespace: String,
    /// The name of its Helm release, with which those of its objects begin.
    pub release: String,
    /// What files say. It overrides the ConfigMaps.
    pub given: Files,
    /// Those files, in order.
    pub paths: Vec<PathBuf>,
}

impl Default for Volcano {
    fn default() -> Self {
        let (namespace, release) = ("volcano-system".to_owned(), "volcano".to_owned());
        Self { namespace, release, given: Files::default(), paths: Vec::new() }
    }
}

impl Volcano {
    /// The name of the ConfigMap that holds a file.
    pub fn config_map(&self, file: File) -> String {
        format!("{}-{}-configmap", self.release, file.component())
    }
}

/// One of the two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// That of the scheduler.
    Scheduler,
    /// That of the controllers.
    Controller,
}

impl File {
    /// Both.
    pub const BOTH: [Self; 2] = [Self::Scheduler, Self::Controller];

    fn component(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Controller => "controller",
        }
    }

    /// Its key in its ConfigMap.
    pub fn key(self) -> String {
        format!("volcano-{}.conf", self.component())
    }

    /// Its text, if a ConfigMap has it.
    pub fn text_in(self, config_map: &Value) -> Option<&str> {
        config_map["data"][self.key()].as_str()
    }

    /// Which of them a document with no kind is, if either.
    pub fn of_bare(document: &Value) -> Option<Self> {
        let has = |field| document.get(field).is_some();
        match () {
            () if has("kind") || has("apiVersion") => None,
            () if has("actions") || has("tiers") => Some(Self::Scheduler),
            () => has("networkTopologyDiscovery").then_some(Self::Controller),
        }
    }
}

/// What the files say, of those that there are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    /// The scheduler's.
    pub policy: Option<Policy>,
    /// The controllers'.
    pub discovery: Option<Discovery>,
}

impl Files {
    /// Replaces one file, unless its text has a fault. Returns the settings that have no effect.
    pub fn read(&mut self, file: File, text: &str) -> Result<Vec<String>, FieldError> {
        let key = file.key();
        let path = format!("data[{key}]");
        let mut documents = document::parse(&key, text.as_bytes()).map_err(|cause| FieldError::new(&path, cause))?;
        match (documents.pop(), file) {
            _ if !documents.is_empty() => Err(FieldError::new(path, "must be one YAML document")),
            (None, File::Scheduler) => Err(FieldError::new(path, "is empty")),
            (document, _) => {
                let value = document.map(|document| document.value).unwrap_or_default();
                self.set(file, value).map_err(|fault| fault.under(&path))
            }
        }
    }

    fn set(&mut self, file: File, document: Value) -> Result<Vec<String>, FieldError> {
        let (settings, mut inert) = (Settings::new(document), Vec::new());
        match file {
            File::Scheduler => self.policy = Some(scheduler::read(settings, &mut inert)?),
            File::Controller => self.discovery = Some(discovery::read(settings, &mut inert)?),
        }
        Ok(inert)
    }

    /// `None` unless a document is one of the files, or a ConfigMap with one.
    pub(super) fn apply(&mut self, document: &Value) -> Option<Result<Vec<String>, FieldError>> {
        if let Some(file) = File::of_bare(document) {
            return Some(self.set(file, document.clone()));
        }
        let texts = File::BOTH.into_iter().filter_map(|file| Some((file, file.text_in(document)?)));
        let outcomes: Vec<_> = texts.map(|(file, text)| self.read(file, text)).collect();
        (!outcomes.is_empty()).then(|| outcomes.into_iter().collect::<Result<Vec<_>, _>>().map(|all| all.concat()))
    }
}

/// Whether a document is one of the files, or a ConfigMap with one.
pub fn is_in(document: &Value) -> bool {
    File::of_bare(document).is_some() || File::BOTH.iter().any(|file| file.text_in(document).is_some())
}
