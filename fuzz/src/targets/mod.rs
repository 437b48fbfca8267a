//! The fuzz targets. Each takes any bytes, and panics if a property does not hold for them.

mod config;
mod migrate;
mod quantity;
mod trace;
mod webhook;
mod words;

use std::io::Write;

use tempfile::NamedTempFile;

pub use self::words::mutate;

/// The target with the name of a folder in `fuzz/seeds`.
pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "config" => config::check,
        "migrate" => migrate::check,
        "quantity" => quantity::check,
        "trace" => trace::check,
        "webhook" => webhook::check,
        _ => panic!("there is no target named {name:?}"),
    }
}

fn file_with(content: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::with_suffix(".yaml").unwrap();
    file.write_all(content).unwrap();
    file
}
