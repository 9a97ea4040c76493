//! The simulator, tested through its public interface.

mod antman;
mod checker;
mod definitions;
mod digests;
mod expression;
mod harness;
mod layers;
mod measured;
mod moves;
mod muri;
mod network;
mod physics;
mod properties;
mod reference;
mod rules;
mod schedules;
