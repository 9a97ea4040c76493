//! Small schedules, worked out by hand. The controller starts with the first job, so backfill runs
//! at multiples of 30 s and, with no delay, the main pass a second after each submission or end.

use crate::Site;

const NOW: &str = "SchedulerParameters=batch_sched_delay=0\nDefMemPerCPU=1\n";

/// So many nodes of 8 CPUs and 4 GPUs, in one partition.
fn site(nodes: u32, more: &str) -> Site {
    Site::new(&format!(
        "{NOW}NodeName=n[1-{nodes}] CPUs=8 RealMemory=8000 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES MaxTime=60
{more}"
    ))
}

#[test]
fn backfill_starts_only_what_ends_before_the_reservation() {
    let site = site(2, "").jobs(&[
        ("1", "ann", 0, 500, "-t 10 --gres=gpu:4"),
        ("2", "ann", 2, 100, "-t 10 -N 2 --gres=gpu:4"),
        ("3", "bob", 4, 50, "-t 10 --gres=gpu:1"),
        ("4", "bob", 6, 50, "-t 5 --gres=gpu:1"),
    ]);
    let replay = site.replay("");
    assert_eq!(replay.last_starts(), [1.0, 502.0, 603.0, 30.0]);
    assert_eq!(replay.metric("backfilled_share"), 0.25);
    for set in
        ["SchedulerType=sched/builtin", "bf_interval=-1", "bf_max_job_test=2", "bf_max_job_user=1"]
    {
        assert_eq!(site.replay(&format!("slurm.set.{set}")).last_starts()[3], 603.0, "{set}");
    }
    // Beyond the window nothing is reserved.
    assert_eq!(site.replay("slurm.set.bf_window=5").last_starts()[2], 30.0);
}

#[test]
fn nodes_go_by_weight_then_by_fit_in_the_order_of_their_names() {
    let site = Site::new(&format!(
        "{NOW}NodeName=n[10-11] CPUs=8 RealMemory=80 Gres=gpu:a:2 Feature=x
NodeName=n9 CPUs=8 RealMemory=80 Gres=gpu:b:2
NodeName=big CPUs=8 RealMemory=80 Gres=gpu:b:2 Weight=5
PartitionName=main Nodes=ALL Default=YES"
    ))
    .jobs(&[
        ("1", "ann", 0, 99, "-c 2"),
        ("2", "ann", 0, 99, "-c 4 --gres=gpu:a:1"),
        ("3", "ann", 0, 99, "-c 2"),
        ("4", "ann", 0, 99, "-c 4 -C x"),
        ("5", "ann", 0, 99, "-c 8"),
    ]);
    assert_eq!(site.replay("").last_nodes(), [[2], [0], [0], [1], [3]]);
    assert_eq!(site.replay("slurm.partitions.main=LLN=YES").last_nodes()[..3], [[2], [0], [1]]);
    assert_eq!(site.replay("slurm.nodes.big=Weight=0").last_nodes()[0], [3]);
}

#[test]
fn a_job_takes_whole_cores_and_without_a_default_all_memory() {
    let conf = "NodeName=n1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=100 Gres=gpu:1\nPartitionName=p Nodes=n1 Default=YES";
    let site = Site::new(conf).jobs(&[
        ("1", "ann", 0, 10, "-c 1"),
        ("2", "ann", 0, 10, "-c 1"),
        ("3", "ann", 0, 10, "-c 1"),
    ]);
    assert_eq!(site.replay("").last_starts(), [3.0, 14.0, 25.0]);
    assert_eq!(site.replay("slurm.set.DefMemPerNode=10").last_starts(), [3.0, 3.0, 14.0]);
    assert_eq!(site.replay("slurm.set.SelectTypeParameters=CR_CPU").last_starts(), [3.0; 3]);
    let exclusive =
        "slurm.set.SelectTypeParameters=CR_CPU; slurm.partitions.p=OverSubscribe=EXCLUSIVE";
    assert_eq!(site.replay(exclusive).last_starts(), [3.0, 14.0, 25.0]);
}

#[test]
fn a_job_spans_node_lines_and_runs_at_the_speed_of_the_slowest() {
    let site = site(1, "NodeName=old CPUs=4 RealMemory=10 Gres=gpu:2").jobs(&[(
        "1",
        "ann",
        0,
        100,
        "-N 2 -c 4 --gres=gpu:2",
    )]);
    let replay = site.replay("cluster.groups.old.speed=0.5");
    assert_eq!((replay.last_nodes(), replay.job("1").run_s), (vec![&[1, 0][..]], 200.0));
}

