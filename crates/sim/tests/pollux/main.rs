//! Applications, and the policies that size them.

#[allow(dead_code, reason = "the simulator's own tests use the rest")]
#[path = "../sim/harness.rs"]
mod harness;
mod properties;
mod reference;
mod schedules;
mod tables;

use gpusweep_workload::Library;

/// Made-up applications and jobs, as [`made_up`] finds them.
const MADE_UP: &str = "workload.trace=jobs.csv workload.applications.limits=applications.csv";

fn made_up() -> Library {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pollux/data");
    Library::new(folder, folder)
}
