//! No `slurm.conf` makes its reader panic or hang, or gives a site on which the policy breaks a rule.

#![no_main]

use gpusweep_sim::config::{Settings, Value};
use gpusweep_sim::{Registry, RunError, RunOptions};
use gpusweep_workload::{Library, configure};

/// Larger sites are read, but a run on them would slow the search.
const MAX_GPUS_TO_RUN: u64 = 1000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An `Include` can reach only this folder, unless it climbs out.
    if bytes.windows(3).any(|three| three == b"../") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("slurm.conf"), bytes).unwrap();
    std::fs::write(folder.path().join("nodes.conf"), "NodeName=more[1-2] Gres=gpu:2\n").unwrap();
    let given = [
        ("policy".into(), Value::text("slurm")),
        ("slurm.conf".into(), Value::text("slurm.conf")),
        ("workload.jobs".into(), Value::Int(4)),
        ("workload.cold_start".into(), Value::Bool(true)),
        ("workload.oversize".into(), Value::text("drop")),
    ];
    let library = Library::new(folder.path(), folder.path());
    let mut settings = Settings::new(&given);
    let source = configure(&mut settings, &library).unwrap();
    let simulation = match Registry::builtin().configure(&mut settings, source.facts()) {
        Ok(simulation) => simulation,
        Err(error) => return assert!(!error.message.contains('\x1b'), "{error:?}"),
    };
    assert!(!library.warnings().concat().contains('\x1b'));
    if simulation.total_gpus() <= MAX_GPUS_TO_RUN {
        let workload = source.complete(&mut settings, simulation.needs()).unwrap().build();
        let outcome = simulation.run(&workload, RunOptions::default());
        assert!(!matches!(outcome, Err(RunError::BrokenRule { .. })), "{outcome:?}");
    }
});
