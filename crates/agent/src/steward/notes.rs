//! What users are told, in the log and as Events.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Display;

use muster_api::text::{clipped, printable};

use crate::tenant::Tenant;

/// Beyond these, which only wait while the API server is away, the oldest are only in the log.
const BACKLOG: usize = 128;
/// Of one topic at a time, so that one configuration cannot flood a cluster from every node.
const MOST_STANDING: usize = 16;
const LONGEST_MESSAGE: usize = 1024;

/// An Event's reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    InvalidConfiguration,
    InvalidAnnotation,
    Unsupported,
    CgroupUnreadable,
    CgroupUnwritable,
    Evicted,
    EvictionRefused,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum About {
    Node,
    Pod { namespace: String, name: String, uid: String },
}

impl About {
    pub fn pod(Tenant { metadata, .. }: &Tenant) -> Self {
        let [namespace, name, uid] =
            [&metadata.namespace, &metadata.name, &metadata.uid].map(|it| it.clone().unwrap_or_default());
        Self::Pod { namespace, name, uid }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub topic: Topic,
    pub about: About,
    pub message: String,
}

impl Note {
    pub fn new(topic: Topic, about: About, message: impl Display) -> Self {
        let message = message.to_string();
        Self { topic, about, message: printable(clipped(&message, LONGEST_MESSAGE)) }
    }
}

#[derive(Default)]
pub struct Notes {
    standing: BTreeMap<Topic, BTreeSet<Note>>,
    backlog: VecDeque<Note>,
}

impl Notes {
    pub fn record(&mut self, note: Note) {
        match &note.about {
            About::Node => tracing::warn!("{}", note.message),
            About::Pod { namespace, name, .. } => {
                tracing::warn!(pod = %format_args!("{namespace}/{name}"), "{}", note.message)
            }
        }
        if self.backlog.len() == BACKLOG {
            self.backlog.pop_front();
        }
        self.backlog.push_back(note);
    }

    /// Records those that did not hold the last time.
    pub fn set_standing(&mut self, topic: Topic, notes: Vec<Note>) {
        let (old, new) =
            (self.standing.remove(&topic).unwrap_or_default(), notes.into_iter().take(MOST_STANDING).collect());
        BTreeSet::difference(&new, &old).for_each(|note| self.record(note.clone()));
        self.standing.insert(topic, new);
    }

    pub fn next(&mut self) -> Option<Note> {
        self.backlog.pop_front()
    }
}
