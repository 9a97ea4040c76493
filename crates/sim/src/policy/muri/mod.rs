//! `muri-s` and `muri-l`: jobs of one size take turns on the load, GPU and network stages of the
//! same GPUs (Zhao et al., SIGCOMM 2022).

mod assignment;
mod group;
mod line;
mod matching;
mod mixes;
mod pairing;
mod rules;
mod scheduler;
mod timing;

use super::{PolicyDef, PolicyPlan};
use crate::config::{ConfigError, Settings};
use rules::{Matching, Rules};
use scheduler::{Muri, Seconds};

pub(super) static MURI_S: PolicyDef = PolicyDef::new(
    "muri-s",
    "Least remaining time x GPUs first, with jobs interleaved on the same GPUs.",
    |settings, _| plan(settings, Seconds::Remaining),
)
.params(rules::PARAMS)
.version(2);

pub(super) static MURI_L: PolicyDef = PolicyDef::new(
    "muri-l",
    "Least attained service first, with jobs interleaved on the same GPUs.",
    |settings, _| plan(settings, Seconds::Run),
)
.params(rules::PARAMS)
.version(2);

fn plan(settings: &mut Settings, seconds: Seconds) -> Result<PolicyPlan, ConfigError> {
    let rules = Rules::read(settings)?;
    let cost = if rules.matching == Matching::Blossom { 150.0 } else { 60.0 };
    let plan = PolicyPlan::new(move |start| Muri::new(start, rules, seconds));
    let plan = plan.needs_stages().has_guests().handles_failures().cost(cost);
    // Under `every-round` a refill's layout is taken to be made afresh in each round.
    Ok(if rules.interval_s > 0.0 && rules.pays_every_round { plan } else { plan.refills() })
}
