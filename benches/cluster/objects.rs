//! Nodes in racks, one queue over them, and Jobs that each need a rack.

use anyhow::Result;
use muster_api::kueue::HOSTNAME_LABEL;
use muster_api::kueue::keys::{PODSET_REQUIRED_TOPOLOGY, QUEUE_NAME};
use muster_sandbox::{GPU, NodePool, RACK_LABEL};
use serde_json::{Value, json};

use crate::plane::Plane;

pub const KUEUE: &str = "/apis/kueue.x-k8s.io/v1beta2";
pub const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
pub const PODS: &str = "/api/v1/namespaces/default/pods";
const RACK: usize = 20;

pub fn kueue(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The resource groups of a queue with one resource, in the flavor `main`.
pub fn quota(resource: Value) -> Value {
    json!([{"coveredResources": [resource["name"]], "flavors": [{"name": "main", "resources": [resource]}]}])
}

pub fn pod_spec(resource: &str, amount: u32) -> Value {
    let amounts = json!({resource: amount.to_string()});
    let resources = json!({"requests": amounts, "limits": amounts});
    json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.com/train", "resources": resources}]})
}

pub fn job(name: &str, pods: usize, suspend: bool) -> Value {
    let template =
        json!({"metadata": {"annotations": {PODSET_REQUIRED_TOPOLOGY: RACK_LABEL}}, "spec": pod_spec(GPU, 1)});
    let spec = json!({"parallelism": pods, "completions": pods, "suspend": suspend, "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "labels": {QUEUE_NAME: "main"}}, "spec": spec})
}

impl Plane {
    /// Returns their names.
    pub async fn add_nodes(&self, nodes: usize, gpus: usize) -> Result<Vec<String>> {
        let pool = NodePool::new("gpu").blocks(1).racks_per_block(nodes / RACK).nodes_per_rack(RACK);
        let pool = pool.resource(GPU, gpus).label("example.com/pool", "gpu");
        pool.create(&self.servers.client()?).await?;
        Ok(pool.nodes().into_iter().filter_map(|node| node.metadata.name).collect())
    }

    /// It admits nothing until it is released.
    pub async fn add_a_held_queue(&self) -> Result<()> {
        let levels = json!({"levels": [{"nodeLabel": RACK_LABEL}, {"nodeLabel": HOSTNAME_LABEL}]});
        let flavor = json!({"nodeLabels": {"example.com/pool": "gpu"}, "topologyName": "main"});
        let groups = quota(json!({"name": GPU, "nominalQuota": "1M"}));
        let queue = json!({"namespaceSelector": {}, "resourceGroups": groups, "stopPolicy": "Hold"});
        for (path, kind, spec) in [
            ("topologies", "Topology", levels),
            ("resourceflavors", "ResourceFlavor", flavor),
            ("clusterqueues", "ClusterQueue", queue),
            ("namespaces/default/localqueues", "LocalQueue", json!({"clusterQueue": "main"})),
        ] {
            self.post(&format!("{KUEUE}/{path}"), &kueue(kind, "main", spec)).await?;
        }
        Ok(())
    }

    pub async fn release_the_queue(&self) -> Result<()> {
        Ok(self.patch(&format!("{KUEUE}/clusterqueues/main"), &json!({"spec": {"stopPolicy": "None"}})).await?)
    }
}
