//! Random faults under a steady load of gangs, while a real kube-scheduler fills the same nodes.
//!
//! `MUSTER_FAULTS` sets how many there are, and `MUSTER_FAULT_SEED` which.

mod ledger;

use std::collections::BTreeMap;
use std::time::Duration;

use self::ledger::{Ledger, SIZE};
use crate::fixture::*;

const NODES: usize = 6;
const QUOTA: u64 = 32;
/// How many jobs, and how many pods for kube-scheduler, are kept waiting or running.
const JOBS: usize = 10;
const FILLERS: usize = 7;
const RUNTIME: &str = "muster.dev/expected-runtime";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    KillAndLeave,
    Freeze,
    Terminate,
    RestartApiServer,
    Misbehave,
}

struct Load {
    w: World,
    dice: fastrand::Rng,
    made: usize,
    finished: usize,
}

impl Load {
    /// Clears away what has ended and makes more. A request that fails is simply made again next time.
    fn tend(&mut self, jobs: usize) -> usize {
        let (done, going): (Vec<_>, Vec<_>) =
            self.w.list("Job").into_iter().partition(|job| state(job, "Complete").starts_with("True"));
        assert!(going.iter().all(|job| !state(job, "Failed").starts_with("True")), "a job has failed");
        self.finished += done
            .iter()
            .filter(|job| self.w.try_delete("Job", name(job), "propagationPolicy=Background").code == 200)
            .count();
        for _ in going.len()..jobs {
            let (pods, runtime) = (self.dice.u32(2..=4), format!("{}ms", self.dice.u32(500..2500)));
            let gang = job(&self.name("gang"), pods, [2, 4][self.dice.usize(..2)]).pod_annotation(RUNTIME, &runtime);
            self.w.try_create(gang.set("spec.template.metadata.labels", json!({SIZE: pods.to_string()})));
        }
        let fillers = self.w.list("Pod").into_iter().filter(|pod| name(pod).starts_with("filler"));
        let (done, fillers): (Vec<_>, Vec<_>) = fillers.partition(|pod| pod["status"]["phase"] == "Succeeded");
        done.iter().for_each(|pod| _ = self.w.try_delete("Pod", name(pod), ""));
        for _ in fillers.len()..FILLERS.min(jobs) {
            let (name, runtime) = (self.name("filler"), format!("{}s", self.dice.u32(2..30)));
            self.w.try_create(
                self.w.lone_pod(&name, 2).pod("schedulerName", "default-scheduler").annotation(RUNTIME, &runtime),
            );
        }
        going.len()
    }

    fn name(&mut self, stem: &str) -> String {
        self.made += 1;
        format!("{stem}-{}", self.made)
    }

    #[track_caller]
    fn go_on_until(&mut self, mut is_over: impl FnMut(&Self) -> bool) {
        until(|| (self.tend(JOBS), is_over(self)), |(_, is_over)| *is_over);
    }
}

struct Trial {
    load: Load,
    replicas: [Replica; 2],
    proxies: [Proxy; 2],
}

impl Trial {
    fn leader(&mut self) -> usize {
        let replicas = &self.replicas;
        let look = || (self.load.tend(JOBS), replicas.iter().position(Replica::leads));
        until(look, |(_, leader)| leader.is_some()).1.unwrap()
    }

    /// Goes on until the replicas have made this many more writes, or tried to.
    fn await_writes(&mut self, writes: usize) {
        self.proxies.iter().for_each(|proxy| _ = proxy.take_calls());
        self.load
            .go_on_until(|_| self.proxies.iter().map(|proxy| proxy.count(Call::is_write)).sum::<usize>() >= writes);
    }

