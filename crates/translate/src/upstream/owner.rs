//! What the owner of some pods says of their group, and the groups that are made for pods that have none.

use std::collections::BTreeMap;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::keys::{EXPECTED_RUNTIME, LAST_CHECKPOINT, QUEUED_WITH, SCHEDULER_NAME};
use muster_api::kinds::{Path, group_of};
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::untyped::each;
use muster_api::upstream::link::{self, Carrier, Link, Rule, TemplateRef};
use muster_api::upstream::{self, Chosen, ControllerRef, Edition, PodGang, PodGroup, PodGroupSpec, Policy, Workload};
use muster_api::well_known::{JOBSET_REPLICATED_JOB, LWS_GROUP_INDEX, LWS_WORKER_INDEX, RAY_GROUP};
use muster_engine::Name;
use serde_json::Value;

use super::phases::{Withheld, is_exclusive};
use crate::jobs::kinds::batch;
use crate::meta;
use crate::pod::PodFacts;

/// The labels that say which of its owner's templates a pod is from.
const TEMPLATE_LABELS: [&str; 3] = [JOBSET_REPLICATED_JOB, "training.kubeflow.org/replica-type", RAY_GROUP];
const LWS_NAME: &str = "leaderworkerset.sigs.k8s.io/name";

/// The controller of a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    /// Its kind and name.
    pub reference: ControllerRef,
    /// Its UID.
    pub uid: Name,
}

impl From<&OwnerReference> for Controller {
    fn from(owner: &OwnerReference) -> Self {
        Self { reference: reference(group_of(&owner.api_version), &owner.kind, &owner.name), uid: (&owner.uid).into() }
    }
}

/// A reference to an object of the same namespace.
pub fn reference(group: &str, kind: &str, name: &str) -> ControllerRef {
    ControllerRef { api_group: group.to_owned(), kind: kind.to_owned(), name: name.to_owned() }
}

/// The owner that a pod's labels show, where what lies between the two is not followed.
pub fn distant_owner(pod: &PodFacts) -> Option<ControllerRef> {
    if let Some(name) = pod.label(LWS_NAME) {
        return Some(reference("leaderworkerset.x-k8s.io", "LeaderWorkerSet", name));
    }
    let set = Some(&pod.controller.as_ref()?.reference).filter(|owner| owner.kind == "ReplicaSet")?;
    Some(reference("apps", "Deployment", set.name.strip_suffix(pod.label("pod-template-hash")?)?.strip_suffix('-')?))
}

/// A group that no user has declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Made {
    /// As it is to be stored.
    pub group: PodGroup,
    /// How many of its pods will never be needed again.
    pub settled: u32,
}

impl Made {
    fn new(
        name: String,
        spec: PodGroupSpec,
        rule: Rule,
        (api_version, kind): (&str, &str),
        owner: &ObjectMeta,
    ) -> Self {
        let kept = [EXPECTED_RUNTIME, LAST_CHECKPOINT].map(|key| Some(key).zip(meta::annotation(owner, key)));
        let owned_by = OwnerReference {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            name: owner.name.clone().unwrap_or_default(),
            uid: owner.uid.clone().unwrap_or_default(),
            ..OwnerReference::default()
        };
        let metadata = ObjectMeta {
            namespace: owner.namespace.clone(),
            name: Some(name),
            annotations: Some(meta::owned(kept.into_iter().flatten().chain([(link::RULE, &*rule.name())]))),
            owner_references: Some(vec![owned_by]),
            creation_timestamp: owner.creation_timestamp.clone(),
            ..ObjectMeta::default()
        };
        Self { group: PodGroup { metadata, spec, status: None }, settled: 0 }
    }

    /// The group that a reference to a template stands for. `None` if the Workload has no such template.
    pub fn of_template(edition: Edition, workload: &Workload, wanted: &TemplateRef, rule: Rule) -> Option<Self> {
        let spec = workload.spec.leaves().find(|template| template.name == wanted.pod_group)?.instantiate(&wanted.name);
        Some(Self::new(wanted.group_name(), spec, rule, (edition.api_version(), "Workload"), &workload.metadata))
    }

    /// The group in which the pods of a deleted one stay charged to a LocalQueue. It has no owner, and is not stored.
    pub fn remnant(group: &str, queue: &str) -> Self {
        let (name, labels) = (format!("{group} in {queue}"), meta::owned([(QUEUE_NAME, queue)]));
        let metadata = ObjectMeta { name: Some(name), labels: Some(labels), ..ObjectMeta::default() };
        let scheduling_policy = Policy { basic: Some(Chosen {}), gang: None };
        let spec = PodGroupSpec { scheduling_policy, ..PodGroupSpec::default() };
        Self { group: PodGroup { metadata, spec, status: None }, settled: 0 }
    }

    /// The link of a pod to it.
    pub fn link(&self, rule: Rule) -> Link {
        Link { group: self.group.metadata.name.clone().unwrap_or_default(), template: None, rule }
    }
}

/// Whether Muster has made a group.
pub fn is_made(group: &ObjectMeta) -> bool {
    meta::annotation(group, link::RULE).is_some()
}

