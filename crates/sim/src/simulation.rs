//! From one point's settings to a simulation that is ready to run.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;

use crate::autoscaler::{self, Supply};
use crate::cluster::Shape;
use crate::config::{Component, ConfigError, Decl, Settings, Value};
use crate::engine::ledger::Detail;
use crate::engine::network::Bandwidths;
use crate::engine::overhead::{Overhead, OverheadMode};
use crate::engine::packing::{self, PacksWhenItCan};
use crate::engine::{Abort, Engine, Machine, Observer};
use crate::oversize::Oversize;
use crate::placement::PlacementPlan;
use crate::policy::{PolicyPlan, Report, Room, Start};
use crate::registry::{PLACEMENT, POLICY};
use crate::{Needs, Outcome, Registry, RunError, Workload, WorkloadFacts, metrics};

/// The model versions that every run depends on.
const ENGINE: Component = Component::new("engine", "engine", 1);
const METRICS: Component = Component::new("metrics", "metrics", 2);

/// What to do besides simulating. None of it changes a result.
#[derive(Default)]
#[non_exhaustive]
pub struct RunOptions<'a> {
    /// Sample the cluster at this positive step, from the first arrival.
    pub timeline_s: Option<f64>,
    /// Checked in every round.
    pub cancel: Option<&'a AtomicBool>,
    pub observer: Option<&'a mut Observer<'a>>,
}

/// When [`Detail::Packed`] can stand in for the nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packs {
    Never,
    WithoutSomeSizes,
    Always,
}

/// A checked configuration: a pure function from a workload to an outcome.
pub struct Simulation {
    policy_name: &'static str,
    policy: PolicyPlan,
    placement_name: &'static str,
    placement: PlacementPlan,
    supply: Supply,
    overhead: Overhead,
    bandwidths: Option<Bandwidths>,
    oversize: Oversize,
    packs: Packs,
    is_unlimited: bool,
    warmup_jobs: usize,
    jobs: usize,
}

impl Registry {
    /// Reads from `settings` exactly the parameters that can affect the run, and checks them against
    /// each other and the workload. Cheap enough to call for every point of a large sweep.
    pub fn configure(
        &self,
        settings: &mut Settings,
        facts: &WorkloadFacts,
    ) -> Result<Simulation, ConfigError> {
        settings.depend_on(ENGINE);
        settings.depend_on(METRICS);
        let def = chosen(settings, &POLICY.decl, |name| self.policy(name))?;
        settings.resolve(&POLICY.decl, Value::Word(def.name));
        settings.depend_on(Component {
            external: self.is_external_policy(def),
            ..Component::new("policy", def.name, def.version)
        });
        let policy = (def.configure)(settings, facts)?;

        let (placement_name, placement) = if matches!(policy.room, Room::Placement) {
            let def = chosen(settings, &PLACEMENT.decl, |name| self.placement(name))?;
            settings.resolve(&PLACEMENT.decl, Value::Word(def.name));
            settings.depend_on(Component {
                external: self.is_external_placement(def),
                ..Component::new("placement", def.name, def.version)
            });
            (def.name, (def.configure)(settings)?)
        } else {
            (def.name, PlacementPlan::counting())
        };

        let on_nodes = placement.build.is_some();
        let supply = Supply::read(settings, (def.name, &policy), &placement)?;
        let shape = supply.shape;
        let overhead = Overhead::read(settings, policy.preempts);
        let bandwidths =
            if on_nodes && policy.networked { Bandwidths::read(settings, &shape) } else { None };

        let can_hold = |gpus| match &policy.room {
            Room::OwnNodes(can_hold) => can_hold(&shape, gpus),
            _ => supply.can_rent(gpus).unwrap_or_else(|| (placement.can_hold)(&shape, gpus)),
        };
        let describe = || {
            let (cluster, keys) = supply.describe();
            (format!("the cluster ({cluster}) under `{placement_name}`"), keys)
        };
        let oversize = Oversize::read(settings, facts, supply.most_gpus(), &can_hold, &describe)?;
        let sizes = facts.sizes.iter().filter_map(|&(gpus, _)| oversize.resize(gpus));
        let may_pack = policy.refills
            && placement.consolidates
            && bandwidths.is_none()
            && !supply.is_rented()
            && shape.switches() == 1;
        let packs = match may_pack {
            false => Packs::Never,
            true if packing::misfits(&shape, sizes).next().is_none() => Packs::Always,
            true => Packs::WithoutSomeSizes,
        };

        let warmup_jobs = settings.get(&metrics::WARMUP_JOBS) as usize;
        if warmup_jobs > 0 && warmup_jobs >= facts.measured_jobs {
            let message = format!(
                "a warm-up of {warmup_jobs} jobs leaves none of the workload's {} to measure",
                facts.measured_jobs
            );
            return Err(ConfigError::new(&[metrics::WARMUP_JOBS.decl.name], message).too_small());
        }
        let (policy_name, jobs) = (def.name, facts.jobs);
        Ok(Simulation {
            policy_name,
            policy,
            placement_name,
            placement,
            supply,
            overhead,
            bandwidths,
            oversize,
            packs,
            is_unlimited: autoscaler::is_unlimited(settings),
            warmup_jobs,
            jobs,
        })
    }
}

