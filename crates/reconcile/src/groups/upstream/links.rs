//! Finds a pod's group where the server has dropped the field that names it, and tells its job how.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use muster_api::kinds::group_of;
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::text::listed;
use muster_api::upstream::link::{Carrier, LAST_APPLIED, Link, Rule, TemplateRef};
use muster_api::upstream::{ControllerRef, Edition, LINKED};
use muster_translate::group::member::{Dialect, Member};
use muster_translate::meta;
use muster_translate::pod::{PodFacts, PodState};
use muster_translate::upstream::owner::{self, Clues, Made};
use muster_translate::upstream::phases::Withheld;
use muster_translate::upstream::status::{self, Finding};
use muster_translate::wording::GroupWait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::POD_GROUP;
use super::catalog::Referrers;
use crate::groups::Affiliation;
use crate::outbox::{Errand, Urgency};
use crate::store::replace;
use crate::upkeep::STATUS_PERIOD;
use crate::{Action, Audience, Key, Kind, Object, Patch, Reconciler, Target};

/// How many owners up a group is looked for.
const MOST_OWNERS: usize = 8;

#[derive(Default)]
pub struct Owners {
    /// Those whose pods Muster places, and no queue has.
    all: BTreeMap<Target, Owner>,
    /// By the name of an owner or a Workload, the pods whose group may depend on it.
    dependents: Referrers,
    /// Those names, by pod.
    names: BTreeMap<Key, Vec<String>>,
    /// By pod, its owner if that withholds others.
    pub(super) phased: BTreeMap<Key, Target>,
}

struct Owner {
    clues: Clues,
    version: Option<String>,
    conditions: Vec<Value>,
    finding: Option<Finding>,
}

/// A pod's link and the group to be made for it, or why there can be none yet.
type Found = Result<(Link, Option<Made>), String>;

/// One search for a pod's group.
struct Search<'a> {
    reconciler: &'a Reconciler,
    key: &'a Key,
    pod: &'a PodFacts,
    /// Its owners, nearest first, each with what it says if that is known.
    lineage: Vec<(ControllerRef, Option<(Target, &'a Clues)>)>,
    /// Whether one of them is yet to be seen.
    is_partial: bool,
}

fn reference_to(target: &Target) -> ControllerRef {
    let names = target.kind.names();
    owner::reference(group_of(names.api_version), names.kind, &target.key.name)
}

fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    listed(names.into_iter().map(|name| name.to_string()), 3)
}

impl<'a> Search<'a> {
    fn new(reconciler: &'a Reconciler, key: &'a Key, pod: &'a PodFacts) -> Self {
        let mut search = Self { reconciler, key, pod, lineage: Vec::new(), is_partial: false };
        let mut next = pod.controller.as_ref().map(|it| (it.reference.clone(), Some(it.uid.clone())));
        while let Some((reference, uid)) = next.take().filter(|_| search.lineage.len() < MOST_OWNERS) {
            let parent =
                search.add(reference, uid.as_deref()).and_then(|it| reconciler.jobs.sighting(&it)?.parent.as_ref());
            next = parent.map(|(parent, uid)| (reference_to(parent), Some(uid.clone())));
        }
        let distant = owner::distant_owner(pod).filter(|owner| search.lineage.iter().all(|(known, _)| known != owner));
        distant.map(|owner| search.add(owner, None));
        search
    }

    /// Returns the owner, if it is of a kind that is followed.
    fn add(&mut self, reference: ControllerRef, uid: Option<&str>) -> Option<Target> {
        let Reconciler { config, jobs, groups, .. } = self.reconciler;
        let mut kinds = config
            .job_kinds()
            .map(Kind::from)
            .chain([Kind::Job])
            .filter(|it| matches!(it, Kind::Job | Kind::OtherJob(_)));
        let target = kinds.find(|kind| {
            kind.names().kind == reference.kind && group_of(kind.names().api_version) == reference.api_group
        });
        let target =
            target.filter(|kind| jobs.is_served(*kind)).map(|kind| kind.at(&self.key.sibling(&reference.name)));
        let seen =
            target.clone().filter(|it| jobs.sighting(it).is_some_and(|seen| uid.is_none_or(|uid| *seen.uid == *uid)));
        // A StatefulSet says nothing that the webhook has not put on its pods.
        self.is_partial |= target.is_some() && seen.is_none() && reference.api_group != "apps";
        let clues = seen.as_ref().and_then(|it| Some((it.clone(), &groups.upstream.owners.all.get(it)?.clues)));
        self.lineage.push((reference, clues));
        seen
    }

