//! The object index and the life of every job: events and time in, writes out.
//!
//! A driver feeds [`Event`]s to a [`Reconciler`], has it [`decide`](Reconciler::decide), and then takes as many
//! [`Write`]s as it has room for, reporting how each one ends. Every write follows from the objects as they are and
//! from the engine's latest word, so one that is lost, or a whole process, is made good by looking again.

/// Takes the object out of an `Option<Object>` that is known to be of one kind.
macro_rules! as_kind {
    ($object:expr, $kind:ident) => {
        match $object {
            Some(Object::$kind(object)) => Some(*object),
            _ => None,
        }
    };
}

mod brake;
mod cases;
mod census;
mod claims;
mod colocation;
mod dispatch;
mod evictions;
mod groups;
mod guests;
mod intake;
mod jobs;
mod journal;
mod lines;
mod milestones;
mod object;
mod oustings;
mod outbox;
mod pending;
mod pods;
mod protocol;
mod queues;
mod sources;
mod store;
mod upkeep;
mod volcano;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::config::Config;
use muster_api::kueue::Workload;
use muster_engine::{Decision, Engine, GangId, Input};
pub use muster_engine::{Name, Time};
use muster_translate::Surroundings;
use rustc_hash::FxHashMap;

use self::brake::Brake;
pub use self::cases::{Case, Phase};
pub use self::census::{Census, ClusterQueueView, CohortView, Line, LocalQueueView};
pub use self::claims::ClaimView;
use self::claims::Claims;
use self::colocation::Offers;
pub use self::dispatch::{Deed, Dispatcher, Link, Venue};
use self::evictions::Sentence;
use self::groups::Groups;
pub use self::guests::GuestNews;
use self::jobs::{Gated, Jobs};
use self::journal::Journal;
pub use self::lines::{Attempt, Cue, Entity, Lane, Lines, Traffic};
pub use self::milestones::{Eviction, Milestone, Queues, Step};
pub use self::object::{Autoscaler, Fixture, Key, Kind, KindNames, Object, Owner, RuleVersion, Scheduler, Target};
use self::oustings::History;
pub use self::oustings::Ousting;
use self::outbox::{Errand, Outbox, Urgency};
use self::pods::Pods;
pub use self::protocol::{Action, Event, Outcome, Patch, Write};
use self::queues::Tallies;
use self::sources::Sources;
use self::store::Store;
pub use self::volcano::QueueView;
use self::volcano::Volcano;
use self::workloads::{Entry, Provisions};

/// Decisions that keep undoing one another must not keep events out and writes in.
const ROUNDS: usize = 1000;
const BREATHER: Duration = Duration::from_millis(100);

/// What a gang stands for.
#[derive(Clone)]
enum Subject {
    Workload(Key),
    /// What the elastic job of this Workload grows by.
    Growth(Key),
    Pod(Key),
    /// One of the units of this group.
    Group(Target),
    Guest,
}

impl Subject {
    fn target(&self) -> Option<Target> {
        match self {
            Self::Workload(key) | Self::Growth(key) => Some(Kind::Workload.at(key)),
            Self::Pod(key) => Some(Kind::Pod.at(key)),
            Self::Group(id) => Some(id.clone()),
            Self::Guest => None,
        }
    }
}

/// Whether anybody reads what merely informs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    Users,
    Nobody,
}

/// The whole scheduler, but for its connection to the world.
pub struct Reconciler {
    config: Config,
    engine: Engine,
    store: Store,
    sources: Sources,
    provisions: Provisions,
    jobs: Jobs,
    gated: Gated,
    pods: Pods,
    groups: Groups,
    claims: Claims,
    offers: Offers,
    volcano: Volcano,
    workloads: BTreeMap<Key, Workload>,
    /// One for each Workload that exists or is about to.
    entries: BTreeMap<Key, Box<Entry>>,
    /// The Workloads that block admissions until their pods are ready.
    unready: BTreeSet<Key>,
    subjects: FxHashMap<GangId, Subject>,
    gangs_made: u64,
    admissions: u64,
    tallies: Tallies,
    lines: Traffic,
    /// By preemptor, the victims that are left alone until its plan is on record.
    sentences: BTreeMap<GangId, Vec<Sentence>>,
    /// The Workloads and pods that the engine may have to be told of again.
    stale_workloads: BTreeSet<Key>,
    stale_pods: BTreeSet<Key>,
    guest_news: Vec<(GangId, GuestNews)>,
    /// Whether the engine has been told something since it last decided, in answer to that.
    is_unsettled: bool,
    audience: Audience,
    outbox: Outbox,
    journal: Journal,
    brake: Brake,
    milestones: Vec<Milestone>,
    history: Option<History>,
    /// How many names were waiting to be looked at after those of deleted objects were last dropped.
    swept: usize,
    synced: bool,
    /// Whether a Job that seems to have no Workload has none.
    has_workloads: bool,
    /// The namespaces whose default LocalQueue the webhooks know of, if there are webhooks.
    defaulting: Option<BTreeSet<Name>>,
    /// Whether the engine has been told what the records say of the time before it was made.
    has_recalled: bool,
    now: Time,
}

