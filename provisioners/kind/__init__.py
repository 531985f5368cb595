"""kind, with fake GPUs."""
