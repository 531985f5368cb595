# The API server reaches every kubelet through this socket, where the benchmark listens.
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport: {uds: {udsName: /opt/fleet/kubelets}}
