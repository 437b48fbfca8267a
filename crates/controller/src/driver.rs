//! The one loop that owns the reconciler. It never waits for the API server in order to decide.

use std::time::{Duration, SystemTime};

use muster_reconcile::{Event, Reconciler, Time};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::api::Api;
use crate::health::Readiness;
use crate::watch::{Signal, Watches};
use crate::writer;

/// How many writes may be under way. Each has a connection of its own.
const WRITES: usize = 32;
/// How many events are taken in before deciding, when more keep coming.
const BATCH: usize = 1024;
/// Keeps the loop from spinning on writes that are due while the writer is full.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

/// The wall clock as it was at the start, carried on by a clock that cannot jump.
struct Clock {
    started: Instant,
    origin: Time,
}

impl Clock {
    fn new() -> Self {
        Self { started: Instant::now(), origin: Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    fn now(&self) -> Time {
        self.origin + self.started.elapsed()
    }

    async fn sleep_until(&self, time: Option<Time>) {
        match time {
            Some(time) => {
                tokio::time::sleep(Duration::from_millis(time.0.saturating_sub(self.now().0)).max(SHORTEST_SLEEP)).await
            }
            None => std::future::pending().await,
        }
    }
}

/// Returns only if the watches or a write have died.
pub async fn drive(mut reconciler: Reconciler, mut watches: Watches, api: &Api, readiness: &Readiness) {
    let clock = Clock::new();
    let mut writes = JoinSet::new();
    let mut signals = Vec::new();
    loop {
        let mut landed = None;
        tokio::select! {
            count = watches.signals.recv_many(&mut signals, BATCH) => if count == 0 { return },
            Some(write) = writes.join_next() => landed = Some(write),
            () = clock.sleep_until(reconciler.next_wake()) => {}
        }
        let now = clock.now();
        for write in landed.into_iter().chain(std::iter::from_fn(|| writes.try_join_next())) {
            let Ok((target, outcome)) = write else { return };
            reconciler.handle(Event::Written(target, outcome), now);
        }
        let was_listing = watches.unlisted > 0;
        for signal in signals.drain(..) {
            match signal {
                Signal::Event(event) => reconciler.handle(event, now),
                Signal::Listed => watches.unlisted -= 1,
            }
        }
        if was_listing && watches.unlisted == 0 {
            reconciler.handle(Event::Synced, now);
            readiness.announce();
            tracing::info!("scheduling");
        }
        reconciler.decide(now);
        while writes.len() < WRITES
            && let Some(write) = reconciler.next_write()
        {
            writes.spawn(writer::perform(api.clone(), write));
        }
    }
}
