//! The numbers of running jobs. They are reused, so tables by seat grow with the cluster and not
//! with the trace, and are far more likely to be in the cache than tables by job.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

/// The number under which a job is filed while it is placed or running. Another job may get it from
/// the moment that this one ends or is preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat(pub u32);

impl Seat {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A record for each seat, which grows as it is written to.
#[derive(Debug)]
pub struct BySeat<T>(Vec<T>);

impl<T> Default for BySeat<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> BySeat<T> {
    #[inline]
    pub fn get(&self, seat: Seat) -> Option<&T> {
        self.0.get(seat.index())
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Seat, &T)> {
        (0..).map(Seat).zip(&self.0)
    }

    #[inline]
    pub(super) fn records(&self) -> &[T] {
        &self.0
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat> + use<T> {
        (0..self.0.len() as u32).map(Seat)
    }

    #[inline]
    pub fn prefetch(&self, seat: Seat) {
        prefetch_index(&self.0, seat.index());
    }
}

impl<T: Default> BySeat<T> {
    #[cold]
    fn grow_to(&mut self, seat: Seat) {
        self.0.resize_with(seat.index() + 1, T::default);
    }
}

impl<T> Index<Seat> for BySeat<T> {
    type Output = T;

    #[inline]
    fn index(&self, seat: Seat) -> &T {
        &self.0[seat.index()]
    }
}

impl<T: Default> IndexMut<Seat> for BySeat<T> {
    #[inline]
    fn index_mut(&mut self, seat: Seat) -> &mut T {
        if seat.index() >= self.0.len() {
            self.grow_to(seat);
        }
        &mut self.0[seat.index()]
    }
}
