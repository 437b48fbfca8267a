//! Kubernetes Events. They are best effort, and wait for a lull so that they never slow a job's start.

use std::collections::VecDeque;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::SCHEDULER_NAME;
use muster_engine::Time;
use muster_translate::meta;
use serde_json::json;

use crate::{Action, Key, Kind, Target, Write};

/// Past this many, the oldest are dropped.
const BACKLOG: usize = 10_000;
const LULL: Duration = Duration::from_millis(250);
/// Where no lull comes, events are written anyway once they are this old.
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const AT_ONCE: usize = 4;
const LONGEST_MESSAGE: usize = 1024;
/// Leaves room for a suffix within the limit on names.
const LONGEST_STEM: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Tone {
    Normal,
    Warning,
}

/// An event to record.
pub struct Note {
    about: Target,
    uid: Option<String>,
    tone: Tone,
    reason: String,
    message: String,
}

impl Note {
    pub fn new(kind: Kind, metadata: &ObjectMeta, tone: Tone, reason: &str, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        Self { about: kind.at(&Key::of(metadata)), uid: metadata.uid.clone(), tone, reason: reason.to_owned(), message }
    }
}

#[derive(Default)]
pub struct Journal {
    backlog: VecDeque<(Time, Note)>,
    quiet_from: Time,
    under_way: usize,
    written: u64,
}

impl Journal {
    pub fn record(&mut self, note: Note, now: Time) {
        if self.backlog.len() == BACKLOG {
            self.backlog.pop_front();
        }
        self.backlog.push_back((now, note));
    }

    /// Drops what was noted long before this replica began to lead, which the leader of that time has recorded.
    pub fn drop_old(&mut self, now: Time) {
        self.backlog.retain(|(time, _)| now.since(*time) < LONGEST_DELAY);
    }

    /// Notes that an urgent write was made.
    pub fn give_way(&mut self, now: Time) {
        self.quiet_from = self.quiet_from.max(now + LULL);
    }

    pub fn next_due(&self) -> Option<Time> {
        let (oldest, _) = self.backlog.front().filter(|_| self.under_way < AT_ONCE)?;
        Some(self.quiet_from.min(*oldest + LONGEST_DELAY))
    }

    pub fn next_write(&mut self, now: Time) -> Option<Write> {
        self.next_due().filter(|due| *due <= now)?;
        let (time, Note { about, uid, tone, reason, message }) = self.backlog.pop_front()?;
        (self.under_way, self.written) = (self.under_way + 1, self.written + 1);
        let Target { kind, key } = about;
        let stem = key.name[..key.name.floor_char_boundary(LONGEST_STEM)].trim_end_matches(['-', '.']);
        let name = format!("{stem}.{:x}{:06x}", time.0, self.written);
        let namespace = if key.namespace.is_empty() { "default" } else { &key.namespace };
        let (names, time) = (kind.names(), meta::wire_time(time));
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": namespace},
            "involvedObject": {
                "apiVersion": names.api_version, "kind": names.kind, "namespace": &*key.namespace, "name": &*key.name, "uid": uid,
            },
            "type": format!("{tone:?}"),
            "reason": reason,
            "message": message,
            "source": {"component": SCHEDULER_NAME},
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        });
        Some(Write { target: Kind::Event.at(&Key::new(namespace, &name)), action: Action::Create(event) })
    }

    pub fn land(&mut self) {
        self.under_way = self.under_way.saturating_sub(1);
    }
}
