use gpusweep_sim::config::ConfigError;
use gpusweep_spec::MAX_SPEC_BYTES;

use crate::parse;

#[track_caller]
pub fn refused(text: &str, overrides: &[&str], expected: &[&str]) {
    let shown = parse(text, overrides).expect_err("the spec was accepted").to_string();
    for part in expected {
        assert!(shown.contains(part), "no {part:?} in:\n{shown}");
    }
}

#[test]
fn all_errors_are_shown_together_with_line_text_and_nearest_name() {
    let text = "[base]\ncluster.node = 4\n\n[grid]\npolicy = [\"fifo\", \"antmen\"]\n";
    let expected = r#"error: unknown parameter `cluster.node`
 --> spec.toml:2:9
  |
2 | cluster.node = 4
  |         ^^^^
  |
  = help: did you mean `cluster.nodes`?

error: unknown policy `antmen`
 --> spec.toml:5:19
  |
5 | policy = ["fifo", "antmen"]
  |                   ^^^^^^^^
  |
  = help: did you mean `antman`?"#;
    assert_eq!(parse(text, &[]).unwrap_err().to_string(), expected);
}

#[test]
fn each_mistake_names_its_cause() {
    for (text, expected) in [
        ("[grid\n", "not valid TOML"),
        ("base.seed = 1\nbase.seed = 2", "duplicate key"),
        ("base.seed\u{a0}= 1", "U+00A0"),
        ("base.policy = “fifo”", "U+201C"),
        ("[gird]", "did you mean `grid`?"),
        ("policy = 'fifo'", "parameters go under `[base]`"),
        ("[case]", "`[[case]]`"),
        ("[[grid]]", "must be a table"),
        ("name = '../up'", "can name a folder"),
        ("base.nodes = 4", "did you mean `cluster.nodes`?"),
        ("base.cluster_nodes = 4", "did you mean `cluster.nodes`?"),
        ("base.policy = 'FIFO'", "did you mean `fifo`?"),
        ("base.cluster = 4", "is a table of: cluster.nodes"),
        ("base.classes.a.wieght = 4", "did you mean `classes.a.weight`?"),
        ("base.classes.'p3.2xlarge'.weight = 4", "hold a dot"),
        ("[base.classes.a]", "has no field"),
        ("base.cluster.nodes = 1.5", "a whole number from 1 to 1000000"),
        ("base.cluster.nodes = 1000001", "a whole number from 1 to 1000000"),
        ("base.cluster.nodes = '4'", "without quotes"),
        ("base.seed = 99999999999999999999", "a whole number"),
        ("base.antman.util_threshold = nan", "a number from 0 to 1"),
        ("base.dlas.limits = [0]", "a number above 0"),
        ("base.seed = [1, 2]", "put it in a grid"),
        ("[base]\n'cluster.nodes' = 1\ncluster.nodes = 2", "is set twice"),
        ("grid.seed = []", "has no values"),
        ("grid.dlas.limits = [1, 2]", "list of lists"),
        ("grid.seed = { from = 1 }", "has no `to`"),
        ("grid.seed = { from = 1, to = 2, stpe = 1 }", "did you mean `step`?"),
        ("grid.seed = { from = 2, to = 1 }", "range is empty"),
        ("grid.seed = { from = 1, to = 2, step = 0 }", "cannot be 0"),
        ("grid.seed = { from = 1, to = 2, step = 0.5 }", "a whole number"),
        ("grid.policy = { from = 1, to = 2 }", "only numbers"),
        ("grid.antman.util_threshold = { from = 0, to = 1.2, step = 0.4 }", "reaches 1.2"),
        ("grid.antman.util_threshold = { from = 0, to = 1, step = 1e-300 }", "28 digits"),
        ("grid.seed = [1]\n[[case]]\nseed = 2", "in both a case and `[grid]`"),
        ("grid.seed = [1]\n[[case]]\ngrid.seed = [2]", "in both a case and `[grid]`"),
        ("[[case]]\nseed = 1\ngrid.seed = [2]", "is set twice"),
        ("[[case]]\nlable = 'a'", "did you mean `label`?"),
        ("[[exclude]]", "would drop every point"),
        ("[[exclude]]\npolicy = 'fifo'", "the sweep is empty"),
        ("[[case]]\nlabel = 'fast'\n[[exclude]]\nlabel = 'fsat'", "did you mean `fast`?"),
        ("output.job = true", "did you mean `jobs`?"),
        ("output.timeline_s = 0", "a number above 0"),
        ("output.baseline = 'fiffo'", "did you mean `fifo`?"),
    ] {
        refused(text, &[], &[expected, "spec.toml:"]);
    }
}

