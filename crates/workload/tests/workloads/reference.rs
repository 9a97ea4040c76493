//! The counts that were worked out independently for the public traces.

use std::path::{Path, PathBuf};

use gpusweep_sim::config::Settings;
use gpusweep_workload::{Library, PublishedSet, Summary, summarise};

use crate::{given, needs, point, skipped};

fn traces() -> PathBuf {
    let folder = std::env::var_os("GPUSWEEP_REFERENCE").expect("GPUSWEEP_REFERENCE is not set");
    Path::new(&folder).join("traces")
}

fn library() -> Library {
    Library::new(traces(), traces())
}

/// `set` begins with the trace's path.
#[track_caller]
fn summary(set: &str) -> Summary {
    summarise(&mut Settings::new(&given(&format!("trace={set}"))), &library(), 64).unwrap()
}

#[track_caller]
fn check(set: &str, format: &str, jobs: usize, gpu_seconds: f64, skips: &str) -> Summary {
    let summary = summary(set);
    let to_a_tenth = (summary.gpu_seconds * 10.0).round() / 10.0;
    let found = (summary.format, summary.jobs, to_a_tenth, &*skipped(&summary));
    assert_eq!(found, (format, jobs, gpu_seconds, skips), "{set}");
    summary
}

fn largest(summary: &Summary) -> u32 {
    *summary.sizes.keys().last().unwrap()
}

