//! The generator has the documented distributions, and the same bits for ever.

use gpusweep_sim::Workload;
use gpusweep_sim::config::Settings;
use gpusweep_workload::{configure, summarise};

use crate::{Folder, given, lines};

fn digest(workload: &Workload) -> String {
    let mut hasher = blake3::Hasher::new();
    for job in &workload.jobs {
        let model = workload.model(job);
        let stages = model.stages.unwrap();
        let times = [stages.load_ms, stages.gpu_ms, stages.network_ms, model.restart_s];
        let work = [job.submit.0, job.iterations, model.iteration_ms, f64::from(job.gpus)];
        for number in work.into_iter().chain(times) {
            hasher.update(&number.to_le_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

/// A change here needs a new model version of the generator or of the catalog.
#[test]
fn golden_digests() {
    let digests =
        ["", "seed=1; jobs=5", "seed=7; jobs=20000; arrivals_per_hour=2.5", "sample_jobs=10"]
            .map(|set| digest(&Folder::new().point(set).workload));
    assert_eq!(
        digests,
        ["182c89b5d07fde52", "8acf13bbe6948024", "df9c4160f28e0282", "0d198c88a53edde0"]
    );
}

#[test]
fn a_long_workload_has_the_documented_figures() {
    let library = Folder::new().library();
    let summary = summarise(&mut Settings::new(&given("jobs=400000")), &library).unwrap();
    let near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 0.04;
    let percents = [(1, 52.0), (2, 12.0), (4, 15.0), (8, 16.0), (16, 4.0), (32, 1.0)];
    assert_eq!(summary.sizes.len(), percents.len());
    assert!(
        percents.iter().all(|(gpus, percent)| near(summary.sizes[gpus] as f64, percent * 4000.0))
    );
    let durations = summary.duration_s.unwrap();
    assert!(durations.min >= 300.0 && durations.max < 43_202.0, "{durations:?}");
    assert!(near(durations.mean, 3600.0) && near(durations.p50, 1022.0), "{durations:?}");
    assert!(near(summary.offered_gpus.unwrap(), 0.9 * 64.0), "{summary:?}");
    assert_eq!(
        configure(&mut Settings::new(&[]), &library).unwrap().offered_gpus(),
        Some(0.9 * 64.0)
    );
}

#[test]
fn the_default_load_varies_by_about_a_tenth_between_seeds() {
    let library = Folder::new().library();
    let squared_error = |seed| {
        let summary = summarise(&mut Settings::new(&given(&format!("seed={seed}"))), &library);
        (summary.unwrap().offered_gpus.unwrap() / 57.6 - 1.0).powi(2)
    };
    let deviation = ((0..200).map(squared_error).sum::<f64>() / 200.0).sqrt();
    assert!((0.08..0.13).contains(&deviation), "{deviation}");
}

#[test]
fn each_parameter_changes_its_own_concern_only() {
    let folder = Folder::new();
    let jobs = |set| lines(&folder.point(set).workload);
    let all = jobs("jobs=200");
    assert_eq!(jobs("jobs=50"), all[..50]);
    assert!(all.windows(5).any(|window| window == jobs("jobs=200; sample_jobs=5")));
    let (slow, fast) = (folder.point("").workload, folder.point("arrivals_per_hour=32").workload);
    for (slow, fast) in slow.jobs.iter().zip(&fast.jobs) {
        assert_eq!(
            (slow.submit.0 / 2.0, slow.iterations, slow.gpus),
            (fast.submit.0, fast.iterations, fast.gpus)
        );
        assert_eq!((slow.user, slow.priority), (None, None));
    }
}

/// `point` compares the facts with the jobs.
#[test]
fn tiny_workloads_know_their_sizes_without_being_generated() {
    let folder = Folder::new();
    for seed in 0..100 {
        let set = format!("seed={seed}; jobs={}; sample_jobs={}", 1 + seed, 1 + seed / 3);
        assert_eq!(folder.point(&set).workload.jobs.len(), 1 + seed / 3);
    }
}
