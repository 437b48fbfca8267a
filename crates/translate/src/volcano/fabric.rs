//! HyperNodes as a topology. Each node gets a label for each tier: its highest HyperNode that is not above that tier.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::validation::FieldError;
use muster_api::volcano::{HyperNodeSpec, MemberSelector, MemberType, NetworkTopology, TopologyMode};
use muster_engine::{Form, Labels, Locality, Name, NodeSpec, Test, TopologySpec};
use regex::RegexBuilder;

use crate::label_selector;

const MOST_TIERS: usize = 16;
/// Of a compiled pattern, in bytes.
const LARGEST_PATTERN: usize = 1 << 20;
/// A HyperNode's status names at most this many faults.
const FAULTS: usize = 8;

/// The network.
#[derive(Debug, Default, PartialEq)]
pub struct Fabric {
    /// The tiers that are in use, each with its label.
    tiers: BTreeMap<i32, Name>,
    tier_names: BTreeMap<String, i32>,
    /// The labels of each node that is in a HyperNode.
    pub labels: BTreeMap<Name, Labels>,
    /// How each HyperNode stands.
    pub reports: BTreeMap<Name, Report>,
}

/// How a HyperNode stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The nodes in it or below it.
    pub nodes: u32,
    /// Why members were left out.
    pub faults: Vec<FieldError>,
}

struct Builder<'a> {
    specs: &'a BTreeMap<Name, &'a HyperNodeSpec>,
    nodes: &'a BTreeMap<Name, NodeSpec>,
    /// By label and value, for the labels that selectors have asked about.
    index: BTreeMap<Name, BTreeMap<&'a Name, Vec<&'a Name>>>,
    parents: BTreeMap<&'a Name, &'a Name>,
    homes: BTreeMap<&'a Name, &'a Name>,
}

impl<'a> Builder<'a> {
    fn select(&mut self, kind: MemberType, selector: &MemberSelector) -> Result<Vec<&'a Name>, String> {
        let (specs, nodes) = (self.specs, self.nodes);
        match (&selector.exact_match, &selector.regex_match, &selector.label_match, kind) {
            (Some(exact), None, None, MemberType::Node) => {
                Ok(nodes.get_key_value(&*exact.name).map(|(name, _)| name).into_iter().collect())
            }
            (Some(exact), None, None, _) => {
                Ok(specs.get_key_value(&*exact.name).map(|(name, _)| name).into_iter().collect())
            }
            (None, Some(regex), None, _) => {
                let pattern =
                    RegexBuilder::new(&regex.pattern).size_limit(LARGEST_PATTERN).build().map_err(|error| {
                        let cause = error.to_string();
                        format!(
                            "regexMatch.pattern is not valid: {}",
                            cause.rsplit("error: ").next().unwrap_or_default()
                        )
                    })?;
                let matches = |name: &&Name| pattern.is_match(name);
                Ok(match kind {
                    MemberType::Node => nodes.keys().filter(matches).collect(),
                    MemberType::HyperNode => specs.keys().filter(matches).collect(),
                })
            }
            (None, None, Some(labels), MemberType::Node) => {
                let selector = label_selector(Some(labels));
                let narrowing = selector
                    .tests()
                    .find_map(|(key, test)| if let Test::In(values) = test { Some((key, values)) } else { None });
                let mut found =
                    narrowing.map_or_else(|| nodes.keys().collect(), |(key, values)| self.labelled(key, values));
                found.retain(|name| selector.matches(&nodes[*name].labels));
                Ok(found)
            }
            (None, None, Some(_), _) => Err("labelMatch selects only nodes".to_owned()),
            _ => Err("must have exactly one of exactMatch, regexMatch and labelMatch".to_owned()),
        }
    }

    fn labelled(&mut self, key: &Name, values: &[Name]) -> Vec<&'a Name> {
        let by_value = self.index.entry(key.clone()).or_insert_with(|| {
            let mut by_value = BTreeMap::<_, Vec<_>>::new();
            for (name, value) in self.nodes.iter().filter_map(|(name, node)| Some((name, node.labels.get(key)?))) {
                by_value.entry(value).or_default().push(name);
            }
            by_value
        });
        values.iter().filter_map(|value| by_value.get(value)).flatten().copied().collect()
    }

    /// Tiers rise along it, so it ends.
    fn lineage(&self, first: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(first), |name| self.parents.get(name).copied())
    }

    /// Returns why not, if a member cannot join.
    fn adopt(&mut self, parent: &'a Name, kind: MemberType, member: &'a Name) -> Option<String> {
        let (own, theirs) = (self.specs[parent].tier, self.specs.get(member).map(|spec| spec.tier));
        let known = match (kind, theirs) {
            (MemberType::HyperNode, Some(tier)) if tier >= own => {
                return Some(format!(
                    "{member} is left out, as its tier of {tier} is not below {own}, which could make a cycle"
                ));
            }
            (MemberType::HyperNode, _) => *self.parents.entry(member).or_insert(parent),
            (MemberType::Node, _) => *self.homes.entry(member).or_insert(parent),
        };
        self.lineage(known).all(|above| above != parent).then(|| format!("{member} is left out, as it is in {known}"))
    }
}

