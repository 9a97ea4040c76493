//! Muri and Themis: schedules worked by hand, their definitions written the slow way, and Muri's own runs.

use std::collections::BTreeMap;

use gpusweep_sim::config::{Identity, Settings};
use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{JobId, Outcome, Registry, Round, Stages, Workload};

use crate::harness::{
    MURI_PAPER, configure, given, jobs, model, number, pick, random_workload, reference_rows,
    replay, run, schedule, traces, try_run,
};

/// With this contention a group takes just its cycle time.
const ONE_GPU: &str =
    "cluster.nodes=1 cluster.gpus_per_node=1 muri.contention=[1.015,1.015,1.015] muri.interval_s=0";

const LOADS: Stages = Stages { load_ms: 1000.0, gpu_ms: 0.0, network_ms: 0.0 };
const COMPUTES: Stages = Stages { load_ms: 0.0, gpu_ms: 1000.0, network_ms: 0.0 };

/// One-GPU jobs from each one's submit time, seconds of work and stages. A restart takes 10 s.
fn staged(rows: &[(f64, f64, Stages)]) -> Workload {
    let mut workload = jobs(&rows.iter().map(|row| (row.0, row.1, 1)).collect::<Vec<_>>());
    set_stages(&mut workload, rows.iter().map(|row| row.2));
    workload
}

/// Gives each job a model of its own.
fn set_stages(workload: &mut Workload, stages: impl Iterator<Item = Stages>) {
    let with_stages = |stages| {
        let mut model = model(&[100, 25], 100);
        model.stages = Some(stages);
        model
    };
    workload.models = stages.map(with_stages).collect();
    workload.jobs.iter_mut().for_each(|job| job.model = job.id);
}

fn ends(workload: &Workload, settings: &str) -> Vec<f64> {
    run(workload, &format!("{ONE_GPU} {settings}")).jobs.iter().map(|job| job.end.0).collect()
}

#[test]
fn jobs_with_different_bottlenecks_hide_each_other() {
    let workload = staged(&[(0.0, 100.0, LOADS), (0.0, 60.0, COMPUTES)]);
    assert_eq!(ends(&workload, "policy=muri-s overhead.mode=none"), [100.0, 60.0]);
    // With GPUs enough for both, nothing is merged, so contention does not matter.
    let roomy = "policy=muri-s cluster.nodes=2 muri.contention=[1.9,2,2]";
    assert_eq!(ends(&workload, roomy), [100.0, 60.0]);
}

#[test]
fn a_change_of_group_costs_the_sum_of_its_members_restarts() {
    // At 10 s the first job pays 20 s, and the second nothing for its first start. At 70 s the
    // first has 50 s left, and pays 10 s to go on alone.
    let workload = staged(&[(0.0, 100.0, LOADS), (10.0, 60.0, COMPUTES)]);
    assert_eq!(ends(&workload, "policy=muri-l"), [130.0, 70.0]);
}

#[test]
fn groups_form_only_at_the_interval_and_an_end_in_between_is_free() {
    // The second job waits for the regrouping at 50 s, where the first pays 20 s. At 80 s the first
    // ends, and the second goes on alone on the same GPU. The third has to wait until 100 s.
    let workload = staged(&[
        (0.0, 60.0, LOADS),
        (10.0, 45.0, COMPUTES),
        (90.0, 5.0, LOADS),
        (101.0, 5.0, LOADS),
    ]);
    let outcome = run(&workload, &format!("{ONE_GPU} policy=muri-l muri.interval_s=50"));
    assert_eq!(
        schedule(&outcome),
        [(0.0, 80.0, 0), (50.0, 95.0, 0), (100.0, 105.0, 0), (150.0, 155.0, 0)]
    );
    // An arrival takes a GPU that is free.
    assert_eq!(
        ends(&workload, "policy=muri-l muri.interval_s=50 cluster.nodes=2"),
        [60.0, 55.0, 95.0, 106.0]
    );
}

#[test]
fn a_group_has_only_the_members_whose_cpus_fit() {
    let workload = staged(&[(0.0, 100.0, LOADS), (0.0, 60.0, COMPUTES)]);
    let settings = "policy=muri-s overhead.mode=none cluster.cpus_per_node";
    assert_eq!(ends(&workload, &format!("{settings}=4")), [100.0, 60.0]);
    assert_eq!(ends(&workload, &format!("{settings}=3")), [160.0, 60.0]);
}

