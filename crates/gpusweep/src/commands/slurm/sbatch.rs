//! Hands a script to `sbatch`.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use super::script::shell_words;
use crate::{Error, Result};

/// One call of `sbatch`.
pub struct Sbatch {
    args: Vec<String>,
}

pub struct Submitted {
    pub job_id: u64,
    /// Only `--wait` makes `sbatch` fail after it has given an id.
    pub failed: bool,
}

impl Sbatch {
    /// Of two equal options the later wins. So the user's can replace `defaults`, but not `fixed`,
    /// which end with the script.
    pub fn new(
        defaults: impl IntoIterator<Item = String>,
        users: &[String],
        fixed: impl IntoIterator<Item = String>,
    ) -> Self {
        let first = ["--parsable".to_owned()].into_iter().chain(defaults);
        Self { args: first.chain(users.iter().cloned()).chain(fixed).collect() }
    }

    pub fn command_line(&self) -> String {
        format!("sbatch {}", shell_words(self.args.iter().map(String::as_str)))
    }

    /// The error is a phrase. What `sbatch` has to say goes straight to standard error.
    pub fn submit(&self) -> std::result::Result<Submitted, String> {
        let output = Command::new("sbatch")
            .args(&self.args)
            // From inside a job this would be inherited by jobs that have another allocation.
            .env_remove("SLURM_CPUS_PER_TASK")
            .stderr(Stdio::inherit())
            .output()
            .map_err(|cause| match cause.kind() {
                ErrorKind::NotFound => "`sbatch` is not on the PATH. Submit from a login node, or \
                    see the scripts with --dry-run; other schedulers can call `run --shard I/N`"
                    .to_owned(),
                _ => format!("cannot start `sbatch`: {cause}"),
            })?;
        match job_id(&String::from_utf8_lossy(&output.stdout)) {
            Some(job_id) => Ok(Submitted { job_id, failed: !output.status.success() }),
            None => Err(format!("`{}` gave no job id ({})", self.command_line(), output.status)),
        }
    }
}

/// `--parsable` prints `ID` or `ID;CLUSTER`. Many sites wrap `sbatch` and print more around that.
fn job_id(output: &str) -> Option<u64> {
    output.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok())
}

/// The user's arguments go to both jobs, where a second array would aggregate many times.
pub fn refuse_array(users: &[String]) -> Result {
    let is_array = |arg: &&String| {
        let name = arg.split('=').next().unwrap_or_default();
        // `sbatch` takes any unambiguous start of a long option.
        name.starts_with("-a") || (name.starts_with("--ar") && "--array".starts_with(name))
    };
    users.iter().find(is_array).map_or(Ok(()), |arg| {
        Err(Error::input(format_args!(
            "`{arg}` cannot be passed to sbatch: `submit` chooses the array, from the shards that \
             have runs missing. Use --shards for its size and --max-parallel to throttle it"
        )))
    })
}
