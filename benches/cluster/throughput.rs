//! A backlog of Jobs, from its release to the last bind. The floor decides nothing, and only resumes and binds.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use muster_sandbox::{Binaries, Scheduler};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::objects::{JOBS, PODS, job};
use crate::plane::{self, Plane, REQUESTS};
use crate::{RUNS, median};

const NODES: usize = 1000;
const BACKLOG: usize = 500;
/// Of a Job's pods, and of a node's GPUs.
const SIZE: usize = 8;
const LATECOMERS: usize = 11;

struct Figures {
    pods_a_second: f64,
    one_job_ms: f64,
    writes_a_job: f64,
    /// Muster's CPU time and its peak in MiB.
    usage: Option<[f64; 2]>,
}

pub async fn report(binaries: &Binaries) -> Result<()> {
    let (mut floors, mut musters) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        floors.push(run(&Plane::start(binaries).await?, None).await?);
        let plane = Plane::start(binaries).await?;
        musters.push(run(&plane, Some(&plane.muster().await?)).await?);
    }
    println!("{BACKLOG} Jobs of {SIZE} pods on {NODES} nodes: Muster's median and range, the floor's, and their ratio");
    let row = |name: &str, figure: fn(&Figures) -> f64| {
        let [(ours, our_text), (floors, floors_text)] = [&musters, &floors].map(|runs| {
            let all = || runs.iter().map(figure);
            let (middle, least, most) = (median(all()), all().fold(f64::MAX, f64::min), all().fold(0.0, f64::max));
            (middle, format!("{middle:.1} ({least:.1} to {most:.1})"))
        });
        println!("  {name:<16}{our_text:<28}{floors_text:<28}{:.2}", ours / floors);
        floors
    };
    let floors_seconds = (BACKLOG * SIZE) as f64 / row("pods a second", |it| it.pods_a_second);
    row("one job, ms", |it| it.one_job_ms);
    row("writes a job", |it| it.writes_a_job);
    let [cpu, peak] = [0, 1].map(|index| median(musters.iter().filter_map(|run| Some(run.usage?[index]))));
    println!(
        "  {cpu:.1} s of CPU time, which is {:.2} of the floor's duration, and {peak:.0} MiB",
        cpu / floors_seconds
    );
    Ok(())
}

async fn run(plane: &Plane, muster: Option<&Scheduler>) -> Result<Figures> {
    let nodes = plane.add_nodes(NODES, SIZE).await?;
    let (bound, seen) = (watch::Sender::new(HashSet::new()), RefCell::new(HashSet::new()));
    let follow = async |pod: Value| {
        let name = pod["metadata"]["name"].as_str().unwrap_or_default();
        if pod["spec"]["nodeName"].is_string() {
            bound.send_if_modified(|all| all.insert(name.to_owned()));
        } else if muster.is_none() && !name.is_empty() && seen.borrow_mut().insert(name.to_owned()) {
            let node = &nodes[seen.borrow().len() / SIZE];
            let binding = json!({"metadata": {"name": name}, "target": {"name": node}});
            plane.post(&format!("{PODS}/{name}/binding"), &binding).await?;
        }
        Ok(())
    };
    tokio::select! {
        Err(cause) = plane.watch(PODS).try_for_each_concurrent(None, follow) => Err(cause),
        figures = plane.minding(muster.map(Scheduler::process), measure(plane, muster, bound.subscribe())) => figures,
    }
}

async fn measure(
    plane: &Plane,
    muster: Option<&Scheduler>,
    mut bound: watch::Receiver<HashSet<String>>,
) -> Result<Figures> {
    let names = Vec::from_iter((0..BACKLOG).map(|index| format!("job-{index}")));
    let cpu = || muster.map_or(Ok(0.0), |muster| plane::cpu_seconds(muster.process()));
    if muster.is_some() {
        plane.add_a_held_queue().await?;
    }
    plane.post_all(JOBS, names.iter().map(|name| job(name, SIZE, true))).await?;
    let (writes, cpu_before, start) = (plane.rest().await?, cpu()?, Instant::now());
    if muster.is_some() {
        plane.release_the_queue().await?;
    } else {
        let resume = async |name| plane.patch(&format!("{JOBS}/{name}"), &json!({"spec": {"suspend": false}})).await;
        stream::iter(&names).map(Ok).try_for_each_concurrent(REQUESTS, resume).await?;
    }
    bound.wait_for(|pods| pods.len() == BACKLOG * SIZE).await?;
    let (seconds, cpu_seconds) = (start.elapsed().as_secs_f64(), cpu()? - cpu_before);
    let writes: u64 = plane::since(&writes, &plane.rest().await?).values().sum();

    let mut delays = Vec::new();
    for late in 1..=LATECOMERS {
        let start = Instant::now();
        plane.post(JOBS, &job(&format!("late-{late}"), SIZE, muster.is_some())).await?;
        bound.wait_for(|pods| pods.len() == (BACKLOG + late) * SIZE).await?;
        delays.push(start.elapsed().as_secs_f64() * 1000.0);
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(Figures {
        pods_a_second: (BACKLOG * SIZE) as f64 / seconds,
        one_job_ms: median(delays),
        writes_a_job: writes as f64 / BACKLOG as f64,
        usage: muster.map(|it| plane::peak_mib(it.process())).transpose()?.map(|peak| [cpu_seconds, peak]),
    })
}
