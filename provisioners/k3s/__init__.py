"""k3s, through testcontainers."""
