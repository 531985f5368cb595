"""Causes, and the signatures that find them in text."""
