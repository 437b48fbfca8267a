//! The feature gates and API versions that Kubernetes 1.37 has lost, in the files of kind and kubeadm.

use std::collections::BTreeMap;

use muster_api::upstream::Edition;
use serde_json::{Map, Value};

use super::{Converted, HINTS};
use crate::Target;
use crate::report::{Remark, under};
use crate::text::Source;

const REMOVED_GATES: [&str; 2] = ["GangScheduling", "WorkloadAwarePreemption"];
const SUCCESSOR_GATE: &str = "GenericWorkload";
const REMOVED_VERSIONS: [Edition; 2] = [Edition::V1Alpha1, Edition::V1Alpha2];
/// Told by their kinds alone, as kind's patches have no `apiVersion`.
const KINDS: [&str; 5] = [
    "ClusterConfiguration",
    "InitConfiguration",
    "JoinConfiguration",
    "KubeletConfiguration",
    "KubeProxyConfiguration",
];
const PATCHES: &str = "kubeadmConfigPatches";

/// Leaves any other mapping alone.
pub fn convert(object: &mut Value, target: Target) -> Vec<Remark> {
    let is_kinds = object["apiVersion"].as_str().is_some_and(|version| version.starts_with("kind."));
    let is_configuration = is_kinds || KINDS.iter().any(|kind| object["kind"] == *kind);
    if is_configuration && target.is_of_1_37() { visit(object, target.edition()) } else { Vec::new() }
}

/// A set of switches, which is written as a mapping or as a flag.
#[derive(Clone, Copy)]
enum Switches {
    Gates,
    Versions(Edition),
}

/// What becomes of a switch.
#[derive(Clone, PartialEq)]
enum Verdict {
    Keep,
    Drop,
    Rename(String),
}

impl Switches {
    /// Those under a field's or a flag's name.
    fn named(name: &str, to: Edition) -> Option<Self> {
        match name {
            "featureGates" | "feature-gates" => Some(Self::Gates),
            "runtimeConfig" | "runtime-config" => Some(Self::Versions(to)),
            _ => None,
        }
    }

    /// The switch that a removed one is folded into. That of a version may name one resource.
    fn successor(self, name: &str) -> Option<String> {
        let Self::Versions(to) = self else { return REMOVED_GATES.contains(&name).then(|| SUCCESSOR_GATE.to_owned()) };
        let resource = REMOVED_VERSIONS.iter().find_map(|edition| name.strip_prefix(edition.api_version()))?;
        (resource.is_empty() || resource.starts_with('/')).then(|| format!("{}{resource}", to.api_version()))
    }

    /// A verdict for each name and value. The first removed switch that is on becomes its successor, if that is absent.
    fn judge(self, switches: &[(&str, String)], remarks: &mut Vec<Remark>) -> Vec<Verdict> {
        let mut states: BTreeMap<_, _> =
            switches.iter().map(|(name, value)| ((*name).to_owned(), is_on(value))).collect();
        let mut verdicts = vec![Verdict::Keep; switches.len()];
        for ((name, value), verdict) in switches.iter().zip(&mut verdicts) {
            let Some(successor) = self.successor(name) else { continue };
            *verdict = Verdict::Drop;
            match (is_on(value), states.get(&successor)) {
                (None, _) => remarks.push(Remark::error(name, "must be true or false")),
                (Some(true), Some(Some(false))) => {
                    let cause = format!("is on, but {successor}, which replaces it, is off: make them agree");
                    remarks.push(Remark::error(name, cause));
                }
                (Some(true), None) => {
                    states.insert(successor.clone(), Some(true));
                    *verdict = Verdict::Rename(successor);
                }
                _ => {}
            }
        }
        if states.get(SUCCESSOR_GATE) == Some(&Some(true)) {
            let overruled = REMOVED_GATES.iter().filter(|gate| states.get(**gate) == Some(&Some(false)));
            let cause = format!("was off, but in Kubernetes 1.37 {SUCCESSOR_GATE} turns it on");
            remarks.extend(overruled.map(|gate| Remark::warning(gate, &cause)));
        }
        verdicts
    }

    fn fold_mapping(self, fields: &mut Map<String, Value>) -> Vec<Remark> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let switches: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), text(value))).collect();
        let mut remarks = Vec::new();
        let verdicts = self.judge(&switches, &mut remarks);
        for ((name, value), verdict) in std::mem::take(fields).into_iter().zip(verdicts) {
            match verdict {
                Verdict::Keep => _ = fields.insert(name, value),
                Verdict::Rename(successor) => _ = fields.insert(successor, value),
                Verdict::Drop => {}
            }
        }
        remarks
    }

    /// Each flag is a list such as `A=true,B=false`. One that is given several times adds up.
    fn fold_flags(self, flags: &mut [&mut String]) -> Vec<Remark> {
        fn split(switch: &str) -> (&str, String) {
            let (name, value) = switch.split_once('=').unwrap_or((switch, ""));
            (name.trim(), value.trim().to_owned())
        }
        let switches: Vec<_> = flags.iter().flat_map(|flag| flag.split(',')).map(split).collect();
        let mut remarks = Vec::new();
        let mut verdicts = self.judge(&switches, &mut remarks).into_iter();
        for flag in flags {
            let judged: Vec<_> = flag.split(',').zip(verdicts.by_ref()).collect();
            if judged.iter().any(|(_, verdict)| *verdict != Verdict::Keep) {
                let kept = judged.into_iter().filter_map(|(switch, verdict)| match verdict {
                    Verdict::Keep => Some(switch.to_owned()).filter(|switch| !switch.trim().is_empty()),
                    Verdict::Rename(successor) => Some(switch.replacen(split(switch).0, &successor, 1)),
                    Verdict::Drop => None,
                });
                **flag = with_ending_of(flag, kept.collect::<Vec<_>>().join(",").trim_start());
            }
        }
        remarks
    }
}

