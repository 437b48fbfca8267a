//! What other commands may ask of a manifest without changing it.

use std::path::Path;

use muster_api::document::Error;
use muster_api::upstream::{Edition, identify};
use serde_json::Value;

use crate::Target;
use crate::rules::{self, Groups, Inventory, Made};
use crate::text::{Source, mismatch};

/// A file's documents, and the line of each of their fields.
pub struct Layout {
    source: Source,
    line_breaks: Vec<usize>,
}

impl Layout {
    /// `name` is for errors.
    pub fn parse(name: &str, text: String) -> Result<Self, Error> {
        let ends_a_line = |(at, end): &(usize, &str)| *end == "\n" || !text[at + 1..].starts_with('\n');
        let line_breaks = text.match_indices(['\n', '\r']).filter(ends_a_line).map(|(at, _)| at).collect();
        Ok(Self { source: Source::parse(name, text)?, line_breaks })
    }

    /// Those that are mappings or sequences.
    pub fn documents(&self) -> impl Iterator<Item = &Value> {
        self.source.values()
    }

    /// The line of a field such as `spec.flavors[0].name` in one of the documents, or of as much of it as is written.
    pub fn line(&self, document: usize, field: &str) -> usize {
        let offset = self.source.locate(document, field).unwrap_or_default();
        self.line_breaks.partition_point(|at| *at < offset) + 1
    }
}

/// The first field of an object that Kubernetes 1.37 no longer takes, if there is one.
pub fn outdated_field(object: &Value) -> Option<String> {
    let target = match identify(object) {
        Some((Edition::V1Alpha3, _)) => Edition::V1Alpha3.version().parse().ok()?,
        _ => Target::default(),
    };
    let mut groups = Groups { inventory: &Inventory::default(), folder: Path::new(""), made: Made::default() };
    let converted = rules::convert(object, target, &mut groups);
    if converted.value != *object {
        return Some(mismatch(&converted.value, object).about.field);
    }
    converted.remarks.into_iter().find(|remark| remark.is_error()).map(|remark| remark.about.field)
}
