//! Audits a run from its event log alone, with its own books and none of the engine's code.

// Other test targets include this file by its path.
#[path = "checker/outages.rs"]
pub mod outages;

use std::collections::{BTreeMap, BTreeSet};

use gpusweep_sim::{Event, Job, Outcome, Place, Status, What, Workload};

use outages::{Outages, Saving, Unsaved};

/// GPUs, thousandths of a CPU and tenths of a MiB.
type Amounts = [u64; 3];

const GB: u64 = 10_240;

#[derive(Clone, Copy, Debug)]
pub struct NodeType {
    /// Also the type of its GPUs.
    pub name: &'static str,
    pub gpus: u32,
    pub cpus: u64,
    pub memory_gb: u64,
}

/// The cluster and the rules that the run was given.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub nodes: Vec<NodeType>,
    /// What the autoscaler may rent.
    pub menu: Vec<NodeType>,
    /// Each type of the menu is a group of its own.
    pub has_typed_menu: bool,
    pub every_round: bool,
    /// A resumed or moved job pays at least its model's restart cost.
    pub pays_restarts: bool,
    pub sharing: Sharing,
    /// A job holds its GPUs until the next step of 10 s.
    pub has_steps: bool,
    /// A job may be on nodes of several groups, as on rented ones.
    pub spans_groups: bool,
    /// `None` for a run without failures or checkpoints.
    pub saving: Option<Saving>,
}

/// Who may run on a GPU without holding the share that it asks for, besides guests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sharing {
    #[default]
    Nobody,
    Opportunists,
    /// Each job holds its model's share of memory.
    ByMemory,
    /// The same, but the memory of a node's GPUs is one pool.
    ByPooledMemory,
}

#[derive(Default)]
struct Account {
    arrived: bool,
    start: Option<f64>,
    end: Option<f64>,
    running: bool,
    preemptions: u32,
    moves: u32,
    /// It has been preempted or moved, and has yet to be seen restarting.
    owes_restart: bool,
    run_s: f64,
    iterations: f64,
    iteration_s: f64,
    restart_s: f64,
    whole_gpus: u32,
    host: Option<u32>,
    /// Kept while the job is suspended.
    on_nodes: BTreeMap<u32, Amounts>,
    gpus: BTreeSet<u32>,
    gpu_share: u32,
    unsaved: Unsaved,
}

pub struct Checker<'a> {
    workload: &'a Workload,
    limits: Limits,
    /// Each node has so many numbers for its GPUs.
    stride: u32,
    ready: BTreeMap<u32, NodeType>,
    booting: BTreeMap<u32, NodeType>,
    accounts: Vec<Account>,
    reservations: Vec<(u32, Amounts, Vec<u32>)>,
    outages: Outages,
    now: f64,
    busy_gpus: u64,
    busy_gpu_s: f64,
    capacity_gpu_s: f64,
}

impl<'a> Checker<'a> {
    /// Job ids must be the jobs' positions.
    pub fn new(workload: &'a Workload, limits: Limits) -> Self {
        Self {
            workload,
            stride: limits.nodes.iter().chain(&limits.menu).map(|node| node.gpus).max().unwrap(),
            ready: (0..).zip(limits.nodes.iter().copied()).collect(),
            booting: BTreeMap::new(),
            limits,
            accounts: workload.jobs.iter().map(|_| Account::default()).collect(),
            reservations: Vec::new(),
            outages: Outages::default(),
            now: workload.jobs[0].submit.0,
            busy_gpus: 0,
            busy_gpu_s: 0.0,
            capacity_gpu_s: 0.0,
        }
    }

