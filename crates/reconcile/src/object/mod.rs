//! The objects that the reconciler reads, and how it names them.

mod key;

use k8s_openapi::Resource;
use k8s_openapi::api::apps::v1::{DaemonSet, ReplicaSet, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{
    ConfigMap, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod, PodTemplate, Secret,
    Service,
};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::resource::v1::{DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice};
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::api::storage::v1::{CSIDriver, CSINode, CSIStorageCapacity, StorageClass};
pub(crate) use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use muster_api::autoscaling::ProvisioningRequest;
use muster_api::config::Config;
use muster_api::config::volcano::File;
use muster_api::kinds::JobKind;
use muster_api::kueue::{
    AdmissionCheck, ClusterQueue, Cohort, LocalQueue, MultiKueueCluster, MultiKueueConfig, ProvisioningRequestConfig,
    ResourceFlavor, Topology, Workload, WorkloadPriorityClass,
};
use muster_api::upstream::link::{Carrier, LAST_APPLIED, POD_FIELDS};
use muster_api::upstream::{Edition, GangKind, GangObject};
use muster_api::volcano::{
    self, Command, CronJob, HyperNode, Job as VolcanoJob, JobFlow, JobTemplate, PodGroup, Queue,
};
use muster_translate::volcano::job::task_pod;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::key::{Key, Target};

/// How a kind is spelled in the API.
#[derive(Clone, Copy, Debug)]
pub struct KindNames {
    /// Its group, if it has one, and version.
    pub api_version: &'static str,
    /// Its name.
    pub kind: &'static str,
    /// Its name in paths.
    pub plural: &'static str,
}

impl KindNames {
    const fn of<K: Resource>() -> Self {
        Self { api_version: K::API_VERSION, kind: K::KIND, plural: K::URL_PATH_SEGMENT }
    }
}

macro_rules! kinds {
    ($($everywhere:ident),*; $($one:ident),*) => {
        impl Kind {
            /// The kinds of which every object is read.
            pub const WATCHED: &[Self] = &[$(Self::$everywhere),*];
        }

        kinds!($($everywhere,)* $($one),*);
    };
    ($($kind:ident),*) => {
        /// A kind of object that is read or written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $(#[doc = concat!("A ", stringify!($kind), ".")] $kind,)*
            /// A pod that waits or has waited behind the admission gate. Unlike a [`Self::Pod`], it is followed to its end.
            QueuedPod,
            /// A job of another kind than those above.
            OtherJob(JobKind),
            /// A job or a pod with nothing left out, as it is copied from one cluster to another.
            Whole(JobKind),
            /// What a TrainJob is rendered from.
            TrainingRuntime,
            /// The same, for every namespace.
            ClusterTrainingRuntime,
            /// A pod that names a scheduler and has ended. Only its metadata, phase and conditions are read.
            EndedPod(Scheduler),
            /// The ConfigMap with one of Volcano's files.
            VolcanoFile(File),
            /// The controller of some pods, which is read on demand.
            PodOwner(Owner),
            /// A pod of a Volcano Job, as that creates it, follows it to its end and deletes it.
            TaskPod,
            /// What such a Job needs beside its pods, which is read on demand.
            Fixture(Fixture),
            /// An object of Kubernetes' gang API.
            Upstream(Edition, GangKind),
            /// What shows that an autoscaler runs.
            Sign(Autoscaler),
            /// A rule that taints devices.
            DeviceTaintRule(RuleVersion),
            /// An Event, which is only ever written.
            Event,
        }

        /// An object as the API server has it.
        #[derive(Clone, Debug)]
        pub enum Object {
            $(#[doc = concat!("A ", stringify!($kind), ".")] $kind(Box<$kind>),)*
            /// A [`Kind::QueuedPod`].
            QueuedPod(Box<Pod>),
            /// A [`Kind::TaskPod`].
            TaskPod(Box<task_pod::Outline>),
            /// A [`Kind::Upstream`].
            Upstream(Kind, Box<GangObject>),
            /// One of a kind that has no type here: its metadata, and all of it.
            Untyped(Kind, Box<ObjectMeta>, Value),
        }

        $(
            impl From<$kind> for Object {
                fn from(object: $kind) -> Self {
                    Self::$kind(Box::new(object))
                }
            }
        )*

        impl Kind {
            /// How it is spelled in the API.
            pub fn names(self) -> KindNames {
                let of_trainer = |kind, plural| KindNames { api_version: "trainer.kubeflow.org/v1alpha1", kind, plural };
                match self {
                    $(Self::$kind => KindNames::of::<$kind>(),)*
                    Self::QueuedPod | Self::TaskPod | Self::EndedPod(_) => KindNames::of::<Pod>(),
                    Self::Fixture(fixture) => fixture.names(),
                    Self::Upstream(edition, kind) => {
                        KindNames { api_version: edition.api_version(), kind: kind.name(), plural: kind.plural() }
                    }
                    Self::VolcanoFile(_) => KindNames::of::<ConfigMap>(),
                    Self::PodOwner(owner) => owner.names(),
                    Self::Sign(autoscaler) => autoscaler.names(),
                    Self::DeviceTaintRule(version) => version.names(),
                    Self::OtherJob(kind) | Self::Whole(kind) => { let names = kind.description();
                        KindNames { api_version: &names.api_version, kind: &names.kind, plural: &names.plural }
                    }
                    Self::TrainingRuntime => of_trainer("TrainingRuntime", "trainingruntimes"),
                    Self::ClusterTrainingRuntime => of_trainer("ClusterTrainingRuntime", "clustertrainingruntimes"),
                    Self::Event => KindNames::of::<Event>(),
                }
            }

            /// Reads an object of this kind.
            pub fn parse(self, json: &str) -> serde_json::Result<Object> {
                if let Some(pod) = with_its_link(self, json) {
                    return self.read(&pod?);
                }
                let mut reader = serde_json::Deserializer::from_str(json);
                self.read(&mut reader).and_then(|object| reader.end().map(|()| object))
            }

            /// The same from any source.
            pub fn read<'de, D: serde::Deserializer<'de>>(self, source: D) -> Result<Object, D::Error> {
                match self {
                    $(Self::$kind => <$kind as serde::Deserialize>::deserialize(source).map(Object::from),)*
                    Self::QueuedPod => Box::deserialize(source).map(Object::QueuedPod),
                    Self::TaskPod => Box::deserialize(source).map(Object::TaskPod),
                    Self::EndedPod(_) => Outline::deserialize(source).map(|it| Object::Untyped(self, it.metadata, serde_json::json!(it.status))),
                    Self::OtherJob(_)
                    | Self::Whole(_)
                    | Self::TrainingRuntime
                    | Self::ClusterTrainingRuntime
                    | Self::VolcanoFile(_)
                    | Self::Fixture(_)
                    | Self::PodOwner(_)
                    | Self::Sign(_)
                    | Self::DeviceTaintRule(_) => {
                        untyped(self, Value::deserialize(source)?).map_err(serde::de::Error::custom)
                    }
                    Self::Upstream(edition, kind) => GangObject::read(edition, kind, Value::deserialize(source)?)
                        .map(|object| Object::Upstream(self, Box::new(object)))
                        .map_err(serde::de::Error::custom),
                    Self::Event => Err(serde::de::Error::custom("events are only written")),
                }
            }
        }

        impl Object {
            /// Its place in the order of its kind's changes.
            pub fn version(&self) -> Option<u64> {
                version(self.metadata())
            }

            /// Its standard metadata.
            pub fn metadata(&self) -> &ObjectMeta {
                match self {
                    $(Self::$kind(object) => &object.metadata,)*
                    Self::QueuedPod(pod) => &pod.metadata,
                    Self::TaskPod(pod) => &pod.metadata,
                    Self::Upstream(_, object) => object.metadata(),
                    Self::Untyped(_, metadata, _) => metadata,
                }
            }

            /// The kind that it was read as.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind,)*
                    Self::QueuedPod(_) => Kind::QueuedPod,
                    Self::TaskPod(_) => Kind::TaskPod,
                    Self::Upstream(kind, _) | Self::Untyped(kind, ..) => *kind,
                }
            }

            pub(crate) fn metadata_mut(&mut self) -> &mut ObjectMeta {
                match self {
                    $(Self::$kind(object) => &mut object.metadata,)*
                    Self::QueuedPod(pod) => &mut pod.metadata,
                    Self::TaskPod(pod) => &mut pod.metadata,
                    Self::Upstream(_, object) => object.metadata_mut(),
                    Self::Untyped(_, metadata, _) => metadata,
                }
            }
        }
    };
}

