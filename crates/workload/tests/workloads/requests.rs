//! What jobs ask for besides a number of GPUs, and how much of it each cluster gets to see.

use gpusweep_sim::cluster::Resources;

use crate::samples::{HELIOS, OPENB, PAI_TASKS};
use crate::{Folder, skipped};

const MIXED: &str = "cluster.groups.a.nodes=1; cluster.cpus_per_node=96; cluster.memory_gb=512";

const OWN: &str = "\
job_id,submit_s,duration_s,gpus,gpu_type,cpus,memory_gb
plain,0,10,2,,,
half,1,10,0.5,t4,1.5,8
big,2,10,6,v100 | a100,128,
cpu,3,10,0,,16,64
none,4,10,0,,,
";

/// Each job's id, its workers times their GPUs, and what else a worker asks for.
#[track_caller]
fn requests(trace: &str, set: &str) -> Vec<String> {
    let workload = Folder::with(trace).point(&format!("trace=trace; {set}")).workload;
    let line = |job| {
        let request = workload.request(job);
        let workers = job.gpus.checked_div(request.worker_gpus).unwrap_or(1);
        let gpus = workload.gpus_asked(job) / f64::from(workers);
        let extras = [
            request.cpu_thousandths.map(|each| format!(" {} CPUs", each as f64 / 1e3)),
            request.memory_tenths.map(|each| format!(" {} GB", each / Resources::PER_GB)),
            (!request.gpu_types.is_empty()).then(|| format!(" {}", request.gpu_types.join("|"))),
        ];
        let extras: String = extras.into_iter().flatten().collect();
        format!("{} {workers}x{gpus}{extras}", workload.label(job))
    };
    workload.jobs.iter().map(line).collect()
}

#[test]
fn a_cluster_sees_what_it_can_honour() {
    let all = [
        "plain 2x1",
        "half 1x0.5 1.5 CPUs 8 GB t4",
        "big 6x1 21.333 CPUs v100|a100",
        "cpu 1x0 16 CPUs 64 GB",
    ];
    assert_eq!(requests(OWN, MIXED), all);
    assert_eq!(requests(OWN, ""), ["plain 2x1", "half 1x0.5", "big 6x1"]);
    assert_eq!(requests(OWN, "cluster.memory_gb=64"), ["plain 2x1", "half 1x0.5 8 GB", "big 6x1"]);
    let whole = ["plain 2x1", "half 1x1", "big 6x1"];
    assert_eq!(requests(OWN, &format!("{MIXED}; placement=count")), whole);
    assert_eq!(requests(OWN, &format!("{MIXED}; requests=")), whole);
    let listed = requests(OWN, "requests=types,cpu-jobs");
    assert_eq!(listed, ["plain 2x1", "half 1x1 t4", "big 6x1 v100|a100", "cpu 1x0 16 CPUs"]);
}

#[test]
fn the_hash_holds_the_parts_that_some_job_has() {
    let recorded = |trace: &str, set: &str| {
        let identity = Folder::with(trace).point(&format!("trace=trace; {set}")).identity;
        identity.iter().find_map(|line| line.strip_prefix("workload.requests=")).map(str::to_owned)
    };
    assert_eq!(recorded(OWN, MIXED).unwrap(), "[fractions, types, cpus, memory, cpu-jobs]");
    assert_eq!(recorded(OWN, "requests=workers,fractions"), recorded(OWN, ""));
    assert_eq!(recorded(HELIOS, ""), None);
    assert_eq!(recorded(HELIOS, &format!("{MIXED}; requests=")).unwrap(), "[]");
}

#[test]
fn a_column_that_the_cluster_has_no_use_for_is_not_read() {
    let trace = OWN.replace(",128,", ",many,");
    assert_eq!(requests(&trace, "").len(), 3);
    Folder::with(&trace).refuses(MIXED, &["row 4", "`many`", "`cpus`"]);
}

#[test]
fn any_column_can_be_mapped_to_a_request() {
    let trace = "submit_s,duration_s,share,card,cores,ram\n0,5,25,T4,2,4\n1,5,150,,3,4\n";
    let set = "columns.gpus=share; units.gpus=percent; columns.gpu_type=card; columns.cpus=cores; \
        columns.memory_gb=ram";
    let expected = ["0 1x0.25 2 CPUs 4 GB T4", "1 2x1 1.5 CPUs 2 GB"];
    assert_eq!(requests(trace, &format!("{set}; {MIXED}")), expected);
}

