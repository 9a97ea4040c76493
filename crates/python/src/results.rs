//! A sweep's results. Frames cross as Parquet, so the two sides' versions of polars stay independent.

use std::path::PathBuf;

use gpusweep::analysis::to_parquet;
use gpusweep::sweep;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{exception, sweep_exception};

#[pyclass(frozen, module = "gpusweep._native")]
pub struct Results(pub sweep::Results);

#[pymethods]
impl Results {
    fn table<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let frame = py.detach(|| match name {
            "runs" => Ok(Some(self.0.runs().clone())),
            "summary" => self.0.summary().map(Some),
            "jobs" => self.0.jobs(),
            "timeline" => self.0.timeline(),
            "breakdowns" => self.0.breakdowns(),
            _ => Ok(None),
        });
        let Some(frame) = frame.map_err(sweep_exception)? else { return Ok(None) };
        let bytes = py.detach(|| to_parquet(&frame)).map_err(|error| exception("Error", error))?;
        Ok(Some(PyBytes::new(py, &bytes)))
    }

    /// The runs that were simulated and cached, and the CPU seconds of the first.
    fn counts(&self) -> (usize, usize, f64) {
        let counts = self.0.counts();
        (counts.simulated, counts.cached, counts.simulate_cpu.as_secs_f64())
    }

    fn failures(&self) -> Vec<(String, String, String)> {
        let failures = self.0.counts().failures.iter().cloned();
        failures.map(|failure| (failure.hash, failure.reason, failure.config)).collect()
    }

    fn write(&self, py: Python<'_>, folder: PathBuf) -> PyResult<String> {
        py.detach(|| self.0.write(folder)).map_err(sweep_exception)
    }
}
