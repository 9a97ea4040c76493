//! `[replicate]`.

use gpusweep_spec::resolved_to_toml;

use crate::diagnostics::refused;
use crate::parse;

const TABLE: &str = "[replicate]\nmetric = 'mean_jct_s'\nprecision = 0.02\n";

#[test]
fn the_table_is_read_overridden_and_resolved() {
    let spec = parse(TABLE, &["replicate.max_seeds=50"]).unwrap();
    let replicate = spec.replicate().unwrap();
    assert_eq!(
        (replicate.metric, replicate.precision, replicate.max_seeds),
        ("mean_jct_s", 0.02, 50)
    );
    let again = parse(&resolved_to_toml(&spec.resolved()), &[]).unwrap();
    assert_eq!(again.replicate(), spec.replicate());
}

#[test]
fn an_override_chooses_between_it_and_seeds() {
    let seeded = parse(TABLE, &["seed=[1, 2]"]).unwrap();
    assert_eq!((seeded.replicate(), seeded.grid_size()), (None, 2));
    let overrides = ["replicate.metric=mean_jct_s", "replicate.precision=0.1"];
    let replicated = parse("grid.seed = [1, 2]", &overrides).unwrap();
    let seeds: Vec<_> = replicated.points().map(|p| p.get("seed").unwrap().to_string()).collect();
    assert_eq!((seeds.len(), &*seeds[0], &*seeds[999]), (1000, "1", "1000"));
}

#[test]
fn each_mistake_has_its_line() {
    for (text, expected) in [
        (TABLE.replace("jct", "jtc"), "did you mean `mean_jct_s`?"),
        (TABLE.replace("0.02", "2"), "0.02 is within 2%"),
        (TABLE.replace("0.02", "0"), "above 0"),
        (TABLE.replace("precision", "precison"), "did you mean `precision`?"),
        (format!("{TABLE}max_seeds = 1"), "from 2 to"),
        (format!("{TABLE}[grid]\nseed = [1, 2]"), "`seed` cannot be set"),
        ("[replicate]".to_owned(), "needs a `metric` and a `precision`"),
    ] {
        refused(&text, &[], &[expected, "spec.toml:"]);
    }
}
