# The images that probes run on. Each needs only python3; the rest comes with the GPU or with ROCm.

# Slim, for amd64 and arm64. NVIDIA's runtime injects libcuda and nvidia-smi.
nvidia: docker.io/library/python:3.12.11-slim-bookworm@sha256:519591d6871b7bc437060736b9f7456b8731f1499a57e22e6c285135ae657bf7
# AMD's plugin injects only device files, so this brings HIP, hiprtc and amd-smi.
amd: docker.io/rocm/dev-ubuntu-24.04:7.2@sha256:749f9ee120c739682cc2e1553e62632c2676f98bc49e4d8133f380e0af682bcc
