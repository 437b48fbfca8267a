//! How a group stands: its phase, why its pods wait, and what is written on it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use muster_api::config::volcano::Action as Step;
use muster_api::volcano::Phase;
use muster_engine::{Misfit, Reason};
use muster_translate::pod::PodState;
use muster_translate::status::merge_patch;
use muster_translate::volcano::group::{self, Rules};
use muster_translate::volcano::job::record::Cause;
use muster_translate::volcano::lineup::Scope;
use muster_translate::volcano::status::{self, Record};
use muster_translate::volcano::sum;
use muster_translate::wording::{GroupWait, caveats};
use serde_json::json;

use super::Group;
use super::units::{Stage, Unit};
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::queues::STATUS_PERIOD;
use crate::volcano::queues::Share;
use crate::{Action, Audience, Key, Kind, Patch, Reconciler};

/// Pods come one by one, and go before they are known to have ended. So a lack of them is told only once it has lasted.
const SETTLING: Duration = Duration::from_secs(1);

fn is_about_quota(reason: &Reason) -> bool {
    match reason {
        Reason::Unfit(all) => {
            all.first().is_some_and(|each| matches!(each.misfit, Misfit::Quota { .. } | Misfit::AboveMaximum { .. }))
        }
        other => matches!(
            other,
            Reason::Queue(_) | Reason::Behind { .. } | Reason::Uncovered { .. } | Reason::Reserved { .. }
        ),
    }
}

impl Group {
    /// The units of its minimum, one that waits first.
    fn minimum(&self) -> impl Iterator<Item = &Unit> {
        self.units.values().rev().filter(|unit| unit.scope <= Scope::Minimum && unit.stage <= Stage::Admitted)
    }
}

impl Reconciler {
    fn is_settled(&self, group: &Group) -> bool {
        group.stirred_at + SETTLING <= self.now
    }

