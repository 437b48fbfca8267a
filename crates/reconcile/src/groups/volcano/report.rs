//! How a group stands: its phase, and what is written on it.

use muster_api::config::volcano::Action as Step;
use muster_api::volcano::{Phase, PodGroup};
use muster_engine::Reason;
use muster_translate::group::record::Record;
use muster_translate::group::rules::Rules;
use muster_translate::group::sum;
use muster_translate::pod::PodState;
use muster_translate::status::merge_patch;
use muster_translate::volcano::job::record::Cause;
use muster_translate::volcano::{group, status};
use muster_translate::wording::{GroupWait, is_about_quota};
use serde_json::json;

use super::{Face, Group};
use crate::groups::units::{Stage, Unit};
use crate::outbox::{Errand, Urgency};
use crate::upkeep::STATUS_PERIOD;
use crate::volcano::Share;
use crate::{Action, Audience, Key, Kind, Patch, Reconciler, Target};

impl Reconciler {
    fn phase(&self, group: &Group, face: &Face, rules: &Rules, bound: u32) -> Phase {
        let (finished, old) = (group.finished().count() as u32, face.progress.phase);
        let is_starting =
            group.lack.is_none() && group.minimum().all(|unit| unit.stage == Stage::Admitted && unit.reason.is_none());
        let is_short = group.minimum().any(|unit| unit.stage == Stage::Admitted && unit.reason.is_some());
        let has_run = matches!(old, Phase::Running | Phase::Unknown);
        let has_passed =
            |unit: &Unit| unit.stage == Stage::Admitted || unit.reason.as_ref().is_some_and(|why| !is_about_quota(why));
        let is_open = self.volcano.queues.standing(&rules.billing.queue).is_some_and(|queue| queue.bar.is_none());
        let is_waived = !self.volcano.settings.policy.actions.contains(&Step::Enqueue)
            || ((rules.min_resources == Default::default() || group.finished().any(|pod| pod.counts()))
                && !face.object().is_some_and(group::is_implicit));
        match () {
            () if group.members.is_empty() && (finished >= rules.min_pods || old == Phase::Completed) => {
                Phase::Completed
            }
            () if bound + finished >= rules.min_pods && !is_short => Phase::Running,
            () if has_run && (!self.is_settled(group) || (bound > 0 && is_starting && !group.is_delegated)) => old,
            () if bound > 0 && (has_run || !is_starting) => Phase::Unknown,
            () if old == Phase::Inqueue || group.is_delegated || (is_open && is_waived) => Phase::Inqueue,
            () if group.minimum().any(has_passed) => Phase::Inqueue,
            () => Phase::Pending,
        }
    }

    /// Works out a group's phase and counts, and has its Queues follow.
    pub(in crate::groups) fn count_volcano_group(&mut self, id: &Target, group: &Group) {
        let mut face = self.groups.volcano.faces.remove(&id.key).unwrap_or_default();
        let pods = group.members.keys().filter_map(|pod| Some(&self.pods.get(pod)?.facts));
        let bound: Vec<_> = pods.filter(|pod| matches!(pod.state, PodState::Bound(_))).collect();
        let running = bound.iter().filter(|pod| pod.member.as_ref().is_some_and(|member| member.is_running)).count();
        let succeeded = group.finished().filter(|pod| pod.has_succeeded).count();
        face.progress.counts = [running, succeeded, group.finished().count() - succeeded].map(|count| count as u32);
        let is_repairing =
            |unit: &Unit| unit.stage == Stage::Admitted && (unit.reason.is_some() || unit.vacant_since.is_some());
        face.progress.is_repairing = group.minimum().any(is_repairing);
        let phase =
            group.rules.as_ref().map(|rules| self.phase(group, &face, rules, bound.len() as u32)).unwrap_or_default();
        let queue = group.rules.as_ref().filter(|_| !group.is_delegated).map(|rules| &rules.billing.queue);
        let share = queue.map(|queue| Share {
            lineage: self.volcano.queues.standing(queue).map_or_else(|| vec![queue.clone()], |it| it.lineage.clone()),
            phase,
            allocated: sum(bound.iter().map(|pod| pod.request())),
            charged: sum(group.units.values().filter(|unit| unit.holds_quota()).map(|unit| &unit.bill)),
        });
        // Whether it wants a ticket depends on its phase.
        if std::mem::replace(&mut face.progress.phase, phase) != phase {
            self.groups.stale.insert(id.clone());
        }
        if share != face.share {
            self.recount_group(face.share.as_ref(), share.as_ref());
            face.share = share;
        }
        self.groups.volcano.faces.insert(id.key.clone(), face);
    }

    /// The engine tells of a wait for quota once, and whether more nodes would end it may change.
    pub(super) fn revisit_capped_groups(&mut self) {
        if !std::mem::take(&mut self.volcano.queues.has_moved) {
            return;
        }
        for (id, group) in self.groups.all.iter_mut().filter(|(id, _)| id.kind == Kind::PodGroup) {
            let Some(queue) = group.rules.as_ref().map(|rules| &rules.billing.queue) else { continue };
            for Unit { wait, bill, .. } in group.units.values_mut().filter(|unit| !unit.holds_quota()) {
                if wait.take_if(|(_, is_capped)| *is_capped != self.volcano.queues.cap(queue, bill).is_some()).is_some()
                {
                    self.groups.stale.insert(id.clone());
                }
            }
        }
    }

