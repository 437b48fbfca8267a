//! JobSets: a pod set for each replicated Job, with the order in which they run and the nodes that they keep apart on.

use muster_api::kinds::Path;
use muster_api::untyped::each;
use muster_api::well_known::{JOBSET_EXCLUSIVE, JOBSET_JOB_INDEX, JOBSET_NAME, JOBSET_REPLICATED_JOB};
use serde_json::Value;

use super::{Reader, Source, batch, check_parts, count_at, hashed, items};
use crate::jobs::{Fence, Set, Settled};
use crate::obstacle::Obstacle;

const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";
const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";

pub(super) struct JobSet;

impl Reader for JobSet {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let Source { object, .. } = source;
        let mut sets: Vec<Set> = Vec::new();
        for job in items(object, &Path::of(["spec", "replicatedJobs"])) {
            let name = job.get(object)["name"].as_str().unwrap_or_default();
            let mut set = batch::set_at(object, &job.then("template").then("spec"), name)?;
            let replicas = count_at(object, &job.then("replicas"))?.unwrap_or(1);
            set.settled = Settled::Pods(set.count.saturating_mul(jobs_done(object, name).min(replicas)));
            set.count = set.count.saturating_mul(replicas);
            set.ranks.parts = Some((JOBSET_JOB_INDEX, replicas.unsigned_abs()));
            let labels = [
                (JOBSET_NAME, source.name().to_owned()),
                (JOBSET_REPLICATED_JOB, name.to_owned()),
                (JOB_KEY, hashed(source.namespace(), &format!("{}-{name}-0", source.name()))),
            ];
            set.staging.labels = labels.map(|(key, value)| (key.to_owned(), value)).into();
            set.staging.priority_label = Some("jobset.sigs.k8s.io/priority");
            set.staging.after = predecessors(job.get(object), &sets);
            set.staging.fence = fence(source, &job, replicas)?;
            sets.push(set);
        }
        Ok(sets)
    }
}

/// A restart runs every Job again, so none counts as done while one can still come.
fn jobs_done(object: &Value, name: &str) -> i32 {
    let (policy, status) = (&object["spec"]["failurePolicy"], &object["status"]);
    let number = |value: &Value| value.as_i64().unwrap_or(0);
    let mut actions = each(&policy["rules"]).filter_map(|rule| rule["action"].as_str());
    if number(&policy["maxRestarts"]) > 0 || actions.any(|action| action.ends_with("IgnoreMaxRestarts")) {
        return 0;
    }
    let its = each(&status["replicatedJobsStatus"]).find(|job| job["name"] == name);
    its.map_or(0, |its| number(&its["succeeded"]).try_into().unwrap_or(0).max(0))
}

/// What has ended before a Job that it depends on starts has ended before it does. It can name only earlier ones.
fn predecessors(job: &Value, earlier: &[Set]) -> Vec<usize> {
    let mut after = Vec::new();
    for dependency in each(&job["dependsOn"]) {
        let name = dependency["name"].as_str().unwrap_or_default().to_lowercase();
        let Some(position) = earlier.iter().position(|set| set.name == name) else { continue };
        after.extend(&earlier[position].staging.after);
        after.extend((dependency["status"] == "Complete").then_some(position));
    }
    after.sort_unstable();
    after.dedup();
    after
}

/// A replicated Job's own annotations outrank the JobSet's.
fn fence(source: Source, job: &Path, replicas: i32) -> Result<Option<Fence>, Obstacle> {
    let (object, namespace) = (source.object, source.namespace());
    let mut annotations =
        [&job.get(object)["template"], object].into_iter().map(|each| &each["metadata"]["annotations"]);
    let Some(annotations) = annotations.find(|each| each[JOBSET_EXCLUSIVE].is_string()) else { return Ok(None) };
    check_parts(replicas, &job.then("replicas"))?;
    let name = job.get(object)["name"].as_str().unwrap_or_default();
    let jobs = (0..replicas).map(|index| format!("{}-{name}-{index}", source.name()));
    Ok(Some(if annotations[NODE_SELECTOR_STRATEGY].is_string() {
        Fence::Labelled {
            label: "alpha.jobset.sigs.k8s.io/namespaced-job",
            values: jobs.map(|job| format!("{namespace}_{job}")).collect(),
            taint: "alpha.jobset.sigs.k8s.io/no-schedule",
        }
    } else {
        let level = annotations[JOBSET_EXCLUSIVE].as_str().unwrap_or_default().to_owned();
        Fence::Exclusive { level, label: JOB_KEY, values: jobs.map(|job| hashed(namespace, &job)).collect() }
    }))
}
