//! The options in a job's `SubmitLine`. Those in its script's `#SBATCH` lines are not recorded.

use gpusweep_sim::slurm::values::{self, Tres};
use gpusweep_sim::{After, Memory};

const COMMANDS: [&str; 3] = ["sbatch", "srun", "salloc"];
/// Options that never take the next word.
const SHORT_FLAGS: &str = "EHIKOQVWXZhklsuv";
const LONG_FLAGS: &str = "contiguous exact exclusive get-user-env hold ignore-pbs immediate label \
    nice no-kill no-requeue no-shell overcommit overlap oversubscribe parsable preserve-env \
    propagate pty quiet reboot requeue spread-job test-only unbuffered use-min-nodes verbose wait x11";

#[derive(Debug, Default, PartialEq)]
pub(super) struct SubmitLine<'l> {
    pub partitions: Option<&'l str>,
    pub constraint: Option<&'l str>,
    pub cpus_per_task: Option<u32>,
    pub memory: Option<Memory>,
    pub is_exclusive: bool,
    pub nice: i32,
    pub throttle: Option<u32>,
    pub dependencies: Vec<Written>,
    /// Something that is not modelled kept it from being eligible.
    pub is_held: bool,
}

/// A dependency, by the other job's id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Written {
    pub after: After,
    pub number: u32,
    pub task: Option<u32>,
    /// `aftercorr`
    pub is_same_task: bool,
}

impl<'l> SubmitLine<'l> {
    /// What cannot be understood is left unknown: users typed it, and Slurm kept no quotes.
    pub fn parse(text: &'l str) -> Self {
        let mut line = Self::default();
        let mut words = text.split_ascii_whitespace();
        let command = words.next().and_then(|path| path.rsplit('/').next());
        if !command.is_some_and(|command| COMMANDS.contains(&command)) {
            return line;
        }
        // The first word that is no option is the script, and the rest are its own.
        while let Some(option) = words.next().and_then(|word| word.strip_prefix('-')) {
            let (name, joined, is_flag) = match option.strip_prefix('-') {
                Some(long) => {
                    let (name, value) = long
                        .split_once('=')
                        .map_or((long, None), |(name, value)| (name, Some(value)));
                    (name, value, LONG_FLAGS.split(' ').any(|flag| flag == name))
                }
                None => {
                    let Some((name, value)) = option.split_at_checked(1) else { break };
                    (
                        name,
                        Some(value).filter(|value| !value.is_empty()),
                        SHORT_FLAGS.contains(name),
                    )
                }
            };
            if name == "wrap" {
                break;
            }
            let value = joined.or_else(|| if is_flag { None } else { words.next() });
            line.set(name, value.unwrap_or_default().trim_matches(['"', '\'']));
        }
        line
    }

    fn set(&mut self, name: &str, value: &'l str) {
        let mib = || values::amount(&Tres::Memory, value).ok().map(|mib| mib as u64);
        match name {
            "p" | "partition" => self.partitions = Some(value),
            "C" | "constraint" => self.constraint = Some(value),
            "c" | "cpus-per-task" => self.cpus_per_task = values::positive(value).ok(),
            "mem" => self.memory = mib().map(Memory::PerNode),
            "mem-per-cpu" => self.memory = mib().map(Memory::PerCpu),
            "mem-per-gpu" => self.memory = mib().map(Memory::PerGpu),
            "exclusive" => self.is_exclusive = value.is_empty(),
            "nice" => self.nice = if value.is_empty() { 100 } else { value.parse().unwrap_or(0) },
            "a" | "array" => {
                self.throttle =
                    value.split_once('%').and_then(|(_, most)| values::positive(most).ok());
            }
            "d" | "dependency" => self.is_held |= self.add_dependencies(value).is_none(),
            "b" | "begin" | "H" | "hold" => self.is_held = true,
            _ => {}
        }
    }

    /// `None` if some are of a kind that is not modelled.
    fn add_dependencies(&mut self, list: &str) -> Option<()> {
        if list.contains('?') {
            return None;
        }
        for item in values::items(list) {
            let (kind, ids) = item.split_once(':').unwrap_or(("afterany", item));
            let after = match kind {
                "afterany" => After::Any,
                "afterok" | "aftercorr" => After::Ok,
                "afternotok" => After::NotOk,
                _ => return None,
            };
            for id in ids.split(':') {
                let (number, task) = job_id(id)?;
                self.dependencies.push(Written {
                    after,
                    number,
                    task,
                    is_same_task: kind == "aftercorr",
                });
            }
        }
        Some(())
    }
}

/// The number and the task of an id such as `77` or `77_3`.
pub(super) fn job_id(id: &str) -> Option<(u32, Option<u32>)> {
    match id.split_once('_') {
        Some((number, task)) => Some((number.parse().ok()?, Some(task.parse().ok()?))),
        None => Some((id.parse().ok()?, None)),
    }
}
