//! How a pod names its group.
//!
//! Most servers drop the field for that. So wherever it still shows, it is [copied](Carrier::recover) to an annotation, and
//! nothing else reads the field.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1::{Digest, Sha1};

use crate::kinds::{Path, group_of};

/// Annotation on a pod: its PodGroup. It stands in for `spec.schedulingGroup.podGroupName`.
pub const POD_GROUP: &str = "muster.dev/pod-group";

/// Annotation that Muster puts on a pod or a template: the [`Rule`] that gave it its group. On a PodGroup that Muster
/// has made: the rule that called for it.
pub const RULE: &str = "muster.dev/pod-group-rule";
/// Annotation that Muster puts on a pod or a template: its `spec.workloadRef`, in JSON.
const TEMPLATE_REF: &str = "muster.dev/workload-ref";
/// Annotation on a Job: its `spec.scheduling`, in YAML or JSON, for a server that drops that field.
pub const JOB_SCHEDULING: &str = "muster.dev/scheduling";
/// Annotation on a job: `false` if its pods are not to be taken for a gang.
pub const INFER_GANG: &str = "muster.dev/infer-gang";
/// Annotation on a Job: the template that its PodGroup is made from.
pub const GROUP_TEMPLATE: &str = "scheduling.k8s.io/group-template-name";
/// Annotation on a Job: the parent of its PodGroup.
pub const PARENT_GROUP: &str = "scheduling.k8s.io/parent-compositepodgroup";
/// The copy that kubectl keeps of a whole manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The fields of a pod's spec that name its group, from 1.36 and in 1.35.
pub const POD_FIELDS: [&str; 2] = ["schedulingGroup", "workloadRef"];
/// The field of a Job's spec that describes its group.
pub const JOB_FIELD: &str = "scheduling";

/// How a pod's group was found. The first that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rule {
    /// The pod's own field names it.
    PodField,
    /// Its annotation does.
    Annotation,
    /// The field in its owner's template does.
    OwnerTemplate,
    /// The field was in the manifest that kubectl applied, of the pod or an owner.
    LastApplied,
    /// Its Job describes it.
    JobScheduling,
    /// It is the only group of the Workload whose `controllerRef` is an owner of the pod.
    ControllerRef,
    /// Its owner is of a sort whose pods need one another.
    Inferred,
}

impl Rule {
    /// As in an annotation or a condition.
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    /// The one with a name.
    pub fn of(name: &str) -> Option<Self> {
        Self::deserialize(&Value::from(name)).ok()
    }
}

/// A pod's group, and how that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The name of the PodGroup.
    pub group: String,
    /// What that is made from, in v1alpha1.
    pub template: Option<Box<TemplateRef>>,
    /// How it is known.
    pub rule: Rule,
}

impl Link {
    /// That which some annotations give.
    pub fn annotated<'a>(annotation: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        Some(Self {
            group: annotation(POD_GROUP).filter(|name| !name.is_empty())?.to_owned(),
            template: annotation(TEMPLATE_REF).and_then(|text| serde_json::from_str(text).ok()),
            rule: annotation(RULE).and_then(Rule::of).unwrap_or(Rule::Annotation),
        })
    }

    /// That which the annotations of a pod or template give.
    pub fn of_template(template: &Value) -> Option<Self> {
        Self::annotated(|key| template["metadata"]["annotations"][key].as_str())
    }

    /// That which its fields give.
    fn in_fields(template: &Value, rule: Rule) -> Option<Self> {
        let [new, old] = POD_FIELDS.map(|field| &template["spec"][field]);
        if let Some(name) = new["podGroupName"].as_str().filter(|name| !name.is_empty()) {
            return Some(Self { group: name.to_owned(), template: None, rule });
        }
        let reference = TemplateRef::deserialize(old).ok()?;
        Some(Self { group: reference.group_name(), template: Some(Box::new(reference)), rule })
    }

    /// The annotations that record it.
    pub fn annotations(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let template = self.template.as_ref().and_then(|template| serde_json::to_string(template).ok());
        [(POD_GROUP, self.group.clone()), (RULE, self.rule.name())].into_iter().chain(Some(TEMPLATE_REF).zip(template))
    }
}

/// A kind of object from which pods come.
#[derive(Clone, Copy, Debug)]
pub struct Carrier {
    /// Its group, if it has one, and version.
    pub api_version: &'static str,
    /// Its name.
    pub kind: &'static str,
    /// The way to each of its pod templates, in which `*` stands for every item of a list and `%` of a map.
    pub templates: &'static [&'static str],
    /// The way to each of its Jobs.
    pub jobs: &'static [&'static str],
}