/// How many jobs arrive together with the one before.
fn ties(file: &str) -> usize {
    let workload =
        point(&library(), &format!("trace={file}"), Default::default()).unwrap().workload;
    workload.jobs.windows(2).filter(|pair| pair[0].submit == pair[1].submit).count()
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn philly() {
    check("philly/example_cluster_job_log.json", "philly", 1, 8.0 * 193_256.0, "");
    let all = check("philly/philly.csv", "philly-csv", 82_247, 3_521_082_502.0, "");
    #[rustfmt::skip]
    let sizes = [
        (1, 76_627), (2, 1818), (4, 1870), (8, 1643), (12, 7), (16, 199), (24, 7), (32, 67), (64, 6), (128, 3),
    ];
    assert_eq!(all.sizes, sizes.into());
    assert_eq!(all.duration_s.map(|spread| (spread.min, spread.max)), Some((1.0, 4_628_226.0)));
    assert_eq!(all.origin.as_deref(), Some("2017-09-04 10:30:41"));
    assert_eq!(
        summary("philly/philly.csv; from_date=2017-12-22 08:02:11").first_submit_s,
        all.last_submit_s
    );
    assert_eq!(all.queues.len(), 15);
    assert_eq!(["6214e9", "11cb48", "b436b2"].map(|name| all.queues[name]), [41_226, 16_091, 7423]);
    assert_eq!(ties("philly/philly.csv"), 6664);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn helios() {
    check("helios/example_cluster_log.csv", "helios", 3, 713_077.0, "");
    let venus = check("helios/venus_gpu_jobs.csv", "venus", 125_303, 8_724_263_562.0, "");
    assert_eq!(
        (venus.last_submit_s, venus.sizes[&1], largest(&venus)),
        (Some(16_747_071.0), 64_954, 200)
    );
    let odd = venus.sizes.iter().filter(|&(gpus, _)| *gpus > 8 && gpus % 8 != 0);
    assert_eq!(odd.map(|(_, jobs)| jobs).sum::<u64>(), 10);
    assert_eq!(ties("helios/venus_gpu_jobs.csv"), 11_561);
    let jobs = point(&library(), "trace=helios/venus_gpu_jobs.csv", Default::default()).unwrap();
    assert_eq!(jobs.workload.jobs.iter().filter(|job| job.iterations == 172_800.0).count(), 2379);

    let file = "helios/helios_venus_2vc_sept.csv";
    let slice = check(file, "fleetsim", 1867, 425_944_113.0, "");
    assert_eq!(slice.users.len(), 12);
    let statuses =
        ["completed", "cancelled", "failed", "node_fail"].map(|name| slice.statuses[name]);
    assert_eq!(statuses, [786, 589, 491, 1]);
    for (queue, expected) in [("vcvGl", (1452, 144)), ("vcvlY", (415, 16))] {
        let tenant = summary(&format!("{file}; queue={queue}"));
        assert_eq!((tenant.jobs, largest(&tenant)), expected);
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn itp() {
    let clusters = [
        (1595, 81_864_453.0, 64),
        (5778, 445_494_106.0, 64),
        (3011, 595_593_077.0, 64),
        (15_802, 2_540_458_386.0, 64),
        (3629, 51_491_311.0, 8),
        (2396, 445_963_163.0, 64),
        (12_699, 1_320_479_327.0, 16),
        (13_047, 241_559_936.0, 32),
        (11_134, 140_402_737.0, 1),
        (260, 14_484_569.0, 16),
    ];
    for (number, (jobs, gpu_seconds, most_gpus)) in (1..).zip(clusters) {
        let cluster = check(&format!("itp/cluster{number:02}.csv"), "itp", jobs, gpu_seconds, "");
        assert_eq!(largest(&cluster), most_gpus);
        assert!(cluster.duration_s.unwrap().min >= 600.0 && cluster.first_submit_s > Some(0.0));
    }
    let warnings =
        point(&library(), "trace=itp/cluster10.csv", Default::default()).unwrap().warnings;
    assert_eq!(warnings, [""; 0], "a published file is not cut off, though it ends mid-line");
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn alibaba() {
    for variant in ["default", "gpuspec33"] {
        let file = format!("openb/openb_pod_list_{variant}.csv");
        let skips = "1088 CPU-only, 861 never started";
        check(&file, "openb", 6203, 185_294_427.0, skips);
        check(&format!("{file}; requests="), "openb", 6203, 214_603_958.0, skips);
        let on_cpus_too = summary(&format!("{file}; cluster.cpus_per_node=96"));
        assert_eq!((on_cpus_too.jobs, &*skipped(&on_cpus_too)), (7255, "897 never started"));
    }
    let timeless =
        point(&library(), "trace=openb/openb_pod_list_multigpu50.csv", Default::default());
    assert!(timeless.unwrap_err().message.contains("lacks `creation_time`"));
    // Half a GPU for 38 s.
    check("pai/example_task_table.csv", "pai", 1, 19.0, "");
    check(
        "pai/example_task_table.csv; pai.jobs=pai/example_job_table.csv",
        "pai",
        0,
        0.0,
        "2 unmatched",
    );
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn acme_and_gavel() {
    check("acme/example_seren.csv", "acme", 2, 22_480.0, "");
    check("acme/example_kalos.csv", "acme", 2, 4992.0, "");
    check("gavel/0e4a51.trace", "gavel", 1181 - 197, 316_906_571.5, "197 no throughput");
    for (file, jobs, gpu_seconds, gpus) in
        [("ed69ec", 951, 108_837_533.5, 951), ("artifact_evaluation", 15, 21_421.5, 18)]
    {
        let sizes = check(&format!("gavel/{file}.trace"), "gavel", jobs, gpu_seconds, "").sizes;
        assert_eq!(sizes.iter().map(|(&size, jobs)| u64::from(size) * jobs).sum::<u64>(), gpus);
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn swf() {
    for (file, jobs, processor_seconds, skips, most) in [
        ("NASA-iPSC-1993-3.1-cln.swf", 18_239 - 173, 474_238_015.0, "173 zero length", 128),
        ("hpc2n.swf", 3170 - 25, 503_655_194.0, "25 unknown duration", 128),
        ("LCG.swf.gz", 188_041 - 521, 1_502_530_759.0, "521 zero length", 1),
    ] {
        assert_eq!(
            largest(&check(&format!("swf/{file}"), "swf", jobs, processor_seconds, skips)),
            most
        );
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn sacct() {
    // 301 lines hold 122 jobs, and 96 lines 29.
    let skips = "179 job step, 22 CPU-only, 35 never started";
    check("sacct/fox_2025.txt", "sacct", 65, 3_360_033.0, skips);
    let ended = "sacct/fox_2025.txt; status=completed,failed,timeout";
    check(ended, "sacct", 47, 110_363.0, skips);
    check("sacct/fox_2024.txt", "sacct", 16, 3007.0, "67 job step, 13 CPU-only");
    check("sacct/with_header.txt", "sacct", 0, 0.0, "3 job step, 2 CPU-only");
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn muri_and_tiresias() {
    for (number, jobs) in (1..).zip([1494, 5755, 992, 2638]) {
        let [timed, at_once] =
            ["", "_pr"].map(|end| summary(&format!("muri/trace{number}{end}.csv")));
        assert_eq!((timed.format, timed.jobs, timed.first_submit_s), ("muri", jobs, Some(0.0)));
        assert_eq!((at_once.jobs, at_once.last_submit_s), (jobs, Some(0.0)));
        assert_eq!(summary(&format!("muri/job_type_{number}.csv")).jobs, 992);
    }
    for (file, jobs, first_s) in [
        ("60_job", 60, 0.0),
        ("tf_job", 2, 11.0),
        ("mixed_120", 120, 0.0),
        ("heavy_300", 300, 17.0),
        ("ties_100", 100, 700.0),
    ] {
        let found = summary(&format!("tiresias/{file}.csv"));
        assert_eq!(
            (found.format, found.jobs, found.first_submit_s),
            ("tiresias", jobs, Some(first_s))
        );
    }
    let samples = |file| {
        let set = format!("jobs=1; gittins.samples=tiresias/{file}.csv");
        let point = point(&library(), &set, needs(|needs| needs.size_samples = true)).unwrap();
        point.workload.size_samples.clone().unwrap()
    };
    assert_eq!(
        ["yarn-gput1000", "yarn-gput5000", "samples_40"].map(|file| samples(file).len()),
        [1001, 5000, 40]
    );
    assert_eq!(samples("yarn-gput1000").iter().sum::<f64>(), 150_989_997.0);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn pinned_hashes_are_those_of_the_reference_copies() {
    for set in PublishedSet::ALL {
        assert!(!set.files().is_empty());
        for file in set.files() {
            let bytes = std::fs::read(traces().join(set.name).join(&file.name)).unwrap();
            let found = (bytes.len() as u64, blake3::hash(&bytes).to_string());
            assert_eq!(found, (file.bytes, file.blake3));
        }
    }
}
