//! When epochs run, and how their decisions reach the engine.

use std::collections::VecDeque;
use std::sync::Arc;

use super::books::{Age, Books, Stage};
use super::epoch::Epochs;
use super::ideal::Ideal;
use super::report;
use super::roster::Roster;
use super::rules::Rules;
use crate::policy::{Policy, Report, Start};
use crate::{Round, Time, What};

pub(super) struct FairShare {
    books: Books,
    user_names: Vec<String>,
    epochs: Epochs,
    ideal: Ideal,
    /// Something has happened since the last epoch.
    is_stale: bool,
    /// The earliest time of the next epoch.
    next_epoch: Time,
    /// The last epoch left a counted job without all of its workers.
    is_blocked: bool,
    /// When a job that the last epoch had to spare can next lose workers.
    next_thaw: Time,
    /// Elastic jobs whose pace or demand changes when new workers have initialised, by time.
    initialising: VecDeque<(Time, Age)>,
    gpus: Vec<u32>,
}

impl FairShare {
    pub fn new(rules: Arc<Rules>, roster: Roster, start: &Start) -> Self {
        let books = Books::new(rules, &roster, start.workload, &start.shape);
        Self {
            epochs: Epochs::new(&books, &start.shape),
            next_epoch: books.now,
            books,
            user_names: roster.users,
            ideal: Ideal::default(),
            is_stale: false,
            is_blocked: false,
            next_thaw: Time::NEVER,
            initialising: VecDeque::new(),
            gpus: Vec::new(),
        }
    }

    /// Accounts for the time since the last round, and takes in what has happened at its end.
    fn catch_up(&mut self, round: &mut Round) {
        let books = &mut self.books;
        let elapsed_s = books.tally.period.overlap_s(books.now, round.now());
        if elapsed_s > 0.0 {
            self.ideal.pass(books, round.shape.node.gpus, elapsed_s);
            if self.is_blocked {
                let free_gpus = round.total_gpus() - books.nodes.usage.busy_gpus;
                books.tally.blocked_gpu_s += f64::from(free_gpus) * elapsed_s;
            }
        }
        books.now = round.now();
        let era = books.era;
        round.ended().iter().for_each(|job| books.end(books.ages[job.index()]));
        round.arrivals().for_each(|job| books.arrive(books.ages[job.index()]));
        self.is_stale |= books.era != era;
        self.is_stale |= books.finish_exits();
        self.is_stale |= books.mark_overdue();
        if self.next_thaw <= books.now {
            (self.is_stale, self.next_thaw) = (true, Time::NEVER);
        }
        while let Some((_, job)) = self.initialising.pop_front_if(|(time, _)| *time <= round.now())
        {
            if self.books.jobs[job].started != Time::NEVER {
                self.set_pace(round, job);
                self.is_stale |= self.books.rules.throttles.are_on();
            }
        }
    }

    fn run_epoch(&mut self, round: &mut Round) {
        self.throttle(round);
        self.is_blocked = self.epochs.run(&mut self.books);
        let stopped = std::mem::take(&mut self.books.tally.just_stopped);
        if stopped != [0; 2] {
            let [shrink, defragment] = stopped;
            round.note(None, || {
                format!("workers stopped: {shrink} to shrink, {defragment} to defragment")
            });
        }
        self.tell_engine(round);
        // With no delay the victims have exited already, which calls for an epoch like any exit.
        self.is_stale = stopped != [0; 2] && self.books.rules.preemption.delay_s == 0.0;
        self.is_stale |= self.throttle(round);
        self.next_epoch = round.now() + self.books.rules.epoch_s;
        self.next_thaw = self.first_thaw();
    }

    /// Sets the demand of the running elastic jobs, and returns whether any has changed.
    fn throttle(&mut self, round: &Round) -> bool {
        let books = &mut self.books;
        let mut has_changed = false;
        for at in 0..if books.rules.throttles.are_on() { books.elastic.len() } else { 0 } {
            let job = books.elastic[at];
            let (member, throttles) = (&books.jobs[job], &books.rules.throttles);
            let (ready, most) = (books.initialised_by(job, books.now), member.gang.max_workers);
            let end =
                round.progress.running_job(member.id).map_or(Time::NEVER, |running| running.end);
            let demand = if ready == 0 {
                books.demand_at_start(job)
            } else if throttles.finishing_s > 0.0 && end - books.now <= throttles.finishing_s {
                0
            } else if throttles.doubling {
                most.min(2 * ready)
            } else {
                most
            };
            has_changed |= books.set_demand(job, demand.max(member.held()));
        }
        has_changed
    }

