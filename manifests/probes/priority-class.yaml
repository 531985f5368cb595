# Any other pod may preempt a probe, and a probe preempts nothing. Cluster Autoscaler adds no node
# for a pod below -10.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: gpuqual-probe
  labels:
    app.kubernetes.io/managed-by: gpuqual
value: -1000000000
preemptionPolicy: Never
description: gpuqual's probes give way to every other pod.
