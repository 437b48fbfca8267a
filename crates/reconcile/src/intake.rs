//! Takes in events: stores what they say, and marks whatever depends on it.

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::storage::v1::CSINode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kueue::LocalQueue;
use muster_api::kueue::keys::DEFAULT_QUEUE;
use muster_api::upstream::GangObject;
use muster_api::upstream::link::LAST_APPLIED;
use muster_api::volcano;
use muster_engine::{Input, Memory, Name, NodeSpec, Time, Weight};
use muster_translate::group::member::Ended;

use muster_translate::{meta, node, preemption, queues, status, usage};

use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::LONGEST_RESPITE;
use crate::store::{PodPriority, put, replace, within};
use crate::{Event, Key, Kind, Object, Outcome, Reconciler, Target};

/// Spares a small backlog the sweeps.
const SWEEP_SLACK: usize = 1024;

impl Reconciler {
    /// Takes in one event. Nothing is decided until [`Self::decide`].
    pub fn handle(&mut self, event: Event, now: Time) {
        self.now = now;
        match event {
            Event::Applied(object) => self.apply(object),
            Event::Deleted(target, uid) => {
                // A reply may already have shown the object's successor.
                if self.stored(&target).is_none_or(|stored| stored.uid.as_deref() == Some(&*uid)) {
                    self.outbox.hear_of(&target, true);
                    self.set_owner(&target, None, None);
                    self.set(&target, None);
                }
            }
            Event::Unreadable(kind, metadata, cause) => {
                let message = format!("Muster cannot read this object: {cause}");
                self.journal.record(Note::new(kind, &metadata, Tone::Warning, "Unreadable", message), now);
            }
            Event::Served(Kind::Workload, is_served) if self.has_workloads != is_served => {
                self.has_workloads = is_served;
                self.revisit_jobs(None);
            }
            Event::Served(kind, is_served) if Kind::OF_VOLCANO.contains(&kind) => {
                self.note_volcano_service(kind, is_served)
            }
            Event::Served(Kind::ProvisioningRequest, is_served) => self.note_provisioning_service(is_served),
            Event::Served(kind @ Kind::Upstream(..), is_served) => self.note_upstream_service(kind, is_served),
            Event::Served(kind, is_served) => self.note_service(kind, is_served),
            Event::Defaulting(namespaces) => {
                let queues =
                    namespaces.iter().map(|namespace| Kind::LocalQueue.at(&Key::new(namespace, DEFAULT_QUEUE)));
                queues.for_each(|queue| self.outbox.touch(queue));
                self.defaulting = Some(namespaces);
            }
            Event::Settings(files) => self.set_volcano_files(files),
            Event::Ports(ports) => self.set_ports(ports),
            Event::Synced => self.begin(),
            Event::Written(target, outcome) => self.land(target, outcome),
        }
        if self.backlog() > 2 * self.swept + SWEEP_SLACK {
            self.sweep();
        }
    }

    /// A Workload whose job is of a kind that cannot be listed is left to others, since that job may well exist.
    fn note_service(&mut self, kind: Kind, is_served: bool) {
        let served = &mut self.jobs.served;
        if kind.is_job() && if is_served { served.insert(kind) } else { served.remove(&kind) } {
            self.stale_workloads.extend(self.entries.keys().cloned());
            self.revisit_jobs(None);
        }
    }

    fn begin(&mut self) {
        self.synced = true;
        self.journal.drop_old(self.now);
        self.note_vanished_nodes();
        // A standby has seen many records of each, and only the last counts.
        self.store.local_queues.keys().cloned().collect::<Vec<_>>().iter().for_each(|key| self.tell_lane(key));
    }

    /// While nothing is written, by a standby or to a stalled server, objects come and go without ever being looked at.
    fn sweep(&mut self) {
        self.observe_crews();
        let mut outbox = std::mem::take(&mut self.outbox);
        outbox.retain(|target| self.knows(target));
        self.outbox = outbox;
        let (workloads, pods) = (std::mem::take(&mut self.stale_workloads), std::mem::take(&mut self.stale_pods));
        self.stale_workloads = workloads.into_iter().filter(|key| self.knows(&Kind::Workload.at(key))).collect();
        self.stale_pods = pods.into_iter().filter(|key| self.pods.has(key)).collect();
        self.swept = self.backlog();
    }

