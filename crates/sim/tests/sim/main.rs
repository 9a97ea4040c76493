//! The simulator, tested through its public interface.

mod antman;
mod checker;
mod definitions;
mod digests;
mod expression;
mod harness;
mod measured;
mod mixed;
mod moves;
mod muri;
mod network;
mod physics;
mod properties;
mod random_mix;
mod reference;
mod rules;
mod schedules;
mod short_cuts;
