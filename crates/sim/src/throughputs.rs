//! How fast each type of job runs on each type of GPU.

use std::collections::BTreeMap;
use std::sync::Arc;

/// Measured rates, in steps per second for a whole job. A *job type* is a model at a size, and
/// [`Model::job_type`](crate::Model::job_type) numbers it. A rate of 0 says that the job cannot run
/// there, so its request must leave that GPU type out.
#[derive(Clone, Debug, PartialEq)]
pub struct Throughputs {
    gpu_types: Vec<Arc<str>>,
    reference: usize,
    /// By job type, then by GPU type.
    alone: Vec<Option<f64>>,
    /// By job type, the other job's, and GPU type.
    beside: BTreeMap<(u32, u32, usize), f64>,
}

/// No rate is NaN.
impl Eq for Throughputs {}

impl Throughputs {
    /// The jobs' durations are those on the GPU type at position `reference`.
    pub fn new(gpu_types: Vec<Arc<str>>, reference: usize) -> Self {
        assert!(reference < gpu_types.len(), "the reference is one of the GPU types");
        Self { gpu_types, reference, alone: Vec::new(), beside: BTreeMap::new() }
    }

    /// Takes a rate or `None` for each GPU type, and returns the job type's number.
    ///
    /// # Panics
    /// Unless all rates are finite, none is negative, and that on the reference is positive.
    pub fn add_job_type(&mut self, rates: &[Option<f64>]) -> u32 {
        assert_eq!(rates.len(), self.gpu_types.len());
        assert!(rates.iter().flatten().all(|rate| (0.0..f64::INFINITY).contains(rate)));
        assert!(rates[self.reference].is_some_and(|rate| rate > 0.0));
        self.alone.extend(rates);
        self.job_types() - 1
    }

    /// Sets the rate of `own` while it shares its GPUs with `other`. They can share once both
    /// have a positive one.
    pub fn set_beside(&mut self, own: u32, other: u32, gpu_type: usize, rate: f64) {
        if rate > 0.0 {
            self.beside.insert((own, other, gpu_type), rate);
        }
    }

    pub fn gpu_types(&self) -> &[Arc<str>] {
        &self.gpu_types
    }

    /// The position in [`Self::gpu_types`] of a name, in whatever case.
    pub fn gpu_type(&self, name: &str) -> Option<usize> {
        self.gpu_types.iter().position(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn reference(&self) -> usize {
        self.reference
    }

    pub fn job_types(&self) -> u32 {
        (self.alone.len() / self.gpu_types.len()) as u32
    }

    /// `None` where it was not measured.
    #[inline]
    pub fn rate(&self, job_type: u32, gpu_type: usize) -> Option<f64> {
        self.alone[job_type as usize * self.gpu_types.len() + gpu_type]
    }

    #[inline]
    pub fn reference_rate(&self, job_type: u32) -> f64 {
        self.rate(job_type, self.reference).expect("every job type has a reference rate")
    }

    /// How many times as fast as on the reference.
    #[inline]
    pub fn speed(&self, job_type: u32, gpu_type: usize) -> Option<f64> {
        Some(self.rate(job_type, gpu_type)? / self.reference_rate(job_type))
    }

    /// Over the job types that were measured there.
    pub fn mean_speed(&self, gpu_type: usize) -> Option<f64> {
        let speeds = (0..self.job_types()).filter_map(|job_type| self.speed(job_type, gpu_type));
        let count = speeds.clone().count();
        (count > 0).then(|| speeds.sum::<f64>() / count as f64)
    }

    /// The rates of two jobs on the same GPUs, in the order of the arguments.
    pub fn pair_rates(&self, one: u32, other: u32, gpu_type: usize) -> Option<[f64; 2]> {
        let rate = |own, other| self.beside.get(&(own, other, gpu_type)).copied();
        Some([rate(one, other)?, rate(other, one)?])
    }

    pub fn has_pairs(&self) -> bool {
        !self.beside.is_empty()
    }
}
