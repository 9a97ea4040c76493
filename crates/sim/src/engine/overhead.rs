//! What restarting a job costs, and when it is paid.

use crate::Model;
use crate::config::{Decl, Kind, Param, Settings, Value};

static MODE: Param<&str> = Param::choice(
    "overhead.mode",
    &["restart", "none", "every-round"],
    "When a job pays its restart cost: on resuming or moving, never, or in every round. The last is a defect of the Muri simulator, kept to reproduce its paper.",
);
static RESTART_S: Param<Option<f64>> = Param::optional(
    "overhead.restart_s",
    Kind::between(0.0, 1e9),
    "by model",
    "The restart cost of every job. Otherwise a profiled model has its own, and any other 10 s.",
);
static ITERATION_FACTOR: Param<f64> = Param::float(
    "overhead.iteration_factor",
    Kind::between(1e-3, 1e3),
    1.0,
    "Multiplies every job's iteration time, alone or on shared GPUs. What the network adds is not scaled.",
);

pub(crate) static PARAMS: &[&Decl] = &[&MODE.decl, &RESTART_S.decl, &ITERATION_FACTOR.decl];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OverheadMode {
    None,
    Restart,
    EveryRound,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Overhead {
    pub mode: OverheadMode,
    restart_s: Option<f64>,
    pub iteration_factor: f64,
}

/// Whether `overhead.mode` is `every-round`, for a policy that must refuse it or allow for it.
pub fn pays_every_round(settings: &Settings) -> bool {
    settings.peek(MODE.decl.name).and_then(Value::as_str) == Some("every-round")
}

impl Overhead {
    /// Without preemption, `restart` and `none` are the same run.
    pub fn read(settings: &mut Settings, preempts: bool) -> Self {
        let matters = preempts || pays_every_round(settings);
        let mode = match matters.then(|| settings.get(&MODE)) {
            Some("restart") => OverheadMode::Restart,
            Some("every-round") => OverheadMode::EveryRound,
            _ => OverheadMode::None,
        };
        let restart_s = if mode == OverheadMode::None { None } else { settings.get(&RESTART_S) };
        Self { mode, restart_s, iteration_factor: settings.get(&ITERATION_FACTOR) }
    }

    /// Schedules are chaotic: this exact form, and no equivalent one, matches published results.
    pub fn solo_iteration_s(&self, model: &Model) -> f64 {
        model.iteration_ms * self.iteration_factor / 1000.0
    }

    pub fn restart_s(&self, model: &Model) -> f64 {
        if self.mode == OverheadMode::None {
            0.0
        } else {
            self.restart_s.unwrap_or(model.restart_s)
        }
    }
}