impl Fabric {
    /// A member with a fault is left out. One that two HyperNodes claim goes to the lower, and then the first by name.
    pub fn new(specs: &BTreeMap<Name, &HyperNodeSpec>, nodes: &BTreeMap<Name, NodeSpec>) -> Self {
        let tiers: BTreeSet<i32> = specs.values().map(|spec| spec.tier).collect();
        let tiers = tiers.into_iter().take(MOST_TIERS).map(|tier| (tier, format!("HyperNode of tier {tier}").into()));
        let mut fabric = Self { tiers: tiers.collect(), ..Self::default() };
        let (index, parents, homes) = Default::default();
        let mut builder = Builder { specs, nodes, index, parents, homes };
        let mut rising: Vec<_> = specs.iter().collect();
        rising.sort_by_key(|(_, spec)| spec.tier);
        for (name, spec) in rising {
            let faults = &mut fabric.reports.entry(name.clone()).or_default().faults;
            if !fabric.tiers.contains_key(&spec.tier) {
                faults.push(FieldError::new(
                    "spec.tier",
                    format_args!("at most {MOST_TIERS} different tiers can be used"),
                ));
                continue;
            }
            spec.tier_name
                .iter()
                .for_each(|tier_name| _ = fabric.tier_names.entry(tier_name.clone()).or_insert(spec.tier));
            // A node that is listed here may also be in a member.
            let mut members: Vec<_> = spec.members.iter().enumerate().collect();
            members.sort_by_key(|(_, member)| member.type_ == MemberType::Node);
            for (position, member) in members {
                let causes = match builder.select(member.type_, &member.selector) {
                    Ok(found) => found.into_iter().filter_map(|each| builder.adopt(name, member.type_, each)).collect(),
                    Err(cause) => vec![cause],
                };
                let field = format!("spec.members[{position}].selector");
                faults
                    .extend(causes.into_iter().take(FAULTS - faults.len()).map(|cause| FieldError::new(&field, cause)));
            }
        }
        let mut by_home = BTreeMap::new();
        for (node, home) in &builder.homes {
            builder
                .lineage(home)
                .for_each(|each| _ = fabric.reports.entry(each.clone()).and_modify(|it| it.nodes += 1));
            let labels: &Labels = by_home.entry(*home).or_insert_with(|| {
                let highest = |tier: i32| builder.lineage(home).take_while(|each| specs[*each].tier <= tier).last();
                fabric.tiers.iter().filter_map(|(tier, label)| Some((label.clone(), highest(*tier)?.clone()))).collect()
            });
            fabric.labels.insert(Name::clone(node), labels.clone());
        }
        fabric
    }

    /// The levels.
    pub fn topology(&self) -> TopologySpec {
        TopologySpec { levels: self.tiers.values().rev().cloned().collect(), node_level: None, form: Form::Uneven }
    }

    /// Whether bounds mean the same in both.
    pub fn has_the_tiers_of(&self, other: &Self) -> bool {
        (&self.tiers, &self.tier_names) == (&other.tiers, &other.tier_names)
    }

    /// What a bound asks, or why nothing can meet it. Above the highest tier there is only the whole cluster.
    pub fn locality(&self, bound: &NetworkTopology) -> Result<Locality, String> {
        let near = self.tiers.values().next().map_or(Locality::Anywhere, |lowest| Locality::Prefer(lowest.clone()));
        let name = bound.highest_tier_name.as_ref().filter(|name| !name.is_empty());
        let limit = match (name, bound.highest_tier_allowed) {
            _ if bound.mode == TopologyMode::Soft => return Ok(near),
            (None, None) => return Ok(near),
            (None, Some(tier)) => tier,
            // Volcano's older CRD fills in a tier beside the name.
            (Some(name), _) => {
                *self.tier_names.get(name).ok_or_else(|| format!("No HyperNode has the tierName {name}"))?
            }
        };
        match self.tiers.range(..=limit).next_back() {
            None => Err(format!("It must be inside one HyperNode of tier {limit} or lower, and there is none")),
            Some(_) if self.tiers.range(limit..).next().is_none() => Ok(near),
            Some((_, level)) => Ok(Locality::Require(level.clone())),
        }
    }
}
