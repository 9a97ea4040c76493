//! The unfinished jobs of one size: their shares, and their order.

use std::cmp::{Ordering, Reverse};

use smallvec::SmallVec;

use crate::policy::Score;
use crate::{JobId, Round, Time};

/// Stands for 1 / seconds run, for a job that has not run.
const UNRUN_BOOST: f64 = 1e9;
/// Keeps the ratios to a job's remaining time finite.
const MIN_REMAINING_S: f64 = 1e-9;
/// Priorities seldom fall by more from one round to the next.
const FLOOR_MARGIN: f64 = 0.98;
/// Sums are kept in so many parts, which lets the compiler use vector instructions without changing a bit.
const LANES: usize = 4;
/// A search for few among many tests so many jobs at once.
const BLOCK: usize = 8;

/// The unfinished jobs of one size, in no order. Each array has one entry per job.
#[derive(Default)]
pub struct SizeClass {
    pub gpus: u32,
    /// The pace that a private 1/n of the cluster would give them.
    pub private_rate: f64,
    pub jobs: Vec<JobId>,
    submit_s: Vec<f64>,
    iteration_s: Vec<f64>,
    remaining_s: Vec<f64>,
    run_s: Vec<f64>,
    /// How long the work done so far would have taken in private.
    private_spent_s: Vec<f64>,
    /// The sum of share times elapsed time.
    due_s: Vec<f64>,
    pub share: Vec<f64>,
    /// The indices of the running jobs.
    pub running: Vec<usize>,
    /// For each of those that has not ended, while a round catches up.
    iterations_left: Vec<f64>,
    /// By job: whether it held GPUs when the round began.
    was_placed: Vec<bool>,
    /// By job: its share over its seconds run.
    priority: Vec<f64>,
    /// The jobs of a higher priority are chosen already, and left off the shortlist.
    bar: f64,
    /// At a level v a job's share is 1 / (v x slope - offset), and at most 1.
    curves: Vec<Curves>,
    /// The best jobs, in order.
    shortlist: Vec<Bid>,
    is_shortlist_whole: bool,
    /// How far down the shortlist the last round went: a guess at the length that the next needs.
    last_offered: usize,
    /// A guess at a priority that the next shortlist need not go below.
    floor: f64,
}

#[derive(Clone, Copy)]
struct Curves {
    slope: [f64; LANES],
    offset: [f64; LANES],
}

/// A job's priority and its index.
type Bid = (Reverse<Score>, u32);
/// A bid with all that breaks ties: deficit, share, and the order of the list, in which jobs stand
/// by descending size with this round's arrivals behind them.
pub type Rank = (Reverse<[Score; 3]>, i64, JobId);

impl SizeClass {
    pub fn new(gpus: u32) -> Self {
        Self { gpus, ..Self::default() }
    }

    pub fn add(&mut self, round: &Round, job: JobId) {
        self.jobs.push(job);
        self.was_placed.push(false);
        self.submit_s.push(round.job(job).submit.0);
        self.iteration_s.push(round.solo_iteration_s(job));
        self.remaining_s.push(round.remaining_s(job).max(MIN_REMAINING_S));
        for zeroed in [&mut self.run_s, &mut self.private_spent_s, &mut self.due_s, &mut self.share]
        {
            zeroed.push(0.0);
        }
    }

    /// Credits the time since the last round and drops the jobs that have ended.
    pub fn catch_up(&mut self, round: &Round, elapsed_s: f64) {
        for (due_s, share) in self.due_s.iter_mut().zip(&self.share) {
            *due_s += share * elapsed_s;
        }
        // Both steps divide. Apart, the processor overlaps more jobs' divisions.
        let mut ended = self.read_progress(round);
        self.credit_private_time();
        self.running.clear();
        // From the back, so that a removal moves no job that is still to go.
        ended.sort_unstable();
        while let Some(index) = ended.pop() {
            self.remove(index);
        }
    }

    /// Returns the indices of the jobs that have ended.
    #[inline(never)]
    fn read_progress(&mut self, round: &Round) -> SmallVec<[usize; 8]> {
        self.was_placed.fill(false);
        self.iterations_left.resize(self.running.len().max(self.iterations_left.len()), 0.0);
        let mut ended = SmallVec::new();
        // Slices of one length spare the loop its checks.
        let jobs = &self.jobs[..];
        let run_s = &mut self.run_s[..jobs.len()];
        let was_placed = &mut self.was_placed[..jobs.len()];
        for (&index, left) in self.running.iter().zip(&mut self.iterations_left) {
            let job = jobs[index];
            if let Some(progress) = round.running_progress(job) {
                (*left, run_s[index]) = progress;
                was_placed[index] = true;
                continue;
            }
            std::hint::cold_path();
            if round.has_ended(job) {
                ended.push(index);
            } else {
                (*left, run_s[index]) = (round.iterations_left(job), round.run_s(job));
            }
        }
        ended
    }

