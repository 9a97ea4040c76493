//! From a path and its overrides to a planned [`Sweep`].

use std::fs::{self, File};
use std::io::Read;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gpusweep_spec::{MAX_SPEC_BYTES, Spec};
use gpusweep_store::{Hash, Store};
use gpusweep_workload::Library;

use super::inputs::{Input, find_overridden_files, find_pinned_files};
use super::plan::Run;
use super::{Manifest, OVERSIZE, Plan, Sweep, table};
use crate::commands::sweep::STARTER;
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
    pub fn open(context: &'c Context, args: &SpecArgs, threads: Threads) -> Result<Self> {
        let (mut sweep, manifest) = Self::load(context, args, threads)?;
        let (spec, library) = (&sweep.spec, &sweep.library);
        if !spec.warnings().is_empty() {
            note!("{}", spec.render(spec.warnings()));
        }
        let plan = match &sweep.unavailable {
            Some(error) => {
                manifest.as_ref().and_then(|m| m.stored_plan(spec)).ok_or_else(|| error.clone())?
            }
            None => sweep.pool.install(|| Plan::new(spec, &context.registry, library))?,
        };
        match &manifest {
            Some(manifest) if args.set.is_empty() => manifest.check_plan(&plan)?,
            Some(manifest) => manifest.check_models(&plan.models, |_| false)?,
            None => {}
        }
        sweep.table = table::fill(spec, &plan, context)?;
        table::check(spec, &sweep.table, &sweep.presentation)?;
        library.warnings().into_iter().for_each(|message| sweep.warn_once(message));
        warn_of_plan(spec, &plan);
        sweep.plan = plan;
        sweep.published = manifest.map(|manifest| manifest.runs).unwrap_or_default();
        Ok(sweep)
    }

    /// A sweep with no run yet, for a command that picks its own points: see [`Self::add_run`].
    pub fn open_unplanned(context: &'c Context, args: &SpecArgs, threads: Threads) -> Result<Self> {
        let (sweep, _) = Self::load(context, args, threads)?;
        sweep.check_inputs()?;
        Ok(sweep)
    }

    /// Adds a run that [`Self::configure`] has accepted, with no row, and returns its index.
    pub fn add_run(&mut self, point: usize, hash: Hash, cost: f64) -> usize {
        self.library.warnings().into_iter().for_each(|message| self.warn_once(message));
        self.plan.inputs = self.library.inputs().into_iter().map(Input::named).collect();
        self.plan.hashes.push(hash);
        self.plan.runs.push(Run { point: point as u32, cost: cost as f32 });
        self.plan.runs.len() - 1
    }

    fn load(
        context: &'c Context,
        args: &SpecArgs,
        threads: Threads,
    ) -> Result<(Self, Option<Manifest>)> {
        let path = args.spec.clone().map_or_else(only_spec_here, Ok)?;
        let (spec, manifest) = read(&path, &args.set, context)?;
        let pool = threads.pool()?;

        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let mut library = Library::new(folder, &context.data);
        find_overridden_files(&spec, &args.set, folder, context, &mut library);
        let unavailable = manifest.as_ref().and_then(|manifest| {
            find_pinned_files(manifest, &spec, folder, context, &mut library).err()
        });
        let plan = Plan::default();
        let sweep = Self {
            table: table::fill(&spec, &plan, context)?,
            // Figures decide what a record must hold, even for a command that draws none.
            presentation: table::presentation(&spec)?,
            spec,
            plan,
            store: Store::new(&context.store),
            context,
            library,
            pool,
            published: Vec::new(),
            unavailable,
            shown: Mutex::default(),
        };
        Ok((sweep, manifest))
    }
}

fn read(path: &Path, overrides: &[String], context: &Context) -> Result<(Spec, Option<Manifest>)> {
    let origin = path.display().to_string();
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.by_ref().take(MAX_SPEC_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if Manifest::is_one(&bytes) { file.read_to_end(&mut bytes) } else { Ok(0) }
    });
    read.map_err(|cause| Error::cannot_read(path, cause))?;
    if !Manifest::is_one(&bytes) {
        return Ok((Spec::from_bytes(&origin, &bytes, overrides, &context.schema)?, None));
    }
    let manifest = Manifest::parse(path, &bytes)?;
    manifest.check_program(&context.registry)?;
    let origin = format!("the spec in {origin}, of gpusweep {}", manifest.release);
    let text = gpusweep_spec::resolved_to_toml(&manifest.spec);
    Ok((Spec::parse(&origin, &text, overrides, &context.schema)?, Some(manifest)))
}

fn only_spec_here() -> Result<PathBuf> {
    // One that does not parse counts too, so that its errors are shown.
    let is_spec = |path: &PathBuf| {
        let table = fs::read_to_string(path).ok().and_then(|text| text.parse::<toml::Table>().ok());
        table.is_none_or(|table| ["base", "grid", "case"].iter().any(|&k| table.contains_key(k)))
    };
    let names = fs::read_dir(".").into_iter().flatten().flatten().map(|e| e.file_name().into());
    let is_toml = |path: &PathBuf| path.extension() == Some("toml".as_ref());
    let mut specs: Vec<PathBuf> = names.filter(is_toml).filter(is_spec).collect();
    specs.sort();
    match &specs[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input(format!(
            "there is no spec in this folder. Name one, or start by typing:\n\n    \
             gpusweep init {STARTER}\n    gpusweep run"
        ))),
        _ => {
            let names: Vec<String> = specs.iter().map(|path| path.display().to_string()).collect();
            Err(Error::input(format!("name one of the specs here: {}", names.join(", "))))
        }
    }
}

fn warn_of_plan(spec: &Spec, plan: &Plan) {
    let in_use = plan.keys_in_use();
    for key in spec.keys().into_iter().map(|key| &**key) {
        if key == "seed" && !in_use.contains(key) && spec.values_of(key).nth(1).is_some() {
            warning!(
                "no run draws anything at random, so all seeds are one sample; \
                 `workload.sample_jobs` takes replicates from a trace"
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