kinds! {
    Pod, Job, Workload, Node, Namespace, LimitRange, RuntimeClass, PriorityClass, PersistentVolumeClaim, PersistentVolume,
    CSINode, PodDisruptionBudget, ResourceFlavor, Topology, Cohort, ClusterQueue, LocalQueue, WorkloadPriorityClass;
    ConfigMap, PodGroup, Queue, HyperNode, VolcanoJob, Command, CronJob, JobFlow, JobTemplate,
    AdmissionCheck, ProvisioningRequestConfig, ProvisioningRequest, PodTemplate, MultiKueueConfig, MultiKueueCluster,
    DeviceClass, ResourceSlice, ResourceClaim, ResourceClaimTemplate, StorageClass, CSIDriver, CSIStorageCapacity
}

/// A version of DeviceTaintRule, which has not been stable for as long as the rest of its API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RuleVersion {
    /// `v1alpha3`.
    Alpha,
    /// `v1beta2`.
    Beta,
    /// `v1`.
    Stable,
}

impl RuleVersion {
    fn names(self) -> KindNames {
        let api_version = match self {
            Self::Alpha => "resource.k8s.io/v1alpha3",
            Self::Beta => "resource.k8s.io/v1beta2",
            Self::Stable => "resource.k8s.io/v1",
        };
        KindNames { api_version, kind: "DeviceTaintRule", plural: "devicetaintrules" }
    }
}

