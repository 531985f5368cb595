# k3s, with fake GPUs. The operator's toolkit has to restart k3s before its runtime is found.
provisioner: k3s
gpus: 2
matrix:
  stack: [nvidia-device-plugin, nvidia-operator, amd-device-plugin]
