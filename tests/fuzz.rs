//! Keeps the fuzz targets compiling, and true of their seeds. `fuzz/run` does the fuzzing.

#[path = "../fuzz/src/targets/mod.rs"]
mod targets;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn each_target_passes_its_seeds() {
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds")) {
        let target = targets::named(folder.file_name().unwrap().to_str().unwrap());
        for seed in entries(&folder) {
            println!("{}", seed.display());
            target(&fs::read(seed).unwrap());
        }
    }
}

#[test]
fn a_mutation_replaces_one_value_and_stays_within_its_room() {
    let mutant = |seed| {
        let mut buffer = *b"a: bb....";
        let size = targets::mutate(&mut buffer, 5, 7, seed)?;
        Some(String::from_utf8(buffer[..size].to_vec()).unwrap())
    };
    let mutants: BTreeSet<String> = (0..2000).filter_map(mutant).collect();
    assert!(["a: -1", "a: null", "a: a"].iter().all(|each| mutants.contains(*each)), "{mutants:?}");
    assert!(mutants.iter().all(|each| each.len() <= 7), "{mutants:?}");
}
