//! Who may submit, and what else they may do.

use super::*;

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";

fn role(name: &str, group: &str, resource: &str, verb: &str) -> String {
    let rule = format!("{{apiGroups: [{group}], resources: [{resource}], verbs: [{verb}]}}");
    format!("--- {{{RBAC}, kind: ClusterRole, metadata: {{name: {name}}}, rules: [{rule}]}}\n")
}

fn binding(kind: &str, role: &str, group: &str) -> String {
    format!(
        "--- {{{RBAC}, kind: {kind}, metadata: {{name: {role}, namespace: 'team'}}, subjects: [{{kind: Group, name: {group}}}], \
         roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}}}\n"
    )
}

fn submitters() -> String {
    role("submit", "batch", "jobs", "create") + &binding("RoleBinding", "submit", "students")
}

#[test]
fn namespaces_that_the_queue_does_not_select() {
    check(&[QUEUES], ("namespaceSelector: {}", ""), &["error[namespace-not-selected]", "set it to {}"]);
    let queues = QUEUES.replace("Selector: {}", "Selector: {matchLabels: {unit: lab}}");
    let namespace = "--- {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {unit: 'lab'}}}\n";
    check(&[&queues, namespace], ("'lab'", "shop"), &["error[namespace-not-selected]: LocalQueue team/main", "unit"]);
    passes(&[&queues]);
}

#[test]
fn namespaces_in_which_nobody_may_submit() {
    check(&[QUEUES, &submitters()], ("create", "get"), &["warning[no-submitter]"]);
    check(&[QUEUES, &submitters()], ("'team'", "other"), &["warning[no-submitter]"]);
}

#[test]
fn tenants_who_may_edit_quotas() {
    let editors =
        role("quota", "kueue.x-k8s.io", "clusterqueues", "patch") + &binding("ClusterRoleBinding", "quota", "ops");
    check(&[QUEUES, &submitters(), &editors], ("ops", "students"), &["warning[tenant-edits-quota]", "Group students"]);
}

#[test]
fn tenants_who_may_write_a_workloads_status() {
    let status =
        role("peek", "kueue.x-k8s.io", "workloads/status", "get") + &binding("RoleBinding", "peek", "students");
    check(&[QUEUES, &submitters(), &status], ("[get]", "['*']"), &["warning[tenant-edits-status]"]);
}
