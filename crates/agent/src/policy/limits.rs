//! What a pod's cgroups should say.

use muster_api::colocation::{Burst, QosLevel, Resource};
use muster_api::volcano::MemoryRatios;

use super::percent;
use crate::config::{Feature, Features};
use crate::tenant::{Ask, Container, Tenant};

/// In microseconds, as quotas are.
pub const PERIOD: u64 = 100_000;
const LEAST_QUOTA: u64 = 1000;
const SHARES: (u64, u64) = (2, 262_144);
const WEIGHTS: (u64, u64) = (1, 10_000);

/// One of a pod's cgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Pod,
    Container(&'a str),
}

/// The value of one of a cgroup's files, in either version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Weight {
        shares: u64,
        weight: u64,
    },
    /// `None` is no limit, here and below.
    Quota(Option<u64>),
    Burst(u64),
    Idle(bool),
    CpuLevel(QosLevel),
    MemoryLevel(QosLevel),
    MemoryLimit(u64),
    MemoryHigh(Option<u64>),
    MemoryLow(u64),
    MemoryMin(u64),
}

/// That for some thousandths of a core.
pub fn quota(millis: u64) -> u64 {
    millis.saturating_mul(PERIOD / 1000).max(LEAST_QUOTA)
}

fn shares(millis: u64) -> u64 {
    (millis.saturating_mul(1024) / 1000).clamp(SHARES.0, SHARES.1)
}

fn weight(millis: u64) -> u64 {
    (millis / 10).clamp(WEIGHTS.0, WEIGHTS.1)
}

/// What the features come to for one pod. What an earlier treatment had and this one lacks is put back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Treatment {
    has_limits: bool,
    cpu_level: QosLevel,
    memory_level: QosLevel,
    burst: Option<Burst>,
    ratios: Option<MemoryRatios>,
    /// The quota of its parent, where the kernel refuses one that is above that.
    ceiling: Option<u64>,
}

impl Treatment {
    /// `ratios` are those of a ColocationConfiguration, which go before the pod's own.
    pub fn new(tenant: &Tenant, features: Features, ratios: Option<MemoryRatios>, ceiling: Option<u64>) -> Self {
        let level = |feature| if features.has(feature) { tenant.level } else { QosLevel::Ordinary };
        let usual = (tenant.level == QosLevel::Offline).then(MemoryRatios::default);
        Self {
            has_limits: features.has(Feature::Resources) && tenant.level < QosLevel::Critical && tenant.uses_batch(),
            cpu_level: level(Feature::CpuQos),
            memory_level: level(Feature::MemoryQos).min(QosLevel::Ordinary),
            burst: tenant.burst.filter(|_| features.has(Feature::CpuBurst)),
            ratios: ratios.or(tenant.ratios).or(usual).filter(|_| features.has(Feature::MemoryQosV2)),
            ceiling,
        }
    }

    /// One that has all that either has, and so undoes both.
    pub fn or(self, other: Self) -> Self {
        // Offline is the level with most to undo.
        let level =
            |both: [QosLevel; 2]| both.into_iter().filter(|it| *it != QosLevel::Ordinary).min().unwrap_or_default();
        Self {
            cpu_level: level([self.cpu_level, other.cpu_level]),
            memory_level: level([self.memory_level, other.memory_level]),
            burst: self.burst.or(other.burst),
            ratios: self.ratios.or(other.ratios),
            ..self
        }
    }

    pub fn is_none(self) -> bool {
        self == Self { ceiling: self.ceiling, ..Self::default() }
    }

