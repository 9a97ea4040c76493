//! `sacct` exports as sites really make them.

use gpusweep_sim::random::Stream;

use crate::samples::SACCT;
use crate::{Folder, skipped};

/// Writes out `@8:00` as that time of one day.
fn export(text: &str) -> Folder {
    let mut pieces = text.split('@');
    let mut export = pieces.next().unwrap().to_owned();
    for piece in pieces {
        export += &format!("2025-09-01T0{}:00{}", &piece[..4], &piece[4..]);
    }
    Folder::with(export)
}

#[track_caller]
fn check(text: &str, jobs: &[&str], skips: &str) {
    let folder = export(text);
    assert_eq!(folder.jobs(""), jobs, "{text}");
    assert_eq!(skipped(&folder.summary("")), skips, "{text}");
}

#[test]
fn counts_each_job_and_each_gpu_once() {
    let jobs = [
        "101 0 3600 2 user=ana queue=gpu requested=7200",
        "102_4 600 60 4 user=ben queue=gpu requested=31536000",
        "103+0 3600 500 1 user=ben queue=long requested=3600",
    ];
    let skips = "1 job step, 1 CPU-only, 2 never started, 1 zero length";
    let (header, rows) = SACCT.split_once('\n').unwrap();
    for delimiter in ["|", ";", "\t", ",", "^|^", "||", "~", "<SEP>", " | "] {
        for line_end in ["\n".to_owned(), format!("{delimiter}\n")] {
            let dressed = |text: &str| text.replace('|', delimiter).replace('\n', &line_end);
            check(&dressed(SACCT), &jobs, skips);
            if delimiter != "<SEP>" {
                check(&dressed(rows), &jobs, skips);
            }
        }
    }
    let fields = format!("sacct.fields={},NodeList%30", header.replace('|', ","));
    assert_eq!(Folder::with(rows.replace('\n', "|n1\n")).jobs(&fields), jobs);
    let warnings = Folder::with(SACCT).point("trace=trace").warnings;
    assert!(warnings.iter().any(|warning| warning.contains("still running")), "{warnings:?}");
}

#[test]
fn the_advised_fields_need_no_header() {
    let row = "1|ana|gpu|FAILED|@8:00|@8:00|@8:00|@8:01|60|2|gres/gpu=1\n";
    check(row, &["1 0 60 1 user=ana queue=gpu requested=120"], "");
}

/// Any order of fields, with any text in the free ones, gives the right jobs or is refused. It is
/// never refused if the id comes first and the free text last.
#[test]
fn free_text_may_hold_anything_in_any_place() {
    #[rustfmt::skip]
    const WORDS: [&str; 14] =
        ["a", "|", "|", "\n", "\n", "\"", "#", " ", "Total", "x=1", "COMPLETED", "-", ",", "\r\n"];
    let mut random = Stream::new(1, "free text");
    let mut read = 0;
    for _ in 0..1500 {
        let mut fields = vec!["JobID", "User", "Submit", "ElapsedRaw", "State", "AllocTRES"];
        fields.extend(&["JobName", "SubmitLine", "Comment"][..=random.below(3)]);
        for last in 1..fields.len() {
            fields.swap(last, random.below(last + 1));
        }
        let line_end = ["\n", "|\n"][random.below(2)];
        let mut text = fields.join("|") + line_end;
        for job in 1..=3 {
            let mut cell = |field: &&str| match *field {
                "JobID" => format!("10{job}"),
                "User" => "ana".to_owned(),
                "Submit" => format!("@8:0{job}"),
                "ElapsedRaw" => "600".to_owned(),
                "State" => "FAILED".to_owned(),
                "AllocTRES" => format!("cpu=4,gres/gpu={job}"),
                _ => (0..random.below(5)).map(|_| WORDS[random.below(WORDS.len())]).collect(),
            };
            text += &(fields.iter().map(&mut cell).collect::<Vec<_>>().join("|") + line_end);
        }
        let folder = export(&text);
        match folder.try_point("trace=trace", Default::default()) {
            Ok(point) => {
                let jobs =
                    ["101 0 600 1 user=ana", "102 60 600 2 user=ana", "103 120 600 3 user=ana"];
                assert_eq!(crate::lines(&point.workload), jobs, "{text}");
                assert_eq!(folder.summary("").statuses["failed"], 3, "{text}");
                read += 1;
            }
            Err(error) => {
                let is_read = |field: &&str| !["JobName", "SubmitLine", "Comment"].contains(field);
                let is_plain = fields[0] == "JobID" && fields[..6].iter().all(is_read);
                assert!(!is_plain, "{text}\n{error}");
            }
        }
    }
    assert!(read > 1000, "{read}");
}

