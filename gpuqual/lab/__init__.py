"""What the suites beyond the chain do to a cluster."""
