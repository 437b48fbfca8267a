//! What RBAC lets tenants do. A tenant is whoever is bound to a role in a namespace that submits jobs.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule, RoleBinding, Subject};
use muster_api::kinds::group_of;
use muster_api::text::listed;
use muster_reconcile::{Key, Kind};
use muster_translate::{label_selector, meta};
use serde::Deserialize;

use crate::input::{Item, RBAC};
use crate::{Code, Finding, Input};

const KUEUE: &str = "kueue.x-k8s.io";
const QUOTAS: [Kind; 4] = [Kind::ClusterQueue, Kind::Cohort, Kind::ResourceFlavor, Kind::Queue];
const EVERYONE: [&str; 3] = ["system:authenticated", "system:unauthenticated", "system:serviceaccounts"];

struct Binding<'a> {
    item: &'a Item,
    role: String,
    subjects: Vec<Subject>,
    /// `None` if its role is not in the input.
    rules: Option<Vec<PolicyRule>>,
}

impl Binding<'_> {
    /// Empty for the whole cluster.
    fn namespace(&self) -> &str {
        &self.item.key.namespace
    }

    fn grants(&self, verbs: &[&str], group: &str, resource: &str) -> bool {
        let of_any = resource.split_once('/').map(|(_, part)| format!("*/{part}"));
        let has =
            |list: Option<&Vec<String>>, wanted: &str| list.into_iter().flatten().any(|it| it == "*" || it == wanted);
        self.rules.iter().flatten().any(|rule| {
            verbs.iter().any(|verb| has(Some(&rule.verbs), verb))
                && has(rule.api_groups.as_ref(), group)
                && [resource].into_iter().chain(of_any.as_deref()).any(|it| has(rule.resources.as_ref(), it))
        })
    }

    fn grants_on(&self, verbs: &[&str], kind: Kind) -> bool {
        self.grants(verbs, group_of(kind.names().api_version), kind.names().plural)
    }
}

pub fn check(input: &Input, found: &mut Vec<Finding>) {
    let bindings = bindings(input);
    let is_a_tenants = |namespace: &&str| *namespace != "kube-system" && *namespace != input.config.namespace;
    let submitters = [Kind::LocalQueue, Kind::VolcanoJob, Kind::PodGroup].into_iter().flat_map(|kind| input.of(kind));
    let namespaces: BTreeSet<&str> = submitters.map(|item| &*item.key.namespace).filter(is_a_tenants).collect();
    let local = || bindings.iter().filter(|binding| namespaces.contains(binding.namespace()));
    let members: BTreeSet<_> = local().flat_map(|it| &it.subjects).filter(|it| is_a_person(it)).map(identity).collect();
    let is_tenant = |binding: &Binding, subject: &Subject| {
        let home = match &*subject.kind {
            "ServiceAccount" => Some(subject.namespace.as_deref().unwrap_or(binding.namespace())),
            _ => subject.name.strip_prefix("system:serviceaccounts:"),
        };
        // An administrator is no less one for also having a role in a team's namespace.
        let is_an_admin = binding.namespace().is_empty() && binding.role == "cluster-admin";
        EVERYONE.contains(&&*subject.name)
            || home.map_or(!is_an_admin && members.contains(&identity(subject)), |home| namespaces.contains(home))
    };
    for binding in bindings.iter().filter(|it| it.namespace().is_empty() || namespaces.contains(it.namespace())) {
        let tenants = binding.subjects.iter().filter(|subject| is_tenant(binding, subject));
        let tenants: Vec<String> = tenants.map(|subject| format!("{} {}", subject.kind, subject.name)).collect();
        if !tenants.is_empty() {
            overreach(binding, &listed(tenants, 3), found);
        }
    }
    let shows_people = local().next().is_some() || bindings.iter().flat_map(|it| &it.subjects).any(is_a_person);
    if !input.is_unread(RBAC, None) && (input.is_live() || shows_people) {
        let open: BTreeSet<&str> =
            bindings.iter().filter(|it| lets_submit(input, it)).map(Binding::namespace).collect();
        for queue in input.of(Kind::LocalQueue).filter(|it| !open.contains("") && !open.contains(&*it.key.namespace)) {
            let namespace = &queue.key.namespace;
            let cause = format!("no binding lets anyone but the cluster's administrators create jobs in {namespace}");
            let fix = format!(
                "kubectl create rolebinding batch -n {namespace} --clusterrole kueue-batch-user-role --group TEAM"
            );
            found.push(queue.at("metadata.namespace", Finding::warning(Code::NoSubmitter, cause, fix)));
        }
    }
}

fn identity(subject: &Subject) -> (&str, &str) {
    (&subject.kind, &subject.name)
}

