"""Reads health from an exporter's metrics and the kernel's messages."""

import re
from dataclasses import dataclass

import pytest

from gpuqual.knowledge import load
from gpuqual.kube.api import ApiError
from gpuqual.kube.parse import dig
from gpuqual.lab.lab import Lab
from gpuqual.results.model import NodeResult

_SAMPLE = re.compile(r"(?m)^(\w+)\{(.*)\} (-?[\d.]+(?:e[-+]?\d+)?)\b")
_USUAL_PORTS = {"nvidia": 9400, "amd": 5000}


@dataclass(frozen=True)
class Metrics:
    gpus: frozenset[str]
    troubles: tuple[str, ...]


def read_metrics(text: str) -> Metrics:
    gpus, troubles = set(), []
    for name, labels, value in _SAMPLE.findall(text):
        if gpu := re.search(r'\b(?:UUID|gpu_id)="([^"]+)"', labels):
            gpus.add(gpu[1])
            number = int(float(value))
            xid = name == "DCGM_FI_DEV_XID_ERRORS" and number and _is_the_gpu_s_fault(number)
            if xid or (name.endswith("gpu_health") and not number):
                troubles.append(f"{name} is {number} for GPU {gpu[1]}")
    return Metrics(frozenset(gpus), tuple(troubles))


def kernel_troubles(messages: str) -> list[str]:
    """Xids and AMD's uncorrectable errors, since the node booted."""
    return [
        line
        for line in messages.splitlines()
        if ((xid := re.search(r"NVRM: Xid \(.*?\): (\d+)", line)) and _is_the_gpu_s_fault(int(xid[1])))
        or re.search(r"amdgpu.*(\b[1-9]\d* (new )?uncorrectable hardware error|GPU reset.*failed)", line)
    ]


def _is_the_gpu_s_fault(xid: int) -> bool:
    return xid not in load("nodes.yaml")["application_xids"]


def scrape(lab: Lab, node: NodeResult) -> Metrics:
    if not lab.has_daemonset("exporter"):
        pytest.skip("the stack has no metrics exporter")
    ready = lab.wait(lambda: [pod for pod in lab.stack(node, "exporter") if pod.settled])
    assert ready, f"no metrics exporter is ready on {node.name}"
    path = f"/api/v1/namespaces/{ready[0].namespace}/pods/{ready[0].name}"
    try:
        ports = [
            port["containerPort"]
            for each in lab.api.get(path)["spec"]["containers"]
            for port in dig(each, "ports", [])
        ]
        port = next(iter(ports), _USUAL_PORTS[node.facts["vendor"]])
        return read_metrics(lab.api.text(f"{path}:{port}/proxy/metrics", patience=10))
    except ApiError as error:
        if error.status == 403:
            pytest.skip(f"it needs get on pods and pods/proxy in {ready[0].namespace}")
        raise
