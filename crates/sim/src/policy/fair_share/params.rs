//! The declarations of `fair_share.*`.

use std::sync::Arc;

use crate::config::{Decl, Fallback, Kind, Param};

const SECONDS: Kind = Kind::between(0.0, 1e9);
const POSITIVE_SECONDS: Kind = Kind::between(1e-3, 1e12);
const MILLION: u32 = 1_000_000;

pub(super) const CLASSES: &str = "fair_share.classes";
pub(super) const POOLS: &str = "fair_share.pools";
/// The pool above all others, which has the nodes that they leave.
pub(super) const ROOT_POOL: &str = "cluster";

type Name = Arc<str>;

pub(super) static THRESHOLD: Param<u32> = Param::count(
    "fair_share.fragmentation_threshold",
    (0, MILLION),
    2,
    "The workers that defragmentation secures for an elastic job and leaves to an elastic donor. A rigid job gets all of its own. 0 turns defragmentation off.",
);
pub(super) static SHRINK_ORDER: Param<&str> = Param::choice(
    "fair_share.shrink_order",
    &["by_investment", "by_machine"],
    "Which workers go first, after squatters: those with the least work to lose, or those on the largest and emptiest nodes.",
);
pub(super) static EPOCH_S: Param<f64> =
    Param::float("fair_share.epoch_s", SECONDS, 0.0, "The least time between two epochs.");
pub(super) static PREEMPT_DELAY_S: Param<f64> = Param::float(
    "fair_share.preempt_delay_s",
    SECONDS,
    0.0,
    "How long a preempted worker keeps its GPUs, doing no work.",
);
pub(super) static INIT_S: Param<f64> = Param::float(
    "fair_share.init_s",
    SECONDS,
    0.0,
    "How long each new worker holds its GPUs before it works. A restart cost comes on top.",
);
pub(super) static CHECKPOINT_S: Param<Option<f64>> = Param::optional(
    "fair_share.checkpoint_s",
    POSITIVE_SECONDS,
    "no work is lost",
    "`checkpoint.interval_s`, with the difference that a preempted worker too loses its work since the last save.",
);
pub(super) static MIN_RUN_S: Param<f64> = Param::float(
    "fair_share.min_run_s",
    SECONDS,
    0.0,
    "How long after starting or resuming a job loses no worker.",
);
pub(super) static STARVATION_TIMEOUT_S: Param<Option<f64>> = Param::limit(
    "fair_share.starvation_timeout_s",
    POSITIVE_SECONDS,
    "The wait after which a fair-share job is counted first in its tier, until it ends.",
);

pub(super) static USER_FROM: Param<&str> = Param::choice(
    "fair_share.user_from",
    &["trace", "queue", "draw"],
    "A job's user: the trace's, with a draw where it has none; the job's queue or virtual cluster; or always a draw.",
);
pub(super) static USERS: Param<u32> =
    Param::count("fair_share.users", (1, 100_000), 8, "The number of users to draw from.");
pub(super) static USER_SKEW: Param<f64> = Param::float(
    "fair_share.user_skew",
    Kind::between(0.0, 10.0),
    1.0,
    "User k is drawn in proportion to 1 / k to this power. 0 makes all equally likely.",
);
pub(super) static CLASS_FROM: Param<Option<&str>> = Param::optional(
    "fair_share.class_from",
    Kind::Choice(&["draw", "queue", "priority"]),
    "queue or priority if a class matches one in the trace, else draw",
    "A job's class, when there are several: a draw, or the class that matches its queue or its priority in the trace.",
);
pub(super) static DEFAULT_CLASS: Param<Option<Name>> = Param::optional(
    "fair_share.default_class",
    Kind::Text,
    "such a job fails the run",
    "The class of a job whose queue or priority no class matches.",
);

