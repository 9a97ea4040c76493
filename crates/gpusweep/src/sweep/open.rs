//! From a path and its overrides to a planned [`Sweep`].

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Mutex;

use gpusweep_spec::Spec;
use gpusweep_store::{Hash, Store};
use gpusweep_workload::Library;

use super::inputs::{Input, find_pinned_files};
use super::paths::{place_files, types_other_content};
use super::plan::Run;
use super::source::Document;
use super::{OVERSIZE, Plan, Sweep, table};
use crate::console::{note, warning};
use crate::{Context, Error, Result};

/// These only say how to treat an input, and drop out of a run that does not need telling.
const MAY_BE_IDLE: [&str; 2] = ["workload.format", OVERSIZE];

/// Which sweep a command is about.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct SpecArgs {
    /// A spec or a manifest [default: the only spec in this folder]
    pub spec: Option<PathBuf>,

    /// Replaces a parameter, an axis, `name` or `output.*`; a list or a range makes an axis
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct Threads {
    /// Threads to use [default: $SLURM_CPUS_PER_TASK, else the available cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
}

impl Threads {
    pub fn count(self) -> usize {
        let allocated = || std::env::var("SLURM_CPUS_PER_TASK").ok()?.trim().parse().ok();
        let found = || allocated().or_else(|| std::thread::available_parallelism().ok());
        self.threads.map_or_else(|| found().map_or(1, NonZero::get), usize::from)
    }

    pub fn pool(self) -> Result<rayon::ThreadPool> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.count()).build();
        pool.map_err(|cause| Error::failed(format!("cannot start threads: {cause}")))
    }
}

impl<'c> Sweep<'c> {
    /// Reads, checks and plans a spec, a manifest or a snapshot, and prints its warnings.
    ///
    /// A manifest whose runs this program cannot make is opened as it was recorded, so the store can
    /// still give its tables. Only simulating it is refused.
    pub fn open(context: &'c Context, args: &SpecArgs, threads: Threads) -> Result<Self> {
        let document = Document::read(args)?;
        let mut sweep = match Self::plan_anew(context, &document, threads) {
            Ok(sweep) => sweep,
            Err(reason) => Self::as_recorded(context, &document, threads, reason)?,
        };
        // Of a manifest that cannot even be tabulated, the reason to give is what this program lacks.
        sweep.table = table::fill(&sweep.spec, &sweep.plan, context)
            .map_err(|error| sweep.check_inputs().err().unwrap_or(error))?;
        table::check(&sweep.spec, &sweep.table, &sweep.presentation)?;
        sweep.library.warnings().into_iter().for_each(|message| sweep.warn_once(message));
        warn_of_plan(&sweep.spec, &sweep.plan);
        sweep.published = document.manifest.map(|manifest| manifest.runs).unwrap_or_default();
        Ok(sweep)
    }

    /// A sweep with no run yet, for a command that picks its own points: see [`Self::add_run`].
    pub fn open_unplanned(context: &'c Context, args: &SpecArgs, threads: Threads) -> Result<Self> {
        Self::load(context, &Document::read(args)?, threads)
    }

    /// Adds a run that [`Self::configure`] has accepted, with no row, and returns its index.
    pub fn add_run(&mut self, point: usize, hash: Hash, cost: f64) -> usize {
        self.library.warnings().into_iter().for_each(|message| self.warn_once(message));
        self.plan.inputs = self.library.inputs().into_iter().map(Input::named).collect();
        self.plan.hashes.push(hash);
        self.plan.runs.push(Run { point: point as u32, cost: cost as f32 });
        self.plan.runs.len() - 1
    }

    fn plan_anew(context: &'c Context, document: &Document, threads: Threads) -> Result<Self> {
        let mut sweep = Self::load(context, document, threads)?;
        let spec = &sweep.spec;
        if !spec.warnings().is_empty() {
            note!("{}", spec.render(spec.warnings()));
        }
        let plan = sweep.pool.install(|| Plan::new(spec, &context.registry, &sweep.library))?;
        match &document.manifest {
            Some(manifest) if document.overrides.is_empty() => manifest.check_plan(&plan)?,
            Some(manifest) => manifest.check_models(&plan.models, |_| false)?,
            None => {}
        }
        sweep.plan = plan;
        Ok(sweep)
    }

    /// Fails with `reason`, which is why planning did, unless the manifest lists every run asked for.
    fn as_recorded(
        context: &'c Context,
        document: &Document,
        threads: Threads,
        reason: Error,
    ) -> Result<Self> {
        let Some(manifest) = &document.manifest else { return Err(reason) };
        if types_other_content(document, manifest, context) {
            return Err(reason);
        }
        let (spec, plan, recorded) = manifest.recorded(document, &context.schema, reason)?;
        let library = Library::new(document.folder(), &context.data);
        let mut sweep = Self::unplanned(context, document, spec, library, threads)?;
        sweep.plan = plan;
        sweep.recorded = Some(recorded);
        Ok(sweep)
    }

    /// Reads the spec by today's rules, and finds its files.
    fn load(context: &'c Context, document: &Document, threads: Threads) -> Result<Self> {
        if let Some(manifest) = &document.manifest {
            manifest.check_program(&context.registry)?;
        }
        let mut spec = document.parse(&document.overrides, &context.schema)?;
        let mut library = Library::new(document.folder(), &context.data);
        let placed = place_files(&mut spec, document, context);
        if let Some(manifest) = &document.manifest {
            find_pinned_files(manifest, &spec, document.folder(), &placed, context, &mut library)?;
        }
        for (name, path) in placed {
            library.redirect(&name, path);
        }
        Self::unplanned(context, document, spec, library, threads)
    }

    fn unplanned(
        context: &'c Context,
        document: &Document,
        spec: Spec,
        library: Library,
        threads: Threads,
    ) -> Result<Self> {
        let plan = Plan::default();
        Ok(Self {
            table: table::fill(&spec, &plan, context)?,
            // Figures decide what a record must hold, even for a command that draws none.
            presentation: table::presentation(&spec)?,
            spec,
            plan,
            store: Store::new(&context.store),
            context,
            library,
            pool: threads.pool()?,
            published: Vec::new(),
            source: document.source(),
            recorded: None,
            shown: Mutex::default(),
        })
    }
}

fn warn_of_plan(spec: &Spec, plan: &Plan) {
    let in_use = plan.keys_in_use();
    for key in spec.keys().into_iter().map(|key| &**key) {
        if key == "seed" && !in_use.contains(key) && spec.values_of(key).nth(1).is_some() {
            warning!(
                "no run draws anything at random, so all seeds are one sample; \
                 `workload.jitter_s` makes replicates of a trace"
            );
        } else if !in_use.contains(key) && !MAY_BE_IDLE.contains(&key) {
            warning!("`{key}` affects no run of this sweep");
        }
    }
    if plan.has_uneven_jobs {
        warning!(
            "`workload.oversize` leaves runs of one workload with different jobs, so their metrics \
             are not directly comparable; see the column `oversize_jobs`"
        );
    }
}
