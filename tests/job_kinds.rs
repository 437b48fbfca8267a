//! Checks the files that list the kinds of job by hand against the descriptions in `crates/api/src/kinds`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use muster_api::document;
use muster_api::kinds::JobKind;
use muster_api::untyped::each;
use serde_json::Value;

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    each(list).filter_map(Value::as_str)
}

fn resource(kind: JobKind) -> (&'static str, &'static str) {
    (kind.description().group(), &kind.description().plural)
}

#[test]
fn every_description_is_built_in() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/api/src/kinds");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let described = files.filter(|path| path.extension().is_some_and(|ending| ending == "yaml")).count();
    let known = JobKind::built_in().chain([JobKind::volcano()]).count();
    assert_eq!(described, known, "list the new description in crates/api/src/kinds/mod.rs");
}

#[test]
fn the_chart_lists_every_kind_that_has_a_crd_and_can_be_suspended() {
    let helpers = include_str!("../deploy/chart/templates/_helpers.tpl");
    let lines = helpers.lines().skip_while(|line| !line.contains(r#"define "muster.jobKinds""#)).skip(1);
    let rows = lines.map_while(|line| line.strip_prefix("- "));
    let rows: Vec<Value> = rows.map(|row| serde_saphyr::from_str(row).unwrap()).collect();
    let mut listed = BTreeSet::new();
    for row in &rows {
        listed.extend(texts(&row["plurals"]).map(|plural| (row["group"].as_str().unwrap(), plural)));
    }

    let kinds = JobKind::built_in().filter(|kind| !kind.is_gated() && *kind != JobKind::job());
    let wanted = BTreeSet::from_iter(kinds.map(resource));
    assert_eq!(listed, wanted, "mend muster.jobKinds in the chart's _helpers.tpl, and run deploy/generate");
}

#[test]
fn a_managers_account_may_send_exactly_the_kinds_that_can_travel() {
    let documents = document::parse("example", include_bytes!("../examples/multikueue/worker-access.yaml")).unwrap();
    let mut granted = BTreeMap::<_, BTreeSet<_>>::new();
    for rule in documents.iter().flat_map(|document| each(&document.value["rules"])) {
        for group in texts(&rule["apiGroups"]).filter(|group| *group != "kueue.x-k8s.io") {
            for plural in texts(&rule["resources"]) {
                granted.entry((group, plural)).or_default().extend(texts(&rule["verbs"]));
            }
        }
    }

    let rights = |kind: JobKind| {
        let edits = (!kind.forwarded.is_empty()).then_some("patch");
        (resource(kind), BTreeSet::from_iter(["create", "delete", "list", "watch"].into_iter().chain(edits)))
    };
    let wanted = BTreeMap::from_iter(JobKind::built_in().filter(|kind| kind.can_travel()).map(rights));
    assert_eq!(granted, wanted, "mend examples/multikueue/worker-access.yaml");
}
