//! Alibaba's openb and Microsoft's ITP traces, as nodes and jobs.

use std::collections::BTreeMap;
use std::io::{Error, Result};
use std::path::Path;

/// GPUs, thousandths of a CPU, and MiB.
pub type Size = [i64; 3];

const ITP_NODE: i64 = 8;

#[derive(Clone)]
pub struct Node {
    pub size: Size,
    pub model: String,
}

#[derive(Clone)]
pub struct Job {
    pub submitted: u64,
    pub duration: u64,
    pub pods: u32,
    /// That of each pod.
    pub size: Size,
    /// Any will do if this is empty.
    pub models: Vec<String>,
}

impl Job {
    pub fn gpus(&self) -> i64 {
        self.size[0] * i64::from(self.pods)
    }

    pub fn suits(&self, node: &Node) -> bool {
        self.models.is_empty() || self.models.contains(&node.model)
    }
}

pub struct Trace {
    pub name: String,
    pub nodes: Vec<Node>,
    /// In order of submission.
    pub jobs: Vec<Job>,
}

#[derive(Clone, Copy)]
pub enum Half {
    First,
    Second,
}

struct Row(BTreeMap<String, String>);

impl Row {
    fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    fn number<T: std::str::FromStr>(&self, column: &str) -> Result<T> {
        self.text(column).parse().map_err(|_| Error::other(format!("{column} must be a number in {:?}", self.0)))
    }
}

/// No field of these files is quoted.
fn rows<T>(path: &Path, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
    let name = |cause: Error| Error::other(format!("{}: {cause}", path.display()));
    let text = std::fs::read_to_string(path).map_err(name)?;
    let mut lines = text.lines().map(|line| line.split(',').map(str::to_owned));
    let header = lines.next().into_iter().flatten();
    lines.map(|fields| read(&Row(header.clone().zip(fields).collect())).map_err(name)).collect()
}

fn openb_node(row: &Row) -> Result<Node> {
    let size = [row.number("gpu")?, row.number("cpu_milli")?, row.number("memory_mib")?];
    Ok(Node { size, model: row.text("model").to_owned() })
}

/// A share of a GPU counts as a whole one, and a pod that was never scheduled ends at once.
fn openb_job(row: &Row) -> Result<Job> {
    let (submitted, deleted): (u64, u64) = (row.number("creation_time")?, row.number("deletion_time")?);
    Ok(Job {
        submitted,
        duration: deleted.saturating_sub(row.number("scheduled_time").unwrap_or(deleted)),
        pods: 1,
        size: [row.number("num_gpu")?, row.number("cpu_milli")?, row.number("memory_mib")?],
        models: row.text("gpu_spec").split('|').filter(|it| !it.is_empty()).map(str::to_owned).collect(),
    })
}

/// A job is cut into the fewest equal pods that each fit a node.
fn itp_job(row: &Row) -> Result<Job> {
    let gpus: i64 = row.number("num_gpu")?;
    let each = (1..=ITP_NODE).rfind(|each| gpus % each == 0).unwrap_or(1);
    let (submitted, duration) = (row.number("submission_time")?, row.number("duration")?);
    Ok(Job { submitted, duration, pods: (gpus / each) as u32, size: [each, 0, 0], models: Vec::new() })
}

pub fn read(folder: &Path, half: Half) -> Result<Vec<Trace>> {
    let trace = |name: String, nodes: &[Node], mut jobs: Vec<Job>| {
        jobs.sort_by_key(|job| job.submitted);
        let (first, second) = jobs.split_at(jobs.len() / 2);
        let jobs = if let Half::First = half { first } else { second };
        Trace { name, nodes: nodes.to_vec(), jobs: jobs.to_vec() }
    };
    let (mut all, nodes) = (Vec::new(), rows(&folder.join("openb/openb_node_list_gpu_node.csv"), openb_node)?);
    for name in ["default", "gpuspec33"] {
        let jobs = rows(&folder.join(format!("openb/openb_pod_list_{name}.csv")), openb_job)?;
        all.push(trace(format!("openb {name}"), &nodes, jobs));
    }
    let nodes = vec![Node { size: [ITP_NODE, 0, 0], model: String::new() }; 128];
    for name in ["02", "03", "04", "06"] {
        let jobs = rows(&folder.join(format!("itp/cluster{name}.csv")), itp_job)?;
        all.push(trace(format!("ITP cluster {name}"), &nodes, jobs));
    }
    Ok(all)
}
