//! Every gpusweep command, with one more policy and one more placement.

mod aging;
mod roomiest;

use std::process::ExitCode;

use gpusweep::sim::{Registry, RegistryError};

fn main() -> Result<ExitCode, RegistryError> {
    let mut registry = Registry::builtin();
    registry.add_policy(&aging::AGING)?;
    registry.add_placement(&roomiest::ROOMIEST)?;
    Ok(gpusweep::main(registry))
}
