//! Volcano's objects on the virtual clock.

use super::*;
use crate::fixture::assert_says;

#[test]
fn the_example_keeps_to_its_queues() {
    let jobs = Desk::new().jobs("EXAMPLES/volcano.yaml", "name queue started finished");
    assert_eq!(jobs, ["train research 0 8", "evaluate evaluation 0 6"]);
}

#[test]
fn a_bad_queue_and_a_setting_without_effect_are_named() {
    let queue =
        "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: loop}, spec: {parent: loop}}";
    let desk = Desk::new().with("queue.yaml", queue).with("conf.yaml", "tiers: [{plugins: [{name: tdm}]}]");
    let Outcome { errors, .. } = desk.run("EXAMPLES/volcano.yaml queue.yaml conf.yaml");
    assert_says(&errors, "Queue loop: spec.parent: the parents form a cycle: loop -> loop");
    assert_says(&errors, "conf.yaml:1: the setting plugins[tdm] has no effect");
}