    #[inline(never)]
    fn credit_private_time(&mut self) {
        let private_rate = self.private_rate;
        let iteration_s = &self.iteration_s[..];
        let remaining_s = &mut self.remaining_s[..iteration_s.len()];
        let private_spent_s = &mut self.private_spent_s[..iteration_s.len()];
        for (&index, left) in self.running.iter().zip(&self.iterations_left) {
            let left_s = (left * iteration_s[index]).max(MIN_REMAINING_S);
            let mut spent_s = std::mem::replace(&mut remaining_s[index], left_s) - left_s;
            if private_rate < 1.0 {
                spent_s /= private_rate;
            }
            // A failure can undo more than was credited, since the private rate changes.
            private_spent_s[index] = (private_spent_s[index] + spent_s).max(0.0);
        }
    }

    fn remove(&mut self, index: usize) {
        self.jobs.swap_remove(index);
        self.was_placed.swap_remove(index);
        self.iteration_s.swap_remove(index);
        let Self { submit_s, remaining_s, run_s, private_spent_s, due_s, share, .. } = self;
        for column in [submit_s, remaining_s, run_s, private_spent_s, due_s, share] {
            column.swap_remove(index);
        }
    }

    #[inline(never)]
    pub fn fit_curves(&mut self, now: Time) {
        let slowdown = 1.0 / self.private_rate;
        let fit = |submit_s: &[f64], remaining_s: &[f64], spent_s: &[f64]| {
            // A lane with no job gets a share of 0.
            let mut curves = Curves { slope: [0.0; LANES], offset: [f64::NEG_INFINITY; LANES] };
            for (lane, remaining_s) in remaining_s.iter().enumerate() {
                let per_s = 1.0 / remaining_s;
                curves.slope[lane] = spent_s[lane] * per_s + slowdown;
                curves.offset[lane] = (now.0 - submit_s[lane]) * per_s;
            }
            curves
        };
        let (submit_s, submit_rest) = self.submit_s.as_chunks::<LANES>();
        let (remaining_s, remaining_rest) = self.remaining_s.as_chunks::<LANES>();
        let (spent_s, spent_rest) = self.private_spent_s.as_chunks::<LANES>();
        self.curves.clear();
        let chunks = submit_s.iter().zip(remaining_s).zip(spent_s);
        self.curves
            .extend(chunks.map(|((submit_s, left_s), spent_s)| fit(submit_s, left_s, spent_s)));
        self.curves.push(fit(submit_rest, remaining_rest, spent_rest));
    }

    /// Sets the shares that `level` calls for. Returns the GPUs that they add up to, and how fast
    /// that falls as the level rises.
    pub fn share_out(&mut self, level: f64) -> (f64, f64) {
        // Fills the last lanes.
        self.share.extend_from_slice(&[0.0; LANES]);
        let [totals, falls] = set_shares(self.share.as_chunks_mut().0, &self.curves, level);
        self.share.truncate(self.jobs.len());
        let in_gpus = |parts: [f64; LANES]| parts.iter().sum::<f64>() * f64::from(self.gpus);
        (in_gpus(totals), in_gpus(falls))
    }

    /// To be called once the shares are set.
    #[inline(never)]
    pub fn set_priorities(&mut self) {
        self.priority.clear();
        self.priority.extend(
            self.share.iter().zip(&self.run_s).map(|(&share, &run_s)| {
                if run_s > 0.0 { share / run_s } else { share * UNRUN_BOOST }
            }),
        );
    }

    /// Makes the jobs whose priority is above `bar` the running ones. Returns their GPUs.
    #[inline(never)]
    pub fn choose_above(&mut self, bar: f64) -> u64 {
        self.bar = bar;
        self.running.resize(self.jobs.len(), 0);
        let mut chosen = 0;
        let running = &mut self.running[..];
        // Without a branch, since who is above the bar cannot be foreseen.
        let mut list = |block: &[f64], first: usize| {
            for (lane, &priority) in block.iter().enumerate() {
                running[chosen] = first + lane;
                chosen += usize::from(priority > bar);
            }
        };
        let (blocks, rest) = self.priority.as_chunks::<BLOCK>();
        for (index, block) in blocks.iter().enumerate() {
            if may_have(block, |priority| priority > bar) {
                list(block, index * BLOCK);
            }
        }
        list(rest, blocks.len() * BLOCK);
        self.running.truncate(chosen);
        chosen as u64 * u64::from(self.gpus)
    }

    /// Makes the job at `position` of the shortlist a running one. Returns its priority.
    pub fn choose(&mut self, position: usize) -> f64 {
        let index = self.shortlist[position].1 as usize;
        self.running.push(index);
        self.priority[index]
    }

