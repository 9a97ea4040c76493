//! Muri and Themis.

pub(super) static POLICIES: &[&super::PolicyDef] = &[];
