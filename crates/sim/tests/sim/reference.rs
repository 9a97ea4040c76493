//! Results that other simulators, or the written models, are known to give.

use std::collections::BTreeMap;

use gpusweep_sim::cluster::traffic;
use gpusweep_sim::{Outcome, What, Workload};

use crate::harness::{
    MURI_PAPER, Row, number, prepare, reference_root, reference_rows, replay, traces, watch,
};

fn by_case(path: &str) -> BTreeMap<String, Vec<Row>> {
    let mut cases: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    reference_rows(path)
        .into_iter()
        .for_each(|row| cases.entry(row["case"].clone()).or_default().push(row));
    cases
}

fn assert_jobs_match(
    case: &str,
    outcome: &Outcome,
    workload: &Workload,
    expected: &[Row],
    tolerance_s: f64,
) {
    assert_eq!(outcome.jobs.len(), expected.len(), "case {case}");
    let expected: BTreeMap<&str, &Row> =
        expected.iter().map(|row| (row["job_id"].as_str(), row)).collect();
    for job in &outcome.jobs {
        let row = expected[workload.ids.get(job.id)];
        let close = (job.start.0 - number(row, "start")).abs() <= tolerance_s
            && (job.end.0 - number(row, "end")).abs() <= tolerance_s;
        let same_preemptions =
            row.get("preemptions").is_none_or(|count| *count == job.preemptions.to_string());
        assert!(close && same_preemptions, "case {case}: got {job:?}, expected {row:?}");
    }
}

