//! Kubernetes' rules for names, labels, selectors, taints and tolerations.
//!
//! Functions that return a list of faults give paths relative to their argument.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Taint, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{Faults, FieldError};
use crate::quantity::Quantity;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// A value that breaks a rule.
#[derive(Debug, thiserror::Error)]
#[error("must be {expected}, not {found:?}")]
pub(crate) struct Mismatch {
    expected: &'static str,
    found: String,
}

fn require(holds: bool, expected: &'static str, found: &str) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(Mismatch { expected, found: found.to_owned() }) }
}

/// Whether the text starts and ends with an `edge` character and has only those and `inner` ones between.
fn is_word(text: &str, edge: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inner.contains(c))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

pub(crate) fn dns_label(text: &str) -> Result<(), Mismatch> {
    let expected = "up to 63 lower-case letters, digits and '-', with a letter or digit at each end";
    require(text.len() <= 63 && is_dns_part(text), expected, text)
}

pub(crate) fn object_name(text: &str) -> Result<(), Mismatch> {
    let expected = "a name of up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
    require(is_subdomain(text), expected, text)
}

/// The syntax of label keys, which resource names share.
pub(crate) fn qualified_name(text: &str) -> Result<(), Mismatch> {
    let expected = "an optional domain and '/', then up to 63 letters, digits, '-', '_' and '.', \
                    with a letter or digit at each end";
    let holds = match text.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_word(name),
        None => is_label_word(text),
    };
    require(holds, expected, text)
}

pub(crate) fn label_value(text: &str) -> Result<(), Mismatch> {
    let expected = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    require(text.is_empty() || is_label_word(text), expected, text)
}

/// The name of a controller, such as `example.com/budget`.
pub(crate) fn controller_name(text: &str) -> Result<(), Mismatch> {
    let is_path = |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c));
    let holds =
        text.split_once('/').is_some_and(|(host, path)| is_subdomain(host) && !path.is_empty() && is_path(path));
    require(holds && text.len() <= 63, "a domain, '/' and a path, of up to 63 characters together", text)
}

/// Takes the spellings that Go's `strconv.ParseBool` does.
pub(crate) fn boolean(text: &str) -> Result<bool, Mismatch> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(Mismatch { expected: "true or false", found: text.to_owned() }),
    }
}

pub(crate) fn positive_integer(text: &str) -> Result<i32, Mismatch> {
    let mismatch = || Mismatch { expected: "a whole number from 1 to 2147483647", found: text.to_owned() };
    text.parse().ok().filter(|number| *number > 0).ok_or_else(mismatch)
}

pub(crate) fn not_negative(quantity: Quantity) -> Result<(), Mismatch> {
    if quantity.is_negative() { Err(Mismatch { expected: "0 or more", found: quantity.to_string() }) } else { Ok(()) }
}

fn taint_effect(text: &str) -> Result<(), Mismatch> {
    let holds = matches!(text, "NoSchedule" | "PreferNoSchedule" | "NoExecute");
    require(holds, "NoSchedule, PreferNoSchedule or NoExecute", text)
}

pub(crate) fn labels(labels: &BTreeMap<String, String>) -> Vec<FieldError> {
    let mut faults = Faults::default();
    for (key, value) in labels {
        faults.check(format_args!("[{key}]"), qualified_name(key).and_then(|()| label_value(value)));
    }
    faults.into_vec()
}

pub(crate) fn annotations(annotations: &BTreeMap<String, String>) -> Vec<FieldError> {
    let mut faults = Faults::default();
    for key in annotations.keys() {
        faults.check(format_args!("[{key}]"), qualified_name(&key.to_ascii_lowercase()));
    }
    if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        faults.add("", format_args!("must not exceed {MAX_ANNOTATION_BYTES} bytes"));
    }
    faults.into_vec()
}

