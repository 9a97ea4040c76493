//! From a point's parameters to a description of its jobs.

use std::ops::Range;
use std::sync::Arc;

use gpusweep_sim::config::{ConfigError, Identity, Settings};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Needs, WorkloadFacts};

use crate::library::NamedTrace;
use crate::params::{ARRIVAL_SCALE, ARRIVALS_PER_HOUR, JOBS, SAMPLE_JOBS, SIZE_SAMPLES, TRACE};
use crate::recipe::Origin;
use crate::synthetic::{self, Synthetic};
use crate::trace::Options;
use crate::{Library, Recipe, Summary, catalog, filter};

/// A point's workload, known well enough to check a simulation against it.
#[derive(Debug)]
pub struct Source<'l> {
    library: &'l Library,
    trace: Option<Arc<NamedTrace>>,
    facts: Arc<WorkloadFacts>,
    recipe: Recipe,
}

/// Reads the `workload.*` parameters that apply to a point, and its trace if `library` has not yet.
pub fn configure<'l>(
    settings: &mut Settings,
    library: &'l Library,
) -> Result<Source<'l>, ConfigError> {
    settings.depend_on(catalog::COMPONENT);
    let (trace, origin, available) = match settings.get(&TRACE) {
        Some(given) => {
            let named = library.trace(given, Options::peek(settings))?;
            if let Some(cause) = named.trace.emptiness() {
                return Err(ConfigError::new(
                    &[TRACE.decl.name],
                    format!("{}: {cause}", named.given),
                ));
            }
            named.trace.record(settings);
            let (selection, window) = filter::apply(settings, &named)?;
            (Some(named), Origin::Trace(selection), window)
        }
        None => {
            settings.depend_on(synthetic::COMPONENT);
            let jobs = settings.get(&JOBS) as usize;
            let arrivals_per_hour = settings.get(&ARRIVALS_PER_HOUR);
            let generator = Synthetic { seed: settings.seed(), arrivals_per_hour };
            (None, Origin::Synthetic(generator), 0..jobs)
        }
    };
    let window = sample(settings, available)?;
    let (facts, has_gaps) = match &origin {
        Origin::Trace(selection) => (selection.facts(&window), selection.span_s(&window) > 0.0),
        Origin::Synthetic(generator) => (generator.facts(window.clone()).into(), window.len() > 1),
    };
    let arrival_scale = if has_gaps { settings.get(&ARRIVAL_SCALE) } else { 1.0 };
    let recipe = Recipe { origin, window, arrival_scale, stage_seed: None, size_samples: None };
    Ok(Source { library, trace, facts, recipe })
}

/// Builds a point's jobs and describes them. Unlike [`configure`], it accepts a trace whose rows
/// were all skipped, since the reasons are then what a user needs.
pub fn summarise(settings: &mut Settings, library: &Library) -> Result<Summary, ConfigError> {
    let named = settings.get(&TRACE).map(|given| library.trace(given, Options::peek(settings)));
    let named = named.transpose()?;
    let trace = named.as_ref().map(|named| &named.trace);
    let workload = match trace {
        Some(trace) if trace.workload.jobs.is_empty() => Arc::clone(&trace.workload),
        _ => configure(settings, library)?.recipe.build(),
    };
    Ok(Summary::new(&workload, trace))
}

fn sample(settings: &mut Settings, available: Range<usize>) -> Result<Range<usize>, ConfigError> {
    let Some(jobs) = settings.get(&SAMPLE_JOBS) else { return Ok(available) };
    let Some(slack) = available.len().checked_sub(jobs as usize) else {
        let message = format!("cannot sample {jobs} jobs from a workload of {}", available.len());
        return Err(ConfigError::new(&[SAMPLE_JOBS.decl.name], message));
    };
    if slack == 0 {
        return Ok(available);
    }
    let start = available.start + Stream::new(settings.seed(), "sample").below(slack + 1);
    Ok(start..start + jobs as usize)
}

impl Source<'_> {
    /// The facts of the jobs as the trace or generator gives them, before [`Self::complete`].
    pub fn facts(&self) -> &WorkloadFacts {
        &self.facts
    }

    /// GPU-seconds asked for per second between the first arrival and the last. Divided by a
    /// cluster's GPUs, it is the offered load. For the synthetic workload it is the expected value.
    /// `None` when all jobs of a trace arrive at once.
    pub fn offered_gpus(&self) -> Option<f64> {
        let Recipe { origin, window, arrival_scale, .. } = &self.recipe;
        let unscaled = match origin {
            Origin::Synthetic(generator) => generator.offered_gpus(),
            Origin::Trace(selection) => {
                let span_s = selection.span_s(window);
                (span_s > 0.0).then(|| selection.gpu_seconds(window) / span_s)?
            }
        };
        Some(unscaled * arrival_scale)
    }

    /// Adds what a simulation `needs`, reading the parameters that this brings into use.
    pub fn complete(self, settings: &mut Settings, needs: Needs) -> Result<Recipe, ConfigError> {
        let mut recipe = self.recipe;
        if needs.footprints {
            self.library.check_footprints(self.trace.as_deref());
        }
        if needs.stages
            && !self.facts.all_staged
            && let Origin::Trace(selection) = &recipe.origin
        {
            let draws = selection.draws_models(&recipe.window);
            recipe.stage_seed = Some(if draws { settings.seed() } else { 0 });
        }
        if needs.size_samples
            && let Some(given) = settings.get(&SIZE_SAMPLES)
        {
            let samples = self.library.samples(&given)?;
            settings.pin(SIZE_SAMPLES.decl.name, Identity::Content(samples.hash));
            recipe.size_samples = Some(samples);
        }
        Ok(recipe)
    }
}