    /// Whether an object of a kind that is written exists, or is about to.
    pub fn knows(&self, target: &Target) -> bool {
        let Target { kind, key } = target;
        match kind {
            _ if self.has_chore(target) => true,
            Kind::Pod => self.pods.has(key),
            Kind::ConfigMap => true,
            Kind::ResourceClaim | Kind::PersistentVolumeClaim => self.claims.is_named(target),
            Kind::PersistentVolume => self.store.volumes.contains_key(&key.name),
            Kind::Queue if [volcano::keys::DEFAULT_QUEUE, volcano::keys::ROOT_QUEUE].contains(&&*key.name) => true,
            Kind::PodGroup => self.knows_group(target),
            Kind::Upstream(..) => self.knows_upstream_object(target),
            _ if self.has_finding(target) => true,
            Kind::PodOwner(_) => self.wants_owner(target),
            _ if self.provisions.wanted_by(target).is_some() => true,
            Kind::HyperNode => self.knows_hyper_node(&key.name),
            Kind::Workload if self.entries.contains_key(key) || self.jobs.claimants(key).next().is_some() => true,
            _ => self.stored(target).is_some(),
        }
    }

    fn apply(&mut self, mut object: Object) {
        let (kind, metadata) = (object.kind(), object.metadata_mut());
        metadata.managed_fields = None;
        let applied = metadata.annotations.as_mut().and_then(|annotations| annotations.remove(LAST_APPLIED));
        let target = kind.at(&Key::of(metadata));
        // The reply to a write is stored at once, and the watch then shows versions that are no newer.
        if self.stored(&target).and_then(version).zip(version(metadata)).is_none_or(|(stored, new)| stored < new) {
            self.outbox.hear_of(&target, false);
            self.set_owner(&target, Some(&object), applied);
            self.set(&target, Some(object));
        }
    }

    /// The metadata of an object of a kind whose replies are stored.
    fn stored(&self, Target { kind, key }: &Target) -> Option<&ObjectMeta> {
        match kind {
            Kind::Job | Kind::OtherJob(_) => self.jobs.metadata(&kind.at(key)),
            Kind::QueuedPod => self.gated.get(key).map(|pod| &pod.metadata),
            Kind::Workload => self.workloads.get(key).map(|workload| &workload.metadata),
            Kind::ClusterQueue => self.store.cluster_queues.get(&key.name).map(|queue| &queue.metadata),
            Kind::Cohort => self.store.cohorts.get(&key.name).map(|cohort| &cohort.metadata),
            Kind::LocalQueue => self.store.local_queues.get(key).map(|queue| &queue.metadata),
            Kind::ResourceFlavor => self.store.flavors.get(&key.name).map(|flavor| &flavor.metadata),
            Kind::Topology => self.store.topologies.get(&key.name).map(|topology| &topology.metadata),
            Kind::AdmissionCheck => self.store.panel.checks.get(&key.name).map(|check| &check.metadata),
            Kind::ProvisioningRequest | Kind::PodTemplate => self.provisions.metadata(&kind.at(key)),
            Kind::PodGroup => self.group_metadata(key),
            Kind::Upstream(..) => self.upstream_object(&kind.at(key)).map(GangObject::metadata),
            Kind::Queue => self.queue_object(&key.name).map(|queue| &queue.metadata),
            Kind::HyperNode => self.hyper_node_object(&key.name).map(|hyper_node| &hyper_node.metadata),
            _ if Kind::OPERATED.contains(kind) => self.operated_metadata(&kind.at(key)),
            _ => None,
        }
    }

