//! How often `[replicate]`'s rule ends within its precision of the truth, and with how many seeds.

use std::error::Error;
use std::path::Path;

use gpusweep_analysis::stats::{self, Domain, Estimate, FIRST_STAGE};
use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::{BASELINE, read};

/// A metric that is mildly skewed and one that is very skewed, each with a precision that suits it.
const TARGETS: [(&str, f64); 2] = [("mean_jct_s", 0.02), ("mean_wait_s", 0.25)];
const DRAWS: usize = 1000;
/// High enough that nearly every draw reaches its precision. Those that do not still count.
const MAX_SEEDS: usize = 20_000;

pub fn rows(folder: &Path) -> Result<Vec<Value>, Box<dyn Error>> {
    let mut rows = Vec::new();
    for (metric, precision) in TARGETS {
        let domain = Domain::of(metric);
        let values = read(folder, metric)?;
        for ((nodes, policy), own) in &values {
            let mut add = |statistic: &str, mut row: Value| {
                row["configuration"] = json!(format!("{policy}, {nodes} nodes"));
                row["statistic"] = json!(format!("{statistic} of {metric} to {precision}"));
                rows.push(row);
            };
            let mean = |drawn: &[f64]| stats::mean(drawn, domain);
            let needed = |drawn: &[f64]| stats::samples_needed(drawn, domain, precision);
            add("mean", cover(own, precision, mean, needed));
            if policy != BASELINE {
                let baseline = &values[&(*nodes, BASELINE.to_owned())];
                let pairs: Vec<_> = own.iter().copied().zip(baseline.iter().copied()).collect();
                let ratio = |drawn: &[(f64, f64)]| stats::ratio(drawn, domain);
                let needed = |drawn: &[(f64, f64)]| stats::pairs_needed(drawn, domain, precision);
                add("ratio", cover(&pairs, precision, ratio, needed));
            }
        }
    }
    Ok(rows)
}

fn cover<T: Copy>(
    population: &[T],
    precision: f64,
    estimate: impl Fn(&[T]) -> Option<Estimate>,
    needed: impl Fn(&[T]) -> usize,
) -> Value {
    let truth = estimate(population).map_or(f64::NAN, |all| all.value);
    let mut random = Pcg64::seed_from_u64(1);
    let mut within = 0;
    let mut covered = 0;
    let mut seeds = 0;
    for _ in 0..DRAWS {
        let mut drawn = Vec::new();
        let mut wanted = FIRST_STAGE;
        while drawn.len() < wanted {
            drawn.resize_with(wanted, || {
                population[(random.next_u64() % population.len() as u64) as usize]
            });
            wanted = needed(&drawn).min(MAX_SEEDS);
        }
        seeds += drawn.len();
        if let Some(found) = estimate(&drawn) {
            let (low, high) = found.bounds();
            within += usize::from((found.value - truth).abs() <= precision * truth);
            covered += usize::from((low..=high).contains(&truth));
        }
    }
    json!({ "draws": DRAWS, "within": within, "covered": covered, "seeds": seeds / DRAWS })
}
