//! Has each new pod of a PodGroup name the claims that the group shares.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::upstream::link::POD_GROUP;
use muster_reconcile::Key;
use muster_translate::devices::sharing::Sharing;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

/// One file may create a PodGroup and then its pods, sooner than the watch tells of the group.
const GROUP_PATIENCE: Duration = Duration::from_secs(2);

/// Every PodGroup that has been declared.
pub type Groups = BTreeMap<Key, Sharing>;

/// The operations of a JSON patch. The pod of a group that does not exist is left as it is.
pub async fn patch(mut groups: watch::Receiver<Groups>, namespace: &str, pod: &Value) -> Vec<Value> {
    let key = Key::new(namespace, pod["metadata"]["annotations"][POD_GROUP].as_str().unwrap_or_default());
    _ = timeout(GROUP_PATIENCE, groups.wait_for(|all| all.contains_key(&key))).await;
    groups.borrow().get(&key).map(|sharing| sharing.rewrite(pod)).unwrap_or_default()
}
