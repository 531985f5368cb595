# /etc/rancher/k3s/config.yaml, by role. gpuqual adds addresses, the token, and the nodes' labels and taints.
# https://docs.k3s.io/installation/configuration#configuration-file

server:
  disable: [traefik, servicelb, metrics-server]
  node-taint: ["node-role.kubernetes.io/control-plane:NoSchedule"]
  kubelet-arg: &kubelet
    - eviction-hard=nodefs.available<1%  # the disk is the engine's, and may be nearly full

agent:
  kubelet-arg: *kubelet
