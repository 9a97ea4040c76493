//! The files that the simulator's own parameters name.

use std::sync::Arc;

use gpusweep_sim::cluster::{ListedCluster, NODE_LIST};
use gpusweep_sim::config::{ConfigError, Settings};
use gpusweep_sim::{FAULT_LOG, FaultLog, Files};

use crate::Library;
use crate::trace::{fault_log, node_list};

impl Files for Library {
    fn cluster(&self, settings: &mut Settings) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        self.file(settings, &NODE_LIST, node_list::COMPONENT, node_list::read)
    }

    fn faults(&self, settings: &mut Settings) -> Result<Option<Arc<FaultLog>>, ConfigError> {
        self.file(settings, &FAULT_LOG, fault_log::COMPONENT, fault_log::read)
    }
}
