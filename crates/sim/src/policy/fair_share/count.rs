//! How much: the workers that each job deserves if all preemptible work were gone.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use super::ample;
use super::apportion::{Apportioning, NO_CAP, Turn};
use super::books::{Age, Books, Member};
use super::classes::Class;
use super::holes::{Holes, carve_in, slots_in};
use super::rules::Rules;

/// Sets [`Member::count`]. Non-preemptible jobs that hold their workers need none.
pub(super) struct Counter {
    rules: Arc<Rules>,
    /// The jobs with a count.
    pub counted: Vec<Age>,
    /// What is left of each pool.
    space: Vec<Holes>,
    /// The GPUs counted for each class.
    class_gpus: Vec<u32>,
    /// The workers of each order that a class wants, then has won, then has passed on to jobs.
    class_workers: Vec<Vec<u32>>,
    among_groups: Apportioning,
    among_jobs: Apportioning,
    holes: Holes,
    /// For each class, its accounts that may still take something.
    lines: Vec<BinaryHeap<Turn>>,
    open_classes: Vec<usize>,
}

impl Counter {
    pub fn new(books: &Books, per_node: u32) -> Self {
        let classes = books.classes.len();
        Self {
            rules: Arc::clone(&books.rules),
            counted: Vec::new(),
            space: books.nodes.without_preemptible.clone(),
            class_gpus: vec![0; classes],
            class_workers: vec![vec![0; books.orders.len()]; classes],
            among_groups: Apportioning::new(&books.orders),
            among_jobs: Apportioning::new(&books.orders),
            holes: Holes::new(per_node),
            lines: vec![BinaryHeap::new(); classes],
            open_classes: Vec::new(),
        }
    }

    pub fn count(&mut self, books: &mut Books) {
        self.reset(books);
        let rules = Arc::clone(&self.rules);
        for tier in &rules.tiers {
            if books.classes[tier.clone()].iter().all(|class| class.active.is_empty()) {
                continue;
            }
            if rules.classes[tier.start].is_preemptible() {
                self.count_starving(books, tier);
                self.share_among_classes(books, tier);
                let first_shared = self.counted.len();
                for class in tier.clone() {
                    self.share_within(books, class);
                }
                self.charge_pools(books, tier, first_shared);
                self.hand_out_unused(books, tier);
            } else {
                self.grant_whole(books, tier);
            }
        }
    }

    /// Stands in for [`Self::count`] when [`ample::is_ample`], but leaves out the running gangs.
    pub fn count_unsated(&mut self, books: &mut Books) {
        for job in self.counted.drain(..) {
            books.jobs[job].count = 0;
        }
        self.counted.extend(ample::unsated(books));
        for &job in &self.counted {
            books.jobs[job].count = books.jobs[job].demand;
        }
    }

    fn reset(&mut self, books: &mut Books) {
        for job in self.counted.drain(..) {
            books.jobs[job].count = 0;
        }
        for (space, holes) in self.space.iter_mut().zip(&books.nodes.without_preemptible) {
            space.gather(std::slice::from_ref(holes));
        }
        for (at, class) in books.classes.iter().enumerate() {
            let kept = if self.rules.classes[at].is_preemptible() { 0 } else { class.held_gpus };
            self.class_gpus[at] = kept + class.held_elsewhere;
            for &account in &class.active {
                let account = &mut books.accounts[account];
                account.counted_gpus = 0;
                account.growing.clear();
            }
        }
    }

    /// Non-preemptible requests, oldest first, where slots and caps allow.
    fn grant_whole(&mut self, books: &mut Books, tier: &Range<usize>) {
        for &account in books.classes[tier.clone()].iter().flat_map(|class| &class.active) {
            books.accounts[account].rewind();
        }
        loop {
            let mut oldest = None;
            for class in tier.clone() {
                for &account in &books.classes[class].active {
                    let fits = |order, workers| self.fits(class, order, workers);
                    let job = books.accounts[account].oldest_waiting(&books.jobs, fits);
                    oldest = oldest.into_iter().chain(job).min();
                }
            }
            let Some(job) = oldest else { return };
            self.grant_from_pools(books, job, books.jobs[job].gang.min_workers);
        }
    }

    /// Overdue gangs gain standing strictly by age: were younger ones to pass one that does not
    /// fit yet, they could keep it out for ever.
    fn count_starving(&mut self, books: &mut Books, tier: &Range<usize>) {
        if self.rules.preemption.starvation_timeout_s.is_none() {
            return;
        }
        for at in 0..books.standing.len() {
            let job = books.standing[at];
            let Member { class, gang, .. } = books.jobs[job];
            if tier.contains(&class) && self.fits(class, gang.order(), gang.min_workers) {
                self.grant_from_pools(books, job, gang.min_workers);
            }
        }
        self.open_classes.clear();
        self.open_classes.extend(tier.clone());
        while let Some(&job) =
            self.open_classes.iter().filter_map(|&class| books.classes[class].overdue.first()).min()
        {
            let Member { class, gang, .. } = books.jobs[job];
            if self.fits(class, gang.order(), gang.min_workers) {
                books.give_standing(job);
                self.grant_from_pools(books, job, gang.min_workers);
            } else if gang.order() * gang.min_workers > self.below_cap(class) {
                self.open_classes.retain(|&other| other != class);
            } else {
                let classes = &self.rules.classes;
                self.open_classes.retain(|&other| !share_pools(&classes[class], &classes[other]));
            }
        }
    }

