//! The Nodes among the manifests that are templates of pools.

use k8s_openapi::api::core::v1::Node;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::simulated::{Growth, pool_member, register};
use muster_api::text::counted;
use serde::Deserialize;

use super::creator::Creator;
use crate::{Error, GrowingPool};

/// A pool as it is declared.
#[derive(Debug)]
pub(super) struct Template {
    manifest: Manifest,
    growth: Growth,
}

/// Whether a manifest stands for a pool, and is not to be created itself.
pub(super) fn is_template(manifest: &Manifest) -> bool {
    manifest.role() == Role::Node && Growth::of(&manifest.value) != Ok(None)
}

/// In the order given.
pub(super) fn templates<'a>(batches: impl Iterator<Item = &'a Batch>) -> Result<Vec<Template>, Error> {
    let mut templates = Vec::new();
    for node in batches.flat_map(|batch| batch.with_role(Role::Node)) {
        let growth = Growth::of(&node.value).map_err(|fault| Error::Template { node: node.to_string(), fault })?;
        templates.extend(growth.map(|growth| Template { manifest: node.clone(), growth }));
    }
    Ok(templates)
}

impl Template {
    /// Has the server check the node with the longest name now, while a fault can be told with its file and line.
    pub(super) async fn check(mut self, creator: &Creator) -> Result<GrowingPool, String> {
        register(&mut self.manifest);
        let Self { manifest, growth } = self;
        let last = pool_member(&manifest.value, growth.max_nodes);
        creator.rehearse_node(&last).await.map_err(|refusal| format!("{manifest}: {refusal}"))?;
        let template = Node::deserialize(&manifest.value).map_err(|cause| format!("{manifest}: {cause}"))?;
        Ok(GrowingPool { template, growth })
    }
}

pub(super) fn describe(GrowingPool { template, growth }: &GrowingPool) -> String {
    let (name, most) = (template.metadata.name.as_deref().unwrap_or_default(), counted(growth.max_nodes, "node"));
    format!(
        "node pool {name} is empty, and may grow to {most}{}",
        if growth.stockout { ", but has no stock" } else { "" }
    )
}
