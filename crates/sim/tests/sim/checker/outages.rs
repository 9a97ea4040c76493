//! The checker's books of failures and checkpoints. It goes through the saves one by one.

use std::collections::BTreeMap;

use gpusweep_sim::{Job, Outcome};

use super::{Checker, NodeType};

/// The run's `checkpoint.*`.
#[derive(Clone, Copy, Debug)]
pub struct Saving {
    pub interval: Interval,
    pub cost_s: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Interval {
    Seconds(f64),
    Young { node_mtbf_s: f64 },
}

/// One job's way from its last save.
#[derive(Default)]
pub(super) struct Unsaved {
    worked_s: f64,
    saving_s: f64,
    iterations: f64,
    gpu_s: f64,
}

#[derive(Default)]
pub(super) struct Outages {
    pub down: BTreeMap<u32, NodeType>,
    /// The jobs whose node is about to go down, with the work that the log says they lose.
    interrupted: Vec<(u32, f64)>,
    interruptions: u32,
    faults: u32,
    up_node_s: f64,
    down_node_s: f64,
    held_gpu_s: f64,
    work_gpu_s: f64,
    lost_gpu_s: f64,
    saving_gpu_s: f64,
}

impl Checker<'_> {
    /// Lets time pass in a run with failures or checkpoints, before restarts are paid off.
    pub(super) fn pass_saving(&mut self, elapsed_s: f64, Saving { interval, cost_s }: Saving) {
        let totals = &mut self.outages;
        totals.up_node_s += self.ready.len() as f64 * elapsed_s;
        totals.down_node_s += totals.down.len() as f64 * elapsed_s;
        for (account, job) in self.accounts.iter_mut().zip(&self.workload.jobs) {
            if !account.running {
                continue;
            }
            let share = f64::from(self.workload.request(job).gpu_share) / 1000.0;
            let gpus = f64::from(job.gpus) * share;
            let interval_s = match interval {
                Interval::Seconds(interval_s) => interval_s,
                Interval::Young { node_mtbf_s } => {
                    (2.0 * cost_s * node_mtbf_s / account.on_nodes.len() as f64).sqrt()
                }
            };
            totals.held_gpu_s += gpus * elapsed_s;
            let (unsaved, mut left_s) = (&mut account.unsaved, elapsed_s - account.restart_s);
            while left_s > 0.0 {
                let needed_s = (job.iterations - account.iterations) * account.iteration_s;
                let is_saving = unsaved.saving_s > 0.0;
                let until_save_s = if is_saving { 0.0 } else { interval_s - unsaved.worked_s };
                let is_last_stretch = needed_s <= until_save_s.max(0.0) + 1e-4;
                let work_s = if is_last_stretch { left_s } else { until_save_s.clamp(0.0, left_s) };
                let work_gpu_s = gpus * work_s.min(needed_s);
                account.iterations += work_s / account.iteration_s;
                unsaved.iterations += work_s / account.iteration_s;
                unsaved.worked_s += work_s;
                unsaved.gpu_s += work_gpu_s;
                totals.work_gpu_s += work_gpu_s;
                left_s -= work_s;
                if is_last_stretch || work_s < until_save_s {
                    break;
                }
                let saving_s = left_s.min(cost_s - unsaved.saving_s);
                let is_complete = saving_s == cost_s - unsaved.saving_s;
                unsaved.saving_s += saving_s;
                totals.saving_gpu_s += gpus * saving_s;
                left_s -= saving_s;
                if is_complete {
                    *unsaved = Unsaved::default();
                }
            }
        }
    }

    pub(super) fn see_interruption(&mut self, job: &Job, lost_s: f64) {
        let account = &mut self.accounts[job.id as usize];
        assert!(std::mem::take(&mut account.running), "{job:?} was not running");
        account.owes_restart = true;
        self.outages.interrupted.push((job.id, lost_s));
        self.outages.interruptions += 1;
    }

    /// Exactly the jobs on the node and their guests have stopped, and each has lost what it should.
    pub(super) fn see_node_down(&mut self, node: u32, is_planned: bool) {
        let kind = self.ready.remove(&node).expect("only a node that is up goes down");
        self.outages.down.insert(node, kind);
        self.outages.faults += u32::from(!is_planned);
        let is_there = |job: u32| self.accounts[job as usize].on_nodes.contains_key(&node);
        assert!(self.running().all(|(_, job)| !is_there(job.id)), "a job runs on at {}", self.now);
        for &(job, _) in &self.outages.interrupted {
            let has_cause = is_there(job) || self.accounts[job as usize].host.is_some_and(is_there);
            assert!(has_cause, "job {job} was not on node {node} at {}", self.now);
        }
        for (id, logged_s) in std::mem::take(&mut self.outages.interrupted) {
            let (account, job) =
                (&mut self.accounts[id as usize], &self.workload.jobs[id as usize]);
            let lost =
                if is_planned { Unsaved::default() } else { std::mem::take(&mut account.unsaved) };
            let lost_s = lost.iterations * self.workload.model(job).iteration_ms / 1000.0;
            assert!((lost_s - logged_s).abs() < 1e-3, "{job:?} loses {logged_s} s, not {lost_s}");
            account.iterations -= lost.iterations;
            account.on_nodes.clear();
            self.outages.lost_gpu_s += lost.gpu_s;
        }
    }

    pub(super) fn check_outage_metrics(&self, outcome: &Outcome) {
        let totals = &self.outages;
        assert!(totals.interrupted.is_empty());
        let audited = [
            ("interruptions", totals.interruptions.into()),
            ("lost_gpu_s", totals.lost_gpu_s),
            ("checkpoint_gpu_s", totals.saving_gpu_s),
            ("availability", totals.up_node_s / (totals.up_node_s + totals.down_node_s)),
            ("effective_share", (totals.work_gpu_s - totals.lost_gpu_s) / totals.held_gpu_s),
        ];
        for (name, audited) in audited {
            let reported = outcome.metric(name).unwrap();
            assert!(
                (reported - audited).abs() <= 1e-6 * audited,
                "{name}: {reported}, not {audited}"
            );
        }
        // A node that fails while it is down as planned does not go down again.
        assert!(outcome.metric("node_failures").unwrap() >= totals.faults.into());
    }
}
