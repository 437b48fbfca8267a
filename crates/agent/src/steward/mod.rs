//! The agent's whole mind, without its connections: objects, samples and time in, writes out.
//!
//! As in the scheduler, no write is queued. The next is worked out from how things are, so a lost one is made good.

mod configuration;
mod notes;
mod publication;
#[cfg(test)]
mod tests;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::core::DeserializeGuard;
use muster_api::colocation::{Each, QosLevel, Resource};
use muster_api::volcano::{ColocationConfiguration, MemoryRatios};

use self::configuration::Configuration;
use self::notes::Notes;
pub use self::notes::{About, Note, Topic};
use self::writes::Pacing;
pub use self::writes::{Outcome, Write};
use crate::config::{Feature, Features, Settings};
use crate::policy::victims::{Cause, Round};
use crate::policy::{Amounts, CpuManager, Pressure, SAMPLE_PERIOD, Sample, Spare, Surge, Throttle, Uptime, Verdict};
use crate::tenant::{self, Class, PodId, Tenant};
use crate::{Charter, Error};

/// An agent that has had no sample for this many periods cannot say what is spare.
const BLIND_AFTER: u32 = 3;

/// For this long the memory of an evicted pod is counted on to come free.
const DYING: Duration = Duration::from_secs(15);

/// What a watch shows.
pub enum Change<T> {
    /// These are all that there are.
    All(Vec<T>),
    Applied(T),
    Deleted(T),
}

pub enum News {
    Node(Change<Box<Node>>),
    Pods(Change<Box<Tenant>>),
    /// In one of the charter's namespaces, by its position.
    ConfigMap(usize, Change<Box<ConfigMap>>),
    Ratios(Change<Box<DeserializeGuard<ColocationConfiguration>>>),
}

impl<T> Change<T> {
    /// For a watch of one object.
    fn latest(self) -> Option<T> {
        match self {
            Self::All(mut all) => all.pop(),
            Self::Applied(object) => Some(object),
            Self::Deleted(_) => None,
        }
    }
}

pub struct Steward {
    charter: Charter,
    /// The features that this machine cannot have, with the reason.
    obstacles: BTreeMap<Feature, &'static str>,
    node: Option<Box<Node>>,
    /// `None` until they have been listed.
    tenants: Option<BTreeMap<PodId, Tenant>>,
    /// The UIDs of those that have been evicted, though the watch has yet to say so.
    evicted: BTreeSet<String>,
    /// When the last victims were evicted, whose cgroups outlast their objects.
    dying: BTreeMap<PodId, Uptime>,
    configuration: Configuration,
    /// `None` until the node and the configuration are known.
    settings: Option<Settings>,
    spare: Spare,
    pressure: Pressure,
    surge: Surge,
    throttle: Throttle,
    sampled_at: Option<Uptime>,
    /// Whether the node is to have the taint. With `None` it keeps what it has, so a restart lifts none.
    wants_taint: Option<bool>,
    rounds: Vec<Round>,
    pacing: Pacing,
    notes: Notes,
    is_stopping: bool,
}

