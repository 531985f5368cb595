{{- $values := merge dict .Values }}
{{- $stack := .Values.standIn.stack }}
{{- $shared := dict "root" . "pullSecrets" $values.imagePullSecrets }}
{{- $plugin := dict "run" "plugin.serve" "registers" true "tolerations" $values.tolerations "paths" (list "/var/lib/kubelet/device-plugins") }}
{{- $dra := dict "tolerations" (dig "kubeletPlugin" "tolerations" list $values) }}

{{- if eq $stack "nvidia-device-plugin" }}
{{- $config := dig "config" "map" (dig "config" "default" "" $values) "" $values | fromYaml | toJson }}
{{- include "operand" (merge (dict "name" "nvidia-device-plugin" "container" "nvidia-device-plugin-ctr" "gpus" true
      "runtimeClass" $values.runtimeClassName "env" (dict "CONFIG" $config)) $plugin $shared) }}

{{- else if eq $stack "amd-device-plugin" }}
{{- include "operand" (merge (dict "name" "amd-gpu-device-plugin-daemonset" "container" "amd-gpu-dp-cntr") $plugin $shared) }}

{{- else if eq $stack "nvidia-dra" }}
{{- if not $values.gpuResourcesEnabledOverride }}
{{- fail "GPU allocation is enabled, but gpuResourcesEnabledOverride is not true" }}
{{- end }}
{{- include "dra" (merge (dict "name" "dra-driver-nvidia-gpu-kubelet-plugin" "container" "gpus"
      "init" (list "init-container=install.await_driver")) $dra $shared) }}

{{- else if eq $stack "amd-dra" }}
{{- include "dra" (merge (dict "name" "k8s-gpu-dra-driver-kubeletplugin" "container" "plugin"
      "init" (list "driver-init=install.await_driver")) $dra $shared) }}
{{- end }}
