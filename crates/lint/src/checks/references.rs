//! Names of objects that do not exist, and parents that lead in a circle.

use std::collections::BTreeSet;

use muster_api::kueue::keys::{PRIORITY_CLASS, QUEUE_NAME};
use muster_api::text::listed;
use muster_api::untyped::each;
use muster_api::upstream::GangKind;
use muster_api::upstream::link::{Link, POD_GROUP, Rule};
use muster_api::volcano::keys as volcano;
use muster_reconcile::{Key, Kind};
use serde_json::Value;

use super::templates;
use crate::input::Item;
use crate::schema::below;
use crate::spelling::{did_you_mean, suggest, within};
use crate::{Code, Finding, Input};

/// A field, the kind that it names, and its value.
type Reference<'a> = (String, Kind, &'a Value);

const COMPOSITE_PARENT: &str = "parentCompositePodGroupName";
/// More parents than any tree has.
const DEEPEST: usize = 1000;

pub fn check(input: &Input, found: &mut Vec<Finding>) {
    for item in input.items.iter().filter(|item| item.current_kind().is_some() && !input.is_passed_over(item)) {
        let all = own(item).into_iter().chain(of_pods(item));
        found.extend(
            all.filter_map(|(field, kind, name)| Some(item.at(field, missing(input, item, kind, name.as_str()?)?))),
        );
        found.extend(cohort(input, item));
        found.extend(cycle(input, item));
    }
}

fn upstream(kind: GangKind) -> Kind {
    Kind::Upstream(muster_api::upstream::Edition::Muster, kind)
}

/// A kind, in each version that it comes in.
pub(super) fn versions(kind: Kind) -> Vec<Kind> {
    match kind {
        Kind::Upstream(_, wanted) => {
            Kind::of_upstream().filter(|it| matches!(it, Kind::Upstream(_, it) if *it == wanted)).collect()
        }
        _ => vec![kind],
    }
}

fn own(item: &Item) -> Vec<Reference<'_>> {
    let spec = &item.value["spec"];
    let one =
        |field: &str, kind| (format!("spec.{field}"), kind, field.split('.').fold(spec, |value, step| &value[step]));
    let label = |key: &str, kind| (format!("metadata.labels[{key}]"), kind, &item.value["metadata"]["labels"][key]);
    let mut all = vec![label(QUEUE_NAME, Kind::LocalQueue), label(PRIORITY_CLASS, Kind::WorkloadPriorityClass)];
    match item.kind {
        Some(Kind::ClusterQueue | Kind::Cohort) => {
            for (group, flavors) in each(&spec["resourceGroups"]).enumerate() {
                let field = |index| format!("spec.resourceGroups[{group}].flavors[{index}].name");
                all.extend(
                    each(&flavors["flavors"])
                        .enumerate()
                        .map(|(index, it)| (field(index), Kind::ResourceFlavor, &it["name"])),
                );
            }
            let field = |index| format!("spec.admissionChecksStrategy.admissionChecks[{index}].name");
            let checks = each(&spec["admissionChecksStrategy"]["admissionChecks"]).enumerate();
            all.extend(checks.map(|(index, it)| (field(index), Kind::AdmissionCheck, &it["name"])));
        }
        Some(Kind::AdmissionCheck) => {
            let kinds = [Kind::ProvisioningRequestConfig, Kind::MultiKueueConfig].into_iter();
            let named = kinds.filter(|kind| spec["parameters"]["kind"] == kind.names().kind);
            all.extend(named.map(|kind| one("parameters.name", kind)));
        }
        Some(Kind::MultiKueueConfig) => all.extend(
            each(&spec["clusters"])
                .enumerate()
                .map(|(at, name)| (format!("spec.clusters[{at}]"), Kind::MultiKueueCluster, name)),
        ),
        Some(Kind::LocalQueue) => all.push(one("clusterQueue", Kind::ClusterQueue)),
        Some(Kind::ResourceFlavor) => all.push(one("topologyName", Kind::Topology)),
        Some(Kind::Workload) => all.push(one("queueName", Kind::LocalQueue)),
        Some(Kind::Queue) => all.push(one("parent", Kind::Queue)),
        Some(Kind::VolcanoJob | Kind::PodGroup | Kind::JobTemplate) => {
            all.extend([one("queue", Kind::Queue), one("priorityClassName", Kind::PriorityClass)]);
        }
        Some(Kind::JobFlow) => {
            all.extend(
                each(&spec["flows"])
                    .enumerate()
                    .map(|(at, it)| (format!("spec.flows[{at}].name"), Kind::JobTemplate, &it["name"])),
            );
        }
        Some(Kind::HyperNode) => all.extend(each(&spec["members"]).enumerate().map(|(index, member)| {
            let kind = if member["type"] == "Node" { Kind::Node } else { Kind::HyperNode };
            (format!("spec.members[{index}].selector.exactMatch.name"), kind, &member["selector"]["exactMatch"]["name"])
        })),
        Some(Kind::Upstream(..)) => all.extend([
            one(COMPOSITE_PARENT, upstream(GangKind::CompositePodGroup)),
            one("workloadRef.workloadName", upstream(GangKind::Workload)),
            one("priorityClassName", Kind::PriorityClass),
        ]),
        _ => {}
    }
    all
}