    fn inflict(&mut self, fault: Fault) {
        let writes = self.load.dice.usize(1..20);
        self.await_writes(writes);
        let leader = self.leader();
        let [first, second] = &mut self.replicas;
        let (victim, other) = if leader == 0 { (first, second) } else { (second, first) };
        let cluster = self.load.w.cluster.clone();
        match fault {
            Fault::Kill => victim.restart(),
            Fault::KillAndLeave | Fault::Terminate => {
                victim.signal(if fault == Fault::Terminate { Signal::TERM } else { Signal::KILL });
                self.load.go_on_until(|_| other.leads());
                victim.restart();
            }
            Fault::Freeze => {
                victim.signal(Signal::STOP);
                cluster.hang_up_on_webhooks();
                self.load.go_on_until(|_| other.leads());
                victim.signal(Signal::CONT);
            }
            Fault::RestartApiServer => block_on(cluster.plane.restart_api_server()).unwrap(),
            Fault::Misbehave => {
                for proxy in &self.proxies {
                    proxy.trouble(misbehaviour(self.load.dice.fork()));
                    proxy.cut_watches();
                }
                self.await_writes(40);
                self.proxies.iter().for_each(Proxy::calm);
            }
        }
        let finished = self.load.finished;
        self.load.go_on_until(|load| load.finished > finished);
    }
}

fn misbehaviour(mut dice: fastrand::Rng) -> impl FnMut(&Call) -> Option<Trouble> {
    use Trouble::*;
    move |_| {
        let delay = Delay(Duration::from_millis(dice.u64(..1000)));
        dice.choice([Drop, LoseReply, TimeOut, delay, delay, Throttle, Unavailable, Expire])
            .filter(|_| dice.u8(..100) < 40)
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

#[test]
fn faults_overdraw_nothing_evict_no_running_gang_and_lose_no_job() {
    use Fault::*;
    let (faults, seed) = (setting("MUSTER_FAULTS").unwrap_or(8), setting("MUSTER_FAULT_SEED").unwrap_or(1));
    let cluster = Cluster::installed();
    let proxies = [(); 2].map(|()| Proxy::start(&cluster));
    let start = |index: usize| {
        Launch::new(&cluster, ["a", "b"][index]).config("leaseDuration: 4s").through(&proxies[index]).start()
    };
    let replicas = [0, 1].map(start);
    let kubeconfig = format!("--kubeconfig={}", cluster.plane.kubeconfig().display());
    let kube_scheduler = cluster.kube_scheduler(&["--leader-elect=false", &kubeconfig]);
    let w = World::on(&cluster).with_nodes(1, NODES).with_queue(json!({GPU: QUOTA}));
    let (ledger, follower) = Ledger::follow(&w, QUOTA);
    let mut trial =
        Trial { load: Load { w, dice: fastrand::Rng::with_seed(seed), made: 0, finished: 0 }, replicas, proxies };

    let mut deck = [Kill, Kill, KillAndLeave, Freeze, Terminate, RestartApiServer, Misbehave, Misbehave];
    let mut counts: BTreeMap<Fault, u32> = BTreeMap::new();
    for index in 0..faults as usize {
        if index.is_multiple_of(deck.len()) {
            trial.load.dice.shuffle(&mut deck);
        }
        let fault = deck[index % deck.len()];
        eprintln!("fault {index}: {fault:?}, with {} jobs finished", trial.load.finished);
        trial.inflict(fault);
        *counts.entry(fault).or_default() += 1;
        assert_eq!(ledger.lock().unwrap().violations, [""; 0]);
    }

    eventually(|| trial.load.tend(0), 0);
    trial.load.w.uses(GPU, "0");
    follower.abort();
    kube_scheduler.check().unwrap();
    let Ledger { violations, foreign_binds, races, .. } = &*ledger.lock().unwrap();
    let evictions = cluster.log().matches("evicted Workload").count();
    eprintln!(
        "{counts:?}: {} jobs, {foreign_binds} binds by kube-scheduler, {races} races, {evictions} false starts",
        trial.load.finished
    );
    assert_eq!((&violations[..], *foreign_binds > 0), (&[][..], true));
}
