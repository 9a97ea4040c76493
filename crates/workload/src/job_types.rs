//! Giving jobs their types in a table of rates, and keeping them off the GPUs that they cannot run on.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpusweep_sim::cluster::Shape;
use gpusweep_sim::config::{Component, ConfigError, Identity, Settings, Value};
use gpusweep_sim::{Model, Request, Workload, WorkloadFacts};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::origin::Origin;
use crate::params::{MEASURED_ON, THROUGHPUTS};
use crate::parse::error::quoted;
use crate::rates::{JobType, RateFile, RateTable, gavel_file_in_use};
use crate::tables::Tables;

/// Raised when a table gives jobs other rates.
pub(crate) const COMPONENT: Component = Component::new("workload", "throughputs", 1);

#[derive(Clone, Debug)]
pub(crate) struct JobTypes {
    table: Arc<RateTable>,
    /// The cluster's GPU types, if some job type cannot run on one of them. Otherwise empty.
    gpu_types: Vec<Arc<str>>,
}

impl JobTypes {
    /// `None` for a point that has no table. Nothing is put in use before [`Self::record`].
    pub fn read(
        settings: &mut Settings,
        tables: &Tables,
        origin: &Origin,
    ) -> Result<Option<Self>, ConfigError> {
        let key = THROUGHPUTS.decl.name;
        let text = |key| settings.peek(key).and_then(Value::as_str).map(Arc::from);
        let given = text(key);
        let is_gavels = gavel_file_in_use(settings).is_some();
        if given.is_none() && !is_gavels {
            return Ok(None);
        }
        let cluster = gpusweep_sim::peek_cluster(settings);
        let gpu_types = cluster.as_ref().map(gpu_types_of).unwrap_or_default();
        let table = match given {
            None => tables.gavel_rates(settings, "this workload")?,
            Some(_) if is_gavels => {
                let message =
                    format!("Gavel's jobs have their rates in its table; leave `{key}` out");
                return Err(ConfigError::new(&[key], message));
            }
            Some(given) => {
                let gpu = text(MEASURED_ON.decl.name);
                let table = tables.rates(&RateFile::Csv { given: Arc::clone(&given), gpu })?;
                let warning = check_models(&table, &origin.models())?;
                if cluster.is_some_and(|cluster| !cluster.has_speeds()) {
                    check_rates(&table, &gpu_types, origin)?;
                }
                if let Some(warning) = warning {
                    tables.inputs.warn(&given, &warning);
                }
                table
            }
        };
        let mut job_types = Self { table, gpu_types };
        let stops_some = |name: &Arc<str>| {
            (0..job_types.table.throughputs.job_types()).any(|of| !job_types.can_run(of, name))
        };
        if !job_types.gpu_types.iter().any(stops_some) {
            job_types.gpu_types.clear();
        }
        Ok(Some(job_types))
    }

    pub fn add_to(&self, facts: &mut WorkloadFacts, origin: &Origin) {
        facts.throughputs = Some(Arc::clone(&self.table.throughputs));
        if !self.gpu_types.is_empty() {
            let mut workload = origin.first_of_each_kind();
            self.apply(Arc::make_mut(&mut workload));
            let narrowed = workload.facts();
            facts.sizes = narrowed.sizes;
            facts.requests = narrowed.requests;
        }
    }

    /// For a run that reads the rates.
    pub fn record(&self, settings: &mut Settings) {
        settings.depend_on(COMPONENT);
        if settings.get(&THROUGHPUTS).is_some() {
            settings.pin(THROUGHPUTS.decl.name, Identity::Content(self.table.hash));
            let throughputs = &self.table.throughputs;
            let measured_on = Value::text(&throughputs.gpu_types()[throughputs.reference()]);
            settings.resolve(&MEASURED_ON.decl, measured_on);
        }
    }

    pub fn apply(&self, workload: &mut Workload) {
        let mut models = Vec::<Model>::new();
        let mut requests = workload.requests.to_vec();
        let mut model_numbers = FxHashMap::default();
        let mut renumbered = FxHashMap::default();
        for job in &mut workload.jobs {
            let key = (job.model, job.gpus, job.request);
            (job.model, job.request) = *renumbered.entry(key).or_insert_with(|| {
                let original = &workload.models[job.model as usize];
                let job_type = self.table.find(&original.name, job.gpus);
                let model = *model_numbers.entry((job.model, job_type)).or_insert_with(|| {
                    let mut model = original.clone();
                    model.job_type = job_type;
                    models.push(model);
                    models.len() as u32 - 1
                });
                let narrowed =
                    job_type.and_then(|of| self.narrow(&requests[job.request as usize], of));
                (model, narrowed.map_or(job.request, |request| intern(&mut requests, request)))
            });
        }
        workload.models = models.into();
        workload.requests = requests.into();
        workload.throughputs = Some(Arc::clone(&self.table.throughputs));
    }

