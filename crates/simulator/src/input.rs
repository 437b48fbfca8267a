//! Reads files, and tells by their content what they are.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use muster_api::config;
use muster_api::document::{self, Document};

use crate::trace::{Content, Draft, NodeRow};
use crate::{Error, Options, Remarks};

/// The size of the largest trace, unpacked. Manifests have a lower limit of their own.
pub const MAX_BYTES: usize = 512 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];
const A_TRACE: &str = "a trace: SWF, the output of sacct -P, or CSV whose header names a submit time and a duration";

/// What a file was given as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Given {
    Anything,
    Trace,
    /// Anything but jobs.
    Setting,
}

#[derive(Default)]
pub struct Inputs {
    pub documents: Vec<Document>,
    pub configs: Vec<Document>,
    pub nodes: Vec<NodeRow>,
    pub trace: Draft,
}

impl Inputs {
    pub fn read(options: &Options, remarks: &mut Remarks) -> Result<Self, Error> {
        let mut inputs = Self { trace: Draft::new(options.queue_by.clone()), ..Self::default() };
        inputs.add(&options.paths, Given::Anything, remarks)?;
        inputs.add(&options.traces, Given::Trace, remarks)?;
        inputs.configs.extend(document::read_paths(&options.configs)?);
        Ok(inputs)
    }

    pub fn add(&mut self, paths: &[PathBuf], given: Given, remarks: &mut Remarks) -> Result<(), Error> {
        for path in paths {
            let files = if given == Given::Trace { vec![path.clone()] } else { document::expand(path)? };
            files.iter().try_for_each(|file| self.add_file(file, given, remarks))?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, given: Given, remarks: &mut Remarks) -> Result<(), Error> {
        let file = document::name(path);
        let bytes = unpacked(path).map_err(|cause| Error::Unreadable { file: file.clone(), cause })?;
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge(file));
        }
        let source = Arc::from(&*file);
        let decoded = document::decode(&source, &bytes);
        let fault = decoded.as_ref().err().map(ToString::to_string);
        let mut text = decoded.unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
        if !text.contains('\n') {
            text = text.replace('\r', "\n").into();
        }
        let content = Content::of(&source, &text);
        if let Some(fault) = fault.filter(|_| content.is_some()) {
            remarks.warn(format!("{fault}, so the characters that are not are replaced"));
        }
        match (content, given) {
            (Some(Content::Nodes(table)), Given::Anything | Given::Setting) => {
                self.nodes.extend(NodeRow::all(&table, remarks)?)
            }
            (Some(Content::Jobs(jobs)), Given::Anything | Given::Trace) => self.trace.read(jobs, remarks)?,
            (_, Given::Trace) => return Err(Error::WrongContent { file, expected: A_TRACE }),
            (Some(_), _) => {
                return Err(Error::WrongContent { file, expected: "nodes, queues or a configuration, not a trace" });
            }
            (None, _) => {
                let is_config = |each: &Document| {
                    each.is_our_configuration() || config::volcano::is_in(&each.value) || each.is_bare()
                };
                let (configs, objects): (Vec<_>, Vec<_>) =
                    document::parse(&file, &bytes)?.into_iter().partition(is_config);
                self.configs.extend(configs);
                self.documents.extend(objects);
            }
        }
        Ok(())
    }
}

/// Stops one byte past the limit, which is enough to refuse a stream that never ends.
fn unpacked(path: &Path) -> io::Result<Vec<u8>> {
    let (mut reader, mut start, mut bytes) = (document::open(path)?, Vec::new(), Vec::new());
    reader.by_ref().take(GZIP.len() as u64).read_to_end(&mut start)?;
    let whole = start.as_slice().chain(reader);
    let content: Box<dyn Read> = if start == GZIP { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
    content.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
