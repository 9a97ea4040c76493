//! An output folder holds one sweep's files, and nobody's work there is lost.

use std::fs;
use std::process::Stdio;

use crate::common::{Ran, Scratch};
use crate::{TRACE, counts, files, manifest, with_spec};

const SPEC: &str = "base.workload.jobs = 20\ngrid.policy = ['fifo', 'srtf']\n";
const OUT: &str = "results/s";

#[test]
fn a_users_file_is_never_replaced_and_nothing_is_simulated() {
    for name in ["manifest.json", "report.html", "runs.parquet", "figures/overview.png", "figures"]
    {
        let scratch = with_spec(SPEC);
        scratch.write(name, "mine");
        let before = files(scratch.root());
        let ran = scratch.run(&["run", "s.toml", "--out", "."]);
        ran.exits(2).says(&format!("gpusweep did not write ./{name}"));
        assert_eq!(files(scratch.root()), before);
    }
}

#[test]
fn a_link_is_not_replaced_nor_written_through() {
    let scratch = with_spec(SPEC);
    scratch.write("mine.html", "mine");
    std::os::unix::fs::symlink("mine.html", scratch.path("report.html")).unwrap();
    scratch.run(&["run", "s.toml", "--out", "."]).exits(2).says("report.html");
    assert_eq!(scratch.read_text("report.html"), "mine");
}

#[test]
fn an_edited_figure_stops_the_sweep_that_would_replace_it() {
    let scratch = with_spec(SPEC);
    scratch.ok(&["run"]);
    let figure = scratch.write("results/s/figures/overview.svg", "edited for the paper");
    let before = files(scratch.root());
    scratch.run(&["run", "--set", "seed=5"]).exits(2).says("overview.svg has changed");
    assert_eq!(files(scratch.root()), before);
    scratch.ok(&["run", "--set", "seed=5", "--shard", "0/1"]);

    fs::rename(figure, scratch.path("results/s/figures/paper.svg")).unwrap();
    scratch.ok(&["run", "--set", "seed=5"]);
    assert_eq!(scratch.read_text("results/s/figures/paper.svg"), "edited for the paper");
}

#[test]
fn stale_files_go_and_users_files_stay() {
    let scratch = with_spec(&format!(
        "{SPEC}output.jobs = true\nfigure = [{{ kind = 'cdf', name = 'old' }}]"
    ));
    scratch.ok(&["run"]);
    let mine = ["notes.txt", "figures/old.svg", "slurm/0.log"];
    for name in mine {
        scratch.write(&format!("{OUT}/{name}"), "mine");
    }
    scratch.write("s.toml", SPEC);
    scratch.ok(&["run"]);
    scratch.ok(&["run", "--out", "clean"]);
    let mut expected = files(&scratch.path("clean"));
    expected.extend(mine.map(|name| (name.to_owned(), blake3::hash(b"mine"))));
    assert_eq!(files(&scratch.path(OUT)), expected);
}

#[test]
fn ones_own_spec_runs_again_edited_from_elsewhere_or_after_a_move() {
    let scratch = Scratch::new();
    scratch.write("project/s.toml", SPEC);
    let out = |project: &str| format!("{project}/results/s");
    scratch.ok(&["run", "project/s.toml", "--out", &out("project")]);
    fs::rename(scratch.path("project"), scratch.path("moved")).unwrap();
    scratch.write("moved/s.toml", format!("{SPEC}base.seed = 2"));
    let mut inside = scratch.command(&["run"]);
    Ran::from(inside.current_dir(scratch.path("moved")).output().unwrap()).exits(0);
    assert_eq!(manifest(&scratch, &out("moved"))["spec"]["base"]["seed"], 2);

    fs::rename(scratch.path("moved/s.toml"), scratch.path("s.toml")).unwrap();
    scratch.ok(&["run", "--out", &out("moved")]);
    scratch.ok(&["run", "--out", &out("moved"), "--set", "seed=3"]);
}

#[test]
fn another_spec_of_the_same_name_does_not_replace_the_results() {
    let scratch = Scratch::new();
    for folder in ["x", "y"] {
        scratch.write(&format!("{folder}/s.toml"), "base.workload.trace = 't.csv'");
    }
    scratch.write("x/t.csv", TRACE);
    scratch.write("y/t.csv", TRACE.replace("100", "101"));
    scratch.ok(&["run", "x/s.toml"]);
    let before = files(scratch.root());
    scratch.run(&["run", "y/s.toml"]).exits(2).says("results/s holds the results of another spec");
    assert_eq!(files(scratch.root()), before);

    fs::remove_dir_all(scratch.path(OUT)).unwrap();
    scratch.ok(&["run", "y/s.toml"]);
}

#[test]
fn a_sweep_never_rewrites_its_own_input() {
    let scratch = with_spec(&format!("{SPEC}output.jobs = true"));
    scratch.ok(&["run"]);
    let before = files(&scratch.path(OUT));
    scratch
        .run(&["run", "results/s/manifest.json", "--set", "seed=1"])
        .exits(2)
        .says("its own input");
    scratch.ok(&["run", "results/s/manifest.json"]);
    assert_eq!(files(&scratch.path(OUT)), before);

    // A manifest that came alone, and was formatted on its way.
    let alone = manifest(&scratch, OUT).to_string();
    scratch.write("paper/manifest.json", &alone);
    scratch.ok(&["run", "paper/manifest.json", "--out", "paper"]);
    assert_eq!(scratch.read_text("paper/manifest.json"), alone);
}

#[test]
fn a_replaced_manifest_brings_its_output_back() {
    let scratch = with_spec(SPEC);
    scratch.ok(&["run"]);
    let first = files(&scratch.path(OUT));
    scratch.ok(&["run", "--set", "seed=1"]);
    let kept = files(&scratch.path("results/s/.gpusweep/replaced"));
    assert_eq!(Vec::from_iter(kept.values()), [&first["manifest.json"]]);

    let kept = format!("results/s/.gpusweep/replaced/{}", kept.keys().next().unwrap());
    assert_eq!(counts(&scratch.ok(&["run", &kept, "--json"]))[3], 0);
    assert_eq!(files(&scratch.path(OUT)), first);
    scratch.ok(&["run", "--set", "seed=2"]);
}

#[test]
fn sweeps_that_race_for_a_folder_leave_the_whole_output_of_one() {
    let scratch = with_spec(SPEC);
    scratch.write("t.toml", format!("{SPEC}base.seed = 9\noutput.timeline_s = 9000"));
    let sweeps = [["s.toml", "output.jobs=true"], ["s.toml", "seed=1"], ["t.toml", "name=t"]];
    let mut wholes = Vec::new();
    for (at, [spec, set]) in sweeps.into_iter().enumerate() {
        scratch.ok(&["run", spec, "--set", set, "--out", &format!("alone-{at}")]);
        wholes.push(files(&scratch.path(&format!("alone-{at}"))));
    }
    for round in 0..8 {
        let out = format!("race-{round}");
        let racers = sweeps.map(|[spec, set]| {
            let mut command = scratch.command(&["run", spec, "--set", set, "--out", &out, "-q"]);
            command.stderr(Stdio::null()).spawn().unwrap()
        });
        let codes = racers.map(|mut racer| racer.wait().unwrap().code().unwrap());
        assert!(codes == [0, 0, 2] || codes == [2, 2, 0], "{codes:?}");
        let found = files(&scratch.path(&out));
        let winner = wholes.iter().position(|whole| *whole == found).expect("a mixed folder");
        assert_eq!(codes[winner], 0);
    }
}
