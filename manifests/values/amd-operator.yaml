# A list replaces the chart's own, so these begin with what the chart has.
node-feature-discovery:
  worker:
    tolerations:
      - {key: amd-dcm, operator: Equal, value: up, effect: NoExecute}
      - {key: amd-gpu-unhealthy, operator: Exists, effect: NoSchedule}
controllerManager:
  manager:
    tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}

deviceConfig:
  spec:
    driver:
      enable: true  # unless the node image brings one
    # The chart's images are all `latest`.
    devicePlugin:
      devicePluginImage: docker.io/rocm/k8s-device-plugin:1.31.0.9
      nodeLabellerImage: docker.io/rocm/k8s-device-plugin:labeller-1.31.0.9
    draDriver:
      image: docker.io/rocm/k8s-gpu-dra-driver:v1.0.1
    metricsExporter:
      image: docker.io/rocm/device-metrics-exporter:v1.5.0
