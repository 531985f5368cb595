gpuResourcesEnabledOverride: true  # without it the chart refuses to serve GPUs
resources:
  computeDomains: {enabled: false}  # for multi-node NVLink
