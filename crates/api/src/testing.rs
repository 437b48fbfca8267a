//! Helpers for this crate's tests.

use serde::de::DeserializeOwned;

use crate::document;
use crate::validation::FieldError;

/// Decodes one YAML document.
pub(crate) fn yaml<T: DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(document::parse("test", text.as_bytes()).unwrap().remove(0).value).unwrap()
}

/// Asserts that the faults, in order and as displayed, start with the expected texts.
#[track_caller]
pub(crate) fn assert_faults(faults: Vec<FieldError>, expected: &[&str]) {
    let faults: Vec<_> = faults.iter().map(ToString::to_string).collect();
    let agree =
        faults.len() == expected.len() && faults.iter().zip(expected).all(|(got, start)| got.starts_with(start));
    assert!(agree, "got {faults:#?}\nexpected {expected:#?}");
}
