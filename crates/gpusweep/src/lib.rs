//! Parallel, deterministic parameter sweeps for GPU-cluster scheduling research.

#![allow(dead_code, unused_imports, unused_macros)]

mod cli;
mod commands;
mod console;
mod error;

pub use cli::main;
pub use gpusweep_sim as sim;

pub(crate) use cli::Context;
pub(crate) use error::{Error, Result};
