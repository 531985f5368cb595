"""The faults that a local cell can set. Each breaks the real thing, and the cluster produces the symptoms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    does: str
    vendor: str | None = None  # the only vendor that it applies to
    taint: str | None = None


FAULTS = {
    "node-never-joins": Fault("kubelet is pointed at an address where no API server listens"),
    "driver-not-loaded": Fault("the driver's device files never appear"),
    "slow-driver": Fault("the driver loads 20 s late; the cell must still qualify"),
    "runtime-not-default": Fault(
        "containerd has the nvidia runtime, but runs the plugin with runc", "nvidia"
    ),
    "runtime-not-configured": Fault(
        "the plugin asks for the nvidia runtime, which containerd lacks", "nvidia"
    ),
    "plugin-missing": Fault("no device plugin runs"),
    "plugin-untolerated-taint": Fault(
        "the node has a taint that the plugin doesn't tolerate", taint="example.com/dedicated=gpu:NoSchedule"
    ),
    "gpu-unhealthy": Fault("the plugin reports the last GPU as unhealthy"),
    "startup-taint-stuck": Fault(
        "nothing removes a startup taint", taint="node.cilium.io/agent-not-ready=true:NoSchedule"
    ),
    "device-access-lost": Fault("containers have the device files, but the driver refuses them"),
    "unusual-render-group": Fault(
        "the device files have an uncommon group; the cell must still qualify", "amd"
    ),
    "ecc-uncorrectable": Fault("the last GPU has uncorrectable memory errors"),
    "cuda-driver-too-old": Fault("the driver is too old for the probe's PTX", "nvidia"),
    "wrong-results": Fault("the last GPU flips one bit of its results"),
}
SLOW_DRIVER_SECONDS = 20
