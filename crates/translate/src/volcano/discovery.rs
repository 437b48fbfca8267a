//! HyperNodes from node labels, and from the ports that a Unified Fabric Manager lists.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::volcano::keys::TOPOLOGY_SOURCE;
use muster_api::volcano::{ExactMatch, HyperNode, HyperNodeSpec, MemberSelector, MemberSpec, MemberType};
use muster_engine::{Name, NodeSpec};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::meta;

/// HyperNodes by name.
pub type HyperNodes = BTreeMap<Name, HyperNode>;

/// Where HyperNodes are discovered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// In node labels.
    Label,
    /// In a Unified Fabric Manager.
    Ufm,
}

impl Source {
    fn name(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Ufm => "ufm",
        }
    }

    /// The one that keeps a HyperNode, if any does.
    pub fn of(hyper_node: &HyperNode) -> Option<Self> {
        let name = meta::label(&hyper_node.metadata, TOPOLOGY_SOURCE)?;
        [Self::Label, Self::Ufm].into_iter().find(|source| source.name() == name)
    }

    fn make(self, name: &str, tier: usize, members: &BTreeSet<Name>, label: Option<(&str, &str)>) -> (Name, HyperNode) {
        let member = |name: &Name| MemberSpec {
            type_: if tier == 1 { MemberType::Node } else { MemberType::HyperNode },
            selector: MemberSelector { exact_match: Some(ExactMatch { name: name.to_string() }), ..Default::default() },
        };
        let labels = meta::owned(label.into_iter().chain([(TOPOLOGY_SOURCE, self.name())]));
        let metadata = ObjectMeta { name: Some(name.to_owned()), labels: Some(labels), ..ObjectMeta::default() };
        let (tier_name, members) = (label.map(|(key, _)| key.to_owned()), members.iter().map(member).collect());
        (
            name.into(),
            HyperNode { metadata, spec: HyperNodeSpec { tier: tier as i32, tier_name, members }, status: None },
        )
    }
}

/// The values of a domain's own label and of those above it, as far as there are any.
type Chain<'a> = Vec<&'a Name>;

/// A value that is used under two parents gives two HyperNodes. One that is `stored` keeps its name.
pub fn from_labels(
    types: &BTreeMap<String, Vec<String>>,
    nodes: &BTreeMap<Name, NodeSpec>,
    stored: &HyperNodes,
) -> HyperNodes {
    let mut found = HyperNodes::new();
    for (kind, keys) in types {
        let mut domains = BTreeMap::<Chain, BTreeSet<Name>>::new();
        for (name, node) in nodes {
            let chain: Chain =
                keys.iter().map_while(|key| node.labels.get(key).filter(|value| !value.is_empty())).collect();
            if !chain.is_empty() {
                domains.entry(chain).or_default().insert(name.clone());
            }
        }
        let slug: String =
            kind.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect();
        let mut domains = completed(domains);
        for (tier, key) in (1..).zip(keys) {
            let (stem, mut above) = (format!("hypernode-{slug}-tier{tier}-"), BTreeMap::<Chain, BTreeSet<Name>>::new());
            let names = names(&stem, key, domains.keys().collect(), stored, &found);
            for ((chain, members), name) in domains.iter().zip(names) {
                found.extend([Source::Label.make(&name, tier, members, Some((key, chain[0])))]);
                if chain.len() > 1 {
                    above.entry(chain[1..].to_vec()).or_default().insert(name);
                }
            }
            domains = above;
        }
    }
    found
}

/// A node that lacks an upper label joins the nodes that have its lower ones.
fn completed(domains: BTreeMap<Chain, BTreeSet<Name>>) -> BTreeMap<Chain, BTreeSet<Name>> {
    let mut whole = BTreeMap::<Chain, BTreeSet<Name>>::new();
    for (chain, nodes) in domains.into_iter().rev() {
        let longer = whole.keys().next().filter(|next| next.starts_with(&chain)).cloned();
        whole.entry(longer.unwrap_or(chain)).or_default().extend(nodes);
    }
    whole
}

fn names(stem: &str, key: &str, chains: Vec<&Chain>, stored: &HyperNodes, taken: &HyperNodes) -> Vec<Name> {
    let mut heirlooms = BTreeMap::<&str, BTreeSet<&Name>>::new();
    for (name, each) in
        stored.iter().filter(|(name, each)| name.starts_with(stem) && Source::of(each) == Some(Source::Label))
    {
        if let Some(value) = meta::label(&each.metadata, key).filter(|_| !taken.contains_key(name)) {
            heirlooms.entry(value).or_default().insert(name);
        }
    }
    let hashed = |chain: &Chain, attempt: u32| {
        let hash = Sha256::digest(format!("{attempt} {key} {chain:?}"));
        let letters = hash.iter().take(5).filter_map(|byte| char::from_digit(u32::from(*byte) % 36, 36));
        Name::from(format!("{stem}{}", String::from_iter(letters)))
    };
    // Each takes back its own name first, so that two of one value do not swap theirs.
    let own = chains.iter().map(|chain| heirlooms.get_mut(&**chain[0])?.take(&hashed(chain, 0)).cloned());
    let (own, mut given): (Vec<Option<Name>>, _) = (own.collect(), BTreeSet::new());
    let name = |(chain, own): (&Chain, Option<Name>)| {
        let is_free =
            |name: &Name| !stored.contains_key(name) && !taken.contains_key(name) && given.insert(name.clone());
        let fresh = || (0..).map(|attempt| hashed(chain, attempt)).find(is_free);
        own.or_else(|| heirlooms.get_mut(&**chain[0])?.pop_first().cloned()).or_else(fresh).unwrap_or_default()
    };
    chains.into_iter().zip(own).map(name).collect()
}

/// One end of a link.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Port {
    description: Option<String>,
    system_name: Option<String>,
    peer_node_name: Option<String>,
}

/// Leaf switches that share a node are one HyperNode, and one more holds them all. `None` if no port is a node's.
pub fn from_ports(ports: &[Port]) -> Option<HyperNodes> {
    let (mut nodes_of, mut switches_of) = (BTreeMap::<&str, Vec<&str>>::new(), BTreeMap::<&str, Vec<&str>>::new());
    for port in ports.iter().filter(|port| port.description.as_ref().is_some_and(|text| text.contains("Computer"))) {
        let ends = port.system_name.as_deref().zip(port.peer_node_name.as_deref());
        if let Some((node, switch)) = ends.filter(|(node, switch)| !node.is_empty() && !switch.is_empty()) {
            nodes_of.entry(switch).or_default().push(node);
            switches_of.entry(node).or_default().push(switch);
        }
    }
    let mut found = HyperNodes::new();
    while let Some((_, mut frontier)) = nodes_of.pop_first() {
        let mut members = BTreeSet::new();
        while let Some(node) = frontier.pop() {
            members.insert(Name::from(node));
            frontier.extend(
                switches_of.remove(node).into_iter().flatten().filter_map(|each| nodes_of.remove(each)).flatten(),
            );
        }
        found.extend([Source::Ufm.make(&format!("leaf-hn-{}", found.len()), 1, &members, None)]);
    }
    let leaves: BTreeSet<Name> = found.keys().cloned().collect();
    found.extend([Source::Ufm.make("spine-hn", 2, &leaves, None)]);
    (!leaves.is_empty()).then_some(found)
}
