"""Probes, charts and RBAC, shipped as the files they are."""
