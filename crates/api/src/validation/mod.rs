//! What is wrong with an object, field by field.

pub(crate) mod syntax;

use std::collections::HashSet;
use std::fmt::Display;

/// One fault of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct FieldError {
    /// The path to the field, such as `spec.podSets[0].count` or `metadata.labels[app]`.
    pub field: String,
    /// What is wrong with it.
    pub cause: String,
}

impl FieldError {
    /// A fault at a path.
    pub fn new(field: impl Display, cause: impl Display) -> Self {
        Self { field: field.to_string(), cause: cause.to_string() }
    }

    /// Prefixes a relative path with the path of what it is relative to.
    #[must_use]
    pub fn under(self, parent: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        Self { field: format!("{parent}{dot}{}", self.field), cause: self.cause }
    }
}

/// The checks that a kind needs beyond those of its CRD's schema.
pub trait Validate {
    /// The faults of the object as it stands.
    fn faults(&self) -> Vec<FieldError>;

    /// The differences from an earlier version that an update may not make.
    fn forbidden_changes(&self, _old: &Self) -> Vec<FieldError> {
        Vec::new()
    }

    /// Why the object should be refused, on creation or as an update of `old`.
    ///
    /// Faults that `old` already had are left out, so that a stored object can always be mended bit by bit, or have
    /// its finalizers removed.
    fn validate(&self, old: Option<&Self>) -> Vec<FieldError> {
        let mut faults = self.faults();
        let Some(old) = old else { return faults };
        if !faults.is_empty() {
            let inherited: HashSet<_> = old.faults().into_iter().collect();
            faults.retain(|fault| !inherited.contains(fault));
        }
        faults.extend(self.forbidden_changes(old));
        faults
    }
}

/// Collects faults. A path is only formatted when there is one.
#[derive(Default)]
pub(crate) struct Faults(Vec<FieldError>);

impl Faults {
    pub fn push(&mut self, fault: FieldError) {
        self.0.push(fault);
    }

    pub fn add(&mut self, field: impl Display, cause: impl Display) {
        self.push(FieldError::new(field, cause));
    }

    /// Records a failure, or passes on the value.
    pub fn check<T>(&mut self, field: impl Display, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|cause| self.add(field, cause)).ok()
    }

    /// Takes in faults whose paths are relative to `parent`.
    pub fn nest(&mut self, parent: impl Display, faults: Vec<FieldError>) {
        self.0.extend(faults.into_iter().map(|fault| fault.under(&parent.to_string())));
    }

    pub fn into_vec(self) -> Vec<FieldError> {
        self.0
    }
}

/// Whether a text could be the name of an object.
pub fn is_object_name(text: &str) -> bool {
    syntax::object_name(text).is_ok()
}

/// Whether it could be that of a host or a volume.
pub fn is_dns_label(text: &str) -> bool {
    syntax::dns_label(text).is_ok()
}
