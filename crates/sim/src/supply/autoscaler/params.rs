//! The autoscaler's parameters.

use std::sync::Arc;

use crate::cluster::params::{CPUS, MAX_GPUS_PER_NODE, MAX_NODES, MEMORY};
use crate::config::{Decl, Kind, Param};
use crate::supply::bill::PRICE;

const SECONDS: Kind = Kind::between(0.0, 1e12);
pub(super) const TYPES: &str = "autoscaler.types";

pub(super) static MENU: Param<Option<Vec<Arc<str>>>> = Param::optional(
    "autoscaler.menu",
    Kind::List(&Kind::Text),
    "off",
    "The instance types that may be rented. With any, the autoscaler replaces the `cluster` table.",
);
pub(super) static MAX_WORKERS: Param<Option<u32>> = Param::limit(
    "autoscaler.max_workers",
    Kind::Int { min: 1, max: MAX_NODES as i64 },
    "The most nodes of all types together, booting ones included.",
);
pub(super) static INTERVAL_S: Param<f64> = Param::float(
    "autoscaler.interval_s",
    Kind::between(1e-3, 1e9),
    5.0,
    "Nodes are launched and terminated at the multiples of this.",
);
pub(super) static IDLE_TIMEOUT_S: Param<f64> = Param::float(
    "autoscaler.idle_timeout_s",
    SECONDS,
    300.0,
    "A node that has been empty for this long is terminated.",
);
pub(super) static UPSCALING_SPEED: Param<Option<f64>> = Param::limit(
    "autoscaler.upscaling_speed",
    Kind::between(0.0, 1e6),
    "A type may have this many nodes booting for each that it has ready, and always at least 5.",
);
pub(super) static SCORING: Param<&str> = Param::choice(
    "autoscaler.scoring",
    &["classic", "conserve_gpu"],
    "How types are rated: by Ray's rule of 2020, or by its later one, which packs the largest bundles first.",
);
pub(super) static TIE_BREAK: Param<&str> = Param::choice(
    "autoscaler.tie_break",
    &["cheapest", "name"],
    "Which of two equally rated types is bought: the cheaper, or as in Ray the name that sorts last.",
);

pub(super) static TYPE_GPUS: Param<u32> =
    Param::count("autoscaler.types.*.gpus", (0, MAX_GPUS_PER_NODE), 0, "GPUs on a node.");
pub(super) static TYPE_GPU_TYPE: Param<Option<Arc<str>>> = Param::optional(
    "autoscaler.types.*.gpu_type",
    Kind::Text,
    "the type's name if any on the menu has a GPU type or a speed",
    "The name by which jobs ask for the type's GPUs. A job runs on nodes of one GPU type.",
);
pub(super) static TYPE_SPEED: Param<f64> = Param::float(
    "autoscaler.types.*.speed",
    Kind::between(1e-3, 1e3),
    1.0,
    "How many times as fast as its trace says a job computes on the type.",
);
pub(super) static TYPE_CPUS: Param<Option<u32>> = Param::limit(
    "autoscaler.types.*.cpus",
    CPUS,
    "CPUs on a node. Give them for every type of a menu, or for none.",
);
pub(super) static TYPE_MEMORY_GB: Param<Option<f64>> = Param::limit(
    "autoscaler.types.*.memory_gb",
    MEMORY,
    "Memory on a node. Give it for every type of a menu, or for none.",
);
pub(super) static TYPE_PRICE: Param<Option<f64>> = Param::optional(
    "autoscaler.types.*.price_per_hour",
    PRICE,
    "required",
    "What an hour of one node costs, in any currency, to 6 decimals.",
);
pub(super) static TYPE_BOOT_DELAY_S: Param<f64> = Param::float(
    "autoscaler.types.*.boot_delay_s",
    SECONDS,
    0.0,
    "The time from a node's launch until it takes jobs. It is billed.",
);
pub(super) static TYPE_MIN_WORKERS: Param<u32> = Param::count(
    "autoscaler.types.*.min_workers",
    (0, MAX_NODES),
    0,
    "Nodes that are kept whatever the demand, up to the type's max_workers.",
);
pub(super) static TYPE_MAX_WORKERS: Param<Option<u32>> = Param::limit(
    "autoscaler.types.*.max_workers",
    Kind::Int { min: 0, max: MAX_NODES as i64 },
    "The most nodes of the type, booting ones included.",
);
pub(super) static TYPE_MIN_BILLED_S: Param<f64> = Param::float(
    "autoscaler.types.*.min_billed_s",
    SECONDS,
    0.0,
    "A node is billed for at least this long.",
);

pub(crate) static PARAMS: &[&Decl] = &[
    &MENU.decl,
    &MAX_WORKERS.decl,
    &INTERVAL_S.decl,
    &IDLE_TIMEOUT_S.decl,
    &UPSCALING_SPEED.decl,
    &SCORING.decl,
    &TIE_BREAK.decl,
    &TYPE_GPUS.decl,
    &TYPE_GPU_TYPE.decl,
    &TYPE_SPEED.decl,
    &TYPE_CPUS.decl,
    &TYPE_MEMORY_GB.decl,
    &TYPE_PRICE.decl,
    &TYPE_BOOT_DELAY_S.decl,
    &TYPE_MIN_WORKERS.decl,
    &TYPE_MAX_WORKERS.decl,
    &TYPE_MIN_BILLED_S.decl,
];
