"""Saving what an expert would ask for, before the cluster goes."""
