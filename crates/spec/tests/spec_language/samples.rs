//! `[sample]`.

use std::collections::BTreeSet;

use gpusweep_sim::config::Value;
use gpusweep_spec::{Spec, resolved_to_toml};

use crate::diagnostics::refused;
use crate::{describe, parse};

const SAMPLE: &str = "[sample]\npoints = 256\n\
    antman.util_threshold = { from = 0.2, to = 0.7 }\n\
    classes.a.weight = { from = 0.01, to = 100, log = true }\n\
    cluster.nodes = { from = 3, to = 6 }\n\
    dlas.limits = [{ from = 10, to = 1000, log = true }, 2000, { from = 3000, to = 4e7 }]\n";

/// Also requires the resolved spec to give the same points, and to resolve to itself.
#[track_caller]
fn points(text: &str, overrides: &[&str]) -> Vec<String> {
    let listed = |spec: &Spec| spec.points().map(|point| describe(&point)).collect::<Vec<_>>();
    let spec = parse(text, overrides).unwrap_or_else(|error| panic!("{error}"));
    let written = resolved_to_toml(&spec.resolved());
    let again = parse(&written, &[]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(listed(&again), listed(&spec));
    assert_eq!(resolved_to_toml(&again.resolved()), written);
    listed(&spec)
}

fn numbers(spec: &Spec, key: &str) -> Vec<f64> {
    spec.points().map(|point| point.get(key).unwrap().as_f64().unwrap()).collect()
}

/// Manifests name a sample by its seed, so these must never change.
#[test]
fn the_points_are_the_same_on_every_machine() {
    let spec = parse(SAMPLE, &["sample.points=70000"]).unwrap();
    assert_eq!(
        describe(&spec.point(0)),
        "antman.util_threshold=0.4149 classes.a.weight=9.939 cluster.nodes=3 \
         dlas.limits=[30.259, 2000, 3510000]"
    );
    let all: String = spec.points().map(|point| describe(&point)).collect();
    assert_eq!(&blake3::hash(all.as_bytes()).to_hex()[..16], "6a99b996b0644a25");
}

#[test]
fn the_points_fill_the_space_evenly() {
    let spec = parse(SAMPLE, &[]).unwrap();
    let linear = numbers(&spec, "antman.util_threshold").into_iter().map(|x| (x - 0.2) / 0.5);
    let log = numbers(&spec, "classes.a.weight").into_iter().map(|x| (x.log10() + 2.0) / 4.0);
    // Random points would leave over a third of these cells empty.
    let cell = |(x, y): (f64, f64)| ((x * 16.0) as i32, (y * 16.0) as i32);
    let cells: BTreeSet<_> = linear.zip(log).map(cell).collect();
    assert_eq!(cells, (0..256).map(|at| (at / 16, at % 16)).collect());

    let nodes: Vec<Value> = spec.values_of("cluster.nodes").collect();
    for count in 3..=6 {
        assert_eq!(nodes.iter().filter(|&nodes| *nodes == Value::Int(count)).count(), 64);
    }
    let spec = parse("[sample]\npoints = 64\ncpus = { from = 1, to = 15, log = true }", &[]);
    let cpus = numbers(&spec.unwrap(), "cpus");
    for least in [1.0, 2.0, 4.0, 8.0] {
        assert_eq!(cpus.iter().filter(|cpus| (least..2.0 * least).contains(*cpus)).count(), 16);
    }
}

#[test]
fn each_item_of_a_list_is_drawn_by_itself() {
    let spec = parse(SAMPLE, &[]).unwrap();
    let mut quadrants = [0; 4];
    for limits in spec.values_of("dlas.limits") {
        let Value::List(items) = limits else { panic!("{limits}") };
        let [first, second, third] = [0, 1, 2].map(|at| items[at].as_f64().unwrap());
        assert!((10.0..=1000.0).contains(&first) && second == 2000.0 && third <= 4e7);
        quadrants[usize::from(first < 100.0) + 2 * usize::from(third < 20_001_500.0)] += 1;
    }
    assert_eq!(quadrants, [64; 4]);
    let one = points("sample = { points = 1, dlas.limits = { from = 1, to = 2 } }", &[]);
    assert!(one[0].starts_with("dlas.limits=[1."), "{one:?}");
}

#[test]
fn extreme_ranges_stay_within_their_ends() {
    for (from, to) in [(1e-320, 1e-315), (1e-300, 1.7e308), (1e6, 1e6 + 1e-3), (0.123456, 0.123457)]
    {
        for log in [false, true] {
            let range = format!("{{ from = {from:e}, to = {to:e}, log = {log} }}");
            let spec = parse(&format!("[sample]\npoints = 64\nclasses.a.weight = {range}"), &[]);
            let drawn = numbers(&spec.unwrap(), "classes.a.weight");
            assert!(drawn.iter().all(|number| (from..=to).contains(number)), "{range}");
            assert_eq!(BTreeSet::from_iter(drawn.iter().map(|x| x.to_bits())).len(), 64, "{range}");
        }
    }
}

#[test]
fn more_points_or_another_range_keep_the_earlier_values_and_another_seed_does_not() {
    let grid = format!("grid.seed = [1, 2]\n{SAMPLE}");
    let (few, many) = (points(&grid, &["sample.points=100"]), points(&grid, &[]));
    assert_eq!((few.len(), &few[..]), (200, &many[..200]));
    assert!(points(&grid, &["sample.seed=2"]).iter().all(|point| !many.contains(point)));

    let weights = |overrides| numbers(&parse(SAMPLE, overrides).unwrap(), "classes.a.weight");
    assert_eq!(weights(&["sample.cpus={from=1,to=9}"]), weights(&[]));
}

#[test]
fn a_design_longer_than_one_sequence_repeats_no_point() {
    let spec = parse(SAMPLE, &["sample.points=140000"]).unwrap();
    assert_eq!(spec.points().map(|point| describe(&point)).collect::<BTreeSet<_>>().len(), 140_000);
}

#[test]
fn a_range_excludes_every_sampled_value_between_its_ends() {
    let text = format!("{SAMPLE}[[exclude]]\nantman.util_threshold = {{ from = 0.2, to = 0.45 }}");
    assert_eq!(points(&text, &[]).len(), 128);
    assert_eq!(points(&format!("{text}\ncluster.nodes = [3, 4]"), &[]).len(), 192);
}

#[test]
fn set_fixes_sweeps_or_resamples_a_parameter() {
    let text = "[sample]\npoints = 4\ncpus = { from = 1, to = 4 }";
    let sorted = |overrides: &[&str]| {
        let mut points = points(text, overrides);
        points.sort();
        points.join(", ")
    };
    assert_eq!(sorted(&[]), "cpus=1, cpus=2, cpus=3, cpus=4");
    assert_eq!(sorted(&["cpus=9"]), "cpus=9");
    assert_eq!(sorted(&["cpus={from=8,to=9}"]), "cpus=8, cpus=9");
    assert_eq!(sorted(&["sample.cpus={from=5,to=8}"]), "cpus=5, cpus=6, cpus=7, cpus=8");
    let typed = ["sample.cpus={from=1,to=4}", "sample.points=4"];
    assert_eq!(points("grid.cpus = [7, 8]", &typed), points(text, &[]));
}

#[test]
fn a_case_may_have_a_sample_of_its_own_and_all_are_listed() {
    let text = "[[case]]\nlabel = 'today'\n[[case]]\nlabel = 'tuned'\n\
        [case.sample]\npoints = 8\ndlas.limits = [5, { from = 10, to = 99, log = true }]";
    assert_eq!(points(text, &[]).len(), 9);
    assert_eq!(points(text, &["sample.points=2"]), points(text, &[])[..3]);

    let spec = parse(text, &["sample.points=2", "sample.cpus={from=1,to=9}"]).unwrap();
    assert_eq!(spec.grid_size(), 6);
    let [cpus, limit] = &spec.sampled()[..] else { panic!("{:?}", spec.sampled()) };
    assert_eq!((&*cpus.key, cpus.item, cpus.case, cpus.points), ("cpus", None, None, 2));
    assert_eq!(cpus.interval.ends(), [Value::Int(1), Value::Int(9)]);
    assert_eq!((&*limit.key, limit.item, limit.case), ("dlas.limits", Some(1), Some(1)));
    assert!(limit.interval.is_log && limit.label.as_deref() == Some("tuned"));
}

#[test]
fn each_mistake_has_its_line() {
    for (line, expected) in [
        ("antman.util_threshold = { from = 0, to = 1, log = true }", "cannot reach or cross zero"),
        ("antman.util_threshold = { from = -1, to = 1, log = true }", "cannot reach or cross zero"),
        ("antman.util_threshold = { from = 0, to = 2 }", "reaches 2"),
        ("cpus = { from = 2, to = 2 }", "`from` below `to`"),
        ("cpus = { from = 1, to = 2.5 }", "a whole number"),
        ("cpus = { from = 1 }", "has no `to`"),
        ("cpus = { from = 1, to = 9, step = 2 }", "a sample has no steps"),
        ("cpus = { from = 1, to = 9, log = 10 }", "true or false"),
        ("cpus = [1, 9]", "needs a range"),
        ("cpus = 4", "needs a range"),
        ("cups = { from = 1, to = 9, log = true }", "did you mean `cpus`?"),
        ("policy = { from = 1, to = 2 }", "only numbers"),
        ("dlas.limits = [1, 2]", "needs a range"),
        ("dlas.limits = [{ from = 1, to = 2 }, 0]", "a number above 0"),
        ("seed = { from = 1, to = 20 }", "the seeds of the runs go under `[grid]`"),
    ] {
        refused(&format!("[sample]\npoints = 4\n{line}"), &[], &[expected, "spec.toml:3:"]);
    }
    let range = "cpus = { from = 1, to = 9 }";
    for (text, expected) in [
        (format!("[sample]\n{range}"), "has no `points`"),
        (format!("[sample]\npoints = 0\n{range}"), "from 1 to 10000000"),
        ("[sample]\npoints = 4".to_owned(), "has no parameter"),
        (format!("grid.cpus = [1]\n[sample]\npoints = 4\n{range}"), "is set twice"),
        (format!("[[case]]\ncpus = 1\n[sample]\npoints = 4\n{range}"), "a case and `[sample]`"),
        (format!("grid.seed = [1, 2]\n[sample]\npoints = 9_000_000\n{range}"), "10 million"),
        (
            format!(
                "[sample]\npoints = 4\ndlas.limits = [{}]",
                "{ from = 1, to = 2 },".repeat(257)
            ),
            "257 ranges",
        ),
    ] {
        refused(&text, &[], &[expected, "spec.toml:"]);
    }
    refused("", &["sample.points=4"], &["has no parameter", "--set"]);
}
