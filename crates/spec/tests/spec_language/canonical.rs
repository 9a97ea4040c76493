use gpusweep_sim::config::{Component, Identity, Settings, Value};
use gpusweep_spec::canonical;

use crate::{LIMITS, NODES, THRESHOLD, TRACE, USER, WEIGHT, parse, schema};

/// The form of a run that reads the threshold, the nodes, the limits, the files and the classes.
fn form(spec: &str, executable: Option<&[u8; 32]>) -> String {
    let point = parse(spec, &[]).unwrap().point(0);
    let mut settings = Settings::new(&point.given);
    settings.depend_on(Component::new("policy", "antman", 2));
    settings.depend_on(Component::new("engine", "core", 1));
    let _ = (settings.get(&NODES), settings.get(&THRESHOLD), settings.get(&LIMITS));
    let _ = (settings.get(&TRACE), settings.get(&USER));
    settings.pin("workload.trace", Identity::Content([0xab; 32]));
    for class in settings.entries("classes") {
        settings.get_in(&WEIGHT, class);
    }
    let mut text = String::new();
    canonical::write(&mut text, settings.used(), settings.components(), executable);
    text
}

const SPEC: &str = r#"[base]
seed = 5
workload.trace = "any/name.csv"
workload.user = "a\"\n\\é"
cluster.nodes = 8
dlas.limits = [1, 1e21]
antman.util_threshold = 0.30
classes."night = 1".weight = 2
"#;

#[test]
fn the_form_is_sorted_typed_and_without_defaults_or_unused_parameters() {
    let expected = format!(
        r#"format = 1
executable = {{ blake3 = "{}" }}
[models]
engine.core = 1
policy.antman = 2
[params]
antman.util_threshold = 0.3
classes."night = 1".weight = 2.0
dlas.limits = [1.0, 1e21]
workload.trace = {{ blake3 = "{}" }}
workload.user = "a\"\u000A\\é"
"#,
        "01".repeat(32),
        "ab".repeat(32)
    );
    assert_eq!(form(SPEC, Some(&[1; 32])), expected);
    expected.parse::<toml::Table>().expect("the form is TOML");
}

#[test]
fn the_form_reads_back() {
    let params = canonical::read(&form(SPEC, None), &schema()).unwrap();
    assert_eq!(params.files, [("workload.trace".into(), [0xab; 32])]);
    let expected = [
        ("antman.util_threshold".into(), Value::Float(0.3)),
        ("classes.night = 1.weight".into(), Value::Float(2.0)),
        ("dlas.limits".into(), Value::List([1.0, 1e21].map(Value::Float).into())),
        ("workload.user".into(), Value::text("a\"\n\\é")),
    ];
    assert_eq!(params.values, expected);
    assert!(canonical::read("[params]\nlater.key = 1\n", &schema()).is_err());
}