#[test]
fn unpacking_dissolves_a_group_that_is_slower_than_taking_turns() {
    // The pair takes 2 s x 2 for an iteration of each, against 2 s one after the other.
    let workload = staged(&[(0.0, 100.0, COMPUTES), (0.0, 60.0, COMPUTES)]);
    let settings = "policy=muri-s overhead.mode=none muri.contention=[2.03,2,2]";
    assert_eq!(ends(&workload, settings), [160.0, 60.0]);
    assert_eq!(ends(&workload, &format!("{settings} muri.unpack=false")), [280.0, 240.0]);
}

#[test]
fn the_matching_pairs_opposites_where_rank_pairs_neighbours() {
    let workload = staged(&[LOADS, LOADS, COMPUTES, COMPUTES].map(|stages| (0.0, 100.0, stages)));
    let settings = "policy=muri-l overhead.mode=none cluster.nodes=2 muri.group_size=2";
    assert_eq!(ends(&workload, settings), [100.0; 4]);
    // Two loads overlap, since each may run over two steps. The other pair goes at half speed until
    // they end.
    let by_rank = ends(&workload, &format!("{settings} muri.matching=rank"));
    assert_eq!(by_rank, [100.0, 100.0, 150.0, 150.0]);
}

#[test]
fn jobs_whose_stages_take_no_time_share_at_solo_speed() {
    let idle = Stages { load_ms: 0.0, gpu_ms: 0.0, network_ms: 0.0 };
    let workload = staged(&[(0.0, 100.0, idle), (0.0, 60.0, idle)]);
    assert_eq!(ends(&workload, "policy=muri-l overhead.mode=none"), [100.0, 60.0]);
}

#[test]
fn contention_counts_only_for_groups_that_can_form() {
    let workload = staged(&[(0.0, 1.0, LOADS)]);
    let identity = |settings: &str| {
        let given = given(&format!("policy=muri-l {settings}"));
        let mut settings = Settings::new(&given);
        Registry::builtin().configure(&mut settings, &workload.facts()).unwrap();
        settings.used().iter().find(|used| used.key == "muri.contention").unwrap().identity
    };
    assert_eq!(identity("muri.group_size=2 muri.contention=[1.33,9,9]"), Identity::Default);
    assert_eq!(identity("muri.group_size=2 muri.contention=[1.33]"), Identity::Default);
    assert_eq!(identity("muri.group_size=3 muri.contention=[1.33,9,9]"), Identity::Value);
    for list in ["[1.33,1.5]", "[1,1,1,1]"] {
        let settings = format!("policy=muri-l muri.contention={list}");
        let error = configure(&Registry::builtin(), &workload, &settings).err().unwrap();
        assert_eq!(error.keys[0], "muri.contention");
    }
}

#[test]
fn themis_takes_turns_at_its_lease() {
    // Whichever has run less for its share goes next. The first is chosen again at 20 s and 40 s.
    let workload = jobs(&[(0.0, 30.0, 1), (0.0, 30.0, 1)]);
    let settings = format!("{ONE_GPU} policy=themis overhead.mode=none");
    assert_eq!(schedule(&run(&workload, &settings)), [(0.0, 30.0, 0), (30.0, 60.0, 0)]);
    let leased = schedule(&run(&workload, &format!("{settings} themis.lease_s=10")));
    assert_eq!((leased[0].0, leased[1].0), (0.0, 10.0));
    assert_eq!(leased[0].1.max(leased[1].1), 60.0);
    assert!(leased.iter().all(|&(.., preemptions)| preemptions > 0));
}

fn gpus(round: &Round, job: JobId) -> u32 {
    round.job(job).gpus
}

/// `muri-l` over one list of all jobs, with a general matcher and no restart costs.
struct PlainMuri {
    group_size: usize,
    matches: bool,
    unpacks: bool,
    jobs: Vec<JobId>,
}

impl PlainMuri {
    fn stages(round: &Round, job: JobId) -> [f64; 3] {
        let stages = round.workload().model(round.job(job)).stages.unwrap();
        [stages.load_ms, stages.gpu_ms, stages.network_ms].map(|ms| ms / 1000.0)
    }