#[test]
fn a_cell_that_could_be_either_of_two_is_refused() {
    let header = "JobID|JobName|User|SubmitLine|Submit|ElapsedRaw|AllocTRES";
    let with = |cells: &str| format!("{header}\n1|{cells}|@8:00|60|gres/gpu=1\n");
    check(&with("a|ana|srun ls | wc"), &["1 0 60 1 user=ana"], "");
    export(&with("a|b|ana|run.sh")).refuses("", &["row 2", "`user`", "--delimiter"]);
}

#[test]
fn a_row_that_looks_whole_without_one_of_its_lines_is_not_read_so() {
    let first = "User|JobName|JobID|Submit|ElapsedRaw|AllocTRES|Comment\n\
        ana|\n|x|1|@8:00|60|gres/gpu=1|\n";
    check(first, &["1 0 60 1 user=ana"], "");
    for (fields, rows) in [
        ("JobID|Submit|AllocTRES|SubmitLine|ElapsedRaw", "1|@8:00|gres/gpu=1|a|\n#|60"),
        (
            "JobID|Submit|ElapsedRaw|AllocTRES|JobName|State|Comment|",
            "1|@8:00|6|cpu=1|||FAILED|\n|",
        ),
        (
            "JobName|JobID|Submit|ElapsedRaw|SubmitLine|AllocTRES",
            "a|1|@8:00|60||\nb|gres/gpu=1\nc|2|@8:00|60|d\n|gres/gpu=1",
        ),
    ] {
        export(&format!("{fields}\n{rows}\n")).refuses("", &["either of two", "--delimiter"]);
    }
}

#[test]
fn a_damaged_row_never_passes_for_free_text() {
    let header = "JobID|Submit|ElapsedRaw|AllocTRES|SubmitLine";
    let with = |line: &str| {
        export(&format!("{header}\n1|@8:00|60|gres/gpu=1|a\n{line}\n3|@8:00|60|gres/gpu=1|c\n"))
    };
    with("2|2025-09-0").refuses("", &["row 3", "cut off"]);
    with("2|soon|60|gres/gpu=1|b").refuses("", &["row 3", "`soon`"]);
    with("60|gres/gpu=1|b").refuses("", &["row 3", "cut off"]);
    with("2|@8:00|60|gres/gpu=1|b4|@8:00|60|gres/gpu=1|d").refuses("", &["row 3", "run together"]);
    export("JobID|JobName|Submit|ElapsedRaw|AllocTRES\n1|a\n2|b|@8:00|60|gres/gpu=1\n")
        .refuses("", &["row 2", "cut off"]);
    export("JobID|JobName|Submit|ElapsedRaw|AllocTRES\n1|a|@8:00|60|gres/gpu=1\nstray\n")
        .refuses("", &["row 3", "neither a job"]);
}

#[test]
fn of_two_copies_the_one_that_ended_is_kept() {
    let header = "JobID|State|Submit|Start|End|ElapsedRaw|AllocTRES\n";
    let running = "1|RUNNING|@8:00|@8:00|Unknown|60|gres/gpu=1\n";
    let ended = "1|COMPLETED|@8:00|@8:00|@8:10|600|gres/gpu=1\n";
    for rows in [[running, ended], [ended, running]] {
        let text = format!("{header}{}", rows.concat());
        check(&text, &["1 0 600 1"], "1 duplicate");
        let warnings = export(&text).point("trace=trace").warnings;
        assert!(!warnings.concat().contains("still running"), "{warnings:?}");
    }
    let truncated = "1|RUNNING|@8:00|@8:00|@8:04|240|gres/gpu=1\n\
        1|COMPLETED|@8:00|@8:04|@8:10|360|gres/gpu=1\n";
    check(&format!("{header}{truncated}"), &["1 0 600 1"], "1 duplicate");
}

