//! Optional bandwidths. Jobs share each link that they cross equally, and a job's iteration
//! lengthens by the time that its traffic needs on its slowest link.

use super::Seat;
use super::ledger::Ledger;
use crate::cluster::{Piece, Shape, traffic};
use crate::config::{Component, Decl, Kind, Param, Settings};

const GBPS: Kind = Kind::between(1e-3, 1e9);

static NODE_GBPS: Param<Option<f64>> = Param::limit(
    "network.node_gbps",
    GBPS,
    "Bandwidth of each node's link to its switch, in each direction, in Gbit/s.",
);
static SWITCH_GBPS: Param<Option<f64>> = Param::limit(
    "network.switch_gbps",
    GBPS,
    "Bandwidth of each switch's link to the other switches, in each direction, in Gbit/s.",
);

pub(crate) static PARAMS: &[&Decl] = &[&NODE_GBPS.decl, &SWITCH_GBPS.decl];

/// 1 Gbit/s is 125 MB/s.
const TENTHS_PER_S_AT_ONE_GBPS: f64 = 1250.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bandwidths {
    node_gbps: Option<f64>,
    switch_gbps: Option<f64>,
}

impl Bandwidths {
    /// `None` when no link can slow a job.
    pub fn read(settings: &mut Settings, shape: &Shape) -> Option<Self> {
        let node_gbps = settings.get(&NODE_GBPS);
        let switch_gbps = if shape.switches() > 1 { settings.get(&SWITCH_GBPS) } else { None };
        node_gbps.or(switch_gbps)?;
        settings.depend_on(Component::new("network", "shared-links", 1));
        Some(Self { node_gbps, switch_gbps })
    }
}

/// One job's traffic on one link.
struct Flow {
    /// The job's position among the ledger's holdings.
    holding: usize,
    /// Twice a node's number, or one more than twice a switch's.
    link: usize,
    alone_s: f64,
}

pub(super) struct Network {
    bandwidths: Bandwidths,
    flows: Vec<Flow>,
    jobs_on_link: Vec<u32>,
    delays_s: Vec<f64>,
    /// A job's switches, each with its workers and shards there.
    switches: Vec<(u32, u32, u64)>,
}

impl Network {
    pub fn new(bandwidths: Bandwidths) -> Self {
        Self {
            bandwidths,
            flows: Vec::new(),
            jobs_on_link: Vec::new(),
            delays_s: Vec::new(),
            switches: Vec::new(),
        }
    }

    /// What the network adds to the iteration time of each job that holds anything.
    pub fn delays_s<'a>(
        &'a mut self,
        ledger: &'a Ledger,
    ) -> impl Iterator<Item = (Seat, f64)> + 'a {
        let shape = ledger.cluster.shape();
        self.delays_s.clear();
        for (_, holding) in ledger.holdings() {
            if let Some(span) = ledger.span(holding).filter(|span| span.pieces.len() > 1) {
                self.add_flows(self.delays_s.len(), &span.pieces, shape);
            }
            self.delays_s.push(0.0);
        }
        self.jobs_on_link.resize(2 * shape.nodes as usize, 0);
        for flow in &self.flows {
            self.jobs_on_link[flow.link] += 1;
        }
        for flow in &self.flows {
            let shared_s = flow.alone_s * f64::from(self.jobs_on_link[flow.link]);
            self.delays_s[flow.holding] = self.delays_s[flow.holding].max(shared_s);
        }
        for flow in self.flows.drain(..) {
            self.jobs_on_link[flow.link] = 0;
        }
        ledger.holdings().map(|(seat, _)| seat).zip(self.delays_s.iter().copied())
    }

    fn add_flows(&mut self, index: usize, pieces: &[Piece], shape: &Shape) {
        let mut add = |link: usize, tenths: u64, gbps: f64| {
            if tenths > 0 {
                self.flows.push(Flow {
                    holding: index,
                    link,
                    alone_s: tenths as f64 / (gbps * TENTHS_PER_S_AT_ONE_GBPS),
                });
            }
        };
        if let Some(gbps) = self.bandwidths.node_gbps {
            for piece in pieces {
                add(2 * piece.node.index(), piece.traffic_tenths, gbps);
            }
        }
        if let Some(gbps) = self.bandwidths.switch_gbps {
            let all_workers = pieces.iter().map(|piece| piece.workers).sum();
            let size = pieces.iter().map(|piece| piece.shard_tenths).sum();
            self.switches.clear();
            self.switches.extend(
                pieces.iter().map(|piece| {
                    (shape.switch_of(piece.node.0), piece.workers, piece.shard_tenths)
                }),
            );
            self.switches.sort_unstable();
            for pieces in self.switches.chunk_by(|a, b| a.0 == b.0) {
                let (workers, held) = pieces
                    .iter()
                    .fold((0, 0), |(workers, held), piece| (workers + piece.1, held + piece.2));
                add(
                    2 * pieces[0].0 as usize + 1,
                    traffic::crossing(size, all_workers, workers, held),
                    gbps,
                );
            }
        }
    }
}
