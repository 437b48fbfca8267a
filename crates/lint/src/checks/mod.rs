//! The checks, by what they need of the input.

mod access;
mod fit;
mod nodes;
mod objects;
mod queues;
mod references;

use muster_api::untyped::each;
use muster_api::upstream::link::Carrier;
use muster_reconcile::Kind;
use serde_json::Value;

use crate::input::Item;
use crate::schema::field_of;
use crate::{Finding, Input};

pub fn run(input: &Input, found: &mut Vec<Finding>) {
    objects::check(input, found);
    references::check(input, found);
    nodes::check(input, found);
    let priorities = fit::check(input, found);
    queues::check(input, &priorities, found);
    access::check(input, found);
}

/// An object's pod templates, each with its field. A pod is its own.
fn templates(item: &Item) -> Vec<(String, &Value)> {
    let (value, carrier) = (&item.value, Carrier::of_object(&item.value));
    let list = match item.kind {
        Some(Kind::Workload) => "podSets",
        Some(Kind::VolcanoJob | Kind::JobTemplate) => "tasks",
        _ => {
            let paths = carrier.iter().flat_map(|carrier| carrier.templates_of(value));
            return paths.map(|path| (field_of(&path), path.get(value))).collect();
        }
    };
    each(&value["spec"][list])
        .enumerate()
        .map(|(index, set)| (format!("spec.{list}[{index}].template"), &set["template"]))
        .collect()
}
