//! Where a job's utilisation comes from: the trace's column, or Gavel's table of pairs.

use gpusweep_sim::Utilization;

use crate::{Folder, Point, needs};

const TABLE: &str = r#"{"v100": {
    "('A', 1)": {"null": 4, "('A', 1)": [2.5, 2.5], "('B', 1)": [3, 5]},
    "('B', 1)": {"null": 10, "('A', 1)": [5, 3], "('B', 1)": [0, 0]},
    "('A', 4)": {"null": 8},
    "('Too large', 1)": {"null": 0}
}}"#;
const FETCHED: &str = "data/gavel/simulation_throughputs.json";

fn utilizations(point: &Point) -> Vec<Option<f64>> {
    let of = |job| point.workload.utilization(job).map(Utilization::fraction);
    point.workload.jobs.iter().map(of).collect()
}

fn with_pairs(folder: &Folder, set: &str) -> Result<Point, String> {
    folder.try_point(set, needs(|needs| needs.pair_speeds = true)).map_err(|error| error.message)
}

#[test]
fn a_trace_states_utilisations_from_0_to_1() {
    let trace = "submit_s,duration_s,gpus,gpu_util\n0,5,1,0.25\n1,5,1,\n2,5,1,0\n3,5,1,1\n";
    let expected = [Some(0.25), None, Some(0.0), Some(1.0)];
    assert_eq!(utilizations(&Folder::with(trace).point("trace=trace")), expected);
    let mapped = Folder::with(trace.replace("gpu_util", "SM Active"));
    assert_eq!(utilizations(&mapped.point("trace=trace; columns.gpu_util=SM Active")), expected);

    // A drawn model fills in only what the trace leaves out.
    let staged =
        Folder::with(trace).try_point("trace=trace; models=bert", needs(|n| n.stages = true));
    assert_eq!(utilizations(&staged.unwrap()), [0.25, 0.8989, 0.0, 1.0].map(Some));

    let percent = Folder::with(trace.replace("0.25", "85"));
    percent.refuses("", &["row 2", "between 0 and 1", "workload.columns.gpu_util"]);
    assert_eq!(utilizations(&percent.point("trace=trace; columns.gpu_util=")), [None; 4]);
}

#[test]
fn a_job_keeps_the_type_that_it_names_or_draws_one_of_the_nearest_size() {
    let rows = "0,5,1,A\n".to_owned() + &"1,5,2,\n".repeat(40) + "2,5,3,\n2,5,64,\n";
    let folder =
        Folder::with(format!("submit_s,duration_s,gpus,model\n{rows}")).and(FETCHED, TABLE);
    let point = with_pairs(&folder, "trace=trace").unwrap();
    let workload = &point.workload;
    let types =
        Vec::from_iter(workload.jobs.iter().map(|job| workload.model(job).pair_type.unwrap()));
    assert_eq!((types[0], &types[41..]), (0, &[2, 2][..]));
    assert!(types[1..41].contains(&0) && types[1..41].contains(&1) && !types[1..41].contains(&2));
    let expected = types.iter().map(|&pair_type| Some([0.8, 1.0, 1.0][pair_type as usize]));
    assert_eq!(utilizations(&point), Vec::from_iter(expected));
    assert!(workload.jobs.iter().all(|job| workload.duration_s(job) == 5.0));

    let pairs = workload.pair_speeds.as_ref().unwrap();
    assert_eq!(
        [pairs.speeds(0, 1), pairs.speeds(1, 1), pairs.speeds(0, 2)],
        [Some((0.75, 0.5)), None, None]
    );
}

#[test]
fn the_table_is_hashed_by_its_content() {
    let identity = |folder: &Folder, set| with_pairs(folder, set).unwrap().identity;
    let folder = Folder::new().and(FETCHED, TABLE).and("copy.json", TABLE);
    let first = identity(&folder, "jobs=5");
    assert_eq!(first, identity(&folder, "jobs=5; gavel.throughputs=copy.json"));
    assert_ne!(first, identity(&folder.and(FETCHED, TABLE.replace("2.5", "2")), "jobs=5"));
}

#[test]
fn a_missing_or_malformed_table_is_named() {
    let refusal =
        |table: &str, set| with_pairs(&Folder::new().and(FETCHED, table), set).unwrap_err();
    assert!(with_pairs(&Folder::new(), "").unwrap_err().contains("`gpusweep fetch gavel`"));
    assert!(refusal(TABLE, "gavel.gpu=h100").contains("no GPU type `h100`"));
    assert!(refusal(&TABLE.replace("('A', 4)", "A4"), "").contains("`A4` is not a job type"));
    assert!(refusal(&TABLE.replace(r#""null": 8"#, ""), "").contains("no rate of its own"));
    assert!(refusal(&TABLE.replace("[3, 5]", "[3]"), "").contains("a list of two"));
    assert!(refusal(r#"{"v100": {}}"#, "").contains("no job type has a rate"));
}
