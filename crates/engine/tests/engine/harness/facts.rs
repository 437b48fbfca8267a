//! What the caller knows: every input that it gave and every decision that it got.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

#[derive(Clone, Default)]
pub struct Facts {
    pub policy: Policy,
    pub now: Time,
    pub evictions: Evictions,
    pub nodes: BTreeMap<Name, NodeSpec>,
    pub topologies: BTreeMap<Name, TopologySpec>,
    pub flavors: BTreeMap<Name, FlavorSpec>,
    pub cohorts: BTreeMap<Name, CohortSpec>,
    pub queues: BTreeMap<Name, QueueSpec>,
    pub gangs: BTreeMap<GangId, GangFacts>,
    pub pods: BTreeMap<PodId, PodSpec>,
    /// Binds that were decided and are not answered yet.
    pub binding: BTreeMap<PodId, Name>,
    pub budgets: BTreeMap<Name, DisruptionBudget>,
    pub lanes: BTreeMap<Name, Weight>,
    pub consumed: BTreeMap<Name, Consumption>,
    pub leaving_since: BTreeMap<PodId, Time>,
    /// Pods that were evicted from a gang that goes on, and are yet to be deleted.
    pub shed: BTreeSet<PodId>,
}

#[derive(Clone)]
pub struct GangFacts {
    pub spec: GangSpec,
    pub admission: Option<Admission>,
    /// By pod set, the pods that it is charged for.
    pub sizes: BTreeMap<Name, u32>,
    pub stopping: bool,
    pub told: Option<Reason>,
    pub short_since: Option<Time>,
    /// By pod set, the most that any of its pods has asked for.
    pub largest: BTreeMap<Name, Resources>,
    pub stopping_since: Option<Time>,
    /// These four are as the engine had them recorded.
    pub plan: Option<Admission>,
    pub head_since: Option<Time>,
    pub evicted_by: Option<GangId>,
    pub evictors: BTreeSet<GangId>,
    /// Since when the judge has seen it at the head of its queue.
    pub seen_at_head: Option<Time>,
    /// Its reason when the engine was last replaced.
    pub told_before_restart: Option<Reason>,
    /// Whether it had a hold then.
    pub held_before_restart: bool,
    pub releases: u32,
}

/// A group's pod sets, in the order written.
pub fn pod_sets(group: &Group) -> Vec<&PodSet> {
    let sets = group.members.iter().flat_map(|member| match member {
        Member::Pods(set) => vec![set],
        Member::Group(inner) => pod_sets(inner),
    });
    sets.collect()
}

pub fn edit_pod_sets(group: &mut Group, edit: &mut impl FnMut(&mut PodSet)) {
    for member in &mut group.members {
        match member {
            Member::Pods(set) => edit(set),
            Member::Group(inner) => edit_pod_sets(inner, edit),
        }
    }
}

impl GangFacts {
    fn new(spec: GangSpec) -> Self {
        let (sizes, largest, admission, told, short_since, stopping_since) = Default::default();
        let (plan, head_since, evicted_by, seen_at_head, told_before_restart) = Default::default();
        Self {
            spec,
            admission,
            sizes,
            stopping: false,
            told,
            short_since,
            largest,
            stopping_since,
            plan,
            head_since,
            evicted_by,
            evictors: BTreeSet::new(),
            seen_at_head,
            told_before_restart,
            held_before_restart: false,
            releases: 0,
        }
    }

    fn stop(&mut self, now: Time) {
        self.stopping = self.admission.is_some();
        self.stopping_since = self.stopping_since.or(self.stopping.then_some(now));
    }

    pub fn grant(&self, pod_set: &str) -> Option<&Grant> {
        self.admission.as_ref()?.pod_sets.iter().find(|grant| &*grant.name == pod_set)
    }

    pub fn size(&self, pod_set: &str) -> u32 {
        self.sizes.get(pod_set).copied().unwrap_or(0)
    }

    pub fn is_running(&self) -> bool {
        self.admission.is_some() && !self.stopping
    }

