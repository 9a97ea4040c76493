//! Conditions, the best configurations, effects, and one sweep against another.

use std::f64::consts::PI;

use gpusweep_analysis::{Goal, Judge, Presentation, Query, Results, Sheet, pareto};
use serde_json::{Value as Json, json};

use crate::fixture::{reals, seeded, table, texts};

fn results(rows: &[Json]) -> Results {
    Results::new(table(&[], rows), &Presentation::default())
}

fn query(conditions: &[&str]) -> Query {
    let mut query = Query::default();
    query.filters = conditions.iter().map(ToString::to_string).collect();
    query
}

fn goal(metrics: &[&str], per: &[&str]) -> Goal {
    let mut goal = Goal::default();
    goal.metrics = metrics.iter().map(ToString::to_string).collect();
    goal.per = per.iter().map(ToString::to_string).collect();
    goal
}

fn cells(sheet: &Sheet, columns: &[&str]) -> String {
    let line = |row: &Json| {
        let cells = columns.iter().map(|&name| row[name].to_string().replace('"', ""));
        cells.collect::<Vec<_>>().join(" ")
    };
    sheet.json().as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
}

fn priced() -> Results {
    let row = |label, nodes: Option<i64>, cost, wait: Option<f64>, overloaded| json!({"label": label, "cluster.nodes": nodes, "cost_usd": cost, "p95_wait_s": wait, "overloaded": overloaded});
    results(&[
        row("a", Some(4), 10, Some(9000.0), true),
        row("b", Some(8), 20, Some(600.0), false),
        row("c", Some(8), 30, Some(700.0), false),
        row("d", Some(16), 40, Some(0.0), false),
        row("e", None, 25, None, false),
    ])
}

