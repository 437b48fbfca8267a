//! A control plane for each MultiKueueCluster whose kubeconfig the manifests do not bring.

use std::path::PathBuf;
use std::str::FromStr;

use k8s_openapi::Resource;
use muster_api::document::read_paths;
use muster_api::kueue::keys::MULTI_KUEUE;
use muster_api::kueue::{LocationType, MultiKueueCluster};
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::validation::is_object_name;
use serde::Deserialize;
use serde_json::{Value, json};

use super::devices::document;
use crate::Error;

/// Each takes some 500 MiB.
pub(crate) const MOST_WORKERS: usize = 8;

/// Manifests for one worker, or for all, written as `[NAME=]PATH`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerPath {
    cluster: Option<String>,
    path: PathBuf,
}

impl FromStr for WorkerPath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (cluster, path) = text.split_once('=').filter(|(name, _)| is_object_name(name)).unzip();
        match path.unwrap_or(text) {
            "" | "-" => Err("must be a file or a folder, perhaps after the name of a MultiKueueCluster and ="),
            path => Ok(Self { cluster: cluster.map(str::to_owned), path: path.into() }),
        }
    }
}

/// What to start for one MultiKueueCluster.
#[derive(Debug)]
pub(super) struct Worker {
    pub name: String,
    secret: String,
    pub batch: Batch,
}

impl Worker {
    /// The Secret by which the manager reaches it.
    pub fn secret(&self, namespace: &str, kubeconfig: &str) -> Option<Manifest> {
        let metadata = json!({"name": self.secret, "namespace": namespace});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"kubeconfig": kubeconfig}});
        Manifest::new(document(&secret)?).ok()
    }
}

/// The name of a MultiKueueCluster, and of a Secret for it that is not among the manifests.
fn wish(manifest: &Manifest, batch: &Batch) -> Option<(String, String)> {
    let cluster =
        (manifest.kind == MultiKueueCluster::KIND).then(|| MultiKueueCluster::deserialize(&manifest.value).ok())??;
    let place = cluster.spec.cluster_source.kube_config.filter(|it| it.location_type == LocationType::Secret)?;
    let is_given = batch.manifests.iter().any(|it| it.kind == "Secret" && it.name() == Some(&place.location));
    cluster.metadata.name.filter(|_| !is_given).map(|name| (name, place.location))
}

/// The workers of a manager that has these objects.
pub(super) fn plan(manager: &Batch, paths: &[WorkerPath]) -> Result<Vec<Worker>, Error> {
    let wishes = Vec::from_iter(manager.manifests.iter().filter_map(|manifest| wish(manifest, manager)));
    let is_for = |path: &WorkerPath, name: &str| path.cluster.as_deref().is_none_or(|cluster| cluster == name);
    if let Some(stray) = paths.iter().find(|path| !wishes.iter().any(|(name, _)| is_for(path, name))) {
        return Err(Error::NoSuchWorker(stray.cluster.clone()));
    } else if wishes.len() > MOST_WORKERS {
        return Err(Error::TooManyWorkers(wishes.len()));
    }
    let worker = |(name, secret): (String, String)| {
        let own = Vec::from_iter(paths.iter().filter(|it| is_for(it, &name)).map(|it| it.path.clone()));
        let own = Batch::of_documents(read_paths(&own).map_err(Error::Read)?)?;
        let has_queues = own.with_role(Role::ClusterQueue).next().is_some();
        let inherited = manager.manifests.iter().filter(|_| !has_queues).filter_map(for_a_worker);
        Ok(Worker { name, secret, batch: Batch::new(inherited.chain(own.manifests)) })
    };
    wishes.into_iter().map(worker).collect()
}

/// What a worker with no queues of its own takes over from the manager: all but work, nodes and admission checks.
fn for_a_worker(manifest: &Manifest) -> Option<Manifest> {
    let is_of_checks =
        ["AdmissionCheck", "MultiKueue", "ProvisioningRequest"].iter().any(|it| manifest.kind.starts_with(it));
    let mut copy = (manifest.role() < Role::PodGroup && manifest.role() != Role::Node && !is_of_checks)
        .then(|| manifest.clone())?;
    copy.value.get_mut("spec").and_then(|spec| spec.as_object_mut()).map(|spec| spec.remove("admissionChecksStrategy"));
    Some(copy)
}

/// Whether a manager has no use for nodes of its own.
pub(super) fn runs_nothing(manager: &Batch) -> bool {
    let is_remote = |rule: &Value| {
        let mut checks = manager.manifests.iter().filter(|it| it.value["spec"]["controllerName"] == MULTI_KUEUE);
        checks.any(|check| check.value["metadata"]["name"] == rule["name"])
    };
    manager.with_role(Role::ClusterQueue).all(|queue| {
        let rules = queue.value["spec"]["admissionChecksStrategy"]["admissionChecks"].as_array();
        rules.is_some_and(|rules| rules.iter().any(is_remote))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manager(more: &str) -> Batch {
        let head = "apiVersion: kueue.x-k8s.io/v1beta2";
        let cluster = |name| {
            format!(
                "--- {{{head}, kind: MultiKueueCluster, metadata: {{name: {name}}}, spec: {{clusterSource: {{kubeConfig: {{location: {name}}}}}}}}}\n"
            )
        };
        let queue = format!(
            "--- {{{head}, kind: ClusterQueue, metadata: {{name: q}}, spec: {{admissionChecksStrategy: {{}}}}}}\n"
        );
        let text = [cluster("east"), cluster("west"), queue, more.to_owned()].concat();
        Batch::of_documents(muster_api::document::parse("test.yaml", text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn a_cluster_whose_secret_is_given_gets_no_worker_and_the_others_get_the_queues_without_checks() {
        let workers = plan(&manager("--- {apiVersion: v1, kind: Secret, metadata: {name: east}}"), &[]).unwrap();
        let [Worker { name, batch, .. }] = &workers[..] else { panic!("{workers:?}") };
        assert_eq!((&**name, &batch.manifests.last().unwrap().value["spec"]), ("west", &json!({})));
    }

    #[test]
    fn manifests_for_a_worker_that_is_not_started_are_refused() {
        let error = plan(&manager(""), &["north=x.yaml".parse().unwrap()]).unwrap_err();
        assert!(error.to_string().contains("MultiKueueCluster north"), "{error}");
        assert_eq!("./a=b.yaml".parse(), Ok(WorkerPath { cluster: None, path: "./a=b.yaml".into() }));
        assert!("east=".parse::<WorkerPath>().is_err());
    }
}
