//! Keeps the cgroups as the policy wants them.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Error;
use crate::cgroup::{Group, Layout, Tree, Version};
use crate::policy::Uptime;
use crate::policy::limits::{self, Place, Setting, Treatment};
use crate::steward::Steward;
use crate::tenant::{Class, Container, PodId, Tenant};

/// A container's quota, its pod's and their parent's can each be refused until the next is changed, as can a burst.
const PASSES: usize = 5;
/// For this long after a change, a cgroup that is not there yet is looked for every time.
const EAGERNESS: Duration = Duration::from_secs(30);
/// The kubelet or systemd may put its own values back. Looking more often would be most of the agent's work.
const RECHECK: Duration = Duration::from_secs(30);

/// At a time. A mount that is read-only refuses every pod alike.
const MOST_TOLD: usize = 8;

/// The work on one pod, or on the parent of the BestEffort ones.
#[derive(Default)]
struct Record<T> {
    wanted: T,
    /// All that may have been written and not undone.
    done: T,
    changed_at: Uptime,
    due: Uptime,
    refusals: Vec<String>,
}

impl<T: Clone + PartialEq> Record<T> {
    fn want(&mut self, now: Uptime, wanted: T) {
        if self.wanted != wanted {
            (self.wanted, self.changed_at, self.due) = (wanted, now, now);
        }
    }

    /// Returns the first refusal that is news. `both` adds what was wanted to what was done, if some of it failed.
    fn close(&mut self, now: Uptime, was_found: bool, refusals: Vec<String>, both: fn(T, T) -> T) -> Option<String> {
        self.due = if !was_found && now < self.changed_at + EAGERNESS { now } else { now + RECHECK };
        self.done =
            if refusals.is_empty() { self.wanted.clone() } else { both(self.wanted.clone(), self.done.clone()) };
        let old = std::mem::replace(&mut self.refusals, refusals);
        self.refusals.iter().find(|refusal| !old.contains(refusal)).cloned()
    }
}

#[derive(Default)]
pub struct Enforcer {
    pods: BTreeMap<PodId, (Record<Treatment>, Vec<Container>)>,
    /// The quota of the BestEffort pods, once that is the agent's business.
    cap: Option<Record<Option<u64>>>,
}

/// What the kernel refused.
#[derive(Default)]
pub struct Refusals {
    pub count: usize,
    /// What it did not refuse the last time too, of a pod or else of the parent.
    pub news: Vec<(Option<PodId>, String)>,
}

/// A pod, or else the parent.
type Subject<'a> = Option<&'a PodId>;

impl Enforcer {
    /// Does what is due.
    pub fn enforce(&mut self, now: Uptime, tree: &Tree, steward: &Steward) -> Refusals {
        let cap = steward.best_effort_cap().map(limits::quota);
        if cap.is_some() || (self.cap.is_none() && steward.found_a_throttle()) {
            // Until it has been written to, it may have any cap.
            self.cap.get_or_insert_with(|| Record { done: Some(0), ..Record::default() });
        }
        self.cap.iter_mut().for_each(|record| record.want(now, cap));
        let is_cap_due = self.cap.as_ref().is_some_and(|it| now >= it.due && it.wanted.or(it.done).is_some());
        let due = self.due(now, steward, cap.filter(|_| tree.version == Version::V1));
        if due.is_empty() && !is_cap_due {
            return Refusals::default();
        }

        let (layout, mut changes, mut subjects) = (tree.layout(), Vec::new(), Vec::new());
        if is_cap_due {
            changes.extend(layout.best_effort.iter().map(|parent| (None, tree.group(parent), Setting::Quota(cap))));
            subjects.push((None, true));
        }
        for tenant in due {
            let (Record { done, wanted, .. }, _) = self.pods[&tenant.id];
            let (own, was_found) = changes_for(tenant, [done, wanted], (tree, &layout)).unwrap_or_default();
            changes.extend(own.into_iter().map(|(group, setting)| (Some(&tenant.id), group, setting)));
            subjects.push((Some(&tenant.id), was_found));
        }
        let (refusals, mut news) = (carry_out(changes), Vec::new());
        for (subject, was_found) in subjects {
            let own =
                refusals.iter().filter(|(each, _)| *each == subject).map(|(_, error)| error.to_string()).collect();
            let own = match subject {
                Some(pod) => self.pods.get_mut(pod).map(|(record, _)| record.close(now, was_found, own, Treatment::or)),
                None => self.cap.as_mut().map(|record| record.close(now, was_found, own, Option::or)),
            };
            news.extend(own.flatten().map(|refusal| (subject.cloned(), refusal)));
        }
        news.truncate(MOST_TOLD);
        Refusals { count: refusals.len(), news }
    }

    fn due<'a>(&mut self, now: Uptime, steward: &'a Steward, ceiling: Option<u64>) -> Vec<&'a Tenant> {
        self.pods.retain(|pod, _| steward.tenant(pod).is_some());
        let is_due = |tenant: &&Tenant| {
            let (record, containers) = self.pods.entry(tenant.id.clone()).or_default();
            let ceiling = ceiling.filter(|_| tenant.class == Class::BestEffort);
            record.want(now, Treatment::new(tenant, steward.features(), steward.ratios_for(tenant), ceiling));
            if *containers != tenant.containers {
                (*containers, record.changed_at, record.due) = (tenant.containers.clone(), now, now);
            }
            now >= record.due && !(record.wanted.is_none() && record.done.is_none())
        };
        steward.tenants().filter(is_due).collect()
    }
}

/// `None` while the pod has no cgroup. It also tells whether each container with an id has one.
fn changes_for<'a>(
    tenant: &Tenant,
    [before, treatment]: [Treatment; 2],
    (tree, layout): (&'a Tree, &Layout),
) -> Option<(Vec<(Group<'a>, Setting)>, bool)> {
    let path = layout.pods.get(&tenant.id)?;
    let pod = tree.group(path);
    let containers = pod.containers();
    let group = |place: Place| if let Place::Container(id) = place { containers(id) } else { Some(tree.group(path)) };
    let settings = treatment.settings(before, tenant, |place| group(place)?.quota());
    let is_whole = settings.iter().all(|(place, _)| group(*place).is_some());
    Some((settings.into_iter().filter_map(|(place, setting)| Some((group(place)?, setting))).collect(), is_whole))
}

/// Tries what was refused again for as long as that helps, as the right order depends on what the files say now.
fn carry_out<'a>(mut changes: Vec<(Subject<'a>, Group, Setting)>) -> Vec<(Subject<'a>, Error)> {
    let mut refusals = Vec::new();
    for _ in 0..PASSES {
        let tried = changes.len();
        refusals.clear();
        changes
            .retain(|(pod, group, setting)| group.set(*setting).map_err(|error| refusals.push((*pod, error))).is_err());
        if changes.len() == tried {
            break;
        }
    }
    refusals
}
