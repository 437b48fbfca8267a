//! The plugins that rank nodes.

use std::collections::BTreeMap;

use super::scheduler::Arguments;
use crate::validation::FieldError;

/// How nodes are ranked. The scores of all parts add up, and a part with a weight of zero is off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scoring {
    /// That of resource-strategy-fit.
    pub fit: StrategyFit,
    /// That of binpack.
    pub binpack: StrategyFit,
    /// The weight of idle processors and memory.
    pub least_requested: f64,
    /// That of busy ones.
    pub most_requested: f64,
    /// That of the two being equally busy.
    pub balanced: f64,
    /// That of lacking scarce resources.
    pub avoidance: f64,
    /// The scarce resources, with their weights.
    pub scarce: BTreeMap<String, f64>,
    /// By resource, what other pods leave for each idle unit of it.
    pub proportions: BTreeMap<String, Proportion>,
}

/// A strategy for each resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StrategyFit {
    /// The weight of the whole.
    pub weight: f64,
    /// By name, or by the start of one and `*`: the strategy and its weight.
    pub rules: BTreeMap<String, (Strategy, f64)>,
}

/// Which nodes a resource draws pods to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The fullest.
    MostAllocated,
    /// The emptiest.
    LeastAllocated,
}

impl Strategy {
    /// The one of this name.
    pub fn named(name: &str) -> Option<Self> {
        [Self::MostAllocated, Self::LeastAllocated].into_iter().find(|each| format!("{each:?}") == name)
    }
}

/// What is left for one idle unit of a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proportion {
    /// Processors.
    pub cores: f64,
    /// Memory.
    pub gigabytes: f64,
}

impl StrategyFit {
    /// The rule of an exact name, or else that of the longest pattern. `x/*` also stands for `x*`, after all others.
    pub fn rule(&self, resource: &str) -> Option<(Strategy, f64)> {
        let longest = |ending: &str| {
            let matches = |pattern: &str| pattern.strip_suffix(ending).is_some_and(|stem| resource.starts_with(stem));
            self.rules.iter().filter(|(pattern, _)| matches(pattern)).max_by_key(|(pattern, _)| pattern.len())
        };
        self.rules.get_key_value(resource).or_else(|| longest("*")).or_else(|| longest("/*")).map(|(_, rule)| *rule)
    }
}

impl Scoring {
    pub(super) fn read(
        &mut self,
        plugin: &str,
        given: &mut Arguments,
        inert: &mut Vec<String>,
    ) -> Result<(), FieldError> {
        match plugin {
            "binpack" => self.binpack = binpack(given)?,
            "nodeorder" => {
                self.least_requested = given.weight("leastrequested.weight", 1.0)?;
                self.most_requested = given.weight("mostrequested.weight", 0.0)?;
                self.balanced = given.weight("balancedresource.weight", 1.0)?;
            }
            _ => {
                self.fit = strategy_fit(given, inert)?;
                self.read_avoidance(given.section("sra")?, inert)?;
                self.read_proportions(given.section("proportional")?, inert)?;
            }
        }
        Ok(())
    }

    fn read_avoidance(&mut self, mut given: Arguments, inert: &mut Vec<String>) -> Result<(), FieldError> {
        if given.take("enable")? == Some(true) {
            let mut weights = given.section("resourceWeight")?;
            self.avoidance = given.weight("weight", 0.0)?;
            inert.extend((self.avoidance == 0.0).then(|| format!("{}, without a weight,", given.path_of("enable"))));
            for resource in given.list("resources")? {
                let weight = weights.weight(&resource, 1.0)?;
                self.scarce.entry(resource).or_insert(weight);
            }
            weights.finish(inert);
        }
        given.finish(inert);
        Ok(())
    }

    fn read_proportions(&mut self, mut given: Arguments, inert: &mut Vec<String>) -> Result<(), FieldError> {
        if given.take("enable")? == Some(true) {
            let mut amounts = given.section("resourceProportion")?;
            for resource in given.list("resources")? {
                let cores = amounts.weight(&format!("{resource}.cpu"), 1.0)?;
                let gigabytes = amounts.weight(&format!("{resource}.memory"), 1.0)?;
                self.proportions.entry(resource).or_insert(Proportion { cores, gigabytes });
            }
            amounts.finish(inert);
        }
        given.finish(inert);
        Ok(())
    }
}

fn binpack(given: &mut Arguments) -> Result<StrategyFit, FieldError> {
    let mut fit = StrategyFit { weight: given.weight("binpack.weight", 1.0)?, rules: BTreeMap::new() };
    let own = ["cpu", "memory"].map(|name| (name.to_owned(), format!("binpack.{name}")));
    let listed =
        given.list("binpack.resources")?.into_iter().map(|name| (name.clone(), format!("binpack.resources.{name}")));
    for (resource, setting) in own.into_iter().chain(listed) {
        let weight = given.weight(&setting, 1.0)?;
        fit.rules.entry(resource).or_insert((Strategy::MostAllocated, weight));
    }
    Ok(fit)
}

/// As in Volcano, a rule with a fault is dropped or mended, and the others count.
fn strategy_fit(given: &mut Arguments, inert: &mut Vec<String>) -> Result<StrategyFit, FieldError> {
    let mut fit = StrategyFit { weight: given.weight("resourceStrategyFitWeight", 10.0)?, rules: BTreeMap::new() };
    let mut rules = given.section("resources")?;
    if rules.names().is_empty() {
        fit.rules.extend(["cpu", "memory"].map(|name| (name.to_owned(), (Strategy::LeastAllocated, 1.0))));
    }
    for pattern in rules.names() {
        let stem = pattern.strip_suffix('*').unwrap_or(&pattern);
        let mut rule = rules.section(&pattern)?;
        if stem.is_empty() || stem.contains('*') {
            inert.push(format!("{}, whose one * must end a longer name,", rules.path_of(&pattern)));
            continue;
        }
        let strategy = rule.take::<String>("type")?.map(|name| Strategy::named(&name));
        inert.extend((strategy == Some(None)).then(|| format!("{}, being unknown,", rule.path_of("type"))));
        let weight = rule.take::<f64>("weight")?.unwrap_or(1.0);
        inert.extend((weight <= 0.0).then(|| format!("{}, not being above 0,", rule.path_of("weight"))));
        let weight = if weight > 0.0 { weight.min(1e6) } else { 1.0 };
        fit.rules.insert(pattern, (strategy.flatten().unwrap_or(Strategy::LeastAllocated), weight));
        rule.finish(inert);
    }
    Ok(fit)
}
