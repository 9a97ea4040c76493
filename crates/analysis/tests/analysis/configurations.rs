//! Which runs are seeds of one configuration.

use serde_json::json;

use crate::fixture::{Out, ints, reals, seeded, table, texts};

#[test]
fn seeds_that_do_not_use_a_parameter_count_under_each_of_its_values() {
    let run = |seed, placement: Option<&str>, jct| json!({"policy": "fifo", "seed": seed, "placement": placement, "mean_jct_s": jct});
    let rows =
        [run(1, None, 10), run(2, Some("yarn"), 20), run(3, None, 30), run(2, Some("random"), 50)];
    let out = Out::of(&table(&["placement", "seed"], &rows), "");
    let summary = out.frame("summary.parquet");
    assert_eq!(texts(&summary, "placement"), [Some("yarn"), Some("random")]);
    assert_eq!(ints(&summary, "n"), [Some(3); 2]);
    assert_eq!(reals(&summary, "mean_jct_s_mean"), [Some(20.0), Some(30.0)]);
    assert_eq!(out.compare(&["placement=yarn"], &["pairs", "ratio"]), ["3 1.5"]);
    assert_eq!(out.frame("runs.parquet").height(), 4);
}

#[test]
fn configurations_with_seeds_of_their_own_stay_apart() {
    let mut rows = seeded(json!({"policy": "fifo"}), &[1.0, 2.0]);
    rows.push(json!({"policy": "srtf", "placement": "yarn", "seed": 3, "mean_jct_s": 9}));
    let summary = Out::of(&table(&[], &rows), "").frame("summary.parquet");
    assert_eq!(reals(&summary, "mean_jct_s_mean"), [Some(1.5), Some(9.0)]);
}
