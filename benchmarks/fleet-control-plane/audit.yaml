# The API server's own record of what gpuqual asks, and of nothing else.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted]
rules:
  - {level: Metadata, users: ["system:serviceaccount:default:gpuqual"]}
  - {level: None}