    pub fn hold(&mut self, admission: &Admission) {
        (self.plan, self.head_since, self.seen_at_head) = (None, None, None);
        self.sizes = admission.pod_sets.iter().map(|grant| (grant.name.clone(), grant.count)).collect();
        self.admission = Some(admission.clone());
        self.give_back_unused();
    }

    fn give_back_unused(&mut self) {
        for set in pod_sets(&self.spec.root) {
            self.sizes.entry(set.name.clone()).and_modify(|size| *size = set.count.min(*size));
        }
    }
}

fn put<K: Ord + Clone, V: Clone>(map: &mut BTreeMap<K, V>, key: &K, value: Option<&V>) {
    match value {
        Some(value) => map.insert(key.clone(), value.clone()),
        None => map.remove(key),
    };
}

impl Facts {
    pub fn note_input(&mut self, input: &Input) {
        let now = self.now;
        match input {
            Input::Budget(name, budget) => put(&mut self.budgets, name, budget.as_ref()),
            Input::Lane(name, weight) => put(&mut self.lanes, name, weight.as_ref()),
            Input::Recall(_) | Input::Supply(_) | Input::Admissions(_) => {}
            Input::Pool(..) | Input::Allocation(..) | Input::ProvisionFailed(..) => {}
            Input::Evictions(evictions) => {
                if std::mem::replace(&mut self.evictions, *evictions) != *evictions {
                    self.gangs.values_mut().for_each(|gang| gang.short_since = gang.short_since.and(Some(now)));
                }
            }
            Input::Node(name, spec) => put(&mut self.nodes, name, spec.as_ref()),
            Input::Topology(name, spec) => put(&mut self.topologies, name, spec.as_ref()),
            Input::Flavor(name, spec) => put(&mut self.flavors, name, spec.as_ref()),
            Input::Cohort(name, spec) => put(&mut self.cohorts, name, spec.as_ref()),
            Input::Queue(name, spec) => put(&mut self.queues, name, spec.as_ref()),
            Input::Gang(id, None) => put(&mut self.gangs, id, None),
            Input::Gang(id, Some(spec)) => {
                let gang = self.gangs.entry(*id).or_insert_with(|| GangFacts::new(spec.clone()));
                if gang.spec.queue != spec.queue {
                    (gang.head_since, gang.seen_at_head) = (None, None);
                }
                gang.spec = spec.clone();
                gang.give_back_unused();
            }
            Input::Pod(id, spec) => self.note_pod(*id, spec.as_ref()),
            Input::Restore(id, admission) => self.edit(*id, |gang| {
                (gang.stopping, gang.told, gang.short_since) = (false, None, None);
                gang.hold(admission);
            }),
            Input::Stop(id) => self.edit(*id, |gang| gang.stop(now)),
            Input::Requeue(id) => self.edit(*id, |gang| {
                (gang.admission, gang.stopping, gang.short_since, gang.stopping_since) = (None, false, None, None);
                gang.sizes.clear();
            }),
            Input::BindRefused(id) => put(&mut self.binding, id, None),
        }
    }

    fn note_pod(&mut self, id: PodId, spec: Option<&PodSpec>) {
        put(&mut self.pods, &id, spec);
        match spec.map(|pod| &pod.phase) {
            Some(PodPhase::Leaving(_)) => _ = self.leaving_since.entry(id).or_insert(self.now),
            _ => _ = self.leaving_since.remove(&id),
        }
        if spec.is_none() || self.leaving_since.contains_key(&id) {
            self.shed.remove(&id);
        }
        if spec.is_none_or(|pod| pod.phase != PodPhase::Pending) {
            self.binding.remove(&id);
        }
        if let Some(PodSpec { shape, member: Some(member), .. }) = spec {
            self.edit(member.gang, |gang| {
                let largest = gang.largest.entry(member.pod_set.clone()).or_default();
                *largest = largest.max(&shape.request);
            });
        }
    }

