//! Named quantities, and the dense form in which the planner works on them.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::PlanError;

/// Quantities are whole numbers of this part of a unit, so twenty times 0.05 is exactly 1.
pub const PER_UNIT: u64 = 1000;

/// Every thousandth up to this many units is an exact float.
const MAX_UNITS: f64 = 1e12;

/// Thousandths of each resource, in the order of the resources' names.
pub type Vector = SmallVec<[u64; 3]>;

#[inline]
pub fn fits(need: &[u64], free: &[u64]) -> bool {
    need.iter().zip(free).all(|(need, free)| need <= free)
}

/// Quantities of named resources. Names are case-sensitive, and zero equals absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amounts(BTreeMap<String, u64>);

impl Amounts {
    /// Takes whole units, from 0 to 10^12, and rounds them to thousandths.
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, f64)>) -> Result<Self, PlanError> {
        let mut amounts = BTreeMap::new();
        for (name, units) in entries {
            if !(0.0..=MAX_UNITS).contains(&units) {
                return Err(PlanError::BadQuantity(name.to_owned()));
            }
            let thousandths = (units * PER_UNIT as f64).round() as u64;
            if amounts.insert(name.to_owned(), thousandths).is_some() {
                return Err(PlanError::RepeatedName(name.to_owned()));
            }
        }
        amounts.retain(|_, thousandths| *thousandths > 0);
        Ok(Self(amounts))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The resources that one call mentions.
pub(super) struct Columns<'a>(BTreeSet<&'a str>);

impl<'a> Columns<'a> {
    pub fn of(all: impl Iterator<Item = &'a Amounts>) -> Self {
        Self(all.flat_map(|amounts| amounts.0.keys().map(String::as_str)).collect())
    }

    pub fn gpu(&self) -> Option<usize> {
        self.0.iter().position(|&name| name == "GPU")
    }

    pub fn vector(&self, amounts: &Amounts) -> Vector {
        self.0.iter().map(|&name| amounts.0.get(name).copied().unwrap_or(0)).collect()
    }
}