#[test]
fn a_range_under_a_misspelt_key_is_one_error() {
    let shown = parse("grid.sead = { from = 1, to = 2 }", &[]).unwrap_err().to_string();
    assert_eq!(shown.matches("error:").count(), 1, "{shown}");
    assert!(shown.contains("did you mean `seed`?"), "{shown}");
}

#[test]
fn a_bad_override_is_shown_as_typed() {
    refused("", &["cluster.nodse=4"], &["--set", "cluster.nodse=4", "`cluster.nodes`?"]);
    refused("", &["policy=[fifo, é]"], &["unknown policy `é`"]);
    refused("", &["seed"], &["needs `key=value`"]);
    refused("", &["seed="], &["a whole number"]);
}

#[test]
fn one_mistake_repeated_is_shown_a_few_times() {
    let shown = parse(&"[[case]]\nsead = 1\n".repeat(5000), &[]).unwrap_err().to_string();
    assert_eq!(shown.matches("error:").count(), 20);
    assert!(shown.ends_with("and at least 80 more"), "{shown}");
}

#[test]
fn limits_are_named() {
    refused("grid.seed = { from = 0, to = 10_000_000 }", &[], &["10000001 points", "10 million"]);
    let huge = "{ from = 1, to = 9e15 }";
    let text = format!("[grid]\nseed = {huge}\nclasses.a.weight = {huge}");
    refused(&text, &[], &["10 million"]);
    refused(&"#".repeat(MAX_SPEC_BYTES + 1), &[], &["16 MB"]);
}

#[test]
fn doubtful_specs_are_accepted_with_a_warning() {
    for (text, expected) in [
        ("", "warning: spec.toml sets nothing"),
        ("[[exclude]]\npolicy = 'antman'", "warning: this `[[exclude]]` matches no point"),
        ("base.seed = 1\ngrid.seed = [2]", "warning: `seed` is in both `[base]` and `[grid]`"),
    ] {
        let spec = parse(text, &[]).unwrap();
        let shown = spec.render(spec.warnings());
        assert!(shown.starts_with(expected), "{shown}");
    }
}

#[test]
fn a_refused_point_is_blamed_on_its_own_value_once() {
    let spec = parse("[grid]\ncluster.nodes = [8, 1]\nseed = [1, 2]", &[]).unwrap();
    let error = ConfigError::new(&["cluster.nodes", "cluster.gpus_per_node"], "too small");
    let shown = spec.render(&[2, 3].map(|index| spec.blame(&spec.point(index), &error)));
    assert_eq!(shown.matches("too small").count(), 1, "{shown}");
    assert!(shown.contains("spec.toml:2:21"), "{shown}");
}

#[test]
fn no_damage_to_a_spec_causes_a_panic() {
    let text = "name = 'é'\n[base]\nclasses.'ü'.weight = 1\n[grid]\nseed = { from = 1, to = 3 }\n\
        [[case]]\nlabel = \"ß\"\ngrid.dlas.limits = [[1], [2.5]]\n[[exclude]]\nseed = [2]\n\
        [sample]\npoints = 2\ncpus = { from = 1, to = 9, log = true }\n\
        [[zip]]\npolicy = ['fifo', 'srtf']\ncluster.nodes = { from = 1, to = 2, factor = 2 }\n\
        [output]\nbaseline = 'ß'\n[[figure]]\nkind = 'line'\n";
    parse(text, &[]).unwrap();
    let mut refusals = 0;
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        refusals += usize::from(parse(before, &[after]).is_err());
        for insert in ["", "é", "\n", "[", "\"", "\r", "."] {
            refusals += usize::from(parse(&format!("{before}{insert}{after}"), &[]).is_err());
        }
    }
    assert!(refusals > 500, "{refusals}");
}
