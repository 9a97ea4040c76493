//! The files that the simulator's own parameters name.

use std::sync::Arc;

use gpusweep_sim::cluster::{ListedCluster, NODE_LIST};
use gpusweep_sim::config::{ConfigError, Settings};
use gpusweep_sim::slurm::Site;
use gpusweep_sim::{FAULT_LOG, FaultLog, Files};

use crate::Library;
use crate::trace::{fault_log, node_list};

impl Files for Library {
    fn cluster(&self, settings: &mut Settings) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        let listed = self.file(settings, &NODE_LIST, node_list::COMPONENT, node_list::read)?;
        match (listed, self.slurm_cluster(settings)?) {
            (Some(a), Some(b)) => {
                let message = format!("`{}` and `{}` both list the nodes; keep one", a.key, b.key);
                Err(ConfigError::new(&[a.key, b.key], message))
            }
            (a, b) => Ok(a.or(b)),
        }
    }

    fn slurm(&self, settings: &mut Settings) -> Result<Site, ConfigError> {
        self.slurm_site(settings)
    }

    fn faults(&self, settings: &mut Settings) -> Result<Option<Arc<FaultLog>>, ConfigError> {
        self.file(settings, &FAULT_LOG, fault_log::COMPONENT, fault_log::read)
    }
}
