# Gives a kind node the real NVIDIA Container Toolkit, in CDI mode, which takes its GPUs from nvml-mock's spec.
# Arguments: the toolkit's version. Standard input: containerd's new configuration.
set -eu
config=$(cat)

# Where the machine has real GPUs, this would write their spec over the mock's.
systemctl mask nvidia-cdi-refresh.path nvidia-cdi-refresh.service

if ! command -v nvidia-container-runtime; then
    site=https://nvidia.github.io/libnvidia-container key=/usr/share/keyrings/nvidia-container-toolkit.asc
    curl -fsSL -o $key $site/gpgkey
    echo "deb [signed-by=$key] $site/stable/deb/\$(ARCH) /" > /etc/apt/sources.list.d/nvidia-container-toolkit.list
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "nvidia-container-toolkit=$1" \
        "nvidia-container-toolkit-base=$1" "libnvidia-container-tools=$1" "libnvidia-container1=$1"
fi

mkdir -p /etc/nvidia-container-runtime
printf '[nvidia-container-runtime]\nmode = "cdi"\n' > /etc/nvidia-container-runtime/config.toml
printf '%s\n' "$config" > /etc/containerd/config.toml
systemctl restart containerd
