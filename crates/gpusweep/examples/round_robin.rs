//! `round-robin`: while any job waits, the running ones go to the back of the line at each quantum.

use std::collections::VecDeque;
use std::process::ExitCode;

use gpusweep::sim::config::{ConfigError, Kind, Param, Settings};
use gpusweep::sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep::sim::{JobId, Registry, RegistryError, Round, Time, WorkloadFacts};

static QUANTUM_S: Param<f64> =
    Param::float("round_robin.quantum_s", Kind::between(1.0, 1e9), 1800.0, "The length of a turn.");

static ROUND_ROBIN: PolicyDef =
    PolicyDef::new("round-robin", "Jobs take turns.", configure).params(&[&QUANTUM_S.decl]);

fn configure(settings: &mut Settings, _: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    let quantum_s = settings.get(&QUANTUM_S);
    Ok(PolicyPlan::new(move |_| RoundRobin {
        quantum_s,
        line: VecDeque::new(),
        turn_ends: Time::NEVER,
    }))
}

struct RoundRobin {
    quantum_s: f64,
    /// The unfinished jobs, running ones included.
    line: VecDeque<JobId>,
    turn_ends: Time,
}

impl Policy for RoundRobin {
    fn schedule(&mut self, round: &mut Round) {
        self.line.retain(|&job| !round.has_ended(job));
        self.line.extend(round.arrivals());
        if round.now() >= self.turn_ends {
            self.line.make_contiguous().sort_by_key(|&job| round.is_placed(job));
            // A job that is placed again keeps its nodes, and the others have been preempted.
            round.clear();
            self.turn_ends = Time::NEVER;
        }
        for &job in &self.line {
            let is_placed = round.is_placed(job) || round.place(job);
            if !is_placed && self.turn_ends == Time::NEVER {
                self.turn_ends = round.now() + self.quantum_s;
            }
        }
        round.wake_at(self.turn_ends);
    }
}

fn main() -> Result<ExitCode, RegistryError> {
    let mut registry = Registry::builtin();
    registry.add_policy(&ROUND_ROBIN)?;
    Ok(gpusweep::main(registry))
}