    /// The first end of a minimum run time or an initialisation that could change an epoch.
    fn first_thaw(&self) -> Time {
        let books = &self.books;
        if books.rules.preemption.min_run_s == 0.0 && books.rules.init_s == 0.0 {
            return Time::NEVER;
        }
        let thaw = |&job: &Age| {
            let times = [books.thaws(job), books.jobs[job].started + books.rules.init_s];
            times.into_iter().filter(|&time| time > books.now).min()
        };
        let first = if self.is_blocked {
            books.preemptible_holders().filter_map(thaw).min()
        } else {
            let is_over = |&&job: &&Age| books.jobs[job].held() > books.jobs[job].count;
            books.elastic.iter().filter(is_over).filter_map(thaw).min()
        };
        first.unwrap_or(Time::NEVER)
    }

    /// Victims first, so that the event log never shows a GPU with two jobs.
    fn tell_engine(&mut self, round: &mut Round) {
        let mut changed = std::mem::take(&mut self.books.changed);
        changed.sort_unstable();
        changed.dedup();
        for &job in &changed {
            let member = &mut self.books.jobs[job];
            let (id, held) = (member.id, member.held());
            let lost_s =
                std::mem::take(&mut member.lost_worker_s) / f64::from(member.gang.max_workers);
            if lost_s > 0.0 {
                let iterations = lost_s / round.solo_iteration_s(id);
                round.progress.update(id, |running| running.lose(iterations));
                round.note(Some(id), || format!("loses {lost_s} s of work"));
            }
            if round.is_placed(id) && held == 0 {
                round.release(id);
            } else if round.is_placed(id) && member.lost_in == self.books.epoch {
                round
                    .note(Some(id), || format!("is left with {} GPUs", held * member.gang.order()));
            }
        }
        round.commit();
        for job in changed.drain(..) {
            self.start_workers(round, job);
            if self.books.jobs[job].gang.is_elastic() && self.books.jobs[job].started != Time::NEVER
            {
                self.set_pace(round, job);
            }
        }
        self.books.changed = changed;
    }

    fn start_workers(&mut self, round: &mut Round, job: Age) {
        let books = &mut self.books;
        let (member, init_s) = (&mut books.jobs[job], books.rules.init_s);
        self.gpus.clear();
        for &id in &member.workers {
            let worker = &mut books.workers[id as usize];
            if worker.stage == Stage::Placed {
                worker.stage = Stage::Running;
                books.nodes.number_gpus(worker.node, id, member.gang.order(), &mut self.gpus);
            }
        }
        if self.gpus.is_empty() {
            return;
        }
        round.emit(Some(member.id), What::TakesGpus { gpus: &self.gpus, exclusive: true });
        if member.lost_era == books.era {
            member.regained_era = books.era;
        }
        if member.gang.is_elastic() && init_s > 0.0 {
            self.initialising.push_back((books.now + init_s, job));
        }
        if member.started == Time::NEVER {
            round.run_unbooked(member.id);
            round.commit();
            member.started = books.now;
            round.progress.update(member.id, |running| {
                running.unpaid_s += init_s;
                member.works_from = running.works_from();
            });
        }
    }

    /// An elastic job works in proportion to its initialised workers. The engine itself holds back
    /// those that it started with.
    fn set_pace(&self, round: &mut Round, job: Age) {
        let (books, member) = (&self.books, &self.books.jobs[job]);
        let ready = books.initialised_by(job, books.now.max(member.started + books.rules.init_s));
        let stretch = f64::from(member.gang.max_workers) / f64::from(ready);
        round.set_iteration_s(member.id, round.solo_iteration_s(member.id) * stretch);
    }
}

impl Policy for FairShare {
    fn schedule(&mut self, round: &mut Round) {
        self.catch_up(round);
        if self.is_stale && self.next_epoch <= round.now() {
            self.run_epoch(round);
        }
        round.own_usage = Some(self.books.nodes.usage);
        let timers = [
            self.is_stale.then_some(self.next_epoch),
            Some(self.next_thaw),
            Some(self.books.next_starvation()),
            self.books.exiting.front().map(|&(time, _)| time),
            self.initialising.front().map(|&(time, _)| time),
        ];
        timers.into_iter().flatten().for_each(|time| round.wake_at(time));
        #[cfg(test)]
        super::tests::audit::check_books(&self.books, round);
    }

    fn report(&mut self, round: &Round, report: &mut Report) {
        self.books.tally_running_workers();
        report::write(&self.books, &self.user_names, round, report);
    }
}