/// How a block scalar ends is set in its header, which stays.
fn with_ending_of(old: &str, new: &str) -> String {
    let (new, ending) = (new.trim_end(), &old[old.trim_end().len()..]);
    if new.is_empty() { String::new() } else { format!("{new}{ending}") }
}

/// As Go reads it. A version that is named with no value is on.
fn is_on(value: &str) -> Option<bool> {
    match value {
        "" | "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_empty(value: &Value) -> bool {
    value == "" || value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// Folds the switches below a value, and removes each field that this leaves empty.
fn visit(value: &mut Value, to: Edition) -> Vec<Remark> {
    let mut remarks = Vec::new();
    match value {
        Value::Object(fields) if fields.contains_key("op") => remarks = visit_operation(fields, to),
        Value::Object(fields) => fields.retain(|key, member| {
            let was_empty = is_empty(member);
            let found = match (Switches::named(key, to), &mut *member) {
                (Some(switches), Value::Object(fields)) => switches.fold_mapping(fields),
                (Some(switches), Value::String(flag)) => switches.fold_flags(&mut [flag]),
                (_, Value::Array(patches)) if key == PATCHES => visit_patches(patches, to),
                (_, patch @ Value::String(_)) if key == "patch" => visit_patch(patch, to),
                (_, member) => visit(member, to),
            };
            remarks.extend(under(key, found));
            was_empty || !is_empty(member)
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                remarks.extend(under(format_args!("[{index}]"), visit(item, to)));
            }
            remarks.extend(fold_arguments(items, "feature-gates", Switches::Gates));
            remarks.extend(fold_arguments(items, "runtime-config", Switches::Versions(to)));
        }
        _ => {}
    }
    remarks
}

/// kubeadm's v1beta4 has a list of names and values.
fn fold_arguments(arguments: &mut Vec<Value>, name: &str, switches: Switches) -> Vec<Remark> {
    let is_set =
        |argument: &Value| argument["name"] == name && argument["value"].as_str().is_some_and(|flag| !flag.is_empty());
    let were_set: Vec<bool> = arguments.iter().map(is_set).collect();
    let set = arguments.iter_mut().filter(|argument| is_set(argument));
    let flags =
        set.filter_map(|argument| if let Value::String(flag) = &mut argument["value"] { Some(flag) } else { None });
    let remarks = switches.fold_flags(&mut flags.collect::<Vec<_>>());
    let mut were_set = were_set.into_iter();
    arguments.retain(|argument| were_set.next() == Some(false) || is_set(argument));
    remarks
}

/// One of a JSON patch, whose path or value has the name of what it sets.
fn visit_operation(fields: &mut Map<String, Value>, to: Edition) -> Vec<Remark> {
    let named = |name: &Value| Switches::named(name.as_str()?.rsplit('/').next()?, to);
    let by_path = fields.get("path").and_then(named);
    let Some(value) = fields.get_mut("value") else { return Vec::new() };
    let (switches, value) = match named(&value["name"]) {
        Some(by_name) if value["value"].is_string() => (Some(by_name), &mut value["value"]),
        _ => (by_path, value),
    };
    match (switches, value) {
        (Some(switches), Value::Object(fields)) => switches.fold_mapping(fields),
        (Some(switches), Value::String(flag)) => switches.fold_flags(&mut [flag]),
        (_, value) => visit(value, to),
    }
}

fn visit_patches(patches: &mut [Value], to: Edition) -> Vec<Remark> {
    let each = patches.iter_mut().enumerate();
    each.flat_map(|(index, patch)| under(format!("[{index}]"), visit_patch(patch, to))).collect()
}

/// A patch is a YAML document in a string.
fn visit_patch(patch: &mut Value, to: Edition) -> Vec<Remark> {
    let (removed, mut found) =
        (REMOVED_GATES.into_iter().chain(REMOVED_VERSIONS.map(Edition::api_version)), Vec::new());
    let Some(text) = patch.as_str().filter(|text| removed.clone().any(|name| text.contains(name))) else {
        return found;
    };
    match rewrite_patch(text, to, &mut found) {
        Some(new) => *patch = with_ending_of(text, &new).into(),
        None if found.iter().any(Remark::is_error) => {}
        None => found.push(Remark::error("", "the patch is not valid YAML")),
    }
    found
}

fn rewrite_patch(text: &str, to: Edition, remarks: &mut Vec<Remark>) -> Option<String> {
    let source = Source::parse(PATCHES, text.to_owned()).ok()?;
    let convert = |document: &Value| {
        let mut value = document.clone();
        Converted { remarks: visit(&mut value, to), value, companions: Vec::new() }
    };
    let rewrite = source.rewrite(source.values().map(convert).collect(), &HINTS);
    remarks.extend(rewrite.remarks.into_iter().map(|(_, remark)| remark));
    rewrite.text
}
