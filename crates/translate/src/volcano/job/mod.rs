//! What a Volcano Job is made of, and how it goes through its life.

pub mod accessories;
pub mod group;
mod incidents;
pub mod lifecycle;
mod plugins;
mod pod;
pub mod record;
pub mod stages;
pub mod status;
pub mod task_pod;
#[cfg(test)]
mod tests;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::validation::FieldError;
use muster_api::volcano::{Job, Plugins, Task};
use sha2::{Digest, Sha256};

/// The length of the part of a claim's or a volume's name that Volcano draws at random.
const SUFFIX: usize = 12;

/// A Job from which pods can be made.
pub struct Blueprint<'a> {
    job: &'a Job,
    plugins: Plugins,
}

/// The name of a Job's PodGroup.
pub fn group_name(job: &Job) -> String {
    format!("{}-{}", job.name(), uid(job))
}

fn uid(job: &Job) -> &str {
    job.metadata.uid.as_deref().unwrap_or_default()
}

impl<'a> Blueprint<'a> {
    /// The Job must have no [defects](muster_api::volcano::JobSpec::defects).
    pub fn new(job: &'a Job) -> Self {
        Self { job, plugins: Plugins::of(&job.spec).0 }
    }

    /// The same, for pods that are only planned for. They lack the lists of hosts, which cost time for each pod squared.
    pub fn sketch(job: &'a Job) -> Self {
        let mut plugins = Plugins { tensorflow: None, svc: None, ..Plugins::of(&job.spec).0 };
        plugins.mpi.iter_mut().for_each(|mpi| mpi.worker.clear());
        Self { job, plugins }
    }

    /// What stands in for random characters, so that a restart finds the same name.
    fn suffix(&self, volume: usize) -> String {
        let digest = Sha256::digest(format!("{}/{volume}", uid(self.job)));
        digest.iter().take(SUFFIX / 2).map(|byte| format!("{byte:02x}")).collect()
    }

    /// The claim of each of its volumes, whether or not its spec names that yet.
    pub fn claims(&self) -> Vec<String> {
        let own = |position| format!("{}-pvc-{}", self.job.name(), self.suffix(position));
        let volumes = self.job.spec.volumes.iter().enumerate();
        volumes.map(|(position, volume)| volume.claim_name().map_or_else(|| own(position), str::to_owned)).collect()
    }

    /// What all pods of a task have in common, the plugins aside.
    pub fn template(&self, task: &Task) -> Result<PodTemplateSpec, FieldError> {
        serde_json::from_value(self.draft(task).0).map_err(|cause| FieldError::new("spec.tasks", cause))
    }
}
