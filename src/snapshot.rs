//! `muster snapshot`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::bail;
use clap::{Args, ValueEnum};
use muster_api::document::MAX_BYTES;
use muster_api::text::{printable, printable_json, yaml};
use muster_controller::Survey;

use crate::flags::Connection;
use crate::output::{STANDARD, write};

pub const EXAMPLES: &str = "Examples:
  muster snapshot > now.yaml
  muster simulate now.yaml --compare new-quota.yaml
  muster snapshot --context prod -o json | muster simulate -";

#[derive(Args)]
pub struct Snapshot {
    /// The format of the snapshot.
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl Snapshot {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let kinds: Vec<_> = muster_simulator::Snapshot::kinds().map(|names| (names, None)).collect();
        let Survey { objects, unread } = Survey::take(&self.connection.connect().await?, &kinds).await?;
        let mut lacking = Vec::new();
        for (names, cause) in unread {
            // A simulation would make up the nodes, or take them for empty.
            if ["nodes", "pods"].contains(&names.plural) {
                bail!("cannot list {}, without which a snapshot would mislead: {cause}", names.plural);
            }
            let kind = format!("{} of {}", names.plural, names.api_version);
            warn(&format!("the snapshot lacks {kind}: {cause}"));
            lacking.push(kind);
        }
        let snapshot = muster_simulator::Snapshot::new(objects, &lacking, SystemTime::now());
        let text = match self.output {
            Format::Yaml => yaml(&snapshot)?,
            Format::Json => printable_json(&serde_json::to_string(&snapshot)?) + "\n",
        };
        if text.len() > MAX_BYTES {
            warn(&format!("the snapshot is larger than the {} MiB that simulate reads from one file", MAX_BYTES >> 20));
        }
        write(Path::new(STANDARD), |out| out.write_all(text.as_bytes()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn warn(text: &str) {
    // With standard error closed there is nobody left to tell.
    _ = writeln!(io::stderr(), "warning: {}", printable(text));
}
