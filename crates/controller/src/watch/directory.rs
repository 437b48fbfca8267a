//! The API versions that the server has. One request a second tells of every CRD that appears, however many kinds wait.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::api::{self, Api};

const POLL: Duration = Duration::from_secs(1);

/// Each as in an `apiVersion`.
pub type Versions = BTreeSet<String>;

/// Keeps the versions current for as long as anybody listens.
pub async fn keep(api: Api, versions: watch::Sender<Versions>) {
    while !versions.is_closed() {
        sleep(POLL).await;
        // The watches report a server that does not answer.
        let Ok(list) = api.ask(Method::GET, "/apis", None).await else { continue };
        let served = api::each(&list["groups"]).flat_map(|group| api::each(&group["versions"]));
        let served: Versions =
            served.filter_map(|version| Some(version["groupVersion"].as_str()?.to_owned())).collect();
        versions.send_if_modified(|known| std::mem::replace(known, served.clone()) != served);
    }
}
