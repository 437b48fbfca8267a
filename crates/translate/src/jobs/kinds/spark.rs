//! SparkApplications. They have no pod templates, so those are put together as Spark and its operator would.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::keys::QUEUED_WITH;
use muster_api::kinds::Path;
use muster_api::untyped::each;
use serde_json::{Value, json};

use super::{Edit, Reader, Source, count_at, invalid, items, settings, typed_at};
use crate::jobs::{Drift, QueuedJob, Set, Stage};
use crate::meta;
use crate::obstacle::Obstacle;

const MIB: u64 = 1 << 20;
const LEAST_OVERHEAD_MIB: u64 = 384;

pub(super) struct SparkApplication;

impl Reader for SparkApplication {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let spec = &source.object["spec"];
        if spec["mode"].as_str().is_some_and(|mode| mode != "cluster") {
            return Err(invalid("spec.mode", "must be cluster"));
        }
        if spec["dynamicAllocation"]["enabled"] == true
            || spec["sparkConf"]["spark.dynamicAllocation.enabled"] == "true"
        {
            return Err(invalid(
                "spec.dynamicAllocation.enabled",
                "must be false: the executors are admitted together",
            ));
        }
        let configured = spec["sparkConf"]["spark.executor.instances"].as_str().and_then(|text| text.parse().ok());
        let executors =
            count_at(source.object, &Path::of(["spec", "executor", "instances"]))?.or(configured).unwrap_or(1);
        let set = |(role, count): (&str, i32)| {
            let mut set = Set::new(role, template(source.object, role)?, count, Path::of(["spec", role]));
            let labels = [("spark-role", role), ("sparkoperator.k8s.io/app-name", source.name())];
            set.staging.labels = meta::owned(labels).into_iter().collect();
            Ok(set)
        };
        [("driver", 1), ("executor", executors)].into_iter().map(set).collect()
    }

    /// Kueue charges less for the same pods, which is no reason to stop one that it started.
    fn jobs(&self, source: Source, job: QueuedJob) -> Vec<QueuedJob> {
        let is_ours = source.object["spec"]["driver"]["labels"][QUEUED_WITH].is_string();
        vec![QueuedJob { drift: if is_ours { Drift::Size } else { Drift::Never }, ..job }]
    }

    /// The operator takes a node selector for the application or for its roles, and not for both.
    fn write(&self, object: &mut Value, edits: &[Edit], _: Stage) {
        Path::of(["spec", "nodeSelector"]).set(object, Value::Null);
        for edit in edits {
            let selector = settings(&edit.wanted).into_iter().filter(|(_, field, _)| *field == "nodeSelector");
            for (_, field, value) in edit.changes().chain(selector) {
                let path = if field == "schedulingGates" {
                    edit.set.path.then("template").then("spec")
                } else {
                    edit.set.path.clone()
                };
                path.then(field).set(object, value);
            }
        }
    }
}

fn template(app: &Value, role: &str) -> Result<PodTemplateSpec, Obstacle> {
    let (at, own) = (Path::of(["spec", role]), &app["spec"][role]);
    let mut pod = if own["template"].is_object() { own["template"].clone() } else { json!({}) };
    let mut merge = |section: &str, field: &str, value: &Value| {
        if !value.is_null() {
            json_patch::merge(&mut pod, &json!({section: {field: value}}));
        }
    };
    ["labels", "annotations"].iter().for_each(|field| merge("metadata", field, &own[field]));
    merge("spec", "nodeSelector", &app["spec"]["nodeSelector"]);
    for field in ["nodeSelector", "affinity", "tolerations", "schedulerName", "priorityClassName", "initContainers"] {
        merge("spec", field, &own[field]);
    }
    merge("spec", "hostNetwork", &own["hostNetwork"]);
    let is_mounted = |volume: &&Value| Path::of(["volumeMounts", "*", "name"]).all(own).contains(&&volume["name"]);
    let volumes: Vec<_> = Path::of(["spec", "volumes", "*"])
        .all(app)
        .into_iter()
        .filter(|each| each.is_object())
        .filter(is_mounted)
        .collect();
    merge("spec", "volumes", &if volumes.is_empty() { Value::Null } else { json!(volumes) });

    let image = [&own["image"], &app["spec"]["image"]].into_iter().find(|image| image.is_string());
    let spark = json!({"name": format!("spark-kubernetes-{role}"), "image": image, "resources": {"requests": requests(app, role)?}});
    // Spark takes the template's first container for its own.
    let others = items(&pod, &Path::of(["spec", "containers"])).into_iter().skip(1).map(|each| each.get(&pod).clone());
    let sidecars = each(&own["sidecars"]).cloned();
    let containers: Value = [spark].into_iter().chain(others).chain(sidecars).collect();
    Path::of(["spec", "containers"]).set(&mut pod, containers);
    let mut shell = json!({});
    at.set(&mut shell, pod);
    typed_at(&shell, &at)
}

/// A pod gets its JVM's memory and an overhead, which is larger for Python and R.
fn requests(app: &Value, role: &str) -> Result<Value, Obstacle> {
    let (spec, at) = (&app["spec"], Path::of(["spec", role]));
    let setting = |field: &str, key: &str| match &spec[role][field] {
        Value::Null => spec["sparkConf"][key.replace("ROLE", role)].as_str().map(str::to_owned),
        Value::String(text) => Some(text.clone()),
        number => Some(number.to_string()),
    };
    let mebibytes = |field: &str, key: &str| {
        let read = |text: String| {
            in_mebibytes(&text).ok_or_else(|| invalid(at.then(field), "must be a size such as 512m or 4g"))
        };
        setting(field, key).map(read).transpose()
    };
    let memory = mebibytes("memory", "spark.ROLE.memory")?.unwrap_or(1024);
    let usual = if matches!(spec["type"].as_str(), Some("Python" | "R")) { 0.4 } else { 0.1 };
    let factor = spec["memoryOverheadFactor"].as_str().and_then(|text| text.parse().ok()).unwrap_or(usual);
    let overhead = mebibytes("memoryOverhead", "spark.ROLE.memoryOverhead")?;
    let overhead = overhead.unwrap_or(((memory as f64 * factor) as u64).max(LEAST_OVERHEAD_MIB));
    let cpu =
        setting("coreRequest", "spark.kubernetes.ROLE.request.cores").or_else(|| setting("cores", "spark.ROLE.cores"));
    let mut requests =
        json!({"cpu": cpu.as_deref().unwrap_or("1"), "memory": format!("{}Mi", memory.saturating_add(overhead))});
    if let Some((name, amount)) = spec[role]["gpu"]["name"].as_str().zip(spec[role]["gpu"]["quantity"].as_i64()) {
        requests[name] = amount.to_string().into();
    }
    Ok(requests)
}

/// A size as the JVM writes it. Without a unit it is in MiB.
fn in_mebibytes(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(|each: char| !each.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit {
        "b" => 0,
        "k" | "kb" => 10,
        "" | "m" | "mb" => 20,
        "g" | "gb" => 30,
        "t" | "tb" => 40,
        _ => return None,
    };
    Some(number.parse::<u64>().ok()?.checked_mul(1 << shift)? / MIB)
}