    fn cycle_s(order: &[[f64; 3]]) -> f64 {
        let mut f = vec![0.0];
        for i in 0..8_usize {
            let terms = [(1, 2, Some(i)), (2, 1, Some(i)), (3, 0, i.checked_sub(1))];
            let term = |(slot, stage, from): (usize, usize, Option<usize>)| {
                Some(f[from?] + order.get((i + slot) % 4)?[stage])
            };
            f.push(terms.into_iter().filter_map(term).fold(0.0, f64::max));
        }
        let settled = (4..8).find(|&i| {
            let (new, old) = (f[i + 1] - f[i - 3], f[i] - f[i - 4]);
            (new - old).abs() <= 0.001 * new.max(old)
        });
        settled.map(|i| f[i + 1] - f[i - 3]).filter(|&cycle| cycle > 0.0).unwrap_or(f[8] - f[4])
    }

    fn iteration_s(round: &Round, group: &[JobId]) -> f64 {
        let stages: Vec<[f64; 3]> = group.iter().map(|&job| Self::stages(round, job)).collect();
        let mut least = match stages[..] {
            [_] => return round.solo_iteration_s(group[0]),
            [a, b] => a[0].max(b[1] + b[2]) + b[0].max(a[1] + a[2]),
            _ => f64::INFINITY,
        };
        let n = group.len();
        for code in 0..n.pow(n as u32) {
            let seats = (0..n as u32).map(|seat| code / n.pow(seat) % n);
            if seats.clone().fold(0, |seen, member| seen | 1 << member) == (1 << n) - 1 {
                least = least.min(Self::cycle_s(&seats.map(|at| stages[at]).collect::<Vec<_>>()));
            }
        }
        least * ([1.33, 1.5, 1.37][n - 2] / 1.015)
    }

    /// Each pair as the positions of its earlier and its later group, in the order of merging.
    fn pairs(&self, round: &Round, groups: &[Vec<JobId>]) -> Vec<(usize, usize)> {
        let all = (0..groups.len()).flat_map(|later| (0..later).map(move |early| (early, later)));
        if !self.matches {
            let in_run =
                |&(early, later): &(usize, usize)| early == later - later % self.group_size;
            return all.filter(in_run).collect();
        }
        let weigh = |(early, later): (usize, usize)| {
            let union = [&groups[early][..], &groups[later]].concat();
            (union.len() <= self.group_size).then(|| {
                let busy_s: f64 = union.iter().flat_map(|&job| Self::stages(round, job)).sum();
                let efficiency = busy_s / (4.0 * Self::iteration_s(round, &union));
                (early, later, (efficiency * f64::from(1 << 24)).round() as i32)
            })
        };
        let edges: Vec<_> = all.filter_map(weigh).collect();
        let mates =
            if edges.is_empty() { vec![] } else { mwmatching::Matching::new(edges).solve() };
        mates.into_iter().zip(0..).filter(|(early, later)| early < later).collect()
    }
}

impl Policy for PlainMuri {
    fn schedule(&mut self, round: &mut Round) {
        let key = |round: &Round, job| round.run_s(job) * f64::from(gpus(round, job));
        self.jobs.retain(|&job| !round.has_ended(job));
        self.jobs.extend(round.arrivals());
        self.jobs.sort_by(|&a, &b| key(round, a).total_cmp(&key(round, b)));

        let mut classes: Vec<(u32, Vec<Vec<JobId>>)> = Vec::new();
        round.clear();
        for (at, &job) in self.jobs.iter().enumerate() {
            let size = gpus(round, job);
            if classes.iter().all(|class| class.0 != size) {
                classes.push((size, Vec::new()));
            }
            let groups = &mut classes.iter_mut().find(|class| class.0 == size).unwrap().1;
            if !groups.contains(&vec![job]) && round.place(job) {
                let run = self.jobs[at..].iter().filter(|&&next| gpus(round, next) == size);
                groups.extend(run.take(self.group_size).map(|&job| vec![job]));
            }
        }

        let mut demand: u32 = classes.iter().map(|(size, jobs)| size * jobs.len() as u32).sum();
        for _ in 0..if self.matches { self.group_size } else { 1 } {
            for (size, groups) in &mut classes {
                for (early, later) in self.pairs(round, groups) {
                    if demand > round.total_gpus() {
                        demand -= *size;
                        let (from, to) = if self.matches { (early, later) } else { (later, early) };
                        let members = std::mem::take(&mut groups[from]);
                        groups[to].extend(members);
                    }
                }
                groups.retain(|group| !group.is_empty());
            }
        }

        let mut groups: Vec<Vec<JobId>> = classes.into_iter().flat_map(|class| class.1).collect();
        groups.iter_mut().for_each(|group| group.sort());
        if self.unpacks {
            let dissolve = |group: Vec<JobId>| {
                let solo_s: f64 = group.iter().map(|&job| round.solo_iteration_s(job)).sum();
                let is_slow = Self::iteration_s(round, &group) > solo_s;
                if is_slow { group.iter().map(|&job| vec![job]).collect() } else { vec![group] }
            };
            groups = groups.into_iter().flat_map(dissolve).collect();
            let best = |group: &[JobId]| group.iter().map(|&job| key(round, job)).reduce(f64::min);
            groups.sort_by(|a, b| best(a).partial_cmp(&best(b)).unwrap());
            round.clear();
            groups.retain(|group| round.place(group[0]));
        }

        self.jobs.sort_by_key(|&job| std::cmp::Reverse(gpus(round, job)));
        groups.sort_by_key(|group| self.jobs.iter().position(|job| group.contains(job)));
        round.clear();
        groups.retain(|group| round.place(group[0]));
        for group in &groups {
            group[1..].iter().for_each(|&guest| round.share(guest, group[0]));
        }
        for group in &groups {
            let iteration_s = Self::iteration_s(round, group);
            group.iter().for_each(|&job| round.set_iteration_s(job, iteration_s));
        }
    }
}

