//! How well the default placement packs, beside textbook ones: `MUSTER_TRACES=FOLDER cargo bench --bench packing`.
//!
//! The folder has `openb/` and `itp/`. Placements are judged on the second half of each trace. `-- --tune` shows the first.

mod placers;
mod replay;
mod traces;

use std::path::Path;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use self::placers::Policy;
use self::traces::{Half, Trace};

const RUNS: u64 = 20;
const MEASURES: [&str; 4] = [
    "GPUs in use at the first refusal, %",
    "wait of smaller jobs, s",
    "wait of whole-node jobs, s",
    "wait of multi-node jobs, s",
];

/// A mean, and its standard error.
fn estimate(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt())
}

/// Each run draws the same jobs and nodes for every policy.
fn measure(trace: &Trace, policy: Policy) -> Vec<[Option<f64>; 4]> {
    let run = |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let [small, whole, multi] = replay::waits(trace, policy, &mut random);
        [Some(replay::share_at_first_refusal(trace, policy, &mut random)), small, whole, multi]
    };
    (0..RUNS).map(run).collect()
}

fn report(trace: &Trace) {
    let [own, others @ ..] = Policy::ALL.map(|policy| (policy, measure(trace, policy)));
    for (index, name) in MEASURES.iter().enumerate() {
        let values = |runs: &[[Option<f64>; 4]]| Vec::from_iter(runs.iter().filter_map(|run| run[index]));
        let base = values(&own.1);
        if base.is_empty() {
            continue;
        }
        print!("{:<18} {name:<36} Muster {:>8.1}", trace.name, estimate(&base).0);
        for (policy, runs) in &others {
            let (gap, error) = estimate(&Vec::from_iter(values(runs).iter().zip(&base).map(|(it, base)| it - base)));
            print!(" | {policy:?} {gap:>+8.1} ± {error:<6.1}");
        }
        println!();
    }
}

fn main() -> std::io::Result<()> {
    let Some(folder) = std::env::var_os("MUSTER_TRACES") else {
        eprintln!("Packing is not measured, since MUSTER_TRACES is not set");
        return Ok(());
    };
    let half = if std::env::args().any(|it| it == "--tune") { Half::First } else { Half::Second };
    println!("Muster's mean over {RUNS} runs, and each baseline's difference from it, with one standard error");
    traces::read(Path::new(&folder), half)?.iter().for_each(report);
    Ok(())
}