/// The gangs that an owner's pods are taken to be.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Inference {
    /// None, whatever its parts look like.
    Barred,
    /// It leaves that to its parts.
    Open,
    /// One of so many.
    Whole(i32),
    /// One for each replicated Job, as they are created one after another.
    Stages(BTreeMap<String, i32>),
    /// One of so many for each replica.
    Replicas(i32),
}

/// What an owner says of the group of its pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Clues {
    carrier: (&'static str, &'static str),
    /// Only what names it, and the annotations that are read.
    metadata: ObjectMeta,
    /// Of each template, its name and the group that it names.
    links: Vec<(Option<String>, Option<Link>)>,
    /// The group that a Job describes, or the fault of that.
    described: Option<Result<PodGroupSpec, String>>,
    inference: Inference,
    settled: u32,
    /// Whether each of several replicas is a gang of its own.
    pub has_replicas: bool,
    /// The templates of which some pods come only once others run.
    pub withheld: Vec<Withheld>,
}

pub(super) fn number(value: &Value) -> Option<i32> {
    value.as_i64().and_then(|number| number.try_into().ok())
}

/// How many pods a Job with this spec runs at once.
pub(crate) fn pods_at_once(spec: &Value) -> i32 {
    number(&spec["parallelism"]).unwrap_or(1).min(number(&spec["completions"]).unwrap_or(i32::MAX))
}

fn bars_inference(object: &Value) -> bool {
    object["metadata"]["annotations"][link::INFER_GANG] == "false" || is_exclusive(object)
}

fn of_a_jobset(spec: &Value) -> Inference {
    let jobs = || each(&spec["replicatedJobs"]);
    let size =
        |job: &Value| pods_at_once(&job["template"]["spec"]).saturating_mul(number(&job["replicas"]).unwrap_or(1));
    let is_staged =
        spec["startupPolicy"]["startupPolicyOrder"] == "InOrder" || jobs().any(|job| job["dependsOn"][0].is_object());
    let is_apart = |job: &Value| {
        bars_inference(&job["template"])
            || job["template"]["spec"]["template"]["spec"]["schedulerName"] != SCHEDULER_NAME
    };
    if jobs().any(is_apart) {
        Inference::Open
    } else if is_staged {
        Inference::Stages(jobs().map(|job| (job["name"].as_str().unwrap_or_default().to_owned(), size(job))).collect())
    } else {
        Inference::Whole(jobs().map(size).fold(0, i32::saturating_add))
    }
}

fn inference(kind: &str, object: &Value, are_all_ours: bool) -> Inference {
    let spec = &object["spec"];
    match kind {
        _ if bars_inference(object) => Inference::Barred,
        "Job" if spec["completionMode"] == "Indexed" && spec["completions"] == spec["parallelism"] => {
            Inference::Whole(pods_at_once(spec))
        }
        "JobSet" => of_a_jobset(spec),
        "LeaderWorkerSet" if spec["startupPolicy"] != "LeaderReady" && are_all_ours => {
            Inference::Replicas(number(&spec["leaderWorkerTemplate"]["size"]).unwrap_or(1))
        }
        _ => Inference::Open,
    }
}

/// Whether a Job may have [`Clues`], which is far quicker to tell than what they are.
pub fn may_have_clues(job: &Job) -> bool {
    let template = job.spec.as_ref().map(|spec| &spec.template);
    let is_marked = template.and_then(|it| it.metadata.as_ref()).is_some_and(crate::jobs::is_marked);
    template.is_some_and(crate::jobs::names_muster) && !is_marked && meta::label(&job.metadata, QUEUE_NAME).is_none()
}

