//! Sweep specs of gpusweep: TOML to checked points, their canonical form and their hash.
