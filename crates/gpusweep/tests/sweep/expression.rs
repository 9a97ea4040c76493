//! A policy that a spec gives as an expression.

use crate::common::Scratch;

const SPEC: &str = r#"
[base]
policy = "ranked"
workload = { jobs = 40, cold_start = true }
[grid]
ranked.key = ["remaining_s + rate * submit_s", "(remaining_s)+rate*submit_s", "gpus"]
ranked.with.rate = [0, 0.5]
"#;

#[test]
fn spellings_of_a_key_are_one_run_and_a_constant_counts_where_it_is_named() {
    let scratch = Scratch::new();
    scratch.write("s.toml", SPEC);
    scratch.ok(&["run"]).says("6 points, 3 runs");
    scratch.ok(&["run", "results/s/manifest.json", "--out", "again"]).says("0 simulated");
    scratch.ok(&["verify", "results/s/manifest.json", "--rerun"]);
}

#[test]
fn a_mistake_is_shown_under_its_place() {
    let scratch = Scratch::new();
    scratch.write("s.toml", "[base]\npolicy = 'ranked'\nranked.key = 'gpus * remainng_s'\n");
    let shown = "3 | ranked.key = 'gpus * remainng_s'\n  |                      ^^^^^^^^^^\n";
    scratch.run(&["run"]).exits(2).says(shown).says("did you mean `remaining_s`");
    let typed = scratch.run(&["run", "--set", "ranked.key=gpus ^ 2"]);
    typed.exits(2).says("ranked.key=gpus ^ 2\n  |                 ^\n");
}
