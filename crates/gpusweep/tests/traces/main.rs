//! `gpusweep trace` and `gpusweep fetch`, through the real binary.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod describe;
mod fetch;
mod limits;
mod server;
