//! Builders that default everything a test does not name.

use std::sync::Arc;
use std::time::Duration;

use muster_engine::*;

pub const GPU: &str = "nvidia.com/gpu";
pub const CPU: &str = "cpu";
pub const BLOCK: &str = "block";
pub const RACK: &str = "rack";
pub const HOST: &str = "host";
pub const UNLIMITED: Amount = Amount::MAX;

fn labelled(labels: &Labels, key: &str, value: &str) -> Labels {
    let old = labels.iter().map(|(key, value)| (&**key, &**value));
    [(key, value)].into_iter().chain(old).collect()
}

fn with_amount(resources: &Resources, resource: &str, amount: Amount) -> Resources {
    let others = resources.iter().map(|(name, amount)| (&**name, amount)).filter(|(name, _)| *name != resource);
    others.chain([(resource, amount)]).collect()
}

pub const fn minutes(minutes: u64) -> Duration {
    Duration::from_secs(60 * minutes)
}

pub fn taint(key: &str, effect: Effect) -> Taint {
    Taint { key: key.into(), value: Name::default(), effect }
}

pub fn toleration(key: &str) -> Toleration {
    Toleration { key: Some(key.into()), ..Toleration::ALL }
}

pub fn is(key: &str, value: &str) -> Selector {
    [(key, Test::In(vec![value.into()]))].into_iter().collect()
}

pub fn nodes_with(key: &str, value: &str) -> NodeTerm {
    NodeTerm { labels: is(key, value), name: Vec::new() }
}

/// The pods labelled `app` in the default namespace, by the node label `key`.
pub fn peers(app: &str, key: &str) -> PeerTerm {
    let pods = PodSelector { namespaces: vec![Name::default()], namespace_labels: None, labels: is("app", app) };
    PeerTerm { pods, key: key.into() }
}

/// A spread with a skew of one and Kubernetes' default policies.
pub fn evenly(app: &str, key: &str) -> Spread {
    Spread { term: peers(app, key), max_skew: 1, min_domains: 1, honour_affinity: true, honour_taints: false }
}

pub fn port(port: u16) -> Lock {
    Lock::Port { protocol: "TCP".into(), port, address: None }
}

pub fn racks() -> TopologySpec {
    TopologySpec { levels: vec![BLOCK.into(), RACK.into()], node_level: Some(HOST.into()), form: Form::Even }
}

/// A flavor of the nodes whose `pool` label is `name`.
pub fn pool(name: &str) -> FlavorSpec {
    FlavorSpec { labels: [("pool", name)].into_iter().collect(), ..FlavorSpec::default() }
}

#[derive(Clone)]
pub struct Node(NodeSpec);

/// A node with 64 processors and this many GPUs.
pub fn gpus(gpus: Amount) -> Node {
    Node(NodeSpec { allocatable: [(GPU, gpus), (CPU, 64)].into_iter().collect(), ..NodeSpec::default() })
}

impl Node {
    pub fn with(mut self, resource: &str, amount: Amount) -> Self {
        self.0.allocatable = with_amount(&self.0.allocatable, resource, amount);
        self
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.0.labels = labelled(&self.0.labels, key, value);
        self
    }

    pub fn taint(mut self, key: &str, effect: Effect) -> Self {
        self.0.taints.push(taint(key, effect));
        self
    }

    /// It keeps only these of the labels that its name implies.
    pub fn placed(&self, name: &str, levels: &[&str]) -> NodeSpec {
        let spec = self.named(name);
        let is_kept = |key: &str| ![BLOCK, RACK].contains(&key) || levels.contains(&key);
        let labels =
            spec.labels.iter().filter(|(key, _)| is_kept(key)).map(|(key, value)| (&**key, &**value)).collect();
        NodeSpec { labels, ..spec }
    }

    pub fn cordoned(self) -> Self {
        self.taint("cordon", Effect::NoSchedule)
    }

    pub fn attaches(mut self, driver: &str, volumes: u32) -> Self {
        self.0.attach_limits.push((driver.into(), volumes));
        self
    }

    /// Unless labels say otherwise, the letters of its name are its rack, and the first of them is its block.
    pub fn named(&self, name: &str) -> NodeSpec {
        let place = [(BLOCK, &name[..1]), (RACK, name.trim_end_matches(char::is_numeric)), (HOST, name)];
        let own = self.0.labels.iter().map(|(key, value)| (&**key, &**value));
        NodeSpec { labels: own.chain(place).collect(), ..self.0.clone() }
    }
}

#[derive(Clone, Debug)]
pub struct Pods(pub PodSet);

/// A pod set named `main`, whose pods ask for one processor each and are charged what they ask for.
pub fn pods(count: u32) -> Pods {
    Pods(PodSet { name: "main".into(), count, ..PodSet::default() }).with(CPU, 1)
}

