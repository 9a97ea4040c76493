//! What an ordinary spec's tables say.

use std::collections::BTreeMap;

use crate::common::Scratch;

type Row = BTreeMap<String, String>;

fn swept(scratch: &Scratch, spec: &str) -> String {
    scratch.write("s.toml", spec);
    scratch.ok(&["run", "s.toml"]).stdout
}

fn rows(scratch: &Scratch, command: &str, options: &[&str]) -> Vec<Row> {
    let csv = scratch.ok(&[&[command, "results/s", "--format", "csv"], options].concat()).stdout;
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn cells<'r>(rows: &'r [Row], column: &str) -> Vec<&'r str> {
    rows.iter().map(|row| row[column].as_str()).collect()
}

/// Forty jobs of one GPU and rising length, but for one of 16 GPUs.
fn with_trace() -> Scratch {
    let scratch = Scratch::new();
    let mut trace = "job_id,submit_s,duration_s,gpus\n".to_owned();
    for job in 0..40 {
        trace += &format!("{job},{job},{},{}\n", 100 + job, if job == 20 { 16 } else { 1 });
    }
    scratch.write("jobs.csv", trace);
    scratch
}

#[test]
fn a_parameter_that_only_some_seeds_use_does_not_split_their_row() {
    let scratch = with_trace();
    swept(
        &scratch,
        "grid.seed = { from = 1, to = 20 }
         [base]
         cluster.nodes = 1
         workload = { trace = 'jobs.csv', sample_jobs = 10, oversize = 'clip', cold_start = true }",
    );
    let runs = rows(&scratch, "export", &["--runs"]);
    let used = cells(&runs, "workload_oversize");
    assert!(used.contains(&"clip") && used.contains(&""), "{used:?}");
    assert_eq!(cells(&rows(&scratch, "export", &[]), "n"), ["20"]);
}

#[test]
fn a_stalled_seed_leaves_its_configuration_without_a_mean() {
    let scratch = Scratch::new();
    swept(
        &scratch,
        "base = { policy = 'tiresias', dlas.promote = 1, workload = { cold_start = true, arrivals_per_hour = 16 } }
         grid = { overhead.restart_s = [60, 120], seed = { from = 1, to = 20 } }",
    );
    let summary = rows(&scratch, "export", &[]);
    let [fine, stalling] = &summary[..] else { panic!("{summary:?}") };
    assert!(fine["stalled"] == "0" && !fine["mean_jct_s_mean"].is_empty());
    assert!(stalling["stalled"] != "0" && stalling["n"] != "0", "{stalling:?}");
    assert_eq!(stalling["mean_jct_s_mean"], "");
}

#[test]
fn every_table_shows_each_parameter_that_varies_and_the_plotted_metrics() {
    let scratch = Scratch::new();
    let terminal = swept(
        &scratch,
        "base.workload = { jobs = 20, cold_start = true }
         output.baseline = { cluster.nodes = 8 }
         case = [
             { cluster.nodes = 8, workload.arrivals_per_hour = 4 },
             { cluster.nodes = 16, workload.arrivals_per_hour = 64 },
         ]
         figure = [{ kind = 'bar', x = 'cluster.nodes', metric = 'mean_slowdown' }]",
    );
    let mut tables = vec![terminal];
    for format in ["text", "markdown"] {
        for runs in [&[][..], &["--runs"]] {
            let command = [&["export", "results/s", "--format", format], runs].concat();
            tables.push(scratch.ok(&command).stdout.replace('\\', ""));
        }
    }
    for table in tables {
        for name in ["cluster.nodes", "workload.arrivals_per_hour", "mean_slowdown"] {
            assert!(table.contains(name), "no {name} in\n{table}");
        }
    }
    assert_eq!(cells(&rows(&scratch, "compare", &[]), "metric"), ["mean_jct_s", "mean_slowdown"]);
    let figure = scratch.read_text("results/s/figures/figure-1.svg");
    assert!(figure.contains("also differ in: Arrivals"));
    let latex = scratch.ok(&["export", "results/s", "--format", "latex"]).stdout;
    assert!(
        ["Nodes", "Arrivals (per hour)", "Mean slowdown"].iter().all(|name| latex.contains(name))
    );
}

#[test]
fn compare_lists_every_baseline_that_matches() {
    let scratch = Scratch::new();
    swept(
        &scratch,
        "base = { workload.jobs = 20, network.node_gbps = 10 }
         grid = { policy = ['fifo', 'antman'], placement = ['yarn', 'count'] }",
    );
    let compared = rows(&scratch, "compare", &["--baseline", "fifo"]);
    let baselines = cells(&compared, "baseline");
    assert!(
        baselines.len() == 2 && baselines[0].contains("yarn") && baselines[1].contains("count"),
        "{baselines:?}"
    );
}

#[test]
fn seeds_that_change_nothing_are_one_sample() {
    let scratch = with_trace();
    swept(
        &scratch,
        "base = { workload.trace = 'jobs.csv', cluster.nodes = 2, placement = 'random' }
         grid = { policy = ['fifo', 'srtf'], seed = { from = 1, to = 20 } }",
    );
    assert_eq!(rows(&scratch, "export", &["--runs"]).len(), 40);
    assert_eq!(cells(&rows(&scratch, "export", &[]), "n"), ["1", "1"]);
    let compared = rows(&scratch, "compare", &["--baseline", "fifo"]);
    assert_eq!(cells(&compared, "verdict"), ["not established (one pair)"]);
}

#[test]
fn an_overloaded_configuration_is_marked_and_keeps_its_mean() {
    let scratch = Scratch::new();
    let spec = "grid = { workload.arrivals_per_hour = [4, 40], seed = [1, 2, 3] }";
    assert!(swept(&scratch, spec).contains("overloaded: the queue kept growing"));
    let runs = rows(&scratch, "export", &["--runs"]);
    assert_eq!(cells(&runs, "overloaded"), [["false"; 3], ["true"; 3]].concat());
    let summary = rows(&scratch, "export", &[]);
    assert_eq!(cells(&summary, "overloaded"), ["false", "true"]);
    assert_ne!(summary[1]["mean_jct_s_mean"], "");
    assert!(scratch.read_text("results/s/figures/overview.svg").contains('†'));
}

#[test]
fn escape_bytes_do_not_reach_a_csv_export() {
    let scratch = Scratch::new();
    swept(&scratch, r#"case = [{ label = "a\u001b[2Jb", workload.jobs = 5 }]"#);
    assert_eq!(cells(&rows(&scratch, "export", &[]), "label"), ["a[2Jb"]);
}
