# Two Kubernetes versions against both vendors, on real local clusters with fake GPUs.
gpus: 2
matrix:
  kubernetes: ["1.30", "1.34"]
  stack: [nvidia-device-plugin, amd-device-plugin]
