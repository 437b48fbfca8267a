//! The groups of Kubernetes' own gang API, in every edition that the server has.

mod catalog;
mod links;
mod report;
mod stand_ins;

use std::collections::{BTreeMap, BTreeSet};

use muster_api::kueue::StopPolicy;
use muster_api::kueue::keys::DEFAULT_QUEUE;
use muster_api::upstream::{Edition, GangKind, GangObject};
use muster_engine::{Input, Name};
use muster_translate::checks;
use muster_translate::devices::qualified;
use muster_translate::group::billing::Billing;
use muster_translate::group::rules::Rules;
use muster_translate::obstacle::{self, Obstacle};
use muster_translate::upstream::rules::{self, Reading};
use muster_translate::upstream::status::Standing;
use muster_translate::wording::GroupWait;

use self::catalog::{Catalog, Entry, Grove};
use self::links::Owners;
use super::Group;
use super::sorter::Intake;
use crate::queues::Share;
use crate::{Key, Kind, Reconciler, Target};

/// An object is known by its name in Muster's own edition, whichever it is stored in.
const WORKLOAD: Kind = Kind::Upstream(Edition::Muster, GangKind::Workload);
pub const POD_GROUP: Kind = Kind::Upstream(Edition::Muster, GangKind::PodGroup);
const COMPOSITE: Kind = Kind::Upstream(Edition::Muster, GangKind::CompositePodGroup);
/// The kinds by which a tree may be known.
pub const ROOTS: [Kind; 2] = [POD_GROUP, COMPOSITE];

#[derive(Default)]
pub struct Objects {
    catalog: Catalog,
    served: BTreeSet<Kind>,
    owners: Owners,
    faces: BTreeMap<Target, Face>,
    /// How many trees use each topology that the engine has been told of for them.
    topologies: BTreeMap<Name, u32>,
    /// Those of each tree that has any.
    stand_ins: BTreeMap<Target, BTreeSet<Key>>,
    /// The groups that were made for pods and have none left.
    unused: Vec<Target>,
}

/// What the gang API shows of a tree.
#[derive(Default)]
struct Face {
    standings: BTreeMap<Target, Standing>,
    /// Whether the obstacle in its rules is that it is no valid tree.
    is_invalid: bool,
    /// Until it has, a server that has the API may have left it to another scheduler.
    has_had_pods: bool,
    /// What has no effect, for reasons that its rules do not show.
    caveats: Vec<String>,
    /// The LocalQueue that it names or runs in.
    queue: Option<Name>,
    share: Option<Share>,
    topologies: BTreeSet<Name>,
}

impl Objects {
    pub fn root_of(&self, object: &Target) -> Target {
        self.catalog.root_of(object)
    }

    /// An object in the edition that counts.
    pub fn stored(&self, object: &Target) -> Option<(Kind, &GangObject)> {
        self.catalog.stored(object)
    }

    /// The LocalQueue of a tree.
    pub fn queue_of(&self, id: &Target) -> Option<&Name> {
        self.faces.get(id)?.queue.as_ref()
    }

    pub fn is_served(&self, kind: Kind) -> bool {
        self.served.contains(&kind)
    }
}

impl Reconciler {
    /// An object in the very edition that is named.
    pub(crate) fn upstream_object(&self, target: &Target) -> Option<&GangObject> {
        self.groups.upstream.catalog.in_edition(target)
    }

    /// The trees of a Workload.
    pub(crate) fn trees_of(&self, workload: &Key) -> Vec<Target> {
        self.groups.upstream.catalog.made_from(workload).map(|group| self.tree_of(group)).collect()
    }

    pub(crate) fn knows_upstream_object(&self, target: &Target) -> bool {
        self.groups.upstream.catalog.get(target).is_some()
    }

    pub(crate) fn note_upstream_service(&mut self, kind: Kind, is_served: bool) {
        let served = &mut self.groups.upstream.served;
        if if is_served { served.insert(kind) } else { served.remove(&kind) } {
            self.revisit_groups_where(|_, rules| rules.tree.is_some());
        }
    }

