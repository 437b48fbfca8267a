//! The words of every kind of reason.

use muster_api::validation::FieldError;
use muster_engine::{
    Blocker, Exclusion, Failure, Ground, Misfit, Peril, PodId, QueueFault, Reason, Rejection, Shortfall, Targets, Time,
    WantId,
};

use super::wording::{quota, shortfall, unfit};
use crate::checks::Inactivity;
use crate::group::lineup::{Lack, Lacking};
use crate::obstacle::{Bound, Closure, Obstacle};
use crate::volcano::queues::Bar;
use crate::wording::{self, Cap, Explanation, GroupWait};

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
        Reason::AwaitingNodes { .. } => Reason::AwaitingNodes { missing: 2, since: Time(0), deadline: Some(Time(0)), cause: cause() },
            "It has its quota, and waits for new nodes for 2 pods: the nodes have room for each of its pods, but no arrangement \
             fits all 2. It gives way at 1970-01-01T00:00:00Z unless they have come";
        Reason::Pledged { .. } => Reason::Pledged { victims: 2 },
            "Its quota is reserved against 2 workloads, to be evicted once its admission checks have passed";
        Reason::Blocked => Reason::Blocked,
            "It would start, but blockAdmission is set and the pods of an admitted workload are not ready";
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
        Misfit::Cap { .. } => Misfit::Cap { resource: "cpu".into(), wanted: 2000, available: 1000, cap: 5000 },
            "it needs 2 cpu, and its LocalQueue has 1 left of its cap of 5";
        Misfit::AboveMaximum { .. } => Misfit::AboveMaximum { resource: "cpu".into(), wanted: 2000, maximum: 1000 },
            "it needs 2 cpu of quota, and its queue can never have more than 1";
        Misfit::Blocked(_) => Misfit::Blocked(Blocker::MissingVolume("data".into())),
            "Its PersistentVolumeClaim data does not exist, or is being deleted";
        Misfit::Taint(_) => Misfit::Taint("spot".into()), "its pods do not tolerate the flavor's taint spot";
        Misfit::Labels => Misfit::Labels, "its node selector or affinity rules out the flavor's node labels";
        Misfit::NoTopology => Misfit::NoTopology, "it asks for a topology, and no flavor that it would use has one";
        Misfit::NoLevel(_) => Misfit::NoLevel("row".into()), "the flavor's topology has no level row";
        Misfit::TopologyOnly => Misfit::TopologyOnly,
            "only pods that ask for a topology may use the flavor, as others in the queue have none";
    }
}

#[test]
fn every_fault_of_a_queue_has_its_words() {
    each_kind! { |it: QueueFault| Explanation::of_reason(&Reason::Queue(it), "cq").message;
        QueueFault::Missing => QueueFault::Missing, "ClusterQueue cq does not exist";
        QueueFault::Held => QueueFault::Held, "ClusterQueue cq is stopped by its stopPolicy";
        QueueFault::FlavorsMissing(_) => QueueFault::FlavorsMissing(vec!["a".into(), "b".into()]),
            "ClusterQueue cq is inactive: ResourceFlavor a and b do not exist";
        QueueFault::TopologyMissing { .. } => QueueFault::TopologyMissing { flavor: "a".into(), topology: "t".into() },
            "ClusterQueue cq is inactive: Topology t of ResourceFlavor a does not exist";
        QueueFault::Cycle(_) => QueueFault::Cycle("c".into()), "ClusterQueue cq is inactive: the parents of Cohort c form a cycle";
    }
    each_kind! { |it: Closure| Explanation::of_obstacle(&Obstacle::Closed("cq".into(), it)).message;
        Closure::Terminating => Closure::Terminating, "ClusterQueue cq is being deleted";
        Closure::AdmissionChecks(_) => Closure::AdmissionChecks(vec!["a".into()]),
            "ClusterQueue cq is inactive: AdmissionCheck a does not exist";
        Closure::InactiveCheck(..) => Closure::InactiveCheck("a".into(), Inactivity::ConfigMissing("c".into())),
            "ClusterQueue cq is inactive, as is its AdmissionCheck a: ProvisioningRequestConfig c does not exist";
        Closure::Misdispatch(_) => Closure::Misdispatch(crate::checks::Misdispatch::PerFlavor("a".into())),
            "ClusterQueue cq is inactive: its MultiKueue check a must apply to all its flavors";
        Closure::Invalid(_) => Closure::Invalid(FieldError::new("spec", "is odd")), "ClusterQueue cq is invalid: spec: is odd";
    }
    assert_eq!(GroupWait::of_queue("q", None).explanation.message, "Queue q does not exist");
    each_kind! { |it: Bar| GroupWait::of_queue("q", Some(&it)).explanation.message;
        Bar::Closed => Bar::Closed, "Queue q is closed";
        Bar::Parent => Bar::Parent, "Queue q has Queues below it, and only those take groups";
        Bar::Adrift(_) => Bar::Adrift("its parent is gone".into()), "Queue q admits nothing, as its parent is gone";
    }
}