impl Steward {
    pub fn new(charter: Charter, obstacles: BTreeMap<Feature, &'static str>) -> Self {
        Self {
            configuration: Configuration::new(charter.namespaces.len()),
            charter,
            obstacles,
            node: None,
            tenants: None,
            evicted: BTreeSet::new(),
            dying: BTreeMap::new(),
            settings: None,
            spare: Spare::default(),
            pressure: Pressure::default(),
            surge: Surge::default(),
            throttle: Throttle::default(),
            sampled_at: None,
            wants_taint: None,
            rounds: Vec::new(),
            pacing: Pacing::default(),
            notes: Notes::default(),
            is_stopping: false,
        }
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Pods(change) => return self.set_tenants(change),
            News::Ratios(change) => return self.set_ratios(change),
            News::Node(change) => self.set_node(change.latest()),
            News::ConfigMap(position, change) => self.configuration.set_map(position, change.latest().as_deref()),
        }
        self.settle();
    }

    /// The reply to a write is taken in at once, and the watch then shows versions that are no newer.
    fn set_node(&mut self, node: Option<Box<Node>>) {
        let version = |node: &Node| {
            Some((node.metadata.uid.clone(), node.metadata.resource_version.as_ref()?.parse::<u64>().ok()?))
        };
        let versions = [&self.node, &node].map(|node| version(node.as_ref()?));
        if !matches!(versions, [Some((old_uid, old)), Some((uid, new))] if old_uid == uid && new < old) {
            self.node = node;
        }
    }

    fn set_tenants(&mut self, change: Change<Box<Tenant>>) {
        let mut tenants = self.tenants.take().unwrap_or_default();
        let arrivals = match change {
            Change::All(all) => {
                tenants.retain(|id, _| all.iter().any(|tenant| tenant.id == *id));
                all
            }
            Change::Applied(tenant) => vec![tenant],
            Change::Deleted(tenant) => {
                tenants.remove(&tenant.id);
                Vec::new()
            }
        };
        for tenant in arrivals {
            self.note_faults_of(&tenant, tenants.get(&tenant.id));
            tenants.insert(tenant.id.clone(), *tenant);
        }
        self.evicted.retain(|uid| tenants.values().any(|tenant| tenant.metadata.uid.as_ref() == Some(uid)));
        self.tenants = Some(tenants);
    }

    /// Takes in what was used in the last period.
    pub fn sample(&mut self, now: Uptime, sample: &Sample) {
        let (Some(settings), true) = (self.settings.clone(), self.tenants.is_some()) else { return };
        if self.is_blind(now) {
            (self.spare, self.pressure) = Default::default();
        }
        self.sampled_at = Some(now);
        let allocatable = self.allocatable();
        self.spare.note(allocatable, Each { cpu: self.cpu_taken(sample), ..sample.total }, self.charter.ratio);
        if self.features().has(Feature::CpuThrottle) {
            self.throttle.note(allocatable.cpu, self.online_cpu(sample), settings.throttling);
        }
        self.rounds.retain(|round| !matches!(round.cause, Cause::Pressure(_)));
        if !self.features().has(Feature::Eviction) {
            return;
        }
        match self.pressure.note(allocatable, sample.total, settings.watermarks) {
            Verdict::Pressed(resources) => {
                // The sample may still count the memory of a surge's victim.
                let is_outdated = self.dying.values().any(|time| now < *time + SAMPLE_PERIOD / 2);
                let resources = resources.into_iter().filter(|it| *it == Resource::Cpu || !is_outdated);
                resources.for_each(|resource| self.begin_round(Cause::Pressure(resource), &sample.pods));
                self.wants_taint = Some(true);
            }
            Verdict::Undecided => {}
            Verdict::Calm => self.wants_taint = Some(false),
        }
    }

    /// Whether a glance at memory could lead to anything.
    pub fn has_victims(&self) -> bool {
        self.features().has(Feature::Eviction) && self.tenants().any(Tenant::may_be_evicted)
    }

    /// Takes in the memory that is used now. Each pod's is asked for only if some must go.
    pub fn glance(&mut self, now: Uptime, used: u64, of_pods: impl FnOnce(Vec<&PodId>) -> BTreeMap<PodId, Amounts>) {
        let Some(high) = self.settings.as_ref().filter(|_| self.has_victims()).map(|it| it.watermarks.memory.high)
        else {
            return;
        };
        let Some(bytes) = self.surge.note(now, used, self.allocatable().memory, high) else { return };
        self.wants_taint = Some(true);
        let dying = || self.dying.iter().filter(|(_, time)| now < **time + DYING).map(|(pod, _)| pod);
        let living = self.tenants().filter(|tenant| tenant.may_be_evicted()).map(|tenant| &tenant.id);
        let usage = of_pods(living.chain(dying()).collect());
        let bytes = dying().filter_map(|pod| Some(usage.get(pod)?.memory)).fold(bytes, u64::saturating_sub);
        if bytes > 0 {
            self.rounds.retain(|round| !matches!(round.cause, Cause::Surge(_)));
            self.begin_round(Cause::Surge(bytes), &usage);
        }
    }

    fn begin_round(&mut self, cause: Cause, usage: &BTreeMap<PodId, Amounts>) {
        let round = Round::new(cause, self.tenants(), usage);
        self.rounds.insert(if matches!(cause, Cause::Surge(_)) { 0 } else { self.rounds.len() }, round);
    }

    /// Under a static CPU manager, a Guaranteed pod keeps others off what it asks for, whatever it uses.
    fn cpu_taken(&self, sample: &Sample) -> u64 {
        let pinned = self.tenants().filter(|tenant| {
            sample.cpu_manager == CpuManager::Static
                && tenant.class == Class::Guaranteed
                && tenant.level != QosLevel::Offline
        });
        pinned.fold(sample.total.cpu, |taken, tenant| {
            let used = sample.pods.get(&tenant.id).map_or(0, |used| used.cpu);
            taken.saturating_sub(used).saturating_add(tenant.peak(|container| container.native.cpu.request))
        })
    }

    fn online_cpu(&self, sample: &Sample) -> u64 {
        let offline = self.tenants().filter(|it| it.level == QosLevel::Offline && it.class != Class::BestEffort);
        let used = offline.filter_map(|tenant| Some(sample.pods.get(&tenant.id)?.cpu));
        used.chain([sample.best_effort]).fold(sample.total.cpu, u64::saturating_sub)
    }

    /// From now on it only takes back what would be wrong without an agent. Nobody is evicted for a restart.
    pub fn stop(&mut self) {
        (self.is_stopping, self.pacing, self.throttle) = (true, Pacing::default(), Throttle::default());
        self.rounds.clear();
    }

    /// Has it told once, for as long as it lasts.
    pub fn report_blindness(&mut self, error: Option<Error>) {
        let notes = error.map(|error| Note::new(Topic::CgroupUnreadable, About::Node, error));
        self.notes.set_standing(Topic::CgroupUnreadable, notes.into_iter().collect());
    }

    pub fn report_refusal(&mut self, pod: Option<&PodId>, message: &str) {
        let about = pod.and_then(|pod| self.tenant(pod)).map_or(About::Node, About::pod);
        self.notes.record(Note::new(Topic::CgroupUnwritable, about, message));
    }

    pub fn allocatable(&self) -> Amounts {
        let all = self.node.as_ref().and_then(|node| node.status.as_ref()?.allocatable.as_ref());
        Each::new(|it: Resource| {
            all.and_then(|all| all.get(it.name())).map_or(0, |text| tenant::amount(it.name(), &text.0))
        })
    }

    /// The pods that are meant to go on.
    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.tenants.iter().flat_map(BTreeMap::values).filter(|tenant| !self.was_evicted(tenant))
    }

    pub fn tenant(&self, pod: &PodId) -> Option<&Tenant> {
        self.tenants.as_ref()?.get(pod).filter(|tenant| !self.was_evicted(tenant))
    }

    fn was_evicted(&self, tenant: &Tenant) -> bool {
        tenant.metadata.uid.as_ref().is_some_and(|uid| self.evicted.contains(uid))
    }

    /// Those that are switched on.
    pub fn features(&self) -> Features {
        self.settings.as_ref().map(|settings| settings.features).unwrap_or_default()
    }

    fn supports(&self, feature: Feature) -> bool {
        self.settings.is_some() && self.charter.supported.has(feature)
    }

    /// Whether an earlier agent may have died with the BestEffort pods capped.
    pub fn found_a_throttle(&self) -> bool {
        let was_on = self.configuration.first_record.as_ref().is_some_and(|it| it.features.has(Feature::CpuThrottle));
        was_on && self.supports(Feature::CpuThrottle)
    }

    pub fn best_effort_cap(&self) -> Option<u64> {
        self.throttle.cap()
    }

    pub fn ratios_for(&self, tenant: &Tenant) -> Option<MemoryRatios> {
        self.features().has(Feature::MemoryQosV2).then(|| self.configuration.ratios_for(&tenant.metadata))?
    }

    fn is_blind(&self, now: Uptime) -> bool {
        now > self.sampled_at.unwrap_or_default() + SAMPLE_PERIOD * BLIND_AFTER
    }

    /// What it still waits for, if it is not at work.
    pub fn lack(&self, now: Uptime) -> Option<&'static str> {
        match () {
            () if self.node.is_none() => Some("its node"),
            () if self.tenants.is_none() => Some("its node's pods"),
            () if self.settings.is_none() => Some("its ConfigMap"),
            () if self.sampled_at.is_none() || self.is_blind(now) => Some("a sample of its node's cgroups"),
            () => None,
        }
    }
}
