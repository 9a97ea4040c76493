//! The simulator, tested through its public interface.

mod checker;
mod definitions;
mod digests;
mod harness;
mod measured;
mod muri;
mod network;
mod properties;
mod reference;
mod rules;
mod schedules;
