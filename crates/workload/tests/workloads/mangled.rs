//! No input makes a reader panic, or give a job that breaks the simulator's assumptions.

use gpusweep_sim::Workload;
use gpusweep_sim::random::Stream;

use crate::samples::{self, ALL, PAI_JOBS, PAI_TASKS, THROUGHPUTS};
use crate::{Folder, gzipped, needs};

#[rustfmt::skip]
const TOKENS: [&str; 30] = [
    ",", ";", "\t", "|", "\n", "\r", "\"", "#", " ", "-", ".", ":", "=", "/", "é", "\u{feff}", "\u{a0}",
    "0", "-1", "NaN", "1e308", "1e-320", "4294967296", "99999999999999999999", "999999999999999-00:00:00",
    "9999-12-31 23:59:60", "None", "[", "}", "null",
];

fn mangle(clean: &[u8], random: &mut Stream) -> Vec<u8> {
    let mut bytes = clean.to_vec();
    for _ in 0..=random.below(3) {
        let start = random.below(bytes.len() + 1);
        let end = (start + random.below(12)).min(bytes.len());
        let ends_cell = |byte: &u8| b",|\t\n ".contains(byte);
        let cell_start = bytes[..start].iter().rposition(ends_cell).map_or(0, |at| at + 1);
        let cell_end =
            bytes[start..].iter().position(ends_cell).map_or(bytes.len(), |at| start + at);
        let token = TOKENS[random.below(TOKENS.len())].as_bytes().to_vec();
        let (range, replacement) = match random.below(8) {
            0 => (start..bytes.len(), Vec::new()),
            1 => (start..end, Vec::new()),
            2 => (start..end, vec![random.below(256) as u8]),
            3 => (start..start, bytes[start..end].to_vec()),
            4 => (start..start, token),
            5 => (cell_start..cell_end, Vec::new()),
            _ => (cell_start..cell_end, token),
        };
        bytes.splice(range, replacement);
    }
    bytes
}

fn check_sound(workload: &Workload) {
    assert!(workload.jobs.is_sorted_by_key(|job| job.submit));
    for job in &workload.jobs {
        let duration_s = workload.duration_s(job);
        assert!(job.submit.0.is_finite() && job.submit.0 >= 0.0, "{job:?}");
        assert!(duration_s > 0.0 && duration_s < 1.001e9, "{job:?}");
        assert!((job.gpus.min(1)..=job.gpus).contains(&job.min_gpus), "{job:?}");
        let request = workload.request(job);
        assert!(job.gpus.is_multiple_of(request.worker_gpus), "{job:?} {request:?}");
        assert_eq!(job.gpus == 0, request.worker_gpus == 0, "{job:?} {request:?}");
        assert!(request.gpu_share == 1000 || (job.gpus == 1 && request.gpu_share > 0));
        assert!(job.requested_s.is_none_or(|limit_s| limit_s > 0.0 && limit_s.is_finite()));
        assert!(workload.model(job).stages.is_some());
    }
}

/// Mangles the file `name`, and requires some rounds to be read and some to be refused.
fn survives(mut folder: Folder, name: &str, clean: &[u8], set: &str) {
    let mut random = Stream::new(clean.len() as u64, "mangling");
    let (mut read, mut refused) = (0, 0);
    for _ in 0..400 {
        let bytes = mangle(clean, &mut random);
        println!("{}", bytes.escape_ascii());
        folder = folder.and(name, bytes);
        let set = format!("trace=trace; model_map.googlenet=draw; model_map.lm=draw; {set}");
        match folder.try_point(&set, needs(|needs| needs.stages = true)) {
            Ok(point) => {
                check_sound(&point.workload);
                read += 1;
            }
            Err(error) => {
                assert!(!error.keys.is_empty() && !error.message.contains('\x1b'), "{error}");
                refused += 1;
            }
        }
    }
    assert!(read > 0 && refused > 0, "{read} read and {refused} refused");
}

#[test]
fn recognised_formats() {
    for (_, clean) in ALL {
        survives(samples::folder(""), "trace", clean.as_bytes(), "");
    }
}

#[test]
fn named_formats() {
    for (format, clean) in ALL {
        survives(samples::folder(""), "trace", clean.as_bytes(), &format!("format={format}"));
    }
}

#[test]
fn with_every_part_of_the_requests() {
    let set = "cluster.groups.a.nodes=1; cluster.cpus_per_node=8; cluster.memory_gb=8";
    for (_, clean) in ALL {
        survives(samples::folder(""), "trace", clean.as_bytes(), set);
    }
}

#[test]
fn other_ways_in() {
    let mapping = "columns.submit=submit_time; columns.start=start_time; columns.end=end_time; \
        columns.gpus=gpu_num; decimal_mark=comma";
    let headless_sacct = samples::SACCT.split_once('\n').unwrap().1;
    survives(Folder::new(), "trace", samples::HELIOS.as_bytes(), mapping);
    survives(Folder::new(), "trace", headless_sacct.as_bytes(), "");
    survives(Folder::new(), "trace", &gzipped(samples::MURI), "");
    survives(Folder::with(PAI_TASKS), "jobs", PAI_JOBS.as_bytes(), "pai.jobs=jobs");
    survives(
        Folder::with(samples::GAVEL_7),
        "rates",
        THROUGHPUTS.as_bytes(),
        "gavel.throughputs=rates",
    );
}
