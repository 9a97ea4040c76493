//! The policy `gavel`, and measured speeds under every policy.

#[allow(dead_code)]
#[path = "../sim/checker.rs"]
mod checker;
#[allow(dead_code)]
#[path = "../sim/harness.rs"]
mod harness;

mod allocations;
mod properties;
mod reference;
mod rounds;

use std::sync::Arc;

use gpusweep_sim::{Throughputs, Workload};

/// The GPU types of [`with_rates`]. Durations are for the first.
const GPU_TYPES: [&str; 2] = ["new", "old"];

/// Gives the workload a model for each pair of `rates`. A pair of models, with its rates, shares
/// GPUs of either type.
fn with_rates(
    mut workload: Workload,
    rates: &[[f64; 2]],
    pairs: &[([u32; 2], [f64; 2])],
) -> Workload {
    let mut table = Throughputs::new(GPU_TYPES.map(Arc::from).into(), 0);
    let mut models = Vec::new();
    for (rates, model) in rates.iter().zip(workload.models.iter().cycle()) {
        let mut model = model.clone();
        model.job_type = Some(table.add_job_type(&rates.map(Some)));
        models.push(model);
    }
    for &([one, other], rates) in pairs {
        for gpu_type in 0..GPU_TYPES.len() {
            table.set_beside(one, other, gpu_type, rates[0]);
            table.set_beside(other, one, gpu_type, rates[1]);
        }
    }
    workload.models = models.into();
    workload.throughputs = Some(Arc::new(table));
    workload
}
