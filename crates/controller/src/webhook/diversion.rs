//! Leaves a new job to MultiKueue if its queue leads to another cluster.

use std::time::Duration;

use muster_api::config::Config;
use muster_translate::review::{Diversion, Review, Routes};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

/// One file may create a queue and then a job in it, sooner than the watch tells of the queue.
const QUEUE_PATIENCE: Duration = Duration::from_secs(1);

/// The operations to add to those of a review.
pub async fn patch(
    mut routes: watch::Receiver<Option<Routes>>,
    (namespace, object): (&str, &Value),
    review: &Review,
    config: &Config,
) -> Vec<Value> {
    let is_a_manager = routes.borrow().is_some();
    let Some(Diversion { queue, patch }) = is_a_manager.then(|| review.diversion(object, config)).flatten() else {
        return Vec::new();
    };
    let key = (namespace.into(), queue);
    let leads_away = |routes: &Option<Routes>| routes.as_ref()?.0.get(&key).copied();
    _ = timeout(QUEUE_PATIENCE, routes.wait_for(|known| leads_away(known).is_some())).await;
    if leads_away(&routes.borrow()) == Some(true) { patch } else { Vec::new() }
}
