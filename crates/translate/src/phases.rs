//! Phases that never overlap. The pods of one set lodge in the slots of a set that runs before or after it, so the
//! gang needs room and quota for its peak.

use std::sync::Arc;

use muster_engine::{Amount, Locality, Lock, Lodging, PodSet, PodShape, Resources};

use crate::jobs::Set;
use crate::seating::Row;

/// Some pods of one set in the slots of another.
struct Offer {
    guest: usize,
    host: usize,
    per_slot: u32,
    pods: u32,
    /// Summed over the resources, the part of the two sets' room that this saves.
    saving: f64,
}

/// Takes the best offer for as long as there is one. A host's slots grow to hold its lodgers.
pub(crate) fn share_slots(sets: &mut [PodSet], rows: &mut [Row], own: &[Option<&Set>]) {
    let precedes = |first: usize, second: usize| own[second].is_some_and(|set| set.staging.after.contains(&first));
    let is_fenced = |index: usize| own[index].is_some_and(|set| set.staging.fence.is_some());
    // Which pods of such a set have ended is not known, so it gives back its slots all at once.
    let settle = |set: &mut PodSet, slots: u32| set.count = if set.count == 0 { 0 } else { slots };
    (0..sets.len()).filter(|index| is_fenced(*index)).for_each(|index| settle(&mut sets[index], rows[index].count));
    let are_apart = |a: usize, b: usize| precedes(a, b) || precedes(b, a);
    let pairs = (0..sets.len()).flat_map(|guest| (0..own.len()).map(move |host| (guest, host)));
    // A set that had ended by the time of the admission has no slots to lend.
    let can_host = |guest, host: usize| precedes(guest, host) || (precedes(host, guest) && sets[host].count > 0);
    let mut pairs: Vec<_> =
        pairs.filter(|(guest, host)| can_host(*guest, *host) && !is_fenced(*guest) && !is_fenced(*host)).collect();
    let mut taken: Vec<Offer> = Vec::new();
    loop {
        let offers = pairs.iter().filter_map(|&(guest, host)| {
            let rivals = taken.iter().filter(|other| other.host == host && !are_apart(other.guest, guest));
            let idle = rows[host].count.saturating_sub(rivals.map(|other| other.pods.div_ceil(other.per_slot)).sum());
            offer((guest, host), sets, rows, idle)
        });
        // Of equals the later host is taken, as it keeps its own order of ranks to the end.
        let Some(best) = offers.max_by(|a, b| a.saving.total_cmp(&b.saving).then(a.host.cmp(&b.host))) else { return };
        let (lodger, slots) = (sets[best.guest].clone(), &mut sets[best.host]);
        let grown = |own: &Resources, lodgers: &Resources| own.max(&times(lodgers, best.per_slot));
        slots.shape = Arc::new(PodShape {
            request: grown(&slots.shape.request, &lodger.shape.request),
            ..PodShape::clone(&slots.shape)
        });
        slots.charge = grown(&slots.charge, &lodger.charge);
        slots.charge_if_covered = grown(&slots.charge_if_covered, &lodger.charge_if_covered);
        if precedes(best.host, best.guest) {
            settle(slots, rows[best.host].count);
            rows[best.host].outlasts_its_pods = true;
        }
        let (host, row) = (slots.name.clone(), &mut rows[best.guest]);
        (row.host, row.own_slots) = (Some(host.clone()), row.count - best.pods);
        sets[best.guest].lodging = Some(Lodging { host, per_slot: best.per_slot });
        settle(&mut sets[best.guest], row.own_slots);
        pairs.retain(|(guest, host)| *guest != best.guest && *guest != best.host && *host != best.guest);
        taken.push(best);
    }
}

fn times(each: &Resources, pods: u32) -> Resources {
    each.iter().map(|(name, amount)| (name.clone(), amount.saturating_mul(pods.into()))).collect()
}

/// `idle` is how many of the host's slots nobody else needs meanwhile.
fn offer((guest, host): (usize, usize), sets: &[PodSet], rows: &[Row], idle: u32) -> Option<Offer> {
    let (ours, theirs) = (&sets[guest].shape.request, &sets[host].shape.request);
    let (count, slots) = (rows[guest].count, rows[host].count);
    let per_slot = how_many_fit(ours, theirs).min(count.div_ceil(idle.max(1))).max(1);
    let pods = count.min(idle.saturating_mul(per_slot));
    let saved = |ours: &Resources, theirs: &Resources| {
        let each = ours.iter().filter(|(_, amount)| *amount > 0).map(|(name, amount)| {
            let [ours, theirs, count, slots, pods, per_slot] =
                [amount, theirs.get(name), count.into(), slots.into(), pods.into(), per_slot.into()]
                    .map(|each: Amount| each as f64);
            (ours * pods - (ours * per_slot - theirs).max(0.0) * slots) / (ours * count + theirs * slots)
        });
        each.map(|part| (part >= 0.0).then_some(part)).sum::<Option<f64>>()
    };
    // The count of pods alone is not worth a place in another's slots.
    let without_pods: Resources = ours
        .iter()
        .filter(|(name, _)| &***name != crate::amounts::PODS)
        .map(|(name, amount)| (name.clone(), amount))
        .collect();
    let saving = saved(&without_pods, theirs).filter(|saving| *saving > 0.0)?;
    saved(&sets[guest].charge, &sets[host].charge)?;
    suits(&sets[guest], &sets[host]).then_some(Offer { guest, host, per_slot, pods, saving })
}

/// Devices decide where there are any. A slot that grew in them might fit no node.
fn how_many_fit(pod: &Resources, slot: &Resources) -> u32 {
    let ratios = |is_device: bool| {
        let asked = pod.iter().filter(|(name, amount)| *amount > 0 && name.contains('/') == is_device);
        let shared = asked.filter(|(name, _)| is_device || (slot.get(name) > 0 && &***name != crate::amounts::PODS));
        shared.map(|(name, amount)| slot.get(name) / amount).min()
    };
    ratios(true).or_else(|| ratios(false)).map_or(1, |pods| pods.try_into().unwrap_or(u32::MAX))
}

/// Whether a guest's pod can run wherever the host's can.
fn suits(guest: &PodSet, host: &PodSet) -> bool {
    let (ours, theirs) = (&guest.shape, &host.shape);
    let is_as_confined =
        matches!(guest.locality, Locality::Default | Locality::Anywhere) || guest.locality == host.locality;
    let takes_its_nodes = theirs.nodes.selector.contains(&ours.nodes.selector)
        && ours.nodes.name.is_none()
        && (ours.nodes.affinity.is_none() || ours.nodes.affinity == theirs.nodes.affinity)
        && ours.nodes.volumes.iter().all(|terms| theirs.nodes.volumes.contains(terms))
        && theirs.nodes.tolerations.iter().all(|each| ours.nodes.tolerations.contains(each));
    let has_no_rules = [ours, theirs].iter().all(|shape| shape.peers == Default::default() && shape.blocker.is_none());
    let shares_its_claims = ours.wants.iter().all(|want| want.shared.is_some() && theirs.wants.contains(want));
    let shares_its_locks =
        ours.locks.iter().all(|lock| matches!(lock, Lock::Attachment { .. }) && theirs.locks.contains(lock));
    is_as_confined
        && guest.slices.is_empty()
        && takes_its_nodes
        && has_no_rules
        && shares_its_locks
        && shares_its_claims
}
