//! `antman`: guaranteed jobs own GPUs, and opportunistic jobs use what those GPUs leave idle (Xiao
//! et al., OSDI 2020, as modelled by the Muri simulator). Nothing is ever preempted.
//!
//! Unlike that simulator, the threshold can be varied, a job keeps to one switch and takes its
//! whole nodes first, `n` opportunistic neighbours slow a job `n` times, and every job needs its
//! CPUs and memory.

mod reservations;
mod sharing;
mod slowdown;
mod utilization;

use super::waiting::Waiting;
use super::{Policy, PolicyDef, PolicyPlan, Report, Start};
use crate::cluster::{Cluster, Shape};
use crate::config::{ConfigError, Kind, Param, Settings};
use crate::placement::{PlacementPlan, Tasks};
use crate::random::Stream;
use crate::{JobClasses, Priority, Round, WorkloadFacts};
use reservations::Reservations;
use sharing::Sharing;
use utilization::{Measure, Utilization};

static THRESHOLD: Param<f64> = Param::float(
    "antman.util_threshold",
    Kind::POSITIVE,
    0.8,
    "Opportunistic jobs take only GPUs whose utilisation is strictly below this.",
);
static UTILIZATION: Param<&str> = Param::choice(
    "antman.utilization",
    &["profile", "fixed"],
    "A job's utilisation: its GPU stage over its iteration time, or 0.1 if guaranteed and 0.9 if opportunistic, as in the Muri paper.",
);
static OPPORTUNISTIC_SHARE: Param<f64> = Param::float(
    "antman.opportunistic_share",
    Kind::FRACTION,
    0.5,
    "The chance that a job is opportunistic, where the trace gives no priority.",
);

pub(super) static ANTMAN: PolicyDef = PolicyDef::new(
    "antman",
    "Guaranteed jobs own GPUs; opportunistic jobs share idle ones.",
    configure,
)
.params(&[&THRESHOLD.decl, &UTILIZATION.decl, &OPPORTUNISTIC_SHARE.decl])
.version(2);

fn configure(settings: &mut Settings, facts: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    let threshold = settings.get(&THRESHOLD);
    let measure =
        if settings.get(&UTILIZATION) == "fixed" { Measure::Fixed } else { Measure::Profile };
    let share = if facts.all_prioritised { 0.0 } else { settings.get(&OPPORTUNISTIC_SHARE) };
    let seed = if 0.0 < share && share < 1.0 { settings.seed() } else { 0 };
    let build = move |start: &Start| {
        let mut random = Stream::new(seed, "priority");
        let drawn = |job: &crate::Job| {
            let by_chance = random.unit() < share;
            job.priority.map_or(by_chance, |priority| priority == Priority::Opportunistic)
        };
        AntMan {
            is_opportunistic: start.workload.jobs.iter().map(drawn).collect(),
            reservations: Reservations::default(),
            sharing: Sharing::new(Utilization::new(start.workload, measure, threshold)),
            opportunists: Waiting::default(),
        }
    };
    Ok(PolicyPlan::new(build)
        .never_preempts()
        .needs_stages()
        .placed_by(PlacementPlan::by_policy().can_hold(can_hold).names_gpus())
        .needs_equal_nodes()
        .needs_one_gpu_workers()
        .cost(6.0))
}

/// A size is accepted only if it fits as a guaranteed job.
fn can_hold(shape: &Shape, tasks: &Tasks) -> bool {
    tasks.gpus().div_ceil(shape.node.gpus) <= shape.nodes_per_switch
        && shape.node.covers(tasks.pair() * tasks.gpus().min(shape.node.gpus))
}

struct AntMan {
    is_opportunistic: Vec<bool>,
    reservations: Reservations,
    sharing: Sharing,
    /// With equal ranks, in arrival order.
    opportunists: Waiting<()>,
}

impl Policy for AntMan {
    fn schedule(&mut self, round: &mut Round) {
        if round.nodes_changed() {
            self.reservations.start_over(round);
            self.sharing.start_over(round);
        } else {
            for &job in round.ended() {
                let seat = round.seat(job);
                self.reservations.notice_end(round, seat, self.sharing.is_holder(seat));
                self.sharing.end(round, seat);
            }
        }
        for job in round.arrivals() {
            if self.is_opportunistic[job.index()] {
                self.opportunists.push(job, (), round.fit(job));
            } else {
                self.reservations.enqueue(job, round.fit(job));
            }
        }
        self.reservations.collect(round, &mut self.sharing);
        while let Some(head) =
            self.opportunists.first_within(self.sharing.utilization.largest_opening())
        {
            if self.sharing.start_guest(round, head.entry.job) {
                self.opportunists.take(&head);
            } else {
                self.opportunists.close(&head);
            }
        }
        self.opportunists.reopen();
        self.sharing.update_paces(round);
    }

    fn report(&mut self, _: &Round, report: &mut Report) {
        report.classes(JobClasses {
            names: vec!["guaranteed".to_owned(), "opportunistic".to_owned()],
            of_job: self
                .is_opportunistic
                .iter()
                .map(|&is_opportunistic| is_opportunistic.into())
                .collect(),
        });
    }
}

#[inline]
fn cluster<'r>(round: &'r Round) -> &'r Cluster {
    round.cluster().expect("antman's placement has nodes")
}
