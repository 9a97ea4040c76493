//! `aging`: shortest remaining time first, with credit for age so that long jobs do not starve.

use gpusweep::sim::WorkloadFacts;
use gpusweep::sim::config::{ConfigError, Kind, Param, Settings};
use gpusweep::sim::policy::{PolicyDef, PolicyPlan, Score};

static RATE: Param<f64> = Param::float(
    "aging.rate",
    Kind::NON_NEGATIVE,
    0.5,
    "Seconds of remaining time that a job is forgiven for each second since it arrived.",
);

pub static AGING: PolicyDef =
    PolicyDef::new("aging", "Shortest remaining time first, with credit for age.", configure)
        .params(&[&RATE.decl]);

fn configure(settings: &mut Settings, _: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    // Reading a parameter is what puts it in the run's hash and in the tables.
    let rate = settings.get(&RATE);
    // The least key runs first. We want `remaining - rate * (now - submit)`, and `now` is the same
    // for all jobs, so it can be left out.
    Ok(PolicyPlan::ranked(move |job| Score::from(job.remaining_s() + rate * job.submit_s())))
}
