//! A fresh control plane, plain requests to it, and what a process has used.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt, stream};
use http::{Method, Request};
use muster_sandbox::{Binaries, ControlPlane, Process, Scheduler};
use serde_json::Value;

/// How many requests the benchmarks have under way.
pub const REQUESTS: usize = 16;
const MERGE: &str = "application/merge-patch+json";

pub struct Plane {
    pub servers: ControlPlane,
    client: kube::Client,
}

/// Writes by resource, by all parties.
pub type Writes = BTreeMap<String, u64>;

impl Plane {
    pub async fn start(binaries: &Binaries) -> Result<Self> {
        let servers = ControlPlane::start(binaries).await?;
        Ok(Self { client: servers.client()?, servers })
    }

    pub async fn muster(&self) -> Result<Scheduler> {
        Ok(Scheduler::start(Path::new(env!("CARGO_BIN_EXE_muster")), &self.servers, &[]).await?)
    }

    pub async fn send(&self, method: Method, path: &str, media_type: &str, body: &Value) -> kube::Result<String> {
        let request = Request::builder().method(method).uri(path).header("content-type", media_type);
        self.client.request_text(request.body(body.to_string().into_bytes()).map_err(kube::Error::HttpError)?).await
    }

    pub async fn get(&self, path: &str) -> Result<String> {
        Ok(self.client.request_text(Request::get(path).body(Vec::new())?).await?)
    }

    pub async fn post(&self, path: &str, object: &Value) -> Result<()> {
        self.send(Method::POST, path, "application/json", object)
            .await
            .map(drop)
            .with_context(|| format!("POST {path}"))
    }

    pub async fn post_all(&self, path: &str, objects: impl Iterator<Item = Value>) -> Result<()> {
        let post = |object| async move { self.post(path, &object).await };
        stream::iter(objects).map(Ok).try_for_each_concurrent(REQUESTS, post).await
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> kube::Result<()> {
        self.send(Method::PATCH, path, MERGE, patch).await.map(drop)
    }

    /// Each object as it is, and then each new version. It goes on where the server drops it for being slow.
    pub fn watch(&self, path: &str) -> impl Stream<Item = Result<Value>> {
        let position = Rc::new(RefCell::new(String::new()));
        let watches = stream::repeat((path, position)).then(async |(path, position)| {
            let request = Request::get(format!("{path}?watch=true&resourceVersion={}", position.borrow()));
            let lines = self.client.request_stream(request.body(Vec::new())?).await?.lines();
            anyhow::Ok(lines.map(move |line| {
                let object = serde_json::from_str::<Value>(&line?)?["object"].take();
                // An error has no version, so that the next watch starts afresh.
                position.replace(object["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned());
                Ok(object)
            }))
        });
        watches.try_flatten()
    }

    pub async fn writes(&self) -> Result<Writes> {
        let mut writes = Writes::new();
        for line in self.get("/metrics").await?.lines().filter_map(|it| it.strip_prefix("apiserver_request_total{")) {
            let (labels, count) = line.rsplit_once("} ").context("a metric has a value")?;
            let label = |name| labels.split(',').find_map(|it| it.strip_prefix(name)).unwrap_or("").trim_matches('"');
            if ["POST", "PUT", "PATCH", "APPLY", "DELETE"].contains(&label("verb=")) {
                let resource = format!("{}/{}", label("resource="), label("subresource="));
                *writes.entry(resource.trim_end_matches('/').to_owned()).or_default() += count.parse::<f64>()? as u64;
            }
        }
        Ok(writes)
    }

    /// Waits until nothing but Leases has been written for two seconds.
    pub async fn rest(&self) -> Result<Writes> {
        let mut writes = self.writes().await?;
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            let earlier = std::mem::replace(&mut writes, self.writes().await?);
            if since(&earlier, &writes).is_empty() {
                return Ok(writes);
            }
        }
    }
}

/// What has been written meanwhile, but for Leases.
pub fn since(earlier: &Writes, later: &Writes) -> Writes {
    let all = later.iter().map(|(resource, count)| (resource.clone(), count - earlier.get(resource).unwrap_or(&0)));
    all.filter(|(resource, count)| resource != "leases" && *count > 0).collect()
}

pub fn cpu_seconds(process: &Process) -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id()))?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

pub fn peak_mib(process: &Process) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the process has ended")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
