//! Records the commit that the program was built from, for the provenance of stored runs.

use std::fs;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=experiments");
    let commit = packaged_commit().or_else(checkout_commit).unwrap_or_default();
    println!("cargo::rustc-env=GPUSWEEP_COMMIT={commit}");
}

/// `cargo package` notes the commit in this file.
fn packaged_commit() -> Option<String> {
    let info = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    let commit = info.split_once("\"sha1\"")?.1.split('"').nth(1)?;
    Some(marked(commit, info.contains("\"dirty\": true")))
}

fn checkout_commit() -> Option<String> {
    // A copy inside someone else's repository must not take that repository's commit.
    if git(&["rev-parse", "--show-prefix"])? != "crates/gpusweep/" {
        return None;
    }
    // Watching the sources and not HEAD means that a commit alone rebuilds nothing. The commit
    // recorded is then an earlier one with the same code.
    for folder in fs::read_dir("..").ok()?.flatten().map(|entry| entry.path().join("src")) {
        if folder.is_dir() {
            println!("cargo::rerun-if-changed={}", folder.display());
        }
    }
    let changes = git(&["--no-optional-locks", "status", "--porcelain", "--", ".."])?;
    Some(marked(&git(&["rev-parse", "HEAD"])?, !changes.is_empty()))
}

fn marked(commit: &str, is_dirty: bool) -> String {
    format!("{commit}{}", if is_dirty { "-dirty" } else { "" })
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok().filter(|o| o.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