const fn carrier(api_version: &'static str, kind: &'static str, templates: &'static [&'static str]) -> Carrier {
    Carrier { api_version, kind, templates, jobs: &[] }
}

/// The kinds in whose templates a group is looked for. The pods of any other can name theirs by annotation.
pub const CARRIERS: [Carrier; 16] = [
    carrier("v1", "Pod", &[""]),
    Carrier { jobs: &[""], ..carrier("batch/v1", "Job", &["spec.template"]) },
    Carrier { jobs: &["spec.jobTemplate"], ..carrier("batch/v1", "CronJob", &["spec.jobTemplate.spec.template"]) },
    carrier("apps/v1", "Deployment", &["spec.template"]),
    carrier("apps/v1", "ReplicaSet", &["spec.template"]),
    carrier("apps/v1", "StatefulSet", &["spec.template"]),
    Carrier {
        jobs: &["spec.replicatedJobs.*.template"],
        ..carrier("jobset.x-k8s.io/v1alpha2", "JobSet", &["spec.replicatedJobs.*.template.spec.template"])
    },
    carrier(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        &["spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"],
    ),
    carrier("kubeflow.org/v1", "PyTorchJob", &["spec.pytorchReplicaSpecs.%.template"]),
    carrier("kubeflow.org/v1", "TFJob", &["spec.tfReplicaSpecs.%.template"]),
    carrier("kubeflow.org/v1", "XGBoostJob", &["spec.xgbReplicaSpecs.%.template"]),
    carrier("kubeflow.org/v1", "PaddleJob", &["spec.paddleReplicaSpecs.%.template"]),
    carrier("kubeflow.org/v1", "JAXJob", &["spec.jaxReplicaSpecs.%.template"]),
    carrier("kubeflow.org/v2beta1", "MPIJob", &["spec.mpiReplicaSpecs.%.template"]),
    carrier("ray.io/v1", "RayCluster", &["spec.headGroupSpec.template", "spec.workerGroupSpecs.*.template"]),
    carrier(
        "ray.io/v1",
        "RayJob",
        &["spec.rayClusterSpec.headGroupSpec.template", "spec.rayClusterSpec.workerGroupSpecs.*.template"],
    ),
];

/// Things, each with the way to where it is said.
type Placed<T> = Vec<(Path, T)>;

fn annotation(owner: &Path, key: &str) -> Path {
    owner.join(&Path::of(["metadata", "annotations", key]))
}

fn places(patterns: &[&str], object: &Value) -> Vec<Path> {
    let paths = patterns.iter().map(|pattern| pattern.replace('%', "*").parse::<Path>().unwrap_or_default());
    paths.flat_map(|path| path.expand(object)).filter(|path| path.get(object).is_object()).collect()
}

