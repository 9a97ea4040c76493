//! Amounts of GPUs, CPUs and memory, and what a job's tasks need of them.

use std::fmt;
use std::ops::{Add, Mul, Sub};

/// Whole numbers, so nothing needs rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub gpus: u32,
    pub cpu_thousandths: u64,
    /// Tenths of a MiB.
    pub memory_tenths: u64,
}

impl Resources {
    /// The CPUs or memory of a node that has no limit.
    pub const UNLIMITED: u64 = 1 << 62;
    pub const PER_CPU: u64 = 1000;
    pub const PER_GB: u64 = 10_240;

    /// At parameter-server rates.
    pub const WORKER: Self =
        Self { gpus: 1, cpu_thousandths: 2 * Self::PER_CPU, memory_tenths: 5 * Self::PER_GB };
    /// Before [`Self::SERVER_MEMORY_PER_WORKER`] is added.
    pub(crate) const SERVER: Self =
        Self { gpus: 0, cpu_thousandths: 4 * Self::PER_CPU, memory_tenths: 6 * Self::PER_GB };
    pub(crate) const SERVER_MEMORY_PER_WORKER: u64 = Self::PER_GB / 10;

    /// A whole node. `None` is no limit.
    pub fn of_node(gpus: u32, cpus: Option<u32>, memory_gb: Option<f64>) -> Self {
        Self {
            gpus,
            cpu_thousandths: cpus.map_or(Self::UNLIMITED, |cpus| u64::from(cpus) * Self::PER_CPU),
            memory_tenths: memory_gb.map_or(Self::UNLIMITED, Self::tenths_of_mib),
        }
    }

    pub fn tenths_of_mib(memory_gb: f64) -> u64 {
        (memory_gb * Self::PER_GB as f64).round() as u64
    }

    /// One worker of a job with `gpus` workers and its parameter server, at parameter-server rates.
    /// A 1-GPU job has no server.
    #[inline]
    pub fn pair(gpus: u32) -> Self {
        if gpus == 1 {
            return Self::WORKER;
        }
        let mut pair = Self::WORKER + Self::SERVER;
        pair.memory_tenths += Self::SERVER_MEMORY_PER_WORKER * u64::from(gpus);
        pair
    }

    pub fn cpus(self) -> f64 {
        self.cpu_thousandths as f64 / Self::PER_CPU as f64
    }

    pub fn memory_gb(self) -> f64 {
        self.memory_tenths as f64 / Self::PER_GB as f64
    }

    /// Whether a node of this size limits neither CPUs nor memory.
    #[inline]
    pub fn is_unlimited(self) -> bool {
        self.cpu_thousandths == Self::UNLIMITED && self.memory_tenths == Self::UNLIMITED
    }

    #[inline]
    pub fn without_gpus(self) -> Self {
        Self { gpus: 0, ..self }
    }

    /// The larger amount of each resource.
    pub fn max(self, other: Self) -> Self {
        Self {
            gpus: self.gpus.max(other.gpus),
            cpu_thousandths: self.cpu_thousandths.max(other.cpu_thousandths),
            memory_tenths: self.memory_tenths.max(other.memory_tenths),
        }
    }

    /// The smaller amount of each resource.
    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self {
            gpus: self.gpus.min(other.gpus),
            cpu_thousandths: self.cpu_thousandths.min(other.cpu_thousandths),
            memory_tenths: self.memory_tenths.min(other.memory_tenths),
        }
    }

    #[inline]
    pub fn covers(self, need: Self) -> bool {
        self.gpus >= need.gpus
            && self.cpu_thousandths >= need.cpu_thousandths
            && self.memory_tenths >= need.memory_tenths
    }

    /// How many times `need` fits.
    #[inline]
    pub fn room_for(self, need: Self) -> u32 {
        let by_gpus = self.gpus.checked_div(need.gpus);
        if let Some(count) = by_gpus
            && self.covers(need * count)
        {
            return count;
        }
        let limits = [
            by_gpus.map(u64::from),
            self.cpu_thousandths.checked_div(need.cpu_thousandths),
            self.memory_tenths.checked_div(need.memory_tenths),
        ];
        limits.into_iter().flatten().fold(u64::from(u32::MAX), u64::min) as u32
    }
}

/// Leaves out what has no limit.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GPU{}", self.gpus, if self.gpus == 1 { "" } else { "s" })?;
        if self.cpu_thousandths != Self::UNLIMITED {
            write!(f, ", {} CPUs", self.cpus())?;
        }
        if self.memory_tenths != Self::UNLIMITED {
            write!(f, ", {} GB", (self.memory_gb() * 1e3).round() / 1e3)?;
        }
        Ok(())
    }
}

impl Add for Resources {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            gpus: self.gpus + other.gpus,
            cpu_thousandths: self.cpu_thousandths + other.cpu_thousandths,
            memory_tenths: self.memory_tenths + other.memory_tenths,
        }
    }
}

impl Sub for Resources {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self {
            gpus: self.gpus - other.gpus,
            cpu_thousandths: self.cpu_thousandths - other.cpu_thousandths,
            memory_tenths: self.memory_tenths - other.memory_tenths,
        }
    }
}

impl Mul<u32> for Resources {
    type Output = Self;

    #[inline]
    fn mul(self, count: u32) -> Self {
        Self {
            gpus: self.gpus * count,
            cpu_thousandths: self.cpu_thousandths * u64::from(count),
            memory_tenths: self.memory_tenths * u64::from(count),
        }
    }
}
