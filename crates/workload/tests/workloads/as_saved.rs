//! A file as people really save it gives the same jobs as the clean one.

use crate::samples::{self, ALL, PHILLY_CSV};
use crate::{Folder, gzipped, skipped};

type Change = (&'static str, fn(&str) -> Vec<u8>);

/// These suit every format.
const ENCODINGS: [Change; 7] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("blank lines", |text| format!("\n\n{}", text.replace('\n', "\n \n\n")).into()),
    ("no last line end", |text| text.trim_end_matches('\n').into()),
    ("two gzip members", |text| [gzipped(&text[..20]), gzipped(&text[20..])].concat()),
];

/// These suit a comma-separated table with a header.
const TABLES: [Change; 17] = [
    ("semicolons", |text| text.replace(',', ";").into()),
    ("tabs", |text| text.replace(',', "\t").into()),
    ("bars", |text| text.replace(',', "|").into()),
    ("decimal commas", |text| text.replace(',', ";").replace('.', ",").into()),
    ("spaces", |text| cells(text, |_, cell| format!("  {cell} "))),
    ("quotes", |text| cells(text, |_, cell| format!("\"{cell}\""))),
    ("spaces before quotes", |text| cells(text, |_, cell| format!(" \"{cell}\""))),
    ("header in words", |text| {
        cells(
            text,
            |row, cell| if row == 0 { cell.to_uppercase().replace('_', " ") } else { cell.into() },
        )
    }),
    ("8.0 for 8", |text| {
        cells(text, |_, cell| cell.parse::<u64>().map_or(cell.into(), |whole| format!("{whole}.0")))
    }),
    ("columns reversed", |text| rows(text, |row| row.rsplit(',').collect::<Vec<_>>().join(","))),
    ("trailing commas", |text| rows(text, |row| format!("{row},"))),
    ("empty rows", |text| rows(text, |row| format!("{row}\n,,,"))),
    ("index column", |text| rows(text, |row| format!(",{row}"))),
    ("title", |text| format!("Jobs, as \"exported\n,,,\nsep=,\n{text}").into()),
    ("comments", |text| format!("# {0}\n{text}# the end\n", text.lines().next().unwrap()).into()),
    ("commented header", |text| format!("# {text}").into()),
    ("rows reversed", |text| {
        let (header, body) = text.split_once('\n').unwrap();
        format!("{header}\n{}\n", body.lines().rev().collect::<Vec<_>>().join("\n")).into()
    }),
];

fn rows(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|row| change(row) + "\n").collect::<String>().into()
}

fn cells(text: &str, change: impl Fn(usize, &str) -> String) -> Vec<u8> {
    let row = |(index, row): (usize, &str)| {
        row.split(',').map(|cell| change(index, cell)).collect::<Vec<_>>().join(",") + "\n"
    };
    text.lines().enumerate().map(row).collect::<String>().into()
}

fn check(format: &str, clean: &str, changes: &[Change]) {
    let read = |trace: &[u8]| {
        let folder = samples::folder(trace);
        (folder.jobs(""), folder.summary(""), folder.point("trace=trace").workload.models.clone())
    };
    let expected = read(clean.as_bytes());
    for (name, change) in changes {
        println!("{format} with {name}");
        assert_eq!(read(&change(clean)), expected, "{format} with {name}");
    }
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    for (format, clean) in ALL {
        check(format, clean, &ENCODINGS);
    }
}

#[test]
fn the_dress_of_a_table_changes_nothing() {
    let has_header =
        |format| !["philly", "pai", "gavel", "swf", "sacct", "fleetsim"].contains(&format);
    for (format, clean) in ALL.into_iter().filter(|&(format, _)| has_header(format)) {
        check(format, clean, &TABLES);
    }
}

#[test]
fn dates_that_leave_no_doubt_are_read() {
    let expected = Folder::with(PHILLY_CSV).summary("");
    for pattern in [
        "2017-10-09T0H:00:00",
        "2017-10-09T0H:00:00.000Z",
        "2017-10-09 0H:00:00 UTC",
        "2017-10-09 0H:00:00 +0000",
        "2017/10/9 H:00",
        "2017-10-09 H:00:00 AM",
        "9 Oct 2017 0H:00:00",
        "\"October 9, 2017 H:00 AM\"",
    ] {
        let at = |hour| pattern.replace('H', hour);
        let trace = PHILLY_CSV.replace("2017-10-09 07:00:00", &at("7"));
        let trace = trace.replace("2017-10-09 06:00:00", &at("6"));
        assert_eq!(Folder::with(trace).summary(""), expected, "{pattern}");
    }
}

#[test]
fn thousands_are_read_once_the_decimal_mark_is_known() {
    let jobs = |number: &str, set| {
        Folder::with(format!("submit_s;duration_s;gpus\n0;{number};1\n")).jobs(set).concat()
    };
    assert_eq!(jobs("1,234", "decimal_mark=point"), "0 0 1234 1");
    assert_eq!(jobs("1,234", "decimal_mark=comma"), "0 0 1.234 1");
    assert_eq!(jobs("1.234.567,5", "decimal_mark=comma"), "0 0 1234567.5 1");
    assert_eq!(jobs("1 234.5", "decimal_mark=point"), "0 0 1234.5 1");
    assert_eq!(jobs("1,234;1\n0;0,5", ""), "0 0 1.234 11 0 0.5 1");
    assert_eq!(jobs("1.5e3", ""), "0 0 1500 1");
}

#[test]
fn rows_that_are_not_jobs_are_counted() {
    let trace = "submit_s,duration_s,gpus\n0,1,1\n#5,1,1\nSubmit_s,duration_s,gpus\n9,1,1\n";
    let summary = Folder::with(trace).summary("");
    assert_eq!((summary.jobs, &*skipped(&summary)), (2, "1 commented out, 1 repeated header"));
}

#[test]
fn a_missing_last_line_end_is_pointed_out() {
    let warnings = Folder::with("submit_s,gpus,duration_s\n0,1,12").point("trace=trace").warnings;
    assert_eq!(
        warnings,
        ["trace: the last row has no line end; check that the file is not cut off"]
    );
}
