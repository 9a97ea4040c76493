//! The generator has the documented distributions, and the same bits for ever.

use std::collections::BTreeSet;

use gpusweep_sim::Workload;
use gpusweep_sim::config::Settings;
use gpusweep_workload::{configure, summarise};

use crate::{Folder, given, lines, measured};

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
    let digests = ["", "seed=1; jobs=5; load=0.8; jitter_s=60"]
        .map(|set| digest(&Folder::new().point(set).workload));
    assert_eq!(digests, ["f6c5470f2943984e", "945d4ee42676f662"]);
}

#[test]
fn a_cold_start_has_the_jobs_of_the_first_release() {
    let digests = [
        "arrivals_per_hour=16",
        "arrivals_per_hour=16; seed=1; jobs=5",
        "arrivals_per_hour=2.5; seed=7; jobs=20000",
        "arrivals_per_hour=16; sample_jobs=10",
    ]
    .map(|set| digest(&Folder::new().point(&format!("cold_start=true; {set}")).workload));
    assert_eq!(
        digests,
        ["182c89b5d07fde52", "8acf13bbe6948024", "df9c4160f28e0282", "0d198c88a53edde0"]
    );
}

#[test]
fn a_long_workload_has_the_documented_figures() {
    let library = Folder::new().library();
    let summary = summarise(&mut Settings::new(&given("jobs=400000")), &library, 64).unwrap();
    let near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 0.04;
    let percents = [(1, 52.0), (2, 12.0), (4, 15.0), (8, 16.0), (16, 4.0), (32, 1.0)];
    assert_eq!(summary.sizes.len(), percents.len());
    assert!(
        percents.iter().all(|(gpus, percent)| near(summary.sizes[gpus] as f64, percent * 4000.0))
    );
    let durations = summary.duration_s.unwrap();
    assert!(durations.min >= 300.0 && durations.max < 43_202.0, "{durations:?}");
    assert!(near(durations.mean, 3600.0) && near(durations.p50, 1022.0), "{durations:?}");
    assert!(near(summary.offered_gpus.unwrap(), 36.0), "{summary:?}");
    assert_eq!(configure(&mut Settings::new(&[]), &library).unwrap().offered_gpus(), Some(36.0));
}

#[test]
fn the_default_load_varies_by_about_a_tenth_between_seeds() {
    let library = Folder::new().library();
    let squared_error = |seed| {
        let summary = summarise(&mut Settings::new(&given(&format!("seed={seed}"))), &library, 64);
        (summary.unwrap().offered_gpus.unwrap() / 36.0 - 1.0).powi(2)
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
    let (slow, fast) = (folder.point("").workload, folder.point("arrivals_per_hour=20").workload);
    for (slow, fast) in measured(&slow).iter().zip(measured(&fast)) {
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
        for start in ["cold_start=true", "lead_s=0", "lead_s=5000", ""] {
            let workload = folder.point(&format!("{set}; {start}")).workload;
            assert_eq!(measured(&workload).len(), 1 + seed / 3);
        }
    }
}

#[test]
fn the_stream_runs_for_a_fixed_time_around_the_measured_jobs() {
    let folder = Folder::new();
    for (rate, per_hour) in [("", 10.0), ("arrival_scale=4", 40.0), ("load=4.5", 80.0)] {
        let workload = folder.point(rate).workload;
        let window = workload.measured.clone().unwrap();
        let hours = |at: usize| workload.jobs[at].submit.0 / 3600.0;
        assert_eq!((window.len(), hours(window.start)), (1000, 0.0));
        let after = hours(workload.jobs.len() - 1) - hours(window.end - 1);
        for lead in [-hours(0), after] {
            assert!((199.0..200.0).contains(&lead), "{rate}: {lead}");
        }
        for jobs in [window.start, workload.jobs.len() - window.end] {
            assert!((jobs as f64 / (200.0 * per_hour) - 1.0).abs() < 0.1, "{rate}: {jobs}");
        }
        let ids: BTreeSet<u32> = workload.jobs.iter().map(|job| job.id).collect();
        assert_eq!(ids.len(), workload.jobs.len());
    }
}

#[test]
fn the_leads_change_no_measured_job() {
    let folder = Folder::new();
    let workload = |set| folder.point(set).workload;
    assert_eq!(measured(&workload("")), workload("cold_start=true").jobs);
    let lead_in = |set| {
        let workload = workload(set);
        workload.jobs[..workload.measured.as_ref().unwrap().start].to_vec()
    };
    assert!(lead_in("lead_s=900000").ends_with(&lead_in("")));
    assert_eq!(workload("sample_jobs=10").jobs, workload("").jobs);
}

#[test]
fn leads_of_too_many_jobs_are_refused_at_once() {
    let folder = Folder::new();
    let error = folder.try_point("arrivals_per_hour=1e9", Default::default()).unwrap_err();
    assert!(error.message.contains("limit is 50000000"), "{error}");
    assert_eq!(folder.point("arrivals_per_hour=1e9; cold_start=true").workload.jobs.len(), 1000);
}