    fn land(&mut self, target: Target, mut outcome: Outcome) {
        if target.kind == Kind::Event {
            if let Outcome::Throttled(wait) = outcome {
                self.journal.give_way(self.now + wait.min(LONGEST_RESPITE));
            }
            return self.journal.land();
        }
        if let Outcome::Done(Some(object)) = &outcome
            && self.is_as_before(&target, object.metadata())
        {
            outcome = Outcome::Refused("something undoes the change, such as a mutating webhook".to_owned());
        }
        let Some(flight) = self.outbox.land(&target, &outcome, self.now) else { return };
        match target.kind {
            Kind::Pod => self.land_on_pod(&target, &outcome),
            Kind::PodOwner(_) => self.land_on_owner(&target, &outcome),
            Kind::Command => self.land_on_command(&target.key, &outcome),
            Kind::ResourceClaim | Kind::PersistentVolumeClaim | Kind::PersistentVolume => {
                self.land_on_claim(&target, &outcome)
            }
            _ => {}
        }
        self.end_chore(&target, &outcome, flight.changed);
        match outcome {
            Outcome::Done(object) => {
                flight.notes.into_iter().for_each(|note| self.journal.record(note, self.now));
                // A reply may create an object, but must not bring back what the watch has since taken away.
                let is_known = self.stored(&target).is_some() || (target.kind.is_made_here() && !flight.deleted);
                object.filter(|_| is_known).into_iter().for_each(|object| self.apply(object));
            }
            Outcome::Refused(cause) if self.outbox.is_hopeless(&target) => self.give_up_on(&target, cause),
            // An object that was known only from a reply may come and go without the watch ever showing it.
            Outcome::Gone if target.kind.is_made_here() && !flight.changed => self.set(&target, None),
            Outcome::Outdated | Outcome::Gone | Outcome::Refused(_) | Outcome::Throttled(_) | Outcome::Failed(_) => {}
        }
        self.revisit(target);
    }

    /// Whether a write that succeeded changed nothing, so that making it again at once would never end.
    fn is_as_before(&self, target: &Target, reply: &ObjectMeta) -> bool {
        let unchanged = self.stored(target).is_some_and(|stored| stored.resource_version == reply.resource_version);
        unchanged && reply.deletion_timestamp.is_none() && !self.outbox.changed_in_flight(target)
    }

    fn set(&mut self, target: &Target, object: Option<Object>) {
        let Target { kind, key } = target;
        match kind {
            Kind::Pod => self.set_pod(key, as_kind!(object, Pod)),
            Kind::Job => self.set_batch_job(target, as_kind!(object, Job)),
            Kind::QueuedPod => self.set_queued_pod(key, as_kind!(object, QueuedPod)),
            Kind::OtherJob(kind) => self.set_other_job(*kind, key, untyped(object.as_ref())),
            Kind::TrainingRuntime | Kind::ClusterTrainingRuntime => {
                if put(&mut self.store.runtimes, key, untyped(object.as_ref()).map(|(_, all)| all["spec"].clone())) {
                    self.render_again(&key.namespace);
                }
            }
            Kind::Workload => {
                let workload = as_kind!(object, Workload);
                workload.iter().for_each(|new| self.note_milestones(key, new));
                self.note_controller(key, workload.as_ref());
                replace(&mut self.workloads, key, workload.map(status::cut_down));
                self.revisit(target.clone());
            }
            Kind::Node => self.set_node(&key.name, as_kind!(object, Node)),
            Kind::CSINode => self.set_drivers(&key.name, as_kind!(object, CSINode)),
            Kind::ResourceFlavor | Kind::Topology | Kind::Cohort | Kind::ClusterQueue | Kind::LocalQueue => {
                self.outbox.touch(target.clone());
                self.set_queueing(target, object);
            }
            Kind::PersistentVolumeClaim
            | Kind::PersistentVolume
            | Kind::StorageClass
            | Kind::CSIDriver
            | Kind::CSIStorageCapacity => self.set_storage_object(target, object),
            Kind::DeviceClass
            | Kind::ResourceSlice
            | Kind::ResourceClaim
            | Kind::ResourceClaimTemplate
            | Kind::DeviceTaintRule(_) => self.set_device_object(target, object),
            Kind::Namespace
            | Kind::LimitRange
            | Kind::RuntimeClass
            | Kind::PriorityClass
            | Kind::WorkloadPriorityClass => self.set_surroundings(target, object),
            Kind::PodDisruptionBudget => {
                let budget = as_kind!(object, PodDisruptionBudget).as_ref().map(preemption::budget);
                self.tell(Input::Budget(target.to_string().into(), budget));
            }
            Kind::ConfigMap => self.set_switch(key, as_kind!(object, ConfigMap)),
            Kind::PodGroup | Kind::Queue | Kind::HyperNode => self.set_volcano_object(target, object),
            Kind::Upstream(..) => {
                let object = if let Some(Object::Upstream(_, object)) = object { Some(*object) } else { None };
                self.set_upstream_object(target, object);
            }
            Kind::EndedPod(_) => {
                let ended = untyped(object.as_ref()).and_then(|(pod, status)| Ended::of(pod, status, self.now));
                self.set_ended_pod(key, ended);
            }
            Kind::VolcanoFile(file) => self.set_volcano_file(*file, untyped(object.as_ref())),
            Kind::VolcanoJob | Kind::TaskPod | Kind::Command | Kind::CronJob | Kind::JobFlow | Kind::JobTemplate => {
                self.set_operated(target, object)
            }
            Kind::AdmissionCheck | Kind::ProvisioningRequestConfig => self.set_check(target, object),
            Kind::ProvisioningRequest | Kind::PodTemplate => self.set_provision(target, object),
            Kind::Sign(_) => self.set_sign(target, object.is_some()),
            Kind::MultiKueueCluster => self.sources.has_had_workers |= object.is_some(),
            Kind::MultiKueueConfig | Kind::Whole(_) | Kind::PodOwner(_) | Kind::Fixture(_) | Kind::Event => {}
        }
    }

