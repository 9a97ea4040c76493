//! The command line's frame: global options, dispatch and exit status.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use gpusweep_sim::Registry;
use gpusweep_spec::Schema;
use signal_hook::consts::{SIGABRT, SIGXFSZ};
use signal_hook::flag;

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
    pub registry: Registry,
    /// Every parameter, policy and placement that a spec may name.
    pub schema: Schema,
}

/// Runs the command line on the process's arguments, with the policies and placements of `registry`.
pub fn main(registry: Registry) -> ExitCode {
    crate::pages::start_small();
    survive_limits();
    main_with_args(registry, std::env::args_os())
}

/// [`main`] on the given arguments, of which the first is the program's name.
pub fn main_with_args(
    registry: Registry,
    args: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> ExitCode {
    let Cli { store, data, command } = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            // This fails only when nobody is reading.
            let _ = usage.print();
            return ExitCode::from(usage.exit_code() as u8);
        }
    };
    let data = data.unwrap_or_else(default_data_folder);
    let context = Context { store, data, schema: schema(&registry), registry };
    ExitCode::from(command.run(&context).map_or_else(|error| error.report(), |()| 0))
}

/// Makes a limit of the system's end a command like any other failure: with a message and status 1.
fn survive_limits() {
    const HANDLED: &str = "this signal can be handled";
    // Once this is handled, a write past the limit on a file's size fails as one to a full disk does.
    flag::register(SIGXFSZ, Arc::default()).expect(HANDLED);
    // Rust prints which allocation failed, and then aborts.
    flag::register_conditional_shutdown(SIGABRT, 1, Arc::new(true.into())).expect(HANDLED);
}

fn schema(registry: &Registry) -> Schema {
    let of_simulator = registry.params().into_iter().map(|declared| declared.decl);
    let mut schema = Schema::new(of_simulator.chain(gpusweep_workload::params()));
    registry.policies().for_each(|policy| schema.add_policy(policy.name, policy.aliases));
    registry.placements().for_each(|placement| schema.add_placement(placement.name));
    schema
}

fn default_data_folder() -> PathBuf {
    let named = std::env::var_os("GPUSWEEP_DATA").filter(|folder| !folder.is_empty());
    named.map_or_else(|| dirs::cache_dir().unwrap_or_default().join("gpusweep"), PathBuf::from)
}
