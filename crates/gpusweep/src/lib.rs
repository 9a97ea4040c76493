//! Parallel, deterministic parameter sweeps for GPU-cluster scheduling research.
//!
//! This library is the whole command line. A program that adds its own policies to a
//! [`Registry`](sim::Registry) and passes it to [`main`] gets every command, with the parameters
//! of those policies as axes.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     gpusweep::main(gpusweep::sim::Registry::builtin())
//! }
//! ```
//!
//! [`analysis::Results`] gives the tables of an output folder as polars frames.

mod cli;
mod commands;
mod console;
mod error;
mod files;
mod pages;
mod sweep;

pub use cli::{main, main_with_args};
pub use gpusweep_analysis as analysis;
pub use gpusweep_sim as sim;

pub(crate) use cli::Context;
pub(crate) use error::{Error, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// Empty when the source came without its history.
const COMMIT: &str = env!("GPUSWEEP_COMMIT");
