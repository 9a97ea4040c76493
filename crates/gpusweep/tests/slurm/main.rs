//! `submit` and `status` against a stand-in for `sbatch`. `.ci/slurm` uses a real Slurm.

#[path = "../common/mod.rs"]
mod common;
mod sites;

use std::fs;
use std::process::Command;

use common::{Ran, Scratch};

const SPEC: &str = r#"
name = "grid"
base.workload.trace = "jobs.csv"
grid.policy = ["fifo", "srtf", "tiresias"]
grid.cluster.nodes = { from = 1, to = 16 }
"#;
const TRACE: &str = "job_id,submit_s,duration_s,gpus\na,0,100,8\nb,5,70,4\nc,9,30,2\n";

/// Job N leaves its arguments in `job-N.args` and its script in `job-N.sh`.
const SBATCH: &str = r#"#!/bin/sh
job=1
while [ -e job-$job.sh ]; do job=$((job + 1)); done
if [ -e refuse-$job ]; then echo "sbatch: error: over the limit" >&2; exit 1; fi
printf '%s\0' "$@" > job-$job.args
for script; do :; done
cp "$script" job-$job.sh
printf 'Welcome to the cluster\n%s\n' $job
"#;

struct Cluster(Scratch);

impl Cluster {
    fn new() -> Self {
        Self::with_sbatch(SBATCH)
    }

    fn with_sbatch(sbatch: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("grid.toml", SPEC);
        scratch.write("jobs.csv", TRACE);
        scratch.write("bin/sbatch.txt", sbatch);
        // A file that one of our threads has open for writing cannot be executed.
        let mut install = Command::new("install");
        install.args(["sbatch.txt", "sbatch"]).current_dir(scratch.path("bin"));
        assert!(install.status().unwrap().success());
        Self(scratch)
    }

    fn submit(&self, args: &[&str]) -> Ran {
        self.submit_from("grid.toml", args)
    }

    fn submit_from(&self, spec: &str, args: &[&str]) -> Ran {
        self.submit_command(spec).args(args).output().unwrap().into()
    }

    fn submit_command(&self, spec: &str) -> Command {
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        let mut command = self.0.command(&["submit", spec]);
        command.env("PATH", path);
        command
    }

    fn args(&self, job: u32) -> Vec<String> {
        let args = self.0.read_text(&format!("job-{job}.args"));
        args.split_terminator('\0').map(str::to_owned).collect()
    }

    fn script(&self, job: u32) -> String {
        self.0.read_text(&format!("job-{job}.sh"))
    }

    fn has_job(&self, job: u32) -> bool {
        self.0.path(&format!("job-{job}.sh")).exists()
    }

    /// Runs a job as a node would: in another folder, with only Slurm's variables.
    fn start(&self, job: u32, variables: &[(&str, &str)]) -> Ran {
        let mut shell = Command::new("/bin/sh");
        shell.arg(self.0.path(&format!("job-{job}.sh"))).current_dir(self.0.path("bin"));
        shell.env_clear().envs(variables.iter().copied()).output().unwrap().into()
    }

    fn task(&self, job: u32, index: &str) -> Ran {
        self.start(job, &[("SLURM_ARRAY_TASK_ID", index), ("SLURM_ARRAY_TASK_COUNT", "2")])
    }
}

#[test]
fn a_second_submission_does_only_the_missing_shards_and_gives_the_local_bytes() {
    let cluster = Cluster::new();
    let odd = "it's \"$HOME\" `id`; *\n#SBATCH é";
    let (store, out) = (format!("store {odd}"), format!("out {odd}"));
    let args = ["--shards", "4", "--store", &store, "--out", &out];
    cluster.submit(&args).exits(0).prints("array 1\naggregate 2\n");
    assert!(cluster.script(1).contains("#SBATCH --array=0-3\n"));
    assert!(cluster.args(2).contains(&"--dependency=afterany:1".to_owned()));
    for index in ["0", "2"] {
        cluster.task(1, index).exits(0);
    }
    cluster.start(2, &[]).exits(1).says("in shards 1,3 of 4");
    assert!(!cluster.0.path(&out).join("runs.parquet").exists());

    cluster.submit(&args).exits(0);
    assert!(cluster.script(3).contains("#SBATCH --array=1,3\n"));
    for index in ["1", "3"] {
        cluster.task(3, index).exits(0).says(&format!("in shard {index}/4")).says(" 0 cached");
    }
    cluster.start(4, &[]).exits(0).says("0 simulated, 48 cached");
    cluster.0.ok(&["run", "grid.toml"]);
    for file in ["runs.parquet", "summary.parquet", "manifest.json", "report.html"] {
        let [batch, local] =
            [&out, "results/grid"].map(|at| cluster.0.read(&format!("{at}/{file}")));
        assert!(batch == local, "{file} differs");
    }
}

