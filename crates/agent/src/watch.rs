//! The few objects that an agent follows.

use std::fmt::Debug;
use std::future::ready;

use futures::stream::{self, BoxStream, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::core::DeserializeGuard;
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use muster_api::colocation::keys::CONFIG_MAP;
use muster_api::text::printable;
use muster_api::volcano::ColocationConfiguration;
use serde::de::DeserializeOwned;

use crate::Charter;
use crate::steward::{Change, News};
use crate::tenant::{Pod, Tenant};

pub type Feed = BoxStream<'static, News>;

/// The node, its pods that have not ended, and the ConfigMaps.
pub fn essentials(client: &Client, charter: &Charter) -> Feed {
    let (node, names) = (&charter.node, charter.names.clone());
    let alive = format!("spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed");
    let pods = follow(Api::<Pod>::all(client.clone()), &alive, move |pod| Tenant::new(pod, &names)).map(News::Pods);
    let node = follow(Api::all(client.clone()), &format!("metadata.name={node}"), cut_down).map(News::Node);
    let maps = charter.namespaces.iter().enumerate().map(|(position, namespace)| {
        let api = Api::<ConfigMap>::namespaced(client.clone(), namespace);
        let changes = follow(api, &format!("metadata.name={CONFIG_MAP}"), |map| map);
        changes.map(move |change| News::ConfigMap(position, change)).boxed()
    });
    stream::select_all([pods.boxed(), node.boxed()].into_iter().chain(maps)).boxed()
}

/// Every namespace's ColocationConfigurations.
pub fn ratios(client: &Client) -> Feed {
    let api = Api::<DeserializeGuard<ColocationConfiguration>>::all(client.clone());
    follow(api, "", |mut object| {
        object.meta_mut().managed_fields = None;
        object
    })
    .map(News::Ratios)
    .boxed()
}

pub fn cut_down(mut node: Node) -> Node {
    node.metadata.managed_fields = None;
    node.status.iter_mut().for_each(|status| status.images = None);
    node
}

fn follow<K, T>(api: Api<K>, fields: &str, cut: impl Fn(K) -> T + Send + 'static) -> BoxStream<'static, Change<Box<T>>>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
    T: Send + 'static,
{
    // Pages would make the API server scan etcd for the few that match.
    let config = watcher::Config { page_size: None, ..watcher::Config::default().fields(fields) };
    let (mut listed, mut last_failure) = (Vec::new(), String::new());
    let changes = watcher(api, config).default_backoff().filter_map(move |event| {
        ready(match event {
            Ok(Event::Init) => {
                listed.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                listed.push(Box::new(cut(object)));
                None
            }
            Ok(Event::InitDone) => {
                last_failure.clear();
                Some(Change::All(std::mem::take(&mut listed)))
            }
            Ok(Event::Apply(object)) => Some(Change::Applied(Box::new(cut(object)))),
            Ok(Event::Delete(object)) => Some(Change::Deleted(Box::new(cut(object)))),
            Err(error) => {
                let cause = failure(&error);
                if std::mem::replace(&mut last_failure, cause.clone()) != cause {
                    tracing::warn!(cause, "cannot follow {}, and will try again", K::plural(&()));
                }
                None
            }
        })
    });
    changes.boxed()
}

fn failure(error: &watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error) => {
            crate::writer::cause(error)
        }
        watcher::Error::WatchError(status) => printable(&status.message),
        other => printable(&other.to_string()),
    }
}
