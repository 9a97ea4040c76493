use gpusweep_sim::config::Value;
use gpusweep_spec::resolved_to_toml;

use crate::{describe, parse};

/// Also requires the resolved spec to give the same points, and to resolve to itself.
#[track_caller]
pub fn check(text: &str, overrides: &[&str], expected: &[&str]) {
    let spec = parse(text, overrides).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(spec.points().map(|point| describe(&point)).collect::<Vec<_>>(), expected);
    let written = resolved_to_toml(&spec.resolved());
    let again = parse(&written, &[]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(again.points().map(|point| describe(&point)).collect::<Vec<_>>(), expected);
    assert_eq!(resolved_to_toml(&again.resolved()), written);
}

#[test]
fn an_empty_spec_is_one_point_of_defaults() {
    check("", &[], &[""]);
}

#[test]
fn axes_vary_in_the_order_written_with_the_last_fastest() {
    check(
        "[grid]\ncluster.nodes = { from = 1, to = 2 }\nseed = [5, 6]\ncluster.gpus_per_node = 4",
        &[],
        &[
            "cluster.gpus_per_node=4 cluster.nodes=1 seed=5",
            "cluster.gpus_per_node=4 cluster.nodes=1 seed=6",
            "cluster.gpus_per_node=4 cluster.nodes=2 seed=5",
            "cluster.gpus_per_node=4 cluster.nodes=2 seed=6",
        ],
    );
}

#[test]
fn dotted_nested_and_quoted_keys_are_alike() {
    for text in [
        "[base]\ncluster.nodes = 4",
        "[base.cluster]\nnodes = 4.0",
        "[base]\n\"cluster.nodes\" = 0x4",
        "base = { cluster = { nodes = 4 } }",
        "\u{feff}[base]\r\ncluster . nodes = 4 # four\r\n",
    ] {
        check(text, &[], &["cluster.nodes=4"]);
    }
}

#[test]
fn ranges_step_in_decimal() {
    let spec = parse("grid.antman.util_threshold = { from = 0.1, to = 0.75, step = 0.1 }", &[]);
    let values: Vec<Value> = spec.unwrap().values_of("antman.util_threshold").collect();
    assert_eq!(values, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7].map(Value::Float));
    check("grid.seed = { from = 9, to = 4, step = -4 }", &[], &["seed=9", "seed=5"]);
    check("[grid.seed]\nfrom = 3\nto = 3", &[], &["seed=3"]);
    check(
        "grid.seed = { from = 9223372036854775806, to = 9223372036854775807 }",
        &[],
        &["seed=9223372036854775806", "seed=9223372036854775807"],
    );
}

#[test]
fn cases_override_the_base_and_cross_the_grid() {
    check(
        "[base]\ncluster.nodes = 2\n[grid]\nseed = [1, 2]\n\
         [[case]]\nlabel = 'plain'\n\
         [[case]]\nlabel = 'big'\npolicy = 'antman'\ngrid.cluster.nodes = [8, 9]",
        &[],
        &[
            "plain: cluster.nodes=2 seed=1",
            "plain: cluster.nodes=2 seed=2",
            "big: cluster.nodes=8 policy=antman seed=1",
            "big: cluster.nodes=9 policy=antman seed=1",
            "big: cluster.nodes=8 policy=antman seed=2",
            "big: cluster.nodes=9 policy=antman seed=2",
        ],
    );
}

#[test]
fn an_axis_over_a_list_is_a_list_of_lists() {
    check("base.dlas.limits = [1, 2]", &[], &["dlas.limits=[1, 2]"]);
    check("grid.dlas.limits = [[1, 2], []]", &[], &["dlas.limits=[1, 2]", "dlas.limits=[]"]);
}

#[test]
fn any_field_of_a_table_entry_may_be_an_axis() {
    check(
        "[base.classes.'night shift']\nweight = 3\n[grid]\nclasses.day.weight = [1, 2]",
        &[],
        &[
            "classes.day.weight=1 classes.night shift.weight=3",
            "classes.day.weight=2 classes.night shift.weight=3",
        ],
    );
}

