{{- with .Values.createRuntimeClass }}
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: {{ quote . }}
handler: nvidia
{{- end }}
