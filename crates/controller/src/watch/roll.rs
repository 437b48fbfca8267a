//! The objects that a watch has shown, so that those which a new list lacks can be reported as deleted.

use std::collections::HashMap;

use muster_reconcile::{Event, Key, Kind, Name, Target};

use crate::raw::Raw;

pub struct Roll {
    pub kind: Kind,
    present: HashMap<Key, Sighting>,
    /// While listing, those that have not turned up again yet.
    unconfirmed: HashMap<Key, Sighting>,
}

#[derive(Clone, PartialEq)]
struct Sighting {
    uid: Name,
    version: Option<u64>,
}

impl Roll {
    pub fn new(kind: Kind) -> Self {
        Self { kind, present: HashMap::new(), unconfirmed: HashMap::new() }
    }

    pub fn begin_list(&mut self) {
        self.unconfirmed.extend(self.present.drain());
    }

    pub fn end_list(&mut self) -> Vec<Event> {
        let vanished = std::mem::take(&mut self.unconfirmed).into_iter();
        vanished.map(|(key, last)| Event::Deleted(self.kind.at(&key), last.uid)).collect()
    }

    /// `None` if it is as it was, which spares a new list most of its cost.
    pub fn show(&mut self, object: &Raw) -> Option<Event> {
        let (key, sighting) = identify(object);
        let earlier = self.unconfirmed.remove(&key);
        self.present.insert(key.clone(), sighting.clone());
        if sighting.version.is_some() && earlier == Some(sighting) {
            return None;
        }
        Some(match self.kind.parse(&object.json) {
            Ok(object) => Event::Applied(object),
            Err(error) => {
                // The error may quote a value, so only those who can read the object's events get to see it.
                tracing::warn!("cannot read {}: see its events", Target { kind: self.kind, key });
                Event::Unreadable(self.kind, Box::new(object.metadata.clone()), error.to_string())
            }
        })
    }

    /// `None` if it was never shown.
    pub fn remove(&mut self, object: &Raw) -> Option<Event> {
        let (key, last) = self.present.remove_entry(&Key::of(&object.metadata))?;
        Some(Event::Deleted(self.kind.at(&key), last.uid))
    }
}

fn identify(Raw { metadata, .. }: &Raw) -> (Key, Sighting) {
    let version = metadata.resource_version.as_ref().and_then(|text| text.parse().ok());
    (Key::of(metadata), Sighting { uid: metadata.uid.as_deref().unwrap_or_default().into(), version })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(name: &str, version: u32) -> Raw {
        Raw::new(&json!({"metadata": {"name": name, "uid": name, "resourceVersion": version.to_string()}}).to_string())
            .unwrap()
    }

    fn list(roll: &mut Roll, objects: impl IntoIterator<Item = Raw>) -> Vec<String> {
        roll.begin_list();
        let shown: Vec<Event> = objects.into_iter().filter_map(|object| roll.show(&object)).collect();
        let tell = |event| match event {
            Event::Deleted(target, _) => format!("deleted {target}"),
            Event::Unreadable(..) => "unreadable".to_owned(),
            _ => "applied".to_owned(),
        };
        shown.into_iter().chain(roll.end_list()).map(tell).collect()
    }

    #[test]
    fn a_new_list_reports_what_changed_or_vanished_even_if_it_had_to_start_over() {
        let mut roll = Roll::new(Kind::Node);
        assert_eq!(list(&mut roll, [node("a", 1), node("b", 2), node("c", 3)]), ["applied"; 3]);
        roll.begin_list();
        assert!(roll.show(&node("b", 2)).is_none());

        assert_eq!(list(&mut roll, [node("a", 1), node("c", 4)]), ["applied", "deleted Node b"]);
    }

    #[test]
    fn an_unreadable_object_does_not_stop_the_list() {
        let broken = Raw::new(&json!({"metadata": {"name": "x"}, "spec": 7}).to_string()).unwrap();
        assert_eq!(list(&mut Roll::new(Kind::Node), [broken, node("a", 1)]), ["unreadable", "applied"]);
    }
}
