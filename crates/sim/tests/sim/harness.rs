//! Ways to state a workload and settings in a line or two.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use gpusweep_sim::config::{ConfigError, Settings, Value};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{
    Event, Footprint, Job, Model, Outcome, PairSpeeds, Registry, RunError, RunOptions, Simulation,
    Stages, Time, Workload,
};
use gpusweep_workload::Library;

pub type Given = Vec<(Arc<str>, Value)>;

/// Parses `key=value` words, a list being `[a,b]`. A later key replaces an earlier one.
pub fn given(text: &str) -> Given {
    fn value(text: &str) -> Value {
        if let Some(items) = text.strip_prefix('[') {
            return Value::List(
                items.trim_end_matches(']').split_terminator(',').map(value).collect(),
            );
        }
        let number = text.parse().map(Value::Int).ok().or(text.parse().map(Value::Float).ok());
        number.or(text.parse().map(Value::Bool).ok()).unwrap_or_else(|| Value::text(text))
    }
    let pairs = text.split_whitespace().map(|word| word.split_once('=').unwrap());
    pairs
        .map(|(key, text)| (key.into(), value(text)))
        .collect::<BTreeMap<_, _>>()
        .into_iter()
        .collect()
}

pub fn configure(
    registry: &Registry,
    workload: &Workload,
    settings: &str,
) -> Result<Simulation, ConfigError> {
    registry.configure(&mut Settings::new(&given(settings)), &workload.facts())
}

pub fn try_run(
    registry: &Registry,
    workload: &Workload,
    settings: &str,
) -> Result<Outcome, RunError> {
    configure(registry, workload, settings).unwrap().run(workload, RunOptions::default())
}

pub fn run(workload: &Workload, settings: &str) -> Outcome {
    try_run(&Registry::builtin(), workload, settings).unwrap()
}

pub fn watch(
    simulation: &Simulation,
    workload: &Workload,
    mut observer: impl FnMut(&Event),
) -> Outcome {
    let mut options = RunOptions::default();
    options.observer = Some(&mut observer);
    simulation.run(workload, options).unwrap()
}

/// Each job's start, end and preemptions.
pub fn schedule(outcome: &Outcome) -> Vec<(f64, f64, u32)> {
    outcome.jobs.iter().map(|job| (job.start.0, job.end.0, job.preemptions)).collect()
}

pub fn model(tensors_mb: &[u32], memory_percent: u32) -> Model {
    let tensors = tensors_mb.iter().map(|mb| mb * 10).collect();
    Model::new("".into(), Arc::new(Footprint { tensors, memory_percent }))
}

/// From each job's submit time, duration and GPUs.
pub fn jobs(rows: &[(f64, f64, u32)]) -> Workload {
    let mut workload = Workload::default();
    workload.models = [model(&[100, 25], 100)].into();
    workload.jobs = (0..)
        .zip(rows)
        .map(|(id, &(submit, duration, gpus))| Job::new(id, Time(submit), duration, gpus))
        .collect();
    workload
}

/// A crowded workload with many ties. With `whole_seconds`, all arithmetic on it is exact.
pub fn random_workload(
    random: &mut Stream,
    count: u32,
    sizes: &[u32],
    whole_seconds: bool,
) -> Workload {
    let mut workload = Workload::default();
    let kinds = [
        (&[90, 5, 5][..], 60, [700.0, 200.0, 90.0]),
        (&[8, 8, 8, 9], 45, [5.0, 900.0, 50.0]),
        (&[30, 20], 13, [100.0, 400.0, 450.0]),
    ];
    let models =
        (1..).zip(kinds).map(|(number, (tensors, percent, [load_ms, gpu_ms, network_ms]))| {
            let mut model = model(tensors, percent);
            model.stages = Some(Stages { load_ms, gpu_ms, network_ms });
            model.pair_type = Some(number - 1);
            model.restart_s = f64::from(number * 5);
            model.iteration_ms = if whole_seconds { 1000.0 } else { 911.0 + f64::from(number) };
            model
        });
    workload.models = models.collect();
    // The second type shares only with the first, and the last with nobody.
    let speeds = [[0.9, 0.7, 0.0], [0.4, 0.0, 0.0], [0.0; 3]];
    let speed = |own: u32, other: u32| speeds[own as usize][other as usize];
    workload.pair_speeds = Some(Arc::new(PairSpeeds::new(3, speed)));
    let (grain, mut submit) = ([1.0, 10.0, 50.0][random.below(3)], random.below(700) as f64);
    for id in 0..count {
        submit += grain * (random.below(3) * random.below(4)) as f64
            + if whole_seconds { 0.0 } else { random.unit() };
        let duration = grain * (1 + random.below(8) * random.below(12)) as f64;
        let mut job = Job::new(id, Time(submit), duration, sizes[random.below(sizes.len())]);
        job.model = random.below(3) as u32;
        job.requested_s = (random.below(2) == 0).then(|| grain * (1 + random.below(80)) as f64);
        workload.jobs.push(job);
    }
    workload
}

pub fn pick<T: Copy>(random: &mut Stream, choices: &[T]) -> T {
    choices[random.below(choices.len())]
}

pub fn reference_root() -> PathBuf {
    std::env::var_os("GPUSWEEP_REFERENCE")
        .expect("GPUSWEEP_REFERENCE names the folder of reference data")
        .into()
}

pub type Row = BTreeMap<String, String>;

/// The rows of a CSV file under `reference/`.
pub fn reference_rows(path: &str) -> Vec<Row> {
    let reader = csv::Reader::from_path(reference_root().join("reference").join(path)).unwrap();
    let rows: Vec<Row> = reader.into_deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty(), "{path} has no rows");
    rows
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

pub fn traces() -> Library {
    Library::new(reference_root().join("traces"), reference_root().join("traces"))
}

/// Configures a workload and its simulation as a sweep would.
pub fn prepare(library: &Library, settings: &str) -> (Simulation, Arc<Workload>) {
    let given = given(settings);
    let mut settings = Settings::new(&given);
    let source = gpusweep_workload::configure(&mut settings, library).unwrap();
    let simulation = Registry::builtin().configure(&mut settings, source.facts()).unwrap();
    let workload = source.complete(&mut settings, simulation.needs()).unwrap().build();
    (simulation, workload)
}

pub fn replay(library: &Library, settings: &str) -> (Outcome, Arc<Workload>) {
    let (simulation, workload) = prepare(library, settings);
    (simulation.run(&workload, RunOptions::default()).unwrap(), workload)
}

/// The settings of the Muri paper, but for the trace, the policy and its placement.
pub const MURI_PAPER: &str = "overhead.mode=every-round overhead.iteration_factor=1.015 antman.utilization=fixed \
    antman.guaranteed_gpus=first antman.interference=gaps muri.interval_s=0";
