//! `include`.

use std::fs;

use gpusweep_spec::{MAX_SPEC_BYTES, Spec, SpecError, resolved_to_toml};

use crate::{describe, parse, schema};

/// Writes the files, and reads the first as a spec.
fn read(files: &[(&str, &str)], overrides: &[&str]) -> Result<Spec, SpecError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let overrides: Vec<String> = overrides.iter().map(|&set| set.to_owned()).collect();
    let origin = folder.path().join(files[0].0);
    Spec::parse(origin.to_str().unwrap(), files[0].1, &overrides, &schema())
}

/// Requires the files to resolve to the same spec as the one file `whole`, with no warning.
#[track_caller]
fn same_as(files: &[(&str, &str)], whole: &str) {
    let spec = read(files, &[]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(spec.render(spec.warnings()), "");
    let whole = parse(whole, &[]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(resolved_to_toml(&spec.resolved()), resolved_to_toml(&whole.resolved()));
}

#[test]
fn this_file_wins_in_whichever_table_either_sets_a_key() {
    let common = "\u{feff}name = 'common'\r\n[base]\r\ncpus = 4\r\ncluster.nodes = 2\r\n\
        [grid]\npolicy = ['fifo', 'srtf']\nseed = [1, 2]\nantman.util_threshold = [0.1, 0.2]\n\
        [output]\njobs = true\ntimeline_s = 60";
    let own = "include = ['common.toml']\nbase.antman.util_threshold = 0.5\n\
        [grid]\n'cluster.nodes' = [3, 4]\npolicy = ['antman']\n[output]\ntimeline_s = 5";
    same_as(
        &[("spec.toml", own), ("common.toml", common)],
        "[base]\ncpus = 4\nantman.util_threshold = 0.5\n\
         [grid]\npolicy = ['antman']\nseed = [1, 2]\ncluster.nodes = [3, 4]\n\
         [output]\njobs = true\ntimeline_s = 5",
    );
}

#[test]
fn zips_and_samples_are_merged_by_key() {
    let common = "[[zip]]\nseed = [1, 2]\npolicy = ['fifo', 'srtf']\n\
        [sample]\npoints = 4\nseed = 7\ncpus = { from = 1, to = 9 }\ncluster.nodes = { from = 1, to = 9 }";
    let own = "include = 'common.toml'\nzip = [{ seed = [3], policy = ['antman'] }]\n\
        [sample]\npoints = 8\ncpus = { from = 2, to = 5 }";
    same_as(
        &[("spec.toml", own), ("common.toml", common)],
        "zip = [{ seed = [3], policy = ['antman'] }]\n\
         [sample]\npoints = 8\nseed = 7\ncpus = { from = 2, to = 5 }\ncluster.nodes = { from = 1, to = 9 }",
    );
}

#[test]
fn cases_excludes_and_figures_add_up_unless_they_share_a_name() {
    let common = "case = [{ label = 'a', cpus = 1 }, { label = 'b', cpus = 2 }]\ngrid.seed = [1, 2]\n\
        exclude = [{ label = 'c', seed = 1 }]\nfigure = [{ name = 'f', kind = 'bar' }, { kind = 'cdf' }]";
    let own = "include = ['common.toml']\ncase = [{ label = 'b', cpus = 3 }, { label = 'c' }]\n\
        exclude = [{ label = 'a', seed = 2 }]\nfigure = [{ name = 'f', kind = 'line' }]";
    same_as(
        &[("spec.toml", own), ("common.toml", common)],
        "case = [{ label = 'a', cpus = 1 }, { label = 'b', cpus = 3 }, { label = 'c' }]\n\
         grid.seed = [1, 2]\nexclude = [{ label = 'c', seed = 1 }, { label = 'a', seed = 2 }]\n\
         figure = [{ kind = 'cdf' }, { name = 'f', kind = 'line' }]",
    );
}

#[test]
fn a_later_file_wins_and_one_that_two_include_is_read_once() {
    let files = [
        ("spec.toml", "include = ['parts/a.toml', 'parts/b.toml']"),
        ("parts/a.toml", "include = ['../site.toml']\nbase = { cpus = 2, seed = 2 }"),
        ("parts/b.toml", "include = ['./../site.toml']\nbase.seed = 3"),
        ("site.toml", "base = { cpus = 1, seed = 1 }\n[[case]]\npolicy = 'srtf'"),
    ];
    same_as(&files, "base = { cpus = 2, seed = 3 }\n[[case]]\npolicy = 'srtf'");
    let point = read(&files, &["policy=fifo", "cpus=9"]).unwrap().point(0);
    assert_eq!(describe(&point), "cpus=9 policy=fifo seed=3");
}

#[test]
fn an_input_beside_an_included_file_is_found_there() {
    let with_name = |name: &str| {
        format!(
            "grid.workload.trace = ['{name}', 'data/philly.csv']\ngrid.seed = [1, 2]\n\
             output.baseline.workload.trace = '{name}'\n\
             [[exclude]]\nworkload.trace = '{name}'\nseed = 1\n\
             [[figure]]\nfilter.workload.trace = '{name}'"
        )
    };
    let files = [
        ("study/spec.toml", "include = ['../site/site.toml']"),
        ("site/site.toml", &with_name("jobs.csv")),
        ("site/jobs.csv", ""),
        ("study/jobs.csv", ""),
    ];
    same_as(&files, &with_name("../site/jobs.csv"));
}

#[test]
fn each_mistake_has_its_file_and_line() {
    let refusal = |own: &str, other: &str| {
        read(&[("spec.toml", own), ("sub/b.toml", other)], &[]).unwrap_err().to_string()
    };
    let own = "\ninclude = ['sub/b.toml']";
    for (own, other, place, expected) in [
        (own, "\n\nbase.policy = 'fiffo'", "b.toml:3:15", "did you mean `fifo`?"),
        (own, "\n\n[grid", "b.toml:3:", "not valid TOML"),
        (own, "\n\ninclude = ['../spec.toml']", "b.toml:3:12", "a cycle of includes"),
        (own, "include = ['b.toml']", "b.toml:1:12", "a cycle of includes"),
        (own, "include = ['c.toml']", "b.toml:1:12", "sub/c.toml: No such file"),
        (own, &"#".repeat(MAX_SPEC_BYTES), "spec.toml:2:12", "over 16 MB"),
        ("include = ['sub']", "", "spec.toml:1:12", "cannot read"),
        ("include = [1]", "", "spec.toml:1:12", "list of paths"),
        ("[base]\ninclude = ['sub/b.toml']", "", "spec.toml:2:1", "above its first table"),
        ("inclde = ['sub/b.toml']", "", "spec.toml:1:1", "did you mean `include`?"),
        ("include = 'sub/b.toml'\ngrid.cpus = [1]", "[[case]]\ncpus = 2", "b.toml:2:1", "in both"),
    ] {
        let shown = refusal(own, other);
        assert!(shown.contains(place) && shown.contains(expected), "{place}: {shown}");
    }
}

#[test]
fn an_empty_included_file_gets_a_warning() {
    let spec =
        read(&[("spec.toml", "include = 'a.toml'\nbase.seed = 2"), ("a.toml", "")], &[]).unwrap();
    assert!(spec.render(spec.warnings()).contains("a.toml is included, but sets nothing"));
}

#[test]
fn includes_are_not_followed_without_end() {
    let chain: Vec<(String, String)> =
        (0..50).map(|at| (format!("{at}.toml"), format!("include = '{}.toml'", at + 1))).collect();
    let files: Vec<(&str, &str)> = chain.iter().map(|(name, text)| (&**name, &**text)).collect();
    assert!(read(&files, &[]).unwrap_err().to_string().contains("nested over 32 deep"));
}
