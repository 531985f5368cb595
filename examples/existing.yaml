# The cluster that kubectl would use: `gpuqual check` as a matrix, for pytest itself.
provisioner: existing