impl Reconciler {
    /// A reconciler that has seen nothing yet.
    pub fn new(config: Config) -> Self {
        Self {
            engine: Engine::new(muster_translate::policy(&config)),
            volcano: Volcano::new(&config),
            config,
            store: Store::new(),
            sources: Sources::default(),
            provisions: Provisions::default(),
            unready: BTreeSet::new(),
            jobs: Jobs::default(),
            gated: Gated::default(),
            pods: Pods::default(),
            groups: Groups::default(),
            claims: Claims::default(),
            offers: Offers::default(),
            lines: Traffic::default(),
            workloads: BTreeMap::new(),
            entries: BTreeMap::new(),
            subjects: FxHashMap::default(),
            gangs_made: 0,
            admissions: 0,
            tallies: Tallies::default(),
            sentences: BTreeMap::new(),
            stale_workloads: BTreeSet::new(),
            stale_pods: BTreeSet::new(),
            guest_news: Vec::new(),
            is_unsettled: false,
            audience: Audience::Users,
            outbox: Outbox::default(),
            journal: Journal::default(),
            brake: Brake::default(),
            milestones: Vec::new(),
            history: None,
            swept: 0,
            synced: false,
            has_workloads: true,
            defaulting: None,
            has_recalled: false,
            now: Time::default(),
        }
    }

    /// One that works out no start times, writes nothing to queues, and is slow to update the reasons in a long line.
    /// All that is costly, and changes no decision.
    pub fn unobserved(mut self) -> Self {
        self.engine.retell_after(Duration::from_secs(30 * 86_400));
        Self { audience: Audience::Nobody, ..self }
    }

    /// The engine, as of the last [`Self::decide`].
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// How many gangs have been admitted.
    pub fn admissions(&self) -> u64 {
        self.admissions
    }

    /// The objects that give a pod its meaning.
    pub fn surroundings(&self) -> &dyn Surroundings {
        &self.store
    }

    /// The namespaces that have a LocalQueue named `default`.
    pub fn default_queues(&self) -> &BTreeSet<Name> {
        &self.store.default_queues
    }

    /// Brings the engine up to date and takes in its decisions. Call it after events, and at [`Self::next_wake`].
    pub fn decide(&mut self, now: Time) {
        self.now = now;
        while let Some(target) = self.outbox.pop_due(now) {
            self.revisit(target);
        }
        if !self.synced {
            return;
        }
        self.end_lapsed_offers();
        for _ in 0..ROUNDS {
            self.observe_claims();
            self.observe_sources();
            self.observe_volcano();
            self.observe_crews();
            self.present_volcano_jobs();
            let resubmitted = self.observe_workloads();
            self.operate();
            self.observe_pods();
            self.observe_groups();
            if !std::mem::replace(&mut self.has_recalled, true) {
                self.recall();
                self.resume_evictions();
            }
            self.judge_the_brake();
            if self.announce_the_brake() {
                continue;
            }
            self.announce_readiness();
            for decision in self.engine.decide(now) {
                self.carry_out(decision);
            }
            for gang in if self.audience == Audience::Users { self.engine.forecast() } else { Vec::new() } {
                let target = match self.subjects.get(&gang) {
                    Some(Subject::Group(id)) => Some(self.object_of_group(id)),
                    subject => subject.and_then(Subject::target),
                };
                target.into_iter().for_each(|target| self.outbox.touch(target));
            }
            self.explain(resubmitted);
            self.pass_sentences();
            self.forget_evictors();
            let is_stale = !self.stale_workloads.is_empty()
                || !self.stale_pods.is_empty()
                || self.claims.is_stale()
                || self.any_stale_group()
                || self.any_stale_operated();
            if !std::mem::take(&mut self.is_unsettled) && !is_stale {
                return;
            }
        }
        self.is_unsettled = true;
    }

    /// The most urgent write that is due, as of the last [`Self::decide`]. Its end must be reported.
    pub fn next_write(&mut self) -> Option<Write> {
        if !self.synced || self.now < self.outbox.respite() {
            return None;
        }
        while let Some((target, least)) = self.outbox.next() {
            let chore = self.chore_errand(&target);
            let is_a_chore = chore.is_some();
            match chore.or_else(|| self.errand(&target)) {
                None => self.outbox.settle(&target),
                Some(errand) if errand.urgency == Urgency::Leisurely && least == Urgency::Urgent => {
                    self.outbox.defer(target)
                }
                Some(errand) => {
                    if errand.urgency == Urgency::Urgent {
                        self.journal.give_way(self.now);
                    }
                    if matches!(errand.action, Action::Bind { .. }) && !self.send_bind(&target.key) {
                        continue;
                    }
                    match target.kind {
                        _ if is_a_chore => self.begin_chore(&target),
                        Kind::Command => self.claim_command(&target.key),
                        Kind::ResourceClaim => self.begin_claim_write(&target),
                        _ => {}
                    }
                    return Some(Write { action: self.outbox.launch(target.clone(), errand), target });
                }
            }
        }
        self.journal.next_write(self.now)
    }

