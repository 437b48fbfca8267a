//! The versions in which the gang API comes, and the kinds that each has.

use serde_json::Value;

/// Upstream's API group.
pub const GROUP: &str = "scheduling.k8s.io";

/// A group and version of the gang API. Where several have an object of one name, the last of them counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Edition {
    /// Muster's CRDs, in the shape of [`Self::V1Beta1`].
    Muster,
    /// That of Kubernetes 1.35.
    V1Alpha1,
    /// That of 1.36.
    V1Alpha2,
    /// That of 1.37, with composite groups.
    V1Alpha3,
    /// That of 1.37, without them. A later release may add them.
    V1Beta1,
}

impl Edition {
    /// All, in order.
    pub const ALL: [Self; 5] = [Self::Muster, Self::V1Alpha1, Self::V1Alpha2, Self::V1Alpha3, Self::V1Beta1];

    /// As in an object's `apiVersion`.
    pub fn api_version(self) -> &'static str {
        match self {
            Self::Muster => "scheduling.muster.dev/v1beta1",
            Self::V1Alpha1 => "scheduling.k8s.io/v1alpha1",
            Self::V1Alpha2 => "scheduling.k8s.io/v1alpha2",
            Self::V1Alpha3 => "scheduling.k8s.io/v1alpha3",
            Self::V1Beta1 => "scheduling.k8s.io/v1beta1",
        }
    }

    /// The same without the group.
    pub fn version(self) -> &'static str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    /// The one with an `apiVersion`.
    pub fn of(api_version: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|edition| edition.api_version() == api_version)
    }

    /// Its kinds, as of Kubernetes 1.37.
    pub fn kinds(self) -> &'static [GangKind] {
        match self {
            Self::V1Alpha1 => &GangKind::ALL[..1],
            Self::V1Alpha2 | Self::V1Beta1 => &GangKind::ALL[..2],
            Self::V1Alpha3 | Self::Muster => &GangKind::ALL,
        }
    }
}

/// A kind of the gang API. All are namespaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GangKind {
    /// The templates of a job's groups.
    Workload,
    /// Pods that are scheduled together.
    PodGroup,
    /// Groups that are.
    CompositePodGroup,
}

impl GangKind {
    /// All, in the order in which they were introduced.
    pub const ALL: [Self; 3] = [Self::Workload, Self::PodGroup, Self::CompositePodGroup];

    /// As in an object's `kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Workload => "Workload",
            Self::PodGroup => "PodGroup",
            Self::CompositePodGroup => "CompositePodGroup",
        }
    }

    /// Its name in paths.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Workload => "workloads",
            Self::PodGroup => "podgroups",
            Self::CompositePodGroup => "compositepodgroups",
        }
    }

    /// The type of the condition that says whether it has been scheduled.
    pub fn scheduled_condition(self, edition: Edition) -> &'static str {
        match (self, edition) {
            (Self::CompositePodGroup, _) => "CompositePodGroupInitiallyScheduled",
            (_, Edition::V1Alpha1 | Edition::V1Alpha2) => "PodGroupScheduled",
            _ => "PodGroupInitiallyScheduled",
        }
    }
}

/// The edition and kind of an object, if it is of the gang API.
pub fn identify(object: &Value) -> Option<(Edition, GangKind)> {
    let kind = GangKind::ALL.into_iter().find(|kind| object["kind"] == kind.name());
    Edition::of(object["apiVersion"].as_str()?).zip(kind)
}