    fn can_run(&self, job_type: u32, gpu_type: &str) -> bool {
        let throughputs = &self.table.throughputs;
        throughputs.gpu_type(gpu_type).and_then(|at| throughputs.rate(job_type, at)) != Some(0.0)
    }

    /// `None` if the job can run on all that it asks for.
    fn narrow(&self, request: &Request, job_type: u32) -> Option<Request> {
        let asked = if request.gpu_types.is_empty() { &self.gpu_types } else { &request.gpu_types };
        let mut gpu_types = asked.clone();
        gpu_types.retain(|name| self.can_run(job_type, name));
        if self.gpu_types.is_empty() || gpu_types.len() == asked.len() {
            return None;
        }
        if gpu_types.is_empty() {
            // An empty list stands for any type. This one is no group's, and explains the refusal.
            gpu_types
                .push(format!("other than {} (its rate there is 0)", asked.join(" or ")).into());
        }
        Some(Request { gpu_types, ..request.clone() })
    }
}

/// Sorted, and each once.
fn gpu_types_of(cluster: &Shape) -> Vec<Arc<str>> {
    let names: BTreeSet<&Arc<str>> = cluster.gpu_types().collect();
    names.into_iter().cloned().collect()
}

fn intern(requests: &mut Vec<Request>, request: Request) -> u32 {
    let known = requests.iter().position(|known| *known == request);
    known.unwrap_or_else(|| {
        requests.push(request);
        requests.len() - 1
    }) as u32
}

/// Refuses a table that has none of the `models`, and gives a warning if it lacks some.
fn check_models(table: &RateTable, models: &[Model]) -> Result<Option<String>, ConfigError> {
    let names: BTreeSet<&str> = models.iter().map(|model| &*model.name).collect();
    let (known, unknown): (Vec<&str>, Vec<&str>) = names
        .into_iter()
        .filter(|name| !name.is_empty())
        .partition(|name| table.job_types.iter().any(|of| of.model == *name));
    let key = THROUGHPUTS.decl.name;
    let listed = quoted(&unknown);
    if known.is_empty() {
        let named = if unknown.is_empty() { "none" } else { &listed };
        let message = format!("`{key}` has a rate for no model of the jobs, which name {named}");
        return Err(ConfigError::new(&[key], message));
    }
    let warning = format!("no rate for {listed}, whose jobs run at each group's `speed`");
    Ok((!unknown.is_empty()).then_some(warning))
}

/// For a cluster whose groups have no `speed` to fall back on: a job without a rate would be as fast
/// on a slow GPU as on a fast one.
fn check_rates(
    table: &RateTable,
    gpu_types: &[Arc<str>],
    origin: &Origin,
) -> Result<(), ConfigError> {
    let rates = &table.throughputs;
    let lacks = |job_type: Option<u32>, gpu_type: &str| {
        let Some(at) = rates.gpu_type(gpu_type).filter(|&at| at != rates.reference()) else {
            return false;
        };
        job_type.and_then(|job_type| rates.rate(job_type, at)).is_none()
    };
    // Making the jobs is spared if the table has no gap, and for each model a row that is for every
    // size, which alone is found for 0 GPUs.
    let models = origin.models();
    let of_models = models.iter().map(|model| table.find(&model.name, 0));
    let mut job_types = of_models.chain((0..rates.job_types()).map(Some));
    if !job_types.any(|job_type| gpu_types.iter().any(|name| lacks(job_type, name))) {
        return Ok(());
    }
    let workload = origin.first_of_each_kind();
    let mut seen = FxHashSet::default();
    for job in &workload.jobs {
        if job.gpus == 0 || !seen.insert((job.model, job.gpus, job.request)) {
            continue;
        }
        let model = workload.model(job);
        let job_type = table.find(&model.name, job.gpus);
        for name in gpu_types {
            if workload.request(job).accepts(Some(name)) && lacks(job_type, name) {
                let key = THROUGHPUTS.decl.name;
                let kind = if model.name.is_empty() {
                    "which names no model".to_owned()
                } else {
                    JobType::new(&model.name, Some(job.gpus)).to_string()
                };
                let message = format!(
                    "`{key}` has no rate on `{name}` for job {}, {kind}; add a row, or give the groups a `speed` for such jobs",
                    workload.label(job)
                );
                return Err(ConfigError::new(&[key], message));
            }
        }
    }
    Ok(())
}
