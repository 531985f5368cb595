# Turns a probe's pod into one that can read its host. It takes no GPU.
spec:
  hostNetwork: true  # so that it starts even where pod networking is broken
  tolerations:
    - operator: Exists
  securityContext: {runAsNonRoot: false, runAsUser: 0, runAsGroup: 0}
  containers:
    - name: probe
      resources:
        requests: {cpu: 0, memory: 0}
        limits: {memory: 256Mi}
      securityContext:
        privileged: true  # for the kernel's messages
        allowPrivilegeEscalation: null
        capabilities: null
      volumeMounts:
        - {name: host, mountPath: /host, readOnly: true}
  volumes:
    - {name: host, hostPath: {path: /}}
