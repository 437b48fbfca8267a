//! `batch/v1` Jobs: the Workload that one needs, and the patches that start and stop it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::{Job, JobStatus};
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::config::Config;
use muster_api::keys::SCHEDULER_NAME;
use muster_api::kueue::{
    self, Admission, DEFAULT_POD_SET_NAME, PodSet, PodSetTopologyRequest, ResourceFlavor, Workload, WorkloadSpec, keys,
};
use muster_api::validation::FieldError;
use serde_json::{Value, json};

use crate::status::Ending;
use crate::{admission, gang, meta, request, terms};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
/// The labels that starting a job adds to its pods.
const START_LABELS: [&str; 3] = [keys::PODSET, keys::LOCAL_QUEUE_NAME, keys::CLUSTER_QUEUE_NAME];
const LONGEST_LABEL_VALUE: usize = 63;

/// Whether an owner is a Job.
pub fn is_job(owner: &OwnerReference) -> bool {
    owner.kind == "Job" && owner.api_version == "batch/v1"
}

/// Whether a Workload has the name and label that one made for a Job has.
pub fn is_made_for_a_job(workload: &ObjectMeta) -> bool {
    let name = workload.name.as_deref().unwrap_or_default();
    let job = name.strip_prefix("job-").and_then(|rest| rest.rsplit_once('-')).map(|(job, _)| job);
    job.zip(meta::label(workload, keys::JOB_UID))
        .is_some_and(|(job, uid)| name == kueue::workload_name("Job", "batch", job, uid))
}

/// The rank of an Indexed Job's pod.
pub(crate) fn rank(pod: &ObjectMeta) -> Option<u32> {
    let index: u32 = meta::label(pod, INDEX).or_else(|| meta::annotation(pod, INDEX))?.parse().ok()?;
    index.checked_sub(meta::annotation(pod, keys::POD_INDEX_OFFSET).map_or(Some(0), |offset| offset.parse().ok())?)
}

/// Whether a Job has opted in, or must be queued even so. Its namespace must be a managed one too.
pub fn wants_queueing(metadata: &ObjectMeta, config: &Config) -> bool {
    config.manage_batch_jobs
        && (config.manage_jobs_without_queue_name || meta::label(metadata, keys::QUEUE_NAME).is_some())
}

/// How far a Job has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has pods to run.
    Ongoing,
    /// Its outcome is settled, and its last pods are being stopped.
    WindingDown,
    /// It is over.
    Ended(Ending),
}

/// A Job that goes through a queue, cut down.
#[derive(Clone, Debug, PartialEq)]
pub struct QueuedJob {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// Its pod template as it stands.
    pub template: Arc<PodTemplateSpec>,
    /// Whether `spec.suspend` is set.
    pub suspended: bool,
    /// Whether it has a start time, which freezes its template.
    pub has_start_time: bool,
    /// How many of its pods are pending or running.
    pub active: i32,
    /// How far it has come.
    pub progress: Progress,
    /// Why it is invalid, if it was stored while nothing checked it.
    pub fault: Option<FieldError>,
    /// How long it may run.
    pub deadline: Option<Duration>,
    parallelism: i32,
    completions: Option<i32>,
    /// Completions that need no further pod.
    settled: i32,
}

