//! Whether this program, and the plan that it makes, are what a manifest asks for.

use std::collections::BTreeMap;

use gpusweep_sim::Registry;
use gpusweep_store::Hash;
use gpusweep_workload::Library;
use rustc_hash::FxHashSet;

use super::Manifest;
use crate::sweep::code::code_hash_of;
use crate::sweep::{Configured, Error, Plan, Result, hex};

impl Manifest {
    /// Checks the models that can be known without planning.
    pub(in crate::sweep) fn check_program(&self, registry: &Registry) -> Result {
        let code = || code_hash_of(registry, self.models.keys());
        if self.executable.is_some_and(|needed| code() != Some(needed.0)) {
            return Err(Error::OtherExecutable);
        }
        let mut known = BTreeMap::new();
        let policies = registry.policies().map(|def| ("policy", def.name, def.version));
        let placements = registry.placements().map(|def| ("placement", def.name, def.version));
        let library = Library::new("", "");
        let default_run = Configured::new(&[], registry, &library);
        let common = default_run.iter().flat_map(|run| run.settings.components()).copied();
        let common = common.chain(gpusweep_workload::components());
        let common = common.map(|component| (component.role, component.name, component.version));
        for (role, name, version) in policies.chain(placements).chain(common) {
            known.insert(format!("{role}.{name}"), version);
        }
        self.check_models(&known, |model| {
            model.starts_with("policy.") || model.starts_with("reader.")
        })
    }

    /// A model that `known` lacks is refused only if `is_required`.
    pub(in crate::sweep) fn check_models(
        &self,
        known: &BTreeMap<String, u32>,
        is_required: impl Fn(&str) -> bool,
    ) -> Result {
        for (model, &needed) in &self.models {
            let found = known.get(model).copied();
            if found != Some(needed) && (found.is_some() || is_required(model)) {
                let release = self.release.clone();
                return Err(Error::ModelVersion { model: model.clone(), needed, found, release });
            }
        }
        Ok(())
    }

    /// Requires a plan of the manifest's own spec to have its model versions, and exactly its runs.
    pub(in crate::sweep) fn check_plan(&self, plan: &Plan) -> Result {
        self.check_models(&plan.models, |_| false)?;
        if self.runs.is_empty() {
            return Ok(());
        }
        let listed: FxHashSet<&Hash> = self.runs.iter().map(|run| &run.hash.0).collect();
        let planned: FxHashSet<&Hash> = plan.hashes.iter().collect();
        let stray = self.runs.iter().map(|run| &run.hash.0).find(|hash| !planned.contains(hash));
        let unlisted = || plan.hashes.iter().find(|hash| !listed.contains(hash));
        match stray.or_else(unlisted) {
            Some(run) => Err(Error::OtherRuns {
                run: hex(run),
                is_listed: stray.is_some(),
                release: self.release.clone(),
            }),
            None => Ok(()),
        }
    }
}
