//! Which nodes have changed, for those who keep a figure for each node.

use super::{Cluster, GpuId, NodeId};

/// How far a reader has followed a cluster. The default has seen no node yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Revision(u64);

#[derive(Clone, Copy, Debug)]
struct Link {
    changed_at: u64,
    older: u32,
    newer: u32,
}

/// The nodes by their last change, so that a reader meets each once however often it has changed.
#[derive(Debug)]
pub(super) struct Changes {
    clock: u64,
    /// A ring, which an entry after those of the nodes closes.
    links: Vec<Link>,
    /// For each GPU that is held, the whole GPUs that its job has on the node: 0 for fractions.
    /// Empty unless the run names GPUs.
    held_with: Vec<u16>,
}

impl Changes {
    fn new(nodes: u32, gpus: usize) -> Self {
        let link = |at: u32| Link {
            changed_at: (at < nodes).into(),
            older: (at + 1) % (nodes + 1),
            newer: (at + nodes) % (nodes + 1),
        };
        Self { clock: 1, links: (0..=nodes).map(link).collect(), held_with: vec![0; gpus] }
    }

    #[cold]
    #[inline(never)]
    pub fn note(&mut self, node: NodeId) {
        let Link { older, newer, .. } = self.links[node.index()];
        self.links[older as usize].newer = newer;
        self.links[newer as usize].older = older;
        let head = self.links.len() - 1;
        let newest = std::mem::replace(&mut self.links[head].older, node.0);
        self.links[newest as usize].newer = node.0;
        self.clock += 1;
        self.links[node.index()] =
            Link { changed_at: self.clock, older: newest, newer: head as u32 };
    }

    /// `gpus` are one job's, node by node, and each node has `stride` numbers.
    #[inline(never)]
    pub fn note_whole(&mut self, gpus: &[GpuId], stride: u32) {
        for on_node in gpus.chunk_by(|a, b| a.0 / stride == b.0 / stride) {
            for gpu in on_node {
                self.held_with[gpu.index()] = on_node.len() as u16;
            }
        }
    }

    pub fn note_fraction(&mut self, gpu: GpuId, stride: u32) {
        self.held_with[gpu.index()] = 0;
        self.note(NodeId(gpu.0 / stride));
    }
}

impl Cluster {
    /// Keeps the record that the methods below read. The cluster is empty, and its nodes are fixed.
    pub(crate) fn follow_changes(&mut self) {
        let gpus = self.shares.as_ref().map_or(0, |shares| shares.held.len());
        self.changes = Some(Box::new(Changes::new(self.shape.nodes, gpus)));
    }

    #[inline]
    pub(crate) fn follows_changes(&self) -> bool {
        self.changes.is_some()
    }

    /// The nodes that have changed after `seen`, which is brought up to date.
    #[inline]
    pub(crate) fn changed_since<'c>(
        &'c self,
        seen: &mut Revision,
    ) -> impl Iterator<Item = NodeId> + use<'c> {
        let Changes { clock, links, .. } = self.changes();
        let since = std::mem::replace(&mut seen.0, *clock);
        let mut at = links.len() - 1;
        std::iter::from_fn(move || {
            at = links[at].older as usize;
            (links[at].changed_at > since).then_some(NodeId(at as u32))
        })
    }

    /// For a GPU that is held, the whole GPUs that its job has on the node: 0 if it is held in fractions.
    #[inline]
    pub(crate) fn held_with(&self, gpu: GpuId) -> u32 {
        self.changes().held_with[gpu.index()].into()
    }

    #[inline]
    fn changes(&self) -> &Changes {
        self.changes.as_ref().expect("the engine follows changes in the runs that ask for them")
    }
}
