//! Slurm 24.11's scheduler, set up by a site's own files. docs/policies/slurm.md has the rules.
//!
//! Before a run, [`routing`] turns each kind of job into its routes through the partitions. The
//! [`controller`] then follows jobs through their lives, and at the times that [`timers`] give the
//! [`scheduler`] runs the [`main_pass`] and [`backfill`]. All times in here are whole seconds of the
//! wall clock, as Slurm's are.

mod associations;
mod backfill;
mod classes;
mod controller;
mod demand;
mod dependencies;
mod fair_share;
mod forecast;
mod limits;
mod main_pass;
mod nodes;
mod plan;
mod preemption;
mod queue;
mod report;
mod roster;
mod routing;
mod scheduler;
mod select;
mod timers;

use std::sync::Arc;

use super::{PolicyDef, PolicyPlan, Start, pays_every_round};
use crate::cluster::Shape;
use crate::config::{ConfigError, Settings};

use crate::oversize::OVERSIZE;
use crate::placement::{PlacementPlan, Tasks};
use crate::slurm::{Site, params};
use crate::{Job, WHOLE_GPU, Workload, WorkloadFacts};
use controller::Rules;
use nodes::Nodes;
use scheduler::{ADVICE, Scheduler};

pub(super) static SLURM: PolicyDef = PolicyDef::new(
    params::POLICY,
    "Slurm's main pass and backfill, with a site's own configuration.",
    |settings, facts| configure(settings, facts, true),
)
.params(params::OF_POLICY)
.metrics(report::METRICS);

/// `slurm` with every pass run in full, against which tests check its short cuts. Its event log
/// has all priorities, and all of backfill's plans.
#[doc(hidden)]
pub static SLURM_IN_FULL: PolicyDef =
    PolicyDef::new("slurm-in-full", "", |settings, facts| configure(settings, facts, false))
        .params(params::OF_POLICY)
        .metrics(report::METRICS);

fn configure(
    settings: &mut Settings,
    facts: &WorkloadFacts,
    skips: bool,
) -> Result<PolicyPlan, ConfigError> {
    if pays_every_round(settings) {
        let message = "`slurm` cannot run under the overhead mode `every-round`: each of its timers would cost every running job a restart";
        return Err(ConfigError::new(&["overhead.mode", "policy"], message));
    }
    if let Some(job) = facts.job_asking(|request| request.gpu_share < WHOLE_GPU) {
        let message = format!(
            "`slurm` hands out only whole GPUs, and job {job} asks for a part of one; `workload.requests` can leave `fractions` out"
        );
        return Err(ConfigError::new(&["policy", "workload.trace"], message));
    }
    if facts.submitted.is_some() {
        refuse_other_demand(settings)?;
    }
    let shape = Shape::read(settings)?;
    let rules = Arc::new(Rules {
        site: Site::read(settings, &shape)?,
        controller_start_s: settings.get(&params::CONTROLLER_START_S),
        drops: settings.get(&OVERSIZE) == "drop",
        skips,
    });
    let site = &rules.site;
    check_groups(site, &shape)?;
    if !rules.drops
        && let Some(samples) = &facts.submitted
    {
        check_jobs(site, &shape, samples)?;
    }
    let preempts = site.conf.config.preempts_by.is_some();
    let mut placement = PlacementPlan::by_policy().can_hold(can_hold);
    placement.is_judged_by_policy = settings.peek(params::CONF.decl.name).is_some();
    let plan = PolicyPlan::new(move |start: &Start| Scheduler::new(Arc::clone(&rules), start))
        .placed_by(placement)
        .needs_fixed_cluster(
            "its partitions are lists of nodes, and backfill plans with all of them",
        )
        .handles_failures()
        .cost(100.0);
    Ok(if preempts { plan } else { plan.never_preempts() })
}

fn refuse_other_demand(settings: &Settings) -> Result<(), ConfigError> {
    let is_set = |key: &&str| settings.peek(key).is_some_and(|it| it.as_str() != Some("recorded"));
    let mut keys = crate::placement::tasks::PARAMS.iter().map(|decl| decl.name);
    let Some(key) = keys.find(is_set) else { return Ok(()) };
    let message = format!(
        "`slurm` gives the jobs of an export what they asked for, so it cannot honour `{key}`"
    );
    Err(ConfigError::new(&[key, "policy"], message))
}

/// Without a `slurm.conf`, whose partitions and defaults would have a say.
fn can_hold(shape: &Shape, tasks: &Tasks) -> bool {
    u64::from(shape.node.room_for(tasks.pair())) * u64::from(shape.nodes)
        >= u64::from(tasks.workers)
}

/// Nodes that a spec adds would otherwise stand idle without a word.
fn check_groups(site: &Site, shape: &Shape) -> Result<(), ConfigError> {
    let listed = site.conf.ranks();
    for name in shape.groups.iter().filter_map(|group| group.name.as_ref()) {
        let is_used = site.conf.partitions.iter().any(|it| it.members.has(Some(name), None));
        if !is_used && !listed.contains_key(&**name) {
            let message = format!(
                "the group `{name}` is in no partition; add it to one, as in slurm.partitions.{} = \"Nodes={},{name}\"",
                site.conf.partitions[0].name, site.conf.partitions[0].nodes
            );
            let key = format!("cluster.groups.{name}.nodes");
            return Err(ConfigError::new(&[&key, params::CONF.decl.name], message));
        }
    }
    Ok(())
}

/// Finds before any run, from one job of each kind, most of the jobs that could never start.
fn check_jobs(site: &Site, shape: &Shape, samples: &Workload) -> Result<(), ConfigError> {
    let roster =
        routing::roster(site, &Nodes::new(site, shape), samples, &|_: &Job| Tasks::default());
    let Some((job, reason)) = roster.first_unrunnable(samples) else { return Ok(()) };
    let label = samples.label(samples.job(job));
    let message = format!("job {label} could never run: {reason}; {ADVICE}");
    Err(ConfigError::new(&[params::CONF.decl.name, "workload.trace"], message).too_small())
}
