//! From a sweep to its answer: `--best`, `--cases`, `run --json --metric` and a search by a metric.

use serde_json::json;

use crate::common::Scratch;

/// Each node takes one of four jobs at a time, and three nodes cost more than four.
fn priced() -> Scratch {
    let scratch = Scratch::new();
    let jobs: String = (0..4).map(|job| format!("{job},0,3600,8\n")).collect();
    scratch.write("jobs.csv", format!("job_id,submit_s,duration_s,gpus\n{jobs}"));
    let spec = r#"
        base.workload.trace = "jobs.csv"
        base.overhead.mode = "none"
        [[zip]]
        cluster.nodes = [1, 2, 3, 4]
        cluster.price_per_node_hour = [1, 2, 3, 4]
    "#;
    scratch.write("s.toml", spec);
    scratch
}

#[test]
fn the_front_becomes_cases_that_another_spec_includes() {
    let scratch = priced();
    scratch.ok(&["run", "s.toml"]);
    let cases = scratch.ok(&["export", "results/s", "--best", "cost,makespan_s", "--cases"]).stdout;
    assert!(
        !cases.contains("workload") && cases.contains("\"overhead.mode\" = \"none\""),
        "{cases}"
    );
    scratch.write("winners.toml", cases);
    scratch.write("v.toml", "include = ['winners.toml']\nbase.workload.trace = 'jobs.csv'");
    let summary = &scratch.ok(&["run", "v.toml", "--json", "--metric", "cost"]).json()["summary"];
    let rows = summary.as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|row| json!([row["label"], row["cluster_nodes"], row["cost_mean"]])).collect();
    assert_eq!(json!(rows), json!([["best-1", 1, 4.0], ["best-2", 2, 8.0], ["best-3", 4, 16.0]]));

    scratch.run(&["run", "v.toml", "--json", "--metric", "cots"]).exits(2).says("unknown metric");
    scratch.run(&["export", "results/s", "--where", "cost<1", "--best", "cost"]).exits(1);
}

#[test]
fn a_search_minimises_a_metric_over_the_grid() {
    let search = |condition| {
        priced().run(&["search", "--minimize", "cost", "--such-that", condition, "--json"])
    };
    let answers = &search("makespan_s <= 7200").exits(0).json()["answers"];
    assert_eq!((answers.as_array().unwrap().len(), &answers[0]["cluster_nodes"]), (1, &json!(2)));
    search("makespan_s < 3600").exits(1).says("no configuration");
}

#[test]
fn two_folders_differ_in_a_setting_or_in_a_files_content() {
    let scratch = priced();
    scratch.ok(&["run", "s.toml", "--out", "old"]);
    scratch.write("jobs.csv", scratch.read_text("jobs.csv").replace("3600", "1800"));
    scratch.ok(&["run", "s.toml", "--out", "new", "--set", "policy=sjf"]);
    let ran = scratch.ok(&["compare", "old", "new"]).prints("policy: fifo -> sjf");
    assert_eq!(ran.prints("the content of jobs.csv").stdout.matches("0.500").count(), 4);
}

#[test]
fn a_sampled_sweep_ends_with_its_best_points() {
    let scratch = priced();
    let spec = "base.workload.trace = 'jobs.csv'\n[sample]\npoints = 40\ncluster.nodes = { from = 1, to = 4 }\n\
                overhead.iteration_factor = { from = 1, to = 1.5 }";
    scratch.write("s.toml", spec);
    let table = scratch.ok(&["run"]).prints("The 10 of 40 rows with the least mean_jct_s").stdout;
    let means = table.lines().filter_map(|line| line.split(' ').next_back()?.parse::<u32>().ok());
    let means: Vec<u32> = means.collect();
    assert!(means.len() == 10 && means.is_sorted() && means[0] < 3800, "{table}");
    let effects = scratch.ok(&["compare", "results/s", "--effects", "--format", "csv"]).stdout;
    assert!(
        effects.lines().nth(1).unwrap().starts_with("mean_jct_s,cluster.nodes,0."),
        "{effects}"
    );
}
