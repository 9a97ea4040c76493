//! `antman`: guaranteed jobs own GPUs, and opportunistic jobs use what those GPUs leave idle (Xiao
//! et al., OSDI 2020, as modelled by the Muri simulator). Nothing is ever preempted.
//!
//! Unlike that simulator, the threshold can be varied, a job keeps to one switch and takes its
//! whole nodes first, and `n` opportunistic neighbours slow a job `n` times.

mod gpu_lists;
mod reservations;
mod sharing;
mod slowdown;
mod utilization;

use super::waiting::{Entry, Waiting};
use super::{Policy, PolicyDef, PolicyPlan, Report, Room, Start};
use crate::cluster::{Resources, Shape};
use crate::config::{ConfigError, Kind, Param, Settings};
use crate::engine::EndingSoon;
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
.params(&[&THRESHOLD.decl, &UTILIZATION.decl, &OPPORTUNISTIC_SHARE.decl]);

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
            reservations: Reservations::new(start),
            sharing: Sharing::new(start, Utilization::new(start, measure, threshold)),
            opportunists: Waiting::default(),
        }
    };
    Ok(PolicyPlan::new(build)
        .never_preempts()
        .needs_stages()
        .room(Room::OwnNodes(Box::new(can_hold)))
        .cost(6.0))
}

/// A size is accepted only if it fits as a guaranteed job.
fn can_hold(shape: &Shape, gpus: u32) -> bool {
    gpus.div_ceil(shape.node.gpus) <= shape.nodes_per_switch
        && shape.node.covers(Resources::pair(gpus) * gpus.min(shape.node.gpus))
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
        for seat in round.ended().iter().map(|&job| round.seat(job)) {
            if self.sharing.is_holder(seat) {
                self.reservations.give_back(self.sharing.gpus_of(seat));
                self.sharing.end_holder(round, seat);
            } else {
                self.sharing.end_guest(round, seat);
            }
        }
        for job in round.arrivals() {
            let gpus = round.job(job).gpus;
            if self.is_opportunistic[job.index()] {
                self.opportunists.push(Entry { rank: (), job, gpus }, 0);
            } else {
                self.reservations.arrive(job, gpus);
            }
        }
        self.reservations.collect(round, &mut self.sharing);
        while let Some(head) =
            self.opportunists.first_within(self.sharing.utilization.largest_opening())
        {
            self.opportunists.take(&head);
            self.opportunists.successor(&head).inspect(|&job| round.progress.prefetch_start(job));
            self.sharing.start_guest(round, head.entry.job);
        }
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

    fn prefetch(&self, soon: EndingSoon) {
        self.sharing.prefetch(&soon);
        if let Some(seat) = soon.sooner.filter(|&seat| self.sharing.is_holder(seat)) {
            self.reservations.prefetch(self.sharing.gpus_of(seat));
        }
    }
}
