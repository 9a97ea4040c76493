//! No two modules of a crate import each other, directly or through others. Those of the
//! simulator and of the workload crate also keep to their layers.
//!
//! A module counts with all those inside it. A parent is left out: it declares what its children
//! share, and it calls them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those before it.
const SIM_LAYERS: &[&str] = &[
    "time",
    "random",
    "sample",
    "config",
    "collections",
    "request",
    "utilization",
    "throughputs",
    "application",
    "submission",
    "workload",
    "outcome",
    "report",
    "oversize",
    "cluster",
    "slurm",
    "placement",
    "engine",
    "metrics",
    "policy",
    "supply",
    "failures",
    "registry",
    "simulation",
];

const WORKLOAD_LAYERS: &[&str] = &[
    "memo",
    "catalog",
    "parse",
    "params",
    "published",
    "inputs",
    "fault_log",
    "node_list",
    "size_samples",
    "slurm",
    "applications",
    "rates",
    "tables",
    "trace",
    "selection",
    "named_trace",
    "library",
    "filter",
    "window",
    "arrivals",
    "models",
    "synthetic",
    "gavel_stream",
    "origin",
    "job_types",
    "pair_types",
    "recipe",
    "summary",
    "source",
];

/// Segments from the crate's root.
type ItemPath = Vec<String>;

/// The paths within the crate that each module names.
#[derive(Default)]
struct Imports(BTreeMap<ItemPath, Vec<ItemPath>>);

impl Imports {
    fn read(&mut self, folder: &Path, module: &[String]) {
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = file.file_stem().unwrap().to_str().unwrap();
            let mut inner = module.to_vec();
            if !["mod", "lib"].contains(&stem) {
                inner.push(stem.to_owned());
            }
            if stem == "tests" {
                continue;
            }
            if file.is_dir() {
                self.read(&file, &inner);
            } else if file.extension() == Some("rs".as_ref()) {
                self.add(inner, &fs::read_to_string(file).unwrap());
            }
        }
    }

    fn add(&mut self, module: ItemPath, source: &str) {
        let lines = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: String = lines.flat_map(|line| [line.split("//").next().unwrap(), " "]).collect();
        let mut starts =
            Vec::from_iter(code.match_indices("use ").map(|(at, _)| at + "use ".len()));
        for root in ["crate::", "super::"] {
            let found = code.match_indices(root).map(|(at, _)| at);
            starts.extend(found.filter(|&at| !code[..at].ends_with("::")));
        }
        let mut paths = Vec::new();
        for start in starts {
            expand(&mut &code[start..], module.clone(), &mut paths);
        }
        self.0.insert(module, paths);
    }

    /// The module that defines the item at `path`, wherever that imports it from.
    fn home<'a>(&'a self, path: &'a [String]) -> &'a [String] {
        let depth = (0..=path.len()).rfind(|&end| self.0.contains_key(&path[..end])).unwrap();
        let (module, name) = (&path[..depth], path.get(depth));
        let is_source = |import: &&ItemPath| import.last() == name && import.len() > depth + 1;
        let mut inward = self.0[module].iter().filter(|import| import.starts_with(module));
        match inward.find(is_source) {
            Some(import) if self.0.contains_key(&import[..=depth]) => self.home(import),
            _ => module,
        }
    }

    /// For each import, the module that has it and the sibling that it uses.
    fn edges(&self) -> Vec<(String, String)> {
        let mut edges = Vec::new();
        for (module, paths) in &self.0 {
            for other in paths.iter().map(|path| self.home(path)) {
                if let Some(fork) = module.iter().zip(other).position(|(a, b)| a != b) {
                    edges.push((module[..=fork].join("::"), other[..=fork].join("::")));
                }
            }
        }
        edges
    }

    /// The modules that lie on a circle, or between two.
    fn circles(&self) -> BTreeSet<(String, String)> {
        let mut edges = BTreeSet::from_iter(self.edges());
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| {
                before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to)
            });
            if edges == before {
                return edges;
            }
        }
    }
}

/// Reads a path or a tree of paths from the start of `text`. They go on from `path`.
fn expand(text: &mut &str, mut path: ItemPath, paths: &mut Vec<ItemPath>) {
    loop {
        if text.starts_with('{') {
            while let Some(rest) = text.strip_prefix(['{', ',']) {
                *text = rest.trim_start();
                expand(text, path.clone(), paths);
                *text = text.trim_start_matches(|c| c != ',' && c != '}');
            }
            *text = text.strip_prefix('}').unwrap_or(text);
            return;
        }
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        match word {
            "crate" => path.clear(),
            "super" => path.truncate(path.len() - 1),
            "self" | "" => {}
            _ => path.push(word.to_owned()),
        }
        *text = rest.strip_prefix("::").unwrap_or(rest);
        if !rest.starts_with("::") {
            return paths.push(path);
        }
    }
}

fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src")
}

fn imports_of(name: &str) -> Imports {
    let mut imports = Imports::default();
    imports.read(&source_of(name), &[]);
    if name == "sim" {
        // The trait `Files` is how lower layers call the caller, so its signatures name every layer.
        imports.add(vec!["files".into()], "");
    }
    imports
}

#[test]
fn no_modules_import_each_other() {
    for name in ["analysis", "gpusweep", "python", "sim", "spec", "store", "workload"] {
        assert_eq!(imports_of(name).circles(), BTreeSet::new(), "in {name}");
    }
}

#[test]
fn modules_use_only_lower_layers() {
    for (name, layers, least) in [("sim", SIM_LAYERS, 300), ("workload", WORKLOAD_LAYERS, 200)] {
        let layer = |module: &str| layers.iter().position(|&layer| layer == module).expect(module);
        let mut edges = imports_of(name).edges();
        edges.retain(|(from, to)| !from.contains("::") && to != "files");
        assert!(edges.len() > least, "{} imports in {name}", edges.len());
        for (from, to) in edges {
            assert!(layer(&to) < layer(&from), "in {name}, `{from}` uses `{to}`");
        }
    }
}

#[test]
fn each_member_of_round_is_public_or_private_to_the_engine() {
    let files = Vec::from_iter(fs::read_dir(source_of("sim").join("engine/round")).unwrap());
    assert!(files.len() > 3);
    for file in files.into_iter().map(|entry| entry.unwrap().path()) {
        assert!(!fs::read_to_string(&file).unwrap().contains("pub(crate)"), "{}", file.display());
    }
}

#[test]
fn the_check_sees_through_a_parents_imports() {
    let mut imports = imports_of("gpusweep");
    imports.add(vec!["sweep".into(), "error".into()], "use super::{hex, Runner};");
    assert!(imports.circles().contains(&("sweep::error".into(), "sweep::runner".into())));
}
