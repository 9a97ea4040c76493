//! Runs on rented nodes, worked out by hand.

use gpusweep_sim::placement::{Demand, Layout, Placement, PlacementDef, PlacementPlan};
use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep_sim::{Outcome, Registry, Round, Status, What, Workload, cluster::Cluster};

use crate::harness::{configure, jobs, schedule, watch};
use crate::spelt_out;

/// A small node costs 1 a second, and a large one 10.
const TYPES: &str = "@menu=[large] %large.gpus=8 %large.price_per_hour=36000 %large.boot_delay_s=100 \
    %small.gpus=1 %small.price_per_hour=3600 %small.boot_delay_s=20";

struct Run {
    outcome: Outcome,
    /// Such as `5:+0large` for a launch and `400:-0` for a termination.
    fleet: String,
    rounds: usize,
}

fn run_in(registry: &Registry, workload: &Workload, settings: &str) -> Run {
    let simulation = configure(registry, workload, &spelt_out(&format!("{TYPES} {settings}")));
    let (mut fleet, mut rounds) = (Vec::new(), 0);
    let outcome = watch(&simulation.unwrap(), workload, |event| match event.what {
        What::NodeLaunched { node, instance_type } => {
            fleet.push(format!("{}:+{}{instance_type}", event.time.0, node.0));
        }
        What::NodeTerminated { node } => fleet.push(format!("{}:-{}", event.time.0, node.0)),
        What::RoundEnds => rounds += 1,
        _ => {}
    });
    Run { outcome, fleet: fleet.join(" "), rounds }
}

fn run(rows: &[(f64, f64, u32)], settings: &str) -> Run {
    run_in(&Registry::builtin(), &jobs(rows), settings)
}

impl Run {
    fn starts(&self) -> Vec<f64> {
        self.outcome.jobs.iter().map(|job| job.start.0).collect()
    }

    #[track_caller]
    fn assert_metrics(&self, expected: &[(&str, f64)]) {
        for &(name, value) in expected {
            let ours = self.outcome.metric(name).unwrap_or(f64::NAN);
            assert!((ours - value).abs() <= 1e-12 * value, "{name} is {ours}, not {value}");
        }
    }
}

#[test]
fn a_node_is_launched_at_a_tick_boots_works_idles_and_is_terminated() {
    for placement in ["yarn", "count"] {
        let run = run(&[(3.0, 51.0, 4), (1001.0, 20.0, 8)], &format!("placement={placement}"));
        assert_eq!(run.fleet, "5:+0large 460:-0 1005:+1large");
        assert_eq!(schedule(&run.outcome), [(105.0, 156.0, 0), (1105.0, 1125.0, 0)]);
        run.assert_metrics(&[
            ("cost", 5750.0),
            ("cost_boot", 2000.0),
            ("cost_busy", 710.0),
            ("cost_idle", 3040.0),
            ("cost_per_job", 2875.0),
            ("node_hours", 575.0 / 3600.0),
            ("gpu_hours_billed", 8.0 * 575.0 / 3600.0),
            ("gpu_hours_allocated", 364.0 / 3600.0),
            ("cost_per_gpu_hour", 5750.0 * 3600.0 / 364.0),
            ("gpu_allocation", 364.0 / (8.0 * 375.0)),
            ("launches", 2.0),
            ("terminations", 1.0),
            ("unused_nodes", 0.0),
            ("peak_nodes", 1.0),
            ("at_limit_s", 0.0),
        ]);
    }
}

#[test]
fn a_fixed_cluster_costs_its_nodes_for_the_makespan() {
    let rows = [(3.0, 50.0, 4), (1003.0, 800.0, 8)];
    let priced = run(&rows, "@menu=[] cluster.nodes=3 cluster.price_per_node_hour=2.5");
    priced.assert_metrics(&[("cost", 3.75), ("gpu_hours_billed", 12.0), ("peak_nodes", 3.0)]);
    assert_eq!((priced.fleet.as_str(), priced.outcome.metric("launches")), ("", None));
    assert_eq!(run(&rows, "@menu=[]").outcome.metric("cost"), None);
}

