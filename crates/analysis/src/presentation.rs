//! What a spec asks to be shown: its figures and its baseline.

use serde::{Deserialize, Serialize};

use crate::select::{Flaw, Selector};
use crate::{RunTable, figure};

/// The parts of a spec that shape the output and no run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Presentation {
    /// With none, a default figure is drawn.
    pub figures: Vec<Figure>,
    pub baseline: Option<Baseline>,
}

impl Presentation {
    pub fn new(figures: Vec<Figure>, baseline: Option<Baseline>) -> Self {
        Self { figures, baseline }
    }

    /// Whether a figure will call the [`JctSource`](crate::JctSource), so that per-job results must be kept.
    pub fn needs_jobs(&self) -> bool {
        self.figures.iter().any(|figure| figure.0.get("kind").is_some_and(|kind| kind == "cdf"))
    }

    pub(crate) fn selector(&self, runs: &RunTable) -> Option<Result<Selector, Flaw>> {
        self.baseline.as_ref().map(|baseline| Selector::baseline(runs, &baseline.0))
    }
}

/// A `[[figure]]` table as written. Any table deserialises; [`check`] finds the mistakes.
///
/// | Key | Value |
/// |---|---|
/// | `kind` | `bar`, `line`, `cdf` or `heatmap` |
/// | `name`, `title` | The file's stem, and the heading |
/// | `metric` | A metric, or a list of them for a panel each; by default `mean_jct_s` |
/// | `x` | A parameter or `label`; for `line` also a metric |
/// | `y` | The parameter of a heat map's rows |
/// | `series`, `facet` | A parameter or `label`, or a list of them |
/// | `filter` | A table from parameters or `label` to a value or a list of values |
/// | `baseline` | Draws ratios: `true` for `output.baseline`, or a [`Baseline`] |
/// | `log_x`, `log_y` | Logarithmic axes |
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Figure(pub(crate) serde_json::Map<String, serde_json::Value>);

impl Figure {
    /// The keys of a figure, each with its help.
    pub const KEYS: [(&str, &str); 12] = [
        ("kind", "`bar`, `line`, `cdf` or `heatmap`."),
        ("name", "The stem of the figure's files."),
        ("title", "The heading."),
        ("metric", "A metric, or a list of them for a panel each."),
        ("x", "The parameter, or `label`, along the x axis. A line figure also takes a metric."),
        ("y", "The parameter, or `label`, of a heat map's rows."),
        ("series", "The parameters, or `label`, that get a colour for each value."),
        ("facet", "The parameters, or `label`, that get a panel for each value."),
        ("filter", "Keeps the runs that have one of the given values for each key."),
        ("baseline", "Draws ratios to this baseline, or to `output.baseline` if `true`."),
        ("log_x", "Makes the x axis logarithmic."),
        ("log_y", "Makes the y axis logarithmic."),
    ];
}

/// The runs that others are compared with, as written: a table of values such as
/// `{ policy = "fifo" }`, or a string that names a label or else a policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Baseline(pub(crate) serde_json::Value);

/// A mistake in a figure or in `output.baseline`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The index of the `[[figure]]` table, or `None` for `output.baseline`.
    pub figure: Option<usize>,
    /// The figure's key at fault. It is absent from the table when the mistake is that it is missing.
    pub key: String,
    /// Ends with the nearest valid name, where there is one.
    pub message: String,
    /// The request is valid but matches no run, as can happen after `--set`. The sweep can go on.
    pub is_warning: bool,
}

/// Checks a presentation against a table that has its labels and parameters. Metrics and statuses
/// are not read, so this can run before any simulation.
pub fn check(runs: &RunTable, presentation: &Presentation) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Some(Err(flaw)) = presentation.selector(runs) {
        problems.push(flaw.at(None, "baseline"));
    }
    problems
        .extend(figure::plan_all(runs, presentation).into_iter().filter_map(Result::err).flatten());
    problems
}
