//! Plans worked out by hand.

use gpusweep_sim::autoscaler::{
    Amounts, Gang, InstanceType, Node, PlanError, Planner, Scoring, Shortfall, TieBreak, residual,
};

use crate::amounts;

const WORKER: &str = "CPU=8 GPU=1";
const GPU8: &str = "CPU=64 GPU=8";

/// Each type is limited to 10 nodes.
fn planner_of(types: &[(&str, &str)]) -> Planner {
    Planner::new(
        types.iter().map(|(name, has)| InstanceType::new(name, amounts(has), 10)).collect(),
    )
}

fn planner() -> Planner {
    planner_of(&[("cpu16", "CPU=16"), ("gpu1", WORKER), ("gpu8", GPU8)])
}

fn gang(bundle: &str, count: usize) -> Gang {
    Gang::new(vec![amounts(bundle); count])
}

fn singles(bundle: &str, count: usize) -> Vec<Gang> {
    vec![gang(bundle, 1); count]
}

fn running(name: &str, free: &str) -> Node {
    Node::Running { instance_type: name.into(), free: amounts(free) }
}

fn booting(name: &str) -> Node {
    Node::Booting { instance_type: name.into() }
}

fn classic(capacity: &str, workers: usize) -> (f64, f64) {
    let score = Scoring::Classic.score(&amounts(capacity), &vec![amounts(WORKER); workers]);
    score.unwrap().map(|score| (score.smallest, score.mean)).unwrap()
}

#[test]
fn the_first_bundle_spoils_the_larger_node() {
    let nodes = ["GPU=4", "GPU=2"].map(amounts);
    assert_eq!(residual(&nodes, &["GPU=2", "GPU=4", "GPU=2"].map(amounts)), Ok(vec![1]));
}

#[test]
fn ten_workers_buy_one_large_node_and_two_small_ones() {
    assert_eq!((classic(GPU8, 10), classic(WORKER, 10)), ((8.0, 36.0), (1.0, 4.5)));
    assert_eq!(classic(GPU8, 2), (0.125, 0.5625));
    let plan = planner().plan(&[], &singles(WORKER, 10)).unwrap();
    assert_eq!(plan.counts(), [("gpu8", 1), ("gpu1", 2)]);
}

#[test]
fn four_workers_tie_and_the_name_or_the_price_decides() {
    assert_eq!(classic(GPU8, 4), classic(WORKER, 4));
    let mut planner = planner();
    (planner.types[1].price, planner.types[2].price) = (1, 8);
    assert_eq!(planner.plan(&[], &singles(WORKER, 4)).unwrap().counts(), [("gpu8", 1)]);
    planner.rules.tie_break = TieBreak::Cheapest;
    assert_eq!(planner.plan(&[], &singles(WORKER, 4)).unwrap().counts(), [("gpu1", 4)]);

    for (winner, loser) in [("g4", "g10"), ("a", "Z")] {
        let mut twins = planner_of(&[(winner, WORKER), (loser, WORKER)]);
        twins.rules.tie_break = TieBreak::Cheapest;
        assert_eq!(twins.plan(&[], &singles(WORKER, 1)).unwrap().launches, [winner]);
    }
}

#[test]
fn booting_nodes_count_against_the_cluster_limit() {
    let mut planner = planner();
    planner.rules.max_workers = Some(3);
    let nodes = [booting("gpu8"), running("gpu8", GPU8)];
    let plan = planner.plan(&nodes, &singles("GPU=8", 5)).unwrap();
    assert_eq!(plan.launches, ["gpu8"]);
    assert_eq!(plan.uncovered, [(3, Shortfall::Capped), (4, Shortfall::Capped)]);
    // Running nodes are packed first, wherever they are listed.
    assert_eq!(planner.plan(&nodes, &singles("GPU=8", 1)).unwrap().occupied, [1]);
}

#[test]
fn quantities_are_exact_and_zero_is_absent() {
    assert_eq!(residual(&[amounts("GPU=1")], &vec![amounts("GPU=0.05"); 21]), Ok(vec![20]));
    let planner = planner_of(&[("cpu", "CPU=2 GPU=0")]);
    assert_eq!(planner.plan(&[], &singles("CPU=1 TPU=0", 2)).unwrap().launches, ["cpu"]);
}

#[test]
fn a_full_cluster_grows_and_what_no_type_holds_is_infeasible() {
    let demand = [gang("GPU=9", 1), gang("GPU=8", 1), gang("gpu=1", 1)];
    let plan = planner().plan(&[running("gpu8", "CPU=1"), Node::Head], &demand).unwrap();
    assert_eq!(plan.launches, ["gpu8"]);
    assert_eq!(plan.uncovered, [(0, Shortfall::Infeasible), (2, Shortfall::Infeasible)]);
}

