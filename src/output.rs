//! What the commands print.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::Context;
use clap::ValueEnum;

/// The path that stands for standard output.
pub const STANDARD: &str = "-";

/// What `--output` takes.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
}

/// Returns whether anybody still reads.
pub fn print(text: &str) -> anyhow::Result<bool> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write the output"),
    }
}

/// Writes a file, or standard output.
pub fn write(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let outcome = (|| {
        let sink: Box<dyn Write> =
            if path == STANDARD { Box::new(io::stdout().lock()) } else { Box::new(File::create(path)?) };
        let mut sink = BufWriter::new(sink);
        render(&mut sink).and_then(|()| sink.flush())
    })();
    // A reader that has gone away, as `head` does, is no reason to fail.
    let is_harmless = |error: &io::Error| path == STANDARD && error.kind() == ErrorKind::BrokenPipe;
    outcome
        .or_else(|error| if is_harmless(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot write {}", path.display()))
}
