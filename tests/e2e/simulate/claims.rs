//! Devices and volumes.

use super::*;

const NODE: &str = "--- {apiVersion: v1, kind: Node, metadata: {name: n0}, status: {allocatable: {cpu: 8, pods: 9}, \
                      conditions: [{type: Ready, status: 'True'}]}}\n";

fn job(name: &str, more: &str) -> String {
    format!(
        "--- {{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}}}, spec: {{template: {{spec: {{\
           schedulerName: muster, restartPolicy: Never, containers: [{{name: main, image: trainer}}], {more}}}}}}}}}\n"
    )
}

#[test]
fn jobs_take_turns_on_the_one_device_that_suits_them() {
    let head = "--- {apiVersion: resource.k8s.io/v1, kind:";
    let devices = format!(
        "{head} DeviceClass, metadata: {{name: gpu}}, spec: {{}}}}\n\
         {head} ResourceSlice, metadata: {{name: n0}}, spec: {{driver: a.io, nodeName: n0, \
           pool: {{name: n0, generation: 1, resourceSliceCount: 1}}, \
           devices: [{{name: old}}, {{name: new, attributes: {{fast: {{bool: true}}}}}}]}}}}\n\
         {head} ResourceClaimTemplate, metadata: {{name: fast}}, spec: {{spec: {{devices: {{requests: [{{name: r, \
           exactly: {{deviceClassName: gpu, selectors: [{{cel: {{expression: \"has(device.attributes['a.io'].fast)\"}}}}]}}}}]}}}}}}}}\n"
    );
    let jobs = ["a", "b"].map(|name| job(name, "resourceClaims: [{name: gpu, resourceClaimTemplateName: fast}]"));
    let desk = Desk::new().with("all.yaml", [NODE, &devices, &jobs.concat()].concat());
    assert_eq!(desk.jobs("all.yaml", "name started finished"), ["a 0 3600", "b 3600 7200"]);
}

#[test]
fn a_claim_gets_a_volume_of_the_default_class_and_none_of_a_missing_one() {
    let claim = |name: &str, more: &str| {
        format!(
            "--- {{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}}}, \
               spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {more}}}}}\n"
        ) + &job(name, &format!("volumes: [{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}]"))
    };
    for mode in ["Immediate", "WaitForFirstConsumer"] {
        let class = format!(
            "--- {{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a.io, volumeBindingMode: {mode}, \
               metadata: {{name: disk, annotations: {{storageclass.kubernetes.io/is-default-class: 'true'}}}}}}\n"
        );
        let text = [NODE, &class, &claim("a", ""), &claim("b", "storageClassName: missing")].concat();
        assert_eq!(Desk::new().with("all.yaml", text).jobs("all.yaml", "name finished"), ["a 3600", "b "], "{mode}");
    }
}