    /// Leaves first. What a class wins in one round is all that it asks for in the next.
    fn share_among_classes(&mut self, books: &Books, tier: &Range<usize>) {
        for class in tier.clone() {
            let wanted = &mut self.class_workers[class];
            wanted.fill(0);
            for &account in &books.classes[class].active {
                for (sum, &more) in wanted.iter_mut().zip(&books.accounts[account].wanted) {
                    *sum = sum.saturating_add(clamped(more));
                }
            }
        }
        let classes = &self.rules.classes;
        for pool in self.rules.pools.iter().rev() {
            let rivals = tier.clone().filter(|&class| {
                pool.subtree.contains(&classes[class].pools.start)
                    && !books.classes[class].active.is_empty()
            });
            // With no class of its own, a pool has nobody to take what the others won.
            if !rivals.clone().any(|class| classes[class].pools == pool.subtree) {
                continue;
            }
            self.among_groups.clear();
            for class in rivals.clone() {
                let (cap, wanted) = (self.below_cap(class), &self.class_workers[class]);
                self.among_groups.enter(classes[class].weight, cap, wanted.iter().copied());
            }
            self.holes.gather(&self.space[pool.subtree.clone()]);
            self.among_groups.share(&mut self.holes);
            for (rank, class) in rivals.enumerate() {
                self.class_workers[class].copy_from_slice(self.among_groups.given(rank));
            }
        }
    }

    /// A class's grant goes to its users. Each user's admits whole gangs, and the rest of it goes
    /// to the elastic jobs among them.
    fn share_within(&mut self, books: &mut Books, class: usize) {
        self.among_groups.clear();
        for &account in &books.classes[class].active {
            let wanted = books.accounts[account].wanted.iter().copied().map(clamped);
            self.among_groups.enter(1, NO_CAP, wanted);
        }
        self.holes.become_grant(&books.orders, &self.class_workers[class]);
        self.among_groups.share(&mut self.holes);
        self.class_workers[class].fill(0);
        for rank in 0..books.classes[class].active.len() {
            let account = books.classes[class].active[rank];
            self.holes.become_grant(&books.orders, self.among_groups.given(rank));
            books.accounts[account].rewind();
            while self.holes.total() > 0
                && let Some(job) = books.accounts[account]
                    .next_gang(&books.jobs, |order, workers| self.holes.fits(order, workers))
            {
                let gang = &books.jobs[job].gang;
                let (order, workers) = (gang.order(), gang.min_workers);
                self.holes.carve(order, workers);
                self.grant_from_share(books, job, workers);
            }
            if self.holes.total() > 0 && !books.accounts[account].growing.is_empty() {
                self.share_among_jobs(books, account);
            }
        }
    }

    fn share_among_jobs(&mut self, books: &mut Books, account: usize) {
        books.accounts[account].growing.sort_unstable();
        self.among_jobs.clear();
        for &job in &books.accounts[account].growing {
            let Member { column, demand, count, .. } = books.jobs[job];
            let wanted =
                (0..books.orders.len()).map(|at| if at == column { demand - count } else { 0 });
            self.among_jobs.enter(1, NO_CAP, wanted);
        }
        self.among_jobs.share(&mut self.holes);
        for rank in 0..books.accounts[account].growing.len() {
            let job = books.accounts[account].growing[rank];
            self.grant_from_share(books, job, self.among_jobs.given(rank)[books.jobs[job].column]);
        }
    }

    /// Takes from the pools what the classes' grants have admitted: child pools first, then larger
    /// orders. A round over several pools can promise more than a class's own have left.
    fn charge_pools(&mut self, books: &mut Books, tier: &Range<usize>, first_shared: usize) {
        for pool in (0..self.space.len()).rev() {
            for column in 0..books.orders.len() {
                for class in tier.clone() {
                    let pools = self.rules.classes[class].pools.clone();
                    if pools.start != pool || self.class_workers[class][column] == 0 {
                        continue;
                    }
                    let order = books.orders[column];
                    let slots = slots_in(&self.space[pools.clone()], order);
                    if self.class_workers[class][column] > slots {
                        self.revoke(books, class, column, slots, first_shared);
                    }
                    carve_in(&mut self.space[pools], order, self.class_workers[class][column]);
                }
            }
        }
    }

