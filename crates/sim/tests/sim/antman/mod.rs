//! AntMan's rules. The checker follows it, with all of them, in `properties`.

mod definition;
mod promises;
mod schedules;

use std::sync::Arc;

use gpusweep_sim::Names;

fn queues() -> Arc<Names> {
    let mut queues = Names::default();
    queues.push("a");
    queues.push("b");
    Arc::new(queues)
}
