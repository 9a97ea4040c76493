//! `gpusweep::sweep`, called as another program would.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use gpusweep::sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep::sim::{Registry, Round};
use gpusweep::sweep::{Error, FileError, Progress, Runner, Shard, SpecSource, Stage, Warning};

use crate::common::{Ran, Scratch};
use crate::{SMALL, TRACE, files, table, with_spec};

mod example {
    include!("library_example.rs");

    pub fn run() {
        main().unwrap();
    }
}

fn runner_of(scratch: &Scratch, registry: Registry) -> Runner {
    Runner::new(registry).with_store(scratch.path("results/store")).with_data(scratch.path("data"))
}

fn runner(scratch: &Scratch) -> Runner {
    runner_of(scratch, Registry::builtin())
}

fn spec(scratch: &Scratch) -> SpecSource {
    SpecSource::file(scratch.path("s.toml"))
}

#[track_caller]
fn refusal(runner: &Runner, source: &SpecSource) -> Error {
    runner.run(source).err().expect("the sweep ran")
}

/// Starts itself again in a scratch folder, where it is the example's `main`.
#[test]
fn the_manuals_example_runs() {
    const IS_EXAMPLE: &str = "GPUSWEEP_TEST_EXAMPLE";
    if env::var_os(IS_EXAMPLE).is_some() {
        return example::run();
    }
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/library.md"));
    assert!(page.unwrap().contains(include_str!("library_example.rs")));

    let scratch = Scratch::new();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "library::the_manuals_example_runs", "--nocapture"]);
    command.env(IS_EXAMPLE, "1").current_dir(scratch.root());
    let ran = Ran::from(command.output().unwrap()).exits(0).prints("srtf: a mean JCT of");
    // The library has printed nothing of its own.
    assert!(ran.stderr.lines().all(|line| line.ends_with(" of 10 runs")), "{}", ran.stderr);
    assert!(ran.stderr.ends_with("10 of 10 runs\n"));
    assert_eq!(table(&scratch, "results/study/runs.parquet").height(), 10);
}

#[test]
fn the_frames_and_the_files_are_those_of_the_command() {
    let scratch = with_spec(&format!(
        "[output]\njobs = true\ntimeline_s = 5000\nbaseline = {{ policy = 'fifo' }}\n{}",
        SMALL.replace("\"antman\"]", "\"antman\", \"fair-share\"]")
    ));
    scratch.ok(&["run", "--store", "another"]);
    let results = runner(&scratch).with_threads(3).run(&spec(&scratch)).unwrap();
    assert!(!scratch.path("out").exists());
    for (name, frame) in [
        ("runs", results.runs().clone()),
        ("summary", results.summary().unwrap()),
        ("jobs", results.jobs().unwrap().unwrap()),
        ("timeline", results.timeline().unwrap().unwrap()),
        ("breakdowns", results.breakdowns().unwrap().unwrap()),
    ] {
        let file = table(&scratch, &format!("results/s/{name}.parquet"));
        assert!(frame.height() > 0 && frame.equals_missing(&file), "{name}");
    }
    assert!(results.write(scratch.path("out")).unwrap().contains("antman"));
    assert_eq!(files(&scratch.path("out")), files(&scratch.path("results/s")));

    let plain = SpecSource::text("t.toml", "base.workload.jobs = 5");
    let plain = runner(&scratch).run(&plain).unwrap();
    assert!(plain.jobs().unwrap().is_none() && plain.timeline().unwrap().is_none());
}

#[test]
fn shards_fill_the_store_and_a_fresh_sweep_ignores_it() {
    let scratch = with_spec(SMALL);
    let mut sweep = runner(&scratch).open(&spec(&scratch)).unwrap();
    assert_eq!((sweep.points(), sweep.hashes().len(), sweep.cached().unwrap()), (16, 12, 0));
    let parts = [0, 1].map(|index| sweep.run_shard(Shard::new(index, 2).unwrap()).unwrap());
    assert_eq!(parts[0].simulated + parts[1].simulated, 12);
    assert_eq!(sweep.run().unwrap().counts().cached, 12);
    let again = runner(&scratch).open(&spec(&scratch)).unwrap().fresh(true);
    assert_eq!(again.run().unwrap().counts().simulated, 12);
    assert_eq!(Shard::new(2, 2), None);
}

