//! Answers a user's questions from the best source that there is: the leader, else an engine of its own, else what the
//! objects record. It writes nothing.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use muster_api::config::Config;
use muster_api::text::listed;
use muster_api::validation::is_object_name;
use muster_insight::records::{self, Record};
use muster_insight::{Explained, Panorama, Query, Selection, Sight, View};
pub use muster_reconcile::Time;
use muster_reconcile::{Key, Kind, Target};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell, watch};
use tokio::time::sleep;

use crate::aggregated::{EXPLANATIONS, INSIGHT, OVERVIEWS};
use crate::api::{self, Api};
use crate::election;
use crate::fault::Backoff;
pub use crate::observer::now;
use crate::observer::{Model, Report, Vantage, apart};
use crate::{Error, Fault};

/// A little longer than the leader lets a question wait.
const LEADERS_PATIENCE: Duration = Duration::from_secs(10);
/// How long the API server has to show that it is there.
const SERVERS_PATIENCE: Duration = Duration::from_secs(5);
/// How long the leader may take to hear of an object that has just been made.
const LEADERS_LAG: Duration = Duration::from_millis(500);
/// How often a busy leader is asked.
const ATTEMPTS: usize = 4;

/// Whether Muster runs on a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// A replica holds the Lease.
    Running,
    /// None does.
    Stopped,
    /// The Lease may not be read.
    Unknown,
}

/// Where an answer comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The scheduler itself.
    Leader,
    /// The scheduler's code, run here.
    Engine,
    /// The objects of one namespace, as the user may not list these kinds everywhere. With none, the leader has no such job.
    Records(Vec<Kind>),
}

/// How far an answer can be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    /// Whether Muster runs.
    pub activity: Activity,
    /// Where it comes from.
    pub source: Source,
    /// Whether the API server's changes are arriving.
    pub is_current: bool,
    /// Those that were wanted.
    settings: Settings,
}

impl Provenance {
    /// What the user should know of it, if anything.
    pub fn notice(&self) -> Option<String> {
        let down = (self.activity == Activity::Stopped).then(|| "Muster is not running.".to_owned());
        let source = match &self.source {
            Source::Leader if self.settings == Settings::Given => Some(
                "This is for the scheduler's configuration. Another takes the right to list all that it reads."
                    .to_owned(),
            ),
            Source::Records(hidden) if hidden.is_empty() => {
                Some("This is what the objects record, as Muster is not scheduling it.".to_owned())
            }
            Source::Records(hidden) => {
                let hidden = listed(hidden.iter().map(|kind| kind.names().plural.to_owned()), 3);
                Some(format!("This is what the objects record, as you may not list {hidden} in all namespaces."))
            }
            _ => down.as_ref().map(|_| "This is what it would decide.".to_owned()),
        };
        let lost = (!self.is_current).then(|| "The API server does not answer, so this may be out of date.".to_owned());
        Some(Vec::from_iter(lost.into_iter().chain(down).chain(source)).join(" ")).filter(|text| !text.is_empty())
    }
}

/// How an object stands.
pub struct Explanation {
    /// Its accounts.
    pub explained: Explained,
    /// While Muster is stopped, the cause that it last wrote.
    pub recorded: Option<String>,
}

/// Whose settings an answer is to go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settings {
    /// The leader's, if it answers.
    OfTheLeader,
    /// Those that were given, if the user may read enough for that.
    Given,
}

/// A cluster that is being asked.
pub struct Inquirer {
    api: Api,
    config: Config,
    settings: Settings,
    /// Kept for as long as the leader does not answer.
    fallback: Mutex<Option<Arc<Fallback>>>,
}

struct Fallback {
    vantage: Vantage,
    /// It may mean reading the whole cluster, so it is not begun before it is needed.
    means: OnceCell<Means>,
}

/// What comes from the leader.
enum Word<T> {
    Answer(T),
    /// It has no such job.
    Unknown,
    /// It is not to be asked, is not there, or will not say.
    None,
}

enum Means {
    Engine(watch::Receiver<Report>),
    /// With the kinds that keep the user from running it.
    Records(Vec<Kind>),
}

impl Inquirer {
    /// It asks nothing yet.
    pub fn new(api: Api, config: Config, settings: Settings) -> Self {
        Self { api, config, settings, fallback: Mutex::default() }
    }

