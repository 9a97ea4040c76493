//! Filters, sampling, rescaling, and what a simulation asks to have added.

use std::collections::BTreeSet;

use gpusweep_sim::config::Settings;
use gpusweep_workload::configure;

use crate::samples::{HELIOS, MURI, SACCT};
use crate::{Folder, given, needs};

/// Jobs 0 to 19, ten seconds apart from 100 s. Some lack a user.
fn twenty() -> Folder {
    let row = |id: usize| {
        format!("{id},{},5,{},{}\n", 100 + 10 * id, 1 + id % 7, ["u", "v", "u", ""][id % 4])
    };
    Folder::with(
        (0..20).map(row).fold("job_id,submit_s,duration_s,gpus,user\n".to_owned(), |a, b| a + &b),
    )
}

fn ids(folder: &Folder, set: &str) -> String {
    let jobs = folder.jobs(set);
    jobs.iter().map(|job| job.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn filters_by_name() {
    let folder = Folder::with(SACCT);
    assert_eq!(ids(&folder, "queue=gpu"), "101 102_4");
    assert_eq!(ids(&folder, "user=ben"), "102_4 103+0");
    assert_eq!(ids(&folder, "user=ben; queue=gpu"), "102_4");
    assert_eq!(ids(&folder, "status=Canceled, COMPLETED"), "101 102_4");
    assert_eq!(folder.jobs("queue=long")[0], "103+0 3600 500 1 user=ben queue=long requested=3600");
    let summary = folder.summary("user=ben");
    assert_eq!(summary.filtered, 1);
    assert_eq!(summary.statuses.keys().collect::<Vec<_>>(), ["cancelled", "running"]);
}

#[test]
fn a_filter_that_keeps_nothing_says_why() {
    let folder = Folder::with(SACCT);
    folder.refuses("queue=lung", &["queue `lung`", "did you mean `long`?"]);
    folder.refuses("user=zoltan", &["`ana` and `ben`"]);
    folder.refuses("user=ana; queue=long", &["`workload.queue` and `workload.user`"]);
    folder.refuses("from_s=4000", &["time window", "3600 s (2025-09-01 09:00:00)"]);
    Folder::with(MURI).refuses("queue=a", &["does not record"]);
    Folder::with(MURI).refuses("from_date=2020-01-01", &["no dates", "workload.from_s"]);
}

#[test]
fn a_time_window_includes_its_start_and_not_its_end() {
    assert_eq!(ids(&twenty(), "from_s=120; until_s=150"), "2 3 4");
    assert_eq!(ids(&twenty(), "from_s=120; until_s=150; user=u"), "2 4");
    assert_eq!(ids(&Folder::with(HELIOS), "from_date=2020-06-10"), "13");
    assert_eq!(ids(&Folder::with(HELIOS), "until_date=2020-06-10T18:00:00"), "11");
}

#[test]
fn a_window_removes_no_job_unless_the_start_is_cold() {
    let folder = twenty();
    let workload = |set: &str| folder.point(&format!("trace=trace; {set}")).workload;
    let whole = workload("");
    assert_eq!(whole.measured, None);
    let window = workload("from_s=120; until_s=150");
    assert_eq!((&window.jobs, &window.measured), (&whole.jobs, &Some(2..5)));
    let cold = workload("from_s=120; until_s=150; cold_start=true");
    assert_eq!((&cold.jobs[..], &cold.measured), (&whole.jobs[2..5], &None));
    assert_eq!(workload("from_s=120; user=v").jobs.len(), 5);
    assert_eq!(folder.summary("from_s=120; until_s=150").jobs, 3);
}

#[test]
fn a_sample_is_a_contiguous_window_that_can_start_anywhere() {
    let folder = twenty();
    let all = folder.jobs("");
    let start_of = |seed| {
        let sample = folder.jobs(&format!("sample_jobs=3; seed={seed}"));
        all.windows(3).position(|window| window == sample).unwrap()
    };
    assert_eq!((0..200).map(start_of).collect::<BTreeSet<_>>(), (0..18).collect());
    assert_eq!(ids(&folder, "from_s=270; sample_jobs=3"), "17 18 19");
    folder.refuses("sample_jobs=21", &["21 jobs", "of 20"]);
}

#[test]
fn arrival_scale_divides_the_gaps_and_multiplies_the_load() {
    let folder = twenty();
    let jobs = folder.jobs("until_s=130; arrival_scale=4");
    assert_eq!(jobs, ["0 100 5 1 user=u", "1 102.5 5 2 user=v", "2 105 5 3 user=u"]);
    let (library, given) = (folder.library(), given("trace=trace; until_s=130; arrival_scale=4"));
    assert_eq!(configure(&mut Settings::new(&given), &library).unwrap().offered_gpus(), Some(6.0));
}

#[test]
fn size_samples_replace_the_workloads_own() {
    let needs = needs(|needs| needs.size_samples = true);
    let folder =
        Folder::new().and("sizes", "Duration\r\n121\r\n\r\n0.5\r\n").and("bad", "duration\n-1\n");
    let samples =
        |set| folder.try_point(set, needs).map(|point| point.workload.size_samples.clone());
    assert_eq!(samples("jobs=3"), Ok(None));
    assert_eq!(samples("gittins.samples=sizes"), Ok(Some([121.0, 0.5].into())));
    let error = samples("gittins.samples=bad").unwrap_err();
    assert!(error.keys == ["gittins.samples"] && error.message.contains("row 2"), "{error:?}");
}

#[test]
fn an_ambiguous_sample_is_to_be_rewritten_as_no_parameter_applies() {
    for sizes in ["duration\n1,234\n", "duration\n1 234\n", "id;duration\na;1.234\n"] {
        let folder = Folder::new().and("sizes", sizes);
        let set = "gittins.samples=sizes; decimal_mark=point";
        let error = folder.try_point(set, needs(|needs| needs.size_samples = true)).unwrap_err();
        let advice = "comma-separated, with decimal points and no separators of thousands";
        assert!(error.message.contains("row 2") && error.message.ends_with(advice), "{error}");
    }
}
