use gpusweep_analysis::{RunTable, check};
use serde_json::json;

use crate::drawn::{FIRST_COLOR, Made, SECOND_COLOR, attribute, groups, labels, lines, svg};
use crate::fixture::{Out, hash, presentation, seeded, table};

/// fifo ignores the threshold. AntMan takes the threshold times as long as fifo.
pub fn thresholds() -> RunTable {
    let mut rows = Vec::new();
    for nodes in [8, 16] {
        let jcts = |factor: f64| [90.0, 110.0].map(|jct| factor * jct * 16.0 / f64::from(nodes));
        rows.extend(seeded(
            json!({"policy": "fifo", "placement": "yarn", "cluster.nodes": nodes}),
            &jcts(1.0),
        ));
        for threshold in [0.25, 0.5, 0.75] {
            let params = json!({"policy": "antman", "antman.util_threshold": threshold, "cluster.nodes": nodes});
            rows.extend(seeded(params, &jcts(threshold)));
        }
    }
    table(&["cluster.nodes", "policy", "seed", "antman.util_threshold"], &rows)
}

#[test]
fn a_policy_that_ignores_x_is_a_level_line_in_every_facet() {
    let svg =
        svg(&thresholds(), "kind = 'line'\nx = 'antman.util_threshold'\nfacet = 'cluster.nodes'");
    let (fifo, antman) = (lines(&svg, FIRST_COLOR), lines(&svg, SECOND_COLOR));
    assert_eq!((fifo.len(), antman.len()), (2, 2));
    for (fifo, antman) in fifo.iter().zip(&antman) {
        assert_eq!(*fifo, [fifo[0]; 3]);
        assert!(antman[0] > antman[1] && antman[1] > antman[2] && antman[2] > fifo[0]);
    }
    for label in ["FIFO", "AntMan", "Mean JCT (s)", "AntMan threshold", "Nodes = 16"] {
        assert!(labels(&svg).contains(&label), "{label}");
    }
}

#[test]
fn relative_bars_pair_with_a_baseline_that_the_filter_hides() {
    let keys = "kind = 'bar'\nx = 'antman.util_threshold'\nbaseline = 'fifo'\nfilter = { policy = 'antman', cluster.nodes = 16 }";
    let out = Out::of(&thresholds(), &format!("[[figure]]\n{keys}"));
    let svg = out.text("figures/figure-1.svg");
    let height = |bar: &&str| attribute(bar, "height").unwrap().parse().unwrap();
    let heights: Vec<f64> = groups(&svg, "mark").iter().map(height).collect();
    assert_eq!(
        heights.iter().map(|height| (10.0 * height / heights[0]).round()).collect::<Vec<_>>(),
        [10.0, 20.0, 30.0]
    );
    assert!(labels(&svg).join(" ").contains("Mean JCT (ratio to FIFO)"));

    let runs = thresholds();
    let mut expected: Vec<_> = (8..16).map(|row| hash(&runs, row).to_owned() + "\n").collect();
    expected.sort();
    assert_eq!(out.text("figures/figure-1.hashes.txt"), expected.concat());
    assert!(svg.contains(&expected.concat()));
}

#[test]
fn different_configurations_are_never_averaged() {
    let svg = svg(&thresholds(), "kind = 'line'\nx = 'cluster.nodes'\nseries = 'policy'");
    let legend = ["FIFO", "AntMan, threshold = 0.25", "AntMan, threshold = 0.5"];
    assert_eq!(labels(&svg)[..3], legend);
}

#[test]
fn a_heat_map_prints_its_values_in_a_readable_colour() {
    let svg = svg(
        &thresholds(),
        "kind = 'heatmap'\nx = 'antman.util_threshold'\ny = 'cluster.nodes'\nfilter.policy = 'antman'",
    );
    assert!(
        svg.contains("fill=\"#ffffff\">25.0<") && svg.contains("fill=\"#000000\">150<"),
        "{svg}"
    );
}

#[test]
fn a_metric_along_x_joins_each_series_along_its_sweep() {
    let point = |label, nodes, cost, wait| json!({"label": label, "cluster.nodes": nodes, "cost_usd": cost, "p95_wait_s": wait});
    let rows = [
        point("fixed", 8, 30, 10),
        point("fixed", 4, 10, 90),
        point("fixed", 6, 5, 40),
        point("other", 5, 15, 20),
    ];
    let svg = svg(&table(&[], &rows), "kind = 'line'\nx = 'cost_usd'\nmetric = 'p95_wait_s'");
    let fixed = &lines(&svg, FIRST_COLOR)[0];
    assert!(fixed.len() == 3 && fixed.is_sorted(), "{fixed:?}");
    assert!(labels(&svg).contains(&"Cost (USD)"));
}

