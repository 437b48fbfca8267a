//! The course of one run: start, create, watch, sum up.

use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use k8s_openapi::Resource;
use kube::Client;
use muster_api::autoscaling::ProvisioningRequest;
use muster_api::document::Document;
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::text::counted;
use tokio::time::sleep;

use super::devices::Drivers;
use super::narration::{Mirror, Narrator};
use super::pools::{self, Template};
use super::submitter::Submitter;
use super::workers::{self, Worker};
use super::{Chapter, Options, Outcome, jobsets};
use crate::console::{Timeline, progress, say};
use crate::error::Context;
use crate::{
    Autoscaler, Binaries, ControlPlane, Error, Gate, Kubelet, RunTime, Scheduler, announce_autoscaler,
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

    pub(super) fn kubeconfig(&self) -> Result<String, Error> {
        std::fs::read_to_string(self.control_plane.kubeconfig()).context(|| "read a worker's kubeconfig".into())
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
    /// Those of its MultiKueueClusters, by name.
    workers: Vec<(String, Session<'a>)>,
    /// What they have refused.
    refused: Vec<String>,
}

impl<'a> Session<'a> {
    pub(super) async fn open(sandbox: &'a Sandbox) -> Result<Self, Error> {
        let client = sandbox.control_plane.client()?;
        let mirror = Mirror::start(&client).await?;
        let (narrator, timeline) = (Narrator::new(Instant::now()), Timeline::start());
        Ok(Self {
            sandbox,
            client,
            autoscaler: None,
            mirror,
            narrator,
            timeline,
            workers: Vec::new(),
            refused: Vec::new(),
        })
    }

    /// Gives a worker its objects, and nodes that suit the work of the manager's chapters too.
    pub(super) async fn add_worker(
        &mut self,
        sandbox: &'a Sandbox,
        Worker { name, batch, .. }: Worker,
        (templates, drivers): (Vec<Template>, &Drivers),
        chapters: &[Chapter],
    ) -> Result<(), Error> {
        let mut worker = Self { timeline: self.timeline.of(&name), ..Self::open(sandbox).await? };
        let mut submitter = Submitter::new(worker.client.clone(), worker.timeline.clone(), false);
        let work = chapters.iter().flat_map(|chapter| chapter.batch.with_role(Role::Work));
        worker.autoscaler = submitter.add_pools(templates).await?;
        submitter.add_nodes(&Batch::new(batch.manifests.iter().chain(work).cloned()), drivers).await;
        worker.submit(&mut submitter, batch).await?;
        worker.narrate_until(|session| session.narrator.has_verdicts(Instant::now())).await?;
        self.refused.extend(submitter.refused.iter().map(|refusal| format!("{name}: {refusal}")));
        self.workers.push((name, worker));
        Ok(())
    }

    fn is_at_rest(&self) -> bool {
        self.narrator.is_at_rest(Instant::now()) && self.workers.iter().all(|(_, worker)| worker.is_at_rest())
    }

    fn say_how_to_connect(&self) {
        self.sandbox.say_how_to_connect();
        for (name, worker) in &self.workers {
            say(&format!(
                "The kubeconfig of the worker {name} is {}",
                worker.sandbox.control_plane.kubeconfig().display()
            ));
        }
    }

    /// Creates the chapters' objects, narrates until nothing more can happen, and sums up.
    pub(super) async fn perform(
        &mut self,
        chapters: Vec<Chapter>,
        (templates, drivers): (Vec<Template>, &Drivers),
        keep: bool,
    ) -> Result<Outcome, Error> {
        if keep {
            self.say_how_to_connect();
        }
        let mut submitter = Submitter::new(self.client.clone(), self.timeline.clone(), keep);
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
            if index == 0 && (self.workers.is_empty() || !workers::runs_nothing(&batch)) {
                submitter.add_nodes(&batch, drivers).await;
            }
            self.submit(&mut submitter, batch).await?;
        }
        self.narrate_until(Self::is_at_rest).await?;

        let (summary, outcome) = self.narrator.sum_up(&[&self.refused[..], &submitter.refused].concat());
        say("");
        summary.iter().for_each(|line| say(line));
        Ok(outcome)
    }

    /// Goes on narrating, until something breaks.
    pub(super) async fn linger(&mut self) -> Result<(), Error> {
        say("");
        self.say_how_to_connect();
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
        let is_ready = |session: &Self| {
            session.mirror.judged_queues() >= queues
                && (session.workers.is_empty() || session.mirror.active_queues() >= queues)
        };
        self.narrate_until(|session| is_ready(session) || started.elapsed() > QUEUE_TIMEOUT).await?;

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
        self.workers.iter_mut().try_for_each(|(_, worker)| worker.narrate())?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_quoted_only_when_a_shell_needs_it() {
        assert_eq!(shell_word(Path::new("/opt/k8s-1.34/kubectl")), "/opt/k8s-1.34/kubectl");
        assert_eq!(shell_word(Path::new("/home/Jo's files")), r"'/home/Jo'\''s files'");
    }
}
