//! Random sites, on which the passes that are skipped or cut short must have changed nothing.

use gpusweep_sim::random::Stream;

use crate::{NEW_YEAR_S, Site, Submitted, export};

const ASSOC: &str = "Account|User|ParentName|Share|GrpTRES|MaxJobs
root|||1||
a||root|3|gres/gpu=20|
b||root|1||
a|u0||1||
a|u1||2||3
b|u2||parent||
b|u3||1||
";
const QOS: &str = "Name|Priority|Preempt|GraceTime|Flags|MaxTRESPU
normal|5|low|00:00:00||gres/gpu=16
low|1||00:00:45||
idle|0||00:00:00|NoReserve|
";

fn pick<T: Copy>(random: &mut Stream, items: &[T]) -> T {
    items[random.below(items.len())]
}

fn conf(random: &mut Stream) -> String {
    let lines: [&[&str]; 7] = [
        &[
            "",
            "SchedulerParameters=bf_window=20,bf_resolution=7,bf_interval=11",
            "SchedulerParameters=bf_max_job_test=6,default_queue_depth=3",
            "SchedulerParameters=bf_max_job_user=2,bf_max_job_array_resv=1,batch_sched_delay=0",
        ],
        &[
            "PriorityType=priority/basic",
            "PriorityWeightFairshare=1000 PriorityWeightAge=500 PriorityMaxAge=30",
            "PriorityWeightJobSize=900 PriorityWeightQOS=300 PriorityWeightFairshare=100 PriorityFlags=NO_FAIR_TREE",
        ],
        &[
            "",
            "",
            "PreemptType=preempt/partition_prio PreemptMode=REQUEUE",
            "PreemptType=preempt/qos PreemptMode=CANCEL",
            "PreemptType=preempt/qos PreemptMode=REQUEUE",
        ],
        &["", "AccountingStorageEnforce=limits"],
        &["", "", "SelectTypeParameters=CR_CPU,CR_LLN", "OverTimeLimit=2"],
        &[
            "PartitionName=side Nodes=b[1-4]",
            "PartitionName=side Nodes=a[7-8],b[1-4] PriorityTier=2",
        ],
        &[
            "PartitionName=main Nodes=a[1-8] Default=YES",
            "PartitionName=main Nodes=ALL Default=YES",
        ],
    ];
    let chosen = lines.map(|choices| pick(random, choices)).join("\n");
    format!(
        "NodeName=a[1-8] CPUs=16 RealMemory=1600 Gres=gpu:v100:4
NodeName=b[1-4] CoresPerSocket=16 ThreadsPerCore=2 RealMemory=3200 Gres=gpu:a100:8 Weight=2
{chosen}\n"
    )
}

fn jobs(random: &mut Stream) -> Vec<Submitted> {
    let (mut jobs, mut submit_s) = (Vec::new(), NEW_YEAR_S);
    for number in 1..=220 {
        submit_s += pick(random, &[0, 1, 7, 20, 45, 90]);
        let minutes = pick(random, &[1, 2, 5, 10, 30, 60]);
        let mut options = format!(
            "-t {minutes} -N {} -c {} --mem={} -p {} -q {}",
            pick(random, &[1, 1, 1, 1, 2, 3]),
            pick(random, &[1, 3, 8, 16]),
            pick(random, &[100, 400, 1600]),
            pick(random, &["main", "main", "side", "side,main"]),
            pick(random, &["normal", "normal", "low", "idle"]),
        );
        options += pick(random, &["", " --gres=gpu:1", " --gres=gpu:2", " --gres=gpu:4"]);
        let tasks = pick(random, &[0, 0, 0, 0, 0, 0, 5]);
        match random.below(12) {
            0 if number > 3 => {
                options += &format!(" -d {}:{}", pick(random, &["afterok", "afterany"]), number - 3)
            }
            1 => options += " --array=0-4%2",
            2 if options.contains("-N 1") => options += " --exclusive",
            _ => {}
        }
        let user = format!("u{}", random.below(5));
        for task in 0..tasks.max(1) {
            jobs.push(Submitted {
                id: if tasks > 0 { format!("{number}_{task}") } else { number.to_string() },
                user: user.clone(),
                submit_s,
                run_s: 1 + random.below(minutes * 65) as i64,
                fails: false,
                options: options.clone(),
            });
        }
    }
    jobs
}

#[test]
fn skipping_changes_no_result() {
    let (mut backfilled, mut preemptions, mut interruptions) = (0.0, 0.0, 0.0);
    for seed in 0..60 {
        let random = &mut Stream::new(seed, "site");
        let site = Site::new(&conf(random)).with("assoc.txt", ASSOC).with("qos.txt", QOS);
        let site = site.with("jobs.sacct", export(&jobs(random)));
        let mut set = format!(
            "seed={seed}; workload.oversize=drop; slurm.controller_start_s={}",
            -60.0 * random.unit()
        );
        if seed % 4 == 0 {
            set += "; failures.node_mtbf_s=20000; failures.repair_s=300";
        }
        // The same site with jobs that spread over nodes, and have no time limits.
        if seed % 10 == 9 {
            std::fs::remove_file(site.0.path().join("jobs.sacct")).unwrap();
            set += "; workload.jobs=40; workload.cold_start=true; workload.memory_gb_per_gpu=0.1; workload.cpus_per_gpu=2; slurm.partitions.main=MaxTime=30";
        }
        let (quick, full) =
            (site.replay(&set), site.replay(&format!("{set}; policy=slurm-in-full")));
        assert!(quick.outcome == full.outcome && quick.starts == full.starts, "{set}");
        backfilled += quick.metric("backfilled_share") / 60.0;
        preemptions += quick.metric("preemptions");
        interruptions += quick.outcome.metric("interruptions").unwrap_or(0.0);
    }
    assert!(
        backfilled > 0.1 && preemptions > 100.0 && interruptions > 20.0,
        "{backfilled} {preemptions} {interruptions}"
    );
}
