//! Series by name, each made when it is first used.

use std::collections::{BTreeMap, HashMap};

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::proto::Metric;
use prometheus::{CounterVec, GaugeVec, HistogramOpts, HistogramVec, Opts};

use super::Families;

/// A name, and what it means.
pub type Series<'a> = (&'a str, &'a str);
/// Names and values. Every use of a series must give the same names.
pub type Labels<'a> = [(&'a str, &'a str)];

#[derive(Default)]
pub struct Book {
    counters: BTreeMap<String, CounterVec>,
    gauges: BTreeMap<String, GaugeVec>,
    histograms: BTreeMap<String, HistogramVec>,
}

impl Book {
    pub fn add(&mut self, series: Series, labels: &Labels, amount: f64) {
        find(&mut self.counters, series, labels, CounterVec::new).inspect(|counter| counter.inc_by(amount.max(0.0)));
    }

    pub fn set(&mut self, series: Series, labels: &Labels, value: f64) {
        find(&mut self.gauges, series, labels, GaugeVec::new).inspect(|gauge| gauge.set(value));
    }

    pub fn observe(&mut self, series: Series, labels: &Labels, buckets: &[f64], value: f64) {
        let make =
            |opts: Opts, names: &[&str]| HistogramVec::new(HistogramOpts::from(opts).buckets(buckets.to_vec()), names);
        find(&mut self.histograms, series, labels, make).inspect(|histogram| histogram.observe(value));
    }

    /// Drops the counters and histograms whose labels `keep` refuses.
    pub fn retain(&mut self, keep: impl Fn(&HashMap<&str, &str>) -> bool) {
        self.counters.values().for_each(|family| retain(family, &keep));
        self.histograms.values().for_each(|family| retain(family, &keep));
    }

    pub fn gather(&self) -> Families {
        let counters = self.counters.values().flat_map(Collector::collect);
        let gauges = self.gauges.values().flat_map(Collector::collect);
        counters.chain(gauges).chain(self.histograms.values().flat_map(Collector::collect)).collect()
    }
}

fn find<T: MetricVecBuilder>(
    families: &mut BTreeMap<String, MetricVec<T>>,
    (name, help): Series,
    labels: &Labels,
    make: impl FnOnce(Opts, &[&str]) -> prometheus::Result<MetricVec<T>>,
) -> Option<T::M> {
    // Kueue tells its replicas apart by this, and only a leader has these series.
    let role = name.starts_with("kueue_").then_some(("replica_role", "leader")).filter(|_| name != super::BUILD.0);
    let (names, values): (Vec<&str>, Vec<&str>) = labels.iter().copied().chain(role).unzip();
    let look = || {
        if !families.contains_key(name) {
            families.insert(name.to_owned(), make(Opts::new(name, help), &names)?);
        }
        families[name].get_metric_with_label_values(&values)
    };
    look().inspect_err(|error| tracing::error!(%error, "cannot record the series {name}")).ok()
}

fn retain<T: MetricVecBuilder>(family: &MetricVec<T>, keep: impl Fn(&HashMap<&str, &str>) -> bool) {
    for metric in family.collect().iter().flat_map(|family| family.get_metric()) {
        let labels = labels_of(metric).collect();
        if !keep(&labels) {
            _ = family.remove(&labels);
        }
    }
}

pub fn labels_of(metric: &Metric) -> impl Iterator<Item = (&str, &str)> {
    metric.get_label().iter().map(|pair| (pair.name(), pair.value()))
}
