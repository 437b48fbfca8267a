//! How each group of a tree stands, and what is written on it.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::upstream::link::Rule;
use muster_api::upstream::{Edition, GangObject};
use muster_engine::Name;
use muster_translate::group::lineup::{self, Cohesion, Mate};
use muster_translate::group::record::Record;
use muster_translate::group::tree::{Content, Outcome, Roster};
use muster_translate::pod::PodState;
use muster_translate::queue_status::Tally;
use muster_translate::upstream::status::{self, Stage, Standing};
use muster_translate::wording::GroupWait;
use serde_json::json;

use super::catalog::{gang_kind, id_of};
use super::{COMPOSITE, Face, POD_GROUP};
use crate::groups::Group;
use crate::outbox::{Errand, Urgency};
use crate::queues::Share;
use crate::upkeep::STATUS_PERIOD;
use crate::{Action, Audience, Key, Kind, Patch, Reconciler, Target};

impl Reconciler {
    pub(in crate::groups) fn report_tree(&mut self, id: &Target, group: &mut Group) {
        let mut face = self.groups.upstream.faces.remove(id).unwrap_or_default();
        let missing = || GroupWait::of_obstacle(format!("{} {} does not exist", gang_kind(id).name(), id.key.name));
        let obstacle = group.rules.as_ref().map_or_else(|| Some(missing()), |rules| rules.obstacle.clone());
        let queue = group.rules.as_ref().map(|rules| rules.billing.queue.clone()).unwrap_or_default();
        self.review_group(id, group, obstacle.clone(), |_, _, why| {
            Some((GroupWait::of_plain_reason(why, &queue), false))
        });
        self.warn_of_caveats(id, group, face.caveats.clone());
        let obstacle = obstacle.filter(|_| !group.is_delegated && (group.rules.is_some() || self.is_settled(group)));
        let otherwise = obstacle
            .map(|it| if face.is_invalid { Stage::Invalid(it.explanation.message) } else { Stage::Waiting(it) });
        let (mut stages, rules) = (self.stages(id, group, otherwise.as_ref()), rules_by_group(group));
        let (preempted, mut old) = (group.preempted.take(), std::mem::take(&mut face.standings));
        for object in self.groups.upstream.catalog.family(id) {
            let (stage, old) =
                (stages.remove(&object).unwrap_or_else(|| otherwise.clone()), old.remove(&object).unwrap_or_default());
            let disruption = preempted.clone().filter(|_| old.stage == Some(Stage::Placed)).or(old.disruption);
            let rule = rules.get(&object.key.name).copied().filter(|_| object.kind == POD_GROUP);
            let standing = Standing { disruption: disruption.filter(|_| stage != Some(Stage::Placed)), stage, rule };
            if rule.is_none() && self.groups.upstream.catalog.has_made(&object, None) {
                self.groups.upstream.unused.push(object.clone());
            }
            self.outbox.touch(self.object_of_group(&object));
            face.standings.insert(object, standing);
        }
        self.count_tree(id, group, &mut face);
        let trees = group.rules.iter().filter(|_| !group.members.is_empty()).flat_map(|rules| &rules.tree);
        let wanted: BTreeSet<Name> = trees.flat_map(|tree| tree.topologies()).map(|(name, _)| name).collect();
        self.release_topologies(&mut face, &wanted);
        self.groups.upstream.faces.insert(id.clone(), face);
    }

    /// How far each group has come, going by the pods that are on nodes. An `obstacle` is why any other is not.
    fn stages(&self, id: &Target, group: &Group, obstacle: Option<&Stage>) -> BTreeMap<Target, Option<Stage>> {
        let Some((rules, tree)) = group.rules.as_ref().and_then(|rules| Some((rules, rules.tree.as_ref()?))) else {
            return BTreeMap::new();
        };
        let is_bound = |key: &Key| self.pods.get(key).is_some_and(|pod| matches!(pod.facts.state, PodState::Bound(_)));
        let mates = group.members.iter().filter_map(|(key, it)| {
            Some(Mate {
                is_placed: is_bound(key) || (it.slot.is_some() && self.pods.is_expected(key)),
                ..self.mate(key, it)?
            })
        });
        let mut mates: Vec<Mate> = mates.collect();
        lineup::sort(&mut mates);
        let roster = Roster::new(tree, &self.needs(group, rules, Cohesion::Firm), &mates);
        let stage_of = |object: &Target, outcome| match outcome {
            Outcome::Placed => Some(Stage::Placed),
            Outcome::Over => Some(Stage::Over),
            _ if group.members.is_empty() && self.was_scheduled(object) => {
                self.is_settled(group).then_some(Stage::Over)
            }
            _ if obstacle.is_some() => obstacle.cloned(),
            Outcome::Lacking(lack) => self.is_settled(group).then(|| Stage::Waiting(GroupWait::of_lack(lack))),
            Outcome::Waiting(pod) => {
                let wait = group.members.get(&id.key.sibling(pod?))?.wait.as_deref();
                wait.cloned().map(Stage::Waiting)
            }
        };
        let stages = tree.branches().iter().enumerate().map(|(index, branch)| {
            let kind = if matches!(branch.content, Content::Pods(_)) { POD_GROUP } else { COMPOSITE };
            let object = kind.at(&id.key.sibling(&branch.name));
            let stage = stage_of(&object, roster.outcome(index));
            (object, stage)
        });
        stages.collect()
    }