    fn clues(&self) -> impl DoubleEndedIterator<Item = &'a Clues> {
        self.lineage.iter().filter_map(|(_, known)| known.as_ref().map(|(_, clues)| *clues))
    }

    /// What the pod itself says, unless that is only the record of an earlier search.
    fn own(&self) -> Option<Link> {
        self.recorded().filter(|link| link.rule <= Rule::LastApplied)
    }

    fn recorded(&self) -> Option<Link> {
        self.pod.member.as_ref()?.link().cloned()
    }

    fn find(&self) -> Option<Found> {
        let of_owners = self.clues().filter_map(|clues| clues.link_for(self.pod));
        let named =
            self.own().map(Ok).or_else(|| of_owners.min_by_key(|found| found.as_ref().ok().map(|link| link.rule)));
        if let Some(named) = named {
            return Some(named.and_then(|link| self.complete(link)));
        }
        let catalog = &self.reconciler.groups.upstream.catalog;
        let workloads =
            self.lineage.iter().flat_map(|(owner, _)| catalog.workloads_of(self.key, owner)).map(|(_, it)| it);
        let made = |rule| move |made: Made| (made.link(rule), Some(made));
        let described = self.clues().find_map(|clues| clues.described(workloads.clone()));
        described.map(|found| found.map(made(Rule::JobScheduling))).or_else(|| self.by_controller()).or_else(|| {
            let last_word = self.clues().rfind(|clues| clues.settles_inference());
            last_word?.inferred(self.pod).map(made(Rule::Inferred)).map(Ok)
        })
    }

    /// A reference to a template stands for a group that is made from it, unless one has been declared.
    fn complete(&self, link: Link) -> Found {
        let catalog = &self.reconciler.groups.upstream.catalog;
        let Some(wanted) = link.template.as_deref() else { return Ok((link, None)) };
        let workload = catalog.workload(&self.key.sibling(&wanted.name));
        match workload.map(|(edition, workload)| Made::of_template(edition, workload, wanted, link.rule)) {
            Some(Some(made)) => Ok((Link { group: wanted.group_name(), ..link }, Some(made))),
            _ if catalog.get(&POD_GROUP.at(&self.key.sibling(&link.group))).is_some() => Ok((link, None)),
            Some(None) => Err(format!("Workload {} has no template {}", wanted.name, wanted.pod_group)),
            None => Err(format!("Workload {} does not exist", wanted.name)),
        }
    }

    fn by_controller(&self) -> Option<Found> {
        let catalog = &self.reconciler.groups.upstream.catalog;
        let (owner, known) =
            self.lineage.iter().find(|(owner, _)| catalog.workloads_of(self.key, owner).next().is_some())?;
        let workloads: Vec<_> = catalog.workloads_of(self.key, owner).collect();
        let names: Vec<&str> =
            workloads.iter().map(|(_, it)| it.metadata.name.as_deref().unwrap_or_default()).collect();
        let (edition, workload, name) = (workloads[0].0, workloads[0].1, names[0]);
        let (groups, templates) =
            (catalog.declared_from(&self.key.sibling(name)), Vec::from_iter(workload.spec.leaves()));
        let link = |group: String, template| self.complete(Link { group, template, rule: Rule::ControllerRef });
        let ambiguity = match (&groups[..], &templates[..]) {
            _ if names.len() > 1 => format!("it is the controllerRef of the Workloads {}", some_of(&names)),
            _ if known.as_ref().is_some_and(|(_, clues)| clues.has_replicas) => {
                format!("Workload {name} cannot tell its replicas apart")
            }
            ([_, _, ..], _) => format!("Workload {name} has the PodGroups {}", some_of(&groups)),
            (_, [_, _, ..]) => {
                format!("Workload {name} has the templates {}", some_of(templates.iter().map(|it| &it.name)))
            }
            ([only], _) => return Some(link(only.to_string(), None)),
            ([], [only]) if edition == Edition::V1Alpha1 => {
                let wanted = TemplateRef {
                    name: name.to_owned(),
                    pod_group: only.name.clone(),
                    pod_group_replica_key: String::new(),
                };
                return Some(link(wanted.group_name(), Some(Box::new(wanted))));
            }
            ([], _) => {
                return Some(Err(format!(
                    "Workload {name} is for {} {}, and has no PodGroup yet",
                    owner.kind, owner.name
                )));
            }
        };
        let advice = "Name it in the annotation muster.dev/pod-group of each pod template";
        Some(Err(format!(
            "The group of the pods of {} {} is ambiguous, as {ambiguity}. {advice}",
            owner.kind, owner.name
        )))
    }
}

