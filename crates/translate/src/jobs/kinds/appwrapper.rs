//! AppWrappers: the pod sets that each component declares, or that its kind implies. Their controller adds what Muster
//! writes beside a component to the component's templates.

use k8s_openapi::api::core::v1::{Container, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{JobKind, Path};
use muster_api::untyped::condition;
use serde_json::{Map, Value};

use super::{
    Edit, Reader, Source, count_at, invalid, items, ray, reader, settings, template_at, typed_at, write_template,
};
use crate::jobs::{Progress, QueuedJob, Set, Settled, Stage};
use crate::obstacle::Obstacle;
use crate::status::Ending;

/// The kinds whose pod sets the AppWrapper controller finds by itself, in the order in which Muster does.
const INFERRED: [&str; 8] = ["Pod", "Deployment", "StatefulSet", "Job", "JobSet", "PyTorchJob", "RayCluster", "RayJob"];
const INFOS: &str = "podSetInfos";

pub(super) struct AppWrapper;

fn components(object: &Value) -> Vec<Path> {
    items(object, &Path::of(["spec", "components"]))
}

impl Reader for AppWrapper {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let mut sets = Vec::new();
        for component in components(source.object) {
            let (inferred, declared) = (infer(source, &component)?, declare(source.object, &component)?);
            let is_as_declared = || inferred.iter().map(|set| &set.path).eq(declared.iter().map(|set| &set.path));
            let (first, own) = (sets.len(), if declared.is_empty() || is_as_declared() { inferred } else { declared });
            for mut set in own {
                set.name = format!("{}-{}", source.name().trim_end_matches('-'), sets.len());
                set.staging.after.iter_mut().for_each(|position| *position += first);
                // The wrapper makes its components anew when it retries.
                set.settled = Settled::None;
                sets.push(set);
            }
        }
        Ok(sets)
    }

    /// One that has failed keeps its quota for as long as its components are there.
    fn jobs(&self, Source { object, .. }: Source, mut job: QueuedJob) -> Vec<QueuedJob> {
        job.injected = components(object).iter().any(|each| each.get(object)[INFOS].is_array());
        let is_deployed = condition(object, "ResourcesDeployed", "True").is_some();
        if is_deployed && matches!(job.progress, Progress::Ended(Ending::Failed(_))) {
            job.progress = Progress::WindingDown;
        }
        vec![job]
    }

    fn restate(&self, template: &mut PodTemplateSpec) {
        let all =
            template.spec.iter_mut().flat_map(|it| it.init_containers.iter_mut().flatten().chain(&mut it.containers));
        all.for_each(|container| *container = abridged(std::mem::take(container)));
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        if matches!(stage, Stage::Prepared | Stage::Released) {
            return edits.iter().for_each(|edit| write_template(object, edit));
        }
        for component in components(object) {
            let its = edits.iter().filter(|edit| stage == Stage::Started && edit.set.path.first(3) == component);
            let infos: Vec<Value> = its.map(additions).collect();
            component.then(INFOS).set(object, if infos.is_empty() { Value::Null } else { infos.into() });
        }
    }
}

/// The controller's library keeps a few fields, with their defaults. What bears on a pod's place stays too.
fn abridged(own: Container) -> Container {
    let last_part = own.image.as_deref().unwrap_or_default().rsplit('/').next().unwrap_or_default();
    let is_latest = !last_part.contains(':') || last_part.split('@').next().is_some_and(|it| it.ends_with(":latest"));
    let or = |value: Option<String>, default: &str| Some(value.unwrap_or_else(|| default.to_owned()));
    Container {
        image_pull_policy: or(own.image_pull_policy, if is_latest { "Always" } else { "IfNotPresent" }),
        termination_message_path: or(own.termination_message_path, "/dev/termination-log"),
        termination_message_policy: or(own.termination_message_policy, "File"),
        name: own.name,
        image: own.image,
        command: own.command,
        args: own.args,
        resources: own.resources,
        security_context: own.security_context,
        restart_policy: own.restart_policy,
        ports: own.ports.filter(|ports| ports.iter().any(|port| port.host_port.is_some())),
        ..Container::default()
    }
}

/// The controller appends tolerations, and merges the rest.
fn additions(edit: &Edit) -> Value {
    let own = settings(&edit.set.template);
    let addition = |(_, field, mut value): (_, &str, Value)| {
        let known = own.iter().find(|(_, name, _)| *name == field).and_then(|(.., old)| old.as_array());
        value
            .as_array_mut()
            .into_iter()
            .for_each(|list| list.retain(|item| !known.is_some_and(|old| old.contains(item))));
        (field.to_owned(), value)
    };
    edit.changes().map(addition).collect::<Map<_, _>>().into()
}

fn infer(source: Source, component: &Path) -> Result<Vec<Set>, Obstacle> {
    let at = component.then("template");
    let object = at.get(source.object);
    let [version, name] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let Some(kind) = JobKind::built_in().find(|kind| INFERRED.contains(&name) && kind.is(version, name)) else {
        return Ok(Vec::new());
    };
    let own: ObjectMeta = typed_at(source.object, &at.then("metadata"))?;
    let metadata = ObjectMeta { namespace: source.metadata.namespace.clone(), ..own };
    let mut sets =
        reader(kind).sets(Source { kind, object, metadata: &metadata, ..source }).map_err(
            |obstacle| match obstacle {
                Obstacle::Invalid(fault) => Obstacle::Invalid(fault.under(&at.to_string())),
                other => other,
            },
        )?;
    sets.retain(|set| name != "RayJob" || set.name != ray::SUBMITTER);
    sets.iter_mut().for_each(|set| set.path = at.join(&set.path));
    Ok(sets)
}

fn declare(object: &Value, component: &Path) -> Result<Vec<Set>, Obstacle> {
    let set = |declared: Path| {
        let field = declared.then("path");
        let path = field.get(object).as_str().unwrap_or_default().parse().map_err(|cause| invalid(&field, cause))?;
        let (path, count) = (component.join(&path), count_at(object, &declared.then("replicas"))?.unwrap_or(1));
        Ok(Set::new("", template_at(object, &path)?, count, path))
    };
    items(object, &component.then("podSets")).into_iter().map(set).collect()
}