#[test]
fn every_obstacle_has_its_words() {
    use Obstacle::*;
    let range = |container, bound| OutOfRange { container, resource: "cpu".into(), asked: 2000, bound };
    each_kind! { |it: Obstacle| Explanation::of_obstacle(&it).message;
        Invalid(_) => Invalid(FieldError::new("spec", "is odd")), "It is invalid: spec: is odd";
        RuntimeMissing(_) => RuntimeMissing("TrainingRuntime r".into()), "TrainingRuntime r does not exist";
        GroupIncomplete { .. } => GroupIncomplete { present: 1, total: 3 }, "Its pod group has 1 of its 3 pods";
        ScaledToZero => ScaledToZero, "It has no replicas";
        Unprepared => Unprepared,
            "It was created without Muster's webhook, so its pods run outside the queue. Restart it to queue them";
        Inactive => Inactive, "It is deactivated: spec.active is false";
        Deactivated(_) => Deactivated("It was rejected".into()), "It was rejected. Set spec.active to true to queue it again";
        BackingOff(_) => BackingOff(Time(0)), "It was evicted, and returns to its queue at 1970-01-01T00:00:00Z";
        Retrying(_) => Retrying("AdmissionCheck a says Retry".into()), "AdmissionCheck a says Retry";
        Unvettable(_) => Unvettable("cq".into()),
            "ClusterQueue cq has admission checks, which judge Workloads. Queue the job that owns this group instead";
        Undispatched(_) => Undispatched("cq".into()),
            "Its job's managedBy leaves it to MultiKueue, and ClusterQueue cq has no MultiKueue check. Create the job again without that field";
        LocalQueueInvalid(..) => LocalQueueInvalid("lq".into(), FieldError::new("spec", "is odd")),
            "LocalQueue lq is invalid: spec: is odd";
        Gated(_) => Gated(vec!["a/b".into(), "c/d".into()]), "Its admission is held back by a/b and c/d";
        NoQueue => NoQueue, "It names no LocalQueue";
        LocalQueueMissing(_) => LocalQueueMissing("lq".into()), "LocalQueue lq does not exist";
        LocalQueueStopped(_) => LocalQueueStopped("lq".into()), "LocalQueue lq is stopped by its stopPolicy";
        Closed(..) => Closed("cq".into(), Closure::Terminating), "ClusterQueue cq is being deleted";
        NamespaceNotSelected(_) => NamespaceNotSelected("cq".into()),
            "The namespaceSelector of ClusterQueue cq does not select its namespace";
        WorkloadPriorityClassMissing(_) => WorkloadPriorityClassMissing("p".into()), "WorkloadPriorityClass p does not exist";
        PriorityClassMissing(_) => PriorityClassMissing("p".into()), "PriorityClass p does not exist";
        RuntimeClassMissing(_) => RuntimeClassMissing("r".into()), "RuntimeClass r does not exist";
        OutOfRange { bound: Bound::Minimum(_), .. } => range(None, Bound::Minimum(3000)),
            "Each pod asks for 2 cpu, below the minimum of 3 in its namespace's LimitRange";
        OutOfRange { bound: Bound::Maximum(_), .. } => range(Some("main".into()), Bound::Maximum(500)),
            "Container main asks for 2 cpu, above the maximum of 500m in its namespace's LimitRange";
        Refused(_) => Refused("forbidden".into()), "The API server keeps refusing to let it start: forbidden";
    }
}

