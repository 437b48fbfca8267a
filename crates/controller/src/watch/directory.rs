//! The API versions that the server has. One request tells which kinds are missing, however many they are.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use muster_api::keys;
use muster_api::upstream::{Edition, GROUP};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Epoch;
use crate::api::{self, Api};
use crate::fault::{Backoff, Fault};

const POLL: Duration = Duration::from_secs(1);

#[derive(Default, PartialEq)]
pub struct Directory {
    /// In which it was asked for.
    epoch: Option<Epoch>,
    /// Each as in an `apiVersion`. `None` unless the server tells.
    versions: Option<BTreeSet<String>>,
}

impl Directory {
    pub fn is_as_new_as(&self, epoch: Epoch) -> bool {
        self.epoch >= Some(epoch)
    }

    pub fn lacks(&self, version: &str) -> bool {
        // The core group is not in the list.
        version.contains('/') && self.versions.as_ref().is_some_and(|versions| !versions.contains(version))
    }
}

/// Takes out the versions of the gang API that Muster itself serves, from objects that are followed where they are stored.
async fn leave_out_our_own(api: &Api, versions: &mut BTreeSet<String>) -> Result<(), Fault> {
    let listed = Edition::ALL.into_iter().filter(|it| *it != Edition::Muster && versions.contains(it.api_version()));
    for edition in listed.collect::<Vec<_>>() {
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{}.{GROUP}", edition.version());
        let is_the_servers = match api.ask(Method::GET, &path, None).await {
            Ok(service) => service["metadata"]["labels"][keys::AGGREGATED].is_null(),
            Err(fault) if fault.is(403) => true,
            Err(fault) if fault.is(404) => false,
            Err(fault) => return Err(fault),
        };
        versions.retain(|version| is_the_servers || version != edition.api_version());
    }
    Ok(())
}

/// Keeps the directory current for as long as anybody listens.
pub async fn keep(api: Api, mut epochs: watch::Receiver<Epoch>, directory: watch::Sender<Directory>) {
    let mut backoff = Backoff::default();
    while !directory.is_closed() {
        let epoch = Some(*epochs.borrow_and_update());
        let wait = match api.ask(Method::GET, "/apis", None).await {
            // The watches report a server that does not answer.
            Err(fault) if !fault.is(403) && !fault.is(404) => backoff.after(&fault),
            answer => {
                let mut versions: Option<BTreeSet<String>> = answer.ok().map(|list| {
                    let served = api::each(&list["groups"]).flat_map(|group| api::each(&group["versions"]));
                    served.filter_map(|version| Some(version["groupVersion"].as_str()?.to_owned())).collect()
                });
                if let Some(versions) = &mut versions
                    && let Err(fault) = leave_out_our_own(&api, versions).await
                {
                    sleep(backoff.after(&fault)).await;
                    continue;
                }
                let latest = Directory { epoch, versions };
                directory.send_if_modified(|known| std::mem::replace(known, latest) != *known);
                backoff = Backoff::default();
                POLL
            }
        };
        tokio::select! {
            Ok(()) = epochs.changed() => backoff = Backoff::default(),
            () = sleep(wait) => {}
        }
    }
}
