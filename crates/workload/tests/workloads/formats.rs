//! What each format's columns mean.

use gpusweep_sim::Stages;

use crate::samples::{self, *};
use crate::{Folder, gzipped, skipped};

#[track_caller]
fn check(trace: &str, set: &str, jobs: &[&str], skips: &str) {
    let folder = samples::folder(trace).and("jobs.csv", PAI_JOBS);
    assert_eq!(folder.jobs(set), jobs);
    assert_eq!(skipped(&folder.summary(set)), skips);
}

#[test]
fn every_format_is_recognised_gzipped_or_not() {
    for (format, trace) in ALL {
        let (plain, packed) = (samples::folder(trace), samples::folder(gzipped(trace)));
        assert_eq!(plain.summary("").format, format);
        assert_eq!(packed.summary(""), plain.summary(""), "{format}");
    }
}

#[test]
fn own_format() {
    let jobs = [
        "a 10 1200.5 8 model=vgg19 user=ana queue=prod requested=3600 Guaranteed min=2 scale=3",
        "b 25 300 1 model=bert user=ben queue=dev requested=31536000 Opportunistic",
        "e 70 45 2 user=ana queue=dev requested=31536000",
    ];
    check(GPUSWEEP, "", &jobs, "1 CPU-only, 1 zero length");
}

#[test]
fn jobs_are_in_order_of_submission_then_of_rows() {
    let trace = "job_id,submit_s,duration_s,gpus\nz,5,1,1\nb,0,1,1\na,5,1,1\n";
    check(trace, "", &["b 0 1 1", "z 5 1 1", "a 5 1 1"], "");
}

#[test]
fn muri_keeps_its_iterations_and_stage_times() {
    let jobs = [
        "0 0 500 1 model=dqn Opportunistic",
        "1 1.5 10 3 model=a2c Guaranteed",
        "2 2.5 5 1 model=dqn Guaranteed",
    ];
    check(MURI, "", &jobs, "");
    let workload = Folder::with(MURI).point("trace=trace").workload;
    let model = workload.model(&workload.jobs[1]);
    assert_eq!((workload.jobs[1].iterations, model.iteration_ms), (40.0, 250.0));
    assert_eq!(model.stages, Some(Stages { load_ms: 0.5, gpu_ms: 8.0, network_ms: 0.25 }));
    assert_eq!(model.restart_s, 39.0);
    assert_eq!(workload.models.len(), 2, "jobs of one kind share a model");
}

#[test]
fn tiresias_is_in_seconds_and_ignores_iterations() {
    check(TIRESIAS, "", &["8 17 147 1 model=googlenet", "7 30 164 12 model=vgg19 scale=2"], "");
    let workload = Folder::with(TIRESIAS).point("trace=trace").workload;
    let known = |job| (workload.model(job).restart_s, workload.model(job).footprint.memory_percent);
    assert_eq!(workload.jobs.iter().map(known).collect::<Vec<_>>(), [(10.0, 100), (10.0, 60)]);
}

#[test]
fn numeric_times_stay_on_the_traces_clock() {
    check(ITP, "", &["5d-c3 900 604 16"], "");
    check(VENUS, "", &["36#0 5 172800 32"], "");
    check(FLEETSIM, "", &["76 5835 24 128 user=uH queue=vcv requested=30"], "");
}

#[test]
fn dates_become_seconds_from_the_first_submission() {
    check(PHILLY_CSV, "", &["0 0 10 1 queue=103959", "1 3600 66 2 queue=6214e9"], "");
    check(
        HELIOS,
        "",
        &["11 0 60 4 user=uA queue=vcA", "13 86400 30 1 user=uB queue=vcB"],
        "1 CPU-only",
    );
    assert_eq!(Folder::with(HELIOS).summary("").origin.unwrap(), "2020-06-09 18:00:00");
}

#[test]
fn philly_sums_its_attempts_and_counts_the_first_ones_gpus() {
    check(
        PHILLY,
        "",
        &["app_1 0 90 3 user=ce2f queue=ee9e8c"],
        "1 never started, 1 unknown duration",
    );
}

#[test]
fn acme_heeds_offsets_and_not_its_duration_column() {
    let jobs = ["x 0 8 64 user=u1 queue=Other", "y 2 5 8 user=u1 queue=Other"];
    check(ACME, "", &jobs, "1 never started");
}

#[test]
fn openb_runs_from_scheduling_to_deletion() {
    let skips = "1 CPU-only, 1 never started";
    check(OPENB, "", &["p0 100 750 1 queue=LS Guaranteed"], skips);
    check(&OPENB.replace("LS", "BE"), "", &["p0 100 750 1 queue=BE Opportunistic"], skips);
}

#[test]
fn pai_joins_tasks_and_rounds_each_instance_up() {
    let skips = "1 CPU-only, 1 unknown duration";
    check(PAI_TASKS, "", &["j1 1005 95 3", "j2 2000 50 2"], skips);
    let joined = ["j1 1000 95 3 user=ana"];
    check(PAI_TASKS, "pai.jobs=jobs.csv", &joined, &format!("{skips}, 2 unmatched"));
    let header = "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type";
    check(&format!("{header}\n{PAI_TASKS}"), "", &["j1 1005 95 3", "j2 2000 50 2"], skips);
    Folder::with(PAI_JOBS).refuses("", &["job table", "workload.pai.jobs"]);
}

