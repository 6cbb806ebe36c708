"""Timings against baselines that are measured in the same run. `make bench` runs them."""