    /// `present_quota` tells what the kubelet has set.
    pub fn settings<'a>(
        self,
        before: Self,
        tenant: &'a Tenant,
        present_quota: impl Fn(Place) -> Option<u64>,
    ) -> Vec<(Place<'a>, Setting)> {
        let mut all = Vec::new();
        let [was_idle, is_idle] = [before, self].map(|it| it.cpu_level == QosLevel::Offline);
        // The kernel takes no weight from an idle cgroup, and forgets the one that it had.
        if was_idle && !is_idle {
            all.push((Place::Pod, Setting::Idle(false)));
        }
        let own_weight = pod_weight(tenant).filter(|_| self.has_limits);
        let pod_weight = own_weight.or((was_idle && !is_idle).then(|| kubelets_weight(tenant)));
        all.extend(pod_weight.map(|weight| (Place::Pod, weight)));
        all.extend(is_idle.then_some((Place::Pod, Setting::Idle(true))));

        let mut bursts = 0_u64;
        for (container, place) in
            tenant.containers.iter().filter_map(|it| Some((it, Place::Container(it.id.as_ref()?))))
        {
            let limit = |resource| Some(container.batch[resource].limit).filter(|limit| *limit > 0);
            let own_quota = self.capped(limit(Resource::Cpu).map(quota));
            // The kubelet cannot lower a quota below the burst, so that must follow a resize first.
            let resized = Some(container.native.cpu.limit).filter(|millis| *millis > 0 && own_quota.is_none());
            let most = self.burst.map_or(0, |burst| burst.most).min(resized.map_or(u64::MAX, quota));
            let burst = self.burst.or(before.burst).and_then(|_| own_quota.or_else(|| present_quota(place)));
            let burst = burst.map(|quota| quota.min(most));
            bursts = bursts.saturating_add(burst.unwrap_or(0));
            let request = Some(container.batch.cpu.request).filter(|millis| *millis > 0 && self.has_limits);
            let weight = request.map(|millis| Setting::Weight { shares: shares(millis), weight: weight(millis) });
            let settings = weight.into_iter().chain(self.common(before, own_quota, limit(Resource::Memory), burst));
            all.extend(settings.chain(self.shelter(before, memory(tenant, container))).map(|setting| (place, setting)));
        }

        let sum = |resource: Resource, convert: fn(u64) -> u64| {
            let is_limited = tenant.containers.iter().all(|it| it.batch[resource].limit > 0);
            is_limited.then(|| tenant.peak(|it| convert(it.batch[resource].limit)))
        };
        let own_quota = self.capped(sum(Resource::Cpu, quota));
        let burst = self.burst.or(before.burst).and_then(|_| own_quota.or_else(|| present_quota(Place::Pod)));
        let burst = burst.map(|quota| quota.min(bursts));
        let settings = self.common(before, own_quota, sum(Resource::Memory, |bytes| bytes), burst);
        all.extend(settings.chain(self.pod_shelter(before, tenant)).map(|setting| (Place::Pod, setting)));
        all
    }

    fn capped(self, quota: Option<u64>) -> Option<u64> {
        quota.filter(|_| self.has_limits).map(|quota| quota.min(self.ceiling.unwrap_or(u64::MAX)))
    }

    /// What a pod and a container both have.
    fn common(
        self,
        before: Self,
        quota: Option<u64>,
        memory: Option<u64>,
        burst: Option<u64>,
    ) -> impl Iterator<Item = Setting> {
        let matters = |levels: [QosLevel; 2]| levels != [QosLevel::Ordinary; 2];
        let settings = [
            quota.map(|quota| Setting::Quota(Some(quota))),
            burst.map(Setting::Burst),
            memory.filter(|_| self.has_limits).map(Setting::MemoryLimit),
            matters([self.cpu_level, before.cpu_level]).then_some(Setting::CpuLevel(self.cpu_level)),
            matters([self.memory_level, before.memory_level]).then_some(Setting::MemoryLevel(self.memory_level)),
        ];
        settings.into_iter().flatten()
    }

    /// A container is protected only as far as its pod is.
    fn pod_shelter(self, before: Self, tenant: &Tenant) -> Vec<Setting> {
        let (request, ratios) =
            (tenant.peak(|container| memory(tenant, container).request), self.ratios.unwrap_or_default());
        let both = [
            Setting::MemoryLow(share(request, ratios.low_ratio)),
            Setting::MemoryMin(share(request, ratios.min_ratio)),
        ];
        self.ratios.or(before.ratios).map_or(Vec::new(), |_| both.into())
    }

    fn shelter(self, before: Self, memory: Ask) -> Vec<Setting> {
        match (self.ratios, before.ratios) {
            (Some(ratios), _) => vec![
                // At zero a container would be reclaimed from for ever, and Volcano's own types take that for unset.
                Setting::MemoryHigh(Some(share(memory.limit, ratios.high_ratio)).filter(|bytes| *bytes > 0)),
                Setting::MemoryLow(share(memory.request, ratios.low_ratio)),
                Setting::MemoryMin(share(memory.request, ratios.min_ratio)),
            ],
            (None, Some(_)) => vec![Setting::MemoryHigh(None), Setting::MemoryLow(0), Setting::MemoryMin(0)],
            (None, None) => Vec::new(),
        }
    }
}

fn memory(tenant: &Tenant, container: &Container) -> Ask {
    let is_batch = tenant.level < QosLevel::Critical && container.batch.memory != Ask::default();
    if is_batch { container.batch.memory } else { container.native.memory }
}

fn share(bytes: u64, ratio: i32) -> u64 {
    percent(bytes, ratio.unsigned_abs())
}

/// A container without batch CPU brings its own request, so that it loses nothing by the others.
fn pod_weight(tenant: &Tenant) -> Option<Setting> {
    let sum = |convert: fn(u64) -> u64| {
        let millis = |it: &Container| [it.batch.cpu.request, it.native.cpu.request].into_iter().find(|it| *it > 0);
        tenant.peak(|container| millis(container).map_or(0, convert))
    };
    let setting = Setting::Weight { shares: sum(shares).min(SHARES.1), weight: sum(weight).min(WEIGHTS.1) };
    tenant.containers.iter().any(|container| container.batch.cpu.request > 0).then_some(setting)
}

fn kubelets_weight(tenant: &Tenant) -> Setting {
    let shares = shares(tenant.peak(|container| container.native.cpu.request));
    Setting::Weight {
        shares,
        weight: WEIGHTS.0 + (shares - SHARES.0) * (WEIGHTS.1 - WEIGHTS.0) / (SHARES.1 - SHARES.0),
    }
}
