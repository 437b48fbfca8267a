//! The scheduler's file. It is read as policy: gangs, priorities and filters are always on, whatever it lists.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Scoring;
use crate::config::settings::{Settings, decode};
use crate::validation::FieldError;

/// Plugins whose work Muster does whether or not they are listed.
const ALWAYS_ON: [&str; 7] = ["gang", "priority", "predicates", "conformance", "cdp", "pdb", "network-topology-aware"];

/// What the scheduler's file asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Those of its actions that can be left out.
    pub actions: BTreeSet<Action>,
    /// What Queues mean.
    pub quota: Quota,
    /// How Queues are tied to node groups, if they are.
    pub node_groups: Option<NodeGroupPolicy>,
    /// How nodes are ranked.
    pub scoring: Scoring,
}

/// That of a stock installation, with Muster's own placement.
impl Default for Policy {
    fn default() -> Self {
        Self {
            actions: [Action::Enqueue].into(),
            quota: Quota::Proportion,
            node_groups: None,
            scoring: Scoring::default(),
        }
    }
}

/// Something that the scheduler may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// Keep a group Pending until there is quota for it.
    Enqueue,
    /// Evict lower priorities in the same Queue.
    Preempt,
    /// Evict from other Queues.
    Reclaim,
}

/// How the cluster is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quota {
    /// By weight.
    Proportion,
    /// By what each Queue deserves.
    Capacity,
    /// The same, in a tree.
    Hierarchy,
}

/// The settings of the nodegroup plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeGroupPolicy {
    /// Whether a Queue with no affinity gets no nodes, rather than those in no group.
    pub is_strict: bool,
    /// Whether a Queue with no affinity takes that of its nearest ancestor.
    pub inherits: bool,
    /// Whether preferred groups are used in the order listed.
    pub is_ordered: bool,
}

#[derive(Deserialize)]
struct Tier {
    #[serde(default)]
    plugins: Vec<Map<String, Value>>,
}

/// Named values, of which whatever is not taken has no effect. Names may have dots in them.
pub(super) struct Arguments {
    path: String,
    values: Map<String, Value>,
}

impl Arguments {
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, FieldError> {
        let (Some(value), path) = (self.values.remove(name), self.path_of(name)) else { return Ok(None) };
        // Volcano starts with a number or a boolean in quotes, so that must not cost the whole file.
        let unquoted = value.as_str().and_then(|text| serde_json::from_str(text).ok());
        decode(&path, value).or_else(|fault| unquoted.ok_or(fault)).map(Some)
    }

    /// A number that is not negative.
    pub fn weight(&mut self, name: &str, default: f64) -> Result<f64, FieldError> {
        let weight = self.take(name)?.unwrap_or(default);
        let fault = || FieldError::new(format_args!("{}.{name}", self.path), "must be from 0 to 1000000");
        if (0.0..=1e6).contains(&weight) { Ok(weight) } else { Err(fault()) }
    }

    /// Names that are separated by commas.
    pub fn list(&mut self, name: &str) -> Result<Vec<String>, FieldError> {
        let text: String = self.take(name)?.unwrap_or_default();
        Ok(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub fn section(&mut self, name: &str) -> Result<Self, FieldError> {
        Ok(Self { values: self.take(name)?.unwrap_or_default(), path: format!("{}.{name}", self.path) })
    }

    pub fn names(&self) -> Vec<String> {
        self.values.keys().cloned().collect()
    }

    pub fn path_of(&self, name: &str) -> String {
        format!("{}.{name}", self.path)
    }

    pub fn finish(self, inert: &mut Vec<String>) {
        inert.extend(self.values.keys().map(|name| self.path_of(name)));
    }
}

pub(super) fn read(mut settings: Settings, inert: &mut Vec<String>) -> Result<Policy, FieldError> {
    let mut policy = Policy { actions: actions(&mut settings, inert)?, ..Policy::default() };
    let tiers: Vec<Tier> = settings.take("tiers")?.unwrap_or_default();
    let mut seen = BTreeSet::new();
    for (tier, plugins) in tiers.into_iter().map(|tier| tier.plugins).enumerate() {
        for (index, values) in plugins.into_iter().enumerate() {
            let mut switches = Arguments { path: format!("tiers[{tier}].plugins[{index}]"), values };
            let nameless = FieldError::new(switches.path_of("name"), "is required");
            let name: String = switches.take("name")?.ok_or(nameless)?;
            switches.path = format!("plugins[{name}]");
            if seen.insert(name.clone()) {
                plugin(&mut policy, &name, switches, inert)?;
            } else {
                inert.push(format!("{}, listed again,", switches.path));
            }
        }
    }
    if seen.contains("capacity") && seen.contains("proportion") {
        return Err(FieldError::new("tiers", "must not list both capacity and proportion"));
    }
    for field in ["configurations", "metrics"] {
        inert.extend(settings.take::<Value>(field)?.map(|_| field.to_owned()));
    }
    settings.finish(&[]).map(|_| policy)
}

fn actions(settings: &mut Settings, inert: &mut Vec<String>) -> Result<BTreeSet<Action>, FieldError> {
    let Some(text) = settings.take::<String>("actions")? else { return Ok(Policy::default().actions) };
    let mut actions = BTreeSet::new();
    for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        match name {
            "enqueue" => _ = actions.insert(Action::Enqueue),
            "preempt" | "gangpreempt" => _ = actions.insert(Action::Preempt),
            "reclaim" | "gangreclaim" => _ = actions.insert(Action::Reclaim),
            "allocate" | "backfill" => {}
            "shuffle" => inert.push(format!("actions[{name}]")),
            _ => return Err(FieldError::new("actions", format_args!("{name:?} is not one of Volcano's actions"))),
        }
    }
    Ok(actions)
}

fn plugin(policy: &mut Policy, name: &str, mut switches: Arguments, inert: &mut Vec<String>) -> Result<(), FieldError> {
    let mut arguments = switches.section("arguments")?;
    // Volcano reads it beside the name, and its announcement has it among the arguments.
    let mut hierarchy = || -> Result<bool, FieldError> {
        Ok([switches.take("enableHierarchy")?, arguments.take("enableHierarchy")?].contains(&Some(true)))
    };
    match name {
        "capacity" => policy.quota = if hierarchy()? { Quota::Hierarchy } else { Quota::Capacity },
        "nodegroup" => {
            let inherits = hierarchy()?;
            let is_strict = arguments.take("strict")?.unwrap_or(true);
            let is_ordered = arguments.take("enablePreferredOrder")?.unwrap_or(false);
            policy.node_groups = Some(NodeGroupPolicy { is_strict, inherits, is_ordered });
        }
        "binpack" | "nodeorder" | "resource-strategy-fit" if switches.take("enableNodeOrder")? == Some(false) => {
            let mut unused = Scoring::default();
            unused.read(name, &mut arguments, inert)?;
            policy.scoring.proportions.extend(unused.proportions);
        }
        "binpack" | "nodeorder" | "resource-strategy-fit" => policy.scoring.read(name, &mut arguments, inert)?,
        _ if name == "proportion" || ALWAYS_ON.contains(&name) => {}
        _ => {
            inert.push(switches.path);
            return Ok(());
        }
    }
    // A switch that says what is the default has its effect.
    switches.values.retain(|name, value| !name.starts_with("enable") || *value != (name != "enableHierarchy"));
    [switches, arguments].into_iter().for_each(|rest| rest.finish(inert));
    Ok(())
}
