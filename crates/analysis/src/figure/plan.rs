//! Checks a `[[figure]]` table and resolves its names.

use serde_json::Value as Json;

use crate::select::{Flaw, Selector};
use crate::table::Key;
use crate::words::suggestion;
use crate::{Figure, MetricId, Presentation, Problem, RunTable};

pub const MAX_PANELS: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Bar,
    Line,
    Cdf,
    Heatmap,
}

/// Each kind's name, the keys that it needs, and the keys that mean nothing to it.
const KINDS: [(Kind, &str, &[&str], &[&str]); 4] = [
    (Kind::Bar, "bar", &["x"], &["y", "log_x"]),
    (Kind::Line, "line", &["x"], &["y"]),
    (Kind::Cdf, "cdf", &[], &["x", "y", "metric", "baseline", "log_y"]),
    (Kind::Heatmap, "heatmap", &["x", "y"], &["series", "log_x", "log_y"]),
];

#[derive(Debug, Default)]
pub struct Plan {
    pub kind: Kind,
    pub name: String,
    pub title: Option<String>,
    pub metrics: Vec<MetricId>,
    pub x: Option<Key>,
    /// In place of `x`.
    pub x_metric: Option<MetricId>,
    pub y: Option<Key>,
    /// `None` leaves the choice to the figure.
    pub series: Option<Vec<Key>>,
    pub facet: Vec<Key>,
    pub filter: Selector,
    pub baseline: Option<Selector>,
    pub log_x: Option<bool>,
    pub log_y: Option<bool>,
}

impl Plan {
    /// Those of the panels, and any along x.
    pub fn all_metrics(&self) -> Vec<MetricId> {
        let along_x = self.x_metric.filter(|metric| !self.metrics.contains(metric));
        self.metrics.iter().copied().chain(along_x).collect()
    }

    /// The keys that have a place in the figure.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let lists = self.series.iter().flatten().chain(&self.facet).copied();
        self.x.into_iter().chain(self.y).chain(lists)
    }
}

pub fn plan_all(runs: &RunTable, presentation: &Presentation) -> Vec<Result<Plan, Vec<Problem>>> {
    let mut names = Vec::new();
    let plan = |(index, figure)| {
        let mut reader = Reader { runs, presentation, figure, index, problems: vec![] };
        let plan = reader.plan();
        // Some file systems ignore case.
        let name = plan.name.to_lowercase();
        if names.contains(&name) {
            reader.refuse(
                "name",
                format!("an earlier figure is also written to `{}.svg`", plan.name),
            );
        }
        names.push(name);
        if reader.problems.is_empty() { Ok(plan) } else { Err(reader.problems) }
    };
    presentation.figures.iter().enumerate().map(plan).collect()
}

