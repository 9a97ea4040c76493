//! Schedules and figures on clusters of several groups, worked out by hand.

use gpusweep_sim::{Outcome, Priority, Registry, Request, Workload};

use crate::harness::{configure, jobs, run};

/// One node of 2 GPUs at speed 4, then one of 4.
const TWO: &str = "cluster.groups.new.nodes=1 cluster.groups.new.gpus=2 cluster.groups.new.speed=4 \
    cluster.groups.old.nodes=1 cluster.groups.old.gpus=4";

/// Work costs 1.5 on `a`, and 1 on `b`.
const MENU: &str = "policy=fjf autoscaler.menu=[a,b] autoscaler.idle_timeout_s=0 \
    autoscaler.types.a.gpus=2 autoscaler.types.a.price_per_hour=108 \
    autoscaler.types.b.gpus=2 autoscaler.types.b.price_per_hour=144 autoscaler.types.b.speed=2";

fn of_type(name: &str) -> Request {
    Request { gpu_types: vec![name.into()], ..Request::default() }
}

fn cpus(count: u64) -> Request {
    Request { worker_gpus: 0, cpu_thousandths: Some(count * 1000), ..Request::default() }
}

/// From each job's submit time, duration, GPUs and request. All are guaranteed.
fn asking(rows: &[(f64, f64, u32, Request)]) -> Workload {
    let mut workload = jobs(&Vec::from_iter(rows.iter().map(|row| (row.0, row.1, row.2))));
    let requests = rows.iter().map(|row| row.3.clone());
    workload.requests = [Request::default()].into_iter().chain(requests).collect();
    for (request, job) in (1..).zip(&mut workload.jobs) {
        (job.request, job.priority) = (request, Some(Priority::Guaranteed));
    }
    workload
}

fn times(outcome: &Outcome) -> Vec<(f64, f64)> {
    outcome.jobs.iter().map(|job| (job.start.0, job.end.0)).collect()
}

fn by_group(outcome: &Outcome, metric: &str) -> Vec<f64> {
    let rows = outcome.breakdowns.iter().filter(|row| row.by == "group" && row.metric == metric);
    rows.map(|row| row.value).collect()
}

#[test]
fn each_group_has_its_allocation_waits_and_cost() {
    let any = Request::default;
    let workload =
        asking(&[(0.0, 100.0, 2, any()), (0.0, 100.0, 2, of_type("new")), (0.0, 100.0, 1, any())]);
    let prices = "cluster.groups.new.price_per_hour=360 cluster.groups.old.price_per_hour=36";
    let outcome = run(&workload, &format!("policy=fjf {TWO} {prices}"));
    assert_eq!(times(&outcome), [(0.0, 25.0), (25.0, 50.0), (0.0, 100.0)]);
    assert_eq!(by_group(&outcome, "gpu_allocation"), [0.5, 0.25]);
    assert_eq!(by_group(&outcome, "mean_gpus"), [2.0, 4.0]);
    assert_eq!(by_group(&outcome, "jobs"), [2.0, 1.0]);
    assert_eq!(by_group(&outcome, "mean_wait_s"), [12.5, 0.0]);
    assert_eq!(by_group(&outcome, "cost"), [10.0, 1.0]);

    let alone = run(&jobs(&[(0.0, 100.0, 2)]), "cluster.groups.old.nodes=1");
    assert_eq!(by_group(&alone, "gpu_allocation"), [0.25]);
    assert!(run(&jobs(&[(0.0, 100.0, 2)]), "").breakdowns.is_empty());
}

#[test]
fn the_policies_with_their_own_placement_heed_types_and_speeds() {
    let any = Request::default;
    let workload =
        asking(&[(0.0, 80.0, 2, of_type("old")), (0.0, 80.0, 2, any()), (0.0, 80.0, 2, any())]);
    for policy in ["gandiva", "fair-share", "antman antman.utilization=fixed"] {
        let outcome = run(&workload, &format!("policy={policy} {TWO}"));
        assert_eq!(times(&outcome), [(0.0, 80.0), (0.0, 20.0), (0.0, 80.0)], "{policy}");
    }
}

