//! Trace readers, the synthetic generator and model profiles of gpusweep.
