//! Words for those who ask about one job.

use muster_engine::{Exclusion, Ground, Misfit, Peril, Reason, Targets};

use super::{clock, room};

/// A reason without what is better shown in tables: the other flavors, and the nodes that each filter removed.
pub fn gist(reason: &Reason) -> Reason {
    let mut gist = reason.clone();
    let closest = match &mut gist {
        Reason::Unfit(all) => {
            all.truncate(1);
            all.first_mut()
        }
        Reason::Repairing { cause, .. } | Reason::Stranded { cause, .. } | Reason::AwaitingNodes { cause, .. } => {
            Some(&mut **cause)
        }
        _ => None,
    };
    if let Some(Misfit::Room(shortfall)) = closest.map(|rejection| &mut rejection.misfit) {
        shortfall.excluded.clear();
    }
    gist
}

/// What follows a number of nodes that take no pod.
pub fn filter(exclusion: &Exclusion) -> String {
    room::exclusion(exclusion, "topology domains")
}

/// A sentence on who could evict a job.
pub fn peril(peril: Peril) -> String {
    match peril {
        Peril::Sheltered => "It is marked as never to be preempted".to_owned(),
        Peril::ProtectedUntil(time) => format!("Nothing preempts it before {}", clock(time)),
        Peril::Within(Targets::Nobody) => "No job of its queue may preempt it".to_owned(),
        Peril::Within(Targets::Lower) => "A job of higher priority in its queue may preempt it".to_owned(),
        Peril::Within(Targets::LowerOrNewer) => {
            "A job of its queue may preempt it, if that has a higher priority, or the same and is older".to_owned()
        }
        Peril::Within(Targets::Anybody) => "Any job of its queue may preempt it".to_owned(),
        Peril::Reclaim => "Its queue uses quota that other queues own, and they may take that back".to_owned(),
        Peril::Overrun(time) => {
            format!("It uses room held for another job, and may be preempted after {}", clock(time))
        }
    }
}

/// The same for a job that names no queue.
pub fn peril_in_no_queue(it: Peril) -> String {
    match it {
        Peril::Within(Targets::Lower) => {
            "A job of higher priority that is in no queue either may preempt it".to_owned()
        }
        other => peril(other),
    }
}

/// Why a victim could be preempted.
pub fn ground(ground: Ground) -> &'static str {
    match ground {
        Ground::Precedence => "The other job has a higher priority, or the same and is ahead of it in their queue",
        Ground::Reclaim => "Its queue had borrowed quota that the other job's queue took back",
        Ground::ReclaimWhileBorrowing => "Both queues borrowed quota, and the other job has the higher priority",
        Ground::FairShare => "Its queue had a larger share of the borrowed quota than the other job's",
        Ground::Overrun => "It ran past its expected time, in room that was held for the other job",
    }
}
