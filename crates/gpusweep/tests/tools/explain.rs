use std::fs;

use gpusweep_store::{NewRecord, Provenance, Store};

use crate::common::Scratch;

/// Stores one run of `spec`, and gives its hash.
fn stored(scratch: &Scratch, spec: &str) -> String {
    scratch.write("s.toml", spec);
    scratch.ok(&["run", "s.toml"]);
    let manifest: serde_json::Value =
        serde_json::from_slice(&scratch.read("results/s/manifest.json")).unwrap();
    manifest["runs"][0]["hash"].as_str().unwrap().to_owned()
}

fn preemption() -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", "job_id,submit_s,duration_s,gpus\nlong,0,100,8\nshort,10,20,8\n");
    let hash =
        stored(&scratch, "[base]\nworkload.trace = 'jobs.csv'\npolicy = 'srtf'\ncluster.nodes = 1");
    (scratch, hash)
}

#[test]
fn tells_a_schedule_worked_by_hand() {
    let (scratch, hash) = preemption();
    let expected = "       time, s  job    event
         0.000  long   arrives: 8 GPUs for 100 s
         0.000  long   starts on node 0 (8 GPUs)
        10.000  short  arrives: 8 GPUs for 20 s
        10.000  long   is preempted
        10.000  short  starts on node 0 (8 GPUs)
        30.000  short  ends 20 s after its arrival, with 0 preemptions
        30.000  long   resumes on node 0 (8 GPUs), after waiting 20 s
        30.000  long   spends 10 s on restarting, then takes 1 s per iteration
       130.000  long   ends 130 s after its arrival, with 1 preemption
";
    assert_eq!(scratch.ok(&["explain", &hash[..8]]).says("has the stored digest").stdout, expected);
    let one = scratch.ok(&["explain", &hash, "--job", "short"]).stdout;
    assert!(one.lines().eq(expected.lines().filter(|line| !line.contains("long"))), "{one}");
    scratch.run(&["explain", &hash, "--job", "shrot"]).exits(2).says("did you mean `short`?");
}

#[test]
fn the_log_and_the_schedule_show_a_jobs_size_over_time() {
    let scratch = Scratch::new();
    let applications = concat!(env!("CARGO_MANIFEST_DIR"), "/../sim/tests/pollux/data");
    std::os::unix::fs::symlink(applications, scratch.path("tables")).unwrap();
    scratch.write("jobs.csv", "name,time,application,num_replicas,batch_size\na,0,large,1,32\n");
    let spec = "figure = [{ kind = 'schedule' }]\n[base]\npolicy = 'pollux'\n\
        workload = { trace = 'jobs.csv', applications.limits = 'tables/applications.csv' }";
    let hash = stored(&scratch, spec);
    (scratch.ok(&["explain", &hash]).prints("60.000  a    starts on node 0 (1 GPU)"))
        .prints("120.000  a    grows from 1 to 2 GPUs, on node 0 (2 GPUs)")
        .prints("tunes its batch size to")
        .prints("its GPUs numbered 1, 2, 4");
    let svg = scratch.read_text("results/s/figures/figure-1.svg");
    assert_eq!(svg.matches("job a: 1 GPU from 60 s to 120 s").count(), 2, "by node and by job");
}

#[test]
fn every_policy_replays_to_its_digest() {
    let (scratch, registry) = (Scratch::new(), gpusweep::sim::Registry::builtin());
    let policies: Vec<&str> =
        registry.policies().filter(|def| def.runs_plain_jobs()).map(|def| def.name).collect();
    stored(
        &scratch,
        &format!(
            "[base]\nworkload = {{ jobs = 60, cold_start = true }}\ncluster.nodes = 4\n[grid]\npolicy = {policies:?}"
        ),
    );
    let manifest: serde_json::Value =
        serde_json::from_slice(&scratch.read("results/s/manifest.json")).unwrap();
    let runs = manifest["runs"].as_array().unwrap();
    assert_eq!(runs.len(), policies.len());
    for run in runs {
        let log = scratch.ok(&["explain", run["hash"].as_str().unwrap()]).stdout;
        let count = |event: &str| log.lines().filter(|line| line.contains(event)).count();
        assert_eq!((count(" arrives: "), count(" after its arrival")), (60, 60), "{run}");
    }
}

#[test]
fn a_changed_trace_is_refused() {
    let (scratch, hash) = preemption();
    scratch.write("jobs.csv", "job_id,submit_s,duration_s,gpus\nlong,0,101,8\nshort,10,20,8\n");
    scratch.run(&["explain", &hash]).exits(1).says("has changed");
}

#[test]
fn a_record_with_another_digest_fails() {
    let scratch = Scratch::new();
    let hash = stored(&scratch, "base.workload.jobs = 5");
    let folder = scratch.path("results/store");
    let record = Store::new(&folder).find(&hash).unwrap().records.remove(0);
    let (full_hash, config) = (*record.hash(), record.config());
    fs::remove_dir_all(&folder).unwrap();
    let writer = Store::new(&folder).writer(Provenance::new("0.1.0", "")).unwrap();
    writer.put(&NewRecord::new(full_hash, &config, [7; 32], &[])).unwrap();
    writer.finish().unwrap();
    scratch.run(&["explain", &hash]).exits(1).says("the store has 0707");
}

#[test]
fn a_menu_with_a_type_without_gpus_replays_when_gpus_are_only_counted() {
    let scratch = Scratch::new();
    let spec = "[base]\nworkload.jobs = 5\nplacement = 'count'\nautoscaler.menu = ['cpu', 'gpu']
        autoscaler.types.cpu = { cpus = 8, price_per_hour = 1 }
        autoscaler.types.gpu = { cpus = 8, gpus = 8, price_per_hour = 9 }";
    scratch.ok(&["explain", &stored(&scratch, spec)]).says("has the stored digest");
}
