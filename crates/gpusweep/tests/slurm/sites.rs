//! `sbatch` as sites have it: several clusters, wrappers, and jobs that never start.

use crate::Cluster;
use crate::common::Ran;

/// Keeps its arguments and script as the usual stand-in does, then does what `site.sh` says.
const SBATCH: &str = r#"#!/bin/sh
job=1
while [ -e job-$job.sh ]; do job=$((job + 1)); done
printf '%s\0' "$@" > job-$job.args
for script; do :; done
cp "$script" job-$job.sh
. ./site.sh
"#;

/// Runs the job, an array of one task included, before it returns.
const RUNS_THE_JOB: &str = "echo $job; SLURM_ARRAY_TASK_ID=0 sh job-$job.sh >&2";

fn site(behaviour: &str) -> Cluster {
    let cluster = Cluster::with_sbatch(SBATCH);
    cluster.0.write("site.sh", behaviour);
    cluster
}

fn replying(reply: &str, status: u8) -> Cluster {
    let cluster = site(&format!("cat reply.txt; exit {status}"));
    cluster.0.write("reply.txt", reply);
    cluster
}

fn submit(cluster: &Cluster, sbatch_args: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = cluster.submit_command("grid.toml");
    command.args(["--shards", "1", "--"]).args(sbatch_args.split_whitespace());
    command.envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn the_second_job_goes_to_the_cluster_that_took_the_array() {
    for reply in ["4101;east\n", "Submitted batch job 4101 on cluster east\r\n"] {
        for (args, variables) in [
            ("--clusters=east,west", &[][..]),
            ("-M all", &[]),
            ("", &[("SLURM_CLUSTERS", "east,west")]),
        ] {
            let cluster = replying(reply, 0);
            submit(&cluster, args, variables).exits(0).prints("array 4101\n").says("cluster east");
            let args = cluster.args(2);
            let before_script = &args[args.len() - 3..args.len() - 1];
            assert_eq!(before_script, ["--clusters=east", "--dependency=afterany:4101"]);
        }
    }
}

#[test]
fn the_id_is_found_among_whatever_a_wrapper_prints() {
    for reply in [
        "Submitted batch job 4102\n",
        "Hours left:\n950\nsbatch: Submitted batch job 4102.\nJobs queued:\n3\n",
        "\x1b[32mSubmitted batch job 4102\x1b[0m",
        "  4102 \r\n12; see the news of the day\n",
        "4102\nJobs that failed today:\n0\n",
    ] {
        let cluster = replying(reply, 0);
        submit(&cluster, "", &[]).exits(0).prints("array 4102\n");
        let args = cluster.args(2).join(" ");
        assert!(args.contains("afterany:4102 ") && !args.contains("--clusters"), "{args}");
    }
    submit(&replying("Down on Monday\n7\n", 0), "", &[]).exits(0).says("Down on Monday");
}

#[test]
fn a_wrappers_refusal_is_shown_and_nothing_follows_it() {
    let reason = "Checking your allocation: no hours are left in project demo.";
    for reply in [format!("{reason}\n"), format!("{reason}\nHours asked for:\n12\n")] {
        let cluster = replying(&reply, 1);
        submit(&cluster, "", &[]).exits(1).says(reason);
        assert!(!cluster.has_job(2));
    }
}

#[test]
fn a_success_without_an_id_says_that_the_array_may_be_queued() {
    submit(&replying("", 0), "", &[]).exits(1).says("may be queued");
}

#[test]
fn options_that_break_the_pair_of_jobs_are_refused_in_every_spelling() {
    let cluster = replying("1\n", 0);
    for (args, named) in [
        ("--quiet", "--quiet"),
        ("--qu", "--quiet"),
        ("-Q", "--quiet"),
        ("-HQ", "--quiet"),
        ("-p cpu --hold -k -sQt5", "--quiet"),
        ("-Ha0-3", "--max-parallel"),
        ("--test", "--dry-run"),
        ("--wrap true", "--wrap"),
        ("--time=5 partition=cpu", "`partition=cpu`"),
        ("-H --", "`--`"),
    ] {
        submit(&cluster, args, &[]).exits(2).says(named);
    }
    cluster.submit(&["--shards", "2", "--dry-run", "--", "--quiet"]).exits(2).says("--quiet");
    submit(&cluster, "", &[("SBATCH_ARRAY_INX", "0-9")]).exits(2).says("SBATCH_ARRAY_INX");
    assert!(!cluster.has_job(1) && !cluster.0.path("results").exists());

    // These only look like them.
    let args = "-JQa -A -Q -qQuick --qos quiet --comment=-Q --wait-all-nodes=1 -pWest";
    submit(&cluster, args, &[]).exits(0);
}

#[test]
fn the_environment_cannot_silence_the_id() {
    let cluster = site(r#"[ -n "${SBATCH_QUIET-}" ] || echo $job"#);
    submit(&cluster, "", &[("SBATCH_QUIET", "1")]).exits(0).prints("array 1\naggregate 2\n");
}

#[test]
fn waiting_fails_when_the_jobs_were_cancelled_in_the_queue() {
    let cluster = replying("4103\n", 0);
    for args in ["--wait", "-W", "-vW"] {
        submit(&cluster, args, &[]).exits(1).says("job 4103 wrote no tables");
    }
    for (value, status) in [("", 1), ("yes", 1), ("2", 1), ("0", 0), ("no", 0)] {
        submit(&cluster, "", &[("SBATCH_WAIT", value)]).exits(status);
    }
}

#[test]
fn waiting_succeeds_only_on_the_tables_of_this_submission() {
    let cluster = site(RUNS_THE_JOB);
    submit(&cluster, "--wait", &[]).exits(0).prints("array 1\naggregate 2\n");
    assert!(cluster.0.path("results/grid/runs.parquet").exists());

    cluster.0.write("site.sh", "echo $job");
    submit(&cluster, "--wait", &[]).exits(1).says("job 3 wrote no tables");
}

#[test]
fn waiting_goes_on_to_the_second_job_after_a_task_has_failed() {
    let cluster = site(&format!("if [ $job = 1 ]; then echo 1; exit 1; fi; {RUNS_THE_JOB}"));
    submit(&cluster, "--wait", &[]).exits(1).says("in shard 0 of 1").says("job 2 wrote no tables");
}
