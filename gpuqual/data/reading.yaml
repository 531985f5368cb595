# For `gpuqual diagnose`: what shows that things work, and what to run when the evidence can't decide.

# RE2 patterns, as in signatures.
proofs:
  # A kernel ran. Only this makes a verdict `healthy`.
  compute:
    - '(?-i:Test PASSED)|^\s*Test passed!?\s*$'  # CUDA's samples, and not "self-test passed"
    - 'Checking computed result for correctness: Result = PASS'  # matrixMul
    - '^= [1-9][\d.]* billion interactions per second'  # nbody
    - '^Result = PASS'  # deviceQuery and bandwidthTest
    - 'nvidia-cuda-validator-\w+\s+0/1\s+Completed'
    - 'nvidia-operator-validator-\w+\s+1/1\s+Running'
    - 'all validations are successful|cuda workload validation is successful'
    - '^\s*GPU \d+: OK\s*$'  # gpu-burn
    - '^\s*PASSED!\s*$'  # HIP's samples
    - 'tensor\(.*device=.cuda:\d'
    - '^\$ .*torch.*(device=.cuda|device=[i\d]|\.cuda\(\)|\.to\(.cuda).*\n[^:$\n]*[1-9][\d.\])]*\s*$'
    - 'Out of bounds values : 0 OK'  # NCCL's and RCCL's tests
    - 'Graph capturing finished in \d+ secs'  # vLLM, which runs the model to capture it
    - 'TensorEngineActive: generated .*\([1-9][\d.]* gflops\)'  # dcgmproftester
  # GPUs are registered.
  resource:
    - '(nvidia|amd)\.com/gpu"?:\s+"?[1-9]\d*"?,?\s*\n\s*"?pods"?:'
    - '"(nvidia|amd)\.com/gpu":"[1-9]\d*","pods":"\d\d'  # not a pod's request, where it is small
    - '"(nvidia|amd)\.com/gpu":"[1-9]\d*","cpu"'
    - '^\$ .*allocatable\.(nvidia|amd)\\?\.com/gpu\}.?\s*\n(\d+ )?[1-9]\d*\s*$'
    - '^\$ .*torch\.cuda\.is_available.*\nTrue\b'
  # A pod was placed after all.
  schedule:
    - 'Scheduled .*Successfully assigned'

pod_in_trouble: '\s0/\d+\s+(Pending|Error|CrashLoopBackOff|Init:|ContainerCreating|\w+Error)'
gpu_words: 'nvidia|\bcuda|nvml|\bNVRM\b|amdgpu|amd\.com/gpu|rocm|\bGPUs?\b'

next:
  start:
    - gpuqual check
    - kubectl describe node NODE
    - kubectl get pods -A -o wide --field-selector spec.nodeName=NODE
    - kubectl get events -A --field-selector type=Warning
  node:
    - kubectl describe node NODE
    - sudo journalctl -u kubelet -u containerd -n 200 --no-pager  # on the machine
    - aws ec2 get-console-output --latest --output text --instance-id INSTANCE
  driver:
    - sudo dmesg | grep -iE 'nvrm|nvidia|nouveau|amdgpu|kfd'
    - kubectl logs -n gpu-operator -l app=nvidia-driver-daemonset --all-containers --tail=200
  runtime:
    - sudo containerd config dump | grep -E 'default_runtime_name|runtimes\.|enable_cdi'
    - kubectl logs -n gpu-operator -l app=nvidia-container-toolkit-daemonset --all-containers --tail=200
  resource:
    - kubectl describe node NODE
    - kubectl get daemonsets -A -o wide | grep -iE 'NAME|gpu|nvidia|amd'
    - kubectl logs -n NAMESPACE DEVICE-PLUGIN-POD --all-containers
  schedule:
    - kubectl describe pod POD
    - kubectl describe node NODE
  smi:
    - kubectl exec POD -- sh -c 'id; ls -l /dev/nvidia* /dev/kfd /dev/dri'
    - sudo dmesg | grep -iE 'xid|nvrm|amdgpu'
  compute:
    - nvidia-smi -q || amd-smi static
    - sudo dmesg | grep -iE 'xid|nvrm|amdgpu'
