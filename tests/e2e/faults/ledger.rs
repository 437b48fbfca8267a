//! Follows the pods of a world in the order of their changes, and notes each promise that they show to be broken.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, Event, watcher};
use kube::{Api, ResourceExt};

use crate::fixture::*;

/// Label on a gang's pods: how many there are.
pub const SIZE: &str = "example.com/size";
const NODE_GPUS: u64 = 8;
/// Two schedulers cannot know of each other's binds while these are under way, and the kubelet turns the later pod
/// away. A bind that follows another's by more than this was decided against what Muster should have seen.
const RACE: Duration = Duration::from_secs(5);

struct Tenant {
    node: String,
    gpus: u64,
    /// `None` for a pod of kube-scheduler's.
    job: Option<String>,
    since: Instant,
}

#[derive(Default)]
pub struct Ledger {
    quota: u64,
    tenants: BTreeMap<String, Tenant>,
    /// While listing, what the list has shown.
    listed: Vec<Pod>,
    /// By job, the pods that have been bound.
    bound: BTreeMap<String, BTreeSet<String>>,
    /// By job, the pods that run, wait or have succeeded.
    kept: BTreeMap<String, BTreeSet<String>>,
    /// The jobs whose pods have all been bound.
    started: BTreeSet<String>,
    pub violations: Vec<String>,
    pub foreign_binds: usize,
    pub races: usize,
}

impl Ledger {
    pub fn follow(w: &World, quota: u64) -> (Arc<Mutex<Self>>, tokio::task::JoinHandle<()>) {
        let ledger = Arc::new(Mutex::new(Self { quota, ..Self::default() }));
        let (pods, shared) = (Api::<Pod>::namespaced(w.cluster.client.clone(), &w.name), ledger.clone());
        let events = async move {
            let take_in = |event: Result<_, _>| {
                event.into_iter().for_each(|event| shared.lock().unwrap().take_in(event));
                async {}
            };
            watcher(pods, Config::default()).default_backoff().for_each(take_in).await;
        };
        (ledger, block_on(async { Some(tokio::spawn(events)) }).unwrap())
    }

    fn take_in(&mut self, event: Event<Pod>) {
        match event {
            Event::Init => self.listed.clear(),
            Event::InitApply(pod) => self.listed.push(pod),
            Event::InitDone => {
                // The order of what was missed is not known, so only the sum of it is judged.
                let (listed, known) = (std::mem::take(&mut self.listed), std::mem::take(&mut self.tenants));
                for pod in &listed {
                    self.settle(pod);
                    let since = known.get(&pod.name_any()).map(|tenant| tenant.since);
                    self.tenants
                        .entry(pod.name_any())
                        .and_modify(|tenant| tenant.since = since.unwrap_or(tenant.since));
                }
                self.check_own_pods();
            }
            Event::Apply(pod) => {
                if self.settle(&pod) {
                    self.check_bind(&pod.name_any());
                }
            }
            Event::Delete(pod) => _ = self.tenants.remove(&pod.name_any()),
        }
    }

    /// Returns whether the pod is new to its node.
    fn settle(&mut self, pod: &Pod) -> bool {
        let (name, job, object) = (pod.name_any(), pod.labels().get("job-name").cloned(), json!(pod));
        let phase = object["status"]["phase"].as_str().unwrap_or_default();
        if let Some(job) = job.clone().filter(|_| object["spec"]["nodeName"].is_string()) {
            let bound = self.bound.entry(job.clone()).or_default();
            bound.insert(name.clone());
            self.started.extend((pod.labels()[SIZE] == bound.len().to_string()).then_some(job));
        }
        let is_cut_short = pod.metadata.deletion_timestamp.is_some() && phase != "Succeeded";
        if let Some(job) = &job {
            let kept = self.kept.entry(job.clone()).or_default();
            _ = if is_cut_short { kept.remove(&name) } else { kept.insert(name.clone()) };
            // The Job controller repeats a create whose reply was lost, and then deletes the pods that are too many.
            if is_cut_short && self.started.contains(job) && kept.len() < pod.labels()[SIZE].parse().unwrap() {
                self.violations.push(format!("{name} of a running gang was evicted"));
            }
        }
        let Some(node) = object["spec"]["nodeName"].as_str().filter(|_| !["Succeeded", "Failed"].contains(&phase))
        else {
            self.tenants.remove(&name);
            return false;
        };
        if self.tenants.contains_key(&name) {
            return false;
        }
        let gpus = object["spec"]["containers"][0]["resources"]["limits"][GPU].as_str().unwrap().parse().unwrap();
        self.tenants.insert(name, Tenant { node: node.to_owned(), gpus, job, since: Instant::now() });
        true
    }

    fn gpus(&self, counts: impl Fn(&Tenant) -> bool) -> u64 {
        self.tenants.values().filter(|tenant| counts(tenant)).map(|tenant| tenant.gpus).sum()
    }

    fn check_own_pods(&mut self) {
        let on = |node: &str| self.gpus(|tenant| tenant.job.is_some() && tenant.node == node);
        let overdrawn = self.tenants.values().find(|tenant| on(&tenant.node) > NODE_GPUS);
        let node = overdrawn.map(|tenant| format!("Muster's own pods overdraw {}", tenant.node));
        let used = self.gpus(|tenant| tenant.job.is_some());
        self.violations
            .extend(node.into_iter().chain((used > self.quota).then(|| format!("{used} GPUs overdraw the quota"))));
    }

    fn check_bind(&mut self, pod: &str) {
        let Tenant { node, job, .. } = &self.tenants[pod];
        let is_known =
            |tenant: &Tenant| tenant.node == *node && (tenant.job.is_some() || tenant.since.elapsed() > RACE);
        self.foreign_binds += usize::from(job.is_none());
        self.races += usize::from(self.gpus(|tenant| tenant.node == *node) > NODE_GPUS);
        if job.is_some() && self.gpus(is_known) > NODE_GPUS {
            self.violations.push(format!("{pod} overdraws {node}"));
        }
        self.check_own_pods();
    }
}

#[test]
fn only_a_deletion_that_leaves_a_running_gang_short_is_an_eviction() {
    let mut ledger = Ledger { quota: 8, ..Ledger::default() };
    let mut see = |name: &str, node: Option<&str>, deleted: Option<&str>| {
        let metadata = json!({"name": name, "labels": {"job-name": "gang", SIZE: "2"}, "deletionTimestamp": deleted});
        let spec = json!({"nodeName": node, "containers": [{"name": "main", "resources": {"limits": {GPU: "1"}}}]});
        ledger.take_in(Event::Apply(serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()));
    };
    let now = Some("2030-01-01T00:00:00Z");
    for (name, node, deleted) in [
        ("a", Some("n"), None),
        ("b", Some("n"), None),
        ("twin", None, None),
        ("twin", None, now),
        ("a", Some("n"), now),
    ] {
        see(name, node, deleted);
    }
    assert_eq!(ledger.violations, ["a of a running gang was evicted"]);
}
