//! Random groups, faults and restarts, with a controller that replaces lost pods. The promises are checked on the objects.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::site::*;

const CAPABILITY: u32 = 20;
const NODES: [&str; 6] = ["a0", "a1", "a2", "b0", "b1", "b2"];

struct Job {
    min: usize,
    size: usize,
    gpus: u32,
    is_capped: bool,
    is_bounded: bool,
}

struct Play {
    site: Site,
    rng: Rng,
    jobs: BTreeMap<String, Job>,
    made: u32,
}

impl Play {
    fn pods(&self, job: &str) -> Vec<(String, Option<String>)> {
        let own = self.site.all(Kind::Pod).filter(|(_, pod)| pod["metadata"]["annotations"][GROUP] == job);
        own.map(|(name, pod)| (name.to_owned(), pod["spec"]["nodeName"].as_str().map(String::from))).collect()
    }

    fn hosts(&self, job: &str) -> Vec<String> {
        self.pods(job).into_iter().filter_map(|(_, node)| node).collect()
    }

    fn submit(&mut self) {
        let (min, rng) = (self.rng.usize(1..5), &mut self.rng);
        let job = Job {
            min,
            size: min + rng.usize(..3),
            gpus: 1 << rng.u32(..4),
            is_capped: rng.bool(),
            is_bounded: rng.u8(..3) == 0,
        };
        let spec = json!({
            "minMember": min,
            "queue": if job.is_capped { "capped" } else { "open" },
            "priorityClassName": (rng.u8(..4) == 0).then_some("high"),
            "minResources": rng.bool().then(|| gpus(job.gpus * rng.usize(min..=job.size) as u32)),
            "networkTopology": job.is_bounded.then(|| json!({"highestTierAllowed": 1})),
        });
        self.made += 1;
        self.site.group(&format!("job{}", self.made), spec);
        self.jobs.insert(format!("job{}", self.made), job);
    }

    fn replace_pods(&mut self) {
        for (name, job) in &self.jobs {
            for _ in self.pods(name).len()..job.size {
                self.made += 1;
                self.site.put(Kind::Pod, &format!("pod{}", self.made), pod(name, gpus(job.gpus)));
            }
        }
    }

    fn upset(&mut self) {
        let job = self.rng.choice(self.jobs.keys()).cloned().unwrap_or_default();
        let (pods, node) = (self.pods(&job), NODES[self.rng.usize(..NODES.len())]);
        match self.rng.u8(..10) {
            0..3 => self.submit(),
            3 if self.jobs.remove(&job).is_some() => {
                self.site.delete(Kind::PodGroup, &job);
                pods.iter().for_each(|(pod, _)| self.site.delete(Kind::Pod, pod));
            }
            4 => self.rng.choice(pods).into_iter().for_each(|(pod, _)| self.site.delete(Kind::Pod, &pod)),
            5 if self.site.get(Kind::Node, node).is_null() => self.site.node(node, json!({}), json!({})),
            5 => {
                self.site.delete(Kind::Node, node);
                let lost = self.site.all(Kind::Pod).filter(|(_, pod)| pod["spec"]["nodeName"] == node);
                lost.map(|(name, _)| name.to_owned())
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|pod| self.site.delete(Kind::Pod, pod));
            }
            6 => self.site.restart(),
            7 => self.site.pass(Duration::from_secs(self.rng.u64(..150))),
            _ => {}
        }
    }

    fn check_limits(&self) {
        let (mut used, mut capped) = (BTreeMap::<String, u32>::new(), 0);
        for (name, job) in &self.jobs {
            let hosts = self.hosts(name);
            assert!(!job.is_bounded || hosts.iter().all(|node| node[..1] == hosts[0][..1]), "{name} is on {hosts:?}");
            capped += u32::from(job.is_capped) * job.gpus * hosts.len() as u32;
            hosts.into_iter().for_each(|node| *used.entry(node).or_default() += job.gpus);
        }
        assert!(capped <= CAPABILITY && used.values().all(|gpus| *gpus <= 8), "{capped} in the queue, and {used:?}");
    }
}

fn play(seed: u64) {
    let mut site = Site::new(&NODES.join(" "));
    site.configure(
        "enqueue, allocate, preempt, reclaim",
        ["{name: capacity}", "{name: proportion}"][seed as usize % 2],
    );
    site.queue("capped", json!({"capability": gpus(CAPABILITY), "deserved": gpus(16), "weight": 2}));
    site.queue("open", json!({"deserved": gpus(24)}));
    for leaf in ["a", "b"] {
        let members = json!([{"type": "Node", "selector": {"regexMatch": {"pattern": leaf}}}]);
        site.put(Kind::HyperNode, leaf, json!({"spec": {"tier": 1, "members": members}}));
    }
    let mut play = Play { site, rng: Rng::with_seed(seed), jobs: BTreeMap::new(), made: 0 };
    for _ in 0..80 {
        play.upset();
        if play.rng.u8(..3) > 0 {
            play.replace_pods();
        }
        play.site.write(play.rng.usize(..12));
        play.check_limits();
    }
    for round in 0..20 {
        play.site.evicted.clear();
        play.replace_pods();
        play.site.pass(GRACE / 2);
        play.check_limits();
        assert!(round < 15 || play.site.evicted.is_empty(), "evictions go on: {:?}", play.site.evicted);
    }
    for (name, job) in &play.jobs {
        let (bound, status) = (play.hosts(name).len(), &play.site.get(Kind::PodGroup, name)["status"]);
        assert!(bound == 0 || bound >= job.min, "{name} has {bound} of {}: {status}", job.min);
        assert_eq!(status["phase"] == "Running", bound > 0, "{name}: {status}");
        for (pod, _) in play.pods(name).iter().filter(|(_, node)| node.is_none()) {
            assert_eq!(
                play.site.get(Kind::Pod, pod)["status"]["conditions"][0]["status"],
                "False",
                "{pod} has no reason"
            );
        }
    }
}

#[test]
fn the_promises_hold_for_groups() {
    for_seeds(play);
}
