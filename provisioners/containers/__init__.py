"""What kind and k3s share: a container engine, and nodes that are containers."""
