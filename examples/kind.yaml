# kind, with fake GPUs on two workers.
provisioner: kind
nodes: 2
gpus: 2
matrix:
  stack: [nvidia-operator, amd-device-plugin]