#[test]
fn progress_rises_from_start_to_end_on_the_callers_thread() {
    let scratch = with_spec(SMALL);
    runner(&scratch).run(&spec(&scratch).set("seed=1")).unwrap();
    let seen: Arc<Mutex<Vec<Progress>>> = Arc::default();
    let (log, caller) = (Arc::clone(&seen), thread::current().id());
    let runner = runner(&scratch).on_progress(move |progress| {
        assert_eq!(thread::current().id(), caller);
        log.lock().unwrap().push(*progress);
    });
    runner.run(&spec(&scratch)).unwrap();
    let all = std::mem::take(&mut *seen.lock().unwrap());
    let brief = |at: &Progress| (at.stage, at.runs, at.done, at.stored, at.share);
    assert_eq!(brief(&all[0]), (Stage::Started, 9, 0, 0, 0.0));
    assert_eq!(brief(all.last().unwrap()), (Stage::Ended, 9, 9, 9, 1.0));
    assert!(all.is_sorted_by_key(|at| at.done) && all.is_sorted_by_key(|at| at.share));

    runner.run(&spec(&scratch)).unwrap();
    assert!(seen.lock().unwrap().is_empty());
}

static IS_HELD: AtomicBool = AtomicBool::new(false);
static IS_RELEASED: AtomicBool = AtomicBool::new(false);
static HELD: PolicyDef = PolicyDef::new("held", "Waits for the test.", |_, _| {
    Ok(PolicyPlan::new(|_| Held).never_preempts())
});
static PANICS: PolicyDef =
    PolicyDef::new("panics", "Has a bug.", |_, _| Ok(PolicyPlan::new(|_| Panics).never_preempts()));

struct Held;

