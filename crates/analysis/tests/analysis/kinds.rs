//! The numbers behind each kind of figure.

use gpusweep_analysis::{NoDetails, Sampled, check};
use serde_json::json;

use crate::drawn::{attribute, figure, groups, labels, numbers};
use crate::figures::thresholds;
use crate::fixture::{Out, presentation, reals, table};

const ONE_RUN: &str = "filter = { policy = 'fifo', cluster.nodes = 8 }";

#[test]
fn the_csv_and_the_marks_have_the_summarys_numbers_in_its_units() {
    let keys = "kind = 'bar'\nx = 'cluster.nodes'\nfilter.policy = 'fifo'\nunit = 'min'";
    let out = figure(&thresholds(), keys);
    let summary = out.frame("summary.parquet");
    let [low, high] =
        ["mean_jct_s_ci_low", "mean_jct_s_ci_high"].map(|name| reals(&summary, name)[0].unwrap());
    let rows = numbers(&out, &["cluster_nodes", "metric", "value", "ci_low", "ci_high"]);
    assert_eq!((rows.len(), &rows[0]), (2, &format!("8 mean_jct_s 200 {low} {high}")));
    let title = format!("<title>Nodes = 8: mean_jct_s = 200 [{low}, {high}]</title>");
    assert!(groups(&out.text("figures/figure-1.svg"), "mark")[0].contains(&title));
}

#[test]
fn a_cdf_shows_any_quantity_of_the_measured_jobs() {
    let keys = format!("kind = 'cdf'\nmetric = ['wait_s', 'slowdown']\n{ONE_RUN}");
    let third = 2.0 / 3.0;
    assert_eq!(
        numbers(&figure(&thresholds(), &keys), &["metric", "value", "share"]),
        [
            &format!("wait_s 0 {third}"),
            "wait_s 900 1",
            &format!("slowdown 1 {third}"),
            "slowdown 10 1"
        ]
    );
    assert!(presentation(&format!("[[figure]]\n{keys}")).needs_job_table());
    assert!(!presentation("figure = [{ kind = 'cdf' }]").needs_job_table());
}

#[test]
fn a_timeline_starts_at_zero_and_averages_what_it_cannot_draw() {
    let keys = format!("kind = 'timeline'\nmetric = 'busy_gpus'\n{ONE_RUN}\n");
    let rows = numbers(&figure(&thresholds(), &keys), &["time_s", "value"]);
    assert_eq!((rows.len(), &*rows[0], &*rows[199]), (200, "30 0.5", "23910 398.5"));
    let part = figure(&thresholds(), &format!("{keys}x_unit = 'min'\nx_limits = [10, 12]"));
    assert_eq!(numbers(&part, &["time_s", "value"]), ["600 10", "660 11", "720 12"]);

    let mut unsampled = presentation(&format!("[[figure]]\n{keys}"));
    unsampled.has_timeline = false;
    assert!(check(&thresholds(), &unsampled)[0].message.contains("`output.timeline_s`"));
}

#[test]
fn a_schedule_shows_a_job_that_shares_a_gpu_on_top_of_its_holder() {
    let out = figure(&thresholds(), &format!("kind = 'schedule'\n{ONE_RUN}"));
    assert_eq!(
        numbers(&out, &["job_id", "node", "gpus", "start_s"]),
        ["a 0 1 0", "a 1 0 0", "b 0 1 50"]
    );
    let svg = out.text("figures/figure-1.svg");
    let [holder, guest] = groups(&svg, "mark")[..] else { panic!("{svg}") };
    for side in ["width", "height"] {
        let [whole, half] =
            [holder, guest].map(|block| attribute(block, side).unwrap().parse::<f64>().unwrap());
        assert!((whole - 2.0 * half).abs() < 0.05, "{side}: {whole}, {half}");
    }
}

#[test]
fn the_front_has_the_points_that_none_beats_and_no_overloaded_one() {
    let point = |nodes, cost, wait, overloaded| json!({"cluster.nodes": nodes, "cost_usd": cost, "p95_wait_s": wait, "overloaded": overloaded});
    let rows = [
        point(1, 1, 1, true),
        point(2, 10, 90, false),
        point(3, 20, 95, false),
        point(4, 30, 40, false),
        point(5, 30, 50, false),
    ];
    for kind in ["'scatter'", "'line'\npareto = true"] {
        let out = figure(
            &table(&[], &rows),
            &format!("x = 'cost_usd'\nmetric = 'p95_wait_s'\nkind = {kind}"),
        );
        assert_eq!(
            numbers(&out, &["cluster_nodes", "pareto"]),
            ["1 false", "2 true", "3 false", "4 true", "5 false"]
        );
        assert_eq!(groups(&out.text("figures/figure-1.svg"), "front").len(), 1);
    }
}

#[test]
fn thinning_a_scatter_keeps_its_front() {
    let point = |n: i32| json!({"cluster.nodes": n, "cost_usd": n, "p95_wait_s": if n % 100 == 0 { 2000 - n } else { 3000 }});
    let rows: Vec<_> = (0..1500).map(point).collect();
    let out = figure(&table(&[], &rows), "kind = 'scatter'\nx = 'cost_usd'\nmetric = 'p95_wait_s'");
    let marks = numbers(&out, &["pareto"]);
    assert_eq!((marks.len(), marks.iter().filter(|mark| *mark == "true").count()), (1000, 15));
}

#[test]
fn a_sampled_sweep_gets_a_scatter_for_each_parameter() {
    let point = |n: i32| {
        json!({"policy": "antman", "antman.util_threshold": f64::from(n) / 8.0,
               "dlas.limits": [5, 100 - n], "mean_jct_s": n})
    };
    let runs = table(&[], &(1..=4).map(point).collect::<Vec<_>>());
    let mut spec = presentation("");
    for (key, item) in [("antman.util_threshold", None), ("dlas.limits", Some(1))] {
        spec.sampled.push(Sampled { key: key.into(), item, is_log: false });
    }
    let out = Out::new();
    out.open().finish(&runs, &spec, &mut NoDetails).unwrap();
    let svg = out.text("figures/overview.svg");
    assert!(
        ["AntMan threshold", "DLAS limits[1]"].iter().all(|x| labels(&svg).contains(x)),
        "{svg}"
    );
    assert_eq!((groups(&svg, "mark").len(), groups(&svg, "line").len()), (8, 0));
    assert!(out.text("figures/overview.csv").contains("mean_jct_s,3,,,false,dlas_limits[1],97,,"));
}
