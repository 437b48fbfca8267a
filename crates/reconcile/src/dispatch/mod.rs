//! MultiKueue's manager: the controller of the check that sends a job to another cluster.
//!
//! It shares nothing with the scheduler but API objects. A worker is on a Workload's record before its job is sent
//! there, and stays until that job is gone, and the scheduler keeps the quota for as long.

mod errands;
mod follow;
mod offer;
mod plan;
mod post;
mod registry;

use std::collections::{BTreeMap, BTreeSet};

use muster_api::config::Config;
use muster_api::keys::WORKER;
use muster_api::kueue::keys::PREBUILT_WORKLOAD_NAME;
use muster_api::kueue::{AdmissionCheck, MultiKueueCluster, MultiKueueConfig, Workload};
use muster_translate::dispatch::{self, registry::Outage};
use muster_translate::status::FINISHED;
use muster_translate::{checks, meta};

use self::plan::{Convoy, File};
use self::post::{Post, Whole};
use crate::journal::Journal;
use crate::outbox::LONGEST_RESPITE;
use crate::{Action, Event, Key, Kind, Name, Object, Outcome, Target, Time, Write};

/// How many writes may be under way in each cluster.
const WRITES: usize = 16;

/// A cluster that the dispatcher reads and writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Venue {
    /// The manager.
    Home,
    /// That of the MultiKueueCluster with this name.
    Worker(Name),
}

/// The state of the connection to a worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// It is being made, and none has failed yet.
    Connecting,
    /// Every copy that the worker has has been seen.
    Up,
    /// There is none.
    Down(Outage),
}

/// Something that is counted: a ClusterQueue, and a worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deed {
    /// A Workload was copied there.
    Offered(Name, Name),
    /// That has taken one.
    Taken(Name, Name),
}

struct Worker {
    object: MultiKueueCluster,
    link: Link,
    /// Since when there has been no connection, if that is known.
    cut_off_since: Option<Time>,
    post: Post,
}

/// Events and time in, writes out, for each cluster by itself. So one that is slow holds up no other.
pub struct Dispatcher {
    config: Config,
    home: Post,
    workers: BTreeMap<Name, Worker>,
    /// Those of MultiKueue.
    checks: BTreeMap<Name, AdmissionCheck>,
    configs: BTreeMap<Name, MultiKueueConfig>,
    /// One for each Workload at home that may be its business.
    files: BTreeMap<Key, File>,
    /// By job or pod, the Workloads that it goes with.
    convoys: BTreeMap<Target, Convoy>,
    stale: BTreeSet<Key>,
    journal: Journal,
    deeds: Vec<Deed>,
    is_synced: bool,
    is_braked: bool,
    now: Time,
}

impl Dispatcher {
    /// One that has seen nothing yet.
    pub fn new(config: Config) -> Self {
        let (home, workers, checks, configs, files, convoys, stale, journal, deeds, is_synced, now) =
            Default::default();
        Self {
            config,
            home,
            workers,
            checks,
            configs,
            files,
            convoys,
            stale,
            journal,
            deeds,
            is_synced,
            is_braked: false,
            now,
        }
    }

    /// The kinds of which the jobs are read in every cluster, beside Workloads.
    pub fn job_kinds(config: &Config) -> impl Iterator<Item = Kind> {
        config.travelling_kinds().map(Kind::Whole)
    }

    /// The workers to keep connections to. There are none until [`Event::Synced`] has come from home.
    pub fn workers(&self) -> impl Iterator<Item = (&Name, &MultiKueueCluster)> {
        self.workers.iter().filter(|_| self.is_synced).map(|(name, worker)| (name, &worker.object))
    }

    /// What has happened since the last call.
    pub fn take_deeds(&mut self) -> Vec<Deed> {
        std::mem::take(&mut self.deeds)
    }

    /// Unless a link is up, what was known of its worker is forgotten, and so are the writes under way.
    pub fn set_link(&mut self, name: &str, link: Link, now: Time) {
        let Some(worker) = self.workers.get_mut(name) else { return };
        match link {
            Link::Up => {
                worker.cut_off_since = None;
                worker.post.touch_all();
            }
            Link::Down(_) => {
                (worker.post, worker.cut_off_since) = (Post::default(), worker.cut_off_since.or(Some(now)))
            }
            Link::Connecting => worker.post = Post::default(),
        }
        if std::mem::replace(&mut worker.link, link) != worker.link {
            self.home.outbox.touch(Kind::MultiKueueCluster.at(&Key::global(name)));
            self.revisit_all();
        }
    }