    /// The settings that were given.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// How an object stands. The kind is spelled as for kubectl, and may be one that only the leader knows.
    pub async fn explain(&self, namespace: &str, kind: &str, name: &str) -> Result<(Explanation, Provenance), Error> {
        let query = Query::parse(&format!("{kind}/{name}"), &self.config);
        let query = query.map_err(|fault| Error::Unanswerable(fault.to_string()));
        let resource =
            format!("{EXPLANATIONS}/{name}?{}", serde_urlencoded::to_string([("kind", kind)]).unwrap_or_default());
        let live = |explained| Ok((Explanation { explained, recorded: None }, self.of_the_leader()));
        let mut word = if is_object_name(name) { self.ask_the_leader(namespace, &resource).await? } else { Word::None };
        if let Word::Answer(explained) = word {
            return live(explained);
        }
        let (query, (fallback, activity)) = (query?, self.fall_back().await?);
        let (target, object) = fallback.find(namespace, &query).await?;
        if let Word::Unknown = word {
            sleep(LEADERS_LAG).await;
            word = self.ask_the_leader(namespace, &resource).await?;
        }
        let (model, provenance) = match word {
            Word::Answer(explained) => return live(explained),
            Word::Unknown => (None, Provenance { source: Source::Records(Vec::new()), ..self.of_the_leader() }),
            Word::None => self.model(&fallback, activity).await?,
        };
        Ok((fallback.explain(model, activity, (target, object)).await?, provenance))
    }

    /// How the cluster stands. A user who may not read all of it is shown what they may in `namespace`.
    pub async fn view(&self, namespace: &str, selection: Selection) -> Result<(View, Provenance), Error> {
        if let Some(fault) = selection.fault() {
            return Err(Error::Unanswerable(fault));
        }
        let parameters = serde_urlencoded::to_string(&selection).unwrap_or_default();
        if let Word::Answer(view) = self.ask_the_leader(namespace, &format!("{OVERVIEWS}/cluster?{parameters}")).await?
        {
            return Ok((view, self.of_the_leader()));
        }
        let (fallback, activity) = self.fall_back().await?;
        let (model, provenance) = self.model(&fallback, activity).await?;
        let view = match model {
            Some(model) => apart(move || model.panorama().view(&selection, &Sight::Everything)).await?,
            None => {
                let jobs = records::status(&fallback.records(namespace).await?);
                Panorama::of_jobs(jobs).view(&selection, &Sight::Everything)
            }
        };
        Ok((view, provenance))
    }

    fn of_the_leader(&self) -> Provenance {
        Provenance { activity: Activity::Running, source: Source::Leader, is_current: true, settings: self.settings }
    }

    async fn model(&self, fallback: &Fallback, activity: Activity) -> Result<(Option<Arc<Model>>, Provenance), Error> {
        let (model, source, is_current) = match fallback.means().await? {
            Means::Records(hidden) => (None, Source::Records(hidden.clone()), true),
            Means::Engine(reports) => {
                let report = reports.clone().wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
                let (model, is_current) = report.ok_or(Error::TaskStopped)?.map_err(Error::Shared)?;
                (Some(model), Source::Engine, is_current)
            }
        };
        Ok((model, Provenance { activity, source, is_current, settings: self.settings }))
    }

    async fn ask_the_leader<T: DeserializeOwned>(&self, namespace: &str, resource: &str) -> Result<Word<T>, Error> {
        if !is_object_name(namespace) {
            return Err(Error::Unanswerable(format!("{namespace:?} is not the name of a namespace")));
        }
        if self.settings == Settings::Given && matches!(self.fall_back().await?.0.means().await?, Means::Engine(_)) {
            return Ok(Word::None);
        }
        let (path, mut backoff) = (format!("{INSIGHT}/namespaces/{namespace}/{resource}"), Backoff::default());
        let mut attempts = 1;
        let answer = loop {
            match api::within(LEADERS_PATIENCE, self.api.send(Method::GET, &path, None)).await {
                Err(fault) if fault.is(429) && attempts < ATTEMPTS => sleep(backoff.after(&fault)).await,
                Err(fault) if fault.is(429) => return Err(Error::doing("ask Muster")(fault)),
                Err(fault) if fault.is(404) && fault.object.is_some() => break Word::Unknown,
                // A leader of another release may answer in another form.
                reply => {
                    break reply
                        .ok()
                        .and_then(|text| serde_json::from_str(&text).ok())
                        .map_or(Word::None, Word::Answer);
                }
            }
            attempts += 1;
        };
        if !matches!(answer, Word::None)
            && self.settings == Settings::OfTheLeader
            && let Ok(mut fallback) = self.fallback.try_lock()
        {
            *fallback = None;
        }
        Ok(answer)
    }

