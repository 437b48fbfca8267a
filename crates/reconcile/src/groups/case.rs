//! How a group stands, for those who ask.

use muster_engine::{GangId, Reason, Time};
use muster_translate::group::lineup::Scope;
use muster_translate::group::sum;
use muster_translate::meta;
use muster_translate::pod::PodState;
use muster_translate::wording::{self, Explanation, GroupWait};

use super::Group;
use super::units::{Stage, Unit};
use crate::{Case, Key, Kind, Ousting, Phase, Reconciler, Target};

impl Reconciler {
    pub(crate) fn group_ids(&self) -> impl Iterator<Item = &Target> {
        self.groups.all.keys()
    }

    /// The tree that a group of the gang API is in.
    pub(crate) fn tree_of(&self, group: &Target) -> Target {
        self.groups.upstream.root_of(group)
    }

    /// `None` if its pods are those of a queued job.
    pub(crate) fn case_of_group(&self, id: &Target) -> Option<Case> {
        let group = self.groups.all.get(id).filter(|group| !group.is_delegated)?;
        let pods = || group.members.keys().filter_map(|pod| self.pods.get(pod));
        let nodes =
            Vec::from_iter(pods().filter_map(|pod| {
                if let PodState::Bound(node) = &pod.facts.state { Some(node.clone()) } else { None }
            }));
        let admitted = || group.units.iter().filter(|(_, unit)| unit.stage != Stage::Waiting);
        let phase = match () {
            () if admitted().any(|(_, unit)| unit.stage == Stage::Evicted && unit.scope == Scope::Minimum) => {
                Phase::Stopping
            }
            () if !nodes.is_empty() => Phase::Running,
            () if admitted().any(|(_, unit)| unit.scope == Scope::Minimum) => Phase::Ready,
            () if group.members.is_empty() && group.finished().next().is_some() => Phase::Ended,
            () => Phase::Waiting,
        };
        let waits = |(_, unit): &(&GangId, &Unit)| unit.stage == Stage::Waiting || unit.reason.is_some();
        let waiting = group.units.iter().filter(waits).min_by_key(|(_, unit)| &unit.scope);
        let started = admitted().filter(|_| phase > Phase::Ready).map(|(_, unit)| unit.since.0).min();
        let (local_queue, rules) = (self.groups.upstream.queue_of(id).cloned(), group.rules.as_ref());
        let kind = if id.kind == Kind::PodGroup { Kind::Queue } else { Kind::ClusterQueue };
        let queue = rules.map(|rules| &rules.billing.queue).filter(|name| !name.is_empty());
        Some(Case {
            cause: self.cause_of_group(id, group, waiting).filter(|_| phase != Phase::Ended),
            local_queue,
            queue: queue.map(|name| kind.at(&Key::global(name))),
            since: started.or(rules.map(|rules| rules.created)),
            waiting: waiting.map(|(gang, _)| *gang),
            admitted: admitted().map(|(gang, _)| *gang).collect(),
            size: (group.members.len() as u32, sum(group.members.values().map(|member| &member.shape.request))),
            nodes,
            eviction: self.ousting_of_group(id, group, started),
            ..Case::new(self.object_of_group(id), phase)
        })
    }

    fn cause_of_group(&self, id: &Target, group: &Group, waiting: Option<(&GangId, &Unit)>) -> Option<Explanation> {
        let Some(rules) = &group.rules else {
            let message = format!("{} {} does not exist", id.kind.names().kind, id.key.name);
            return Some(GroupWait::of_obstacle(message).explanation);
        };
        let word = |reason: Reason| match id.kind {
            Kind::PodGroup => GroupWait::of_reason(&wording::gist(&reason), &rules.billing.queue, None),
            _ => GroupWait::of_plain_reason(&wording::gist(&reason), &rules.billing.queue),
        };
        // What Volcano's Queues say is more to the point than what the engine makes of them.
        let of_a_unit = waiting.and_then(|(gang, unit)| match (&unit.wait, self.engine.latest_reason(*gang)) {
            (Some((wait, true)), _) | (Some((wait, _)), Some(Reason::Queue(_))) => Some(GroupWait::clone(wait)),
            (_, reason) => reason.map(word),
        });
        let of_a_pod = || group.members.values().find_map(|member| member.wait.as_deref().cloned());
        let wait = rules.obstacle.clone().or(of_a_unit).or_else(of_a_pod);
        wait.or_else(|| group.lack.as_ref().map(GroupWait::of_lack)).map(|wait| wait.explanation)
    }

    /// Volcano's groups record nothing of it.
    fn ousting_of_group(&self, id: &Target, group: &Group, started: Option<Time>) -> Option<Ousting> {
        let (subject, created) = (self.object_of_group(id), group.rules.as_ref().map(|rules| rules.created));
        if let Some(remembered) = self.last_ousting(&subject).filter(|it| it.at >= started.max(created)) {
            return Some(remembered.clone());
        }
        let conditions = &self.groups.upstream.stored(id)?.1.status()?.conditions;
        let found = conditions.iter().find(|it| it.type_ == "DisruptionTarget" && it.status == "True")?;
        Some(Ousting::told(subject, found.message.clone(), Some(meta::time(found.last_transition_time.0))))
    }
}