/// Whether it stands for people, and not for a controller or for those who set the cluster up.
fn is_a_person(subject: &Subject) -> bool {
    let is_built_in = ["system:", "kubeadm:"].iter().any(|prefix| subject.name.starts_with(prefix));
    subject.kind != "ServiceAccount" && (!is_built_in || EVERYONE.contains(&&*subject.name))
}

fn lets_submit(input: &Input, binding: &Binding) -> bool {
    let is_work = |kind: &&Kind| matches!(kind, Kind::Job | Kind::Pod | Kind::VolcanoJob | Kind::OtherJob(_));
    let mut kinds = input.known_kinds().iter().filter(is_work);
    // With files, a role that is kept elsewhere may grant anything.
    let may_grant = binding.rules.is_none() && !input.is_live() && binding.role != "view";
    (may_grant || kinds.any(|kind| binding.grants_on(&["create"], *kind)))
        && binding.subjects.iter().any(|subject| !binding.namespace().is_empty() || is_a_person(subject))
}

fn overreach(binding: &Binding, tenants: &str, found: &mut Vec<Finding>) {
    let (role, verbs) = (&binding.role, ["update", "patch", "create", "delete"]);
    let quotas = QUOTAS.into_iter().filter(|kind| binding.namespace().is_empty() && binding.grants_on(&verbs, *kind));
    let quotas: Vec<&str> = quotas.map(|kind| kind.names().plural).collect();
    if !quotas.is_empty() {
        let cause = format!("{role} lets {tenants}, who submit jobs, change {}", quotas.join(", "));
        let fix = "bind tenants to kueue-batch-user-role in their own namespace instead";
        found.push(binding.item.at("roleRef.name", Finding::warning(Code::TenantEditsQuota, cause, fix)));
    }
    if binding.grants(&verbs[..2], KUEUE, "workloads/status") {
        let cause = format!("{role} lets {tenants}, who submit jobs, write workloads/status, and so admit their own");
        let fix = "bind a role that may only get workloads/status, such as kueue-batch-user-role";
        found.push(binding.item.at("roleRef.name", Finding::warning(Code::TenantEditsStatus, cause, fix)));
    }
}

/// A Role is read as a ClusterRole and a ClusterRoleBinding as a RoleBinding, whose fields they have.
fn bindings(input: &Input) -> Vec<Binding<'_>> {
    let of = |suffix: &'static str| {
        let all =
            input.items.iter().filter(move |it| it.text("apiVersion") == RBAC && it.text("kind").ends_with(suffix));
        all.map(move |item| {
            let mut value = item.value.clone();
            value["kind"] = if suffix == "Role" { "ClusterRole" } else { "RoleBinding" }.into();
            (item, value)
        })
    };
    let roles: BTreeMap<&Key, ClusterRole> =
        of("Role").filter_map(|(item, value)| Some((&item.key, ClusterRole::deserialize(&value).ok()?))).collect();
    let binding = |(item, value): (_, serde_json::Value)| {
        let (RoleBinding { role_ref, subjects, .. }, item): (_, &Item) = (RoleBinding::deserialize(&value).ok()?, item);
        let key = if role_ref.kind == "Role" { item.key.sibling(&role_ref.name) } else { Key::global(&role_ref.name) };
        let rules = roles.get(&key).map(|role| rules(role, &roles)).or_else(|| built_in(&key));
        Some(Binding { item, role: role_ref.name, subjects: subjects.unwrap_or_default(), rules })
    };
    of("Binding").filter_map(binding).collect()
}

/// With those that a server would gather into it.
fn rules(role: &ClusterRole, roles: &BTreeMap<&Key, ClusterRole>) -> Vec<PolicyRule> {
    let selectors = role.aggregation_rule.iter().flat_map(|rule| rule.cluster_role_selectors.iter().flatten());
    let parts = selectors.map(|selector| label_selector(Some(selector))).flat_map(|selector| {
        roles.iter().filter(move |(key, it)| key.namespace.is_empty() && selector.matches(&meta::labels(&it.metadata)))
    });
    parts.map(|(_, part)| part).chain([role]).flat_map(|role| role.rules.iter().flatten().cloned()).collect()
}

/// The roles that files bind without defining them, as far as they matter here.
fn built_in(key: &Key) -> Option<Vec<PolicyRule>> {
    let rule = |group: &str, resources: &[&str]| PolicyRule {
        verbs: vec!["*".to_owned()],
        api_groups: Some(vec![group.to_owned()]),
        resources: Some(resources.iter().map(ToString::to_string).collect()),
        ..PolicyRule::default()
    };
    match (&*key.namespace, &*key.name) {
        ("", "cluster-admin") => Some(vec![rule("*", &["*"])]),
        ("", "kueue-batch-admin-role") => {
            Some(vec![rule("batch", &["jobs"]), rule(KUEUE, &["clusterqueues", "cohorts", "resourceflavors"])])
        }
        _ => None,
    }
}
