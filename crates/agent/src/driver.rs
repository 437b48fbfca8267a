//! The loop that joins the watches, the cgroups and the writer to the steward.

use std::collections::BTreeMap;
use std::future::IntoFuture;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{Fuse, FusedFuture, LocalBoxFuture};
use futures::{FutureExt, StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use muster_api::colocation::keys::EVICTING;
use tokio::net::TcpListener;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout};

use crate::cgroup::Tree;
use crate::config::Feature;
use crate::enforcer::Enforcer;
use crate::meter::Meter;
use crate::policy::victims::Cause;
use crate::policy::{GLANCE_PERIOD, SAMPLE_PERIOD, Uptime};
use crate::server::{self, Board, Failure};
use crate::steward::{Outcome, Steward, Write};
use crate::{Error, Options, watch, writer};

/// The first sample is a short one, so that an offer stands soon after a start.
const FIRST_SAMPLE: Duration = Duration::from_secs(2);
const FIRST_ANSWER: Duration = Duration::from_secs(10);
/// Within a pod's usual grace period.
const FAREWELL: Duration = Duration::from_secs(15);

/// An agent that has found its cgroups.
pub struct Agent {
    options: Options,
    tree: Tree,
    obstacles: BTreeMap<Feature, &'static str>,
    meter: Meter,
    enforcer: Enforcer,
    steward: Steward,
    board: Arc<Board>,
    started: Instant,
    next_sample: Uptime,
}

impl Agent {
    /// Checks the machine. Nothing is written yet.
    pub fn new(options: Options) -> Result<Self, Error> {
        let tree = Tree::open(&options.cgroup_root)?;
        let mut meter = Meter::new(options.accounting, &options.kubelet_root);
        let layout = tree.layout();
        meter.sample(Uptime::ZERO, (&tree, &layout), [].into_iter())?;
        let obstacle = |feature| {
            let mut pods = layout.pods.values().map(|path| tree.group(path));
            tree.kubepods().obstacle(feature).filter(|_| pods.all(|pod| pod.obstacle(feature).is_some()))
        };
        let obstacles =
            Feature::ALL.into_iter().filter_map(|(feature, _)| Some((feature, obstacle(feature)?))).collect();
        Ok(Self {
            steward: Steward::new(options.charter.clone(), BTreeMap::clone(&obstacles)),
            board: Arc::new(Board::new(&options.charter.node)?),
            options,
            tree,
            obstacles,
            meter,
            enforcer: Enforcer::default(),
            started: Instant::now(),
            next_sample: FIRST_SAMPLE,
        })
    }

