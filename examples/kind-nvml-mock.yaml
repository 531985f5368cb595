# NVIDIA's real device plugin, with your values, on NVIDIA's mock of its driver. No CUDA runs.
provisioner: kind
simulator: nvml-mock
stack: nvidia-device-plugin
gpus: 2
values:
  failOnInitError: true
