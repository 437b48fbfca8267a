//! `dependsOn`: which tasks' pods may be created, and for which of the others room is kept.

use muster_api::volcano::{Iteration, JobSpec, Task};

use super::record::Cause;
use super::task_pod::{PodPhase, TaskPod};

/// Whether a task's pods may be created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// They may.
    Due,
    /// Not until other tasks are ready.
    Withheld,
    /// Not unless failed pods of those are replaced.
    Stranded,
}

/// What is said of a task that is stranded.
pub fn failure(task: &Task) -> Cause {
    Cause::new("DependencyFailed", format!("Task {} depends on tasks whose pods have failed", task.name))
}

/// That of each task, given the pods that count.
pub fn stages(spec: &JobSpec, pods: &[&TaskPod]) -> Vec<Stage> {
    if spec.tasks.iter().all(|task| task.prerequisites().is_empty()) {
        return vec![Stage::Due; spec.tasks.len()];
    }
    let (mut own, mut for_others) = (vec![Stage::Stranded; spec.tasks.len()], vec![Stage::Stranded; spec.tasks.len()]);
    for at in spec.start_order() {
        let task = &spec.tasks[at];
        let needed =
            task.prerequisites().iter().map(|name| spec.position(name).map_or(Stage::Stranded, |at| for_others[at]));
        let is_any = task.depends_on.as_ref().is_some_and(|on| on.iteration == Some(Iteration::Any));
        own[at] = if is_any { needed.min() } else { needed.max() }.unwrap_or(Stage::Due);
        let count = |counts: fn(&TaskPod) -> bool| {
            pods.iter().filter(|pod| *pod.place.task == task.name && counts(pod)).count() as u32
        };
        let possible = match own[at] {
            Stage::Stranded => count(|pod| pod.phase != PodPhase::Failed),
            _ => task.size().saturating_sub(count(|pod| pod.phase == PodPhase::Failed)),
        };
        for_others[at] = match task.minimum() {
            least if count(|pod| pod.is_ready) >= least => Stage::Due,
            least if possible >= least => Stage::Withheld,
            _ => Stage::Stranded,
        };
    }
    own
}

/// For each task that depends on others, how many of its first pods the Job's minimum cannot do without.
pub fn promised(spec: &JobSpec) -> Vec<u32> {
    let is_late = |task: &Task| !task.prerequisites().is_empty();
    let whole = |task: &Task, pods: u32| pods.next_multiple_of(task.partition_size().unwrap_or(1)).min(task.size());
    let least = |task: &Task| match (is_late(task), spec.has_task_minimums()) {
        (false, _) => 0,
        (true, true) => whole(task, task.minimum().min(task.size())),
        (true, false) => task.in_least_partitions().unwrap_or(0).min(task.size()),
    };
    let mut all: Vec<u32> = spec.tasks.iter().map(least).collect();
    let early: u32 = spec.tasks.iter().filter(|task| !is_late(task)).map(Task::size).sum();
    let mut left = spec.minimum().min(spec.size()).saturating_sub(early + all.iter().sum::<u32>());
    for at in spec.start_order().into_iter().filter(|at| is_late(&spec.tasks[*at])) {
        let more = whole(&spec.tasks[at], all[at] + left) - all[at];
        (all[at], left) = (all[at] + more, left.saturating_sub(more));
    }
    all
}