fn tiresias_settings(case: &Row) -> String {
    let mut settings = format!(
        "workload.trace=tiresias/{} policy={} placement={} overhead.mode=none gittins.samples=tiresias/yarn-gput1000.csv \
         cluster.nodes={} cluster.nodes_per_switch={} cluster.gpus_per_node={} \
         workload.model_map.googlenet=inception3",
        case["trace"],
        case["policy"],
        case["placement"],
        number(case, "switches") * number(case, "nodes_per_switch"),
        case["nodes_per_switch"],
        case["gpus_per_node"],
    );
    // The original's versions of these ignore CPUs and memory.
    if !["gandiva", "dlas-gpu-pack", "multi-dlas-gpu"].contains(&case["policy"].as_str()) {
        let (cpus, memory_gb) = (&case["cpus_per_node"], &case["mem_per_node"]);
        settings += &format!(
            " workload.demand=tiresias cluster.cpus_per_node={cpus} cluster.memory_gb={memory_gb}"
        );
    }
    for parameter in case["parameters"].split_terminator(';') {
        settings += &match parameter.split_once('=').unwrap() {
            ("limits", limits) => format!(" dlas.limits=[{}]", limits.replace(' ', ",")),
            ("promote", factor) => format!(" dlas.promote={factor}"),
            ("delta", delta) => format!(" gittins.delta={delta}"),
            ("samples", file) => format!(" gittins.samples=tiresias/{file}"),
            ("shares", table) => format!(" pack.shares={table}"),
            other => panic!("unknown parameter {other:?}"),
        };
    }
    settings
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_tiresias_cases_match_job_by_job() {
    let (library, expected) = (traces(), by_case("tiresias/expected.csv"));
    for case in reference_rows("tiresias/cases.csv") {
        let (outcome, workload) = replay(&library, &tiresias_settings(&case));
        assert_jobs_match(&case["case"], &outcome, &workload, &expected[&case["case"]], 0.0);
        assert_eq!(
            outcome.metric("mean_jct_s"),
            Some(number(&case, "total_jct") / number(&case, "jobs"))
        );
        assert_eq!(outcome.metric("makespan_s"), Some(number(&case, "makespan")));
        assert_eq!(outcome.metric("preemptions"), Some(number(&case, "preemptions")));
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_tiresias_placements_match() {
    let (library, cases) = (traces(), by_case("tiresias/cases.csv"));
    for (case, rows) in by_case("tiresias/placements.csv") {
        let (simulation, workload) = prepare(&library, &tiresias_settings(&cases[&case][0]));
        let mut found = Vec::new();
        watch(&simulation, &workload, |event| {
            let (Some(job), What::Runs(place)) = (event.job, event.what) else { return };
            for piece in place.pieces {
                let servers = (0..).zip(place.servers).filter(|(_, node)| **node == piece.node);
                let servers: Vec<String> =
                    servers.map(|(number, _): (u32, _)| number.to_string()).collect();
                let traffic_mb = piece.traffic_tenths as f64 / 10.0;
                found.push(format!(
                    "{},{},{},{},{traffic_mb:.1}",
                    workload.label(job),
                    piece.node.0,
                    piece.held.gpus,
                    servers.join(" ")
                ));
            }
        });
        let line = |row: &Row| {
            ["job_id", "node", "workers", "ps", "traffic_mb"]
                .map(|column| row[column].as_str())
                .join(",")
        };
        let mut expected: Vec<String> = rows.iter().map(line).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "case {case}");
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_traffic_examples_match() {
    let table =
        csv::Reader::from_path(reference_root().join("traces/tiresias/models.csv")).unwrap();
    let models: Vec<Row> = table.into_deserialize().map(Result::unwrap).collect();
    let tenths = |mb: f64| (mb * 10.0).round() as u64;
    for row in reference_rows("tiresias/network_examples.csv") {
        let tensors =
            &models.iter().find(|model| model["model"] == row["model"]).unwrap()["tensors_mb"];
        let tensors = tensors.split(' ').map(|mb| tenths(mb.parse().unwrap()) as u32).collect();
        let mut model = gpusweep_sim::Model::new(
            "".into(),
            gpusweep_sim::Footprint { tensors, memory_percent: 100 }.into(),
        );
        model.scale = number(&row, "model_scale") as u32;
        let gpus = number(&row, "num_gpu") as u32;
        let shards = traffic::shards(&model, gpus);
        let held: u64 = row["ps"]
            .split_whitespace()
            .map(|server| shards[server.parse::<usize>().unwrap()])
            .sum();
        assert_eq!(held, tenths(number(&row, "shard_mb")), "{row:?}");
        // A 1-GPU job has no server, so none of its model is anywhere else.
        let size = if gpus == 1 { 0 } else { traffic::model_size(&model) };
        assert_eq!(
            traffic::crossing(size, gpus, number(&row, "workers") as u32, held),
            tenths(number(&row, "traffic_mb")),
            "{row:?}"
        );
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_helios_totals_are_exact() {
    let page =
        std::fs::read_to_string(reference_root().join("reference/helios/README.md")).unwrap();
    let (library, mut scope, mut checked) = (traces(), String::new(), 0);
    for line in page.lines().filter(|line| line.starts_with('|')).skip(2) {
        let cells: Vec<&str> = line.split('|').skip(1).map(str::trim).collect();
        if let [_, trace, rest @ ..] = &cells[0].split('`').collect::<Vec<_>>()[..] {
            let tenant =
                rest.get(1).map_or(String::new(), |tenant| format!("workload.queue={tenant}"));
            scope = format!("workload.trace={trace} {tenant} cluster.nodes={}", cells[1]);
        }
        let (outcome, _) = replay(
            &library,
            &format!("{scope} placement=best-fit policy={}", cells[2].trim_matches('`')),
        );
        let waits = outcome.jobs.iter().map(|job| job.wait_s());
        let totals = [
            outcome.jobs.iter().map(|job| job.jct_s()).sum(),
            waits.clone().sum(),
            waits.filter(|&wait| wait > 0.0).count() as f64,
            outcome.metric("makespan_s").unwrap(),
        ];
        let expected: Vec<f64> =
            cells[3..7].iter().map(|cell| cell.replace(',', "").parse().unwrap()).collect();
        assert_eq!(totals[..], expected, "{line}");
        checked += 1;
    }
    assert!(checked >= 4);
}

/// The paper's settings for a row of the Muri tables, or `None` for Muri itself and Themis, which have their own tests.
fn muri_baseline_settings(row: &Row) -> Option<String> {
    let placement = match row["policy"].as_str() {
        "muri-s" | "muri-l" | "themis" => return None,
        "dlas-gpu" => "count",
        _ => "yarn",
    };
    Some(format!(
        "{MURI_PAPER} workload.trace=muri/{}.csv policy={} placement={placement}",
        row["trace"], row["policy"]
    ))
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_muri_baseline_cases_match_to_the_millisecond() {
    let (library, expected) = (traces(), by_case("muri/expected.csv"));
    for case in reference_rows("muri/cases.csv") {
        let Some(mut settings) = muri_baseline_settings(&case) else { continue };
        settings += &format!(" cluster.nodes={}", case["nodes"]);
        if !case["util_threshold"].is_empty() {
            settings += &format!(" antman.util_threshold={}", case["util_threshold"]);
        }
        let (outcome, workload) = replay(&library, &settings);
        assert_jobs_match(&case["case"], &outcome, &workload, &expected[&case["case"]], 0.001);
        for column in ["mean_jct", "makespan", "p99_jct"] {
            assert!(
                (outcome.metric(&format!("{column}_s")).unwrap() - number(&case, column)).abs()
                    <= 0.001,
                "{column} of {case:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_muri_published_baselines_are_within_tolerance() {
    let library = traces();
    let misses: Vec<String> = reference_rows("muri/published.csv")
        .iter()
        .filter_map(|row| {
            let (outcome, _) = replay(&library, &muri_baseline_settings(row)?);
            let error = outcome.metric("mean_jct_s").unwrap() / number(row, "mean_jct") - 1.0;
            (error.abs() > number(row, "tolerance"))
                .then(|| format!("{} on {}: {error:+.6}", row["policy"], row["trace"]))
        })
        .collect();
    assert!(misses.is_empty(), "{misses:#?}");
}
