//! Takes in Jobs, Workloads and pods as they come, and works out how long each runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::PodSpec;
use muster_api::duration;
use muster_api::keys::{DEFAULT_RUNTIME, EXPECTED_RUNTIME, is_musters};
use muster_api::kueue::PriorityClassKind;
use muster_api::kueue::keys::{MAX_EXEC_TIME_SECONDS, QUEUE_NAME, WORKLOAD};
use muster_api::untyped::{condition, each};
use muster_api::upstream::link::Link;
use muster_api::upstream::{GangKind, MOST_LEVELS};
use muster_api::volcano::keys as volcano;
use muster_api::well_known::COMPLETION_INDEX;
use muster_engine::{Resources, Time};
use muster_reconcile::{Key, Kind, Target};
use muster_translate::{amounts, pod};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cluster, State, Task, TaskId};
use crate::history::JobId;
use crate::play::{Stage, Tenant};
use crate::scenario::{has_ended, job_of, time_at, volcano_job_of};

const NO_QUEUE: &str = "(no queue)";
/// Later than any start.
const NOT_YET: Time = Time(u64::MAX);

#[derive(Clone, Copy)]
pub enum Lifespan {
    Known(Duration),
    /// One that has run for longer already is not taken to be over.
    Assumed(Duration),
    Endless,
}

impl Lifespan {
    pub fn end(self, since: Time, now: Time) -> Option<Time> {
        match self {
            Self::Known(span) => Some((since + span).max(now)),
            Self::Assumed(span) => Some(now + span),
            Self::Endless => None,
        }
    }
}

pub struct Work {
    pub job: JobId,
    pub lifespan: Lifespan,
    pub tasks: BTreeSet<TaskId>,
    pub succeeded: u32,
    /// When a dump says that it started, until it is first looked at.
    pub running_since: Option<Time>,
}

pub fn count(value: &Value) -> Option<u32> {
    value.as_i64().map(|count| u32::try_from(count.max(0)).unwrap_or(u32::MAX))
}

/// What a pod with this spec takes.
pub fn request(spec: &Value, key: &Key, stage: &Stage) -> Resources {
    pod::request_with_devices(
        &PodSpec::deserialize(spec).unwrap_or_default(),
        &key.namespace,
        stage.reconciler.surroundings(),
    )
}

/// The count and the spec of each of an object's sorts of pod.
pub fn pod_sets(kind: Kind, object: &Value) -> Vec<(u32, &Value)> {
    let spec = &object["spec"];
    match kind {
        Kind::Job => vec![(
            count(&spec["parallelism"]).unwrap_or(1).min(count(&spec["completions"]).unwrap_or(u32::MAX)),
            &spec["template"]["spec"],
        )],
        Kind::Workload => {
            each(&spec["podSets"]).map(|set| (count(&set["count"]).unwrap_or(1), &set["template"]["spec"])).collect()
        }
        Kind::VolcanoJob => each(&spec["tasks"])
            .map(|task| (count(&task["replicas"]).unwrap_or(0), &task["template"]["spec"]))
            .collect(),
        _ => vec![(1, spec)],
    }
}

impl Cluster {
    pub(super) fn arrive(&mut self, target: &Target, mut object: Value, stage: &mut Stage) {
        let Target { kind, key } = target;
        match kind {
            Kind::CronJob => self.plan_suspension(key, &object, stage),
            Kind::Pod if has_ended(&object) => return self.server.end_pod(key, object, stage),
            _ => {}
        }
        let of_a_workload =
            object["metadata"]["annotations"][WORKLOAD].as_str().map(|name| Kind::Workload.at(&key.sibling(name)));
        let mut owners = job_of(key, &object)
            .map(|job| Kind::Job.at(&job))
            .into_iter()
            .chain(volcano_job_of(key, &object))
            .chain(of_a_workload.filter(|_| *kind == Kind::Pod));
        let owner = owners.find(|owner| self.works.contains_key(owner));
        let is_resident = *kind == Kind::Pod && !is_musters(object["spec"]["schedulerName"].as_str());
        if owner.is_none() && !is_resident && !matches!(kind, Kind::CronJob | Kind::JobFlow | Kind::Command) {
            self.enrol(target, &object, stage);
        }
        if *kind != Kind::Pod {
            self.server.create(target, object, stage);
            return;
        }
        // Muster leaves alone a pod whose Job it has not seen.
        let job = job_of(key, &object).map(|job| Kind::Job.at(&job)).or(volcano_job_of(key, &object));
        if job.is_some_and(|job| self.server.get(&job).is_none()) {
            json_patch::merge(&mut object, &json!({"metadata": {"ownerReferences": null}}));
        }
        let work = owner.or_else(|| (!is_resident).then(|| target.clone()));
        let node = object["spec"]["nodeName"].as_str().filter(|node| !node.is_empty()).map(String::from);
        let since = node
            .as_ref()
            .and_then(|_| time_at(&object, "/status/startTime").or(self.works.get(work.as_ref()?)?.running_since));
        let id = self.create_pod(key, object, work, since, stage);
        if node.is_some() {
            self.run_task(id, node.as_deref(), stage);
        }
    }

