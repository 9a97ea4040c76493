use std::fs;

use gpusweep_analysis::{Error, RunTable};
use serde_json::json;

use crate::fixture::{Out, presentation, seeded, table};

fn runs() -> RunTable {
    table(&["seed"], &seeded(json!({"policy": "fifo"}), &[1.0, 2.0]))
}

fn files(out: &Out) -> Vec<(String, Vec<u8>)> {
    let entries =
        ["", "figures"].into_iter().flat_map(|folder| fs::read_dir(out.path(folder)).unwrap());
    let files = entries.map(Result::unwrap).filter(|entry| entry.path().is_file());
    let mut files: Vec<_> = files
        .map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap()))
        .collect();
    files.sort();
    files
}

#[test]
fn stale_files_go_and_users_files_stay() {
    let out = Out::new();
    let mut output = out.open();
    output.keep(output.jobs().unwrap()).unwrap();
    let old = presentation("figure = [{ kind = 'cdf', name = 'old' }]");
    output.finish(&runs(), &old, &mut |_| Ok(vec![1.0])).unwrap();
    fs::write(out.path("notes.txt"), "mine").unwrap();
    fs::copy(out.path("figures/old.png"), out.path("figures/copy.png")).unwrap();
    fs::write(out.path("figures/old.svg"), "edited for the paper").unwrap();

    out.write(&runs(), "");
    let names: Vec<String> = files(&out).into_iter().map(|(name, _)| name).collect();
    assert_eq!(
        names.join(" "),
        ".gpusweep-files.json copy.png notes.txt old.svg overview.hashes.txt overview.png overview.svg \
         report.html runs.parquet summary.parquet"
    );
}

#[test]
fn a_sweep_that_fails_changes_nothing() {
    let out = Out::of(&runs(), "");
    let before = files(&out);
    let other = table(&[], &[json!({"policy": "srtf", "mean_jct_s": 3})]);
    let result =
        out.open().finish(&other, &presentation("figure = [{ kind = 'cdf' }]"), &mut |_| {
            Err("gone".into())
        });
    assert!(matches!(result, Err(Error::Jobs { .. })));
    assert!(files(&out) == before);
}

#[test]
fn the_bytes_do_not_depend_on_the_folder() {
    let spec = "baseline = 'fifo'\nfigure = [{ kind = 'cdf' }, { kind = 'bar', x = 'policy' }]";
    assert!(files(&Out::of(&runs(), spec)) == files(&Out::of(&runs(), spec)));
}
