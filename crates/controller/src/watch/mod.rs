//! One watch for each collection, all feeding one channel, and how far each has got.

mod directory;
mod follower;
mod roll;
mod views;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use muster_api::config::Config;
use muster_api::config::volcano::File;
use muster_reconcile::{Autoscaler, Event, Key, Kind, Outcome, Scheduler};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tracing::Instrument;

use self::follower::Follower;
use self::views::watched_as;
use crate::Error;
use crate::api::Api;
use crate::fault::Fault;
use crate::volcano::presence::Presence;

/// A full channel slows the watches, which bounds the memory of objects that are not cut down yet.
const BACKLOG: usize = 512;

/// After an outage, how long the other watches are waited for. Each may have two pauses ahead: to watch, and to list.
const STRAGGLING: Duration = Duration::from_secs(8);

/// Counts the demands that everything be listed again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(u64);

/// Whether Muster should have the right to read something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Granted,
    /// If it has not, it goes on as if there were no such thing.
    Doubtful,
    /// The same, for a kind that most clusters lack. Nor does one that the server keeps failing to list hold up the rest.
    Optional,
}

/// Which objects of a kind are followed.
#[derive(Clone)]
pub enum Scope {
    /// All that the kind stands for.
    All,
    One(Key),
    /// Those that have a label, as `key` or `key=value`.
    Labelled(String),
}

pub enum News {
    Event(Event),
    /// Every change up to this version has been told.
    Reached(u64),
    /// A page of a list is about to be told.
    Listing,
    /// A list that began in this epoch is complete.
    Listed(Epoch),
    /// In this epoch, the server lacked the kind.
    Absent(Epoch),
    Following,
    Interrupted,
}

/// By kind, the newest version of an object that a replica has seen. Whoever has got as far knows all that it knew.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks(BTreeMap<String, u64>);

#[derive(Default)]
struct Progress {
    /// Those that the watch serves.
    kinds: Vec<Kind>,
    listed: Option<Epoch>,
    reached: u64,
    newest: u64,
    /// A list has been told in part.
    is_partial: bool,
    is_interrupted: bool,
}

pub struct Watches {
    news: mpsc::Receiver<(Kind, News)>,
    followers: JoinSet<(Kind, Fault)>,
    epoch: watch::Sender<Epoch>,
    progress: BTreeMap<Kind, Progress>,
    /// When a watch that nothing is decided without was last known to be down.
    blinded_at: Option<Instant>,
}

impl Watches {
    /// Of all that the scheduler reads.
    pub fn start(api: &Api, config: &Config, (brake, access): &(Key, Access), volcano: Presence) -> Self {
        let everywhere = Kind::WATCHED.iter().map(|kind| (*kind, None, Access::Granted));
        let for_jobs = Kind::for_jobs(config).into_iter().map(|kind| (kind, None, Access::Optional));

        let inherited = (volcano != Presence::Running).then(|| of_volcano(config)).into_iter().flatten();
        let operated = Kind::OPERATED.iter().chain(&[Kind::TaskPod]).filter(|_| volcano == Presence::Stopped);
        let inherited = inherited.chain(operated.map(|kind| (*kind, None, Access::Optional)));
        let of_groups = Kind::of_upstream().map(|kind| (kind, None, Access::Optional));
        let of_groups = of_groups.chain([(Kind::EndedPod(Scheduler::Muster), None, Access::Granted)]);
        let of_checks = Kind::OF_CHECKS.iter().chain(Kind::OF_CLAIMS).map(|kind| (*kind, None, Access::Optional));
        let signs = Autoscaler::BOTH.map(|autoscaler| (Kind::Sign(autoscaler), autoscaler.place(), Access::Optional));
        let all = everywhere.chain(for_jobs).chain(of_checks).chain(signs).chain(of_groups).chain(inherited);
        let all = all.chain([(Kind::ConfigMap, Some(brake.clone()), *access)]);
        Self::of(api, all.map(|(kind, only, access)| (kind, only.map_or(Scope::All, Scope::One), access)))
    }

    /// Of some kinds. They log within the caller's span.
    pub fn of(api: &Api, kinds: impl Iterator<Item = (Kind, Scope, Access)>) -> Self {
        let ((sender, news), epoch) = (mpsc::channel(BACKLOG), watch::Sender::default());
        let mut watches = Self { news, followers: JoinSet::new(), epoch, progress: BTreeMap::new(), blinded_at: None };
        let (keeper, directory) = watch::channel(directory::Directory::default());
        tokio::spawn(directory::keep(api.clone(), watches.epoch.subscribe(), keeper));
        let mut collections = BTreeMap::new();
        for (kind, scope, access) in kinds {
            collections.entry(watched_as(kind)).or_insert((Vec::new(), scope, access)).0.push(kind);
        }
        for (kind, (kinds, scope, access)) in collections {
            let follower = Follower::new((kind, &kinds), &scope, access, api.clone(), sender.clone());
            watches.followers.spawn(follower.run(watches.epoch.subscribe(), directory.clone()).in_current_span());
            watches.progress.insert(kind, Progress { kinds, ..Progress::default() });
        }
        watches
    }

