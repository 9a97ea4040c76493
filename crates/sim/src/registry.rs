//! The policies and placements that a spec can name, with their parameters and metrics.

use crate::config::{Decl, Fallback, Kind, Param, SEED};
use crate::engine::{network, overhead};
use crate::placement::{self, PlacementDef};
use crate::policy::{self, Body, PolicyDef};
use crate::{Metric, cluster, failures, metrics, oversize, slurm, supply};

pub(crate) static POLICY: Param<&str> =
    Param::new("policy", Kind::Policy, Fallback::Word("fifo"), "Decides which jobs run.");
pub(crate) static PLACEMENT: Param<&str> = Param::new(
    "placement",
    Kind::Placement,
    Fallback::Word("yarn"),
    "Decides where jobs run. Unused by policies that bring their own.",
);

/// A parameter, with the policies and placements that use it; none for one that any run may use.
#[derive(Clone, Debug)]
pub struct Declared {
    pub decl: &'static Decl,
    pub used_by: Vec<&'static str>,
}

/// Where a policy or placement from outside this project has its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// In the executable.
    Linked,
    /// Elsewhere, with this [fingerprint](policy::LoadedPolicy::fingerprint).
    Loaded([u8; 32]),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    #[error("the {role} name `{name}` is already taken")]
    NameTaken { role: &'static str, name: &'static str },
}

#[derive(Clone, Debug)]
pub struct Registry {
    policies: Vec<&'static PolicyDef>,
    placements: Vec<&'static PlacementDef>,
}

impl Registry {
    pub fn builtin() -> Self {
        Self { policies: policy::BUILTIN.to_vec(), placements: placement::BUILTIN.to_vec() }
    }

    /// Adds a policy of your own. The hash of its runs covers the executable, so editing it never
    /// serves a stale result.
    pub fn add_policy(&mut self, def: &'static PolicyDef) -> Result<(), RegistryError> {
        if let Some(name) =
            std::iter::once(&def.name).chain(def.aliases).find(|name| self.policy(name).is_some())
        {
            return Err(RegistryError::NameTaken { role: "policy", name });
        }
        self.check_params(def.params)?;
        let known = self.metrics();
        if let Some(metric) = def
            .metrics
            .iter()
            .find(|new| known.iter().any(|old| old.name == new.name && old != *new))
        {
            return Err(RegistryError::NameTaken { role: "metric", name: metric.name });
        }
        self.policies.push(def);
        Ok(())
    }

    /// Adds a placement of your own, which is hashed like a policy of your own.
    pub fn add_placement(&mut self, def: &'static PlacementDef) -> Result<(), RegistryError> {
        if self.placement(def.name).is_some() {
            return Err(RegistryError::NameTaken { role: "placement", name: def.name });
        }
        self.check_params(def.params)?;
        self.placements.push(def);
        Ok(())
    }

    pub fn policies(&self) -> impl Iterator<Item = &'static PolicyDef> + '_ {
        self.policies.iter().copied()
    }

    pub fn placements(&self) -> impl Iterator<Item = &'static PlacementDef> + '_ {
        self.placements.iter().copied()
    }

    /// Finds a policy by its name or an alias.
    pub fn policy(&self, name: &str) -> Option<&'static PolicyDef> {
        self.policies().find(|def| def.name == name || def.aliases.contains(&name))
    }

    pub fn placement(&self, name: &str) -> Option<&'static PlacementDef> {
        self.placements().find(|def| def.name == name)
    }

    /// `None` for a [component](crate::config::Component) that is built in or unknown.
    pub fn code_of(&self, role: &str, name: &str) -> Option<Code> {
        match role {
            "policy" => self.policy(name).and_then(|def| match def.body {
                Body::Loaded(policy) => Some(Code::Loaded(policy.fingerprint())),
                Body::Linked(_) => self.is_external_policy(def).then_some(Code::Linked),
            }),
            "placement" => {
                self.is_external_placement(self.placement(name)?).then_some(Code::Linked)
            }
            _ => None,
        }
    }

    /// Every parameter of the simulator, in column order.
    pub fn params(&self) -> Vec<Declared> {
        let general = [
            &[&SEED.decl, &POLICY.decl, &PLACEMENT.decl][..],
            cluster::params::PARAMS,
            slurm::params::OF_CLUSTER,
            supply::PARAMS,
            placement::tasks::PARAMS,
            placement::fragmentation::PARAMS,
            &[&oversize::OVERSIZE.decl, &metrics::WARMUP_JOBS.decl, &metrics::BY.decl],
            overhead::PARAMS,
            network::PARAMS,
            failures::PARAMS,
            supply::autoscaler::PARAMS,
        ];
        let mut params: Vec<Declared> = general
            .concat()
            .into_iter()
            .map(|decl| Declared { decl, used_by: Vec::new() })
            .collect();
        let general_count = params.len();
        let owners = self
            .policies()
            .map(|def| (def.name, def.params))
            .chain(self.placements().map(|def| (def.name, def.params)));
        for (owner, decls) in owners {
            for &decl in decls {
                match params.iter().position(|param| param.decl.name == decl.name) {
                    Some(index) if index < general_count => {}
                    Some(index) => params[index].used_by.push(owner),
                    None => params.push(Declared { decl, used_by: vec![owner] }),
                }
            }
        }
        params
    }

    /// Every metric that a run may report, in column order.
    pub fn metrics(&self) -> Vec<&'static Metric> {
        let mut all = [
            metrics::METRICS,
            placement::fragmentation::METRICS,
            supply::METRICS,
            failures::METRICS,
        ]
        .concat();
        for &metric in self.policies().flat_map(|def| def.metrics) {
            if !all.contains(&metric) {
                all.push(metric);
            }
        }
        all
    }

    /// Two components may share a parameter, but not just its name.
    fn check_params(&self, decls: &[&'static Decl]) -> Result<(), RegistryError> {
        let known = self.params();
        match decls
            .iter()
            .find(|new| known.iter().any(|old| old.decl.name == new.name && old.decl != **new))
        {
            Some(decl) => Err(RegistryError::NameTaken { role: "parameter", name: decl.name }),
            None => Ok(()),
        }
    }

    pub(crate) fn is_external_policy(&self, def: &PolicyDef) -> bool {
        !policy::BUILTIN.iter().any(|&builtin| std::ptr::eq(builtin, def))
    }

    pub(crate) fn is_external_placement(&self, def: &PlacementDef) -> bool {
        !placement::BUILTIN.iter().any(|&builtin| std::ptr::eq(builtin, def))
    }
}
