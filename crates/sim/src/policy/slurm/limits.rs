//! Trackable resources, and the limits of QOSes and associations on them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::associations::Tree;
use crate::cluster::Resources;
use crate::slurm::values::Tres;
use crate::slurm::{Cap, Limits, Qos};

/// Amounts are summed as whole numbers, so that what is given back cancels exactly.
const STEPS: f64 = 1000.0;

/// What a job asks for or holds, or a partition has.
#[derive(Clone, Debug, Default)]
pub(super) struct Amounts {
    cpus: f64,
    memory_mib: f64,
    nodes: f64,
    gpus: f64,
    typed_gpus: SmallVec<[(Arc<str>, f64); 1]>,
    pub billing: f64,
}

impl Amounts {
    pub fn add(&mut self, resources: Resources, nodes: u32, gpu_type: Option<&Arc<str>>) {
        self.cpus += resources.cpus();
        self.memory_mib += resources.memory_gb() * 1024.0;
        self.nodes += f64::from(nodes);
        self.gpus += f64::from(resources.gpus);
        let Some(gpu_type) = gpu_type else { return };
        match self.typed_gpus.iter_mut().find(|(known, _)| known == gpu_type) {
            Some((_, gpus)) => *gpus += f64::from(resources.gpus),
            None => self.typed_gpus.push((Arc::clone(gpu_type), resources.gpus.into())),
        }
    }

    /// By a partition's `TRESBillingWeights`, or else by CPUs.
    pub fn bill(&mut self, weights: &[(Tres, f64)], takes_largest: bool) {
        let terms = weights.iter().map(|(tres, weight)| weight * self.of(tres));
        self.billing = match weights {
            [] => self.cpus,
            _ if takes_largest => terms.fold(0.0, f64::max),
            _ => terms.sum(),
        };
    }

    pub fn of(&self, tres: &Tres) -> f64 {
        match tres {
            Tres::Cpu => self.cpus,
            Tres::Memory => self.memory_mib,
            Tres::Node => self.nodes,
            Tres::Billing => self.billing.floor(),
            Tres::Gpu => self.gpus,
            Tres::GpuType(name) => {
                let named =
                    self.typed_gpus.iter().filter(|(own, _)| own.eq_ignore_ascii_case(name));
                named.map(|(_, gpus)| gpus).sum()
            }
        }
    }
}

/// The kinds of limit on what runs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Scope {
    Group,
    User,
    Account,
}

/// Whose use is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Owner {
    /// With the number of the user or account, if the scope has one.
    Qos(u32, Scope, u32),
    /// All that runs under it.
    Association(u32),
    /// Its own jobs, for `MaxJobs`.
    AssociationJobs(u32),
}

/// A counter to which a job adds while it runs.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    counter: u32,
    /// `None` counts jobs.
    tres: Option<Tres>,
    asked: u64,
    /// `None` where a limit that takes precedence replaces this one.
    most: Option<u64>,
}

impl Claim {
    fn steps(&self, amounts: &Amounts) -> u64 {
        steps(self.tres.as_ref().map_or(1.0, |tres| amounts.of(tres)))
    }
}

fn steps(amount: f64) -> u64 {
    (amount * STEPS).round().min(1e18) as u64
}

/// What a running job has added to the counters of its claims.
pub(super) type Charges = SmallVec<[u64; 2]>;

/// The QOSes and the association of a job.
pub(super) struct Subject<'a> {
    /// With their numbers, in order of precedence.
    pub qoses: &'a [(u32, &'a Qos)],
    pub tree: &'a Tree,
    pub association: u32,
    pub user: u32,
}

