//! Putting the manifests' objects, and nodes for them, on one control plane.

use std::collections::VecDeque;
use std::time::SystemTime;

use k8s_openapi::Resource;
use kube::Client;
use muster_api::duration;
use muster_api::keys::EXPECTED_RUNTIME;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::volcano::{CronJob, Job};
use serde::Deserialize;

use super::creator::Creator;
use super::devices::{Drivers, document};
use super::pools::{self, Template};
use super::{hardware, jobsets};
use crate::console::Timeline;
use crate::{Autoscaler, Error, Reach};

/// Creates objects, says what the server thought of them, and remembers those it refused.
pub(super) struct Submitter {
    client: Client,
    pub(super) creator: Creator,
    timeline: Timeline,
    pub(super) refused: Vec<String>,
    /// Whether the sandbox stays up, so that a CronJob can wait for its time.
    is_kept: bool,
    /// The Jobs of the JobSets that have been created, if the sandbox runs those.
    pub(super) job_sets: Option<Vec<Manifest>>,
}

impl Submitter {
    pub(super) fn new(client: Client, timeline: Timeline, is_kept: bool) -> Self {
        Self { is_kept, job_sets: None, creator: Creator::new(client.clone()), client, timeline, refused: Vec::new() }
    }

    pub(super) async fn add_nodes(&mut self, batch: &Batch, drivers: &Drivers) {
        let own = batch.with_role(Role::Node).filter(|node| !pools::is_template(node));
        let mut nodes = Vec::from_iter(own.filter_map(Manifest::name).map(String::from));
        for pool in hardware::pools_for(batch) {
            let pool = drivers.resources.iter().fold(pool, |pool, resource| pool.without(resource));
            nodes.extend(pool.nodes().into_iter().filter_map(|node| node.metadata.name));
            match pool.create(&self.client).await {
                Ok(()) => self.timeline.say(&format!("node pool {} has {}", pool.name(), pool.describe())),
                Err(kube::Error::Api(status)) => self.refuse(format!("node pool {}: {}", pool.name(), status.message)),
                Err(error) => self.refuse(format!("node pool {}: {error}", pool.name())),
            }
        }
        let classes = drivers.classes.iter().filter_map(|class| Manifest::new(document(class)?).ok());
        self.create(classes.chain(nodes.iter().flat_map(|node| drivers.slices(node))).collect()).await;
        drivers.describe().for_each(|line| self.timeline.say(&line));
    }

    pub(super) async fn add_pools(&mut self, templates: Vec<Template>) -> Result<Option<Autoscaler>, Error> {
        let mut accepted = Vec::new();
        for template in templates {
            match template.check(&self.creator).await {
                Ok(pool) => accepted.push(pool),
                Err(refusal) => self.refuse(refusal),
            }
        }
        if accepted.is_empty() {
            return Ok(None);
        }
        accepted.iter().for_each(|pool| self.timeline.say(&pools::describe(pool)));
        Autoscaler::start(&self.client, accepted, Reach::Cluster).await.map(Some)
    }

    /// Returns those that were accepted, with their UIDs.
    pub(super) async fn create(&mut self, manifests: Vec<Manifest>) -> Vec<(Manifest, String)> {
        let mut created = Vec::new();
        let mut manifests = VecDeque::from(manifests);
        while let Some(mut manifest) = manifests.pop_front() {
            if manifest.role() == Role::Node {
                muster_api::simulated::register(&mut manifest);
            }
            let trial = if self.is_kept { None } else { trial_in_place_of_schedule(&mut manifest) };
            match self.creator.create(&manifest).await {
                Ok(accepted) => {
                    for warning in accepted.warnings.into_iter().chain(caveat(&manifest)) {
                        self.timeline.say(&format!("warning: {manifest}: {warning}"));
                    }
                    if let Some(jobs) = self.job_sets.as_mut().filter(|_| jobsets::is_plain(&manifest)) {
                        self.timeline.say(&format!("note: {manifest}: {}", jobsets::NOTE));
                        jobs.extend(jobsets::jobs(&manifest, &accepted.object));
                    }
                    if let Some(trial) = trial {
                        self.timeline
                            .say(&format!("note: {manifest} runs once, now. With --keep it follows its schedule"));
                        manifests.push_front(trial);
                    }
                    created.push((manifest, accepted.uid));
                }
                Err(refusal) => self.refuse(format!("{manifest}: {refusal}")),
            }
        }
        created
    }

    fn refuse(&mut self, what_and_why: String) {
        self.timeline.say(&format!("refused: {what_and_why}"));
        self.refused.push(what_and_why);
    }
}

/// Suspends one of Volcano's CronJobs, and returns one run of it. The sandbox would otherwise end before its time came.
fn trial_in_place_of_schedule(manifest: &mut Manifest) -> Option<Manifest> {
    let is_one = (&*manifest.api_version, &*manifest.kind) == (CronJob::API_VERSION, CronJob::KIND);
    let cron =
        is_one.then(|| CronJob::deserialize(&manifest.value).ok()).flatten().filter(|cron| !cron.spec.suspend)?;
    let schedule = cron.schedule().ok()?;
    let mut job =
        cron.job_at(&schedule, schedule.next_after(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs().try_into().ok()?)?);
    job.metadata.owner_references = None;
    manifest.value["spec"]["suspend"] = true.into();
    Some(Manifest { kind: Job::KIND.into(), value: serde_json::json!(job), ..manifest.clone() })
}

/// Why the sandbox will not do with an object what its author may expect.
fn caveat(manifest: &Manifest) -> Option<String> {
    match (manifest.role(), manifest.group(), &*manifest.kind) {
        (Role::IdleWork, "apps" | "batch", "DaemonSet" | "CronJob") => {
            return Some("the sandbox runs no controller for this kind, so it gets no pods".into());
        }
        (Role::IdleWork, group, _) if group != "apps" => {
            return Some("the sandbox runs no operator for this kind, so it gets pods only if you run one".into());
        }
        _ => {}
    }
    ["/metadata/annotations", "/spec/template/metadata/annotations"].into_iter().find_map(|annotations| {
        let error = duration::parse(manifest.value.pointer(annotations)?[EXPECTED_RUNTIME].as_str()?).err()?;
        Some(format!("the simulated pods ignore {EXPECTED_RUNTIME}: {error}"))
    })
}
