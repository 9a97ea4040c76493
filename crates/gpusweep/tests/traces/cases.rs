//! Small made-up files, one for each way in which a real export has been misread.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Ran, Scratch, reference};

fn with_cases() -> Scratch {
    let scratch = Scratch::new();
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/traces/cases");
    for case in fs::read_dir(cases).unwrap().map(Result::unwrap) {
        fs::copy(case.path(), scratch.root().join(case.file_name())).unwrap();
    }
    scratch
}

/// `columns` are settings under `workload.columns`.
fn describe(file: &str, columns: &[&str]) -> Ran {
    let settings: Vec<String> =
        columns.iter().map(|column| format!("--set=workload.columns.{column}")).collect();
    let mut args = vec!["trace", file, "--json"];
    args.extend(settings.iter().map(String::as_str));
    with_cases().run(&args)
}

#[track_caller]
fn check(file: &str, columns: &[&str], jobs: u64, gpu_seconds: f64) -> Value {
    let report = describe(file, columns).exits(0).json();
    assert_eq!((&report["jobs"], &report["gpu_seconds"]), (&json!(jobs), &json!(gpu_seconds)));
    report
}

#[test]
fn a_job_in_two_joined_months_counts_once() {
    let report = check("joined-months.sacct", &[], 3, 1_389_600.0);
    assert_eq!(report["skipped"], json!({ "repeated_header": 1, "duplicate": 1 }));
}

#[test]
fn a_failed_first_job_does_not_make_a_pai_table() {
    assert_eq!(check("no-header-failed-first.sacct", &[], 2, 1260.0)["format"], "sacct");
}

#[test]
fn the_advised_export_keeps_requeued_runs() {
    describe("advice-aligned.sacct", &[]).exits(2).says("aligned").says("--duplicates");
}

#[test]
fn shards_are_part_of_a_gpu() {
    assert_eq!(check("gpu-shards.sacct", &[], 2, 7200.0)["skipped"], json!({ "cpu_only": 1 }));
}

#[test]
fn gpus_may_be_in_gres_alone() {
    check("gres-beside-tres.sacct", &[], 2, 14_400.0);
}

#[test]
fn a_command_may_hold_a_line_break() {
    check("line-break-in-command.sacct", &[], 2, 1500.0);
}

#[test]
fn two_fields_may_hold_bars() {
    check("pipes-in-two-fields.sacct", &[], 2, 2400.0);
}

#[test]
fn a_closing_bar_is_not_the_surplus_one() {
    let report = check("pipe-with-closing-bar.sacct", &[], 2, 1500.0);
    assert_eq!(report["users"], json!({ "ana": 1, "ben": 1 }));
}

#[test]
fn a_name_in_the_first_column_is_no_comment() {
    check("name-in-first-column.sacct", &[], 2, 2400.0);
}

#[test]
fn a_job_arrives_when_it_is_eligible() {
    assert_eq!(check("dependency-chain.sacct", &[], 3, 86_400.0)["last_submit_s"], 7200.0);
}

#[test]
fn swf_parts_without_a_summary_are_a_job() {
    check("parts-without-summary.swf", &[], 2, 1700.0);
}

#[test]
fn work_older_than_the_log_is_counted() {
    let columns = ["submit=created", "start=placed", "end=removed", "gpus=cards"];
    let report = check("older-than-the-log.csv", &columns, 2, 1200.0);
    assert_eq!(report["skipped"], json!({ "unknown_submit": 1, "unknown_duration": 1 }));
}

#[test]
fn a_job_with_no_time_limit_is_not_backfilled_by_its_run_time() {
    let scratch = with_cases();
    scratch.ok(&["run", "no-time-limit.toml"]);
    let runs = scratch.ok(&["export", "results/no-time-limit", "--runs"]).stdout;
    let rows: Vec<Vec<&str>> = runs.lines().map(|row| row.split(',').collect()).collect();
    let column = rows[0].iter().position(|&name| name == "mean_wait_s").unwrap();
    assert_eq!(rows[1][column].parse(), Ok(2540.0));
}

#[test]
fn a_start_of_zero_is_no_start() {
    let report = check("start-of-zero.csv", &["submit=submit", "start=start", "end=end"], 1, 600.0);
    assert_eq!(report["skipped"], json!({ "never_started": 1 }));
}

