"""Benchmarks of gpusweep against its speed and memory targets."""
