//! Small runs, worked out by hand, and the settings that are refused.

use gpusweep_sim::{Registry, RunOptions, Time, What};

use crate::harness::{self, configure, jobs, run, schedule};
use crate::{Node, Pod, SCORING, breakdown, configure_on, offer, watch, workload_of};

fn node(gpus: u32, gpu_type: &str) -> Node {
    Node(64_000, 1000, gpus, gpu_type.into())
}

fn pod(gpus: u32, share: u32) -> Pod {
    Pod(1000, 1, gpus, share, String::new())
}

#[test]
fn fgd_leaves_the_room_that_typical_pods_can_use() {
    // 300 beside 600 would strand 100. On a GPU of its own it leaves the 400 that most pods want.
    let pods = [600, 300, 400, 400, 400, 400].map(|share| pod(1, share));
    let gpu_of_second =
        |placement| offer(&[node(2, "a")], &pods[..], placement).1[1].clone().unwrap().1;
    assert_eq!(gpu_of_second("vector-best-fit"), [0]);
    assert_eq!(gpu_of_second("fgd"), [1]);
}

#[test]
fn an_inflation_drops_what_does_not_fit_and_counts_it_as_arrived() {
    let of_other_type = Pod(1000, 1, 1, 500, "b".into());
    let pods = [pod(1, 500), of_other_type, pod(8, 1000), pod(2, 1000), pod(2, 1000)];
    for placement in ["fgd", "yarn"] {
        let (outcome, spots) = offer(&[node(4, "a")], &pods, placement);
        assert_eq!(spots, [Some((0, vec![0])), None, None, Some((0, vec![1, 2])), None]);
        assert_eq!(outcome.metric("unplaced_jobs"), Some(3.0));
        assert_eq!(outcome.metric("mean_jct_s"), None);
        // 12.5% rounds to the even 12.
        for (arrived, allocated) in [("12", 0.125), ("25", 0.125), ("225", 0.125), ("325", 0.625)] {
            assert_eq!(breakdown(&outcome, "arrived", arrived, "allocated_share"), allocated);
        }
        // Of the five pods, only the first could use the 1.5 GPUs that are left.
        assert_eq!(outcome.metric("fragmentation_share"), Some(0.3));
        assert_eq!(breakdown(&outcome, "fragmentation_class", "no_access", "free_gpus"), 0.3);
    }
}

#[test]
fn an_inflation_resizes_the_list_to_its_target() {
    let list = workload_of(&[pod(1, 250), pod(1, 500), pod(0, 0), pod(1, 1000), pod(1, 250)]);
    for (target, seed) in [0.25, 0.5, 3.0].into_iter().flat_map(|at| (0..20).map(move |n| (at, n)))
    {
        let settings = format!("workload.inflate={target} seed={seed}");
        let simulation = configure_on(&[node(4, "a")], &list, &settings);
        let offered = simulation.as_run(&list);
        let demand: u32 =
            offered.jobs.iter().map(|job| job.gpus * list.request(job).gpu_share).sum();
        let short = 4000.0 * target - f64::from(demand);
        assert!((0.0..1000.0).contains(&short), "{settings}");
        let mut first: Vec<u32> = offered.jobs.iter().take(5).map(|job| job.id).collect();
        first.sort_unstable();
        first.dedup();
        assert_eq!(
            first.len(),
            offered.jobs.len().min(5),
            "no pod comes twice before all have come"
        );
        let outcome = simulation.run(&list, RunOptions::default()).unwrap();
        assert!(outcome.jobs.iter().map(|job| job.id).eq(offered.jobs.iter().map(|job| job.id)));
    }
}

#[test]
fn random_fit_draws_evenly_among_the_nodes_with_room() {
    // So few have room that most draws come to the list of them.
    let mut nodes = vec![node(1, "a"); 200];
    for at in [3, 4, 150] {
        nodes[at] = node(2, "b");
    }
    let mut list = workload_of(&vec![Pod(1000, 1, 1, 500, "b".into()); 1200]);
    for job in &mut list.jobs {
        job.submit = Time(2.0 * f64::from(job.id));
    }
    let simulation = configure_on(&nodes, &list, "placement=random-fit");
    let (_, spots) = watch(&simulation, 1200, |options| simulation.run(&list, options).unwrap());
    for spot in [3, 4, 150].into_iter().flat_map(|node| [(node, vec![0]), (node, vec![1])]) {
        let count = spots.iter().flatten().filter(|&taken| *taken == spot).count();
        assert!((150..250).contains(&count), "{spot:?} was drawn {count} times");
    }
}

