//! Turns the cgroups' counters into samples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_api::colocation::{Each, QosLevel};
use serde_json::Value;

use crate::Error;
use crate::cgroup::{self, Group, Layout, Tree, invalid};
use crate::policy::{Amounts, CpuManager, Sample, Uptime};
use crate::tenant::{Class, PodId, Tenant};

/// Whose use counts against the node's allocatable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accounting {
    /// That of the pods.
    Pods,
    /// That of the whole machine.
    Machine,
}

/// Microseconds of processor time so far.
struct Clocks {
    at: Uptime,
    total: u64,
    best_effort: Option<u64>,
    pods: BTreeMap<PodId, u64>,
}

pub struct Meter {
    accounting: Accounting,
    cpu_manager_state: PathBuf,
    last: Option<Clocks>,
}

fn missing(group: &Group, what: &str) -> Error {
    Error::Cgroup { path: group.file(what).with_file_name(""), cause: invalid(&format!("it has no {what} counter")) }
}

/// The root of cgroup v2 has no counter of memory.
fn machines_memory() -> Option<u64> {
    let text = cgroup::read(Path::new("/proc/meminfo")).ok()??;
    let [total, available] = ["MemTotal:", "MemAvailable:"].map(|name| cgroup::field(&text, name));
    Some(total?.saturating_sub(available?) << 10)
}

impl Meter {
    pub fn new(accounting: Accounting, kubelet_root: &Path) -> Self {
        Self { accounting, cpu_manager_state: kubelet_root.join("cpu_manager_state"), last: None }
    }

    fn whole<'a>(&self, tree: &'a Tree) -> Group<'a> {
        if self.accounting == Accounting::Pods { tree.kubepods() } else { tree.group(Path::new("")) }
    }

    pub fn memory(&self, tree: &Tree) -> Result<u64, Error> {
        let whole = self.whole(tree);
        let of_machine = || (self.accounting == Accounting::Machine).then(machines_memory).flatten();
        whole.working_set()?.or_else(of_machine).ok_or_else(|| missing(&whole, "memory"))
    }

    /// The memory of those of some pods that have a cgroup.
    pub fn memory_of(tree: &Tree, pods: Vec<&PodId>) -> BTreeMap<PodId, Amounts> {
        let layout = tree.layout();
        let memory = |pod| tree.group(layout.pods.get(pod)?).working_set().ok()?;
        pods.into_iter().filter_map(|pod| Some((pod.clone(), Each { cpu: 0, memory: memory(pod)? }))).collect()
    }

    /// What was used since the last call. There is no answer to the first, nor after the counter has been reset.
    pub fn sample<'a>(
        &mut self,
        now: Uptime,
        (tree, layout): (&Tree, &Layout),
        tenants: impl Iterator<Item = &'a Tenant>,
    ) -> Result<Option<Sample>, Error> {
        let (whole, cpu_manager) = (self.whole(tree), self.cpu_manager());
        let total = whole.cpu_time()?.ok_or_else(|| missing(&whole, "cpuacct"))?;
        let best_effort = layout.best_effort.as_ref().and_then(|path| tree.group(path).cpu_time().ok()?);
        let memory = self.memory(tree)?;
        let is_pinned = |tenant: &Tenant| cpu_manager == CpuManager::Static && tenant.class == Class::Guaranteed;
        let (mut clocks, mut held) = (Clocks { at: now, total, best_effort, pods: BTreeMap::new() }, BTreeMap::new());
        for tenant in tenants.filter(|tenant| tenant.level == QosLevel::Offline || is_pinned(tenant)) {
            // A pod that cannot be read is still in the total.
            let Some(group) = layout.pods.get(&tenant.id).map(|path| tree.group(path)) else { continue };
            clocks.pods.extend(group.cpu_time().ok().flatten().map(|time| (tenant.id.clone(), time)));
            held.insert(tenant.id.clone(), group.working_set().ok().flatten().unwrap_or(0));
        }
        let sample = self.last.take().and_then(|last| {
            let span = now.saturating_sub(last.at).as_micros();
            let pace = |new: Option<u64>, old: Option<u64>| {
                u64::try_from((u128::from(new?.checked_sub(old?)?) * 1000).checked_div(span)?).ok()
            };
            let of_pod = |pod: &PodId| pace(clocks.pods.get(pod).copied(), last.pods.get(pod).copied()).unwrap_or(0);
            Some(Sample {
                total: Each { cpu: pace(Some(total), Some(last.total))?, memory },
                best_effort: pace(best_effort, last.best_effort).unwrap_or(0),
                pods: held.into_iter().map(|(pod, memory)| (pod.clone(), Each { cpu: of_pod(&pod), memory })).collect(),
                cpu_manager,
            })
        });
        self.last = Some(clocks);
        Ok(sample)
    }

    fn cpu_manager(&self) -> CpuManager {
        let text = std::fs::read(&self.cpu_manager_state).unwrap_or_default();
        let state: Value = serde_json::from_slice(&text).unwrap_or_default();
        if state["policyName"] == "static" { CpuManager::Static } else { CpuManager::None }
    }
}