#[test]
fn tasks_without_a_number_of_nodes_spread_over_those_that_are_needed() {
    let export = "JobID|Submit|ElapsedRaw|ReqTRES|AllocTRES
1|2025-01-01T00:00:00|100|cpu=12,mem=12M,node=2|cpu=12,mem=12M,node=4
";
    assert_eq!(site(4, "").with("jobs.sacct", export).replay("").last_nodes(), [[0, 1]]);
}

#[test]
fn a_purchase_is_a_count_or_a_new_group() {
    let jobs = [
        ("1", "ann", 0, 100, "-p part --gres=gpu:4"),
        ("2", "ann", 0, 100, "-p part --gres=gpu:4"),
    ];
    let site = site(2, "PartitionName=part Nodes=n2").jobs(&jobs);
    assert_eq!(site.replay("").last_starts(), [1.0, 102.0]);
    assert_eq!(site.replay("cluster.groups.n.nodes=3").last_nodes(), [[1], [2]]);
    site.refuses(
        "cluster.groups.n.nodes=1",
        "job 1 could never run: its partition is `part`, and the nodes there cannot",
    );
    let new = "cluster.groups.new.nodes=1; slurm.partitions.part=Nodes=n2,new";
    assert_eq!(site.replay(new).last_starts(), [1.0, 1.0]);
    site.refuses(
        "cluster.groups.new.nodes=1; slurm.partitions.main=Nodes=n1",
        "`new` is in no partition",
    );
}

const ASSOC: &str =
    "Account|User|ParentName|Share|GrpTRES\nroot|||1|\nlab||root|1|\nlab|ann||1|\nlab|bob||1|\n";

#[test]
fn fair_share_starts_from_sshare_and_follows_usage() {
    let whole = "--gres=gpu:4";
    let site = site(1, "PriorityWeightFairshare=1000")
        .with("assoc.txt", ASSOC)
        .with(
            "sshare.txt",
            "Account|User|RawUsage\nroot||900\n lab||900\n  lab|ann|0\n  lab|bob|900\n",
        )
        .jobs(&[
            ("1", "ann", 0, 400, whole),
            ("2", "ann", 5, 10, whole),
            ("3", "bob", 6, 10, whole),
        ]);
    for flags in ["FAIR_TREE", "NO_FAIR_TREE"] {
        let set = format!("slurm.set.PriorityFlags={flags}");
        assert_eq!(site.replay(&set).last_starts(), [1.0, 413.0, 402.0]);
        // At 300 s, ann has used 299 CPU-seconds.
        let with_past = format!("{set}; slurm.sshare=sshare.txt");
        assert_eq!(site.replay(&with_past).last_starts(), [1.0, 402.0, 413.0]);
        assert_eq!(
            site.replay(&format!("{with_past}; slurm.users.bob=Share=9")).last_starts()[2],
            402.0
        );
        let billed = format!("{with_past}; slurm.partitions.main=TRESBillingWeights=gres/gpu=1");
        assert_eq!(site.replay(&billed).last_starts()[2], 402.0);
    }
    assert_eq!(
        site.replay("slurm.set.PriorityWeightFairshare=0").last_starts(),
        [1.0, 402.0, 413.0]
    );
}

#[test]
fn a_job_that_a_limit_holds_blocks_no_other_and_the_first_limit_set_wins() {
    let two = "--gres=gpu:2";
    let site = site(2, "AccountingStorageEnforce=limits")
        .with("assoc.txt", ASSOC)
        .with("qos.txt", "Name|Priority|MaxTRESPU\nnormal|0|gres/gpu=2\nwide|0|gres/gpu=4\n")
        .jobs(&[("1", "ann", 0, 10, two), ("2", "ann", 0, 10, two), ("3", "bob", 0, 10, two)]);
    assert_eq!(site.replay("").last_starts(), [1.0, 12.0, 1.0]);
    assert_eq!(site.replay("slurm.set.AccountingStorageEnforce=none").last_starts(), [1.0; 3]);
    assert_eq!(site.replay("slurm.partitions.main=QOS=wide").last_starts(), [1.0; 3]);
    let by_account = "slurm.accounts.lab=GrpTRES=gres/gpu=2";
    assert_eq!(site.replay(by_account).last_starts(), [1.0, 12.0, 23.0]);
    let replaced = format!("{by_account}; slurm.qoses.normal=GrpTRES=gres/gpu=4");
    assert_eq!(site.replay(&replaced).last_starts(), [1.0, 12.0, 1.0]);
    site.refuses("slurm.qoses.normal=MaxTRES=gres/gpu=1", "over a limit of its QOS");
    site.refuses(
        &format!("{by_account}; slurm.set.AccountingStorageEnforce=none"),
        "enforces no limits",
    );
}