#[test]
fn each_type_has_its_own_bill_with_its_least_billed_time() {
    let rows = [(0.0, 200.0, 8), (0.0, 10.0, 1)];
    let run = run(&rows, "policy=fjf @menu=[small,large] @idle_timeout_s=0 %small.min_billed_s=60");
    assert_eq!(run.fleet, "0:+0large 0:+1small 30:-1 300:-0");
    let of = |group: &str, metric: &str| {
        let mut all = run.outcome.breakdowns.iter();
        all.find(|b| (b.by, &*b.group, b.metric) == ("instance_type", group, metric)).unwrap().value
    };
    assert_eq!(["cost_boot", "cost_busy", "cost_idle"].map(|m| of("small", m)), [20.0, 10.0, 30.0]);
    assert_eq!((of("small", "node_hours"), of("large", "cost")), (1.0 / 60.0, 3000.0));
    run.assert_metrics(&[("cost", 3060.0), ("peak_nodes", 2.0)]);
}

#[test]
fn the_placement_decides_how_a_job_is_cut_into_bundles() {
    let fleet = |placement: &str, gpus| {
        run(&[(0.0, 1.0, gpus)], &format!("@menu=[small,large] placement={placement}")).fleet
    };
    assert_eq!(fleet("yarn", 2), "0:+0large");
    assert_eq!(fleet("random", 2), "0:+0small 0:+1small");
    assert_eq!(fleet("yarn", 17), "0:+0large 0:+1large 0:+2small");
    assert_eq!(fleet("count", 10), "0:+0large 0:+1small 0:+2small");
}

#[test]
fn cpus_bind_on_the_types_that_lack_them() {
    let settings =
        "@menu=[lean,large] %large.cpus=48 %lean.gpus=2 %lean.cpus=4 %lean.price_per_hour=1";
    assert_eq!(run(&[(0.0, 1.0, 1)], settings).fleet, "0:+0lean");
    assert_eq!(run(&[(0.0, 1.0, 2)], settings).fleet, "0:+0large");
}

#[test]
fn the_early_nodes_of_a_gang_are_spared() {
    let mixed = run(&[(0.0, 10.0, 9)], "@menu=[small,large] @idle_timeout_s=1");
    assert_eq!((mixed.starts(), mixed.fleet.as_str()), (vec![100.0], "0:+0large 0:+1small"));

    let throttled = run(&[(0.0, 10.0, 96)], "@idle_timeout_s=1 @upscaling_speed=1");
    assert_eq!(throttled.starts(), [300.0]);
    throttled.assert_metrics(&[("launches", 12.0), ("terminations", 0.0)]);
}

#[test]
fn nothing_is_bought_for_part_of_a_gang_nor_for_jobs_held_up_behind_it() {
    let rows = [(0.0, 1000.0, 16), (200.0, 10.0, 16), (200.0, 10.0, 8)];
    let fifo = run(&rows, "@max_workers=3");
    assert_eq!(fifo.fleet, "0:+0large 0:+1large 1100:+2large");
    fifo.assert_metrics(&[("unused_nodes", 1.0), ("at_limit_s", 20.0)]);
    assert_eq!(run(&rows, "@max_workers=3 policy=fjf").starts(), [100.0, 1100.0, 300.0]);
}

#[test]
fn the_longest_idle_then_the_newest_node_goes_first_and_the_minimum_stays() {
    let rows = [(0.0, 11.0, 8), (0.0, 12.0, 8), (0.0, 12.0, 8), (5000.0, 1.0, 8)];
    let run = run(&rows, "%large.min_workers=1");
    assert_eq!(run.fleet, "0:+0large 0:+1large 0:+2large 415:-0 415:-2");
    assert_eq!(run.starts()[3], 5000.0);
}

