# What `gpuqual run` qualifies when it is given no matrix.
provisioner: local
gpus: 2
matrix:
  stack: [nvidia-device-plugin, amd-device-plugin]
x-fallback: kind  # where local clusters can't run
