//! The fields that a snapshot keeps. What is not listed is left out, so a field that Kubernetes adds cannot leak.

use muster_api::keys::LAST_GOOD_POLICY;
use muster_api::untyped::each;
use muster_reconcile::Kind;
use serde_json::{Map, Value};

use self::Keep::{All, Fields, With};

/// What is kept of a value, or of each item of a list.
#[derive(Clone, Copy)]
enum Keep {
    All,
    /// These fields whole, with spaces between their names, and these in part.
    Fields(&'static str, &'static [(&'static str, Keep)]),
    With(fn(&Value) -> Value),
}

/// The domains, with those below them, whose annotations scheduling reads.
const ANNOTATION_DOMAINS: [&str; 10] = [
    "volume.kubernetes.io",
    "storageclass.kubernetes.io",
    "muster.dev",
    "kueue.x-k8s.io",
    "volcano.sh",
    "scheduling.k8s.io",
    "batch.kubernetes.io",
    "pv.kubernetes.io",
    "jobset.sigs.k8s.io",
    "leaderworkerset.sigs.k8s.io",
];
/// The flags of Volcano's plugins that name tasks and containers. Others may hold keys.
const PLUGIN_FLAGS: [&str; 8] =
    ["master", "worker", "ps", "chief", "evaluator", "head", "headContainer", "workerContainer"];

const METADATA: Keep = Fields(
    "name generateName namespace uid generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds labels \
     ownerReferences finalizers",
    &[("annotations", With(annotations))],
);
/// Messages are left out, as they may quote a container's output.
const CONDITIONS: Keep = Fields("type status reason lastTransitionTime observedGeneration transitionID", &[]);
const CONTAINER: Keep = Fields(
    "name resources restartPolicy",
    // Validation wants an image.
    &[("image", With(|_| "omitted".into())), ("ports", Fields("containerPort hostPort hostIP protocol", &[]))],
);
const VOLUME: Keep = Fields(
    "name persistentVolumeClaim awsElasticBlockStore gcePersistentDisk azureDisk",
    &[
        ("ephemeral", Fields("", &[("volumeClaimTemplate", Fields("", &[("spec", CLAIM_SPEC)]))])),
        ("iscsi", Fields("iqn lun targetPortal readOnly", &[])),
        ("rbd", Fields("monitors pool image readOnly", &[])),
    ],
);
const POD_SPEC: Keep = Fields(
    "nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName schedulingGates priority \
     priorityClassName preemptionPolicy runtimeClassName overhead resources resourceClaims hostNetwork restartPolicy \
     activeDeadlineSeconds terminationGracePeriodSeconds",
    &[("containers", CONTAINER), ("initContainers", CONTAINER), ("volumes", VOLUME)],
);
const TEMPLATE: Keep = Fields("", &[("metadata", METADATA), ("spec", POD_SPEC)]);
const CONTAINER_STATUS: Keep = Fields("name resources allocatedResources", &[]);
const POD_STATUS: Keep = Fields(
    "phase startTime nominatedNodeName resourceClaimStatuses extendedResourceClaimStatus",
    &[("conditions", CONDITIONS), ("containerStatuses", CONTAINER_STATUS), ("initContainerStatuses", CONTAINER_STATUS)],
);
const JOB_SPEC: Keep = Fields(
    "parallelism completions completionMode suspend activeDeadlineSeconds backoffLimit managedBy selector \
     podReplacementPolicy",
    &[("template", TEMPLATE)],
);
const JOB_STATUS: Keep = Fields(
    "active ready succeeded failed terminating startTime completionTime completedIndexes failedIndexes",
    &[("conditions", CONDITIONS)],
);
const WORKLOAD_SPEC: Keep = Fields(
    "queueName priorityClassRef priority active maximumExecutionTimeSeconds preemptionGates",
    &[("podSets", Fields("name count minCount topologyRequest", &[("template", TEMPLATE)]))],
);
const WORKLOAD_STATUS: Keep = Fields(
    "admission requeueState reclaimablePods accumulatedPastExecutionTimeSeconds schedulingStats unhealthyNodes",
    &[("conditions", With(workload_conditions))],
);
const VOLCANO_JOB_SPEC: Keep = Fields(
    "schedulerName minAvailable minSuccess policies runningEstimate queue maxRetry priorityClassName networkTopology",
    &[
        ("plugins", With(plugins)),
        ("volumes", Fields("mountPath volumeClaimName", &[("volumeClaim", CLAIM_SPEC)])),
        (
            "tasks",
            Fields(
                "name replicas minAvailable policies topologyPolicy maxRetry dependsOn partitionPolicy",
                &[("template", TEMPLATE)],
            ),
        ),
    ],
);
const VOLCANO_STATE: Keep = Fields("phase lastTransitionTime", &[]);
const VOLCANO_JOB_STATUS: Keep = Fields(
    "minAvailable taskStatusCount pending running succeeded failed terminating unknown version retryCount \
     controlledResources conditions",
    &[("state", VOLCANO_STATE)],
);
const CRON_JOB_SPEC: Keep = Fields(
    "schedule timeZone startingDeadlineSeconds concurrencyPolicy suspend successfulJobsHistoryLimit failedJobsHistoryLimit",
    &[("jobTemplate", Fields("", &[("metadata", METADATA), ("spec", VOLCANO_JOB_SPEC)]))],
);
const FLOW_STEP: Keep =
    Fields("name", &[("dependsOn", Fields("targets", &[])), ("patch", Fields("", &[("jobSpec", VOLCANO_JOB_SPEC)]))]);
const CLAIM_SPEC: Keep =
    Fields("accessModes resources storageClassName volumeMode volumeName selector volumeAttributesClassName", &[]);
const VOLUME_SPEC: Keep = Fields(
    "accessModes capacity claimRef nodeAffinity storageClassName volumeMode volumeAttributesClassName \
     awsElasticBlockStore gcePersistentDisk azureDisk",
    &[("csi", Fields("driver volumeHandle", &[]))],
);
/// A driver's configuration and reports are left out, as they may hold anything.
const DEVICE_CLAIM_SPEC: Keep = Fields("", &[("devices", Fields("requests constraints", &[]))]);
const DEVICE_CLAIM_STATUS: Keep =
    Fields("reservedFor", &[("allocation", Fields("nodeSelector", &[("devices", Fields("results", &[]))]))]);
const NOTHING: Keep = Fields("", &[]);

/// What is kept of a kind's spec, and of its status.
fn of_kind(kind: Kind) -> (Keep, Keep) {
    match kind {
        Kind::Pod => (POD_SPEC, POD_STATUS),
        Kind::Job => (JOB_SPEC, JOB_STATUS),
        Kind::Workload => (WORKLOAD_SPEC, WORKLOAD_STATUS),
        Kind::Node => (Fields("taints unschedulable", &[]), Fields("allocatable", &[("conditions", CONDITIONS)])),
        Kind::PersistentVolumeClaim => (CLAIM_SPEC, Fields("phase", &[])),
        Kind::PersistentVolume => (VOLUME_SPEC, Fields("phase", &[])),
        Kind::ResourceClaim => (DEVICE_CLAIM_SPEC, DEVICE_CLAIM_STATUS),
        Kind::ResourceClaimTemplate => (Fields("", &[("spec", DEVICE_CLAIM_SPEC)]), NOTHING),
        Kind::DeviceClass => (Fields("selectors extendedResourceName", &[]), NOTHING),
        Kind::CSIDriver => (Fields("storageCapacity", &[]), NOTHING),
        Kind::ResourceSlice | Kind::DeviceTaintRule(_) => (All, NOTHING),
        Kind::VolcanoJob => (VOLCANO_JOB_SPEC, VOLCANO_JOB_STATUS),
        Kind::JobTemplate => (VOLCANO_JOB_SPEC, NOTHING),
        Kind::CronJob => (CRON_JOB_SPEC, All),
        Kind::JobFlow => (Fields("jobRetainPolicy", &[("flows", FLOW_STEP)]), All),
        // These are made of scheduling's own terms, and hold no pod template.
        Kind::LimitRange
        | Kind::CSINode
        | Kind::PodDisruptionBudget
        | Kind::ResourceFlavor
        | Kind::Topology
        | Kind::Cohort
        | Kind::ClusterQueue
        | Kind::LocalQueue
        | Kind::PodGroup
        | Kind::Queue
        | Kind::HyperNode
        | Kind::Upstream(..) => (All, All),
        _ => (NOTHING, NOTHING),
    }
}

pub fn object(kind: Kind, whole: &Value) -> Value {
    // Most classes, Commands and CSIStorageCapacities have their fields at the top.
    let top = "apiVersion kind value globalDefault preemptionPolicy handler overhead scheduling action target \
               provisioner volumeBindingMode allowedTopologies storageClassName nodeTopology capacity maximumVolumeSize";
    let mut kept = Fields(top, &[("metadata", METADATA)]).of(whole);
    let (spec, status) = of_kind(kind);
    for (field, keep) in [("spec", spec), ("status", status)] {
        whole.get(field).filter(|part| part.is_object()).into_iter().for_each(|part| kept[field] = keep.of(part));
    }
    kept
}

impl Keep {
    fn of(self, value: &Value) -> Value {
        match (self, value) {
            (All, _) => value.clone(),
            (_, Value::Array(items)) => items.iter().map(|item| self.of(item)).collect(),
            (With(cut), _) => cut(value),
            (Fields(whole, parts), Value::Object(fields)) => {
                let rules = whole.split_whitespace().map(|name| (name, All)).chain(parts.iter().copied());
                rules.filter_map(|(name, keep)| Some((name, keep.of(fields.get(name)?)))).collect()
            }
            (Fields(..), _) => Value::Null,
        }
    }
}

fn annotations(all: &Value) -> Value {
    let is_read = |key: &str| {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_within = |known: &&str| domain.strip_suffix(known).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        // One is a copy of a ConfigMap's data, and the others are free text for a cloud's provisioner.
        key != LAST_GOOD_POLICY && domain != "provreq.kueue.x-k8s.io" && ANNOTATION_DOMAINS.iter().any(is_within)
    };
    let kept = all.as_object().into_iter().flatten().filter(|(key, _)| is_read(key));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_, _>>().into()
}

/// A message is required, and those of an admission are records.
fn workload_conditions(condition: &Value) -> Value {
    let is_a_record =
        condition["status"] == "True" && !matches!(condition["type"].as_str(), Some("Finished" | "Evicted"));
    let mut kept = CONDITIONS.of(condition);
    kept["message"] = condition["message"].as_str().filter(|_| is_a_record).unwrap_or_default().into();
    kept
}

fn plugins(all: &Value) -> Value {
    let names_a_task = |flag: &str| PLUGIN_FLAGS.contains(&flag.trim_start_matches('-'));
    let flags = |given: &Value| -> Value {
        let words: Vec<&str> = each(given).filter_map(Value::as_str).collect();
        let kept = words.iter().enumerate().filter(|(_, word)| word.starts_with('-')).filter_map(|(at, word)| {
            let (flag, value) = word.split_once('=').or_else(|| Some((word, words.get(at + 1)?)))?;
            names_a_task(flag).then(|| format!("{flag}={value}"))
        });
        kept.collect()
    };
    all.as_object().into_iter().flatten().map(|(name, given)| (name.clone(), flags(given))).collect()
}
