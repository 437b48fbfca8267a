//! Kueue's deprecated version, `v1beta1`, as a table of its differences from `v1beta2`.
//!
//! Objects are converted as JSON, so whatever the table does not name stays as it is. What the other version cannot
//! say is kept in an annotation, a **memo**, which counts for as long as it agrees with the fields.

mod differences;
mod fields;
mod memo;
mod schema;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use self::differences::{DIFFERENCES, Difference};
use self::memo::Memos;
pub(super) use self::schema::add_to;
pub use self::schema::{CONVERSION_PATH, needs_webhook};
use crate::validation::FieldError;

type Fields = Map<String, Value>;

const KINDS: [&str; 11] = [
    "AdmissionCheck",
    "ClusterQueue",
    "Cohort",
    "LocalQueue",
    "MultiKueueCluster",
    "MultiKueueConfig",
    "ProvisioningRequestConfig",
    "ResourceFlavor",
    "Topology",
    "Workload",
    "WorkloadPriorityClass",
];

/// A version of the group `kueue.x-k8s.io`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// The deprecated one.
    V1Beta1,
    /// The one that is stored, and that Muster reads.
    V1Beta2,
}

impl Version {
    /// The one that an `apiVersion` names.
    pub fn of(api_version: &str) -> Option<Self> {
        [Self::V1Beta1, Self::V1Beta2].into_iter().find(|version| version.api_version() == api_version)
    }

    /// With its group.
    pub fn api_version(self) -> &'static str {
        match self {
            Self::V1Beta1 => "kueue.x-k8s.io/v1beta1",
            Self::V1Beta2 => "kueue.x-k8s.io/v1beta2",
        }
    }

    /// Without.
    pub fn name(self) -> &'static str {
        match self {
            Self::V1Beta1 => "v1beta1",
            Self::V1Beta2 => "v1beta2",
        }
    }

    fn other(self) -> Self {
        match self {
            Self::V1Beta1 => Self::V1Beta2,
            Self::V1Beta2 => Self::V1Beta1,
        }
    }
}

/// Whether Kueue has a kind of this name.
pub fn is_kind(name: &str) -> bool {
    KINDS.contains(&name)
}

/// Whether a value is an object of one of Kueue's kinds in `v1beta1`, or a reference to one.
pub fn is_old(object: &Value) -> bool {
    object["apiVersion"] == Version::V1Beta1.api_version() && object["kind"].as_str().is_some_and(is_kind)
}

/// Converts an object so that converting it back restores it. It fails only on an `apiVersion` of neither version.
///
/// Any part of the object may be missing or malformed: server-side apply converts fragments, and one object that could
/// not be converted would fail every list of its kind.
pub fn convert(object: &mut Value, to: Version) -> Result<(), FieldError> {
    let given = &object["apiVersion"];
    let unknown = || FieldError::new("apiVersion", format_args!("{given} is no version of Kueue's API"));
    if given.as_str().and_then(Version::of).ok_or_else(unknown)? != to {
        rewrite(object, to).write(object);
    }
    Ok(())
}

/// Converts a manifest in `v1beta1` for good, with no memo, and leaves any other value alone.
///
/// Returns what it had that `v1beta2` has no place for.
pub fn upgrade(object: &mut Value) -> Result<Vec<FieldError>, FieldError> {
    if !is_old(object) {
        return Ok(Vec::new());
    }
    let (mut fault, mut lost) = (None, Vec::new());
    for difference in differences_of(object) {
        visit(object, difference.parent, &mut |place, parent| {
            let given = difference.pick(Version::V1Beta1, parent);
            let at = |error: FieldError| error.under(&place.by_position);
            match fields::check(Version::V1Beta1, &given).and_then(|()| difference.refuse_twins(parent)) {
                Ok(()) => lost.extend(difference.lost(&given).into_iter().map(at)),
                Err(error) => _ = fault.get_or_insert(at(error)),
            }
        });
    }
    fault.map_or(Ok(()), Err)?;
    rewrite(object, Version::V1Beta2);
    Ok(lost)
}

/// The path of a field of `v1beta2`, as it is in the `v1beta1` object that `old` is.
pub fn field_as_written(old: &Value, field: &str) -> String {
    for difference in differences_of(old) {
        let (parent, new) = (difference.parent.join("."), difference.keys(Version::V1Beta2));
        let Some(rest) = field.strip_prefix(&parent).and_then(|rest| rest.strip_prefix('.')) else { continue };
        let (name, within) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let holder = difference.parent.iter().fold(old, |value, step| &value[step]);
        let written = difference.keys(Version::V1Beta1).iter().find(|key| !holder[key].is_null());
        match written.filter(|_| new.contains(&name)) {
            Some(key) if difference.is_a_renaming() || *key == name => return format!("{parent}.{key}{within}"),
            Some(key) => return format!("{parent}.{key}"),
            None => {}
        }
    }
    field.to_owned()
}

fn differences_of(object: &Value) -> impl Iterator<Item = &'static Difference> + use<> {
    let kind = KINDS.into_iter().find(|kind| object["kind"] == *kind);
    DIFFERENCES.iter().filter(move |difference| Some(difference.kind) == kind)
}

/// Uses up the object's memos, and returns those that the way back needs.
fn rewrite(object: &mut Value, to: Version) -> Memos {
    let from = to.other();
    let (earlier, mut memos) = (Memos::take(object, to), Memos::new(from));
    // Only a copy from the other version can have these.
    Memos::take(object, from);
    for difference in differences_of(object) {
        visit(object, difference.parent, &mut |place, parent| {
            let given: Fields = difference.keys(from).iter().filter_map(|key| parent.remove_entry(*key)).collect();
            // Anybody may write an annotation, and the server does not check what comes out of a conversion.
            let is_true = |kept: &Fields| fields::check(to, kept).is_ok() && difference.say(from, kept) == given;
            let kept = earlier.get(difference, &place.by_name).filter(is_true);
            let result = kept.unwrap_or_else(|| difference.say(to, &given));
            if difference.say(from, &result) != given && !differences::is_blank(&given) {
                memos.add(difference, &place.by_name, given);
            }
            parent.extend(result);
        });
    }
    object["apiVersion"] = to.api_version().into();
    memos
}

/// Where a mapping is in an object.
#[derive(Default)]
struct Place {
    /// For people.
    by_position: String,
    /// For memos, which must outlast a change of order.
    by_name: String,
}

/// Calls `found` with each mapping at a path, in which [`differences::EACH`] stands for the items of a list.
fn visit(value: &mut Value, path: &[&str], found: &mut dyn FnMut(&Place, &mut Fields)) {
    fn descend(value: &mut Value, path: &[&str], at: &Place, found: &mut dyn FnMut(&Place, &mut Fields)) {
        match (path.split_first(), value) {
            (None, Value::Object(fields)) => found(at, fields),
            (Some((&differences::EACH, rest)), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let name = item["name"].as_str().map_or_else(|| index.to_string(), str::to_owned);
                    let (by_position, by_name) =
                        (format!("{}[{index}]", at.by_position), format!("{}[{name}]", at.by_name));
                    descend(item, rest, &Place { by_position, by_name }, found);
                }
            }
            (Some((step, rest)), Value::Object(fields)) => {
                let Some(member) = fields.get_mut(*step) else { return };
                let below = |path: &str| if path.is_empty() { (*step).to_owned() } else { format!("{path}.{step}") };
                let place = Place { by_position: below(&at.by_position), by_name: below(&at.by_name) };
                descend(member, rest, &place, found);
            }
            _ => {}
        }
    }
    descend(value, path, &Place::default(), found);
}
