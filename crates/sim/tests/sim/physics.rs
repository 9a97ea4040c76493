//! The network, CPUs, memory and speeds apply alike under every policy.

use gpusweep_sim::random::Stream;
use gpusweep_sim::{Priority, Registry, Request, Stages, Status, Workload};

use crate::harness::{configure, jobs, random_workload, run, schedule};

fn staged(rows: &[(f64, f64, u32)]) -> Workload {
    let mut workload = jobs(rows);
    let mut model = workload.models[0].clone();
    (model.stages, model.footprint) = (
        Some(Stages { load_ms: 500.0, gpu_ms: 100.0, network_ms: 400.0 }),
        crate::harness::model(&[100, 25], 30).footprint,
    );
    workload.models = [model].into();
    workload
}

fn policies() -> Vec<String> {
    let mut policies: Vec<String> = Registry::builtin()
        .policies()
        .filter(|def| def.runs_plain_jobs())
        .map(|def| format!("policy={}", def.name))
        .collect();
    policies.extend(
        ["gandiva", "dlas-gpu-pack"].map(|name| format!("policy={name} pack.shares=measured")),
    );
    policies
}

#[test]
fn the_network_slows_a_job_alike_under_every_policy() {
    // Node 0 exchanges 250 MB with the other, which adds 2 s to each iteration.
    let workload = staged(&[(0.0, 10.0, 4)]);
    for policy in policies() {
        let outcome = run(
            &workload,
            &format!("{policy} cluster.nodes=2 cluster.gpus_per_node=2 network.node_gbps=1"),
        );
        assert_eq!(outcome.jobs[0].run_s, 30.0, "{policy}");
    }
}

#[test]
fn no_policy_runs_two_jobs_on_the_cpus_or_the_memory_of_one() {
    let mut workload = staged(&[(0.0, 50.0, 1), (0.0, 50.0, 1)]);
    (workload.jobs[0].priority, workload.jobs[1].priority) =
        (Some(Priority::Guaranteed), Some(Priority::Opportunistic));
    for policy in policies() {
        for limit in ["cluster.cpus_per_node=3", "cluster.memory_gb=9"] {
            let outcome =
                run(&workload, &format!("{policy} cluster.nodes=1 muri.interval_s=0 {limit}"));
            // Slurm hears of an end a second later.
            let gap_s = if policy == "policy=slurm" { 51.0 } else { 50.0 };
            assert_eq!(
                (outcome.jobs[0].end - outcome.jobs[1].end).abs(),
                gap_s,
                "{policy} {limit}"
            );
        }
    }
}

#[test]
fn the_iteration_factor_scales_a_job_whole() {
    // A power of two scales every time exactly.
    let workload = random_workload(&mut Stream::new(1, "factor"), 40, &[1, 2, 4], true);
    let mut longer = workload.clone();
    for job in &mut longer.jobs {
        job.iterations *= 8.0;
    }
    for policy in ["muri-s", "muri-l", "antman", "fifo"] {
        let settings = format!("policy={policy} cluster.nodes=1");
        let scaled = run(&workload, &format!("{settings} overhead.iteration_factor=8"));
        assert_eq!(schedule(&scaled), schedule(&run(&longer, &settings)), "{policy}");
    }
}

#[test]
fn a_job_on_one_node_is_charged_all_its_memory() {
    let (registry, workload) = (Registry::builtin(), jobs(&[(0.0, 10.0, 8)]));
    let fits = |settings: &str| {
        configure(&registry, &workload, &format!("cluster.nodes=1 {settings}")).is_ok()
    };
    // Eight workers of 5 GB and eight servers of 6.8 GB.
    assert!(fits("cluster.memory_gb=94.4") && !fits("cluster.memory_gb=94.3"));
    assert!(fits("cluster.memory_gb=5 workload.demand=tiresias"));
    assert!(fits("cluster.memory_gb=8 workload.memory_gb_per_gpu=1"));
    assert!(!fits("cluster.memory_gb=8 workload.memory_gb_per_gpu=1.1"));
    assert!(fits("cluster.cpus_per_node=4 workload.cpus_per_gpu=0.5"));
    assert!(!fits("cluster.cpus_per_node=99 workload.cpus_per_gpu=1 workload.demand=tiresias"));
}

