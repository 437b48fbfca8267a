//! The one loop that owns the reconciler. It never waits for the API server in order to decide.
//!
//! A model stands by, catches up once its replica leads, and then decides for one term. What it had decided and not
//! yet written is void when the term ends, so the next term starts from a new model.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use muster_api::config::Config;
use muster_api::text::printable;
use muster_reconcile::{Event, Key, Kind, Reconciler, Step, Time};
use muster_translate::review::{Intake, Routes};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::api::Api;
use crate::desk::Question;
use crate::election::{Role, Term};
use crate::fence::Fence;
use crate::metrics::{self, Counters, Dispatches, Interruptions};
use crate::probes::{Health, Scrape};
use crate::volcano::files::Reading;
use crate::volcano::presence::Presence;
use crate::volcano::ufm::Poller;
use crate::watch::{Access, Marks, News, Watches};
use crate::webhook::{Defaults, Groups};
use crate::writer::{self, Landing};
use crate::{Error, dispatch};

/// How many writes may be under way. Each has a connection of its own.
const WRITES: usize = 32;
/// Keeps the loop from spinning on writes that are due while the writer is full.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);
/// The loop comes round this often with nothing to do, to show that it lives and to notice deadlines.
const PULSE: Duration = Duration::from_millis(250);
/// How long a successor waits for its watches to get as far as the last leader's, before it lists instead.
const CATCH_UP: Duration = Duration::from_millis(500);
/// How long a leader that is told to stop waits to see what became of its writes.
const WIND_DOWN: Duration = Duration::from_millis(500);

/// The wall clock as it was at the start, carried on by a clock that cannot jump.
pub struct Clock {
    started: Instant,
    origin: Time,
}

