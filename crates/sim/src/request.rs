//! What a job asks of a node besides its number of GPUs.

use std::sync::Arc;

/// A whole GPU, in the thousandths that shares are given in.
pub const WHOLE_GPU: u32 = 1000;

/// A job is a number of equal *workers*, none of which can span nodes. Many jobs have one request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// A job's GPUs are a multiple of this. A job with no GPUs has 0 here, and one worker.
    pub worker_gpus: u32,
    /// Thousandths of a GPU. Below [`WHOLE_GPU`] only for a job of one GPU.
    pub gpu_share: u32,
    /// A worker's CPUs, where the trace states them.
    pub cpu_thousandths: Option<u64>,
    /// A worker's memory in tenths of a MiB, where the trace states it.
    pub memory_tenths: Option<u64>,
    /// The GPU types that will do. Empty for any.
    pub gpu_types: Vec<Arc<str>>,
}

/// Workers of one whole GPU of any type.
impl Default for Request {
    fn default() -> Self {
        Self {
            worker_gpus: 1,
            gpu_share: WHOLE_GPU,
            cpu_thousandths: None,
            memory_tenths: None,
            gpu_types: Vec::new(),
        }
    }
}

impl Request {
    /// The part of each of its GPUs that a job takes.
    #[inline]
    pub(crate) fn gpu_fraction(&self) -> f64 {
        // The metrics ask for every job, and would wait for the division.
        if self.gpu_share == WHOLE_GPU {
            return 1.0;
        }
        std::hint::cold_path();
        f64::from(self.gpu_share) / f64::from(WHOLE_GPU)
    }

    /// Types match whatever their case: a trace may spell `v100` where a node list has `V100`.
    pub fn accepts(&self, gpu_type: Option<&str>) -> bool {
        let is_asked_for =
            |own: &str| self.gpu_types.iter().any(|asked| asked.eq_ignore_ascii_case(own));
        self.gpu_types.is_empty() || gpu_type.is_some_and(is_asked_for)
    }

    /// A worker's memory, where the trace states it.
    pub fn memory_gb(&self) -> Option<f64> {
        self.memory_tenths.map(|tenths| tenths as f64 / 10_240.0)
    }
}
