//! The autoscaler: its planner alone, and whole runs on rented nodes.

mod auditor;
#[allow(dead_code, reason = "the simulator's own tests use the rest")]
#[path = "../sim/harness.rs"]
mod harness;
mod invariants;
mod planner;
mod properties;
mod reference;
mod runs;
mod settings;

use gpusweep_sim::autoscaler::Amounts;

/// From words such as `CPU=8 GPU=0.5`.
fn amounts(text: &str) -> Amounts {
    let entries = text.split_whitespace().map(|word| word.split_once('=').unwrap());
    Amounts::new(entries.map(|(name, units)| (name, units.parse().unwrap()))).unwrap()
}

/// Settings in which `@` stands for `autoscaler.` and `%` for `autoscaler.types.`.
fn spelt_out(settings: &str) -> String {
    settings.replace('@', "autoscaler.").replace('%', "autoscaler.types.")
}
