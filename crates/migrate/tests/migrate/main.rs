//! `muster migrate`, through the crate's public API, on real files.
//!
//! The random test prints the seed of a failure. `MUSTER_SEED=n` runs that seed alone, and `MUSTER_SEEDS=n` the first n.

mod check;
mod cluster;
mod files;
mod gates;
mod kueue;
mod objects;
mod pods;
mod random;
mod writer;

use std::fs;
use std::path::PathBuf;

use muster_migrate::{Console, Destination, Outcome, Target};
use serde_json::Value;
use tempfile::TempDir;

const OLD_GROUP: &str = "apiVersion: scheduling.k8s.io/v1alpha2\nkind: PodGroup\nspec:\n  disruptionMode: PodGroup\n";
const NEW_GROUP: &str = "apiVersion: scheduling.k8s.io/v1beta1\nkind: PodGroup\nspec:\n  disruptionMode: {all: {}}\n";

/// What a run printed, and how it ended.
#[derive(Debug)]
struct Run {
    outcome: Outcome,
    output: String,
    errors: String,
}

/// A folder of files. Its own path is left out of what is printed.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, command: impl FnOnce(&[PathBuf], &mut Console)) -> Run {
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        let mut console = Console::new(&mut output, &mut errors);
        command(&[self.0.path().to_owned()], &mut console);
        let outcome = console.outcome();
        let text = |bytes| String::from_utf8(bytes).unwrap().replace(self.path("").to_str().unwrap(), "");
        Run { outcome, output: text(output), errors: text(errors) }
    }

    fn print(&self, target: Target) -> Run {
        self.run(|paths, console| muster_migrate::migrate(paths, target, Destination::Output, console))
    }

    fn rewrite(&self) -> Run {
        self.run(|paths, console| muster_migrate::migrate(paths, Target::default(), Destination::InPlace, console))
    }

    fn check(&self, target: Target) -> Run {
        self.run(|paths, console| muster_migrate::check(paths, target, console))
    }
}

fn to(version: &str) -> Target {
    version.parse().unwrap()
}

fn print(text: &str, target: Target) -> Run {
    Folder::with(&[("a.yaml", text)]).print(target)
}

/// A text after a migration that has nothing to remark.
#[track_caller]
fn migrated(text: &str, target: Target) -> String {
    let run = print(text, target);
    assert_eq!((run.outcome, run.errors.as_str()), (Outcome::Success, ""), "{text}");
    run.output
}

/// The errors of one that fails.
#[track_caller]
fn refused(text: &str, target: Target) -> String {
    let run = print(text, target);
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Failure, ""));
    run.errors.trim_end().to_owned()
}

/// The two sides of a diff, whose lines start with `<`, `>` or a space.
fn sides(diff: &str) -> [String; 2] {
    let side = |other| diff.lines().skip(1).filter(move |line| !line.starts_with(other));
    ['>', '<'].map(|other| side(other).map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect())
}

/// Migration makes exactly the changes of a diff, with either kind of line break, and then no more.
#[track_caller]
fn assert_migrates(diff: &str) {
    for line_break in ["\n", "\r\n"] {
        let [old, new] = sides(diff).map(|text| text.replace('\n', line_break));
        assert_eq!(migrated(&old, Target::default()), new);
        assert_eq!(migrated(&new, Target::default()), new);
    }
}

fn objects(text: &str) -> Vec<Value> {
    let documents = muster_api::document::parse("output", text.as_bytes());
    documents.unwrap_or_else(|error| panic!("{error}\n{text}")).into_iter().map(|document| document.value).collect()
}
