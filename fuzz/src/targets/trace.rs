//! Traces of every format, and node lists.

use std::path::Path;

use muster_simulator::{Checking, Error, Hardware, Options, Remarks, Study};
use serde_json::Value;

use super::file_with;

const JOBS: &[u8] = b"submitted,duration,gpus,topology\n0,60,2,\n1,60,9,rack\n";
/// Playing takes far longer than reading, so it is for inputs whose length is a multiple of this.
const PLAYED: usize = 8;

fn read(trace: &Path, nodes: Hardware) -> (Result<Study, Error>, Remarks) {
    let (traces, nodes, mut remarks) = (vec![trace.to_owned()], vec![nodes], Remarks::default());
    (Study::read(&Options { traces, nodes, checking: Checking::On, ..Options::default() }, &mut remarks), remarks)
}

/// The study, and all that was said of the file.
fn study(content: &[u8]) -> (Option<Study>, Vec<String>) {
    let file = file_with(content);
    let name = file.path().to_str().unwrap();
    let (study, remarks) = match read(file.path(), "2x8".parse().unwrap()) {
        (Err(Error::WrongContent { .. }), _) => read(file_with(JOBS).path(), Hardware::File(file.path().to_owned())),
        as_a_trace => as_a_trace,
    };
    let mut said = remarks.lines();
    for error in said.iter().filter_map(|line| line.strip_prefix("error: ")) {
        assert!(error.contains(name) || error.ends_with(" more"), "the file is not named: {error}");
    }
    said.extend(study.as_ref().err().map(Error::to_string));
    (study.ok(), said.iter().map(|line| line.replace(name, "")).collect())
}

pub fn check(input: &[u8]) {
    let (Some(read), said) = study(input) else { return };
    if input.len().is_multiple_of(PLAYED) {
        play(read);
    } else if let Ok(text) = str::from_utf8(input)
        && !text.contains(['\0', '\u{feff}'])
    {
        let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(study(&wide).1, said, "UTF-16 reads the same");
    }
}

fn play(study: Study) {
    let results = study.play(&mut Remarks::default(), &mut |_| {}).expect("no promise is broken");
    let (mut json, mut rest) = (Vec::new(), Vec::new());
    results.write_json(&mut json).unwrap();
    results.write_text(&mut rest).unwrap();
    results.write_per_job(&mut rest).unwrap();
    results.write_report(&mut rest).unwrap();
    let summary: Value = serde_json::from_slice(&json).unwrap();
    let figure = |name: &str| summary[name].as_f64().unwrap();
    assert_eq!(figure("finished") + figure("neverRan"), figure("jobs"), "each job ends, or never runs");
    assert!((0.0..=1.0).contains(&figure("utilisation")), "{summary}");
}
