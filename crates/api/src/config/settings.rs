//! Strict reading of one document: the settings that count are taken out, and the rest must have a known shape.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::duration;
use crate::validation::FieldError;

pub(super) const UNKNOWN: &str = "unknown field";

/// The fields that an object may have.
pub(super) type Fields = &'static [(&'static str, Shape)];

/// What a setting that has no effect may look like.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Bool,
    Integer,
    Number,
    Text,
    Duration,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// A single setting with keys of the user's choice.
    Map(&'static Shape),
    /// A setting for each key of the user's choice.
    Switches,
    /// A setting for each field.
    Object(Fields),
}

/// The settings of a document that have not been taken yet.
pub(super) struct Settings(Value);

impl Settings {
    pub fn new(mut document: Value) -> Self {
        drop_nulls(&mut document);
        Self(document)
    }

    /// The names of the top-level fields.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    /// Removes and decodes the setting at `field` or `section.field`.
    pub fn take<T: DeserializeOwned>(&mut self, path: &str) -> Result<Option<T>, FieldError> {
        remove(&mut self.0, path).map(|value| decode(path, value)).transpose()
    }

    /// Removes and decodes a duration. YAML makes a number of a bare 0.
    pub fn take_duration(&mut self, path: &str) -> Result<Option<Duration>, FieldError> {
        let parse = |value: Value| duration::parse(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        remove(&mut self.0, path).map(parse).transpose().map_err(|cause| FieldError::new(path, cause))
    }

    /// Whether a section is there. One that is empty has no more to say, and is removed.
    pub fn take_section(&mut self, name: &str) -> bool {
        let Some(section) = self.0.get(name).and_then(Value::as_object) else { return false };
        if section.is_empty() {
            remove(&mut self.0, name);
        }
        true
    }

    /// Checks what is left against the known fields, and returns the path of each setting in it.
    pub fn finish(self, known: Fields) -> Result<Vec<String>, FieldError> {
        let mut paths = Vec::new();
        for (name, value) in self.0.as_object().into_iter().flatten() {
            Shape::Object(known).child(name, name)?.visit(name, value, &mut paths)?;
        }
        Ok(paths)
    }
}

/// To Kubernetes, a field that is null is absent.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// A section goes with its last field, lest it pass for a setting that has no effect.
fn remove(object: &mut Value, path: &str) -> Option<Value> {
    let fields = object.as_object_mut()?;
    let Some((name, rest)) = path.split_once('.') else { return fields.remove(path) };
    let section = fields.get_mut(name)?;
    let value = remove(section, rest);
    if section.as_object().is_some_and(|section| section.is_empty()) {
        fields.remove(name);
    }
    value
}

pub(super) fn decode<T: DeserializeOwned>(path: &str, value: Value) -> Result<T, FieldError> {
    let mut unknown = None;
    let mut note_unknown = |field: serde_ignored::Path<'_>| {
        unknown.get_or_insert_with(|| format!("{path}{}", spell(&field)));
    };
    let outcome = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note_unknown));
    // A misspelt field often causes a missing one, and is the more useful of the two to hear about.
    if let Some(field) = unknown {
        return Err(FieldError::new(field, UNKNOWN));
    }
    outcome
        .map_err(|error| FieldError::new(error.path().to_string().trim_start_matches('.'), error.inner()).under(path))
}

fn spell(path: &serde_ignored::Path<'_>) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", spell(parent)),
        Path::Map { parent, key } => format!("{}.{key}", spell(parent)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => spell(parent),
    }
}

impl Shape {
    /// Checks a value, and adds the paths of the settings that it amounts to.
    fn visit(self, path: &str, value: &Value, settings: &mut Vec<String>) -> Result<(), FieldError> {
        match (self, value) {
            (Self::Object(_) | Self::Switches, Value::Object(fields)) if !fields.is_empty() => {
                fields.iter().try_for_each(|(name, value)| {
                    let path = format!("{path}.{name}");
                    self.child(&path, name)?.visit(&path, value, settings)
                })
            }
            _ => self.check(path, value).map(|()| settings.push(path.to_owned())),
        }
    }

    fn check(self, path: &str, value: &Value) -> Result<(), FieldError> {
        match (self, value) {
            (Self::Bool, Value::Bool(_)) | (Self::Number, Value::Number(_)) | (Self::Text, Value::String(_)) => Ok(()),
            (Self::Integer, Value::Number(number)) if number.is_i64() => Ok(()),
            (Self::OneOf(choices), Value::String(text)) if choices.contains(&text.as_str()) => Ok(()),
            (Self::Duration, Value::String(text)) => {
                duration::parse(text).map(drop).map_err(|cause| FieldError::new(path, cause))
            }
            (Self::List(shape), Value::Array(items)) => {
                items.iter().enumerate().try_for_each(|(i, item)| shape.check(&format!("{path}[{i}]"), item))
            }
            (Self::Map(_) | Self::Switches | Self::Object(_), Value::Object(fields)) => {
                fields.iter().try_for_each(|(name, value)| {
                    let path = format!("{path}.{name}");
                    self.child(&path, name)?.check(&path, value)
                })
            }
            _ => Err(FieldError::new(path, format_args!("must be {}, not {value}", self.describe()))),
        }
    }

    /// The shape of the field `name`, which is found at `path`.
    fn child(self, path: &str, name: &str) -> Result<Self, FieldError> {
        let shape = match self {
            Self::Map(shape) => Some(*shape),
            Self::Switches => Some(Self::Bool),
            Self::Object(fields) => fields.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape),
            _ => None,
        };
        shape.ok_or_else(|| FieldError::new(path, UNKNOWN))
    }

    fn describe(self) -> String {
        match self {
            Self::Bool => "true or false".to_owned(),
            Self::Integer => "a whole number".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Duration => "a duration such as 90s".to_owned(),
            Self::OneOf(choices) => choices.join(" or "),
            Self::List(_) => "a list".to_owned(),
            Self::Map(_) | Self::Switches | Self::Object(_) => "an object".to_owned(),
        }
    }
}
