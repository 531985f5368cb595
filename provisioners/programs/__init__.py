"""Fetching the real programs into the user's cache."""
