//! Selectors, taints and tolerations. An operator that is not known matches nothing, so no constraint is dropped.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use muster_engine::{Access, Effect, Name, NodeTerm, Selector, Taint, Test, Toleration};

const NEVER: Test = Test::In(Vec::new());

fn test(operator: &str, values: Option<&Vec<String>>) -> Test {
    let names = || {
        let mut names: Vec<Name> = values.into_iter().flatten().map(Name::from).collect();
        names.sort();
        names
    };
    let number = || values?.first()?.parse().ok();
    match operator {
        "In" => Test::In(names()),
        "NotIn" => Test::NotIn(names()),
        "Exists" => Test::Exists,
        "DoesNotExist" => Test::Absent,
        "Gt" => number().map_or(NEVER, Test::Above),
        "Lt" => number().map_or(NEVER, Test::Below),
        _ => NEVER,
    }
}

pub(crate) fn label_tests(selector: &LabelSelector) -> impl Iterator<Item = (Name, Test)> {
    let equal = selector.match_labels.iter().flatten().map(|(key, value)| (key.into(), Test::In(vec![value.into()])));
    let expressions = selector.match_expressions.iter().flatten();
    equal.chain(expressions.map(|each| ((&each.key).into(), test(&each.operator, each.values.as_ref()))))
}

/// An absent selector matches nothing, and an empty one everything.
pub fn label_selector(selector: Option<&LabelSelector>) -> Selector {
    selector.map_or_else(Selector::nothing, |selector| label_tests(selector).collect())
}

/// An empty term matches nothing.
pub(crate) fn node_term(term: &core::NodeSelectorTerm) -> NodeTerm {
    let of = |each: &core::NodeSelectorRequirement| test(&each.operator, each.values.as_ref());
    let labels: Selector = term.match_expressions.iter().flatten().map(|each| (&each.key, of(each))).collect();
    let fields = term.match_fields.iter().flatten();
    let mut name: Vec<Test> = fields.map(|each| if each.key == "metadata.name" { of(each) } else { NEVER }).collect();
    if name.is_empty() && labels.tests().next().is_none() {
        name.push(NEVER);
    }
    NodeTerm { labels, name }
}

pub(crate) fn node_terms(selector: &core::NodeSelector) -> Vec<NodeTerm> {
    selector.node_selector_terms.iter().map(node_term).collect()
}

/// The inverse of [`node_terms`], for what devices can say: one term each. `None` stands for all nodes.
pub(crate) fn of_access(access: &Access) -> Option<core::NodeSelector> {
    let requirement = |key: &str, test: &Test| {
        let texts = |names: &[Name]| Some(names.iter().map(Name::to_string).collect());
        let (operator, values) = match test {
            Test::In(names) => ("In", texts(names)),
            Test::NotIn(names) => ("NotIn", texts(names)),
            Test::Exists => ("Exists", None),
            Test::Absent => ("DoesNotExist", None),
            Test::Above(number) => ("Gt", Some(vec![number.to_string()])),
            Test::Below(number) => ("Lt", Some(vec![number.to_string()])),
        };
        core::NodeSelectorRequirement { key: key.to_owned(), operator: operator.to_owned(), values }
    };
    let terms = access.terms.iter().filter(|_| access.node.is_none()).filter_map(|terms| terms.first());
    let only = access.node.clone().map(|name| Test::In(vec![name]));
    let fields =
        only.iter().chain(terms.clone().flat_map(|term| &term.name)).map(|test| requirement("metadata.name", test));
    let labels = terms.flat_map(|term| term.labels.tests()).map(|(key, test)| requirement(key, test));
    let [match_fields, match_expressions] =
        [Vec::from_iter(fields), labels.collect()].map(|all| Some(all).filter(|it| !it.is_empty()));
    let term = core::NodeSelectorTerm { match_expressions, match_fields };
    (term != core::NodeSelectorTerm::default()).then(|| core::NodeSelector { node_selector_terms: vec![term] })
}

fn effect(name: &str) -> Effect {
    match name {
        "PreferNoSchedule" => Effect::PreferNoSchedule,
        "NoExecute" => Effect::NoExecute,
        _ => Effect::NoSchedule,
    }
}

pub(crate) fn taint(taint: &core::Taint) -> Taint {
    let value = taint.value.as_deref().unwrap_or_default().into();
    Taint { key: (&taint.key).into(), value, effect: effect(&taint.effect) }
}

pub(crate) fn toleration(toleration: &core::Toleration) -> Toleration {
    let values = vec![toleration.value.clone().unwrap_or_default()];
    let value = match toleration.operator.as_deref() {
        None | Some("" | "Equal") => test("In", Some(&values)),
        Some(operator) => test(operator, Some(&values)),
    };
    let given = |text: &&str| !text.is_empty();
    let key = toleration.key.as_deref().filter(given).map(Name::from);
    Toleration { key, value, effect: toleration.effect.as_deref().filter(given).map(effect) }
}
