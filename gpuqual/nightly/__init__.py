"""Runs over time and across machines: comparing, merging and baselines."""
