//! A restart on a large cluster, beside a client that lists the same objects and does not decode them.

use std::time::{Duration, Instant};

use anyhow::Result;
use muster_sandbox::{Binaries, Signal};
use tokio::time::sleep;

use crate::objects::{JOBS, KUEUE, job};
use crate::plane::{self, Plane};
use crate::{RUNS, median};

const NODES: usize = 5000;
/// Of a Job's pods, and of a node's GPUs. There is a Job for each node.
const SIZE: usize = 10;
const IDLING: Duration = Duration::from_secs(15);

pub async fn report(binaries: &Binaries) -> Result<()> {
    let plane = Plane::start(binaries).await?;
    let mut muster = plane.muster().await?;
    plane.add_nodes(NODES, SIZE).await?;
    plane.add_a_held_queue().await?;
    plane.post_all(JOBS, (0..NODES).map(|index| job(&format!("job-{index}"), SIZE, true))).await?;
    plane.release_the_queue().await?;
    while plane.rest().await?.get("pods/binding") < Some(&((NODES * SIZE) as u64)) {
        muster.check()?;
    }

    let mut runs = Vec::new();
    for _ in 0..RUNS {
        muster.process().signal(Signal::TERM);
        muster.process().succeeded().await?;
        let start = Instant::now();
        for path in ["/api/v1/nodes", "/api/v1/pods", "/apis/batch/v1/jobs", &format!("{KUEUE}/workloads")] {
            plane.get(path).await?;
        }
        let (lists, start) = (start.elapsed(), Instant::now());
        muster.restart().await?;
        let (ready, cpu) = (start.elapsed(), plane::cpu_seconds(muster.process())?);
        let writes = plane.rest().await?;
        sleep(IDLING).await;
        let writes: u64 = plane::since(&writes, &plane.writes().await?).values().sum();
        runs.push([lists.as_secs_f64(), ready.as_secs_f64(), cpu, plane::peak_mib(muster.process())?, writes as f64]);
    }
    println!("A restart on {NODES} nodes that run {} pods: medians", NODES * SIZE);
    for (index, name) in ["the lists, s", "ready, s", "CPU time, s", "peak, MiB", "writes at rest"].iter().enumerate() {
        println!("  {name:<16}{:.1}", median(runs.iter().map(|run| run[index])));
    }
    Ok(())
}
