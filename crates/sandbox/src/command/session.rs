//! The course of one run: start, create, watch, sum up.

use std::collections::VecDeque;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::Resource;
use kube::Client;
use muster_api::autoscaling::ProvisioningRequest;
use muster_api::document::Document;
use muster_api::duration;
use muster_api::keys::EXPECTED_RUNTIME;
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::text::counted;
use muster_api::volcano::{CronJob, Job};
use serde::Deserialize;
use tokio::time::sleep;

use super::creator::Creator;
use super::devices::{Drivers, document};
use super::narration::{Mirror, Narrator};
use super::pools::{self, Template};
use super::{Chapter, Options, Outcome, hardware, jobsets};
use crate::console::{Timeline, progress, say};
use crate::{
    Autoscaler, Binaries, ControlPlane, Error, Gate, Kubelet, Reach, RunTime, Scheduler, announce_autoscaler,
    install_provisioning_requests,
};

/// How often the narration looks at the cluster.
const TICK: Duration = Duration::from_millis(100);
/// Time to read one chapter before the next.
const READING_PAUSE: Duration = Duration::from_secs(2);
/// How long work is held back for Muster to notice the queues.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);

/// Everything that runs. Fields drop in order, so clients go before their server.
pub(super) struct Sandbox {
    scheduler: Scheduler,
    _kubelet: Kubelet,
    control_plane: ControlPlane,
    binaries: Binaries,
}

impl Sandbox {
    /// `settings` are Configuration documents, which the options' files override.
    pub(super) async fn start(
        options: &Options,
        settings: &[Document],
        gates: &[Gate],
        has_pools: bool,
    ) -> Result<Self, Error> {
        let binaries = Binaries::find_or_install().await?;
        progress("Starting etcd, kube-apiserver and kube-controller-manager");
        if !gates.is_empty() {
            progress(&format!(
                "with the feature gates {}",
                Vec::from_iter(gates.iter().map(|gate| gate.name())).join(", ")
            ));
        }
        let control_plane = ControlPlane::start_with(&binaries, gates).await?;
        let kubelet = Kubelet::start(&control_plane, RunTime::default()).await?;
        // Muster is to find both when it first looks.
        let client = control_plane.client()?;
        install_provisioning_requests(&client).await?;
        if has_pools {
            announce_autoscaler(&client).await?;
        }
        let mut configs = Vec::new();
        for (index, document) in settings.iter().enumerate() {
            configs.push(control_plane.guard().write(&format!("config-{index}.json"), &document.value.to_string())?);
        }
        configs.extend_from_slice(&options.configs);
        progress("Starting Muster");
        let scheduler = Scheduler::start_with_aggregated_api(&options.program, &control_plane, &configs).await?;
        Ok(Self { scheduler, _kubelet: kubelet, control_plane, binaries })
    }

    fn check(&self) -> Result<(), Error> {
        self.control_plane.check()?;
        self.scheduler.check()
    }

    fn say_how_to_connect(&self) {
        say("The sandbox stays up until Ctrl-C. To reach it from another terminal:");
        say(&format!("  export KUBECONFIG={}", shell_word(self.control_plane.kubeconfig())));
        let kubectl = self.binaries.kubectl().unwrap_or(Path::new("kubectl"));
        say(&format!("  {} get kueueworkloads,jobs,pods --all-namespaces", shell_word(kubectl)));
        say(&format!("Muster's log is {}", self.scheduler.log().display()));
    }
}

/// The narration of a running sandbox.
pub(super) struct Session<'a> {
    sandbox: &'a Sandbox,
    client: Client,
    autoscaler: Option<Autoscaler>,
    mirror: Mirror,
    narrator: Narrator,
    timeline: Timeline,
}

impl<'a> Session<'a> {
    pub(super) async fn open(sandbox: &'a Sandbox) -> Result<Self, Error> {
        let client = sandbox.control_plane.client()?;
        let mirror = Mirror::start(&client).await?;
        let (narrator, timeline) = (Narrator::new(Instant::now()), Timeline::start());
        Ok(Self { sandbox, client, autoscaler: None, mirror, narrator, timeline })
    }

    /// Creates the chapters' objects, narrates until nothing more can happen, and sums up.
    pub(super) async fn perform(
        &mut self,
        chapters: Vec<Chapter>,
        (templates, drivers): (Vec<Template>, &Drivers),
        keep: bool,
    ) -> Result<Outcome, Error> {
        if keep {
            self.sandbox.say_how_to_connect();
        }
        let mut submitter = Submitter::new(self.client.clone(), self.timeline, keep);
        self.autoscaler = submitter.add_pools(templates).await?;
        for (index, Chapter { caption, batch }) in chapters.into_iter().enumerate() {
            if index > 0 {
                self.narrate_until(|session| session.narrator.has_verdicts(Instant::now())).await?;
                self.narrate_during(sleep(READING_PAUSE)).await?;
            }
            if let Some(caption) = caption {
                say("");
                say(caption);
            }
            if index == 0 {
                submitter.add_nodes(&batch, drivers).await;
            }
            self.submit(&mut submitter, batch).await?;
        }
        self.narrate_until(|session| session.narrator.is_at_rest(Instant::now())).await?;

        let (summary, outcome) = self.narrator.sum_up(&submitter.refused);
        say("");
        summary.iter().for_each(|line| say(line));
        Ok(outcome)
    }

    /// Goes on narrating, until something breaks.
    pub(super) async fn linger(&mut self) -> Result<(), Error> {
        say("");
        self.sandbox.say_how_to_connect();
        self.narrate_until(|_| false).await
    }

