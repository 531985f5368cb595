{{- if eq .Values.standIn.stack "nvidia-operator" }}
{{- $values := merge dict .Values }}
{{- $cdi := dig "cdi" "enabled" true $values }}
{{- $hasPlugin := dig "devicePlugin" "enabled" true $values }}
{{- $config := dig "devicePlugin" "config" "data" (dig "devicePlugin" "config" "default" "" $values) "" $values | fromYaml | toJson }}
{{- $shared := dict "root" . "tolerations" (dig "daemonsets" "tolerations" list $values) }}
{{- /* These run under the runtime that the toolkit adds, so until it has, they get no sandbox. */ -}}
{{- $late := merge (dict "runtimeClass" .Values.standIn.createRuntimeClass "gpus" true
      "init" (list "toolkit-validation=install.await_toolkit") "env" (dict "CONFIG" $config "CDI_ENABLED" $cdi "PORT" 9400)
      "paths" (list "/run/nvidia" "/var/run/cdi" "/var/lib/kubelet/device-plugins")) $shared }}

{{- include "operand" (dict "root" . "kind" "Deployment" "name" "gpu-operator" "run" "common.stay_ready"
      "tolerations" (dig "operator" "tolerations" list $values)) }}

{{- if dig "driver" "enabled" true $values }}
{{- include "operand" (merge (dict "name" "nvidia-driver-daemonset" "container" "nvidia-driver-ctr" "run" "install.driver"
      "privileged" true "init" (list "k8s-driver-manager=install.driver_manager")) $shared) }}
{{- end }}

{{- if dig "toolkit" "enabled" true $values }}
{{- $containerd := "/etc/containerd/config.toml" }}
{{- range dig "toolkit" "env" list $values }}
{{- $containerd = eq .name "CONTAINERD_CONFIG" | ternary .value $containerd }}
{{- end }}
{{- include "operand" (merge (dict "name" "nvidia-container-toolkit-daemonset" "container" "nvidia-container-toolkit-ctr"
      "run" "install.toolkit" "privileged" true "init" (list "driver-validation=install.await_driver")
      "env" (dict "CDI_ENABLED" $cdi "CONTAINERD_CONFIG" $containerd)) $shared) }}
{{- end }}

{{- $checks := list "driver-validation=install.await_driver" "toolkit-validation=install.validate_toolkit"
      "cuda-validation=install.validate_cuda" "plugin-validation=install.await_plugin" }}
{{- include "operand" (merge (dict "name" "nvidia-operator-validator" "run" "common.stay_ready"
      "init" ($hasPlugin | ternary $checks (initial $checks))) $late) }}

{{- if $hasPlugin }}
{{- include "operand" (merge (dict "name" "nvidia-device-plugin-daemonset" "container" "nvidia-device-plugin"
      "run" "plugin.serve" "registers" true) $late) }}
{{- end }}

{{- if dig "gfd" "enabled" true $values }}
{{- include "operand" (merge (dict "name" "gpu-feature-discovery" "run" "monitor.label_node") $late) }}
{{- end }}

{{- if dig "dcgmExporter" "enabled" true $values }}
{{- include "operand" (merge (dict "name" "nvidia-dcgm-exporter" "run" "monitor.export_metrics" "port" 9400) $late) }}
{{- end }}
{{- end }}
