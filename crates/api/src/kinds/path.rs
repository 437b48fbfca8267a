//! The way to a field of an object.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::{Map, Value};

const ANY: &str = "*";
const MAX_STEPS: usize = 32;

/// Field names joined by dots, with `[0]` for a place in a list and `*` for every item of a list or a map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Path(Vec<String>);

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let steps: Vec<String> = text.replace('[', ".").replace(']', "").split('.').map(str::to_owned).collect();
        let is_step = |step: &String| {
            step == ANY
                || (!step.is_empty() && step.chars().all(|each| each.is_ascii_alphanumeric() || "-_".contains(each)))
        };
        if steps.len() <= MAX_STEPS && steps.iter().all(is_step) {
            Ok(Self(steps))
        } else {
            Err(format!("must be a path such as spec.workers[0].template, not {text:?}"))
        }
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step.parse::<usize>() {
            _ if position == 0 => f.write_str(step),
            Ok(_) => write!(f, "[{step}]"),
            Err(_) => write!(f, ".{step}"),
        })
    }
}

impl Path {
    /// The path with these steps, as they are.
    pub fn of<const N: usize>(steps: [&str; N]) -> Self {
        Self(steps.map(str::to_owned).into())
    }

    /// One step further.
    #[must_use]
    pub fn then(&self, step: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([step.to_string()]).collect())
    }

    /// On along another path.
    #[must_use]
    pub fn join(&self, rest: &Self) -> Self {
        Self([&self.0[..], &rest.0].concat())
    }

    /// The field of this name in the same map.
    pub fn beside(&self, name: &str) -> Self {
        self.first(self.0.len().saturating_sub(1)).then(name)
    }

    /// Its first steps.
    #[must_use]
    pub fn first(&self, steps: usize) -> Self {
        Self(self.0.iter().take(steps).cloned().collect())
    }

    /// Whether it names one field.
    pub(super) fn is_definite(&self) -> bool {
        !self.0.iter().any(|step| step == ANY)
    }

    /// The field, which is null if it is absent.
    pub fn get<'a>(&self, object: &'a Value) -> &'a Value {
        self.0.iter().fold(object, |value, step| child(value, step))
    }

    /// Every field that it names.
    pub fn all<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        let children = |value: &'a Value, step: &str| match value {
            Value::Array(items) if step == ANY => items.iter().collect(),
            Value::Object(fields) if step == ANY => fields.values().collect(),
            _ => vec![child(value, step)],
        };
        self.0
            .iter()
            .fold(vec![object], |values, step| values.into_iter().flat_map(|each| children(each, step)).collect())
    }

    /// The way to each field that it names and that exists.
    pub fn expand(&self, object: &Value) -> Vec<Self> {
        let below = |path: Self, step: &str| match path.get(object) {
            Value::Array(items) if step == ANY => (0..items.len()).map(|index| path.then(index)).collect(),
            Value::Object(fields) if step == ANY => fields.keys().map(|name| path.then(name)).collect(),
            value => Vec::from_iter((!child(value, step).is_null()).then(|| path.then(step))),
        };
        self.0
            .iter()
            .fold(vec![Self::default()], |paths, step| paths.into_iter().flat_map(|it| below(it, step)).collect())
    }

    /// The name of the innermost item of a list or map on the way to a template, in lower case.
    pub fn item_name(&self, object: &Value) -> Option<String> {
        let last = self.0.iter().rposition(|step| !["spec", "template"].contains(&&**step))?;
        let item = self.first(last + 1).get(object);
        Some(item["name"].as_str().or(item["groupName"].as_str()).unwrap_or(&self.0[last]).to_lowercase())
    }

    /// Sets the field, making the maps on the way to it. Null removes it. What is in the way is left alone.
    pub fn set(&self, object: &mut Value, value: Value) {
        let Some((last, way)) = self.0.split_last() else { return };
        if *self.get(object) == value {
            return;
        }
        let Some(parent) = way.iter().try_fold(object, |parent, step| place(parent, step)) else { return };
        match (value, parent) {
            (Value::Null, Value::Object(fields)) => _ = fields.remove(last),
            (value, parent) => place(parent, last).into_iter().for_each(|field| field.clone_from(&value)),
        }
    }
}

fn child<'a>(value: &'a Value, step: &str) -> &'a Value {
    match step.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[step],
    }
}

fn place<'a>(parent: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    if parent.is_null() {
        *parent = Map::new().into();
    }
    match parent {
        Value::Object(fields) => Some(fields.entry(step).or_insert(Value::Null)),
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_reads_and_writes_through_lists_and_missing_maps() {
        let path = |text: &str| text.parse::<Path>().unwrap();
        let mut object = json!({"a": [{"n": 1}, {"n": 2}], "text": "x"});
        assert_eq!(path("a.*.n").all(&object), [1, 2]);
        assert_eq!(path("a[1].n").to_string(), "a[1].n");
        for (at, value) in
            [("a[1].b.c", json!(true)), ("a[0].n", Value::Null), ("a[7].n", json!(1)), ("text.n", json!(1))]
        {
            path(at).set(&mut object, value);
        }
        assert_eq!(object, json!({"a": [{}, {"n": 2, "b": {"c": true}}], "text": "x"}));
        assert!(["", "a..b", "/spec/a", "a b"].iter().all(|text| text.parse::<Path>().is_err()));
    }

    #[test]
    fn a_name_of_digits_is_shown_as_it_was_given() {
        for (text, shown) in [("1.a", "1.a"), ("a.007.b", "a[007].b")] {
            let path: Path = text.parse().unwrap();
            assert_eq!((path.to_string(), shown.parse()), (shown.to_owned(), Ok(path)));
        }
    }
}