    fn set_node(&mut self, name: &Name, object: Option<Node>) {
        let node = self.vet_offer(name, object.as_ref().map(|object| (&object.metadata, node::node(object))));
        self.note_health(name, node.as_ref(), object.as_ref().and_then(node::failed_at));
        if self.store.nodes().get(name).map(|old| &old.labels) != node.as_ref().map(|new| &new.labels) {
            self.note_change_of_labels(name);
        }
        self.store_node(name, node);
    }

    /// Stores a node with the devices that it has now.
    pub(crate) fn store_node(&mut self, name: &Name, node: Option<NodeSpec>) {
        let node = node.map(|node| self.store.depot.equip(name, node));
        if self.store.nodes().get(name) != node.as_ref() {
            self.note_node_for_volcano(name, node.as_ref());
            self.store.set_node(name, node);
            self.sources.forget_capacities();
            self.tell(Input::Node(name.clone(), self.store.node(name)));
        }
    }

    fn set_drivers(&mut self, name: &Name, drivers: Option<CSINode>) {
        if drivers.as_ref().is_some_and(|it| self.store.storage.learn_from(it)) {
            self.revisit_storage();
        }
        if put(&mut self.store.attach_limits, name, drivers.as_ref().map(node::attach_limits)) {
            self.tell(Input::Node(name.clone(), self.store.node(name)));
        }
    }

    fn set_queueing(&mut self, Target { kind, key }: &Target, object: Option<Object>) {
        let name = key.name.clone();
        let meaning = |metadata: &ObjectMeta| {
            (
                metadata.uid.clone(),
                metadata.generation,
                metadata.deletion_timestamp.is_some(),
                metadata.annotations.clone(),
            )
        };
        let before = self.stored(&kind.at(key)).map(meaning);
        match kind {
            Kind::ResourceFlavor => {
                replace(&mut self.store.flavors, &name, as_kind!(object, ResourceFlavor));
                self.sources.forget_capacities();
                self.tell_flavor(&name);
            }
            Kind::Topology => {
                replace(&mut self.store.topologies, &name, as_kind!(object, Topology));
                let spec = self.store.topologies.get(&name).map(queues::topology);
                replace(&mut self.store.topology_specs, &name, spec.clone());
                self.tell(Input::Topology(name, spec));
            }
            Kind::ClusterQueue => {
                replace(&mut self.store.cluster_queues, &name, as_kind!(object, ClusterQueue));
                self.take_in_quotas(&kind.at(key));
            }
            Kind::LocalQueue => self.set_local_queue(key, as_kind!(object, LocalQueue)),
            _ => {
                replace(&mut self.store.cohorts, &name, as_kind!(object, Cohort));
                self.take_in_quotas(&kind.at(key));
            }
        }
        if before != self.stored(&kind.at(key)).map(meaning) {
            self.sources.note_queue_change();
            self.spread_queue_change(&kind.at(key));
        }
    }

