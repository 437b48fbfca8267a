//! How devices count against quota.

use k8s_openapi::api::resource::v1::DeviceSelector;
use serde::Deserialize;

use crate::validation::{Faults, syntax};

pub(super) const MAPPINGS: &str = "resources.deviceClassMappings";

/// The resource under which the devices of some classes are charged.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeviceClassMapping {
    /// The resource.
    pub name: String,
    /// The classes.
    pub device_class_names: Vec<String>,
    /// What a device costs. With none, that is one.
    #[serde(default)]
    pub sources: Vec<DeviceSource>,
}

/// Where the price of a device is found.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeviceSource {
    /// In what it takes of a counter that it shares with other partitions.
    Counter(Measure),
    /// In what a claim takes of one of its capacities.
    Capacity(Measure),
}

/// A counter or capacity of some devices.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Measure {
    /// Its name.
    pub name: String,
    /// The driver of those devices.
    pub driver: String,
    /// Which of that driver's they are.
    pub device_selector: Option<DeviceSelector>,
}

pub(super) fn check(faults: &mut Faults, mappings: &[DeviceClassMapping]) {
    for (i, DeviceClassMapping { name, device_class_names: classes, sources }) in mappings.iter().enumerate() {
        let (at, earlier) = (format_args!("{MAPPINGS}[{i}]"), &mappings[..i]);
        faults.check(format_args!("{at}.name"), syntax::qualified_name(name));
        if earlier.iter().any(|other| other.name == *name) {
            faults.add(format_args!("{at}.name"), format_args!("{name} is mapped twice"));
        }
        if classes.is_empty() {
            faults.add(format_args!("{at}.deviceClassNames"), "must not be empty");
        }
        // A class may be priced by several counters, each under its own name.
        let is_counted = |class: &&String| {
            earlier
                .iter()
                .any(|it| it.device_class_names.contains(class) && (it.sources.is_empty() || sources.is_empty()))
        };
        if let Some(class) = classes.iter().find(is_counted) {
            faults.add(format_args!("{at}.deviceClassNames"), format_args!("{class} is mapped twice"));
        }
    }
}
