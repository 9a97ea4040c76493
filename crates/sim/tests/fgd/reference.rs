//! The authors' results, and small cases from a second implementation.

use std::collections::BTreeMap;

use gpusweep_sim::cluster::{Resources, Shape};
use gpusweep_sim::placement::{DemandRule, PlacementStart, TypicalPods};
use gpusweep_sim::{Outcome, RunOptions};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::harness::{Row, number, prepare, reference_root, reference_rows, replay, traces};
use crate::{Node, Pod, Spot, breakdown, configure_on, offer, workload_of};

const NODE_LIST: &str = "openb/openb_node_list_gpu_node.csv";

/// The reference's columns, which are percentages, and our metrics.
const CURVES: [(&str, &str); 3] = [
    ("allocated", "allocated_share"),
    ("frag", "fragmentation_share"),
    ("frag_of_free", "fragmentation_of_free_share"),
];

// The reference states these two in its README.
const CLASS_TOLERANCE_THOUSANDTHS: f64 = 0.000_01;
const CURVE_TOLERANCE_POINTS: f64 = 0.02;
const PUBLISHED_SEEDS: u32 = 10;

#[test]
#[ignore = "needs $GPUSWEEP_REFERENCE"]
fn reference_fgd() {
    let mut misses = Vec::new();
    for check in [small_cases, curves_of_the_authors_draws, published_means] {
        check(&mut misses);
    }
    assert!(misses.is_empty(), "{} misses:\n{}", misses.len(), misses.join("\n"));
}

fn lines<T: DeserializeOwned>(file: &str) -> Vec<T> {
    let text = std::fs::read_to_string(reference_root().join("reference/fgd").join(file)).unwrap();
    let all: Vec<T> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!all.is_empty(), "{file} is empty");
    all
}

#[derive(Deserialize)]
struct Case {
    id: String,
    placement: String,
    input: Input,
    expected: Expected,
}

#[derive(Deserialize)]
struct Input {
    nodes: Vec<Node>,
    pods: Vec<Pod>,
}

#[derive(Deserialize)]
struct Expected {
    placed: Vec<Option<Spot>>,
    typical: Vec<(u64, u32, u32, String, u32)>,
    classes: BTreeMap<String, f64>,
    fragmentation: f64,
}

fn small_cases(misses: &mut Vec<String>) {
    let cases: Vec<Case> = lines("cases.jsonl");
    for Case { id, placement, input, expected } in &cases {
        let (outcome, placed) = offer(&input.nodes, &input.pods, placement);
        if placed != expected.placed {
            misses.push(format!("{id}: placed {placed:?}, not {:?}", expected.placed));
        }
        let typical = typical_pods(&input.pods);
        if typical != expected.typical {
            misses.push(format!("{id}: typical {typical:?}, not {:?}", expected.typical));
        }
        let gpus: u32 = input.nodes.iter().map(|node| node.2).sum();
        let fragmentation = outcome.metric("fragmentation_share").unwrap() * f64::from(gpus);
        let classes = expected.classes.iter().map(|(class, &expected)| {
            (&**class, breakdown(&outcome, "fragmentation_class", class, "free_gpus"), expected)
        });
        for (name, gpus, expected) in
            classes.chain([("all", fragmentation, expected.fragmentation)])
        {
            if (1000.0 * gpus - expected).abs() > CLASS_TOLERANCE_THOUSANDTHS {
                misses.push(format!("{id}: {name} is {}, not {expected}", 1000.0 * gpus));
            }
        }
    }
    println!("{} small cases", cases.len());
}

fn typical_pods(pods: &[Pod]) -> Vec<(u64, u32, u32, String, u32)> {
    let (workload, shape) =
        (workload_of(pods), Shape::uniform(1, 1, Resources::of_node(8, None, None)));
    let typical =
        TypicalPods::new(&PlacementStart::new(&workload, &shape, DemandRule::default()), 95);
    let pods = typical.pods().iter();
    pods.map(|pod| {
        let types = pod.request.gpu_types.join("|");
        (pod.cpu_thousandths, pod.gpus, pod.gpu_share, types, pod.count)
    })
    .collect()
}

