//! Small schedules and their metrics, worked out by hand.

use std::sync::atomic::AtomicBool;

use gpusweep_sim::config::Settings;
use gpusweep_sim::{Registry, RunError, RunOptions, Status};

use crate::harness::{configure, given, jobs, run, schedule};

const ONE_NODE: &str = "cluster.nodes=1 cluster.gpus_per_node=4";

#[test]
fn the_overhead_modes_charge_at_different_times() {
    let workload = jobs(&[(0.0, 100.0, 4), (20.0, 30.0, 4)]);
    let under = |mode: &str| {
        schedule(&run(&workload, &format!("{ONE_NODE} policy=srtf overhead.mode={mode}")))
    };
    assert_eq!(under("none"), [(0.0, 130.0, 1), (20.0, 50.0, 0)]);
    assert_eq!(under("restart"), [(0.0, 140.0, 1), (20.0, 50.0, 0)]);
    assert_eq!(under("restart overhead.restart_s=3"), [(0.0, 133.0, 1), (20.0, 50.0, 0)]);
    // The first 20 s lose 10 to the round; the last stretch of each job is free.
    assert_eq!(under("every-round"), [(0.0, 140.0, 1), (20.0, 50.0, 0)]);
    assert_eq!(under("none overhead.iteration_factor=2"), [(0.0, 260.0, 1), (20.0, 80.0, 0)]);
}

#[test]
fn an_unpaid_restart_is_replaced_and_not_added_to() {
    let workload = jobs(&[(0.0, 100.0, 4), (20.0, 10.0, 4), (34.0, 6.0, 4)]);
    let outcome = run(&workload, &format!("{ONE_NODE} policy=srtf"));
    assert_eq!(schedule(&outcome)[0], (0.0, 130.0, 2));
    assert_eq!(outcome.jobs[0].run_s, 114.0);
}

#[test]
fn metrics_match_hand_calculation() {
    let workload = jobs(&[(100.0, 40.0, 3), (100.0, 20.0, 2), (110.0, 5.0, 1)]);
    let outcome = run(&workload, ONE_NODE);
    assert_eq!(schedule(&outcome), [(100.0, 140.0, 0), (140.0, 160.0, 0), (140.0, 145.0, 0)]);
    let expected = [
        ("jobs", 3.0),
        ("mean_jct_s", 45.0),
        ("p50_jct_s", 40.0),
        ("p99_jct_s", 60.0),
        ("makespan_s", 60.0),
        ("mean_wait_s", 70.0 / 3.0),
        ("max_wait_s", 40.0),
        ("gpu_allocation", 165.0 / 240.0),
        ("fragmented_gpus", 75.0 / 60.0),
        ("mean_slowdown", (1.0 + 3.0 + 3.5) / 3.0),
        ("mean_jct_small_s", 35.0),
        ("mean_wait_medium_s", 20.0),
        // The last job shares 4 GPUs with fewer than 3 others, so alone it would need its 5 s.
        ("max_finish_fairness", 7.0),
    ];
    for (name, value) in expected {
        assert_eq!(outcome.metric(name), Some(value), "{name}");
    }
    assert_eq!(outcome.metric("mean_jct_large_s"), None);
    let warmed = run(&workload, &format!("{ONE_NODE} metrics.warmup_jobs=1"));
    assert_eq!(
        (warmed.metric("mean_jct_s"), warmed.metric("makespan_s")),
        (Some(47.5), Some(60.0))
    );
}

#[test]
fn the_timeline_shows_the_state_after_each_round() {
    let workload = jobs(&[(100.0, 40.0, 3), (100.0, 20.0, 4)]);
    let mut options = RunOptions::default();
    options.timeline_s = Some(20.0);
    let simulation = configure(&Registry::builtin(), &workload, ONE_NODE).unwrap();
    let timeline = simulation.run(&workload, options).unwrap().timeline;
    let rows: Vec<_> = timeline
        .iter()
        .map(|at| {
            (
                at.time.0,
                at.busy_gpus,
                at.fragmented_gpus,
                at.free_gpus,
                at.waiting_jobs,
                at.running_jobs,
            )
        })
        .collect();
    assert_eq!(
        rows,
        [
            (100.0, 3, 1, 0, 1, 1),
            (120.0, 3, 1, 0, 1, 1),
            (140.0, 4, 0, 0, 0, 1),
            (160.0, 0, 0, 4, 0, 0)
        ]
    );

    let mut options = RunOptions::default();
    options.timeline_s = Some(1e-9);
    assert!(matches!(simulation.run(&workload, options), Err(RunError::OverLimit(_))));
}

#[test]
fn easy_backfills_only_what_leaves_the_head_on_time() {
    let mut workload =
        jobs(&[(0.0, 100.0, 2), (1.0, 50.0, 3), (2.0, 500.0, 2), (3.0, 500.0, 1), (4.0, 90.0, 1)]);
    let starts = |workload: &_| {
        run(workload, &format!("{ONE_NODE} policy=easy"))
            .jobs
            .iter()
            .map(|job| job.start.0)
            .collect::<Vec<_>>()
    };
    assert_eq!(starts(&workload), [0.0, 100.0, 150.0, 3.0, 4.0]);
    workload.jobs[4].requested_s = Some(200.0);
    assert_eq!(starts(&workload), [0.0, 100.0, 150.0, 3.0, 150.0]);
}

