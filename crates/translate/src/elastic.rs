//! Jobs that change their size while they run. The pods that one adds are a gang of their own, its **growth**, until
//! they have quota and slots.

use muster_api::kueue::{self, PodSetAssignment, Workload};
use muster_engine::{Admission, Approach, GangSpec, Latitude, Setback, Sizing, SlotView, Total};

use crate::{admission, amounts, gang};

/// The pods that a gang has use for beyond its record, in the same flavors.
pub fn growth(spec: &GangSpec, workload: &Workload, record: &kueue::Admission, setback: Setback) -> Option<GangSpec> {
    let granted = |name: &str| {
        record.pod_set_assignments.iter().find(|it| it.name == name).map(|it| admission::granted(workload, it))
    };
    let mut growth = spec.clone();
    growth.root.edit(&|_| {}, &mut |set| {
        (set.count, set.sizing) = (set.count.saturating_sub(granted(&set.name).unwrap_or(set.count)), Sizing::Fixed)
    });
    growth.root.pod_sets().iter().find(|set| set.count > 0)?;
    let (latitude, pins) = (spec.terms.approach.latitude.min(Latitude::Defers), gang::pins(spec, record));
    growth.terms.approach =
        Approach { latitude, pins, setback, pacing: spec.terms.approach.pacing, ..Approach::default() };
    Some(growth)
}

/// Whether a Workload has shrunk, and its record is yet to.
pub fn is_shrinking(workload: &Workload) -> bool {
    let mut assignments = workload.assignments().iter();
    assignments.any(|it| workload.spec.pod_sets.iter().any(|set| set.name == it.name && Some(set.count) < it.count))
}

/// Gives back what the pod sets of a Workload have shrunk by.
pub fn shrink(record: &mut kueue::Admission, workload: &Workload) {
    for assignment in &mut record.pod_set_assignments {
        let (old, set) = (
            admission::granted(workload, assignment),
            workload.spec.pod_sets.iter().find(|it| it.name == assignment.name),
        );
        let Some(new) = set.map(|set| gang::count(set.count)).filter(|new| *new < old) else { continue };
        for (resource, usage) in &mut assignment.resource_usage {
            *usage = amounts::quantity(
                resource,
                Total::from(amounts::amount(resource, usage)) * Total::from(new) / Total::from(old),
            );
        }
        (assignment.count, assignment.topology_assignment) = (new.try_into().ok(), None);
    }
}

/// What a gang has with its growth, given the slots of both.
pub fn joined(
    mut own: Admission,
    (workload, record): (&Workload, &kueue::Admission),
    growth: &Admission,
    slots: &[SlotView],
) -> Admission {
    for grant in &mut own.pod_sets {
        let recorded = record.pod_set_assignments.iter().find(|it: &&PodSetAssignment| *it.name == *grant.name);
        let Some((recorded, more)) = recorded.zip(growth.grant(&grant.name)) else { continue };
        grant.count = admission::granted(workload, recorded).saturating_add(more.count);
        grant.nodes = slots.iter().filter(|slot| slot.pod_set == grant.name).map(|slot| slot.node.clone()).collect();
        if more.count > 0 {
            grant.charges = more.charges.clone();
        }
    }
    own
}
