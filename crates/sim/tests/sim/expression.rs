//! `ranked`: keys as expressions.

use std::sync::Arc;

use gpusweep_sim::config::{ConfigError, Settings, Value};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{
    Names, Outcome, Priority, Registry, RunError, RunOptions, Simulation, Workload,
};

use crate::harness::{
    MURI_PAPER, given, jobs, pick, random_workload, replay, run, schedule, traces,
};

const ONE_GPU: &str = "cluster.nodes=1 cluster.gpus_per_node=1 overhead.mode=none";

/// Also gives the key as it is hashed.
fn configure(
    workload: &Workload,
    key: &str,
    more: &str,
) -> Result<(Simulation, String), ConfigError> {
    let mut given = given(&format!("policy=ranked {more}"));
    given.push(("ranked.key".into(), Value::text(key)));
    let mut settings = Settings::new(&given);
    let simulation = Registry::builtin().configure(&mut settings, &workload.facts())?;
    let hashed = settings.used().iter().find(|used| used.key == "ranked.key").unwrap();
    Ok((simulation, hashed.value.as_str().unwrap().to_owned()))
}

fn try_key(workload: &Workload, key: &str, more: &str) -> Result<Outcome, RunError> {
    configure(workload, key, more).unwrap().0.run(workload, RunOptions::default())
}

fn starts(workload: &Workload, key: &str, more: &str) -> Vec<f64> {
    let outcome = try_key(workload, key, &format!("{ONE_GPU} {more}")).unwrap();
    outcome.jobs.iter().map(|job| job.start.0).collect()
}

/// Jobs of 10 s from each one's submit time and user, who is also its queue.
fn of_users(rows: &[(f64, u32)]) -> Workload {
    let mut workload = jobs(&rows.iter().map(|&(submit, _)| (submit, 10.0, 1)).collect::<Vec<_>>());
    let mut names = Names::default();
    names.push("ann");
    names.push("bob");
    workload.users = Arc::new(names);
    workload.queues = Arc::clone(&workload.users);
    for (job, &(_, user)) in workload.jobs.iter_mut().zip(rows) {
        (job.user, job.queue) = (Some(user), Some(user));
        job.priority = Some([Priority::Guaranteed, Priority::Opportunistic][user as usize]);
    }
    workload
}

#[test]
fn keys_equal_the_built_in_policies_whether_or_not_they_read_the_clock() {
    for seed in 0..40 {
        let random = &mut Stream::new(seed, "expression");
        let sizes: &[u32] = pick(random, &[&[1, 1, 2, 4, 8][..], &[1, 2, 3, 6, 8]]);
        let workload = random_workload(random, 60, sizes, true);
        let cluster = format!(
            "cluster.nodes=3 cluster.gpus_per_node=4 placement={}",
            pick(random, &["yarn", "count", "skew"])
        );
        for (policy, key, rule) in [
            ("srtf", "remaining_s", ""),
            ("srsf", "remaining_s * gpus", ""),
            ("smallest", "gpus", ""),
            ("fjf", "submit_s", "ranked.preempt=false"),
            ("fifo", "submit_s", "ranked.preempt=false ranked.pass_over=false"),
            ("sjf", "duration_s", "ranked.preempt=false ranked.pass_over=false"),
        ] {
            let expected = schedule(&run(&workload, &format!("{cluster} policy={policy}")));
            for key in [key.to_owned(), format!("{key} + 0 * now_s")] {
                let outcome = try_key(&workload, &key, &format!("{cluster} {rule}")).unwrap();
                assert_eq!(schedule(&outcome), expected, "{key}, seed {seed}");
            }
        }
    }
}

#[test]
fn a_waiting_job_is_ranked_again_as_the_clock_moves() {
    // At 100 s the second job has waited 1.98 times its length and the third 1 time. On arrival both had 0.
    let workload = jobs(&[(0.0, 100.0, 1), (1.0, 50.0, 1), (90.0, 10.0, 1)]);
    assert_eq!(
        starts(&workload, "-wait_s / duration_s", "ranked.preempt=false"),
        [0.0, 100.0, 150.0]
    );
    assert_eq!(
        starts(&workload, "-(wait_s + w) / duration_s", "ranked.preempt=false ranked.with.w=20"),
        [0.0, 110.0, 100.0]
    );
}

#[test]
fn a_key_reads_labels_and_what_users_have_had() {
    let workload = of_users(&[(0.0, 0), (0.0, 0), (0.0, 0), (0.0, 1), (0.0, 1)]);
    assert_eq!(
        starts(&workload, "user_gpu_s", "ranked.preempt=false"),
        [0.0, 30.0, 40.0, 10.0, 20.0]
    );
    for key in ["0 if queue == 'bob' else 1", "user != \"bob\"", "not priority == 'opportunistic'"]
    {
        assert_eq!(starts(&workload, key, ""), [20.0, 30.0, 40.0, 0.0, 10.0], "{key}");
    }
    // When the second GPU comes free, ann still has the first.
    let mut workload = of_users(&[(0.0, 0), (5.0, 1), (6.0, 0), (7.0, 1)]);
    workload.jobs[0].iterations = 100.0;
    assert_eq!(
        starts(&workload, "user_gpus", "ranked.preempt=false cluster.gpus_per_node=2"),
        [0.0, 5.0, 25.0, 15.0]
    );
}