/// A scheduler whose pods Muster binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scheduler {
    /// Itself.
    Muster,
    /// Volcano.
    Volcano,
}

impl Scheduler {
    /// As in a pod's `schedulerName`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Muster => muster_api::keys::SCHEDULER_NAME,
            Self::Volcano => volcano::keys::SCHEDULER_NAME,
        }
    }
}

/// Something that adds nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Autoscaler {
    /// cluster-autoscaler, which keeps a ConfigMap.
    Cluster,
    /// Karpenter, which has NodePools.
    Karpenter,
}

impl Autoscaler {
    /// Both.
    pub const BOTH: [Self; 2] = [Self::Cluster, Self::Karpenter];

    fn names(self) -> KindNames {
        match self {
            Self::Cluster => KindNames::of::<ConfigMap>(),
            Self::Karpenter => KindNames { api_version: "karpenter.sh/v1", kind: "NodePool", plural: "nodepools" },
        }
    }

    /// The one object that counts, unless any does. In another namespace, any user could make it.
    pub fn place(self) -> Option<Key> {
        (self == Self::Cluster).then(|| Key::new("kube-system", "cluster-autoscaler-status"))
    }
}

/// A kind of controller whose annotations bear on the group of its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// A ReplicaSet, which has the annotations of its Deployment.
    ReplicaSet,
    /// A StatefulSet.
    StatefulSet,
    /// A DaemonSet.
    DaemonSet,
    /// A `batch/v1` Job.
    Job,
}

impl Owner {
    fn names(self) -> KindNames {
        match self {
            Self::ReplicaSet => KindNames::of::<ReplicaSet>(),
            Self::StatefulSet => KindNames::of::<StatefulSet>(),
            Self::DaemonSet => KindNames::of::<DaemonSet>(),
            Self::Job => KindNames::of::<Job>(),
        }
    }

    /// A reference may name anything, and only the name of an object is fit for a request's path.
    pub(crate) fn of(owner: &OwnerReference) -> Option<Self> {
        let is_it = |kind: &Self| (kind.names().api_version, kind.names().kind) == (&owner.api_version, &owner.kind);
        let kind = [Self::ReplicaSet, Self::StatefulSet, Self::DaemonSet, Self::Job].into_iter().find(is_it);
        kind.filter(|_| muster_api::validation::is_object_name(&owner.name))
    }
}

/// A kind of object that a Volcano Job needs beside its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fixture {
    /// A ConfigMap.
    ConfigMap,
    /// A Service.
    Service,
    /// A NetworkPolicy.
    NetworkPolicy,
    /// A Secret, which is only ever created.
    Secret,
    /// A PersistentVolumeClaim.
    Claim,
}

impl Fixture {
    fn names(self) -> KindNames {
        match self {
            Self::ConfigMap => KindNames::of::<ConfigMap>(),
            Self::Service => KindNames::of::<Service>(),
            Self::NetworkPolicy => KindNames::of::<NetworkPolicy>(),
            Self::Secret => KindNames::of::<Secret>(),
            Self::Claim => KindNames::of::<PersistentVolumeClaim>(),
        }
    }
}

#[derive(Deserialize)]
struct Outline {
    metadata: Box<ObjectMeta>,
    status: Phase,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Phase {
    phase: Value,
    conditions: Value,
}

/// A pod's type has no field for its group, so one that may name a group has that copied to its annotations first.
fn with_its_link(kind: Kind, json: &str) -> Option<serde_json::Result<Value>> {
    let may_name_a_group = kind == Kind::Pod && POD_FIELDS.iter().any(|field| json.contains(field));
    let carrier = may_name_a_group.then(|| Carrier::of("v1", "Pod")).flatten()?;
    Some(serde_json::from_str(json).map(|mut pod| {
        carrier.recover(&mut pod, None);
        pod
    }))
}

fn untyped(kind: Kind, mut object: Value) -> serde_json::Result<Object> {
    let metadata = Box::deserialize(&object["metadata"])?;
    object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut).map(|all| all.remove(LAST_APPLIED));
    Ok(Object::Untyped(kind, metadata, object))
}

