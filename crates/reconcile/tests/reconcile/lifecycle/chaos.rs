//! Random jobs, verdicts, nodes and restarts. The promises are checked on the objects, after every write.

use std::collections::BTreeMap;

use fastrand::Rng;
use muster_reconcile::{Action, Write};

use super::*;

/// Pool `a` is fixed, `b` grows for pods and `c` for ProvisioningRequests.
const FLAVORS: [(&str, &str, u32); 3] = [("a", "nodes", 16), ("b", "deferred", 24), ("c", "auto", 16)];
/// The ClusterQueue `plain` has no checks, and this much of `b`.
const PLAIN: u32 = 24;
const CAP: u32 = 16;
const CAPABILITY: u32 = 24;

struct Gang {
    api: Api,
    /// Its LocalQueue, or its Volcano queue.
    queue: &'static str,
    /// The minimum and size of a group.
    pods: (usize, usize),
    gpus: u32,
}

/// What is remembered between writes.
#[derive(Default)]
struct Judge {
    gangs: BTreeMap<String, Gang>,
    /// The flavors that have the check `gate`.
    gated: &'static [&'static str],
    started: BTreeSet<String>,
    evicted: BTreeSet<String>,
    /// The Workloads whose checks have been Ready since nothing was last left to write.
    passed: BTreeSet<String>,
}

struct Play {
    world: World,
    judge: Judge,
    rng: Rng,
}

fn checks(workload: &Value) -> &[Value] {
    items(&workload["status"]["admissionChecks"])
}

impl Judge {
    fn has_passed(&self, workload: &Value) -> bool {
        let flavor = text(&assignment(workload)["flavors"][GPU]);
        let is_ready = |name| checks(workload).iter().any(|it| it["name"] == name && it["state"] == "Ready");
        let is_exempt = workload["spec"]["queueName"] == "plain";
        let are_ready = (!self.gated.contains(&flavor) || is_ready("gate")) && (flavor != "c" || is_ready("stock"));
        !flavor.is_empty() && (is_exempt || are_ready)
    }

    /// Carries out one write, and returns whether there was any.
    fn step(&mut self, world: &mut World) -> bool {
        let passed = world.all(Kind::Workload).filter(|(_, it)| self.has_passed(it));
        let passed = BTreeSet::from_iter(passed.map(|(_, it)| text(&it["metadata"]["uid"]).to_owned()));
        let count = world.writes.len();
        if world.write(1) == 0 {
            self.passed = passed;
            return false;
        }
        self.passed.extend(passed);
        if let Some(write) = world.writes.get(count) {
            self.check_write(world, write);
        }
        true
    }

    fn check_write(&mut self, world: &World, Write { target, action }: &Write) {
        let (name, Some(object)) = (&*target.key.name, world.objects.get(target)) else { return };
        match target.kind {
            Kind::Job if object["spec"]["suspend"] == true => _ = self.started.remove(name),
            Kind::Job if self.started.insert(name.to_owned()) => {
                let workload = world.workload(name);
                assert!(holds(workload, "Admitted") && self.has_passed(workload), "{name} starts with {workload}");
            }
            Kind::Workload if !holds(object, "Preempted") => _ = self.evicted.remove(name),
            Kind::Workload if self.evicted.insert(name.to_owned()) => {
                self.check_eviction(world, text(&condition(object, "Preempted")["message"]));
            }
            Kind::Pod if matches!(action, Action::Bind { .. }) => self.check_bind(world, object),
            _ => {}
        }
        if target.kind == Kind::Workload {
            check_records(world);
        }
    }

    fn check_eviction(&self, world: &World, message: &str) {
        let uid = message.split_once("(UID: ").and_then(|(_, rest)| rest.split([',', ')']).next()).unwrap_or_default();
        let Some((name, preemptor)) = world.all(Kind::Workload).find(|(_, it)| it["metadata"]["uid"] == uid) else {
            return;
        };
        let plan = text(&preemptor["metadata"]["annotations"]["muster.dev/preemption-plan"]);
        let plan: Value = serde_json::from_str(plan).unwrap_or_default();
        let flavor =
            plan["podSets"][0]["flavors"][GPU].as_str().unwrap_or(text(&assignment(preemptor)["flavors"][GPU]));
        let is_vetted = preemptor["spec"]["queueName"] != "plain" && (flavor == "c" || self.gated.contains(&flavor));
        assert!(!is_vetted || self.passed.contains(uid), "{name} evicts before its checks have passed: {preemptor}");
    }

