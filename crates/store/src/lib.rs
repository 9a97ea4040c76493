//! Content-addressed store of gpusweep results.