#[test]
fn a_job_without_gpus_waits_for_cpus_under_each_of_them() {
    let workload =
        asking(&[(0.0, 100.0, 0, cpus(6)), (10.0, 50.0, 0, cpus(6)), (20.0, 30.0, 0, cpus(2))]);
    for policy in ["gandiva", "fair-share", "antman antman.utilization=fixed", "multi-dlas-gpu"] {
        let outcome =
            run(&workload, &format!("policy={policy} cluster.nodes=1 cluster.cpus_per_node=8"));
        assert_eq!(times(&outcome), [(0.0, 100.0), (100.0, 150.0), (20.0, 50.0)], "{policy}");
    }
}

#[test]
fn fair_share_moves_a_waiting_job_to_a_group_that_has_emptied() {
    // The last job is sent to `new`, which has less demand for its speed, but `old` is free first.
    let rows = [
        (0.0, 4000.0, 2, of_type("new")),
        (0.0, 100.0, 4, of_type("old")),
        (1.0, 50.0, 2, Request::default()),
    ];
    let outcome = run(&asking(&rows), &format!("policy=fair-share fair_share.users=1 {TWO}"));
    assert_eq!(times(&outcome), [(0.0, 1000.0), (0.0, 100.0), (100.0, 150.0)]);
}

#[test]
fn a_cap_of_fair_share_holds_across_groups_and_pools_are_refused() {
    let workload = asking(&[(0.0, 400.0, 2, of_type("new")), (0.0, 50.0, 2, of_type("old"))]);
    let settings = format!("policy=fair-share fair_share.classes.all.cap_gpus=3 {TWO}");
    assert_eq!(times(&run(&workload, &settings)), [(0.0, 100.0), (100.0, 150.0)]);
    let pooled = format!("{settings} fair_share.pools.a.nodes=1");
    let error = configure(&Registry::builtin(), &workload, &pooled).err().unwrap();
    assert!(error.message.starts_with("pools divide equal nodes"), "{error}");
}

#[test]
fn the_autoscaler_rents_the_cheapest_work_that_a_job_accepts() {
    let alone = |request| run(&asking(&[(0.0, 100.0, 2, request)]), MENU);
    let (any, typed) = (alone(Request::default()), alone(of_type("a")));
    assert_eq!((times(&any), by_group(&any, "cost")), (vec![(0.0, 50.0)], vec![0.0, 2.0]));
    assert_eq!((times(&typed), by_group(&typed, "cost")), (vec![(0.0, 100.0)], vec![3.0, 0.0]));
}

#[test]
fn it_fills_the_nodes_that_it_has_and_turns_to_a_dearer_group_at_a_limit() {
    let rows = [(0.0, 100.0, 1, of_type("a")), (10.0, 20.0, 1, Request::default())];
    let outcome = run(&asking(&rows), MENU);
    assert_eq!(
        (times(&outcome), outcome.metric("launches")),
        (vec![(0.0, 100.0), (10.0, 30.0)], Some(1.0))
    );
    let limited = format!("{MENU} autoscaler.types.b.max_workers=1");
    assert_eq!(times(&run(&jobs(&[(0.0, 100.0, 4)]), &limited)), [(0.0, 100.0)]);
}

#[test]
fn it_rents_for_fractions_and_for_jobs_without_gpus() {
    let menu = "policy=fjf autoscaler.menu=[cpu,gpu] autoscaler.types.cpu.cpus=16 autoscaler.types.cpu.price_per_hour=1 \
        autoscaler.types.gpu.gpus=1 autoscaler.types.gpu.cpus=8 autoscaler.types.gpu.price_per_hour=9";
    let third = || (0.0, 100.0, 1, Request { gpu_share: 333, ..Request::default() });
    let outcome = run(&asking(&[third(), third(), third(), (0.0, 100.0, 0, cpus(16))]), menu);
    assert_eq!((times(&outcome), outcome.metric("launches")), (vec![(0.0, 100.0); 4], Some(2.0)));
}

#[test]
fn a_job_that_fits_nowhere_is_named_with_its_request() {
    let message = |gpus, request| {
        let settings = format!("{TWO} cluster.cpus_per_node=32");
        configure(&Registry::builtin(), &asking(&[(0.0, 1.0, gpus, request)]), &settings)
            .err()
            .unwrap()
            .message
    };
    assert!(
        message(0, cpus(40))
            .starts_with("job 0 needs 0 GPUs with 40 CPUs on one node and does not fit")
    );
    let pod = message(8, Request { worker_gpus: 4, ..of_type("new") });
    assert!(
        pod.starts_with("job 0 needs 8 GPUs of type new (2 workers, each with 4 GPUs)"),
        "{pod}"
    );
    assert!(pod.contains("`workload.requests`"), "{pod}");
}
