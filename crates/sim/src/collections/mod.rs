//! Indexes that keep a round's cost in proportion to what changed in it.

mod bits;
mod heaps;
mod max_tree;
mod min_tree;
mod node_index;
mod resort;
mod slab;
mod tournament;

pub(crate) use bits::Bits;
pub(crate) use heaps::Heaps;
pub(crate) use max_tree::MaxTree;
pub(crate) use min_tree::MinTree;
pub(crate) use node_index::NodeIndex;
pub(crate) use resort::resort_by;
pub(crate) use slab::Slab;
pub(crate) use tournament::Tournament;