pub(crate) fn selector(selector: &LabelSelector) -> Vec<FieldError> {
    let mut faults = Faults::default();
    faults.nest("matchLabels", selector.match_labels.as_ref().map(labels).unwrap_or_default());
    for (i, requirement) in selector.match_expressions.iter().flatten().enumerate() {
        let at = format_args!("matchExpressions[{i}]");
        let (operator, values) = (requirement.operator.as_str(), requirement.values.as_deref().unwrap_or_default());
        faults.check(format_args!("{at}.key"), qualified_name(&requirement.key));
        match (operator, values) {
            ("In" | "NotIn", [_, ..]) | ("Exists" | "DoesNotExist", []) => {}
            ("In" | "NotIn", _) => faults.add(format_args!("{at}.values"), format_args!("{operator} needs a value")),
            ("Exists" | "DoesNotExist", _) => {
                faults.add(format_args!("{at}.values"), format_args!("{operator} takes no values"));
            }
            _ => faults.add(
                format_args!("{at}.operator"),
                format_args!("must be In, NotIn, Exists or DoesNotExist, not {operator:?}"),
            ),
        }
        for (j, value) in values.iter().enumerate() {
            faults.check(format_args!("{at}.values[{j}]"), label_value(value));
        }
    }
    faults.into_vec()
}

pub(crate) fn taints(taints: &[Taint]) -> Vec<FieldError> {
    let mut faults = Faults::default();
    let mut seen = BTreeSet::new();
    for (i, taint) in taints.iter().enumerate() {
        faults.check(format_args!("[{i}].key"), qualified_name(&taint.key));
        faults.check(format_args!("[{i}].value"), label_value(taint.value.as_deref().unwrap_or_default()));
        faults.check(format_args!("[{i}].effect"), taint_effect(&taint.effect));
        if !seen.insert((&taint.key, &taint.effect)) {
            faults.add(format_args!("[{i}]"), "repeats the key and effect of an earlier taint");
        }
    }
    faults.into_vec()
}

pub(crate) fn tolerations(tolerations: &[Toleration]) -> Vec<FieldError> {
    let mut faults = Faults::default();
    for (i, toleration) in tolerations.iter().enumerate() {
        let [key, operator, value, effect] =
            [&toleration.key, &toleration.operator, &toleration.value, &toleration.effect]
                .map(|field| field.as_deref().unwrap_or_default());
        if !key.is_empty() {
            faults.check(format_args!("[{i}].key"), qualified_name(key));
        }
        let (field, outcome) = match operator {
            "Exists" => ("value", require(value.is_empty(), "empty when the operator is Exists", value)),
            _ if key.is_empty() => ("operator", require(false, "Exists when there is no key", operator)),
            "" | "Equal" => ("value", label_value(value)),
            _ => ("operator", require(false, "Equal or Exists", operator)),
        };
        faults.check(format_args!("[{i}].{field}"), outcome);
        if toleration.toleration_seconds.is_some() {
            let outcome = require(effect == "NoExecute", "NoExecute when tolerationSeconds is set", effect);
            faults.check(format_args!("[{i}].effect"), outcome);
        } else if !effect.is_empty() {
            faults.check(format_args!("[{i}].effect"), taint_effect(effect));
        }
    }
    faults.into_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_faults, yaml};

    #[test]
    fn tells_names_from_other_text() {
        for name in ["cpu", "nvidia.com/mig-1g.5gb", "huawei.com/Ascend910", "a_b"] {
            assert!(qualified_name(name).is_ok(), "{name}");
        }
        for name in ["", "/gpu", "a/", "a/b/c", "Example.com/gpu", "-a", "a b", "é", &"x".repeat(64)] {
            assert!(qualified_name(name).is_err(), "{name}");
        }
        assert!(object_name("team-a.gpu").is_ok());
        for name in ["", "Team", "a..b", "a.-b", "a_b", &"x".repeat(254)] {
            assert!(object_name(name).is_err(), "{name}");
        }
    }

    #[test]
    fn checks_each_part_of_a_selector() {
        let text = "
            matchLabels: {team: 'a b'}
            matchExpressions:
            - {key: a, operator: In, values: [x]}
            - {key: a, operator: NotIn}
            - {key: a, operator: Exists, values: [x]}
            - {key: '?', operator: Like}";
        let expected = [
            "matchLabels[team]: must be up to 63",
            "matchExpressions[1].values: NotIn needs a value",
            "matchExpressions[2].values: Exists takes no values",
            "matchExpressions[3].key: ",
            "matchExpressions[3].operator: must be In, NotIn, Exists or DoesNotExist, not \"Like\"",
        ];
        assert_faults(selector(&yaml(text)), &expected);
    }
}