    fn enrol(&mut self, target: &Target, object: &Value, stage: &mut Stage) {
        let Target { kind, key } = target;
        let ancestry = self.upstream_groups(key, object);
        let label = |object: &'_ Value| object["metadata"]["labels"][QUEUE_NAME].as_str().map(String::from);
        let local = match kind {
            Kind::Workload => object["spec"]["queueName"].as_str().map(String::from),
            _ => [object].into_iter().chain(ancestry.iter().copied()).find_map(label),
        };
        let local = local.as_deref().and_then(|name| self.server.get(&Kind::LocalQueue.at(&key.sibling(name))));
        let queue = local.and_then(|local| local["spec"]["clusterQueue"].as_str());
        let cluster = queue.and_then(|name| self.server.get(&Kind::ClusterQueue.at(&Key::global(name))));
        let name =
            if &*key.namespace == "default" { key.name.to_string() } else { format!("{}/{}", key.namespace, key.name) };
        let (of_volcano, group) = if queue.is_none() { self.volcano_queue(key, object).unzip() } else { (None, None) };
        let stored = of_volcano.and_then(|name| self.server.get(&Kind::Queue.at(&Key::global(name))));
        let (queue, queues) = (queue.or(of_volcano), local.into_iter().chain(cluster).chain(stored));
        let lifespan = match group
            .flatten()
            .or(ancestry.last().copied())
            .map(|group| self.lifespan(Kind::PodGroup, group, std::iter::empty()))
        {
            Some(of_its_group @ Lifespan::Known(_)) => of_its_group,
            _ => self.lifespan(*kind, object, queues),
        };
        let size = pod_sets(*kind, object).into_iter().fold((0_u64, 0_u32), |(size, pods), (count, spec)| {
            let each = stage.accelerators(&request(spec, key, stage)).unsigned_abs();
            (size.saturating_add(each * u64::from(count)).min(1 << 40), pods.saturating_add(count))
        });
        let (queue, submitted) =
            (stage.history.queue(queue.unwrap_or(NO_QUEUE)), time_at(object, "/metadata/creationTimestamp"));
        let job = stage.history.submit(&name, queue, size, submitted.unwrap_or(stage.now), stage.now);
        self.assumed.extend(matches!(lifespan, Lifespan::Assumed(_)).then_some(name));
        let admitted = condition(object, "Admitted", "True");
        let running_since = time_at(object, "/status/startTime").or_else(|| time_at(admitted?, "/lastTransitionTime"));
        let succeeded = count(&object["status"]["succeeded"]).unwrap_or(0);
        self.works.insert(target.clone(), Work { job, lifespan, tasks: BTreeSet::new(), succeeded, running_since });
        self.stale.insert(target.clone());
    }

    /// The group of the gang API that a pod or a Job's pods name, and those above it.
    fn upstream_groups(&self, key: &Key, object: &Value) -> Vec<&Value> {
        let find = |wanted: GangKind, name: &str| {
            let kinds = Kind::of_upstream().filter(|kind| matches!(kind, Kind::Upstream(_, kind) if *kind == wanted));
            kinds.filter_map(|kind| self.server.get(&kind.at(&key.sibling(name)))).last()
        };
        let link = Link::of_template(object["spec"].get("template").unwrap_or(object));
        let parent =
            |group: &&Value| find(GangKind::CompositePodGroup, group["spec"]["parentCompositePodGroupName"].as_str()?);
        std::iter::successors(link.and_then(|link| find(GangKind::PodGroup, &link.group)), parent)
            .take(MOST_LEVELS)
            .collect()
    }

