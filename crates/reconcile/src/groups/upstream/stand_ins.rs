//! Keeps room for the pods that a gang needs and that its operator creates only once others run.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::upstream::link::{Link, Rule};
use muster_translate::group::lineup::Cohesion;
use muster_translate::group::member::Dialect;
use muster_translate::group::tree::Roster;
use muster_translate::upstream::owner::Clues;
use muster_translate::upstream::phases::Withheld;

use crate::groups::Group;
use crate::{Key, Kind, Reconciler, Target};

/// As many as a job may have pods.
const MOST: u32 = 100_000;

/// The pods that an owner has in a tree.
#[derive(Default)]
struct Brood<'a> {
    /// How many are from each template.
    present: BTreeMap<String, u32>,
    /// The group of any that its templates do not name.
    link: Option<&'a Link>,
}

impl Reconciler {
    /// Brings the stand-ins of the trees that have changed up to date.
    pub(in crate::groups) fn supply_stand_ins(&mut self) {
        let upstream = &self.groups.upstream;
        if upstream.owners.phased.is_empty() && upstream.stand_ins.is_empty() {
            return;
        }
        for id in Vec::from_iter(self.groups.stale.iter().filter(|id| id.kind != Kind::PodGroup).cloned()) {
            let old = self.groups.upstream.stand_ins.remove(&id).unwrap_or_default();
            let wanted = self.groups.all.get(&id).map(|group| self.stand_ins(&id, group, &old)).unwrap_or_default();
            let new = wanted.iter().filter(|(pod, _)| !old.contains(pod)).filter_map(|(pod, (withheld, link))| {
                Some((pod.clone(), withheld.stand_in((&pod.namespace, &pod.name), link, &self.store)?))
            });
            let (new, kept) = (Vec::from_iter(new), BTreeSet::from_iter(wanted.into_keys()));
            old.difference(&kept).for_each(|pod| self.set_pod(pod, None));
            new.into_iter().for_each(|(pod, facts)| self.expect_pod(&pod, facts));
            self.groups.upstream.stand_ins.extend((!kept.is_empty()).then_some((id, kept)));
        }
        self.observe_pods();
    }

    fn broods<'a>(&'a self, group: &'a Group) -> BTreeMap<&'a Target, Brood<'a>> {
        let mut broods = BTreeMap::<_, Brood>::new();
        for (key, member) in group.members.iter().filter(|(_, member)| member.doom.is_none()) {
            let Some((owner, pod)) = self.groups.upstream.owners.phased.get(key).zip(self.pods.get(key)) else {
                continue;
            };
            let brood = broods.entry(owner).or_default();
            *brood.present.entry(Clues::template_of(&pod.facts).unwrap_or_default()).or_default() += 1;
            brood.link = brood.link.or(member.facts.link().filter(|link| link.rule == Rule::ControllerRef));
        }
        broods
    }

    /// Those that a tree needs for its minimum. None is added once it runs, as a pod may then be missing for having ended.
    fn stand_ins<'a>(
        &'a self,
        id: &Target,
        group: &'a Group,
        old: &BTreeSet<Key>,
    ) -> BTreeMap<Key, (&'a Withheld, &'a Link)> {
        let (broods, mut wanted) = (self.broods(group), BTreeMap::new());
        let rules = (!broods.is_empty()).then(|| self.reading(id)).flatten().map(|reading| reading.rules);
        let Some((rules, tree)) = rules.as_ref().and_then(|rules| Some((rules, rules.tree.as_ref()?))) else {
            return wanted;
        };
        let mut mates = self.mates(group);
        mates.retain(|mate| !old.contains(&id.key.sibling(mate.name)));
        let roster = Roster::new(tree, &self.needs(group, rules, Cohesion::Firm), &mates);
        let runs = mates.iter().any(|mate| mate.node.is_some());
        let before_a_restart = group.record.room_for.unwrap_or(MOST);
        let most = match () {
            () if !runs => MOST,
            () if self.has_recalled => old.len() as u32,
            () => before_a_restart.saturating_sub(mates.len() as u32),
        };
        let mut lacks = BTreeMap::new();
        for (owner, brood) in broods {
            for withheld in self.groups.upstream.owners.withheld(owner) {
                let is_here = |link: &&Link| self.group_named(Dialect::Upstream, &id.key.sibling(&link.group)) == *id;
                let Some(link) = withheld.link.as_ref().or(brood.link).filter(is_here) else { continue };
                let lack = lacks.entry(&link.group).or_insert_with(|| roster.shortfall(&link.group));
                let missing = withheld.missing(brood.present.get(&withheld.name).copied().unwrap_or(0));
                let count = missing.min(*lack).min(most.saturating_sub(wanted.len() as u32));
                *lack -= count;
                // No pod has a space in its name.
                let name = |index| id.key.sibling(&format!("{} {} {index}", owner.key.name, withheld.name));
                wanted.extend((0..count).map(|index| (name(index), (withheld, link))));
            }
        }
        wanted
    }
}
