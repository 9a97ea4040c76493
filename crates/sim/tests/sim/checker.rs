//! Audits a run from its event log alone, with its own books and none of the engine's code.

use std::collections::BTreeMap;

use gpusweep_sim::{Event, Job, Outcome, Status, What, Workload};

/// The cluster and the rules that the run was given.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub nodes: u32,
    pub gpus_per_node: u32,
    pub cpus: u64,
    pub memory_gb: u64,
    /// Jobs may share GPUs by memory, or by time slices that the log does not show.
    pub packs: bool,
    pub slices: bool,
    pub every_round: bool,
}

#[derive(Default)]
struct Account {
    arrived: bool,
    start: Option<f64>,
    end: Option<f64>,
    running: bool,
    preemptions: u32,
    run_s: f64,
    iterations: f64,
    iteration_s: f64,
    restart_s: f64,
    counted_gpus: u32,
    host: Option<u32>,
    /// Per node: GPUs, CPUs and tenths of a GB.
    on_nodes: BTreeMap<u32, [u64; 3]>,
    numbered_gpus: Vec<(u32, bool)>,
}

pub struct Checker<'a> {
    workload: &'a Workload,
    limits: Limits,
    accounts: Vec<Account>,
    now: f64,
}

impl<'a> Checker<'a> {
    /// Job ids must be the jobs' positions.
    pub fn new(workload: &'a Workload, limits: Limits) -> Self {
        let accounts = workload.jobs.iter().map(|_| Account::default()).collect();
        Self { workload, limits, accounts, now: f64::NEG_INFINITY }
    }

    pub fn see(&mut self, event: &Event) {
        assert!(event.time.0 >= self.now, "time ran backwards at {event:?}");
        let elapsed_s = event.time.0 - std::mem::replace(&mut self.now, event.time.0);
        for account in self.accounts.iter_mut().filter(|account| account.running && elapsed_s > 0.0)
        {
            account.run_s += elapsed_s;
            account.iterations += (elapsed_s - account.restart_s).max(0.0) / account.iteration_s;
            account.restart_s = (account.restart_s - elapsed_s).max(0.0);
        }
        match (event.job, event.what) {
            (Some(job), what) => self.see_job(job, what),
            (None, What::RoundEnds) => self.check_nothing_is_overbooked(),
            _ => {}
        }
    }

    fn see_job(&mut self, job: &Job, what: What) {
        let solo_s = self.workload.model(job).iteration_ms / 1000.0;
        let account = &mut self.accounts[job.id as usize];
        assert_eq!(
            account.arrived,
            !matches!(what, What::Arrives),
            "{what:?} out of turn for {job:?}"
        );
        assert!(account.end.is_none(), "{what:?} after the end of {job:?}");
        match what {
            What::Arrives => {
                assert_eq!(self.now, job.submit.0);
                account.arrived = true;
            }
            What::Runs(place) => {
                if !std::mem::replace(&mut account.running, true) {
                    (account.iteration_s, account.restart_s) = (solo_s, 0.0);
                }
                account.start.get_or_insert(self.now);
                (account.counted_gpus, account.host) = (place.gpus, place.host.map(|host| host.id));
                assert!(
                    place.gpus == 0 || place.gpus == job.gpus,
                    "{job:?} got {} GPUs",
                    place.gpus
                );
                account.on_nodes.clear();
                for piece in place.pieces {
                    let workers = u64::from(piece.held.gpus);
                    let servers =
                        place.servers.iter().filter(|&&node| node == piece.node).count() as u64;
                    let by_task = 50 * workers + (60 + u64::from(job.gpus)) * servers;
                    let memory = if place.pieces.len() == 1 && piece.held.memory_tenths == 50 {
                        50
                    } else {
                        by_task
                    };
                    assert!(
                        account
                            .on_nodes
                            .insert(piece.node.0, [workers, 2 * workers + 4 * servers, memory])
                            .is_none()
                    );
                }
                if !place.pieces.is_empty() {
                    assert_eq!(
                        account.on_nodes.values().map(|held| held[0]).sum::<u64>(),
                        u64::from(job.gpus)
                    );
                    assert_eq!(
                        place.servers.len() as u32,
                        if job.gpus == 1 { 0 } else { job.gpus }
                    );
                }
            }
            What::Pace { iteration_s, restart_s } => {
                (account.iteration_s, account.restart_s) = (iteration_s, restart_s)
            }
            What::TakesGpus { gpus, exclusive } => {
                account.numbered_gpus.extend(gpus.iter().map(|&gpu| (gpu, exclusive)))
            }
            What::Preempted | What::Ends => {
                assert!(
                    std::mem::take(&mut account.running),
                    "{what:?} for {job:?}, which was not running"
                );
                account.numbered_gpus.clear();
                if matches!(what, What::Ends) {
                    account.end = Some(self.now);
                } else {
                    account.preemptions += 1;
                }
            }
            _ => {}
        }
    }