    pub(crate) fn set_upstream_object(&mut self, target: &Target, object: Option<GangObject>) {
        let Kind::Upstream(edition, _) = target.kind else { return };
        let uid = |this: &Self| this.groups.upstream.stored(target).map(|(_, object)| object.metadata().uid.clone());
        let (old, was_known) = (uid(self), self.knows_upstream_object(target));
        self.change_entry(target, |entry| entry.store(edition, object));
        if catalog::id_of(target).kind == POD_GROUP {
            let stored = self.groups.upstream.stored(target).map(|(kind, object)| (kind, object.clone()));
            if self.note_sharing(&target.key, stored) {
                self.rehome(&self.groups.upstream.root_of(target));
            }
        }
        let is_new = !was_known || (old.is_some() && old != uid(self));
        let (id, stored) = (catalog::id_of(target), self.groups.upstream.stored(target));
        if let Some((_, stored)) = stored.filter(|_| id.kind != WORKLOAD && (is_new || !self.has_recalled))
            && self.groups.upstream.root_of(&id) == id
        {
            self.take_in_record(&id, &stored.metadata().clone());
        }
    }

    /// Changes an object, and marks whatever depends on it.
    fn change_entry(&mut self, target: &Target, change: impl FnOnce(&mut Entry)) {
        let (id, catalog) = (catalog::id_of(target), &mut self.groups.upstream.catalog);
        let (old_root, before) = (catalog.root_of(&id), catalog.outline(&id));
        catalog.change(&id, change);
        let (root, after) = (catalog.root_of(&id), catalog.outline(&id));
        if before != after {
            let names: Vec<Name> =
                before.iter().chain(&after).flat_map(|it| catalog.names_that_lead_to(&id, it)).collect();
            names.iter().for_each(|name| self.revisit_dependents(&id.key.sibling(name)));
        }
        if id.kind == WORKLOAD {
            let groups: Vec<Target> = self.groups.upstream.catalog.made_from(&id.key).cloned().collect();
            return groups.iter().for_each(|group| self.revisit_group(group));
        }
        if old_root != root || before.is_some() != after.is_some() {
            self.rehome(&old_root);
        }
        for root in [old_root, root] {
            let is_declared = self.groups.upstream.catalog.is_a_root(&root);
            self.change_group(&root, |group| group.is_declared = is_declared);
        }
    }

    pub(super) fn drop_unused_drafts(&mut self) {
        std::mem::take(&mut self.groups.upstream.unused)
            .iter()
            .for_each(|id| self.change_entry(id, |it| it.make(None)));
    }

    /// Follows a change in any of Kueue's queues or flavors.
    pub(crate) fn revisit_queued_trees(&mut self) {
        let may_be_queued = |id: &Target| self.store.default_queues.contains(&id.key.namespace);
        let queued = self.groups.upstream.faces.iter().filter(|(id, face)| face.queue.is_some() || may_be_queued(id));
        self.groups.stale.extend(queued.map(|(id, _)| id.clone()));
    }

    pub(super) fn forget_tree(&mut self, id: &Target) {
        if let Some(mut face) = self.groups.upstream.faces.remove(id) {
            self.recount(face.share.as_ref(), None);
            self.release_topologies(&mut face, &BTreeSet::new());
        }
    }

    fn reading(&self, id: &Target) -> Option<Reading> {
        let grove = Grove { catalog: &self.groups.upstream.catalog, namespace: &id.key, store: &self.store };
        rules::read(catalog::gang_kind(id), &id.key.name, &grove, &self.store)
    }

