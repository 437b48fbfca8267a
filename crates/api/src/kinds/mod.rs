//! The kinds of job, as data: where an object's pod sets are, how it is suspended, and how its status reads.
//!
//! The built-in kinds are the YAML files beside this one, in the format that the configuration's `jobKinds` takes.

mod description;
mod path;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::LazyLock;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

pub use self::description::{Description, PodSetPaths, StatusTest};
pub use self::path::Path;

macro_rules! files {
    ($($name:literal),*) => { [$(include_str!(concat!($name, ".yaml"))),*] };
}

static BUILT_IN: LazyLock<Vec<Description>> = LazyLock::new(|| {
    let files = files![
        "job",
        "pod",
        "deployment",
        "statefulset",
        "leaderworkerset",
        "jobset",
        "raycluster",
        "rayjob",
        "rayservice",
        "pytorchjob",
        "tfjob",
        "xgboostjob",
        "paddlejob",
        "jaxjob",
        "mpijob",
        "trainjob",
        "appwrapper",
        "sparkapplication"
    ];
    files.map(|text| serde_saphyr::from_str(text).expect("a test reads every built-in description")).into()
});

static VOLCANO: LazyLock<Description> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("volcanojob.yaml")).expect("a test reads this description"));

/// A kind of job. Two are the same if their API version and name are.
#[derive(Clone, Copy)]
pub struct JobKind(&'static Description);

impl JobKind {
    /// Those that need no configuration.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(Self)
    }

    /// The `batch/v1` Job.
    pub fn job() -> Self {
        Self(&BUILT_IN[0])
    }

    /// The plain pod, and the group of them.
    pub fn pod() -> Self {
        Self(&BUILT_IN[1])
    }

    /// Volcano's Job. Muster is its operator, and holds it back by creating no pods. Only its own label queues it, so
    /// no configuration lists it.
    pub fn volcano() -> Self {
        Self(&VOLCANO)
    }

    /// A kind from the configuration, which lasts as long as the process does.
    pub fn configured(description: Description) -> Self {
        Self(Box::leak(Box::new(description)))
    }

    /// What it says.
    pub fn description(self) -> &'static Description {
        self.0
    }

    /// Whether it is the kind with this name, in any version of the group of `api_version`.
    pub fn is(self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group_of(api_version)
    }

    /// Whether it is the kind of an owner.
    pub fn owns(self, owner: &OwnerReference) -> bool {
        self.is(&owner.api_version, &owner.kind)
    }

    /// Whether it cannot be suspended, so that its pods are held back one by one.
    pub fn is_gated(self) -> bool {
        self.suspend.is_none() && self != Self::volcano()
    }

    /// Whether it can be run in another cluster. A Deployment's pods go there one by one.
    pub fn can_travel(self) -> bool {
        self.managed_by.is_some() || (self.is_gated() && !self.is("apps/v1", "Deployment"))
    }

    fn key(&self) -> (&str, &str) {
        (&self.kind, &self.api_version)
    }
}

/// The API group in an `apiVersion`, which is empty for the core one.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Deref for JobKind {
    type Target = Description;

    fn deref(&self) -> &Description {
        self.0
    }
}

impl fmt::Debug for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)
    }
}

impl PartialEq for JobKind {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for JobKind {}

impl PartialOrd for JobKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for JobKind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for JobKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_kinds_have_kueues_framework_names() {
        let names: Vec<String> = JobKind::built_in().map(|kind| kind.framework()).collect();
        let expected = "batch/job pod deployment statefulset leaderworkerset.x-k8s.io/leaderworkerset \
            jobset.x-k8s.io/jobset ray.io/raycluster ray.io/rayjob ray.io/rayservice kubeflow.org/pytorchjob \
            kubeflow.org/tfjob kubeflow.org/xgboostjob kubeflow.org/paddlejob kubeflow.org/jaxjob kubeflow.org/mpijob \
            trainer.kubeflow.org/trainjob workload.codeflare.dev/appwrapper sparkoperator.k8s.io/sparkapplication";
        assert_eq!(names.join(" "), expected);
        assert_eq!([&JobKind::job().kind, &JobKind::pod().kind], ["Job", "Pod"]);
    }
}
