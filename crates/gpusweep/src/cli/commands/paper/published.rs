//! A paper's published numbers, each row naming the run that should give them.

use std::path::Path;

use gpusweep_store::Record;

use crate::cli::console::printable;
use crate::cli::{Error, Result};
use crate::sweep::Sweep;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// Relative to the paper's folder.
    pub spec: String,
    pub label: String,
    /// As the spec gives `workload.trace`; `None` for the synthetic workload.
    pub trace: Option<String>,
    pub mean_jct_s: f64,
    pub makespan_s: Option<f64>,
    pub p99_jct_s: Option<f64>,
    /// The relative error allowed in the mean JCT. A row without one is only shown.
    pub tolerance: Option<f64>,
}

pub fn read(path: &Path) -> Result<Vec<Published>> {
    let refuse = |why: &dyn std::fmt::Display| Error::input(format!("{}: {why}", path.display()));
    let mut format = csv::ReaderBuilder::new();
    let reader = format.comment(Some(b'#')).trim(csv::Trim::All).from_path(path);
    let rows = reader.and_then(|reader| reader.into_deserialize().collect());
    let rows: Vec<Published> = rows.map_err(|cause| refuse(&cause))?;
    if rows.is_empty() {
        return Err(refuse(&"there are no rows"));
    }
    match rows.iter().find(|row| !row.is_sound()) {
        Some(row) => Err(refuse(&format_args!(
            "{} needs positive times and a tolerance of 0 or more",
            row.name()
        ))),
        None => Ok(rows),
    }
}

/// `None` also for a run that failed or stalled.
pub fn metric(record: Option<&Record>, name: &str) -> Option<f64> {
    record?.metric(name)
}

/// How far ours is from the `published` value, as a fraction of it.
pub fn error(record: Option<&Record>, name: &str, published: f64) -> Option<f64> {
    metric(record, name).map(|ours| ours / published - 1.0)
}

impl Published {
    /// The one run of `sweep` that has the row's label and trace. `path` is the row's file.
    pub fn find_run(&self, sweep: &Sweep, path: &Path) -> Result<usize> {
        let is_ours = |point: gpusweep_spec::Point| {
            point.label.as_deref() == Some(&self.label)
                && point.get("workload.trace").map(ToString::to_string) == self.trace
        };
        let rows =
            sweep.plan.rows.iter().filter(|row| is_ours(sweep.spec.point(row.point as usize)));
        let mut runs = rows.map(|row| row.run as usize);
        let found = match runs.next() {
            Some(run) if runs.all(|other| other == run) => return Ok(run),
            Some(_) => "more than one run",
            None => "no run",
        };
        Err(Error::input(format!("{}: {} matches {found}", path.display(), self.name())))
    }

    /// `None` when the row has no tolerance.
    pub fn is_met_by(&self, record: Option<&Record>) -> Option<bool> {
        let error = error(record, "mean_jct_s", self.mean_jct_s);
        self.tolerance.map(|tolerance| error.is_some_and(|error| error.abs() <= tolerance))
    }

    fn is_sound(&self) -> bool {
        let mut times =
            [Some(self.mean_jct_s), self.makespan_s, self.p99_jct_s].into_iter().flatten();
        times.all(|time| time.is_finite() && time > 0.0)
            && self.tolerance.is_none_or(|tolerance| tolerance.is_finite() && tolerance >= 0.0)
    }

    fn name(&self) -> String {
        let trace = self.trace.as_deref().unwrap_or("the synthetic workload");
        printable(&format!("the row of {} for `{}` on {trace}", self.spec, self.label))
    }
}
