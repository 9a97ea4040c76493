//! Amounts of GPUs, CPUs and memory, and what a job's tasks need of them.

use std::ops::{Add, Mul, Sub};

/// Memory is held in tenths of a GB, so nothing needs rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub gpus: u32,
    pub cpus: u64,
    pub memory_tenths: u64,
}

impl Resources {
    /// The CPUs or memory of a node that has no limit.
    pub const UNLIMITED: u64 = 1 << 62;

    pub const WORKER: Self = Self { gpus: 1, cpus: 2, memory_tenths: 50 };

    /// A whole node. `None` is no limit.
    pub(crate) fn of_node(gpus: u32, cpus: Option<u32>, memory_gb: Option<f64>) -> Self {
        // The margin keeps a product such as 2.3 * 10 from falling just short of its tenth.
        let tenths = |gb: f64| (gb * 10.0 + 1e-6).floor() as u64;
        Self {
            gpus,
            cpus: cpus.map_or(Self::UNLIMITED, u64::from),
            memory_tenths: memory_gb.map_or(Self::UNLIMITED, tenths),
        }
    }

    /// One parameter server of a job with `gpus` workers. A 1-GPU job has none.
    #[inline]
    pub fn server(gpus: u32) -> Self {
        if gpus == 1 {
            Self::default()
        } else {
            Self { gpus: 0, cpus: 4, memory_tenths: 60 + u64::from(gpus) }
        }
    }

    /// One worker of a job with `gpus` workers, together with one parameter server.
    #[inline]
    pub fn pair(gpus: u32) -> Self {
        Self::WORKER + Self::server(gpus)
    }

    /// A whole job that `yarn` keeps on one node. It is charged 5 GB whatever its size, as in the
    /// Tiresias simulator, so that results compare.
    #[inline]
    pub fn consolidated(gpus: u32) -> Self {
        Self { memory_tenths: Self::WORKER.memory_tenths, ..Self::pair(gpus) * gpus }
    }

    #[inline]
    pub fn covers(self, need: Self) -> bool {
        self.gpus >= need.gpus && self.cpus >= need.cpus && self.memory_tenths >= need.memory_tenths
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
            self.cpus.checked_div(need.cpus),
            self.memory_tenths.checked_div(need.memory_tenths),
        ];
        limits.into_iter().flatten().fold(u64::from(u32::MAX), u64::min) as u32
    }
}

impl Add for Resources {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            gpus: self.gpus + other.gpus,
            cpus: self.cpus + other.cpus,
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
            cpus: self.cpus - other.cpus,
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
            cpus: self.cpus * u64::from(count),
            memory_tenths: self.memory_tenths * u64::from(count),
        }
    }
}
