# The pods of the GPU stacks, known by name. The first pattern found in a name wins.
# NVIDIA: https://github.com/NVIDIA/gpu-operator/tree/main/assets
# AMD: https://github.com/ROCm/gpu-operator/blob/main/internal/utils.go

components:
  - {role: discovery, name: 'node-feature-discovery-worker|nfd-worker'}
  - {role: helper, name: 'node-feature-discovery|mps-control-daemon|gpu-feature-discovery'}
  - {role: driver, link: driver, vendor: nvidia, name: 'nvidia-(gpu-|vgpu-)?driver-(daemonset|installer|ubuntu|rhel|rhcos)'}
  - {role: driver, link: driver, vendor: amd, name: 'kmm-worker-|amdgpu.*-build'}
  - {role: toolkit, link: runtime, vendor: nvidia, name: 'nvidia-container-toolkit'}
  - {role: validator, link: compute, vendor: nvidia, name: 'nvidia-cuda-validator'}
  - {role: validator, vendor: nvidia, name: 'nvidia-(operator-validator|(device-plugin|driver)-validat)'}
  - {role: dra, link: resource, vendor: amd, name: 'k8s-gpu-dra-driver-kubeletplugin|-dra-driver(-[a-z0-9]{5})?$'}
  - {role: dra, link: resource, vendor: nvidia, name: '(nvidia.*dra|dra.*nvidia).*kubelet-plugin'}
  - {role: plugin, link: resource, vendor: nvidia, name: 'nvidia.*device-plugin|nvdp-'}
  - {role: plugin, link: resource, vendor: amd, name: 'amd-?gpu.*device-plugin|amdgpu-dp'}
  # Other hardware has device plugins too.
  - {role: null, name: '(efa|neuron|sriov|rdma|intel|fuse|generic|kvm|tpu|habana\w*|xilinx|fpga|sandbox|smarter)-.*device-plugin'}
  # AMD's operator names its DaemonSets after the user's DeviceConfig.
  - {role: plugin, link: resource, vendor: amd, name: '-device-plugin(-[a-z0-9]{5})?$'}
  - {role: exporter, vendor: nvidia, name: 'dcgm-exporter'}
  - {role: exporter, vendor: amd, name: '^(default|[\w-]*gpu[\w-]*)-metrics-exporter'}
  - {role: helper, name: 'nvidia-(mig-manager|dcgm|node-status)|-node-labeller|amdgpu-labeller|kmm-(controller|webhook)|dra-driver.*-controller'}
  - {role: operator, name: 'gpu-operator'}

# The link that each of the operators' init containers waits for.
init_containers:
  k8s-driver-manager: driver
  driver-validation: driver
  driver-init: driver
  toolkit-validation: runtime
  cuda-validation: compute
  plugin-validation: resource

# Their order in a pod, for reading "Init:2/4". The first name found in the pod's wins.
init_order:
  nvidia-operator-validator: [driver-validation, toolkit-validation, cuda-validation, plugin-validation]
  nvidia-cuda-validator: [cuda-validation]
  nvidia-container-toolkit: [driver-validation]
  nvidia-driver: [k8s-driver-manager]
  nvidia-device-plugin-daemonset: [toolkit-validation]
  gpu-feature-discovery: [toolkit-validation]
  nvidia-dcgm: [toolkit-validation]
  nvidia-mig-manager: [toolkit-validation]
