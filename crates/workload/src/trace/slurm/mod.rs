//! A Slurm site's files other than its jobs: `slurm.conf`, and what `sacctmgr` and `sshare` list.

mod conf;
mod listings;

use std::collections::BTreeSet;
use std::sync::Arc;

use gpusweep_sim::cluster::ListedCluster;
use gpusweep_sim::config::{Component, ConfigError, Settings};
use gpusweep_sim::slurm::Site;
use gpusweep_sim::slurm::params::{ASSOC, CONF, QOS, SSHARE};

pub(crate) use conf::Confs;

use crate::Library;

/// It also covers what is read of a `sacct` export beside a `slurm.conf`.
pub(crate) const COMPONENT: Component = Component::new("site", "slurm-files", 1);

impl Library {
    /// The nodes of the point's `slurm.conf`, if it names one.
    pub(crate) fn slurm_cluster(
        &self,
        settings: &mut Settings,
    ) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        Ok(conf::load(self, settings)?.map(|loaded| Arc::clone(&loaded.cluster)))
    }

    pub(crate) fn slurm_site(&self, settings: &mut Settings) -> Result<Site, ConfigError> {
        let mut site = Site::default();
        let mut cluster_name = None;
        let warn = |settings: &Settings, key: &str, warning: &str| {
            self.warn(&settings.peek(key).map(ToString::to_string).unwrap_or_default(), warning);
        };
        let name_left_out = |settings: &Settings, key: &str, keys: &BTreeSet<String>| {
            if !keys.is_empty() {
                warn(settings, key, &left_out(keys));
            }
        };
        if let Some(loaded) = conf::load(self, settings)? {
            site.conf = Arc::clone(&loaded.conf);
            cluster_name.clone_from(&loaded.cluster_name);
            name_left_out(settings, CONF.decl.name, &loaded.left_out);
        }
        if let Some(listing) = self.file(settings, &ASSOC, COMPONENT, listings::associations)? {
            site.associations = listing.of_cluster(cluster_name.as_deref(), &ASSOC)?;
            name_left_out(settings, ASSOC.decl.name, &listing.left_out);
            if let Some(warning) = listing.warning {
                warn(settings, ASSOC.decl.name, warning);
            }
        }
        if let Some(listing) = self.file(settings, &QOS, COMPONENT, listings::qoses)? {
            site.qoses = listing.of_cluster(None, &QOS)?;
            name_left_out(settings, QOS.decl.name, &listing.left_out);
        }
        if let Some(listing) = self.file(settings, &SSHARE, COMPONENT, listings::usage)? {
            if site.associations.is_empty() {
                let message =
                    "`slurm.sshare` gives the usage of associations, so it needs `slurm.assoc`";
                return Err(ConfigError::new(&[SSHARE.decl.name], message));
            }
            site.usage = listing.of_cluster(cluster_name.as_deref(), &SSHARE)?;
        }
        Ok(site)
    }
}

/// Names every key, however many a real file has.
fn left_out(keys: &BTreeSet<String>) -> String {
    const MAX_NAMED: usize = 200;
    let name = |key: &String| format!("`{}`", super::error::excerpt(key.as_bytes()));
    let mut names: Vec<String> = keys.iter().take(MAX_NAMED).map(name).collect();
    if keys.len() > MAX_NAMED {
        names.push(format!("and {} more", keys.len() - MAX_NAMED));
    }
    format!("these can affect scheduling, and are not modelled: {}", names.join(", "))
}
