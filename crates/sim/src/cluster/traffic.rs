//! Parameter-server traffic per iteration, in tenths of a MB (after Tiresias, NSDI 2019).

use crate::Model;

/// The model's size, M.
pub fn model_size(model: &Model) -> u64 {
    model.footprint.tensors.iter().map(|&size| u64::from(size)).sum::<u64>()
        * u64::from(model.scale)
}

/// What each of a job's `gpus` parameter servers holds: tensor `i` belongs to server `i mod gpus`.
pub fn shards(model: &Model, gpus: u32) -> Vec<u64> {
    let tensors = &model.footprint.tensors;
    let mut shards = vec![0; gpus as usize];
    // Repeats of the tensor list that lie `gpus` apart land on the same servers.
    for repeat in 0..model.scale.min(gpus) {
        let copies = u64::from((model.scale - repeat).div_ceil(gpus));
        for (index, &size) in tensors.iter().enumerate() {
            shards[(repeat as usize * tensors.len() + index) % gpus as usize] +=
                u64::from(size) * copies;
        }
    }
    shards
}

/// What crosses, in each direction, the edge of a node or switch that holds `workers` of a job's
/// `gpus` workers and servers whose shards sum to `held`.
#[inline]
pub fn crossing(model_size: u64, gpus: u32, workers: u32, held: u64) -> u64 {
    u64::from(workers) * (model_size - held) + held * u64::from(gpus - workers)
}
