//! openb's pod lists as an inflation reads them.

use crate::Folder;

const ON_NODES: &str = "inflate=1.3; cluster.groups.T4.nodes=1; cluster.cpus_per_node=64";
const TIMELESS: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n\
    a,3152,5600,1,810\nb,16500,51200,0,0\nc,32000,1024,4,1000\n";
const TIMED: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,pod_phase,creation_time,deletion_time,scheduled_time\n\
    late,1000,1,1,1000,T4|G2|T4,Running,50,90,60\npending,1000,1,1,500,,Pending,10,20,\n";

#[test]
fn a_list_without_times_gives_each_pod_its_request() {
    let point =
        Folder::with(TIMELESS).point(&format!("trace=trace; {ON_NODES}; cluster.memory_gb=99"));
    let asked = point.workload.jobs.iter().map(|job| {
        let request = point.workload.request(job);
        let (cpus, memory) = (request.cpu_thousandths.unwrap(), request.memory_tenths.unwrap());
        (job.gpus, request.worker_gpus, request.gpu_share, cpus, memory)
    });
    let expected =
        [(1, 1, 810, 3152, 56_000), (0, 0, 1000, 16_500, 512_000), (4, 4, 1000, 32_000, 10_240)];
    assert_eq!(Vec::from_iter(asked), expected);
}

#[test]
fn pods_that_never_ran_count_unless_the_format_is_the_timed_one() {
    let folder = Folder::with(TIMED);
    assert_eq!(folder.jobs(ON_NODES), ["late 0 1 1", "pending 0 1 1"]);
    assert_eq!(folder.jobs(&format!("{ON_NODES}; format=openb")), ["late 50 30 1"]);
    let workload = folder.point(&format!("trace=trace; {ON_NODES}")).workload;
    assert_eq!(workload.request(&workload.jobs[0]).gpu_types.join(" "), "T4 G2 T4");
}

#[test]
fn a_faulty_list_is_refused_with_its_cause() {
    Folder::with(TIMELESS).refuses("", &["lacks `creation_time`", "`workload.inflate`"]);
    Folder::with(TIMED).refuses("format=openb-pods", &["reads no times", "`workload.inflate`"]);
    for (share, cause) in [("0", "none of the GPUs"), ("500", "one GPU"), ("2000", "limit")] {
        let list = TIMELESS.replace("4,1000", &format!("4,{share}"));
        Folder::with(list).refuses(ON_NODES, &["row 4", "gpu_milli", cause]);
    }
}