    fn set_local_queue(&mut self, key: &Key, queue: Option<LocalQueue>) {
        self.set_cap(key, queue.as_ref());
        let (weight, defaults) = (queue.as_ref().map(weight_of), &mut self.store.default_queues);
        if *key.name == *DEFAULT_QUEUE {
            defaults.remove(&key.namespace);
            defaults.extend(queue.is_some().then(|| key.namespace.clone()));
        }
        let old = replace(&mut self.store.local_queues, key, queue);
        if self.synced && old.as_ref().map(weight_of) != weight {
            self.tell_lane(key);
        }
    }

    fn tell_lane(&mut self, key: &Key) {
        if self.config.admission_fair_sharing.is_some() {
            let (lane, queue) = (usage::lane(&key.namespace, &key.name), self.store.local_queues.get(key));
            let past = queue.and_then(usage::recorded);
            self.tell(Input::Lane(lane.clone(), queue.map(weight_of)));
            past.into_iter().for_each(|past| self.tell(Input::Recall(Memory::Consumed(lane.clone(), past))));
        }
    }

    fn set_surroundings(&mut self, Target { kind, key }: &Target, object: Option<Object>) {
        let (store, name) = (&mut self.store, &key.name);
        let changed = match kind {
            Kind::Namespace => {
                let metadata = as_kind!(object, Namespace).map(|each| each.metadata);
                let queue = metadata.as_ref().and_then(|each| meta::annotation(each, volcano::keys::QUEUE_NAME));
                put(&mut store.namespace_queues, name, queue.filter(|name| !name.is_empty()).map(Name::from))
                    | put(&mut store.namespaces, name, metadata.as_ref().map(meta::labels))
            }
            Kind::LimitRange => {
                put(&mut store.limit_ranges, key, as_kind!(object, LimitRange).and_then(|each| Some(each.spec?.limits)))
            }
            Kind::RuntimeClass => {
                let class = as_kind!(object, RuntimeClass)
                    .map(|class| RuntimeClass { metadata: ObjectMeta::default(), ..class });
                put(&mut store.runtime_classes, name, class)
            }
            Kind::PriorityClass => {
                let class = as_kind!(object, PriorityClass);
                let priority = class.map(|class| PodPriority {
                    value: class.value,
                    is_default: class.global_default == Some(true),
                    never_preempts: class.preemption_policy.as_deref() == Some("Never"),
                });
                put(&mut store.pod_priorities, name, priority)
            }
            _ => put(
                &mut store.workload_priorities,
                name,
                as_kind!(object, WorkloadPriorityClass).map(|class| class.value),
            ),
        };
        let namespace = match kind {
            Kind::Namespace => Some(&**name),
            Kind::LimitRange => Some(&*key.namespace),
            _ => None,
        };
        if changed {
            self.revisit_groups(namespace);
            self.revisit_volcano_jobs(namespace);
            self.stale_workloads.extend(within(&self.entries, namespace).map(|(key, _)| key.clone()));
        }
        if changed && *kind == Kind::Namespace {
            self.revisit_jobs(namespace);
            self.stale_pods.extend(self.pods.within(namespace).map(|(key, _)| key.clone()));
        }
    }
}

fn untyped(object: Option<&Object>) -> Option<(&ObjectMeta, &serde_json::Value)> {
    if let Object::Untyped(_, metadata, all) = object? { Some((metadata, all)) } else { None }
}

fn weight_of(queue: &LocalQueue) -> Weight {
    queues::weight(queue.spec.fair_sharing.as_ref())
}
