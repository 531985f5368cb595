"""Swaps a vendor's chart for the stand-in, since their images can't be pulled. The values stay the same."""

from dataclasses import replace

from gpuqual.files import manifest
from gpuqual.kube.objects import Json, Taint
from gpuqual.matrix.cell import Cell
from gpuqual.stacks.releases import Release, merged, setting

from .faults import FAULTS
from .nodes import PCI_LABELS, NodePlan

FAKE_NOTE = (
    "The GPUs are fake, and a stand-in replaces the vendor's chart. This proves nothing of a node image."
)


def stand_in(cell: Cell, nodes: list[NodePlan], release: Release) -> Release:
    if not release.known_as:
        return release
    own: Json = {
        "stack": release.known_as,
        "vendor": cell.gpu_vendor,
        "nodeSelector": {PCI_LABELS[cell.gpu_vendor]: "true"},
        # As people do, so that the stack is up by the time that a startup taint goes.
        "tolerations": [
            {"key": Taint.parse(str(FAULTS["startup-taint-stuck"].taint)).key, "operator": "Exists"}
        ],
    }
    if left_out := [node.name for node in nodes if node.hardware.fault == "plugin-missing"]:
        term = {
            "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": left_out}]
        }
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        own["pluginAffinity"] = {"nodeAffinity": required}
    values = merged(release.values, _runtime_class(cell, release), {"standIn": own})
    return replace(release, chart=str(manifest("charts/stand-in")), repository="", version="", values=values)


def _runtime_class(cell: Cell, release: Release) -> Json:
    if release.known_as == "nvidia-operator":
        return {"standIn": {"createRuntimeClass": setting(release.values, "operator.runtimeClass", "nvidia")}}
    if release.known_as != "nvidia-device-plugin":
        return {}
    if cell.fault == "runtime-not-default":
        return {"standIn": {"createRuntimeClass": "nvidia"}, "runtimeClassName": None}
    name = release.values.get("runtimeClassName") or (
        "nvidia" if cell.fault == "runtime-not-configured" else None
    )
    return {"standIn": {"createRuntimeClass": name}, "runtimeClassName": name}
