//! Counts how often the intervals of a small sweep hold the true mean wait, or its true ratio to
//! `fifo`'s. The argument is the output folder of `sweep.toml`, and the counts are printed as JSON.
//!
//! Small sweeps are drawn from that large one's seeds with replacement, so the value over all of
//! its seeds is exactly the truth.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use gpusweep_analysis::Results;
use gpusweep_analysis::stats::{self, Domain, Estimate};
use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

const METRIC: &str = "mean_wait_s";
const BASELINE: &str = "fifo";
const SEEDS: usize = 20;
const DRAWS: usize = 10_000;

/// The nodes, and the policy with any threshold.
type Configuration = (i64, String);

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("usage: gpusweep-coverage DIR")?;
    let waits = read_waits(Path::new(&folder))?;
    let domain = Domain::of(METRIC);
    let mut rows = Vec::new();
    for (configuration, own) in &waits {
        let sum: f64 = own.iter().sum();
        let truth = sum / own.len() as f64;
        rows.push(cover(configuration, "mean", own, truth, |drawn| stats::mean(drawn, domain)));
        if configuration.1 != BASELINE {
            let baseline = &waits[&(configuration.0, BASELINE.to_owned())];
            let pairs: Vec<_> = own.iter().copied().zip(baseline.iter().copied()).collect();
            let truth = sum / baseline.iter().sum::<f64>();
            let ratio = |drawn: &[(f64, f64)]| stats::ratio(drawn, domain);
            rows.push(cover(configuration, "ratio", &pairs, truth, ratio));
        }
    }
    println!("{}", Value::from(rows));
    Ok(())
}

/// Each configuration's runs are in the order of their seeds.
fn read_waits(folder: &Path) -> Result<BTreeMap<Configuration, Vec<f64>>, Box<dyn Error>> {
    let results = Results::open(folder)?;
    let runs = results.runs_frame();
    let nodes = runs.column("cluster_nodes")?.i64()?;
    let policies = runs.column("policy")?.str()?;
    let thresholds = runs.column("antman_util_threshold")?.f64()?;
    let mut waits: BTreeMap<Configuration, Vec<f64>> = BTreeMap::new();
    for (row, wait) in runs.column(METRIC)?.f64()?.iter().enumerate() {
        let (Some(nodes), Some(policy), Some(wait)) = (nodes.get(row), policies.get(row), wait)
        else {
            return Err(format!("row {row} of the runs has no mean wait").into());
        };
        let name = match thresholds.get(row) {
            Some(threshold) => format!("{policy} {threshold}"),
            None => policy.to_owned(),
        };
        waits.entry((nodes, name)).or_default().push(wait);
    }
    Ok(waits)
}

fn cover<T: Copy>(
    (nodes, policy): &Configuration,
    statistic: &str,
    population: &[T],
    truth: f64,
    estimate: impl Fn(&[T]) -> Option<Estimate>,
) -> Value {
    let mut random = Pcg64::seed_from_u64(1);
    let mut intervals = 0;
    let mut covered = 0;
    for _ in 0..DRAWS {
        let drawn: [T; SEEDS] = std::array::from_fn(|_| {
            population[(random.next_u64() % population.len() as u64) as usize]
        });
        if let Some((low, high)) = estimate(&drawn).and_then(|estimate| estimate.interval) {
            intervals += 1;
            covered += usize::from((low..=high).contains(&truth));
        }
    }
    json!({
        "nodes": nodes,
        "policy": policy,
        "statistic": statistic,
        "draws": DRAWS,
        "intervals": intervals,
        "covered": covered,
    })
}
