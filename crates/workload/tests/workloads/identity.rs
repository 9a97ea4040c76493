//! A hash covers all that can change the jobs and nothing else, and files are shared.

use std::sync::Arc;

use gpusweep_sim::Needs;

use crate::samples::{
    self, GAVEL_7, GPUSWEEP, MURI, PAI_JOBS, PAI_TASKS, SACCT, THROUGHPUTS, TIRESIAS,
};
use crate::{Folder, needs, point};

#[test]
fn a_trace_is_known_by_its_content_and_its_reader() {
    let hash = blake3::hash(MURI.as_bytes());
    let expected = [
        "models catalog 2",
        "reader muri 1",
        "workload.format=muri",
        &format!("workload.trace={hash}"),
    ];
    assert_eq!(Folder::with(MURI).point("trace=trace").identity, expected);
    assert_eq!(Folder::new().point("").identity, ["generator synthetic 2", "models catalog 2"]);
}

#[test]
fn spelling_and_unused_parameters_change_nothing() {
    for (format, trace) in samples::ALL {
        let folder = samples::folder(trace).and("data/other name", trace).and("rates", THROUGHPUTS);
        let respelt = format!(
            "trace=other name; format={format}; arrival_scale=1; seed=9; jobs=5; lead_s=7; cold_start=true; jitter_s=0; arrivals_per_hour=3; \
            gavel.gpu=v100; gavel.throughputs=rates; gittins.samples=absent"
        );
        assert_eq!(
            folder.point(&respelt).identity,
            folder.point("trace=trace").identity,
            "{format}"
        );
    }
    let identity = |set| Folder::with(SACCT).point(&format!("trace=trace; {set}")).identity;
    assert_eq!(identity("status=Completed, canceled"), identity("status=cancelled,completed"));
    assert_eq!(identity("from_date=2025-09-01"), identity("from_date=2025-09-01T00:00:00"));
    assert_eq!(identity("columns.gpus=gpus; units.time=s"), identity(""));
    assert_eq!(identity("gavel.gpu=k80; pai.jobs=absent; sacct.fields=a"), identity(""));
}

#[test]
fn whatever_changes_the_jobs_changes_the_identity() {
    let faster = THROUGHPUTS.replace("4.0", "5.0");
    let mapped = "t,d,g,h\n1000,1.5,200,1\n";
    let base = "columns.submit=t; columns.duration=d";
    let with = |more: &str| format!("{base}; {more}");
    let dated = "timestamp,duration,num_gpus\n01/02/2024,1,1\n02/02/2024,1,1\n";
    let pairs: [(&str, &str, &str); 19] = [
        (GPUSWEEP, "", "queue=dev"),
        (GPUSWEEP, "", "user=ana"),
        (GPUSWEEP, "", "status=failed"),
        (GPUSWEEP, "", "from_s=20"),
        (GPUSWEEP, "", "until_s=20"),
        (GPUSWEEP, "", "arrival_scale=2"),
        (GPUSWEEP, "", "load=0.5"),
        (GPUSWEEP, "", "jitter_s=5"),
        (GPUSWEEP, "from_s=20", "from_s=20; cold_start=true"),
        (GPUSWEEP, "sample_jobs=1", "sample_jobs=2"),
        (SACCT, "", "from_date=2025-09-01 08:05"),
        (GAVEL_7, "", "gavel.gpu=k80"),
        (GAVEL_7, "", "gavel.throughputs=faster"),
        (PAI_TASKS, "", "pai.jobs=jobs"),
        (mapped, &with("columns.gpus=g"), &with("columns.gpus=h")),
        (mapped, &with("columns.gpus=g"), &with("columns.gpus=g; units.time=ms")),
        (mapped, &with("columns.gpus=g"), &with("columns.gpus=g; units.gpus=percent")),
        (dated, "date_format=%d/%m/%Y", "date_format=%m/%d/%Y"),
        ("submit_s;duration_s;gpus\n0;1,234;1\n", "decimal_mark=point", "decimal_mark=comma"),
    ];
    for (trace, one, other) in pairs {
        let folder = samples::folder(trace).and("faster", &faster).and("jobs", PAI_JOBS);
        let [one, other] = [one, other].map(|set| folder.point(&format!("trace=trace; {set}")));
        assert_ne!(one.workload, other.workload);
        assert_ne!(one.identity, other.identity);
    }
}

