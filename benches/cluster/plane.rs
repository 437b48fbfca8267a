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
use tokio::time::{sleep, timeout};

/// How many requests the benchmarks have under way.
pub const REQUESTS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(1200);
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

    /// Gives up on a measurement once a server or the scheduler has exited, or when it takes far too long.
    pub async fn minding<T>(&self, scheduler: Option<&Process>, work: impl Future<Output = Result<T>>) -> Result<T> {
        let exit = async {
            loop {
                self.servers.check()?;
                scheduler.map_or(Ok(()), Process::check)?;
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! {
        outcome = timeout(PATIENCE, work) => outcome.context("the measurement did not end")?,
        failure = exit => failure,
        }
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

    /// The API server's samples of one metric, each with its labels.
    async fn metric(&self, name: &str) -> Result<Vec<(BTreeMap<String, String>, u64)>> {
        let sample = |line: &str| {
            let (labels, count) = line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} ")?;
            let labels = labels.split(',').filter_map(|pair| pair.split_once('='));
            let labels = labels.map(|(key, value)| (key.to_owned(), value.trim_matches('"').to_owned()));
            Some((labels.collect(), count.parse::<f64>().ok()? as u64))
        };
        Ok(self.get("/metrics").await?.lines().filter_map(sample).collect())
    }

    /// How many pods the API server has read from etcd for lists.
    pub async fn pods_read(&self) -> Result<u64> {
        let samples = self.metric("apiserver_storage_list_fetched_objects_total").await?.into_iter();
        Ok(samples.filter(|(labels, _)| labels.values().any(|it| it == "pods")).map(|(_, count)| count).sum())
    }

    pub async fn writes(&self) -> Result<Writes> {
        let mut writes = Writes::new();
        for (labels, count) in self.metric("apiserver_request_total").await? {
            let label = |name| labels.get(name).map_or("", String::as_str);
            if ["POST", "PUT", "PATCH", "APPLY", "DELETE"].contains(&label("verb")) {
                let resource = format!("{}/{}", label("resource"), label("subresource"));
                *writes.entry(resource.trim_end_matches('/').to_owned()).or_default() += count;
            }
        }
        Ok(writes)
    }

    /// Waits until nothing but Leases has been written for two seconds.
    pub async fn rest(&self) -> Result<Writes> {
        let mut writes = self.writes().await?;
        loop {
            sleep(Duration::from_secs(2)).await;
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
