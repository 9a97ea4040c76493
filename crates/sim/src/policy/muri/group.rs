//! Jobs that share one set of GPUs.

use smallvec::SmallVec;

use super::mixes::{MixId, Mixes};
use super::rules::MAX_MEMBERS;
use crate::JobId;

const NOBODY: u32 = u32::MAX;

/// In arrival order, so that equal sets compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Members([u32; MAX_MEMBERS]);

impl Members {
    pub const NONE: Self = Self([NOBODY; MAX_MEMBERS]);

    /// The member in whose name the GPUs are held.
    #[inline]
    pub fn host(&self) -> JobId {
        JobId(self.0[0])
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().filter(|&&job| job != NOBODY).count()
    }

    pub fn to_vec(self) -> SmallVec<[JobId; MAX_MEMBERS]> {
        self.iter().collect()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = JobId> + use<> {
        self.0.into_iter().take_while(|&job| job != NOBODY).map(JobId)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct JobGroup {
    pub members: Members,
    pub mix: MixId,
    /// Where each member stands in its line.
    positions: [u32; MAX_MEMBERS],
}

impl JobGroup {
    #[inline]
    pub fn of_one(job: JobId, position: usize, mix: MixId) -> Self {
        let alone = |value| [value, NOBODY, NOBODY, NOBODY];
        Self { members: Members(alone(job.0)), mix, positions: alone(position as u32) }
    }

    /// The position of the member that stands first.
    #[inline]
    pub fn first(&self) -> usize {
        self.positions.into_iter().fold(NOBODY, u32::min) as usize
    }

    /// The two must fit in one group.
    #[inline]
    pub fn merged(&self, other: &Self, mixes: &mut Mixes) -> Self {
        // Read from opposite ends, each fills the other's gaps. That leaves one rise and one fall,
        // which two layers of comparisons sort with no branch to mispredict.
        let mut both: [u64; MAX_MEMBERS] =
            std::array::from_fn(|at| self.member(at).min(other.member(MAX_MEMBERS - 1 - at)));
        for (a, b) in [(0, 2), (1, 3), (0, 1), (2, 3)] {
            (both[a], both[b]) = (both[a].min(both[b]), both[a].max(both[b]));
        }
        Self {
            members: Members(both.map(|member| (member >> 32) as u32)),
            mix: mixes.union(self.mix, other.mix),
            positions: both.map(|member| member as u32),
        }
    }

    /// The group of `jobs`, for a time when their positions do not matter. `None` if there are none.
    pub fn of(jobs: impl Iterator<Item = JobId>, mixes: &mut Mixes) -> Option<Self> {
        let alone: SmallVec<[Self; MAX_MEMBERS]> =
            jobs.map(|job| Self::of_one(job, 0, mixes.of_job(job))).collect();
        alone.into_iter().reduce(|group, next| group.merged(&next, mixes))
    }

    /// Without the member that stands last. `None` for a group of one.
    pub fn without_last(&self, mixes: &mut Mixes) -> Option<Self> {
        let mut alone: SmallVec<[Self; MAX_MEMBERS]> =
            self.dissolved(|job| mixes.of_job(job)).collect();
        alone.sort_unstable_by_key(Self::first);
        alone.pop();
        alone.into_iter().reduce(|group, next| group.merged(&next, mixes))
    }

    /// The members as groups of one.
    pub fn dissolved(&self, mix_of: impl Fn(JobId) -> MixId) -> impl Iterator<Item = Self> {
        (self.members.iter().zip(self.positions))
            .map(move |(job, position)| Self::of_one(job, position as usize, mix_of(job)))
    }

    #[inline]
    fn member(&self, at: usize) -> u64 {
        u64::from(self.members.0[at]) << 32 | u64::from(self.positions[at])
    }
}