#[test]
fn another_submission_or_cluster_is_another_run() {
    let text = "Cluster|JobID|State|Submit|ElapsedRaw|AllocTRES\n\
        east|1|REQUEUED|@8:00|60|gres/gpu=1\n\
        east|1|COMPLETED|@8:02|90|gres/gpu=1\n\
        west|1|COMPLETED|@8:02|30|gres/gpu=2\n\
        north|1|REVOKED|@8:02|5|\n";
    check(text, &["1 0 60 1", "1 120 90 1", "1 120 30 2"], "1 never started");
}

#[test]
fn joined_exports_may_have_other_fields() {
    let text = "JobID|Submit|ElapsedRaw|AllocTRES\n1|@8:00|60|gres/gpu=1\n\
        \u{feff}AllocTRES|Elapsed|JobID|Submit\ngres/gpu=2|00:02:00|2|@8:01\n";
    check(text, &["1 0 60 1", "2 60 120 2"], "1 repeated header");
}

#[test]
fn gpus_are_found_in_every_kind_of_list() {
    for (fields, cells, gpus) in [
        ("AllocTRES", "gres/gpu=1K,node=128", 1024),
        ("AllocTRES", "gres/mps=50,node=1", 1),
        ("AllocTRES", "gres/shard:a100=8,gres/shard=8,node=2", 2),
        ("AllocTRES|NNodes", "gres/shard=8|4", 4),
        ("AllocTRES", "gres/gpu=3,gres/shard=8,node=1", 3),
        ("AllocGRES", "gpu:v100:2(IDX:0,1),gpu:k80,mic:4", 3),
        ("AllocGRES", "7696487:2", 2),
        ("AllocGRES|AllocTRES", "gpu:2|cpu=1,gres/gpu=2", 2),
        ("AllocGRES|ReqTRES", "gpu:4|cpu=1,gres/gpu=1", 4),
        ("AllocTRES|ReqTRES", "gres/gpu=4|gres/gpu=1", 4),
        ("ReqTRES", "gres/gpu=1", 1),
    ] {
        let text = format!("JobID|Submit|ElapsedRaw|{fields}\n1|@8:00|60|{cells}\n");
        check(&text, &[&format!("1 0 60 {gpus}")], "");
    }
}

#[test]
fn an_arrival_lies_between_submission_and_start() {
    let text = "JobID|Submit|Eligible|Start|ElapsedRaw|AllocTRES\n\
        1|@8:00|Unknown|@8:30|60|gres/gpu=1\n\
        2|@8:01|@7:00|@8:30|60|gres/gpu=1\n\
        3|@8:00|@9:00|@8:30|60|gres/gpu=1\n\
        4|@8:00|@8:10|@8:30|60|gres/gpu=1\n";
    check(text, &["1 0 60 1", "2 60 60 1", "4 600 60 1", "3 1800 60 1"], "");
}

#[test]
fn suspension_is_taken_off_once() {
    let header = "JobID|Submit|Start|End|Suspended|Elapsed|AllocTRES";
    let with = |cells: &str| format!("{header}\n1|@8:00|@8:00|@9:00|{cells}|gres/gpu=1\n");
    for cells in ["00:20:00|00:40:00", "20:00|", "00:20:00|INVALID"] {
        check(&with(cells), &["1 0 2400 1"], "");
    }
    export(&with("02:00:00|")).refuses("", &["row 2", "`suspended`"]);
}

#[test]
fn no_limit_is_a_year_unless_the_export_has_no_limits() {
    let with = |limit| {
        format!("JobID|Submit|ElapsedRaw|Timelimit|AllocTRES\n1|@8:00|9|{limit}|gres/gpu=1\n")
    };
    for limit in ["UNLIMITED", "Partition_Limit"] {
        check(&with(limit), &["1 0 9 1 requested=31536000"], "");
    }
    check(&with(""), &["1 0 9 1"], "");
    check(&with("30:00"), &["1 0 9 1 requested=1800"], "");
}

