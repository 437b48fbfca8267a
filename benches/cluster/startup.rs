//! A restart on a large cluster, beside a client that lists the same objects and does not decode them.

use std::time::{Duration, Instant};

use anyhow::Result;
use muster_sandbox::{Binaries, Scheduler, Signal};
use tokio::time::sleep;

use crate::objects::{JOBS, KUEUE, job};
use crate::plane::{self, Plane};
use crate::{RUNS, median};

const NODES: usize = 5000;
/// Of a Job's pods, and of a node's GPUs. There is a Job for each node.
const SIZE: usize = 10;
const IDLING: Duration = Duration::from_secs(15);

const FIGURES: [&str; 8] = [
    "the lists, s",
    "ready, s",
    "their ratio",
    "reads of each pod",
    "CPU time until at rest, s",
    "peak, MiB",
    "writes until at rest",
    "writes after that",
];

pub async fn report(binaries: &Binaries) -> Result<()> {
    let plane = Plane::start(binaries).await?;
    let mut muster = plane.muster().await?;
    plane.minding(Some(muster.process()), fill(&plane)).await?;
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(plane.minding(None, restart(&plane, &mut muster)).await?);
    }
    println!("A restart on {NODES} nodes that run {} pods: medians", NODES * SIZE);
    for (index, name) in FIGURES.iter().enumerate() {
        println!("  {name:<28}{:.1}", median(runs.iter().map(|run| run[index])));
    }
    Ok(())
}

async fn fill(plane: &Plane) -> Result<()> {
    plane.add_nodes(NODES, SIZE).await?;
    plane.add_a_held_queue().await?;
    plane.post_all(JOBS, (0..NODES).map(|index| job(&format!("job-{index}"), SIZE, true))).await?;
    plane.release_the_queue().await?;
    while plane.rest().await?.get("pods/binding") < Some(&((NODES * SIZE) as u64)) {}
    Ok(())
}

async fn restart(plane: &Plane, muster: &mut Scheduler) -> Result<[f64; FIGURES.len()]> {
    muster.process().signal(Signal::TERM);
    muster.process().succeeded().await?;
    let start = Instant::now();
    for path in ["/api/v1/nodes", "/api/v1/pods", "/apis/batch/v1/jobs", &format!("{KUEUE}/workloads")] {
        plane.get(path).await?;
    }
    let lists = start.elapsed().as_secs_f64();

    let (before, read, start) = (plane.writes().await?, plane.pods_read().await?, Instant::now());
    muster.restart().await?;
    let ready = start.elapsed().as_secs_f64();
    let (at_rest, cpu) = (plane.rest().await?, plane::cpu_seconds(muster.process())?);
    let reads = (plane.pods_read().await? - read) as f64 / (NODES * SIZE) as f64;
    sleep(IDLING).await;
    let [starting, idling] = [plane::since(&before, &at_rest), plane::since(&at_rest, &plane.writes().await?)];
    eprintln!("A restart wrote {starting:?}");
    let [starting, idling] = [starting, idling].map(|writes| writes.values().sum::<u64>() as f64);
    Ok([lists, ready, ready / lists, reads, cpu, plane::peak_mib(muster.process())?, starting, idling])
}
