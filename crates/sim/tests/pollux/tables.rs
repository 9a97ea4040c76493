//! Reading applications from their tables.

use std::fs;
use std::path::Path;

use gpusweep_sim::config::{Identity, Settings};
use gpusweep_workload::Library;

use crate::harness::{given, prepare};
use crate::{MADE_UP, made_up};

#[test]
fn placements_are_rotated_and_other_sizes_interpolated() {
    let (_, workload) = prepare(&made_up(), MADE_UP);
    let model = workload.models.iter().find(|model| &*model.name == "large").unwrap();
    let speeds = &model.training.as_ref().unwrap().application.speeds[0];
    let step_s = |placement: &[u32], batch| speeds.step(placement, batch).total_s;
    let is_midway = |middle: f64, a: f64, b: f64| a != b && (middle - (a + b) / 2.0).abs() < 1e-12;
    assert!(is_midway(step_s(&[4], 20), step_s(&[4], 8), step_s(&[4], 32)));
    assert!(is_midway(step_s(&[3], 8), step_s(&[2], 8), step_s(&[4], 8)));
    assert!(is_midway(step_s(&[4, 2, 2], 8), step_s(&[4, 4], 8), step_s(&[2; 4], 8)));
    assert_eq!(step_s(&[4; 9], 99), step_s(&[4; 4], 32));
    assert_eq!(gpusweep_sim::application::Speeds::rotation(&[2, 1, 3]), [1, 3, 2]);
}

#[test]
fn a_run_is_hashed_by_the_content_of_every_table() {
    let (given, library) = (given(MADE_UP), made_up());
    let mut settings = Settings::new(&given);
    gpusweep_workload::configure(&mut settings, &library).unwrap();
    let pinned =
        settings.used().iter().filter(|used| matches!(used.identity, Identity::Content(_)));
    assert_eq!((pinned.count(), library.inputs().len()), (6, 6));
}

#[test]
fn a_faulty_table_is_refused_with_its_cause() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pollux/data");
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("tables-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    for (file, row, words) in [
        ("jobs.csv", "x,9,smal,1,16", "those are `large` and `small`"),
        ("jobs.csv", "x,9,small,1,257", "limits of 16 to 256"),
        ("jobs.csv", "x,9,small,0,16", "between 1 and the batch size"),
        ("applications.csv", "small,16,256,8,64", "row 5: an earlier row"),
        ("applications.csv", "other,16,8,8,64", "below the least"),
        ("placements.csv", "small,40,8,1,0.5", "GPUs on each node"),
        ("placements.csv", "small,3,8,0.5,0.5", "no time for computing"),
        ("placements.csv", "smal,3,8,1,0.5", "rows for `smal`"),
        ("scalability.csv", "small,8,4,8,1,0.5", "fewer GPUs than there are nodes"),
        ("statistics.csv", "small,32,0,10,0,0", "both 0"),
        ("statistics.csv", "small,32,3,10,1,1", "epochs`, the application `small` has no epoch 3"),
        ("epochs.csv", "small,3,1", "no progress in epoch 3"),
    ] {
        fs::write(folder.join(file), fs::read_to_string(data.join(file)).unwrap() + row + "\n")
            .unwrap();
        let (given, library) = (given(MADE_UP), Library::new(&folder, &data));
        let error = gpusweep_workload::configure(&mut Settings::new(&given), &library).unwrap_err();
        assert!(error.message.contains(words), "{row}: {error}");
        fs::remove_file(folder.join(file)).unwrap();
    }
    fs::remove_dir(folder).unwrap();
}