    /// Waits for news, and takes all that has come. It may be cancelled.
    pub async fn receive(&mut self, into: &mut Vec<(Kind, News)>) -> Result<(), Error> {
        tokio::select! {
            1.. = self.news.recv_many(into, BACKLOG) => Ok(()),
            ended = self.followers.join_next() => Err(match ended {
                Some(Ok((kind, fault))) => Error::doing(format!("list {}", kind.names().plural))(fault),
                _ => Error::TaskStopped,
            }),
        }
    }

    /// Returns what the reconciler is to hear of it.
    pub fn note(&mut self, kind: Kind, news: News) -> Vec<Event> {
        let Some(progress) = self.progress.get_mut(&kind) else { return Vec::new() };
        if progress.is_interrupted && is_vital(kind) {
            self.blinded_at = Some(Instant::now());
        }
        match news {
            News::Event(event) => {
                if let Event::Applied(object) = &event {
                    progress.newest = progress.newest.max(object.version().unwrap_or_default());
                }
                return vec![event];
            }
            News::Reached(version) => progress.reached = version,
            News::Listing => progress.is_partial = true,
            News::Listed(epoch) | News::Absent(epoch) => {
                (progress.listed, progress.is_partial, progress.is_interrupted) = (Some(epoch), false, false);
                return progress
                    .kinds
                    .iter()
                    .map(|kind| Event::Served(*kind, matches!(news, News::Listed(_))))
                    .collect();
            }
            News::Following => progress.is_interrupted = false,
            News::Interrupted => progress.is_interrupted = true,
        }
        Vec::new()
    }

    /// A reply can show a version before the watch does.
    pub fn note_reply(&mut self, kind: Kind, outcome: &Outcome) {
        if let (Outcome::Done(Some(object)), Some(progress)) = (outcome, self.progress.get_mut(&watched_as(kind))) {
            progress.newest = progress.newest.max(object.version().unwrap_or_default());
        }
    }

    pub fn list_again(&self) {
        self.epoch.send_modify(|Epoch(count)| *count += 1);
    }

    /// Whether every kind has been listed since the start, and since the last [`Self::list_again`].
    pub fn are_listed(&self) -> bool {
        let epoch = *self.epoch.borrow();
        self.progress.values().all(|progress| progress.listed == Some(epoch))
    }

    /// Whether decisions can rest on what has been told. While a watch is down, other schedulers may fill
    /// nodes, or somebody put the brake on.
    pub fn are_reliable(&self) -> bool {
        let is_recovering = self.blinded_at.is_some_and(|time| time.elapsed() < STRAGGLING);
        let is_blind = |kind, progress: &Progress| progress.is_interrupted && (is_vital(kind) || is_recovering);
        !self.progress.iter().any(|(kind, progress)| progress.is_partial || is_blind(*kind, progress))
    }

    pub fn is_interrupted(&self, kind: Kind) -> bool {
        self.progress.get(&watched_as(kind)).is_some_and(|progress| progress.is_interrupted)
    }

    pub fn marks(&self) -> Marks {
        Marks(self.by_mark().map(|(name, progress)| (name, progress.newest)).collect())
    }

    pub fn have_reached(&self, Marks(marks): &Marks) -> bool {
        self.by_mark().all(|(name, progress)| marks.get(&name).is_none_or(|mark| progress.reached >= *mark))
    }

    fn by_mark(&self) -> impl Iterator<Item = (String, &Progress)> {
        self.progress.values().flat_map(|progress| progress.kinds.iter().map(move |kind| (mark_name(*kind), progress)))
    }
}

fn is_vital(kind: Kind) -> bool {
    matches!(kind, Kind::Pod | Kind::Node | Kind::ConfigMap)
}

/// What standing in for Volcano takes.
fn of_volcano(config: &Config) -> impl Iterator<Item = (Kind, Option<Key>, Access)> {
    let ended = [(Kind::EndedPod(Scheduler::Volcano), None, Access::Granted)];
    let place = |file| Key::new(&config.volcano.namespace, &config.volcano.config_map(file));
    let files = File::BOTH.map(|file| (Kind::VolcanoFile(file), Some(place(file)), Access::Doubtful));
    Kind::OF_VOLCANO.iter().map(|kind| (*kind, None, Access::Optional)).chain(ended).chain(files)
}

/// Several kinds stand for pods, and two groups may have a kind of one name.
fn mark_name(kind: Kind) -> String {
    match kind {
        Kind::OtherJob(kind) => kind.framework(),
        own => format!("{own:?}"),
    }
}
