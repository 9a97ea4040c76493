//! `trace`, `plan` and `search` on clusters of several groups.

use serde_json::json;

use crate::common::Scratch;

/// Over 100 s, the jobs ask for 4 GPUs of one type, 2 of the other and half a GPU of any.
fn site(grid: &str) -> Scratch {
    let scratch = Scratch::new();
    let rows = "a,0,100,2,A100\nb,0,100,2,A100\nc,0,100,2,v100\nd,100,100,0.5,\n";
    scratch.write("jobs.csv", format!("job_id,submit_s,duration_s,gpus,gpu_type\n{rows}"));
    let groups = "a100 = { nodes = 1, gpus = 2 }\nv100 = { nodes = 2, gpus = 2, speed = 2 }";
    let spec = format!(
        "base.workload.trace = 'jobs.csv'\n[base.cluster.groups]\n{groups}\n[grid]\n{grid}"
    );
    scratch.write("s.toml", spec);
    scratch
}

#[test]
fn trace_and_plan_give_the_load_by_type() {
    let scratch = site("");
    (scratch.ok(&["trace", "jobs.csv"]))
        .prints("offered load  6.5 GPUs")
        .prints("A100: 4.0 GPUs, 2 jobs")
        .prints("any: 0.5 GPUs, 1 job")
        .prints("part of a GPU 1 job");
    let load = |types, load| json!({ "types": types, "min": load, "max": load });
    let plan = scratch.ok(&["plan", "s.toml", "--json"]).says("200% on a100 GPUs").json();
    assert_eq!(
        plan["offered_load_by_type"],
        json!([load("a100", 2.0), load("any", 0.65), load("v100", 0.25)])
    );
    scratch.ok(&["plan", "s.toml"]).prints("all GPUs").prints("65%");
}

#[test]
fn a_job_whose_type_is_missing_is_named_before_the_run() {
    let scratch = site("");
    let without = ["run", "s.toml", "--set", "cluster.groups.a100.nodes=0"];
    scratch
        .run(&without)
        .exits(2)
        .says("job a needs 2 GPUs of type A100")
        .says("workload.requests");
    scratch.ok(&[&without[..], &["--set", "workload.requests=[]"]].concat());
}

#[test]
fn search_sizes_one_group() {
    let search = [
        "search",
        "s.toml",
        "--minimize",
        "cluster.groups.a100.nodes",
        "--such-that",
        "max_wait_s <= 0",
        "--json",
    ];
    let found = site("").ok(&search).json();
    assert_eq!(
        (&found["answers"][0]["value"], &found["answers"][0]["fails_at"]),
        (&json!(2), &json!(1))
    );
    site("workload.load = [0.5]")
        .run(&search)
        .exits(2)
        .says("`workload.load` cannot be set in a search");
}

#[test]
fn a_manifest_replays_the_requests_that_were_chosen_by_default() {
    let scratch = site("policy = ['fifo', 'gandiva']");
    scratch.ok(&["run", "s.toml", "--out", "out"]);
    assert_eq!(
        scratch.ok(&["run", "out/manifest.json", "--out", "again", "--json"]).json()["cached"],
        2
    );
    scratch.ok(&["verify", "out"]);
    assert!(scratch.path("out/breakdowns.parquet").exists());
}