/// The GPUs of the cluster, which puts its size in use. `None` under the autoscaler.
pub fn fixed_gpus(settings: &mut Settings) -> Result<Option<u64>, ConfigError> {
    let is_fixed = !Supply::is_rented_in(settings);
    Ok(is_fixed.then(|| Shape::read_size(settings).total_gpus().into()))
}

/// Looks up the policy or placement that `decl` names.
fn chosen<T>(
    settings: &Settings,
    decl: &Decl,
    find: impl Fn(&str) -> Option<T>,
) -> Result<T, ConfigError> {
    let default = decl.default.value();
    let name =
        settings.peek(decl.name).or(default.as_ref()).and_then(Value::as_str).unwrap_or_default();
    find(name)
        .ok_or_else(|| ConfigError::new(&[decl.name], format!("unknown {} `{name}`", decl.name)))
}

impl Simulation {
    pub fn needs(&self) -> Needs {
        let footprints = self.policy.needs.footprints
            || self.placement.reads_footprints
            || self.bandwidths.is_some();
        Needs { footprints, iteration_times: self.bandwidths.is_some(), ..self.policy.needs }
    }

    /// Under the autoscaler, the most that its limits allow.
    pub fn total_gpus(&self) -> u64 {
        self.supply.most_gpus().into()
    }

    /// Whether the placement takes GPUs wherever they are. `None` for a run that has no placement
    /// on nodes.
    pub fn scatters(&self) -> Option<bool> {
        self.placement.build.is_some().then_some(self.placement.scatters)
    }

    /// The workload with its oversize jobs dropped or clipped: the jobs of [`Outcome::jobs`].
    pub fn as_run<'a>(&self, workload: &'a Workload) -> Cow<'a, Workload> {
        self.oversize.apply(workload).0
    }

    /// The GPU counts whose jobs are dropped or clipped.
    pub fn oversize(&self) -> &[u32] {
        &self.oversize.sizes
    }

    /// The run's rough cost, in jobs under `fifo`, so that a sweep can start its slow runs first.
    pub fn cost_hint(&self) -> f64 {
        let lays_out_each_round =
            self.policy.refills && self.placement.build.is_some() && self.packs != Packs::Always;
        // A rented cluster has no more in use than its jobs ask for, whatever its limits.
        let (gpus, renting) = match self.supply.is_rented() {
            true => (self.supply.most_gpus().min(512), 20.0),
            false => (self.supply.most_gpus(), 0.0),
        };
        let per_job = self.policy.cost
            + renting
            + if lays_out_each_round { f64::from(gpus) / 8.0 } else { 0.0 };
        self.jobs as f64 * per_job
    }

    /// `workload` is the one whose facts were given to [`Registry::configure`], with [`Self::needs`] met.
    pub fn run(&self, workload: &Workload, options: RunOptions) -> Result<Outcome, RunError> {
        let (workload, oversize_jobs) = self.oversize.apply(workload);
        let workload = &*workload;
        let steady = self.overhead.mode != OverheadMode::EveryRound && self.bandwidths.is_none();
        let mut policy = (self.policy.build)(&Start {
            workload,
            shape: self.supply.shape,
            overhead: self.overhead,
            steady,
        });

        // Someone who is watching wants to see nodes, even where counting gives the same result.
        let packs = if options.observer.is_some() { Packs::Never } else { self.packs };
        if packs == Packs::WithoutSomeSizes {
            policy = Box::new(PacksWhenItCan::new(policy, &self.supply.shape, workload));
        }
        let machine = self.machine(packs);
        let observer = options.observer.map(|observer| observer as &mut Observer);
        let mut engine = Engine::new(machine, workload, options.timeline_s, observer);
        let ended = self.supply.run(&mut engine, policy.as_mut(), options.cancel);
        let (status, bill) = ended.map_err(|abort| match abort {
            Abort::Policy(rule) => {
                RunError::BrokenRule { role: "policy", name: self.policy_name, rule }
            }
            Abort::Placement(rule) => {
                RunError::BrokenRule { role: "placement", name: self.placement_name, rule }
            }
            Abort::Other(error) => error,
        })?;

        let measured = workload.measured_jobs();
        let setting = metrics::Setting {
            sampled_jobs: (measured.start + self.warmup_jobs).min(measured.end)..measured.end,
            oversize_jobs,
            most_gpus: (!self.is_unlimited).then(|| self.supply.most_gpus()),
        };
        let mut report = Report {
            metrics: metrics::measure(&mut engine, &status, &setting),
            breakdowns: Vec::new(),
            classes: None,
            sampled_jobs: setting.sampled_jobs,
        };
        if status == crate::Status::Ok {
            policy.report(&engine.round, &mut report);
            bill.inspect(|bill| bill.report(&engine, &mut report));
        }
        let Report { metrics, breakdowns, classes, .. } = report;
        Ok(Outcome {
            status,
            metrics,
            breakdowns,
            jobs: engine.round.progress.results,
            measured,
            classes,
            timeline: engine.usage.timeline,
        })
    }

    fn machine(&self, packs: Packs) -> Machine {
        let (detail, placement) = match &self.placement.build {
            None => (Detail::Count, None),
            Some(_) if packs == Packs::Always => (Detail::Packed, None),
            Some(build) => (Detail::Nodes, Some(build())),
        };
        Machine {
            shape: self.supply.first_shape(),
            detail,
            placement,
            overhead: self.overhead,
            bandwidths: self.bandwidths,
            may_preempt: self.policy.preempts,
        }
    }
}
