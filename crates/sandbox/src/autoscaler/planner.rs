//! What the autoscaler decides. It is told the time and does no I/O.

mod packing;

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{Node, Pod, PodSpec, PodTemplate};
use kube::ResourceExt;
use muster_api::autoscaling::{CONSUMES_REQUEST, ProvisioningRequest, RequestedPods};
use muster_api::simulated::{Growth, pool_member};
use muster_api::text::counted;
use serde_json::json;

use self::packing::{Demand, Packing, Shortage};
use super::fit::{Amounts, selects};
use super::{GrowingPool, Reach};
use crate::pods::{is_unschedulable, node_name};

/// The class that only asks whether there is room. Every other is taken for an atomic scale-up.
const CHECK_CAPACITY: &str = "check-capacity.autoscaling.x-k8s.io";
/// How long cluster-autoscaler counts the room of a provisioned request as taken.
pub(super) const BOOKING: Duration = Duration::from_secs(600);
/// The conditions of a request for which no room is kept, whoever wrote them.
const CLOSED: [&str; 3] = ["Failed", "BookingExpired", "CapacityRevoked"];

/// The cluster at one moment, with each kind's oldest first.
#[derive(Debug, Default)]
pub(super) struct View {
    pub(super) nodes: Vec<Arc<Node>>,
    pub(super) pods: Vec<Arc<Pod>>,
    pub(super) templates: Vec<Arc<PodTemplate>>,
    pub(super) requests: Vec<Arc<ProvisioningRequest>>,
}

/// Which ProvisioningRequest is meant.
#[derive(Clone, Debug)]
pub(super) struct RequestId {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) uid: String,
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProvisioningRequest {}/{}", self.namespace, self.name)
    }
}

/// A condition to make true.
#[derive(Debug)]
pub(super) struct Answer {
    pub(super) request: RequestId,
    pub(super) condition: &'static str,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

#[derive(Debug)]
struct Pool {
    name: String,
    template: Node,
    growth: Growth,
    /// The number in the name of the last node that was ordered.
    serial: usize,
    /// In the order of their arrival.
    coming: VecDeque<Arc<Node>>,
    /// When the first of those set out.
    since: Option<Instant>,
    /// Why the API server would not have one of its nodes.
    refusal: Option<String>,
}

impl Pool {
    fn new(GrowingPool { template, growth }: GrowingPool) -> Self {
        let name = template.name_any();
        Self { name, template, growth, serial: 0, coming: VecDeque::new(), since: None, refusal: None }
    }

    fn member(&self, serial: usize) -> Option<Node> {
        serde_json::from_value(pool_member(&json!(self.template), serial)).ok()
    }

    /// What keeps it from growing beyond this size.
    fn limit(&self, size: usize) -> Option<Shortage> {
        let (name, Growth { max_nodes, stockout, .. }) = (self.name.clone(), self.growth);
        match &self.refusal {
            Some(why) => Some(Shortage::Refused(name, why.clone())),
            None if stockout => Some(Shortage::Stockout(name)),
            None => (size >= max_nodes).then_some(Shortage::Maximum(name, max_nodes)),
        }
    }

    fn awaits(&self, node: &str) -> bool {
        self.coming.iter().any(|coming| coming.metadata.name.as_deref() == Some(node))
    }
}

/// The room that is kept for a request.
#[derive(Debug)]
struct Booking {
    request: RequestId,
    /// Its pods that have no node yet.
    demands: Vec<Demand>,
    /// The UIDs of those that have had one.
    served: HashSet<String>,
    /// The nodes that it was planned on.
    hosts: BTreeSet<String>,
    provisioned_at: Option<Instant>,
}

impl Booking {
    /// A bound pod counts on its node, and so no longer here.
    fn deduct(&mut self, pod: &Pod) {
        let is_own = pod.annotations().get(CONSUMES_REQUEST) == Some(&self.request.name)
            && pod.metadata.namespace.as_ref() == Some(&self.request.namespace);
        if let Some(spec) = pod.spec.as_ref().filter(|_| is_own && node_name(pod).is_some())
            && self.served.insert(pod.uid().unwrap_or_default())
        {
            let (request, open) = (Amounts::asked_by(spec), self.demands.iter_mut().filter(|it| it.count > 0));
            open.min_by_key(|demand| demand.request != request).into_iter().for_each(|demand| demand.count -= 1);
        }
    }
}

#[derive(Debug)]
pub(super) struct Planner {
    pools: Vec<Pool>,
    reach: Reach,
    /// Oldest first.
    bookings: Vec<Booking>,
    /// The UIDs of the requests that have been taken up. The watch may not show that yet.
    accepted: HashSet<String>,
    /// What pods are known to be short of, so that it is said once.
    shortages: BTreeSet<Shortage>,
    answers: Vec<Answer>,
    news: Vec<String>,
}

impl Planner {
    pub(super) fn new(pools: Vec<GrowingPool>, reach: Reach) -> Self {
        let (bookings, accepted, shortages, answers, news) = Default::default();
        Self { pools: pools.into_iter().map(Pool::new).collect(), reach, bookings, accepted, shortages, answers, news }
    }

