//! From paths to manifests and other texts.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use muster_api::document::{self, Error, MAX_BYTES};

use crate::text::Source;

/// How much of a file shows whether it is binary, as in Git.
const SNIFF: u64 = 8000;

/// The files that paths stand for, each once, and the paths that cannot be read.
pub fn files(paths: &[PathBuf], expand: impl Fn(&Path) -> Result<Vec<PathBuf>, Error>) -> Vec<Result<PathBuf, Error>> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths {
        match expand(path) {
            Ok(found) => {
                let is_new = |file: &PathBuf| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone()));
                files.extend(found.into_iter().filter(is_new).map(Ok));
            }
            Err(error) => files.push(Err(error)),
        }
    }
    files
}

/// A file itself, or all the manifests and other text files in a folder.
pub fn all_texts(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if path == "-" || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = document::below(path, |name| matches!(name, b".git" | b".hg" | b".svn" | b".jj"))?;
    files.retain(|file| file.is_file() && !is_binary(file));
    Ok(files)
}

/// A file that cannot be read is not, so that it is reported.
fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    _ = File::open(file).and_then(|file| file.take(SNIFF).read_to_end(&mut start));
    let is_utf16 = start.starts_with(&[0xff, 0xfe]) || start.starts_with(&[0xfe, 0xff]);
    start.contains(&0) && !is_utf16 && !document::is_manifest(file)
}

/// The content of a file.
pub struct Content {
    pub name: Arc<str>,
    folder: PathBuf,
    bytes: Vec<u8>,
}

impl Content {
    pub fn read(file: &Path) -> Result<Self, Error> {
        let (name, bytes) = (document::name(file), document::read(file)?);
        let folder = file.parent().unwrap_or(file).to_owned();
        if bytes.len() > MAX_BYTES { Err(Error::TooLarge(name)) } else { Ok(Self { name: name.into(), folder, bytes }) }
    }

    /// Old names are ASCII, so they can be found in any encoding that extends it.
    pub fn lossy_text(&self) -> String {
        let text = document::decode(&self.name, &self.bytes);
        text.unwrap_or_else(|_| String::from_utf8_lossy(&self.bytes)).into_owned()
    }

    pub fn parse(&self) -> Result<Manifest, Error> {
        let source = Source::parse(&self.name, document::decode(&self.name, &self.bytes)?.into_owned())?;
        Ok(Manifest {
            name: self.name.clone(),
            folder: self.folder.clone(),
            encoding: Encoding::of(&self.bytes),
            source,
        })
    }
}

/// A file of YAML or JSON.
pub struct Manifest {
    pub name: Arc<str>,
    pub folder: PathBuf,
    pub encoding: Encoding,
    pub source: Source,
}

/// How a text is stored.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// The bytes of a unit of UTF-16, if it is that.
    utf16: Option<fn(u16) -> [u8; 2]>,
    byte_order_mark: &'static str,
}

impl Encoding {
    fn of(bytes: &[u8]) -> Self {
        let utf16: Option<fn(u16) -> [u8; 2]> = match bytes {
            [0xff, 0xfe, ..] | [_, 0, ..] => Some(u16::to_le_bytes),
            [0xfe, 0xff, ..] | [0, _, ..] => Some(u16::to_be_bytes),
            _ => None,
        };
        let is_marked = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0xef, 0xbb, 0xbf, ..]);
        Self { utf16, byte_order_mark: if is_marked { "\u{feff}" } else { "" } }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let text = [self.byte_order_mark, text].concat();
        match self.utf16 {
            Some(unit) => text.encode_utf16().flat_map(unit).collect(),
            None => text.into_bytes(),
        }
    }
}