#[test]
fn jobs_keep_to_the_spec_and_the_inputs_as_they_were_submitted() {
    let cluster = Cluster::new();
    cluster.submit(&["--shards", "1", "--set", "policy=fifo"]).exits(0);
    cluster.0.write("grid.toml", SPEC.replace("to = 16", "to = 2"));
    cluster.submit(&["--shards", "1"]).exits(0);

    cluster.0.write("jobs.csv", TRACE.replace("70", "71"));
    cluster.task(1, "0").exits(1).says("the input `jobs.csv` has changed");
    cluster.0.write("jobs.csv", TRACE);
    cluster.task(1, "0").exits(0).says("16 simulated");
}

#[test]
fn a_finished_sweep_is_submitted_as_the_tables_alone() {
    let cluster = Cluster::new();
    cluster.0.ok(&["run", "grid.toml", "--shard", "0/1"]);
    assert_eq!(cluster.submit(&["--shards", "4"]).exits(0).stdout, "aggregate 1\n");
    assert!(!cluster.args(1).concat().contains("--dependency"));
    cluster.start(1, &[]).exits(0).says("0 simulated");
}

#[test]
fn a_manifest_is_submitted_only_with_its_inputs_at_hand() {
    let cluster = Cluster::new();
    cluster.0.ok(&["run", "grid.toml", "--store", "published", "--out", "published-out"]);
    let submit = || cluster.submit_from("published-out/manifest.json", &["--shards", "1"]);
    fs::remove_file(cluster.0.path("jobs.csv")).unwrap();
    submit().exits(2).says("cannot find the input `jobs.csv`");
    let all_stored = ["--shards", "1", "--store", "published"];
    let ran = cluster.submit_from("published-out/manifest.json", &all_stored);
    ran.exits(2).says("cannot find the input `jobs.csv`");
    assert!(!cluster.has_job(1));

    cluster.0.write("elsewhere/renamed.csv", TRACE);
    submit().exits(0);
    cluster.task(1, "0").exits(0).says("48 simulated");
}

#[test]
fn a_dry_run_prints_the_real_scripts_and_commands_and_changes_nothing() {
    let cluster = Cluster::new();
    let args = ["--shards", "3", "--max-parallel", "2", "--", "-A", "my lab", "--time=5"];
    let dry = cluster.submit(&[&["--dry-run"][..], &args].concat()).exits(0).stdout;
    assert!(!cluster.has_job(1) && !cluster.0.path("results").exists());

    cluster.submit(&args).exits(0);
    let real = [1, 2].map(|job| {
        let args = cluster.args(job);
        assert!(args.windows(3).any(|args| args == ["-A", "my lab", "--time=5"]));
        let args = shlex::try_join(args.iter().map(String::as_str)).unwrap();
        format!("==> sbatch {args}\n{}\n", cluster.script(job))
    });
    assert_eq!(dry.replace("ARRAY_ID", "1"), real.concat());
    assert!(dry.contains("#SBATCH --array=0-2%2\n"));
}

#[test]
fn threads_follow_the_allocation() {
    let cluster = Cluster::new();
    cluster.submit(&["--shards", "1"]).exits(0);
    cluster.0.write("job-1.sh", cluster.script(1).replace("\nexec ", "\necho "));
    let task = ("SLURM_ARRAY_TASK_ID", "0");
    let (on_node, per_task) = (("SLURM_CPUS_ON_NODE", "6"), ("SLURM_CPUS_PER_TASK", "5"));
    cluster.start(1, &[task]).prints("--threads 1\n");
    cluster.start(1, &[task, on_node]).prints("--threads 6\n");
    cluster.start(1, &[task, on_node, per_task]).prints("--threads 5\n");
}

#[test]
fn bad_requests_are_refused_before_anything_is_queued() {
    let cluster = Cluster::new();
    for shards in ["0", "1002", "many"] {
        cluster.submit(&["--shards", shards]).exits(2).says("1 to 1001");
    }
    for array in ["--array=0-1", "--arr", "-a3"] {
        cluster.submit(&["--shards", "2", "--", array]).exits(2).says("--max-parallel");
    }
    cluster.submit(&["--shards", "2", "--set", "polcy=fifo"]).exits(2).says("polcy");
    cluster.submit(&["--shards", "2", "--store", "jobs.csv/store"]).exits(1).says("jobs.csv/store");
    assert!(!cluster.has_job(1));
    cluster.submit(&["--shards", "1001", "--", "--account=a"]).exits(0);
}

