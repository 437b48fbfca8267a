//! Keeps the cgroups as the policy wants them.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::colocation::Feature;

use crate::Error;
use crate::cgroup::{Group, Layout, Tree, Version};
use crate::policy::Uptime;
use crate::policy::limits::{self, Place, Setting, Treatment};
use crate::steward::Steward;
use crate::tenant::{Class, PodId, Tenant};

/// A container's quota, its pod's and their parent's can each be refused until the next is changed, as can a burst.
const PASSES: usize = 5;
/// For this long a pod that has no cgroup yet is looked for at every glance.
const EAGERNESS: Duration = Duration::from_secs(30);

/// Which pods to look at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sweep {
    /// All, since the kubelet or systemd may have put its own values back.
    All,
    /// Those that have changed or are about to start.
    News,
}

struct Record {
    /// The last that was carried out whole.
    treatment: Treatment,
    /// The containers that it was carried out for.
    containers: Vec<Option<String>>,
    since: Uptime,
}

#[derive(Default)]
pub struct Enforcer {
    records: BTreeMap<PodId, Record>,
}

/// Of a pod, or else of the node.
pub type Refusal = (Option<PodId>, Error);

impl Enforcer {
    /// Returns what the kernel refused.
    pub fn enforce(&mut self, now: Uptime, sweep: Sweep, tree: &Tree, steward: &Steward) -> Vec<Refusal> {
        self.records.retain(|pod, _| steward.tenant(pod).is_some());
        let cap = steward.best_effort_cap().map(limits::quota);
        let due = self.due(now, sweep, steward, cap.filter(|_| tree.version == Version::V1));
        if due.is_empty() && sweep == Sweep::News {
            return Vec::new();
        }
        let (layout, mut changes) = (tree.layout(), Vec::new());
        if let Some(parent) = layout.best_effort.as_ref().filter(|_| steward.supports(Feature::CpuThrottle)) {
            changes.push((None, tree.group(parent), Setting::Quota(cap)));
        }
        let mut found = Vec::new();
        for (tenant, treatment) in due {
            let before = self.records[&tenant.id].treatment;
            let Some(own) = changes_for(tenant, [before, treatment], (tree, &layout)) else { continue };
            changes.extend(own.into_iter().map(|(group, setting)| (Some(&tenant.id), group, setting)));
            found.push((tenant, treatment));
        }
        let refusals = carry_out(changes);
        for (tenant, treatment) in found {
            let Some(record) = self.records.get_mut(&tenant.id) else { continue };
            record.containers = container_ids(tenant).cloned().collect();
            if !refusals.iter().any(|(pod, _)| pod.as_ref() == Some(&tenant.id)) {
                record.treatment = treatment;
            }
        }
        refusals
    }

    fn due<'a>(
        &mut self,
        now: Uptime,
        sweep: Sweep,
        steward: &'a Steward,
        ceiling: Option<u64>,
    ) -> Vec<(&'a Tenant, Treatment)> {
        let due = steward.tenants().filter_map(|tenant| {
            let ceiling = ceiling.filter(|_| tenant.class == Class::BestEffort);
            let treatment = Treatment::new(tenant, steward.features(), steward.ratios_for(tenant), ceiling);
            if !self.records.contains_key(&tenant.id) {
                let record = Record { treatment: Treatment::default(), containers: Vec::new(), since: now };
                self.records.insert(tenant.id.clone(), record);
            }
            let record = self.records.get_mut(&tenant.id)?;
            let is_news = match record.containers.is_empty() {
                true => now < record.since + EAGERNESS,
                false => !container_ids(tenant).eq(&record.containers),
            };
            let is_untouched = treatment.is_none() && record.treatment.is_none();
            (!is_untouched && (sweep == Sweep::All || is_news)).then_some((tenant, treatment))
        });
        due.collect()
    }
}

fn container_ids(tenant: &Tenant) -> impl Iterator<Item = &Option<String>> {
    tenant.containers.iter().map(|container| &container.id)
}

/// `None` while the pod has no cgroup.
fn changes_for<'a>(
    tenant: &Tenant,
    [before, treatment]: [Treatment; 2],
    (tree, layout): (&'a Tree, &Layout),
) -> Option<Vec<(Group<'a>, Setting)>> {
    let path = layout.pods.get(&tenant.id)?;
    let pod = tree.group(path);
    let containers = pod.containers();
    let group = |place: Place| if let Place::Container(id) = place { containers(id) } else { Some(tree.group(path)) };
    let settings = treatment.settings(before, tenant, |place| group(place)?.quota());
    Some(settings.into_iter().filter_map(|(place, setting)| Some((group(place)?, setting))).collect())
}

/// Tries what was refused again for as long as that helps, as the right order depends on what the files say now.
fn carry_out(mut changes: Vec<(Option<&PodId>, Group, Setting)>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for _ in 0..PASSES {
        let tried = changes.len();
        refusals.clear();
        changes.retain(|(pod, group, setting)| {
            group.set(*setting).map_err(|error| refusals.push((pod.cloned(), error))).is_err()
        });
        if changes.len() == tried {
            break;
        }
    }
    refusals
}
