//! Ctrl-C, and the SIGTERM of a time limit.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Too long to finish in any test. Being expensive, it starts first and holds one thread.
const LONG_CASE: &str = r#"
[[case]]
[[case]]
label = "long"
workload.jobs = 4_000_000

[[exclude]]
label = "long"
seed = { from = 2, to = 16 }

[[exclude]]
label = "long"
policy = ["fifo", "srtf"]
"#;

/// Returns how the process ended, and how long after the signal.
fn interrupt(mut running: Running, signal: Signal) -> (Ran, Duration) {
    let sent = Instant::now();
    kill_process(Pid::from_child(running.child()), signal).unwrap();
    let ran = running.wait().exits(128 + signal.as_raw());
    (ran.says("To resume, run the same command again"), sent.elapsed())
}

fn stored(scratch: &Scratch) -> u64 {
    Store::new(scratch.path(STORE)).verify().unwrap().runs as u64
}

#[test]
fn ctrl_c_ends_a_long_run_within_a_second_and_keeps_the_finished_ones() {
    // The machine may stall any one attempt, but a run that ignored the signal would be slow in all.
    let is_prompt = (0..3).any(|_| {
        let scratch = unswept();
        scratch.write("long.toml", format!("{SPEC}{LONG_CASE}"));
        let running = Running::start(scratch.command(&["run", "long.toml", "--threads", "2"]));
        wait_until(|| stored(&scratch) == RUNS);
        let (ran, delay) = interrupt(running, Signal::INT);
        ran.says("48 of 49 new runs finished and stored");
        assert_eq!(simulated(&finish(&scratch)), 0);
        delay < Duration::from_secs(1)
    });
    assert!(is_prompt);
}

#[test]
fn runs_that_no_timer_has_sealed_yet_survive_either_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let scratch = unswept();
        let args = ["run", "grid.toml", "--threads", "1", "--set", "seed={from=1,to=20000}"];
        let running = Running::start(scratch.command(&args));
        // A temporary file has bytes once its writer's buffer has filled.
        wait_until(|| temporaries(&scratch).any(|file| file.len() > 1000));
        let (ran, _) = interrupt(running, signal);

        let kept = stored(&scratch);
        assert!(kept > 0);
        ran.says(&format!("interrupted: {kept} of 60000 new runs"));
        assert_eq!(temporaries(&scratch).count(), 0);
        finish(&scratch);
    }
}