#[test]
fn easy_reserves_nodes_and_not_just_a_count() {
    // At 100 s five GPUs will be free, but the head needs all four of node 0, where the long job would go.
    let workload = jobs(&[(0.0, 100.0, 3), (0.0, 900.0, 3), (1.0, 50.0, 4), (2.0, 500.0, 1)]);
    let outcome = run(&workload, "cluster.nodes=2 cluster.gpus_per_node=4 policy=easy");
    assert_eq!((outcome.jobs[2].start.0, outcome.jobs[3].start.0), (100.0, 100.0));
}

#[test]
fn gandiva_takes_a_year_in_its_stride() {
    const YEAR_S: f64 = 365.0 * 86_400.0;
    let workload = jobs(&[(0.0, YEAR_S, 4), (3.0 * YEAR_S, 120.0, 4), (3.0 * YEAR_S, 65.0, 4)]);
    let simulation =
        configure(&Registry::builtin(), &workload, &format!("{ONE_NODE} policy=gandiva")).unwrap();
    let mut rounds = 0;
    let outcome = crate::harness::watch(&simulation, &workload, |event| {
        rounds += u32::from(event.job.is_none())
    });
    assert_eq!(
        outcome.jobs.iter().map(|job| job.jct_s()).collect::<Vec<_>>(),
        [YEAR_S, 180.0, 190.0]
    );
    assert_eq!(rounds, 7);
}

#[test]
fn a_restart_longer_than_a_turn_stalls_the_run() {
    let workload = jobs(&[(0.0, 1000.0, 4), (0.0, 1000.0, 4)]);
    let outcome = run(
        &workload,
        &format!("{ONE_NODE} policy=dlas dlas.limits=[5] dlas.promote=1 overhead.restart_s=60"),
    );
    let Status::Stalled(reason) = &outcome.status else { panic!("{:?}", outcome.status) };
    assert!(
        reason.starts_with("jobs 0, 1 are stuck") && reason.contains("no work was done"),
        "{reason}"
    );
    assert_eq!(
        (outcome.metric("unfinished_jobs"), outcome.metric("mean_jct_s")),
        (Some(2.0), None)
    );
}

#[test]
fn oversize_jobs_are_refused_dropped_or_clipped() {
    let workload = jobs(&[(0.0, 10.0, 2), (0.0, 10.0, 12)]);
    let cluster = "cluster.nodes=4 cluster.nodes_per_switch=2 cluster.gpus_per_node=4";
    let error = configure(&Registry::builtin(), &workload, cluster).err().unwrap();
    assert!(error.message.starts_with("job 1 needs 12 GPUs and does not fit the cluster (4 nodes of 4 GPUs, 2 per switch) under `yarn`"), "{error}");
    let sizes = |settings: &str| {
        let outcome = run(&workload, &format!("{cluster} {settings}"));
        (
            outcome.jobs.iter().map(|job| job.gpus).collect::<Vec<_>>(),
            outcome.metric("oversize_jobs").unwrap(),
        )
    };
    assert_eq!(sizes("workload.oversize=drop"), (vec![2], 1.0));
    assert_eq!(sizes("workload.oversize=clip"), (vec![2, 8], 1.0));
    assert_eq!(sizes("placement=count"), (vec![2, 12], 0.0));
}

#[test]
fn contradictory_settings_are_refused_with_their_key() {
    let workload = jobs(&[(0.0, 10.0, 1)]);
    for (settings, key) in [
        ("policy=gandiva overhead.mode=every-round", "overhead.mode"),
        ("policy=tiresias dlas.limits=[5,5]", "dlas.limits"),
        ("policy=dlas dlas.promote=0.1234567", "dlas.promote"),
        ("metrics.warmup_jobs=1", "metrics.warmup_jobs"),
        ("policy=fifi", "policy"),
        ("policy=antman cluster.nodes=1000000 cluster.gpus_per_node=64", "cluster.gpus_per_node"),
        ("cluster.cpus_per_node=1 workload.oversize=clip", "cluster.nodes"),
    ] {
        assert_eq!(
            configure(&Registry::builtin(), &workload, settings).err().unwrap().keys[0],
            key,
            "{settings}"
        );
    }
}

#[test]
fn a_run_reads_only_what_can_affect_it() {
    let everything = "seed=3 overhead.mode=none overhead.restart_s=4 antman.util_threshold=0.3 network.switch_gbps=1 workload.oversize=drop \
        cluster.cpus_per_node=99 cluster.nodes_per_switch=8";
    let hashed = |settings: &str| {
        let given = given(&format!("{everything} {settings}"));
        let mut settings = Settings::new(&given);
        Registry::builtin().configure(&mut settings, &jobs(&[(0.0, 10.0, 1)]).facts()).unwrap();
        let hashed = settings
            .used()
            .iter()
            .filter(|used| used.identity != gpusweep_sim::config::Identity::Default);
        let mut keys: Vec<&str> = hashed.map(|used| &*used.key).collect();
        keys.sort_unstable();
        keys.join(" ")
    };
    assert_eq!(hashed("policy=fifo"), "cluster.cpus_per_node");
    assert_eq!(hashed("policy=srtf placement=count"), "overhead.mode placement policy");
    assert_eq!(hashed("placement=random"), "cluster.cpus_per_node placement seed");
    assert_eq!(
        hashed("policy=antman placement=count"),
        "antman.util_threshold cluster.cpus_per_node policy seed"
    );
}

#[test]
fn a_cancelled_run_gives_no_outcome() {
    let (workload, cancel) = (jobs(&[(0.0, 10.0, 1)]), AtomicBool::new(true));
    let mut options = RunOptions::default();
    options.cancel = Some(&cancel);
    assert_eq!(
        configure(&Registry::builtin(), &workload, "").unwrap().run(&workload, options),
        Err(RunError::Cancelled)
    );
}