#[test]
fn a_job_larger_than_a_node_fills_nodes_and_puts_the_rest_on_the_best() {
    let workload = jobs(&[(0.0, 9.0, 1), (1.0, 9.0, 10), (2.0, 9.0, 4), (3.0, 9.0, 2)]);
    let settings =
        "cluster.nodes=4 cluster.gpus_per_node=4 placement=gpu-packing fgd.node_order=numbered";
    let simulation = configure(&Registry::builtin(), &workload, settings).unwrap();
    let mut layouts = Vec::new();
    let outcome = harness::watch(&simulation, &workload, |event| {
        if let What::Runs(place) = event.what {
            layouts.push(Vec::from_iter(place.pieces.iter().map(|on| (on.node.0, on.workers))));
        }
    });
    assert_eq!(layouts[..3], [vec![(0, 1)], vec![(1, 4), (2, 4), (0, 2)], vec![(3, 4)]]);
    assert_eq!(outcome.jobs[3].start, Time(9.0));
}

#[test]
fn the_node_order_is_drawn_once_from_the_seed() {
    let workload = jobs(&[(0.0, 1.0, 8), (5.0, 1.0, 8)]);
    let mut first_nodes = Vec::new();
    for seed in 0..8 {
        let settings = format!("placement=fgd seed={seed}");
        let simulation = configure(&Registry::builtin(), &workload, &settings).unwrap();
        let (_, spots) =
            watch(&simulation, 2, |options| simulation.run(&workload, options).unwrap());
        assert_eq!(spots[0], spots[1]);
        first_nodes.push(spots[0].clone());
    }
    assert!(first_nodes.iter().any(|node| *node != first_nodes[0]));
}

#[test]
fn measuring_fragmentation_changes_no_schedule() {
    // For 10 s each, 1, 2, 0 and 3 GPUs are free, which are too few for 3, 2, 4 and 1 of the four jobs.
    let workload = jobs(&[(0.0, 10.0, 3), (0.0, 10.0, 2), (20.0, 10.0, 4), (30.0, 10.0, 1)]);
    for setup in
        ["policy=fifo", "policy=srtf", "policy=srtf overhead.mode=every-round overhead.restart_s=0"]
    {
        let settings = format!("cluster.nodes=1 cluster.gpus_per_node=4 {setup}");
        let plain = run(&workload, &settings);
        let measured = run(&workload, &format!("{settings} metrics.fragmentation=true"));
        assert_eq!(schedule(&plain), schedule(&measured));
        assert_eq!(plain.metric("fragmentation_share"), None);
        let unusable_gpus = [1.0 * 0.75, 2.0 * 0.5, 0.0, 3.0 * 0.25];
        let expected = unusable_gpus.iter().sum::<f64>() / 16.0;
        assert_eq!(measured.metric("fragmentation_share"), Some(expected), "{setup}");
    }
    for placement in SCORING {
        let settings = format!("placement={placement} metrics.fragmentation=false");
        assert_eq!(run(&workload, &settings).metric("fragmentation_share"), None);
    }
}

#[test]
fn what_a_run_cannot_honour_is_refused() {
    let rented =
        "autoscaler.menu=[a] autoscaler.types.a.gpus=8 autoscaler.types.a.price_per_hour=1";
    for (settings, cause) in [
        ("workload.inflate=1 policy=srtf", "leave `policy` out"),
        ("workload.inflate=1 placement=count", "`count` puts jobs on no node"),
        ("workload.inflate=1 metrics.fragmentation=false", "always measures"),
        ("workload.inflate=1 metrics.warmup_jobs=1", "leave `metrics.warmup_jobs` out"),
        ("workload.inflate=1 network.node_gbps=10", "leave `network.node_gbps` out"),
        (&format!("workload.inflate=1 {rented}"), "under the autoscaler"),
        (&format!("placement=fgd {rented}"), "`fgd` cannot run under the autoscaler"),
        (&format!("metrics.fragmentation=true {rented}"), "under the autoscaler"),
    ] {
        let refusal = configure(&Registry::builtin(), &jobs(&[(0.0, 1.0, 1); 2]), settings).err();
        let message = refusal.unwrap_or_else(|| panic!("{settings} is accepted")).message;
        assert!(message.contains(cause), "no {cause:?} in: {message}");
    }
}
