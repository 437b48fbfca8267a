//! When the brake trips and lifts by itself.

use std::time::Duration;

use muster_reconcile::Kind;
use serde_json::{Value, json};

use crate::bench::{Bench, GPU, brake, target};

const MINUTE: Duration = Duration::from_secs(60);

/// A job runs on the first of ten nodes.
fn busy() -> Bench {
    let mut bench = Bench::new();
    (1..10).for_each(|node| set_ready(&mut bench, node, "True"));
    bench.submit("train", GPU);
    bench.settle();
    bench
}

fn set_ready(bench: &mut Bench, node: u32, status: &str) {
    bench.edit(
        Kind::Node,
        &format!("spare-{node}"),
        json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
    );
}

fn reason(bench: &mut Bench) -> Value {
    bench.settle();
    bench.get(&brake())["data"]["reason"].take()
}

fn tripped() -> Bench {
    let mut bench = busy();
    (1..=4).for_each(|node| set_ready(&mut bench, node, "Unknown"));
    assert_eq!(reason(&mut bench), Value::Null);
    bench.delete(&target(Kind::Node, "spare-5"));
    assert_eq!(reason(&mut bench), "5 of 10 nodes were lost at once");
    bench
}

#[test]
fn it_lifts_when_the_nodes_return_or_its_time_is_up_or_nothing_is_left_to_save() {
    let endings: [fn(&mut Bench); 3] = [
        |bench| set_ready(bench, 1, "True"),
        |bench| bench.now = bench.now + 30 * MINUTE,
        |bench| {
            bench.edit(Kind::Job, "train", json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}}))
        },
    ];
    for end in endings {
        let mut bench = tripped();
        end(&mut bench);
        assert_eq!((reason(&mut bench), bench.reconciler.brake_reason()), (Value::Null, None));
    }
}

#[test]
fn the_same_losses_do_not_trip_it_again_once_somebody_has_lifted_it() {
    let mut bench = tripped();
    bench.delete(&brake());
    assert_eq!(reason(&mut bench), Value::Null);
}

#[test]
fn nodes_that_go_slowly_or_on_purpose_do_not_trip_it() {
    let mut bench = busy();
    for node in 1..=5 {
        bench.edit(Kind::Node, &format!("spare-{node}"), json!({"spec": {"unschedulable": true}}));
        bench.delete(&target(Kind::Node, &format!("spare-{node}")));
    }
    assert_eq!(reason(&mut bench), Value::Null);

    let mut bench = busy();
    for node in 1..=9 {
        set_ready(&mut bench, node, "Unknown");
        bench.now = bench.now + MINUTE;
        assert_eq!(reason(&mut bench), Value::Null);
    }
}

#[test]
fn one_that_somebody_put_on_stays_and_holds_back_a_drain() {
    let mut bench = busy();
    bench.create(Kind::ConfigMap, "muster-brake", json!({}));
    bench.edit(Kind::ClusterQueue, "all", json!({"spec": {"stopPolicy": "HoldAndDrain"}}));
    bench.now = bench.now + 600 * MINUTE;
    bench.settle();
    assert!(bench.is_started("train"));

    bench.delete(&brake());
    bench.settle();
    assert!(!bench.is_started("train"));
}
