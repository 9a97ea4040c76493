//! From one point's settings to a simulation that is ready to run.

use super::inflation::Inflation;
use super::limits::{Combination, can_hold};
use super::{Counts, Simulation, breakdowns, trainings};
use crate::cluster::Shape;
use crate::config::{Component, ConfigError, Decl, Settings, Value};
use crate::engine::network::Bandwidths;
use crate::engine::overhead::{Overhead, OverheadMode};
use crate::engine::packing::misfit_test;
use crate::failures::Failures;
use crate::oversize::Oversize;
use crate::placement::{Counting, DemandRule, GpuDetail, PlacementPlan, fragmentation};
use crate::policy::replays_history;
use crate::registry::{PLACEMENT, POLICY};
use crate::supply::{Supply, autoscaler, peek_cluster};
use crate::{Registry, Request, Throughputs, WHOLE_GPU, WorkloadFacts, metrics};

/// The model versions that every run depends on.
const ENGINE: Component = Component::new("engine", "engine", 2);
const METRICS: Component = Component::new("metrics", "metrics", 2);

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
        let inflation = Inflation::read(settings);
        let implied = inflation.map(|_| Inflation::policy(settings)).transpose()?;
        let def = chosen(settings, &POLICY.decl, |name| self.policy(implied.unwrap_or(name)))?;
        settings.resolve(&POLICY.decl, Value::Word(def.name));
        let external = self.is_external_policy(def);
        settings
            .depend_on(Component { external, ..Component::new("policy", def.name, def.version) });
        let mut policy = def.configure(settings, facts)?;
        if replays_history(settings) {
            return self.configure_history(def.name, policy, settings, facts);
        }

        let (placement_name, placement) = match policy.placement.take() {
            Some(placement) => (None, placement),
            None => self.configure_placement(settings).map(|(name, plan)| (Some(name), plan))?,
        };
        let placed_by = placement_name.unwrap_or(def.name);
        let combination = Combination {
            policy_name: def.name,
            policy: &policy,
            placed_by,
            placement: &placement,
            facts,
        };
        combination.check_renting(settings)?;
        let typical_percent =
            fragmentation::read_measure(settings, placement.scores_nodes || inflation.is_some());
        if typical_percent.is_some() {
            combination.check_measuring(settings, inflation.is_some())?;
        }
        let mut supply = Supply::read(settings, &policy, &placement)?;
        if let Some(table) = &facts.throughputs {
            // A run that only counts GPUs has not read their types.
            let peeked = if placement.build.is_none() { peek_cluster(settings) } else { None };
            supply.shape.has_measured_speeds =
                has_measured_speeds(table, peeked.as_ref().unwrap_or(&supply.shape));
        }
        let shape = &supply.shape;
        let has_fractions = facts.job_asking(|request| request.gpu_share < WHOLE_GPU).is_some();
        let gpu_detail = placement.gpu_detail.max(if has_fractions {
            GpuDetail::Named
        } else {
            GpuDetail::PerNode
        });
        combination.check_cluster(&supply, gpu_detail)?;

        let demand = DemandRule::read(settings, shape)?;
        let failures = Failures::read(settings, &supply, &policy)?;
        let outage_key = failures.as_ref().and_then(|failures| failures.cause.as_deref());
        if let Some(key) = outage_key {
            combination.check_outages(key, &demand)?;
        }
        let overhead = Overhead::read(settings, policy.preempts || outage_key.is_some());
        let bandwidths =
            if placement.build.is_some() { Bandwidths::read(settings, shape) } else { None };
        trainings::check(def.name, &policy, facts, shape, bandwidths.is_some())?;

        let can_hold =
            |request: &Request, gpus| can_hold(&supply, &placement, &demand, request, gpus);
        let describe = || {
            let (cluster, keys) = supply.describe();
            (format!("the cluster ({cluster}) under `{placed_by}`"), keys)
        };
        let oversize = match inflation {
            // It offers every job, and counts those that do not fit.
            Some(_) => Oversize::default(),
            None if policy.chooses_sizes => Oversize::default(),
            None => Oversize::read(settings, facts, supply.max_gpus(), &can_hold, &describe)?,
        };

        let mut simulation = Simulation {
            policy_name: def.name,
            policy,
            placement_name,
            placement,
            gpu_detail,
            supply,
            demand,
            overhead,
            bandwidths,
            failures,
            oversize,
            inflation,
            typical_percent,
            counts: Counts::Never,
            is_unlimited: autoscaler::is_unlimited(settings),
            is_history: false,
            warmup_jobs: read_warmup(settings, facts)?,
            by: if inflation.is_some() { Vec::new() } else { breakdowns::read(settings, facts)? },
            jobs: facts.jobs,
        };
        simulation.counts = simulation.when_counting_decides(facts);
        if inflation.is_some() {
            Inflation::check(settings, &simulation, facts)?;
        }
        Ok(simulation)
    }

    fn configure_placement(
        &self,
        settings: &mut Settings,
    ) -> Result<(&'static str, PlacementPlan), ConfigError> {
        let def = chosen(settings, &PLACEMENT.decl, |name| self.placement(name))?;
        settings.resolve(&PLACEMENT.decl, Value::Word(def.name));
        let external = self.is_external_placement(def);
        settings.depend_on(Component {
            external,
            ..Component::new("placement", def.name, def.version)
        });
        Ok((def.name, (def.configure)(settings)?))
    }
}

