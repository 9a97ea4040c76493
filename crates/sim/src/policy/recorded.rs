//! `recorded`: each job waits as long as the trace says that it did, so that history is a row of a
//! sweep like any other.
//!
//! The real scheduler has already found room for these jobs, on nodes that a spec may not describe.
//! So the run has no cluster: see `simulation/history.rs`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Policy, PolicyDef, PolicyPlan};
use crate::config::{ConfigError, Settings, Value};
use crate::{JobId, Round, Time, WorkloadFacts};

pub(super) static RECORDED: PolicyDef = PolicyDef {
    needs_start_times: true,
    ..PolicyDef::new(
        "recorded",
        "History: each job starts when the trace says that it did, whatever the cluster.",
        configure,
    )
};

/// Whether the policy is `recorded`, for which a trace's start times must be read.
pub fn replays_history(settings: &Settings) -> bool {
    settings.peek("policy").and_then(Value::as_str) == Some(RECORDED.name)
}

fn configure(_: &mut Settings, facts: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    if !facts.all_have_recorded_waits {
        let message = "`recorded` needs a trace with every job's start time, and this workload lacks \
                       some; in a CSV of your own, `workload.columns.start` names their column";
        return Err(ConfigError::new(&["policy", "workload.trace"], message));
    }
    Ok(PolicyPlan::new(|_| Recorded::default()).never_preempts())
}

#[derive(Default)]
struct Recorded {
    starts: BinaryHeap<Reverse<(Time, JobId)>>,
}

impl Policy for Recorded {
    fn schedule(&mut self, round: &mut Round) {
        for id in round.arrivals() {
            let job = round.job(id);
            let wait_s = round.workload().recorded_waits_s[job.id as usize];
            self.starts.push(Reverse((job.submit + wait_s, id)));
        }
        while let Some(&Reverse((start, job))) = self.starts.peek() {
            if start > round.now() {
                return round.wake_at(start);
            }
            self.starts.pop();
            if !round.start(job) {
                round.refuse(job, "with it, over a billion GPUs would be in use at once");
            }
        }
    }
}