struct Reader<'a> {
    runs: &'a RunTable,
    presentation: &'a Presentation,
    figure: &'a Figure,
    index: usize,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    fn plan(&mut self) -> Plan {
        let runs = self.runs;
        let known = Figure::KEYS.map(|(key, _)| key);
        for key in self.figure.0.keys().filter(|key| !known.contains(&key.as_str())) {
            self.refuse(key, format!("unknown figure key `{key}`{}", suggestion(key, known)));
        }
        let kind = self.kind();
        let key = |name: &str| runs.key(name);
        let x_metric =
            self.figure.0.get("x").and_then(Json::as_str).and_then(|name| runs.schema.metric(name));
        let x_metric = x_metric.filter(|_| kind == Kind::Line);
        let x_key = |name: &str| match runs.key(name) {
            Err(_) if kind == Kind::Line => {
                let metrics = runs.schema.metrics.iter().map(|metric| metric.name.as_str());
                let hint =
                    suggestion(name, runs.keys().map(|key| runs.key_name(key)).chain(metrics));
                Err(format!("unknown parameter or metric `{name}`{hint}"))
            }
            key => key,
        };
        let metrics =
            self.read("metric", |json| match list(json, |name| runs.metric_named(name))? {
                metrics if (1..=MAX_PANELS).contains(&metrics.len()) => Ok(metrics),
                _ => Err(format!("a figure shows 1 to {MAX_PANELS} metrics").into()),
            });
        let plan = Plan {
            kind,
            name: self
                .read("name", |json| file_stem(text(json)?))
                .unwrap_or_else(|| format!("figure-{}", self.index + 1)),
            title: self.read("title", |json| Ok(text(json)?.to_owned())),
            metrics: metrics
                .unwrap_or_else(|| runs.schema.metric("mean_jct_s").into_iter().collect()),
            x: if x_metric.is_some() {
                None
            } else {
                self.read("x", |json| Ok(x_key(text(json)?)?))
            },
            x_metric,
            y: if kind == Kind::Heatmap {
                self.read("y", |json| Ok(key(text(json)?)?))
            } else {
                None
            },
            series: self.read("series", |json| list(json, key)),
            facet: self.read("facet", |json| list(json, key)).unwrap_or_default(),
            filter: self.read("filter", |json| Selector::filter(runs, json)).unwrap_or_default(),
            baseline: self.baseline(),
            log_x: self.read("log_x", flag),
            log_y: self.read("log_y", flag),
        };
        if plan.y.is_some() && plan.x == plan.y {
            self.refuse("y", "`x` and `y` are the same parameter".into());
        }
        plan
    }

    fn kind(&mut self) -> Kind {
        const CHOICES: &str = "`bar`, `line`, `cdf` or `heatmap`";
        let figure = self.figure;
        if !figure.0.contains_key("kind") {
            self.refuse("kind", format!("a figure needs a `kind`: {CHOICES}"));
        }
        let found = self.read("kind", |json| {
            let name = text(json)?;
            KINDS.into_iter().find(|kind| kind.1 == name).ok_or_else(|| {
                let hint = suggestion(name, KINDS.map(|kind| kind.1));
                format!("unknown kind `{name}`: it must be {CHOICES}{hint}").into()
            })
        });
        // A line figure accepts the most, so one mistake does not bring others with it.
        let Some((kind, name, needed, meaningless)) = found else { return Kind::Line };
        for key in needed.iter().filter(|key| !figure.0.contains_key(**key)) {
            self.refuse(key, format!("a {name} figure needs `{key}`"));
        }
        for &key in meaningless.iter().filter(|key| figure.0.contains_key(**key)) {
            let hint =
                if key == "y" && kind != Kind::Cdf { "; did you mean `metric`?" } else { "" };
            self.refuse(key, format!("a {name} figure has no `{key}`{hint}"));
        }
        kind
    }

    fn baseline(&mut self) -> Option<Selector> {
        let (runs, presentation) = (self.runs, self.presentation);
        let resolve = |json: &Json| match json {
            Json::Bool(false) => Ok(None),
            Json::Bool(true) => match presentation.selector(runs) {
                None => Err("`baseline = true` needs `output.baseline`".to_owned().into()),
                // The cause is reported at `output.baseline`.
                Some(selector) => selector.map(Some).map_err(|_| Flaw {
                    message: "`output.baseline` matches no run".into(),
                    is_warning: true,
                }),
            },
            written => Selector::baseline(runs, written).map(Some),
        };
        self.read("baseline", resolve).flatten()
    }

    /// `None` when the key is absent or at fault.
    fn read<T>(&mut self, key: &str, parse: impl FnOnce(&'a Json) -> Result<T, Flaw>) -> Option<T> {
        let report = |mut flaw: Flaw| {
            if flaw.is_warning {
                flaw.message += ", so this figure is left out";
            }
            self.problems.push(flaw.at(Some(self.index), key));
        };
        parse(self.figure.0.get(key)?).map_err(report).ok()
    }

    fn refuse(&mut self, key: &str, message: String) {
        self.problems.push(Flaw::from(message).at(Some(self.index), key));
    }
}

fn text(json: &Json) -> Result<&str, Flaw> {
    json.as_str().ok_or_else(|| format!("expected a string, found {json}").into())
}

fn flag(json: &Json) -> Result<bool, Flaw> {
    json.as_bool().ok_or_else(|| format!("expected true or false, found {json}").into())
}

/// One name, or a list of them.
fn list<T: PartialEq>(
    json: &Json,
    resolve: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Flaw> {
    let mut items = Vec::new();
    for name in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
        let item = resolve(text(name)?)?;
        if !items.contains(&item) {
            items.push(item);
        }
    }
    Ok(items)
}

/// Keeps letters, digits, `_`, `-` and inner dots, so that no name leaves the figures folder or
/// hides in it.
fn file_stem(name: &str) -> Result<String, Flaw> {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let words: Vec<&str> =
        words.map(|word| word.trim_matches(['.', '-'])).filter(|word| !word.is_empty()).collect();
    let stem = words.join("-");
    if (1..=200).contains(&stem.len()) {
        Ok(stem)
    } else {
        Err("a figure's name needs a letter or digit, and at most 200 bytes".to_owned().into())
    }
}