    /// It fails soon if the API server is gone, whatever has been read before.
    async fn fall_back(&self) -> Result<(Arc<Fallback>, Activity), Error> {
        let mut leases = match self.read(&election::leases_everywhere()).await {
            Ok(list) => Some(api::each(&list["items"]).filter(|it| election::is_musters(it)).cloned().collect()),
            Err(fault) if fault.is(403) => None,
            Err(fault) => return Err(Error::doing("reach the API server")(fault)),
        };
        let mut kept = self.fallback.lock().await;
        let fallback = match kept.as_ref().filter(|it| !it.has_failed()) {
            Some(fallback) => fallback.clone(),
            None => {
                let vantage = Vantage::new(self.api.clone(), self.config.clone()).await?;
                kept.insert(Arc::new(Fallback { vantage, means: OnceCell::new() })).clone()
            }
        };
        drop(kept);
        if leases.is_none() {
            leases = api::or_absent(self.read(&fallback.vantage.lease()).await).ok().map(|lease| vec![lease]);
        }
        let activity = match leases.map(|all| all.into_iter().find_map(election::live_holder)) {
            Some(Some(_)) => Activity::Running,
            Some(None) => Activity::Stopped,
            None => Activity::Unknown,
        };
        Ok((fallback, activity))
    }

    async fn read(&self, path: &str) -> Result<Value, Fault> {
        let attempt = || api::within(SERVERS_PATIENCE, self.api.ask(Method::GET, path, None));
        match attempt().await {
            Err(fault) if fault.code.is_some() && fault.is_passing() => {
                sleep(Backoff::default().after(&fault)).await;
                attempt().await
            }
            reply => reply,
        }
    }
}

impl Fallback {
    async fn means(&self) -> Result<&Means, Error> {
        let choose = || async {
            if let Some(cause) = self.vantage.mismatch() {
                return Err(Error::Unanswerable(format!("cannot read the queues: {cause}")));
            }
            let hidden = self.vantage.hidden_kinds().await?;
            Ok(if hidden.is_empty() { Means::Engine(self.vantage.observe()) } else { Means::Records(hidden) })
        };
        self.means.get_or_try_init(choose).await
    }

    fn has_failed(&self) -> bool {
        matches!(self.means.get(), Some(Means::Engine(reports)) if matches!(*reports.borrow(), Some(Err(_))))
    }

    async fn explain(
        &self,
        model: Option<Arc<Model>>,
        activity: Activity,
        (target, object): (Target, Value),
    ) -> Result<Explanation, Error> {
        let (record, asked, namespace) = ((target.kind, object), target.clone(), &target.key.namespace);
        let mut explained = match model {
            Some(model) => apart(move || muster_insight::explain(&mut model.reconciler(), &asked).0).await?,
            None => Explained::default(),
        };
        let mut recorded = None;
        if explained.items.is_empty() {
            explained.items = records::explain(&record, &self.records(namespace).await?);
        } else if activity == Activity::Stopped {
            let accounts = records::explain(&record, &self.records(namespace).await?);
            recorded = accounts.into_iter().find_map(|it| it.summary.cause);
        }
        if explained.items.is_empty() {
            let cause = format!("{target} is in no queue and has no pods, so there is nothing to schedule");
            return Err(Error::Unanswerable(cause));
        }
        Ok(Explanation { explained, recorded })
    }

    async fn records(&self, namespace: &str) -> Result<Vec<Record>, Error> {
        let (mut all, mut may_list) = (Vec::new(), false);
        for kind in records::KINDS {
            let objects = self.vantage.list(kind, namespace).await?;
            may_list |= objects.is_some();
            all.extend(objects.into_iter().flatten().map(|object| (kind, object)));
        }
        let refusal = || format!("you may not list Workloads, groups, Jobs or pods in the namespace {namespace}");
        if may_list { Ok(all) } else { Err(Error::Unanswerable(refusal())) }
    }

    /// The first of the kinds that has the object. One that may not be read hides none of the others.
    async fn find(&self, namespace: &str, Query { kinds, name }: &Query) -> Result<(Target, Value), Error> {
        let (key, mut refusal) = (Key::new(namespace, name), None);
        for target in kinds.iter().map(|kind| kind.at(&key)) {
            match self.vantage.get(&target).await {
                Ok(Some(object)) => return Ok((target, object)),
                Err(error) if target.kind == kinds[0] => refusal = Some(error),
                Ok(None) | Err(_) => {}
            }
        }
        let absence = || format!("there is no {} named {name} in the namespace {namespace}", kinds[0].names().kind);
        Err(refusal.unwrap_or_else(|| Error::Unanswerable(absence())))
    }
}
