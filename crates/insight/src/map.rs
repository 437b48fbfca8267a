//! Who has which nodes.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::{Name, Resources};
use muster_reconcile::{Case, Key, Kind, Reconciler, Target};
use muster_translate::amounts::accelerators_in;

use crate::model::*;
use crate::status::is_out_of_service;

const BETWEEN_DOMAINS: &str = " / ";

/// The map, and the jobs on each node.
pub(crate) fn draw(reconciler: &mut Reconciler, cases: &[Case]) -> (Map, BTreeMap<String, Vec<Subject>>) {
    let policy = reconciler.policy();
    let amount = |measure, resources: &Resources| match measure {
        Measure::Accelerators => accelerators_in(&policy, resources),
        Measure::Millicores => resources.get("cpu"),
    };
    let plots = reconciler.free_rooms().map(|(name, spec, _)| {
        let has_any = amount(Measure::Accelerators, &spec.allocatable) > 0;
        let measure = if has_any { Measure::Accelerators } else { Measure::Millicores };
        let (capacity, is_out_of_service) = (amount(measure, &spec.allocatable), is_out_of_service(spec));
        (name.clone(), Plot { name: name.to_string(), measure, capacity, shares: Vec::new(), is_out_of_service })
    });
    let mut plots: BTreeMap<Name, Plot> = plots.collect();
    let queues: BTreeMap<&Target, &Target> =
        cases.iter().filter_map(|case| Some((&case.subject, case.queue.as_ref()?))).collect();
    let (mut shares, mut residents) =
        (BTreeMap::<Target, BTreeMap<&Name, i64>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for (node, job, request) in reconciler.residents() {
        let of_its_namespace = || Kind::Namespace.at(&Key::global(&job.key.namespace));
        if let Some(taken) = plots.get(node).map(|plot| amount(plot.measure, &request)).filter(|taken| *taken > 0) {
            let team = queues.get(&job).map_or_else(of_its_namespace, |queue| Target::clone(queue));
            let share = shares.entry(team).or_default().entry(node).or_default();
            *share = share.saturating_add(taken);
        }
        residents.entry(node).or_default().insert(job);
    }
    for (team, nodes) in shares.values().enumerate() {
        for (node, share) in nodes {
            plots.get_mut(*node).into_iter().for_each(|plot| plot.shares.push((team, *share)));
        }
    }
    let mut racks = BTreeMap::<String, Vec<Plot>>::new();
    for (name, plot) in plots {
        racks.entry(reconciler.domains_of(&name).join(BETWEEN_DOMAINS)).or_default().push(plot);
    }
    let map = Map {
        teams: shares.keys().map(|team| Some(team.into())).collect(),
        racks: racks.into_iter().map(|(name, nodes)| Rack { name, nodes }).collect(),
    };
    let residents =
        residents.into_iter().map(|(node, jobs)| (node.to_string(), jobs.iter().map(Subject::from).collect()));
    (map, residents.collect())
}
