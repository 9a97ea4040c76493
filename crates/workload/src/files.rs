//! The files that the simulator's own parameters name.

use std::sync::Arc;

use gpusweep_sim::Files;
use gpusweep_sim::cluster::{ListedCluster, NODE_LIST};
use gpusweep_sim::config::{ConfigError, Settings};

use crate::Library;
use crate::trace::node_list;

impl Files for Library {
    fn cluster(&self, settings: &mut Settings) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        self.file(settings, &NODE_LIST, node_list::COMPONENT, node_list::read)
    }
}
