//! A file past a limit is refused before it can fill 4 GiB.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::{Ran, Scratch};

const HEADER: &str = "job_id,submit_s,duration_s,gpus\n";
const SACCT_HEADER: &str = "JobID|Submit|ElapsedRaw|AllocTRES|SubmitLine\n";
const MB: usize = 1_000_000;

fn gzipped(text: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    let output = Command::new("gzip").arg("-c").arg(scratch.write("text", text)).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

/// Gzip members can follow each other, so a huge text takes no time to pack.
fn packed(head: &str, piece: &str, times: usize, tail: &str) -> Vec<u8> {
    [gzipped(head), gzipped(piece).repeat(times), gzipped(tail)].concat()
}

fn capped_trace(scratch: &Scratch, file: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.args(["--as=4294967296", env!("CARGO_BIN_EXE_gpusweep"), "trace", file]);
    command.current_dir(scratch.root());
    command
}

#[track_caller]
fn refused(content: Vec<u8>) -> Ran {
    let scratch = Scratch::new();
    scratch.write("trace.gz", content);
    Ran::from(capped_trace(&scratch, "trace.gz").output().unwrap()).exits(2)
}

#[test]
fn an_unclosed_quote_takes_in_no_more_than_a_row_may_hold() {
    let head = format!("{HEADER}a,0,1,1\n\"b,0,1,1\n");
    let row = format!("{},0,1,1\n", "c".repeat(193));
    refused(packed(&head, &row.repeat(MB / row.len()), 5000, ""))
        .says("row 3: a quote opens here and is not closed")
        .says("16 MB");
}

#[test]
fn an_endless_json_string() {
    refused(packed("[{\"jobid\": \"", &"x".repeat(MB), 5000, "")).says("limit of 16 MB");
}

#[test]
fn an_endless_row() {
    for (head, piece) in [(HEADER, ","), (SACCT_HEADER, "|")] {
        refused(packed(head, &piece.repeat(MB), 5000, "")).says("row 2: ").says("limit of 16 MB");
    }
}

#[test]
fn endless_free_text() {
    let head = format!("{SACCT_HEADER}1|2025-09-01T08:00:00|60|gres/gpu=1|sbatch --wrap=\n");
    refused(packed(&head, &"x\n".repeat(MB), 2500, "")).says("row 2: ").says("cells or lines");
}

#[test]
fn ids_of_a_megabyte() {
    let row = format!("{},0,1,1\n", "x".repeat(MB));
    refused(packed(HEADER, &row, 5120, "")).says("row 2: the job's id is longer than the limit");
}

#[test]
fn fifty_million_and_one_jobs() {
    let rows = "0,1,1\n".repeat(MB);
    refused(packed("submit_s,duration_s,gpus\n", &rows, 50, "0,1,1")).says("limit of 50 million");
}

#[test]
fn a_large_trace_is_read_whole_from_a_file_and_from_a_pipe() {
    let scratch = Scratch::new();
    let content = packed(HEADER, &"\n".repeat(MB), 2, "a,0,7,1\n");
    scratch.write("trace.gz", &content);
    Ran::from(capped_trace(&scratch, "trace.gz").output().unwrap()).prints("GPU-seconds   7");

    let mut command = capped_trace(&scratch, "/dev/stdin");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&content).unwrap();
    Ran::from(child.wait_with_output().unwrap()).prints("GPU-seconds   7");
}
