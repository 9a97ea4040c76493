//! The Muri simulator's model of interference: a holder is never slowed, and a guest fits its
//! stages into the gaps of the holder's.

use super::interference::{Interference, Load, Ownership, Sharer};
use crate::{Model, Round, Stages};

/// So many models have all their pairs remembered. Any more share entries.
const MODELS: usize = 64;

/// A guest's model and a holder's, and the guest's iteration time.
type Known = ([u32; 2], f64);

pub(super) struct Gaps {
    known: Vec<[Known; MODELS]>,
}

impl Default for Gaps {
    fn default() -> Self {
        Self { known: vec![[([u32::MAX; 2], 0.0); MODELS]; MODELS] }
    }
}

impl Interference for Gaps {
    const SLOWS_HOLDERS: bool = false;

    #[inline]
    fn key(index: u32, _: &Model, _: u32) -> u32 {
        index
    }

    #[inline(always)]
    fn iteration_s(&mut self, round: &Round, job: Sharer, load: Load) -> f64 {
        let taking_turns_s = f64::from(load.guests) * round.model_iteration_s(job.model);
        if load.ownership != Ownership::Held {
            return taking_turns_s;
        }
        let pair = [job.model, load.owner_key];
        let known = &mut self.known[pair[1] as usize % MODELS][pair[0] as usize % MODELS];
        if known.0 != pair {
            *known = (pair, beside_holder_s(round, pair));
        }
        if known.1 > taking_turns_s { known.1 } else { taking_turns_s }
    }
}

#[cold]
fn beside_holder_s(round: &Round, [guest, holder]: [u32; 2]) -> f64 {
    let stages = |model: u32| {
        round.workload().models[model as usize].stages.expect("antman asks for stage times")
    };
    holder_iterations(stages(guest), stages(holder)) * round.model_iteration_s(holder)
}

/// How many of the holder's iterations the guest needs to fit its stages into the gaps of the
/// holder's. Infinite if the holder never leaves a resource that the guest needs.
fn holder_iterations(guest: Stages, holder: Stages) -> f64 {
    let seconds = |stages: Stages| {
        (stages.load_ms / 1000.0, stages.gpu_ms / 1000.0, stages.network_ms / 1000.0)
    };
    let (load, mut gpu, mut network) = seconds(guest);
    let (holder_load, holder_gpu, holder_network) = seconds(holder);

    let (mut iterations, rest) = divide(load, holder_gpu + holder_network);
    if rest > 0.0 {
        iterations += 1.0;
        gpu -= gpu.min(holder_network).min(holder_gpu + holder_network - rest);
    }
    let (whole, rest) = divide(gpu, holder_load + holder_network);
    iterations += whole;
    if rest > 0.0 {
        iterations += 1.0;
        if rest < holder_load {
            network -= network.min(holder_load + holder_gpu - rest);
        }
    }
    let (whole, rest) = divide(network, holder_load + holder_gpu);
    iterations + whole + if rest > holder_load { 1.0 } else { 0.0 }
}

/// Whole gaps needed, and what is left.
fn divide(stage: f64, gap: f64) -> (f64, f64) {
    match (stage > 0.0, gap > 0.0) {
        (false, _) => (0.0, 0.0),
        (true, false) => (f64::INFINITY, 0.0),
        (true, true) => ((stage / gap).floor(), stage % gap),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stages(load_s: f64, gpu_s: f64, network_s: f64) -> Stages {
        Stages { load_ms: load_s * 1000.0, gpu_ms: gpu_s * 1000.0, network_ms: network_s * 1000.0 }
    }

    #[test]
    fn stages_fill_the_holders_gaps() {
        // Loading takes 2 gaps of 3 s and 1 s of a third, in which 1 s of GPU work fits too. The other
        // 3 s of GPU work take one gap of 2 s and part of another.
        assert_eq!(holder_iterations(stages(7.0, 4.0, 0.0), stages(1.0, 2.0, 1.0)), 5.0);
    }

    #[test]
    fn a_holder_without_gaps_halts_its_guest() {
        assert_eq!(holder_iterations(stages(0.0, 1.0, 0.0), stages(0.0, 2.0, 0.0)), f64::INFINITY);
    }
}
