//! Tables, statistics, figures and the report of a gpusweep sweep.
