//! From paths to bytes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Error, MAX_BYTES};

const STDIN: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The files that a path stands for.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if path == STDIN || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = below(path, |name| name.starts_with(b"."))?;
    files.retain(|file| is_manifest(file));
    if files.is_empty() { Err(Error::EmptyFolder(path.to_owned())) } else { Ok(files) }
}

/// The files of every kind below a folder, sorted by name, but for those in folders with some names.
pub fn below(folder: &Path, skips: fn(&[u8]) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    walk(folder, skips, &mut BTreeSet::new(), &mut files)?;
    Ok(files)
}

/// `visited` keeps symbolic links from leading in circles.
fn walk(
    folder: &Path,
    skips: fn(&[u8]) -> bool,
    visited: &mut BTreeSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let refused = |cause| Error::Io { path: folder.to_owned(), cause };
    if !visited.insert(folder.canonicalize().map_err(refused)?) {
        return Ok(());
    }
    let entries = fs::read_dir(folder).map_err(refused)?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().map_err(refused)?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            if !path.file_name().is_some_and(|name| skips(name.as_encoded_bytes())) {
                walk(&path, skips, visited, files)?;
            }
        } else {
            files.push(path);
        }
    }
    Ok(())
}

/// Whether a file is named as YAML or JSON.
pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// What to call a file in messages.
pub fn name(file: &Path) -> String {
    if file == STDIN { "<stdin>".to_owned() } else { file.display().to_string() }
}

/// Opens a file, or standard input.
pub fn open(file: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if file == STDIN { Box::new(io::stdin()) } else { Box::new(File::open(file)?) })
}

/// Reads a file, or standard input. It stops one byte past the limit, which is enough to refuse an endless stream.
pub fn read(file: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let outcome = open(file).and_then(|reader| reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    outcome.map(|_| bytes).map_err(|cause| Error::Io { path: file.to_owned(), cause })
}
