//! `gpusweep trace` and `gpusweep fetch`, through the real binary.

#[path = "../common/mod.rs"]
mod common;
mod describe;
mod fetch;
mod server;