    /// Takes back the latest grants of one class and order until they fit in `slots`.
    fn revoke(
        &mut self,
        books: &mut Books,
        class: usize,
        column: usize,
        slots: u32,
        first_shared: usize,
    ) {
        for at in (0..self.counted.len()).rev() {
            let job = self.counted[at];
            let (member, shared) = (&mut books.jobs[job], &mut self.class_workers[class][column]);
            if *shared <= slots || (member.class, member.column) != (class, column) {
                continue;
            }
            // A starving gang was charged before the apportioning, and keeps its count.
            let kept =
                if at < first_shared && member.has_standing { member.gang.min_workers } else { 0 };
            let workers = std::mem::replace(&mut member.count, kept) - kept;
            let account = &mut books.accounts[member.account];
            *shared -= workers;
            account.counted_gpus -= workers * member.gang.order();
            self.class_gpus[class] -= workers * member.gang.order();
            if kept == 0 {
                account.growing.retain(|&other| other != job);
                self.counted.remove(at);
            }
        }
    }

    /// One gang or elastic worker at a time, to the class with the least for its weight and there
    /// to the user with the least.
    fn hand_out_unused(&mut self, books: &mut Books, tier: &Range<usize>) {
        if self.is_full() {
            return;
        }
        for class in tier.clone() {
            self.lines[class].clear();
            for &account in &books.classes[class].active {
                books.accounts[account].rewind();
                self.lines[class].push(turn_of_account(books, account));
            }
        }
        while !self.is_full()
            && let Some(class) = self.poorest_class(tier)
            && let Some(turn) = self.lines[class].pop()
        {
            let account = turn.rank as usize;
            if let Some((job, workers)) = self.next_request(books, class, account) {
                self.grant_from_pools(books, job, workers);
                self.lines[class].push(turn_of_account(books, account));
            }
        }
    }

    fn poorest_class(&self, tier: &Range<usize>) -> Option<usize> {
        tier.clone().filter(|&class| !self.lines[class].is_empty()).max_by_key(|&class| Turn {
            has: self.class_gpus[class],
            weight: self.rules.classes[class].weight,
            rank: class as u32,
        })
    }

    /// An account's next gang that fits or, failing that, a worker for its smallest elastic job.
    fn next_request(&self, books: &mut Books, class: usize, account: usize) -> Option<(Age, u32)> {
        let (account, jobs) = (&mut books.accounts[account], &books.jobs);
        let fits = |order, workers| self.fits(class, order, workers);
        if let Some(job) = account.next_gang(jobs, fits) {
            return Some((job, jobs[job].gang.min_workers));
        }
        let growing = account.growing.iter().map(|&job| (job, &jobs[job]));
        growing
            .filter(|(_, member)| member.count < member.demand && fits(member.gang.order(), 1))
            .min_by_key(|&(job, member)| (member.count * member.gang.order(), job))
            .map(|(job, _)| (job, 1))
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.space.iter().all(|holes| holes.total() == 0)
    }

    #[inline]
    fn below_cap(&self, class: usize) -> u32 {
        self.rules.classes[class].cap - self.class_gpus[class]
    }

    #[inline]
    fn fits(&self, class: usize, order: u32, workers: u32) -> bool {
        order * workers <= self.below_cap(class)
            && match &self.space[self.rules.classes[class].pools.clone()] {
                [only] => only.fits(order, workers),
                pools => slots_in(pools, order) >= workers,
            }
    }

    fn grant_from_pools(&mut self, books: &mut Books, job: Age, workers: u32) {
        let pools = books.class_of(job).pools.clone();
        carve_in(&mut self.space[pools], books.jobs[job].gang.order(), workers);
        self.grant(books, job, workers);
    }

    #[inline]
    fn grant_from_share(&mut self, books: &mut Books, job: Age, workers: u32) {
        let member = &books.jobs[job];
        self.class_workers[member.class][member.column] += workers;
        self.grant(books, job, workers);
    }

    #[inline]
    fn grant(&mut self, books: &mut Books, job: Age, workers: u32) {
        let member = &mut books.jobs[job];
        let account = &mut books.accounts[member.account];
        if member.count == 0 {
            self.counted.push(job);
            if member.demand > workers {
                account.growing.push(job);
            }
        }
        member.count += workers;
        account.counted_gpus += workers * member.gang.order();
        self.class_gpus[member.class] += workers * member.gang.order();
    }
}

fn turn_of_account(books: &Books, account: usize) -> Turn {
    Turn { has: books.accounts[account].counted_gpus, weight: 1, rank: account as u32 }
}

fn share_pools(a: &Class, b: &Class) -> bool {
    a.pools.contains(&b.pools.start) || b.pools.contains(&a.pools.start)
}

/// No cluster has so many slots that the difference could show.
#[inline]
fn clamped(workers: u64) -> u32 {
    workers.min(u32::MAX.into()) as u32
}
