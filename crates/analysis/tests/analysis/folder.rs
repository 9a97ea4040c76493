use std::fs;

use gpusweep_analysis::{RunTable, figure_files};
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
fn the_files_of_the_figures_are_known_beforehand() {
    for spec in ["", "figure = [{ kind = 'cdf', name = 'a b' }, { kind = 'bar', x = 'policy' }]"] {
        let out = Out::of(&runs(), spec);
        let expected = figure_files(&runs(), &presentation(spec));
        assert!(expected.iter().all(|name| out.path(name).exists()), "{expected:?}");
        assert_eq!(fs::read_dir(out.path("figures")).unwrap().count(), expected.len());
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_folder() {
    let spec = "baseline = 'fifo'\nfigure = [{ kind = 'cdf' }, { kind = 'bar', x = 'policy' }]";
    assert!(files(&Out::of(&runs(), spec)) == files(&Out::of(&runs(), spec)));
}