    fn phase(&self, group: &Group, rules: &Rules, bound: u32) -> Phase {
        let (finished, old) = (group.finished().count() as u32, group.progress.phase);
        let is_starting =
            group.lack.is_none() && group.minimum().all(|unit| unit.stage == Stage::Admitted && unit.reason.is_none());
        let is_short = group.minimum().any(|unit| unit.stage == Stage::Admitted && unit.reason.is_some());
        let has_run = matches!(old, Phase::Running | Phase::Unknown);
        let has_passed =
            |unit: &Unit| unit.stage == Stage::Admitted || unit.reason.as_ref().is_some_and(|why| !is_about_quota(why));
        let is_open = self.volcano.queues.standing(&rules.queue).is_some_and(|queue| queue.bar.is_none());
        let is_waived = !self.volcano.settings.policy.actions.contains(&Step::Enqueue)
            || ((rules.min_resources == Default::default() || group.finished().any(|pod| pod.counts()))
                && !group.object().is_some_and(group::is_implicit));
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
    pub(super) fn count_group(&mut self, key: &Key, group: &mut Group, rules: Option<&Rules>) {
        let pods = group.members.keys().filter_map(|pod| Some(&self.pods.get(pod)?.facts));
        let bound: Vec<_> = pods.filter(|pod| matches!(pod.state, PodState::Bound(_))).collect();
        let running = bound.iter().filter(|pod| pod.member.as_ref().is_some_and(|member| member.is_running)).count();
        let succeeded = group.finished().filter(|pod| pod.has_succeeded).count();
        group.progress.counts = [running, succeeded, group.finished().count() - succeeded].map(|count| count as u32);
        let is_repairing =
            |unit: &Unit| unit.stage == Stage::Admitted && (unit.reason.is_some() || unit.vacant_since.is_some());
        let is_repairing = group.minimum().any(is_repairing);
        group.progress.is_repairing = is_repairing;
        let phase = rules.map(|rules| self.phase(group, rules, bound.len() as u32)).unwrap_or_default();
        let share = rules.filter(|_| !group.is_delegated).map(|rules| Share {
            lineage: self
                .volcano
                .queues
                .standing(&rules.queue)
                .map_or_else(|| vec![rules.queue.clone()], |it| it.lineage.clone()),
            phase,
            allocated: sum(bound.iter().map(|pod| pod.request())),
            charged: sum(group.units.values().filter(|unit| unit.stage != Stage::Waiting).map(|unit| &unit.bill)),
        });
        // Whether it wants a ticket depends on its phase.
        if std::mem::replace(&mut group.progress.phase, phase) != phase {
            self.revisit_group(key);
        }
        if share != group.share {
            self.recount_group(group.share.as_ref(), share.as_ref());
            group.share = share;
        }
    }

    /// The engine tells of a wait for quota once, and whether more nodes would end it may change.
    pub(super) fn revisit_capped_groups(&mut self) {
        if !std::mem::take(&mut self.volcano.queues.has_moved) {
            return;
        }
        for (key, group) in &mut self.volcano.groups.all {
            let Some(queue) = group.share.as_ref().and_then(|share| share.lineage.first()) else { continue };
            for Unit { wait, bill, .. } in group.units.values_mut().filter(|unit| unit.stage == Stage::Waiting) {
                if wait.take_if(|(_, is_capped)| *is_capped != self.volcano.queues.cap(queue, bill).is_some()).is_some()
                {
                    self.volcano.groups.stale.insert(key.clone());
                }
            }
        }
    }

    /// What keeps every pod of a group from being placed, whatever the engine says.
    fn obstacle(&self, key: &Key, rules: Option<&Rules>) -> Option<GroupWait> {
        let Some(rules) = rules else {
            return Some(GroupWait::of_obstacle(format!("PodGroup {} does not exist", key.name)));
        };
        match self.volcano.queues.standing(&rules.queue).map(|queue| queue.bar.as_ref()) {
            Some(None) => rules.obstacle.clone().map(GroupWait::of_obstacle),
            bar => Some(GroupWait::of_queue(&rules.queue, bar.flatten())),
        }
    }

    pub(super) fn review_group(&mut self, key: &Key, group: &mut Group, rules: Option<&Rules>) {
        let (queue, is_settled) = (rules.map_or("", |rules| &rules.queue), self.is_settled(group));
        for unit in group.units.values_mut().filter(|unit| unit.wait.is_none()) {
            let Some(reason) = unit.reason.as_ref().filter(|reason| !matches!(reason, Reason::Queue(_))) else {
                continue;
            };
            let cap = (unit.stage == Stage::Waiting).then(|| self.volcano.queues.cap(queue, &unit.bill)).flatten();
            let wait = GroupWait::of_reason(reason, queue, cap.as_ref().filter(|_| is_about_quota(reason)));
            unit.wait = Some((Arc::new(wait), cap.is_some()));
        }
        let obstacle =
            self.obstacle(key, rules).filter(|_| !group.is_delegated && (is_settled || rules.is_some())).map(Arc::new);
        let wait_of = |unit: &Unit| unit.wait.as_ref().map(|(wait, _)| wait.clone());
        let of_lack =
            |lack: &Option<_>| lack.as_ref().filter(|_| is_settled).map(|lack| Arc::new(GroupWait::of_lack(lack)));
        let of_minimum = group.minimum().find_map(wait_of).or_else(|| of_lack(&group.lack));
        let mut waiting = 0;
        for (pod, member) in group.members.iter_mut().filter(|(_, member)| !member.is_of_a_job) {
            let is_pending = self.pods.get(pod).is_some_and(|pod| pod.node().is_none());
            let own = member.seat.as_ref().and_then(|seat| group.units.get(&seat.gang)).map(wait_of);
            let wait = || {
                obstacle.clone().or_else(|| own.unwrap_or_else(|| of_lack(&member.lack).or_else(|| of_minimum.clone())))
            };
            let wait = is_pending.then(wait).flatten();
            waiting += u32::from(is_pending);
            if std::mem::replace(&mut member.wait, wait) != member.wait {
                self.outbox.touch(Kind::Pod.at(pod));
            }
        }
        // Pods that have failed count for the phase, and not for the minimum.
        let is_whole = matches!(group.progress.phase, Phase::Running | Phase::Completed)
            && group.minimum().all(|unit| unit.stage == Stage::Admitted)
            && (group.lack.is_none() || waiting == 0);
        let (all, missing) =
            (group.members.len() as u32, group.lack.as_ref().map_or(0, |lack| lack.wanted - lack.present));
        let wait = obstacle.or(of_minimum).filter(|_| !is_whole);
        group.progress.wait =
            wait.map(|wait| (GroupWait::clone(&wait), [waiting, all].map(|count| count.saturating_add(missing))));
        group.record.set_plans(
            group
                .units
                .values()
                .filter_map(|unit| Some((unit.plan.as_ref()?, &unit.scope)))
                .map(|(plan, scope)| (scope.name(), plan)),
        );
        if !is_settled {
            self.outbox.remind(group.stirred_at + SETTLING, Kind::PodGroup.at(key));
        }
        rules.into_iter().for_each(|rules| self.warn_of_caveats(group, rules));
    }

    fn warn_of_caveats(&mut self, group: &mut Group, rules: &Rules) {
        let Some(stored) = &group.stored else { return };
        let of_pods = group.members.keys().filter_map(|pod| self.pods.get(pod)?.facts.member.as_ref());
        let mut all: BTreeSet<String> =
            of_pods.flat_map(|member| &member.unsupported).map(ToString::to_string).collect();
        all.extend(rules.unsupported.iter().cloned().chain(rules.faults.iter().map(ToString::to_string)));
        all.extend(group.is_delegated.then(|| group::overridden(&stored.spec)).into_iter().flatten());
        let news: Vec<String> = all.into_iter().filter(|each| !group.caveats.contains(each)).collect();
        if !news.is_empty() {
            let message = format!("It is in force{}", caveats(&news));
            self.journal
                .record(Note::new(Kind::PodGroup, &stored.metadata, Tone::Warning, "Unsupported", message), self.now);
            group.caveats.extend(news);
        }
    }

    /// Whether a group is Unknown for want of room, and not only while its pods are being replaced.
    pub(in crate::volcano) fn is_broken(&self, key: &Key) -> bool {
        let group = self.volcano.groups.all.get(key);
        group.is_some_and(|group| {
            group.progress.phase == Phase::Unknown && group.minimum().any(|unit| unit.reason.is_some())
        })
    }

    /// Why a group's minimum waits, as it is written on the group or else about to be.
    pub(in crate::volcano) fn wait_of_group(&self, key: &Key) -> Option<Cause> {
        let group = self.volcano.groups.all.get(key)?;
        let (wait, _) = group.progress.wait.as_ref()?;
        let mut conditions =
            group.stored.iter().flat_map(|stored| &stored.status).flat_map(|status| &status.conditions);
        match conditions.find(|each| each.type_ == "Unschedulable") {
            Some(written) => Some(Cause::new(&*written.reason, &*written.message)),
            None => (self.audience == Audience::Nobody).then(|| Cause::new(wait.reason, &*wait.explanation.message)),
        }
    }

    pub(crate) fn group_errand(&self, key: &Key) -> Option<Errand> {
        let group = self.volcano.groups.all.get(key).filter(|_| self.volcano.has_groups())?;
        let object = group
            .object()
            .filter(|object| object.metadata.deletion_timestamp.is_none() || !group.record.plans.is_empty())?;
        let record = Record {
            head: group.record.head.filter(|since| self.head_is_due(*since) <= self.now),
            ..group.record.clone()
        };
        let waiting = group.units.iter().find(|(_, unit)| unit.scope <= Scope::Minimum && unit.stage == Stage::Waiting);
        let prospect = waiting.map(|(gang, _)| self.engine.prospect(*gang));
        let status = status::pod_group(object.status.as_ref(), &group.progress, prospect, self.now);
        let recorded = Record::of(object);
        // An operator that waits for Inqueue has created no pod yet.
        let is_awaited =
            object.phase() == Phase::Pending && group.progress.phase == Phase::Inqueue && !group::is_implicit(object);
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
        let action = if group.stored.is_some() {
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