    fn was_scheduled(&self, object: &Target) -> bool {
        matches!(self.groups.upstream.stored(object), Some((Kind::Upstream(edition, kind), it)) if status::was_scheduled(edition, kind, it))
    }

    /// Has the status of its LocalQueue and ClusterQueue follow.
    fn count_tree(&mut self, id: &Target, group: &Group, face: &mut Face) {
        let queues = face.queue.as_ref().zip(group.rules.as_ref()).filter(|_| !group.is_delegated);
        let share = queues.map(|(local, rules)| {
            let holders = group.units.values().filter(|unit| unit.holds_quota());
            let cluster = Some(&rules.billing.queue).filter(|name| !name.is_empty());
            let cluster = cluster.map(|name| Kind::ClusterQueue.at(&Key::global(name)));
            Share {
                queues: [Kind::LocalQueue.at(&id.key.sibling(local))].into_iter().chain(cluster).collect(),
                tally: Tally::of_group(holders.flat_map(|unit| &unit.grants), group.lane.is_some()),
            }
        });
        if share != face.share {
            self.recount(face.share.as_ref(), share.as_ref());
            face.share = share;
        }
    }

    /// A plan must be on record before its victims go. Otherwise the status comes first, as users wait for it.
    pub(crate) fn tree_errand(&self, target: &Target) -> Option<Errand> {
        let (upstream, id) = (&self.groups.upstream, id_of(target));
        let Kind::Upstream(edition, kind) = target.kind else { return None };
        let root = upstream.root_of(&id);
        let (group, face) = self.groups.all.get(&root).zip(upstream.faces.get(&root))?;
        if self.object_of_group(&id) != *target
            || !upstream.is_served(target.kind)
            || (edition != Edition::Muster && !face.has_had_pods)
        {
            return None;
        }
        let (stored, made) = (upstream.stored(&id).map(|(_, it)| it), upstream.catalog.made(&id).map(|(it, _)| it));
        let recorded = stored.map(|it| Record::of(it.metadata())).unwrap_or_default();
        let record = if id == root { self.record_of_group(group) } else { recorded.clone() };
        let urgency = if record.plans != recorded.plans && !record.plans.is_empty() {
            Urgency::Urgent
        } else {
            Urgency::Leisurely
        };
        if self.audience == Audience::Nobody && urgency == Urgency::Leisurely {
            return None;
        }
        let Some(stored) = stored else {
            let made = made.filter(|made| made.metadata.owner_references.is_some())?;
            return Some(Errand::new(urgency, Action::Create(status::created(made, &record))));
        };
        let version = &stored.metadata().resource_version;
        let prospect = self.prospect_of_group(group);
        let conditions =
            face.standings.get(&id).and_then(|it| status::conditions((edition, kind, stored), it, prospect, self.now));
        if let Some(conditions) = conditions.filter(|_| urgency == Urgency::Leisurely) {
            let patch = json!({"metadata": {"resourceVersion": version}, "status": {"conditions": conditions}});
            return Some(Errand {
                pause: STATUS_PERIOD / 4,
                ..Errand::new(urgency, Action::PatchStatus(Patch::Merge(patch)))
            });
        }
        let mut patch = json!({"metadata": {"resourceVersion": version, "annotations": record.annotations()}});
        let gangs = made.and_then(|made| made.spec.scheduling_policy.gang).zip(if let GangObject::Group(it) = stored {
            it.spec.scheduling_policy.gang
        } else {
            None
        });
        let resized = gangs.filter(|(wanted, stored)| wanted != stored);
        resized.inspect(|(gang, _)| patch["spec"] = json!({"schedulingPolicy": {"gang": gang}}));
        (record != recorded || resized.is_some()).then(|| Errand::new(urgency, Action::Patch(Patch::Merge(patch))))
    }
}

/// Of each PodGroup that has pods, the first rule that found any.
fn rules_by_group(group: &Group) -> BTreeMap<Name, Rule> {
    let mut rules = BTreeMap::new();
    for (name, rule) in
        group.members.values().filter_map(|member| Some((&member.facts.group, member.facts.link()?.rule)))
    {
        rules.entry(name.clone()).and_modify(|first: &mut Rule| *first = rule.min(*first)).or_insert(rule);
    }
    rules
}
