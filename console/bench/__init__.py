"""Benchmarks. Each returns figures beside their targets or baselines, measured in the same run."""