impl Clues {
    /// `None` unless Muster places some of its pods, and no queue has them. `object` has kubectl's copy of itself.
    pub fn of(carrier: Carrier, metadata: &ObjectMeta, mut object: Value) -> Option<Self> {
        let templates = carrier.templates_of(&object);
        let is_ours = |path: &&Path| {
            let template = path.get(&object);
            template["spec"]["schedulerName"] == SCHEDULER_NAME && template["metadata"]["labels"][QUEUED_WITH].is_null()
        };
        let ours = templates.iter().filter(is_ours).count();
        if ours == 0 || meta::label(metadata, QUEUE_NAME).is_some() {
            return None;
        }
        carrier.recover(&mut object, None);
        let own = |key: &'static str| Some(key).zip(object["metadata"]["annotations"][key].as_str());
        let read =
            [EXPECTED_RUNTIME, LAST_CHECKPOINT, link::GROUP_TEMPLATE, link::PARENT_GROUP].into_iter().filter_map(own);
        let ObjectMeta { namespace, name, uid, creation_timestamp, .. } = metadata.clone();
        let (spec, status) = (&object["spec"], &object["status"]);
        let described = own(link::JOB_SCHEDULING).filter(|_| carrier.kind == "Job");
        let failed = status["failedIndexes"].as_str().map_or(0, batch::count_indexes);
        Some(Self {
            carrier: (carrier.api_version, carrier.kind),
            links: templates
                .iter()
                .map(|path| (path.item_name(&object), Link::of_template(path.get(&object))))
                .collect(),
            described: described
                .map(|(_, text)| upstream::group_of_job(text, pods_at_once(spec)).map_err(|fault| fault.to_string())),
            inference: inference(carrier.kind, &object, ours == templates.len()),
            settled: crate::gang::count(number(&status["succeeded"]).unwrap_or(0).saturating_add(failed)),
            withheld: templates.iter().filter_map(|path| Withheld::of(carrier.kind, &object, path)).collect(),
            has_replicas: carrier.kind == "LeaderWorkerSet" && number(&spec["replicas"]) > Some(1),
            metadata: ObjectMeta {
                annotations: Some(meta::owned(read)),
                namespace,
                name,
                uid,
                creation_timestamp,
                ..ObjectMeta::default()
            },
        })
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    fn title(&self) -> String {
        format!("{} {}", self.carrier.1, self.metadata.name.as_deref().unwrap_or_default())
    }

    /// The name of the template that a pod is from.
    pub fn template_of(pod: &PodFacts) -> Option<String> {
        let of_a_replica =
            pod.label(LWS_WORKER_INDEX).map(|index| if index == "0" { "leadertemplate" } else { "workertemplate" });
        TEMPLATE_LABELS.iter().find_map(|key| pod.label(key)).or(of_a_replica).map(str::to_lowercase)
    }

    /// The group that a pod's template names, or why that cannot be told.
    pub fn link_for(&self, pod: &PodFacts) -> Option<Result<Link, String>> {
        let first = &self.links.first()?.1;
        if self.links.iter().all(|(_, link)| link == first) {
            return first.clone().map(Ok);
        }
        let name = Self::template_of(pod);
        let is_its = |own: &Option<String>| {
            *own == name || (name.as_deref(), own.as_deref()) == (Some("headgroup"), Some("headgroupspec"))
        };
        match self.links.iter().find(|(own, _)| is_its(own)) {
            Some((_, link)) => link.clone().map(Ok),
            None => Some(Err(format!(
                "The templates of {} name different groups, and it is not known which the pod is from",
                self.title()
            ))),
        }
    }

    fn make(&self, suffix: Option<&str>, spec: PodGroupSpec, rule: Rule) -> Made {
        let stem: Vec<&str> = self.metadata.name.as_deref().into_iter().chain(suffix).collect();
        let name = link::derived_name(
            &stem.join("-").to_lowercase(),
            &format!("{}/{}", self.uid(), suffix.unwrap_or_default()),
        );
        Made { settled: self.settled, ..Made::new(name, spec, rule, self.carrier, &self.metadata) }
    }

    /// The group that a Job describes, or has its parent describe in one of some Workloads.
    pub fn described<'a>(
        &self,
        mut workloads: impl Iterator<Item = &'a Workload> + Clone,
    ) -> Option<Result<Made, String>> {
        let [template, parent] =
            [link::GROUP_TEMPLATE, link::PARENT_GROUP].map(|key| meta::annotation(&self.metadata, key));
        let instance = template.and_then(|name| {
            workloads.find_map(|workload| {
                let template = workload.spec.leaves().find(|template| template.name == name)?;
                Some(template.instantiate(workload.metadata.name.as_deref()?))
            })
        });
        let mut spec = match (self.described.clone(), instance, template) {
            (Some(Err(fault)), ..) => return Some(Err(format!("{} is invalid: {fault}", self.title()))),
            (Some(Ok(own)), instance, _) => {
                PodGroupSpec { workload_ref: instance.and_then(|it| it.workload_ref), ..own }
            }
            (None, Some(instance), _) => instance,
            (None, None, name) => {
                return Some(Err(format!("No Workload of {} or its owners has the template {}", self.title(), name?)));
            }
        };
        if parent.is_some() && spec.workload_ref.is_none() {
            return Some(Err(format!(
                "{} names a parent group, and no template of a Workload in {}",
                self.title(),
                link::GROUP_TEMPLATE
            )));
        }
        spec.parent_composite_pod_group_name = parent.map(str::to_owned);
        Some(Ok(self.make(None, spec, Rule::JobScheduling)))
    }

    /// Whether it has the last word on [`Self::inferred`], or leaves it to the owner below.
    pub fn settles_inference(&self) -> bool {
        self.inference != Inference::Open
    }

    /// The gang that a pod is taken to be in.
    pub fn inferred(&self, pod: &PodFacts) -> Option<Made> {
        let (suffix, min_count) = match &self.inference {
            Inference::Barred | Inference::Open => return None,
            Inference::Whole(size) => (None, *size),
            Inference::Stages(sizes) => {
                sizes.get_key_value(pod.label(JOBSET_REPLICATED_JOB)?).map(|(name, size)| (Some(&**name), *size))?
            }
            Inference::Replicas(size) => {
                (Some(pod.label(LWS_GROUP_INDEX).filter(|it| it.parse::<u32>().is_ok())?), *size)
            }
        };
        let scheduling_policy = Policy { basic: None, gang: Some(PodGang { min_count }) };
        (min_count > 1)
            .then(|| self.make(suffix, PodGroupSpec { scheduling_policy, ..PodGroupSpec::default() }, Rule::Inferred))
    }
}
