"""The stand-in Helm releases for a local cell's stack, since the vendors' images can't be pulled."""

from pathlib import Path
from typing import Any

from gpuqual.files import manifest
from gpuqual.matrix.cell import Cell
from gpuqual.provisioning import Release

from .faults import FAULTS
from .nodes import PCI_LABELS, NodePlan, vendor_of

STACKS = ("nvidia-device-plugin", "amd-device-plugin", "preinstalled")
_NAMES = {"nvidia": "nvidia-device-plugin", "amd": "amd-gpu-device-plugin"}


def releases(cell: Cell, nodes: list[NodePlan], helm: Path) -> tuple[Release, ...]:
    without_plugin = [node.name for node in nodes if node.hardware.fault == "plugin-missing"]
    if cell.stack == "preinstalled" or len(without_plugin) == len(nodes):
        return ()
    vendor = vendor_of(cell)
    tolerated = [f"{vendor}.com/gpu:NoSchedule", *cell.taints, str(FAULTS["startup-taint-stuck"].taint)]
    values: dict[str, Any] = {
        "vendor": vendor,
        "nodeSelector": {PCI_LABELS[vendor]: "true"},
        "tolerations": [
            {"key": taint.split(":")[0].split("=")[0], "operator": "Exists"} for taint in tolerated
        ],
    }
    if without_plugin:
        term = {
            "matchExpressions": [
                {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": without_plugin}
            ]
        }
        values["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        }
    if cell.runtime_class or cell.fault in ("runtime-not-configured", "runtime-not-default"):
        values["createRuntimeClass"] = cell.runtime_class or "nvidia"
        if cell.fault != "runtime-not-default":
            values["runtimeClassName"] = values["createRuntimeClass"]
    return (Release(helm, _NAMES[vendor], "kube-system", str(manifest("charts/device-plugin")), values),)