#[test]
fn small_nodes_that_fill_the_limit_make_way_for_a_large_job() {
    let rows = [(0.0, 10.0, 1), (0.0, 10.0, 1), (25.0, 10.0, 8), (25.0, 10.0, 1), (25.0, 10.0, 1)];
    for policy in ["fifo", "easy"] {
        let run = run(&rows, &format!("policy={policy} @menu=[small,large] @max_workers=2"));
        assert_eq!((&run.outcome.status, run.starts()[2]), (&Status::Ok, 435.0), "{policy}");
    }
}

#[test]
fn a_small_job_is_found_behind_a_long_queue_for_a_type_at_its_limit() {
    let rows = [vec![(0.0, 50.0, 8); 200], vec![(500.0, 10.0, 1)]].concat();
    let run = run(&rows, "policy=fjf @menu=[small,large] %large.max_workers=1");
    assert_eq!((run.starts()[200], run.fleet.as_str()), (520.0, "0:+0large 500:+1small 830:-1"));
}

#[test]
fn a_lone_gang_gets_large_nodes_where_small_ones_would_pass_the_limit() {
    let run = run(&[(0.0, 1.0, 10)], "placement=count @menu=[small,large] @max_workers=2");
    assert_eq!(run.fleet, "0:+0large 0:+1large");
}

#[test]
fn a_preempted_job_is_demand_too() {
    let run = run(&[(0.0, 1000.0, 8), (200.0, 500.0, 8)], "policy=srtf overhead.mode=none");
    assert_eq!(run.fleet, "0:+0large 200:+1large 1000:-0");
    assert_eq!(schedule(&run.outcome), [(100.0, 1200.0, 1), (200.0, 700.0, 0)]);
}

#[test]
fn ticks_that_can_change_nothing_hold_no_round() {
    let year_s = 365.0 * 86_400.0;
    let rows = [(0.0, year_s, 8), (7.0, 1.0, 8), (3.0 * year_s, 1.0, 8)];
    for settings in ["", "@max_workers=1", "%large.min_workers=2"] {
        assert!(run(&rows, settings).rounds <= 16, "{settings}");
    }
}

#[test]
fn the_policy_is_not_called_for_a_tick_and_keeps_its_timer() {
    /// Starts jobs only at the multiples of 1000 s.
    struct Hourglass(Vec<gpusweep_sim::JobId>);
    impl Policy for Hourglass {
        fn schedule(&mut self, round: &mut Round) {
            let now = round.now().0;
            assert!([3.0, 105.0, 1000.0, 1001.0].contains(&now), "called at {now}");
            self.0.extend(round.arrivals());
            self.0.retain(|&job| now % 1000.0 != 0.0 || !round.place(job));
            round.wake_at(round.now() + (1000.0 - now % 1000.0));
        }
    }
    static HOURGLASS: PolicyDef =
        PolicyDef::new("hourglass", "", |_, _| Ok(PolicyPlan::new(|_| Hourglass(Vec::new()))));
    let mut registry = Registry::builtin();
    registry.add_policy(&HOURGLASS).unwrap();
    let run = run_in(&registry, &jobs(&[(3.0, 1.0, 8)]), "policy=hourglass");
    assert_eq!((run.starts(), run.fleet.as_str()), (vec![1000.0], "5:+0large"));
}

#[test]
fn a_placement_that_disagrees_with_the_planner_stalls_the_run() {
    struct Never;
    impl Placement for Never {
        fn place(&mut self, _: &Demand, _: &Cluster, _: &mut Layout) -> bool {
            false
        }
    }
    static NEVER: PlacementDef =
        PlacementDef::new("never", "", |_| Ok(PlacementPlan::new(|| Never)));
    let mut registry = Registry::builtin();
    registry.add_placement(&NEVER).unwrap();
    let run = run_in(&registry, &jobs(&[(0.0, 1.0, 8)]), "placement=never");
    assert!(matches!(&run.outcome.status, Status::Stalled(why) if why.starts_with("jobs 0 ")));
    assert_eq!((run.fleet.as_str(), run.outcome.metric("cost")), ("0:+0large", None));
    assert!(run.rounds < 10);
}