    fn check_nothing_is_overbooked(&self) {
        let limits = self.limits;
        let total_gpus = limits.nodes * limits.gpus_per_node;
        let (mut counted, mut nodes, mut owners) =
            (0, vec![[0; 3]; limits.nodes as usize], vec![0; total_gpus as usize]);
        let mut percent = 0;
        for (account, job) in self.accounts.iter().zip(&self.workload.jobs) {
            account
                .numbered_gpus
                .iter()
                .for_each(|&(gpu, exclusive)| owners[gpu as usize] += u32::from(exclusive));
            if !account.running {
                continue;
            }
            counted += account.counted_gpus;
            percent += job.gpus * self.workload.model(job).footprint.memory_percent;
            for (&node, held) in &account.on_nodes {
                (0..3).for_each(|resource| nodes[node as usize][resource] += held[resource]);
            }
            let mut numbered: Vec<u32> =
                account.numbered_gpus.iter().map(|&(gpu, _)| gpu).collect();
            numbered.sort_unstable();
            numbered.dedup();
            let hosted = account.host.is_some_and(|host| {
                self.accounts[host as usize].running
                    && self.accounts[host as usize].counted_gpus >= job.gpus
            });
            let has_gpus =
                account.counted_gpus == job.gpus || numbered.len() as u32 == job.gpus || hosted;
            assert!(
                has_gpus || limits.packs || limits.slices,
                "{job:?} runs without its GPUs at {}",
                self.now
            );
        }
        assert!(counted <= total_gpus, "{counted} GPUs are in use at {}", self.now);
        assert!(
            !limits.packs || limits.slices || percent <= 100 * total_gpus,
            "GPU memory is overbooked at {}",
            self.now
        );
        assert!(owners.iter().all(|&owners| owners <= 1), "a GPU has two owners at {}", self.now);
        for (node, [gpus, cpus, memory]) in nodes.into_iter().enumerate() {
            let fits = gpus <= limits.gpus_per_node.into()
                && cpus <= limits.cpus
                && memory <= limits.memory_gb * 10;
            assert!(
                fits,
                "node {node} holds {gpus} GPUs, {cpus} CPUs and {memory} tenths of a GB at {}",
                self.now
            );
        }
    }

    /// No job was lost, each did exactly its work, and the results tell the same story as the log.
    pub fn finish(self, outcome: &Outcome) {
        assert_eq!(outcome.status, Status::Ok);
        assert_eq!(outcome.jobs.len(), self.workload.jobs.len());
        for ((account, job), result) in
            self.accounts.iter().zip(&self.workload.jobs).zip(&outcome.jobs)
        {
            assert_eq!(
                (account.start, account.end, account.preemptions),
                (Some(result.start.0), Some(result.end.0), result.preemptions)
            );
            let duration_s = self.workload.duration_s(job);
            if self.limits.slices {
                let last_step_s = result.run_s - duration_s;
                assert!(
                    (-1e-3..10.0).contains(&last_step_s) && result.run_s <= account.run_s + 1e-6,
                    "{result:?} of {duration_s} s"
                );
                continue;
            }
            assert!(
                (account.run_s - result.run_s).abs() < 1e-6,
                "{result:?} ran {} s",
                account.run_s
            );
            let surplus = account.iterations - job.iterations;
            assert!(
                surplus > -1e-3 && (surplus < 1e-3 || self.limits.every_round),
                "{job:?} did {} iterations",
                account.iterations
            );
        }
        let allocation = outcome.metric("gpu_allocation").unwrap();
        assert!(0.0 < allocation && allocation <= 1.0 + 1e-9, "allocation {allocation}");
        if self.limits.slices && !self.limits.packs {
            let used: f64 = outcome.jobs.iter().map(|job| job.run_s * f64::from(job.gpus)).sum();
            let capacity = f64::from(self.limits.nodes * self.limits.gpus_per_node)
                * outcome.metric("makespan_s").unwrap();
            assert!(
                (used / capacity - allocation).abs() < 1e-9,
                "jobs ran for {used} of {capacity} GPU-seconds"
            );
        }
    }
}
