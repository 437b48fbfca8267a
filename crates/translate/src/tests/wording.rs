//! The words of the reasons that users meet most.

use muster_engine::{Exclusion, Misfit, Reason, Rejection, Shortfall, Slice};

use crate::obstacle::Obstacle;
use crate::wording::{Explanation, same_gist};

pub fn unfit(misfits: impl IntoIterator<Item = (&'static str, Misfit)>) -> Explanation {
    let rejections = misfits.into_iter().map(|(flavor, misfit)| Rejection { flavors: vec![flavor.into()], misfit });
    Explanation::of_reason(&Reason::Unfit(rejections.collect()), "cq")
}

pub fn quota(wanted: i128, available: i128) -> Misfit {
    Misfit::Quota { resource: "cpu".into(), wanted, available }
}

pub fn shortfall() -> Shortfall {
    Shortfall {
        pod_set: "main".into(),
        request: [("nvidia.com/gpu", 8), ("memory", 1 << 30), ("pods", 1)].into_iter().collect(),
        wanted: 4,
        found: 2,
        level: Some("rack".into()),
        domain: Some("r1".into()),
        slices: Vec::new(),
        nodes: 9,
        excluded: vec![
            (Exclusion::Taint("node.kubernetes.io/unschedulable".into()), 1),
            (Exclusion::Insufficient("nvidia.com/gpu".into()), 7),
        ],
    }
}

/// <https://github.com/kubernetes-sigs/kueue/issues/10852>
#[test]
fn misconfigured_too_large_and_merely_waiting_are_three_reasons() {
    let missing = Explanation::of_obstacle(&Obstacle::LocalQueueMissing("lq".into()));
    let too_large = unfit([("a", Misfit::AboveMaximum { resource: "cpu".into(), wanted: 16_000, maximum: 8000 })]);
    let told =
        [missing, too_large, unfit([("a", quota(4000, 500))])].map(|each| format!("{}: {}", each.reason, each.message));
    let expected = [
        "Misconfigured: LocalQueue lq does not exist",
        "ExceedsMaxQuota: In flavor a, it needs 16 cpu of quota, and its queue can never have more than 8",
        "WaitingForQuota: In flavor a, it needs 4 cpu of quota, and 500m is free",
    ];
    assert_eq!(told, expected);
}

#[test]
fn a_lack_of_room_gives_the_best_domain_and_what_bars_each_node() {
    let told = unfit([("a", Misfit::Room(Box::new(shortfall()))), ("b", Misfit::Taint("spot".into()))]);
    assert_eq!(told.reason, "TopologyPlacementFailed");
    assert_eq!(
        told.message,
        "In flavor a, it needs room for 4 pods of 1Gi memory and 8 nvidia.com/gpu in one rack, and the best, r1, has room \
         for 2 (then, of 9 nodes: 7 with too little nvidia.com/gpu left; 1 cordoned). \
         In flavor b, its pods do not tolerate the flavor's taint spot"
    );
}

#[test]
fn slices_follow_the_domain_that_they_are_in() {
    let sliced =
        Shortfall { slices: vec![Slice { level: "host".into(), size: 2 }], excluded: Vec::new(), ..shortfall() };
    assert_eq!(
        unfit([("a", Misfit::Room(Box::new(sliced)))]).message,
        "In flavor a, it needs room for 4 pods of 1Gi memory and 8 nvidia.com/gpu in one rack, each 2 in one host, \
         and the best, r1, has room for 2"
    );
}

#[test]
fn numbers_do_not_change_the_gist_and_names_do() {
    let message = |flavor, available| unfit([(flavor, quota(4000, available))]).message;
    assert!(same_gist(&message("a1", 500), &message("a1", 3000)));
    assert!(!same_gist(&message("a1", 500), &message("a2", 500)));
}

#[test]
fn a_job_larger_than_its_whole_cap_is_not_told_to_wait() {
    let misfit = Misfit::Cap { resource: "cpu".into(), wanted: 6000, available: 5000, cap: 5000 };
    let message = unfit([("a", misfit)]).message;
    assert!(message.ends_with("needs 6 cpu, and its LocalQueue can never have more than its cap of 5"), "{message}");
}