    /// What keeps every pod of a group from being placed, whatever the engine says.
    fn obstacle(&self, key: &Key, rules: Option<&Rules>) -> Option<GroupWait> {
        let Some(rules) = rules else {
            return Some(GroupWait::of_obstacle(format!("PodGroup {} does not exist", key.name)));
        };
        match self.volcano.queues.standing(&rules.billing.queue).map(|queue| queue.bar.as_ref()) {
            Some(None) => rules.obstacle.clone(),
            bar => Some(GroupWait::of_queue(&rules.billing.queue, bar.flatten())),
        }
    }

    pub(in crate::groups) fn report_volcano_group(&mut self, id: &Target, group: &mut Group) {
        let queue = group.rules.as_ref().map(|rules| rules.billing.queue.clone()).unwrap_or_default();
        let word = |this: &Self, unit: &Unit, reason: &Reason| {
            let cap = (!unit.holds_quota()).then(|| this.volcano.queues.cap(&queue, &unit.bill)).flatten();
            let wait = || GroupWait::of_reason(reason, &queue, cap.as_ref().filter(|_| is_about_quota(reason)));
            (!matches!(reason, Reason::Queue(_))).then(|| (wait(), cap.is_some()))
        };
        let review = self.review_group(id, group, self.obstacle(&id.key, group.rules.as_deref()), word);
        let face = self.face_mut(&id.key);
        // Pods that have failed count for the phase, and not for the minimum.
        let is_whole = matches!(face.progress.phase, Phase::Running | Phase::Completed)
            && group.minimum().all(|unit| unit.stage == Stage::Admitted)
            && (group.lack.is_none() || review.waiting == 0);
        let missing = group.lack.as_ref().map_or(0, |lack| lack.wanted - lack.present);
        let counts = [review.waiting, group.members.len() as u32].map(|count| count.saturating_add(missing));
        face.progress.wait = review.wait.filter(|_| !is_whole).map(|wait| (GroupWait::clone(&wait), counts));
        let overridden = face.stored.as_ref().filter(|_| group.is_delegated).map(|it| group::overridden(&it.spec));
        self.warn_of_caveats(id, group, overridden.unwrap_or_default());
        self.outbox.touch(id.clone());
        self.revisit_job_of_group(&id.key);
    }

    /// Whether a group is Unknown for want of room, and not only while its pods are being replaced.
    pub(crate) fn is_broken(&self, key: &Key) -> bool {
        let group = self.groups.all.get(&Kind::PodGroup.at(key));
        self.face(key).is_some_and(|face| face.progress.phase == Phase::Unknown)
            && group.is_some_and(|group| group.minimum().any(|unit| unit.reason.is_some()))
    }

    /// Why a group's minimum waits, as it is written on the group or else about to be.
    pub(crate) fn wait_of_group(&self, key: &Key) -> Option<Cause> {
        let face = self.face(key)?;
        let (wait, _) = face.progress.wait.as_ref()?;
        let mut conditions = face.stored.iter().flat_map(|stored| &stored.status).flat_map(|status| &status.conditions);
        match conditions.find(|each| each.type_ == "Unschedulable") {
            Some(written) => Some(Cause::new(&*written.reason, &*written.message)),
            None => (self.audience == Audience::Nobody).then(|| Cause::new(wait.reason, &*wait.explanation.message)),
        }
    }

    pub(crate) fn group_errand(&self, key: &Key) -> Option<Errand> {
        let (group, face) = self.groups.all.get(&Kind::PodGroup.at(key)).zip(self.face(key))?;
        let is_wanted =
            |object: &&PodGroup| object.metadata.deletion_timestamp.is_none() || !group.record.plans.is_empty();
        let object = face.object().filter(is_wanted).filter(|_| self.volcano.has_groups())?;
        let status = status::pod_group(object.status.as_ref(), &face.progress, self.prospect_of_group(group), self.now);
        let (record, recorded) = (self.record_of_group(group), Record::of(&object.metadata));
        // An operator that waits for Inqueue has created no pod yet.
        let is_awaited =
            object.phase() == Phase::Pending && face.progress.phase == Phase::Inqueue && !group::is_implicit(object);
        let is_awaited = is_awaited && (group.members.is_empty() || self.is_group_of_a_job(key));
        let is_urgent = is_awaited || (record.plans != recorded.plans && !record.plans.is_empty());
        if (object.status.as_ref() == Some(&status) && record == recorded)
            || (self.audience == Audience::Nobody && !is_urgent)
        {
            return None;
        }
        let metadata =
            json!({"resourceVersion": object.metadata.resource_version, "annotations": record.annotations()});
        let patch = json!({"metadata": metadata, "status": merge_patch(json!(object.status), json!(status))});
        let action = if face.stored.is_some() {
            Action::Patch(Patch::Merge(patch))
        } else {
            Action::Create(status::created(object, &patch))
        };
        Some(match is_urgent {
            true => Errand::new(Urgency::Urgent, action),
            false => Errand { pause: STATUS_PERIOD, ..Errand::new(Urgency::Leisurely, action) },
        })
    }
}