#[test]
fn a_cdf_asks_only_for_the_runs_that_it_draws() {
    let (runs, out, mut made) = (thresholds(), Out::new(), Made::default());
    let spec = presentation(
        "[[figure]]\nkind = 'cdf'\nseries = 'policy'\nfilter = { policy = 'fifo', cluster.nodes = 8 }",
    );
    assert!(spec.needs_jobs());
    out.open().finish(&runs, &spec, &mut made).unwrap();
    assert_eq!(made.asked, [hash(&runs, 0), hash(&runs, 1)]);
    let curve = &lines(&out.text("figures/figure-1.svg"), FIRST_COLOR)[0];
    let percents: Vec<f64> =
        curve.iter().map(|y| (100.0 * (curve[0] - y) / (curve[0] - curve[5])).round()).collect();
    assert_eq!(percents, [0.0, 33.0, 33.0, 67.0, 67.0, 100.0]);
}

#[test]
fn any_sweep_gets_a_default_figure() {
    let one = table(&[], &[json!({"policy": "fifo", "mean_jct_s": 0})]);
    let many_seeds = table(&["seed"], &seeded(json!({"policy": "fifo"}), &[1.0; 150]));
    for (runs, expected) in [
        (one, "Drawn from 1 run: "),
        (thresholds(), "Nodes = 8"),
        (many_seeds, "Drawn from the 150 runs"),
    ] {
        let out = Out::of(&runs, "");
        assert!(
            labels(&out.text("figures/overview.svg")).join(" ").contains(expected),
            "{expected}"
        );
        assert!(std::fs::read(out.path("figures/overview.png")).unwrap().starts_with(b"\x89PNG"));
    }
}

#[test]
fn what_is_left_out_is_said() {
    let rows: Vec<_> =
        (1..=50).map(|nodes| json!({"cluster.nodes": nodes, "mean_jct_s": 1})).collect();
    let spec = "figure = [{ kind = 'bar', x = 'cluster.nodes' }, { kind = 'bar', x = 'label', metric = 'cost_usd' }]";
    let warnings = Out::new().write(&table(&[], &rows), spec).warnings;
    assert_eq!(warnings[0], "figure `figure-1`: Only 40 of 50 x values are shown.");
    assert_eq!(
        warnings.last().unwrap(),
        "figure `figure-2`: Not drawn, because no run has a value for it."
    );
}