#[test]
fn dependencies_throttles_and_time_limits() {
    let site = site(4, "").jobs(&[
        ("1_0", "ann", 0, 10, "--array=0-1%1"),
        ("1_1", "ann", 0, 20, "--array=0-1%1"),
        ("2", "ann", 0, 500, "-t 1 -d afterok:1"),
        ("3", "ann", 0, 10, "--dependency=afterany:1_0"),
        ("4", "ann", 0, 10, "-d afterok:2"),
    ]);
    // Job 2 is over its limit at 94 s, which is noticed at 120 s.
    let replay = site.replay("slurm.set.SchedulerType=sched/builtin");
    assert_eq!(replay.last_starts(), [1.0, 12.0, 33.0, 12.0]);
    assert_eq!(replay.job("2").end.0, 120.0);
    assert_eq!(["timed_out_jobs", "never_run_jobs"].map(|name| replay.metric(name)), [1.0, 1.0]);
    assert_eq!(replay.metric("mean_wait_s"), (1.0 + 12.0 + 33.0 + 12.0) / 4.0);
    let lenient =
        site.replay("slurm.set.SchedulerType=sched/builtin; slurm.set.OverTimeLimit=UNLIMITED");
    assert_eq!(lenient.job("4").start.0, 534.0);
}

#[test]
fn a_job_that_could_never_run_is_named_or_dropped() {
    let site = site(1, "").jobs(&[
        ("1", "ann", 0, 10, ""),
        ("2", "ann", 0, 10, "-t 90"),
        ("3", "ann", 0, 10, "-p gone"),
    ]);
    site.refuses("", "job 2 could never run: its time limit is over its `MaxTime`");
    site.refuses(
        "slurm.partitions.main=MaxTime=2:00:00",
        "its partition is `gone`, and `slurm.conf` does not have it",
    );
    let replay = site.replay("workload.oversize=drop");
    assert_eq!((replay.metric("never_run_jobs"), replay.metric("mean_jct_s")), (2.0, 11.0));
}

#[test]
fn a_victim_is_requeued_or_cancelled_after_its_grace_time() {
    let more = "PartitionName=high Nodes=ALL PriorityTier=2\nPreemptType=preempt/partition_prio\nPreemptMode=REQUEUE";
    let site =
        site(1, more).with("qos.txt", "Name|Priority|Preempt\nnormal|0|\nboss|0|normal\n").jobs(&[
            ("1", "ann", 0, 300, "--gres=gpu:4"),
            ("2", "bob", 100, 10, "-p high -q boss --gres=gpu:1"),
        ]);
    let builtin = "slurm.set.SchedulerType=sched/builtin";
    // Eligible again at 222 s, it waits for the next full pass and runs from its beginning.
    let requeued = site.replay(builtin);
    assert_eq!((requeued.last_starts(), requeued.job("1").end.0), (vec![240.0, 101.0], 540.0));
    // It has saved 80 s of its work, and pays 10 s to take that up again.
    let saving = site.replay(&format!("{builtin}; checkpoint.interval_s=40; checkpoint.cost_s=0"));
    assert_eq!(saving.job("1").end.0, 470.0);
    let by_qos = site.replay(&format!(
        "{builtin}; slurm.set.PreemptType=preempt/qos; slurm.partitions.high=PriorityTier=1"
    ));
    assert_eq!(by_qos.last_starts(), [240.0, 101.0]);
    let cancelled =
        site.replay(&format!("{builtin}; slurm.partitions.main=PreemptMode=CANCEL GraceTime=30"));
    assert_eq!(
        (cancelled.last_starts(), cancelled.metric("cancelled_jobs")),
        (vec![1.0, 150.0], 1.0)
    );
    assert_eq!(site.replay("slurm.set.PreemptMode=OFF").job("2").start.0, 302.0);
}

#[test]
fn an_export_takes_no_other_demand() {
    let site = site(1, "").jobs(&[("1", "ann", 0, 10, "--gres=gpu:1")]);
    site.refuses("workload.cpus_per_gpu=2", "cannot honour `workload.cpus_per_gpu`");
    site.refuses("workload.demand=tiresias", "cannot honour `workload.demand`");
    assert_eq!(site.replay("workload.demand=recorded").last_starts().len(), 1);
}

#[test]
fn other_traces_run_on_a_site_or_on_slurms_defaults() {
    let trace = "job_id,submit_s,duration_s,gpus,queue\na,0,100,6,research\nb,0,100,4,research\n";
    let site = site(2, "").with("jobs.csv", trace);
    assert_eq!(
        site.replay("workload.trace=jobs.csv; workload.cpus_per_gpu=1").last_starts(),
        [1.0, 102.0]
    );
    std::fs::remove_file(site.0.path().join("slurm.conf")).unwrap();
    assert_eq!(site.replay("workload.trace=jobs.csv; cluster.nodes=1").last_starts(), [3.0, 104.0]);
}