    pub fn note_decision(&mut self, decision: &Decision) {
        if let Decision::Release(id, _) = decision {
            self.gangs.entry(*id).and_modify(|gang| gang.releases += 1);
        }
        let now = self.now;
        match decision {
            Decision::Pledge(..) | Decision::Provide(_) => {}
            Decision::Admit(id, admission) | Decision::Amend(id, admission) => {
                self.edit(*id, |gang| {
                    gang.evicted_by = None;
                    gang.hold(admission);
                });
            }
            Decision::Bind(pod, node) => put(&mut self.binding, pod, Some(node)),
            Decision::Wait(id, reason) => self.edit(*id, |gang| {
                gang.plan.take_if(|_| !matches!(reason, Reason::Preempting { .. }));
                gang.told = Some(reason.clone());
            }),
            Decision::Release(id, _) => self.edit(*id, |gang| gang.stop(now)),
            Decision::Preempt(id, Preemption { plan, victims }) => {
                self.edit(*id, |gang| gang.plan = Some(plan.clone()));
                for Victim { gang, loss, .. } in victims {
                    match loss {
                        Loss::Pods(pods) => self.shed.extend(pods),
                        Loss::Run | Loss::Plan => self.edit(*gang, |gang| {
                            gang.stop(now);
                            (gang.evicted_by, gang.plan) = (Some(*id), None);
                        }),
                    }
                }
            }
            Decision::Head(id, since) => self.edit(*id, |gang| gang.head_since = Some(*since)),
            Decision::Sample(_) => {}
        }
    }

    fn edit(&mut self, id: GangId, change: impl FnOnce(&mut GangFacts)) {
        self.gangs.get_mut(&id).map(change);
    }

    /// The node on which a pod has room, or is about to.
    pub fn node_of(&self, id: PodId) -> Option<&Name> {
        match &self.pods.get(&id)?.phase {
            PodPhase::Pending => self.binding.get(&id),
            PodPhase::Bound(node) | PodPhase::Leaving(node) => Some(node),
        }
    }

    pub fn members(&self, gang: GangId) -> impl Iterator<Item = (PodId, &PodSpec, &Membership)> {
        let members = self.pods.iter().filter_map(|(id, pod)| Some((*id, pod, pod.member.as_ref()?)));
        members.filter(move |(.., member)| member.gang == gang)
    }

    /// The inputs that bring a new engine up to date.
    pub fn inputs(&self) -> Vec<Input> {
        fn all<K: Clone, V: Clone>(map: &BTreeMap<K, V>, input: fn(K, Option<V>) -> Input) -> Vec<Input> {
            map.iter().map(|(key, value)| input(key.clone(), Some(value.clone()))).collect()
        }
        let gangs = self.gangs.iter().flat_map(|(id, gang)| {
            let restore = gang.admission.clone().map(|admission| Input::Restore(*id, admission));
            [Some(Input::Gang(*id, Some(gang.spec.clone()))), restore, gang.stopping.then_some(Input::Stop(*id))]
        });
        let of_gangs = self.gangs.iter().flat_map(|(id, gang)| {
            [
                gang.plan.clone().map(|plan| Memory::Plan(*id, plan)),
                gang.head_since.map(|since| Memory::Head(*id, since)),
                gang.evicted_by.map(|by| Memory::Evicted(*id, by)),
                gang.stopping_since.map(|since| Memory::Stopping(*id, since)),
            ]
        });
        let feuds = self.gangs.iter().flat_map(|(id, gang)| gang.evictors.iter().map(|by| Memory::Feud(*id, *by)));

        let of_pods = self.leaving_since.iter().map(|(id, since)| Memory::Leaving(*id, *since));
        let of_lanes = self.consumed.iter().map(|(lane, past)| Memory::Consumed(lane.clone(), past.clone()));
        let lists = [
            vec![Input::Evictions(self.evictions)],
            all(&self.budgets, Input::Budget),
            all(&self.lanes, Input::Lane),
            of_lanes.map(Input::Recall).collect(),
            all(&self.topologies, Input::Topology),
            all(&self.nodes, Input::Node),
            all(&self.flavors, Input::Flavor),
            all(&self.cohorts, Input::Cohort),
            all(&self.queues, Input::Queue),
            gangs.flatten().collect(),
            all(&self.pods, Input::Pod),
            of_gangs.flatten().chain(feuds).chain(of_pods).map(Input::Recall).collect(),
        ];
        lists.concat()
    }
}
