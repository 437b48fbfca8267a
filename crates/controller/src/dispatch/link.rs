//! Keeps the connection to one worker, as its kubeconfig is now.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use muster_api::config::Config;
use muster_api::kueue::ClusterSource;
use muster_api::kueue::keys::ORIGIN;
use muster_reconcile::{Dispatcher, Kind, Link};
use muster_translate::dispatch::registry::Outage;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::kubeconfig;
use super::station::{self, Report};
use crate::api::{self, Api};
use crate::election::Term;
use crate::fault::Fault;
use crate::watch::{Access, Scope, Watches};

/// How often a kubeconfig is read, a worker is asked whether it lives, and a failed connection is tried again.
const POLL: Duration = Duration::from_secs(2);
/// A worker that takes longer to answer is cut off. A watch that has stalled would not tell for a minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// One name in one namespace costs the server a single read.
const PROBE: &str = "fieldSelector=metadata.name%3Dmuster-probe";

type Text = Result<Vec<u8>, Outage>;

#[derive(Clone)]
pub struct Connector {
    pub home: Api,
    pub config: Arc<Config>,
    pub term: Arc<Term>,
}

impl Connector {
    pub async fn keep(self, mut source: watch::Receiver<ClusterSource>, reports: mpsc::Sender<Report>) {
        let mut text = self.next_text(&mut source, None).await;
        loop {
            let new = tokio::select! {
                () = self.insist(&text, &reports) => return,
                new = self.next_text(&mut source, Some(&text)) => new,
            };
            tracing::info!("the kubeconfig has changed");
            text = new;
            _ = reports.send(Report::Closed(Link::Connecting)).await;
        }
    }

    /// Waits for a kubeconfig that differs from the known one.
    async fn next_text(&self, source: &mut watch::Receiver<ClusterSource>, known: Option<&Text>) -> Text {
        loop {
            let place = source.borrow_and_update().kube_config.clone();
            let text = match place {
                Some(place) => kubeconfig::fetch(&self.home, &self.config.namespace, &place).await,
                None => Some(Err(Outage::Profile)),
            };
            match text.filter(|text| Some(text) != known) {
                Some(text) => return text,
                None => _ = timeout(POLL, source.changed()).await,
            }
        }
    }

    /// Returns once nobody listens.
    async fn insist(&self, text: &Text, reports: &mpsc::Sender<Report>) {
        let mut last = None;
        loop {
            let Err(outage) = self.connect(text, reports).await;
            if last.replace(outage.clone()).as_ref() != Some(&outage) {
                tracing::warn!("{}", muster_api::text::printable(&outage.message()));
            }
            if reports.send(Report::Closed(Link::Down(outage))).await.is_err() {
                return;
            }
            sleep(POLL).await;
        }
    }

    async fn connect(&self, text: &Text, reports: &mpsc::Sender<Report>) -> Result<Infallible, Outage> {
        let (cluster, token) = kubeconfig::vet(text.as_ref().map_err(Outage::clone)?).await?;
        let unusable = if cluster.proxy_url.is_some() {
            muster_client::NO_PROXY
        } else {
            "its certificates, key or token are not valid"
        };
        let api =
            Api::new(&cluster, self.term.fence.clone()).map_err(|_| Outage::BadKubeconfig(unusable.to_owned()))?;
        let (api, probe) =
            (api.hiding(token.as_deref()), format!("{}?{PROBE}", api::collection(Kind::Workload, "default")));
        api::within(LONGEST_SILENCE, api.follow(&format!("{probe}&watch=true")))
            .await
            .map(drop)
            .map_err(unreachable)?;
        let ours = Scope::Labelled(format!("{ORIGIN}={}", self.config.multi_kueue.origin));
        let jobs = Dispatcher::job_kinds(&self.config).map(|kind| (kind, ours.clone(), Access::Optional));
        let watches = Watches::of(&api, jobs.chain([(Kind::Workload, ours.clone(), Access::Granted)]));
        tokio::select! {
            Err(error) = station::serve(&api, watches, &self.term, reports) => Err(Outage::Unreachable(error.with_cause())),
            fault = keep_probing(&api, &probe) => Err(unreachable(fault)),
        }
    }
}

fn unreachable(fault: Fault) -> Outage {
    Outage::Unreachable(if fault.is(404) {
        "it has no Workloads of kueue.x-k8s.io/v1beta2".to_owned()
    } else {
        fault.to_string()
    })
}

/// One failure may be that of a connection which the server had just closed. A server that sheds load lives.
async fn keep_probing(api: &Api, path: &str) -> Fault {
    let probe = || api::within(LONGEST_SILENCE / 2, api.send(Method::GET, path, None));
    loop {
        sleep(POLL).await;
        if probe().await.is_err()
            && let Err(fault) = api::within(LONGEST_SILENCE, api.send(Method::GET, path, None)).await
            && !fault.is(429)
        {
            return fault;
        }
    }
}
