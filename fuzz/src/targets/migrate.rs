//! `muster migrate` on a file. The length of the file picks the version to migrate to.

use std::path::PathBuf;

use muster_migrate::{Console, Destination, Outcome, Target};
use serde_saphyr::granit_parser::{Event, Parser};

use super::file_with;

const VERSIONS: [&str; 4] = ["v1alpha2", "v1alpha3", "v1beta1", "scheduling.muster.dev/v1beta1"];

/// The output, or else the errors.
fn run(content: &[u8], command: impl Fn(&[PathBuf], &mut Console)) -> Result<Vec<u8>, String> {
    let (file, mut output, mut errors) = (file_with(content), Vec::new(), Vec::new());
    let mut console = Console::new(&mut output, &mut errors);
    command(&[file.path().to_owned()], &mut console);
    let outcome = console.outcome();
    let errors = String::from_utf8(errors).unwrap();
    for error in errors.lines().filter_map(|line| line.strip_prefix("error: ")) {
        assert!(error.starts_with(file.path().to_str().unwrap()), "the file is not named: {error}");
    }
    if outcome == Outcome::Success { Ok(output) } else { Err(errors) }
}

/// `None` unless it is YAML in UTF-8.
fn comments(content: &[u8]) -> Option<Vec<String>> {
    let mut comments = Vec::new();
    for event in Parser::new_from_str(str::from_utf8(content).ok()?) {
        if let (Event::Comment(text, ..), _) = event.ok()? {
            comments.push(text.trim().to_owned());
        }
    }
    Some(comments)
}

pub fn check(input: &[u8]) {
    let version = VERSIONS.get(input.len() % (VERSIONS.len() + 1));
    let target = version.map_or_else(Target::default, |version| version.parse().unwrap());
    let migrate = |text| run(text, |file, console| muster_migrate::migrate(file, target, Destination::Output, console));
    let is_current = run(input, |file, console| muster_migrate::check(file, target, console)).is_ok();
    let Ok(once) = migrate(input) else { return };
    if once != input {
        assert!(!is_current, "--check passes a file that changes for {target:?}");
        if let Some((before, after)) = comments(input).zip(comments(&once)) {
            let lost = before.iter().find(|comment| !after.iter().any(|kept| kept.contains(*comment)));
            assert_eq!(lost, None, "a comment is lost for {target:?}");
        }
        let twice = migrate(&once).expect("a migrated file is valid");
        assert_eq!(String::from_utf8_lossy(&twice), String::from_utf8_lossy(&once), "once is enough for {target:?}");
    }
}