#[test]
fn what_a_trace_states_comes_before_the_amounts_per_gpu() {
    let mut workload = jobs(&[(0.0, 10.0, 1); 3]);
    workload.requests =
        [Request::default(), Request { cpu_thousandths: Some(500), ..Request::default() }].into();
    workload.jobs[1].request = 1;
    let outcome =
        run(&workload, "cluster.nodes=1 cluster.cpus_per_node=4 workload.cpus_per_gpu=3.5");
    assert_eq!(schedule(&outcome), [(0.0, 10.0, 0), (0.0, 10.0, 0), (10.0, 20.0, 0)]);
}

#[test]
fn groups_have_their_types_speeds_and_prices() {
    let mut workload = jobs(&[(0.0, 100.0, 2), (0.0, 100.0, 2), (0.0, 100.0, 2)]);
    workload.requests =
        [Request::default(), Request { gpu_types: vec!["a100".into()], ..Request::default() }]
            .into();
    workload.jobs[1].request = 1;
    let cluster = "cluster.gpus_per_node=2 cluster.groups.new.nodes=1 cluster.groups.new.gpu_type=a100 cluster.groups.new.speed=4 \
        cluster.groups.old.nodes=1 cluster.groups.new.price_per_hour=360 cluster.price_per_node_hour=36";
    // The second job waits for its type, while the third is let by to the slower group.
    let outcome = run(&workload, &format!("policy=fjf {cluster}"));
    assert_eq!(schedule(&outcome), [(0.0, 25.0, 0), (25.0, 50.0, 0), (0.0, 100.0, 0)]);
    assert_eq!(outcome.metric("cost"), Some(11.0));
    let error = configure(&Registry::builtin(), &workload, "").err().unwrap();
    assert!(
        error.message.starts_with("job 1 needs 2 GPUs of type a100 and does not fit"),
        "{error}"
    );
}

#[test]
fn fractions_fill_a_gpu_before_they_take_another() {
    let mut workload = jobs(&[(0.0, 10.0, 1); 5]);
    workload.requests =
        [Request::default(), Request { gpu_share: 400, ..Request::default() }].into();
    for job in [0, 1, 3, 4] {
        workload.jobs[job].request = 1;
    }
    let outcome = run(&workload, "cluster.nodes=1 cluster.gpus_per_node=2");
    assert_eq!(
        outcome.jobs.iter().map(|job| job.start.0).collect::<Vec<_>>(),
        [0.0, 0.0, 0.0, 10.0, 10.0]
    );
    assert_eq!(outcome.metric("gpu_allocation"), Some(0.75));
}

#[test]
fn an_unlucky_draw_does_not_stall_a_run() {
    // Only two workers and two servers on each node fit.
    let workload = jobs(&[(0.0, 10.0, 8)]);
    for seed in 0..50 {
        let outcome = run(
            &workload,
            &format!("placement=random seed={seed} cluster.nodes=4 cluster.cpus_per_node=12"),
        );
        assert_eq!(outcome.status, Status::Ok);
    }
}

#[test]
fn a_run_waits_for_nodes_that_boot_however_many_rounds_pass() {
    let settings = "policy=themis themis.lease_s=5 autoscaler.menu=[a] autoscaler.types.a.gpus=8 \
        autoscaler.types.a.price_per_hour=1 autoscaler.types.a.boot_delay_s=100000";
    assert_eq!(schedule(&run(&jobs(&[(0.0, 10.0, 1)]), settings)), [(100_000.0, 100_010.0, 0)]);
}

#[test]
fn the_cheaper_of_two_equal_types_is_rented_whatever_their_names() {
    let cost = |dear: &str| {
        let settings = format!(
            "autoscaler.menu=[{dear},m] autoscaler.types.m.gpus=8 autoscaler.types.m.price_per_hour=1 \
             autoscaler.types.{dear}.gpus=8 autoscaler.types.{dear}.price_per_hour=2"
        );
        run(&jobs(&[(0.0, 3600.0, 8)]), &settings).metric("cost")
    };
    assert_eq!([cost("a"), cost("z")], [Some(1.0); 2]);
}
