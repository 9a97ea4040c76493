//! Fair share.

pub(super) static POLICIES: &[&super::PolicyDef] = &[];
