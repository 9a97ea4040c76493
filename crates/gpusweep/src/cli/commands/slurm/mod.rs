//! `submit` and `status`.

mod options;
mod points;
mod sbatch;
mod script;
mod status;
mod submit;

pub(super) use points::open_shard;

use std::path::{Path, PathBuf};

use crate::cli::Result;
use crate::sweep::{Runner, Shard, Sweep};

/// How many stages of `[replicate]` get an array. Later ones add few seeds, if any, and the job
/// that writes the tables simulates those.
const ARRAY_STAGES: usize = 3;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a sweep on Slurm: an array of shards, then a job that writes the tables
    Submit(submit::Args),
    /// Count the runs that are done and missing in each shard
    Status(status::Args),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result {
        match self {
            Self::Submit(args) => args.run(runner),
            Self::Status(args) => args.run(runner),
        }
    }
}

/// Where the submissions of a sweep keep their files.
fn submissions(out: &Path) -> PathBuf {
    out.join("slurm")
}

/// Holds the shard count of the last submission, for `status`.
fn last_shards_file(out: &Path) -> PathBuf {
    submissions(out).join("last-shards.txt")
}

#[derive(Clone, Copy, Default)]
struct Counts {
    done: usize,
    missing: usize,
}

/// How far each shard has got, by the store alone.
struct Progress(Vec<Counts>);

impl Progress {
    fn of(sweep: &Sweep, shards: u32) -> Result<Self> {
        let mut counts = vec![Counts::default(); shards as usize];
        for (hash, record) in sweep.hashes().iter().zip(sweep.stored(&sweep.all_runs())?) {
            let shard = &mut counts[Shard::of(hash, shards) as usize];
            *(if record.is_some() { &mut shard.done } else { &mut shard.missing }) += 1;
        }
        Ok(Self(counts))
    }

    fn shards(&self) -> impl Iterator<Item = (u32, Counts)> {
        (0..).zip(self.0.iter().copied())
    }

    fn unfinished(&self) -> Vec<u32> {
        self.shards().filter(|(_, counts)| counts.missing > 0).map(|(shard, _)| shard).collect()
    }

    fn total(&self) -> Counts {
        Counts {
            done: self.0.iter().map(|counts| counts.done).sum(),
            missing: self.0.iter().map(|counts| counts.missing).sum(),
        }
    }
}

/// "shard 2", "shards 0-3,7".
fn name_shards(shards: &[u32]) -> String {
    format!("shard{} {}", if shards.len() == 1 { "" } else { "s" }, script::ranges(shards))
}