    /// When to decide again even if nothing happens. A time that has passed means that writes are due.
    pub fn next_wake(&self) -> Option<Time> {
        let journal = self.journal.next_due().map(|due| due.max(self.outbox.respite()));
        let unsettled = self.is_unsettled.then(|| self.now + BREATHER);
        let ends = [self.brake_expiry(), self.offers.next_end()];
        let times = [unsettled, self.engine.next_wake(), self.outbox.next_alarm(), journal];
        times.into_iter().chain(ends).flatten().min().filter(|_| self.synced)
    }

    /// Whether the events so far show the outcome of every write that was begun.
    pub fn has_seen_its_writes(&self) -> bool {
        self.outbox.is_certain() && !self.pods.any_binding() && self.claims.is_certain()
    }

    /// How many names of objects wait to be looked at.
    pub fn backlog(&self) -> usize {
        self.outbox.len() + self.stale_workloads.len() + self.stale_pods.len() + self.gated.backlog()
    }

    fn carry_out(&mut self, decision: Decision) {
        let gang = match decision {
            Decision::Bind(pod, node) => return self.bind(pod, node),
            Decision::Provide(pod) => return self.provide(pod),
            Decision::Release(gang, ref failure) => {
                self.abandon_volumes(gang, failure);
                gang
            }
            Decision::Sample(lane) => return self.note_sample(&lane),
            Decision::Preempt(gang, ref preemption) => {
                self.condemn(gang, &preemption.victims);
                gang
            }
            Decision::Admit(gang, _) => {
                self.admissions += 1;
                gang
            }
            Decision::Head(gang, _)
            | Decision::Pledge(gang, _)
            | Decision::Amend(gang, _)
            | Decision::Wait(gang, _) => gang,
        };
        match self.subjects.get(&gang).cloned() {
            Some(Subject::Workload(key)) => self.decide_for_workload(&key, decision),
            Some(Subject::Growth(key)) => self.decide_for_growth(&key, decision),
            Some(Subject::Pod(key)) => self.decide_for_pod(&key, decision),
            Some(Subject::Group(id)) => self.decide_for_group(&id, gang, decision),
            Some(Subject::Guest) => self.decide_for_guest(gang, decision),
            None => {}
        }
    }

    fn errand(&self, target: &Target) -> Option<Errand> {
        match target.kind {
            kind if kind.is_job()
                && let Some(deletion) = self.expiry_errand(target) =>
            {
                Some(deletion)
            }
            Kind::Pod => self.pod_errand(&target.key),
            Kind::Job | Kind::OtherJob(_) => self.job_errand(target).or_else(|| self.finding_errand(target)),
            Kind::QueuedPod => self.queued_pod_errand(&target.key),
            Kind::ConfigMap => self.brake_errand(),
            Kind::Workload => self.workload_errand(&target.key),
            Kind::PodGroup => self.group_errand(&target.key),
            Kind::Upstream(..) => self.tree_errand(target),
            Kind::PodOwner(_) => self.owner_errand(target),
            Kind::Queue => self.volcano_queue_errand(&target.key.name),
            Kind::HyperNode => self.hyper_node_errand(&target.key.name),
            Kind::VolcanoJob => self.volcano_job_errand(&target.key),
            Kind::Command => self.command_errand(&target.key),
            Kind::CronJob => self.cron_job_errand(&target.key),
            Kind::JobFlow => self.flow_errand(&target.key),
            Kind::JobTemplate => self.template_errand(&target.key),
            Kind::ProvisioningRequest | Kind::PodTemplate => self.provision_errand(target),
            Kind::ResourceClaim => self.device_claim_errand(target),
            Kind::PersistentVolumeClaim | Kind::PersistentVolume => self.volume_errand(target),
            Kind::TaskPod | Kind::Fixture(_) => None,
            _ if self.audience == Audience::Nobody => None,
            _ => self.queue_errand(target),
        }
    }

    /// Has an object looked at again, by the engine too.
    fn revisit(&mut self, target: Target) {
        match target.kind {
            Kind::Workload => _ = self.stale_workloads.insert(target.key.clone()),
            Kind::PodGroup | Kind::Upstream(..) => self.revisit_group(&target),
            kind if kind.is_job() => {
                let jobs = self.jobs_at(&target);
                self.stale_workloads.extend(jobs.iter().filter_map(|id| Some(self.jobs.get(id)?.workload.clone())));
            }
            _ => {}
        }
        self.revisit_operated(&target);
        self.outbox.touch(target);
    }

    /// The time that lies a span back, if there was one.
    fn ago(&self, span: Duration) -> Option<Time> {
        self.now.since(Time::default()).checked_sub(span).map(|rest| Time::default() + rest)
    }

    fn tell(&mut self, input: Input) {
        self.engine.apply(input, self.now);
    }

    /// Gangs made earlier go first when all else is equal.
    fn new_gang(&mut self, subject: Subject) -> GangId {
        self.gangs_made += 1;
        self.subjects.insert(GangId(self.gangs_made), subject);
        GangId(self.gangs_made)
    }

    fn drop_gang(&mut self, gang: GangId) {
        self.subjects.remove(&gang);
        self.tell(Input::Gang(gang, None));
    }
}
