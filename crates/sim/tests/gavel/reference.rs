//! Runs of the authors' simulator, their published results and their job streams.

use std::sync::Arc;

use gpusweep_sim::{Outcome, RunOptions, Workload};
use gpusweep_workload::Library;

use crate::harness::{Row, number, prepare, reference_root, reference_rows, replay};

pub const GPU_TYPES: [&str; 3] = ["v100", "p100", "k80"];
pub const TABLE: &str = "gavel/simulation_throughputs.json";

fn library() -> Library {
    Library::new(reference_root().join("reference/gavel"), reference_root().join("traces"))
}

fn settings(trace: &str, policy: &str, gpus: [u32; 3]) -> String {
    let mut settings = format!(
        "workload.trace={trace} workload.gavel.throughputs={TABLE} policy=gavel \
         gavel.policy={policy} gavel.idle_until_arrival=true overhead.mode=none"
    );
    for (name, gpus) in GPU_TYPES.into_iter().zip(gpus) {
        let per_node = if gpus.is_multiple_of(4) { 4 } else { 1 };
        let (table, nodes) = (format!(" cluster.groups.{name}"), gpus / per_node);
        settings += &format!("{table}.nodes={nodes}{table}.gpus={per_node}");
    }
    settings
}

/// Prints each error, and fails at the end if any is over its tolerance.
#[derive(Default)]
struct Errors {
    checked: usize,
    misses: Vec<String>,
}

impl Errors {
    fn check(&mut self, what: &str, error: f64, tolerance: f64) {
        let line = format!("{what}: {error:+.5} (tolerance {tolerance})");
        println!("{line}");
        self.checked += 1;
        if error.is_nan() || error.abs() > tolerance {
            self.misses.push(line);
        }
    }

    fn finish(self) {
        assert!(self.checked > 0 && self.misses.is_empty(), "{:#?}", self.misses);
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_gavel() {
    let (library, expected) = (library(), reference_rows("gavel/expected.csv"));
    let mut errors = Errors::default();
    for case in reference_rows("gavel/cases.csv") {
        let gpus = GPU_TYPES.map(|name| number(&case, name) as u32);
        let mut settings = settings(&case["trace"], &case["policy"], gpus);
        for key in ["round_s", "recompute_s", "shuffle"] {
            settings += &format!(" gavel.{key}={}", case[key]);
        }
        let (outcome, _) = replay(&library, &settings);
        let name = format!("case {} {}", case["case"], case["policy"]);
        let last_end_s = outcome.jobs.iter().map(|job| job.end.0).fold(0.0, f64::max);
        for (ours, column, tolerance) in [
            (outcome.metric("mean_jct_s").unwrap(), "mean_jct", "tolerance_jct"),
            (last_end_s, "makespan", "tolerance_makespan"),
        ] {
            let (theirs, tolerance) = (number(&case, column), number(&case, tolerance));
            // The file has milliseconds.
            errors.check(
                &format!("{name} {column}"),
                ours / theirs - 1.0,
                tolerance.max(1e-3 / theirs),
            );
        }
        let ends: Vec<&Row> = expected.iter().filter(|row| row["case"] == case["case"]).collect();
        assert_eq!(ends.len(), outcome.jobs.len(), "{name}");
        if number(&case, "tolerance_jct") == 0.0 {
            let off =
                |row: &&Row| outcome.jobs[number(row, "job") as usize].end.0 - number(row, "end");
            let worst_s = ends.iter().map(off).map(f64::abs).fold(0.0, f64::max);
            errors.check(&format!("{name} ends, in seconds"), worst_s, 1e-3);
        }
    }
    errors.finish();
}

/// On the paper's cluster, with the jobs that `cut` leaves.
fn run_paper(library: &Library, row: &Row, trace: &str, cut: impl Fn(&mut Workload)) -> Outcome {
    let mut settings = settings(trace, &row["policy"], [36; 3]);
    if !row["jobs_per_hour"].is_empty() {
        settings += &format!(" workload.arrival_scale={}", row["jobs_per_hour"]);
    }
    let (simulation, mut workload) = prepare(library, &settings);
    cut(Arc::make_mut(&mut workload));
    simulation.run(&workload, RunOptions::default()).unwrap()
}

fn published_hours(library: &Library, row: &Row) -> f64 {
    if row["metric"] == "mean_jct_h" {
        let outcome = run_paper(library, row, &row["trace"], |all| all.measured = Some(4000..5000));
        return outcome.metric("mean_jct_s").unwrap() / 3600.0;
    }
    assert_eq!(row["metric"], "makespan_h");
    let makespan_s = |seed: &str| {
        let cut = |all: &mut Workload| all.jobs.truncate(number(row, "jobs") as usize);
        let trace = row["trace"].replace('*', seed);
        run_paper(library, row, &trace, cut).metric("makespan_s").unwrap()
    };
    ["0", "1", "2"].map(makespan_s).iter().sum::<f64>() / 3.0 / 3600.0
}

/// Of the rows that have a tolerance: all those of FIFO, and every sixth of each other policy
/// that pairs no jobs. `GPUSWEEP_GAVEL_ROWS` picks those whose name holds it: all, if it is empty.
#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_gavel_published() {
    let (library, wanted) = (library(), std::env::var("GPUSWEEP_GAVEL_ROWS").ok());
    let mut rows = reference_rows("gavel/published.csv");
    rows.retain(|row| !row["tolerance"].is_empty());
    let mut errors = Errors::default();
    for series in rows.chunk_by(|a, b| (&a["trace"], &a["policy"]) == (&b["trace"], &b["policy"])) {
        for (index, row) in series.iter().enumerate() {
            let [trace, policy, rate, jobs] =
                ["trace", "policy", "jobs_per_hour", "jobs"].map(|column| &row[column]);
            let name = format!("{trace} {policy} at {rate}{jobs};");
            let is_sampled =
                policy.starts_with("fifo") || (index % 6 == 1 && !policy.ends_with("packed"));
            if wanted.as_ref().map_or(is_sampled, |wanted| name.contains(wanted)) {
                let error = published_hours(&library, row) / number(row, "value") - 1.0;
                errors.check(&name, error, number(row, "tolerance"));
            }
        }
    }
    errors.finish();
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_gavel_generator_gives_the_authors_jobs() {
    let library = library();
    let table = format!("workload.gavel.throughputs={TABLE}");
    let streams = [("single", "arrivals_per_hour=1"), ("multi", "arrivals_per_hour=1")]
        .map(|(name, more)| (name.to_owned(), 0, more));
    let batches = [0, 1, 2].map(|seed| (format!("static_{seed}"), seed, "gavel.static=true"));
    for (name, seed, more) in streams.into_iter().chain(batches) {
        let (_, theirs) = prepare(&library, &format!("workload.trace=paper_{name}.trace {table}"));
        let multi_gpu = name != "single";
        let (_, ours) = prepare(
            &library,
            &format!(
                "workload.generator=gavel workload.gavel.multi_gpu={multi_gpu} seed={seed} workload.{more}"
            ),
        );
        assert!(ours.jobs.len() >= theirs.jobs.len());
        for (our, their) in ours.jobs.iter().zip(&theirs.jobs) {
            assert_eq!(
                (&ours.model(our).name, our.gpus, our.iterations),
                (&theirs.model(their).name, their.gpus, their.iterations),
                "job {} of {name}",
                our.id
            );
            assert!((our.submit - their.submit).abs() < 1e-3, "{our:?} of {name}");
        }
    }
}
