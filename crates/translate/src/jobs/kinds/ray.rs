//! RayClusters, and the RayJobs and RayServices that hold one, with the containers and pods that KubeRay adds.

use k8s_openapi::api::core::v1::{Container, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use muster_api::kinds::Path;
use muster_api::kueue::keys;
use muster_api::well_known::RAY_GROUP;
use serde_json::{Map, Value, json};

use super::{Reader, Source, count_at, invalid, items, template_at, typed_at};
use crate::jobs::{Drift, QueuedJob, Set};
use crate::obstacle::Obstacle;
use crate::{amounts, meta};

pub(super) const SUBMITTER: &str = "submitter";
const SUBMITTER_CONTAINER: &str = "ray-job-submitter";
const AUTOSCALING: &str = "enableInTreeAutoscaling";
const NODE_TYPE: &str = "ray.io/node-type";

#[derive(PartialEq, Eq)]
pub(super) enum Ray {
    Cluster,
    Job,
    Service,
}

impl Ray {
    fn cluster(&self) -> Path {
        match self {
            Self::Cluster => Path::of(["spec"]),
            Self::Job => Path::of(["spec", "rayClusterSpec"]),
            Self::Service => Path::of(["spec", "rayClusterConfig"]),
        }
    }

    fn autoscales(&self, object: &Value) -> bool {
        self.cluster().get(object)[AUTOSCALING] == true
    }
}

impl Reader for Ray {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let (object, spec, cluster) = (source.object, Path::of(["spec"]), self.cluster());
        let is_elastic = meta::annotation(source.metadata, keys::ELASTIC_JOB) == Some("true");
        if self.autoscales(object) && !is_elastic && meta::label(source.metadata, keys::QUEUE_NAME).is_some() {
            return Err(invalid(cluster.then(AUTOSCALING), format_args!("needs the annotation {}", keys::ELASTIC_JOB)));
        }
        let mut sets = vec![head(source, &cluster)?];
        for group in items(object, &cluster.then("workerGroupSpecs")) {
            sets.push(workers(source, &group)?);
        }
        if *self == Self::Job {
            if object["spec"]["shutdownAfterJobFinishes"] != true {
                let cause = "must be true, or the cluster would outlive its quota";
                return Err(invalid(spec.then("shutdownAfterJobFinishes"), cause));
            }
            match object["spec"]["submissionMode"].as_str().unwrap_or("K8sJobMode") {
                "K8sJobMode" => sets.push(submitter(source, &sets[0])?),
                "SidecarMode" => add_container(&mut sets[0], SUBMITTER_CONTAINER, submitter_resources()),
                _ => {}
            }
        }
        Ok(sets)
    }

    /// The autoscaler edits the counts, and Kueue charged those of one that it started without regard to their bounds.
    fn jobs(&self, source: Source, job: QueuedJob) -> Vec<QueuedJob> {
        let drift = if self.autoscales(source.object) || !job.is_marked() { Drift::Shape } else { Drift::Any };
        vec![QueuedJob { drift, ..job }]
    }

    /// A copy is not elastic.
    fn tether(&self, object: &Value) -> Option<Path> {
        self.autoscales(object).then(|| self.cluster().then(AUTOSCALING))
    }

    /// A RayJob that runs on an existing cluster has no pods of its own.
    fn has_pods(&self, job: &Value) -> bool {
        job["spec"]["clusterSelector"].as_object().is_none_or(Map::is_empty)
    }
}

fn resources(requests: [&str; 2], limits: [&str; 2]) -> ResourceRequirements {
    let list = |amounts: [&str; 2]| {
        let names = [amounts::CPU, amounts::MEMORY].map(str::to_owned);
        Some(names.into_iter().zip(amounts.map(|amount| Quantity(amount.to_owned()))).collect())
    };
    ResourceRequirements { requests: list(requests), limits: list(limits), claims: None }
}

fn submitter_resources() -> ResourceRequirements {
    resources(["500m", "200Mi"], ["1", "1Gi"])
}