    /// Lists the jobs that have to stop and to start if the running ones are to be placed.
    #[inline(never)]
    pub fn list_changes(&mut self, stopping: &mut Vec<JobId>, starting: &mut Vec<JobId>) {
        let was_placed = &mut self.was_placed[..];
        for &index in &self.running {
            if !std::mem::take(&mut was_placed[index]) {
                starting.push(self.jobs[index]);
            }
        }
        // Few jobs are left out, so most blocks are passed over at once.
        let (blocks, rest) = was_placed.as_chunks::<BLOCK>();
        for (block, jobs) in blocks.iter().zip(self.jobs.as_chunks::<BLOCK>().0) {
            let mut left_out = u64::from_le_bytes(block.map(u8::from));
            while left_out != 0 {
                stopping.push(jobs[left_out.trailing_zeros() as usize / 8]);
                left_out &= left_out - 1;
            }
        }
        let rest = rest.iter().zip(&self.jobs[blocks.len() * BLOCK..]);
        stopping.extend(rest.filter(|&(&is_left_out, _)| is_left_out).map(|(_, &job)| job));
    }

    #[inline]
    fn rank(&self, &(Reverse(priority), index): &Bid, first_arrival: JobId) -> Rank {
        let index = index as usize;
        let job = self.jobs[index];
        let deficit_s = self.due_s[index] - self.run_s[index];
        let standing = if job < first_arrival { -i64::from(self.gpus) } else { 0 };
        (Reverse([priority, deficit_s.into(), self.share[index].into()]), standing, job)
    }

    /// Lists the best `count` jobs between `floor` and the bar. Most of the others fall at one
    /// comparison with a cutoff.
    fn draw_shortlist(&mut self, count: usize, floor: f64, first_arrival: JobId) {
        let mut list = std::mem::take(&mut self.shortlist);
        let order = |a: &Bid, b: &Bid| match a.0.cmp(&b.0) {
            Ordering::Equal => self.break_tie(a, b, first_arrival),
            order => order,
        };
        list.clear();
        let mut cutoff = floor;
        for (block, first) in self.priority.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let is_in_range = |priority: f64| (priority >= cutoff) & (priority <= self.bar);
            if !may_have(block, is_in_range) {
                continue;
            }
            let mut in_range = 0;
            for (lane, &priority) in block.iter().enumerate() {
                in_range |= u32::from(is_in_range(priority)) << lane;
            }
            while in_range != 0 {
                let lane = in_range.trailing_zeros();
                list.push((Reverse(block[lane as usize].into()), first + lane));
                in_range &= in_range - 1;
            }
            if list.len() > 2 * count {
                let last = list.select_nth_unstable_by(count - 1, order).1.1 as usize;
                list.truncate(count);
                cutoff = self.priority[last];
            }
        }
        list.sort_unstable_by(order);
        self.is_shortlist_whole = list.len() < count && floor == 0.0;
        list.truncate(count);
        self.floor = match list.last() {
            Some(&(_, last)) if !self.is_shortlist_whole => {
                self.priority[last as usize] * FLOOR_MARGIN
            }
            _ => 0.0,
        };
        self.shortlist = list;
    }

    #[inline(never)]
    fn break_tie(&self, a: &Bid, b: &Bid, first_arrival: JobId) -> Ordering {
        self.rank(a, first_arrival).cmp(&self.rank(b, first_arrival))
    }

    /// The rank of the job at `position` below the bar. Positions are asked for in turn, from 0.
    pub fn rank_at(&mut self, position: usize, first_arrival: JobId) -> Option<Rank> {
        if position == 0 {
            self.draw_shortlist(
                self.last_offered + self.last_offered / 4 + 2,
                self.floor,
                first_arrival,
            );
        }
        if position == self.shortlist.len() && !self.is_shortlist_whole {
            self.draw_shortlist(2 * position + 2, 0.0, first_arrival);
        }
        self.last_offered = position;
        self.shortlist.get(position).map(|bid| self.rank(bid, first_arrival))
    }
}

/// Returns the sum of the shares and how fast it falls, by lane. Inlined, the compiler would pair
/// the two sums instead of the lanes, and divide one number at a time.
#[inline(never)]
fn set_shares(shares: &mut [[f64; LANES]], curves: &[Curves], level: f64) -> [[f64; LANES]; 2] {
    let mut totals = [0.0; LANES];
    let mut falls = [0.0; LANES];
    for (shares, curves) in shares.iter_mut().zip(curves) {
        for lane in 0..LANES {
            let stretch = level * curves.slope[lane] - curves.offset[lane];
            let share = 1.0 / if stretch > 1.0 { stretch } else { 1.0 };
            shares[lane] = share;
            totals[lane] += share;
            falls[lane] += share * share * if share < 1.0 { curves.slope[lane] } else { 0.0 };
        }
    }
    [totals, falls]
}

/// Tests a whole block at once, without a branch. One that is not whole passes.
#[inline(always)]
fn may_have(block: &[f64], is_wanted: impl Fn(f64) -> bool) -> bool {
    let Ok(whole) = <&[f64; BLOCK]>::try_from(block) else { return true };
    whole.iter().fold(false, |any, &priority| any | is_wanted(priority))
}