#[test]
fn suspension_is_not_run_time() {
    check("suspended-no-elapsed.sacct", &[], 1, 3600.0);
}

#[test]
fn dates_stand_in_for_an_empty_elapsed_time() {
    check("empty-elapsed.sacct", &[], 2, 840.0);
}

#[test]
fn a_site_may_have_its_own_delimiter() {
    check("own-delimiter.sacct", &[], 2, 1200.0);
}

#[test]
fn relative_dates_are_refused_with_their_cure() {
    describe("relative-dates.sacct", &[]).exits(2).says("SLURM_TIME_FORMAT=standard");
}

#[test]
fn an_export_that_a_data_frame_has_saved_is_read() {
    let scratch = Scratch::new();
    scratch.write(
        "saved.csv",
        "Job Id,Submit,Elapsed Raw,Alloc TRES\n\
        77700.0,2025-09-01 08:00:00,600.0,\"cpu=4,gres/gpu=2\"\n\
        77701.0,2025-09-01 08:10:00,300.0,\"cpu=4,gres/gpu=1\"\n",
    );
    assert_eq!(scratch.ok(&["trace", "saved.csv", "--json"]).json()["gpu_seconds"], 1500.0);
}

#[test]
fn sacct_json_is_refused_with_the_right_export() {
    let scratch = Scratch::new();
    scratch.write("site.json", "{\n  \"jobs\": [\n    {\"job_id\": 1, \"tres\": {}}\n  ]\n}\n");
    scratch.run(&["trace", "site.json"]).exits(2).says("sacct --json").says("--parsable2");
}

#[test]
fn a_column_of_an_export_is_mapped_or_refused() {
    let report = check("gpu-shards.sacct", &["user=Partition"], 2, 7200.0);
    assert_eq!(report["users"], json!({ "gpu": 1, "share": 1 }));
    let named = ["trace", "gpu-shards.sacct", "--set=workload.format=sacct"];
    let ran = with_cases().run(&[&named[..], &["--set=workload.columns.gpus=NCPUS"]].concat());
    ran.exits(2).says("`workload.columns.gpus` does not apply to the `sacct` format");
}

#[test]
fn escape_bytes_do_not_reach_an_exported_table() {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", "submit_s,duration_s,gpus,user\n0,60,1,a\x1b[2Jb\n");
    scratch.write("s.toml", "[base.workload]\ntrace = 'jobs.csv'\nuser = \"a\\u001b[2Jb\"\n");
    scratch.ok(&["run", "s.toml"]);
    let runs = scratch.ok(&["export", "results/s", "--runs"]).prints("[2Jb").stdout;
    assert!(!runs.contains('\x1b'), "{runs:?}");
}

#[test]
fn stragglers_are_pointed_out_until_the_window_is_set() {
    let scratch = Scratch::new();
    scratch.write(
        "site.sacct",
        "JobID|Submit|Start|End|AllocTRES\n\
        1|2025-08-20T10:00:00|2025-08-20T10:00:00|2025-09-01T10:00:00|gres/gpu=1\n\
        2|2025-09-01T08:00:00|2025-09-01T08:00:00|2025-09-01T09:00:00|gres/gpu=1\n\
        3|2025-09-02T08:00:00|2025-09-02T08:00:00|2025-09-02T09:00:00|gres/gpu=1\n",
    );
    let ran = scratch.ok(&["trace", "site.sacct", "--json"]);
    let report = ran.says("`workload.from_date = \"2025-09-01\"`").json();
    assert_eq!(report["stragglers"]["jobs"], 1);
    let ran = scratch.ok(&["trace", "site.sacct", "--set", "workload.from_date=2025-09-01"]);
    assert!(!ran.stderr.contains("stragglers"), "{ran:?}");
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn a_real_export_has_its_load_from_the_advised_date() {
    let (scratch, fox) = (Scratch::new(), reference("traces/sacct/fox_2025.txt"));
    let fox = fox.to_str().unwrap();
    scratch.ok(&["trace", fox]).prints("2.1 GPUs").says("`workload.from_date = \"2025-09-26\"`");
    scratch.ok(&["trace", fox, "--set", "workload.from_date=2025-09-26"]).prints("6.8 GPUs");
}
