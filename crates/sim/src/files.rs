//! What the simulator asks of its caller, since it reads no file itself.

use std::fmt::Debug;
use std::sync::Arc;

use crate::cluster::{ListedCluster, NODE_LIST};
use crate::config::{ConfigError, Param, Settings};
use crate::failures::{FAULT_LOG, FaultLog};
use crate::slurm::Site;
use crate::slurm::params::{ASSOC, CONF, QOS, SSHARE};

/// The files that a point names, parsed. Each method reads the parameters that name its files, pins
/// them by content and records its reader's version. [`Settings::files`] gives them to any component.
pub trait Files: Debug + Sync {
    /// The nodes, if a file lists them.
    fn cluster(&self, settings: &mut Settings) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        unread::<()>(settings, &CONF)?;
        unread(settings, &NODE_LIST)
    }

    /// The faults to replay, if a file lists them.
    fn faults(&self, settings: &mut Settings) -> Result<Option<Arc<FaultLog>>, ConfigError> {
        unread(settings, &FAULT_LOG)
    }

    /// A Slurm site, as far as files describe it.
    fn slurm(&self, settings: &mut Settings) -> Result<Site, ConfigError> {
        for param in [&CONF, &ASSOC, &QOS, &SSHARE] {
            unread::<()>(settings, param)?;
        }
        Ok(Site::default())
    }
}

/// For settings that name no file.
#[derive(Debug)]
pub(crate) struct NoFiles;

impl Files for NoFiles {}

/// The answer of a caller that cannot read the file: a setting is refused, never ignored.
fn unread<T>(
    settings: &Settings,
    param: &Param<Option<Arc<str>>>,
) -> Result<Option<T>, ConfigError> {
    let key = param.decl.name;
    if settings.peek(key).is_none() {
        return Ok(None);
    }
    Err(ConfigError::new(&[key], "the simulator reads no file itself; see `Settings::set_files`"))
}