impl Subject<'_> {
    /// In order of precedence.
    fn limits(&self) -> impl Iterator<Item = &Limits> {
        let of_associations = self.tree.lineage(self.association).map(|(_, it)| &it.limits);
        self.qoses.iter().map(|(_, qos)| &qos.limits).chain(of_associations)
    }

    pub fn wall_s(&self) -> Option<i64> {
        self.limits().find_map(|limits| limits.wall_s)
    }

    /// Whether one job may have so much.
    pub fn allows(&self, asked: &Amounts) -> bool {
        let all: Vec<&(Tres, f64)> = self.limits().flat_map(|limits| &limits.per_job).collect();
        all.iter().enumerate().all(|(position, (tres, most))| {
            asked.of(tres) <= *most || all[..position].iter().any(|(earlier, _)| earlier == tres)
        })
    }
}

#[derive(Default)]
pub(super) struct Counters {
    used: Vec<u64>,
    numbers: FxHashMap<(Owner, Option<Tres>), u32>,
}

impl Counters {
    pub fn claims(&mut self, subject: &Subject, asked: &Amounts) -> Vec<Claim> {
        let mut claims = Vec::new();
        let mut replaced: Vec<(Scope, Option<Tres>)> = Vec::new();
        let mut claim = |owner: Owner, scope: Scope, cap: &Cap| {
            let of_tres = cap.tres.iter().map(|(tres, most)| (Some(tres.clone()), *most));
            for (tres, most) in of_tres.chain(cap.jobs.map(|jobs| (None, jobs.into()))) {
                let counter = *self.numbers.entry((owner, tres.clone())).or_insert_with(|| {
                    self.used.push(0);
                    self.used.len() as u32 - 1
                });
                let kind = (scope, tres.clone());
                let most = (!replaced.contains(&kind)).then(|| steps(most));
                // The limits of a job's accounts all hold, unless a QOS replaces them.
                if matches!(owner, Owner::Qos(..)) {
                    replaced.push(kind);
                }
                let mut claim = Claim { counter, tres, asked: 0, most };
                claim.asked = claim.steps(asked);
                claims.push(claim);
            }
        };
        let Subject { tree, association, user, .. } = *subject;
        for &(number, Qos { limits, .. }) in subject.qoses {
            for (scope, member, cap) in [
                (Scope::Group, 0, &limits.group),
                (Scope::User, user, &limits.per_user),
                (Scope::Account, tree.parents[association as usize], &limits.per_account),
            ] {
                claim(Owner::Qos(number, scope, member), scope, cap);
            }
        }
        for (number, above) in tree.lineage(association) {
            claim(Owner::Association(number), Scope::Group, &above.limits.group);
        }
        let jobs = tree.inherited(association, |above| above.limits.per_user.jobs);
        claim(Owner::AssociationJobs(association), Scope::User, &Cap { jobs, tres: Vec::new() });
        claims
    }

    /// Whether what a job asks for would exceed a limit.
    #[inline]
    pub fn hold(&self, claims: &[Claim]) -> bool {
        claims.iter().any(|claim| self.exceeds(claim, claim.asked))
    }

    #[inline]
    fn exceeds(&self, claim: &Claim, steps: u64) -> bool {
        steps > 0
            && claim
                .most
                .is_some_and(|most| self.used[claim.counter as usize].saturating_add(steps) > most)
    }

    /// Counts what a job is given, which can be more than it asked for. `None` if that is too much.
    pub fn charge(&mut self, claims: &[Claim], given: &Amounts) -> Option<Charges> {
        let charges: Charges = claims.iter().map(|claim| claim.steps(given)).collect();
        if claims.iter().zip(&charges).any(|(claim, &steps)| self.exceeds(claim, steps)) {
            return None;
        }
        for (claim, &steps) in claims.iter().zip(&charges) {
            self.used[claim.counter as usize] =
                self.used[claim.counter as usize].wrapping_add(steps);
        }
        Some(charges)
    }

    pub fn refund(&mut self, claims: &[Claim], charges: &Charges) {
        for (claim, &steps) in claims.iter().zip(charges) {
            self.used[claim.counter as usize] =
                self.used[claim.counter as usize].wrapping_sub(steps);
        }
    }
}
