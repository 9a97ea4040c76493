//! `gpusweep twin`, on a site small enough to work by hand and on recordings of a real Slurm.

use crate::common::{Scratch, reference};

const CONF: &str = "SchedulerType=sched/builtin
NodeName=gpu1 CPUs=8 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES
";
/// The second job waited 500 s, where the node was free after 100 s. The third fits no node.
const EXPORT: &str = "JobID|User|Account|Partition|State|Submit|Start|End|AllocTRES
1|ann|phys|main|COMPLETED|2025-09-01T00:00:00|2025-09-01T00:00:00|2025-09-01T00:01:40|cpu=1,gres/gpu=4,node=1
2|bob|bio|main|COMPLETED|2025-09-01T00:00:00|2025-09-01T00:08:20|2025-09-01T00:09:20|cpu=1,gres/gpu=1,node=1
3|ann|phys|main|COMPLETED|2025-09-01T00:00:00|2025-09-01T00:00:10|2025-09-01T00:09:20|cpu=1,gres/gpu=8,node=1
";

fn site() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("slurm.conf", CONF);
    scratch.write("jobs.sacct", EXPORT);
    scratch
}

/// Jobs, those left out, then the recorded and the simulated mean wait.
#[track_caller]
fn row(table: &str, name: &str) -> Vec<f64> {
    let cells = table.lines().find_map(|line| line.strip_prefix(name)).unwrap().split_whitespace();
    cells.take(4).map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn it_sets_simulated_waits_beside_recorded_ones() {
    let scratch = site();
    let table = scratch.ok(&["twin", "jobs.sacct"]).stdout;
    assert_eq!(row(&table, "all ")[..3], [3.0, 1.0, 170.0]);
    assert_eq!(row(&table, "partition main "), row(&table, "all "));
    assert_eq!(row(&table, "GPUs 5 to 8 ")[..3], [1.0, 1.0, 10.0]);
    // The first job starts after `batch_sched_delay`, at 3 s, and the next a second after its end.
    assert_eq!(row(&table, "account bio "), [1.0, 0.0, 500.0, 104.0]);
    assert!(table.contains("-79%"), "{table}");

    let report = scratch.read_text("results/twin/report.html");
    for title in ["Waits of all jobs", "Waits by partition", "Waits by size", "Waits by account"] {
        assert!(report.contains(title), "{title}");
    }
    let numbers = scratch.read_text("results/twin/figures/by-account.csv");
    assert!(numbers.contains("recorded,bio,mean_wait_s,500,"), "{numbers}");
}

#[test]
fn its_spec_takes_a_what_if_and_keeps_one_history() {
    let scratch = site();
    scratch.ok(&["twin", "jobs.sacct"]);
    scratch.ok(&["run", "twin.toml"]).says("0 simulated, 2 cached");
    let what_if = ["run", "twin.toml", "--out", "more", "--set", "cluster.groups.gpu.nodes=[2, 3]"];
    scratch.ok(&what_if).says("2 simulated, 1 cached");
}

#[test]
fn a_spec_is_written_only_if_it_works_and_replaces_nothing() {
    let scratch = site();
    scratch.run(&["twin", "jobs.sacct", "--qos", "none.txt"]).exits(2).says("none.txt");
    scratch.run(&["twin", "jobs.sacct", "--name", "../up"]).exits(2).says("letters, digits");
    assert!(!scratch.path("twin.toml").exists());

    let odd = "it's \"{window}\" \\ {files}.sacct";
    scratch.write(odd, EXPORT);
    scratch.ok(&["twin", odd]);
    scratch.ok(&["twin", odd]);
    let written = scratch.read("twin.toml");
    scratch.run(&["twin", "jobs.sacct"]).exits(2).says("twin.toml already exists");
    assert_eq!(scratch.read("twin.toml"), written);
}

#[test]
fn jobs_from_before_the_export_are_not_measured() {
    let scratch = site();
    let mut export =
        EXPORT.replace("1|ann|phys|main|COMPLETED|2025-09", "1|ann|phys|main|COMPLETED|2025-07");
    export += "4|bob|bio|main|COMPLETED|2025-09-02T00:00:00|2025-09-02T00:00:00|2025-09-02T00:01:00|cpu=1,gres/gpu=1\n";
    scratch.write("jobs.sacct", export);
    let table = scratch.ok(&["twin", "jobs.sacct"]).stdout;
    assert_eq!(row(&table, "all ")[..3], [3.0, 1.0, 170.0]);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_recordings_give_a_twin_with_every_job() {
    let mut sites = 0;
    for entry in std::fs::read_dir(reference("reference/slurm")).unwrap() {
        let file = |name: &str| entry.as_ref().unwrap().path().join(name).display().to_string();
        let [export, conf, assoc, qos] =
            ["sacct-1.txt", "slurm.conf", "assoc.txt", "qos.txt"].map(file);
        if std::fs::exists(&conf).is_ok_and(|exists| exists) {
            let args = ["twin", &export, "--conf", &conf, "--assoc", &assoc, "--qos", &qos];
            let all = row(&Scratch::new().ok(&args).stdout, "all ");
            assert!(all[1] == 0.0 && all[2] > 0.0 && all[3] > 0.0, "{export}: {all:?}");
            sites += 1;
        }
    }
    assert!(sites > 0);
}
