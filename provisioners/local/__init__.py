"""Real Kubernetes in private namespaces. Only the GPU is fake."""
