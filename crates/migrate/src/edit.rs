//! The smallest edit that turns one value into another. It knows neither the kinds nor the text.

use serde_json::{Map, Value};

/// What a difference between two values cannot show.
pub struct Hints {
    /// Keys that stand for one another, in either direction.
    pub renamed: &'static [(&'static str, &'static str)],
    /// Keys that only wrap a mapping, and that one version lacks.
    pub wrappers: &'static [&'static str],
    /// Keys that may be new in a mapping whose other members stay.
    pub added: &'static [&'static str],
}

/// What to do with a value.
#[derive(Debug, PartialEq)]
pub enum Edit<'a> {
    /// Write this instead.
    Replace(&'a Value),
    /// Change some of its members, and leave the others.
    Members(Vec<(Member<'a>, Fate<'a>)>),
    /// The same, and add these to a mapping.
    Extend(Vec<(Member<'a>, Fate<'a>)>, Vec<(&'a String, &'a Value)>),
    /// Put the mapping that is its only member in its place, and edit that.
    Unwrap(Option<Box<Self>>),
    /// Edit it, and put it under a key.
    Wrap(&'a str, Option<Box<Self>>),
}

/// A member of a mapping or a sequence, as it was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Member<'a> {
    Key(&'a str),
    Index(usize),
}

/// What becomes of a member.
#[derive(Debug, PartialEq)]
pub enum Fate<'a> {
    Removed,
    Edited(Edit<'a>),
    Renamed(&'a str, Option<Edit<'a>>),
}

impl Hints {
    /// `None` if the values are equal.
    pub fn diff<'a>(&self, old: &'a Value, new: &'a Value) -> Option<Edit<'a>> {
        let finer = match (old, new) {
            _ if old == new => return None,
            (Value::Object(before), Value::Object(after)) if !after.is_empty() => {
                match (self.wrapped(before), self.wrapped(after)) {
                    (Some((_, inner)), None) => Some(Edit::Unwrap(self.diff(inner, new).map(Box::new))),
                    (None, Some((key, inner))) => Some(Edit::Wrap(key, self.diff(old, inner).map(Box::new))),
                    _ => self.mappings(before, after),
                }
            }
            (Value::Array(before), Value::Array(after)) if !after.is_empty() => self.sequences(before, after),
            _ => None,
        };
        finer.or(Some(Edit::Replace(new)))
    }

    fn wrapped<'a>(&self, fields: &'a Map<String, Value>) -> Option<(&'a str, &'a Value)> {
        let (key, inner) = fields.iter().next().filter(|_| fields.len() == 1)?;
        (self.wrappers.contains(&key.as_str()) && inner.is_object()).then_some((key, inner))
    }

    /// `None` if a key is wholly new, and not one that may be added.
    fn mappings<'a>(&self, old: &'a Map<String, Value>, new: &'a Map<String, Value>) -> Option<Edit<'a>> {
        let mut added: Vec<_> = new.iter().filter(|(key, _)| !old.contains_key(*key)).collect();
        let mut fates = Vec::new();
        for (key, before) in old {
            let is_successor = |(name, after): &(&String, &Value)| {
                (*after == before && !self.added.contains(&name.as_str()))
                    || self.renamed.iter().any(|&pair| pair == (key, name) || pair == (name, key))
            };
            let fate = match (new.get(key), added.iter().position(is_successor)) {
                (Some(after), _) => self.diff(before, after).map(Fate::Edited),
                (None, Some(at)) => {
                    let (name, after) = added.remove(at);
                    Some(Fate::Renamed(name, self.diff(before, after)))
                }
                (None, None) => Some(Fate::Removed),
            };
            fates.extend(fate.map(|fate| (Member::Key(key), fate)));
        }
        if added.is_empty() {
            return Some(Edit::Members(fates));
        }
        let has_anchor = old.keys().any(|key| new.contains_key(key));
        (has_anchor && added.iter().all(|(key, _)| self.added.contains(&key.as_str())))
            .then_some(Edit::Extend(fates, added))
    }

    /// `None` if it has grown. Where it has shrunk, items are told by their `name`, as in Kubernetes' own lists.
    fn sequences<'a>(&self, old: &'a [Value], new: &'a [Value]) -> Option<Edit<'a>> {
        let mut surplus = old.len().checked_sub(new.len())?;
        let mut remaining = new.iter().peekable();
        let mut fates = Vec::new();
        for (index, before) in old.iter().enumerate() {
            let fate = match remaining.next_if(|after| surplus == 0 || after["name"] == before["name"]) {
                Some(after) => self.diff(before, after).map(Fate::Edited),
                None => {
                    surplus -= 1;
                    Some(Fate::Removed)
                }
            };
            fates.extend(fate.map(|fate| (Member::Index(index), fate)));
        }
        Some(Edit::Members(fates))
    }
}
