//! The limits and the promotion factor of the `dlas` family.

use crate::config::{ConfigError, Kind, Param, Settings, Value};
use crate::policy::pays_every_round;

pub static LIMITS: Param<Option<Vec<f64>>> = Param::optional(
    "dlas.limits",
    Kind::List(&Kind::between(1e-3, 1e15)),
    "[3250, 7200], or [3600] for multi-dlas-gpu",
    "The total service, ascending, at which a job leaves each queue but the last.",
);
pub static PROMOTE: Param<f64> = Param::float(
    "dlas.promote",
    Kind::between(0.0, 1e6),
    0.0,
    "A demoted job returns to the first queue once it has waited this many times as long as it has run. 0 is off. At most 6 decimals.",
);

/// A limit or a promotion mark counts as reached this close to it.
pub const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Seconds,
    GpuSeconds,
}

#[derive(Clone, Debug)]
pub struct Rules {
    service: Service,
    limits: Vec<f64>,
    /// Zero under `every-round` overhead, which exists to reproduce the Muri simulator. There a
    /// limit missed by a rounding error waits for a round of its own, which reorders the queue: one
    /// published mean moves by 0.4%.
    limit_tolerance: f64,
    /// The factor as a numerator and a denominator, so that `floor(k e)` is exact.
    promote: Option<(f64, f64)>,
}

impl Rules {
    pub fn read(
        settings: &mut Settings,
        service: Service,
        default_limits: &[f64],
    ) -> Result<Self, ConfigError> {
        let limits = settings.get_or(
            &LIMITS,
            Value::List(default_limits.iter().copied().map(Value::Float).collect()),
        );
        if let Some(pair) = limits.windows(2).find(|pair| pair[0] >= pair[1]) {
            return Err(ConfigError::new(
                &[LIMITS.decl.name],
                format!("limits must ascend, but {} follows {}", pair[1], pair[0]),
            ));
        }
        let factor = settings.get(&PROMOTE);
        let mut fractions = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6]
            .into_iter()
            .map(|scale: f64| ((factor * scale + 0.5).floor(), scale));
        let Some(fraction) =
            fractions.find(|(numerator, denominator)| numerator / denominator == factor)
        else {
            return Err(ConfigError::new(
                &[PROMOTE.decl.name],
                format!("the promotion factor {factor} has more than 6 decimals"),
            ));
        };
        let limit_tolerance = if pays_every_round(settings) { 0.0 } else { TOLERANCE };
        Ok(Self { service, limits, limit_tolerance, promote: (factor > 0.0).then_some(fraction) })
    }

    #[inline]
    pub fn service(&self, run_s: f64, gpus: u32) -> f64 {
        if self.service == Service::GpuSeconds { run_s * f64::from(gpus) } else { run_s }
    }

    /// The first queue whose limit `service` has not reached, or the last.
    #[inline]
    pub fn queue_for(&self, service: f64) -> u32 {
        self.limits.iter().take_while(|&&limit| service >= limit - self.limit_tolerance).count()
            as u32
    }

    /// The seconds run at which a job reaches the limit of `queue`, and those at which a round is
    /// held to demote it.
    #[inline]
    pub fn demotion_run_s(&self, queue: u32, gpus: u32) -> Option<(f64, f64)> {
        let limit = *self.limits.get(queue as usize)?;
        let per_gpu = limit / f64::from(gpus);
        Some(if self.service == Service::GpuSeconds {
            (per_gpu, per_gpu.ceil())
        } else {
            (limit, limit)
        })
    }

    pub fn promotes(&self) -> bool {
        self.promote.is_some()
    }

    /// The wait at which a job that has run for `run_s` is promoted.
    #[inline]
    pub fn promotion_wait_s(&self, run_s: f64) -> Option<f64> {
        self.promote.map(|(numerator, denominator)| (run_s * numerator / denominator).floor())
    }
}
