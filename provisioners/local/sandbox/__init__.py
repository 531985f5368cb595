"""Code that runs inside the cluster's namespaces. It may import only the standard library."""
