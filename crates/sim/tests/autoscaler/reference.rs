//! The planner against the answers of Ray's own code, and runs on real traces.

use gpusweep_sim::Status;
use gpusweep_sim::autoscaler::{
    Amounts, Gang, InstanceType, Node, PlanError, Planner, Scoring, residual,
};
use serde_json::{Value, json};

use crate::harness::{reference_root, replay, traces};
use crate::spelt_out;

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn amounts(value: &Value) -> Amounts {
    let entries = value.as_object().unwrap().iter();
    Amounts::new(entries.map(|(name, units)| (name.as_str(), units.as_f64().unwrap()))).unwrap()
}

fn limit(value: &Value) -> u32 {
    value.as_i64().unwrap().clamp(0, u32::MAX.into()) as u32
}

/// A name for each node of a list of `[type, count]`.
fn counted(value: &Value) -> impl Iterator<Item = String> {
    items(value).flat_map(|pair| vec![pair[0].as_str().unwrap().into(); limit(&pair[1]) as usize])
}

fn launch(op: &str, input: &Value, bundles: Vec<Amounts>) -> Value {
    let kind = |kind: &Value| {
        let name = kind["name"].as_str().unwrap();
        InstanceType::new(name, amounts(&kind["resources"]), limit(&kind["max_workers"]))
    };
    let mut planner = Planner::new(items(&input["types"]).map(kind).collect());
    let declared = |name: &str| planner.types.iter().find(|kind| kind.name == name);
    let (nodes, max_workers): (Vec<Node>, u32) = if op == "select" {
        // Existing nodes only count against their type's limit, which is what full ones do.
        let existing = counted(&input["existing"]).filter(|name| declared(name).is_some());
        let full = |instance_type| Node::Running { instance_type, free: Amounts::default() };
        let nodes: Vec<Node> = existing.map(full).collect();
        let max_workers = nodes.len() as u32 + limit(&input["max_to_add"]);
        (nodes, max_workers)
    } else {
        let running = items(&input["nodes"]).map(|node| match node.as_str() {
            None => Node::Head,
            Some(name) => Node::Running {
                instance_type: name.into(),
                free: declared(name).map(|kind| kind.capacity.clone()).unwrap_or_default(),
            },
        });
        let booting =
            counted(&input["pending"]).map(|instance_type| Node::Booting { instance_type });
        (running.chain(booting).collect(), limit(&input["max_workers"]))
    };
    planner.rules.max_workers = Some(max_workers);
    let demand: Vec<Gang> = bundles.into_iter().map(|bundle| Gang::new(vec![bundle])).collect();
    match planner.plan(&nodes, &demand) {
        Ok(plan) => json!({ "launch": plan.counts() }),
        Err(PlanError::UnknownType(_)) => json!({ "error": "unknown_type" }),
        Err(error) => json!({ "error": error.to_string() }),
    }
}

fn answer(op: &str, input: &Value) -> Value {
    let bundles: Vec<Amounts> = items(&input["demands"]).map(amounts).collect();
    match op {
        "residual" => {
            let nodes: Vec<Amounts> = items(&input["nodes"]).map(amounts).collect();
            json!({ "unplaced": residual(&nodes, &bundles).unwrap() })
        }
        "score" => {
            let score = Scoring::Classic.score(&amounts(&input["node"]), &bundles).unwrap();
            json!({ "score": score.map(|score| [score.smallest, score.mean]) })
        }
        "select" | "launch" => launch(op, input, bundles),
        _ => panic!("unknown op `{op}`"),
    }
}

fn agrees(ours: &Value, expected: &Value) -> bool {
    if !(ours["score"].is_array() && expected["score"].is_array()) {
        return ours == expected;
    }
    let terms = |answer: &Value| [0, 1].map(|at| answer["score"][at].as_f64().unwrap());
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= (1e-9 * b.abs()).max(1e-12);
    terms(ours).into_iter().zip(terms(expected)).all(is_close)
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_autoscaler() {
    let folder = std::fs::read_dir(reference_root().join("reference/autoscaler")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    let (mut cases, mut failures) = (0, Vec::new());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")) {
        let text = std::fs::read_to_string(path).unwrap();
        for case in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            let case = case.unwrap();
            let ours = answer(case["op"].as_str().unwrap(), &case["input"]);
            if !agrees(&ours, &case["expected"]) {
                failures.push(format!("{}: {ours} is not {}", case["id"], case["expected"]));
            }
            cases += 1;
        }
    }
    assert!(cases > 0, "no case was found");
    assert!(failures.is_empty(), "{} of {cases} differ:\n{}", failures.len(), failures.join("\n"));
    println!("{cases} cases agree");
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn a_real_trace_finishes_with_and_without_limits() {
    let library = traces();
    let fleet = "workload.trace=itp/cluster08.csv @menu=[small,large] \
        %small.gpus=1 %small.price_per_hour=1 %small.boot_delay_s=60 \
        %large.gpus=8 %large.price_per_hour=8 %large.boot_delay_s=240";
    for policy in ["fifo", "fjf", "easy", "srtf", "tiresias"] {
        let free = replay(&library, &spelt_out(&format!("{fleet} policy={policy}"))).0;
        let limited = format!("{fleet} policy={policy} @max_workers=6");
        let capped = replay(&library, &spelt_out(&limited)).0;
        assert_eq!((&free.status, &capped.status), (&Status::Ok, &Status::Ok), "{policy}");
        assert_eq!(capped.metric("peak_nodes"), Some(6.0), "{policy}");
        assert!(free.metric("mean_wait_s") < capped.metric("mean_wait_s"), "{policy}");
    }
}