#[test]
fn a_refusal_by_sbatch_is_shown_with_what_is_already_queued() {
    let cluster = Cluster::new();
    let refusal = cluster.0.write("refuse-1", "");
    cluster.submit(&["--shards", "2"]).exits(1).says("over the limit").says("gave no job id");
    fs::rename(refusal, cluster.0.path("refuse-2")).unwrap();
    cluster.submit(&["--shards", "2"]).exits(1).says("The array is queued as job 1");

    let mut without_slurm = cluster.0.command(&["submit", "grid.toml", "--shards", "2"]);
    let ran = Ran::from(without_slurm.env("PATH", cluster.0.root()).output().unwrap());
    ran.exits(1).says("`sbatch` is not on the PATH");
}

#[test]
fn status_counts_each_shard_of_the_last_submission() {
    let cluster = Cluster::new();
    let status = |args: &[&str]| cluster.0.run(&[&["status", "grid.toml"], args].concat());
    let shards = |args| status(args).exits(0).json()["shards"].as_array().unwrap().clone();
    assert_eq!(shards(&["--json"]).len(), 1);

    cluster.submit(&["--shards", "3"]).exits(0);
    let ran = cluster.0.ok(&["run", "grid.toml", "--shard", "1/3", "--json"]);
    let done = ran.json()["simulated"].as_u64().unwrap();
    let counts = shards(&["--json"]);
    assert_eq!(Vec::from_iter(counts.iter().map(|shard| shard["done"].clone())), [0, done, 0]);
    assert_eq!(counts[1]["missing"], 0);
    assert_eq!(shards(&["--json", "--shards", "5"]).len(), 5);
    status(&[]).exits(0).prints(&format!("total        48 {done:9} {:9}\n", 48 - done));
    status(&["--check"]).exits(1).says("in shards 0,2 of 3");

    // Records without the per-job rows that are now asked for do not count.
    assert_eq!(status(&["--json", "--set", "output.jobs=true"]).json()["done"], 0);
}

#[test]
fn replicate_gets_an_array_for_each_stage_and_gives_the_local_bytes() {
    let cluster = Cluster::new();
    let spec = "base.workload = { jobs = 40, cold_start = true }\ngrid.policy = ['fifo', 'srtf']\n\
                replicate = { metric = 'mean_jct_s', precision = 0.08 }";
    cluster.0.write("grid.toml", spec);
    cluster.submit(&["--shards", "2"]).exits(0).prints("array 1\narray 2\narray 3\naggregate 4\n");
    for job in 1..=3 {
        assert!(cluster.args(job + 1).contains(&format!("--dependency=afterany:{job}")));
        cluster.task(job, "0").exits(0);
        if job == 2 {
            cluster.start(4, &[]).exits(1).says("the store lacks");
        }
        cluster.task(job, "1").exits(0);
    }
    cluster.start(4, &[]).exits(0);
    cluster.0.ok(&["run", "grid.toml", "--store", "local", "--out", "out"]);
    for file in ["manifest.json", "runs.parquet"] {
        let [queued, local] =
            ["results/grid", "out"].map(|out| cluster.0.read(&format!("{out}/{file}")));
        assert!(queued == local, "{file}");
    }
    cluster.submit(&["--shards", "2"]).exits(0).says("only the tables remain");
}

#[test]
fn a_task_plans_only_its_own_points_and_refuses_a_wrong_list() {
    let cluster = Cluster::new();
    cluster.submit(&["--shards", "4"]).exits(0);
    let status = cluster.0.ok(&["status", "grid.toml", "--json"]).json();
    let runs = status["shards"][2]["runs"].as_u64().unwrap();
    assert!((2..48).contains(&runs));
    let ran = cluster.task(1, "2").exits(0);
    ran.says(&format!("grid: {runs} points")).says(&format!("{runs} simulated"));

    let folders = fs::read_dir(cluster.0.path("results/grid/slurm")).unwrap().flatten();
    let mut lists = folders.map(|folder| folder.path().join("points.bin"));
    let list = lists.find(|list| list.exists()).unwrap();
    let whole = fs::read(&list).unwrap();
    let cut = &whole[..whole.len() - 4];
    // The first point is that of shard 0, and the last that of shard 3.
    let stray = &whole[24..28];
    for (bytes, code, cause) in [
        (cut.to_vec(), 2, "points.bin"),
        ([cut, stray].concat(), 1, "submit again"),
        ([cut, &[0xff; 4]].concat(), 1, "submit again"),
    ] {
        fs::write(&list, bytes).unwrap();
        cluster.task(1, "3").exits(code).says(cause);
    }
}