    /// Looks after the node until `stop` is ready, and then withdraws its offer and its taint.
    ///
    /// Both are boxed so that all of the work is compiled here, in one stretch of the binary. Each stretch that a process
    /// runs counts in its resident memory.
    pub fn run_until(
        self,
        cluster: kube::Config,
        stop: LocalBoxFuture<'static, ()>,
    ) -> LocalBoxFuture<'static, Result<(), Error>> {
        self.work(cluster, stop).boxed_local()
    }

    async fn work(mut self, cluster: kube::Config, mut stop: LocalBoxFuture<'static, ()>) -> Result<(), Error> {
        let client = muster_client::connect(&cluster, |socket| socket).map_err(Error::Connection)?;
        let (address, charter) = (self.options.listen, self.options.charter.clone());
        let unserved = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(unserved)?;
        let mut server = pin!(axum::serve(listener, server::routes(self.board.clone())).into_future());

        tokio::select! {
            found = find_node(&client, &cluster, &charter.node) => found?,
            () = &mut stop => return Ok(()),
        }
        self.greet();

        let (mut news, mut ratios) = (watch::essentials(&client, &charter), None);
        let perform = async |write: Write, began: Uptime| {
            let outcome = writer::perform(&client, &charter, &write).await;
            (write, began, outcome)
        };
        let (mut flight, mut ticks, mut never) =
            (pin!(Fuse::terminated()), interval(GLANCE_PERIOD), stream::pending().boxed());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (mut heard, was_tainted) = (None, self.steward.is_tainted());
            tokio::select! {
                news = news.next() => heard = news,
                news = ratios.as_mut().unwrap_or(&mut never).next() => heard = news,
                _ = ticks.tick() => self.tick(),
                (write, began, outcome) = &mut flight => self.land(&write, began, outcome),
                outcome = &mut server => return outcome.map_err(unserved),
                () = &mut stop => break,
            }
            if let Some(news) = heard {
                self.steward.hear(news);
                self.enforce();
                ratios =
                    self.is_on(Feature::MemoryQosV2).then(|| ratios.take().unwrap_or_else(|| watch::ratios(&client)));
            }
            if flight.is_terminated()
                && let Some(write) = self.steward.next_write(self.now(), Timestamp::now())
            {
                flight.set(perform(write, self.now()).fuse());
            }
            self.show(was_tainted);
        }

        let farewell = async {
            if !flight.is_terminated() {
                let (write, began, outcome) = flight.await;
                self.land(&write, began, outcome);
            }
            self.steward.stop();
            self.enforce();
            while let Some(write) = self.steward.next_write(self.now(), Timestamp::now()) {
                let (write, began, outcome) = perform(write, self.now()).await;
                self.land(&write, began, outcome);
            }
        };
        _ = timeout(FAREWELL, farewell).await.inspect_err(|_| tracing::warn!("gave up withdrawing from the node"));
        Ok(())
    }

    fn now(&self) -> Uptime {
        self.started.elapsed()
    }

    fn is_on(&self, feature: Feature) -> bool {
        self.steward.features().has(feature) && !self.obstacles.contains_key(&feature)
    }

    fn greet(&self) {
        let (charter, pods) = (&self.options.charter, self.tree.kubepods().file("memory").with_file_name(""));
        tracing::info!(node = charter.node, cgroups = ?self.tree.version, pods = %pods.display(), "started");
        for (feature, why) in self.obstacles.iter().filter(|(feature, _)| charter.supported.has(**feature)) {
            tracing::info!("{feature} is unsupported here: {why}");
        }
    }

    fn show(&self, was_tainted: bool) {
        if self.steward.is_tainted() != was_tainted {
            tracing::info!("the node {} the taint {EVICTING}", if was_tainted { "no longer has" } else { "has" });
        }
        self.board.show(self.now(), &self.steward, |feature| self.is_on(feature));
    }

    fn tick(&mut self) {
        let now = self.now();
        if self.steward.has_victims()
            && let Ok(used) = self.meter.memory(&self.tree)
        {
            self.steward.glance(now, used, |pods| Meter::memory_of(&self.tree, pods));
        }
        // A tick may come a moment early.
        if now + GLANCE_PERIOD / 2 < self.next_sample {
            return self.enforce();
        }
        let sample = self.meter.sample(now, (&self.tree, &self.tree.layout()), self.steward.tenants());
        if let Ok(Some(sample)) = &sample {
            self.steward.sample(now, sample);
            self.board.show_usage(sample.total);
        }
        self.next_sample = now + if self.steward.lack(now).is_some() { FIRST_SAMPLE } else { SAMPLE_PERIOD };
        self.board.count_failures(Failure::CgroupRead, sample.is_err().into());
        self.steward.report_blindness(sample.err());
        self.enforce();
    }

    fn enforce(&mut self) {
        let refusals = self.enforcer.enforce(self.now(), &self.tree, &self.steward);
        self.board.count_failures(Failure::CgroupWrite, refusals.count);
        refusals.news.iter().for_each(|(pod, message)| self.steward.report_refusal(pod.as_ref(), message));
    }

    fn land(&mut self, write: &Write, began: Uptime, outcome: Outcome) {
        match (write, &outcome) {
            (Write::Evict(tenant, cause), Outcome::Done(_)) => {
                self.board.count_eviction(*cause);
                let path =
                    matches!(cause, Cause::Surge(_)).then(|| self.tree.layout().pods.remove(&tenant.id)).flatten();
                if let Some(Err(error)) = path.map(|path| self.tree.group(&path).halt()) {
                    tracing::warn!(%error, "cannot halt {tenant} ahead of the kubelet");
                }
            }
            (_, Outcome::Refused(_) | Outcome::Failed(_)) => self.board.count_failures(Failure::ApiWrite, 1),
            _ => {}
        }
        self.steward.written([began, self.now()], write, outcome);
    }
}

/// A misspelt name should not look like a node that is slow to come. On a node that boots, the server may be.
async fn find_node(client: &Client, cluster: &kube::Config, node: &str) -> Result<(), Error> {
    let mut cause = "no answer came in time".to_owned();
    let tries = async {
        loop {
            let request = http::Request::get(format!("/api/v1/nodes/{node}")).body(Vec::new());
            match async { client.request_text(request.map_err(kube::Error::HttpError)?).await }.await {
                Ok(_) => return Some(Ok(())),
                Err(kube::Error::Api(status)) if status.code == 404 => {
                    return Some(Err(Error::NoNode(node.to_owned())));
                }
                Err(error) => {
                    cause = writer::cause(&error);
                    if matches!(error, kube::Error::Api(status) if [401, 403].contains(&status.code)) {
                        return None;
                    }
                }
            }
            sleep(GLANCE_PERIOD).await;
        }
    };
    let verdict = timeout(FIRST_ANSWER, tries).await.ok().flatten();
    verdict.unwrap_or_else(|| Err(Error::Node { server: cluster.cluster_url.to_string(), cause }))
}
