//! Words how far the nodes fall short.

use muster_api::text::counted;
use muster_engine::{Exclusion, Shortfall, Total};

use super::{amount_of, list};
use crate::amounts::PODS;
use crate::node::{CORDONED, NOT_READY, UNREACHABLE};

/// A message names at most this many causes, those of the most nodes.
const CAUSES: usize = 8;

/// `domains` is what those are called.
pub(super) fn shortfall(shortfall: &Shortfall, domains: &str) -> String {
    let Shortfall { request, wanted, found, level, domain, slices, nodes, excluded, .. } = shortfall;
    let each = request.iter().filter(|(name, amount)| *amount > 0 && &***name != PODS);
    let each: Vec<String> = each.map(|(name, amount)| amount_of(name, Total::from(amount))).collect();
    let mut need = format!("it needs room for {}", counted(*wanted, "pod"));
    if !each.is_empty() {
        need += &format!(" of {}", list(&each));
    }
    if let Some(level) = level {
        need += &format!(" in one {level}");
    }
    for slice in slices {
        need += &format!(", each {} in one {}", slice.size, slice.level);
    }
    let outcome = match (level, domain) {
        (Some(_), Some(domain)) => format!(", and the best, {domain}, has room for {found}"),
        (Some(_), None) => ", and none has room for any".to_owned(),
        (None, _) => format!(", and there is room for {found}"),
    };
    let mut causes: Vec<_> = excluded.iter().collect();
    causes.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
    let causes: Vec<String> =
        causes.iter().take(CAUSES).map(|(cause, nodes)| format!("{nodes} {}", exclusion(cause, domains))).collect();
    match (nodes, &causes[..]) {
        (0, _) => format!("{need}, and the cluster has no nodes"),
        (_, []) => format!("{need}{outcome}"),
        _ => {
            let then = if *found > 0 { "then, " } else { "" };
            format!("{need}{outcome} ({then}of {}: {})", counted(*nodes, "node"), causes.join("; "))
        }
    }
}

/// Follows a number of nodes.
pub(super) fn exclusion(exclusion: &Exclusion, domains: &str) -> String {
    let text = match exclusion {
        Exclusion::Flavor => "not in the flavor",
        Exclusion::Topology => "without the topology's labels",
        Exclusion::Queue => "outside the queue's node groups",
        Exclusion::Domain => return format!("outside the {domains} that it may use"),
        Exclusion::NodeName => "not named by nodeName",
        Exclusion::NodeSelector => "not matching the node selector",
        Exclusion::NodeAffinity => "not matching the node affinity",
        Exclusion::VolumeAffinity => "out of a volume's reach",
        Exclusion::Taint(key) => match &**key {
            CORDONED => "cordoned",
            NOT_READY => "not ready",
            UNREACHABLE => "unreachable",
            _ => return format!("with the untolerated taint {key}"),
        },
        Exclusion::Insufficient(resource) if &**resource == PODS => "at the limit of pods",
        Exclusion::Insufficient(resource) => return format!("with too little {resource} left"),
        Exclusion::HostPort(port) => return format!("with host port {port} taken"),
        Exclusion::VolumeInUse => "barred by a volume that another pod uses",
        Exclusion::AttachLimit => "at the limit of attached volumes",
        Exclusion::Unmet(want, shortage) => return super::claims::unmet(want, shortage),
        Exclusion::PodAffinity => "barred by its pod affinity",
        Exclusion::PodAntiAffinity => "barred by its pod anti-affinity",
        Exclusion::OthersAntiAffinity => "barred by another pod's anti-affinity",
        Exclusion::Spread => "barred by its topology spread constraints",
    };
    text.to_owned()
}
