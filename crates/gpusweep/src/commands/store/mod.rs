//! `verify`, `merge` and `gc`.

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result {
        match self {}
    }
}
