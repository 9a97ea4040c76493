//! `merge`.

use std::path::PathBuf;

use gpusweep_store::{Problem, ProblemKind, Store};

use crate::console::note;
use crate::sweep::counted;
use crate::{Context, Error, Result};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The stores to add, which are only read
    #[arg(required = true, value_name = "STORE")]
    others: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result {
        let others = self.others.iter().map(|folder| super::existing(folder));
        let others = others.collect::<Result<Vec<_>>>()?;
        let store = Store::new(&context.store);
        let mut incomplete = Vec::new();
        for other in others {
            let merged = store.merge(&other).map_err(Error::failed)?;
            let folder = other.folder().display();
            if merged.added + merged.already_present == 0 && holds_only_strays(&merged.problems) {
                return Err(Error::input(format!("{folder} is not a store: it holds no pack")));
            }
            let (added, present) = (counted(merged.added, "run"), merged.already_present);
            // Progress, not a result: a closed pipe must not end a merge halfway with status 0.
            note!("{folder}: added {added}; {present} already present");
            if super::report(&merged.problems) > 0 {
                incomplete.push(folder.to_string());
            }
        }
        if incomplete.is_empty() {
            return Ok(());
        }
        Err(Error::failed(format_args!(
            "part of {} could not be read; the healthy records were merged",
            incomplete.join(", ")
        )))
    }
}

fn holds_only_strays(problems: &[Problem]) -> bool {
    !problems.is_empty() && problems.iter().all(|problem| problem.kind == ProblemKind::Stray)
}
