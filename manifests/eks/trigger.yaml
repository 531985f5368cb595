# Its pods stay pending, which is what makes Karpenter launch a machine. gpuqual deletes it once that has happened.
# gpuqual adds the names, the deadline, the pool's selector and tolerations, the image and the GPU.
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/managed-by: gpuqual
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0  # with the deadline, a run that is killed asks for no more machines
  template:
    metadata:
      labels:
        sidecar.istio.io/inject: "false"
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trigger
          command: [python3, -c, ""]
          resources:
            limits: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
