//! No file makes the `sacct` reader panic, hang, or give a job that the simulator cannot take.

#![no_main]

use std::io::Write;

use gpusweep_sim::Needs;
use gpusweep_sim::config::{Settings, Value};
use gpusweep_workload::{Library, configure};

/// The file's length picks one, so that any export serves as a seed as it is.
const SETTINGS: [Option<(&str, &str)>; 4] = [
    None,
    Some(("workload.format", "sacct")),
    Some(("workload.columns.user", "Partition")),
    Some(("workload.sacct.fields", "JobName,JobID,Submit,Comment,Elapsed,AllocTRES,SubmitLine")),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let mut given = vec![("workload.trace".into(), Value::text(file.path().to_str().unwrap()))];
    if let Some((key, value)) = SETTINGS[bytes.len() % SETTINGS.len()] {
        given.push((key.into(), Value::text(value)));
    }
    let library = Library::new("", "");
    let mut settings = Settings::new(&given);
    let source = match configure(&mut settings, &library) {
        Ok(source) => source,
        Err(error) => return assert!(!error.message.contains('\x1b'), "{error:?}"),
    };
    let workload = source.complete(&mut settings, Needs::default()).unwrap().build();
    assert!(workload.jobs.len() <= bytes.len());
    assert!(workload.jobs.is_sorted_by_key(|job| job.submit));
    for job in &workload.jobs {
        let duration_s = workload.duration_s(job);
        assert!(job.submit.0.is_finite() && job.submit.0 >= 0.0, "{job:?}");
        assert!(duration_s > 0.0 && duration_s <= 1e9, "{job:?}");
        assert!((1..=10_000_000).contains(&job.gpus), "{job:?}");
        assert!(job.requested_s.is_none_or(|limit_s| limit_s > 0.0 && limit_s.is_finite()));
    }
});