#[derive(Deserialize)]
struct Draws {
    pod_list: String,
    seed: u32,
    nodes: Vec<usize>,
    pods: Vec<usize>,
}

fn inflation_of(pod_list: &str) -> String {
    format!(
        "workload.trace=openb/openb_pod_list_{pod_list}.csv cluster.node_list={NODE_LIST} workload.inflate=1.3"
    )
}

fn percent_at(outcome: &Outcome, row: &Row, metric: &str) -> f64 {
    100.0 * breakdown(outcome, "arrived", &row["arrived"], metric)
}

fn rows_by(file: &str, columns: &[&str]) -> BTreeMap<Vec<String>, Vec<Row>> {
    let mut groups = BTreeMap::<_, Vec<Row>>::new();
    for row in reference_rows(file) {
        groups
            .entry(columns.iter().map(|&column| row[column].clone()).collect())
            .or_default()
            .push(row);
    }
    groups
}

fn curves_of_the_authors_draws(misses: &mut Vec<String>) {
    let (library, all_draws) = (traces(), lines::<Draws>("draws.jsonl"));
    let node_list =
        csv::Reader::from_path(reference_root().join("traces").join(NODE_LIST)).unwrap();
    let nodes: Vec<(String, u64, u64, u32, String)> =
        node_list.into_deserialize().map(Result::unwrap).collect();
    let (mut runs, mut worst) = (0, 0.0_f64);
    for (key, rows) in rows_by("fgd/curves.csv", &["pod_list", "seed", "placement"]) {
        let is_of_run =
            |draws: &&Draws| draws.pod_list == key[0] && draws.seed.to_string() == key[1];
        let draws = all_draws.iter().find(is_of_run).unwrap();
        let in_order = draws.nodes.iter().map(|&row| nodes[row].clone());
        let in_order: Vec<Node> =
            in_order.map(|(_, cpus, mib, gpus, model)| Node(cpus, mib, gpus, model)).collect();
        let list = prepare(&library, &inflation_of(&draws.pod_list)).1;
        let offered = list.with_jobs(draws.pods.iter().map(|&row| list.jobs[row]).collect());
        let settings = format!("workload.inflate=1.3 placement={}", key[2]);
        let simulation = configure_on(&in_order, &list, &settings);
        let outcome = simulation.offer(&list, &offered, RunOptions::default()).unwrap();
        runs += 1;
        for row in &rows {
            for (column, metric) in CURVES {
                let (ours, theirs) = (percent_at(&outcome, row, metric), number(row, column));
                worst = worst.max((ours - theirs).abs());
                if (ours - theirs).abs() > CURVE_TOLERANCE_POINTS {
                    misses.push(format!(
                        "{key:?} at {}: {column} {ours}, not {theirs}",
                        row["arrived"]
                    ));
                }
            }
        }
    }
    println!("{runs} runs of the authors' draws, off by at most {worst:.4} points");
}

fn published_means(misses: &mut Vec<String>) {
    let library = traces();
    let (mut values, mut worst) = (0, 0.0_f64);
    for (key, rows) in rows_by("fgd/published.csv", &["pod_list", "placement"]) {
        let settings = format!("{} placement={}", inflation_of(&key[0]), key[1]);
        let run = |seed| replay(&library, &format!("{settings} seed={seed}")).0;
        let outcomes: Vec<Outcome> = (1..=PUBLISHED_SEEDS).map(run).collect();
        for row in &rows {
            for (column, metric) in CURVES {
                let sum: f64 =
                    outcomes.iter().map(|outcome| percent_at(outcome, row, metric)).sum();
                let ours = sum / f64::from(PUBLISHED_SEEDS);
                let theirs = number(row, &format!("{column}_mean"));
                let used = (ours - theirs).abs() / number(row, &format!("{column}_tolerance"));
                (values, worst) = (values + 1, worst.max(used));
                if used > 1.0 {
                    misses.push(format!(
                        "{key:?} at {}: {column} {ours}, not {theirs}",
                        row["arrived"]
                    ));
                }
            }
        }
    }
    println!("{values} published means, using at most {:.0}% of a tolerance", 100.0 * worst);
}
