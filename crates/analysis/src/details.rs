//! What figures need of a run besides its metrics.

use crate::{BreakdownRow, JobRow, RunHash, TimelineRow};

const NOT_KEPT: &str = "only its metrics were kept";

/// Figures ask for one run at a time, and only for the runs that they draw. An error is a reason
/// for the user.
pub trait Details {
    /// Hands each job of the run to `each`.
    fn jobs(&mut self, _run: &RunHash, _each: &mut dyn FnMut(JobRow<'_>)) -> Result<(), String> {
        Err(NOT_KEPT.into())
    }

    fn timeline(&mut self, _run: &RunHash) -> Result<Vec<TimelineRow>, String> {
        Err(NOT_KEPT.into())
    }

    /// Hands each row of the run's breakdowns to `each`.
    fn breakdowns(
        &mut self,
        _run: &RunHash,
        _each: &mut dyn FnMut(BreakdownRow<'_>),
    ) -> Result<(), String> {
        Err(NOT_KEPT.into())
    }

    fn schedule(&mut self, _run: &RunHash, _window: Window) -> Result<Schedule, String> {
        Err(NOT_KEPT.into())
    }
}

/// For runs that have only metrics.
pub struct NoDetails;

impl Details for NoDetails {}

/// The part of a run to draw, in seconds after its first measured arrival.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from_s: f64,
    /// By default the end of the last measured job.
    pub until_s: Option<f64>,
    /// The window ends early, once this many stays have begun in it.
    pub max_stays: usize,
}

/// Where a run's jobs were during a [`Window`]. Times are on the run's clock.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The first measured arrival.
    pub origin_s: f64,
    /// The end of the window.
    pub until_s: f64,
    /// Whether [`Window::max_stays`] ended it.
    pub is_cut_short: bool,
    /// GPU `g` is on node `g / gpus_per_node`.
    pub gpus_per_node: u32,
    /// By their start, a GPU's holder before those that share it.
    pub stays: Vec<Stay>,
}

/// A time during which a job ran on the same GPUs.
#[derive(Clone, Debug, Default)]
pub struct Stay {
    pub job_id: String,
    /// Rising.
    pub gpus: Vec<u32>,
    pub start_s: f64,
    pub end_s: f64,
    /// Whether the job then had to wait.
    pub is_preempted: bool,
}