    async fn submit(&mut self, submitter: &mut Submitter, batch: Batch) -> Result<(), Error> {
        batch.notes.iter().for_each(|note| self.timeline.say(&format!("note: {note}")));
        let definition = jobsets::definition(&batch);
        submitter.job_sets = definition.is_some().then(Vec::new);
        let objects = definition.into_iter().chain(batch.manifests).filter(|one| !pools::is_template(one));
        let (work, setup): (Vec<_>, Vec<_>) = objects.partition(|one| one.role() >= Role::IdleWork);

        let setup = self.narrate_during(submitter.create(setup)).await?;
        if !setup.is_empty() {
            self.timeline.say(&format!("created {}", census(&setup)));
        }
        // Work that overtook its queue would first be told that there is none.
        let queues = setup.iter().filter(|(manifest, _)| manifest.role() == Role::LocalQueue).count();
        let started = Instant::now();
        self.narrate_until(|session| session.mirror.judged_queues() >= queues || started.elapsed() > QUEUE_TIMEOUT)
            .await?;

        for (manifest, _) in
            setup.iter().filter(|(one, _)| ["Queue", "HyperNode"].contains(&&*one.kind) && one.role() != Role::Support)
        {
            while started.elapsed() < QUEUE_TIMEOUT && !submitter.creator.has_status(manifest).await {
                self.narrate_during(sleep(TICK)).await?;
            }
        }
        let work = work.into_iter().chain(submitter.job_sets.take().unwrap_or_default()).collect();
        let work = self.narrate_during(submitter.create(work)).await?;
        // Another controller or Muster must act on these before anything shows of them.
        let is_indirect = |one: &Manifest| match &*one.kind {
            "Pod" => is_queued(one),
            "Command" | "CronJob" | "JobFlow" => true,
            _ => one.role() == Role::IdleWork,
        };
        let (indirect, direct): (Vec<_>, Vec<_>) = work.into_iter().partition(|(manifest, _)| is_indirect(manifest));
        self.narrator.expect(direct.into_iter().map(|(_, uid)| uid), Instant::now());
        if !indirect.is_empty() || setup.iter().any(|(one, _)| one.kind == ProvisioningRequest::KIND) {
            self.narrator.expect_more();
        }
        Ok(())
    }

    async fn narrate_during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut work = pin!(work);
        loop {
            match tokio::time::timeout(TICK, &mut work).await {
                Ok(result) => return Ok(result),
                Err(_) => self.narrate()?,
            }
        }
    }

    async fn narrate_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<(), Error> {
        loop {
            self.narrate()?;
            if done(self) {
                return Ok(());
            }
            sleep(TICK).await;
        }
    }

    fn narrate(&mut self) -> Result<(), Error> {
        self.sandbox.check()?;
        // Taken first, so that no pod is said to run on a node before that is said to have come.
        let (snapshot, now) = (self.mirror.snapshot(), Instant::now());
        let mut lines = Vec::new();
        if let Some(autoscaler) = &self.autoscaler {
            lines = autoscaler.take_news();
            self.narrator.observe_pools(autoscaler.is_growing() || !lines.is_empty(), now);
        }
        lines.extend(self.narrator.observe(&snapshot, now));
        lines.iter().for_each(|line| self.timeline.say(line));
        Ok(())
    }
}

/// Creates objects, says what the server thought of them, and remembers those it refused.
struct Submitter {
    client: Client,
    creator: Creator,
    timeline: Timeline,
    refused: Vec<String>,
    /// Whether the sandbox stays up, so that a CronJob can wait for its time.
    is_kept: bool,
    /// The Jobs of the JobSets that have been created, if the sandbox runs those.
    job_sets: Option<Vec<Manifest>>,
}

impl Submitter {
    fn new(client: Client, timeline: Timeline, is_kept: bool) -> Self {
        Self { is_kept, job_sets: None, creator: Creator::new(client.clone()), client, timeline, refused: Vec::new() }
    }

    async fn add_nodes(&mut self, batch: &Batch, drivers: &Drivers) {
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

    async fn add_pools(&mut self, templates: Vec<Template>) -> Result<Option<Autoscaler>, Error> {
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
    async fn create(&mut self, manifests: Vec<Manifest>) -> Vec<(Manifest, String)> {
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

fn is_queued(manifest: &Manifest) -> bool {
    manifest.value["metadata"]["labels"].get(QUEUE_NAME).is_some()
}

/// How many objects there are of each kind, in order of appearance.
fn census(created: &[(Manifest, String)]) -> String {
    let mut kinds: Vec<(&str, usize)> = Vec::new();
    for (manifest, _) in created {
        match kinds.iter_mut().find(|(kind, _)| *kind == manifest.kind) {
            Some((_, count)) => *count += 1,
            None => kinds.push((&manifest.kind, 1)),
        }
    }
    let kinds =
        kinds.into_iter().map(|(kind, count)| if count == 1 { kind.into() } else { format!("{kind} x{count}") });
    format!("{}: {}", counted(created.len(), "object"), kinds.collect::<Vec<_>>().join(", "))
}

/// A path as it must be typed in a shell.
fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character)) {
        path.into()
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_quoted_only_when_a_shell_needs_it() {
        assert_eq!(shell_word(Path::new("/opt/k8s-1.34/kubectl")), "/opt/k8s-1.34/kubectl");
        assert_eq!(shell_word(Path::new("/home/Jo's files")), r"'/home/Jo'\''s files'");
    }
}
