//! `muster simulate`, run as a user would run it.

mod claims;
mod comparisons;
mod faults;
mod formats;
mod gangs;
mod manifests;
mod parity;
mod policies;
mod report;
mod snapshots;
mod volcano;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::fixture::{MUSTER, Value};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

/// A folder to run in, with files.
struct Desk(TempDir);

struct Outcome {
    status: i32,
    out: String,
    errors: String,
}

/// A row of the per-job file, by column.
type Row = BTreeMap<String, String>;

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file `stdin` is standard input, if there is one.
    fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(MUSTER);
        let arguments = arguments.split_whitespace().map(|each| each.replace("EXAMPLES", EXAMPLES));
        command.arg("simulate").args(arguments).current_dir(&self.0);
        if let Ok(input) = std::fs::File::open(self.path("stdin")) {
            command.stdin(input);
        }
        let output = command.output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), out, errors }
    }

    /// The output of a run that succeeds, with the promises checked.
    #[track_caller]
    fn output(&self, arguments: &str) -> String {
        let Outcome { status, out, errors } = self.run(&format!("{arguments} --check"));
        assert_eq!(status, 0, "{errors}");
        out
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{arguments} -o json"))).unwrap()
    }

    #[track_caller]
    fn rows(&self, arguments: &str) -> Vec<Row> {
        let text = self.output(&format!("{arguments} --per-job -"));
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// For each job, these columns with spaces between.
    #[track_caller]
    fn jobs(&self, arguments: &str, columns: &str) -> Vec<String> {
        let line = |row: &Row| columns.split(' ').map(|column| &*row[column]).collect::<Vec<_>>().join(" ");
        self.rows(arguments).iter().map(line).collect()
    }
}

/// A flavor, and for each name a ClusterQueue with a LocalQueue. `more` goes into the spec of each.
fn queues(quotas: &[(&str, u32)], more: &str) -> String {
    let head = "--- {apiVersion: kueue.x-k8s.io/v1beta2, kind:";
    let queue = |(name, gpus): &(&str, u32)| {
        let flavors = format!("[{{name: any, resources: [{{name: nvidia.com/gpu, nominalQuota: {gpus}}}]}}]");
        format!(
            "{head} ClusterQueue, metadata: {{name: {name}}}, spec: {{namespaceSelector: {{}}, \
               resourceGroups: [{{coveredResources: [nvidia.com/gpu], flavors: {flavors}}}], {more}}}}}\n\
             {head} LocalQueue, metadata: {{name: {name}}}, spec: {{clusterQueue: {name}}}}}\n"
        )
    };
    format!("{head} ResourceFlavor, metadata: {{name: any}}}}\n{}", quotas.iter().map(queue).collect::<String>())
}
