//! Parallel, deterministic parameter sweeps for GPU-cluster scheduling research.
