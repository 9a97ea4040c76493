//! The command line's frame: global options, dispatch and exit status.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;

/// Parallel, deterministic parameter sweeps for GPU-cluster scheduling research.
#[derive(Parser)]
#[command(
    name = "gpusweep",
    version,
    after_help = "Start with `gpusweep init`.\n\n\
        Exit status: 0 success, 1 a run or a check failed, 2 bad input or usage."
)]
pub(crate) struct Cli {
    /// The folder of stored results
    #[arg(long, global = true, value_name = "DIR", default_value = "results/store")]
    #[arg(help_heading = "Folders")]
    store: PathBuf,

    /// The folder of traces [default: $GPUSWEEP_DATA, else a per-user cache folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Folders")]
    data: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

/// What every command is given.
pub(crate) struct Context {
    /// The store's folder, which may not exist yet.
    pub store: PathBuf,
    /// The data folder, which may not exist yet.
    pub data: PathBuf,
}

/// Runs the whole command line on the process's arguments.
pub fn main() -> ExitCode {
    let Cli { store, data, command } = Cli::parse();
    let context = Context { store, data: data.unwrap_or_else(default_data_folder) };
    command.run(&context).map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}

fn default_data_folder() -> PathBuf {
    let named = std::env::var_os("GPUSWEEP_DATA").filter(|folder| !folder.is_empty());
    named.map_or_else(|| dirs::cache_dir().unwrap_or_default().join("gpusweep"), PathBuf::from)
}
