//! Says where pods are, by rack.

use std::collections::{BTreeMap, HashMap};

use kube::ResourceExt;
use muster_api::kueue::HOSTNAME_LABEL;

use super::mirror::Snapshot;
use muster_api::text::listed;

const RACKS_SHOWN: usize = 4;
const NODES_SHOWN: usize = 4;

/// The rack of each node that has one.
pub(super) struct Racks<'a>(HashMap<&'a str, &'a str>);

impl<'a> Racks<'a> {
    /// A rack is a Topology's narrowest level above the host, or else a label whose key ends in `rack`.
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        let mut keys: Vec<_> = (snapshot.topologies.iter())
            .filter_map(|topology| topology.spec.levels.iter().rfind(|level| level.node_label != HOSTNAME_LABEL))
            .map(|level| &level.node_label)
            .collect();
        keys.sort();
        let racks = snapshot.nodes.iter().filter_map(|node| {
            let labels = node.labels();
            let by_name = || labels.iter().find(|(key, _)| key.ends_with("rack")).map(|(_, rack)| rack);
            let rack = keys.iter().find_map(|&key| labels.get(key)).or_else(by_name)?;
            Some((node.metadata.name.as_deref()?, rack.as_str()))
        });
        Self(racks.collect())
    }

    /// Such as `in rack-1 (node-1 x2, node-2)`, given the node of each pod.
    pub(super) fn describe<'n>(&self, nodes: impl Iterator<Item = &'n str>) -> String {
        let mut racks = BTreeMap::<_, BTreeMap<_, usize>>::new();
        for node in nodes {
            *racks.entry(self.0.get(node)).or_default().entry(node).or_default() += 1;
        }
        let racks = racks.into_iter().map(|(rack, nodes)| {
            let nodes =
                nodes.into_iter().map(|(node, pods)| if pods == 1 { node.into() } else { format!("{node} x{pods}") });
            let nodes = listed(nodes, NODES_SHOWN);
            rack.map_or_else(|| format!("on {nodes}"), |rack| format!("in {rack} ({nodes})"))
        });
        listed(racks, RACKS_SHOWN)
    }
}
