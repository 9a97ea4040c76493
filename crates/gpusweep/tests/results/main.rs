//! `compare` and `export`, on real sweeps through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod figures;
mod statistics;

use common::Scratch;

/// On one GPU, FIFO ends the jobs at 100 and 110 s, and shortest-first at 10 and 110 s.
fn swept(output: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", "job_id,submit_s,duration_s,gpus\na,0,100,1\nb,0,10,1\n");
    let spec = r#"
        name = "pair"
        [base]
        workload.trace = "jobs.csv"
        cluster.gpus_per_node = 1
        overhead.mode = "none"
        [grid]
        cluster.nodes = [1, 2]
        policy = ["fifo", "sjf"]
        seed = [1, 2, 3]
    "#;
    scratch.write("pair.toml", format!("{spec}\n{output}"));
    scratch.ok(&["run", "pair.toml"]);
    scratch
}

#[test]
fn a_trace_replayed_under_three_seeds_is_one_pair() {
    let ran = swept("[output]\nbaseline = 'fifo'").ok(&["compare", "results/pair"]);
    let expected = "\
policy  cluster.nodes  baseline  metric      pairs   mean  baseline_mean  ratio  verdict
sjf                 1  fifo      mean_jct_s      1  60.00          105.0  0.571  not established (one pair)
sjf                 2  fifo      mean_jct_s      1  55.00          55.00  1.000  identical
";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn seeds_establish_a_difference() {
    let scratch = Scratch::new();
    let spec = "name = 'seeds'\n[base]\nworkload.jobs = 300\ncluster.nodes = 4\n\
                [grid]\npolicy = ['fifo', 'srtf']\nseed = { from = 1, to = 8 }";
    scratch.write("seeds.toml", spec);
    scratch.ok(&["run", "seeds.toml"]);
    scratch.ok(&["compare", "results/seeds", "--baseline", "fifo"]).prints("lower");
    scratch.ok(&["compare", "results/seeds", "--baseline", "policy=shortest"]).prints("higher");
}

#[test]
fn export_gives_each_format() {
    let scratch = swept("");
    let export =
        |options: &[&str]| scratch.ok(&[&["export", "results/pair"], options].concat()).stdout;
    let narrow = ["--where", "cluster.nodes=1", "--metric", "mean_jct_s,makespan_s", "--format"];
    assert_eq!(
        export(&[&narrow[..], &["markdown"]].concat()),
        "| policy | n | mean_jct_s | makespan_s |\n| --- | ---: | ---: | ---: |\n\
         | fifo | 1 | 105.0 | 110.0 |\n| sjf | 1 | 60.00 | 110.0 |\n"
    );
    assert!(
        export(&[&narrow[..], &["latex"]].concat()).contains("SJF & \\textbf{60} & 110 \\\\\n")
    );

    let csv = export(&["--runs", "--where", "policy=[sjf]"]);
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let rows = reader.deserialize::<std::collections::BTreeMap<String, String>>();
    let rows: Vec<_> = rows.map(Result::unwrap).collect();
    assert_eq!(rows.iter().map(|row| &row["mean_jct_s"]).collect::<Vec<_>>(), ["60", "55"]);
    scratch.ok(&["show", &rows[0]["hash"]]).prints("sjf");
}

#[test]
fn bad_input_exits_with_its_cause() {
    let scratch = swept("");
    scratch.run(&["compare", "results/pair"]).exits(2).says("--baseline fifo");
    scratch.run(&["export", "results/pair", "--metric", "p95_jct"]).exits(2).says("`p95_jct_s`?");
    scratch.run(&["export", "pair.toml"]).exits(2).says("Give the folder");
    let whole = scratch.read("results/pair/runs.parquet");
    for damaged in [&whole[..whole.len() / 2], &[], &scratch.read("results/pair/summary.parquet")] {
        scratch.write("other/runs.parquet", damaged);
        scratch.run(&["export", "other"]).exits(2).says("cannot read other/runs.parquet");
    }
}
