//! `workload.load` and `workload.jitter_s`.

use std::collections::BTreeSet;

use gpusweep_sim::config::Settings;
use gpusweep_sim::{Needs, Time};
use gpusweep_workload::configure;

use crate::{Folder, given};

/// 640 GPU-seconds in 40 s: 16 GPUs.
const TRACE: &str = "job_id,submit_s,duration_s,gpus,user\n\
    a,100,40,8,u\nb,110,20,4,v\nc,120,20,8,u\nd,140,10,8,u\n";

#[test]
fn a_load_rescales_a_trace_to_a_share_of_the_cluster() {
    let folder = Folder::with(TRACE);
    let submits = |set| {
        let jobs = folder.jobs(set);
        jobs.iter().map(|job| job.split(' ').nth(1).unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(submits("load=0.5"), "100 105 110 120");
    assert_eq!(submits("load=0.5; cluster.nodes=2"), "100 120 140 180");
    // The whole filtered trace sets the scale, and a window is on the clock before it.
    assert_eq!(submits("load=0.5; from_s=120"), "110 120");
    assert_eq!(submits("load=0.5; from_s=120; cold_start=true"), "120 130");
    assert_eq!(submits("load=0.875; user=u"), "100 105 110");
    assert_eq!(folder.summary("load=0.5").offered_gpus, Some(32.0));
}

#[test]
fn a_load_sets_the_rate_of_the_stream() {
    let folder = Folder::new();
    let workload = |set| folder.point(set).workload;
    assert_eq!(workload("load=0.5625"), workload(""));
    assert_eq!(workload("load=0.5625; cluster.nodes=16"), workload("arrivals_per_hour=20"));
    let (library, given) = (folder.library(), given("load=0.9; cluster.gpus_per_node=4"));
    let offered = configure(&mut Settings::new(&given), &library).unwrap().offered_gpus();
    assert!((offered.unwrap() - 0.9 * 32.0).abs() < 1e-9);
}

#[test]
fn a_load_that_cannot_be_honoured_is_refused() {
    let rented =
        "autoscaler.menu=a; autoscaler.types.a.gpus=8; autoscaler.types.a.price_per_hour=1";
    let folder = Folder::with(TRACE);
    for (set, cause) in [
        ("arrivals_per_hour=10", "`workload.arrivals_per_hour`"),
        ("arrival_scale=1", "`workload.arrival_scale`"),
        (rented, "autoscaler"),
    ] {
        let set = format!("load=0.5; {set}");
        folder.refuses(&set, &["`workload.load`", cause]);
        assert!(folder.try_point(&set, Needs::default()).unwrap_err().message.contains(cause));
    }
    folder.refuses("load=0.5; user=v", &["all arrive at once", "`workload.load`"]);
}

#[test]
fn jitter_moves_each_arrival_either_way_by_up_to_its_size() {
    let folder = Folder::with(TRACE);
    let plain = folder.point("trace=trace").workload;
    let mut moves_s = Vec::new();
    let mut orders = BTreeSet::new();
    for seed in 0..100 {
        let moved = folder.point(&format!("trace=trace; jitter_s=15; seed={seed}")).workload;
        for original in &plain.jobs {
            let mut job = *moved.jobs.iter().find(|job| job.id == original.id).unwrap();
            moves_s.push(job.submit - original.submit);
            job.submit = original.submit;
            assert_eq!(job, *original);
        }
        orders.insert(moved.jobs.iter().map(|job| job.id).collect::<Vec<_>>());
    }
    moves_s.sort_by(f64::total_cmp);
    assert!((-15.0..-14.0).contains(&moves_s[0]) && (14.0..=15.0).contains(&moves_s[399]));
    assert!(moves_s[200].abs() < 2.5 && orders.len() > 3);
}

#[test]
fn jitter_moves_no_arrival_of_a_trace_before_time_zero() {
    let folder = Folder::with(format!("submit_s,duration_s,gpus\n{}", "0,5,1\n".repeat(50)));
    let workload = folder.point("trace=trace; jitter_s=15").workload;
    let times: BTreeSet<Time> = workload.jobs.iter().map(|job| job.submit).collect();
    assert_eq!(times.len(), 50);
    assert!(times.iter().all(|time| (0.0..=15.0).contains(&time.0)));
}