#[test]
fn gavel_divides_steps_by_throughput() {
    check(GAVEL_7, "", &["0 6.5 250 1 model=lm (batch size 5)"], "1 no throughput");
    check(GAVEL_7, "gavel.gpu=k80", &["0 6.5 2000 1 model=lm (batch size 5)"], "1 no throughput");
    check(GAVEL_10, "", &["0 30 50 2 model=lm (batch size 5)"], "");
    samples::folder(GAVEL_7).refuses("gavel.gpu=h100", &["`h100`", "`k80` and `v100`"]);
    Folder::with(GAVEL_7)
        .refuses("", &["simulation_throughputs.json", "workload.gavel.throughputs"]);
}

#[test]
fn swf_takes_minus_one_as_unknown() {
    let jobs = ["1 0 100.5 30 user=7 queue=2 requested=600", "4 20 50 2 requested=31536000"];
    check(SWF, "", &jobs, "1 job step, 1 unknown duration, 1 zero length");
}

#[test]
fn swf_parts_are_added_up_unless_a_row_sums_them() {
    let row = |job, submit, run_time, status| {
        format!("{job} {submit} 0 {run_time} 4 -1 -1 4 -1 -1 {status} -1 1 -1 -1 -1 -1 -1\n")
    };
    let parts =
        [row(1, 5, 100, 2), row(2, 5, 50, 1), row(1, -1, 0, 2), row(1, -1, 300, 4)].concat();
    check(&parts, "", &["1 5 400 4", "2 5 50 4"], "2 job step");
    check(&parts, "status=failed", &["1 5 400 4"], "2 job step");
    check(&(parts.clone() + &row(1, 5, 400, 0)), "", &["2 5 50 4", "1 5 400 4"], "3 job step");
    check(&parts.replace(" 300 ", " -1 "), "", &["2 5 50 4"], "2 job step, 1 unknown duration");
}

#[test]
fn a_time_of_zero_is_missing_unless_the_job_is_that_old() {
    let set = "columns.submit=in; columns.start=from; columns.end=to";
    let numbers = "in,from,to,gpus\n0,0,5,1\n7,0.0,9,1\n7,8,0,1\nNone,8,9,1\n";
    check(numbers, set, &["0 0 5 1"], "1 never started, 1 unknown submission, 1 unknown duration");
    let dates = "in,from,to,gpus\n\
        2025-09-01 08:00,2025-09-01 08:00,2025-09-01 08:01,1\n\
        2025-09-01 08:00,1970-01-01 01:00,2025-09-01 08:01,1\n\
        2025-09-01 08:00,0,2025-09-01 08:01,1\n";
    check(dates, set, &["0 0 60 1"], "2 never started");
    let tasks = PAI_TASKS.replace("2000.0", "0.0");
    check(&tasks, "", &["j1 1005 95 3"], "1 CPU-only, 1 never started, 1 unknown duration");
}

#[test]
fn a_named_format_refuses_a_mapping() {
    Folder::with(HELIOS).refuses("format=helios; columns.user=vc", &["`workload.columns.user`"]);
}

#[test]
fn any_table_can_be_mapped() {
    let trace = "Name,Queued At,Minutes,Share,Owner\nx,1500,1.5,50,ana\ny,3000,0:00:20,800,ben\n";
    let set = "columns.job_id=name; columns.submit=Queued At; columns.duration=Minutes; \
        columns.gpus=Share; columns.user=Owner; units.time=ms; units.duration=min; units.gpus=percent";
    check(trace, set, &["x 1.5 90 1 user=ana", "y 3 20 8 user=ben"], "");
    Folder::with(trace).refuses(&set.replace("Owner", "Ownr"), &["row 1", "`Ownr`", "`owner`"]);
    check("submit_s,duration_s,cards\n1,2,3\n", "columns.gpus=cards", &["0 1 2 3"], "");
}

#[test]
fn a_column_that_means_something_else_can_be_ignored() {
    let trace = "submit_s,duration_s,gpus,priority\n1,2,3,11429\n";
    Folder::with(trace).refuses("", &["row 2", "workload.columns.priority"]);
    check(trace, "columns.priority=", &["0 1 2 3"], "");
}

#[test]
fn a_column_is_to_be_removed_where_it_cannot_be_mapped() {
    let advice = ["row 2", "(remove or rename the column)"];
    let muri = "submit_time,num_gpu,iterations,iteration_time,priority\n0,1,4,500,7\n";
    Folder::with(muri).refuses("", &advice);
    check(&muri.replace("priority", "rank"), "", &["0 0 2 1"], "");
    Folder::with("submit_s,duration_s,gpus,priority\n1,2,3,7\n")
        .refuses("format=gpusweep", &advice);
}

#[test]
fn mapped_dates_follow_a_stated_pattern() {
    let trace = "in,from,to,gpus\n\
        01/02/2024 10:00,01/02/2024 10:05,02/02/2024 10:05,1\n\
        02/02/2024 10:00,02/02/2024 10:00,,1\n";
    let set = "columns.submit=in; columns.start=from; columns.end=to";
    check(
        trace,
        &format!("{set}; date_format=%d/%m/%Y %H:%M"),
        &["0 0 86400 1"],
        "1 unknown duration",
    );
    Folder::with(trace).refuses(set, &["row 2", "ambiguous", "workload.date_format"]);
}