    pub(super) fn read_tree(&mut self, id: &Target, group: &mut Group) -> (Option<Rules>, Intake) {
        let reading = self.reading(id);
        let mut face = self.groups.upstream.faces.remove(id).unwrap_or_default();
        group.is_delegated = !group.members.is_empty() && group.members.values().all(|member| member.is_of_a_job);
        face.has_had_pods |= group.members.len() + group.ended.len() > 0;
        let pods = || group.members.keys().filter_map(|pod| self.pods.get(pod));
        let is_running = pods().any(|pod| pod.node().is_some());
        face.caveats = match &reading {
            Some(reading) if group.is_delegated => Vec::from_iter(reading.overridden()),
            reading => reading.iter().flat_map(|it| it.outranked(pods().flat_map(|pod| &pod.facts.solo))).collect(),
        };
        if group.is_delegated && self.store.depot.groups.contains_key(&qualified(&id.key.namespace, &id.key.name)) {
            face.caveats.push("resourceClaims (a Kueue queue has the job)".to_owned());
        }
        let (mut intake, earlier) = (Intake::default(), group.rules.as_ref().filter(|_| is_running));
        let rules = reading.map(|Reading { mut rules, queue, is_invalid }| {
            // What runs stays charged where it was admitted.
            if earlier.is_none() || face.queue.is_none() {
                let is_default = || self.store.default_queues.contains(&id.key.namespace).then(|| DEFAULT_QUEUE.into());
                let named =
                    || queue.map(Name::from).or_else(|| is_default().filter(|_| !is_running && !group.is_delegated));
                let bound = pods().filter(|pod| pod.node().is_some());
                face.queue = bound.filter_map(|pod| pod.facts.member.as_ref()?.queue.clone()).next().or_else(named);
            }
            if let Some(queue) = &face.queue {
                intake.drain = self.bill(&id.key.sibling(queue), &mut rules, earlier.map(|rules| &rules.billing));
            }
            face.is_invalid = is_invalid;
            rules
        });
        let is_placeable = |rules: &&Rules| !group.members.is_empty() && (is_running || rules.obstacle.is_none());
        for (name, spec) in
            rules.iter().filter(is_placeable).flat_map(|rules| &rules.tree).flat_map(|it| it.topologies())
        {
            if face.topologies.insert(name.clone()) {
                *self.groups.upstream.topologies.entry(name.clone()).or_default() += 1;
                self.tell(Input::Topology(name, Some(spec)));
            }
        }
        self.groups.upstream.faces.insert(id.clone(), face);
        (rules, intake)
    }

    /// Has a tree charged through a LocalQueue. Returns why it must stop, if it must.
    fn bill(&self, queue: &Key, rules: &mut Rules, running_on: Option<&Billing>) -> Option<&'static str> {
        let (store, local) = (&self.store, self.store.local_queues.get(queue));
        let cluster = local.and_then(|local| store.cluster_queues.get(local.spec.cluster_queue.as_str()));
        let obstacle = obstacle::to_queue(
            queue.name.to_string(),
            local,
            cluster,
            store.namespaces.get(&queue.namespace),
            &store.panel,
        );
        let vetted = local.filter(|_| cluster.is_some_and(|it| checks::is_required_by(it, None)));
        let obstacle = obstacle.or(vetted.map(|local| Obstacle::Unvettable(local.spec.cluster_queue.clone())));
        rules.obstacle = rules.obstacle.take().or(obstacle.as_ref().map(GroupWait::of_queueing));
        let own = local.map(|local| Billing::of_kueue((local, cluster), |name| store.flavors.get(name), &self.config));
        let kept = running_on.filter(|old| cluster.is_none() && !old.queue.is_empty()).cloned();
        rules.billing = kept.or(own).unwrap_or_default();
        match (cluster.map(|it| it.spec.stop_policy), local.map(|it| it.spec.stop_policy)) {
            (Some(StopPolicy::HoldAndDrain), _) => Some("The ClusterQueue is being drained"),
            (_, Some(StopPolicy::HoldAndDrain)) => Some("The LocalQueue is being drained"),
            _ => None,
        }
    }

    /// Each topology costs the engine time at every change of a node's room, so none is kept that nobody uses.
    fn release_topologies(&mut self, face: &mut Face, wanted: &BTreeSet<Name>) {
        for name in face.topologies.extract_if(.., |name| !wanted.contains(name)) {
            let users = self.groups.upstream.topologies.remove(&name).unwrap_or(1) - 1;
            if users == 0 {
                self.tell(Input::Topology(name, None))
            } else {
                _ = self.groups.upstream.topologies.insert(name, users)
            }
        }
    }
}
