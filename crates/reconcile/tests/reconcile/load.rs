//! A server that is overloaded, and a replica that may not write.

use std::time::Duration;

use muster_reconcile::{Event, Kind, Outcome};

use crate::bench::{Bench, GPU, target};

#[test]
fn nothing_is_written_for_as_long_as_the_server_asks_up_to_a_bound() {
    for (asked, kept) in [(7, 7), (86_400, 30)] {
        let mut bench = Bench::new();
        bench.submit("first", GPU);
        let write = bench.next_write().unwrap();
        bench.reply(&write, Outcome::Throttled(Duration::from_secs(asked)));
        bench.submit("second", "cpu");

        assert_eq!(bench.await_write().1, Duration::from_secs(kept));
    }
}

#[test]
fn jobs_that_come_and_go_while_nothing_is_written_are_forgotten() {
    for leads in [false, true] {
        let mut bench = if leads { Bench::new() } else { Bench::standing_by() };
        for index in 0..2000 {
            let name = format!("job-{index}");
            bench.submit(&name, GPU);
            bench.decide();
            bench.delete(&target(Kind::Job, &name));
            bench.decide();
            assert!(bench.reconciler.backlog() < 1100, "{} after {index}", bench.reconciler.backlog());
        }
        bench.submit("last", GPU);
        if !leads {
            bench.tell(Event::Synced);
        }
        bench.settle();
        assert!(bench.is_started("last"));
    }
}
