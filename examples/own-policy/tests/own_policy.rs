//! Sweeps the example's spec with the example's program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_own-policy");

fn empty_folder(name: &str) -> PathBuf {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("aging.toml"), include_str!("../aging.toml")).unwrap();
    folder
}

fn run(program: impl AsRef<Path>, folder: &Path, args: &str) -> String {
    let output =
        Command::new(program.as_ref()).args(args.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_rate_is_an_axis_and_a_changed_program_reuses_only_built_in_runs() {
    let folder = empty_folder("sweep");
    let sweep = "run aging.toml --set seed=1 --json";
    // Two policies and six rates of the third, under two placements.
    assert!(run(PROGRAM, &folder, sweep).contains(r#""runs":16,"cached":0,"simulated":16"#));
    assert!(run(PROGRAM, &folder, sweep).contains(r#""cached":16,"simulated":0"#));
    assert!(folder.join("results/aging/figures/aging.png").exists());

    // A child process writes the copy: a file that this one had open could be busy when it is run.
    let copy = format!("cp '{PROGRAM}' edited && echo >> edited");
    assert!(
        Command::new("sh").args(["-c", &copy]).current_dir(&folder).status().unwrap().success()
    );
    assert!(run(folder.join("edited"), &folder, sweep).contains(r#""cached":2,"simulated":14"#));
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn age_lets_a_long_job_keep_its_place() {
    let folder = empty_folder("order");
    fs::write(
        folder.join("jobs.csv"),
        "job_id,submit_s,duration_s,gpus\nlong,0,1000,8\nshort,100,500,8\n",
    )
    .unwrap();
    // The keys at 100 s are 900 and 500 + 100 x rate, so the short job goes first below a rate of 4.
    let search = "search aging.toml --set workload.trace=jobs.csv --set cluster.nodes=1 --set policy=aging \
        --set placement=roomiest --minimize aging.rate --from 0 --to 9 --step 0.3 --such-that preemptions==0 --json";
    let answer = run(PROGRAM, &folder, search);
    assert!(answer.contains(r#""value":4.2,"fails_at":3.9"#), "{answer}");

    let hash = &answer.split(r#""hashes":[""#).nth(1).unwrap()[..12];
    assert!(
        run(PROGRAM, &folder, &format!("explain {hash}")).contains("starts on node 0 (8 GPUs)")
    );
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn the_schema_and_the_reference_know_the_new_names() {
    for command in ["schema", "reference"] {
        let text = run(PROGRAM, Path::new("."), command);
        assert!(text.contains("aging.rate") && text.contains("roomiest"), "{command}");
    }
}
