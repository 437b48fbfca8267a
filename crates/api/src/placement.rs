//! Placement modes: what a job must have in order to be admitted to a flavor.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;

use crate::keys::PLACEMENT;
use crate::validation::FieldError;

/// A placement mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// One of the others, by what the cluster has.
    #[default]
    Auto,
    /// Quota, and a slot on a node for each pod.
    Nodes,
    /// The same, or else quota alone until an autoscaler has added the nodes.
    Deferred,
    /// Quota alone. The default scheduler places the pods.
    Quota,
}

impl Placement {
    /// That which a flavor names, in an annotation or else a label.
    pub fn of(flavor: &ObjectMeta) -> Result<Option<Self>, FieldError> {
        let sections = [("annotations", &flavor.annotations), ("labels", &flavor.labels)];
        let named = sections.into_iter().find_map(|(section, all)| Some((section, all.as_ref()?.get(PLACEMENT)?)));
        let read = |(section, text): (&str, &String)| {
            serde_json::from_value(text.as_str().into()).map_err(|_| {
                let cause = format_args!("must be auto, nodes, deferred or quota, not {text:?}");
                FieldError::new(format_args!("metadata.{section}[{PLACEMENT}]"), cause)
            })
        };
        named.map(read).transpose()
    }
}
