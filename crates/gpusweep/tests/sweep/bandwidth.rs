//! A comparison of placements states its bandwidth, and `"unlimited"` is a value like any other.

use serde_json::json;

use crate::common::Scratch;

/// Two jobs that `yarn` keeps on one node each, and one that no node holds.
const TRACE: &str = "submit_s,duration_s,gpus\n0,100,8\n0,100,4\n0,100,16\n";

fn with_spec(rest: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", TRACE);
    scratch.write("s.toml", format!("base.workload.trace = 'jobs.csv'\n{rest}"));
    scratch
}

#[test]
fn scattering_is_not_compared_with_gathering_on_a_free_network() {
    let scratch = with_spec("grid.placement = ['yarn', 'random']");
    for command in [
        "run",
        "plan",
        "submit --shards 2 --dry-run",
        "search --minimize cluster.nodes --such-that jobs>0",
        // With one switch there is no link between switches.
        "plan --set network.switch_gbps=100",
    ] {
        (scratch.run(&Vec::from_iter(command.split(' '))).exits(2))
            .says("`random` scatters jobs over nodes and `yarn` does not")
            .says("s.toml:2:27")
            .says("`network.node_gbps`");
    }
    assert!(!scratch.path("results").exists());
    for spec in [
        "[[case]]\n[[case]]\nplacement = 'greedy'",
        "[[case]]\nplacement = 'yarn'\n[[case]]\nplacement = 'random'\nnetwork.node_gbps = 10",
    ] {
        with_spec(spec).run(&["plan"]).exits(2).says("must state a bandwidth");
    }
}

#[test]
fn other_sweeps_over_placements_need_no_more() {
    let both = "grid.placement = ['yarn', 'random']\n";
    for spec in [
        format!("{both}base.network.node_gbps = 100"),
        format!("{both}base.network.node_gbps = 'unlimited'"),
        format!("{both}base.network.switch_gbps = 100\nbase.cluster.nodes_per_switch = 2"),
        format!("{both}[[exclude]]\nplacement = 'random'"),
        "grid.placement = ['yarn', 'best-fit', 'count']".to_owned(),
        "grid.placement = ['random', 'greedy']".to_owned(),
    ] {
        with_spec(&spec).ok(&["plan"]);
    }
}

#[test]
fn unlimited_is_the_same_run_as_no_limit_however_it_is_set() {
    let scratch = with_spec("");
    scratch.ok(&["run"]);
    for value in ["unlimited", "'unlimited'", "[unlimited]"] {
        let setting = format!("network.node_gbps={value}");
        let counts = scratch.ok(&["run", "--set", &setting, "--json"]).json();
        assert_eq!((&counts["cached"], &counts["simulated"]), (&json!(1), &json!(0)));
    }
    scratch.run(&["plan", "--set", "cluster.nodes=unlimited"]).exits(2).says("a whole number");
    scratch.run(&["plan", "--set", "network.node_gbps=unlimted"]).exits(2).says("\"unlimited\"");
}