    pub(super) fn adjust(&mut self, name: &str, growth: Growth) {
        self.pools.iter_mut().filter(|pool| pool.name == name).for_each(|pool| pool.growth = growth);
    }

    pub(super) fn is_growing(&self) -> bool {
        self.pools.iter().any(|pool| !pool.coming.is_empty())
    }

    pub(super) fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    /// Orders the nodes that new requests and unschedulable pods need.
    pub(super) fn plan(&mut self, view: &View, now: Instant) {
        let open = || view.requests.iter().filter(|request| !has_any(request, &CLOSED));
        let present: HashSet<String> = open().filter_map(|request| request.uid()).collect();
        self.accepted.retain(|uid| present.contains(uid));
        self.bookings.retain(|booking| present.contains(&booking.request.uid));

        let mut packing = Packing::new(view, &self.pools);
        for booking in &mut self.bookings {
            view.pods.iter().for_each(|pod| booking.deduct(pod));
            booking.demands.iter().for_each(|demand| _ = packing.seat(demand, &mut BTreeSet::new()));
        }
        for request in open() {
            if let Some(demands) = self.demands_of(request, view) {
                self.accept(request, demands, &mut packing, now);
            }
        }
        self.provide_for_pods(view, &mut packing, now);
    }

    fn provide_for_pods(&mut self, view: &View, packing: &mut Packing, now: Instant) {
        let pods = view.pods.iter().filter(|pod| is_unschedulable(pod));
        let specs = pods.filter(|pod| !pod.annotations().contains_key(CONSUMES_REQUEST)).flat_map(|pod| &pod.spec);
        let demands: Vec<_> = specs.filter(|spec| self.reaches(spec)).map(|spec| Demand::new(spec, 1)).collect();
        let provide = |demand| packing.provide(demand, &self.pools, &mut BTreeSet::new()).err();
        // The scheduler tells why a pod fits no node. Here it would add nothing.
        let shortages: BTreeSet<_> =
            self.largest_first(&demands).filter_map(provide).filter(|it| *it != Shortage::NoPool).collect();
        self.order(packing, "unschedulable pods", now);
        self.news.extend(shortages.difference(&self.shortages).map(Shortage::to_string));
        self.shortages = shortages;
    }

    /// Small pods fill the gaps that large ones leave. A pod is the larger, the fewer like it a new node holds.
    fn largest_first<'a>(&self, demands: &'a [Demand]) -> impl Iterator<Item = &'a Demand> + use<'a> {
        let offers: Vec<_> = self.pools.iter().map(|pool| Amounts::offered_by(&pool.template)).collect();
        let mut demands = Vec::from_iter(demands);
        demands.sort_by_cached_key(|demand| offers.iter().map(|offer| offer.holds(&demand.request, u32::MAX)).max());
        demands.into_iter()
    }

    fn reaches(&self, pod: &PodSpec) -> bool {
        let Reach::Label(key) = &self.reach else { return true };
        self.pools.iter().filter(|pool| selects(pod, &pool.template)).any(|pool| {
            let mut stranger = pool.template.clone();
            stranger.labels_mut().remove(key);
            !selects(pod, &stranger)
        })
    }

    /// `None` unless the request is new, has all its PodTemplates, and is for this autoscaler.
    fn demands_of(&self, request: &ProvisioningRequest, view: &View) -> Option<Vec<Demand>> {
        if has_any(request, &["Provisioned"]) || self.accepted.contains(request.metadata.uid.as_ref()?) {
            return None;
        }
        let demand = |set: &RequestedPods| {
            let beside = view.templates.iter().filter(|it| it.metadata.namespace == request.metadata.namespace);
            let mut named = beside.filter(|it| it.metadata.name.as_ref() == Some(&set.pod_template_ref.name));
            let spec = named.next()?.template.as_ref()?.spec.as_ref().filter(|spec| self.reaches(spec))?;
            Some(Demand::new(spec, set.count.try_into().unwrap_or(0)))
        };
        request.spec.pod_sets.iter().map(demand).collect()
    }

