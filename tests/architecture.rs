//! Checks the workspace against the table of crates in `ARCHITECTURE.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const IMPURE_CRATES: [&str; 7] = ["axum", "futures", "getrandom", "kube", "rand", "tokio", "tracing"];
const IMPURE_CODE: [&str; 10] = [
    "async ",
    "std::env",
    "std::fs",
    "std::io",
    "std::net",
    "std::process",
    "std::thread",
    "Instant",
    "SystemTime",
    "::now()",
];

struct Rule {
    may_depend_on: Vec<String>,
    pure: bool,
    knows_kubernetes: bool,
}

struct Crate {
    dependencies: Vec<String>,
    source: PathBuf,
}

fn rules() -> BTreeMap<String, Rule> {
    let page = fs::read_to_string(Path::new(ROOT).join("ARCHITECTURE.md")).unwrap();
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>();
    let rule = |row: &str| match row.split('|').map(str::trim).collect::<Vec<_>>()[..] {
        ["", name, _, allowed, pure, knows, ""] => (
            names(name).remove(0),
            Rule { may_depend_on: names(allowed), pure: pure == "yes", knows_kubernetes: knows == "yes" },
        ),
        _ => panic!("malformed row: {row}"),
    };
    page.lines().filter(|line| line.starts_with("| `muster")).map(rule).collect()
}

fn crates() -> BTreeMap<String, Crate> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let read = |package: &Value| {
        let normal = package["dependencies"].as_array().unwrap().iter().filter(|each| each["kind"].is_null());
        let source = PathBuf::from(text(&package["manifest_path"])).with_file_name("src");
        (text(&package["name"]), Crate { dependencies: normal.map(|each| text(&each["name"])).collect(), source })
    };
    metadata["packages"].as_array().unwrap().iter().map(read).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn the_table_lists_every_crate() {
    assert_eq!(rules().keys().collect::<Vec<_>>(), crates().keys().collect::<Vec<_>>());
}

#[test]
fn crates_depend_only_on_what_the_table_allows() {
    let rules = rules();
    for (name, Crate { dependencies, .. }) in crates() {
        let rule = &rules[&name];
        for dependency in dependencies {
            let is_ours = rules.contains_key(&dependency);
            assert!(!is_ours || rule.may_depend_on.contains(&dependency), "{name} may not depend on {dependency}");
            assert!(
                !rule.pure || !IMPURE_CRATES.contains(&&*dependency),
                "{name} is pure, and depends on {dependency}"
            );
            let is_kubernetes = dependency.starts_with("kube") || dependency.starts_with("k8s");
            assert!(rule.knows_kubernetes || !is_kubernetes, "{name} must not know {dependency}");
        }
    }
}

#[test]
fn pure_crates_do_not_reach_the_world_through_the_standard_library() {
    let rules = rules();
    let pure = crates().into_iter().filter(|(name, _)| rules[name].pure);
    let sources: Vec<PathBuf> = pure.flat_map(|(_, of)| files(&of.source)).collect();
    assert!(!sources.is_empty());
    for path in sources {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let impure: Vec<&str> = code.filter(|line| IMPURE_CODE.iter().any(|word| line.contains(word))).collect();
        assert!(impure.is_empty(), "{} is not pure: {impure:?}", path.display());
    }
}

#[test]
fn the_charts_crds_are_those_of_the_code() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/chart/files/crds");
    let crds = [muster_api::kueue::crds(), muster_api::volcano::crds(), muster_api::upstream::crds()].concat();
    for crd in &crds {
        // Its plurals are Kueue's and Volcano's too.
        let prefix = if crd.spec.group == "scheduling.muster.dev" { "muster-" } else { "" };
        let path = folder.join(format!("{prefix}{}.yaml", crd.spec.names.plural));
        let text = format!("# Generated from crates/api.\n{}", serde_saphyr::to_string(crd).unwrap());
        if std::env::var_os("MUSTER_WRITE_CRDS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let advice = "is out of date: run this test with MUSTER_WRITE_CRDS=1, and then deploy/generate";
        assert!(std::fs::read_to_string(&path).is_ok_and(|stored| stored == text), "{} {advice}", path.display());
    }
    assert_eq!(folder.read_dir().unwrap().count(), crds.len());
}
