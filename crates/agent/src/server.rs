//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use muster_api::colocation::Resource;
use prometheus::core::Collector;
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder};

use crate::config::Feature;
use crate::policy::victims::Cause;
use crate::policy::{Amounts, Uptime};
use crate::steward::Steward;

/// What the agent shows of itself.
pub struct Board {
    node: String,
    /// What it waits for, if it is not ready.
    lack: Mutex<Option<&'static str>>,
    registry: Registry,
    offered: IntGaugeVec,
    used: IntGaugeVec,
    features: IntGaugeVec,
    tainted: IntGauge,
    misconfigured: IntGauge,
    evictions: IntCounterVec,
    failures: IntCounterVec,
}

/// What can go wrong.
#[derive(Clone, Copy)]
pub enum Failure {
    CgroupRead,
    CgroupWrite,
    ApiWrite,
}

const FAILURES: [&str; 3] = ["cgroup_read", "cgroup_write", "api_write"];

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

impl Board {
    pub fn new(node: &str) -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(to: &Registry, series: prometheus::Result<C>) -> prometheus::Result<C> {
            series.and_then(|series| to.register(Box::new(series.clone())).map(|()| series))
        }
        let registry = Registry::new();
        let gauges = |name, help, labels: &[&str]| add(&registry, IntGaugeVec::new(Opts::new(name, help), labels));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let counters = |name, help, label, values: &[&str]| {
            let series = add(&registry, IntCounterVec::new(Opts::new(name, help), &[label]))?;
            values.iter().try_for_each(|value| series.get_metric_with_label_values(&[value]).map(drop)).map(|()| series)
        };
        let causes =
            [Cause::Pressure(Resource::Cpu), Cause::Pressure(Resource::Memory), Cause::Surge(0), Cause::Withdrawal];
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self {
            node: node.to_owned(),
            lack: Mutex::new(Some("its node")),
            offered: gauges(
                "volcano_agent_oversubscription_resource_quantity",
                "What the node offers, in thousandths of a core and in bytes.",
                &["node", "resource"],
            )?,
            used: gauges("muster_agent_usage", "What the last sample found in use, in the same units.", &["resource"])?,
            features: gauges("muster_agent_feature_enabled", "1 for each feature that is on.", &["feature"])?,
            tainted: gauge("muster_agent_evicting", "1 while the node has the taint.")?,
            misconfigured: gauge(
                "muster_agent_configuration_invalid",
                "1 while the last good configuration stands in.",
            )?,
            evictions: counters(
                "muster_agent_evictions_total",
                "Evicted offline pods.",
                "cause",
                &causes.map(Cause::label),
            )?,
            failures: counters("muster_agent_failures_total", "Reads and writes that failed.", "operation", &FAILURES)?,
            registry,
        })
    }

    pub fn show(&self, now: Uptime, steward: &Steward, is_possible: impl Fn(Feature) -> bool) {
        *self.lack.lock().unwrap_or_else(PoisonError::into_inner) = steward.lack(now);
        let offered = steward.offered();
        Resource::ALL
            .iter()
            .for_each(|it| self.offered.with_label_values(&[&self.node, it.name()]).set(signed(offered[*it])));
        for (feature, name) in Feature::ALL {
            self.features
                .with_label_values(&[name])
                .set((steward.features().has(feature) && is_possible(feature)).into());
        }
        self.tainted.set(steward.is_tainted().into());
        self.misconfigured.set(steward.has_a_bad_configuration().into());
    }

    pub fn show_usage(&self, used: Amounts) {
        Resource::ALL.iter().for_each(|it| self.used.with_label_values(&[it.name()]).set(signed(used[*it])));
    }

    pub fn count_eviction(&self, cause: Cause) {
        self.evictions.with_label_values(&[cause.label()]).inc();
    }

    pub fn count_failures(&self, failure: Failure, count: usize) {
        self.failures.with_label_values(&[FAILURES[failure as usize]]).inc_by(count as u64);
    }
}

/// They are served on the agent's one thread, so any answer shows that it is alive.
pub fn routes(board: Arc<Board>) -> Router {
    let ready = async |State(board): State<Arc<Board>>| match *board.lack.lock().unwrap_or_else(PoisonError::into_inner)
    {
        Some(lack) => (StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {lack}\n")),
        None => (StatusCode::OK, "ok\n".to_owned()),
    };
    let scrape = async |State(board): State<Arc<Board>>| {
        let text = TextEncoder::new().encode_to_string(&board.registry.gather());
        ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text.unwrap_or_default())
    };
    let routes = Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready));
    routes.route("/metrics", get(scrape)).with_state(board)
}