#[test]
fn conditions_compare_parameters_metrics_and_overload() {
    for (conditions, expected) in [
        (&["p95_wait_s<=10min"][..], "b, d"),
        (&["p95_wait_s < 600"], "d"),
        (&["p95_wait_s!=0"], "a, b, c"),
        (&["cluster.nodes>4", "cluster_nodes<16"], "b, c, e"),
        (&["cluster.nodes==8", "cost_usd>=25"], "c, e"),
        (&["label!=[a, \"b\"]", "cluster.nodes<unlimited"], "c, d, e"),
        (&["overloaded=false", "cost_usd<30"], "b, e"),
    ] {
        for table in [Results::summary, Results::runs] {
            assert_eq!(cells(&table(&priced(), &query(conditions)).unwrap(), &["label"]), expected);
        }
    }
    for (condition, expected) in [
        ("p95_wait<60", "did you mean `p95_wait_s`?"),
        ("cost_usd<5min", "`5min` is not a number"),
        ("label<b", "use = or !="),
        ("overloaded=1", "`true` or `false`"),
        ("cost_usd<1", "no configuration has"),
        ("mean_jct_s<1", "no run has a value"),
    ] {
        let message = priced().summary(&query(&[condition])).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_condition_judges_the_mean_its_interval_or_every_seed() {
    let runs = results(&seeded(json!({"policy": "fifo"}), &[90.0, 100.0, 110.0]));
    for (judge, least) in [(Judge::Mean, 100), (Judge::EverySeed, 110), (Judge::Interval, 129)] {
        let passes = |bound: i32| {
            let mut query = query(&[&format!("mean_jct_s<={bound}")]);
            query.judge = judge;
            runs.summary(&query).is_ok()
        };
        assert!(passes(least + 1) && !passes(least - 3), "{judge:?}");
    }
}

#[test]
fn the_best_is_never_overloaded_on_the_synthetic_stream() {
    let best = |conditions, metrics, per| {
        cells(&priced().best(&query(conditions), &goal(metrics, per)).unwrap().sheet, &["label"])
    };
    assert_eq!(best(&[], &["cost_usd"], &[]), "b");
    assert_eq!(best(&["p95_wait_s<=60"], &["cost_usd"], &[]), "d");
    assert_eq!(best(&[], &["max:cost_usd"], &[]), "d");
    assert_eq!(best(&[], &["cost_usd", "p95_wait_s"], &[]), "b, d");
    assert_eq!(best(&[], &["cost_usd"], &["cluster.nodes"]), "e, b, e");

    let replay = results(&[json!({"workload.trace": "t.csv", "cost_usd": 1, "overloaded": true})]);
    let sheet = replay.best(&query(&[]), &goal(&["cost_usd"], &[])).unwrap().sheet;
    assert_eq!(cells(&sheet, &["overloaded", "standing"]), "true best");
}

#[test]
fn those_that_the_seeds_cannot_tell_from_the_best_are_tied() {
    let rows = [
        seeded(json!({"policy": "fifo"}), &[21.0, 39.0, 61.0, 80.0, 99.0]),
        seeded(json!({"policy": "antman"}), &[12.0, 19.0, 31.0, 38.0, 51.0]),
        seeded(json!({"policy": "srtf"}), &[10.0, 20.0, 30.0, 40.0, 50.0]),
    ];
    let best = results(&rows.concat()).best(&query(&[]), &goal(&["mean_jct_s"], &[])).unwrap();
    assert_eq!(cells(&best.sheet, &["policy", "standing"]), "srtf best, antman tied");
}

#[test]
fn the_front_is_what_no_point_dominates() {
    for dimensions in 1..=3 {
        let coordinate = |at, axis| f64::from((sobol_burley::sample(at, axis, 1) * 9.0) as u8);
        let points: Vec<Vec<f64>> =
            (0..200).map(|at| (0..dimensions).map(|axis| coordinate(at, axis)).collect()).collect();
        let beats = |a: &Vec<f64>, b: &Vec<f64>| a != b && a.iter().zip(b).all(|(a, b)| a <= b);
        let expected: Vec<usize> =
            (0..200).filter(|&at| !points.iter().any(|other| beats(other, &points[at]))).collect();
        let mut found = pareto::front(&points);
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

#[track_caller]
fn assert_shares(rows: &[Json], expected: &[(&str, f64, f64)], tolerance: f64) {
    let effects = results(rows).effects(&query(&[])).unwrap();
    let frame = effects.sheet.frame();
    let (names, alone, total) =
        (texts(frame, "parameter"), reals(frame, "alone"), reals(frame, "total"));
    assert_eq!(names.len(), expected.len() + 1, "{names:?}");
    for (row, &(name, first, all)) in expected.iter().enumerate() {
        let error = (alone[row].unwrap() - first).abs().max((total[row].unwrap() - all).abs());
        assert!(names[row] == Some(name) && error < tolerance, "{names:?} {alone:?} {total:?}");
    }
}

#[test]
fn effects_are_the_sobol_indices_of_the_ishigami_function() {
    let row = |at| {
        let [a, b, c] =
            [0, 1, 2].map(|axis| PI * (2.0 * f64::from(sobol_burley::sample(at, axis, 1)) - 1.0));
        let value = a.sin() + 7.0 * b.sin().powi(2) + 0.1 * c.powi(4) * a.sin();
        json!({"dlas.limits": [a, b], "network.node_gbps": c.exp(), "mean_jct_s": value})
    };
    let known = [
        ("dlas.limits[0]", 0.3139, 0.5576),
        ("dlas.limits[1]", 0.4424, 0.4424),
        ("network.node_gbps", 0.0, 0.2437),
    ];
    assert_shares(&(0..512).map(row).collect::<Vec<_>>(), &known, 0.05);
}

#[test]
fn on_a_grid_they_are_the_analysis_of_variance_and_a_zip_is_one_factor() {
    // 100 + 3a + 2b + ab over a, b = ±1 has the variance 9 + 4 + 1.
    let row = |policy, nodes: i64, jct| json!({"policy": policy, "cluster.nodes": nodes, "network.node_gbps": 800 / nodes, "mean_jct_s": jct});
    let rows = [row("fifo", 4, 106), row("fifo", 8, 100), row("srtf", 4, 98), row("srtf", 8, 96)];
    let known = [
        ("policy", 9.0 / 14.0, 10.0 / 14.0),
        ("cluster.nodes with network.node_gbps", 4.0 / 14.0, 5.0 / 14.0),
    ];
    assert_shares(&rows, &known, 1e-4);
}

#[test]
fn two_sweeps_are_paired_by_configuration_and_seed() {
    let of = |policy, nodes, jcts: &[f64]| {
        seeded(json!({"policy": policy, "cluster.nodes": nodes}), jcts)
    };
    let old = results(
        &[of("fifo", 8, &[10.0, 20.0, 30.0, 900.0]), of("srtf", 8, &[5.0, 6.0, 7.0])].concat(),
    );
    let new = [
        of("srtf", 9, &[5.0, 6.0, 7.0]),
        of("fifo", 9, &[5.0, 10.0, 15.0]),
        of("antman", 9, &[1.0]),
    ];
    let difference = results(&new.concat()).compare_with(&old, &query(&[])).unwrap();
    assert_eq!(
        difference.settings,
        [
            "policy: fifo, srtf -> srtf, fifo, antman",
            "seed: 1, 2, 3, 4 -> 1, 2, 3",
            "cluster.nodes: 8 -> 9"
        ]
    );
    assert_eq!(
        cells(&difference.sheet, &["policy", "pairs", "ratio", "verdict"]),
        "srtf 3 1.0 identical, fifo 3 0.5 lower, antman 0 null no baseline"
    );
}
