//! Where a gang has failed to start, as its Workload or PodGroup records it.

use muster_api::kueue::Workload;
use muster_engine::{Name, Setback, Time};
use serde::{Deserialize, Serialize};

use crate::{meta, status};

/// More are not recorded, as a condition's message is short.
const MOST_NODES: usize = 100;
const MOST_FLAVORS: usize = 16;

/// What is recorded. Whoever can edit the object can write it, and it can only hold that one's own job back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    no_nodes_in: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flavors_taken_last: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes_taken_last: Vec<String>,
}

/// Adds to the end of a list that keeps only its latest entries.
fn push<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>, most: usize) {
    for each in more {
        list.retain(|old| *old != each);
        list.push(each);
        list.drain(..list.len().saturating_sub(most));
    }
}

impl Record {
    /// The reverse of [`Self::text`], after any words.
    pub fn parse(text: &str) -> Self {
        text.find('{').and_then(|start| serde_json::from_str(&text[start..]).ok()).unwrap_or_default()
    }

    /// That of a Workload.
    pub fn of(workload: &Workload) -> Self {
        status::condition(workload, status::SETBACK).map(|it| Self::parse(&it.message)).unwrap_or_default()
    }

    /// `None` if it is empty.
    pub fn text(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|_| *self != Self::default())
    }

    /// When it may wait for nodes anywhere again.
    pub fn expiry(&self) -> Option<Time> {
        meta::parse_time(self.until.as_ref()?)
    }

    /// As it stands at a time.
    pub fn at(&self, now: Time) -> Setback {
        let names = |list: &Vec<String>| list.iter().map(Name::from).collect();
        let flavors = self.no_nodes_in.iter().filter(|_| self.expiry() > Some(now)).map(names).collect();
        Setback { flavors, demoted: names(&self.flavors_taken_last), nodes: names(&self.nodes_taken_last) }
    }

    /// Notes a wait for nodes that began at `since`. What was ruled out then stays so, until every flavor has had its turn.
    pub fn no_nodes(&mut self, flavors: &[Vec<Name>], since: Time, until: Time) {
        if self.expiry() <= Some(since) {
            self.no_nodes_in.clear();
        }
        push(&mut self.no_nodes_in, flavors.iter().map(|it| it.iter().map(Name::to_string).collect()), MOST_FLAVORS);
        self.until = Some(meta::time_text(until));
    }

    /// Has some flavors taken after all others.
    pub fn demote<'a>(&mut self, flavors: impl Iterator<Item = &'a String>) {
        push(&mut self.flavors_taken_last, flavors.cloned(), MOST_FLAVORS);
    }

    /// The same of some nodes.
    pub fn avoid<'a>(&mut self, nodes: impl Iterator<Item = &'a Name>) {
        push(&mut self.nodes_taken_last, nodes.map(Name::to_string), MOST_NODES);
    }
}