    pub fn see(&mut self, event: &Event) {
        assert!(event.time.0 >= self.now, "time ran backwards at {event:?}");
        if event.time.0 > self.now {
            self.pass(event.time.0 - self.now);
            self.now = event.time.0;
        }
        match (event.job, event.what) {
            (_, What::Reserves { node, held, gpus }) => {
                let held = [held.gpus.into(), held.cpu_thousandths, held.memory_tenths];
                self.reservations.push((node.0, held, gpus.iter().map(|gpu| gpu.0).collect()));
            }
            (_, What::Unreserves { node, held, gpus }) => {
                let held = [held.gpus.into(), held.cpu_thousandths, held.memory_tenths];
                let given_back = (node.0, held, gpus.iter().map(|gpu| gpu.0).collect());
                let at = self.reservations.iter().position(|made| *made == given_back).unwrap();
                self.reservations.remove(at);
            }
            (Some(job), what) => self.see_job(job, what),
            (None, What::NodeLaunched { node, instance_type }) => {
                let kind = self.limits.menu.iter().find(|kind| kind.name == instance_type).unwrap();
                self.booting.insert(node.0, *kind);
            }
            (None, What::NodeReady { node }) => {
                self.ready.insert(node.0, self.booting.remove(&node.0).unwrap());
            }
            (None, What::NodeTerminated { node }) => {
                assert!(self.ready.remove(&node.0).or(self.outages.down.remove(&node.0)).is_some());
            }
            (None, What::NodeDown { node, is_planned }) => self.see_node_down(node.0, is_planned),
            (None, What::NodeUp { node }) => {
                self.ready.insert(node.0, self.outages.down.remove(&node.0).unwrap());
            }
            (None, What::RoundEnds) => self.end_round(),
            _ => {}
        }
    }

    fn total_gpus(&self) -> u64 {
        self.ready.values().map(|node| u64::from(node.gpus)).sum()
    }

    fn pass(&mut self, elapsed_s: f64) {
        self.busy_gpu_s += self.busy_gpus as f64 * elapsed_s;
        self.capacity_gpu_s += self.total_gpus() as f64 * elapsed_s;
        if let Some(saving) = self.limits.saving {
            self.pass_saving(elapsed_s, saving);
        }
        for account in self.accounts.iter_mut().filter(|account| account.running) {
            account.run_s += elapsed_s;
            if self.limits.saving.is_none() {
                account.iterations +=
                    (elapsed_s - account.restart_s).max(0.0) / account.iteration_s;
            }
            account.restart_s = (account.restart_s - elapsed_s).max(0.0);
        }
    }

