//! Random jobs, evictions, restarts, lost writes and cut links, in a random order of every part's steps.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const WORKERS: usize = 3;

struct Story {
    fleet: Fleet,
    rng: Rng,
    /// How often each job of the manager's has run to its end.
    endings: BTreeMap<String, u32>,
    deleted: BTreeSet<String>,
}

impl Story {
    fn some_job(&mut self) -> String {
        self.rng.choice(self.endings.keys()).cloned().unwrap_or_default()
    }

    fn new_job(&mut self) -> Value {
        let job = job(self.rng.u32(2..=8));
        if self.rng.u8(..3) == 0 { urgent(job) } else { job }
    }

    fn finish(&mut self, worker: usize, job: &str) {
        if self.fleet.planes[worker].finish(job) {
            self.endings.entry(job.to_owned()).and_modify(|count| *count += 1);
        }
    }

    fn set_active(&mut self, job: &str, active: bool) {
        let (name, _) = self.fleet.workload(HOME, job);
        self.fleet.planes[HOME].edit(Kind::Workload, &name, json!({"spec": {"active": active}}));
    }

    fn disturb(&mut self, step: usize) {
        let (worker, job, new) = (self.rng.usize(1..=WORKERS), self.some_job(), self.new_job());
        match self.rng.u8(..20) {
            0..5 => {
                self.fleet.submit(&format!("j{step}"), new);
                self.endings.insert(format!("j{step}"), 0);
            }
            5 => _ = self.fleet.planes[worker].submit(&format!("local{step}"), new),
            6..11 => self
                .rng
                .choice(self.fleet.planes[worker].running())
                .into_iter()
                .for_each(|job| self.finish(worker, &job)),
            11 => self.set_active(&job, false),
            12 => self.set_active(&job, true),
            13 if self.rng.bool() => {
                self.fleet.planes[HOME].delete(Kind::Job, &job);
                self.deleted.insert(job);
            }
            13 => {
                let (name, _) = self.fleet.workload(HOME, &job);
                self.fleet.planes[HOME].delete(Kind::Workload, &name);
            }
            14 | 15 => self.fleet.restart(self.rng.usize(..4)),
            16 => self.fleet.lines[worker].is_cut = true,
            _ => self.fleet.lines[worker].is_cut = false,
        }
    }

    fn step(&mut self) {
        let (Self { fleet, rng, .. }, lost) = (self, || Outcome::Failed("lost".into()));
        let index = rng.usize(..=WORKERS);
        match rng.u8(..12) {
            0..3 => fleet.planes[index].schedule(rng.usize(1..6)),
            3 => fleet.planes[index].control(),
            4 => fleet.planes[index].bury(),
            5..8 => fleet.watch(index, rng.usize(1..12)),
            _ => fleet.land(index, rng.usize(..fleet.lines[index].writes.len().max(1)), |perform| match rng.u8(..20) {
                0 => lost(),
                1 => (perform(), lost()).1,
                _ => perform(),
            }),
        }
        fleet.advance(Duration::from_millis(rng.u64(..20)));
        fleet.decide();
    }

    fn check(&self) {
        let mut hosts = BTreeSet::new();
        for job in self.fleet.planes.iter().flat_map(Plane::running) {
            assert!(hosts.insert(job.clone()), "{job} runs twice at once");
        }
        let offers = self.fleet.planes[HOME].all(Kind::Workload).filter(|(_, it)| holds(it, "MayEvictOnWorker"));
        for (name, original) in offers {
            let may_evict = |plane: &&Plane| {
                let copy = plane.get(Kind::Workload, name);
                copy["status"]["preemptionGates"][0]["position"] == "Open"
                    && copy["metadata"]["ownerReferences"].is_null()
            };
            let reached =
                self.fleet.planes.iter().zip(&self.fleet.lines).filter(|(_, line)| line.is_open && !line.is_cut);
            assert!(
                reached.map(|(plane, _)| plane).filter(may_evict).count() <= 1,
                "two workers may evict for {original}"
            );
        }
    }

    /// With the faults over, every job runs to its end.
    fn conclude(&mut self) {
        self.fleet.lines.iter_mut().for_each(|line| line.is_cut = false);
        Vec::from_iter(self.endings.keys().cloned()).iter().for_each(|job| self.set_active(job, true));
        let is_over =
            |story: &Self| story.fleet.planes.iter().all(|it| it.all(Kind::Job).all(|(_, job)| holds(job, "Complete")));
        for _ in 0..200 {
            self.fleet.advance(secs(1));
            self.fleet.drain();
            self.check();
            for worker in 1..=WORKERS {
                self.fleet.planes[worker].running().iter().for_each(|job| self.finish(worker, job));
            }
            if is_over(self) {
                break;
            }
        }
        self.fleet.pass(secs(20));
    }
}

/// No worker is cut off for as long as its timeout. Returns how many jobs have been taken back from one.
fn play(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let fleet = Fleet::new(WORKERS, rng.u32(2..6) * 8, |_| {});
    let mut story = Story { fleet, rng, endings: BTreeMap::new(), deleted: BTreeSet::new() };
    for step in 0..1400 {
        if step % 40 == 0 {
            story.disturb(step);
        }
        story.step();
        story.check();
    }
    story.conclude();

    let Story { fleet, endings, deleted, .. } = &mut story;
    for (job, count) in endings.iter().filter(|(job, _)| !deleted.contains(*job)) {
        let (stored, (_, workload)) = (fleet.planes[HOME].get(Kind::Job, job), fleet.workload(HOME, job));
        assert!(*count == 1 && holds(stored, "Complete"), "{job} has ended {count} times: {stored} {workload}");
    }
    let copies = fleet.planes[1..]
        .iter()
        .flat_map(|it| it.objects.values())
        .find(|it| it["metadata"]["labels"][ORIGIN].is_string());
    assert_eq!(copies, None);
    let changes = |fleet: &Fleet| Vec::from_iter(fleet.planes.iter().map(|plane| plane.log.len()));
    let before = changes(fleet);
    fleet.restart(0);
    fleet.pass(secs(5));
    assert_eq!(changes(fleet), before);
    let was_recalled = |(_, it, _): &&Change| {
        it["status"]["admissionChecks"][0]["message"].as_str().is_some_and(|it| it.contains("taken back"))
    };
    fleet.planes[HOME].log.iter().filter(was_recalled).count()
}

#[test]
fn every_job_runs_to_its_end_once_and_in_one_place_at_a_time() {
    assert!(for_seeds(play).iter().sum::<usize>() > 0);
}