impl Reconciler {
    /// Finds a pod's group by the first rule that applies.
    pub(in crate::groups) fn link(&mut self, key: &Key) -> Affiliation {
        let Some(pod) =
            self.pods.get(key).map(|pod| &pod.facts).filter(|it| it.member.is_some() || it.controller.is_some())
        else {
            return Affiliation::None;
        };
        let (search, is_bound) = (Search::new(self, key, pod), matches!(pod.state, PodState::Bound(_)));
        let is_premature = search.is_partial && search.own().is_none();
        let mut found = if is_premature { None } else { search.find() };
        let templates =
            [found.as_ref().and_then(|it| it.as_ref().ok()).map(|(link, _)| link.clone()), search.recorded()];
        let templates = templates.into_iter().flatten().chain(search.clues().filter_map(|it| it.link_for(pod)?.ok()));
        let names = search.lineage.iter().map(|(owner, _)| owner.name.clone());
        let names: Vec<String> = names.chain(templates.filter_map(|link| Some(link.template?.name))).collect();
        let job = search.lineage.iter().rev().find_map(|(_, known)| Some(known.as_ref()?.0.clone()));
        if is_bound && !matches!(found, Some(Ok(_))) {
            found = search.recorded().map(|link| Ok((link, None)));
        }
        let member = |link: Link| match &pod.member {
            Some(named) if named.link() == Some(&link) => named.clone(),
            _ => Arc::new(Member::linked(pod, link)),
        };
        let found = found.map(|found| found.map(|(link, made)| (link.rule, member(link), made)));
        self.depend_on(key, names);
        let owners = &mut self.groups.upstream.owners;
        let phased = job.clone().filter(|job| !owners.withheld(job).is_empty());
        replace(&mut owners.phased, key, phased);
        if let Some((job, found)) = job.zip(found.as_ref()) {
            self.note_finding(job, found.as_ref().map(|(rule, ..)| *rule).map_err(Clone::clone));
        }
        match found {
            Some(Ok((_, member, made))) => self.enrol(key, member, made, is_bound),
            Some(Err(cause)) => Affiliation::Unclear(Arc::new(GroupWait::of_obstacle(cause))),
            None if is_premature && !is_bound => Affiliation::Unknown,
            None => Affiliation::None,
        }
    }

    /// A pod that runs without its group counts as one by itself, or else deleting that would shelter it or free its quota.
    fn enrol(&mut self, key: &Key, member: Arc<Member>, made: Option<Made>, is_bound: bool) -> Affiliation {
        let group = POD_GROUP.at(&key.sibling(&member.group));
        if made.is_some() && !self.groups.upstream.catalog.has_made(&group, made.as_ref()) {
            self.change_entry(&group, |entry| entry.make(made));
        }
        let root = self.group_named(Dialect::Upstream, &group.key);
        if is_bound && !self.knows_upstream_object(&root) {
            self.groups.upstream.owners.await_group(key, &root);
            let Some(((queue, link), pod)) = member.queue.as_ref().zip(member.link()).zip(self.pods.get(key)) else {
                return Affiliation::None;
            };
            let remnant = Made::remnant(&member.group, queue);
            let member = Arc::new(Member::linked(&pod.facts, remnant.link(link.rule)));
            return self.enrol(key, member, Some(remnant), true);
        }
        Affiliation::In(root, member)
    }

    pub(crate) fn depend_on(&mut self, pod: &Key, names: Vec<String>) {
        let (Owners { dependents, names: all, phased, .. }, pod) =
            (&mut self.groups.upstream.owners, Kind::Pod.at(pod));
        phased.remove(&pod.key);
        if all.get(&pod.key).map_or(&[][..], |old| old) != names {
            all.remove(&pod.key).iter().flatten().for_each(|name| dependents.set(name, &pod, false));
            names.iter().for_each(|name| dependents.set(name, &pod, true));
            all.extend((!names.is_empty()).then_some((pod.key, names)));
        }
    }