fn add_container(set: &mut Set, name: &str, resources: ResourceRequirements) {
    let container = Container { name: name.to_owned(), resources: Some(resources), ..Container::default() };
    set.amend(|template| template.spec.get_or_insert_default().containers.push(container));
}

fn head(source: Source, cluster: &Path) -> Result<Set, Obstacle> {
    let (path, spec) = (cluster.then("headGroupSpec").then("template"), cluster.get(source.object));
    let mut template = template_at(source.object, &path)?;
    let is_tolerant =
        meta::annotation(source.metadata, "ray.io/ft-enabled").is_some_and(|on| on.eq_ignore_ascii_case("true"));
    if is_tolerant || !spec["gcsFaultToleranceOptions"].is_null() {
        make_room_for_cleanup(&mut template);
    }
    let mut head = Set::new("head", template, 1, path);
    if spec[AUTOSCALING] == true {
        let own: Option<_> = typed_at(source.object, &cluster.then("autoscalerOptions").then("resources"))?;
        add_container(&mut head, "autoscaler", own.unwrap_or_else(|| resources(["500m", "512Mi"], ["500m", "512Mi"])));
    }
    head.staging.labels.push((NODE_TYPE.to_owned(), "head".to_owned()));
    Ok(head)
}

/// The pod that clears Redis takes the head's place at the end.
fn make_room_for_cleanup(head: &mut PodTemplateSpec) {
    let Some(ray) = head.spec.as_mut().and_then(|spec| spec.containers.first_mut()) else { return };
    let own = ray.resources.get_or_insert_default();
    let mut has = amounts::read(own.requests.as_ref());
    amounts::fill(&mut has, amounts::read(own.limits.as_ref()));
    let cleanup = resources(["200m", "256Mi"], ["200m", "256Mi"]).requests;
    let needs = amounts::read(cleanup.as_ref());
    let lacking = cleanup.into_iter().flatten().filter(|(name, _)| has.get(name) < needs.get(name));
    own.requests.get_or_insert_default().extend(lacking);
}

/// KubeRay keeps the replicas between their bounds.
fn workers(source: Source, group: &Path) -> Result<Set, Obstacle> {
    let count = |field: &str| count_at(source.object, &group.then(field));
    let (spec, path) = (group.get(source.object), group.then("template"));
    let (least, most) = (count("minReplicas")?, count("maxReplicas")?.unwrap_or(i32::MAX));
    let replicas = count("replicas")?.or(least).unwrap_or(1).min(most).max(least.unwrap_or(0));
    let (replicas, hosts) =
        (if spec["suspend"] == true { 0 } else { replicas }, count("numOfHosts")?.unwrap_or(1).max(1));
    let name = spec["groupName"].as_str().unwrap_or_default();
    let mut set = Set::new(name, template_at(source.object, &path)?, replicas.saturating_mul(hosts), path);
    if hosts > 1 {
        set.ranks.index = Some("ray.io/replica-host-index".to_owned());
        set.ranks.parts = Some(("ray.io/worker-group-replica-index", replicas.unsigned_abs()));
    }
    set.staging.labels =
        [(NODE_TYPE, "worker"), (RAY_GROUP, name)].map(|(key, value)| (key.into(), value.into())).into();
    Ok(set)
}

fn submitter(source: Source, head: &Set) -> Result<Set, Obstacle> {
    let path = Path::of(["spec", "submitterPodTemplate"]);
    if !path.get(source.object).is_null() {
        return Ok(Set::new(SUBMITTER, template_at(source.object, &path)?, 1, path));
    }
    let image = head.template.spec.as_ref().and_then(|spec| spec.containers.first()?.image.as_ref());
    let container = json!({"name": SUBMITTER_CONTAINER, "image": image, "resources": submitter_resources()});
    let default = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
    Ok(Set::new(SUBMITTER, template_at(&default, &Path::default())?, 1, path))
}