#[test]
fn excludes_see_through_aliases_defaults_lists_ranges_and_labels() {
    let grid = "[grid]\npolicy = ['fifo', 'srtf']\nseed = [1, 2]\n[[exclude]]\n";
    check(
        &format!("{grid}policy = 'shortest'\nseed = 2.0\ncluster.nodes = 8"),
        &[],
        &["policy=fifo seed=1", "policy=fifo seed=2", "policy=srtf seed=1"],
    );
    check(
        &format!("{grid}policy = ['fifo', 'srtf']\nseed = {{ from = 0, to = 8, step = 2 }}"),
        &[],
        &["policy=fifo seed=1", "policy=srtf seed=1"],
    );
    check(
        "grid.antman.util_threshold = [0.3, 0.35]\ncase = [{ label = 'a' }, { label = 'b' }]\n\
         [[exclude]]\nlabel = 'b'\nantman.util_threshold = { from = 0.1, to = 1, step = 0.1 }",
        &[],
        &[
            "a: antman.util_threshold=0.3",
            "a: antman.util_threshold=0.35",
            "b: antman.util_threshold=0.35",
        ],
    );
}

#[test]
fn set_overrides_everything_and_collapses_an_axis() {
    let text = "[grid]\nseed = [1, 2]\n[[case]]\npolicy = 'antman'\ngrid.cluster.nodes = [8, 9]";
    check(
        text,
        &["seed=7", "policy = shortest", "cluster.nodes=3", "seed=4"],
        &["cluster.nodes=3 policy=srtf seed=4"],
    );
    check("", &["policy=[fifo, shortest]"], &["policy=fifo", "policy=srtf"]);
    check("base.seed = 1", &["seed={from=3,to=4}"], &["seed=3", "seed=4"]);
    check("", &["dlas.limits=[5, 6]"], &["dlas.limits=[5, 6]"]);
    check("", &["workload.trace=../a=b c.csv"], &["workload.trace=../a=b c.csv"]);
    check("", &["workload.user=1e3"], &["workload.user=1e3"]);
}

#[test]
fn set_reaches_the_name_and_the_output() {
    let overrides = ["name=other", "output.jobs=true", "output.baseline=shortest"];
    let spec = parse("[output]\ntimeline_s = 60\nbaseline.cluster.nodes = 4", &overrides).unwrap();
    assert_eq!(spec.name(), "other");
    assert!(spec.output().jobs);
    assert_eq!(spec.output().timeline_s, Some(60.0));
    assert_eq!(spec.output().baseline, [("policy".into(), Value::Word("srtf"))]);
}

#[test]
fn text_survives_being_resolved() {
    check("[[case]]\nlabel = \"a \\\"b\\\"\\n'''\"", &[], &["a \"b\"\n''':"]);
}

#[test]
fn the_largest_sweep_is_read_without_being_expanded() {
    let spec = parse("grid.seed = { from = 1, to = 10_000_000 }", &[]).unwrap();
    assert_eq!(describe(&spec.point(9_999_999)), "seed=10000000");
}

#[test]
fn a_limit_may_be_unlimited_which_is_also_its_default() {
    check("base.cpus = 'unlimited'", &[], &["cpus=unlimited"]);
    check("grid.cpus = [8, 'unlimited']", &[], &["cpus=8", "cpus=unlimited"]);
    check("", &["cpus=[unlimited, 8]"], &["cpus=unlimited", "cpus=8"]);
    let cases = "[[case]]\n[[case]]\ngrid.cpus = [8, 'unlimited']\n[[exclude]]\n";
    check(&format!("{cases}cpus = 'unlimited'"), &[], &["cpus=8"]);
    check(&format!("{cases}cpus = {{ from = 1, to = 9 }}"), &[], &["", "cpus=unlimited"]);

    let refusal = |text: &str| parse(text, &[]).unwrap_err().to_string();
    assert!(refusal("base.cpus = inf").contains("from 1 to 512, or \"unlimited\""));
    assert!(refusal("base.cluster.nodes = 'unlimited'").contains("must be a whole number"));
}