    /// Orders all the nodes that a request needs, or none.
    fn accept(&mut self, request: &ProvisioningRequest, demands: Vec<Demand>, packing: &mut Packing, now: Instant) {
        let (namespace, uid) = (request.namespace().unwrap_or_default(), request.uid().unwrap_or_default());
        let id = RequestId { namespace, name: request.name_any(), uid };
        self.accepted.insert(id.uid.clone());
        self.answer(&id, "Accepted", "Accepted", "the sandbox's autoscaler has taken it up".into());

        let (mut trial, mut hosts) = (packing.clone(), BTreeSet::new());
        let only_checks = request.spec.provisioning_class_name == CHECK_CAPACITY;
        let outcome = self.largest_first(&demands).try_for_each(|demand| match only_checks {
            true => (trial.seat(demand, &mut hosts) == 0).then_some(()).ok_or(Shortage::NoRoom),
            false => trial.provide(demand, &self.pools, &mut hosts),
        });
        match outcome {
            Ok(()) => {
                *packing = trial;
                self.order(packing, &id.to_string(), now);
                let demands = self.largest_first(&demands).cloned().collect();
                self.bookings.push(Booking {
                    request: id,
                    demands,
                    served: HashSet::new(),
                    hosts,
                    provisioned_at: None,
                });
            }
            Err(shortage) => self.fail(&id, &shortage),
        }
    }

    fn order(&mut self, packing: &mut Packing, cause: &str, now: Instant) {
        for ((pool, added), serial) in self.pools.iter_mut().zip(&mut packing.added).zip(&packing.serials) {
            if !added.is_empty() {
                self.news.push(format!("node pool {} orders {} for {cause}", pool.name, counted(added.len(), "node")));
                pool.since = pool.since.filter(|_| !pool.coming.is_empty()).or(Some(now));
                pool.coming.extend(added.drain(..));
                pool.serial = *serial;
            }
        }
    }

    /// The nodes to create now: at most one of each pool.
    pub(super) fn due(&self, now: Instant) -> Vec<Node> {
        let is_due = |pool: &&Pool| pool.since.is_some_and(|since| now.duration_since(since) >= pool.growth.node_delay);
        self.pools.iter().filter(is_due).filter_map(|pool| pool.coming.front()).map(|node| (**node).clone()).collect()
    }

    /// Takes note that a node which was due exists.
    pub(super) fn arrive(&mut self, node: &str, now: Instant) {
        let Some(pool) = self.pools.iter_mut().find(|pool| pool.awaits(node)) else { return };
        pool.coming.pop_front();
        pool.since = Some(now);
        let rest = if pool.coming.is_empty() { String::new() } else { format!(", with {} to come", pool.coming.len()) };
        self.news.push(format!("node {node} has arrived{rest}"));
    }

    /// Closes the pool of a node that cannot be created, as the next would fare no better.
    pub(super) fn refuse(&mut self, node: &str, why: &str) {
        let Some(pool) = self.pools.iter_mut().find(|pool| pool.awaits(node)) else { return };
        let is_let_down = |booking: &mut Booking| booking.hosts.iter().any(|host| pool.awaits(host));
        let let_down: Vec<_> = self.bookings.extract_if(.., is_let_down).collect();
        pool.coming.clear();
        pool.refusal = Some(why.into());
        let shortage = Shortage::Refused(pool.name.clone(), why.into());
        self.news.push(shortage.to_string());
        let_down.iter().for_each(|booking| self.fail(&booking.request, &shortage));
        self.shortages.insert(shortage);
    }

    /// The conditions to write, in order.
    pub(super) fn take_answers(&mut self, now: Instant) -> Vec<Answer> {
        for mut booking in std::mem::take(&mut self.bookings) {
            let (id, mut hosts) = (&booking.request, booking.hosts.iter());
            match booking.provisioned_at {
                None if !hosts.any(|host| self.pools.iter().any(|pool| pool.awaits(host))) => {
                    let message = format!("its pods have room on {}", counted(booking.hosts.len(), "node"));
                    self.news.push(format!("{id} is provisioned: {message}"));
                    self.answer(id, "Provisioned", "CapacityIsProvisioned", message);
                    booking.provisioned_at = Some(now);
                }
                Some(since) if now.duration_since(since) >= BOOKING => {
                    self.answer(id, "BookingExpired", "CapacityReservationTimeExpired", "its room is not kept".into());
                    continue;
                }
                _ => {}
            }
            self.bookings.push(booking);
        }
        std::mem::take(&mut self.answers)
    }

    fn fail(&mut self, request: &RequestId, shortage: &Shortage) {
        self.news.push(format!("{request} has failed: {shortage}"));
        self.answer(request, "Failed", "CapacityIsNotFound", shortage.to_string());
    }

    fn answer(&mut self, request: &RequestId, condition: &'static str, reason: &'static str, message: String) {
        self.answers.push(Answer { request: request.clone(), condition, reason, message });
    }
}

fn has_any(request: &ProvisioningRequest, types: &[&str]) -> bool {
    let mut conditions = request.status.iter().flat_map(|status| &status.conditions);
    conditions.any(|condition| condition.status == "True" && types.contains(&&*condition.type_))
}
