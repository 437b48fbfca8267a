//! What the commands print.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use clap::ValueEnum;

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