#[test]
fn arithmetic_is_pythons() {
    // The second job goes first only if the claim holds.
    let mut workload = jobs(&[(0.0, 10.0, 1), (0.0, 20.0, 1)]);
    workload.jobs[1].requested_s = Some(7.0);
    let holds = |claim: &str| {
        starts(&workload, &format!("-1 if duration_s == 20 and ({claim}) else 0"), "")[1] == 0.0
    };
    for claim in [
        "1 + 2 * 3 == 7 and 10 - 4 - 3 == 3 and 8 / 4 / 2 == 1",
        "-2 ** 2 == -4 and 2 ** -1 == .5 and 2 ** 3 ** 2 == 512 and pow(9, 0.5) == sqrt(9)",
        "min(3, 1, 2) == 1 and max(1, 1e3) == 1_000 and abs(log(1e-3) + 6.9) < 0.01 and floor(-0.5) == -1",
        "(1 if 0 else 2 if 0 else 3) == 3 and (0 or 5) == 1 and not 1 > 2",
        "estimate_s == 7 and age_s >= 0 and attained_gpu_s <= 20 and (1 or sqrt(-1))",
    ] {
        assert!(holds(claim) && !holds(&format!("not ({claim})")), "{claim}");
    }
}

#[test]
fn a_key_is_hashed_in_one_spelling_that_reads_back_the_same() {
    let workload = of_users(&[(0.0, 0)]);
    let spelling = |key: &str| configure(&workload, key, "ranked.with.a=1").unwrap().1;
    for (key, expected) in [
        ("( remaining_s)*gpus\n", "remaining_s * gpus"),
        ("a-(gpus-1.50)-(a*2e20)", "a - (gpus - 1.5) - a * 2e20"),
        ("-(a+1)**2", "-pow(a + 1, 2)"),
        ("(queue==\"ann\")*(a<1)==(not a)", "(queue == 'ann') * (a < 1) == (not a)"),
        (
            "(1 if a else 2) if (a or 0) and 1 else (3 if a else 4)",
            "(1 if a else 2) if (a or 0) and 1 else 3 if a else 4",
        ),
    ] {
        assert_eq!([spelling(key), spelling(expected)], [expected; 2]);
    }
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let (plain, deep) = (jobs(&[(0.0, 1.0, 1)]), "(".repeat(60));
    for (key, wrong, message) in [
        ("gpus * remainng_s", "remainng_s", "did you mean `remaining_s`"),
        ("gpus * rate", "rate", "set `ranked.with.rate`"),
        ("gpus ^ 2", "^", "write `pow(a, b)`"),
        ("gpus *", "*", "expected a number, a name or `(` after this"),
        ("", "", "expected a number"),
        ("gpus gpus", "gpus", "expected an operator"),
        ("min(gpus)", "min", "two or more arguments"),
        ("1 if gpus", "gpus", "expected `else`"),
        ("1 < gpus <= 4", "<=", "join two with `and`"),
        ("wait_s > 10min", "10min", "times are in seconds"),
        ("gpus × 2", "×", "a key has no `×`"),
        ("model == 'bert", "'", "never closed"),
        ("model + 1", "model", "is a text"),
        ("queue == 'gold'", "'gold'", "no job has the queue `gold`"),
        ("user_gpus", "user_gpus", "every job has a user"),
        (&deep, "(", "nested at most"),
    ] {
        let error = configure(&plain, key, "").err().unwrap();
        let (text, at) = error.within.clone().unwrap();
        assert!(&text[at] == wrong && error.message.contains(message), "{key}: {error:?}");
    }
    assert_eq!(
        configure(&plain, "gpus", "ranked.with.gpus=2").err().unwrap().keys,
        ["ranked.with.gpus"]
    );
}

#[test]
fn a_key_that_is_not_a_number_fails_the_run_by_name() {
    let workload = jobs(&[(0.0, 10.0, 1), (5.0, 1.0, 1)]);
    for key in [
        "sqrt(duration_s - 2)",
        "min(0, sqrt(duration_s - 2))",
        "1 if log(duration_s - 2) > now_s else 0",
    ] {
        for rule in ["", "ranked.preempt=false"] {
            let message = try_key(&workload, key, rule).unwrap_err().to_string();
            assert_eq!(
                message,
                format!(
                    "job 1 can never run: its `ranked.key`, {key}, is not a number (NaN) at 5 s"
                )
            );
        }
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn reference_keys_match_srtf_and_srsf_on_a_real_trace() {
    let library = traces();
    for (policy, key) in [("srtf", "remaining_s"), ("srsf", "remaining_s*gpus")] {
        let under = |policy: String| {
            schedule(
                &replay(&library, &format!("{MURI_PAPER} workload.trace=muri/trace2.csv {policy}"))
                    .0,
            )
        };
        assert!(
            under(format!("policy=ranked ranked.key={key}")) == under(format!("policy={policy}")),
            "{key}"
        );
    }
}
