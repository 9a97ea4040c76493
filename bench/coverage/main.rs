//! Measures gpusweep's statistics against known truths, and prints the counts as JSON.
//!
//! `intervals DIR` counts how often the intervals of a small sweep hold the true mean wait, or its
//! true ratio to `fifo`'s. `DIR` is the output folder of `sweep.toml`. Small sweeps are drawn from
//! that large one's seeds with replacement, so the value over all of its seeds is exactly the truth.

mod ishigami;
mod replicate;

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
    let args: Vec<String> = std::env::args().skip(1).collect();
    let rows = match &args[..] {
        [what, folder] if what == "intervals" => intervals(Path::new(folder))?,
        [what, folder] if what == "replicate" => replicate::rows(Path::new(folder))?,
        [what] if what == "ishigami" => ishigami::rows()?,
        _ => {
            return Err(
                "usage: gpusweep-coverage (intervals DIR | replicate DIR | ishigami)".into()
            );
        }
    };
    println!("{}", Value::from(rows));
    Ok(())
}

fn intervals(folder: &Path) -> Result<Vec<Value>, Box<dyn Error>> {
    let waits = read(folder, METRIC)?;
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
    Ok(rows)
}

/// Each configuration's runs are in the order of their seeds.
fn read(folder: &Path, metric: &str) -> Result<BTreeMap<Configuration, Vec<f64>>, Box<dyn Error>> {
    let results = Results::open(folder)?;
    let runs = results.runs_frame();
    let nodes = runs.column("cluster_nodes")?.i64()?;
    let policies = runs.column("policy")?.str()?;
    let thresholds = runs.column("antman_util_threshold")?.f64()?;
    let mut values: BTreeMap<Configuration, Vec<f64>> = BTreeMap::new();
    for (row, value) in runs.column(metric)?.f64()?.iter().enumerate() {
        let (Some(nodes), Some(policy), Some(value)) = (nodes.get(row), policies.get(row), value)
        else {
            return Err(format!("row {row} of the runs has no {metric}").into());
        };
        let name = match thresholds.get(row) {
            Some(threshold) => format!("{policy} {threshold}"),
            None => policy.to_owned(),
        };
        values.entry((nodes, name)).or_default().push(value);
    }
    Ok(values)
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