fn of_pods(item: &Item) -> Vec<Reference<'_>> {
    let mut all = Vec::new();
    for (path, template) in templates(item) {
        let spec = |field: &str, kind| (below(&path, &format!("spec.{field}")), kind, &template["spec"][field]);
        let annotation = |key: &str, kind| {
            (below(&path, &format!("metadata.annotations[{key}]")), kind, &template["metadata"]["annotations"][key])
        };
        all.extend([
            spec("priorityClassName", Kind::PriorityClass),
            spec("runtimeClassName", Kind::RuntimeClass),
            annotation(volcano::QUEUE_NAME, Kind::Queue),
            annotation(volcano::GROUP_NAME, Kind::PodGroup),
        ]);
        // A v1alpha1 pod names a template, whose group is no object.
        if let Some(link) = Link::of_template(template).filter(|link| link.template.is_none()) {
            let (field, kind, name) = annotation(POD_GROUP, upstream(GangKind::PodGroup));
            let is_annotated = link.rule == Rule::Annotation;
            all.push((
                if is_annotated { field } else { below(&path, "spec.schedulingGroup.podGroupName") },
                kind,
                name,
            ));
        }
    }
    all
}

fn key_for(item: &Item, kind: Kind, name: &str) -> Key {
    if kind.is_namespaced() { item.key.sibling(name) } else { Key::global(name) }
}

fn missing(input: &Input, item: &Item, kind: Kind, name: &str) -> Option<Finding> {
    let is_built_in = match kind {
        Kind::Queue => [volcano::DEFAULT_QUEUE, volcano::ROOT_QUEUE].contains(&name),
        Kind::PriorityClass => ["system-cluster-critical", "system-node-critical"].contains(&name),
        _ => false,
    };
    let (key, kinds) = (key_for(item, kind, name), versions(kind));
    let has_all = |kind: &Kind| input.has_all(*kind);
    let is_known = if input.is_live() { kinds.iter().all(has_all) } else { kinds.iter().any(has_all) };
    if name.is_empty() || is_built_in || !is_known || kinds.iter().any(|kind| input.get(*kind, &key).is_some()) {
        return None;
    }
    let (noun, others) = (kind.names().kind, || kinds.iter().flat_map(|kind| input.of(*kind)).map(|it| &it.key));
    let names = || others().filter(|it| it.namespace == key.namespace).map(|it| &*it.name);
    let otherwise = match others().find(|it| it.name == key.name) {
        Some(elsewhere) => {
            format!("create it there, or move this to the namespace {}, which has one", elsewhere.namespace)
        }
        None if names().next().is_some() => {
            format!("create it, or name one of {}", listed(names().map(String::from), 5))
        }
        None => "create it".to_owned(),
    };
    let scope = if key.namespace.is_empty() { String::new() } else { format!(" in the namespace {}", key.namespace) };
    let cause = format!("{noun} {name} does not exist{scope}");
    Some(Finding::error(Code::MissingReference, cause, suggest(name, names(), &otherwise)))
}

/// A cohort needs no object, so a misspelt name makes a new one, which shares with nobody.
fn cohort(input: &Input, item: &Item) -> Option<Finding> {
    fn named(item: &Item) -> Option<(&'static str, &str)> {
        let field = if item.kind == Some(Kind::Cohort) { "parentName" } else { "cohortName" };
        Some((field, item.value["spec"][field].as_str()?))
    }
    let (field, name) = named(item).filter(|_| matches!(item.kind, Some(Kind::Cohort | Kind::ClusterQueue)))?;
    let members =
        input.of(Kind::ClusterQueue).chain(input.of(Kind::Cohort)).filter(|other| !std::ptr::eq(*other, item));
    let declared = input.of(Kind::Cohort).map(|cohort| &*cohort.key.name);
    let known: BTreeSet<&str> = members.filter_map(|other| Some(named(other)?.1)).chain(declared).collect();
    // Names such as `team-1` and `team-2`, or `a` and `b`, differ on purpose.
    let stem = |name: &str| name.char_indices().last().map(|(at, _)| name[..at].to_owned());
    let alike = known.iter().copied().filter(|other| stem(other) != stem(name) && *other != &*item.key.name);
    let meant = within(1, name, alike).filter(|_| !known.contains(name))?;
    let cause = format!("nothing else is in the cohort {name}, and no Cohort has that name");
    Some(item.at(format!("spec.{field}"), Finding::warning(Code::MissingReference, cause, did_you_mean(meant))))
}

/// A cycle is reported once, at the member whose name comes first.
fn cycle(input: &Input, item: &Item) -> Option<Finding> {
    let (kind, field) = match item.kind? {
        Kind::Cohort => (Kind::Cohort, "parentName"),
        Kind::Queue => (Kind::Queue, "parent"),
        kind @ Kind::Upstream(_, GangKind::CompositePodGroup) => (kind, COMPOSITE_PARENT),
        _ => return None,
    };
    let (kinds, mut names, mut member) = (versions(kind), vec![&*item.key.name], item);
    while names.len() < DEEPEST {
        let key = key_for(item, kind, member.value["spec"][field].as_str()?);
        member = kinds.iter().find_map(|kind| input.get(*kind, &key)).filter(|parent| parent.key >= item.key)?;
        names.push(&member.key.name);
        if member.key == item.key {
            let cause = format!("the parents form a cycle, so nothing below them starts: {}", names.join(" -> "));
            return Some(
                item.at(format!("spec.{field}"), Finding::error(Code::Cycle, cause, "take the parent off one of them")),
            );
        }
    }
    None
}