impl Simulation {
    fn when_counting_decides(&self, facts: &WorkloadFacts) -> Counts {
        let shape = &self.supply.shape;
        let counting = self.placement.counting;
        let may_count = self.policy.refills
            && (counting == Counting::Always
                || counting == Counting::WhileSizesPack && shape.switches() == 1)
            && shape.groups.len() == 1
            && !self.supply.is_rented()
            && self.gpu_detail == GpuDetail::PerNode
            && (shape.is_unlimited() || !self.policy.has_guests);
        if !may_count {
            return Counts::Never;
        }
        let mut is_misfit = misfit_test(shape, counting);
        let has_misfits = facts.sizes.iter().any(|size| {
            let gpus = self.oversize.resize(size.gpus, size.request);
            gpus.is_some_and(|gpus| is_misfit(&self.demand.tasks(facts.request(size), gpus)))
        });
        if self.overhead.mode != OverheadMode::EveryRound {
            return if has_misfits { Counts::WithoutSomeSizes } else { Counts::Always };
        }
        // There the refill's own layout stands, so it is made unless nothing depends on it.
        let needs_layout = has_misfits
            || counting == Counting::Always
            || self.bandwidths.is_some()
            || facts.application_gpu_types.is_some()
            || shape.has_speeds();
        if needs_layout { Counts::Never } else { Counts::WithoutNodes }
    }
}

/// The GPUs of the cluster, which puts its size in use. `None` under the autoscaler.
pub fn fixed_gpus(settings: &mut Settings) -> Result<Option<u64>, ConfigError> {
    if Supply::is_rented_in(settings) {
        return Ok(None);
    }
    Ok(Some(Shape::read_size(settings)?.total_gpus().into()))
}

/// Whether the workload's table of rates has a say in any group's speed.
fn has_measured_speeds(table: &Throughputs, shape: &Shape) -> bool {
    let mut measured = shape.gpu_types().filter_map(|name| table.gpu_type(name));
    measured.any(|gpu_type| gpu_type != table.reference() || shape.has_speeds())
}

pub(super) fn read_warmup(
    settings: &mut Settings,
    facts: &WorkloadFacts,
) -> Result<usize, ConfigError> {
    let warmup_jobs = settings.get(&metrics::WARMUP_JOBS) as usize;
    if warmup_jobs > 0 && warmup_jobs >= facts.measured_jobs {
        let message = format!(
            "a warm-up of {warmup_jobs} jobs leaves none of the workload's {} to measure",
            facts.measured_jobs
        );
        return Err(ConfigError::new(&[metrics::WARMUP_JOBS.decl.name], message).too_small());
    }
    Ok(warmup_jobs)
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
