# What every kind cluster starts from. gpuqual adds the nodes, and the gates that DRA needs.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  apiServerAddress: 127.0.0.1
containerdConfigPatches:
  # containerd 2 has CDI on already. From 0.32, kind skips a patch that is for another version of the file.
  - |
    version = 2
    [plugins."io.containerd.grpc.v1.cri"]
      enable_cdi = true
