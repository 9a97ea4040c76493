//! `gc`.

use gpusweep_store::Conflicts;
use gpusweep_words::counted;

use crate::cli::console::{note, outln};
use crate::cli::{Error, Result};
use crate::sweep::Runner;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Remove the runs that have two different results, so that they are simulated again
    #[arg(long)]
    drop_conflicts: bool,
}

impl Args {
    pub fn run(self, runner: &Runner) -> Result {
        let conflicts = if self.drop_conflicts { Conflicts::Drop } else { Conflicts::Refuse };
        let done = super::existing(&runner.store)?.gc(conflicts).map_err(Error::failed)?;
        super::report(&done.problems);
        for pack in &done.repaired {
            note!("{} was damaged: kept its healthy records and removed it", pack.display());
        }
        let removed = [
            (done.packs_removed, "old pack"),
            (done.duplicates_removed, "duplicate"),
            (done.conflicts_removed, "conflicting run"),
            (done.temporaries_removed, "temporary file"),
        ];
        let removed = removed.into_iter().filter(|&(count, _)| count > 0);
        let removed: Vec<_> = removed.map(|(count, noun)| counted(count, noun)).collect();
        outln!(
            "{}: kept {}; removed {}",
            runner.store.display(),
            counted(done.runs, "run"),
            if removed.is_empty() { "nothing".to_owned() } else { removed.join(", ") }
        )
    }
}
