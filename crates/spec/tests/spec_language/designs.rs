//! Geometric ranges and `[[zip]]`.

use gpusweep_sim::config::Value;

use crate::diagnostics::refused;
use crate::expansion::check;
use crate::parse;

const ZIP: &str = "[[zip]]\ncluster.nodes = [16, 8]\ncpus = [4, 'unlimited']\n";

#[test]
fn a_geometric_range_multiplies_in_decimal() {
    for (key, range, expected) in [
        ("classes.a.weight", "from = 25, to = 800, factor = 2", "25 50 100 200 400 800"),
        ("classes.a.weight", "from = 0.1, to = 1, factor = 3", "0.1 0.3 0.9"),
        ("classes.a.weight", "from = 1, to = 0.001, factor = 0.1", "1 0.1 0.01 0.001"),
        (
            "classes.a.weight",
            "from = 1, to = 1.61051, factor = 1.1",
            "1 1.1 1.21 1.331 1.4641 1.61051",
        ),
        (
            "classes.a.weight",
            "from = 1, to = 2, factor = 1.4142135623730951",
            "1 1.4142135623731 2",
        ),
        ("classes.a.weight", "from = 3, to = 3, factor = 2", "3"),
        ("cluster.nodes", "from = 1, to = 12, factor = 1.5", "1 2 3 5 8 11"),
        ("cluster.nodes", "from = 16, to = 1, factor = 0.5", "16 8 4 2 1"),
    ] {
        let expected: Vec<String> = expected.split(' ').map(|v| format!("{key}={v}")).collect();
        let expected: Vec<&str> = expected.iter().map(String::as_str).collect();
        check(&format!("grid.{key} = {{ {range} }}"), &[], &expected);
        check("", &[&format!("{key}={{ {range} }}")], &expected);
    }
    check(
        "grid.seed = { from = 1, to = 5 }\n[[exclude]]\nseed = { from = 1, to = 99, factor = 2 }",
        &[],
        &["seed=3", "seed=5"],
    );
}

#[test]
fn the_keys_of_a_zip_move_together_and_zips_are_crossed() {
    check(
        &format!("grid.seed = [1, 2]\n{ZIP}"),
        &[],
        &[
            "cluster.nodes=16 cpus=4 seed=1",
            "cluster.nodes=16 cpus=4 seed=2",
            "cluster.nodes=8 cpus=unlimited seed=1",
            "cluster.nodes=8 cpus=unlimited seed=2",
        ],
    );
    check(
        &format!(
            "{ZIP}[[zip]]\nseed = {{ from = 1, to = 2 }}\ndlas.limits = [[1], [2, 3]]\n\
             [[exclude]]\ncpus = 4\nseed = 2"
        ),
        &[],
        &[
            "cluster.nodes=16 cpus=4 dlas.limits=[1] seed=1",
            "cluster.nodes=8 cpus=unlimited dlas.limits=[1] seed=1",
            "cluster.nodes=8 cpus=unlimited dlas.limits=[2, 3] seed=2",
        ],
    );
}

#[test]
fn a_case_may_have_a_zip_of_its_own() {
    check(
        "base.seed = 9\n[[case]]\nlabel = 'a'\n[[case]]\nlabel = 'b'\n\
         [[case.zip]]\nseed = { from = 1, to = 2 }\ncpus = [3, 4]",
        &[],
        &["a: seed=9", "b: cpus=3 seed=1", "b: cpus=4 seed=2"],
    );
}

#[test]
fn set_replaces_a_list_within_its_zip_and_takes_one_value_out_of_it() {
    check(ZIP, &["cpus=[1, 2]"], &["cluster.nodes=16 cpus=1", "cluster.nodes=8 cpus=2"]);
    check(ZIP, &["cpus=[1]", "cluster.nodes=[2]"], &["cluster.nodes=2 cpus=1"]);
    check(ZIP, &["cpus=7"], &["cluster.nodes=16 cpus=7", "cluster.nodes=8 cpus=7"]);
    check(ZIP, &["cpus=7", "cluster.nodes=1"], &["cluster.nodes=1 cpus=7"]);
    refused(ZIP, &["cpus=[1, 2, 3]"], &["`cluster.nodes` has 2 and `cpus` has 3", "--set"]);
}

#[test]
fn a_baseline_that_picks_a_position_of_a_zip_has_its_other_values() {
    let spec = parse(ZIP, &["output.baseline.cluster.nodes=16"]).unwrap();
    let expected = [("cluster.nodes".into(), Value::Int(16)), ("cpus".into(), Value::Int(4))];
    assert_eq!(spec.output().baseline, expected);
    assert_eq!(spec.resolved()["output"]["baseline"].as_table().unwrap().len(), 1);

    let twice = parse(ZIP, &["cluster.nodes=[16, 16]", "output.baseline.cluster.nodes=16"]);
    assert_eq!(twice.unwrap().output().baseline, expected[..1]);
}

#[test]
fn each_mistake_has_its_line() {
    for (text, expected) in [
        ("[grid]\nseed = { from = 0, to = 8, factor = 2 }", "cannot reach or cross zero"),
        ("[grid]\nseed = { from = 8, to = 0, factor = 0.5 }", "cannot reach or cross zero"),
        ("[grid]\nseed = { from = 1, to = 8, factor = 1 }", "above 0, and not 1"),
        ("[grid]\nseed = { from = 1, to = 8, factor = -2 }", "above 0, and not 1"),
        ("[grid]\nseed = { from = 1, to = 8, factor = '2' }", "above 0, and not 1"),
        ("[grid]\nseed = { from = 8, to = 1, factor = 2 }", "range is empty"),
        ("[grid]\nseed = { from = 1, to = 8, factor = 1.0000001 }", "10,000 steps"),
        ("[grid]\nseed = { from = 1, to = 8, factor = 2, step = 1 }", "not both"),
        ("[grid]\nseed = { from = 1, to = 8, log = true }", "write `factor = 2`"),
        ("[grid]\nseed = { from = 1, to = 8, facter = 2 }", "did you mean `factor`?"),
        ("[grid]\ncpus = { from = 1, to = 2000, factor = 10 }", "reaches 1000"),
        ("zip = [{ seed = [1, 2] },\n{ cpus = [1, 2], policy = 'fifo' }]", "equally many"),
        ("\n[zip]", "`[[zip]]`"),
        ("\n[[zip]]", "has no key"),
        ("grid.seed = [1]\nzip = [{ seed = [1] }]", "is set twice"),
        ("zip = [{ seed = [1] },\n{ seed = [1] }]", "is set twice"),
        ("zip = [{ seed = [1] }]\ncase = [{ seed = 2 }]", "in both a case and `[[zip]]`"),
    ] {
        refused(text, &[], &[expected, "\n2 | "]);
    }
}