impl Carrier {
    /// That of an `apiVersion` and a kind.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        CARRIERS.into_iter().find(|it| it.kind == kind && group_of(it.api_version) == group_of(api_version))
    }

    /// That of an object.
    pub fn of_object(object: &Value) -> Option<Self> {
        Self::of(object["apiVersion"].as_str()?, object["kind"].as_str()?)
    }

    /// The way to each pod template that an object has.
    pub fn templates_of(&self, object: &Value) -> Vec<Path> {
        places(self.templates, object)
    }

    /// The way to each Job that it is or has.
    pub fn jobs_of(&self, object: &Value) -> Vec<Path> {
        places(self.jobs, object)
    }

    /// The way to each of its pod templates that has a group, by itself or through its Job.
    pub fn linked_templates(&self, object: &Value) -> Vec<Path> {
        let has_a_group = |job: &Path| {
            [JOB_SCHEDULING, GROUP_TEMPLATE].iter().any(|key| annotation(job, key).get(object).is_string())
        };
        let of_jobs: Vec<Path> = self
            .jobs_of(object)
            .iter()
            .filter(|job| has_a_group(job))
            .map(|job| job.then("spec").then("template"))
            .collect();
        let is_linked = |path: &Path| Link::of_template(path.get(object)).is_some() || of_jobs.contains(path);
        self.templates_of(object).into_iter().filter(is_linked).collect()
    }

    /// The manifest that kubectl applied. A copy of an owner's does not count.
    fn applied(&self, object: &Value) -> Value {
        let text = object["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap_or_default();
        let is_telling = POD_FIELDS.iter().chain([&JOB_FIELD]).any(|field| text.contains(&format!("\"{field}\"")));
        let applied = is_telling.then(|| serde_json::from_str::<Value>(text).ok()).flatten();
        applied.filter(|applied| applied["kind"] == self.kind).unwrap_or_default()
    }

    /// What an object's fields say, or would have: of each template its group, and of each Job its description of one.
    fn claims(&self, object: &Value) -> (Placed<Link>, Placed<Value>) {
        let (applied, own) =
            (self.applied(object), if self.kind == "Pod" { Rule::PodField } else { Rule::OwnerTemplate });
        let link = |path: Path| {
            let kept = Link::in_fields(path.get(object), own);
            let is_its_twin = path.item_name(object) == path.item_name(&applied);
            let dropped = || Link::in_fields(path.get(&applied), Rule::LastApplied).filter(|_| is_its_twin);
            kept.or_else(dropped).map(|link| (path, link))
        };
        let scheduling = |path: Path| {
            let field =
                [object, &applied].into_iter().map(|each| &path.get(each)["spec"][JOB_FIELD]).find(|it| it.is_object());
            field.cloned().map(|field| (path, field))
        };
        (
            self.templates_of(object).into_iter().filter_map(link).collect(),
            self.jobs_of(object).into_iter().filter_map(scheduling).collect(),
        )
    }

    /// Copies to annotations what an object's fields say of groups. What was copied for its `old` version follows.
    pub fn recover(&self, object: &mut Value, old: Option<&Value>) {
        let ((links, jobs), (old_links, old_jobs)) =
            (self.claims(object), old.map(|old| self.claims(old)).unwrap_or_default());
        let is_a_users = |object: &Value, path: &Path| {
            Link::of_template(path.get(object)).is_some_and(|link| link.rule == Rule::Annotation)
        };
        for (path, link) in
            old_links.iter().map(|(path, _)| (path, None)).chain(links.iter().map(|(path, link)| (path, Some(link))))
        {
            let is_outranked = match link.map(|link| link.rule) {
                Some(Rule::PodField) => false,
                // What a pod has from its template was put there by the same rules.
                _ if self.kind == "Pod" => Link::of_template(object).is_some(),
                _ => is_a_users(object, path),
            };
            if !is_outranked && path.get(object).is_object() {
                [POD_GROUP, RULE, TEMPLATE_REF].iter().for_each(|key| annotation(path, key).set(object, Value::Null));
                link.into_iter()
                    .flat_map(Link::annotations)
                    .for_each(|(key, text)| annotation(path, key).set(object, text.into()));
            }
        }
        for (path, field) in
            old_jobs.iter().map(|(path, _)| (path, None)).chain(jobs.iter().map(|(path, field)| (path, Some(field))))
        {
            annotation(path, JOB_SCHEDULING).set(object, field.map(ToString::to_string).into());
        }
    }

    /// Takes out the fields that have been [recovered](Self::recover), which a server that lacks them would refuse.
    pub fn strip(&self, object: &mut Value) {
        let (links, jobs) = self.claims(object);
        let of_pods = links.iter().flat_map(|(path, _)| POD_FIELDS.map(|field| path.then("spec").then(field)));
        let of_jobs = jobs.iter().map(|(path, _)| path.then("spec").then(JOB_FIELD));
        of_pods.chain(of_jobs).for_each(|field| field.set(object, Value::Null));
    }
}

/// A pod's `spec.workloadRef` in v1alpha1, which has no PodGroups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateRef {
    /// The Workload.
    pub name: String,
    /// Its template.
    pub pod_group: String,
    /// Which of several groups from that template.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pod_group_replica_key: String,
}

impl TemplateRef {
    /// The name of the PodGroup that stands for it. The hash tells `a-b` and `c` from `a` and `b-c`.
    pub fn group_name(&self) -> String {
        let parts = [&*self.name, &self.pod_group, &self.pod_group_replica_key];
        derived_name(parts.join("-").trim_end_matches('-'), &parts.join("/"))
    }
}

/// A name that begins with a stem, and is unique to an identity.
pub fn derived_name(stem: &str, identity: &str) -> String {
    let digest = Sha1::digest(identity);
    let stem = format!("{stem:.246}");
    format!("{}-{:02x}{:02x}{:02x}", stem.trim_end_matches(['-', '.']), digest[0], digest[1], digest[2])
}
