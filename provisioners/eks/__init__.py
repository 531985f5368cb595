"""EKS: fresh clusters, and canary nodes in clusters that exist."""
