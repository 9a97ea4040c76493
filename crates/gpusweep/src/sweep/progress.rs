//! What a progress callback is told.

/// How far the simulations have got.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    pub stage: Stage,
    /// The runs to simulate, which leaves out those that the store has.
    pub runs: usize,
    /// Those that have finished or failed.
    pub done: usize,
    /// Those that have been given to the store.
    pub stored: usize,
    /// The finished share of the expected work, from 0 to 1. Expensive runs go first, so this tells
    /// the time left better than `done` does.
    pub share: f64,
}

/// `Started` comes first and `Ended` last, once each, whatever happens in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    Started,
    Running,
    /// The sweep was cancelled, and a run has not stopped, as when a policy is stuck in a loop. The
    /// sweep waits for it, but every finished run is on disk, so the process may exit.
    Unresponsive,
    /// No run is under way.
    Ended,
}