    fn check_bind(&self, world: &World, pod: &Value) {
        let gang_of = |pod: &Value| &self.gangs[text(&pod["metadata"]["labels"][OF])];
        let sum = |counts: &dyn Fn(&Value) -> bool| -> u32 {
            let bound = world.all(Kind::Pod).filter(|(_, it)| host(it).is_some() && counts(it));
            bound.map(|(_, it)| gang_of(it).gpus).sum()
        };
        let (name, gang) = (text(&pod["metadata"]["labels"][OF]), gang_of(pod));
        assert!(sum(&|it| host(it) == host(pod)) <= 8, "{name} overdraws {:?}", host(pod));
        assert!(sum(&|it| gang_of(it).queue == gang.queue) <= limit(gang.queue), "{name} overdraws {}", gang.queue);
        if gang.api == Api::Job {
            let (workload, bound) = (world.workload(name), world.pods(name).filter_map(|(_, it)| host(it)).count());
            let paid = assignment(workload)["count"].as_u64().unwrap_or(0) as usize;
            assert!(holds(workload, "Admitted") && bound <= paid, "{name} has {bound} pods bound: {workload}");
            assert_eq!(&host(pod).unwrap()[..1], world.flavor(name), "{name} is outside its flavor");
        }
    }

    fn asking(&self, world: &World, queue: &str) -> Vec<String> {
        let pods = self.gangs.iter().filter(|(_, gang)| gang.queue == queue).flat_map(|(name, _)| world.pods(name));
        let asking = pods.filter(|(_, pod)| asks_for_a_node(pod));
        asking.map(|(name, pod)| format!("{name}: {}", text(&condition(pod, "PodScheduled")["message"]))).collect()
    }

    /// What holds whenever the controllers and Muster have nothing left to do.
    fn check_pause(&self, world: &World) {
        let mut claimed = BTreeMap::<&str, u32>::new();
        for (name, gang) in &self.gangs {
            let bound = world.pods(name).filter_map(|(_, pod)| host(pod)).count();
            let asking = world.pods(name).filter(|(_, pod)| asks_for_a_node(pod)).count();
            let group = world.get(if gang.api == Api::Volcano { Kind::PodGroup } else { UPSTREAM }, name);
            let gathers = holds(world.workload(name), "WaitingForNodes")
                || group["metadata"]["annotations"]["muster.dev/awaits-nodes-since"].is_string();
            assert!(!gathers || bound == 0, "{name} waits for nodes with {bound} pods bound");
            let is_paid = holds(world.workload(name), "Admitted");
            assert!(gang.api != Api::Job || asking == 0 || is_paid, "{name} asks for nodes without quota");
            *claimed.entry(gang.queue).or_default() += gang.gpus * (bound + asking) as u32;
        }
        for (queue, gpus) in claimed {
            assert!(
                gpus <= limit(queue),
                "the pods of {queue} have or ask for {gpus} GPUs: {:#?}",
                self.asking(world, queue)
            );
        }
    }
}

fn limit(queue: &str) -> u32 {
    match queue {
        "capped" => CAP,
        "plain" => PLAIN,
        "volcano" => CAPABILITY,
        _ => FLAVORS.iter().map(|(.., quota)| quota).sum(),
    }
}

fn check_records(world: &World) {
    let mut used = BTreeMap::<(&str, u32), u32>::new();
    for (_, workload) in world.all(Kind::Workload) {
        let (granted, queue) = (assignment(workload), text(&workload["spec"]["queueName"]));
        if granted.is_null() || holds(workload, "Finished") || holds(workload, "ReservedAgainstVictims") {
            continue;
        }
        let (flavor, _, quota) = FLAVORS.into_iter().find(|(name, ..)| granted["flavors"][GPU] == *name).unwrap();
        let accounts = (queue != "plain").then_some((flavor, quota)).into_iter().chain([(queue, limit(queue))]);
        // An elastic job gives quota back with the write that shrinks its pod set.
        let [pods, wanted] = [granted, &workload["spec"]["podSets"][0]].map(|it| it["count"].as_u64().unwrap() as u32);
        let gpus = text(&granted["resourceUsage"][GPU]).parse::<u32>().unwrap() / pods * pods.min(wanted);
        accounts.for_each(|account| *used.entry(account).or_default() += gpus);
    }
    assert!(used.iter().all(|((_, quota), used)| used <= quota), "the records claim {used:?}");
}

