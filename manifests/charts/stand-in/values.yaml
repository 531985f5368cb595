# Every other value is that of the real chart, and the templates know its default.
standIn:
  stack: nvidia-device-plugin
  vendor: nvidia
  image: localhost/gpuqual/operands:stand-in
  nodeSelector: {}
  tolerations: []
  pluginAffinity: {}
  createRuntimeClass: null  # for the `nvidia` handler, as k3s would have
  runtimeConfig: ""  # what the toolkit adds to containerd's configuration