#[test]
fn invalid_input_is_named() {
    for units in [-1.0, f64::NAN, f64::INFINITY, 1e13] {
        assert_eq!(Amounts::new([("GPU", units)]), Err(PlanError::BadQuantity("GPU".into())));
    }
    assert_eq!(Amounts::new([("a", 0.0), ("a", 1.0)]), Err(PlanError::RepeatedName("a".into())));
    let error =
        |planner: Planner, nodes: &[Node], demand: &[Gang]| planner.plan(nodes, demand).err();
    let empty = [gang(WORKER, 1), gang("GPU=0", 1)];
    assert_eq!(error(planner(), &[], &empty), Some(PlanError::EmptyBundle(1)));
    assert_eq!(error(planner(), &[booting("x")], &[]), Some(PlanError::UnknownType("x".into())));
    let hollow = planner_of(&[("x", "CPU=0")]);
    assert_eq!(error(hollow, &[], &[]), Some(PlanError::EmptyCapacity("x".into())));
    let twice = planner_of(&[("x", WORKER), ("x", GPU8)]);
    assert_eq!(error(twice, &[], &[]), Some(PlanError::RepeatedName("x".into())));
}

#[test]
fn minimums_are_topped_up_first_and_absorb_demand() {
    let mut planner = planner();
    planner.types[1].min_workers = 3;
    let plan = planner.plan(&[running("gpu1", "")], &singles(WORKER, 10)).unwrap();
    assert_eq!(plan.counts(), [("gpu1", 2), ("gpu8", 1)]);
    planner.types[1].min_workers = 50;
    assert_eq!(planner.plan(&[], &[]).unwrap().counts(), [("gpu1", 10)]);
    planner.rules.max_workers = Some(4);
    assert_eq!(planner.plan(&[], &[]).unwrap().counts(), [("gpu1", 4)]);
}

#[test]
fn the_upscaling_speed_only_delays_purchases() {
    let mut planner = Planner::new(vec![InstanceType::new("gpu1", amounts(WORKER), 1000)]);
    planner.rules.upscaling_speed = Some(0.29);
    let split = |planner: &Planner, full: usize, on_their_way: usize| {
        let nodes = [vec![running("gpu1", ""); full], vec![booting("gpu1"); on_their_way]].concat();
        let plan = planner.plan(&nodes, &[gang(WORKER, 40)]).unwrap();
        assert_eq!(plan.uncovered, []);
        (plan.launches.len(), plan.delayed.len())
    };
    assert_eq!(split(&planner, 0, 0), (5, 35));
    assert_eq!(split(&planner, 0, 7), (0, 33));
    assert_eq!(split(&planner, 100, 4), (25, 11));
    planner.types[0].min_workers = 8;
    assert_eq!(split(&planner, 0, 0), (8, 32));
}

#[test]
fn conserving_keeps_gpu_types_as_the_last_resort_for_cpu_work() {
    // Neither type has all its resources touched, so the mean decides, and it favours the GPU type.
    let mut planner = planner_of(&[("cpu", "CPU=64 disk=1"), ("gpu1", WORKER)]);
    assert_eq!(planner.plan(&[], &singles("CPU=8", 1)).unwrap().launches, ["gpu1"]);
    planner.rules.scoring = Scoring::ConserveGpu;
    assert_eq!(planner.plan(&[], &singles("CPU=8", 1)).unwrap().launches, ["cpu"]);
    planner.types[0].max_workers = 0;
    assert_eq!(planner.plan(&[], &singles("CPU=8", 1)).unwrap().launches, ["gpu1"]);

    let score = Scoring::ConserveGpu.score(&amounts("CPU=8 GPU=1 tag=0.5"), &[amounts(WORKER)]);
    let score = score.unwrap().unwrap();
    assert_eq!((score.resources_asked_for, score.smallest, score.mean), (2, 1.0, 4.5));
}

#[test]
fn conserving_packs_and_scores_the_bulkiest_bundles_first() {
    let mut planner = planner_of(&[("two", "GPU=2"), ("four", "GPU=4")]);
    let nodes = [running("four", "GPU=4"), running("two", "GPU=2")];
    let demand = [gang("GPU=2", 1), gang("GPU=4", 1)];
    assert_eq!(planner.plan(&nodes, &demand).unwrap().launches, ["four"]);
    planner.rules.scoring = Scoring::ConserveGpu;
    assert!(planner.plan(&nodes, &demand).unwrap().launches.is_empty());
    let bundles = ["GPU=2", "GPU=4"].map(amounts);
    let mean = |scoring: Scoring| scoring.score(&amounts("GPU=4"), &bundles).unwrap().unwrap().mean;
    assert_eq!((mean(Scoring::Classic), mean(Scoring::ConserveGpu)), (0.5, 4.0));
}

#[test]
fn a_gang_covered_in_part_gives_way() {
    let mut planner = planner();
    planner.rules.max_workers = Some(3);
    let plan = planner.plan(&[], &[gang(GPU8, 2), gang(GPU8, 2), gang(WORKER, 1)]).unwrap();
    assert_eq!(plan.counts(), [("gpu8", 2), ("gpu1", 1)]);
    assert_eq!(plan.uncovered, [(1, Shortfall::Capped)]);
}

#[test]
fn a_spread_gang_has_one_bundle_on_each_node() {
    let mut spread = gang(WORKER, 3);
    spread.spread = true;
    let plan = planner().plan(&[running("gpu8", GPU8)], &[spread, gang(WORKER, 7)]).unwrap();
    assert_eq!((plan.counts(), &plan.occupied), (vec![("gpu1", 2)], &vec![0]));
}