impl Pods {
    pub fn shaped(mut self, edit: impl FnOnce(&mut PodShape)) -> Self {
        edit(Arc::make_mut(&mut self.0.shape));
        self
    }

    pub fn filtered(self, edit: impl FnOnce(&mut NodeFilter)) -> Self {
        self.shaped(|shape| edit(Arc::make_mut(&mut shape.nodes)))
    }

    pub fn named(self, name: &str) -> Self {
        Self(PodSet { name: name.into(), ..self.0 })
    }

    pub fn with(mut self, resource: &str, amount: Amount) -> Self {
        self.0.charge = with_amount(&self.0.charge, resource, amount);
        self.shaped(|shape| shape.request = with_amount(&shape.request, resource, amount))
    }

    pub fn gpus(self, gpus: Amount) -> Self {
        self.with(GPU, gpus)
    }

    pub fn partial(self, min: u32) -> Self {
        Self(PodSet { sizing: Sizing::Partial { min }, ..self.0 })
    }

    pub fn elastic(self, min: u32) -> Self {
        Self(PodSet { sizing: Sizing::Elastic { min }, ..self.0 })
    }

    pub fn within(self, locality: Locality) -> Self {
        Self(PodSet { locality, ..self.0 })
    }

    pub fn require(self, level: &str) -> Self {
        self.within(Locality::Require(level.into()))
    }

    pub fn prefer(self, level: &str) -> Self {
        self.within(Locality::Prefer(level.into()))
    }

    pub fn slices(mut self, size: u32, level: &str) -> Self {
        self.0.slices.push(Slice { level: level.into(), size });
        self
    }

    pub fn select(self, key: &str, value: &str) -> Self {
        self.filtered(|filter| filter.selector = labelled(&filter.selector, key, value))
    }

    pub fn tolerate(self, key: &str) -> Self {
        self.filtered(|filter| filter.tolerations.push(toleration(key)))
    }

    pub fn scoring(self, measure: Measure) -> Self {
        let taste = Taste { scores: vec![(Points::of(100.0), measure)], headroom: Vec::new() };
        self.shaped(|shape| shape.taste = Some(Arc::new(taste)))
    }

    pub fn app(self, app: &str) -> Self {
        self.shaped(|shape| shape.identity.labels = labelled(&shape.identity.labels, "app", app))
    }

    pub fn near(self, term: PeerTerm) -> Self {
        self.shaped(|shape| shape.peers.affinity.push(term))
    }

    pub fn apart(self, term: PeerTerm) -> Self {
        self.shaped(|shape| shape.peers.anti_affinity.push(term))
    }

    pub fn spread(self, spread: Spread) -> Self {
        self.shaped(|shape| shape.peers.spread.push(spread))
    }

    pub fn lock(self, lock: Lock) -> Self {
        self.shaped(|shape| shape.locks.push(lock))
    }

    pub fn queue(self, queue: &str) -> Gang {
        Gang::from(self).queue(queue)
    }

    pub fn priority(self, priority: i32) -> Gang {
        Gang::from(self).priority(priority)
    }

    pub fn lasting(self, span: Duration) -> Gang {
        Gang::from(self).lasting(span)
    }
}

#[derive(Clone, Debug)]
pub struct Gang(pub GangSpec);

/// A gang in the queue `main`, or a group to nest in one.
pub fn group<M: Into<Member>>(members: impl IntoIterator<Item = M>) -> Gang {
    let root = Group { members: members.into_iter().map(Into::into).collect(), ..Group::default() };
    Gang(GangSpec {
        queue: Some("main".into()),
        priority: 0,
        queued_at: Time(0),
        mode: Mode::Nodes,
        root,
        terms: Terms::default(),
    })
}

impl Gang {
    pub fn and(mut self, member: impl Into<Member>) -> Self {
        self.0.root.members.push(member.into());
        self
    }

    pub fn queue(self, queue: &str) -> Self {
        Self(GangSpec { queue: Some(queue.into()), ..self.0 })
    }

    pub fn unqueued(self) -> Self {
        Self(GangSpec { queue: None, ..self.0 })
    }

    pub fn priority(self, priority: i32) -> Self {
        Self(GangSpec { priority, ..self.0 })
    }

    pub fn terms(mut self, edit: impl FnOnce(&mut Terms)) -> Self {
        edit(&mut self.0.terms);
        self
    }

    pub fn lasting(self, span: Duration) -> Self {
        self.terms(|terms| terms.runtime = Runtime::Expected(span))
    }

    pub fn lane(self, lane: &str) -> Self {
        self.terms(|terms| terms.lane = lane.into())
    }