impl Clock {
    pub fn new() -> Self {
        Self { started: Instant::now(), origin: Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    pub fn now(&self) -> Time {
        self.origin + self.started.elapsed()
    }
}

/// What outlasts a term.
pub struct Driver {
    pub cluster: kube::Config,
    pub config: Config,
    pub brake: (Key, Access),
    pub health: Health,
    pub roles: watch::Receiver<Role>,
    pub scrapes: mpsc::Receiver<Scrape>,
    pub questions: mpsc::Receiver<Question>,
    /// `None` if no webhooks are served.
    pub defaults: Option<Defaults>,
    /// A change of it takes a new model, as what Muster places is another question then.
    pub volcano: watch::Receiver<Presence>,
    pub files: watch::Receiver<Reading>,
    pub intake: watch::Sender<Option<Intake>>,
    pub groups: watch::Sender<Groups>,
    pub routes: watch::Sender<Option<Routes>>,
}

enum Stage {
    StandingBy,
    /// It waits until its watches have reached the term's inheritance, but only since this time.
    Inheriting(Arc<Term>, Instant),
    /// It waits for lists that began in its term.
    Listing(Arc<Term>),
    Leading(Box<Reign>),
}

struct Reign {
    term: Arc<Term>,
    api: Api,
    counters: Counters,
    /// Why the brake was on when that was last logged.
    brake: Option<String>,
    /// When it was told to stop.
    stopping: Option<Instant>,
    /// The dispatcher, once there is a need for one, and what it has done.
    dispatch: JoinSet<()>,
    dispatches: Dispatches,
    is_braked: watch::Sender<bool>,
}

struct Model {
    reconciler: Reconciler,
    watches: Watches,
    writes: JoinSet<Landing>,
    ufm: Poller,
    volcano: Presence,
    stage: Stage,
    clock: Clock,
    /// Whether the reconciler has been told anything since it last decided.
    has_news: bool,
}

enum End {
    Deposed,
    /// With what a successor needs in order to trust its watches.
    Stopped(Option<Marks>),
}

impl Driver {
    /// Returns once the replica is stopping.
    pub async fn run(mut self) -> Result<Option<Marks>, Error> {
        let (api, mut interruptions) = (Api::new(&self.cluster, Fence::endless())?, Interruptions::default());
        loop {
            let term = self.roles.borrow_and_update().clone().filter(|term| term.fence.is_open());
            self.config.volcano.given = self.files.borrow_and_update().files.clone();
            let reconciler = Reconciler::new(self.config.clone()).with_brake(self.brake.0.clone()).with_history();
            let volcano = *self.volcano.borrow();
            self.intake.send_replace(None);
            self.groups.send_replace(Groups::new());
            let model = Model {
                reconciler: if volcano == Presence::Running { reconciler.beside_volcano() } else { reconciler },
                watches: Watches::start(&api, &self.config, &self.brake, volcano),
                ufm: Poller::default(),
                volcano,
                writes: JoinSet::new(),
                stage: term.map_or(Stage::StandingBy, Stage::Listing),
                clock: Clock::new(),
                has_news: true,
            };
            if let End::Stopped(marks) = self.drive(model, &mut interruptions).await? {
                return Ok(marks);
            }
        }
    }

    async fn drive(&mut self, mut model: Model, interruptions: &mut Interruptions) -> Result<End, Error> {
        let mut news = Vec::new();
        self.defaults.iter_mut().for_each(|defaults| defaults.registered.mark_changed());
        loop {
            self.health.beat();
            let (mut landed, mut scrape, mut question, mut event, nap) = (None, None, None, None, model.nap());
            tokio::select! {
                outcome = model.watches.receive(&mut news) => outcome?,
                Some(write) = model.writes.join_next() => landed = Some(write),
                Some(request) = self.scrapes.recv() => scrape = Some(request),
                Some(asked) = self.questions.recv() => question = Some(asked),
                Some(ports) = model.ufm.answer() => event = Some(Event::Ports(ports)),
                Ok(()) = self.files.changed() => event = Some(self.files.borrow().event()),
                Ok(()) = self.roles.changed() => {}
                () = sleep(nap) => {}
            }
            event.into_iter().for_each(|event| model.tell(event));
            self.defaults.iter_mut().for_each(|defaults| model.hear_of(defaults));
            while let Some(write) = landed.take().or_else(|| model.writes.try_join_next()) {
                model.land(write.map_err(|_| Error::TaskStopped)?);
            }
            for (kind, news) in news.drain(..) {
                model.hear(kind, news, interruptions);
            }
            if let Some(end) = model.end(self.health.signs().is_stopping.is_raised()) {
                return Ok(end);
            }
            if model.volcano != *self.volcano.borrow() {
                return Ok(End::Deposed);
            }
            if model.watches.are_listed() {
                self.tell_of_queues(&mut model.reconciler);
            }
            self.tell_of_groups(&mut model.reconciler);
            self.advance(&mut model)?;
            question.into_iter().for_each(|question| model.answer(question));
            model.act();
            model.discover(&self.config.volcano.namespace);
            model.dispatch(&self.config)?;
            if let Some(scrape) = scrape {
                _ = scrape.send([interruptions.gather(), model.gather()].concat());
            }
        }
    }

    fn tell_of_queues(&self, reconciler: &mut Reconciler) {
        self.defaults.iter().for_each(|defaults| defaults.want(reconciler.default_queues()));
        reconciler.take_intake().into_iter().for_each(|intake| _ = self.intake.send_replace(Some(intake)));
        if reconciler.take_route_change() {
            self.routes.send_replace(reconciler.routes());
        }
    }

    fn tell_of_groups(&self, reconciler: &mut Reconciler) {
        for (key, sharing) in reconciler.take_sharing() {
            self.groups.send_modify(|all| {
                _ = match sharing {
                    Some(sharing) => all.insert(key, sharing),
                    None => all.remove(&key),
                }
            });
        }
    }

    fn advance(&mut self, model: &mut Model) -> Result<(), Error> {
        let Model { reconciler, watches, stage, clock, .. } = model;
        if let Stage::StandingBy = stage {
            match self.roles.borrow_and_update().clone().filter(|term| term.fence.is_open()) {
                Some(term) => *stage = Stage::Inheriting(term, Instant::now()),
                None if watches.are_listed() => self.health.signs().has_model.raise(),
                None => {}
            }
        }
        if let Stage::Inheriting(term, since) = stage {
            match &term.inheritance {
                Some(marks) if watches.have_reached(marks) => {}
                Some(_) if since.elapsed() < CATCH_UP => return Ok(()),
                _ => watches.list_again(),
            }
            *stage = Stage::Listing(term.clone());
        }
        if let Stage::Listing(term) = stage
            && watches.are_listed()
        {
            let api = Api::new(&self.cluster, term.fence.clone())?;
            let counters = Counters::new(clock.now());
            let (brake, stopping, dispatch, dispatches, is_braked) = Default::default();
            let reign = Reign { term: term.clone(), api, counters, brake, stopping, dispatch, dispatches, is_braked };
            *stage = Stage::Leading(Box::new(reign));
            reconciler.handle(Event::Synced, clock.now());
            self.health.signs().has_model.raise();
            tracing::info!("scheduling");
        }
        Ok(())
    }
}

impl Model {
    fn nap(&self) -> Duration {
        let is_deciding = matches!(&self.stage, Stage::Leading(reign) if reign.stopping.is_none());
        let wake = self.reconciler.next_wake().filter(|_| is_deciding && self.watches.are_reliable());
        wake.map_or(PULSE, |time| time.since(self.clock.now()).clamp(SHORTEST_SLEEP, PULSE))
    }

    fn land(&mut self, landing: Landing) {
        if let Stage::Leading(reign) = &mut self.stage {
            reign.counters.count_write(&landing);
        }
        self.watches.note_reply(landing.target.kind, &landing.outcome);
        self.tell(Event::Written(landing.target, landing.outcome));
    }

    fn tell(&mut self, event: Event) {
        self.reconciler.handle(event, self.clock.now());
        self.has_news = true;
    }

    fn discover(&mut self, namespace: &str) {
        if let (Stage::Leading(reign), Presence::Operating | Presence::Stopped) = (&self.stage, self.volcano) {
            self.ufm.keep_asking(self.reconciler.ufm(), &reign.api, namespace);
        }
    }

    fn dispatch(&mut self, config: &Config) -> Result<(), Error> {
        let Stage::Leading(reign) = &mut self.stage else { return Ok(()) };
        let is_braked = self.reconciler.brake_reason().is_some();
        reign.is_braked.send_if_modified(|old| std::mem::replace(old, is_braked) != is_braked);
        if reign.dispatch.is_empty() && self.reconciler.needs_a_dispatcher() {
            let (api, brake) = (reign.api.clone(), reign.is_braked.subscribe());
            reign.dispatch.spawn(dispatch::run(
                api,
                config.clone(),
                reign.term.clone(),
                brake,
                reign.dispatches.clone(),
            ));
        }
        reign.dispatch.try_join_next().map_or(Ok(()), |_| Err(Error::TaskStopped))
    }

    fn hear(&mut self, kind: Kind, news: News, interruptions: &mut Interruptions) {
        if let News::Interrupted = news {
            interruptions.count(kind);
        }
        self.watches.note(kind, news).into_iter().for_each(|event| self.tell(event));
    }

    fn hear_of(&mut self, defaults: &mut Defaults) {
        let registered = defaults.registered.borrow_and_update();
        if registered.has_changed() {
            self.tell(Event::Defaulting(registered.clone()));
        }
    }

    fn end(&mut self, is_stopping: bool) -> Option<End> {
        match &mut self.stage {
            Stage::Leading(reign) if is_stopping => {
                let is_late = reign.stopping.get_or_insert_with(Instant::now).elapsed() >= WIND_DOWN;
                let is_certain = self.reconciler.has_seen_its_writes() && reign.term.fence.is_open();
                (is_certain || is_late).then(|| End::Stopped(is_certain.then(|| self.watches.marks())))
            }
            _ if is_stopping => Some(End::Stopped(None)),
            Stage::Leading(reign) => (!reign.term.fence.is_open()).then_some(End::Deposed),
            Stage::Inheriting(term, _) | Stage::Listing(term) if !term.fence.is_open() => {
                self.stage = Stage::StandingBy;
                None
            }
            _ => None,
        }
    }

    /// A trial is sound only straight after a decision.
    fn answer(&mut self, question: Question) {
        if let Stage::Leading(reign) = &mut self.stage
            && reign.stopping.is_none()
            && self.watches.are_reliable()
        {
            reign.counters.decide(&mut self.reconciler, self.clock.now());
            question(&mut self.reconciler);
            self.has_news = true;
        }
    }

    fn act(&mut self) {
        let Self { reconciler, watches, writes, stage: Stage::Leading(reign), clock, has_news, .. } = self else {
            return;
        };
        let now = clock.now();
        let is_due = *has_news || reconciler.next_wake().is_some_and(|time| time <= now);
        if is_due && reign.stopping.is_none() && watches.are_reliable() {
            *has_news = false;
            reign.counters.decide(reconciler, now);
            while writes.len() < WRITES
                && let Some(limit) = reign.term.time_to_write()
                && let Some(write) = reconciler.next_write()
            {
                writes.spawn(writer::perform(reign.api.clone(), write, limit));
            }
        }
        reign.report(reconciler, now);
    }

    fn gather(&mut self) -> metrics::Families {
        match &mut self.stage {
            Stage::Leading(reign) => [reign.counters.gather(&self.reconciler), reign.dispatches.gather()].concat(),
            _ => metrics::of_a_standby(),
        }
    }
}

impl Reign {
    fn report(&mut self, reconciler: &mut Reconciler, now: Time) {
        for milestone in reconciler.take_milestones() {
            if let Step::Evicted(eviction) = &milestone.step {
                let (reason, cause) = (printable(&eviction.reason), printable(&eviction.message));
                tracing::info!(reason, cause, "evicted {}", milestone.subject);
            }
            self.counters.count(&milestone);
        }
        reconciler.take_warnings().iter().for_each(|warning| tracing::warn!("{}", printable(warning)));
        self.counters.keep_up(reconciler, now);
        if self.brake.as_deref() != reconciler.brake_reason() {
            self.brake = reconciler.brake_reason().map(str::to_owned);
            match &self.brake {
                Some(reason) => tracing::warn!(reason = printable(reason), "the brake is on: nothing is evicted"),
                None => tracing::info!("the brake is off"),
            }
        }
    }
}
