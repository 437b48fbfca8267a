//! What the user should know about the inputs.

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};

/// Of each kind, this many are kept and the rest are counted.
const KEPT: usize = 20;
const BROKEN_ROW: &str = "the row is broken";
const INVALID_OBJECT: &str = "the object is invalid";

/// Rows and objects that were left out, and warnings. Each is noted once, however many runs meet it.
#[derive(Debug, Default)]
pub struct Remarks {
    errors: IndexSet<String>,
    warnings: IndexSet<String>,
    unsaid_warnings: usize,
    /// By cause, how many were left out and where the first is.
    skipped: IndexMap<String, (u64, String)>,
}

impl Remarks {
    /// A row is left out because it is wrong.
    pub(crate) fn error(&mut self, place: impl Display, cause: impl Display) {
        self.refuse(BROKEN_ROW, place, cause);
    }

    /// The same of an object.
    pub(crate) fn invalid(&mut self, place: impl Display, cause: impl Display) {
        self.refuse(INVALID_OBJECT, place, cause);
    }

    fn refuse(&mut self, kind: &str, place: impl Display, cause: impl Display) {
        if self.errors.len() < KEPT {
            self.errors.insert(format!("{place}: {cause}"));
        }
        self.skip(kind, &place);
    }

    /// A row or object is left out by a rule.
    pub(crate) fn skip(&mut self, cause: &str, place: &impl Display) {
        match self.skipped.get_mut(cause) {
            Some((count, _)) => *count += 1,
            None => _ = self.skipped.insert(cause.to_owned(), (1, place.to_string())),
        }
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < KEPT {
            self.warnings.insert(warning);
        } else if !self.warnings.contains(&warning) {
            self.unsaid_warnings += 1;
        }
    }

    /// Takes in what was found in the objects of a run. Two runs share most objects, and those count once.
    pub(crate) fn absorb(&mut self, other: Self) {
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.unsaid_warnings = self.unsaid_warnings.max(other.unsaid_warnings);
        self.errors.extend(other.errors);
        for (cause, (count, first)) in other.skipped {
            let known = self.skipped.entry(cause).or_insert((0, first));
            known.0 = known.0.max(count);
        }
    }

    pub(crate) fn skipped(&self) -> impl Iterator<Item = (&str, u64)> {
        self.skipped.iter().map(|(cause, (count, _))| (&**cause, *count))
    }

    /// Whether anything was left out because it is wrong.
    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// All of it, a line each.
    pub fn lines(&self) -> Vec<String> {
        let more = |count: usize| (count > 0).then(|| format!("and {count} more"));
        let (wrong, skips): (Vec<_>, Vec<_>) =
            self.skipped.iter().partition(|(cause, _)| [BROKEN_ROW, INVALID_OBJECT].contains(&&***cause));
        let wrong: u64 = wrong.into_iter().map(|(_, (count, _))| count).sum();
        let errors = self.errors.iter().cloned().chain(more((wrong as usize).saturating_sub(self.errors.len())));
        let skips =
            skips.into_iter().map(|(cause, (count, first))| format!("{count} skipped, the first at {first}: {cause}"));
        let warnings = self.warnings.iter().cloned().chain(more(self.unsaid_warnings)).chain(skips);
        errors.map(|text| format!("error: {text}")).chain(warnings.map(|text| format!("warning: {text}"))).collect()
    }
}