fn plain_muri(settings: &Settings) -> PolicyPlan {
    let text = |key| settings.peek(key).unwrap().to_string();
    let group_size = text("muri.group_size").parse().unwrap();
    let (matches, unpacks) = (text("muri.matching") == "blossom", text("muri.unpack") == "true");
    PolicyPlan::new(move |_| PlainMuri { group_size, matches, unpacks, jobs: Vec::new() })
}

#[derive(Clone, Copy, Default)]
struct Account {
    remaining_s: f64,
    private_rate: f64,
    private_spent_s: f64,
    due_s: f64,
    share: f64,
}

/// `themis` with a lease of 100 s, solving for the level by bisection.
#[derive(Default)]
struct PlainThemis {
    jobs: Vec<(JobId, Account)>,
    last_round: f64,
}

impl Policy for PlainThemis {
    fn schedule(&mut self, round: &mut Round) {
        let now = round.now();
        let elapsed_s = now.0 - std::mem::replace(&mut self.last_round, now.0);
        self.jobs.retain(|&(job, _)| !round.has_ended(job));
        for (job, account) in &mut self.jobs {
            let done_s = account.remaining_s - round.remaining_s(*job);
            account.private_spent_s += done_s / account.private_rate;
            account.due_s += account.share * elapsed_s;
        }
        self.jobs.extend(round.arrivals().map(|job| (job, Account::default())));
        let (total, count) = (f64::from(round.total_gpus()), self.jobs.len() as f64);
        for (job, account) in &mut self.jobs {
            account.remaining_s = round.remaining_s(*job);
            account.private_rate = ((total / count).ceil() / f64::from(gpus(round, *job))).min(1.0);
        }
        let mut share_out = |level: f64| -> f64 {
            let shares = self.jobs.iter_mut().map(|(job, it)| {
                let private_s = it.private_spent_s + it.remaining_s / it.private_rate;
                let divisor = level * private_s - (now - round.job(*job).submit);
                it.share = if divisor <= it.remaining_s { 1.0 } else { it.remaining_s / divisor };
                it.share * f64::from(gpus(round, *job))
            });
            shares.sum()
        };
        let (low, high) = (0..100).fold((0.0, 1e9), |(low, high), _| {
            let middle = (low + high) / 2.0;
            if share_out(middle) <= total { (low, middle) } else { (middle, high) }
        });
        share_out(if low == 0.0 { low } else { high });

        let key = |&(job, it): &(JobId, Account)| {
            let run_s = round.run_s(job);
            (
                if run_s > 0.0 { it.share / run_s } else { it.share * 1e9 },
                it.due_s - run_s,
                it.share,
            )
        };
        self.jobs.sort_by(|a, b| key(b).partial_cmp(&key(a)).unwrap());
        round.clear();
        let chosen: Vec<JobId> =
            self.jobs.iter().map(|&(job, _)| job).filter(|&job| round.place(job)).collect();
        self.jobs.sort_by_key(|&(job, _)| std::cmp::Reverse(gpus(round, job)));
        round.clear();
        for (job, _) in &self.jobs {
            if !(chosen.contains(job) && round.place(*job)) {
                round.wake_at(now + 100.0);
            }
        }
    }
}

