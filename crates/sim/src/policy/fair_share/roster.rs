//! Each job's user, class and workers.

use std::collections::BTreeMap;

use super::apportion::NO_CAP;
use super::classes::{Class, Gang};
use super::params::DEFAULT_CLASS;
use super::rules::Rules;
use super::sources::{ClassFrom, Lottery, priority_label};
use crate::cluster::Resources;
use crate::placement::Tasks;
use crate::random::Stream;
use crate::{Job, JobId, Workload};

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub user: u32,
    pub class: usize,
    pub gang: Gang,
}

#[derive(Debug)]
pub(super) struct Roster {
    /// In bytewise order, which is their rank.
    pub users: Vec<String>,
    /// In arrival order.
    pub jobs: Vec<Entry>,
}

/// A job that no epoch could ever start, and why.
pub(super) type Unrunnable = (JobId, String);

impl Roster {
    pub fn new(
        rules: &Rules,
        workload: &Workload,
        node: Resources,
        tasks_of: impl Fn(&Job) -> Tasks,
    ) -> Result<Self, Unrunnable> {
        let sources = &rules.sources;
        let (users, user_of_job) = sources.users(workload);
        let mut class_random = Stream::new(sources.seed, "class");
        let mut elastic_random = Stream::new(sources.seed, "elastic");
        let mut lotteries = BTreeMap::new();
        let mut gangs = BTreeMap::new();
        let mut jobs = Vec::with_capacity(workload.jobs.len());
        for ((id, job), user) in (0..).map(JobId).zip(&workload.jobs).zip(user_of_job) {
            let class = match &sources.class_from {
                ClassFrom::Only => 0,
                ClassFrom::Draw(shares) => {
                    let chance = |(class, &share): (&Class, &f64)| {
                        class.gang(node, &tasks_of(job), job.gpus).map_or(0.0, |_| share)
                    };
                    let lottery = || Lottery::new(rules.classes.iter().zip(shares).map(chance));
                    lotteries
                        .entry((job.gpus, job.request))
                        .or_insert_with(lottery)
                        .winner(class_random.unit())
                }
                ClassFrom::Label { by_queue, classes, default } => {
                    let label = if *by_queue {
                        job.queue.map(|queue| workload.queues.get(queue))
                    } else {
                        job.priority.map(priority_label)
                    };
                    let class = label.and_then(|label| classes.get(label).copied()).or(*default);
                    class.ok_or_else(|| (id, unmatched(label)))?
                }
            };
            let min_gpus = sources.min_gpus(job, elastic_random.unit());
            let gang = gangs
                .entry((class, job.gpus, job.request, min_gpus))
                .or_insert_with(|| rules.classes[class].gang(node, &tasks_of(job), min_gpus))
                .ok_or_else(|| (id, too_large(&rules.classes[class], job.gpus, node)))?;
            jobs.push(Entry { user, class, gang });
        }
        Ok(Self { users, jobs })
    }
}

fn unmatched(label: Option<&str>) -> String {
    let cause = label.map_or_else(
        || "this one has no queue".to_owned(),
        |label| format!("none matches `{label}`"),
    );
    format!("every job needs a class, but {cause}; set {}", DEFAULT_CLASS.decl.name)
}

fn too_large(class: &Class, gpus: u32, node: Resources) -> String {
    let cap =
        if class.cap == NO_CAP { String::new() } else { format!(", capped at {}", class.cap) };
    format!(
        "a job must fit its class, but this one needs {gpus} GPUs and class `{}` has nodes with {} in all{cap}",
        class.name,
        class.nodes.len() as u32 * node.gpus
    )
}
