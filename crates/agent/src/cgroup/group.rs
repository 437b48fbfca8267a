//! One cgroup's counters and settings, by the names that its version has for them.

use std::path::{Path, PathBuf};

use crate::config::Feature;

use super::files::{self, invalid};
use super::{Tree, Version};
use crate::Error;
use crate::policy::limits::{PERIOD, Setting};

/// The kernel rounds memory down to a page, which is at most this large.
const PAGE: u64 = 64 << 10;

pub struct Group<'a> {
    pub(super) tree: &'a Tree,
    pub(super) path: PathBuf,
}

fn number(text: &str) -> Option<u64> {
    text.split_whitespace().next()?.parse().ok()
}

/// A value in a file of `name value` lines.
pub fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| number(line.strip_prefix(name)?.strip_prefix(' ')?))
}

impl Group<'_> {
    fn of_version<T>(&self, v1: T, v2: T) -> T {
        if self.tree.version == Version::V1 { v1 } else { v2 }
    }

    fn controller(&self, file: &str) -> &Path {
        match file.split('.').next() {
            Some("cpu") => &self.tree.cpu,
            Some("cpuacct") => &self.tree.accounting,
            _ => &self.tree.memory,
        }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.controller(name).join(&self.path).join(name)
    }

    fn read(&self, name: &str) -> Result<Option<String>, Error> {
        let path = self.file(name);
        files::read(&path).map_err(|cause| Error::Cgroup { path, cause })
    }

    fn counter(&self, name: &str, parse: impl Fn(&str) -> Option<u64>) -> Result<Option<u64>, Error> {
        let malformed =
            || Error::Cgroup { path: self.file(name), cause: invalid("it does not hold the expected number") };
        self.read(name)?.map(|text| parse(&text).ok_or_else(malformed)).transpose()
    }

    /// The microseconds of processor time that it has ever used. `None`, here and below, if it is gone.
    pub fn cpu_time(&self) -> Result<Option<u64>, Error> {
        match self.tree.version {
            Version::V1 => self.counter("cpuacct.usage", |text| Some(number(text)? / 1000)),
            Version::V2 => self.counter("cpu.stat", |text| field(text, "usage_usec")),
        }
    }

    fn charged_memory(&self) -> Result<Option<u64>, Error> {
        self.counter(self.of_version("memory.usage_in_bytes", "memory.current"), number)
    }

    /// As the kubelet counts it: without the cached files that nobody is using.
    pub fn working_set(&self) -> Result<Option<u64>, Error> {
        let Some(charged) = self.charged_memory()? else { return Ok(None) };
        let name = self.of_version("total_inactive_file", "inactive_file");
        let reclaimable = self.read("memory.stat")?.and_then(|text| field(&text, name));
        Ok(Some(charged.saturating_sub(reclaimable.unwrap_or(0))))
    }

    /// Its quota of processor time, if it has one.
    pub fn quota(&self) -> Option<u64> {
        number(&self.read(self.of_version("cpu.cfs_quota_us", "cpu.max")).ok()??)
    }

    fn spell(&self, setting: Setting) -> (&'static str, String) {
        let or = |limit: Option<u64>, none: &str| limit.map_or(none.to_owned(), |limit| limit.to_string());
        match setting {
            Setting::Weight { shares, weight } => {
                self.of_version(("cpu.shares", shares.to_string()), ("cpu.weight", weight.to_string()))
            }
            Setting::Quota(quota) => self.of_version(
                ("cpu.cfs_quota_us", or(quota, "-1")),
                ("cpu.max", format!("{} {PERIOD}", or(quota, "max"))),
            ),
            Setting::Burst(burst) => (self.of_version("cpu.cfs_burst_us", "cpu.max.burst"), burst.to_string()),
            Setting::Idle(is_idle) => ("cpu.idle", u8::from(is_idle).to_string()),
            Setting::CpuLevel(level) => ("cpu.qos_level", (level as i8).to_string()),
            Setting::MemoryLevel(level) => ("memory.qos_level", (level as i8).to_string()),
            Setting::MemoryLimit(bytes) => (self.of_version("memory.limit_in_bytes", "memory.max"), bytes.to_string()),
            Setting::MemoryHigh(bytes) => ("memory.high", or(bytes, "max")),
            Setting::MemoryLow(bytes) => ("memory.low", bytes.to_string()),
            Setting::MemoryMin(bytes) => ("memory.min", bytes.to_string()),
        }
    }

    /// Makes a file say something, unless it does or is not there.
    fn put(&self, name: &str, text: &str) -> Result<(), Error> {
        let is_rounded = |old: &str| {
            let gap =
                number(text).zip(number(old)).and_then(|(new, old)| new.checked_sub(old).filter(|_| old % 4096 == 0));
            name.starts_with("memory.") && gap.is_some_and(|gap| gap < PAGE)
        };
        match self.read(name)? {
            Some(old) if old.trim() != text && !is_rounded(&old) => self.write(name, text),
            _ => Ok(()),
        }
    }

    fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.file(name);
        files::write(self.controller(name), &path, text).map_err(|cause| Error::Cgroup { path, cause })
    }

    pub fn set(&self, setting: Setting) -> Result<(), Error> {
        match setting {
            Setting::Weight { .. } if self.counter("cpu.idle", number).is_ok_and(|idle| idle == Some(1)) => {
                return Ok(());
            }
            Setting::Quota(Some(_)) if self.tree.version == Version::V1 => {
                self.put("cpu.cfs_period_us", &PERIOD.to_string())?
            }
            _ => {}
        }
        let (name, text) = self.spell(setting);
        self.put(name, &text)
    }

    /// Stops a pod that has been evicted from taking more memory, without waiting for the kubelet. On v2 it is killed.
    pub fn halt(&self) -> Result<(), Error> {
        if self.file("cgroup.kill").exists() {
            return self.write("cgroup.kill", "1");
        }
        self.charged_memory()?.map_or(Ok(()), |bytes| self.set(Setting::MemoryLimit(bytes)))
    }

    /// Why the kernel, to judge by this cgroup, cannot do what a feature asks.
    pub fn obstacle(&self, feature: Feature) -> Option<&'static str> {
        let (files, why): (&[&str], _) = match feature {
            Feature::CpuQos => (&["cpu.idle", "cpu.qos_level"], "it needs cpu.idle, of Linux 5.15"),
            Feature::CpuBurst => (&["cpu.max.burst", "cpu.cfs_burst_us"], "it needs Linux 5.14"),
            Feature::MemoryQos => (&["memory.qos_level"], "it needs a vendor's kernel with memory.qos_level"),
            Feature::MemoryQosV2 => (&["memory.high"], "it needs memory.high, of cgroup v2"),
            Feature::NetworkQos => (&[], "it needs a vendor's kernel and its CNI plugin"),
            Feature::OverSubscription | Feature::Eviction | Feature::Resources | Feature::CpuThrottle => return None,
        };
        (!files.iter().any(|name| self.file(name).exists())).then_some(why)
    }
}
