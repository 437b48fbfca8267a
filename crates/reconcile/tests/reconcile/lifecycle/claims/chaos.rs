//! Jobs, groups and pods compete for devices that are tainted and come and go, while writes linger, fail or are lost,
//! and Muster restarts.

use fastrand::Rng;
use muster_reconcile::{Event, Outcome, Write};

use super::*;

const NODES: [&str; 4] = ["a0", "a1", "b0", "b1"];

struct Storm {
    world: World,
    random: Rng,
    /// Those that the server has yet to get to.
    flying: Vec<Write>,
    /// Each with its template and size.
    groups: Vec<(String, &'static str, usize)>,
    made: usize,
}

impl Storm {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(0..all.len())]
    }

    fn submit(&mut self) {
        self.made += 1;
        let (name, pods, template) =
            (format!("w{}", self.made), self.pick(&[1, 2, 3]), self.pick(&["1", "2", "4", "pair", "either"]));
        match self.random.usize(0..5) {
            0 => self.world.put(Kind::Job, &name, claiming(job(pods, 0), template)),
            1 => self.world.put(Kind::Job, &name, urgent(claiming(job(pods, 0), template))),
            2 => self.world.put(Kind::Pod, &name, claiming(lone(&name), template)),
            kind => {
                let claims = (kind == 3).then(|| json!([{"name": "gpu", "resourceClaimTemplateName": template}]));
                let spec =
                    with(json!({"schedulingPolicy": {"gang": {"minCount": pods}}}), json!({"resourceClaims": claims}));
                self.world.put(UPSTREAM, &name, json!({"spec": spec}));
                self.groups.push((name, template, pods));
            }
        }
    }

    fn tend(&mut self) -> bool {
        let before = self.world.version;
        for (name, template, pods) in &self.groups {
            for _ in self.world.pods(name).count()..*pods {
                self.made += 1;
                self.world.join(name, self.made, template);
            }
        }
        self.world.tend() | self.world.tend_claims() | (self.world.version != before)
    }

    /// As kube-controller-manager does, it evicts whoever has the device.
    fn taint(&mut self) {
        let (node, device, effect) =
            (self.pick(&NODES), self.pick(&["g0", "g3"]), self.pick(&["NoSchedule", "NoExecute", "None"]));
        let rule =
            json!({"deviceSelector": {"pool": node, "device": device}, "taint": {"key": "ill", "effect": effect}});
        self.world.put(RULE, node, json!({"spec": rule}));
        let has_it = |claim: &Value| {
            effect == "NoExecute" && results(claim).iter().any(|it| it["pool"] == node && it["device"] == device)
        };
        let tainted = Vec::from_iter(
            self.world.all(Kind::ResourceClaim).filter(|(_, it)| has_it(it)).map(|(name, _)| name.to_owned()),
        );
        self.world
            .delete_pods(|pod| host(pod).is_some() && claims_of(pod).any(|name| tainted.iter().any(|it| it == name)));
    }

    fn land(&mut self) {
        let write = self.flying.swap_remove(self.random.usize(0..self.flying.len()));
        let stored = self.world.get(write.target.kind, &write.target.key.name);
        let is_bind_void = matches!(&write.action, Action::Bind { uid, .. } if stored["metadata"]["uid"] != **uid || host(&stored).is_some());
        match self.random.usize(0..12) {
            _ if is_bind_void => self.world.tell(Event::Written(write.target, Outcome::Outdated)),
            0 if write.target.kind == Kind::ResourceClaim => {
                self.world.tell(Event::Written(write.target, Outcome::Failed("lost".into())))
            }
            _ => self.world.perform(write),
        }
    }

    fn step(&mut self) {
        match self.random.usize(0..100) {
            0..5 => self.submit(),
            5..7 => self.taint(),
            7 => {
                self.flying.clear();
                self.world.restart();
            }
            8..10 => {
                let node = self.pick(&NODES);
                self.world.delete_pods(|pod| host(pod) == Some(node));
            }
            10 => {
                let (node, count) = (self.pick(&NODES), self.pick(&[2, 4, 4]));
                self.world.publish(node, json!({"nodeName": node, "devices": Vec::from_iter((0..count).map(gpu))}));
            }
            11..25 => _ = self.tend(),
            25..35 => self.world.now = self.world.now + Duration::from_millis(self.pick(&[100, 1000, 20_000])),
            _ => {
                self.world.site.reconciler.decide(self.world.site.now);
                self.flying.extend(std::iter::from_fn(|| self.world.reconciler.next_write()).take(4));
                for _ in 0..self.flying.len().min(self.pick(&[1, 4])) {
                    self.land();
                    self.world.check_claims();
                }
            }
        }
    }

    /// At rest, a gang runs whole or not at all, and no device is held for a pod that does not run.
    fn calm(&mut self) {
        while !self.flying.is_empty() {
            self.land();
        }
        for _ in 0..6 {
            self.tend();
            self.world.run_for(100);
        }
        let owners =
            BTreeSet::from_iter(self.world.all(Kind::Pod).map(|(_, pod)| text(&pod["metadata"]["labels"][OF])));
        for owner in owners {
            let bound = BTreeSet::from_iter(self.world.pods(owner).map(|(_, pod)| host(pod).is_some()));
            assert_eq!(bound.len(), 1, "{owner} runs in part");
        }
        let used = BTreeSet::from_iter(
            self.world.all(Kind::Pod).filter(|(_, pod)| host(pod).is_some()).flat_map(|(_, pod)| claims_of(pod)),
        );
        for (name, claim) in self.world.all(Kind::ResourceClaim) {
            assert_eq!(used.contains(name), !results(claim).is_empty(), "{claim}");
        }
    }
}

/// Returns how many claims were given devices.
fn play(seed: u64) -> usize {
    let mut world = World::with_devices(&NODES.join(" "), |_| {});
    world.template(
        "pair",
        with(asking(exactly(2)), json!({"constraints": [{"matchAttribute": "gpu.example.com/numa"}]})),
    );
    let alternatives = [("three", 3), ("one", 1)].map(|(name, count)| with(exactly(count), json!({"name": name})));
    world.template("either", json!({"requests": [{"name": "r", "firstAvailable": alternatives}]}));
    let mut storm = Storm { world, random: Rng::with_seed(seed), flying: Vec::new(), groups: Vec::new(), made: 0 };
    (0..300).for_each(|_| storm.step());
    storm.calm();
    let allocates = |write: &&Write| format!("{:?}", write.action).contains("\"results\"");
    storm.world.writes.iter().filter(|write| write.target.kind == Kind::ResourceClaim).filter(allocates).count()
}

#[test]
fn no_device_is_ever_given_twice() {
    let allocations = for_seeds(play);
    assert!(allocations.iter().sum::<usize>() > 5 * allocations.len(), "{allocations:?}");
}
