vendor: nvidia
image: localhost/gpuqual/device-plugin:stand-in
nodeSelector: {}
affinity: {}
tolerations: []

# Makes this RuntimeClass for the `nvidia` handler, as k3s would have.
createRuntimeClass: null
# Runs the plugin under this RuntimeClass.
runtimeClassName: null
