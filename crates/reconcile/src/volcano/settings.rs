//! Volcano's two files, from its ConfigMaps unless they are given as files.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::volcano::{Discovery, File, Files, Policy, Ufm};
use muster_api::keys::LAST_GOOD_POLICY;
use muster_api::validation::FieldError;
use muster_api::volcano::keys::ROOT_QUEUE;
use muster_translate::meta;
use muster_translate::wording::caveats;
use serde_json::Value;

use crate::journal::{Note, Tone};
use crate::{Key, Kind, Reconciler};

/// A longer file is not copied to an annotation.
const LONGEST_COPY: usize = 64 << 10;

#[derive(Default)]
pub struct Settings {
    given: Files,
    mapped: Files,
    text: Text,
    /// What is still to be logged about each ConfigMap.
    warnings: BTreeMap<File, String>,
    is_stale: bool,
    pub policy: Policy,
    pub discovery: Discovery,
}

/// The scheduler's file in its ConfigMap.
#[derive(Default, PartialEq)]
enum Text {
    #[default]
    Absent,
    /// The last that could be read.
    Good(String),
    /// None has been readable since this replica started.
    Broken,
}

impl Settings {
    pub fn new(given: Files) -> Self {
        Self { given, is_stale: true, ..Self::default() }
    }

    /// What the root Queue is to keep, so that a restart does not put a broken edit in force.
    pub fn copy<'a>(&'a self, stored: Option<&'a str>) -> Option<&'a str> {
        match &self.text {
            Text::Absent => None,
            Text::Good(text) => Some(&**text).filter(|text| text.len() <= LONGEST_COPY),
            Text::Broken => stored,
        }
    }
}

impl Reconciler {
    /// The Unified Fabric Manager to ask for [`Event::Ports`](crate::Event), as of the last [`Self::decide`].
    pub fn ufm(&self) -> Option<&Ufm> {
        self.volcano.settings.discovery.ufm.as_ref()
    }

    /// What the log should say about Volcano's ConfigMaps, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.volcano.settings.warnings).into_values().collect()
    }

    pub(crate) fn set_volcano_file(&mut self, file: File, map: Option<(&ObjectMeta, &Value)>) {
        let settings = &mut self.volcano.settings;
        settings.is_stale = true;
        let Some((metadata, map)) = map else {
            match file {
                File::Scheduler => (settings.mapped.policy, settings.text) = (None, Text::Absent),
                File::Controller => settings.mapped.discovery = None,
            }
            return;
        };
        let text = match (file.text_in(map), file) {
            (None, File::Scheduler) => Err(FieldError::new(format_args!("data[{}]", file.key()), "is required")),
            (text, _) => Ok(text.unwrap_or_default()),
        };
        let outcome = text.and_then(|text| Ok((text, settings.mapped.read(file, text)?)));
        match (&outcome, file) {
            (Ok((text, _)), File::Scheduler) => settings.text = Text::Good((*text).to_owned()),
            (Err(_), File::Scheduler) if settings.text == Text::Absent => settings.text = Text::Broken,
            _ => {}
        }
        let is_overridden = match file {
            File::Scheduler => settings.given.policy.is_some(),
            File::Controller => settings.given.discovery.is_some(),
        };
        let (reason, message) = match outcome {
            _ if is_overridden => ("Overridden", "It has no effect, as a file was given in its place".to_owned()),
            Err(fault) => ("InvalidConfiguration", format!("{fault}. The last good settings stay in force")),
            Ok((_, inert)) if inert.is_empty() => return drop(settings.warnings.remove(&file)),
            Ok((_, inert)) => ("Unsupported", format!("It is in force{}", caveats(&inert))),
        };
        settings.warnings.insert(file, format!("{}: {message}", Kind::ConfigMap.at(&Key::of(metadata))));
        self.journal.record(Note::new(Kind::ConfigMap, metadata, Tone::Warning, reason, message), self.now);
    }

    /// A file has no object to tell of its fault, so the root Queue does.
    pub(crate) fn set_volcano_files(&mut self, files: Result<Box<Files>, String>) {
        match (files, self.volcano.queues.get(ROOT_QUEUE)) {
            (Ok(files), _) => (self.volcano.settings.given, self.volcano.settings.is_stale) = (*files, true),
            (Err(fault), Some(root)) => {
                let message = format!("{fault}. The last good settings stay in force");
                let note = Note::new(Kind::Queue, &root.metadata, Tone::Warning, "InvalidConfiguration", message);
                self.journal.record(note, self.now);
            }
            (Err(_), None) => {}
        }
    }

    pub(super) fn observe_settings(&mut self) {
        let Settings { given, mapped, text, is_stale, policy, discovery, .. } = &mut self.volcano.settings;
        if !std::mem::take(is_stale) {
            return;
        }
        let copy =
            self.volcano.queues.get(ROOT_QUEUE).and_then(|root| meta::annotation(&root.metadata, LAST_GOOD_POLICY));
        if let Some(copy) = copy.filter(|_| *text == Text::Broken) {
            // Should that be broken too, there is only the default.
            _ = mapped.read(File::Scheduler, copy);
        }
        *policy = given.policy.as_ref().or(mapped.policy.as_ref()).cloned().unwrap_or_default();
        *discovery = given.discovery.as_ref().or(mapped.discovery.as_ref()).cloned().unwrap_or_default();
        if self.store.scoring.as_mut().is_some_and(|old| std::mem::replace(old, policy.scoring.clone()) != *old) {
            let scored = self.pods.within(None).filter(|(_, pod)| pod.facts.names_volcano());
            self.stale_pods.extend(scored.map(|(key, _)| key.clone()));
            self.stale_workloads.extend(self.entries.keys().cloned());
        }
        (self.volcano.queues.is_stale, self.volcano.network.is_stale) = (true, true);
        self.revisit_groups(None);
    }
}