#[test]
fn every_need_that_cannot_be_met_has_its_words() {
    each_kind! { |it: Blocker| unfit([("a", Misfit::Blocked(it))]).message;
        Blocker::DeviceClaim(..) => Blocker::DeviceClaim("gpu".into(), muster_engine::ClaimFault::ClassMissing("a".into())),
            "Its resource claim gpu cannot be met: DeviceClass a does not exist";
        Blocker::ForeignVolume(_) => Blocker::ForeignVolume("p-data".into()),
            "The PersistentVolumeClaim p-data was not made for this pod";
        Blocker::MissingVolume(_) => Blocker::MissingVolume("data".into()),
            "Its PersistentVolumeClaim data does not exist, or is being deleted";
        Blocker::UnboundVolume(_) => Blocker::UnboundVolume("data".into()),
            "Its volume claim data is unbound, and not of a StorageClass that waits for the first pod";
    }
    let cause = Box::new(Rejection { flavors: Vec::new(), misfit: Misfit::NoLevel("row".into()) });
    each_kind! { |it: Failure| wording::failure(&it);
        Failure::Short { .. } => Failure::Short { missing: 2, cause },
            "No node was found for 2 pods: the flavor's topology has no level row";
        Failure::NoNodes { .. } => Failure::NoNodes { missing: 2, flavors: vec![vec!["spot".into()]] },
            "No node came in time for 2 pods in flavor spot";
        Failure::Unprovided { .. } => Failure::Unprovided { pod: PodId(1), want: WantId::Volume("data".into()), attempts: 0 },
            "The volume data of a pod was not ready in time";
        Failure::BindRefused { .. } => Failure::BindRefused { attempts: 3 }, "The API server refused 3 times to bind a pod";
    }
}

#[test]
fn every_filter_has_its_words() {
    use Exclusion::*;
    each_kind! { |it: Exclusion| wording::filter(&it);
        Flavor => Flavor, "not in the flavor";
        Topology => Topology, "without the topology's labels";
        Queue => Queue, "outside the queue's node groups";
        Domain => Domain, "outside the topology domains that it may use";
        NodeName => NodeName, "not named by nodeName";
        NodeSelector => NodeSelector, "not matching the node selector";
        NodeAffinity => NodeAffinity, "not matching the node affinity";
        VolumeAffinity => VolumeAffinity, "out of a volume's reach";
        Taint(_) => Taint("spot".into()), "with the untolerated taint spot";
        Insufficient(_) => Insufficient("cpu".into()), "with too little cpu left";
        HostPort(_) => HostPort(80), "with host port 80 taken";
        VolumeInUse => VolumeInUse, "barred by a volume that another pod uses";
        Unmet(..) => Unmet(WantId::Devices("gpu".into()), muster_engine::Shortage::Items),
            "with too few free devices that suit its resource claim gpu";
        AttachLimit => AttachLimit, "at the limit of attached volumes";
        PodAffinity => PodAffinity, "barred by its pod affinity";
        PodAntiAffinity => PodAntiAffinity, "barred by its pod anti-affinity";
        OthersAntiAffinity => OthersAntiAffinity, "barred by another pod's anti-affinity";
        Spread => Spread, "barred by its topology spread constraints";
    }
}

