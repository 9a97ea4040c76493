//! Stores that cannot be written.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::*;

const BINARY: &str = env!("CARGO_BIN_EXE_gpusweep");
/// Writes past 16 KiB then fail as they do over a quota. Unlike a small disk, this needs no root.
const LITTLE_ROOM: &str = "ulimit -f 32";

/// Runs the binary from a shell that has first run `setup`.
pub fn after(scratch: &Scratch, setup: &str, args: &[&str]) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{setup}; exec \"$@\""), "sh", BINARY]).args(args);
    shell.current_dir(scratch.root()).output().unwrap().into()
}

fn partly_swept() -> (Scratch, u64) {
    let scratch = unswept();
    let shard = |shard| simulated(&scratch.ok(&["run", "grid.toml", "--json", "--shard", shard]));
    let stored = shard("0/4") + shard("1/4");
    (scratch, stored)
}

#[test]
fn running_out_of_room_leaves_the_store_and_the_output_as_they_were() {
    let (scratch, stored) = partly_swept();
    scratch.ok(&["run", "grid.toml", "--shard", "2/4", "--store", "other"]);
    let before = files(&scratch.path(STORE));
    for args in [&["run", "grid.toml"][..], &["gc"], &["merge", "other"]] {
        after(&scratch, LITTLE_ROOM, args).exits(1).says(STORE).says("Free some space");
        assert_same(&files(&scratch.path(STORE)), &before);
    }
    assert_eq!(simulated(&finish(&scratch)), RUNS - stored);

    after(&scratch, LITTLE_ROOM, &["run", "grid.toml"]).exits(1).says(OUT);
    assert_same(&files(&scratch.path(OUT)), &CLEAN.output);
}

#[test]
fn a_limit_on_file_size_leaves_no_half_of_an_experiment() {
    let scratch = Scratch::new();
    after(&scratch, "ulimit -f 1", &["init", "muri-sigcomm22"]).exits(1).says("File too large");
    scratch.ok(&["init", "muri-sigcomm22"]);
}

#[test]
fn a_run_too_large_for_memory_fails_with_a_message() {
    let scratch = Scratch::new();
    scratch.write("e.toml", "grid.workload.jobs = [10, 50000000]");
    let args = ["run", "e.toml", "--threads", "2", "--json"];
    let ran = after(&scratch, "export RUST_BACKTRACE=1; ulimit -v 4194304", &args).exits(1);
    assert!(!ran.stderr.contains("backtrace"), "{}", ran.stderr);
    assert_eq!(simulated(&ran.says("not enough memory")), 1);
}

#[test]
fn a_figure_that_cannot_be_written_leaves_the_previous_output_whole() {
    let (scratch, _) = swept();
    finish(&scratch);
    let run = unprivileged(&scratch);
    set_mode(&scratch.path(&format!("{OUT}/figures")), 0o555);
    let other = ["run", "grid.toml", "--set", "seed=[1, 2]", "--set", "output.jobs=false"];
    run(&other).exits(1).says("figures/overview").says("Permission denied");
    assert_same(&files(&scratch.path(OUT)), &CLEAN.output);

    set_mode(&scratch.path(&format!("{OUT}/figures")), 0o777);
    run(&other).exits(0);
    assert!(!scratch.path(&format!("{OUT}/jobs.parquet")).exists());
}

#[test]
#[ignore = "needs Linux user namespaces"]
fn a_really_full_disk_keeps_what_was_stored() {
    let (scratch, stored) = partly_swept();
    // The mount is private to this shell and ends with it.
    let script = r#"
        mv results/store saved
        mkdir results/store
        mount -t tmpfs -o size=$(($(du -sk saved | cut -f1) + 16))k tmpfs results/store
        cp saved/* results/store
        "$0" run grid.toml || echo "run: $?"
        "$0" gc || echo "gc: $?"
        cp -r results/store survived"#;
    let mut shell = Command::new("unshare");
    shell
        .args(["--map-root-user", "--mount", "sh", "-ec", script, BINARY])
        .current_dir(scratch.root());
    let ran = Ran::from(shell.output().unwrap()).exits(0).prints("run: 1").prints("gc: 1");
    ran.says(&format!("{STORE}: No space left on device")).says("Free some space");

    assert_same(&files(&scratch.path("survived")), &files(&scratch.path("saved")));
    fs::rename(scratch.path("survived"), scratch.path(STORE)).unwrap();
    assert_eq!(simulated(&finish(&scratch)), RUNS - stored);
}

/// Runs the binary as someone whom permissions bind, which they do not root.
pub fn unprivileged(scratch: &Scratch) -> impl Fn(&[&str]) -> Ran {
    const NOBODY: u32 = 65534;
    let is_root = rustix::process::geteuid().is_root();
    if is_root {
        // The build folder may be closed to others. Another process copies the binary, as a file
        // that one of our threads has open for writing cannot be executed.
        let mut shell = Command::new("sh");
        shell.args(["-ec", "cp \"$0\" gpusweep; chmod -R a+rwX .", BINARY]);
        assert!(shell.current_dir(scratch.root()).status().unwrap().success());
    }
    move |args| {
        let mut command = scratch.command(args);
        if is_root {
            command = Command::new(scratch.path("gpusweep"));
            command.args(args).current_dir(scratch.root()).uid(NOBODY).gid(NOBODY);
        }
        command.output().unwrap().into()
    }
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_read_only_store_serves_what_it_has_and_says_how_to_go_on() {
    let (scratch, pack) = swept();
    scratch.write(&format!("{STORE}/copy.pack"), scratch.read(&pack));
    let run = unprivileged(&scratch);
    set_mode(&scratch.path(STORE), 0o555);

    assert_eq!(simulated(&run(&["run", "grid.toml", "--json"]).exits(0)), 0);
    run(&["verify"]).exits(0);
    for args in [&["run", "grid.toml", "--set", "seed=99"][..], &["gc"]] {
        run(args).exits(1).says(&format!("{STORE}: Permission denied")).says("--store");
    }
    assert_same(&files(&scratch.path(OUT)), &CLEAN.output);

    run(&["merge", STORE, "--store", "mine"]).exits(0);
    assert!(contents(&scratch.path("mine")) == CLEAN.contents);
    set_mode(&scratch.path(STORE), 0o755);
}

#[test]
fn a_pack_that_cannot_be_read_is_reported_and_kept() {
    let (scratch, pack) = swept();
    let run = unprivileged(&scratch);
    set_mode(&scratch.path(&pack), 0o000);
    let message = format!("{pack} cannot be read: Permission denied");
    run(&["verify"]).exits(1).says(&message);
    assert_eq!(simulated(&run(&["run", "grid.toml", "--json"]).exits(0).says(&message)), RUNS);
    assert_same(&files(&scratch.path(OUT)), &CLEAN.output);
    run(&["gc"]).exits(0).says(&message);
    assert!(scratch.path(&pack).exists());
}
