# Every other value is that of the real chart, and the templates know its default.
standIn:
  stack: nvidia-device-plugin
  vendor: nvidia
  image: localhost/gpuqual/operands:stand-in
  nodeSelector: {}
  tolerations: []
  pluginAffinity: {}
  createRuntimeClass: null  # for the `nvidia` handler
  runtimeClasses: []  # those that the cluster comes with, which Helm would refuse to make