#[test]
fn mistakes_name_their_figure_and_key() {
    for (keys, key, expected, is_warning) in [
        ("x = 'policy'", "kind", "needs a `kind`", false),
        ("kind = 'bars', x = 'policy'", "kind", "did you mean `bar`?", false),
        ("kind = 'bar'", "x", "needs `x`", false),
        ("kind = 'cdf', facets = 'policy'", "facets", "did you mean `facet`?", false),
        ("kind = 'bar', x = 'cluster.node'", "x", "did you mean `cluster.nodes`?", false),
        ("kind = 'bar', x = 'cost_usd'", "x", "is a metric", false),
        ("kind = 'line', x = 'cost'", "x", "did you mean `cost_usd`?", false),
        ("kind = 'line', x = 'seed', y = 'mean_jct_s'", "y", "did you mean `metric`?", false),
        (
            "kind = 'bar', x = 'seed', metric = ['jobs', 'mean_jct']",
            "metric",
            "`mean_jct_s`?",
            false,
        ),
        ("kind = 'scatter', x = 'policy'", "x", "needs a number", false),
        ("kind = 'scatter', x = 'dlas.limits'", "x", "`dlas.limits[0]`", false),
        ("kind = 'scatter', x = 'seed', pareto = true", "pareto", "needs a metric", false),
        ("kind = 'cdf', metric = 'mean_jct_s'", "metric", "`jct_s`, `wait_s`", false),
        ("kind = 'cdf', width = 3.3", "width", "`column`, `two-columns` or a length", false),
        ("kind = 'cdf', width = '1in'", "width", "needs 112pt", false),
        ("kind = 'cdf', height = '900in'", "height", "to 20in", false),
        ("kind = 'cdf', font_size = 0", "font_size", "4 to 36", false),
        ("kind = 'cdf', unit = 'hours'", "unit", "`s`, `min`, `h`, `days`", false),
        ("kind = 'cdf', x_limits = [2, 1]", "x_limits", "rising", false),
        ("kind = 'cdf', x_limits = [0, 1], log_x = true", "x_limits", "above zero", false),
        ("kind = 'cdf', y_label = ['a', 'b']", "y_label", "2 labels", false),
        ("kind = 'cdf', names = { fifo = 1 }", "names", "expected a string", false),
        ("kind = 'cdf', legend = 'left'", "legend", "`bottom`", false),
        ("kind = 'schedule', series = 'policy'", "series", "has no `series`", false),
        ("kind = 'line', x = 'policy', x_limits = [0, 1]", "x_limits", "a number", false),
        ("kind = 'bar', x = 'policy', intervals = 'band'", "intervals", "`whiskers`", false),
        ("kind = 'bar', x = 'policy', baseline = 'fifo', unit = 'h'", "unit", "no unit", false),
        ("kind = 'bar', x = 3", "x", "expected a string", false),
        ("kind = 'bar', x = 'seed', baseline = true", "baseline", "needs `output.baseline`", false),
        ("kind = 'bar', x = 'seed', baseline = { seed = 1 }", "baseline", "paired by seed", false),
        ("kind = 'cdf', name = 'FIGURE-1'", "name", "an earlier figure", false),
        ("kind = 'cdf', name = '..'", "name", "needs a letter", false),
        ("kind = 'cdf', filter.policy = 'antmen'", "filter", "did you mean `antman`?", false),
        ("kind = 'cdf', filter.cluster.nodes = 12", "filter", "the runs have 8, 16", true),
    ] {
        let problems = check(
            &thresholds(),
            &presentation(&format!("figure = [{{ kind = 'cdf' }}, {{ {keys} }}]")),
        );
        let [problem] = problems.as_slice() else { panic!("{keys}: {problems:?}") };
        assert_eq!(
            (problem.figure, problem.key.as_str(), problem.is_warning),
            (Some(1), key, is_warning),
            "{keys}"
        );
        assert!(problem.message.contains(expected), "{problem:?}");
    }
    for (baseline, is_warning) in [("'fifoo'", false), ("3", false), ("'srtf'", true)] {
        let problems = check(&thresholds(), &presentation(&format!("baseline = {baseline}")));
        assert_eq!((problems[0].figure, problems[0].is_warning), (None, is_warning));
    }
}

#[test]
fn no_figure_panics_on_a_seeded_random_table() {
    for case in 0..60u32 {
        let mut stream = blake3::Hasher::new().update(&case.to_le_bytes()).finalize_xof();
        let mut pick = |count: usize| {
            let mut byte = [0];
            stream.fill(&mut byte);
            usize::from(byte[0]) % count
        };
        let mut rows = Vec::new();
        for seed in 0..1 + pick(12) {
            let value = [json!(null), json!(0), json!(-3), json!(1e-9), json!(7), json!(1e12)];
            rows.push(json!({
                "seed": seed / 2,
                "policy": (["fifo", "srtf"][seed % 2]),
                "label": ([json!(null), json!(""), json!("x")][pick(3)]),
                "cluster.nodes": ([json!(null), json!(0), json!(4)][pick(3)]),
                "mean_jct_s": value[pick(6)],
                "cost_usd": value[pick(6)],
            }));
        }
        let mut key = || ["seed", "policy", "label", "cluster.nodes", "placement"][pick(5)];
        let (x, other, facet) = (key(), key(), key());
        let keys = match case % 5 {
            0 => format!("kind = 'bar', x = '{x}', series = '{other}', log_y = {}", case % 2 == 0),
            1 => format!("kind = 'line', x = '{x}', series = '{other}'"),
            2 => format!("kind = 'line', x = 'cost_usd', log_x = {}", case % 2 == 0),
            3 => "kind = 'scatter', x = ['cost_usd', 'cluster.nodes'], y_limits = [0, 9]".into(),
            _ => format!("kind = 'heatmap', x = '{x}', y = 'muri.unpack'"),
        };
        let spec = format!(
            "baseline = 'fifo'\nfigure = [{{ {keys}, facet = '{facet}', baseline = {} }}]",
            case % 3 == 0
        );
        let written = Out::new().open().finish(
            &table(&[], &rows),
            &presentation(&spec),
            &mut Made::default(),
        );
        assert!(written.unwrap().files.len() >= 3, "{spec}");
    }
}