    /// Has the pods looked at again whose group may depend on an object with this name.
    pub(crate) fn revisit_dependents(&mut self, name: &Key) {
        self.stale_pods.extend(self.groups.upstream.owners.dependents.of(name).map(|pod| pod.key.clone()));
    }

    /// Keeps what an object says of the group of its pods. `applied` is kubectl's copy of it.
    pub(crate) fn set_owner(&mut self, target: &Target, object: Option<&Object>, applied: Option<String>) {
        if !matches!(target.kind, Kind::Job | Kind::OtherJob(_)) {
            return;
        }
        let names = target.kind.names();
        let read = object.and_then(placed_by_muster).and_then(|(metadata, mut whole)| {
            whole["metadata"]["annotations"][LAST_APPLIED] = applied.into();
            let conditions = whole["status"]["conditions"].as_array().cloned().unwrap_or_default();
            let clues = Clues::of(Carrier::of(names.api_version, names.kind)?, metadata, whole)?;
            Some(Owner { clues, version: metadata.resource_version.clone(), conditions, finding: None })
        });
        let owners = &mut self.groups.upstream.owners.all;
        let (old, new) = (replace(owners, target, read), owners.get_mut(target));
        let has_changed = old.as_ref().map(|it| &it.clues) != new.as_ref().map(|it| &it.clues);
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old.clues.uid() == new.clues.uid()) {
            new.finding = old.finding;
            self.outbox.touch(target.clone());
        }
        if has_changed {
            self.revisit_dependents(&target.key);
        }
    }

    /// Of a job whose pods were found by several rules, the first is told.
    fn note_finding(&mut self, job: Target, finding: Finding) {
        let Some(owner) = self.groups.upstream.owners.all.get_mut(&job) else { return };
        let is_news = match (&owner.finding, &finding) {
            (Some(Ok(old)), Ok(new)) => new < old,
            (old, _) => old.as_ref() != Some(&finding),
        };
        if is_news {
            owner.finding = Some(finding);
            self.outbox.touch(job);
        }
    }

    pub(crate) fn has_finding(&self, job: &Target) -> bool {
        self.groups.upstream.owners.all.get(job).is_some_and(|owner| owner.finding.is_some())
    }

    /// Other operators take the last of a job's conditions for its state, so only these kinds are told.
    pub(crate) fn finding_errand(&self, job: &Target) -> Option<Errand> {
        let is_told = ["Job", "JobSet"].contains(&job.kind.names().kind) && self.audience == Audience::Users;
        let owner = self.groups.upstream.owners.all.get(job).filter(|_| is_told)?;
        let (own, others): (Vec<&Value>, Vec<&Value>) = owner.conditions.iter().partition(|it| it["type"] == LINKED);
        let own: Vec<Condition> = own.into_iter().filter_map(|it| Condition::deserialize(it).ok()).collect();
        let own = json!(status::with_finding(&own, owner.finding.as_ref()?, self.now)?.first());
        let patch = if job.kind == Kind::Job {
            Patch::Strategic(json!({"metadata": {"uid": owner.clues.uid()}, "status": {"conditions": [own]}}))
        } else {
            let conditions: Vec<&Value> = others.into_iter().chain([&own]).collect();
            Patch::Merge(json!({"metadata": {"resourceVersion": owner.version}, "status": {"conditions": conditions}}))
        };
        Some(Errand { pause: STATUS_PERIOD, ..Errand::new(Urgency::Leisurely, Action::PatchStatus(patch)) })
    }
}

impl Owners {
    pub(super) fn withheld(&self, owner: &Target) -> &[Withheld] {
        self.all.get(owner).map_or(&[], |owner| &owner.clues.withheld)
    }

    fn await_group(&mut self, pod: &Key, root: &Target) {
        self.dependents.set(&root.key.name, &Kind::Pod.at(pod), true);
        self.names.entry(pod.clone()).or_default().push(root.key.name.to_string());
    }
}

/// An object with all its fields. Most Jobs are another scheduler's or a queue's, and are spared the conversion.
fn placed_by_muster(object: &Object) -> Option<(&ObjectMeta, Value)> {
    match object {
        Object::Job(job) => owner::may_have_clues(job).then(|| (&job.metadata, json!(job))),
        Object::Untyped(Kind::OtherJob(_), metadata, whole) => {
            meta::label(metadata, QUEUE_NAME).is_none().then(|| (&**metadata, whole.clone()))
        }
        _ => None,
    }
}
