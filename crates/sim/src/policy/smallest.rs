//! `smallest`: the fewest GPUs first, with preemption. The Tiresias simulator calls it `sjf`.

use super::{PolicyDef, PolicyPlan};

pub(super) static SMALLEST: PolicyDef =
    PolicyDef::new("smallest", "Fewest GPUs first, with preemption.", |_, _| {
        Ok(PolicyPlan::ranked(|job| job.gpus()))
    });