    pub fn on_quota_alone(self) -> Self {
        Self(GangSpec { mode: Mode::Quota, ..self.0 })
    }

    pub fn require(mut self, level: &str) -> Self {
        self.0.root.locality = Locality::Require(level.into());
        self
    }

    pub fn min_members(mut self, members: u32) -> Self {
        self.0.root.min_members = Some(members);
        self
    }

    pub fn min_pods(mut self, pods: u32) -> Self {
        self.0.root.min_pods = pods;
        self
    }
}

impl From<Pods> for Gang {
    fn from(pods: Pods) -> Self {
        group([pods])
    }
}

impl From<Pods> for Member {
    fn from(pods: Pods) -> Self {
        Self::Pods(pods.0)
    }
}

impl From<Gang> for Member {
    fn from(gang: Gang) -> Self {
        Self::Group(gang.0.root)
    }
}

/// A queue or a cohort.
#[derive(Clone)]
pub struct Account(pub QueueSpec);

/// This many GPUs and any number of processors, of the default flavor.
pub fn quota(gpus: Amount) -> Account {
    flavors([("default", gpus)])
}

/// Some GPUs and any number of processors, of each flavor.
pub fn flavors<'a>(flavors: impl IntoIterator<Item = (&'a str, Amount)>) -> Account {
    let mut group = ResourceGroup { resources: vec![GPU.into(), CPU.into()], flavors: Vec::new() };
    let mut quotas = Vec::new();
    for (flavor, gpus) in flavors {
        group.flavors.push(flavor.into());
        quotas.extend([owned(flavor, GPU, gpus), owned(flavor, CPU, UNLIMITED)]);
    }
    Account(QueueSpec { groups: vec![group], quotas, ..QueueSpec::default() })
}

fn owned(flavor: &str, resource: &str, nominal: Amount) -> Quota {
    Quota { flavor: flavor.into(), resource: resource.into(), nominal, borrowing_limit: None, lending_limit: None }
}

impl Account {
    /// Sets the quota of a resource in one flavor. A resource that is new gets a group of its own.
    pub fn with(mut self, flavor: &str, resource: &str, nominal: Amount) -> Self {
        if !self.0.groups.iter().any(|group| group.resources.contains(&resource.into())) {
            self.0.groups.push(ResourceGroup { resources: vec![resource.into()], flavors: vec![flavor.into()] });
        }
        self.0.quotas.retain(|quota| (&*quota.flavor, &*quota.resource) != (flavor, resource));
        self.0.quotas.push(owned(flavor, resource, nominal));
        self
    }

    pub fn under(self, cohort: &str) -> Self {
        Self(QueueSpec { cohort: Some(cohort.into()), ..self.0 })
    }

    pub fn borrows(self, gpus: Amount) -> Self {
        self.each_gpu_quota(|quota| quota.borrowing_limit = Some(gpus))
    }

    pub fn lends(self, gpus: Amount) -> Self {
        self.each_gpu_quota(|quota| quota.lending_limit = Some(gpus))
    }

    fn each_gpu_quota(mut self, edit: impl FnMut(&mut Quota)) -> Self {
        self.0.quotas.iter_mut().filter(|quota| &*quota.resource == GPU).for_each(edit);
        self
    }

    pub fn strict(self) -> Self {
        Self(QueueSpec { strategy: Strategy::Strict, ..self.0 })
    }

    pub fn held(self) -> Self {
        Self(QueueSpec { intake: Intake::Held, ..self.0 })
    }

    pub fn least_borrowing(self) -> Self {
        Self(QueueSpec { flavor_order: FlavorOrder::LeastBorrowing, ..self.0 })
    }

    /// Higher priority evicts lower in the queue itself.
    pub fn preempting(mut self) -> Self {
        self.0.rights.within = Targets::Lower;
        self
    }

    pub fn reclaiming(mut self) -> Self {
        self.0.rights.reclaim = Targets::Anybody;
        self
    }

    pub fn weighing(self, weight: u64) -> Self {
        Self(QueueSpec { weight: Weight(weight * Weight::ONE.0), ..self.0 })
    }

    pub fn ranked(self, priority: i32) -> Self {
        Self(QueueSpec { priority, ..self.0 })
    }

    /// It owns no processors, and borrows them all.
    pub fn gpus_only(self) -> Self {
        self.with("default", CPU, 0)
    }

    pub fn by_usage(self) -> Self {
        Self(QueueSpec { line_order: LineOrder::Usage, ..self.0 })
    }

    pub fn into_cohort(self) -> CohortSpec {
        CohortSpec {
            parent: self.0.cohort,
            quotas: self.0.quotas,
            weight: self.0.weight,
            priority: self.0.priority,
            ..CohortSpec::default()
        }
    }
}
