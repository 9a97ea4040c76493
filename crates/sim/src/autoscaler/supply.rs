//! Where a run's nodes come from: a fixed cluster, or the autoscaler.

use std::sync::atomic::AtomicBool;

use super::bill::{Account, Bill, Extremes, millionths, milliseconds};
use super::config::Config;
use super::demand::Habits;
use super::params::{MENU, NODE_PRICE};
use super::scaler::Scaler;
use crate::Status;
use crate::cluster::{Shape, shape};
use crate::config::{Component, ConfigError, Settings};
use crate::engine::overhead::Overhead;
use crate::engine::{Abort, Engine};
use crate::placement::PlacementPlan;
use crate::policy::{Policy, PolicyPlan, Room};

const PRICING: Component = Component::new("pricing", "node-hours", 1);

/// A policy that places jobs itself keeps its own books, of up to 100 bytes a GPU.
const MOST_BOOKED_GPUS: u32 = 32_000_000;

pub(crate) struct Supply {
    /// The fixed cluster, or a bound on the rented one.
    pub shape: Shape,
    source: Source,
}

enum Source {
    /// With a node's price, in millionths per hour.
    Fixed(Option<u64>),
    Rented(Box<Config>, Habits),
}

impl Supply {
    pub fn read(
        settings: &mut Settings,
        (policy_name, policy): (&str, &PolicyPlan),
        placement: &PlacementPlan,
    ) -> Result<Self, ConfigError> {
        let on_nodes = placement.build.is_some();
        if !Self::is_rented_in(settings) {
            let shape = if on_nodes || matches!(policy.room, Room::OwnNodes(_)) {
                Shape::read(settings)
            } else {
                Shape::read_size(settings)
            };
            if !matches!(policy.room, Room::Placement) && shape.total_gpus() > MOST_BOOKED_GPUS {
                let message = format!(
                    "`{policy_name}` keeps its own books and is limited to {MOST_BOOKED_GPUS} GPUs, but the cluster has {}",
                    shape.total_gpus()
                );
                return Err(ConfigError::new(
                    &["cluster.gpus_per_node", "cluster.nodes", "policy"],
                    message,
                ));
            }
            let price = settings.get(&NODE_PRICE).inspect(|_| settings.depend_on(PRICING));
            return Ok(Self { shape, source: Source::Fixed(price.map(millionths)) });
        }
        if !matches!(policy.room, Room::Placement) {
            let message = format!(
                "`{policy_name}` cannot run under the autoscaler: it divides a fixed set of GPUs by its own rule, so nodes cannot come and go"
            );
            return Err(ConfigError::new(&["policy", MENU.decl.name], message));
        }
        if Overhead::is_every_round(settings) {
            let message = "the overhead mode `every-round` cannot run under the autoscaler: each tick would cost every running job a restart";
            return Err(ConfigError::new(&["overhead.mode", MENU.decl.name], message));
        }
        let habits = Habits { cuts: placement.cuts, in_order: policy.in_order };
        let config = Config::read(settings, on_nodes)?;
        Ok(Self { shape: config.shape(), source: Source::Rented(Box::new(config), habits) })
    }

    pub fn is_rented_in(settings: &Settings) -> bool {
        !Config::menu(settings).is_empty()
    }

    pub fn is_rented(&self) -> bool {
        matches!(self.source, Source::Rented(..))
    }

    /// The cluster when the first job arrives.
    pub fn first_shape(&self) -> Shape {
        Shape { nodes: if self.is_rented() { 0 } else { self.shape.nodes }, ..self.shape }
    }

    pub fn most_gpus(&self) -> u32 {
        match &self.source {
            Source::Fixed(_) => self.shape.total_gpus(),
            Source::Rented(config, _) => config.gpus_on_sale(&config.no_stock()),
        }
    }

    /// Whether nodes can be rented for a job of `gpus`. `None` for a fixed cluster.
    pub fn can_rent(&self, gpus: u32) -> Option<bool> {
        let Source::Rented(config, habits) = &self.source else { return None };
        Some(habits.can_hold(gpus, config))
    }

    /// The cluster in words, and the parameters that limit its size.
    pub fn describe(&self) -> (String, Vec<String>) {
        match &self.source {
            Source::Fixed(_) => (
                self.shape.to_string(),
                shape::PARAMS.iter().map(|decl| decl.name.into()).collect(),
            ),
            Source::Rented(config, _) => (config.to_string(), config.limit_keys()),
        }
    }

    /// Runs the engine, and gives the bill if the nodes have a price.
    pub fn run(
        &self,
        engine: &mut Engine,
        policy: &mut dyn Policy,
        cancel: Option<&AtomicBool>,
    ) -> Result<(Status, Option<Bill>), Abort> {
        let period = engine.usage.period;
        match &self.source {
            Source::Fixed(price) => {
                let status = engine.run(policy, cancel)?;
                let period_s = period.overlap_s(period.from, engine.round.now());
                Ok((status, price.map(|price| self.flat_bill(price, period_s))))
            }
            Source::Rented(config, habits) => {
                let mut scaler = Scaler::new(config, *habits, policy, period);
                let status = engine.run(&mut scaler, cancel)?;
                Ok((status, Some(scaler.fleet.into_bill(engine.round.now()))))
            }
        }
    }

    fn flat_bill(&self, price: u64, period_s: f64) -> Bill {
        let Shape { nodes, node, .. } = self.shape;
        let billed_ms = u128::from(nodes) * u128::from(milliseconds(period_s));
        Bill {
            accounts: vec![Account { gpus: node.gpus, price, billed_ms, ..Account::default() }],
            extremes: Extremes { peak_nodes: nodes, ..Extremes::default() },
            is_itemised: false,
        }
    }
}