impl Play {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::new(&FLAVORS, |config| {
            config.provisioning_timeout = secs(300);
            let wait = &mut config.wait_for_pods_ready;
            (wait.timeout, wait.backoff_base_seconds, wait.backoff_max_seconds) = (secs(200), 30, 120);
            wait.block_admission = rng.u8(..6) == 0;
        });
        let gated = [&["a"][..], &["b", "c"], &["a", "b", "c"]][rng.usize(..3)];
        world.require(json!([{"name": "gate", "onFlavors": gated}, {"name": "stock", "onFlavors": ["c"]}]));
        world.nodes("a0 a1");
        world.install_autoscaler();
        world.cluster_queue("plain", &[("b", PLAIN)]);
        world.put(Kind::LocalQueue, "plain", json!({"spec": {"clusterQueue": "plain"}}));
        let capped = annotated(json!({"spec": {"clusterQueue": "all"}}), "muster.dev/cap", &format!("{GPU}={CAP}"));
        world.put(Kind::LocalQueue, "capped", capped);
        world.configure("enqueue, allocate, preempt", "{name: capacity}");
        world.queue("volcano", json!({"capability": gpus(CAPABILITY)}));
        Self { world, judge: Judge { gated, ..Judge::default() }, rng }
    }

    fn submit(&mut self) {
        let Self { world, rng, .. } = self;
        // Creation times are in whole seconds, and nothing else records the order of arrival.
        (world.made, world.now) = (world.made + 1, world.now + secs(1));
        let (name, gpus, is_urgent) = (format!("job{}", world.made), 4 << rng.u32(..2), rng.u8(..3) == 0);
        let (min, class) = (rng.usize(1..=16 / gpus as usize), is_urgent.then_some("high"));
        let (api, queue) = match rng.u8(..10) {
            0 => (Api::Volcano, "volcano"),
            1 => (Api::Upstream, "plain"),
            2 | 3 => (Api::Job, "plain"),
            4 | 5 => (Api::Job, "capped"),
            _ => (Api::Job, "main"),
        };
        match api {
            Api::Job => {
                let job = labelled(if is_urgent { urgent(job(min, gpus)) } else { job(min, gpus) }, QUEUE_NAME, queue);
                let is_elastic = queue == "plain" || rng.u8(..3) == 0;
                world.put(Kind::Job, &name, if is_elastic { annotated(job, ELASTIC, "true") } else { job });
            }
            Api::Volcano => world.group(&name, json!({"minMember": min, "queue": queue, "priorityClassName": class})),
            Api::Upstream => {
                let spec = json!({"schedulingPolicy": {"gang": {"minCount": min}}, "priorityClassName": class});
                world.put(UPSTREAM, &name, labelled(json!({"spec": spec}), QUEUE_NAME, queue));
            }
        }
        self.judge.gangs.insert(name, Gang { api, queue, pods: (min, min + rng.usize(..2)), gpus });
    }

    fn remove(&mut self, name: &str) {
        let Some(gang) = self.judge.gangs.remove(name) else { return };
        match gang.api {
            Api::Job if self.rng.bool() => self.world.complete(name),
            Api::Job => self.world.delete(Kind::Job, name),
            Api::Volcano => self.world.delete(Kind::PodGroup, name),
            Api::Upstream => self.world.delete(UPSTREAM, name),
        }
        self.world.delete_pods(|pod| pod["metadata"]["labels"][OF] == name);
    }

    fn replace_pods(&mut self) {
        for (name, gang) in self.judge.gangs.iter().filter(|(_, gang)| gang.api != Api::Job) {
            for _ in self.world.pods(name).count()..gang.pods.1 {
                self.world.made += 1;
                let pod = format!("{name}-{:03}", self.world.made);
                self.world.put(Kind::Pod, &pod, member(gang.api, name, gang.gpus));
            }
        }
    }

    fn add_node(&mut self, pool: &str) {
        self.world.made += 1;
        let name = format!("{pool}{}", self.world.made);
        self.world.nodes(&name);
    }

    /// In a storm, nodes come one at a time, and requests fail in every way.
    fn autoscale(&mut self, is_calm: bool) {
        let asking = self.world.all(Kind::Pod).filter(|(_, pod)| asks_for_a_node(pod));
        let pools = asking.map(|(_, pod)| pod["spec"]["nodeSelector"]["pool"].as_str().unwrap_or("b").to_owned());
        for pool in BTreeSet::from_iter(pools) {
            if pool != "a" && (is_calm || self.world.all(Kind::Node).count() < 7) {
                self.add_node(&pool);
            }
        }
        for name in self.world.names(Kind::ProvisioningRequest) {
            let request = self.world.get(Kind::ProvisioningRequest, &name);
            let owner = text(&request["metadata"]["ownerReferences"][0]["name"]);
            if self.world.get(Kind::Workload, owner).is_null() {
                self.world.delete(Kind::ProvisioningRequest, &name);
                continue;
            }
            match if is_calm { 0 } else { self.rng.u8(..12) } {
                0..5 if !holds(&request, "Provisioned") && !holds(&request, "Failed") => {
                    (0..if is_calm { 2 } else { self.rng.u8(..3) }).for_each(|_| self.add_node("c"));
                    self.world.answer(&name, "Provisioned", true, "Provisioned");
                }
                5 if request["status"].is_null() => self.world.answer(&name, "Failed", true, "Failed"),
                6 if request["status"].is_null() => {
                    self.world.answer(&name, "Provisioned", false, "CapacityIsNotFound")
                }
                7 if holds(&request, "Provisioned") => {
                    let event = ["BookingExpired", "CapacityRevoked"][usize::from(self.rng.u8(..4) == 0)];
                    self.world.answer(&name, event, true, event);
                }
                _ => {}
            }
        }
    }

    fn vet(&mut self, is_calm: bool) {
        for name in self.judge.gangs.keys() {
            let workload = self.world.workload(name);
            let gate = checks(workload).iter().find(|it| it["name"] == "gate");
            let Some(gate) = gate.filter(|_| holds(workload, "QuotaReserved") && !holds(workload, "Evicted")) else {
                continue;
            };
            let updates = json!([{"name": "main", "labels": {"vetted": "yes"}}]);
            let verdict = match (text(&gate["state"]), if is_calm { 0 } else { self.rng.u8(..24) }) {
                ("Pending", 0..14) => json!({"state": "Ready", "podSetUpdates": updates}),
                ("Pending", 14 | 15) | ("Ready", 16) => {
                    json!({"state": "Retry", "requeueAfterSeconds": self.rng.u8(..90)})
                }
                ("Pending" | "Ready", 17) if self.rng.bool() => json!({"state": "Rejected"}),
                _ => continue,
            };
            self.world.judge(name, verdict);
        }
    }

    fn upset(&mut self) {
        let name = self.rng.choice(self.judge.gangs.keys()).cloned().unwrap_or_default();
        let node = self.rng.choice(self.world.names(Kind::Node)).unwrap();
        let is_elastic = self.world.get(Kind::Job, &name)["metadata"]["annotations"][ELASTIC] == "true";
        match self.rng.u8(..24) {
            0..4 => self.submit(),
            4 => self.remove(&name),
            5..8 => self.autoscale(false),
            8..12 => self.vet(false),
            12..14 => self.world.restart(),
            14..17 => _ = self.pass(None),
            17 => _ = self.world.broken.insert(node),
            18 if !node.starts_with('a') => {
                self.world.delete(Kind::Node, &node);
                self.world.delete_pods(|pod| host(pod) == Some(&node));
            }
            19..23 if is_elastic => {
                let pods = self.rng.u32(1..=16 / self.judge.gangs[&name].gpus);
                self.world.edit(Kind::Job, &name, json!({"spec": {"parallelism": pods}}));
                self.world.tend();
            }
            23 if !self.world.workload(&name).is_null() => {
                self.world.edit_workload(&name, json!({"spec": {"active": self.rng.u8(..3) > 0}}));
            }
            _ => {}
        }
    }

    /// Returns whether anything was written.
    fn pass(&mut self, seconds: Option<u64>) -> bool {
        self.replace_pods();
        let (span, count) = (secs(seconds.unwrap_or_else(|| self.rng.u64(5..200))), self.world.writes.len());
        self.world.pass_with(span, |world| self.judge.step(world) || world.tend());
        self.judge.check_pause(&self.world);
        self.world.writes.len() > count
    }

    /// Every node that is asked for comes and every check passes, until nothing has been written for ten minutes.
    fn calm_down(&mut self) {
        let mut quiet = 0;
        for _ in 0..100 {
            for name in self.judge.gangs.keys() {
                if self.world.workload(name)["spec"]["active"] == false {
                    self.world.edit_workload(name, json!({"spec": {"active": true}}));
                }
            }
            self.autoscale(true);
            self.vet(true);
            quiet = if self.pass(Some(if quiet == 0 { 40 } else { 200 })) { 0 } else { quiet + 1 };
            if quiet == 4 {
                return;
            }
        }
        panic!("the writes go on: {:?}", self.world.writes.last());
    }

    /// A restart may word a wait anew and give a hold to another head, as neither is on record. Nothing else changes.
    fn restart_at_rest(&mut self) {
        let is_a_wait = |it: &Value| it["status"] == "False" || it["type"] == "Unschedulable";
        let gist = |world: &World| {
            let gist = |object: &Value| {
                let told = items(&object["status"]["conditions"]).iter().filter(|it| it["type"] != "QueueHead");
                let told = told.map(|it| if is_a_wait(it) { &it["type"] } else { it }).cloned();
                let metadata = json!({"resourceVersion": null, "annotations": {"muster.dev/at-the-head-since": null}});
                with(object.clone(), json!({"metadata": metadata, "status": {"conditions": Value::from_iter(told)}}))
            };
            BTreeMap::from_iter(world.objects.iter().map(|(at, object)| (at.clone(), gist(object))))
        };
        let (before, waiting) = (gist(&self.world), self.judge.gangs.len() - self.running().len());
        let asks_for_more = self.world.all(Kind::Pod).any(|(_, pod)| host(pod).is_none());
        self.world.restart();
        let has_written = self.pass(Some(240));
        assert!(!has_written || waiting > 0 || asks_for_more, "a restart writes {:?}", self.world.writes.last());
        for (at, new) in gist(&self.world) {
            let old = before.get(&at).unwrap_or(&Value::Null);
            assert!(*old == new, "a restart changes {at}: {}", json!(json_patch::diff(old, &new)));
        }
    }

    /// The gangs that run. Each is whole.
    fn running(&self) -> Vec<String> {
        let runs = |(name, gang): &(&String, &Gang)| {
            let bound = self.world.pods(name).filter_map(|(_, pod)| host(pod)).count();
            let granted = assignment(self.world.workload(name))["count"].as_u64().unwrap_or(0) as usize;
            let is_whole = if gang.api == Api::Job { bound == granted } else { bound == 0 || bound >= gang.pods.0 };
            assert!(is_whole || bound == 0, "{name} has {bound} pods bound");
            bound > 0
        };
        self.judge.gangs.iter().filter(runs).map(|(name, _)| name.clone()).collect()
    }
}

fn play(seed: u64) {
    let mut play = Play::new(seed);
    for _ in 0..80 {
        play.upset();
        for _ in 0..play.rng.usize(..3) {
            (0..play.rng.usize(..6)).for_each(|_| _ = play.judge.step(&mut play.world));
            play.world.tend();
            play.replace_pods();
        }
    }
    play.world.broken.clear();
    play.calm_down();
    play.pass(Some(1800));
    play.calm_down();
    play.restart_at_rest();
    while let Some(name) = play.judge.gangs.keys().next() {
        let running = play.running();
        assert!(!running.is_empty(), "nothing runs, and {name} has {}", play.world.workload(name)["status"]);
        if running.len() == play.judge.gangs.len() {
            play.restart_at_rest();
        }
        running.iter().for_each(|name| play.remove(name));
        play.calm_down();
    }
}

#[test]
fn the_promises_hold_while_nodes_and_verdicts_come() {
    for_seeds(play);
}
