//! Turns a layout into what it holds on each node, checking it on the way.

use rustc_hash::FxHashMap;

use crate::cluster::{Cluster, NodeId, Piece, Resources, traffic};
use crate::placement::Layout;
use crate::{Job, Workload};

/// What a job holds that has all its tasks on `node`.
#[inline(always)]
pub(super) fn sole_piece(node: NodeId, gpus: u32, consolidated: bool) -> Piece {
    let held =
        if consolidated { Resources::consolidated(gpus) } else { Resources::pair(gpus) * gpus };
    Piece { node, held, shard_tenths: 0, traffic_tenths: 0 }
}

#[derive(Default)]
pub(super) struct PieceBuilder {
    /// For a model and a GPU count, the sum of the shards before each server, then of all.
    shard_sums: FxHashMap<(u32, u32), Box<[u64]>>,
    /// One more than the index of each node's piece in the job being built, or 0.
    piece_of_node: Vec<u32>,
}

impl PieceBuilder {
    /// The sum and the peak of the node loads of a job that fills whole nodes of `per_node` GPUs.
    pub fn whole_node_loads(
        &mut self,
        job: &Job,
        per_node: u32,
        workload: &Workload,
    ) -> (u64, u64) {
        let sums = shard_sums(&mut self.shard_sums, job, workload);
        let step = per_node as usize;
        let held =
            (0..job.gpus as usize).step_by(step).map(|first| sums[first + step] - sums[first]);
        let loads =
            held.map(|held| traffic::crossing(sums[job.gpus as usize], job.gpus, per_node, held));
        loads.fold((0, 0), |(sum, peak), load| (sum + load, peak.max(load)))
    }

    /// Fills the empty `pieces`, or names the rule that the layout breaks.
    pub fn build(
        &mut self,
        job: &Job,
        layout: &Layout,
        workload: &Workload,
        cluster: &Cluster,
        pieces: &mut Vec<Piece>,
    ) -> Result<(), String> {
        let gpus = job.gpus;
        check_counts(gpus, layout, cluster)?;
        let sums = shard_sums(&mut self.shard_sums, job, workload);
        self.piece_of_node.resize(cluster.shape().nodes as usize, 0);
        let mut add = |node: NodeId, held: Resources, shard_tenths: u64| {
            let number = &mut self.piece_of_node[node.index()];
            if *number == 0 {
                pieces.push(Piece {
                    node,
                    held: Resources::default(),
                    shard_tenths: 0,
                    traffic_tenths: 0,
                });
                *number = pieces.len() as u32;
            }
            let piece = &mut pieces[*number as usize - 1];
            piece.held = piece.held + held;
            piece.shard_tenths += shard_tenths;
        };
        let mut first = 0;
        for &(node, count) in layout.workers.iter().filter(|&&(_, count)| count > 0) {
            let next = first + count as usize;
            if layout.servers.is_empty() {
                add(node, Resources::pair(gpus) * count, sums[next] - sums[first]);
            } else {
                add(node, Resources::WORKER * count, 0);
            }
            first = next;
        }
        for (server, &node) in layout.servers.iter().enumerate() {
            add(node, Resources::server(gpus), sums[server + 1] - sums[server]);
        }
        for piece in pieces.iter_mut() {
            self.piece_of_node[piece.node.index()] = 0;
            piece.traffic_tenths =
                traffic::crossing(sums[gpus as usize], gpus, piece.held.gpus, piece.shard_tenths);
        }
        pieces.iter().try_for_each(|piece| check_room(piece, cluster))
    }
}

fn shard_sums<'a>(
    cache: &'a mut FxHashMap<(u32, u32), Box<[u64]>>,
    job: &Job,
    workload: &Workload,
) -> &'a [u64] {
    cache.entry((job.model, job.gpus)).or_insert_with(|| {
        let shards = traffic::shards(workload.model(job), job.gpus);
        let sums = shards.iter().scan(0, |sum, shard| {
            *sum += shard;
            Some(*sum)
        });
        std::iter::once(0).chain(sums).collect()
    })
}

fn check_counts(gpus: u32, layout: &Layout, cluster: &Cluster) -> Result<(), String> {
    let workers: u64 = layout.workers.iter().map(|&(_, count)| u64::from(count)).sum();
    if workers != u64::from(gpus) {
        return Err(format!("a job gets exactly its GPUs, but it was given {workers} of {gpus}"));
    }
    let servers = if gpus == 1 { 0 } else { gpus as usize };
    if !layout.servers.is_empty() && layout.servers.len() != servers {
        return Err(format!(
            "a job of {gpus} GPUs has {servers} parameter servers, but {} were placed",
            layout.servers.len()
        ));
    }
    let mut nodes = layout.workers.iter().map(|(node, _)| node).chain(&layout.servers);
    match nodes.find(|node| node.0 >= cluster.shape().nodes) {
        Some(node) => Err(format!("tasks go on nodes that exist, but there is no node {}", node.0)),
        None => Ok(()),
    }
}

#[inline(always)]
pub(super) fn check_room(piece: &Piece, cluster: &Cluster) -> Result<(), String> {
    let fits = cluster.free(piece.node).covers(piece.held);
    if fits { Ok(()) } else { Err(overbooked(piece.node, piece.held, cluster)) }
}

#[cold]
#[inline(never)]
fn overbooked(node: NodeId, held: Resources, cluster: &Cluster) -> String {
    let free = cluster.free(node);
    let (what, asked, left) = if held.gpus > free.gpus {
        ("GPUs", f64::from(held.gpus), f64::from(free.gpus))
    } else if held.cpus > free.cpus {
        ("CPUs", held.cpus as f64, free.cpus as f64)
    } else {
        ("GB", held.memory_tenths as f64 / 10.0, free.memory_tenths as f64 / 10.0)
    };
    format!(
        "no node is overbooked, but node {} was asked for {asked} {what} with {left} free",
        node.0
    )
}
