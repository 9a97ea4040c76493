//! Tests that look inside the policy. Those of its public face are in `tests/fair_share/`.

mod apportioning;
pub(super) mod audit;
mod simulations;