    /// The Volcano Queue of a pod or a Job's pods, and the PodGroup that they name.
    fn volcano_queue<'a>(&'a self, key: &Key, object: &'a Value) -> Option<(&'a str, Option<&'a Value>)> {
        let pod = object["spec"].get("template").unwrap_or(object);
        let annotation = |object: &'a Value, key| object["metadata"]["annotations"][key].as_str();
        let group = annotation(pod, volcano::GROUP_NAME)
            .and_then(|name| self.server.get(&Kind::PodGroup.at(&key.sibling(name))));
        let named = match group {
            _ if object["apiVersion"] == Kind::VolcanoJob.names().api_version => object["spec"]["queue"].as_str(),
            Some(group) => group["spec"]["queue"].as_str(),
            None if pod["spec"]["schedulerName"] != volcano::SCHEDULER_NAME => return None,
            None => annotation(pod, volcano::QUEUE_NAME).or(annotation(object, volcano::QUEUE_NAME)),
        };
        let of_its_namespace =
            || annotation(self.server.get(&Kind::Namespace.at(&Key::global(&key.namespace)))?, volcano::QUEUE_NAME);
        let named = named.filter(|name| !["", volcano::DEFAULT_QUEUE].contains(name));
        Some((named.or_else(of_its_namespace).unwrap_or(volcano::DEFAULT_QUEUE), group))
    }

    /// What Muster would expect, and never more than a deadline allows.
    fn lifespan<'a>(&self, kind: Kind, object: &Value, mut queues: impl Iterator<Item = &'a Value>) -> Lifespan {
        let annotated =
            |object: &Value, key: &str| duration::parse(object["metadata"]["annotations"][key].as_str()?).ok();
        let (spec, seconds) = (&object["spec"], |value: &Value| value.as_u64().map(Duration::from_secs));
        let expected = annotated(&spec["template"], EXPECTED_RUNTIME).or_else(|| annotated(object, EXPECTED_RUNTIME));
        let of_tasks = || {
            let spans = spec["tasks"].as_array()?.iter().map(|task| annotated(&task["template"], EXPECTED_RUNTIME));
            spans.collect::<Option<Vec<_>>>()?.into_iter().max()
        };
        let expected = expected.or_else(|| duration::parse(spec["runningEstimate"].as_str()?).ok()).or_else(of_tasks);
        let labelled = object["metadata"]["labels"][MAX_EXEC_TIME_SECONDS].as_str().and_then(|text| text.parse().ok());
        let limit = labelled.map(Duration::from_secs).or(seconds(&spec["maximumExecutionTimeSeconds"]));
        let own = expected.or(limit).into_iter().chain(seconds(&spec["activeDeadlineSeconds"])).min();
        match own.or_else(|| queues.find_map(|queue| annotated(queue, DEFAULT_RUNTIME))) {
            Some(span) => Lifespan::Known(span.min(Duration::from_secs(100 * 365 * 86_400))),
            None if kind == Kind::Pod && matches!(spec["restartPolicy"].as_str(), None | Some("Always")) => {
                Lifespan::Endless
            }
            None => Lifespan::Assumed(self.default_runtime),
        }
    }

    /// A task that is yet to run. `since` is when a dump says that it started.
    pub(super) fn task(&self, work: Option<Target>, request: Resources, since: Option<Time>, stage: &Stage) -> Task {
        let of_work = work.as_ref().and_then(|work| self.works.get(work));
        let (job, accelerators, since) =
            (of_work.map(|work| work.job), stage.accelerators(&request), since.unwrap_or(NOT_YET));
        let tenant = Tenant { job, node: None, request: Arc::new(request), accelerators, since };
        let lifespan = of_work.map_or(Lifespan::Endless, |work| work.lifespan);
        Task { work, pod: None, rank: 0, lifespan, tenant, state: State::Pending }
    }

    /// Creates a pod with what an API server's admission would fill in.
    pub(super) fn create_pod(
        &mut self,
        key: &Key,
        mut pod: Value,
        work: Option<Target>,
        since: Option<Time>,
        stage: &mut Stage,
    ) -> TaskId {
        super::claims::share(key, &mut pod, stage);
        let request = request(&pod["spec"], key, stage);
        let class =
            pod["spec"]["priorityClassName"].as_str().or(stage.reconciler.surroundings().default_priority_class());
        let priority =
            class.and_then(|class| stage.reconciler.surroundings().priority(PriorityClassKind::PriorityClass, class));
        let class = class.and_then(|class| self.server.get(&Kind::PriorityClass.at(&Key::global(class))));
        if let Some((priority, class)) = priority.zip(class) {
            json_patch::merge(
                &mut pod,
                &json!({"spec": {"priority": priority, "preemptionPolicy": class["preemptionPolicy"]}}),
            );
        }
        let spec = PodSpec::deserialize(&pod["spec"]).unwrap_or_default();
        set_request(&mut pod, &pod::request_on_creation(&spec, &key.namespace, stage.reconciler.surroundings()));
        let rank =
            pod["metadata"]["labels"][COMPLETION_INDEX].as_str().and_then(|index| index.parse().ok()).unwrap_or(0);
        let mut task = Task { pod: Some(key.clone()), rank, ..self.task(work, request, since, stage) };
        // Another scheduler's pod stays, unless it says for how long. The tasks of Volcano's Jobs may differ.
        let decides = task.work.as_ref().is_none_or(|work| work.kind == Kind::VolcanoJob);
        if let (true, own @ Lifespan::Known(_)) = (decides, self.lifespan(Kind::Pod, &pod, std::iter::empty())) {
            task.lifespan = own;
        }
        self.server.create(&Kind::Pod.at(key), pod, stage);
        self.make_claims(key, stage);
        self.add_task(task)
    }
}

/// Puts a pod's whole request on its first container.
fn set_request(pod: &mut Value, request: &Resources) {
    let amounts = request.iter().filter(|(name, _)| &***name != "pods");
    let mut requests = Some(
        amounts
            .map(|(name, amount)| (name.to_string(), json!(amounts::quantity(name, amount.into()))))
            .collect::<Value>(),
    );
    json_patch::merge(
        pod,
        &json!({"spec": {"overhead": null, "resources": null}, "status": {"containerStatuses": null, "initContainerStatuses": null}}),
    );
    for list in ["/spec/containers", "/spec/initContainers"] {
        for container in pod.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            container["resources"] = json!({"requests": requests.take()});
        }
    }
}