impl Policy for Held {
    fn schedule(&mut self, _: &mut Round) {
        IS_HELD.store(true, SeqCst);
        while !IS_RELEASED.load(SeqCst) {
            thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

struct Panics;

impl Policy for Panics {
    fn schedule(&mut self, _: &mut Round) {
        panic!("my own bug");
    }
}

fn with_policy(policy: &'static PolicyDef) -> Registry {
    let mut registry = Registry::builtin();
    registry.add_policy(policy).unwrap();
    registry
}

#[test]
fn cancelling_keeps_the_finished_runs_and_clearing_the_flag_resumes() {
    // On one thread the runs go by size: three finish, one is held, and two never start.
    let scratch = with_spec(
        "[[case]]\ngrid.seed = [1, 2, 3]\nworkload.jobs = 2000\n\
         [[case]]\npolicy = 'held'\nworkload.jobs = 20\n\
         [[case]]\ngrid.seed = [1, 2]\nworkload.jobs = 1\n[base]\nworkload.cold_start = true",
    );
    let plain = runner_of(&scratch, with_policy(&HELD)).with_threads(1);
    let cancel = Arc::new(AtomicBool::new(false));
    let (flag, onlooker, source) = (Arc::clone(&cancel), plain.clone(), spec(&scratch));
    let on_disk = Arc::new(Mutex::new(None));
    let seen = Arc::clone(&on_disk);
    let runner = plain.with_cancel(Arc::clone(&cancel)).on_progress(move |progress| {
        if progress.stage == Stage::Unresponsive {
            *seen.lock().unwrap() = onlooker.open(&source).and_then(|sweep| sweep.cached()).ok();
            IS_RELEASED.store(true, SeqCst);
        } else if IS_HELD.load(SeqCst) && !IS_RELEASED.load(SeqCst) {
            flag.store(true, SeqCst);
        }
    });
    let error = refusal(&runner, &spec(&scratch));
    assert_eq!(*on_disk.lock().unwrap(), Some(3));
    // The held run may end before it next reads the flag.
    let Error::Cancelled { stored: stored @ 3..=4, runs: 6 } = error else { panic!("{error:?}") };

    assert!(matches!(runner.open(&spec(&scratch)), Err(Error::Cancelled { stored: 0, .. })));
    cancel.store(false, SeqCst);
    let results = runner.run(&spec(&scratch)).unwrap();
    assert_eq!((results.counts().cached, results.counts().simulated), (stored, 6 - stored));
}

#[test]
fn cancelling_stops_a_run_that_is_under_way() {
    // Its queue grows without end, so it would take minutes.
    let scratch = with_spec(
        "[base]\npolicy = 'themis'\nthemis.lease_s = 60\nworkload.jobs = 200000\n\
         workload.arrivals_per_hour = 60",
    );
    let cancel = Arc::new(AtomicBool::new(false));
    let runner = runner(&scratch).with_cancel(Arc::clone(&cancel));
    let runner =
        runner.on_progress(move |at| _ = cancel.fetch_or(at.stage == Stage::Running, SeqCst));
    let error = refusal(&runner, &spec(&scratch));
    assert!(matches!(error, Error::Cancelled { stored: 0, runs: 1 }), "{error:?}");
    assert!(!error.is_bad_input());
}

#[test]
fn a_run_that_panics_is_a_failure_and_no_error() {
    let scratch = with_spec("base.workload.jobs = 5\ngrid.policy = ['fifo', 'panics']");
    let results = runner_of(&scratch, with_policy(&PANICS)).run(&spec(&scratch)).unwrap();
    let counts = results.counts();
    assert_eq!((counts.runs, counts.simulated, counts.failed), (2, 1, 1));
    let [failure] = &counts.failures[..] else { panic!("{counts:?}") };
    assert!(failure.reason.contains("my own bug") && failure.config.contains("policy = panics"));
    assert_eq!(crate::column(results.runs(), "hash")[1], failure.hash);
}

#[test]
fn each_warning_is_reported_once_and_kept() {
    let scratch =
        with_spec("base.workload.trace = 't.csv'\nbase.themis.lease_s = 9\ngrid.seed = [1, 2]");
    scratch.write("t.csv", TRACE);
    scratch.write("results/store/notes.pack", "mine");
    let seen: Arc<Mutex<Vec<Warning>>> = Arc::default();
    let log = Arc::clone(&seen);
    let runner = runner(&scratch).on_warning(move |found| log.lock().unwrap().push(found.clone()));
    let warnings = runner.run(&spec(&scratch)).unwrap().warnings();
    assert_eq!(warnings, *seen.lock().unwrap());
    let [Warning::UnusedSeeds, Warning::UnusedParameter(key), Warning::Store(_)] = &warnings[..]
    else {
        panic!("{warnings:?}")
    };
    assert_eq!(key, "themis.lease_s");
}

#[test]
fn errors_say_by_their_type_what_is_wrong() {
    let scratch = with_spec("base.workload.trace = 't.csv'");
    let runner = runner(&scratch);
    let error = refusal(&runner, &SpecSource::file(scratch.path("absent.toml")));
    assert!(matches!(&error, Error::Read { path, .. } if path.ends_with("absent.toml")));
    let error = refusal(&runner, &SpecSource::text("x.toml", "\nbase.cluster.nods = 2"));
    assert!(matches!(error, Error::Spec(_)) && error.is_bad_input());
    assert!(error.to_string().contains("x.toml:2"), "{error}");
    let error = refusal(&runner, &SpecSource::text("m.json", "{}"));
    assert!(matches!(error, Error::InvalidManifest { .. }));

    scratch.write("t.csv", TRACE);
    let results = runner.run(&spec(&scratch)).unwrap();
    let mine = scratch.write("mine/report.html", "mine");
    let error = results.write(scratch.path("mine")).unwrap_err();
    assert!(matches!(error, Error::File(FileError::Foreign(path)) if path == mine));
    assert!(matches!(results.write(scratch.path("results/store")), Err(Error::OutputIsStore(_))));
    results.write(scratch.path("out")).unwrap();
    let other = runner.open(&SpecSource::text(scratch.path("other.toml"), "")).unwrap();
    assert!(matches!(other.check_output(scratch.path("out")), Err(Error::OutputOfOtherSpec(_))));

    let manifest = scratch.read_text("out/manifest.json");
    let digest = crate::manifest(&scratch, "out")["runs"][0]["digest"].to_string();
    let forged = manifest.replace(&digest, &format!("\"{}\"", "0".repeat(64)));
    let error = refusal(&runner, &SpecSource::text(scratch.path("m.json"), forged));
    assert!(matches!(&error, Error::Digests(runs) if runs.len() == 1) && !error.is_bad_input());

    let runner = runner.with_store(scratch.path("empty"));
    let later = manifest.replace("\"policy.fifo\": ", "\"policy.fifo\": 9");
    let error = refusal(&runner, &SpecSource::text(scratch.path("m.json"), later));
    assert!(matches!(error, Error::ModelVersion { model, .. } if model == "policy.fifo"));
    let manifest = SpecSource::text(scratch.path("m.json"), manifest);
    scratch.write("t.csv", TRACE.replace("100", "101"));
    assert!(
        matches!(refusal(&runner, &manifest), Error::InputChanged { name, .. } if name == "t.csv")
    );
    fs::remove_file(scratch.path("t.csv")).unwrap();
    assert!(matches!(refusal(&runner, &manifest), Error::InputMissing { .. }));
}
