use gpusweep_analysis::{Format, Query};
use serde_json::json;

use crate::fixture::{Out, reals, seeded, table};

#[test]
fn each_outcome_has_its_verdict() {
    let rows = [
        seeded(json!({"label": "base"}), &[100.0, 200.0, 400.0]),
        seeded(json!({"label": "faster"}), &[90.0, 181.0, 358.0]),
        seeded(json!({"label": "slower"}), &[200.0, 390.0, 810.0]),
        seeded(json!({"label": "noisy"}), &[60.0, 210.0, 380.0]),
        seeded(json!({"label": "same"}), &[100.0, 200.0, 400.0]),
        seeded(json!({"label": "once"}), &[1.0]),
        seeded(json!({"label": "broken", "status": "failed"}), &[1.0]),
    ];
    assert_eq!(
        Out::of(&table(&["seed"], &rows.concat()), "baseline = 'base'")
            .compare(&[], &["label", "pairs", "verdict"]),
        [
            "faster 3 lower",
            "slower 3 higher",
            "noisy 3 not established",
            "same 3 identical",
            "once 1 not established (one pair)",
            "broken 0 stalled or failed",
        ]
    );
}

#[test]
fn a_parameter_that_one_side_ignores_does_not_prevent_pairing() {
    let rows = [
        json!({"policy": "fifo", "placement": "yarn", "cluster.nodes": 8, "mean_jct_s": 100}),
        json!({"policy": "fifo", "placement": "count", "cluster.nodes": 8, "mean_jct_s": 50}),
        json!({"policy": "srtf", "placement": "count", "cluster.nodes": 8, "mean_jct_s": 10}),
        json!({"policy": "antman", "antman.util_threshold": 0.5, "cluster.nodes": 8, "mean_jct_s": 25}),
        json!({"policy": "antman", "antman.util_threshold": 0.5, "cluster.nodes": 16, "mean_jct_s": 5}),
    ];
    let out = Out::of(&table(&["policy", "placement", "cluster.nodes"], &rows), "");
    assert_eq!(
        out.compare(&["fifo"], &["policy", "cluster_nodes", "baseline", "ratio"]),
        [
            "srtf 8 fifo 0.2",
            "antman 8 fifo, placement = yarn 0.25",
            "antman 8 fifo, placement = count 0.5",
            "antman 16  "
        ]
    );
    assert_eq!(
        out.compare(&["policy=shortest"], &["policy", "ratio"]),
        ["fifo ", "fifo 5", "antman 2.5", "antman "]
    );
}

#[test]
fn a_baseline_without_a_seed_pairs_with_every_seed() {
    let mut rows = seeded(json!({"policy": "srtf"}), &[25.0, 100.0]);
    rows.push(json!({"policy": "fifo", "mean_jct_s": 50}));
    rows.push(json!({"policy": "antman", "mean_jct_s": 5}));
    let out = Out::of(&table(&["policy", "seed"], &rows), "baseline = { policy = 'fifo' }");
    assert_eq!(out.compare(&[], &["policy", "pairs", "ratio"]), ["srtf 2 1.25", "antman 1 0.1"]);
}

#[test]
fn only_seeds_that_both_sides_have_pair() {
    let mut fifo = seeded(json!({"policy": "fifo"}), &[10.0, 1.0, 30.0, 40.0]);
    fifo.remove(1);
    let srtf = seeded(json!({"policy": "srtf"}), &[5.0, 99.0, 15.0]);
    let out = Out::of(&table(&[], &[fifo, srtf].concat()), "");
    assert_eq!(
        out.compare(&["fifo"], &["pairs", "mean", "baseline_mean", "ratio"]),
        ["2 10 20 0.5"]
    );
}

#[test]
fn a_ratio_is_of_the_means_however_small_one_seeds_value_is() {
    let fifo = seeded(json!({"policy": "fifo"}), &[100.0, 300.0, 50.0, 550.0]);
    let srtf = seeded(json!({"policy": "srtf"}), &[1e-13, 12.0, 1e-13, 8.0]);
    let out = Out::of(&table(&[], &[fifo, srtf].concat()), "baseline = 'fifo'");
    assert_eq!(out.compare(&[], &["mean", "baseline_mean", "ratio"]), ["5 250 0.02"]);
    assert_eq!(reals(&out.frame("summary.parquet"), "mean_jct_s_ratio")[1], Some(0.02));
}

#[test]
fn a_difference_that_stands_alone_may_not_among_many() {
    let base = seeded(json!({"label": "base"}), &[100.0; 6]);
    let lucky = seeded(json!({"label": "lucky"}), &[99.0, 97.0, 100.0, 98.0, 96.0, 98.0]);
    let mut rows = [base, lucky].concat();
    let verdict = |rows: &[_]| Out::of(&table(&[], rows), "").compare(&["base"], &["verdict"]);
    assert_eq!(verdict(&rows), ["lower"]);
    for other in 0..19 {
        let jcts = [99.0, 101.0, 98.0, 102.0, 100.0, 100.5];
        rows.extend(seeded(json!({"label": other.to_string()}), &jcts));
    }
    assert_eq!(verdict(&rows), ["not established"; 20]);
}

