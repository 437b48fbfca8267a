//! Random trees, faults and restarts, with a controller that replaces lost pods. The promises are checked on the objects.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::*;

const QUOTA: u32 = 24;
const NODES: [&str; 8] = ["aa0", "aa1", "ab0", "ab1", "ab2", "ba0", "ba1", "bb0"];

struct Leaf {
    name: String,
    min: usize,
    size: usize,
    gpus: u32,
    is_in_a_rack: bool,
}

struct Job {
    leaves: Vec<Leaf>,
    /// Of leaves.
    min: usize,
    is_in_a_block: bool,
    is_queued: bool,
}

struct Play {
    site: Site,
    rng: Rng,
    jobs: BTreeMap<String, Job>,
    made: u32,
}

fn add_node(site: &mut Site, name: &str) {
    site.node(name, json!({"block": name[..1], "rack": name[..2]}), json!({}));
}

impl Play {
    fn pods(&self, leaf: &Leaf) -> Vec<(String, Option<String>)> {
        let own =
            self.site.all(Kind::Pod).filter(|(_, pod)| pod["metadata"]["annotations"][NAMES_ITS_GROUP] == *leaf.name);
        own.map(|(name, pod)| (name.to_owned(), pod["spec"]["nodeName"].as_str().map(String::from))).collect()
    }

    fn hosts(&self, leaf: &Leaf) -> Vec<String> {
        self.pods(leaf).into_iter().filter_map(|(_, node)| node).collect()
    }

    fn submit(&mut self) {
        self.made += 1;
        let (name, rng) = (format!("job{}", self.made), &mut self.rng);
        let (count, is_urgent, is_whole, is_queued) = (rng.usize(1..4), rng.u8(..4) == 0, rng.u8(..3) == 0, rng.bool());
        let mut job =
            Job { leaves: Vec::new(), min: rng.usize(1..=count), is_in_a_block: count > 1 && rng.bool(), is_queued };
        let object = |mut spec: Value, key: Option<&str>, is_whole: bool| {
            spec = key.into_iter().fold(spec, |spec, key| within(key, spec));
            spec = if is_whole { whole(spec) } else { spec };
            let labels = is_queued.then(|| json!({"kueue.x-k8s.io/queue-name": "main"}));
            json!({"metadata": {"labels": labels}, "spec": if is_urgent { urgent(spec) } else { spec }})
        };
        for index in 0..count {
            let (name, parent, min) = (format!("{name}-{index}"), if count > 1 { &*name } else { "" }, rng.usize(1..4));
            let leaf =
                Leaf { name, min, size: min + rng.usize(..2), gpus: 1 << rng.u32(..4), is_in_a_rack: rng.bool() };
            let group = object(below(parent, gang(min)), leaf.is_in_a_rack.then_some("rack"), is_whole || rng.bool());
            self.site.put(POD_GROUP, &leaf.name, group);
            job.leaves.push(leaf);
        }
        if count > 1 {
            let root = object(below("", of_groups(job.min)), job.is_in_a_block.then_some("block"), is_whole);
            self.site.put(COMPOSITE, &name, root);
        }
        self.jobs.insert(name, job);
    }

    fn replace_pods(&mut self) {
        for leaf in self.jobs.values().flat_map(|job| &job.leaves) {
            for _ in self.pods(leaf).len()..leaf.size {
                self.made += 1;
                self.site.put(Kind::Pod, &format!("pod{}", self.made), member(&leaf.name, leaf.gpus));
            }
        }
    }

    fn upset(&mut self) {
        let name = self.rng.choice(self.jobs.keys()).cloned().unwrap_or_default();
        let leaves = self.jobs.get(&name).into_iter().flat_map(|job| &job.leaves);
        let (pods, node) = (Vec::from_iter(leaves.flat_map(|it| self.pods(it))), NODES[self.rng.usize(..NODES.len())]);
        match self.rng.u8(..10) {
            0..2 => self.submit(),
            2 if let Some(job) = self.jobs.remove(&name) => {
                job.leaves.iter().for_each(|leaf| self.site.delete(POD_GROUP, &leaf.name));
                (job.leaves.len() > 1).then(|| self.site.delete(COMPOSITE, &name));
                pods.iter().for_each(|(pod, _)| self.site.delete(Kind::Pod, pod));
            }
            3 => self.rng.choice(pods).into_iter().for_each(|(pod, _)| self.site.delete(Kind::Pod, &pod)),
            4 if self.site.get(Kind::Node, node).is_null() => add_node(&mut self.site, node),
            4 => {
                self.site.delete(Kind::Node, node);
                let lost = self.site.all(Kind::Pod).filter(|(_, pod)| pod["spec"]["nodeName"] == node);
                Vec::from_iter(lost.map(|(name, _)| name.to_owned()))
                    .iter()
                    .for_each(|it| self.site.delete(Kind::Pod, it));
            }
            5 => self.site.restart(),
            6 => self.site.pass(Duration::from_secs(self.rng.u64(..150))),
            _ => {}
        }
    }

    fn check_limits(&self) {
        let (mut used, mut charged) = (BTreeMap::<String, u32>::new(), 0);
        let agree = |hosts: &[String], letters: usize| hosts.iter().all(|node| node[..letters] == hosts[0][..letters]);
        for (name, job) in &self.jobs {
            let all: Vec<String> = job.leaves.iter().flat_map(|leaf| self.hosts(leaf)).collect();
            assert!(!job.is_in_a_block || agree(&all, 1), "{name} is on {all:?}");
            for (leaf, hosts) in job.leaves.iter().map(|leaf| (leaf, self.hosts(leaf))) {
                assert!(!leaf.is_in_a_rack || agree(&hosts, 2), "{} is on {hosts:?}", leaf.name);
                charged += u32::from(job.is_queued) * leaf.gpus * hosts.len() as u32;
                hosts.into_iter().for_each(|node| *used.entry(node).or_default() += leaf.gpus);
            }
        }
        assert!(charged <= QUOTA && used.values().all(|gpus| *gpus <= 8), "{charged} in the queue, and {used:?}");
    }

    fn check_outcome(&mut self) {
        for (name, job) in std::mem::take(&mut self.jobs) {
            let bound: Vec<usize> = job.leaves.iter().map(|leaf| self.hosts(leaf).len()).collect();
            let started = bound.iter().filter(|pods| **pods > 0).count();
            assert!(started == 0 || started >= job.min, "{name} has {bound:?}, and needs {} groups", job.min);
            for (leaf, bound) in job.leaves.iter().zip(bound) {
                assert!(bound == 0 || bound >= leaf.min, "{} has {bound} of {}", leaf.name, leaf.min);
                self.site.shows((POD_GROUP, &leaf.name), PLACED, if bound > 0 { "True" } else { "False" }, "");
                for (pod, _) in self.pods(leaf).iter().filter(|(_, node)| node.is_none()) {
                    self.site.shows((Kind::Pod, pod), "PodScheduled", "False", "");
                }
            }
        }
    }
}

fn play(seed: u64) {
    let site = super::quota::with_a_queue(&NODES.join(" "), &["a", "b"], QUOTA / 2);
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
    play.check_outcome();
}

#[test]
fn the_promises_hold_for_trees() {
    for_seeds(play);
}
