//! Runs that panic, stall or never end, made by a policy registered as an outside crate's would be.

use std::io::Read;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use gpusweep::sim::config::Param;
use gpusweep::sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep::sim::{Registry, Round};
use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Ran, Scratch};
use crate::{column, counts, manifest, table, with_spec};

const ARGS: &str = "GPUSWEEP_TEST_ARGS";

static FAULT: Param<&str> =
    Param::choice("faulty.fault", &["panic", "idle", "hang"], "What goes wrong.");
static FAULTY: PolicyDef = PolicyDef::new("faulty", "Goes wrong.", |settings, _| {
    let fault = settings.get(&FAULT);
    Ok(PolicyPlan::new(move |_| Faulty(fault)).never_preempts())
})
.params(&[&FAULT.decl]);

struct Faulty(&'static str);

impl Policy for Faulty {
    fn schedule(&mut self, _: &mut Round) {
        assert!(self.0 != "panic", "my own bug");
        if self.0 == "hang" {
            fs::write("hanging", "").unwrap();
            thread::sleep(Duration::from_secs(600));
        }
    }
}

/// Checks that the policy is accepted. When [`extended`] starts it, this is a program's `main`.
#[test]
fn program_with_a_policy_of_its_own() {
    let mut registry = Registry::builtin();
    registry.add_policy(&FAULTY).unwrap();
    if let Ok(args) = env::var(ARGS) {
        let status = gpusweep::main_with_args(registry, args.split(' '));
        std::process::exit((0..=u8::MAX).find(|&n| ExitCode::from(n) == status).unwrap().into());
    }
}

fn extended(scratch: &Scratch, args: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "failures::program_with_a_policy_of_its_own", "--nocapture"]);
    command.env(ARGS, format!("gpusweep {args}")).env_remove("RUST_BACKTRACE");
    command.current_dir(scratch.root());
    command
}

fn run_extended(scratch: &Scratch, args: &str) -> Ran {
    let mut ran = Ran::from(extended(scratch, args).output().unwrap());
    // The test harness has printed its own opening.
    ran.stdout.drain(..ran.stdout.find('{').unwrap_or(0));
    ran
}

const MIXED: &str = "base.workload.jobs = 10\n[grid]\npolicy = ['fifo', 'faulty']\nseed = [1, 2]";

#[test]
fn a_run_that_panics_fails_alone_and_is_not_stored() {
    let scratch = with_spec(MIXED);
    let ran = run_extended(&scratch, "run --json").exits(1).says("my own bug");
    assert_eq!(counts(&ran.says("policy = faulty, seed = 2")), [4, 4, 0, 2, 2]);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "status"), ["ok", "ok", "failed", "failed"]);
    assert!(manifest(&scratch, "results/s")["runs"][3]["digest"].is_null());
    assert_eq!(counts(&run_extended(&scratch, "run --json").exits(1)), [4, 4, 2, 0, 2]);
}

#[test]
fn a_stalled_run_is_stored_and_warned_of_and_belongs_to_its_executable() {
    let scratch = with_spec(MIXED);
    for cached in [0, 4] {
        let ran = run_extended(&scratch, "run --json --set faulty.fault=idle").exits(0);
        assert_eq!(counts(&ran.says("warning: 2 runs stalled"))[2], cached);
    }
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "status"), ["ok", "ok", "stalled", "stalled"]);

    let program = blake3::hash(&fs::read(env::current_exe().unwrap()).unwrap()).to_string();
    let hashes = column(&runs, "hash");
    assert!(!scratch.ok(&["show", &hashes[0]]).stdout.contains(&program));
    scratch.ok(&["show", &hashes[2]]).prints(&program);
    run_extended(&scratch, "run results/s/manifest.json").exits(0);
    scratch
        .run(&["run", "results/s/manifest.json", "--store", "empty"])
        .exits(2)
        .says("executable");
}

#[test]
fn a_signal_ends_a_run_that_hangs_and_keeps_the_finished_ones() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        // The large runs are the more expensive, so they finish before the small one starts.
        let scratch = with_spec(
            "[[case]]\npolicy = 'faulty'\nfaulty.fault = 'hang'\nworkload.jobs = 1\n\
             [[case]]\ngrid.seed = [1, 2, 3]",
        );
        let mut command = extended(&scratch, "run --threads 1");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while !scratch.path("hanging").exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it hung");
            thread::sleep(Duration::from_millis(10));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        let mut said = String::new();
        child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status), "{said}");
        assert!(said.contains("3 of 4 new runs finished and stored. To resume"), "{said}");
        assert_eq!(run_extended(&scratch, "plan --json").json()["cached"], 3);
    }
}