static PLAIN: [PolicyDef; 2] = [
    PolicyDef::new("plain-muri-l", "", |settings, _| Ok(plain_muri(settings))),
    PolicyDef::new("plain-themis", "", |_, _| Ok(PolicyPlan::new(|_| PlainThemis::default()))),
];

/// Runs `policy` and its plain twin on random clusters.
fn compare_with_definition(policy: &str, case: impl Fn(&mut Stream, &[u32]) -> (Workload, String)) {
    let mut registry = Registry::builtin();
    PLAIN.iter().for_each(|def| registry.add_policy(def).unwrap());
    for seed in 0..80 {
        let random = &mut Stream::new(seed, policy);
        let sizes: &[u32] = pick(random, &[&[1, 1, 2, 4, 8][..], &[1, 2, 3, 6, 8]]);
        let (workload, own) = case(random, sizes);
        let settings = format!(
            "{own} cluster.gpus_per_node=4 cluster.nodes={} {} placement={}",
            pick(random, &[2, 4]),
            pick(random, &["", "cluster.nodes_per_switch=2"]),
            pick(random, &["count", "yarn", "best-fit", "skew"]),
        );
        let run = |policy: &str| {
            schedule(
                &try_run(&registry, &workload, &format!("{settings} policy={policy}")).unwrap(),
            )
        };
        assert_eq!(run(policy), run(&format!("plain-{policy}")), "seed {seed}: {settings}");
    }
}

fn muri_settings(random: &mut Stream, matching: &str) -> String {
    let (group_size, unpack) = (pick(random, &[2, 3, 4]), pick(random, &[true, false]));
    format!(
        "overhead.mode=none muri.interval_s=0 muri.matching={matching} muri.group_size={group_size} muri.unpack={unpack}"
    )
}

#[test]
fn muri_by_rank_equals_its_definition() {
    compare_with_definition("muri-l", |random, sizes| {
        (random_workload(random, 60, sizes, true), muri_settings(random, "rank"))
    });
}

#[test]
fn muri_by_matching_equals_its_definition_where_the_matching_is_unique() {
    compare_with_definition("muri-l", |random, sizes| {
        let mut workload = random_workload(random, 40, sizes, true);
        let mut stage = || 1.0 + 999.0 * random.unit() * random.unit();
        let mut stages = || Stages { load_ms: stage(), gpu_ms: stage(), network_ms: stage() };
        set_stages(&mut workload, (0..40).map(|_| stages()));
        (workload, muri_settings(random, "blossom"))
    });
}

#[test]
fn themis_equals_its_definition() {
    compare_with_definition("themis", |random, sizes| {
        let mode = pick(random, &["none", "restart", "every-round"]);
        let mut workload = random_workload(random, 40, sizes, false);
        // Jobs that are alike would tie but for the last bits of the level.
        workload.jobs.iter_mut().for_each(|job| job.iterations += random.unit());
        (workload, format!("themis.lease_s=100 overhead.mode={mode}"))
    });
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_muri_cases_match_to_the_millisecond() {
    let (library, expected) = (traces(), reference_rows("muri/expected.csv"));
    let cases = reference_rows("muri/cases.csv");
    let cases: Vec<_> = cases.iter().filter(|case| case["policy"].starts_with("muri")).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let settings = format!(
            "{MURI_PAPER} muri.unpack=false muri.contention=[1.33,1.5,1.3] workload.trace=muri/{}.csv \
             policy={} muri.matching={} cluster.nodes={}",
            case["trace"], case["policy"], case["matching"], case["nodes"]
        );
        let (Outcome { jobs, .. }, workload) = replay(&library, &settings);
        let rows = expected.iter().filter(|row| row["case"] == case["case"]);
        let rows: BTreeMap<&str, _> = rows.map(|row| (row["job_id"].as_str(), row)).collect();
        assert_eq!(jobs.len(), rows.len());
        for job in jobs {
            let row = rows[workload.ids.get(job.id)];
            let errors_s = [job.start.0 - number(row, "start"), job.end.0 - number(row, "end")];
            assert!(errors_s.iter().all(|error| error.abs() <= 0.001), "got {job:?} for {row:?}");
        }
    }
}