    /// Under the brake no worker is let evict, and none is given up.
    pub fn set_brake(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.is_braked, is_on) != is_on {
            self.revisit_all();
        }
    }

    /// Takes in one event. Nothing is decided until [`Self::decide`].
    pub fn handle(&mut self, venue: &Venue, event: Event, now: Time) {
        self.now = now;
        let Some(post) = self.post_mut(venue) else { return };
        match event {
            Event::Applied(object) => self.apply(venue, object),
            Event::Deleted(target, uid) => {
                // A reply may already have shown the object's successor.
                if post.metadata(&target).is_none_or(|stored| stored.uid.as_deref() == Some(&*uid)) {
                    post.outbox.hear_of(&target, true);
                    self.set(venue, &target, None);
                }
            }
            Event::Served(kind, is_served) => {
                if if is_served { post.served.insert(kind) } else { post.served.remove(&kind) } {
                    self.revisit_all();
                }
            }
            Event::Written(target, outcome) => self.land(venue, &target, outcome),
            Event::Synced => self.is_synced |= *venue == Venue::Home,
            // The scheduler reports what cannot be read.
            Event::Unreadable(..) | Event::Defaulting(_) | Event::Settings(_) | Event::Ports(_) => {}
        }
    }

    /// Looks at every Workload that may have changed. Call it after events, and at [`Self::next_wake`].
    pub fn decide(&mut self, now: Time) {
        self.now = now;
        let posts = [&mut self.home].into_iter().chain(self.workers.values_mut().map(|worker| &mut worker.post));
        let due = Vec::from_iter(posts.flat_map(|post| std::iter::from_fn(|| post.outbox.pop_due(now))));
        due.iter().for_each(|target| self.revisit(target));
        if self.is_synced {
            std::mem::take(&mut self.stale).iter().for_each(|key| self.look(key));
        }
    }

    /// The most urgent write that is due in a cluster, if that has room for one. Its end must be reported.
    pub fn next_write(&mut self, venue: &Venue) -> Option<Write> {
        let (is_open, now) = (self.is_open(venue), self.now);
        while let Some((target, least)) = self.post_mut(venue).filter(|_| is_open)?.next(now, WRITES) {
            let errand = match venue {
                Venue::Home => self.errand_at_home(&target),
                Venue::Worker(name) => self.errand_on(name, &target),
            };
            if let Some(write) = self.post_mut(venue)?.launch(target, errand, least) {
                return Some(write);
            }
        }
        (*venue == Venue::Home && self.home.outbox.in_flight() == 0).then(|| self.journal.next_write(now)).flatten()
    }

    /// When to decide again even if nothing happens.
    pub fn next_wake(&self) -> Option<Time> {
        let posts = [&self.home].into_iter().chain(self.workers.values().map(|worker| &worker.post));
        let journal = self.journal.next_due().filter(|_| self.home.outbox.in_flight() == 0);
        posts.filter_map(|post| post.outbox.next_alarm()).chain(journal).min()
    }

    fn is_open(&self, venue: &Venue) -> bool {
        match venue {
            Venue::Home => self.is_synced,
            Venue::Worker(name) => self.reached(name).is_some(),
        }
    }

    /// What a worker has, if that is known.
    fn reached(&self, name: &str) -> Option<&Post> {
        self.workers.get(name).filter(|worker| worker.link == Link::Up).map(|worker| &worker.post)
    }

    fn post_mut(&mut self, venue: &Venue) -> Option<&mut Post> {
        match venue {
            Venue::Home => Some(&mut self.home),
            Venue::Worker(name) => self.workers.get_mut(name).map(|worker| &mut worker.post),
        }
    }

    fn apply(&mut self, venue: &Venue, mut object: Object) {
        let (kind, metadata) = (object.kind(), object.metadata_mut());
        let target = kind.at(&Key::of(metadata));
        let Some(post) = self.post_mut(venue).filter(|post| post.is_news(&target, object.metadata())) else { return };
        post.outbox.hear_of(&target, false);
        let is_known = post.metadata(&target).is_some();
        let is_of_interest = match (venue, &object) {
            (Venue::Home, Object::Workload(workload)) => {
                !workload.is_true(FINISHED)
                    && (checks::states(workload).next().is_some() || dispatch::worker_of(workload).is_some())
            }
            (Venue::Home, _) => true,
            (Venue::Worker(name), _) => is_known || self.is_a_copy_for(name, &target, &object),
        };
        self.set(venue, &target, is_of_interest.then_some(object));
    }

    /// Operators pass labels on to a job's parts, and two MultiKueueClusters may lead to one cluster.
    fn is_a_copy_for(&self, worker: &str, target: &Target, object: &Object) -> bool {
        let (metadata, is_a_workload) = (object.metadata(), target.kind == Kind::Workload);
        let has_an_original =
            if is_a_workload { self.files.contains_key(&target.key) } else { self.convoys.contains_key(target) };
        (is_a_workload || meta::controller(metadata).is_none())
            && meta::annotation(metadata, WORKER).is_none_or(|name| name == worker || !self.workers.contains_key(name))
            && (has_an_original || !self.config.multi_kueue.gc_interval.is_zero())
    }

    fn set(&mut self, venue: &Venue, target: &Target, object: Option<Object>) {
        let Some(post) = self.post_mut(venue) else { return };
        match (target.kind, object) {
            (Kind::Workload, object) => {
                let old = post.set_workload(&target.key, as_kind!(object, Workload));
                if *venue == Venue::Home {
                    self.refile(&target.key, old.as_ref());
                }
            }
            (Kind::Whole(kind), Some(Object::Untyped(_, metadata, value))) => {
                let job = Whole { metadata: *metadata, value };
                post.set_job(target, Some(if *venue == Venue::Home { job.cut_down(kind) } else { job }));
            }
            (Kind::Whole(_), _) => {
                let old = post.set_job(target, None);
                // Its Workload may have waited for that to be removed.
                let workload = old.as_ref().and_then(|job| meta::annotation(&job.metadata, PREBUILT_WORKLOAD_NAME));
                workload.iter().for_each(|name| post.outbox.touch(Kind::Workload.at(&target.key.sibling(name))));
                if let (Venue::Worker(worker), Some(copy)) = (venue, &old) {
                    self.note_loss(target, worker, copy);
                }
            }
            (_, object) => return self.register(target, object),
        }
        self.revisit(target);
    }

    fn land(&mut self, venue: &Venue, target: &Target, outcome: Outcome) {
        let now = self.now;
        if target.kind == Kind::Event {
            if let Outcome::Throttled(wait) = outcome {
                self.journal.give_way(now + wait.min(LONGEST_RESPITE));
            }
            return self.journal.land();
        }
        let Some(post) = self.post_mut(venue) else { return };
        let Some((action, flight)) = post.land(target, &outcome, now) else { return };
        let is_new = matches!(action, Action::Create(_)) && !flight.deleted;
        match outcome {
            Outcome::Done(object) => {
                // A reply must not bring back what the watch has since taken away.
                let is_current = is_new || post.metadata(target).is_some() || self.is_registered(target);
                flight.notes.into_iter().for_each(|note| self.journal.record(note, now));
                if let (Venue::Worker(worker), Kind::Workload, Action::Create(_)) = (venue, target.kind, action) {
                    let queue = self.home.workloads.get(&target.key).and_then(queue_of);
                    self.deeds.extend(queue.map(|queue| Deed::Offered(queue, worker.clone())));
                }
                object.filter(|_| is_current).into_iter().for_each(|object| self.apply(venue, object));
            }
            // An object that was known only from a reply may come and go without the watch ever showing it.
            Outcome::Gone if !flight.changed && *venue != Venue::Home => self.set(venue, target, None),
            _ => {}
        }
        self.revisit(target);
    }

    /// Has an object looked at in every cluster, and the Workloads that it bears on.
    fn revisit(&mut self, target: &Target) {
        self.touch(target);
        match target.kind {
            Kind::Workload if self.files.contains_key(&target.key) => _ = self.stale.insert(target.key.clone()),
            _ => self.stale.extend(self.convoys.get(target).into_iter().flat_map(|it| it.members.iter().cloned())),
        }
    }

    fn touch(&mut self, target: &Target) {
        self.home.outbox.touch(target.clone());
        let is_copied = matches!(target.kind, Kind::Workload | Kind::Whole(_));
        for worker in self.workers.values_mut().filter(|worker| is_copied && worker.link == Link::Up) {
            worker.post.outbox.touch(target.clone());
        }
    }

    fn revisit_all(&mut self) {
        self.checks.keys().for_each(|name| self.home.outbox.touch(Kind::AdmissionCheck.at(&Key::global(name))));
        self.stale.extend(self.files.keys().cloned());
        self.files.values_mut().for_each(File::forget_plan);
    }
}

fn queue_of(workload: &Workload) -> Option<Name> {
    Some((&workload.admission()?.cluster_queue).into())
}