    fn see_job(&mut self, job: &Job, what: What) {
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
            What::Runs(place) => self.see_place(job, place),
            What::Pace { iteration_s, restart_s } => {
                (account.iteration_s, account.restart_s) = (iteration_s, restart_s);
            }
            What::Suspended => {
                account.start.get_or_insert(self.now);
                account.running = false;
            }
            What::Preempted => {
                assert!(std::mem::take(&mut account.running), "{job:?} was not running");
                account.on_nodes.clear();
                account.preemptions += 1;
                account.owes_restart = true;
            }
            What::Interrupted { lost_s } => self.see_interruption(job, lost_s),
            What::Ends => {
                assert!(std::mem::take(&mut account.running), "{job:?} was not running");
                account.end = Some(self.now);
            }
            _ => {}
        }
    }

    fn see_place(&mut self, job: &Job, place: Place) {
        let on_nodes = self.demand_by_node(job, &place);
        let gpus: BTreeSet<u32> = place.gpus.iter().map(|gpu| gpu.0).collect();
        for (node, held) in &on_nodes {
            let here = gpus.iter().filter(|&gpu| gpu / self.stride == *node);
            assert_eq!(here.count() as u64, held[0], "{job:?} has {place:?}");
        }
        let counted = if place.host.is_some() { 0 } else { job.gpus };
        let total = if on_nodes.is_empty() {
            place.whole_gpus + job.gpus - counted
        } else {
            gpus.len() as u32
        };
        assert_eq!(total, job.gpus, "{job:?} has {place:?}");
        assert_eq!(place.whole_gpus, if place.gpu_share == 1000 { job.gpus } else { 0 });
        let memory_share = 10 * self.workload.model(job).footprint.memory_percent;
        let due_share = match self.limits.sharing {
            _ if place.host.is_some() => 0,
            _ if job.gpus == 0 => place.gpu_share,
            Sharing::Opportunists if place.gpu_share == 0 => 0,
            Sharing::ByMemory => memory_share,
            Sharing::ByPooledMemory => 0,
            _ => self.workload.request(job).gpu_share,
        };
        assert_eq!(place.gpu_share, due_share, "{job:?} has {place:?}");

        let account = &mut self.accounts[job.id as usize];
        if !std::mem::replace(&mut account.running, true) {
            (account.iteration_s, account.restart_s) =
                (self.workload.model(job).iteration_ms / 1000.0, 0.0);
        }
        let workers = |nodes: &BTreeMap<u32, Amounts>| {
            Vec::from_iter(nodes.iter().map(|(&node, held)| (node, held[0])))
        };
        if !account.on_nodes.is_empty()
            && workers(&account.on_nodes) != workers(&on_nodes)
            && !self.limits.every_round
        {
            account.moves += 1;
            account.owes_restart = true;
        }
        account.start.get_or_insert(self.now);
        (account.whole_gpus, account.gpu_share) = (place.whole_gpus, place.gpu_share);
        (account.on_nodes, account.gpus, account.host) =
            (on_nodes, gpus, place.host.map(|host| host.id));
    }

    /// What the job's request or the parameter-server rates make of its tasks.
    fn demand_by_node(&self, job: &Job, place: &Place) -> BTreeMap<u32, Amounts> {
        let request = self.workload.request(job);
        let all_workers = u64::from(job.gpus.checked_div(request.worker_gpus).unwrap_or(1));
        let size = u64::from(request.worker_gpus.max(1));
        if !place.pieces.is_empty() {
            assert_eq!(place.servers.len() as u64, if all_workers == 1 { 0 } else { all_workers });
        }
        let mut on_nodes = BTreeMap::new();
        for piece in place.pieces {
            let workers = u64::from(piece.workers);
            let servers = place.servers.iter().filter(|&&node| node == piece.node).count() as u64;
            let cpus = 2000 * size * workers + 4000 * servers;
            let memory = 5 * GB * size * workers + (6 * GB + GB / 10 * all_workers) * servers;
            let held = [
                workers * u64::from(request.worker_gpus),
                request.cpu_thousandths.map_or(cpus, |each| each * workers),
                request.memory_tenths.map_or(memory, |each| each * workers),
            ];
            assert!(on_nodes.insert(piece.node.0, held).is_none());
            let gpu_type = self.ready[&piece.node.0].name;
            let is_in_one_group = gpu_type == self.ready[&place.pieces[0].node.0].name;
            let may_mix = !self.limits.menu.is_empty() && !self.limits.has_typed_menu;
            assert!(
                is_in_one_group || may_mix || self.limits.spans_groups,
                "{job:?} has {place:?}"
            );
            assert!(
                request.gpu_types.is_empty()
                    || request.gpu_types.iter().any(|name| **name == *gpu_type)
            );
        }
        on_nodes
    }

    fn end_round(&mut self) {
        for (account, job) in self.accounts.iter_mut().zip(&self.workload.jobs) {
            if account.running
                && std::mem::take(&mut account.owes_restart)
                && self.limits.pays_restarts
            {
                let cost_s = self.workload.model(job).restart_s;
                assert!(
                    account.restart_s > cost_s - 1e-6,
                    "{job:?} restarts for free at {}",
                    self.now
                );
            }
        }
        self.check_nodes();
        self.check_gpus();
    }

    fn running(&self) -> impl Iterator<Item = (&Account, &Job)> {
        self.accounts.iter().zip(&self.workload.jobs).filter(|(account, _)| account.running)
    }

    fn check_nodes(&self) {
        let mut sums: BTreeMap<u32, [u64; 4]> = BTreeMap::new();
        let mut add = |node: u32, held: [u64; 4]| {
            let sum = sums.entry(node).or_default();
            *sum = std::array::from_fn(|resource| sum[resource] + held[resource]);
        };
        for (account, job) in self.running() {
            let pooled = self.limits.sharing == Sharing::ByPooledMemory;
            let percent =
                if pooled { self.workload.model(job).footprint.memory_percent.into() } else { 0 };
            for (&node, &[gpus, cpus, memory]) in &account.on_nodes {
                add(
                    node,
                    [
                        if account.gpu_share == 1000 { gpus } else { 0 },
                        cpus,
                        memory,
                        gpus * percent,
                    ],
                );
            }
        }
        for &(node, [gpus, cpus, memory], _) in &self.reservations {
            add(node, [gpus, cpus, memory, 0]);
        }
        for (node, sum) in sums {
            let has = self
                .ready
                .get(&node)
                .unwrap_or_else(|| panic!("node {node} is not ready at {}", self.now));
            let limits =
                [has.gpus.into(), has.cpus * 1000, has.memory_gb * GB, u64::from(has.gpus) * 100];
            assert!(
                sum.iter().zip(limits).all(|(&sum, limit)| sum <= limit),
                "node {node} holds {sum:?} at {}",
                self.now
            );
        }
    }

    fn check_gpus(&mut self) {
        let mut shares: BTreeMap<u32, u32> = BTreeMap::new();
        let mut unnumbered = 0;
        for (account, job) in self.running() {
            for &gpu in &account.gpus {
                *shares.entry(gpu).or_default() += account.gpu_share;
            }
            unnumbered += if account.gpus.is_empty() { u64::from(account.whole_gpus) } else { 0 };
            if let Some(host) = account.host.map(|host| &self.accounts[host as usize]) {
                let is_hosted = host.running
                    && host.whole_gpus >= job.gpus
                    && host.gpus.is_superset(&account.gpus);
                assert!(is_hosted, "{job:?} is not on its host's GPUs at {}", self.now);
            }
        }
        for (_, held, gpus) in &self.reservations {
            for &gpu in gpus {
                *shares.entry(gpu).or_default() += 1000;
            }
            unnumbered += held[0] - gpus.len() as u64;
        }
        for (gpu, &share) in &shares {
            assert!(
                gpu % self.stride < self.ready[&(gpu / self.stride)].gpus,
                "there is no GPU {gpu}"
            );
            assert!(share <= 1000, "GPU {gpu} is booked to {share} thousandths at {}", self.now);
        }
        self.busy_gpus = shares.len() as u64 + unnumbered;
        assert!(
            self.busy_gpus <= self.total_gpus(),
            "{} GPUs are in use at {}",
            self.busy_gpus,
            self.now
        );
    }

    /// No job was lost, each did exactly its work, and the results tell the same story as the log.
    pub fn finish(self, outcome: &Outcome) {
        assert_eq!(outcome.status, Status::Ok);
        assert_eq!(outcome.jobs.len(), self.workload.jobs.len());
        for ((account, job), result) in
            self.accounts.iter().zip(&self.workload.jobs).zip(&outcome.jobs)
        {
            assert_eq!(
                (account.start, account.end, account.preemptions, account.moves),
                (Some(result.start.0), Some(result.end.0), result.preemptions, result.moves),
                "{job:?}"
            );
            assert!(
                (account.run_s - result.run_s).abs() < 1e-6,
                "{result:?} ran {} s",
                account.run_s
            );
            let surplus = account.iterations - job.iterations;
            let allowed = if self.limits.has_steps { 10.0 / account.iteration_s } else { 0.0 };
            assert!(
                surplus > -1e-3 && (surplus < allowed + 1e-3 || self.limits.every_round),
                "{job:?} did {} iterations",
                account.iterations
            );
        }
        if self.limits.saving.is_some() {
            self.check_outage_metrics(outcome);
        }
        let (reported, audited) =
            (outcome.metric("gpu_allocation").unwrap(), self.busy_gpu_s / self.capacity_gpu_s);
        assert!((reported - audited).abs() < 1e-9, "the allocation is {reported}, not {audited}");
    }
}
