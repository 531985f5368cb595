"""Provisioners make and remove clusters. They are found by entry point, and imported on use."""