#[test]
fn helios_and_acme_have_a_worker_on_each_node() {
    let jobs = ["11 1x4 16 CPUs", "12 1x0 16 CPUs", "13 1x1 4 CPUs"];
    assert_eq!(requests(HELIOS, MIXED), jobs);
    assert_eq!(requests(HELIOS, "cluster.cpus_per_node=96")[0], "11 4x1 4 CPUs");
    let spread = Folder::with(HELIOS.replace(",0,16,1,", ",0,16,2,"));
    assert_eq!(skipped(&spread.summary(MIXED)), "1 CPU-only on several nodes");

    let kalos = "job_id,node_num,gpu_num,cpu_num,mem_per_pod_GB,submit_time,start_time,end_time\n\
        x,8,64,960,1000,2023-05-17 11:00:58,2023-05-17 11:01:08,2023-05-17 11:01:16\n";
    assert_eq!(requests(kalos, MIXED), ["x 8x8 120 CPUs 1000 GB"]);
    assert_eq!(requests(kalos, "cluster.memory_gb=1000"), ["x 64x1 125 GB"]);
}

#[test]
fn a_pod_is_one_worker() {
    assert_eq!(requests(OPENB, MIXED), ["p0 1x0.46 6 CPUs", "p1 1x0 6 CPUs"]);
    let trace = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,scheduled_time\n\
        p,88000,327680,8,1000,V100M32|G2,0,9,1\n";
    assert_eq!(requests(trace, MIXED), ["p 1x8 88 CPUs 320 GB V100M32|G2"]);
}

#[test]
fn pai_has_a_worker_for_each_instance_with_gpus() {
    let jobs = ["j1 3x1 6 CPUs 29 GB MISC", "j2 1x2 6 CPUs 29 GB V100", "j4 1x0 6 CPUs 29 GB"];
    assert_eq!(requests(PAI_TASKS, MIXED), jobs);
    assert_eq!(requests(&PAI_TASKS.replace("3.0,", "1.0,"), "")[0], "j1 1x0.5");
}

#[test]
fn swf_has_kilobytes_for_each_processor() {
    let row =
        |job, used, asked| format!("{job} 0 0 9 4 -1 {used} 4 -1 {asked} 1 1 1 1 1 1 -1 -1\n");
    let trace = [row(1, 1 << 20, 2 << 20), row(2, 1 << 20, -1), row(3, 0, -1)].concat();
    assert_eq!(requests(&trace, MIXED), ["1 4x1 2 GB", "2 4x1 1 GB", "3 4x1"]);
}

#[test]
fn sacct_has_the_allocation_with_mig_slices_as_sevenths() {
    let job = |fields: &str, cells: &str| {
        let text = format!("JobID|Submit|ElapsedRaw|{fields}\n1|2025-09-01T08:00:00|60|{cells}\n");
        requests(&text, MIXED).concat()
    };
    for (list, expected) in [
        ("cpu=32,gres/gpu:a100=8,gres/gpu=8,mem=1.50T,node=2", "1 2x4 16 CPUs 768 GB a100"),
        ("gres/gpu:a100=1,gres/gpu:v100=1,mem=4096M", "1 2x1 2 GB"),
        ("cpu=4,mem=8G,node=1", "1 1x0 4 CPUs 8 GB"),
        ("gres/gpu:1g.5gb=1,gres/gpu=1", "1 1x0.142"),
        ("gres/gpu:a100_3g.20gb=1,gres/gpu:a100_1g.5gb+me=1,gres/gpu=2", "1 1x0.571 a100"),
        ("gres/gpu:1g.10gb=7,gres/gpu=7", "1 1x1"),
        ("gres/gpu:h100-4g.40gb=2,gres/gpu:h100=1", "1 3x1 h100"),
        ("gres/gpu:a10g.large=1", "1 1x1 a10g.large"),
    ] {
        assert_eq!(job("AllocTRES", list), expected);
    }
    assert_eq!(job("AllocTRES|ReqTRES", "gres/gpu:a100=1|gres/gpu=1"), "1 1x1");
    assert_eq!(job("AllocGRES|AllocTRES", "gpu:v100:2|cpu=4,node=1"), "1 1x2 4 CPUs v100");
    let text = "JobID|Submit|ElapsedRaw|AllocTRES\n1|2025-09-01T08:00:00|60|gres/gpu=1,mem=lots\n";
    Folder::with(text).refuses(MIXED, &["row 2", "`cpu=8,mem=32G`"]);
}

#[test]
fn the_load_is_given_by_type() {
    let summary = Folder::with(OWN).summary(MIXED);
    let loads =
        summary.gpu_types.iter().map(|(types, load)| (&**types, load.jobs, load.gpu_seconds));
    assert_eq!(Vec::from_iter(loads), [("a100|v100", 1, 60.0), ("any", 1, 20.0), ("t4", 1, 5.0)]);
    assert_eq!(summary.gpu_types["t4"].offered_gpus, Some(5.0 / 3.0));
    assert_eq!(
        (summary.fractions, summary.offered_cpus),
        (1, Some((15.0 + 1279.98 + 160.0) / 3.0))
    );
    assert!(Folder::with(OWN).summary("").gpu_types.is_empty());
}
