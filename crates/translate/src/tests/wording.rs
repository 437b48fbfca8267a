//! The words of the reasons that users meet most.

use muster_engine::{Exclusion, Misfit, Reason, Rejection, Shortfall, Slice};

use crate::obstacle::Obstacle;
use crate::wording::{Explanation, same_gist};

fn unfit(misfits: impl IntoIterator<Item = (&'static str, Misfit)>) -> Explanation {
    let rejections = misfits.into_iter().map(|(flavor, misfit)| Rejection { flavors: vec![flavor.into()], misfit });
    Explanation::of_reason(&Reason::Unfit(rejections.collect()), "cq")
}

fn quota(wanted: i128, available: i128) -> Misfit {
    Misfit::Quota { resource: "cpu".into(), wanted, available }
}

fn shortfall() -> Shortfall {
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

/// Lists each kind of an enum with its words. A new kind does not compile here until it has an example.
macro_rules! each_kind {
    ($word:expr; $($pattern:pat => $example:expr, $words:expr;)*) => {$({
        let example = $example;
        assert!(matches!(example, $pattern));
        assert_eq!($word(example), $words);
    })*
        let _ = |any| {
            $word(Clone::clone(&any));
            match any { $($pattern => {})* }
        };
    };
}

#[test]
fn every_reason_has_its_words() {
    use muster_engine::{Failure, QueueFault, Time};
    let cause = || Box::new(Rejection { flavors: Vec::new(), misfit: Misfit::Arrangement { pods: 2 } });
    each_kind! { |it: Reason| Explanation::of_reason(&it, "cq").message;
        Reason::Queue(_) => Reason::Queue(QueueFault::Missing), "ClusterQueue cq does not exist";
        Reason::Behind { .. } => Reason::Behind { waiting: 3 },
            "ClusterQueue cq is StrictFIFO, and the first of its 3 waiting workloads cannot start yet";
        Reason::TooLarge { .. } => Reason::TooLarge { pods: 100_001 },
            "It has 100001 pods, and Muster places at most 100000 together";
        Reason::Uncovered { .. } => Reason::Uncovered { resource: "cpu".into(), wanted: 500 },
            "It needs 500m cpu, and ClusterQueue cq has no quota for that resource";
        Reason::Unfit(_) => Reason::Unfit(vec![*cause()]),
            "The nodes have room for each of its pods, but no arrangement fits all 2";
        Reason::Reserved { .. } => Reason::Reserved { preemptors: 0, holders: 1, due: Some(Time(0)) },
            "It would fit, but the room is held for 1 workload at the head of a queue. Only work that is expected to end by \
             1970-01-01T00:00:00Z may use it";
        Reason::Preempting { .. } => Reason::Preempting { victims: 2 },
            "Its quota and nodes are kept for it, and it starts once the pods that are leaving them have gone. 2 workloads \
             had to make way for it";
        Reason::BackingOff { .. } => Reason::BackingOff { until: Time(0), failure: Failure::BindRefused { attempts: 3 } },
            "The API server refused 3 times to bind a pod. It is tried again at 1970-01-01T00:00:00Z";
        Reason::Repairing { .. } => Reason::Repairing { missing: 1, deadline: Time(0), cause: cause() },
            "The gang lacks nodes for 1 pod: the nodes have room for each of its pods, but no arrangement fits all 2. It is \
             released at 1970-01-01T00:00:00Z unless room is found";
        Reason::MayNotEvict => Reason::MayNotEvict, "It would evict others, and the brake has stopped all evictions";
        Reason::Stranded { .. } => Reason::Stranded { missing: 1, cause: cause() },
            "The gang lacks nodes for 1 pod: the nodes have room for each of its pods, but no arrangement fits all 2. It is \
             not released while the brake is on";
    }
}

#[test]
fn every_misfit_has_its_words() {
    each_kind! { |it: Misfit| unfit([("a", it)]).message.replace("In flavor a, ", "");
        Misfit::Room(_) => Misfit::Room(Box::new(Shortfall { excluded: Vec::new(), ..shortfall() })),
            "it needs room for 4 pods of 1Gi memory and 8 nvidia.com/gpu in one rack, and the best, r1, has room for 2";
        Misfit::Arrangement { .. } => Misfit::Arrangement { pods: 3 },
            "the nodes have room for each of its pods, but no arrangement fits all 3";
        Misfit::SearchLimit { .. } => Misfit::SearchLimit { steps: 9 },
            "the search for a placement was stopped after 9 steps, without an answer";
        Misfit::Quota { .. } => quota(2000, 0), "it needs 2 cpu of quota, and 0 is free";
        Misfit::AboveMaximum { .. } => Misfit::AboveMaximum { resource: "cpu".into(), wanted: 2000, maximum: 1000 },
            "it needs 2 cpu of quota, and its queue can never have more than 1";
        Misfit::Blocked(_) => Misfit::Blocked(muster_engine::Blocker::MissingVolume("data".into())),
            "Its PersistentVolumeClaim data does not exist, or is being deleted";
        Misfit::Taint(_) => Misfit::Taint("spot".into()), "its pods do not tolerate the flavor's taint spot";
        Misfit::Labels => Misfit::Labels, "its node selector or affinity rules out the flavor's node labels";
        Misfit::NoTopology => Misfit::NoTopology, "it asks for a topology, and no flavor that it would use has one";
        Misfit::NoLevel(_) => Misfit::NoLevel("row".into()), "the flavor's topology has no level row";
        Misfit::TopologyOnly => Misfit::TopologyOnly,
            "only pods that ask for a topology may use the flavor, as others in the queue have none";
    }
}