pub(super) static ELASTIC_SHARE: Param<f64> = Param::float(
    "fair_share.elastic_share",
    Kind::FRACTION,
    0.0,
    "The chance that a job which the trace leaves rigid is made elastic.",
);
pub(super) static ELASTIC_MIN_GPUS: Param<u32> = Param::count(
    "fair_share.elastic_min_gpus",
    (1, MILLION),
    1,
    "A job that is made elastic can run on the largest divisor of its GPUs up to this.",
);
pub(super) static INIT_WORKERS: Param<Option<u32>> = Param::limit(
    "fair_share.init_workers",
    Kind::Int { min: 1, max: MILLION as i64 },
    "The most workers that an elastic job asks for until one has initialised, or its minimum if that is more.",
);
pub(super) static DOUBLING: Param<bool> = Param::flag(
    "fair_share.doubling",
    false,
    "In each epoch an elastic job asks for at most twice its initialised workers.",
);
pub(super) static FINISHING_S: Param<f64> = Param::float(
    "fair_share.finishing_s",
    SECONDS,
    0.0,
    "An elastic job that will end within this time at its present pace asks for no more workers.",
);

pub(super) static CLASS_POLICY: Param<&str> = Param::choice(
    "fair_share.classes.*.policy",
    &["fair-share", "fixed-share", "reserve"],
    "Shared by weight and preemptible; granted whole and never preempted; or the same on whole nodes.",
);
pub(super) static CLASS_PRIORITY: Param<u32> = Param::count(
    "fair_share.classes.*.priority",
    (0, MILLION),
    10,
    "Lower is served first. Classes of equal priority form a tier, which has one policy.",
);
pub(super) static CLASS_WEIGHT: Param<u32> = Param::count(
    "fair_share.classes.*.weight",
    (1, MILLION),
    1,
    "The class's weight among the fair-share classes of its tier.",
);
pub(super) static CLASS_CAP: Param<Option<u32>> = Param::limit(
    "fair_share.classes.*.cap_gpus",
    Kind::Int { min: 1, max: 1 << 30 },
    "The most GPUs that the class is granted.",
);
pub(super) static CLASS_POOL: Param<Name> = Param::new(
    "fair_share.classes.*.pool",
    Kind::Text,
    Fallback::Word(ROOT_POOL),
    "The class's pool. Fair-share jobs may also use the pools below it.",
);
pub(super) static CLASS_MATCHES: Param<Option<Vec<Name>>> = Param::optional(
    "fair_share.classes.*.matches",
    Kind::List(&Kind::Text),
    "the class's name",
    "The queues, or the priorities (guaranteed, opportunistic), whose jobs belong to the class.",
);
pub(super) static CLASS_JOB_SHARE: Param<f64> = Param::float(
    "fair_share.classes.*.job_share",
    Kind::between(0.0, 1e9),
    1.0,
    "The class's relative chance in the draw, among the classes that can hold the job.",
);
pub(super) static POOL_NODES: Param<Option<u32>> = Param::optional(
    "fair_share.pools.*.nodes",
    Kind::Int { min: 0, max: MILLION as i64 },
    "required",
    "The pool's own nodes, without those of the pools below it.",
);
pub(super) static POOL_PARENT: Param<Name> = Param::new(
    "fair_share.pools.*.parent",
    Kind::Text,
    Fallback::Word(ROOT_POOL),
    "The pool above this one. `cluster` is above all, and has the nodes that the others leave.",
);

pub(super) static ALL: &[&Decl] = &[
    &THRESHOLD.decl,
    &SHRINK_ORDER.decl,
    &EPOCH_S.decl,
    &PREEMPT_DELAY_S.decl,
    &INIT_S.decl,
    &CHECKPOINT_S.decl,
    &MIN_RUN_S.decl,
    &STARVATION_TIMEOUT_S.decl,
    &USER_FROM.decl,
    &USERS.decl,
    &USER_SKEW.decl,
    &CLASS_FROM.decl,
    &DEFAULT_CLASS.decl,
    &ELASTIC_SHARE.decl,
    &ELASTIC_MIN_GPUS.decl,
    &INIT_WORKERS.decl,
    &DOUBLING.decl,
    &FINISHING_S.decl,
    &CLASS_POLICY.decl,
    &CLASS_PRIORITY.decl,
    &CLASS_WEIGHT.decl,
    &CLASS_CAP.decl,
    &CLASS_POOL.decl,
    &CLASS_MATCHES.decl,
    &CLASS_JOB_SHARE.decl,
    &POOL_NODES.decl,
    &POOL_PARENT.decl,
];