impl From<JobKind> for Kind {
    fn from(kind: JobKind) -> Self {
        match kind {
            _ if kind == JobKind::job() => Self::Job,
            _ if kind == JobKind::pod() => Self::QueuedPod,
            _ if kind == JobKind::volcano() => Self::VolcanoJob,
            _ => Self::OtherJob(kind),
        }
    }
}

impl Kind {
    /// What is read beside [`Self::WATCHED`] for the jobs that are managed, if the server has it. A Deployment is not:
    /// its pods say all that there is to know.
    pub fn for_jobs(config: &Config) -> Vec<Self> {
        let kinds = config.job_kinds().flat_map(|kind| match (kind.group(), &*kind.kind) {
            ("batch", "Job") | ("apps", "Deployment") => Vec::new(),
            ("trainer.kubeflow.org", "TrainJob") => {
                vec![kind.into(), Self::TrainingRuntime, Self::ClusterTrainingRuntime]
            }
            _ => vec![kind.into()],
        });
        kinds.collect()
    }

    /// What is read in order to stand in for Volcano, if the server has it.
    pub const OF_VOLCANO: &[Self] = &[Self::PodGroup, Self::Queue, Self::HyperNode];

    /// What is read for admission checks, if the server has it.
    pub const OF_CHECKS: &[Self] = &[
        Self::AdmissionCheck,
        Self::ProvisioningRequestConfig,
        Self::ProvisioningRequest,
        Self::PodTemplate,
        Self::MultiKueueCluster,
    ];

    /// What is read for devices and for volumes that wait for their first pod, if the server has it.
    pub const OF_CLAIMS: &[Self] = &[
        Self::DeviceClass,
        Self::ResourceSlice,
        Self::ResourceClaim,
        Self::ResourceClaimTemplate,
        Self::DeviceTaintRule(RuleVersion::Alpha),
        Self::DeviceTaintRule(RuleVersion::Beta),
        Self::DeviceTaintRule(RuleVersion::Stable),
        Self::StorageClass,
        Self::CSIDriver,
        Self::CSIStorageCapacity,
    ];

    /// Every kind that describes a cluster and its work, whatever the configuration.
    pub fn of_a_cluster() -> impl Iterator<Item = Self> {
        [Self::WATCHED, Self::OF_VOLCANO, Self::OPERATED, Self::OF_CLAIMS]
            .concat()
            .into_iter()
            .chain(Self::of_upstream())
    }

    /// Every kind of the gang API that a server may have, now or in a later release.
    pub fn of_upstream() -> impl Iterator<Item = Self> {
        let later = Self::Upstream(Edition::V1Beta1, GangKind::CompositePodGroup);
        let of_each = |edition: Edition| edition.kinds().iter().map(move |kind| Self::Upstream(edition, *kind));
        Edition::ALL.into_iter().flat_map(of_each).chain([later])
    }

    /// What is read in order to stand in for Volcano's controllers.
    pub const OPERATED: &[Self] = &[Self::VolcanoJob, Self::Command, Self::CronJob, Self::JobFlow, Self::JobTemplate];

    /// Whether Muster creates some of its objects, and follows them all.
    pub(crate) fn is_made_here(self) -> bool {
        matches!(self, Self::Workload | Self::VolcanoJob | Self::Upstream(Edition::Muster, GangKind::PodGroup))
            || matches!(self, Self::ProvisioningRequest | Self::PodTemplate)
            || Self::OF_VOLCANO.contains(&self)
    }

    /// Whether its objects are jobs, or the pods that make one up.
    pub(crate) fn is_job(self) -> bool {
        matches!(self, Self::Job | Self::QueuedPod | Self::OtherJob(_) | Self::VolcanoJob)
    }

    /// Its object with this key.
    pub fn at(self, key: &Key) -> Target {
        Target { kind: self, key: key.clone() }
    }

    /// Whether its objects are in namespaces.
    pub fn is_namespaced(self) -> bool {
        use Kind::*;
        self.is_job()
            || Self::OPERATED.contains(&self)
            || matches!(
                self,
                Pod | EndedPod(_)
                    | Whole(_)
                    | TaskPod
                    | Fixture(_)
                    | PodOwner(_)
                    | PodGroup
                    | Upstream(..)
                    | VolcanoFile(_)
                    | TrainingRuntime
                    | Workload
                    | LimitRange
                    | PersistentVolumeClaim
                    | ResourceClaim
                    | ResourceClaimTemplate
                    | CSIStorageCapacity
                    | PodDisruptionBudget
                    | LocalQueue
                    | ConfigMap
                    | ProvisioningRequest
                    | PodTemplate
                    | Sign(Autoscaler::Cluster)
                    | Event
            )
    }
}

/// Orders the versions of an object, and roughly the arrivals of different ones.
pub(crate) fn version(metadata: &ObjectMeta) -> Option<u64> {
    metadata.resource_version.as_ref()?.parse().ok()
}
