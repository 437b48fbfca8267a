//! Muster on a real control plane, each time beside a yardstick: `cargo bench --bench cluster [NAME]...`. It needs Linux.

mod objects;
mod plane;
mod queues;
mod startup;
mod throughput;

use anyhow::{Result, ensure};
use muster_sandbox::Binaries;

const NAMES: [&str; 3] = ["throughput", "startup", "queues"];
/// Of a measurement that is short enough to repeat.
const RUNS: usize = 3;

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // `cargo test --all-targets` builds it too, and for debugging.
    if !std::env::args().any(|word| word == "--bench") {
        return Ok(());
    }
    let asked = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    ensure!(asked.iter().all(|name| NAMES.contains(&&**name)), "the benchmarks are {}", NAMES.join(", "));
    let is_wanted = |name: &str| asked.is_empty() || asked.iter().any(|it| it == name);
    let binaries = Binaries::find_or_install().await?;
    if is_wanted("throughput") {
        throughput::report(&binaries).await?;
    }
    if is_wanted("startup") {
        startup::report(&binaries).await?;
    }
    if is_wanted("queues") {
        queues::report(&binaries).await?;
    }
    Ok(())
}