impl QueuedJob {
    /// Cuts a Job down.
    pub fn new(job: Job) -> Self {
        let fault = kueue::job_faults(&job).into_iter().next();
        let (spec, status) = (job.spec.unwrap_or_default(), job.status.unwrap_or_default());
        let progress = progress(&status);
        // Jobs that have ended pile up, and their templates are never read again.
        let template = if matches!(progress, Progress::Ended(_)) { PodTemplateSpec::default() } else { spec.template };
        Self {
            metadata: job.metadata,
            template: Arc::new(template),
            suspended: spec.suspend == Some(true),
            has_start_time: status.start_time.is_some(),
            active: status.active.unwrap_or(0),
            progress,
            fault,
            deadline: spec.active_deadline_seconds.map(terms::seconds),
            parallelism: spec.parallelism.unwrap_or(1),
            completions: spec.completions,
            settled: status
                .succeeded
                .unwrap_or(0)
                .saturating_add(status.failed_indexes.as_deref().map_or(0, count_indexes)),
        }
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// The Workload that it asks to adopt.
    pub fn prebuilt_workload(&self) -> Option<&str> {
        let key = keys::PREBUILT_WORKLOAD_NAME;
        meta::label(&self.metadata, key).or_else(|| meta::annotation(&self.metadata, key))
    }

    /// The name of its Workload.
    pub fn workload_name(&self) -> String {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        self.prebuilt_workload().map_or_else(|| kueue::workload_name("Job", "batch", name, self.uid()), str::to_owned)
    }

    /// Whether its template carries what starting it added.
    pub fn is_injected(&self) -> bool {
        // Kueue adds the annotation only where it supports topologies.
        let mark =
            |template| meta::annotation(template, keys::WORKLOAD).or_else(|| meta::label(template, keys::PODSET));
        self.template.metadata.as_ref().and_then(mark).is_some()
    }

    /// Whether it is part of a larger job from before Muster, such as a JobSet, whose Workload it would be charged to.
    pub fn is_run_by_a_parent(&self) -> bool {
        meta::controller(&self.metadata).is_some_and(|owner| owner.kind != "CronJob")
            && self.template.spec.as_ref().is_none_or(|pod| pod.scheduler_name.as_deref() != Some(SCHEDULER_NAME))
    }

    /// A reference that makes it an object's controller.
    pub fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: "batch/v1".to_owned(),
            kind: "Job".to_owned(),
            name: self.metadata.name.clone().unwrap_or_default(),
            uid: self.uid().to_owned(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    fn pod_count(&self) -> i32 {
        self.parallelism.min(self.completions.unwrap_or(i32::MAX))
    }

    fn min_count(&self) -> Option<i32> {
        meta::annotation(&self.metadata, keys::JOB_MIN_PARALLELISM)?
            .parse()
            .ok()
            .filter(|min| (1..=self.pod_count()).contains(min))
    }

    /// The Workload that it needs, without a priority.
    pub fn workload(&self, config: &Config) -> Workload {
        let copied =
            config.label_keys_to_copy.iter().filter_map(|key| Some((key.as_str(), meta::label(&self.metadata, key)?)));
        let gates =
            meta::annotation(&self.metadata, keys::ADMISSION_GATED_BY).map(|gates| (keys::ADMISSION_GATED_BY, gates));
        let metadata = ObjectMeta {
            name: Some(self.workload_name()),
            namespace: self.metadata.namespace.clone(),
            labels: Some(owned(copied.chain([(keys::JOB_UID, self.uid())]))),
            annotations: gates.map(|gates| owned([gates])),
            finalizers: Some(vec![keys::RESOURCE_IN_USE.to_owned()]),
            owner_references: Some(vec![self.as_owner()]),
            ..ObjectMeta::default()
        };
        let spec = WorkloadSpec {
            pod_sets: vec![self.pod_set()],
            queue_name: self.queue_name().map(str::to_owned),
            maximum_execution_time_seconds: meta::label(&self.metadata, keys::MAX_EXEC_TIME_SECONDS)
                .and_then(|text| text.parse().ok()),
            ..WorkloadSpec::default()
        };
        Workload { metadata, spec, status: None }
    }

    /// Its LocalQueue.
    pub fn queue_name(&self) -> Option<&str> {
        meta::label(&self.metadata, keys::QUEUE_NAME).filter(|name| !name.is_empty())
    }

    /// Its one pod set.
    pub fn pod_set(&self) -> PodSet {
        PodSet {
            name: DEFAULT_POD_SET_NAME.to_owned(),
            template: PodTemplateSpec::clone(&self.template),
            count: self.pod_count(),
            min_count: self.min_count(),
            topology_request: self.topology_request(),
        }
    }

    /// What its template's annotations ask for. Malformed ones are its [`fault`](Self::fault).
    pub(super) fn topology_request(&self) -> Option<PodSetTopologyRequest> {
        let annotations = self.template.metadata.as_ref()?.annotations.as_ref()?;
        let request = PodSetTopologyRequest::from_annotations(annotations).ok()??;
        Some(PodSetTopologyRequest { pod_index_label: Some(INDEX.to_owned()), ..request })
    }

    /// Whether a Workload stands for this Job as it is now.
    pub fn matches(&self, workload: &Workload) -> bool {
        let [set] = &workload.spec.pod_sets[..] else { return false };
        if self.suspended && !self.is_injected() && self.prebuilt_workload().is_none() {
            return *set == self.pod_set();
        }
        // A partial admission lowers the parallelism, and a Workload written by hand lacks the server's defaults.
        let shrunk = self.is_injected()
            && set.min_count.is_some_and(|min| (min.min(self.pod_count())..=set.count).contains(&self.pod_count()));
        let outline = |template: &PodTemplateSpec| {
            let spec = template.spec.as_ref()?;
            let images =
                |containers: &[Container]| containers.iter().map(|each| each.image.clone()).collect::<Vec<_>>();
            Some((
                images(&spec.containers),
                request::of_template(&PodSpec { overhead: None, ..spec.clone() }, &[], None),
            ))
        };
        let unranked =
            |request: &PodSetTopologyRequest| PodSetTopologyRequest { pod_index_label: None, ..request.clone() };
        let contradicts = self
            .topology_request()
            .as_ref()
            .zip(set.topology_request.as_ref())
            .is_some_and(|(a, b)| unranked(a) != unranked(b))
            || self.min_count().is_some_and(|min| set.min_count != Some(min));
        // Kueue adds a topology of its own to the template of a job that it starts.
        let is_at_rest = self.suspended && !self.is_injected();
        (set.count == self.pod_count() || shrunk)
            && !(contradicts && is_at_rest)
            && !self.overreaches(workload, set)
            && outline(&set.template) == outline(&self.template)
    }

    /// Whether it runs with more pods than were admitted, as its user could arrange after a partial admission.
    fn overreaches(&self, workload: &Workload, set: &PodSet) -> bool {
        let record = workload.status.as_ref().and_then(|status| status.admission.as_ref()?.pod_set_assignments.first());
        let pods = gang::count(self.pod_count()).min(gang::still_needed(workload, set));
        !self.suspended
            && set.min_count.is_some()
            && record.is_some_and(|record| pods > admission::granted(workload, record))
    }

    /// How many of a pod set's pods it will never need again.
    pub fn reclaimable(&self, set: &PodSet) -> i32 {
        let remaining = self.completions.unwrap_or(self.parallelism) - self.settled;
        if self.settled > 0 && remaining > 0 { (set.count - remaining).max(0) } else { 0 }
    }

    /// A JSON patch that starts it from its `original` template, on the flavors and at the size that it was given.
    pub fn start_patch(
        &self,
        original: &PodTemplateSpec,
        workload: &Workload,
        admission: &Admission,
        flavors: &[&ResourceFlavor],
    ) -> Value {
        let mut template = original.clone();
        let metadata = template.metadata.get_or_insert_default();
        let assignment = admission.pod_set_assignments.first();
        let values =
            [assignment.map(|each| &each.name), workload.spec.queue_name.as_ref(), Some(&admission.cluster_queue)];
        let labels = START_LABELS.into_iter().zip(values).filter_map(|(key, value)| Some((key, value?.as_str())));
        metadata
            .labels
            .get_or_insert_default()
            .extend(owned(labels.filter(|(_, value)| value.len() <= LONGEST_LABEL_VALUE)));
        let name = workload.metadata.name.clone().unwrap_or_default();
        metadata.annotations.get_or_insert_default().insert(keys::WORKLOAD.to_owned(), name);
        let spec = template.spec.get_or_insert_default();
        for flavor in flavors {
            spec.node_selector.get_or_insert_default().extend(flavor.spec.node_labels.clone());
            let tolerations = spec.tolerations.get_or_insert_default();
            let new =
                flavor.spec.tolerations.iter().filter(|each| !tolerations.contains(each)).cloned().collect::<Vec<_>>();
            tolerations.extend(new);
        }
        let set = workload.spec.pod_sets.first().filter(|set| set.min_count.is_some());
        let size = set.and_then(|set| {
            Some(assignment?.count.unwrap_or(set.count)).filter(|size| *size < set.count - self.reclaimable(set))
        });
        self.patch(
            [set_op("/spec/suspend", false)].into_iter().chain(self.template_ops(&template)).chain(self.size_ops(size)),
        )
    }

    /// A JSON patch that suspends it.
    pub fn suspend_patch(&self) -> Value {
        self.patch([set_op("/spec/suspend", true)])
    }

    /// A merge patch of a suspended Job's status that lets its template change again.
    pub fn thaw_patch(&self) -> Value {
        json!({"metadata": {"uid": self.uid()}, "status": {"startTime": null}})
    }

    /// A JSON patch that undoes [`Self::start_patch`], or Kueue's start. Without the `original` template, the flavors'
    /// labels stay.
    pub fn restore_patch(&self, original: Option<&PodTemplateSpec>, workload: Option<&Workload>) -> Value {
        let mut template = PodTemplateSpec::clone(&self.template);
        if let Some(metadata) = &mut template.metadata {
            metadata.labels.iter_mut().for_each(|labels| labels.retain(|key, _| !START_LABELS.contains(&key.as_str())));
            metadata.annotations.iter_mut().for_each(|annotations| _ = annotations.remove(keys::WORKLOAD));
        }
        if let Some((spec, original)) = template.spec.as_mut().zip(original.and_then(|original| original.spec.as_ref()))
        {
            (spec.node_selector, spec.tolerations) = (original.node_selector.clone(), original.tolerations.clone());
        }
        remove_kueues_topology(&mut template, workload.and_then(|workload| workload.spec.pod_sets.first()));
        let set = workload.and_then(|workload| workload.spec.pod_sets.first()).filter(|set| set.min_count.is_some());
        let size = set.map(|set| set.count).filter(|count| *count > self.pod_count());
        self.patch(self.template_ops(&template).chain(self.size_ops(size)))
    }

    /// Its template as it was before it started, given a Workload's copy, which may lack the Job's own labels.
    pub fn original_template(&self, copy: &PodTemplateSpec) -> PodTemplateSpec {
        let mut template = PodTemplateSpec::clone(&self.template);
        if let Some((spec, copy)) = template.spec.as_mut().zip(copy.spec.as_ref()) {
            (spec.node_selector, spec.tolerations) = (copy.node_selector.clone(), copy.tolerations.clone());
        }
        template
    }

    /// Applies only to this Job with this spec. Its status may change meanwhile, as it does all the time.
    fn patch(&self, ops: impl IntoIterator<Item = Value>) -> Value {
        let test = |path: &str, value: Value| json!({"op": "test", "path": path, "value": value});
        let tests =
            [test("/metadata/uid", self.uid().into()), test("/metadata/generation", self.metadata.generation.into())];
        tests.into_iter().chain(ops).collect()
    }

    fn template_ops(&self, wanted: &PodTemplateSpec) -> impl Iterator<Item = Value> + use<> {
        let fields = |template: &PodTemplateSpec| {
            let spec = template.spec.as_ref();
            [
                ("/spec/template/metadata", json!(template.metadata.clone().unwrap_or_default())),
                (
                    "/spec/template/spec/nodeSelector",
                    json!(spec.and_then(|spec| spec.node_selector.clone()).unwrap_or_default()),
                ),
                (
                    "/spec/template/spec/tolerations",
                    json!(spec.and_then(|spec| spec.tolerations.clone()).unwrap_or_default()),
                ),
                (
                    "/spec/template/spec/schedulingGates",
                    json!(spec.and_then(|spec| spec.scheduling_gates.clone()).unwrap_or_default()),
                ),
            ]
        };
        let changes = fields(wanted).into_iter().zip(fields(&self.template)).filter(|(wanted, now)| wanted != now);
        changes.map(|((path, value), _)| set_op(path, value))
    }

    fn size_ops(&self, size: Option<i32>) -> Vec<Value> {
        let in_step = meta::annotation(&self.metadata, keys::JOB_COMPLETIONS_EQUAL_PARALLELISM);
        let in_step = matches!(in_step, Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
        let paths = ["/spec/parallelism"].into_iter().chain(in_step.then_some("/spec/completions"));
        paths.filter_map(|path| Some(set_op(path, size?))).collect()
    }
}

/// Takes out the gate that Kueue adds on a flavor with a topology, and its annotation for a job that asked for none.
fn remove_kueues_topology(template: &mut PodTemplateSpec, set: Option<&PodSet>) {
    let Some(gates) = template.spec.as_mut().and_then(|spec| spec.scheduling_gates.as_mut()) else { return };
    let was_gated = gates.extract_if(.., |gate| gate.name == keys::TOPOLOGY_GATE).count() > 0;
    let was_asked =
        set.is_none_or(|set| set.topology_request.as_ref().is_some_and(|asked| asked.unconstrained.is_some()));
    if let Some(annotations) = template.metadata.as_mut().and_then(|metadata| metadata.annotations.as_mut())
        && was_gated
        && !was_asked
    {
        annotations.remove(keys::PODSET_UNCONSTRAINED_TOPOLOGY);
    }
}

fn set_op(path: &str, value: impl Into<Value>) -> Value {
    json!({"op": "add", "path": path, "value": value.into()})
}

fn owned<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn progress(status: &JobStatus) -> Progress {
    let holds =
        |name: &str| status.conditions.iter().flatten().find(|each| each.type_ == name && each.status == "True");
    let message = |name: &str| holds(name).map(|condition| condition.message.clone().unwrap_or_default());
    match (message("Complete"), message("Failed")) {
        (Some(message), _) => Progress::Ended(Ending::Succeeded(message)),
        (_, Some(message)) => Progress::Ended(Ending::Failed(message)),
        _ if holds("FailureTarget").or_else(|| holds("SuccessCriteriaMet")).is_some() => Progress::WindingDown,
        _ => Progress::Ongoing,
    }
}

/// The size of a list such as `1,3-5`.
fn count_indexes(list: &str) -> i32 {
    let size = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        last.parse::<i32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    list.split(',').filter_map(size).fold(0, i32::saturating_add)
}
