use serde_json::json;

use crate::common::Scratch;

const TRACE: &str = "\
job_id,submit_s,duration_s,gpus,user
a,0,100,8,ana
b,10,0,1,ana
c,20,50,0,ben
d,50,200,1,ben
";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("my \"jobs\".csv", TRACE);
    scratch.write("data/set/jobs.csv", TRACE);
    scratch
}

#[test]
fn describes_a_trace_for_people() {
    let ran = scratch().ok(&["trace", "my \"jobs\".csv", "--gpus", "16"]).says("skipped 2 rows");
    let expected = "\
format        gpusweep
jobs          2
GPU-seconds   1000
submitted     0 s to 50 s
offered load  20.0 GPUs, 125% of 16
duration, s   min 100, median 200, mean 150, p95 200, max 200
sizes, GPUs   1 (1), 8 (1)
users         ana (1), ben (1)
rows skipped  2
              1 CPU-only
              1 zero length
";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn describes_a_trace_in_the_data_folder_for_programs() {
    let report = scratch().ok(&["trace", "set/jobs.csv", "--json"]).json();
    assert_eq!(report["format"], "gpusweep");
    assert_eq!((&report["jobs"], &report["gpu_seconds"]), (&json!(2), &json!(1000.0)));
    assert_eq!(report["skipped"], json!({ "cpu_only": 1, "zero_length": 1 }));
    assert_eq!(report["sizes"], json!({ "1": 1, "8": 1 }));
    assert_eq!(report["offered_load"], 20.0 / 64.0);
}

#[test]
fn takes_workload_parameters() {
    let scratch = scratch();
    let report =
        scratch.ok(&["trace", "set/jobs.csv", "--json", "--set", "workload.user=ben"]).json();
    assert_eq!((&report["gpu_seconds"], &report["filtered"]), (&json!(200.0), &json!(1)));
    let misspelt = ["trace", "set/jobs.csv", "--set", "workload.usr=ben"];
    scratch.run(&misspelt).exits(2).says("workload.user");
}

#[test]
fn a_queue_that_looks_like_a_number_is_a_name() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "submit_s,duration_s,gpus,queue\n0,1,1,6214e9\n0,2,1,103959\n");
    for (queue, gpu_seconds) in [("6214e9", 1.0), ("103959", 2.0)] {
        let ran =
            scratch.ok(&["trace", "t.csv", "--json", "--set", &format!("workload.queue={queue}")]);
        assert_eq!(ran.json()["gpu_seconds"], gpu_seconds);
    }
}

#[test]
fn bad_input_exits_with_2() {
    let scratch = Scratch::new();
    scratch.write("bad.csv", TRACE.replace("200", "NaN"));
    let ran = scratch.run(&["trace", "bad.csv", "--json"]).exits(2).says("bad.csv, row 5: `NaN`");
    assert_eq!(ran.stdout, "");
    scratch.run(&["trace", "itp/cluster01.csv"]).exits(2).says("gpusweep fetch itp");
}
