//! `completions`: a completion script for a shell.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::Cli;
use crate::cli::Result;
use crate::cli::console::to_stdout;

#[derive(clap::Args)]
#[command(after_help = "For bash, add this to ~/.bashrc:  source <(gpusweep completions bash)")]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result {
        // A program with policies of its own has a name of its own.
        let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let name = program.file_stem().and_then(|name| name.to_str()).unwrap_or("gpusweep");
        // The generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), name, &mut script);
        to_stdout(|out| out.write_all(&script))
    }
}