#[test]
fn a_labelled_baseline_may_differ_in_anything_but_the_axes() {
    let rows = [
        json!({"label": "small", "cluster.nodes": 8, "workload.trace": "a.csv", "mean_jct_s": 100}),
        json!({"label": "small", "cluster.nodes": 8, "workload.trace": "b.csv", "mean_jct_s": 200}),
        json!({"label": "large", "cluster.nodes": 16, "workload.trace": "b.csv", "mean_jct_s": 50}),
        json!({"label": "large", "cluster.nodes": 16, "mean_jct_s": 50}),
    ];
    let out = Out::of(&table(&["workload.trace"], &rows), "");
    assert_eq!(
        out.compare(&["small"], &["ratio", "verdict"]),
        ["0.25 not established (one pair)", " no baseline"]
    );
}

#[test]
fn a_bad_query_names_its_cause() {
    let rows = [
        json!({"policy": "fifo", "cluster.nodes": 8, "mean_jct_s": 1}),
        json!({"policy": "srtf", "cluster.nodes": 8}),
    ];
    let results = Out::of(&table(&[], &rows), "").results();
    for (baseline, metric, filter, expected) in [
        ("", "", "", "as in `--baseline fifo`"),
        ("fifoo", "", "", "no run has `policy` = fifoo"),
        ("antman", "", "", "the runs have fifo, srtf"),
        ("cluster.nodes=8", "", "", "no run to compare"),
        ("fifo", "mean_jct", "", "did you mean `mean_jct_s`?"),
        ("fifo", "", "nodes=8", "did you mean `cluster.nodes`?"),
        ("fifo", "", "srtf", "KEY=VALUE"),
    ] {
        let words = |word: &str| word.split_terminator(' ').map(Into::into).collect();
        let mut query = Query::default();
        (query.baseline, query.metrics, query.filters) =
            (words(baseline), words(metric), words(filter));
        let message = results.compare(&query).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn text_that_looks_like_a_number_is_taken_as_typed() {
    let rows = [
        json!({"label": "1.1", "workload.trace": "1e3", "mean_jct_s": 100}),
        json!({"label": "1.10", "workload.trace": "1000", "mean_jct_s": 50}),
        json!({"label": "null", "workload.trace": "x", "mean_jct_s": 10}),
    ];
    let out = Out::of(&table(&[], &rows), "");
    assert_eq!(out.compare(&["label=1.10"], &["label", "ratio"]), ["1.1 2", "null 0.2"]);
    for (filter, expected) in [
        ("label=1.10", vec!["50"]),
        ("label=\"1.10\"", vec!["50"]),
        ("label=[1.10, null]", vec!["50", "10"]),
        ("workload.trace=1e3", vec!["100"]),
    ] {
        let mut query = Query::default();
        query.filters = vec![filter.into()];
        let csv = out.results().runs(&query).unwrap().render(Format::Csv);
        let jcts = csv.lines().skip(1).filter_map(|line| line.rsplit(',').next());
        assert_eq!(jcts.collect::<Vec<_>>(), expected, "{filter}");
    }
}

#[test]
fn a_run_that_leaves_a_parameter_unset_gives_way_to_one_with_the_baselines_value() {
    let rows = [
        json!({"label": "unset", "policy": "tiresias", "mean_jct_s": 50}),
        json!({"label": "set", "policy": "tiresias", "dlas.limits": [60], "mean_jct_s": 100}),
        json!({"label": "other", "policy": "tiresias", "dlas.limits": [9], "mean_jct_s": 200}),
    ];
    let out = Out::of(&table(&[], &rows), "");
    assert_eq!(out.compare(&["dlas.limits=[60]"], &["label", "ratio"]), ["unset 0.5", "other 2"]);
}

#[test]
fn a_run_without_the_parameter_stays_the_baseline_where_no_other_could_be() {
    let rows = [
        json!({"policy": "fifo", "placement": "yarn", "muri.unpack": true, "mean_jct_s": 100}),
        json!({"policy": "fifo", "placement": "count", "mean_jct_s": 20}),
        json!({"policy": "srtf", "placement": "count", "mean_jct_s": 10}),
    ];
    let out = Out::of(&table(&["policy", "placement"], &rows), "");
    let compared = out.compare(&["policy=fifo", "muri.unpack=true"], &["policy", "ratio"]);
    assert_eq!(compared, ["srtf 0.5"]);
}
