//! What is ambiguous or broken gets a message with its row and its cause.

use crate::samples::{HELIOS, MURI, OPENB, PHILLY, SWF};
use crate::{Folder, gzipped};

const HEADER: &str = "job_id,submit_s,duration_s,gpus\n";

#[test]
fn a_bad_row_is_named_with_its_rule() {
    for (row, cause) in [
        ("b,0,NaN,1", "`NaN` in column `duration_s` is not a finite number"),
        ("b,inf,1,1", "not a finite number"),
        ("b,0,1e999,1", "not a finite number"),
        ("b,-1,1,1", "`-1` in column `submit_s` is negative"),
        ("b,0,-5,1", "negative"),
        ("b,0,5,-1", "negative"),
        ("b,0,5,1.5", "not a whole number"),
        ("b,0,,1", "column `duration_s` is empty"),
        ("b,0,ten,1", "not a number"),
        ("b,1756713600000,5,1", "another unit"),
        ("b,0,1e10,1", "over the limit"),
        ("b,0,5,99999999999", "over the limit"),
        ("b,0,1,5,1", "decimal comma"),
        ("b,0,\"1,5\",1", "decimal comma"),
        ("b,0,5", "cut off"),
        ("\"b,0,5,1\nc,0,5,1", "quote"),
        ("\"b,0,5,1\n\"c,0,5,1", "quote"),
        ("Total,0,5,1", "totals"),
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            let trace =
                format!("A title\n{HEADER}a,0,1,1\n\n{row}\nz,0,1,1\n").replace('\n', line_end);
            Folder::with(trace).refuses("", &["trace, row 5: ", cause]);
        }
    }
}

#[test]
fn rows_are_counted_across_quoted_line_ends_and_far_into_a_file() {
    let many = "a,0,1,1\r\n".repeat(50_000);
    let trace = format!("{HEADER}\"two\nlines\",0,1,1\n{many}b,0,x,1");
    Folder::with(trace).refuses("", &["row 50004: "]);
}

#[test]
fn an_unproven_decimal_mark_is_ambiguous() {
    for numbers in ["1,234", "1.234", "1,5;1\n0;2.5"] {
        let trace = format!("submit_s;duration_s;gpus\n0;{numbers};1\n");
        Folder::with(trace).refuses("", &["row ", "ambiguous", "workload.decimal_mark"]);
    }
}

#[test]
fn doubtful_dates_are_refused() {
    let with_date = |date| Folder::with(HELIOS.replacen("2020-06-10 18:00:00", date, 1));
    with_date("10/06/2020 18:00:00").refuses("", &["row 4", "day or the month"]);
    with_date("10-06-20 18:00:00").refuses("", &["row 4", "day or the month"]);
    with_date("2020-06-31 18:00:00").refuses("", &["row 4", "not a date"]);
    with_date("43992.75").refuses("", &["row 4", "not a date"]);
    with_date("2020-06-10 18:00:00+08:00").refuses("", &["row 4", "UTC offset"]);
}

#[test]
fn a_file_that_is_cut_off_is_refused() {
    Folder::with(&MURI[..MURI.len() - 9]).refuses("", &["row 4", "cut off"]);
    Folder::with(&SWF[..SWF.len() - 9]).refuses("", &["row 7", "cut off"]);
    Folder::with(&PHILLY[..PHILLY.len() - 9]).refuses("", &["row 11", "cut off"]);
    let packed = gzipped(MURI);
    Folder::with(&packed[..packed.len() - 12]).refuses("", &["cut off"]);
}

#[test]
fn a_file_that_is_no_trace_is_refused() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";
    Folder::with(pointer).refuses("", &["row 1", "Git LFS"]);
    Folder::with(" \n").refuses("", &["empty"]);
    Folder::with(HEADER).refuses("", &["no jobs"]);
    Folder::with(b"PK\x03\x04\0\0").refuses("", &["not a text file"]);
    Folder::with("a,b,c\n1,2,3\n")
        .refuses("", &["row 1", "no known trace format", "workload.columns"]);
    Folder::new().and("trace/inner", "").refuses("", &["cannot be read"]);
    Folder::with(format!("{HEADER}{}", "x".repeat(17 << 20))).refuses("", &["row 2", "16 MB"]);
}

#[test]
fn a_header_that_falls_short_says_how() {
    Folder::with("job_id,submit_s,duraton_s,gpus\n1,0,1,1\n")
        .refuses("", &["`gpusweep`", "is `duraton_s` meant to be `duration_s`?"]);
    Folder::with("name,cpu_milli,num_gpu,gpu_milli\np,1,1,1000\n")
        .refuses("", &["`openb`", "lacks `creation_time`"]);
    Folder::with("submit_s,duration_s,gpus,GPUs\n0,1,1,2\n").refuses("", &["two columns"]);
    Folder::with(format!("a,0,1,1\n{HEADER}z,0,1,1\n")).refuses("", &["row 1", "above the header"]);
}

#[test]
fn milliseconds_are_never_taken_for_seconds() {
    Folder::with(MURI).refuses("format=tiresias", &["`iteration_time`"]);
    Folder::with(MURI.replace("iterations", "steps")).refuses("", &["`muri`", "`iterations`"]);
}

#[test]
fn contradictions_within_a_row_are_refused() {
    let with =
        |column, cell| Folder::with(format!("submit_s,duration_s,gpus,{column}\n0,1,2,{cell}\n"));
    with("min_gpus", "3").refuses("", &["row 2", "between 1 and 2"]);
    with("priority", "7").refuses("", &["row 2", "0 (guaranteed)"]);
    Folder::with(OPENB.replace("900,150", "140,150"))
        .refuses("", &["row 2", "before the job's start"]);
    Folder::with(b"submit_s,duration_s,gpus,user\n0,1,1,Jos\xe9\n")
        .refuses("", &["row 2", "UTF-8"]);
}

#[test]
fn a_trace_of_skipped_rows_can_be_described_but_not_replayed() {
    let folder = Folder::with(format!("{HEADER}a,0,1,0\n"));
    folder.refuses("", &["no job is left", "1 CPU-only"]);
    assert_eq!(folder.summary("").jobs, 0);
}

#[test]
fn a_missing_file_says_where_it_was_sought() {
    let folder = Folder::new();
    let error = folder.try_point("trace=muri/trace2.csv", Default::default()).unwrap_err();
    assert_eq!(error.keys, ["workload.trace"]);
    for place in ["muri/trace2.csv", "data/muri/trace2.csv"] {
        assert!(error.message.contains(folder.0.path().join(place).to_str().unwrap()), "{error}");
    }
    assert!(error.message.contains("`gpusweep fetch muri`"), "{error}");
}