#[test]
fn the_seed_is_in_use_only_where_something_draws() {
    let uses_seed = |trace: &str, set: &str, needs| {
        let point = Folder::with(trace).try_point(&format!("seed=1; {set}"), needs).unwrap();
        point.identity.contains(&"seed=1".to_owned())
    };
    let (plain, staged) = (Needs::default(), needs(|needs| needs.stages = true));
    assert!(uses_seed("", "", plain));
    assert!(uses_seed(MURI, "trace=trace; sample_jobs=2", plain));
    assert!(!uses_seed(MURI, "trace=trace; sample_jobs=3", staged));
    assert!(!uses_seed(TIRESIAS, "trace=trace", plain));
    let drawn = |more: &str| format!("trace=trace; model_map.googlenet=draw; {more}");
    assert!(!uses_seed(TIRESIAS, &drawn(""), plain));
    assert!(uses_seed(TIRESIAS, &drawn(""), staged));
    assert!(!uses_seed(TIRESIAS, &drawn("models=bert"), staged));
    assert!(uses_seed(TIRESIAS, &drawn("from_s=30"), staged));
    assert!(!uses_seed(TIRESIAS, &drawn("from_s=30; cold_start=true"), staged));
    assert!(uses_seed(MURI, "trace=trace; jitter_s=1", plain));
}

#[test]
fn a_file_is_read_once_and_shared_between_threads() {
    let folder = Folder::with(MURI);
    let library = folder.library();
    let read =
        || point(&library, "trace=trace", needs(|needs| needs.stages = true)).unwrap().workload;
    let workloads =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(read)).map(|t| t.join().unwrap()));
    std::fs::remove_file(folder.0.path().join("trace")).unwrap();
    assert!(workloads.iter().all(|workload| Arc::ptr_eq(workload, &read())));
}

#[test]
fn inputs_are_found_beside_the_spec_first_and_listed() {
    let folder = samples::folder(GAVEL_7).and("data/trace", MURI).and("data/t.csv", TIRESIAS);
    let folder = folder.and("moved/1", GPUSWEEP);
    let mut library = folder.library();
    library.redirect("gone", folder.0.path().join("moved/1"));
    for name in ["trace", "t.csv", "gone", "trace"] {
        point(&library, &format!("trace={name}"), Needs::default()).unwrap();
    }
    let expected = [
        ("gone", "moved/1", GPUSWEEP),
        ("simulation_throughputs.json", "simulation_throughputs.json", THROUGHPUTS),
        ("t.csv", "data/t.csv", TIRESIAS),
        ("trace", "trace", GAVEL_7),
    ];
    let expected = expected.map(|(given, path, text)| {
        (given.into(), folder.0.path().join(path), blake3::hash(text.as_bytes()).into())
    });
    let inputs = library.inputs().into_iter().map(|input| (input.given, input.path, input.hash));
    assert_eq!(inputs.collect::<Vec<_>>(), expected);
}

#[test]
fn two_spellings_of_a_column_hash_alike_only_where_they_read_alike() {
    let folder = Folder::with(",submit_s,duration_s,gpus,from,to,user\nx,0,7,1,10,30,ana\n");
    let (plain, start_and_end) = ("0 0 7 1 user=ana", "columns.start=from; columns.end=to");
    for (base, spellings, jobs) in [
        ("columns.model=", ["duration=duration_s", "duration=Duration_S"], [plain, plain]),
        (
            start_and_end,
            ["duration=duration_s", "duration=Duration_S"],
            ["0 0 20 1 user=ana", plain],
        ),
        (
            "columns.queue=user",
            ["user=user", "user=User"],
            ["0 0 7 1 queue=ana", "0 0 7 1 user=ana queue=ana"],
        ),
        ("", ["job_id=", "job_id=''"], [plain, "x 0 7 1 user=ana"]),
    ] {
        let sets = spellings.map(|column| format!("{base}; columns.{column}"));
        let [one, other] = sets.each_ref().map(|set| folder.point(&format!("trace=trace; {set}")));
        assert_eq!(sets.map(|set| folder.jobs(&set)), jobs.map(|job| [job]));
        assert_eq!(one.identity == other.identity, jobs[0] == jobs[1], "{base} {spellings:?}");
    }
    folder.refuses("columns.model=Model", &["the header lacks `Model`"]);
}

#[test]
fn the_decimal_mark_is_in_use_when_a_number_needs_it() {
    for (duration, is_used) in
        [("1 234", true), ("1'234", true), ("1234", false), ("1234e0", false)]
    {
        let folder = Folder::with(format!("submit_s,duration_s,gpus\n0,{duration},1\n"));
        assert_eq!(folder.jobs("decimal_mark=comma"), ["0 0 1234 1"]);
        let identity = folder.point("trace=trace; decimal_mark=comma").identity;
        assert_eq!(identity.contains(&"workload.decimal_mark=comma".into()), is_used, "{duration}");
    }
}
