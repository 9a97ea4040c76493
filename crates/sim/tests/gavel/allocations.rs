//! Allocation problems with known optima. Feasibility and the objectives are worked out afresh here.

use std::collections::BTreeMap;

use gpusweep_sim::policy::gavel::{ActiveJob, JobKind, Problem, Rule};
use serde::Deserialize;
use serde_json::Value;

use crate::harness::reference_root;
use crate::reference::{GPU_TYPES, TABLE};

/// As the reference's README states it.
const TOLERANCE: f64 = 1e-6;

#[derive(Deserialize)]
struct Case {
    id: u32,
    policy: String,
    cluster: BTreeMap<String, u32>,
    jobs: Vec<CaseJob>,
    objective: f64,
}

#[derive(Deserialize)]
struct CaseJob {
    model: String,
    gpus: u32,
    weight: Option<f64>,
    #[serde(default)]
    steps_left: f64,
    #[serde(default)]
    age_s: f64,
    #[serde(default)]
    isolated_s: f64,
}

impl CaseJob {
    fn key(&self) -> String {
        format!("('{}', {})", self.model, self.gpus)
    }
}

struct Table(Value);

impl Table {
    fn alone(&self, key: &str, gpu_type: usize) -> f64 {
        self.0[GPU_TYPES[gpu_type]][key]["null"].as_f64().unwrap()
    }

    fn paired(&self, own: &str, other: &str, gpu_type: usize) -> [f64; 2] {
        [0, 1].map(|at| self.0[GPU_TYPES[gpu_type]][own][other][at].as_f64().unwrap_or(0.0))
    }
}

/// The kinds in the order of their first jobs, and the jobs.
fn pose(case: &Case, table: &Table) -> (Vec<JobKind>, Vec<ActiveJob>) {
    let (mut keys, mut kinds, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    for job in &case.jobs {
        let key = job.key();
        if !keys.contains(&key) {
            keys.push(key.clone());
            let beside = |other: &String| [0, 1, 2].map(|at| table.paired(&key, other, at));
            kinds.push(JobKind {
                gpus: job.gpus,
                rates: (0..3).map(|at| table.alone(&key, at)).collect(),
                reference_rate: table.alone(&key, 0),
                pair_rates: keys.iter().flat_map(beside).collect(),
            });
        }
        jobs.push(ActiveJob {
            kind: keys.iter().position(|known| *known == key).unwrap(),
            weight: job.weight.unwrap_or(1.0),
            steps_left: job.steps_left,
            age_s: job.age_s,
            isolated_s: job.isolated_s,
            kept_type: None,
        });
    }
    (kinds, jobs)
}

/// What our allocation attains, if it is feasible.
fn objective(case: &Case, table: &Table) -> f64 {
    let gpus = GPU_TYPES.map(|name| case.cluster[name]);
    let (kinds, jobs) = pose(case, table);
    let problem = Problem { gpus: &gpus, kinds: &kinds, jobs: &jobs, likely_pairs: &[] };
    let allocation = Rule::named(&case.policy).unwrap().allocate(&problem).unwrap();

    let is_packed = case.policy.ends_with("_packed");
    let is_agnostic = !is_packed && !case.policy.ends_with("_perf");
    let rate =
        |job: usize, at| table.alone(&case.jobs[job].key(), if is_agnostic { 0 } else { at });
    let (mut times, mut throughputs) = (vec![0.0; jobs.len()], vec![0.0; jobs.len()]);
    let mut used = [0.0; 3];
    let mut spend = |unit: &[usize], rates: &[f64], gpu_type: usize, share: f64| {
        assert!(share >= 0.0, "case {}", case.id);
        used[gpu_type] += share * f64::from(case.jobs[unit[0]].gpus);
        for (&job, rate) in unit.iter().zip(rates) {
            times[job] += share;
            throughputs[job] += share * rate;
        }
    };
    for (at, &share) in allocation.alone.iter().enumerate() {
        spend(&[at / 3], &[rate(at / 3, at % 3)], at % 3, share);
    }
    for pair in &allocation.pairs {
        let [own, other] = pair.jobs.map(|job| case.jobs[job].key());
        let rates = table.paired(&own, &other, pair.gpu_type);
        assert!(is_packed && pair.jobs[0] != pair.jobs[1] && rates[0] > 0.0, "case {}", case.id);
        spend(&pair.jobs, &rates, pair.gpu_type, pair.share);
    }
    let gpus = gpus.map(f64::from);
    assert!(times.iter().all(|&time| time <= 1.0 + TOLERANCE), "case {}: {times:?}", case.id);
    assert!(
        (0..3).all(|at| used[at] <= gpus[at] * (1.0 + TOLERANCE)),
        "case {}: {used:?}",
        case.id
    );

    let total: f64 = gpus.iter().sum();
    let of_job = |(job, active): (usize, &ActiveJob)| {
        let (size, throughput) = (f64::from(case.jobs[job].gpus), throughputs[job]);
        let on_all: f64 = (0..3).map(|at| rate(job, at) * gpus[at]).sum();
        let isolated = on_all / total.max(jobs.len() as f64 * size);
        let left_s = active.steps_left / throughput;
        match &case.policy[..3] {
            "max" => -size * throughput / (active.weight * on_all / total),
            "fin" => (active.age_s + left_s) / (active.isolated_s + active.steps_left / isolated),
            _ => left_s,
        }
    };
    jobs.iter().enumerate().map(of_job).fold(f64::NEG_INFINITY, f64::max).abs()
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_gavel_allocations() {
    let read = |path: &str| std::fs::read_to_string(reference_root().join(path)).unwrap();
    let table = Table(serde_json::from_str(&read(&format!("traces/{TABLE}"))).unwrap());
    let (mut errors, mut misses) = (Vec::new(), Vec::new());
    for line in read("reference/gavel/allocations.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let error = (objective(&case, &table) / case.objective - 1.0).abs();
        errors.push(error);
        if error.is_nan() || error > TOLERANCE {
            misses.push(format!("{} {}: {error:e}", case.id, case.policy));
        }
    }
    let worst = errors.iter().copied().reduce(f64::max).expect("there are cases");
    println!("{} optima, the worst off by {worst:e}", errors.len());
    assert!(misses.is_empty(), "{misses:#?}");
}
