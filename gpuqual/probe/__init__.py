"""Probes: the Jobs that run on GPU nodes, and what they print."""