#[test]
fn every_wait_of_a_group_has_its_words() {
    each_kind! { |of: Lacking| GroupWait::of_lack(&Lack { of, present: 1, wanted: 3 }).explanation.message;
        Lacking::Pods => Lacking::Pods, "The group has 1 of the 3 pods that it needs";
        Lacking::Role(_) => Lacking::Role("r".into()), "The role r has 1 of the 3 pods that it needs";
        Lacking::Part(_) => Lacking::Part("p".into()), "The sub-group p has 1 of the 3 pods that it needs";
        Lacking::Parts(_) => Lacking::Parts("p".into()), "The group has 1 of the 3 whole sub-groups of p that it needs";
        Lacking::Members(_) => Lacking::Members("g".into()), "PodGroup g has 1 of the 3 pods that it needs";
        Lacking::Children(_) => Lacking::Children("g".into()), "CompositePodGroup g has 1 of the 3 complete groups that it needs";
    }
    let of = |misfit| Reason::Unfit(vec![Rejection { flavors: Vec::new(), misfit }]);
    let cap = Cap { queue: "top".into(), resource: "cpu".into(), limit: 4000, used: 3000, wanted: 2000 };
    let told = [
        GroupWait::of_reason(&of(quota(2000, 1000)), "q", Some(&cap)),
        GroupWait::of_reason(&of(quota(2000, 1000)), "q", None),
        GroupWait::of_reason(
            &of(Misfit::AboveMaximum { resource: "cpu".into(), wanted: 2000, maximum: 1000 }),
            "q",
            None,
        ),
        GroupWait::of_reason(&Reason::Behind { waiting: 3 }, "q", None),
        GroupWait::of_reason(&Reason::Uncovered { resource: "cpu".into(), wanted: 2000 }, "q", None),
        GroupWait::of_unknown_level("rack"),
    ];
    let expected = [
        "It needs 2 cpu, and Queue top uses 3 of its capability of 4",
        "It needs 2 cpu, and other groups and guarantees leave 1 of what the nodes have",
        "It needs 2 cpu, and the nodes have 1 that other Queues are not guaranteed",
        "Queue q is fifo, and the first of its 3 waiting gangs cannot start yet",
        "It needs 2 cpu, and no node has any",
        "It must be within one rack, and no node has that label",
    ];
    assert_eq!(told.map(|it| it.explanation.message), expected);
}

#[test]
fn every_right_to_preempt_has_its_words() {
    each_kind! { wording::peril;
        Peril::Sheltered => Peril::Sheltered, "It is marked as never to be preempted";
        Peril::ProtectedUntil(_) => Peril::ProtectedUntil(Time(0)), "Nothing preempts it before 1970-01-01T00:00:00Z";
        Peril::Within(Targets::Nobody) => Peril::Within(Targets::Nobody), "No job of its queue may preempt it";
        Peril::Within(Targets::Lower) => Peril::Within(Targets::Lower), "A job of higher priority in its queue may preempt it";
        Peril::Within(Targets::LowerOrNewer) => Peril::Within(Targets::LowerOrNewer),
            "A job of its queue may preempt it, if that has a higher priority, or the same and is older";
        Peril::Within(Targets::Anybody) => Peril::Within(Targets::Anybody), "Any job of its queue may preempt it";
        Peril::Reclaim => Peril::Reclaim, "Its queue uses quota that other queues own, and they may take that back";
        Peril::Overrun(_) => Peril::Overrun(Time(0)),
            "It uses room held for another job, and may be preempted after 1970-01-01T00:00:00Z";
    }
    each_kind! { wording::ground;
        Ground::Precedence => Ground::Precedence, "The other job has a higher priority, or the same and is ahead of it in their queue";
        Ground::Reclaim => Ground::Reclaim, "Its queue had borrowed quota that the other job's queue took back";
        Ground::ReclaimWhileBorrowing => Ground::ReclaimWhileBorrowing,
            "Both queues borrowed quota, and the other job has the higher priority";
        Ground::FairShare => Ground::FairShare, "Its queue had a larger share of the borrowed quota than the other job's";
        Ground::Overrun => Ground::Overrun, "It ran past its expected time, in room that was held for the other job";
    }
}
