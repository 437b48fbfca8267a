//! The one test that starts a control plane. Pods name their node, so it needs no scheduler.

use std::fmt::Debug;

use kube::api::{DeleteParams, PostParams};
use kube::runtime::wait::await_condition;
use muster_api::keys::EXPECTED_RUNTIME;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::pods::Phase;
use crate::{Binaries, NodePool};

const PATIENCE: Duration = Duration::from_secs(180);

#[tokio::test]
async fn pods_live_and_die_on_a_real_control_plane() {
    let control_plane = ControlPlane::start(&Binaries::find_or_install().await.unwrap()).await.unwrap();
    let kubelet = Kubelet::start(&control_plane, RunTime::Forever).await.unwrap();
    let client = control_plane.client().unwrap();
    NodePool::new("gpu").create(&client).await.unwrap();

    a_job_completes_after_its_expected_runtime(&client).await;
    deleted_pods_go_unless_they_are_slow_to_stop(&client).await;

    control_plane.check().unwrap();
    let kubeconfig = control_plane.kubeconfig().to_owned();
    drop((kubelet, control_plane));
    assert!(!kubeconfig.exists());
    assert!(client.apiserver_version().await.is_err());
}

async fn a_job_completes_after_its_expected_runtime(client: &Client) {
    let jobs = Api::<Job>::default_namespaced(client.clone());
    let job = json!({
        "metadata": {"name": "train", "annotations": {EXPECTED_RUNTIME: "10ms"}},
        "spec": {"parallelism": 10, "completions": 20, "template": {"spec": pod_spec()}},
    });
    jobs.create(&PostParams::default(), &serde_json::from_value(job).unwrap()).await.unwrap();

    let status = |job: Option<&Job>| job.and_then(|job| job.status.clone()).unwrap_or_default();
    let job = until(&jobs, "train", |job| status(job).completion_time.is_some()).await;
    assert_eq!(status(job.as_ref()).succeeded, Some(20));
}

async fn deleted_pods_go_unless_they_are_slow_to_stop(client: &Client) {
    let pods = Api::<Pod>::default_namespaced(client.clone());
    for (name, annotations) in [("slow", json!({STOP_TIME: "1h"})), ("quick", json!({}))] {
        let pod = json!({"metadata": {"name": name, "annotations": annotations}, "spec": pod_spec()});
        pods.create(&PostParams::default(), &serde_json::from_value(pod).unwrap()).await.unwrap();
        until(&pods, name, |pod| pod.map(Phase::of) == Some(Phase::Running)).await;
        pods.delete(name, &DeleteParams::default()).await.unwrap();
    }

    until(&pods, "quick", |pod| pod.is_none()).await;
    let slow = pods.get("slow").await.unwrap();
    assert_eq!(Phase::of(&slow), Phase::Running);

    finish_pod(client, &slow, Exit(1)).await.unwrap();
    until(&pods, "slow", |pod| pod.is_none()).await;
}

fn pod_spec() -> Value {
    json!({"nodeName": "gpu-1-1", "restartPolicy": "Never", "containers": [{"name": "main", "image": "train"}]})
}

async fn until<K>(api: &Api<K>, name: &str, condition: impl Fn(Option<&K>) -> bool) -> Option<K>
where
    K: kube::Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let met = tokio::time::timeout(PATIENCE, await_condition(api.clone(), name, condition)).await;
    met.unwrap_or_else(|_| panic!("{name} did not get there")).unwrap()
}