#[test]
fn step_zero_is_told_from_an_id_saved_as_a_decimal() {
    let with = |rows: [&str; 2]| {
        let [first, second] = rows;
        format!(
            "JobID|Submit|User|ElapsedRaw|AllocTRES\n{first}|60|gres/gpu=1\n{second}|60|gres/gpu=1\n"
        )
    };
    let one = ["7 0 60 1 user=ana"];
    check(&with(["7|@8:00|ana", "7.0|@8:01|ana"]), &one, "1 job step");
    check(&with(["7.0|@8:01|ana", "7|@8:00|ana"]), &one, "1 job step");
    check(&with(["7.0|@8:00|ana", "7.0|@8:01|"]), &one, "1 job step");
    check(&with(["7|@8:00|ana", "8.0|@8:01|ben"]), &[one[0], "8 60 60 1 user=ben"], "");
}

#[test]
fn a_shortened_list_of_pending_tasks_is_no_step() {
    let text = "JobID|State|Submit|ElapsedRaw|AllocTRES|WCKey\n\
        7_[1,3,...]|PENDING|@8:00|0||\n\
        7_0|FAILED|@8:00|60|gres/gpu=1|a|b\n";
    check(text, &["7_0 0 60 1"], "1 never started");
}

#[test]
fn times_may_be_seconds_but_not_days() {
    let epoch = "JobID|Submit|Start|End|AllocGRES\n1|1756713600|1756713610|1756713700|gpu:v100:2\n";
    check(epoch, &["1 1756713600 90 2"], "");
    for submit in ["6 Jun 2012", "08:00:00", "Mon 08:00", "45901"] {
        export(&format!("JobID|Submit|ElapsedRaw|AllocTRES\n1|{submit}|60|gres/gpu=1\n"))
            .refuses("", &["row 2", "SLURM_TIME_FORMAT"]);
    }
}

#[test]
fn other_output_is_refused_with_the_right_export() {
    for (text, cause) in [
        ("JobID|State|Elapsed\n1|COMPLETED|00:00:01\n", "lacks `Submit`"),
        ("   User JobID\n------- -----\n    ana 1\n", "aligned"),
        ("{\"meta\": {\"Slurm\": {}}, \"jobs\": []}", "--json"),
        ("%YAML 1.1\n---\njobs:\n- job_id: 1\n", "--yaml"),
        ("1|ana|gres/gpu=1\n", "workload.sacct.fields"),
    ] {
        export(text).refuses("", &["row 1", cause, "--duplicates", "--format="]);
    }
}

#[test]
fn a_field_list_settles_the_format() {
    let folder = export("1|a|b|FAILED|1756713600|1756713660|c|d|1756713600|gres/gpu=1\n");
    let fields = "sacct.fields=JobID,Group,Account,State,Start,End,QOS,Cluster,Submit,AllocTRES";
    assert_eq!(folder.jobs(fields), ["1 1756713600 60 1"]);
}

#[test]
fn users_and_queues_may_come_from_other_fields() {
    let folder = export(
        "JobID|User|Account|QOS|Comment|Submit|ElapsedRaw|AllocTRES\n1|ana|lab|high||@8:00|60|gres/gpu=1\n",
    );
    let set = "columns.user=Account; columns.queue=qos";
    assert_eq!(folder.jobs(set), ["1 0 60 1 user=lab queue=high"]);
    assert_eq!(folder.jobs("format=sacct; columns.user="), ["1 0 60 1"]);
    let identity = folder.point(&format!("trace=trace; {set}")).identity;
    assert!(identity.contains(&"workload.columns.user=account".to_owned()), "{identity:?}");
    folder.refuses("columns.user=Acount", &["`account`"]);
    folder.refuses("columns.user=Comment", &["free text"]);
    folder.refuses("format=sacct; units.time=ms", &["`workload.units.time` does not apply"]);
}

#[test]
fn a_complete_log_has_no_stragglers() {
    let mut text = "JobID|Submit|ElapsedRaw|AllocTRES\n".to_owned();
    for hour in 0..240 {
        let (day, hour_of_day) = (1 + hour / 24, hour % 24);
        text += &format!("{hour}|2025-09-{day:02}T{hour_of_day:02}:00:00|200000|gres/gpu=1\n");
    }
    assert_eq!(export(&text).summary("").stragglers, None);
}
