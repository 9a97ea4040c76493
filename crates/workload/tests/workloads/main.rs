//! The crate as a sweep uses it: parameters and files in, jobs or a message out.

mod arrivals;
mod as_saved;
mod formats;
mod identity;
mod mangled;
mod models;
mod node_lists;
mod pods;
mod rates;
mod recorded;
mod reference;
mod refusals;
mod replay;
mod requests;
mod sacct;
mod samples;
mod shaping;
mod synthetic;
mod utilization;

use std::io::Write;
use std::sync::{Arc, LazyLock};

use gpusweep_sim::config::{ConfigError, Decl, Identity, Kind, Settings, Value};
use gpusweep_sim::{Job, Needs, Registry, Workload};
use gpusweep_workload::{Library, Summary, configure, summarise};

/// A spec's folder, with a data folder `data` inside.
struct Folder(tempfile::TempDir);

/// One point, taken through every step.
#[derive(Debug)]
struct Point {
    workload: Arc<Workload>,
    /// All that its hash would cover.
    identity: Vec<String>,
    warnings: Vec<String>,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder whose file `trace` has this content.
    fn with(trace: impl AsRef<[u8]>) -> Self {
        Self::new().and("trace", trace)
    }

    fn and(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Overwriting in place makes some file systems wait for the disk.
        std::fs::remove_file(&path).ok();
        std::fs::write(path, content).unwrap();
        self
    }

    fn library(&self) -> Library {
        Library::new(self.0.path(), self.0.path().join("data"))
    }

    fn try_point(&self, set: &str, needs: Needs) -> Result<Point, ConfigError> {
        point(&self.library(), set, needs)
    }

    #[track_caller]
    fn point(&self, set: &str) -> Point {
        self.try_point(set, Needs::default()).unwrap()
    }

    /// The measured jobs of `trace`, as [`lines`] writes them.
    #[track_caller]
    fn jobs(&self, set: &str) -> Vec<String> {
        lines(&self.point(&format!("trace=trace; {set}")).workload)
    }

    #[track_caller]
    fn summary(&self, set: &str) -> Summary {
        let given = given(&format!("trace=trace; {set}"));
        summarise(&mut Settings::new(&given), &self.library(), 64).unwrap()
    }

    /// Requires `trace` to be refused with a message that has all of `words`.
    #[track_caller]
    fn refuses(&self, set: &str, words: &[&str]) {
        let point = self.try_point(&format!("trace=trace; {set}"), Needs::default());
        let message = point.map(|point| lines(&point.workload)).unwrap_err().message;
        assert!(words.iter().all(|word| message.contains(word)), "no {words:?} in: {message}");
    }
}

/// Reads `key=value; key=value`. Keys are under `workload.` unless they are declared as written.
fn given(set: &str) -> Vec<(Arc<str>, Value)> {
    static DECLARED: LazyLock<Vec<&'static Decl>> = LazyLock::new(|| {
        let mut declared = gpusweep_workload::params();
        declared.extend(Registry::builtin().params().into_iter().map(|param| param.decl));
        declared
    });
    let mut given = Vec::new();
    for (key, text) in set.split(';').filter_map(|pair| pair.trim().split_once('=')) {
        let names = [key.to_owned(), format!("workload.{key}")];
        let (name, decl) = (names.iter())
            .find_map(|name| Some((name, DECLARED.iter().find(|decl| decl.matches(name))?)))
            .unwrap_or_else(|| panic!("`{key}` is not declared"));
        let number = text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float));
        let value = match decl.kind {
            Kind::Text => Value::text(text),
            Kind::Bool => Value::Bool(text.parse().unwrap()),
            Kind::List(_) => Value::List(text.split_terminator(',').map(Value::text).collect()),
            _ => number.unwrap_or_else(|_| Value::text(text)),
        };
        given.push((name.as_str().into(), value));
    }
    given
}

fn point(library: &Library, set: &str, needs: Needs) -> Result<Point, ConfigError> {
    let given = given(set);
    let mut settings = Settings::new(&given);
    let source = configure(&mut settings, library)?;
    let facts = source.facts().clone();
    let recipe = source.complete(&mut settings, needs)?;
    let workload = recipe.build();

    let mut built = workload.facts();
    if !needs.throughputs {
        built.throughputs.clone_from(&facts.throughputs);
    }
    built.all_staged &= facts.all_staged || !(needs.stages || needs.iteration_times);
    built.all_state_utilization &= facts.all_state_utilization || !needs.pair_speeds;
    if settings.peek("workload.trace").is_none() || settings.peek("workload.jitter_s").is_some() {
        // Any job of a size may stand for it, and the leads' jobs are counted by their expectation.
        for (size, built) in facts.sizes.iter().zip(&mut built.sizes) {
            let (gpus, label) = (&size.gpus, &size.first_job);
            let is_it = |job: &Job| job.gpus == *gpus && workload.label(job) == *label;
            assert!(workload.jobs.iter().any(is_it), "no job {label} of {gpus} GPUs");
            built.first_job.clone_from(label);
        }
        if workload.measured.is_some() {
            assert!(facts.jobs.abs_diff(built.jobs) <= 1 + 5 * facts.jobs.isqrt());
            built.jobs = facts.jobs;
        }
    }
    assert_eq!(facts, built, "the facts that a point is checked by must be those of its jobs");
    assert!(workload.jobs.is_sorted_by_key(|job| job.submit));

    let known = gpusweep_workload::components();
    assert!(settings.components().iter().all(|component| known.contains(component)));

    let params = settings.used().iter().filter_map(|used| match used.identity {
        Identity::Default => None,
        Identity::Value => Some(format!("{}={}", used.key, used.value)),
        Identity::Content(hash) => Some(format!("{}={}", used.key, blake3::Hash::from(hash))),
    });
    let components =
        settings.components().iter().map(|c| format!("{} {} {}", c.role, c.name, c.version));
    let mut identity: Vec<String> = params.chain(components).collect();
    identity.sort();
    Ok(Point { workload, identity, warnings: library.warnings() })
}

fn needs(set: impl FnOnce(&mut Needs)) -> Needs {
    let mut needs = Needs::default();
    set(&mut needs);
    needs
}

/// Each measured job as `id submit duration gpus`, then whatever else it has.
fn lines(workload: &Workload) -> Vec<String> {
    let line = |job: &gpusweep_sim::Job| {
        let model = workload.model(job);
        let (id, duration_s) = (workload.label(job), workload.duration_s(job));
        let extras = [
            (!model.name.is_empty()).then(|| format!(" model={}", model.name)),
            job.user.map(|user| format!(" user={}", workload.users.get(user))),
            job.queue.map(|queue| format!(" queue={}", workload.queues.get(queue))),
            job.requested_s.map(|requested_s| format!(" requested={requested_s}")),
            job.priority.map(|priority| format!(" {priority:?}")),
            (job.min_gpus != job.gpus).then(|| format!(" min={}", job.min_gpus)),
            (model.scale != 1).then(|| format!(" scale={}", model.scale)),
        ];
        let extras: String = extras.into_iter().flatten().collect();
        format!("{id} {} {duration_s} {}{extras}", job.submit.0, job.gpus)
    };
    measured(workload).iter().map(line).collect()
}

fn measured(workload: &Workload) -> &[Job] {
    &workload.jobs[workload.measured.clone().unwrap_or(0..workload.jobs.len())]
}

fn skipped(summary: &Summary) -> String {
    let counts = summary.skipped.iter().map(|(why, rows)| format!("{rows} {}", why.describe()));
    counts.collect::<Vec<_>>().join(", ")
}

fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
