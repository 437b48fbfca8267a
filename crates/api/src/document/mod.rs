//! Reads users' YAML and JSON files into untyped documents.
//!
//! A file may hold several documents, in UTF-8 or UTF-16. Empty documents are skipped and lists are replaced by their
//! items. YAML is read as kubectl reads it: `0644` is octal and `yes` is true. Input beyond [`MAX_BYTES`],
//! [`MAX_DEPTH`], [`MAX_VALUES`] or [`MAX_ALIAS_EXPANSION`] is refused.

mod files;
mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use serde_json::Value;

pub use self::files::{below, expand, is_manifest, name, open, read};
pub use self::text::{decode, parse as parse_text, split_json};

/// The size of the largest file, and of its text once aliases are expanded.
pub const MAX_BYTES: usize = 64 << 20;
/// How deep mappings and sequences may nest.
pub const MAX_DEPTH: usize = 64;
/// How many keys and values a YAML stream or a JSON value may hold.
pub const MAX_VALUES: usize = 8_000_000;
/// How many keys, values and brackets the aliases of a document may stand for.
pub const MAX_ALIAS_EXPANSION: usize = 250_000;

/// One object from a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Where it starts. The items of a list share the list's origin.
    pub origin: Origin,
    /// Its content. Only [`parse_text`] gives any other than a mapping.
    pub value: Value,
}

impl Document {
    /// Whether it has none of the fields of an object, as Muster's own configuration need not.
    pub fn is_bare(&self) -> bool {
        ["apiVersion", "kind", "metadata", "spec"].iter().all(|field| self.value.get(field).is_none())
    }

    /// Whether it is Muster's or Kueue's `Configuration`. Others have a kind of that name too.
    pub fn is_our_configuration(&self) -> bool {
        let is_ours = |version: &str| version.contains("kueue.x-k8s.io") || version.contains("muster.dev");
        crate::config::is_configuration(self) && self.value["apiVersion"].as_str().is_none_or(is_ours)
    }
}

/// A line of a file, displayed as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The name of the file.
    pub source: Arc<str>,
    /// The line, counted from 1.
    pub line: u64,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.line)
    }
}

/// Why files could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A folder that was named holds nothing to read.
    #[error("{}: the folder holds no .yaml, .yml or .json file", .0.display())]
    EmptyFolder(PathBuf),
    /// A file exceeds [`MAX_BYTES`].
    #[error("{0}: the file is larger than the limit of {limit} MiB", limit = MAX_BYTES >> 20)]
    TooLarge(String),
    /// A file exceeds another limit.
    #[error("{origin}: {cause}")]
    OverLimit {
        /// Where it does.
        origin: Origin,
        /// Which limit.
        cause: String,
    },
    /// A file is not well-formed.
    #[error("{origin}: {cause}")]
    Malformed {
        /// Where the fault is.
        origin: Origin,
        /// What it is.
        cause: String,
    },
}

impl Error {
    fn malformed(origin: Origin, cause: impl Into<String>) -> Self {
        Self::Malformed { origin, cause: cause.into() }
    }
}

/// Reads files, folders and standard input (`-`), in the order given.
///
/// A folder stands for the `.yaml`, `.yml` and `.json` files below it, sorted by name. Hidden folders within it are
/// passed over: they hold a repository's internals, or second copies of the files of a mounted ConfigMap.
pub fn read_paths(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for path in paths {
        for file in files::expand(path)? {
            documents.extend(parse(&files::name(&file), &files::read(&file)?)?);
        }
    }
    Ok(documents)
}

/// Parses the content of one file. `source_name` names it in origins and errors.
pub fn parse(source_name: &str, bytes: &[u8]) -> Result<Vec<Document>, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge(source_name.to_owned()));
    }
    let source = Arc::from(source_name);
    let mut documents = Vec::new();
    for document in text::parse(&source, &text::decode(&source, bytes)?)? {
        flatten(document, &mut documents)?;
    }
    Ok(documents)
}

fn flatten(Document { origin, mut value }: Document, documents: &mut Vec<Document>) -> Result<(), Error> {
    if value.is_null() {
        return Ok(());
    }
    if !value.is_object() {
        return Err(Error::malformed(origin, "expected an object, with fields such as apiVersion and kind"));
    }
    if value["kind"] != "List" {
        documents.push(Document { origin, value });
        return Ok(());
    }
    match value["items"].take() {
        Value::Null => Ok(()),
        Value::Array(items) => {
            items.into_iter().try_for_each(|value| flatten(Document { origin: origin.clone(), value }, documents))
        }
        _ => Err(Error::malformed(origin, "the items of a List must be a sequence")),
    }
}

#[cfg(test)]
mod tests;
